//! What chance draws from, once nature has committed to the intervals of a step.

use std::ops::Range;
use std::sync::Arc;

use itertools::Itertools;

use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::base::graph::Csr;
use crate::base::id::Id;
use crate::ground::credal_set::CredalSet;
use crate::model::{AmbiguitySet, RowId, Rows, Shape, Vertex};
use crate::plan::graph::DistributionId;

/// The bytes that one set takes in one distribution.
const ENTRY_BYTES: f64 = 32.0;

/// Each distribution gives positive masses to some sets of a row's outcomes. Rows of one shape share theirs.
pub struct Distributions<'a> {
    pub sets: Csr<&'a [u32]>,
    pub masses: Csr<f64>,
    rows: &'a Rows,
    /// For each shape, and last for the start. They are listed when they are first needed.
    of_shape: Vec<Listed>,
    budget: &'a Budget,
}

#[derive(Clone, Default)]
struct Listed {
    distributions: Range<u32>,
    /// The shape's wide choice, over its possible outcomes.
    wide: Option<Arc<CredalSet>>,
}

impl<'a> Distributions<'a> {
    pub fn new(rows: &'a Rows, budget: &'a Budget) -> Self {
        let (sets, masses, of_shape) = (Csr::default(), Csr::default(), vec![Listed::default(); rows.shapes.len() + 1]);
        let mut distributions = Distributions { sets, masses, rows, of_shape, budget };
        distributions.push_masses(&[1.0]);
        distributions
    }

    /// Adds a distribution that is not over sets of outcomes.
    pub fn push_masses(&mut self, masses: &[f64]) -> DistributionId {
        self.sets.push([]);
        self.masses.push(masses.iter().copied());
        DistributionId::new(self.masses.len() - 1)
    }

    #[inline]
    fn shape(&self, row: Option<RowId>) -> usize {
        row.map_or(self.rows.shapes.len(), |row| self.rows.shape_of(row))
    }

    /// The distribution of each of nature's commitments in a row, or at the start. A wide choice has too many
    /// vertices, so it gives a distribution for each of its possible outcomes instead. Those vary fastest.
    #[inline]
    pub fn of(&mut self, row: Option<RowId>) -> Result<impl ExactSizeIterator<Item = DistributionId> + use<>> {
        let shape = self.shape(row);
        if self.of_shape[shape].distributions.is_empty() {
            let start = || self.rows.start().expect("only a start has no row").shape;
            self.of_shape[shape] = self.list(self.rows.shapes.get(shape).unwrap_or_else(start))?;
        }
        Ok(self.of_shape[shape].distributions.clone().map(DistributionId))
    }

    /// The distribution of a row, if it has been listed and is the only one.
    #[inline]
    pub fn only(&self, row: Option<RowId>) -> Option<DistributionId> {
        let Range { start, end } = self.of_shape[self.shape(row)].distributions;
        (end == start + 1).then_some(DistributionId(start))
    }

    /// The wide choice of a row whose distributions have been listed.
    #[inline]
    pub fn wide_choice(&self, row: Option<RowId>) -> Option<&Arc<CredalSet>> {
        self.of_shape[self.shape(row)].wide.as_ref()
    }

    #[cold]
    fn list(&mut self, shape: &'a Shape) -> Result<Listed> {
        let wide = shape.intervals.last().filter(|set| set.is_wide());
        let listed = &shape.intervals[..shape.intervals.len() - usize::from(wide.is_some())];
        let mut options: Vec<&[Vertex]> = listed.iter().map(|set| set.vertices()).try_collect()?;
        let outcomes = wide.map(|set| set.possible().map(|outcome| surely(set, outcome)).collect_vec());
        options.extend(outcomes.as_deref());
        let count: f64 = options.iter().map(|vertices| vertices.len() as f64).product();
        // An outcome of a wide choice leads to only its share of the sets.
        let sets = shape.sets.len().div_ceil(outcomes.as_ref().map_or(1, Vec::len));
        self.budget.reserve(ENTRY_BYTES * count * sets as f64, || "nature's choices of interval values".to_owned())?;
        let first = self.sets.len() as u32;
        for commitment in options.into_iter().map(|vertices| vertices.iter().cloned()).multi_cartesian_product() {
            self.budget.check()?;
            let distribution = shape.distribution_under(&commitment);
            self.sets.push(distribution.iter().map(|&(set, _)| set));
            self.masses.push(distribution.iter().map(|&(_, mass)| mass));
        }
        Ok(Listed { distributions: first..self.sets.len() as u32, wide: wide.map(|set| over_possible(set).into()) })
    }

    #[inline]
    pub fn chances(&self, distribution: DistributionId) -> impl Iterator<Item = (&'a [u32], f64)> + Clone {
        self.sets[distribution.index()].iter().copied().zip(self.masses[distribution.index()].iter().copied())
    }
}

/// The masses under which a choice has this outcome.
pub fn surely(set: &AmbiguitySet, outcome: u32) -> Vertex {
    (0..set.outcomes() as u32).map(|other| f64::from(other == outcome)).collect()
}

/// A choice's credal set without its impossible outcomes.
pub fn over_possible(set: &AmbiguitySet) -> CredalSet {
    CredalSet::new(set.possible().map(|outcome| set.set.bounds()[outcome as usize].clone()).collect())
}
