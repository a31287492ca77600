//! What can happen after one action in one state, and what nature can make of it.

use std::sync::Arc;

use smallvec::SmallVec;

use super::polytope::{Extreme, Polytope};
use super::space::ActionId;
use super::states::StateId;
use crate::base::graph::Csr;
use crate::base::id::id;

id!(
    /// The watched atoms that hold in an outcome. Label 0 has none.
    pub LabelId
);

/// The most entries in [`Shape::masses`] when there are intervals.
const MOST_MASSES: usize = 256;

/// Which kinds of uncertainty a process has besides precise probabilities.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Kind {
    pub sets: bool,
    pub intervals: bool,
}

impl Kind {
    pub fn is_precise(self) -> bool {
        self == Kind::default()
    }
}

impl std::ops::BitOr for Kind {
    type Output = Kind;

    fn bitor(self, other: Kind) -> Kind {
        Kind { sets: self.sets || other.sets, intervals: self.intervals || other.intervals }
    }
}

impl std::fmt::Display for Kind {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str(match (self.sets, self.intervals) {
            (false, false) => "precise",
            (true, false) => "set-valued",
            (false, true) => "interval",
            (true, true) => "set-valued and interval",
        })
    }
}

/// What one stable model of a step comes to. Two outcomes of a row can have the same next state.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Outcome {
    pub next: StateId,
    pub reward: f64,
    pub label: LabelId,
}

/// A row without its next states, which many rows share. Outcomes are named by their position in the row.
///
/// Nature picks a vertex of each polytope. An outcome of each is drawn, and together they are a *case*.
/// The case draws a set of outcomes, and nature picks a member. Every outcome can have positive mass.
#[derive(Clone, Debug, Default)]
pub struct Shape {
    /// What each outcome adds to [`Row::reward`].
    pub rewards: Vec<f64>,
    pub labels: Vec<LabelId>,
    /// Distinct sets of outcomes, none of them empty.
    pub sets: Csr<u32>,
    /// The interval choices that matter here.
    pub polytopes: Vec<Arc<Polytope>>,
    /// For each case, with the last polytope varying fastest: sets and their masses, which sum to 1.
    /// Without polytopes there is one case. A case that cannot occur is empty.
    pub cases: Csr<(u32, f64)>,
    /// A shortcut: for each vertex in turn, the mass of every outcome. A precise shape has just its one
    /// distribution here. It is empty if a set has several members, or if the vertices are many.
    pub masses: Vec<f64>,
    /// The lower and upper mass without a stable model, which `--inconsistent normalize` conditioned away.
    pub inconsistent: [f64; 2],
}

impl Shape {
    /// The shape in which nature has no say, from the positive mass, the reward and the label of each outcome.
    pub fn of_outcomes(outcomes: impl IntoIterator<Item = (f64, f64, LabelId)>) -> Shape {
        let (masses, rewards, labels): (Vec<f64>, _, _) = outcomes.into_iter().collect();
        let (mut sets, mut cases) = (Csr::default(), Csr::default());
        (0..masses.len() as u32).for_each(|outcome| sets.push([outcome]));
        cases.push((0..).zip(masses.iter().copied()));
        Shape { rewards, labels, sets, cases, masses, ..Shape::default() }
    }

    /// Fills in the shortcut.
    pub(super) fn finish(mut self) -> Shape {
        let few = self.polytopes.is_empty() || self.vertices().saturating_mul(self.rewards.len()) <= MOST_MASSES;
        if few && !self.kind().sets {
            let of_vertex = |vertex| {
                let mut masses = vec![0.0; self.rewards.len()];
                self.distribution(vertex).iter().for_each(|&(set, mass)| masses[set[0] as usize] += mass);
                masses
            };
            self.masses = (0..self.vertices()).flat_map(of_vertex).collect();
        }
        self
    }

    pub fn kind(&self) -> Kind {
        Kind { sets: self.sets.iter().any(|set| set.len() > 1), intervals: !self.polytopes.is_empty() }
    }

    /// The mass of each outcome, if nature has no say.
    #[inline]
    pub fn precise(&self) -> Option<&[f64]> {
        (self.polytopes.is_empty() && !self.masses.is_empty()).then_some(&self.masses)
    }

    /// The number of nature's commitments: a vertex of each polytope, with the last varying fastest.
    pub fn vertices(&self) -> usize {
        self.polytopes.iter().fold(1, |count, polytope| count.saturating_mul(polytope.vertices.len()))
    }

    /// The sets of outcomes that have positive mass under one commitment, with their masses.
    pub fn distribution(&self, mut vertex: usize) -> Vec<(&[u32], f64)> {
        let mut weights = vec![1.0];
        for polytope in self.polytopes.iter().rev() {
            let masses = &polytope.vertices[vertex % polytope.vertices.len()];
            weights = masses.iter().flat_map(|mass| weights.iter().map(move |weight| mass * weight)).collect();
            vertex /= polytope.vertices.len();
        }
        let mut masses = vec![None; self.sets.len()];
        for (case, weight) in self.cases.iter().zip(weights).filter(|&(_, weight)| weight > 0.0) {
            case.iter().for_each(|&(set, mass)| *masses[set as usize].get_or_insert(0.0) += weight * mass);
        }
        self.sets.iter().zip(masses).filter_map(|(set, mass)| Some((set, mass?))).collect()
    }

    /// The least or the greatest expectation of a value of the outcomes.
    #[inline]
    pub fn expect(&self, nature: Extreme, value: impl Fn(usize) -> f64) -> f64 {
        if let Some(masses) = self.precise() {
            return masses.iter().enumerate().map(|(outcome, mass)| mass * value(outcome)).sum();
        }
        self.commit(nature, value).1
    }

    /// How nature attains [`Shape::expect`]: outcomes and their positive masses. An outcome can repeat.
    pub fn respond(&self, nature: Extreme, value: impl Fn(usize) -> f64) -> Vec<(usize, f64)> {
        let pick = |set: &[u32]| set[nature.position(set.iter().map(|&member| value(member as usize))).0] as usize;
        self.distribution(self.commit(nature, &value).0).into_iter().map(|(set, mass)| (pick(set), mass)).collect()
    }

    /// The first commitment that attains [`Shape::expect`], and that expectation.
    #[inline]
    pub fn commit(&self, nature: Extreme, value: impl Fn(usize) -> f64) -> (usize, f64) {
        let values: SmallVec<[f64; 16]> = (0..self.rewards.len()).map(value).collect();
        if !self.masses.is_empty() {
            return nature.position(self.masses.chunks_exact(values.len()).map(|masses| dot(masses, &values)));
        }
        self.commit_to_sets(nature, |set| nature.of(set.iter().map(|&member| values[member as usize])))
    }

    /// The vertex of each polytope in the first commitment that attains [`Shape::expect`].
    pub fn committed_vertices(&self, nature: Extreme, value: impl Fn(usize) -> f64) -> Vec<usize> {
        let (mut vertices, (mut commitment, _)) = (vec![0; self.polytopes.len()], self.commit(nature, value));
        for (vertex, polytope) in vertices.iter_mut().zip(&self.polytopes).rev() {
            (*vertex, commitment) = (commitment % polytope.vertices.len(), commitment / polytope.vertices.len());
        }
        vertices
    }

    /// The commitment with the least or the greatest expectation of a value of the sets, and that expectation.
    pub fn commit_to_sets(&self, nature: Extreme, value: impl Fn(&[u32]) -> f64) -> (usize, f64) {
        let of_sets: SmallVec<[f64; 16]> = self.sets.iter().map(value).collect();
        let of_case = |case: &[(u32, f64)]| case.iter().map(|&(set, mass)| mass * of_sets[set as usize]).sum();
        let of_cases: SmallVec<[f64; 16]> = self.cases.iter().map(of_case).collect();
        contract(&self.polytopes, nature, &of_cases)
    }

    /// The least and the greatest mass of each set.
    pub fn set_masses(&self) -> Vec<[f64; 2]> {
        let entries = self
            .cases
            .iter()
            .enumerate()
            .flat_map(|(case, sets)| sets.iter().map(move |&(set, mass)| (set, (case, mass))));
        let bounds = |entries: &[(usize, f64)]| {
            if let [(case, mass)] = *entries {
                return self.case_masses(case).map(|end| end * mass);
            }
            let mut of_cases = vec![0.0; self.cases.len()];
            entries.iter().for_each(|&(case, mass)| of_cases[case] += mass);
            [Extreme::Min, Extreme::Max].map(|end| contract(&self.polytopes, end, &of_cases).1)
        };
        Csr::group(self.sets.len(), entries).iter().map(bounds).collect()
    }

    /// The least and the greatest mass of one case. Each polytope can give its outcome either end.
    fn case_masses(&self, mut case: usize) -> [f64; 2] {
        self.polytopes.iter().rfold([1.0; 2], |[low, high], polytope| {
            let outcome = case % polytope.outcomes();
            case /= polytope.outcomes();
            [low * polytope.low[outcome], high * polytope.high[outcome]]
        })
    }
}

/// Skips outcomes without mass, whose values may be infinite.
#[inline]
fn dot(masses: &[f64], values: &[f64]) -> f64 {
    masses.iter().zip(values).map(|(&mass, value)| if mass > 0.0 { mass * value } else { 0.0 }).sum()
}

/// The extreme expectation of the values of the cases over all commitments, and the first that attains it.
fn contract(polytopes: &[Arc<Polytope>], nature: Extreme, values: &[f64]) -> (usize, f64) {
    let Some((first, rest)) = polytopes.split_first() else { return (0, values[0]) };
    if rest.is_empty() {
        return nature.position(first.vertices.iter().map(|masses| dot(masses, values)));
    }
    let later: usize = rest.iter().map(|polytope| polytope.vertices.len()).product();
    let mut reduced: SmallVec<[f64; 16]> = smallvec::smallvec![0.0; values.len() / first.outcomes()];
    let mut best = None;
    for (vertex, masses) in first.vertices.iter().enumerate() {
        reduced.fill(0.0);
        for (&mass, slice) in masses.iter().zip(values.chunks_exact(reduced.len())).filter(|(mass, _)| **mass > 0.0) {
            reduced.iter_mut().zip(slice).for_each(|(sum, value)| *sum += mass * value);
        }
        let (inner, value) = contract(rest, nature, &reduced);
        if best.is_none_or(|(_, best)| nature.prefers(value, best)) {
            best = Some((vertex * later + inner, value));
        }
    }
    best.expect("a polytope has a vertex")
}

/// One available action in one state.
#[derive(Clone, Copy)]
pub struct Row<'a> {
    pub action: ActionId,
    /// The part of the reward that every outcome has.
    pub reward: f64,
    /// The next state of each outcome.
    pub next: &'a [StateId],
    pub shape: &'a Shape,
}

impl<'a> Row<'a> {
    #[inline]
    pub fn outcome(self, position: usize) -> Outcome {
        let reward = self.reward + self.shape.rewards[position];
        Outcome { next: self.next[position], reward, label: self.shape.labels[position] }
    }

    pub fn outcomes(self) -> impl ExactSizeIterator<Item = Outcome> + Clone + use<'a> {
        (0..self.next.len()).map(move |position| self.outcome(position))
    }

    /// The least or the greatest expectation of a value of the outcomes.
    #[inline]
    pub fn expect(self, nature: Extreme, value: impl Fn(Outcome) -> f64) -> f64 {
        self.shape.expect(nature, |position| value(self.outcome(position)))
    }
}
