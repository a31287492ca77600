//! The least odds `x / y` over the vertices of the interval choices, where `x` and `y` are sums of final cells.
//!
//! Better odds than the best so far make `x - odds * y` negative (Dinkelbach). One backward pass along
//! the spine bounds that from below, by letting nature pick a vertex for each row on its own. Where all
//! rows agree the bound is attained, so the search branches only on a choice over which they disagree.

use std::ops::Range;

use itertools::Itertools;

use super::tape::Tape;
use super::weight::Real;
use crate::base::budget::Budget;
use crate::base::error::{Error, Result};
use crate::compile::labels::Labels;
use crate::compile::network::Draw;
use crate::ground::program::ChoiceId;

/// The bounds that a quick search may take.
const QUICK: usize = if cfg!(test) { 2 } else { 40 };
/// The halvings that place an outer bound.
const HALVINGS: usize = 20;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Depth {
    /// Just enough for an inner and an outer bound.
    Quick,
    Full,
}

/// A constant plus some final cells.
pub struct Sum<'a, R> {
    pub constant: R,
    pub cells: &'a [u32],
}

pub struct Least<R> {
    /// `x` and `y` at the best values found. Nothing if `y` was 0 at all of them.
    pub odds: Option<[R; 2]>,
    /// A lower bound on `x / (x + y)`, if the search did not end.
    pub outer: Option<f64>,
    pub limit: Option<Error>,
}

/// A product of the spine: `output += left * factor`, times the probability of `outcome`.
struct Move<R> {
    left: usize,
    output: usize,
    factor: R,
    outcome: usize,
}

/// The moves of one join that draw the same choice, ordered by their left cell.
struct Level<R> {
    /// The single vertex `[1]` for moves that draw no choice.
    vertices: Vec<Vec<R>>,
    moves: Vec<Move<R>>,
    /// The vertices that this branch of the search allows.
    allowed: Range<usize>,
}

pub struct Search<'a, R> {
    sums: &'a [Sum<'a, R>; 2],
    /// In the order of the spine.
    levels: Vec<Level<R>>,
    /// The cells at the start of the spine, with their weights.
    start: Vec<(usize, R)>,
    cells: Vec<R>,
    /// For each cell of the spine, a lower bound on what a unit of its weight adds to the objective.
    bounds: Vec<R>,
    best: Option<[R; 2]>,
    bounds_left: usize,
}

impl<'a, R: Real> Search<'a, R> {
    /// `cells` holds the weights of everything off the spine, and `weight` those of the choices that are not `free`.
    pub fn new(
        tape: &Tape,
        cells: Vec<R>,
        sums: &'a [Sum<'a, R>; 2],
        labels: &Labels,
        free: impl Fn(ChoiceId) -> bool,
        weight: impl Fn(Draw) -> R,
    ) -> Search<'a, R> {
        let (mut levels, mut start) = (Vec::new(), tape.steps.last().map_or(0..0, |step| step.output.clone()));
        for (number, step) in tape.steps.iter().enumerate().rev() {
            if step.output != start || start.is_empty() {
                continue;
            }
            start = step.left.clone();
            let leaf = tape.leaves.binary_search_by_key(&step.right.start, |leaf| leaf.0);
            let terms = leaf.map_or(0..0, |leaf| tape.terms_of(leaf));
            // For each right cell, its terms: a free draw if there is one, and the product of the rest.
            let mut parts = vec![Vec::new(); step.right.len()];
            if terms.clone().any(|term| tape.draws[term].iter().any(|draw| free(draw.choice))) {
                for term in terms {
                    let (drawn, fixed): (Vec<Draw>, Vec<_>) =
                        tape.draws[term].iter().partition(|draw| free(draw.choice));
                    let factor = fixed.into_iter().fold(R::unit(), |product, draw| product.times(&weight(draw)));
                    parts[(tape.terms[term] - step.right.start) as usize].push((drawn.first().copied(), factor));
                }
            } else {
                parts = step.right.clone().map(|cell| vec![(None, cells[cell as usize].clone())]).collect();
            }
            let moves = tape.products_of(number).iter().flat_map(|product| {
                parts[(product.right - step.right.start) as usize].iter().map(|(draw, factor)| {
                    let (left, output, factor) = (product.left as usize, product.output as usize, factor.clone());
                    let outcome = draw.map_or(0, |draw| draw.outcome as usize);
                    (draw.map(|draw| draw.choice), Move { left, output, factor, outcome })
                })
            });
            for (choice, moves) in &moves.sorted_by_key(|(choice, _)| *choice).chunk_by(|(choice, _)| *choice) {
                let vertices = choice.map_or(vec![vec![R::unit()]], |choice| R::vertices(labels.of(choice)).to_vec());
                levels.push(Level { allowed: 0..vertices.len(), vertices, moves: moves.map(|(_, one)| one).collect() });
            }
        }
        levels.reverse();
        let start = start.map(|cell| (cell as usize, cells[cell as usize].clone())).collect();
        Search { sums, levels, start, bounds: cells.clone(), cells, best: None, bounds_left: 0 }
    }

    pub fn least(mut self, depth: Depth, budget: &Budget) -> Least<R> {
        self.bounds_left = if depth == Depth::Quick { QUICK } else { usize::MAX };
        let (outer, limit) = match self.branch(budget) {
            Ok(()) if self.bounds_left > 0 => (None, None),
            Ok(()) => (Some(self.outer(budget)), None),
            Err(limit) => (Some(0.0), Some(limit)),
        };
        Least { odds: self.best, outer, limit }
    }

    fn branch(&mut self, budget: &Budget) -> Result<()> {
        loop {
            budget.check()?;
            budget.progress(|| "searching the interval values".to_owned());
            self.bounds_left = self.bounds_left.saturating_sub(1);
            // Asking for slightly better odds keeps ties, which are many, from being searched.
            let slopes = self.best.clone().map_or([R::nothing(), R::unit()], |[x, y]| [y, x.times(&R::tolerance())]);
            if self.bounds_left == 0 || !self.may_be_negative(&slopes) {
                return Ok(());
            }
            let regrets = self.regrets();
            let favourites = regrets.iter().map(|regrets| regrets[0].0).collect_vec();
            if self.improve(&favourites) {
                continue;
            }
            let disputed = regrets.iter().enumerate().filter(|(_, regrets)| !regrets[0].1.is_nothing());
            let Some((level, regrets)) = disputed.max_by(|a, b| a.1[0].1.order(&b.1[0].1)) else { return Ok(()) };
            for &(vertex, _) in regrets {
                self.levels[level].allowed = vertex..vertex + 1;
                self.branch(budget)?;
            }
            self.levels[level].allowed = 0..regrets.len();
            return Ok(());
        }
    }

    /// Sets the bounds for `slopes[0] * x - slopes[1] * y`.
    fn may_be_negative(&mut self, slopes: &[R; 2]) -> bool {
        self.bounds.fill(R::nothing());
        let mut bound = R::nothing();
        for (sum, slope) in self.sums.iter().zip([slopes[0].clone(), slopes[1].negated()]) {
            bound.add_product(&sum.constant, &slope);
            sum.cells.iter().for_each(|&cell| self.bounds[cell as usize].add(&slope));
        }
        for level in self.levels.iter().rev() {
            for row in level.rows() {
                let least = level.worths(row, &self.bounds).map(|(_, worth)| worth).min_by(R::order);
                self.bounds[row[0].left].add(&least.expect("a level allows a vertex"));
            }
        }
        self.start.iter().for_each(|(cell, weight)| bound.add_product(weight, &self.bounds[*cell]));
        bound < R::nothing()
    }

    /// For each level, how much the bound would rise if all its rows took one vertex: the least first.
    fn regrets(&mut self) -> Vec<Vec<(usize, R)>> {
        self.restart();
        let regrets = self.levels.iter().map(|level| {
            let mut regrets = level.allowed.clone().map(|vertex| (vertex, R::nothing())).collect_vec();
            for row in level.rows() {
                let (vertex, least) = level.worths(row, &self.bounds).min_by(|a, b| a.1.order(&b.1)).expect("a vertex");
                if regrets.len() > 1 {
                    for ((_, regret), (_, mut worth)) in regrets.iter_mut().zip(level.worths(row, &self.bounds)) {
                        worth.add(&least.negated());
                        regret.add_product(&self.cells[row[0].left], &worth);
                    }
                }
                advance(row, &level.vertices[vertex], &mut self.cells);
            }
            regrets.sort_by(|a, b| a.1.order(&b.1));
            regrets
        });
        regrets.collect()
    }

    /// Whether these vertices give clearly better odds than the best so far, which they then replace.
    fn improve(&mut self, vertices: &[usize]) -> bool {
        self.restart();
        for (level, &vertex) in self.levels.iter().zip(vertices) {
            advance(&level.moves, &level.vertices[vertex], &mut self.cells);
        }
        let total =
            |sum: &Sum<R>| R::sum(sum.cells.iter().map(|&cell| &self.cells[cell as usize]).chain([&sum.constant]));
        let [x, y] = self.sums.each_ref().map(total);
        let better = self.best.as_ref().map_or(!y.is_nothing(), |[old_x, old_y]| x.times(old_y) < old_x.times(&y));
        if better {
            self.best = Some([x, y]);
        }
        better
    }

    fn restart(&mut self) {
        self.cells.fill(R::nothing());
        self.start.iter().for_each(|(cell, weight)| self.cells[*cell] = weight.clone());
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

impl<R: Real> Level<R> {
    fn rows(&self) -> impl Iterator<Item = &[Move<R>]> {
        self.moves.chunk_by(|a, b| a.left == b.left)
    }

    /// What a unit of a row's weight adds to the bound, under each allowed vertex.
    fn worths<'a>(&'a self, row: &'a [Move<R>], bounds: &'a [R]) -> impl Iterator<Item = (usize, R)> {
        self.allowed.clone().map(move |vertex| {
            let (mut worth, chances) = (R::nothing(), &self.vertices[vertex]);
            row.iter().for_each(|one| worth.add_product(&one.factor.times(&chances[one.outcome]), &bounds[one.output]));
            (vertex, worth)
        })
    }
}

fn advance<R: Real>(moves: &[Move<R>], chances: &[R], cells: &mut [R]) {
    for one in moves {
        let moved = cells[one.left].times(&one.factor);
        cells[one.output].add_product(&moved, &chances[one.outcome]);
    }
}
