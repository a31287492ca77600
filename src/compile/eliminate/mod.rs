//! Bucket elimination over sparse tables. It reads no probability: each join becomes a layer of an
//! arithmetic circuit, with a node for each row.

mod elimination;
mod family;
mod leaf;
mod order;
mod plan;
mod rows;
mod spine;
mod tree;

pub use elimination::Elimination;
pub use order::Heuristic;
pub use plan::EliminationPlan;
