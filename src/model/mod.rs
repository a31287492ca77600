//! One step of a decision process: as a causal network ([`Step`]), as sparse rows over explicit
//! states ([`Rows`]), and as a relation between sets of states.

mod ambiguity;
mod amounts;
mod build;
mod direct;
mod draft;
mod expander;
mod explore;
mod extreme;
mod faults;
mod forward;
mod operation;
mod predict;
mod records;
mod reshape;
mod rounding;
mod row_size;
mod rows;
mod rows_builder;
mod sample;
mod schedule;
mod settler;
mod shape;
mod space;
mod spares;
mod states;
mod step;
mod survey;
mod symbolic;
mod tables;
#[cfg(test)]
mod tests;
mod transition;

pub use ambiguity::{AmbiguitySet, Vertex, interval};
pub use amounts::{LARGE_AMOUNT, extents};
#[cfg(test)]
pub use build::TableLimits;
pub use explore::{NamedRows, Scope};
pub use extreme::Extreme;
pub use predict::{Layers, dense_distribution};
pub use rounding::{Rounding, SMALLEST_MASS, relative_error, sum_by_key};
pub use row_size::RowSize;
pub use rows::{RowId, Rows};
#[allow(unused_imports)]
pub use rows_builder::RowsBuilder;
pub use sample::{Commitment, Sample, draw};
pub use shape::{Kind, LabelId, Outcome, Row, Shape};
pub use space::{Action, ActionId, Actions, Space, State, braces};
pub use spares::Spares;
pub use states::{StateId, StateTable};
pub use step::Step;
pub use survey::Survey;
pub use symbolic::{Direction, Dynamics};
pub use tables::{Flag, Interval, Node, Reading, VarId};
pub use transition::{Detail, Labels, Stepper, Transition};
