//! One step of a decision process: as a causal network ([`Step`]), as sparse rows over explicit
//! states ([`Rows`]), and as a relation between sets of states.

mod build;
mod direct;
mod draft;
mod expander;
mod explore;
mod faults;
mod polytope;
mod predict;
mod records;
mod rows;
mod sample;
mod schedule;
mod shape;
mod space;
mod states;
mod step;
mod survey;
mod symbolic;
#[cfg(test)]
mod tests;
mod transition;

pub use polytope::{Extreme, interval};
pub use predict::{Layers, dense_distribution};
pub use rows::{RowId, Rows, Scope};
pub use sample::{Sample, draw};
pub use shape::{LabelId, Outcome, Row, Shape};
pub use space::{Action, ActionId, Actions, Space, State, braces};
pub use states::{StateId, StateTable};
pub use step::{Interval, Kind, Node, Reading, Step, VarId};
pub use survey::Survey;
pub use symbolic::{Direction, Dynamics};
pub use transition::{Detail, Labels, Stepper, Transition};
