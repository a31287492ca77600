//! The multiply-adds of an elimination. Each row of each table has a cell, which holds its weight.

use std::ops::Range;

use num_bigint::BigInt;

use super::weight::{Real, Weight};
use crate::base::budget::Budget;
use crate::base::error::{Error, Result};
use crate::base::graph::Csr;
use crate::base::term::Rational;
use crate::compile::network::Draw;

/// The products between two looks at the limits.
const STRIDE: usize = 1 << 12;

/// `output += left * right`.
#[derive(Clone, Copy)]
pub struct Product {
    pub left: u32,
    pub right: u32,
    pub output: u32,
}

/// One join: the cells of its tables, and where its products end. They are ordered by their left cell.
pub struct Step {
    pub left: Range<u32>,
    pub right: Range<u32>,
    pub output: Range<u32>,
    pub end: usize,
}

/// A cell of a query's factor: one in which its probe is active, or any of its marginal.
#[derive(Clone, Copy)]
pub struct Mark {
    pub query: u32,
    pub cell: u32,
    /// False for the cells of a marginal in which the query fails.
    pub holds: bool,
}

#[derive(Default)]
pub struct Tape {
    pub cells: u32,
    /// The cell that each term adds to. A term is the product of its draws.
    pub terms: Vec<u32>,
    pub draws: Csr<Draw>,
    /// Where the cells of each factor start, and where its terms end.
    pub leaves: Vec<(u32, usize)>,
    pub marks: Vec<Mark>,
    pub products: Vec<Product>,
    pub steps: Vec<Step>,
}

impl Tape {
    pub fn add_term(&mut self, cell: u32, draws: &[Draw]) {
        self.terms.push(cell);
        self.draws.push(draws.iter().copied());
    }

    /// Gives out the cells of the leaf whose terms were added last.
    pub fn end_leaf(&mut self, cells: u32) -> Range<u32> {
        self.leaves.push((self.cells, self.terms.len()));
        self.cells += cells;
        self.cells - cells..self.cells
    }

    /// Gives out the cells of the join whose products were added last.
    pub fn end_step(&mut self, left: Range<u32>, right: Range<u32>, cells: u32) -> Range<u32> {
        let output = self.cells..self.cells + cells;
        self.cells = output.end;
        self.steps.push(Step { left, right, output: output.clone(), end: self.products.len() });
        output
    }

    /// Refuses this many more rows, if their cells could not be numbered.
    pub fn check_room(&self, rows: usize) -> Result<()> {
        if self.cells as usize + rows > 1 << 31 {
            return Err(Error::limit("the tables have more than the limit of 2^31 rows"));
        }
        Ok(())
    }

    /// What it takes to hold the tape and to evaluate it.
    pub fn bytes(&self) -> u64 {
        12 * self.products.len() as u64 + 32 * u64::from(self.cells)
    }

    pub fn terms_of(&self, leaf: usize) -> Range<usize> {
        leaf.checked_sub(1).map_or(0, |before| self.leaves[before].1)..self.leaves[leaf].1
    }

    pub fn products_of(&self, step: usize) -> &[Product] {
        &self.products[step.checked_sub(1).map_or(0, |before| self.steps[before].end)..self.steps[step].end]
    }

    /// The cells before any join, under these weights of the draws.
    pub fn inputs<W: Weight>(&self, weight: impl Fn(Draw) -> W) -> Vec<W> {
        let mut cells = vec![W::nothing(); self.cells as usize];
        for (&cell, draws) in self.terms.iter().zip(self.draws.iter()) {
            let term = draws.iter().map(|&draw| weight(draw)).reduce(|product, next| product.times(&next));
            cells[cell as usize].add(&term.unwrap_or_else(W::unit));
        }
        cells
    }

    /// The same in whole numbers, which need no common divisors taken out, with the denominator of every final cell.
    pub fn whole_inputs(&self, weight: impl Fn(Draw) -> Rational) -> (Vec<BigInt>, BigInt) {
        let (mut cells, mut scale) = (vec![BigInt::nothing(); self.cells as usize], BigInt::unit());
        for leaf in 0..self.leaves.len() {
            let term = |term: usize| self.draws[term].iter().map(|&draw| weight(draw)).product();
            let terms: Vec<Rational> = self.terms_of(leaf).map(term).collect();
            let common = Rational::denominator(terms.iter()).to_integer();
            for (position, term) in self.terms_of(leaf).zip(terms) {
                cells[self.terms[position] as usize] += term.numer() * (&common / term.denom());
            }
            scale *= common;
        }
        (cells, scale)
    }

    /// Takes all weight from some marked cells.
    pub fn empty<W: Weight>(&self, cells: &mut [W], is_emptied: impl Fn(&Mark) -> bool) {
        self.marks.iter().filter(|mark| is_emptied(mark)).for_each(|mark| cells[mark.cell as usize] = W::nothing());
    }

    /// Fills in the cells of every join.
    pub fn forward<W: Weight>(&self, cells: &mut [W], budget: &Budget) -> Result<()> {
        multiply(&self.products, cells, budget)
    }

    /// Fills in the final cells, and empties the others on the way, since whole numbers grow with every join.
    pub fn drain<W: Weight>(&self, cells: &mut [W], budget: &Budget) -> Result<()> {
        let mut done = 0;
        for steps in self.steps.chunks(16) {
            let end = steps[steps.len() - 1].end;
            multiply(&self.products[std::mem::replace(&mut done, end)..end], cells, budget)?;
            for operand in steps.iter().flat_map(|step| [&step.left, &step.right]) {
                cells[operand.start as usize..operand.end as usize].fill(W::nothing());
            }
        }
        Ok(())
    }

    /// The derivative of the total of the final cells in `sum` by each cell.
    pub fn slopes<W: Weight>(&self, cells: &[W], sum: &[u32], budget: &Budget) -> Result<Vec<W>> {
        let mut slopes = vec![W::nothing(); cells.len()];
        sum.iter().for_each(|&cell| slopes[cell as usize] = W::unit());
        for products in self.products.chunks(STRIDE).rev() {
            budget.check()?;
            for &Product { left, right, output } in products.iter().rev() {
                let (operands, outputs) = slopes.split_at_mut(output as usize);
                operands[left as usize].add_product(&outputs[0], &cells[right as usize]);
                operands[right as usize].add_product(&outputs[0], &cells[left as usize]);
            }
        }
        Ok(slopes)
    }

    /// For each query, the weight that reaches the final cells in `sum` through its failing and its holding marks.
    /// That is a derivative of the sum, so one backward pass gives it for all of them.
    pub fn by_mark<W: Weight>(&self, cells: &[W], sum: &[u32], queries: usize, budget: &Budget) -> Result<Vec<[W; 2]>> {
        let mut totals = vec![[W::nothing(), W::nothing()]; queries];
        if sum.is_empty() {
            return Ok(totals);
        }
        let slopes = self.slopes(cells, sum, budget)?;
        for &Mark { query, cell, holds } in &self.marks {
            totals[query as usize][usize::from(holds)].add_product(&slopes[cell as usize], &cells[cell as usize]);
        }
        Ok(totals)
    }
}

fn multiply<W: Weight>(products: &[Product], cells: &mut [W], budget: &Budget) -> Result<()> {
    for products in products.chunks(STRIDE) {
        budget.check()?;
        for &Product { left, right, output } in products {
            let (operands, outputs) = cells.split_at_mut(output as usize);
            outputs[0].add_product(&operands[left as usize], &operands[right as usize]);
        }
    }
    Ok(())
}

/// The total of some cells.
pub fn total<W: Weight>(cells: &[W], sum: &[u32]) -> W {
    W::sum(sum.iter().map(|&cell| &cells[cell as usize]))
}
