//! Partial outcomes of one step, each packed into a few words.

use std::hash::BuildHasher;

use hashbrown::HashTable;
use hashbrown::hash_table::Entry;
use rustc_hash::FxBuildHasher;

use crate::base::double::DoubleDouble;
use crate::ground::program::AtomId;
use crate::model::rounding::SMALLEST_MASS;
use crate::model::states::{Field, Packer, StateTable};
use crate::model::step::Step;

/// Up to this many records, comparing all pairs is quicker than hashing.
const FEW: usize = 12;

/// Where the parts of an outcome lie in a record. The next state comes first, packed as a [`StateTable`] packs it.
pub struct RecordLayout {
    /// An empty table, which knows the fields of the next state.
    pub states: StateTable,
    /// A bit for each labelled atom, in ascending order.
    pub labels: Vec<(AtomId, Field)>,
    /// Set when there is no stable model.
    pub failed: Field,
    /// Set when a multi-valued fluent lacks a single next value.
    pub faulty: Field,
    /// Allocates the further fields of the record.
    pub packer: Packer,
    /// The bits of the next state, and those of the label, and both, in each word up to the last that has any.
    pub next_mask: Vec<u64>,
    pub label_mask: Vec<u64>,
    pub outcome_mask: Vec<u64>,
}

impl RecordLayout {
    pub fn new(step: &Step, labelled: &[AtomId]) -> RecordLayout {
        let states = StateTable::new(&step.states);
        let mut packer = states.packer.clone();
        let mut atoms = labelled.to_vec();
        atoms.sort_unstable();
        atoms.dedup();
        let labels: Vec<(AtomId, Field)> = atoms.into_iter().map(|atom| (atom, packer.field(2))).collect();
        let mask = |fields: &mut dyn Iterator<Item = Field>, words| {
            let mut mask = vec![0; words];
            fields.for_each(|field| field.put(&mut mask, field.mask as u32));
            mask
        };
        let next_mask = mask(&mut states.fields.iter().copied(), states.words());
        let label_words = if labels.is_empty() { 0 } else { packer.words() };
        let label_mask = mask(&mut labels.iter().map(|&(_, field)| field), label_words);
        let outcome_mask =
            mask(&mut states.fields.iter().copied().chain(labels.iter().map(|&(_, it)| it)), packer.words());
        RecordLayout {
            states,
            labels,
            failed: packer.field(2),
            faulty: packer.field(2),
            packer,
            next_mask,
            label_mask,
            outcome_mask,
        }
    }
}

/// Records of one width, each with a mass and a reward.
#[derive(Clone, Default)]
pub struct Records {
    pub words: usize,
    pub keys: Vec<u64>,
    pub weights: Vec<RecordWeight>,
    /// The operations on the weights since the records were cleared.
    pub operations: OperationCount,
    /// Where each record went in the last merge.
    pub moved_to: Vec<u32>,
    table: HashTable<u32>,
    /// The working memory of a merge.
    unmerged: Vec<RecordWeight>,
    totals: Vec<Total>,
}

#[derive(Clone, Copy)]
pub struct RecordWeight {
    pub mass: f64,
    /// The mean over the total choices that the record stands for.
    pub reward: DoubleDouble,
    /// A bound on their mean absolute deviation from it. A relative error of their masses moves the mean by no more
    /// than that share of this.
    pub deviation: f64,
}

impl RecordWeight {
    #[inline]
    pub fn certain(reward: DoubleDouble) -> RecordWeight {
        RecordWeight { mass: 1.0, reward, deviation: 0.0 }
    }
}

/// The most operations that any one weight has been through, from which its error follows.
#[derive(Clone, Copy, Default)]
pub struct OperationCount {
    /// The roundings of a mass.
    pub roundings: usize,
    /// The double-double operations that averaged a reward.
    pub averaging: usize,
}

/// The sum of the records that merge into one.
#[derive(Clone, Copy, Default)]
struct Total {
    mass: DoubleDouble,
    /// Whether their rewards differ.
    is_mixed: bool,
}

impl Records {
    pub fn new(words: usize) -> Records {
        Records { words, ..Records::default() }
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.weights.len()
    }

    #[inline]
    pub fn clear(&mut self) {
        self.keys.clear();
        self.weights.clear();
        self.operations = OperationCount::default();
    }

    #[inline]
    pub fn key(&self, record: usize) -> &[u64] {
        &self.keys[record * self.words..][..self.words]
    }

    #[inline]
    pub fn key_mut(&mut self, record: usize) -> &mut [u64] {
        &mut self.keys[record * self.words..][..self.words]
    }

    #[inline]
    pub fn push(&mut self, key: impl IntoIterator<Item = u64>, weight: RecordWeight) {
        self.keys.extend(key);
        self.weights.push(weight);
    }

    /// Adds a copy of a record, and gives its position.
    #[inline]
    pub fn duplicate(&mut self, record: usize) -> usize {
        (record * self.words..(record + 1) * self.words).for_each(|word| self.keys.push(self.keys[word]));
        self.weights.push(self.weights[record]);
        self.len() - 1
    }

    /// Makes one record of those with equal keys, at the place of the first, with their mean reward.
    /// With `by_reward`, records with different rewards stay apart.
    pub fn merge(&mut self, by_reward: bool) {
        let Records { words, keys, weights, moved_to, table, unmerged, .. } = self;
        let (words, hashing) = (*words, weights.len() > FEW);
        moved_to.clear();
        if hashing {
            *table = HashTable::with_capacity(weights.len());
        }
        unmerged.clear();
        let mut kept = 0;
        for record in 0..weights.len() {
            let key = |record: usize| &keys[record * words..][..words];
            let same = |other: usize| {
                key(other).iter().zip(key(record)).all(|(a, b)| a == b)
                    && (!by_reward || weights[other].reward == weights[record].reward)
            };
            let reward = |record: usize| if by_reward { weights[record].reward.to_f64().to_bits() } else { 0 };
            let hash = |record: usize| FxBuildHasher.hash_one((key(record), reward(record)));
            let earlier = if hashing {
                match table.entry(hash(record), |&other| same(other as usize), |&other| hash(other as usize)) {
                    Entry::Occupied(earlier) => Some(*earlier.get() as usize),
                    Entry::Vacant(place) => {
                        place.insert(kept as u32);
                        None
                    }
                }
            } else {
                (0..kept).find(|&other| same(other))
            };
            moved_to.push(earlier.unwrap_or(kept) as u32);
            if earlier.is_none() {
                if kept != record {
                    keys.copy_within(record * words..(record + 1) * words, kept * words);
                    weights[kept] = weights[record];
                }
                kept += 1;
            } else if unmerged.is_empty() {
                // Nothing has moved yet.
                unmerged.extend_from_slice(weights);
            }
        }
        if kept < weights.len() {
            keys.truncate(kept * words);
            weights.truncate(kept);
            self.add_masses();
        }
    }

    /// Gives each record that a merge kept the mass of all that it stands for.
    fn add_masses(&mut self) {
        let Records { weights, moved_to, unmerged, totals, operations, .. } = self;
        totals.clear();
        totals.resize(weights.len(), Total::default());
        for (part, &merged) in unmerged.iter().zip(&*moved_to) {
            let (total, first) = (&mut totals[merged as usize], &weights[merged as usize]);
            total.mass += part.mass.into();
            total.is_mixed |= part.reward != first.reward || part.deviation != first.deviation;
        }
        weights.iter_mut().zip(&*totals).for_each(|(weight, total)| weight.mass = total.mass.to_mass());
        operations.roundings += 1;
        if totals.iter().any(|total| total.is_mixed) {
            self.average_rewards();
        }
    }

    /// Gives each record that a merge kept the mean reward of all that it stands for.
    fn average_rewards(&mut self) {
        let Records { weights, moved_to, unmerged, totals, operations, .. } = self;
        let parts = || {
            let parts = unmerged.iter().zip(moved_to.iter().map(|&merged| merged as usize));
            parts.filter(|&(_, merged)| totals[merged].is_mixed)
        };
        for (weight, _) in weights.iter_mut().zip(&*totals).filter(|(_, total)| total.is_mixed) {
            (weight.reward, weight.deviation) = (DoubleDouble::ZERO, 0.0);
        }
        for (part, merged) in parts() {
            weights[merged].reward += part.reward * (DoubleDouble::from(part.mass) / totals[merged].mass);
        }
        for (part, merged) in parts() {
            let weight = &mut weights[merged];
            // The mass of a part may have underflowed, and its reward may be huge.
            let share = (part.mass + SMALLEST_MASS) / weight.mass.max(SMALLEST_MASS);
            weight.deviation += share * (part.deviation + (part.reward - weight.reward).to_f64().abs());
        }
        operations.averaging += 2 * unmerged.len() + 2;
    }
}
