//! From a state and an action to a row, whether the step has tables or not.

use std::sync::Arc;

use super::draft::RowDraft;
use super::records::{RecordLayout, Records};
use super::schedule::{Frontier, MOST_OUTCOMES, Schedule, too_many_outcomes};
use super::transition::Detail;
use crate::base::budget::Budget;
use crate::base::distinct::Distinct;
use crate::base::engine::OnInconsistent;
use crate::base::error::Result;
use crate::ground::program::ChoiceId;
use crate::model::rounding::Rounding;
use crate::model::rows::Header;
use crate::model::rows::shape::Shape;
use crate::model::space::ActionId;
use crate::model::step::Step;
use crate::model::stratified::Evaluator;

/// Rows with longer signatures are too rarely alike to share a shape.
const LONGEST_SHARED: usize = 512;
/// The most leaves of the rules, and the most partial outcomes of the tables, in each turn.
const TURNS: [(usize, usize); 3] = [(32, 1 << 12), (1 << 10, 1 << 17), (1 << 16, MOST_OUTCOMES)];

/// What the expanders of all threads share.
pub struct ExpanderSetup<'a> {
    pub step: &'a Step,
    pub layout: RecordLayout,
    exact_rewards: bool,
    /// Present if the step has tables.
    schedule: Option<Schedule<'a>>,
}

impl<'a> ExpanderSetup<'a> {
    pub fn new(step: &'a Step, detail: Detail) -> ExpanderSetup<'a> {
        let layout = RecordLayout::new(step, detail.labelled);
        let schedule = step.is_tabulated().then(|| Schedule::new(step, &layout));
        ExpanderSetup { step, layout, exact_rewards: detail.exact_rewards, schedule }
    }
}

/// Some rows, with numberings of their own for shapes and labels.
#[derive(Default)]
pub struct Batch {
    pub rows: Vec<Header>,
    /// The packed next state of each outcome of each row.
    pub next: Vec<u64>,
    pub shapes: Vec<(Shape, Vec<ChoiceId>)>,
    /// The signatures that are short enough to share, and the position of the shape of each.
    pub signatures: Distinct<u64>,
    pub shared: Vec<u32>,
    pub labels: Distinct<u64>,
    /// The error of the rewards. Each shape knows that of its masses.
    pub rounding: Rounding,
}

pub struct Expander<'a> {
    setup: Arc<ExpanderSetup<'a>>,
    frontier: Frontier,
    /// Whether the frontier has the current state.
    is_entered: bool,
    evaluator: Option<Evaluator>,
    /// The state, then the action.
    roots: Vec<u32>,
    draft: RowDraft,
    signature: Vec<u64>,
}

impl<'a> Expander<'a> {
    pub fn new(setup: Arc<ExpanderSetup<'a>>) -> Expander<'a> {
        let frontier = setup.schedule.as_ref().map(Schedule::frontier).unwrap_or_default();
        let evaluator = setup.step.rule_rows.as_ref().and_then(|rule_rows| rule_rows.evaluator.clone());
        let draft = RowDraft { outcomes: Records::new(setup.layout.outcome_mask.len()), ..RowDraft::default() };
        Expander { setup, frontier, is_entered: false, evaluator, roots: Vec::new(), draft, signature: Vec::new() }
    }

    /// Moves to a state.
    pub fn enter(&mut self, state: &[u32]) {
        self.roots.clear();
        self.roots.extend(state);
        self.is_entered = false;
    }

    /// Drafts a row. Where both the rules and the tables could give it, they take turns under growing limits,
    /// since either can take exponentially longer than the other.
    fn draft(&mut self, action: &[u32], budget: &Budget) -> Result<()> {
        let ExpanderSetup { step, layout, exact_rewards, schedule } = &*self.setup;
        let (fluents, setup) = (step.states.variables.len(), (layout, *exact_rewards));
        let turns =
            if schedule.is_some() && step.rule_rows.is_some() { &TURNS[..] } else { &[(MOST_OUTCOMES, MOST_OUTCOMES)] };
        for &(most_leaves, most_records) in turns {
            if let Some(rule_rows) = &step.rule_rows {
                self.draft.clear();
                self.roots.splice(fluents.., action.iter().copied());
                if rule_rows.draft(self.evaluator.as_mut(), &self.roots, setup, most_leaves, &mut self.draft, budget)? {
                    return Ok(());
                }
            }
            if let Some(schedule) = schedule {
                self.draft.clear();
                if !std::mem::replace(&mut self.is_entered, true) {
                    schedule.enter(&mut self.frontier, &self.roots[..fluents]);
                }
                if schedule.draft(&mut self.frontier, action, setup, most_records, &mut self.draft, budget)? {
                    return Ok(());
                }
            }
        }
        Err(too_many_outcomes())
    }

    /// Adds the row of an action to a batch, if the action is available.
    pub fn expand(&mut self, id: ActionId, action: &[u32], batch: &mut Batch, budget: &Budget) -> Result<bool> {
        self.draft(action, budget)?;
        let ExpanderSetup { step, layout, .. } = &*self.setup;
        let (draft, fluents) = (&mut self.draft, step.states.variables.len());
        if draft.outcomes.len() == 0 {
            return Ok(false);
        }
        if step.on_inconsistent == OnInconsistent::Error && draft.is_inconsistent() {
            return Err(step.inconsistent(&self.roots[..fluents], action, budget));
        }
        if draft.is_faulty {
            return Err(step.faulty(&self.roots[..fluents], action, budget));
        }
        batch.rounding = batch.rounding.max(draft.round_rewards(step));
        draft.outcomes.merge(true);
        draft.sign(layout, &mut self.signature);
        let number =
            (self.signature.len() <= LONGEST_SHARED).then(|| batch.signatures.number(&self.signature) as usize);
        let shape = match number.and_then(|number| batch.shared.get(number)) {
            Some(&shape) => shape,
            None => {
                let position = batch.shapes.len() as u32;
                let shape = draft.shape(layout, &mut batch.labels);
                batch.shapes.push(shape.map_err(|error| error.prefixed(&step.place(&self.roots[..fluents], action)))?);
                batch.shared.extend(number.map(|_| position));
                position
            }
        };
        batch.rows.push(Header { reward: draft.reward.to_f64(), action: id, shape });
        for key in draft.outcomes.keys.chunks_exact(draft.outcomes.words) {
            batch.next.extend(key.iter().zip(&layout.next_mask).map(|(word, mask)| word & mask));
        }
        Ok(true)
    }
}
