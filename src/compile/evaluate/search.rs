//! The least odds `x / y` over the vertices of the interval choices, where `x` and `y` are sums of final cells.
//!
//! Dinkelbach's method asks for values that make `x - odds * y` negative, until there are none. Each
//! such question is a branch and bound along the spine. Its bound lets nature pick a vertex for each
//! row on its own, and is exact wherever one vertex is best for all rows.

use itertools::Itertools;

use super::tape::Tape;
use super::weight::Real;
use crate::base::budget::Budget;
use crate::base::error::{Error, Result};
use crate::compile::labels::Labels;
use crate::compile::network::Draw;
use crate::ground::program::ChoiceId;

/// The halvings that place an outer bound, once the search has stopped at a limit.
const HALVINGS: usize = 24;

/// A constant plus some final cells.
pub struct Sum<'a, R> {
    pub constant: R,
    pub cells: &'a [u32],
}

pub struct Least<R> {
    /// `x` and `y` at the best values found. Nothing if `y` was 0 at all of them.
    pub odds: Option<[R; 2]>,
    /// The limit that stopped the search, with a lower bound on `x / (x + y)`.
    pub stopped: Option<(Error, f64)>,
}

/// A product of the spine: `output += left * factor`, times the probability of `outcome` if it is drawn.
struct Move<R> {
    left: usize,
    output: usize,
    factor: R,
    outcome: usize,
}

/// The moves of one join that draw the same choice, or none.
struct Level<'a, R> {
    vertices: &'a [Vec<R>],
    moves: Vec<Move<R>>,
}

/// One join of the spine.
struct Stage<'a, R> {
    output: std::ops::Range<usize>,
    levels: Vec<Level<'a, R>>,
}

pub struct Search<'a, R> {
    stages: Vec<Stage<'a, R>>,
    start: usize,
    cells: Vec<R>,
    /// For each cell of the spine, a lower bound on what a unit of its weight adds to the objective.
    bounds: Vec<R>,
    budget: &'a Budget,
}

/// The state of one branch and bound.
struct Pass<'a, R> {
    sums: &'a [Sum<'a, R>; 2],
    /// Only totals of the cells' share below this are of interest.
    target: R,
    best: Option<[R; 2]>,
    /// The stages that may still be entered once something has been found.
    allowance: u64,
}

impl<'a, R: Real> Search<'a, R> {
    /// `cells` holds the weights of everything off the spine. `vertex` fixes each choice that is not `free`.
    pub fn new(
        tape: &Tape,
        cells: Vec<R>,
        labels: &'a Labels,
        certain: &'a [Vec<R>],
        free: impl Fn(ChoiceId) -> bool,
        weight: impl Fn(Draw) -> R,
        budget: &'a Budget,
    ) -> Search<'a, R> {
        let (mut stages, mut start) = (Vec::new(), tape.steps.last().map_or(0, |step| step.output.start));
        for (number, step) in tape.steps.iter().enumerate().rev() {
            if step.output.start != start || step.output.is_empty() {
                continue;
            }
            start = step.left.start;
            let mut parts = vec![Vec::new(); step.right.len()];
            let leaf = tape.leaves.binary_search_by_key(&step.right.start, |leaf| leaf.0).ok();
            let terms = leaf.map_or(0..0, |leaf| tape.terms_of(leaf));
            if terms.clone().any(|term| tape.draws[term].iter().any(|draw| free(draw.choice))) {
                for term in terms {
                    let (drawn, fixed): (Vec<Draw>, Vec<Draw>) =
                        tape.draws[term].iter().partition(|draw| free(draw.choice));
                    let factor = fixed.into_iter().fold(R::unit(), |product, draw| product.times(&weight(draw)));
                    parts[(tape.terms[term] - step.right.start) as usize].push((drawn.first().copied(), factor));
                }
            } else {
                parts
                    .iter_mut()
                    .zip(step.right.clone())
                    .for_each(|(part, cell)| part.push((None, cells[cell as usize].clone())));
            }
            let moves = tape.products_of(number).iter().flat_map(|product| {
                parts[(product.right - step.right.start) as usize].iter().map(|(draw, factor)| {
                    let (left, output, factor) = (product.left as usize, product.output as usize, factor.clone());
                    (
                        draw.map(|draw| draw.choice),
                        Move { left, output, factor, outcome: draw.map_or(0, |draw| draw.outcome as usize) },
                    )
                })
            });
            let by_choice = moves.sorted_by_key(|(choice, _)| *choice).chunk_by(|(choice, _)| *choice);
            let levels = by_choice.into_iter().map(|(choice, moves)| Level {
                vertices: choice.map_or(certain, |choice| R::vertices(labels.of(choice))),
                moves: moves.map(|(_, one)| one).collect(),
            });
            stages
                .push(Stage { output: step.output.start as usize..step.output.end as usize, levels: levels.collect() });
        }
        stages.reverse();
        Search { stages, start: start as usize, bounds: vec![R::nothing(); cells.len()], cells, budget }
    }

    pub fn least(mut self, sums: &[Sum<R>; 2]) -> Least<R> {
        let mut odds: Option<[R; 2]> = None;
        let mut allowance = self.stages.len() as u64;
        while !self.stages.is_empty() && odds.as_ref().is_none_or(|[x, _]| !x.is_nothing()) {
            // Asking for slightly better odds keeps ties, which are many, from being searched.
            let slopes = odds.clone().map_or([R::nothing(), R::unit()], |[x, y]| [y, x.times(&R::tolerance())]);
            let mut pass = Pass { sums, target: self.relax(sums, &slopes), best: None, allowance };
            let ended = self.enter(0, &mut pass);
            let better = |[x, y]: &[R; 2]| odds.as_ref().is_none_or(|[old_x, old_y]| x.times(old_y) < old_x.times(y));
            let found = pass.best.filter(better);
            let improved = found.is_some();
            odds = found.or(odds);
            if let Err(limit) = ended {
                let inner = odds.as_ref().map_or(1.0, |[x, y]| x.share(y).value);
                return Least { odds, stopped: Some((limit, self.outer(sums, inner))) };
            }
            if !improved {
                break;
            }
            allowance = allowance.saturating_mul(2);
        }
        Least { odds, stopped: None }
    }

    /// Sets the bounds for the objective `slopes[0] * x - slopes[1] * y`, and returns the total of the
    /// cells below which it is negative.
    fn relax(&mut self, sums: &[Sum<R>; 2], slopes: &[R; 2]) -> R {
        self.bounds.fill(R::nothing());
        let mut constant = R::nothing();
        for (sum, slope) in sums.iter().zip([slopes[0].clone(), slopes[1].negated()]) {
            constant.add_product(&sum.constant, &slope);
            sum.cells.iter().for_each(|&cell| self.bounds[cell as usize].add(&slope));
        }
        for level in self.stages.iter().rev().flat_map(|stage| &stage.levels) {
            for moves in level.moves.chunk_by(|a, b| a.left == b.left) {
                let totals =
                    level.vertices.iter().map(|vertex| total(moves, vertex, |one| self.bounds[one.output].clone()));
                let least = totals.reduce(|a, b| if b < a { b } else { a }).unwrap_or_else(R::nothing);
                self.bounds[moves[0].left].add(&least);
            }
        }
        constant.negated()
    }

    /// The largest share, up to `inner`, that the bound alone proves to be no more than the least one.
    fn outer(&mut self, sums: &[Sum<R>; 2], inner: f64) -> f64 {
        let (mut proved, mut open) = (0.0, inner);
        for _ in 0..HALVINGS {
            let share = (proved + open) / 2.0;
            let target = self.relax(sums, &[R::from_f64(1.0 - share), R::from_f64(share)]);
            *(if self.bounds[self.start] >= target { &mut proved } else { &mut open }) = share;
        }
        proved * (1.0 - 1e-9)
    }

    /// Searches on from a stage whose left cells are known.
    fn enter(&mut self, stage: usize, pass: &mut Pass<R>) -> Result<()> {
        let Some(Stage { levels, .. }) = self.stages.get(stage) else {
            let value = |sum: &Sum<R>| {
                let mut value = sum.constant.clone();
                sum.cells.iter().for_each(|&cell| value.add(&self.cells[cell as usize]));
                value
            };
            pass.best = Some(pass.sums.each_ref().map(value));
            return Ok(());
        };
        if pass.best.is_some() {
            pass.allowance = pass.allowance.saturating_sub(1);
        }
        self.budget.check()?;
        self.budget.progress(|| "searching the interval values".to_owned());
        // For each level, what each vertex adds to the bound, the least first.
        let ranked = |level: &Level<R>| {
            let worth = |one: &Move<R>| self.cells[one.left].times(&self.bounds[one.output]);
            let reached = level.moves.iter().any(|one| !self.cells[one.left].is_nothing());
            let vertices = level.vertices.iter().take(if reached { usize::MAX } else { 1 });
            let totals = vertices.map(|vertex| total(&level.moves, vertex, worth)).enumerate();
            totals.sorted_by(|a, b| a.1.partial_cmp(&b.1).unwrap_or(std::cmp::Ordering::Equal)).collect_vec()
        };
        let ranked = levels.iter().map(ranked).collect_vec();
        let mut bound = R::nothing();
        ranked.iter().for_each(|totals| bound.add(&totals[0].1));
        self.branch(stage, &ranked, &mut Vec::new(), bound, pass)
    }

    /// Picks a vertex for each level of a stage. `bound` takes the best one for those not yet `picked`.
    fn branch(
        &mut self,
        stage: usize,
        ranked: &[Vec<(usize, R)>],
        picked: &mut Vec<usize>,
        bound: R,
        pass: &mut Pass<R>,
    ) -> Result<()> {
        if bound >= pass.target || pass.allowance == 0 {
            return Ok(());
        }
        let Some(totals) = ranked.get(picked.len()) else {
            let Stage { output, levels } = &self.stages[stage];
            self.cells[output.clone()].fill(R::nothing());
            for (level, &vertex) in levels.iter().zip(&*picked) {
                for one in &level.moves {
                    let moved = self.cells[one.left].times(&one.factor);
                    self.cells[one.output].add_product(&moved, &level.vertices[vertex][one.outcome]);
                }
            }
            if stage + 1 == self.stages.len() {
                // The bound is now the total itself. What comes later in this pass must clearly beat it.
                let margin = if bound < R::nothing() { bound.clone() } else { bound.negated() };
                pass.target = bound;
                pass.target.add_product(&margin, &R::from_f64(1.0 / f64::from(1 << 30)));
            }
            return self.enter(stage + 1, pass);
        };
        for (vertex, total) in totals {
            let mut regret = total.clone();
            regret.add(&totals[0].1.negated());
            regret.add(&bound);
            picked.push(*vertex);
            self.branch(stage, ranked, picked, regret, pass)?;
            picked.pop();
        }
        Ok(())
    }
}

fn total<R: Real>(moves: &[Move<R>], vertex: &[R], worth: impl Fn(&Move<R>) -> R) -> R {
    let mut total = R::nothing();
    moves.iter().for_each(|one| total.add_product(&one.factor.times(&vertex[one.outcome]), &worth(one)));
    total
}
