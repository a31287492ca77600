//! Rows from the tables of a step, by forward variable elimination. The nodes are applied in turn to a frontier of
//! partial outcomes. A variable is dropped after its last reader, and outcomes that are then equal are merged.
//!
//! For `0.5::gust. 0.4::slip :- gust. fall(1) :- slip.`, with one node for each atom:
//!
//! ```text
//! after gust    {gust}: 0.5    {}: 0.5
//! after slip    {slip}: 0.2    {}: 0.3 + 0.5        gust is dropped
//! after fall    {fall}: 0.2    {}: 0.8              slip is dropped
//! ```

use smallvec::SmallVec;

use super::draft::RowDraft;
use super::operation::{TableOperation, Translator, apply, apply_deterministic};
use super::records::{RecordLayout, RecordWeight, Records};
use crate::base::budget::Budget;
use crate::base::double::DoubleDouble;
use crate::base::error::{Error, Result};
use crate::base::id::IdVec;
use crate::model::states::{Field, Packer};
use crate::model::step::{NodeOrInterval, Step};
use crate::model::tables::{CausalNode, VarId};

/// The most partial outcomes of one row.
pub const MOST_OUTCOMES: usize = 1 << 24;

pub fn too_many_outcomes() -> Error {
    Error::limit(format!("one step has more outcomes than the limit of {MOST_OUTCOMES}"))
        .help("every fluent that changes at random on its own doubles them")
}

/// The operations of a step, in the order in which they apply.
pub struct Schedule<'a> {
    step: &'a Step,
    words: usize,
    by_state: Vec<TableOperation<'a>>,
    by_action: Vec<TableOperation<'a>>,
    by_chance: Vec<TableOperation<'a>>,
    by_guess: Vec<TableOperation<'a>>,
    interval_fields: Vec<Field>,
}

impl<'a> Schedule<'a> {
    pub fn new(step: &'a Step, layout: &RecordLayout) -> Schedule<'a> {
        let mut packer = layout.packer.clone();
        let translator = Translator::new(step, layout, &mut packer);
        let interval_fields = step.intervals.iter().map(|it| translator.field(it.variable)).collect();
        let (by_state, by_action, by_chance, by_guess) = Default::default();
        let mut schedule = Schedule { step, words: 0, by_state, by_action, by_chance, by_guess, interval_fields };
        for &variable in step.states.variables.iter().chain(&step.actions.space.variables) {
            schedule.known(step.variables[variable].depends.action).extend(translator.root(variable));
        }
        for table in step.tables(step.all_nodes()) {
            match table {
                NodeOrInterval::Interval(interval) => schedule.by_chance.push(translator.interval(interval)),
                NodeOrInterval::Node(position, node) if position < step.nodes.len() => {
                    schedule.add(node, &translator, &mut packer)
                }
                NodeOrInterval::Node(_, follower) => schedule.by_guess.push(translator.follow(follower)),
            }
        }
        schedule.words = packer.words();
        let mut needed = vec![0; schedule.words];
        let kept = layout.states.fields.iter().chain(&schedule.interval_fields);
        kept.for_each(|field| field.put(&mut needed, field.mask as u32));
        let operations = schedule.by_chance.iter_mut().chain(&mut schedule.by_guess);
        operations.rev().for_each(|operation| operation.forget_all_but(&mut needed));
        schedule
    }

    /// Adds the operations of a node that reads no guess.
    fn add(&mut self, node: &'a CausalNode, translator: &Translator<'a>, packer: &mut Packer) {
        let step = self.step;
        let depends = || node.inputs.iter().map(|&input| step.variables[input].depends);
        if node.is_set_valued() {
            let field = packer.field(node.sets.len());
            self.by_chance.push(translator.draw_set(node, field));
            self.by_guess.push(translator.pick_from_set(node, field));
        } else if depends().all(|it| it.is_known()) && !node.is_random() {
            self.known(depends().any(|it| it.action)).push(translator.draw(node, true));
        } else {
            self.by_chance.push(translator.draw(node, false));
        }
    }

    fn known(&mut self, reads_action: bool) -> &mut Vec<TableOperation<'a>> {
        if reads_action { &mut self.by_action } else { &mut self.by_state }
    }

    pub fn frontier(&self) -> Frontier {
        let (chance, guess) = (Records::new(self.words), Records::new(self.words));
        let values = IdVec::filled(0, self.step.variables.len());
        Frontier { values, of_state: vec![0; self.words], state_reward: DoubleDouble::ZERO, chance, guess }
    }

    /// Computes the variables that depend on the state alone.
    pub fn enter(&self, frontier: &mut Frontier, state: &[u32]) {
        frontier.values.iter_mut().zip(state).for_each(|(known, &value)| *known = value);
        frontier.of_state.fill(0);
        frontier.state_reward = apply_deterministic(&self.by_state, &mut frontier.values, &mut frontier.of_state);
    }

    /// Drafts the row of an action in the state that was entered last, or gives up past `most` partial outcomes.
    pub fn draft(
        &self,
        frontier: &mut Frontier,
        action: &[u32],
        setup: (&RecordLayout, bool),
        most: usize,
        draft: &mut RowDraft,
        budget: &Budget,
    ) -> Result<bool> {
        let ((layout, exact_rewards), Frontier { values, of_state, state_reward, chance, guess }) = (setup, frontier);
        self.step.actions.space.variables.iter().zip(action).for_each(|(&variable, &value)| values[variable] = value);
        chance.clear();
        chance.push(of_state.iter().copied(), RecordWeight::certain(DoubleDouble::ZERO));
        draft.reward = *state_reward;
        draft.reward += apply_deterministic(&self.by_action, values, chance.key_mut(0));
        if layout.failed.get(chance.key(0)) == 1 {
            return Ok(true);
        }
        if !apply(&self.by_chance, values, chance, exact_rewards, most, budget)? {
            return Ok(false);
        }
        draft.operations = chance.operations;
        let mut fields = SmallVec::<[Field; 4]>::new();
        for (interval, &field) in self.step.intervals.iter().zip(&self.interval_fields) {
            let context = self.step.context(&interval.inputs, |input| values[input]);
            if let Some(choice) = interval.choices[context].filter(|_| !interval.sets[context].is_precise()) {
                draft.intervals.push(interval.sets[context].clone());
                draft.choices.push(choice);
                fields.push(field);
            }
        }
        for (record, &weight) in chance.weights.iter().enumerate() {
            let key = chance.key(record);
            let case = draft
                .intervals
                .iter()
                .zip(&fields)
                .fold(0, |case, (it, field)| case * it.outcomes() + field.get(key) as usize);
            if self.by_guess.is_empty() {
                draft.add_outcome(layout, key, weight);
            } else {
                guess.clear();
                guess.push(key.iter().copied(), weight);
                if !apply(&self.by_guess, values, guess, true, most.saturating_sub(draft.outcomes.len()), budget)? {
                    return Ok(false);
                }
                guess
                    .weights
                    .iter()
                    .enumerate()
                    .for_each(|(pick, &weight)| draft.add_outcome(layout, guess.key(pick), weight));
            }
            draft.end_branch(case, weight.mass);
        }
        Ok(true)
    }
}

/// The working memory of one thread.
#[derive(Default)]
pub struct Frontier {
    /// The variables that the state and the action determine.
    values: IdVec<VarId, u32>,
    of_state: Vec<u64>,
    state_reward: DoubleDouble,
    chance: Records,
    guess: Records,
}
