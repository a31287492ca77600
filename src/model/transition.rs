//! One row on its own: a step from one state, or the start.

use super::shape::{LabelId, Row, Shape};
use super::space::{ActionId, State};
use super::states::{StateId, StateTable};
use super::step::Step;
use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::base::id::IdVec;
use crate::ground::program::AtomId;

/// The true atoms of each label, in ascending order.
pub type Labels = IdVec<LabelId, Vec<AtomId>>;

/// What tells two outcomes apart, besides their next states.
#[derive(Clone, Copy, Default)]
pub struct Detail<'a> {
    /// The atoms that labels record. Each is among [`Step::watched`].
    pub labelled: &'a [AtomId],
    /// Whether each reward is that of a stable model. Otherwise the part that depends on no guess is averaged
    /// over the total choices that are otherwise alike, which changes no expectation and keeps rows short.
    pub exact_rewards: bool,
}

/// A row with a numbering of its own for next states and labels.
#[derive(Clone)]
pub struct Transition {
    pub states: StateTable,
    pub labels: Labels,
    pub(super) reward: f64,
    pub(super) next: Vec<StateId>,
    pub(super) shape: Shape,
}

impl Transition {
    /// The row. Its action means nothing.
    pub fn row(&self) -> Row<'_> {
        Row { action: ActionId(0), reward: self.reward, next: &self.next, shape: &self.shape }
    }

    /// The start that is surely this state.
    pub fn certain(step: &Step, state: &[u32]) -> Transition {
        todo!()
    }
}

impl Step {
    /// What an action does in a state, or nothing if it is not available there. An inconsistent step and a
    /// multi-valued fluent without exactly one next value are errors. It does not ask whether the run has ended.
    pub fn transition(
        &self,
        state: &[u32],
        action: &[u32],
        detail: Detail,
        budget: &Budget,
    ) -> Result<Option<Transition>> {
        todo!()
    }

    /// The start that `initially` gives. Without it, the state where nothing holds, if there is one.
    pub fn start(&self, budget: &Budget) -> Result<Option<Transition>> {
        todo!()
    }
}
