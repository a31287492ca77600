//! By how much a vector can pass a set of others: the value of a matrix game.
//!
//! One player picks a belief, and the other a convex combination of the set. Against (4, 0) and (0, 4), the vector (3,
//! 3) gains 1 at the belief (0.5, 0.5), and their mean (2, 2) shows that it gains no more anywhere. The combination
//! proves the bound by plain arithmetic, so the bound holds whatever rounding did to the linear program.

use crate::pomdp::belief::{Weights, argmax, mass};
use crate::pomdp::simplex::{Packing, pack};

pub struct Excess {
    /// At no belief does the vector pass the best of the others by more.
    pub bound: f64,
    /// Weights at which it passes them most.
    pub witness: Vec<f64>,
}

/// There must be some `others`.
pub fn excess(vector: &[f64], others: &[&[f64]]) -> Excess {
    let dimension = vector.len();
    let margin = |at: usize, other: usize| vector[at] - others[other][at];
    let margins = itertools::iproduct!(0..dimension, 0..others.len()).map(|(at, other)| margin(at, other).abs());
    let scale = margins.fold(f64::MIN_POSITIVE, f64::max);
    // With payoffs moved into [1, 3], the game is: maximise Σ x subject to Σ payoff·x ≤ 1 at each coordinate.
    let column = |other| (0..dimension).map(|at| (at as u32, 2.0 + margin(at, other) / scale)).collect();
    let payoffs: Vec<Weights> = (0..others.len()).map(column).collect();
    let columns: Vec<_> = payoffs.iter().map(|column| (column, 1.0)).collect();
    let capacity: Weights = (0..dimension as u32).map(|at| (at, 1.0)).collect();
    let Packing { shares, prices, .. } = pack(&capacity, dimension, &columns, 20 * (dimension + 5));

    let total = mass(&shares);
    let rounding = (shares.len() + 2) as f64 * f64::EPSILON;
    let against_combination = |at| {
        let terms = shares.iter().map(|&(other, share)| share * margin(at, other));
        terms.map(|term| term + rounding * term.abs()).sum::<f64>() / total
    };
    Excess {
        bound: if total > 0.0 { argmax((0..dimension).map(against_combination)).1 } else { scale * (1.0 + rounding) },
        witness: prices.into_iter().map(|price| price.max(0.0)).collect(),
    }
}

#[test]
fn the_example_has_its_bound_and_witness() {
    let Excess { bound, witness } = excess(&[3.0, 3.0], &[&[4.0, 0.0], &[0.0, 4.0]]);
    assert!((1.0..1.0 + 1e-12).contains(&bound) && (witness[0] / witness[1] - 1.0).abs() < 1e-9);
}
