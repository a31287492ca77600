//! From diagrams over the choices to a tape. A row is what is left of a diagram once the choices above some
//! level are drawn. Each step draws one choice, so the steps are also the spine that the interval search needs.

use std::ops::Range;

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use super::levels::{Choice, Value};
use crate::base::diagram::{Bdd, BddManager};
use crate::compile::evaluate::tape::{Mark, Product, Tape};

pub struct Unfolding {
    pub tape: Tape,
    pub rows: Vec<Bdd>,
    pub cells: Range<u32>,
}

impl Unfolding {
    /// One row for each query, which is its probe.
    pub fn new(answers: &[Bdd]) -> Unfolding {
        let mut tape = Tape::default();
        for query in 0..answers.len() as u32 {
            tape.add_term(query, &[]);
            tape.marks.push(Mark { query, cell: query, holds: true });
        }
        let cells = tape.end_leaf(answers.len() as u32);
        let mut unfolding = Unfolding { tape, rows: answers.to_vec(), cells };
        // A step that draws nothing merges equal rows, and gives even a program without choices a spine.
        unfolding.tape.add_term(unfolding.tape.cells, &[]);
        unfolding.step(1, |row, _| row);
        unfolding
    }

    /// A choice that no row reads is passed over, since its probabilities sum to 1.
    pub fn draw(&mut self, diagrams: &BddManager, Choice { digits, values }: &Choice) {
        if self.rows.iter().all(|&row| diagrams.node(row).level >= digits.levels.end) {
            return;
        }
        for (Value { draws, .. }, cell) in values.iter().zip(self.tape.cells..) {
            draws.iter().for_each(|&draw| self.tape.add_term(cell, &[draw]));
        }
        self.step(digits.values, |row, value| digits.given(diagrams, row, value));
    }

    /// Joins the rows with a leaf whose terms were just added. Rows without a stable model are dropped.
    fn step(&mut self, values: u32, given: impl Fn(Bdd, u32) -> Bdd) {
        let leaf = self.tape.end_leaf(values);
        let mut rows = IndexSet::with_capacity_and_hasher(self.rows.len(), FxBuildHasher);
        for (&row, left) in self.rows.iter().zip(self.cells.clone()) {
            for (right, value) in leaf.clone().zip(0..) {
                let rest = given(row, value);
                if rest != Bdd::FALSE {
                    let output = self.tape.cells + rows.insert_full(rest).0 as u32;
                    self.tape.products.push(Product { left, right, output });
                }
            }
        }
        self.cells = self.tape.end_step(self.cells.clone(), leaf, rows.len() as u32);
        self.rows = rows.into_iter().collect();
    }
}
