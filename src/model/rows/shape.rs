//! What can happen after one action in one state, and the least and greatest expectations that nature can give it.
//!
//! A row is a mass function over sets of outcomes, as in an MDP with set-valued transitions (Trevizan, Cozman and de
//! Barros, 2007), for each outcome of its interval choices. Take `[0.6,0.9]::go. {slip} :- go.` with the outcomes
//! *stay*, *move* and *slip*. The case `go` gives the mass 1 to the set {move, slip}, and the other case to {stay}.
//! Under the values 4, 10 and 1, the sets have the minima 1 and 4, and the least expectation is 0.9 · 1 + 0.1 · 4.

use std::sync::Arc;

use smallvec::SmallVec;

use crate::base::double::DoubleDouble;
use crate::base::error::Result;
use crate::base::graph::Csr;
use crate::base::id::id;
use crate::model::ambiguity::{AmbiguitySet, Vertex, dot};
use crate::model::extreme::Extreme;
use crate::model::rounding::{Rounding, SMALLEST_MASS, relative_error};
use crate::model::space::ActionId;
use crate::model::states::StateId;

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

/// The result of one stable model of a step. Two outcomes of a row can have the same next state.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Outcome {
    pub next: StateId,
    pub reward: f64,
    pub label: LabelId,
}

/// A row without its next states, which many rows share. Outcomes are named by their position in the row.
///
/// Nature *commits* to a distribution for each interval choice. An outcome of each is drawn, and together they are a *case*.
/// The case draws a set of outcomes, and nature picks a member. Every outcome can have positive mass.
#[derive(Clone, Debug, Default)]
pub struct Shape {
    /// What each outcome adds to [`Row::reward`].
    pub rewards: Vec<f64>,
    pub labels: Vec<LabelId>,
    /// Distinct sets of outcomes, none of them empty.
    pub sets: Csr<u32>,
    /// The interval choices that matter here. The vertices of all but the last can be listed.
    pub intervals: Vec<Arc<AmbiguitySet>>,
    /// For each case, with the last interval varying fastest: sets and their masses, which sum to 1.
    /// Without intervals there is one case. A case that cannot occur is empty.
    pub cases: Csr<(u32, f64)>,
    /// A shortcut: for each vertex in turn, the mass of every outcome. A precise shape has just its one
    /// distribution here. It is empty if a set has several members, or if the vertices are many.
    pub masses: Vec<f64>,
    /// The lower and upper mass without a stable model, which `--inconsistent normalize` conditioned away.
    pub inconsistent: [f64; 2],
    /// The most roundings in a mass of a case.
    pub roundings: usize,
    /// Whether some mass may have underflowed.
    pub underflow: bool,
}

impl Shape {
    /// The shape in which nature has no say, from the positive mass, the reward and the label of each outcome.
    pub fn of_outcomes(outcomes: impl IntoIterator<Item = (f64, f64, LabelId)>) -> Shape {
        let (masses, rewards, labels): (Vec<f64>, _, _) = outcomes.into_iter().collect();
        let (mut sets, mut cases) = (Csr::default(), Csr::default());
        (0..masses.len() as u32).for_each(|outcome| sets.push([outcome]));
        cases.push((0..).zip(masses.iter().copied()));
        let underflow = masses.iter().any(|&mass| mass < SMALLEST_MASS);
        Shape { rewards, labels, sets, cases, masses, underflow, ..Shape::default() }
    }

    /// Fills in the shortcut, and looks for an underflow.
    pub(in crate::model) fn finish(mut self) -> Shape {
        let few = self.intervals.is_empty() || self.vertices().saturating_mul(self.rewards.len()) <= MOST_MASSES;
        if few && !self.kind().sets {
            let of_vertex = |vertex| {
                let mut masses = vec![0.0; self.rewards.len()];
                self.distribution(vertex).iter().for_each(|&(set, mass)| masses[set[0] as usize] = mass);
                masses
            };
            self.masses = (0..self.vertices()).flat_map(of_vertex).collect();
        }
        self.underflow |= self.least_mass() < SMALLEST_MASS;
        self
    }

    /// No set has a positive mass below this, whichever vertices nature picks.
    pub fn least_mass(&self) -> f64 {
        let least = self.cases.iter().flatten().map(|&(_, mass)| mass).fold(1.0, f64::min);
        self.intervals.iter().fold(least, |least, set| least * set.least_mass)
    }

    pub fn kind(&self) -> Kind {
        Kind { sets: self.sets.iter().any(|set| set.len() > 1), intervals: !self.intervals.is_empty() }
    }

    /// The error of its masses.
    pub fn rounding(&self) -> Rounding {
        let mut more = self.roundings_of_commitment();
        if self.masses.is_empty() {
            // An expectation sums over the sets of a case, and then over the outcomes of each interval.
            let sets = self.cases.iter().map(<[_]>::len).max().unwrap_or(0);
            let terms = sets + self.intervals.iter().map(|set| set.outcomes()).sum::<usize>();
            // A solver that lists nature's picks adds the masses of the few sets that share an outcome.
            more += terms.saturating_sub(self.rewards.len()).max(3);
        }
        Rounding { mass: relative_error(self.roundings + more), underflow: self.underflow, ..Rounding::default() }
    }

    /// The roundings that [`Shape::distribution_under`] adds to those of the cases.
    pub(in crate::model) fn roundings_of_commitment(&self) -> usize {
        self.intervals.iter().map(|set| set.roundings() + 1).sum::<usize>() + usize::from(!self.intervals.is_empty())
    }

    /// The mass of each outcome, if nature has no say.
    #[inline]
    pub fn precise(&self) -> Option<&[f64]> {
        (self.intervals.is_empty() && !self.masses.is_empty()).then_some(&self.masses)
    }

    /// The number of ways to pick a vertex of each interval choice, or `usize::MAX` if a choice is wide.
    pub fn vertices(&self) -> usize {
        let counts = self.intervals.iter().map(|set| set.few_vertices().map_or(usize::MAX, <[_]>::len));
        counts.fold(1, usize::saturating_mul)
    }

    /// The same number, for which the vertices of wide choices are listed.
    pub fn list_vertices(&self) -> Result<usize> {
        self.intervals.iter().try_fold(1, |count: usize, set| Ok(count.saturating_mul(set.vertices()?.len())))
    }

    /// [`Shape::distribution_under`] one of the ways that [`Shape::list_vertices`] counts.
    pub fn distribution(&self, vertex: usize) -> Vec<(&[u32], f64)> {
        self.distribution_under(&commitment(&self.intervals, vertex))
    }

    /// The sets of outcomes that have positive mass under a distribution for each interval, with their masses.
    pub fn distribution_under(&self, commitment: &[Vertex]) -> Vec<(&[u32], f64)> {
        let mut weights = vec![1.0];
        for masses in commitment.iter().rev() {
            let product = |a: f64, b: f64| if a > 0.0 && b > 0.0 { (a * b).max(f64::MIN_POSITIVE) } else { 0.0 };
            weights = masses.iter().flat_map(|&mass| weights.iter().map(move |&it| product(mass, it))).collect();
        }
        let mut masses = vec![None; self.sets.len()];
        for (case, weight) in self.cases.iter().zip(weights).filter(|&(_, weight)| weight > 0.0) {
            for &(set, mass) in case {
                *masses[set as usize].get_or_insert(DoubleDouble::ZERO) += (weight * mass).into();
            }
        }
        self.sets.iter().zip(masses).filter_map(|(set, mass)| Some((set, mass?.to_mass()))).collect()
    }

    /// The least or the greatest expectation of a value of the outcomes.
    #[inline]
    pub fn expect(&self, nature: Extreme, value: impl Fn(usize) -> f64) -> f64 {
        if let Some(masses) = self.precise() {
            return masses.iter().enumerate().map(|(outcome, mass)| mass * value(outcome)).sum();
        }
        let values: Values = (0..self.rewards.len()).map(value).collect();
        if !self.masses.is_empty() {
            return nature.of(self.masses.chunks_exact(values.len()).map(|masses| dot(masses, &values)));
        }
        self.expect_sets(nature, |set| nature.of(set.iter().map(|&member| values[member as usize])))
    }

    /// The least or the greatest expectation of a value of the sets.
    pub fn expect_sets(&self, nature: Extreme, value: impl Fn(&[u32]) -> f64) -> f64 {
        search(&self.intervals, nature, &self.values_of_cases(value)).1
    }

    /// How nature attains [`Shape::expect`]: outcomes and their positive masses. An outcome can repeat.
    pub fn respond(&self, nature: Extreme, value: impl Fn(usize) -> f64) -> Vec<(usize, f64)> {
        let values: Values = (0..self.rewards.len()).map(value).collect();
        if !self.masses.is_empty() {
            let (vertex, _) = nature.position(self.masses.chunks_exact(values.len()).map(|it| dot(it, &values)));
            let masses = self.masses[vertex * values.len()..][..values.len()].iter().copied();
            return masses.enumerate().filter(|&(_, mass)| mass > 0.0).collect();
        }
        let pick = |set: &[u32]| set[nature.position(set.iter().map(|&member| values[member as usize])).0] as usize;
        let distribution = self.best_distribution(nature, |set| values[pick(set)]);
        distribution.into_iter().map(|(set, mass)| (pick(set), mass)).collect()
    }

    /// The distribution over sets that attains [`Shape::expect_sets`].
    pub fn best_distribution(&self, nature: Extreme, value: impl Fn(&[u32]) -> f64) -> Vec<(&[u32], f64)> {
        self.distribution_under(&self.commit_to_sets(nature, value))
    }

    /// A distribution for each interval with which nature attains [`Shape::expect`].
    pub fn commit(&self, nature: Extreme, value: impl Fn(usize) -> f64) -> Vec<Vertex> {
        self.commit_to_sets(nature, |set| nature.of(set.iter().map(|&member| value(member as usize))))
    }

    fn commit_to_sets(&self, nature: Extreme, value: impl Fn(&[u32]) -> f64) -> Vec<Vertex> {
        let Some((last, others)) = self.intervals.split_last() else { return Vec::new() };
        let values = self.values_of_cases(value);
        let mut committed = commitment(others, search(&self.intervals, nature, &values).0);
        let of_last = committed.iter().fold(values, |values, masses| sum_out_first(masses, &values));
        committed.push(last.best(nature, &of_last));
        committed
    }

    fn values_of_cases(&self, value: impl Fn(&[u32]) -> f64) -> Values {
        let of_sets: Values = self.sets.iter().map(value).collect();
        self.cases.iter().map(|case| case.iter().map(|&(set, mass)| mass * of_sets[set as usize]).sum()).collect()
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
            [Extreme::Min, Extreme::Max].map(|end| search(&self.intervals, end, &of_cases).1)
        };
        Csr::group(self.sets.len(), entries).iter().map(bounds).collect()
    }

    /// The least and the greatest mass of one case. Each interval can give its outcome either end.
    fn case_masses(&self, mut case: usize) -> [f64; 2] {
        self.intervals.iter().rfold([1.0; 2], |[low, high], set| {
            let outcome = case % set.outcomes();
            case /= set.outcomes();
            [low * set.low[outcome], high * set.high[outcome]]
        })
    }
}

type Values = SmallVec<[f64; 16]>;

#[inline]
fn listed(set: &AmbiguitySet) -> &[Vertex] {
    set.vertices().expect("the vertices have been listed")
}

/// A vertex of each set, by the number of their combination, in which the last varies fastest.
fn commitment(sets: &[Arc<AmbiguitySet>], mut number: usize) -> Vec<Vertex> {
    let mut vertices = vec![Vertex::new(); sets.len()];
    for (vertex, all) in vertices.iter_mut().zip(sets.iter().map(|set| listed(set))).rev() {
        (*vertex, number) = (all[number % all.len()].clone(), number / all.len());
    }
    vertices
}

/// The expected values of the cases of the later intervals, under a distribution for the first.
#[inline]
fn sum_out_first(masses: &[f64], values: &[f64]) -> Values {
    let mut sums: Values = smallvec::smallvec![0.0; values.len() / masses.len()];
    for (&mass, slice) in masses.iter().zip(values.chunks_exact(sums.len())).filter(|(mass, _)| **mass > 0.0) {
        sums.iter_mut().zip(slice).for_each(|(sum, value)| *sum += mass * value);
    }
    sums
}

/// The extreme expectation of the values of the cases, and the first [`commitment`] to all sets but the last that
/// attains it. The expectation is linear in each set's distribution. So it is enough to try the vertices of the others,
/// and under each combination the last set, which is the widest, finds its own best vertex.
fn search(sets: &[Arc<AmbiguitySet>], nature: Extreme, values: &[f64]) -> (usize, f64) {
    let (first, middle) = match sets {
        [] => return (0, values[0]),
        [last] => return (0, last.expect(nature, values)),
        [first, middle @ .., _] => (first, middle),
    };
    let later: usize = middle.iter().map(|set| listed(set).len()).product();
    let mut best = None;
    for (vertex, masses) in listed(first).iter().enumerate() {
        let (inner, value) = search(&sets[1..], nature, &sum_out_first(masses, values));
        if best.is_none_or(|(_, best)| nature.prefers(value, best)) {
            best = Some((vertex * later + inner, value));
        }
    }
    best.expect("a credal set has a vertex")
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
