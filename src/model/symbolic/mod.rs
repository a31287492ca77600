//! Sets of states as decision diagrams, and the step as a relation between them.

mod encoding;
mod model;
mod phrase;
mod reachable;
mod set;

pub use model::{Direction, SymbolicModel};
pub use reachable::ReachableStates;
pub use set::StateSet;
