//! The values of a Markov chain, by eliminating one unknown at a time.
//!
//! Masses are only added, multiplied and divided (Grassmann, Taksar and Heyman, 1985), so they keep nearly every
//! digit however slowly the chain mixes. The unknown that can add the fewest entries goes first (Markowitz's rule).

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::mem::take;

use num_traits::{NumAssignRef, NumRef};

use crate::base::budget::Budget;
use crate::base::error::Result;

/// The place of an unknown that the row at hand does not name.
const ABSENT: u32 = u32::MAX;
/// Each time so many entries have been added, there must be memory for as many again.
const ENTRIES_BETWEEN_LOOKS: usize = 1 << 20;
const ENTRY_BYTES: usize = 64;

pub trait Number: NumRef + NumAssignRef + Clone + Default {
    /// Whether a mass is 0, or so small that it has lost digits.
    fn is_faint(&self) -> bool;

    /// About how many operations on floats one on this number takes.
    fn cost(&self) -> usize;
}

impl Number for f64 {
    fn is_faint(&self) -> bool {
        *self <= 1e-290
    }

    fn cost(&self) -> usize {
        1
    }
}

/// `value = (gain + Σ mass · next value) / (exit + Σ mass)`, for each of `K` gains.
#[derive(Clone)]
pub struct Equation<T, const K: usize> {
    pub gains: [T; K],
    /// The mass that leaves the chain.
    pub exit: T,
    /// Unknowns and their masses. They may repeat, and the equation's own may be among them.
    pub rest: Vec<(u32, T)>,
}

/// The values of each unknown. There are none if they take more than `work`, from which the work done is taken, if
/// the memory is short, or if some unknown cannot leave the chain.
pub fn solve<T: Number, const K: usize>(
    equations: Vec<Equation<T, K>>,
    work: &mut usize,
    budget: &Budget,
) -> Result<Option<Vec<[T; K]>>> {
    let mut chain = Chain::new(equations);
    let Some(order) = chain.eliminate_all(work, budget)? else { return Ok(None) };
    let mut values: Vec<[T; K]> = chain.rows.iter().map(|row| row.gains.clone()).collect();
    for unknown in order.into_iter().rev().map(|unknown| unknown as usize) {
        for (next, mass) in &chain.rows[unknown].rest {
            let later = values[*next as usize].clone();
            values[unknown].iter_mut().zip(later).for_each(|(value, later)| *value += later * mass);
        }
    }
    Ok(Some(values))
}

struct Chain<T, const K: usize> {
    /// No row names its own unknown, or another one twice.
    rows: Vec<Equation<T, K>>,
    /// The rows that name each unknown, eliminated ones included, and how many of them are left.
    sources: Vec<Vec<u32>>,
    entering: Vec<usize>,
    is_eliminated: Vec<bool>,
    /// Where each unknown stands in the row at hand.
    places: Vec<u32>,
    /// The entries that were added since the last look at the memory.
    added: usize,
}

impl<T: Number, const K: usize> Chain<T, K> {
    fn new(mut rows: Vec<Equation<T, K>>) -> Chain<T, K> {
        let mut sources = vec![Vec::new(); rows.len()];
        for (source, row) in (0..).zip(&mut rows) {
            // The mass that returns is dropped: dividing by what is left accounts for it.
            row.rest.retain(|&(next, _)| next != source);
            row.rest.sort_by_key(|&(next, _)| next);
            row.rest.dedup_by(|(next, mass), (kept, sum)| (next == kept).then(|| *sum += &*mass).is_some());
            row.rest.iter().for_each(|&(next, _)| sources[next as usize].push(source));
        }
        let (entering, count) = (sources.iter().map(Vec::len).collect(), rows.len());
        Chain { rows, sources, entering, is_eliminated: vec![false; count], places: vec![ABSENT; count], added: 0 }
    }

    /// The most entries that eliminating an unknown adds.
    fn fill(&self, unknown: u32) -> usize {
        self.entering[unknown as usize] * self.rows[unknown as usize].rest.len()
    }

    /// Gives the order of elimination. Each row then names only unknowns that come later in it.
    fn eliminate_all(&mut self, work: &mut usize, budget: &Budget) -> Result<Option<Vec<u32>>> {
        let unknowns = 0..self.rows.len() as u32;
        let mut queue: BinaryHeap<_> = unknowns.map(|unknown| Reverse((self.fill(unknown), unknown))).collect();
        let mut order = Vec::with_capacity(self.rows.len());
        while let Some(Reverse((fill, unknown))) = queue.pop() {
            if fill < self.fill(unknown) {
                queue.push(Reverse((self.fill(unknown), unknown)));
                continue;
            }
            if order.len() % 32 == 0 {
                budget.check()?;
            }
            match self.eliminate(unknown).and_then(|spent| work.checked_sub(spent)) {
                Some(left) if self.has_room(budget) => *work = left,
                _ => return Ok(None),
            }
            order.push(unknown);
        }
        Ok(Some(order))
    }

    fn has_room(&mut self, budget: &Budget) -> bool {
        self.added < ENTRIES_BETWEEN_LOOKS || (take(&mut self.added) * ENTRY_BYTES) as u64 <= budget.free_memory()
    }

    /// Writes an unknown's row into those that name it, and gives the work done.
    fn eliminate(&mut self, unknown: u32) -> Option<usize> {
        let row = &mut self.rows[unknown as usize];
        let total = row.rest.iter().fold(row.exit.clone(), |sum, (_, mass)| sum + mass);
        if total.is_faint() {
            return None;
        }
        let masses = row.rest.iter_mut().map(|(_, mass)| mass);
        masses.chain(&mut row.gains).chain([&mut row.exit]).for_each(|mass| *mass /= &total);
        let row = Equation { rest: take(&mut row.rest), ..row.clone() };
        self.is_eliminated[unknown as usize] = true;
        for (place, &(next, _)) in (0..).zip(&row.rest) {
            self.places[next as usize] = place;
            self.entering[next as usize] -= 1;
        }
        let (mut spent, mut last_source) = (1, vec![ABSENT; row.rest.len()]);
        for source in take(&mut self.sources[unknown as usize]) {
            if !self.is_eliminated[source as usize] {
                spent += self.substitute(unknown, &row, source, &mut last_source);
            }
        }
        row.rest.iter().for_each(|&(next, _)| self.places[next as usize] = ABSENT);
        self.rows[unknown as usize] = row;
        Some(spent * total.cost())
    }

    /// Puts `row` in the place of `unknown` in the row of `source`. `last_source` is the last row in which each of
    /// its entries met one of the same unknown.
    fn substitute(&mut self, unknown: u32, row: &Equation<T, K>, source: u32, last_source: &mut [u32]) -> usize {
        let into = &mut self.rows[source as usize];
        let found = into.rest.iter().position(|&(next, _)| next == unknown);
        let (_, share) = into.rest.swap_remove(found.expect("a source names the unknown"));
        for (next, sum) in &mut into.rest {
            let place = self.places[*next as usize] as usize;
            if let Some((_, mass)) = row.rest.get(place) {
                *sum += share.clone() * mass;
                last_source[place] = source;
            }
        }
        for ((next, mass), &met) in row.rest.iter().zip(&*last_source) {
            if met != source && *next != source {
                into.rest.push((*next, share.clone() * mass));
                self.sources[*next as usize].push(source);
                self.entering[*next as usize] += 1;
                self.added += 1;
            }
        }
        into.gains.iter_mut().zip(&row.gains).for_each(|(sum, gain)| *sum += share.clone() * gain);
        into.exit += share * &row.exit;
        into.rest.len() + 1
    }
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::testing::cases;

    #[test]
    fn values_satisfy_their_equations() {
        for (seed, mut random) in cases(50) {
            let equation = |_| Equation {
                gains: [random.random_range(-1.0..1.0)],
                exit: random.random_range(1e-3..0.1),
                rest: (0..random.random_range(0..5)).map(|_| (random.random_range(0..20), random.random())).collect(),
            };
            let equations: Vec<Equation<f64, 1>> = (0..20).map(equation).collect();
            let values = solve(equations.clone(), &mut 100_000, &Budget::unlimited()).unwrap().unwrap();
            for (Equation { gains: [gain], exit, rest }, [value]) in equations.iter().zip(&values) {
                let flow: f64 = rest.iter().map(|&(next, mass)| mass * (values[next as usize][0] - value)).sum();
                assert!((gain + flow - exit * value).abs() < 1e-10, "seed {seed}");
            }
            assert!(solve(equations, &mut 10, &Budget::unlimited()).unwrap().is_none());
        }
    }
}
