//! One row on its own: a step from one state, or the start.

use std::sync::Arc;

use super::draft::LabelNumbering;
use super::expander::{Batch, Expander, ExpanderSetup};
use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::base::id::IdVec;
use crate::ground::program::{AtomId, ChoiceId};
use crate::model::rounding::Rounding;
use crate::model::rows::shape::{LabelId, Row, Shape};
use crate::model::space::ActionId;
use crate::model::states::{StateId, StateTable};
use crate::model::step::Step;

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
    /// The choice of each interval of the shape. It is empty where `--inconsistent normalize` has made one interval
    /// of them all.
    pub choices: Vec<ChoiceId>,
    pub(in crate::model) reward: f64,
    pub(in crate::model) next: Vec<StateId>,
    pub(in crate::model) shape: Shape,
    rounding: Rounding,
}

impl Transition {
    /// The row. Its action means nothing.
    pub fn row(&self) -> Row<'_> {
        Row { action: ActionId(0), reward: self.reward, next: &self.next, shape: &self.shape }
    }

    /// The error of building the row.
    pub fn rounding(&self) -> Rounding {
        self.rounding
    }

    /// The start that is surely this state.
    pub fn certain(step: &Step, state: &[u32]) -> Transition {
        let mut states = StateTable::new(&step.states);
        let next = vec![states.insert(state)];
        let shape = Shape::of_outcomes([(1.0, 0.0, LabelId(0))]);
        let labels = vec![Vec::new()].into();
        Transition { states, labels, choices: Vec::new(), reward: 0.0, next, shape, rounding: Rounding::default() }
    }
}

/// Computes single rows of one step, and reuses its working memory.
pub struct Stepper<'a> {
    setup: Arc<ExpanderSetup<'a>>,
    expander: Expander<'a>,
}

impl<'a> Stepper<'a> {
    pub fn new(step: &'a Step, detail: Detail) -> Stepper<'a> {
        let setup = Arc::new(ExpanderSetup::new(step, detail));
        Stepper { expander: Expander::new(setup.clone()), setup }
    }

    /// What an action does in a state, or nothing if it is not available there. An inconsistent step and a
    /// multi-valued fluent without exactly one next value are errors. It does not check whether the state is terminal.
    pub fn transition(&mut self, state: &[u32], action: &[u32], budget: &Budget) -> Result<Option<Transition>> {
        let mut batch = Batch::default();
        self.expander.enter(state);
        if !self.expander.expand(ActionId(0), action, &mut batch, budget)? {
            return Ok(None);
        }
        let mut states = self.setup.layout.states.clone();
        let next = batch.next.chunks_exact(states.words()).map(|packed| states.insert_packed(packed)).collect();
        let (mut numbering, (shape, choices)) = (LabelNumbering::new(&self.setup.layout), batch.shapes.swap_remove(0));
        let shape = numbering.relabel(shape, &batch.labels);
        let (reward, rounding) = (batch.rows[0].reward, batch.rounding.max(shape.rounding()));
        Ok(Some(Transition { states, labels: numbering.labels, choices, reward, next, shape, rounding }))
    }
}

impl Step {
    /// One call of [`Stepper::transition`].
    pub fn transition(
        &self,
        state: &[u32],
        action: &[u32],
        detail: Detail,
        budget: &Budget,
    ) -> Result<Option<Transition>> {
        Stepper::new(self, detail).transition(state, action, budget)
    }

    /// The start that `initially` gives. Without it, the state where nothing holds, if there is one.
    pub fn start(&self, budget: &Budget) -> Result<Option<Transition>> {
        if self.program.process.initially.is_none() {
            return Ok(self.states.nothing().map(|state| Transition::certain(self, &state)));
        }
        let start = self.of_start(budget)?;
        let (state, action) = (self.states.at(0), self.actions.space.at(0));
        let transition = start.transition(&state, &action, Detail::default(), budget)?;
        transition.map(Some).ok_or_else(|| start.inconsistent(&state, &action, budget))
    }
}
