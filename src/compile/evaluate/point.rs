//! Deciding without rounding whether every total choice has a stable model.
//!
//! The mass of the total choices that have one is a polynomial in the probabilities, and it is the
//! constant 1 exactly when all have. At a random point modulo a prime near 2^61, any other polynomial
//! of degree n gives 1 with a chance of at most n / 2^61.

use itertools::Itertools;
use rand::{RngExt, SeedableRng};
use rustc_hash::FxHashMap;

use super::tape::Tape;
use super::weight::{Residue, Weight};
use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::compile::labels::{Labels, Polytope};
use crate::compile::network::Draw;
use crate::ground::program::ChoiceId;

/// Random weights for the outcomes of each choice of a tape, which sum to 1 over its possible outcomes.
#[derive(Clone)]
pub struct Point(pub FxHashMap<ChoiceId, Vec<Residue>>);

impl Point {
    pub fn new(tape: &Tape, labels: &Labels) -> Point {
        let mut random = rand_xoshiro::Xoshiro256PlusPlus::seed_from_u64(0);
        let mut weights = |polytope: &Polytope| {
            let (mut weights, possible) =
                (vec![Residue::nothing(); polytope.exact[0].len()], polytope.support().collect_vec());
            weights[possible[0]] = Residue::unit();
            for &outcome in &possible[1..] {
                weights[outcome] = Residue::new(random.random());
                weights[possible[0]] = weights[possible[0]].minus(weights[outcome]);
            }
            weights
        };
        let choices = tape.draws.iter().flatten().map(|draw| draw.choice).unique();
        Point(choices.map(|choice| (choice, weights(labels.of(choice)))).collect())
    }

    pub fn evaluate(&self, tape: &Tape, budget: &Budget) -> Result<Vec<Residue>> {
        let mut cells = tape.inputs(|draw| self.weight(draw));
        tape.forward(&mut cells, budget)?;
        Ok(cells)
    }

    pub fn weight(&self, draw: Draw) -> Residue {
        self.0[&draw.choice][draw.outcome as usize]
    }

    pub fn fix(&mut self, choice: ChoiceId, outcome: usize) {
        for (other, weight) in self.0.get_mut(&choice).into_iter().flatten().enumerate() {
            *weight = Residue::new((other == outcome).into());
        }
    }
}
