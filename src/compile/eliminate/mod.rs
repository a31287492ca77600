//! Bucket elimination over sparse tables. It depends on no probability: it records its multiply-adds
//! on a tape, which is evaluated afterwards.

mod bits;
mod family;
mod leaf;
mod order;
mod plan;
mod race;
mod rows;
mod run;
mod spine;
mod tree;

pub use race::{Effort, eliminate};
pub use run::Eliminated;
