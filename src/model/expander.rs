//! From a state and an action to a row, whether the step has tables or not.

use std::sync::Arc;

use super::direct::Direct;
use super::draft::{Draft, Source};
use super::records::{Layout, Records};
use super::rows::Header;
use super::schedule::{Frontier, Schedule};
use super::shape::Shape;
use super::space::ActionId;
use super::step::Step;
use super::transition::Detail;
use crate::base::budget::Budget;
use crate::base::engine::OnInconsistent;
use crate::base::error::Result;
use crate::compile::forward::{Distinct, Evaluator};

/// Rows with longer signatures are too rarely alike to share a shape.
pub const LONGEST_SHARED: usize = 512;

/// What the expanders of all threads share.
pub struct Plan<'a> {
    pub step: &'a Step,
    pub layout: Layout,
    exact_rewards: bool,
    method: Method<'a>,
}

enum Method<'a> {
    Tables(Schedule<'a>),
    Rules(&'a Direct),
}

impl<'a> Plan<'a> {
    pub fn new(step: &'a Step, detail: Detail) -> Plan<'a> {
        let layout = Layout::new(step, detail.labelled);
        let method = step.direct.as_ref().map_or_else(|| Method::Tables(Schedule::new(step, &layout)), Method::Rules);
        Plan { step, layout, exact_rewards: detail.exact_rewards, method }
    }
}

/// Some rows, with numberings of their own for shapes and labels.
#[derive(Default)]
pub struct Batch {
    pub rows: Vec<Header>,
    /// The packed next state of each outcome of each row.
    pub next: Vec<u64>,
    pub shapes: Vec<(Shape, Vec<Source>)>,
    /// The signatures that are short enough to share, and the position of the shape of each.
    pub signatures: Distinct<u64>,
    pub shared: Vec<u32>,
    pub labels: Distinct<u64>,
}

pub struct Expander<'a> {
    plan: Arc<Plan<'a>>,
    frontier: Frontier,
    evaluator: Option<Evaluator>,
    /// The state, then the action.
    roots: Vec<u32>,
    draft: Draft,
    signature: Vec<u64>,
}

impl<'a> Expander<'a> {
    pub fn new(plan: Arc<Plan<'a>>) -> Expander<'a> {
        let (frontier, evaluator) = match &plan.method {
            Method::Tables(schedule) => (schedule.frontier(), None),
            Method::Rules(direct) => (Frontier::default(), direct.evaluator.clone()),
        };
        let draft = Draft { outcomes: Records::new(plan.layout.outcome_mask.len()), ..Draft::default() };
        Expander { plan, frontier, evaluator, roots: Vec::new(), draft, signature: Vec::new() }
    }

    /// Moves to a state.
    pub fn enter(&mut self, state: &[u32]) {
        self.roots.clear();
        self.roots.extend(state);
        if let Method::Tables(schedule) = &self.plan.method {
            schedule.enter(&mut self.frontier, state);
        }
    }

    /// Adds the row of an action to a batch, if the action is available.
    pub fn expand(&mut self, id: ActionId, action: &[u32], batch: &mut Batch, budget: &Budget) -> Result<bool> {
        let Plan { step, layout, exact_rewards, method } = &*self.plan;
        let (draft, fluents) = (&mut self.draft, step.states.variables.len());
        draft.clear();
        match method {
            Method::Tables(schedule) => {
                schedule.draft(&mut self.frontier, action, (layout, *exact_rewards), draft, budget)?
            }
            Method::Rules(direct) => {
                self.roots.splice(fluents.., action.iter().copied());
                direct.draft(self.evaluator.as_mut(), &self.roots, (layout, *exact_rewards), draft, budget)?;
            }
        }
        if draft.outcomes.len() == 0 {
            return Ok(false);
        }
        if step.on_inconsistent == OnInconsistent::Error && draft.is_inconsistent() {
            return Err(step.inconsistent(&self.roots[..fluents], action, budget));
        }
        if draft.is_faulty {
            return Err(step.faulty(&self.roots[..fluents], action, budget));
        }
        draft.outcomes.merge(true);
        draft.sign(layout, &mut self.signature);
        let number =
            (self.signature.len() <= LONGEST_SHARED).then(|| batch.signatures.number(&self.signature) as usize);
        let shape = number.and_then(|number| batch.shared.get(number).copied()).unwrap_or_else(|| {
            batch.shared.extend(number.map(|_| batch.shapes.len() as u32));
            batch.shapes.push(draft.shape(layout, &mut batch.labels));
            batch.shapes.len() as u32 - 1
        });
        batch.rows.push(Header { reward: draft.reward, action: id, shape });
        for key in draft.outcomes.keys.chunks_exact(draft.outcomes.words) {
            batch.next.extend(key.iter().zip(&layout.next_mask).map(|(word, mask)| word & mask));
        }
        Ok(true)
    }
}
