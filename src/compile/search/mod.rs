//! Branch and bound for the least odds `x / y` over the vertices of the interval choices, where `x` and `y` are sums
//! of a circuit's roots.
//!
//! Vertices have better odds than the incumbent exactly when they make `x - odds * y` negative (Dinkelbach's
//! method). One backward pass along the spine bounds that from below, by a relaxation: nature picks a vertex for each
//! row on its own. Where all rows agree the bound is attained, so the search branches only where they disagree.
//!
//! For `0.5::c. [0.2,0.4]::a. q :- c, a. q :- not c, not a.`, the row with `c` picks 0.2 and the other picks 0.4, which
//! bounds P(q) from below by 0.4. The two branches give both rows the same end, and each finds 0.5.

mod cone;
mod face;
mod spine;

use itertools::Itertools;

use self::cone::Sign;
pub use self::spine::Spine;
use self::spine::{Allowed, advance};
use super::arithmetic::{Real, total};
use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::base::tuning::Tuning;

/// The sum of some roots, or 1 for `None`.
pub type RootSum<'a> = Option<&'a [u32]>;

/// How far a search has come. It holds nothing of the size of the circuit, so many searches can be paused at once.
pub struct SearchState<R> {
    /// `x` and `y` at the best vertices found, up to a common factor. `None` if `y` was 0 at all that were tried.
    pub incumbent: Option<[R; 2]>,
    pub is_finished: bool,
    /// The path from the root of the search tree to the node that is visited next.
    path: Vec<Branching>,
    steps: usize,
}

impl<R> SearchState<R> {
    pub fn new() -> SearchState<R> {
        SearchState { incumbent: None, is_finished: false, path: Vec::new(), steps: 0 }
    }

    /// The state of a minimum that needed no search.
    pub fn finished(odds: Option<[R; 2]>) -> SearchState<R> {
        SearchState { incumbent: odds, is_finished: true, ..SearchState::new() }
    }
}

struct Branching {
    layer: usize,
    /// What the layer allowed before.
    whole: Allowed,
    /// The parts that are not done, in reverse order. The last is being searched.
    parts: Vec<Allowed>,
}

pub struct Search<'a, R> {
    /// `x` and `y`.
    sums: [RootSum<'a>; 2],
    spine: Spine<R>,
    values: Vec<R>,
    /// For each node of the spine, a lower bound on what a unit of its mass adds to the objective.
    bounds: Vec<R>,
    state: &'a mut SearchState<R>,
    tuning: &'a Tuning,
}

impl<'a, R: Real> Search<'a, R> {
    /// A search that goes on from `state`. `values` has room for each node of the circuit.
    pub fn new(
        spine: Spine<R>,
        values: Vec<R>,
        sums: [RootSum<'a>; 2],
        state: &'a mut SearchState<R>,
        tuning: &'a Tuning,
    ) -> Search<'a, R> {
        Search { sums, spine, bounds: values.clone(), values, state, tuning }
    }

    /// Searches until it is finished, or for this many steps. The state stays valid if the budget ends it.
    pub fn run(&mut self, steps: usize, budget: &Budget) -> Result<()> {
        for Branching { layer, parts, .. } in &self.state.path {
            self.spine.layers[*layer].allowed = parts[parts.len() - 1].clone();
        }
        let mut result = Ok(());
        for _ in 0..steps {
            if self.state.is_finished || result.is_err() {
                break;
            }
            result = self.step(budget);
        }
        for Branching { layer, whole, .. } in self.state.path.iter().rev() {
            self.spine.layers[*layer].allowed = whole.clone();
        }
        result
    }

    fn step(&mut self, budget: &Budget) -> Result<()> {
        budget.check()?;
        budget.progress(|| "searching the interval values".to_owned());
        let is_proved = self.state.steps == self.tuning.steps_before_rays && self.follow_rays(budget)?;
        self.state.is_finished = is_proved || !(self.expand() || self.backtrack());
        self.state.steps += 1;
        Ok(())
    }

    /// Improves the incumbent, or branches. Returns false if nothing better lies below this node of the search.
    fn expand(&mut self) -> bool {
        if !self.may_be_negative(&self.coefficients()) {
            return false;
        }
        let regrets = self.regrets();
        if self.improve(&regrets.iter().map(|regrets| regrets[0].0).collect_vec()) {
            return true;
        }
        let disputed = regrets.iter().enumerate().filter(|(_, regrets)| !regrets[0].1.is_zero());
        let Some((position, regrets)) = disputed.max_by(|a, b| a.1[0].1.order(&b.1[0].1)) else { return false };
        let layer = &mut self.spine.layers[position];
        let mut parts = match &layer.allowed.face {
            Some(face) => {
                let faces = face.branches(layer.disputed(face, &self.bounds));
                faces.into_iter().map(|face| Allowed { vertices: 0..1, face: Some(face) }).collect_vec()
            }
            None => regrets.iter().map(|&(vertex, _)| Allowed { vertices: vertex..vertex + 1, face: None }).collect(),
        };
        parts.reverse();
        let Some(first) = parts.last() else { return false };
        let whole = std::mem::replace(&mut layer.allowed, first.clone());
        self.state.path.push(Branching { layer: position, whole, parts });
        true
    }

    /// Moves to the next part that is not done. Returns false if there is none.
    fn backtrack(&mut self) -> bool {
        while let Some(Branching { layer, whole, parts }) = self.state.path.last_mut() {
            parts.pop();
            self.spine.layers[*layer].allowed = parts.last().unwrap_or(whole).clone();
            if !parts.is_empty() {
                return true;
            }
            self.state.path.pop();
        }
        false
    }

    /// Improves the incumbent by exact passes over all vertices. Returns whether they prove it the best.
    fn follow_rays(&mut self, budget: &Budget) -> Result<bool> {
        loop {
            let constant = self.set_objective(&self.coefficients());
            let Some(last) = self.spine.layers.last().filter(|_| constant.is_zero()) else { return Ok(false) };
            match cone::sign(&self.spine, self.bounds[last.output..].to_vec(), self.tuning, budget)? {
                Sign::Negative(vertices) if self.improve(&vertices) => {}
                Sign::NeverNegative => return Ok(true),
                _ => return Ok(false),
            }
        }
    }

    /// The coefficients of `x` and `-y` in the objective. It asks for slightly better odds than the incumbent's,
    /// so that ties, which are many, are not searched.
    fn coefficients(&self) -> [R; 2] {
        self.state.incumbent.clone().map_or([R::zero(), R::one()], |[x, y]| [y, x.times(&R::tolerance())])
    }

    /// Sets the bounds of the roots for `coefficients[0] * x - coefficients[1] * y`, and returns its constant term.
    fn set_objective(&mut self, coefficients: &[R; 2]) -> R {
        self.bounds.fill(R::zero());
        let mut constant = R::zero();
        for (sum, coefficient) in self.sums.iter().zip([coefficients[0].clone(), coefficients[1].negated()]) {
            match sum {
                Some(roots) => roots.iter().for_each(|&root| self.bounds[root as usize].add(&coefficient)),
                None => constant.add_product(&self.spine.scale, &coefficient),
            }
        }
        constant
    }

    /// Whether the relaxation makes the objective negative.
    fn may_be_negative(&mut self, coefficients: &[R; 2]) -> bool {
        let mut bound = self.set_objective(coefficients);
        for layer in self.spine.layers.iter().rev() {
            for row in layer.rows() {
                let minimum = layer.minimum(row, &self.bounds);
                self.bounds[row[0].left].add(&minimum);
            }
        }
        self.spine.start.iter().for_each(|(node, mass)| bound.add_product(mass, &self.bounds[*node]));
        bound < R::zero()
    }

    /// For each layer, how much the bound would rise if all its rows took one vertex: the least first.
    fn regrets(&mut self) -> Vec<Vec<(usize, R)>> {
        self.reset_values();
        self.spine.layers.iter_mut().map(|layer| layer.regrets(&mut self.values, &self.bounds)).collect()
    }

    /// Whether these vertices, one for each layer, give better odds than the incumbent, which they then replace.
    fn improve(&mut self, vertices: &[usize]) -> bool {
        self.reset_values();
        for (layer, &vertex) in self.spine.layers.iter().zip(vertices) {
            advance(&layer.edges, &layer.vertices[vertex], &mut self.values);
        }
        let [x, y] = self.sums.map(|sum| sum.map_or(self.spine.scale.clone(), |roots| total(&self.values, roots)));
        let incumbent = &mut self.state.incumbent;
        let is_better = incumbent.as_ref().map_or(!y.is_zero(), |[old_x, old_y]| x.times(old_y) < old_x.times(&y));
        if is_better {
            *incumbent = Some([x, y]);
        }
        is_better
    }

    fn reset_values(&mut self) {
        self.values.fill(R::zero());
        self.spine.start.iter().for_each(|(node, mass)| self.values[*node] = mass.clone());
    }

    /// Odds that the relaxation proves to be at most the least ones. `None` if it proves none, or the search is finished.
    pub fn outer_odds(&mut self, budget: &Budget) -> Option<[R; 2]> {
        let [x, y] = self.state.incumbent.clone().filter(|_| !self.state.is_finished)?;
        // They are the incumbent's times e^-gap. Bisecting the gap's logarithm places small and large gaps equally well.
        let (mut unproved, mut wide, mut proved) = (1e-9, 700.0, None);
        for _ in (0..self.tuning.outer_bisections).take_while(|_| budget.check().is_ok()) {
            let gap = f64::sqrt(unproved * wide);
            let lowered = x.times(&R::from_f64(libm::exp(-gap)));
            if self.may_be_negative(&[y.clone(), lowered.clone()]) {
                unproved = gap;
            } else {
                (wide, proved) = (gap, Some([lowered, y.clone()]));
            }
        }
        proved
    }
}
