//! One step of a decision process: as a causal network ([`Step`]), as sparse rows over explicit
//! states ([`Rows`]), and as a relation between sets of states ([`SymbolicModel`]).
//!
//! ```text
//! ground program ─ build ─ Step ─┬─ explore ─ Rows
//!                                ├─ symbolic
//!                                └─ sample
//! ```
//!
//! A *guess* is an atom on which the stable models of one total choice can differ. A *context* of a table is one
//! value of each of its inputs.

mod ambiguity;
mod amounts;
mod build;
mod explore;
mod extreme;
mod faults;
mod predict;
mod rounding;
mod rows;
mod sample;
mod space;
mod state_atoms;
mod states;
mod step;
mod stratified;
mod symbolic;
mod tables;
#[cfg(test)]
mod tests;

pub use ambiguity::{AmbiguitySet, Vertex, interval};
pub use amounts::{LARGE_AMOUNT, extents};
#[cfg(test)]
pub use build::TableLimits;
pub use build::idle_actions;
pub use explore::row_size::RowSize;
pub use explore::transition::{Detail, Labels, Stepper, Transition};
pub use explore::{NamedRows, Restriction, Scope};
pub use extreme::Extreme;
pub use predict::{Layers, dense_distribution};
pub use rounding::{Rounding, SMALLEST_MASS, relative_error, sum_by_key};
pub use rows::builder::RowsBuilder;
pub use rows::shape::{Kind, LabelId, Outcome, Row, Shape};
pub use rows::{RowId, Rows};
pub use sample::{Commitment, Sample, draw};
pub use space::{Action, ActionId, Actions, Space, State, braces};
pub use states::{StateId, StateTable};
pub use step::Step;
pub use symbolic::{Direction, ReachableStates, StateSet, SymbolicModel};
pub use tables::{CausalNode, Flag, IntervalVariable, RewardTerm, VarId};
