//! Bringing a new shape into the form that backups expect.

use std::sync::Arc;

use itertools::Itertools;

use super::shape::Shape;
use crate::base::distinct::Distinct;
use crate::base::double::DoubleDouble;
use crate::base::error::{Error, Result};
use crate::base::graph::Csr;
use crate::model::ambiguity::AmbiguitySet;
use crate::model::extreme::Extreme;
use crate::model::rounding::SMALLEST_MASS;

/// Conditioning on less than this would magnify the error of a mass that has underflowed beyond [`SMALLEST_MASS`].
const LEAST_CONDITION: f64 = 1e-10;

impl Shape {
    /// The case in which one interval has an outcome, and the others have those of the case `rest` of theirs.
    fn case_with(&self, position: usize, outcome: usize, rest: usize) -> &[(u32, f64)] {
        let stride: usize = self.intervals[position + 1..].iter().map(|later| later.outcomes()).product();
        &self.cases[(rest / stride * self.intervals[position].outcomes() + outcome) * stride + rest % stride]
    }

    /// Removes an interval if its outcome changes nothing.
    pub(in crate::model) fn drop_if_irrelevant(&mut self, position: usize) -> bool {
        let set = &self.intervals[position];
        let possible = set.possible().map(|outcome| outcome as usize).collect_vec();
        let rests = 0..self.cases.len() / set.outcomes();
        if !rests.clone().all(|rest| possible.iter().map(|&it| self.case_with(position, it, rest)).all_equal()) {
            return false;
        }
        let mut cases = Csr::default();
        rests.for_each(|rest| cases.push(self.case_with(position, possible[0], rest).iter().copied()));
        self.cases = cases;
        self.intervals.remove(position);
        true
    }

    /// Makes the widest of the wide intervals the last, since that one needs no vertices. Returns where it was.
    pub(in crate::model) fn move_widest_last(&mut self) -> Result<Option<usize>> {
        let wide = self.intervals.iter().positions(|set| set.is_wide());
        let Some(position) = wide.max_by_key(|&position| self.intervals[position].outcomes()) else { return Ok(None) };
        let (outcomes, mut cases) = (self.intervals[position].outcomes(), Csr::default());
        for (rest, outcome) in (0..self.cases.len() / outcomes).cartesian_product(0..outcomes) {
            cases.push(self.case_with(position, outcome, rest).iter().copied());
        }
        self.cases = cases;
        self.intervals[position..].rotate_left(1);
        for set in self.intervals.iter().rev().skip(1) {
            set.vertices()
                .map_err(|error| error.note("of the interval choices that matter together, one can be wider"))?;
        }
        Ok(Some(position))
    }

    /// Conditions on a set that is not empty. A conditional expectation is a weighted mean of those at the
    /// vertices, so each commitment that leaves some mass becomes a case, and nature picks a case.
    pub(in crate::model) fn normalize(&mut self) -> Result<()> {
        let (mut sets, mut cases, mut lost) = (Distinct::default(), Csr::default(), Vec::new());
        let mut underflow = false;
        let vertices = self.list_vertices().map_err(|error| error.note("each vertex is conditioned on its own"))?;
        for vertex in 0..vertices {
            let (empty, kept): (Vec<_>, Vec<_>) =
                self.distribution(vertex).into_iter().partition(|(set, _)| set.is_empty());
            lost.push(empty.first().map_or(0.0, |&(_, mass)| mass));
            let total = kept.iter().map(|&(_, mass)| DoubleDouble::from(mass)).sum::<DoubleDouble>().to_f64();
            if kept.iter().any(|&(_, mass)| mass < SMALLEST_MASS) {
                if total < LEAST_CONDITION {
                    return Err(Error::limit(
                        "the total choices that have a stable model are too unlikely to condition on",
                    )
                    .note(format!("some have a probability below {SMALLEST_MASS:e}")));
                }
                underflow = true;
            }
            if !kept.is_empty() {
                cases.push(kept.into_iter().map(|(set, mass)| (sets.number(set), mass / total)));
            }
        }
        // A mass and the total each have the earlier error. The sum and the division round once more.
        self.roundings = 2 * (self.roundings + self.roundings_of_commitment()) + 2;
        self.underflow = underflow;
        self.inconsistent = [Extreme::Min, Extreme::Max].map(|end| end.of(lost.iter().copied()));
        let mixture = || Arc::new(AmbiguitySet::simplex(vec![true; cases.len()]));
        self.intervals = Vec::from_iter((cases.len() > 1).then(mixture));
        (self.sets, self.cases) = (sets.lists, cases);
        Ok(())
    }
}
