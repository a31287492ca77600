//! Bucket elimination over sparse tables. It depends on no probability: it records its multiply-adds
//! on a tape, which is evaluated afterwards.

mod family;
mod leaf;
mod order;
mod plan;
mod rows;
mod run;
mod spine;
mod tree;

pub use order::Heuristic;
pub use plan::Plan;
pub use run::Run;
