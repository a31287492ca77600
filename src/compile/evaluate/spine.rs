//! The joins of a tape that take in the searched choices, with all other weights multiplied in.

use std::borrow::Cow;
use std::ops::Range;

use itertools::Itertools;

use super::region::Region;
use super::tape::Tape;
use super::weight::{Real, dot};
use crate::compile::labels::Labels;
use crate::compile::network::Draw;
use crate::ground::program::ChoiceId;

/// A product of the spine: `output += left * factor`, times the probability of `outcome`.
pub struct Move<R> {
    pub left: usize,
    pub output: usize,
    pub factor: R,
    pub outcome: usize,
}

/// The moves of one join that draw the same choice, ordered by their left cell.
pub struct Level<R> {
    /// The left cells of its join, and the first of its output.
    pub left: Range<usize>,
    pub output: usize,
    /// The single vertex `[1]` for moves that draw no choice.
    pub vertices: Vec<Vec<R>>,
    pub moves: Vec<Move<R>>,
    /// The vertices that this branch of the search allows.
    pub allowed: Range<usize>,
    /// Takes their place where they are too many. The one vertex is then the search's favourite.
    pub region: Option<Region>,
}

pub struct Spine<R> {
    /// From the start to the final cells.
    pub levels: Vec<Level<R>>,
    /// The cells at the start, with their weights.
    pub start: Vec<(usize, R)>,
    /// The factor by which all final weights are too large.
    pub scale: R,
}

impl<R: Real> Spine<R> {
    /// `cells` holds the weights of everything off the spine, and `weight` those of the choices that are not `free`.
    pub fn new(
        tape: &Tape,
        cells: &[R],
        labels: &Labels,
        free: impl Fn(ChoiceId) -> bool,
        weight: impl Fn(Draw) -> R,
    ) -> Spine<R> {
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
                let (left, output) = (step.left.start as usize..step.left.end as usize, step.output.start as usize);
                let region = choice.and_then(|choice| labels.of(choice).unlisted.clone()).map(Region::new);
                levels.push(Level {
                    region,
                    left,
                    output,
                    allowed: 0..vertices.len(),
                    vertices,
                    moves: moves.map(|(_, one)| one).collect(),
                });
            }
        }
        levels.reverse();
        let start = start.map(|cell| (cell as usize, cells[cell as usize].clone())).collect();
        Spine { levels, start, scale: R::unit() }.without_fractions()
    }

    /// Scales each join so that its numbers are whole. Then exact arithmetic has no divisors to take out.
    fn without_fractions(mut self) -> Spine<R> {
        self.scale = clear(self.start.iter_mut().map(|(_, weight)| weight).collect());
        for join in self.levels.chunk_by_mut(|a, b| a.left == b.left) {
            for level in join.iter_mut().filter(|level| level.region.is_none()) {
                let scale = clear(level.vertices.iter_mut().flatten().collect());
                level.moves.iter_mut().for_each(|one| one.factor = one.factor.over(&scale));
            }
            let factors = join.iter_mut().flat_map(|level| &mut level.moves).map(|one| &mut one.factor);
            self.scale = self.scale.times(&clear(factors.collect()));
        }
        self
    }
}

impl<R: Real> Level<R> {
    pub fn rows(&self) -> impl Iterator<Item = &[Move<R>]> {
        self.moves.chunk_by(|a, b| a.left == b.left)
    }

    /// The least that a unit of a row's weight adds to the bound.
    pub fn least(&self, row: &[Move<R>], bounds: &[R]) -> R {
        let Some(region) = &self.region else {
            return self.worths(row, bounds).map(|(_, worth)| worth).min_by(R::order).expect("a level allows a vertex");
        };
        let worths = by_outcome(region, row, bounds);
        dot(region.least(&worths).iter(), &worths)
    }

    /// Moves each row's weight on under its own best vertex. Returns how much the bound would rise if all
    /// rows took one vertex, for each that is allowed: the least first.
    pub fn regrets(&mut self, cells: &mut [R], bounds: &[R]) -> Vec<(usize, R)> {
        if let Some(region) = &self.region {
            let mut together = vec![R::nothing(); region.outcomes()];
            for one in &self.moves {
                together[one.outcome].add_product(&cells[one.left].times(&one.factor), &bounds[one.output]);
            }
            self.vertices = vec![region.least(&together)];
        }
        let mut regrets = self.allowed.clone().map(|vertex| (vertex, R::nothing())).collect_vec();
        for row in self.rows() {
            let best = match &self.region {
                Some(region) => Cow::Owned(region.least(&by_outcome(region, row, bounds))),
                None if regrets.len() == 1 => Cow::Borrowed(&self.vertices[regrets[0].0]),
                None => Cow::Borrowed(
                    &self.vertices[self.worths(row, bounds).min_by(|a, b| a.1.order(&b.1)).expect("a vertex").0],
                ),
            };
            if regrets.len() > 1 || self.region.is_some() {
                let least = worth(row, &best, bounds).negated();
                for ((_, regret), (_, mut worth)) in regrets.iter_mut().zip(self.worths(row, bounds)) {
                    worth.add(&least);
                    regret.add_product(&cells[row[0].left], &worth.magnitude());
                }
            }
            advance(row, &best, cells);
        }
        regrets.sort_by(|a, b| a.1.order(&b.1));
        regrets
    }

    /// The outcomes to which the best vertex of some row gives another probability than the favourite does.
    pub fn disputed<'a>(&'a self, region: &'a Region, bounds: &'a [R]) -> impl Iterator<Item = usize> {
        let best = self.rows().map(move |row| region.least(&by_outcome(region, row, bounds)));
        best.flat_map(move |best| (0..best.len()).filter(move |&outcome| best[outcome] != self.vertices[0][outcome]))
    }

    fn worths<'a>(&'a self, row: &'a [Move<R>], bounds: &'a [R]) -> impl Iterator<Item = (usize, R)> {
        self.allowed.clone().map(move |vertex| (vertex, worth(row, &self.vertices[vertex], bounds)))
    }
}

/// What a unit of a row's weight adds to the bound under one vertex.
fn worth<R: Real>(row: &[Move<R>], chances: &[R], bounds: &[R]) -> R {
    let mut worth = R::nothing();
    row.iter().for_each(|one| worth.add_product(&one.factor.times(&chances[one.outcome]), &bounds[one.output]));
    worth
}

/// The same under each sure outcome.
fn by_outcome<R: Real>(region: &Region, row: &[Move<R>], bounds: &[R]) -> Vec<R> {
    let mut worths = vec![R::nothing(); region.outcomes()];
    row.iter().for_each(|one| worths[one.outcome].add_product(&one.factor, &bounds[one.output]));
    worths
}

/// Multiplies numbers by their common denominator, and returns that.
fn clear<R: Real>(numbers: Vec<&mut R>) -> R {
    let common = R::denominator(numbers.iter().map(|number| &**number));
    numbers.into_iter().for_each(|number| *number = number.times(&common));
    common
}

/// Moves weight from left cells to output cells under one vertex.
pub fn advance<R: Real>(moves: &[Move<R>], chances: &[R], cells: &mut [R]) {
    for one in moves {
        let moved = cells[one.left].times(&one.factor);
        cells[one.output].add_product(&moved, &chances[one.outcome]);
    }
}
