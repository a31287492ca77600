//! One row as it comes from the step, and the shape that is made of it.

use std::sync::Arc;

use super::polytope::{Extreme, Polytope};
use super::records::{Layout, Records, Weight};
use super::rounding::sum_by_key;
use super::shape::{LabelId, Shape};
use super::transition::Labels;
use crate::base::distinct::Distinct;
use crate::base::graph::Csr;
use crate::ground::program::ChoiceId;

/// Total choices that are alike.
#[derive(Clone, Copy)]
pub struct Branch {
    pub case: u32,
    pub mass: f64,
    /// Where its outcomes end. They start where those of the previous branch end.
    pub end: u32,
}

#[derive(Default)]
pub struct Draft {
    /// The reward that the state and the action settle.
    pub reward: f64,
    pub polytopes: Vec<Arc<Polytope>>,
    pub choices: Vec<ChoiceId>,
    pub branches: Vec<Branch>,
    /// The next state, the label and the reward of each outcome of each branch.
    pub outcomes: Records,
    /// Whether a multi-valued fluent lacks a single next value in some outcome.
    pub is_faulty: bool,
}

impl Draft {
    #[inline]
    pub fn clear(&mut self) {
        (self.reward, self.is_faulty) = (0.0, false);
        self.polytopes.clear();
        self.choices.clear();
        self.branches.clear();
        self.outcomes.clear();
    }

    /// Adds a finished record to the current branch, unless it stands for no stable model.
    #[inline]
    pub fn add_outcome(&mut self, layout: &Layout, key: &[u64], weight: Weight) {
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

    /// Writes all that the shape depends on. The outcomes have been merged.
    #[inline]
    pub fn sign(&self, layout: &Layout, signature: &mut Vec<u64>) {
        signature.clear();
        signature.push((self.polytopes.len() as u64) << 32 | self.branches.len() as u64);
        signature.extend(self.polytopes.iter().map(|polytope| Arc::as_ptr(polytope) as u64));
        for branch in &self.branches {
            signature.extend([u64::from(branch.case) << 32 | u64::from(branch.end), branch.mass.to_bits()]);
        }
        signature.extend(self.outcomes.moved_to.iter().map(|&outcome| u64::from(outcome)));
        for (outcome, weight) in self.outcomes.weights.iter().enumerate() {
            signature.push(weight.reward.to_bits());
            signature.extend(self.outcomes.key(outcome).iter().zip(&layout.label_mask).map(|(word, mask)| word & mask));
        }
    }

    /// The shape of the row, given that there is a stable model, and the choice of each of its polytopes.
    /// The outcomes have been merged. `labels` numbers the bits of labels.
    pub fn shape(&self, layout: &Layout, labels: &mut Distinct<u64>) -> (Shape, Vec<ChoiceId>) {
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
        let cases = self.polytopes.iter().map(|polytope| polytope.outcomes()).product();
        let label = |outcome| {
            let words = self.outcomes.key(outcome).iter().zip(&layout.label_mask).map(|(word, mask)| word & mask);
            LabelId(labels.number(&words.collect::<smallvec::SmallVec<[u64; 2]>>()))
        };
        let mut shape = Shape {
            rewards: self.outcomes.weights.iter().map(|weight| weight.reward).collect(),
            labels: (0..self.outcomes.len()).map(label).collect(),
            sets: sets.lists,
            polytopes: self.polytopes.clone(),
            cases: Csr::group(cases, sum_by_key(&mut entries).map(|((case, set), mass)| (case, (set, mass)))),
            ..Shape::default()
        };
        let mut choices = self.choices.clone();
        for position in (0..choices.len()).rev() {
            if drop_if_idle(&mut shape, position) {
                choices.remove(position);
            }
        }
        if self.is_inconsistent() {
            normalize(&mut shape);
            choices.clear();
        }
        (shape.finish(), choices)
    }
}

/// Removes a polytope if its outcome changes nothing.
fn drop_if_idle(shape: &mut Shape, position: usize) -> bool {
    let polytope = &shape.polytopes[position];
    let stride: usize = shape.polytopes[position + 1..].iter().map(|later| later.outcomes()).product();
    let possible: Vec<usize> = polytope.possible().map(|outcome| outcome as usize).collect();
    let case =
        |rest: usize, outcome| &shape.cases[(rest / stride * polytope.outcomes() + outcome) * stride + rest % stride];
    let rests = 0..shape.cases.len() / polytope.outcomes();
    if !rests.clone().all(|rest| possible.iter().all(|&outcome| case(rest, outcome) == case(rest, possible[0]))) {
        return false;
    }
    let mut cases = Csr::default();
    rests.for_each(|rest| cases.push(case(rest, possible[0]).iter().copied()));
    shape.cases = cases;
    shape.polytopes.remove(position);
    true
}

/// Conditions on a set that is not empty. A conditional expectation is a weighted mean of those at the
/// vertices, so each commitment that leaves some mass becomes a case, and nature picks a case.
fn normalize(shape: &mut Shape) {
    let (mut sets, mut cases, mut lost) = (Distinct::default(), Csr::default(), Vec::new());
    for vertex in 0..shape.vertices() {
        let (empty, kept): (Vec<_>, Vec<_>) =
            shape.distribution(vertex).into_iter().partition(|(set, _)| set.is_empty());
        lost.push(empty.first().map_or(0.0, |&(_, mass)| mass));
        let total: f64 = kept.iter().map(|&(_, mass)| mass).sum();
        if !kept.is_empty() {
            cases.push(kept.into_iter().map(|(set, mass)| (sets.number(set), mass / total)));
        }
    }
    shape.inconsistent = [Extreme::Min, Extreme::Max].map(|end| end.of(lost.iter().copied()));
    shape.polytopes = Vec::from_iter((cases.len() > 1).then(|| Arc::new(Polytope::simplex(cases.len(), cases.len()))));
    (shape.sets, shape.cases) = (sets.lists, cases);
}

/// Gives the labels of many batches one numbering.
pub struct Labeller<'a> {
    layout: &'a Layout,
    bits: Distinct<u64>,
    pub labels: Labels,
}

impl Labeller<'_> {
    pub fn new(layout: &Layout) -> Labeller<'_> {
        let mut bits = Distinct::default();
        bits.number(&vec![0; layout.label_mask.len()]);
        Labeller { layout, bits, labels: vec![Vec::new()].into() }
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
