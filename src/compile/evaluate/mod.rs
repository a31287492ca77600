//! Numbers from a tape: masses, marginals, and extremes over interval values.

mod cone;
pub mod point;
mod region;
pub mod search;
pub mod spine;
pub mod tape;
pub mod weight;
