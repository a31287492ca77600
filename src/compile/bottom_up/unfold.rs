//! From diagrams over the choices to an arithmetic circuit. A row is the cofactor of a diagram once the choices above
//! some level are drawn. Each layer draws one choice, so the layers are also the spine that the interval search needs.

use std::ops::Range;

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use super::levels::{EncodedChoice, OutcomeClass};
use crate::base::diagram::{Bdd, BddManager};
use crate::compile::arithmetic::{ArithmeticCircuit, Indicator, Product};

pub struct Unfolding {
    pub circuit: ArithmeticCircuit,
    pub rows: Vec<Bdd>,
    pub nodes: Range<u32>,
}

impl Unfolding {
    /// One row for each query, which is its indicator.
    pub fn new(answers: &[Bdd]) -> Unfolding {
        let mut circuit = ArithmeticCircuit::default();
        for query in 0..answers.len() as u32 {
            circuit.add_term(query, &[]);
            circuit.indicators.push(Indicator { query, node: query, holds: true });
        }
        let nodes = circuit.end_leaf(answers.len() as u32);
        let mut unfolding = Unfolding { circuit, rows: answers.to_vec(), nodes };
        // A layer that draws nothing merges equal rows, and gives even a program without choices a spine.
        unfolding.circuit.add_term(unfolding.circuit.nodes, &[]);
        unfolding.add_layer(1, |row, _| row);
        unfolding
    }

    /// A choice that no row reads is left out, since its probabilities sum to 1.
    pub fn draw(&mut self, diagrams: &BddManager, EncodedChoice { digits, values }: &EncodedChoice) {
        if self.rows.iter().all(|&row| diagrams.node(row).level >= digits.levels.end) {
            return;
        }
        for (OutcomeClass { draws, .. }, node) in values.iter().zip(self.circuit.nodes..) {
            draws.iter().for_each(|&draw| self.circuit.add_term(node, &[draw]));
        }
        self.add_layer(digits.values, |row, value| digits.given(diagrams, row, value));
    }

    /// Joins the rows with a leaf whose terms were just added. Rows without a stable model are dropped.
    fn add_layer(&mut self, values: u32, given: impl Fn(Bdd, u32) -> Bdd) {
        let leaf = self.circuit.end_leaf(values);
        let mut rows = IndexSet::with_capacity_and_hasher(self.rows.len(), FxBuildHasher);
        for (&row, left) in self.rows.iter().zip(self.nodes.clone()) {
            for (right, value) in leaf.clone().zip(0..) {
                let rest = given(row, value);
                if rest != Bdd::FALSE {
                    let output = self.circuit.nodes + rows.insert_full(rest).0 as u32;
                    self.circuit.products.push(Product { left, right, output });
                }
            }
        }
        self.nodes = self.circuit.end_layer(self.nodes.clone(), leaf, rows.len() as u32);
        self.rows = rows.into_iter().collect();
    }
}
