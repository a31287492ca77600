//! Arithmetic circuits: sums and products over the probabilities of outcomes, in any semiring.
//!
//! The nodes come in tables. A node of a *leaf* table is a sum of terms, and a term is a product of outcomes'
//! probabilities. A *layer* joins two tables: each of its nodes is a sum of products of one node from each. Every
//! table is read by one layer. For `0.3::a. 0.6::b. q :- a. q :- b.` the circuit is
//!
//! ```text
//! leaves:  n0 = P(a)   n1 = P(not a)        n2 = P(b)   n3 = P(not b)
//! layer:   n4 = n0·n2 + n0·n3 + n1·n2       n5 = n1·n3
//! ```
//!
//! where n4 is the mass of `q`. The circuit holds no number, so it can be evaluated under any probabilities. It need
//! not be smooth: a choice that nothing reads may be left out, since its probabilities sum to 1.

mod random_point;
mod residue;
mod semiring;
mod wide;

use std::ops::Range;

use num_bigint::BigInt;

pub use self::random_point::RandomPoint;
pub use self::residue::Residue;
pub use self::semiring::{Real, Semiring, dot};
pub use self::wide::Wide;
use crate::base::budget::Budget;
use crate::base::error::{Error, Result};
use crate::base::graph::Csr;
use crate::base::term::Rational;
use crate::ground::program::ChoiceId;

/// The products between two checks of the budget.
const STRIDE: usize = 1 << 12;

/// An outcome of a choice. Its probability is an input of the circuit.
#[derive(Clone, Copy, Debug)]
pub struct Draw {
    pub choice: ChoiceId,
    pub outcome: u32,
}

/// `output += left * right`, on nodes.
#[derive(Clone, Copy)]
pub struct Product {
    pub left: u32,
    pub right: u32,
    pub output: u32,
}

/// One join: the nodes of its tables, and where its products end. They are ordered by their left node.
pub struct Layer {
    pub left: Range<u32>,
    pub right: Range<u32>,
    pub output: Range<u32>,
    pub end: usize,
}

/// A leaf node that belongs to one query. Setting it to zero removes the total choices that pass through it.
#[derive(Clone, Copy)]
pub struct Indicator {
    pub query: u32,
    pub node: u32,
    /// False for the nodes of a marginal in which the query fails.
    pub holds: bool,
}

#[derive(Default)]
pub struct ArithmeticCircuit {
    /// The number of nodes.
    pub nodes: u32,
    /// The node that each term adds to.
    pub terms: Vec<u32>,
    /// The outcomes that each term multiplies.
    pub draws: Csr<Draw>,
    /// Where the nodes of each leaf table start, and where its terms end.
    pub leaves: Vec<(u32, usize)>,
    pub indicators: Vec<Indicator>,
    pub products: Vec<Product>,
    pub layers: Vec<Layer>,
}

impl ArithmeticCircuit {
    pub fn add_term(&mut self, node: u32, draws: &[Draw]) {
        self.terms.push(node);
        self.draws.push(draws.iter().copied());
    }

    /// Numbers the nodes of the leaf table whose terms were added last.
    pub fn end_leaf(&mut self, nodes: u32) -> Range<u32> {
        self.leaves.push((self.nodes, self.terms.len()));
        self.nodes += nodes;
        self.nodes - nodes..self.nodes
    }

    /// Numbers the nodes of the layer whose products were added last.
    pub fn end_layer(&mut self, left: Range<u32>, right: Range<u32>, nodes: u32) -> Range<u32> {
        let output = self.nodes..self.nodes + nodes;
        self.nodes = output.end;
        self.layers.push(Layer { left, right, output: output.clone(), end: self.products.len() });
        output
    }

    /// Fails if this many more nodes could not be numbered.
    pub fn check_room(&self, nodes: usize) -> Result<()> {
        if self.nodes as usize + nodes > 1 << 31 {
            return Err(Error::limit("the tables have more than the limit of 2^31 rows"));
        }
        Ok(())
    }

    /// The memory that it takes to hold the circuit and to evaluate it.
    pub fn bytes(&self) -> u64 {
        12 * self.products.len() as u64 + 32 * u64::from(self.nodes)
    }

    /// A bound on the relative error of a ratio of two nodes in floats, also where a search found it.
    /// No value is negative, so each operation adds at most one rounding to it.
    pub fn rounding(&self) -> f64 {
        let operations = self.products.len() + self.terms.len() + self.draws.items();
        1e-9 + 128.0 * f64::EPSILON * operations as f64
    }

    pub fn terms_of(&self, leaf: usize) -> Range<usize> {
        leaf.checked_sub(1).map_or(0, |before| self.leaves[before].1)..self.leaves[leaf].1
    }

    pub fn products_of(&self, layer: usize) -> &[Product] {
        &self.products[layer.checked_sub(1).map_or(0, |before| self.layers[before].end)..self.layers[layer].end]
    }

    /// A value for each node: that of the leaves under these probabilities, and zero in the layers.
    pub fn inputs<S: Semiring>(&self, probability: impl Fn(Draw) -> S) -> Vec<S> {
        let mut values = vec![S::zero(); self.nodes as usize];
        for (&node, draws) in self.terms.iter().zip(self.draws.iter()) {
            let term = draws.iter().map(|&draw| probability(draw)).reduce(|product, next| product.times(&next));
            values[node as usize].add(&term.unwrap_or_else(S::one));
        }
        values
    }

    /// The same scaled to integers, which need no reducing, and the common denominator of the last layer.
    pub fn integer_inputs(&self, probability: impl Fn(Draw) -> Rational) -> (Vec<BigInt>, BigInt) {
        let (mut values, mut scale) = (vec![BigInt::zero(); self.nodes as usize], BigInt::one());
        for leaf in 0..self.leaves.len() {
            let term = |term: usize| self.draws[term].iter().map(|&draw| probability(draw)).product();
            let terms: Vec<Rational> = self.terms_of(leaf).map(term).collect();
            let common = Rational::denominator(terms.iter()).to_integer();
            for (position, term) in self.terms_of(leaf).zip(terms) {
                values[self.terms[position] as usize] += term.numer() * (&common / term.denom());
            }
            scale *= common;
        }
        (values, scale)
    }

    /// Sets some indicators to zero.
    pub fn switch_off<S: Semiring>(&self, values: &mut [S], is_off: impl Fn(&Indicator) -> bool) {
        self.indicators.iter().filter(|one| is_off(one)).for_each(|one| values[one.node as usize] = S::zero());
    }

    /// Computes the values of every layer.
    pub fn forward<S: Semiring>(&self, values: &mut [S], budget: &Budget) -> Result<()> {
        multiply(&self.products, values, budget)
    }

    /// Computes the values of the last layer, and frees the others on the way, since integers grow with every layer.
    pub fn forward_to_roots<S: Semiring>(&self, values: &mut [S], budget: &Budget) -> Result<()> {
        let mut done = 0;
        for layers in self.layers.chunks(16) {
            let end = layers[layers.len() - 1].end;
            multiply(&self.products[std::mem::replace(&mut done, end)..end], values, budget)?;
            for operand in layers.iter().flat_map(|layer| [&layer.left, &layer.right]) {
                values[operand.start as usize..operand.end as usize].fill(S::zero());
            }
        }
        Ok(())
    }

    /// The derivative of the sum of `roots` by each node, in one backward pass over the values of a forward pass.
    pub fn adjoints<S: Semiring>(&self, values: &[S], roots: &[u32], budget: &Budget) -> Result<Vec<S>> {
        let mut adjoints = vec![S::zero(); values.len()];
        roots.iter().for_each(|&node| adjoints[node as usize] = S::one());
        for products in self.products.chunks(STRIDE).rev() {
            budget.check()?;
            for &Product { left, right, output } in products.iter().rev() {
                let (operands, outputs) = adjoints.split_at_mut(output as usize);
                operands[left as usize].add_product(&outputs[0], &values[right as usize]);
                operands[right as usize].add_product(&outputs[0], &values[left as usize]);
            }
        }
        Ok(adjoints)
    }

    /// For each query, the mass that reaches `roots` through its failing and through its holding indicators.
    /// The sum is linear in each indicator, so that mass is the indicator's value times its adjoint.
    pub fn by_indicator<S: Semiring>(
        &self,
        values: &[S],
        roots: &[u32],
        queries: usize,
        budget: &Budget,
    ) -> Result<Vec<[S; 2]>> {
        let mut masses = vec![[S::zero(), S::zero()]; queries];
        if roots.is_empty() {
            return Ok(masses);
        }
        let adjoints = self.adjoints(values, roots, budget)?;
        for &Indicator { query, node, holds } in &self.indicators {
            masses[query as usize][usize::from(holds)].add_product(&adjoints[node as usize], &values[node as usize]);
        }
        Ok(masses)
    }
}

fn multiply<S: Semiring>(products: &[Product], values: &mut [S], budget: &Budget) -> Result<()> {
    for products in products.chunks(STRIDE) {
        budget.check()?;
        for &Product { left, right, output } in products {
            let (operands, outputs) = values.split_at_mut(output as usize);
            outputs[0].add_product(&operands[left as usize], &operands[right as usize]);
        }
    }
    Ok(())
}

/// The sum of some nodes' values.
pub fn total<S: Semiring>(values: &[S], nodes: &[u32]) -> S {
    S::sum(nodes.iter().map(|&node| &values[node as usize]))
}
