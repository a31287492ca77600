//! Q-learning on the product of a process and an automaton, from sampled steps alone.
//!
//! A [`Reduction`] turns a temporal goal into discounted rewards. The [`Learner`] draws steps from an [`Environment`],
//! and keeps a table of Q-values whose greedy policy is the result.

mod environment;
mod learner;
mod scheme;
mod table;

pub use self::environment::{Environment, RowsEnvironment, StepEnvironment};
pub use self::learner::{Learner, Length, Schedule};
pub use self::scheme::{Payoffs, Reduction, ReductionOptions, Scheme};
