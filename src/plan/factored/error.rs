//! What rounding can do to a result of the factored backup, in the model and in a sweep.
//!
//! A result is a sum of terms, each a product of masses with a reward or a next value. Its error is at most the most
//! roundings that one term goes through, times the sum of the terms' sizes.

use super::kernel::NOISE;
use super::network::{Reduction, TensorNetwork};
use super::rewards::ExpectedRewards;
use crate::model::{SMALLEST_MASS, Step, relative_error};

pub struct ErrorBound {
    relative: f64,
    absolute: f64,
    /// The most that the sizes of one step's rewards add up to.
    rewards: f64,
    /// The most that the expected gains and losses of one step can cancel.
    pub cancelled: f64,
    has_minima: bool,
}

impl ErrorBound {
    /// The extents are the most that one step gains, and the most that it loses.
    pub fn new(step: &Step, network: &TensorNetwork, expected: &ExpectedRewards, extents: [f64; 2]) -> ErrorBound {
        // A value is rounded with the discount and by it, and an amount twice before it is used. Three sums then put
        // the parts of a result together.
        let roundings = 2 + (network.roundings() + expected.by_both.len()).max(expected.roundings) + 3;
        let [gains, losses] = extents;
        let underflow =
            if network.underflows() || expected.underflows { SMALLEST_MASS * (gains + losses) } else { 0.0 };
        ErrorBound {
            relative: relative_error(roundings) + network.intervals() as f64 * NOISE,
            absolute: step.rounding().absolute_reward + underflow,
            rewards: gains + losses,
            cancelled: gains.min(losses),
            has_minima: network.factors.iter().any(|factor| factor.reduction == Reduction::Minimum),
        }
    }

    /// The bound for results of at most this size, from next values of at most that size.
    ///
    /// The sizes of a result's rewards add up to no more than the result, the next value and twice what cancels.
    /// So a huge penalty on an action that is never taken costs no accuracy.
    pub fn of(&self, size: f64, next: f64) -> f64 {
        let rewards = (size + next + 2.0 * self.cancelled).min(self.rewards);
        // A minimum splits a reward into the least of its set and the excess over that. Nature takes an excess only
        // if it is at most the difference of two values, and each of the two parts can be that much larger.
        let excess = if self.has_minima { self.rewards.min(2.0 * next) } else { 0.0 };
        self.absolute + self.relative * (next + rewards + 2.0 * excess)
    }
}
