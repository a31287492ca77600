//! Sets of states as decision diagrams, and the step as a relation between them.

mod dynamics;
mod encoding;
mod phrase;
mod set;

pub use dynamics::{Direction, Dynamics};
pub use set::StateSet;
