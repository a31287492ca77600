//! Deciding without rounding whether every total choice has a stable model.
//!
//! The mass of the total choices that have one is a polynomial in the probabilities, and it is the
//! constant 1 exactly when all have. At a random point modulo a prime near 2^61, any other polynomial
//! of degree n gives 1 with a chance of at most n / 2^61 (the Schwartz-Zippel lemma).

use itertools::Itertools;
use rand::{RngExt, SeedableRng};
use rustc_hash::FxHashMap;

use super::{ArithmeticCircuit, Draw, Residue, Semiring};
use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::compile::parameters::{Parameters, Vertices};
use crate::ground::program::ChoiceId;

/// Random weights for the outcomes of each choice of a circuit, which sum to 1 over its possible outcomes.
#[derive(Clone)]
pub struct RandomPoint(pub FxHashMap<ChoiceId, Vec<Residue>>);

impl RandomPoint {
    pub fn new(circuit: &ArithmeticCircuit, parameters: &Parameters) -> RandomPoint {
        let mut random = rand_xoshiro::Xoshiro256PlusPlus::seed_from_u64(0);
        let mut weights = |vertices: &Vertices| {
            let (mut weights, possible) =
                (vec![Residue::zero(); vertices.outcomes()], vertices.support().collect_vec());
            weights[possible[0]] = Residue::one();
            for &outcome in &possible[1..] {
                weights[outcome] = Residue::new(random.random());
                weights[possible[0]] = weights[possible[0]].minus(weights[outcome]);
            }
            weights
        };
        let choices = circuit.draws.iter().flatten().map(|draw| draw.choice).unique();
        RandomPoint(choices.map(|choice| (choice, weights(parameters.of(choice)))).collect())
    }

    pub fn evaluate(&self, circuit: &ArithmeticCircuit, budget: &Budget) -> Result<Vec<Residue>> {
        let mut values = circuit.inputs(|draw| self.weight(draw));
        circuit.forward(&mut values, budget)?;
        Ok(values)
    }

    pub fn weight(&self, draw: Draw) -> Residue {
        self.0[&draw.choice][draw.outcome as usize]
    }

    /// Makes one outcome of a choice certain.
    pub fn fix(&mut self, choice: ChoiceId, outcome: usize) {
        for (other, weight) in self.0.get_mut(&choice).into_iter().flatten().enumerate() {
            *weight = Residue::new((other == outcome).into());
        }
    }
}
