//! Gauss-Seidel sweeps, rounded outwards.

use super::{Bounds, Choice, Equations, Scale};

/// An upper bound is a multiple of this part of its unit. A rise then overshoots a little, so that rises come to an end.
const GRAIN: f64 = 1.0 / (1u64 << 50) as f64;

impl Scale {
    #[inline]
    pub(super) fn round_up(self, value: f64) -> f64 {
        const EXPONENT: u64 = 0x7ff << 52;
        let grain = GRAIN * f64::from_bits(self.unit(value).to_bits() & EXPONENT);
        (value / grain).ceil() * grain
    }
}

impl Equations {
    /// Raises the lower bounds, and gives the largest rise. The policy changes only where a bound really rises.
    pub(super) fn sweep_lower(&self, Bounds { lower, policy, .. }: &mut Bounds, scale: Scale) -> f64 {
        let mut change = 0.0_f64;
        for unknown in 0..self.len() {
            let before = lower[unknown];
            for (position, choice) in (0..).zip(&*self.candidates(unknown, lower)) {
                let [value, _] = choice.value_bounds(lower, self.rounding);
                if value > lower[unknown] {
                    (lower[unknown], policy[unknown]) = (value, position);
                }
            }
            change = change.max(scale.gap(before, lower[unknown]));
        }
        change
    }

    /// Backs up a guess, and says whether no entry rose. The guess is then an upper bound, by Park's induction.
    pub(super) fn sweep_upper(&self, guess: &mut [f64], scale: Scale) -> bool {
        let mut is_inductive = true;
        for unknown in 0..self.len() {
            let (own, mut bound, mut least_fall) = (guess[unknown], self.floor, f64::NEG_INFINITY);
            for choice in &*self.candidates(unknown, guess) {
                let (residual, error) = choice.residual(own, guess, self.rounding);
                let rise = residual + error;
                if rise > 0.0 {
                    // Without this cap, rounding upwards would lift a region of equal values again and again.
                    let cap = self.highest(unknown, choice, guess).max(own);
                    bound = bound.max(scale.round_up((own + rise).next_up()).min(cap));
                } else if rise > least_fall {
                    least_fall = rise;
                }
            }
            if bound < own {
                // Following the smallest falls would keep the last digits swinging for ever.
                let is_steady = least_fall >= -self.noise() * scale.unit(own);
                bound = bound.max(if is_steady { own } else { scale.round_up((own + least_fall).next_up()) });
            }
            guess[unknown] = bound.min(self.ceiling());
            is_inductive &= guess[unknown] <= own;
        }
        is_inductive
    }

    /// The highest value that a choice can lead to, which bounds its expectation without any rounding.
    #[inline]
    fn highest(&self, unknown: usize, choice: &Choice, values: &[f64]) -> f64 {
        if self.choices[unknown].is_empty() {
            // A vertex may have lost an outcome to underflow.
            return self.intervals[&(unknown as u32)].values(values).fold(self.floor, f64::max);
        }
        let won = if choice.win == 0.0 { self.floor } else { choice.win.signum() };
        let exit = if choice.loss > 0.0 { won.max(0.0) } else { won };
        choice.successors.iter().map(|&(next, _)| values[next as usize]).fold(exit, f64::max)
    }

    /// Values that are fewer units apart may differ by rounding alone.
    pub(super) fn noise(&self) -> f64 {
        (2.0 * self.rounding).max(2e-14)
    }
}
