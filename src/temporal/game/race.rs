//! Bounds on the solution of equations that form one strongly connected component.
//!
//! A lower bound is the value of a policy. An upper bound is a vector that no option raises, checked with
//! rounding upwards: a small change in a sweep proves nothing when nothing is discounted. Three methods race, with
//! doubling allowances of work: policy iteration, optimistic value iteration (Hartmanns and Kaminski, 2020), and
//! policy iteration over rationals for gains too faint for floats.

use super::equations::{Effort, Equations, Gamble, Solution};
use super::policies::{Number, Verdict};
use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::base::term::Rational;

/// The relative error that one sum of products is allowed for.
pub const ROUNDING: f64 = 1e-14;
/// Upper bounds are multiples of this, so that their differences are exact and equal values tie exactly.
const GRAIN: f64 = 1.0 / (1u64 << 50) as f64;
/// The least gap that one component aims for.
pub const FINEST: f64 = 1e-11;
/// The gap that a component settles for if it mixes so slowly that rounding adds up to more than it aimed for.
const COARSEST: f64 = 2e-7;

pub fn race(
    equations: &Equations,
    hint: Option<Vec<u32>>,
    solution: &mut Solution,
    Effort { precision: gap, patient }: Effort,
    budget: &Budget,
) -> Result<()> {
    // With a good hint, one elimination is likely to be all that is needed.
    let size = equations.size();
    let (mut work, mut most) = ((size * if hint.is_some() { 64 } else { 1 }).max(1 << 16), (size << 20).max(1 << 33));
    let (guess, slowest) = (None, None);
    let mut race = Race { equations, solution, gap, budget, hint, guess, calm: gap / 64.0, tied: false, slowest };
    while work <= most && !race.improve::<f64>(work)? && !race.iterate(4 * work)? {
        race.stretch(work)?;
        // Rationals only stand a chance on small systems.
        if race.improve::<Rational>(work.saturating_mul(1 << 14) / size.max(1 << 9))? {
            break;
        }
        if race.tied && !patient {
            most = most.min(4 * work);
        }
        work *= 2;
    }
    Ok(())
}

/// The methods' shared state. Each says whether the bounds have met.
struct Race<'a> {
    equations: &'a Equations,
    solution: &'a mut Solution,
    gap: f64,
    budget: &'a Budget,
    /// The policy that policy iteration begins with, in place of the one that the sweeps have found.
    hint: Option<Vec<u32>>,
    /// An upper bound that is not proved yet.
    guess: Option<Vec<f64>>,
    /// The next guess is made once a sweep raises no lower bound by this much.
    calm: f64,
    /// Whether policy iteration over floats has done what it can.
    tied: bool,
    /// The search for the slowest of the policies that tie, while it lasts.
    slowest: Option<Vec<u32>>,
}

impl Race<'_> {
    fn improve<T: Number>(&mut self, mut work: usize) -> Result<bool> {
        while !(self.tied && T::NOISE > 0.0) {
            let policy = self.hint.as_mut().unwrap_or(&mut self.solution.policy);
            let Some(valued) = self.equations.improve::<T>(policy, 0.0, &mut work, self.budget)? else { break };
            if let Some(hint) = self.hint.take() {
                self.solution.policy = hint;
            }
            self.solution.lower = valued.values.iter().map(|value| value.min(1.0)).collect();
            match valued.verdict {
                Verdict::Optimal => {
                    self.solution.upper.clone_from(&self.solution.lower);
                    return Ok(true);
                }
                // A margin for each step to come makes the policy's own options lower the guess.
                Verdict::Tied => {
                    let longest = valued.steps.iter().copied().fold(0.0, f64::max);
                    self.gap = self.gap.max((4.0 * ROUNDING * longest).min(COARSEST));
                    self.guess(|unknown| ROUNDING * valued.steps[unknown]);
                    (self.tied, self.slowest) = (true, Some(self.solution.policy.clone()));
                }
                Verdict::Improved => {}
            }
        }
        Ok(false)
    }

    /// Guesses the best values with a small bonus for each step. Every option lowers those, so one sweep proves them.
    /// It gives up if some policy is so slow that the bonus adds up to much.
    fn stretch(&mut self, mut work: usize) -> Result<()> {
        const BONUS: f64 = 3.0 * f64::NOISE;
        while let Some(policy) = &mut self.slowest {
            let Some(valued) = self.equations.improve::<f64>(policy, BONUS, &mut work, self.budget)? else { break };
            let excess = self.solution.excess(&valued.values);
            if excess > self.gap.max(COARSEST) {
                self.slowest = None;
            } else if valued.verdict != Verdict::Improved {
                self.guess = Some(valued.values.iter().map(|&value| round_up(value).min(1.0)).collect());
                (self.gap, self.slowest) = (self.gap.max(excess + FINEST), None);
            }
        }
        Ok(())
    }

    fn guess(&mut self, margin: impl Fn(usize) -> f64) {
        let raised = |(unknown, lower): (usize, &f64)| round_up(lower + margin(unknown).min(self.gap / 2.0)).min(1.0);
        self.guess = Some(self.solution.lower.iter().enumerate().map(raised).collect());
    }

    fn iterate(&mut self, work: usize) -> Result<bool> {
        for sweep in 0..work / self.equations.size() {
            if sweep % (1 + (1 << 16) / self.equations.size()) == 0 {
                self.budget.check()?;
                self.budget.progress(|| format!("bounding the probabilities of {} states", self.solution.lower.len()));
            }
            let change = self.raise_lower_bounds();
            match self.guess.take() {
                Some(mut guess) => {
                    let proved = self.sweep_guess(&mut guess);
                    let close = self.solution.excess(&guess) <= self.gap;
                    if proved {
                        self.solution
                            .upper
                            .iter_mut()
                            .zip(&guess)
                            .for_each(|(upper, &bound)| *upper = upper.min(bound));
                    }
                    if proved && close {
                        return Ok(true);
                    }
                    if self.tied && !close {
                        self.gap = self.gap.max((16.0 * self.gap).min(COARSEST));
                    }
                    self.guess = close.then_some(guess);
                }
                None if change <= self.calm => {
                    self.guess(|_| f64::MAX);
                    self.calm /= 8.0;
                }
                None => {}
            }
        }
        Ok(false)
    }

    /// One sweep, rounded down. The policy changes only where a bound really rises, so it never trades progress
    /// for a loop of equal value.
    fn raise_lower_bounds(&mut self) -> f64 {
        let (Solution { lower, policy, .. }, mut change) = (&mut *self.solution, 0.0_f64);
        for (unknown, options) in self.equations.options.iter().enumerate() {
            let before = lower[unknown];
            for (option, gamble) in (0..).zip(options) {
                let value = gamble.value(lower) * (1.0 - ROUNDING);
                if value > lower[unknown] {
                    (lower[unknown], policy[unknown]) = (value, option);
                }
            }
            change = change.max(lower[unknown] - before);
        }
        change
    }

    /// One sweep, rounded up. If it raises nothing, the guess is an upper bound.
    fn sweep_guess(&self, guess: &mut [f64]) -> bool {
        let mut proved = true;
        for (unknown, options) in self.equations.options.iter().enumerate() {
            let own = guess[unknown];
            let rise = options.iter().map(|gamble| gamble.rise(own, guess)).fold(-own, f64::max);
            // Following the smallest falls would keep the last digits swinging for ever.
            if !(-f64::NOISE..=0.0).contains(&rise) {
                guess[unknown] = (own + round_up(rise)).min(1.0);
            }
            proved &= guess[unknown] <= own;
        }
        proved
    }
}

#[inline]
fn round_up(value: f64) -> f64 {
    (value / GRAIN).ceil() * GRAIN
}

impl Gamble<f64> {
    /// At least how much this option adds to the bound `own`. It never passes the highest bound that it leads to,
    /// so that rounding upwards cannot lift a region of equal values.
    #[inline]
    fn rise(&self, own: f64, bounds: &[f64]) -> f64 {
        let (up, down) = (self.win * (1.0 - own), self.loss * own);
        let (mut sum, mut size, mut most) = (up - down, up + down, f64::from(self.win > 0.0) - own);
        for &(next, mass) in &self.rest {
            let difference = bounds[next as usize] - own;
            (sum, size) = (sum + mass * difference, size + mass * difference.abs());
            most = if difference > most { difference } else { most };
        }
        (sum + ROUNDING * size).min(most)
    }
}

impl Solution {
    fn excess(&self, bounds: &[f64]) -> f64 {
        bounds.iter().zip(&self.lower).map(|(bound, lower)| bound - lower).fold(0.0, f64::max)
    }
}
