//! Rows from the tables of a step: the nodes are applied in turn to a frontier of partial outcomes,
//! which forgets each variable after its last reader, and merges the outcomes that are then alike.

use std::borrow::Cow;

use smallvec::SmallVec;

use super::draft::Draft;
use super::records::{Layout, Records, Weight};
use super::states::Field;
use super::step::{Interval, Node, Step, VarId};
use crate::base::budget::Budget;
use crate::base::error::{Error, Result};
use crate::base::graph::Lists;
use crate::base::id::{Id, IdVec};

/// The most partial outcomes of one row.
pub const MOST_OUTCOMES: usize = 1 << 24;

pub fn too_many_outcomes() -> Error {
    Error::limit(format!("one step has more outcomes than the limit of {MOST_OUTCOMES}"))
        .help("every fluent that changes at random on its own doubles them")
}

/// Bits to set in, or to clear from, one word of a record.
type Bits = (u32, u64);

/// One table, ready to apply. A context gives *effects*, with their masses.
struct Operation<'a> {
    /// The inputs that the state and the action settle, and those that lie in the records, with their strides.
    known: SmallVec<[(VarId, usize); 4]>,
    drawn: SmallVec<[(Field, usize); 2]>,
    rows: Cow<'a, Lists<(u32, f64)>>,
    /// The bits that each effect sets, and its reward.
    bits: Lists<Bits>,
    rewards: Vec<f64>,
    /// The fields that nothing reads afterwards.
    forgets: Vec<Bits>,
    /// The known variables that it settles, and their values under each effect in turn.
    outputs: Vec<VarId>,
    values: Vec<u32>,
}

/// The operations of a step, in the order in which they apply.
pub struct Schedule<'a> {
    step: &'a Step,
    words: usize,
    by_state: Vec<Operation<'a>>,
    by_action: Vec<Operation<'a>>,
    by_chance: Vec<Operation<'a>>,
    by_guess: Vec<Operation<'a>>,
    interval_fields: Vec<Field>,
}

/// What the value of one variable does to a record.
#[derive(Clone, Default)]
struct Uses<'a> {
    field: Option<Field>,
    flags: Vec<(Field, &'a [bool])>,
    rewards: Option<&'a [f64]>,
    /// Whether its field must stay to the end.
    is_kept: bool,
}

struct Planner<'a> {
    step: &'a Step,
    uses: IdVec<VarId, Uses<'a>>,
    failed: Field,
}

fn bits(field: Field, value: u32) -> Bits {
    (field.word, u64::from(value) << field.shift)
}

impl<'a> Planner<'a> {
    /// An operation with no effects yet.
    fn operation(&self, inputs: &[VarId], rows: Cow<'a, Lists<(u32, f64)>>) -> Operation<'a> {
        let (mut known, mut drawn, mut stride) = (SmallVec::new(), SmallVec::new(), 1);
        for &input in inputs.iter().rev() {
            match self.uses[input].field.filter(|_| !self.step.variables[input].depends.is_known()) {
                Some(field) => drawn.push((field, stride)),
                None => known.push((input, stride)),
            }
            stride *= self.step.variables[input].domain;
        }
        let (bits, rewards, forgets, outputs, values) = Default::default();
        Operation { known, drawn, rows, bits, rewards, forgets, outputs, values }
    }

    /// Adds the effect of giving values to some variables. Without values, it is that of having no stable model.
    fn add_effect(&self, operation: &mut Operation, variables: &[VarId], values: Option<&[u32]>) {
        let (mut set, mut reward) =
            (SmallVec::<[Bits; 4]>::from_iter(values.is_none().then(|| bits(self.failed, 1))), 0.0);
        for (uses, &value) in variables.iter().map(|&variable| &self.uses[variable]).zip(values.unwrap_or_default()) {
            set.extend(uses.field.map(|field| bits(field, value)));
            set.extend(uses.flags.iter().filter(|(_, holds)| holds[value as usize]).map(|&(field, _)| bits(field, 1)));
            reward += uses.rewards.map_or(0.0, |rewards| rewards[value as usize]);
        }
        operation.bits.push(set.into_iter().filter(|&(_, bits)| bits != 0));
        operation.rewards.push(reward);
        operation.values.extend((0..operation.outputs.len()).map(|output| values.map_or(0, |values| values[output])));
    }

    /// What a variable of the state or of the action adds to the reward and to the label.
    fn root(&self, variable: VarId) -> Operation<'a> {
        let values = 0..self.step.variables[variable].domain as u32;
        let rows = Lists::group(values.len(), values.clone().map(|value| (value, (value, 1.0))));
        let mut operation = self.operation(&[variable], Cow::Owned(rows));
        values.for_each(|value| self.add_effect(&mut operation, &[variable], Some(&[value])));
        operation
    }

    /// A node whose sets have at most one member.
    fn draw(&self, node: &'a Node, is_known: bool) -> Operation<'a> {
        let mut operation = self.operation(&node.inputs, Cow::Borrowed(&node.rows));
        operation.outputs.extend(node.outputs.iter().filter(|_| is_known));
        for set in node.sets.iter() {
            self.add_effect(&mut operation, &node.outputs, set.first().map(|&tuple| &node.tuples[tuple as usize]));
        }
        operation
    }

    /// Every possible outcome of an interval, with mass 1 unless nature has no say.
    fn interval(&self, interval: &Interval) -> Operation<'a> {
        let mut rows = Lists::default();
        for polytope in &interval.polytopes {
            let possible = (0..).zip(&polytope.high).filter(|(_, high)| **high > 0.0);
            rows.push(possible.map(|(outcome, &high)| (outcome, if polytope.vertices.len() > 1 { 1.0 } else { high })));
        }
        let mut operation = self.operation(&interval.inputs, Cow::Owned(rows));
        for value in 0..self.step.variables[interval.variable].domain as u32 {
            self.add_effect(&mut operation, &[interval.variable], Some(&[value]));
        }
        operation
    }

    /// Draws one of a node's sets, and keeps its number in a field.
    fn draw_set(&self, node: &'a Node, field: Field) -> Operation<'a> {
        let mut operation = self.operation(&node.inputs, Cow::Borrowed(&node.rows));
        (0..node.sets.len() as u32).for_each(|set| operation.bits.push([bits(field, set)]));
        operation.rewards = vec![0.0; node.sets.len()];
        operation
    }

    /// Every member of the set that each context has.
    fn pick(&self, node: &Node, inputs: &[VarId], sets: impl Iterator<Item = u32>) -> Operation<'a> {
        let (mut rows, failure) = (Lists::default(), [node.tuples.len() as u32]);
        for members in sets.map(|set| &node.sets[set as usize]) {
            rows.push(if members.is_empty() { &failure } else { members }.iter().map(|&tuple| (tuple, 1.0)));
        }
        let mut operation = self.operation(inputs, Cow::Owned(rows));
        node.tuples
            .iter()
            .map(Some)
            .chain([None])
            .for_each(|tuple| self.add_effect(&mut operation, &node.outputs, tuple));
        operation
    }
}

impl<'a> Schedule<'a> {
    pub fn new(step: &'a Step, layout: &Layout) -> Schedule<'a> {
        let mut packer = layout.packer.clone();
        let mut uses = IdVec::filled(Uses::default(), step.variables.len());
        for (&variable, &field) in step.next.iter().zip(&layout.states.fields) {
            (uses[variable].field, uses[variable].is_kept) = (Some(field), true);
        }
        step.intervals.iter().for_each(|interval| uses[interval.variable].is_kept = true);
        let read = step.nodes.iter().chain(&step.followers).flat_map(|node| &node.inputs);
        for &variable in read.filter(|&&variable| !step.variables[variable].depends.is_known()) {
            uses[variable].field.get_or_insert_with(|| packer.field(step.variables[variable].domain));
        }
        let labels = layout.labels.iter().map(|(atom, field)| (*field, &step.watched[atom]));
        for (field, reading) in labels.chain(step.faults.iter().map(|(_, reading)| (layout.faulty, reading))) {
            uses[reading.variable].flags.push((field, &reading.values));
        }
        step.rewards.iter().for_each(|reading| uses[reading.variable].rewards = Some(&reading.values));
        let planner = Planner { step, uses, failed: layout.failed };
        let interval_fields =
            step.intervals.iter().map(|it| planner.uses[it.variable].field.unwrap_or_default()).collect();
        let (by_state, by_action, by_chance, by_guess) = Default::default();
        let mut schedule = Schedule { step, words: 0, by_state, by_action, by_chance, by_guess, interval_fields };

        for &variable in step.states.variables.iter().chain(&step.actions.space.variables) {
            if planner.uses[variable].rewards.is_some() || !planner.uses[variable].flags.is_empty() {
                schedule.known(step.variables[variable].depends.action).push(planner.root(variable));
            }
        }
        let mut waiting: IdVec<VarId, Option<&Interval>> = IdVec::filled(None, step.variables.len());
        step.intervals.iter().for_each(|interval| waiting[interval.variable] = Some(interval));
        let mut draw_intervals = |node: &Node, operations: &mut Vec<_>| {
            operations
                .extend(node.inputs.iter().filter_map(|&input| waiting[input].take()).map(|it| planner.interval(it)));
        };
        for node in &step.nodes {
            let depends = || node.inputs.iter().map(|&input| step.variables[input].depends);
            draw_intervals(node, &mut schedule.by_chance);
            if node.is_set_valued() {
                let field = packer.field(node.sets.len());
                schedule.by_chance.push(planner.draw_set(node, field));
                let mut pick = planner.pick(node, &[], 0..node.sets.len() as u32);
                pick.drawn.push((field, 1));
                schedule.by_guess.push(pick);
            } else if depends().all(|it| it.is_known()) && !node.is_random() {
                schedule.known(depends().any(|it| it.action)).push(planner.draw(node, true));
            } else {
                schedule.by_chance.push(planner.draw(node, false));
            }
        }
        for node in &step.followers {
            draw_intervals(node, &mut schedule.by_chance);
            schedule.by_guess.push(planner.pick(node, &node.inputs, node.rows.iter().map(|row| row[0].0)));
        }
        schedule.words = packer.words();
        let mut needed = vec![0; schedule.words];
        let kept = planner.uses.iter().filter(|uses| uses.is_kept).filter_map(|uses| uses.field);
        kept.for_each(|field| field.put(&mut needed, field.mask as u32));
        for operation in schedule.by_chance.iter_mut().chain(&mut schedule.by_guess).rev() {
            let last_read = operation.drawn.iter().map(|&(field, _)| field).filter(|field| field.get(&needed) == 0);
            operation.forgets = last_read.map(|field| bits(field, field.mask as u32)).collect();
            operation.forgets.iter().for_each(|&(word, bits)| needed[word as usize] |= bits);
        }
        schedule
    }

    fn known(&mut self, reads_action: bool) -> &mut Vec<Operation<'a>> {
        if reads_action { &mut self.by_action } else { &mut self.by_state }
    }

    pub fn frontier(&self) -> Frontier {
        let (chance, guess) = (Records::new(self.words), Records::new(self.words));
        let values = IdVec::filled(0, self.step.variables.len());
        Frontier { values, of_state: vec![0; self.words], state_reward: 0.0, chance, guess }
    }

    /// Works out what the state alone settles.
    pub fn enter(&self, frontier: &mut Frontier, state: &[u32]) {
        frontier.values.iter_mut().zip(state).for_each(|(known, &value)| *known = value);
        frontier.of_state.fill(0);
        frontier.state_reward = settle(&self.by_state, &mut frontier.values, &mut frontier.of_state);
    }

    /// Drafts the row of an action in the state that was entered last, or gives up past `most` partial outcomes.
    pub fn draft(
        &self,
        frontier: &mut Frontier,
        action: &[u32],
        plan: (&Layout, bool),
        most: usize,
        draft: &mut Draft,
        budget: &Budget,
    ) -> Result<bool> {
        let ((layout, exact_rewards), Frontier { values, of_state, state_reward, chance, guess }) = (plan, frontier);
        self.step.actions.space.variables.iter().zip(action).for_each(|(&variable, &value)| values[variable] = value);
        chance.clear();
        chance.push(of_state.iter().copied(), Weight { mass: 1.0, reward: 0.0 });
        draft.reward = *state_reward + settle(&self.by_action, values, chance.key_mut(0));
        if layout.failed.get(chance.key(0)) == 1 {
            return Ok(true);
        }
        if !apply(&self.by_chance, values, chance, exact_rewards, most, budget)? {
            return Ok(false);
        }
        let mut fields = SmallVec::<[Field; 4]>::new();
        for (interval, &field) in self.step.intervals.iter().zip(&self.interval_fields) {
            let context = self.step.context(&interval.inputs, |input| values[input]);
            if let Some(choice) = interval.choices[context].filter(|_| interval.polytopes[context].vertices.len() > 1) {
                draft.polytopes.push(interval.polytopes[context].clone());
                draft.choices.push(choice);
                fields.push(field);
            }
        }
        for (record, &weight) in chance.weights.iter().enumerate() {
            let key = chance.key(record);
            let case = draft
                .polytopes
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
    /// The variables that the state and the action settle.
    values: IdVec<VarId, u32>,
    of_state: Vec<u64>,
    state_reward: f64,
    chance: Records,
    guess: Records,
}

impl Operation<'_> {
    #[inline]
    fn known_context(&self, values: &[u32]) -> usize {
        self.known.iter().map(|&(variable, stride)| values[variable.index()] as usize * stride).sum()
    }

    #[inline]
    fn set(&self, effect: u32, record: &mut [u64]) -> f64 {
        self.bits[effect as usize].iter().for_each(|&(word, bits)| record[word as usize] |= bits);
        self.rewards[effect as usize]
    }
}

/// Applies operations that leave nothing to chance, and gives their reward.
#[inline]
fn settle(operations: &[Operation], values: &mut [u32], record: &mut [u64]) -> f64 {
    let mut reward = 0.0;
    for operation in operations {
        let (effect, _) = operation.rows[operation.known_context(values)][0];
        let outputs = operation.outputs.iter().zip(&operation.values[effect as usize * operation.outputs.len()..]);
        outputs.for_each(|(output, &value)| values[output.index()] = value);
        reward += operation.set(effect, record);
    }
    reward
}

/// Applies operations to every record, or gives up past `most` of them.
#[inline]
fn apply(
    operations: &[Operation],
    values: &[u32],
    records: &mut Records,
    by_reward: bool,
    most: usize,
    budget: &Budget,
) -> Result<bool> {
    for (position, operation) in operations.iter().enumerate() {
        let (known, rows, before) = (operation.known_context(values), &*operation.rows, records.len());
        for record in 0..before {
            let key = records.key_mut(record);
            let context = operation
                .drawn
                .iter()
                .fold(known, |context, &(field, stride)| context + field.get(key) as usize * stride);
            operation.forgets.iter().for_each(|&(word, bits)| key[word as usize] &= !bits);
            // The record itself takes the first effect, once its copies have taken the others.
            for (entry, &(effect, mass)) in rows[context].iter().enumerate().rev() {
                let target = if entry == 0 { record } else { records.duplicate(record) };
                let reward = operation.set(effect, records.key_mut(target));
                let weight = &mut records.weights[target];
                *weight = Weight { mass: weight.mass * mass, reward: weight.reward + reward };
            }
            if records.len() > most {
                return Ok(false);
            }
        }
        // Effects that differ only in their reward also leave equal records.
        let could_merge = !operation.forgets.is_empty() || records.len() > before;
        if position + 1 == operations.len() || (could_merge && records.len() > 8) {
            records.merge(by_reward);
        }
        if records.len() > 1024 {
            budget.check()?;
        }
    }
    Ok(true)
}
