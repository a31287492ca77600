//! The tables of a step as operations on records, which hold partial outcomes.

use std::borrow::Cow;

use smallvec::SmallVec;

use super::records::{RecordLayout, Records};
use crate::base::budget::Budget;
use crate::base::double::DoubleDouble;
use crate::base::error::Result;
use crate::base::graph::Csr;
use crate::base::id::{Id, IdVec};
use crate::model::states::{Field, Packer};
use crate::model::step::Step;
use crate::model::tables::{CausalNode, Flag, IntervalVariable, VarId};

/// Bits to set in, or to clear from, one word of a record.
type Bits = (u32, u64);

/// One table, ready to apply. A context gives *effects*, with their masses.
pub struct TableOperation<'a> {
    /// The inputs that the state and the action determine, and those that lie in the records, with their strides.
    known: SmallVec<[(VarId, usize); 4]>,
    drawn: SmallVec<[(Field, usize); 2]>,
    rows: Cow<'a, Csr<(u32, f64)>>,
    /// The bits that each effect sets, and its reward.
    bits: Csr<Bits>,
    rewards: Vec<DoubleDouble>,
    /// The fields that nothing reads afterwards.
    forgets: Vec<Bits>,
    /// The known variables that it sets, and their values under each effect in turn.
    outputs: Vec<VarId>,
    values: Vec<u32>,
}

/// What the value of one variable does to a record.
#[derive(Clone, Default)]
struct Uses<'a> {
    field: Option<Field>,
    flags: Vec<(Field, &'a Flag)>,
    rewards: Option<&'a [DoubleDouble]>,
}

/// Turns tables into operations.
pub struct Translator<'a> {
    step: &'a Step,
    uses: IdVec<VarId, Uses<'a>>,
    failed: Field,
}

fn bits(field: Field, value: u32) -> Bits {
    (field.word, u64::from(value) << field.shift)
}

impl<'a> Translator<'a> {
    /// Takes a field from `packer` for each variable that is drawn and then read.
    pub fn new(step: &'a Step, layout: &RecordLayout, packer: &mut Packer) -> Translator<'a> {
        let mut uses = IdVec::filled(Uses::default(), step.variables.len());
        step.next.iter().zip(&layout.states.fields).for_each(|(&variable, &field)| uses[variable].field = Some(field));
        let read = step.all_nodes().flat_map(|(_, node)| &node.inputs);
        for &variable in read.filter(|&&variable| !step.variables[variable].depends.is_known()) {
            uses[variable].field.get_or_insert_with(|| packer.field(step.variables[variable].domain));
        }
        let labels = layout.labels.iter().map(|(atom, field)| (*field, &step.watched[atom]));
        for (field, flag) in labels.chain(step.faults.iter().map(|(_, flag)| (layout.faulty, flag))) {
            uses[flag.variable].flags.push((field, flag));
        }
        step.rewards.iter().for_each(|reading| uses[reading.variable].rewards = Some(&reading.values));
        Translator { step, uses, failed: layout.failed }
    }

    /// Where a variable lies in a record. The field is empty if no record holds it.
    pub fn field(&self, variable: VarId) -> Field {
        self.uses[variable].field.unwrap_or_default()
    }

    /// An operation with no effects yet.
    fn operation(&self, inputs: &[VarId], rows: Cow<'a, Csr<(u32, f64)>>) -> TableOperation<'a> {
        let (mut known, mut drawn, mut stride) = (SmallVec::new(), SmallVec::new(), 1);
        for &input in inputs.iter().rev() {
            match self.uses[input].field.filter(|_| !self.step.variables[input].depends.is_known()) {
                Some(field) => drawn.push((field, stride)),
                None => known.push((input, stride)),
            }
            stride *= self.step.variables[input].domain;
        }
        let (bits, rewards, forgets, outputs, values) = Default::default();
        TableOperation { known, drawn, rows, bits, rewards, forgets, outputs, values }
    }

    /// Adds the effect of giving values to some variables. Without values, it is that of having no stable model.
    fn add_effect(&self, operation: &mut TableOperation, variables: &[VarId], values: Option<&[u32]>) {
        let (mut set, mut reward) =
            (SmallVec::<[Bits; 4]>::from_iter(values.is_none().then(|| bits(self.failed, 1))), DoubleDouble::ZERO);
        for (uses, &value) in variables.iter().map(|&variable| &self.uses[variable]).zip(values.unwrap_or_default()) {
            set.extend(uses.field.map(|field| bits(field, value)));
            set.extend(uses.flags.iter().filter(|(_, flag)| flag.holds(value)).map(|&(field, _)| bits(field, 1)));
            reward += uses.rewards.map_or(DoubleDouble::ZERO, |rewards| rewards[value as usize]);
        }
        operation.bits.push(set.into_iter().filter(|&(_, bits)| bits != 0));
        operation.rewards.push(reward);
        operation.values.extend((0..operation.outputs.len()).map(|output| values.map_or(0, |values| values[output])));
    }

    /// What a variable of the state or of the action adds to the reward and to the label, if anything.
    pub fn root(&self, variable: VarId) -> Option<TableOperation<'a>> {
        if self.uses[variable].rewards.is_none() && self.uses[variable].flags.is_empty() {
            return None;
        }
        let values = 0..self.step.variables[variable].domain as u32;
        let rows = Csr::group(values.len(), values.clone().map(|value| (value, (value, 1.0))));
        let mut operation = self.operation(&[variable], Cow::Owned(rows));
        values.for_each(|value| self.add_effect(&mut operation, &[variable], Some(&[value])));
        Some(operation)
    }

    /// A node whose sets have at most one member.
    pub fn draw(&self, node: &'a CausalNode, is_known: bool) -> TableOperation<'a> {
        let mut operation = self.operation(&node.inputs, Cow::Borrowed(&node.rows));
        operation.outputs.extend(node.outputs.iter().filter(|_| is_known));
        for set in node.sets.iter() {
            self.add_effect(&mut operation, &node.outputs, set.first().map(|&tuple| &node.tuples[tuple as usize]));
        }
        operation
    }

    /// Every possible outcome of an interval, with mass 1 unless nature has no say.
    pub fn interval(&self, interval: &IntervalVariable) -> TableOperation<'a> {
        let mut rows = Csr::default();
        for set in &interval.sets {
            let mass = |outcome: u32| if set.is_precise() { set.high[outcome as usize] } else { 1.0 };
            rows.push(set.possible().map(|outcome| (outcome, mass(outcome))));
        }
        let mut operation = self.operation(&interval.inputs, Cow::Owned(rows));
        for value in 0..self.step.variables[interval.variable].domain as u32 {
            self.add_effect(&mut operation, &[interval.variable], Some(&[value]));
        }
        operation
    }

    /// Draws one of a node's sets, and keeps its number in a field.
    pub fn draw_set(&self, node: &'a CausalNode, field: Field) -> TableOperation<'a> {
        let mut operation = self.operation(&node.inputs, Cow::Borrowed(&node.rows));
        (0..node.sets.len() as u32).for_each(|set| operation.bits.push([bits(field, set)]));
        operation.rewards = vec![DoubleDouble::ZERO; node.sets.len()];
        operation
    }

    /// Every member of the set whose number a field holds.
    pub fn pick_from_set(&self, node: &CausalNode, field: Field) -> TableOperation<'a> {
        let mut operation = self.pick(node, &[], 0..node.sets.len() as u32);
        operation.drawn.push((field, 1));
        operation
    }

    /// A node that reads a guess.
    pub fn follow(&self, node: &CausalNode) -> TableOperation<'a> {
        self.pick(node, &node.inputs, node.rows.iter().map(|row| row[0].0))
    }

    /// Every member of the set that each context has.
    fn pick(&self, node: &CausalNode, inputs: &[VarId], sets: impl Iterator<Item = u32>) -> TableOperation<'a> {
        let (mut rows, failure) = (Csr::default(), [node.tuples.len() as u32]);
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

impl TableOperation<'_> {
    /// Makes it clear the fields of which it is the last reader. `needed` has the fields that later operations read,
    /// and gains those of this one.
    pub fn forget_all_but(&mut self, needed: &mut [u64]) {
        let last_read = self.drawn.iter().map(|&(field, _)| field).filter(|field| field.get(needed) == 0);
        self.forgets = last_read.map(|field| bits(field, field.mask as u32)).collect();
        self.forgets.iter().for_each(|&(word, bits)| needed[word as usize] |= bits);
    }

    #[inline]
    fn known_context(&self, values: &[u32]) -> usize {
        self.known.iter().map(|&(variable, stride)| values[variable.index()] as usize * stride).sum()
    }

    #[inline]
    fn set(&self, effect: u32, record: &mut [u64]) -> DoubleDouble {
        self.bits[effect as usize].iter().for_each(|&(word, bits)| record[word as usize] |= bits);
        self.rewards[effect as usize]
    }
}

/// Applies operations that leave nothing to chance, and gives their reward.
#[inline]
pub fn apply_deterministic(operations: &[TableOperation], values: &mut [u32], record: &mut [u64]) -> DoubleDouble {
    let mut reward = DoubleDouble::ZERO;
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
pub fn apply(
    operations: &[TableOperation],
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
                weight.mass = (weight.mass * mass).max(f64::MIN_POSITIVE);
                weight.reward += reward;
            }
            if records.len() > most {
                return Ok(false);
            }
        }
        // The one effect of a context has the mass 1. Any other mass was rounded, and so was its product.
        records.operations.roundings += if records.len() > before { 2 } else { 0 };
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
