//! Bounds on queries, from whichever engine suits or from samples, and the reasons when there are none.

mod binomial;
mod class;
mod conflict;
mod corners;
mod engine;
mod evidence;
mod sample;
mod shrink;
#[cfg(test)]
mod tests;

pub use self::class::Class;
pub use self::conflict::{Conflict, explain, inconsistent, mass, unavailable};
pub use self::engine::{answer, inconsistency, tabulate};
pub use self::evidence::impossible_evidence;
pub use self::sample::{CONFIDENCE, Estimate, Sampled, sample};
