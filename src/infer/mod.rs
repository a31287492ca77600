//! The way of a query: the choice of engine, the bounds, and the explanation when there are none.
//! [`Inference::answer`] tells it.

mod changes;
mod conflict;
mod engine;
mod estimate;
mod evidence;
mod inference;
mod problem;
mod shrink;
#[cfg(test)]
mod tests;

pub use self::changes::Changes;
pub use self::conflict::{Conflict, LostMass, explain, inconsistent};
pub use self::engine::{Method, inconsistency, tabulate};
pub use self::estimate::{Estimated, can_estimate, estimate};
pub use self::inference::{Inference, Inferred};
pub use self::problem::Problem;
