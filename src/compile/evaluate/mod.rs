//! Numbers from a tape: masses, marginals, and extremes over interval values.

pub mod search;
pub mod tape;
pub mod weight;
