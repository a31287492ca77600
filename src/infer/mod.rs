//! Bounds on queries, from whichever engine suits, and the reasons when there are none.

mod class;
mod conflict;
mod engine;
mod evidence;
mod shrink;
#[cfg(test)]
mod tests;

pub use self::class::Class;
pub use self::conflict::{Conflict, LostMass, explain, inconsistent, unavailable};
pub use self::engine::{answer, inconsistency, tabulate};
pub use self::evidence::impossible_evidence;
