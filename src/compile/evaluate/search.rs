//! The least odds `x / y` over the vertices of the interval choices, where `x` and `y` are sums of final cells.
//!
//! Better odds than the best so far make `x - odds * y` negative (Dinkelbach). One backward pass along
//! the spine bounds that from below, by letting nature pick a vertex for each row on its own. Where all
//! rows agree the bound is attained, so the search branches only on a choice over which they disagree.

use itertools::Itertools;

use super::cone::{self, Sign};
use super::spine::{Spine, advance};
use super::tape::total;
use super::weight::Real;
use crate::base::budget::Budget;
use crate::base::error::{Error, Result};

/// The bounds that a quick search may take.
const QUICK: usize = if cfg!(test) { 2 } else { 40 };
/// The bounds that a full search takes before it tries rays.
const PATIENCE: usize = if cfg!(test) { 1 } else { 500 };
/// The halvings that place an outer bound.
const HALVINGS: usize = 20;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Depth {
    /// Just enough for an inner and an outer bound.
    Quick,
    Full,
}

/// The mass of some final cells, or 1 for `None`.
pub type Sum<'a> = Option<&'a [u32]>;

pub struct Least<R> {
    /// `x` and `y` at the best values found, up to a common factor. Nothing if `y` was 0 at all of them.
    pub odds: Option<[R; 2]>,
    /// A lower bound on `x / (x + y)`, if the search did not end.
    pub outer: Option<f64>,
    pub limit: Option<Error>,
}

pub struct Search<'a, R> {
    sums: [Sum<'a>; 2],
    spine: Spine<R>,
    cells: Vec<R>,
    /// For each cell of the spine, a lower bound on what a unit of its weight adds to the objective.
    bounds: Vec<R>,
    best: Option<[R; 2]>,
    bounds_left: usize,
}

impl<'a, R: Real> Search<'a, R> {
    pub fn new(spine: Spine<R>, cells: Vec<R>, sums: [Sum<'a>; 2]) -> Search<'a, R> {
        Search { sums, spine, bounds: cells.clone(), cells, best: None, bounds_left: 0 }
    }

    pub fn least(mut self, depth: Depth, budget: &Budget) -> Least<R> {
        let ended = if depth == Depth::Quick { self.branch_within(QUICK, budget) } else { self.finish(budget) };
        let (outer, limit) = match ended {
            Ok(true) => (None, None),
            Ok(false) => (Some(self.outer(budget)), None),
            Err(limit) => (Some(0.0), Some(limit)),
        };
        Least { odds: self.best, outer, limit }
    }

    fn finish(&mut self, budget: &Budget) -> Result<bool> {
        Ok(self.branch_within(PATIENCE, budget)?
            || self.follow_rays(budget)?
            || self.branch_within(usize::MAX, budget)?)
    }

    /// Whether the search ends within this many bounds.
    fn branch_within(&mut self, bounds: usize, budget: &Budget) -> Result<bool> {
        self.bounds_left = bounds;
        self.branch(budget).map(|()| self.bounds_left > 0)
    }

    /// Whether exact passes end the search.
    fn follow_rays(&mut self, budget: &Budget) -> Result<bool> {
        loop {
            let constant = self.set_objective(&self.slopes());
            let Some(last) = self.spine.levels.last().filter(|_| constant.is_nothing()) else { return Ok(false) };
            match cone::sign(&self.spine, self.bounds[last.output..].to_vec(), budget)? {
                Sign::Negative(vertices) if self.improve(&vertices) => {}
                Sign::NeverNegative => return Ok(true),
                _ => return Ok(false),
            }
        }
    }

    /// Asking for slightly better odds than the best so far keeps ties, which are many, from being searched.
    fn slopes(&self) -> [R; 2] {
        self.best.clone().map_or([R::nothing(), R::unit()], |[x, y]| [y, x.times(&R::tolerance())])
    }

    fn branch(&mut self, budget: &Budget) -> Result<()> {
        loop {
            budget.check()?;
            budget.progress(|| "searching the interval values".to_owned());
            self.bounds_left = self.bounds_left.saturating_sub(1);
            if self.bounds_left == 0 || !self.may_be_negative(&self.slopes()) {
                return Ok(());
            }
            let regrets = self.regrets();
            let favourites = regrets.iter().map(|regrets| regrets[0].0).collect_vec();
            if self.improve(&favourites) {
                continue;
            }
            let disputed = regrets.iter().enumerate().filter(|(_, regrets)| !regrets[0].1.is_nothing());
            let Some((level, regrets)) = disputed.max_by(|a, b| a.1[0].1.order(&b.1[0].1)) else { return Ok(()) };
            return self.split(level, regrets.iter().map(|&(vertex, _)| vertex), budget);
        }
    }

    /// Searches the parts of one level in turn.
    fn split(&mut self, level: usize, vertices: impl Iterator<Item = usize>, budget: &Budget) -> Result<()> {
        let whole = &self.spine.levels[level];
        let (allowed, region) = (whole.allowed.clone(), whole.region.clone());
        let parts = match &region {
            Some(region) => region
                .branches(whole.disputed(region, &self.bounds))
                .into_iter()
                .map(|part| (0..1, Some(part)))
                .collect(),
            None => vertices.map(|vertex| (vertex..vertex + 1, None)).collect_vec(),
        };
        for part in parts {
            (self.spine.levels[level].allowed, self.spine.levels[level].region) = part;
            self.branch(budget)?;
        }
        (self.spine.levels[level].allowed, self.spine.levels[level].region) = (allowed, region);
        Ok(())
    }

    /// Sets the bounds of the final cells for `slopes[0] * x - slopes[1] * y`, and returns its constant.
    fn set_objective(&mut self, slopes: &[R; 2]) -> R {
        self.bounds.fill(R::nothing());
        let mut bound = R::nothing();
        for (sum, slope) in self.sums.iter().zip([slopes[0].clone(), slopes[1].negated()]) {
            match sum {
                Some(cells) => cells.iter().for_each(|&cell| self.bounds[cell as usize].add(&slope)),
                None => bound.add_product(&self.spine.scale, &slope),
            }
        }
        bound
    }

    fn may_be_negative(&mut self, slopes: &[R; 2]) -> bool {
        let mut bound = self.set_objective(slopes);
        for level in self.spine.levels.iter().rev() {
            for row in level.rows() {
                let least = level.least(row, &self.bounds);
                self.bounds[row[0].left].add(&least);
            }
        }
        self.spine.start.iter().for_each(|(cell, weight)| bound.add_product(weight, &self.bounds[*cell]));
        bound < R::nothing()
    }

    /// For each level, how much the bound would rise if all its rows took one vertex: the least first.
    fn regrets(&mut self) -> Vec<Vec<(usize, R)>> {
        self.restart();
        self.spine.levels.iter_mut().map(|level| level.regrets(&mut self.cells, &self.bounds)).collect()
    }

    /// Whether these vertices give clearly better odds than the best so far, which they then replace.
    fn improve(&mut self, vertices: &[usize]) -> bool {
        self.restart();
        for (level, &vertex) in self.spine.levels.iter().zip(vertices) {
            advance(&level.moves, &level.vertices[vertex], &mut self.cells);
        }
        let [x, y] = self.sums.map(|sum| sum.map_or(self.spine.scale.clone(), |sum| total(&self.cells, sum)));
        let better = self.best.as_ref().map_or(!y.is_nothing(), |[old_x, old_y]| x.times(old_y) < old_x.times(&y));
        if better {
            self.best = Some([x, y]);
        }
        better
    }

    fn restart(&mut self) {
        self.cells.fill(R::nothing());
        self.spine.start.iter().for_each(|(cell, weight)| self.cells[*cell] = weight.clone());
    }

    /// The largest share that the bound alone proves to be no more than the least one.
    fn outer(&mut self, budget: &Budget) -> f64 {
        let (mut proved, mut open) = (0.0, self.best.as_ref().map_or(1.0, |[x, y]| x.share(y).value));
        for _ in (0..HALVINGS).take_while(|_| budget.check().is_ok()) {
            let share = (proved + open) / 2.0;
            *(if self.may_be_negative(&[1.0 - share, share].map(R::from_f64)) { &mut open } else { &mut proved }) =
                share;
        }
        proved * (1.0 - 1e-9)
    }
}
