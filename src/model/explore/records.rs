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
    /// During a merge, what rounding has taken from the sum of each record's masses.
    lost: Vec<f64>,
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

    /// Adds another weight by compensated summation, in which `lost` is the part of the mass that rounding has taken.
    /// Says whether the reward had to be averaged.
    #[inline]
    fn absorb(&mut self, other: RecordWeight, lost: &mut f64) -> bool {
        let own = RecordWeight { mass: self.mass + *lost, ..*self };
        let (larger, smaller) = (self.mass.max(other.mass), self.mass.min(other.mass));
        self.mass = larger + smaller;
        *lost += smaller - (self.mass - larger);
        if own.reward == other.reward && own.deviation == other.deviation {
            return false;
        }
        // The mean starts from the heavier reward. It then moves by no more than the deviation grows, so the six
        // roundings of the move are a relative error of the deviation too, however large the rewards are.
        let (heavy, light) = if own.mass >= other.mass { (own, other) } else { (other, own) };
        let (share, difference) = (light.mass / (heavy.mass + light.mass), light.reward.difference(heavy.reward));
        self.reward = heavy.reward + share * difference;
        self.deviation = (1.0 - share) * (heavy.deviation + 2.0 * share * difference.abs()) + share * light.deviation;
        if light.mass < SMALLEST_MASS {
            // That mass may have underflowed, and its reward may be huge.
            self.deviation += SMALLEST_MASS / heavy.mass.max(SMALLEST_MASS) * (difference.abs() + light.deviation);
        }
        true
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
        let Records { words, keys, weights, moved_to, table, lost, operations } = self;
        let (words, hashing) = (*words, weights.len() > FEW);
        moved_to.clear();
        if hashing {
            *table = HashTable::with_capacity(weights.len());
        }
        lost.clear();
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
            if let Some(earlier) = earlier {
                lost.resize(weights.len(), 0.0);
                let other = weights[record];
                operations.averaging += 2 * usize::from(weights[earlier].absorb(other, &mut lost[earlier]));
                continue;
            }
            if kept != record {
                keys.copy_within(record * words..(record + 1) * words, kept * words);
                weights[kept] = weights[record];
            }
            kept += 1;
        }
        operations.roundings += usize::from(kept < weights.len());
        keys.truncate(kept * words);
        weights.truncate(kept);
        weights.iter_mut().zip(&*lost).for_each(|(weight, lost)| weight.mass += lost);
    }
}
