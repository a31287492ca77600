//! One row as it comes from the step, and the shape that is made of it.
//!
//! A row's *signature* lists all that its shape depends on. Rows with equal signatures share one shape, so a grid
//! of a million cells with the same slip probabilities has only a few.

use std::sync::Arc;

use super::records::{OperationCount, RecordLayout, RecordWeight, Records};
use super::transition::Labels;
use crate::base::distinct::Distinct;
use crate::base::double::DoubleDouble;
use crate::base::error::Result;
use crate::base::graph::Csr;
use crate::ground::program::ChoiceId;
use crate::model::ambiguity::AmbiguitySet;
use crate::model::amounts::LARGE_AMOUNT;
use crate::model::rounding::{Rounding, relative_error, sum_by_key};
use crate::model::rows::shape::{LabelId, Shape};
use crate::model::step::Step;

/// A deviation of up to so many times the size of a reward counts as a relative error, and only the rest as an
/// absolute one. Rewards of one sign seldom exceed it, so a huge penalty does not widen the bounds of other rows.
const RELATIVE_DEVIATION: f64 = 16.0;

/// Total choices that have the same outcomes of the interval choices, and the same set of outcomes of the row.
#[derive(Clone, Copy)]
pub struct Branch {
    pub case: u32,
    pub mass: f64,
    /// Where its outcomes end. They start where those of the previous branch end.
    pub end: u32,
}

#[derive(Default)]
pub struct RowDraft {
    /// The reward that the state and the action determine.
    pub reward: DoubleDouble,
    pub intervals: Vec<Arc<AmbiguitySet>>,
    pub choices: Vec<ChoiceId>,
    pub branches: Vec<Branch>,
    /// The next state, the label and the reward of each outcome of each branch.
    pub outcomes: Records,
    /// Whether a multi-valued fluent lacks a single next value in some outcome.
    pub is_faulty: bool,
    /// The operations behind the masses of the branches and the rewards of the outcomes.
    pub operations: OperationCount,
}

impl RowDraft {
    #[inline]
    pub fn clear(&mut self) {
        (self.reward, self.is_faulty, self.operations) = Default::default();
        self.intervals.clear();
        self.choices.clear();
        self.branches.clear();
        self.outcomes.clear();
    }

    /// Adds a finished record to the current branch, unless it stands for no stable model.
    #[inline]
    pub fn add_outcome(&mut self, layout: &RecordLayout, key: &[u64], weight: RecordWeight) {
        if layout.failed.get(key) == 0 {
            self.is_faulty |= layout.faulty.get(key) == 1;
            self.outcomes.push(key.iter().zip(&layout.outcome_mask).map(|(word, mask)| word & mask), weight);
        }
    }

    /// Ends a branch, which has the outcomes added since the last one.
    #[inline]
    pub fn end_branch(&mut self, case: usize, mass: f64) {
        self.branches.push(Branch { case: case as u32, mass, end: self.outcomes.len() as u32 });
    }

    /// Whether some total choice has no stable model.
    #[inline]
    pub fn is_inconsistent(&self) -> bool {
        self.branches.first().is_some_and(|first| first.end == 0)
            || self.branches.windows(2).any(|it| it[0].end == it[1].end)
    }

    /// Rounds the rewards to floats, and bounds their error.
    ///
    /// The reward that the state and the action determine stays apart from that of each outcome, so that rows can share
    /// their shapes. Where large parts would cancel, the two are added first.
    #[inline]
    pub fn round_rewards(&mut self, step: &Step) -> Rounding {
        let cancelled = |a: f64, b: f64| if a * b < 0.0 { a.abs().min(b.abs()) } else { 0.0 };
        let (weights, mut known) = (&mut self.outcomes.weights, self.reward.to_f64());
        let loses_digits = |own: f64| cancelled(known, own) > LARGE_AMOUNT.max(16.0 * (known + own).abs());
        if known.abs() > LARGE_AMOUNT && weights.iter().any(|weight| loses_digits(weight.reward.to_f64())) {
            weights.iter_mut().for_each(|weight| weight.reward += self.reward);
            (self.reward, known) = Default::default();
        }
        let (mut most_cancelled, mut most_deviation) = (0.0_f64, 0.0_f64);
        for weight in weights {
            let own = weight.reward.to_f64();
            most_cancelled = most_cancelled.max(cancelled(known, own));
            most_deviation = most_deviation.max(weight.deviation - RELATIVE_DEVIATION * (known + own).abs());
            (weight.reward, weight.deviation) = (own.into(), 0.0);
        }
        let OperationCount { roundings, averaging } = self.operations;
        let of_masses = if averaging > 0 { relative_error(roundings + 6) } else { 0.0 };
        let [gains, losses] = step.reward_extents;
        let of_averaging = averaging as f64 * DoubleDouble::ROUNDOFF * 2.0 * gains.min(losses);
        Rounding {
            relative_reward: relative_error(2) + RELATIVE_DEVIATION * of_masses,
            absolute_reward: step.rounding().absolute_reward
                + relative_error(2) * most_cancelled
                + of_masses * most_deviation
                + of_averaging,
            ..Rounding::default()
        }
    }

    /// Writes all that the shape depends on. The outcomes have been merged.
    #[inline]
    pub fn sign(&self, layout: &RecordLayout, signature: &mut Vec<u64>) {
        signature.clear();
        signature.push((self.intervals.len() as u64) << 32 | self.branches.len() as u64);
        signature.push(self.operations.roundings as u64);
        signature.extend(self.intervals.iter().map(|set| Arc::as_ptr(set) as u64));
        for branch in &self.branches {
            signature.extend([u64::from(branch.case) << 32 | u64::from(branch.end), branch.mass.to_bits()]);
        }
        signature.extend(self.outcomes.moved_to.iter().map(|&outcome| u64::from(outcome)));
        for (outcome, weight) in self.outcomes.weights.iter().enumerate() {
            signature.push(weight.reward.to_f64().to_bits());
            signature.extend(self.outcomes.key(outcome).iter().zip(&layout.label_mask).map(|(word, mask)| word & mask));
        }
    }

    /// The shape of the row, given that there is a stable model, and the choice of each of its intervals.
    /// The outcomes have been merged. `labels` numbers the bits of labels.
    pub fn shape(&self, layout: &RecordLayout, labels: &mut Distinct<u64>) -> Result<(Shape, Vec<ChoiceId>)> {
        let (mut sets, mut set, mut start) = (Distinct::default(), Vec::new(), 0);
        let mut entries = Vec::with_capacity(self.branches.len());
        for branch in &self.branches {
            set.clear();
            set.extend(
                &self.outcomes.moved_to[std::mem::replace(&mut start, branch.end as usize)..branch.end as usize],
            );
            set.sort_unstable();
            set.dedup();
            entries.push(((branch.case, sets.number(&set)), branch.mass));
        }
        let roundings = self.operations.roundings + usize::from(entries.len() > 1);
        let cases = self.intervals.iter().map(|set| set.outcomes()).product();
        let label = |outcome| {
            let words = self.outcomes.key(outcome).iter().zip(&layout.label_mask).map(|(word, mask)| word & mask);
            LabelId(labels.number(&words.collect::<smallvec::SmallVec<[u64; 2]>>()))
        };
        let mut shape = Shape {
            rewards: self.outcomes.weights.iter().map(|weight| weight.reward.to_f64()).collect(),
            labels: (0..self.outcomes.len()).map(label).collect(),
            sets: sets.lists,
            intervals: self.intervals.clone(),
            cases: Csr::group(cases, sum_by_key(&mut entries).map(|((case, set), mass)| (case, (set, mass)))),
            roundings,
            ..Shape::default()
        };
        let mut choices = self.choices.clone();
        for position in (0..choices.len()).rev() {
            if shape.drop_if_irrelevant(position) {
                choices.remove(position);
            }
        }
        if self.is_inconsistent() {
            shape.normalize()?;
            choices.clear();
        } else if let Some(position) = shape.move_widest_last()? {
            choices[position..].rotate_left(1);
        }
        Ok((shape.finish(), choices))
    }
}

/// Gives the labels of many batches one numbering.
pub struct LabelNumbering<'a> {
    layout: &'a RecordLayout,
    bits: Distinct<u64>,
    pub labels: Labels,
}

impl LabelNumbering<'_> {
    pub fn new(layout: &RecordLayout) -> LabelNumbering<'_> {
        let mut bits = Distinct::default();
        bits.number(&vec![0; layout.label_mask.len()]);
        LabelNumbering { layout, bits, labels: vec![Vec::new()].into() }
    }

    pub fn relabel(&mut self, mut shape: Shape, local: &Distinct<u64>) -> Shape {
        for label in &mut shape.labels {
            let bits = &local.lists[label.0 as usize];
            *label = LabelId(self.bits.number(bits));
            if label.0 as usize == self.labels.len() {
                let held = self.layout.labels.iter().filter(|(_, field)| field.get(bits) == 1);
                self.labels.push(held.map(|&(atom, _)| atom).collect());
            }
        }
        shape
    }
}
