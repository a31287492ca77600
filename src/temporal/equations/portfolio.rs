//! Bounds on the solution of equations that form one strongly connected component.
//!
//! A lower bound is the value of a policy. An upper bound is a vector that no choice raises, or the value of a policy
//! that is proved best: a small change in a sweep proves nothing when nothing is discounted. Three methods take turns,
//! with doubling allowances of work: policy iteration, optimistic value iteration (Hartmanns and Kaminski, 2020), and
//! policy iteration over rationals for gains that are too small for floats.

use super::policy_iteration::{Evaluated, Number, Selection, Status};
use super::{Bounds, Effort, Equations, FINEST, Scale};
use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::base::term::Rational;

/// The gap that a component settles for if it mixes so slowly that rounding adds up to more than it aimed for.
const COARSEST: f64 = 2e-7;
/// The work of all rounds together, as a multiple of the last one's allowance.
const TOTAL_WORK: usize = 12;

pub fn solve(
    equations: &Equations,
    hint: Option<Vec<u32>>,
    bounds: &mut Bounds,
    Effort { gap, scale, patient, work: limit }: Effort,
    budget: &Budget,
) -> Result<()> {
    // With a good hint, one elimination is likely to be all that is needed.
    let size = equations.size;
    let mut work = (size * if hint.is_some() { 64 } else { 1 }).max(1 << 16);
    let mut most = limit.map_or((size << 20).max(1 << 33), |limit| work.max(limit / TOTAL_WORK));
    let mut portfolio = Portfolio {
        equations,
        hint: hint.map(|positions| equations.selection(positions, &bounds.lower)),
        bounds,
        gap,
        scale,
        budget,
        guess: None,
        threshold: gap / 64.0,
        is_tied: false,
        slowest: None,
    };
    while work <= most {
        if portfolio.iterate_policies::<f64>(work)? || portfolio.iterate_values(4 * work)? {
            return Ok(());
        }
        portfolio.guess_with_bonus(work)?;
        // Rationals only stand a chance on small systems, and cannot sort the outcomes of a credal set.
        let exact_work = if limit.is_some() { work } else { work.saturating_mul(1 << 14) / size.max(1 << 9) };
        if equations.intervals.is_empty() && portfolio.iterate_policies::<Rational>(exact_work)? {
            return Ok(());
        }
        if portfolio.is_tied && !patient {
            most = most.min(4 * work);
        }
        work *= 2;
    }
    // Iteration from above is slow to converge, but each sweep gives a bound.
    for _ in (0..work / size).take_while(|_| limit.is_some()) {
        equations.sweep_upper(&mut bounds.upper, scale);
    }
    Ok(())
}

/// The methods' shared state. Each says whether it has finished.
struct Portfolio<'a> {
    equations: &'a Equations,
    bounds: &'a mut Bounds,
    gap: f64,
    scale: Scale,
    budget: &'a Budget,
    /// The policy that policy iteration begins with, in place of the one that the sweeps have found.
    hint: Option<Selection>,
    /// An upper bound that is not proved yet.
    guess: Option<Vec<f64>>,
    /// The next guess is made once a sweep raises no lower bound by this much.
    threshold: f64,
    /// Whether policy iteration over floats has done what it can.
    is_tied: bool,
    /// The search for the slowest of the policies that tie, while it lasts.
    slowest: Option<Selection>,
}

impl Portfolio<'_> {
    fn iterate_policies<T: Number>(&mut self, mut work: usize) -> Result<bool> {
        if self.is_tied && !T::IS_EXACT {
            return Ok(false);
        }
        let (equations, floor, ceiling) = (self.equations, self.equations.floor, self.equations.ceiling());
        let found = || equations.selection(self.bounds.policy.clone(), &self.bounds.lower);
        let mut policy = self.hint.clone().unwrap_or_else(found);
        while let Some(evaluated) = equations.evaluate::<T>(&policy, (0.0, self.scale), &mut work, self.budget)? {
            let Evaluated { values, errors, steps, status } = evaluated;
            let bound = |side: f64| values.iter().zip(&errors).map(move |(v, e)| (v + side * e).clamp(floor, ceiling));
            (self.bounds.lower, self.hint) = (bound(-1.0).collect(), None);
            self.bounds.policy.clone_from(&policy.positions);
            match status {
                Status::Improved(better) => policy = better,
                Status::Optimal => {
                    self.bounds.upper = bound(1.0).collect();
                    return Ok(true);
                }
                // A margin for each step to come makes the policy's own choices lower the guess.
                Status::Tied => {
                    let (margin, longest) = (equations.noise() / 2.0, steps.iter().copied().fold(0.0, f64::max));
                    self.gap = self.gap.max((6.0 * margin * longest).min(COARSEST));
                    self.guess = Some(self.raised(&values, |unknown| margin * steps[unknown]));
                    (self.is_tied, self.slowest) = (true, Some(policy));
                    return Ok(false);
                }
            }
        }
        // The sweeps would lose a gain that only rationals can see.
        if T::IS_EXACT && self.is_tied {
            self.hint = Some(policy);
        }
        Ok(false)
    }

    /// Guesses the best values with a small bonus for each step. Every choice lowers those, so one sweep proves them.
    /// It gives up if some policy is so slow that the bonus adds up to much.
    fn guess_with_bonus(&mut self, mut work: usize) -> Result<()> {
        let bonus = (3.0 * self.equations.noise(), self.scale);
        while let Some(policy) = &self.slowest {
            let Some(found) = self.equations.evaluate::<f64>(policy, bonus, &mut work, self.budget)? else { break };
            let excess = self.excess(&found.values);
            self.slowest = match found.status {
                _ if excess > self.gap.max(COARSEST) => None,
                Status::Improved(slower) => Some(slower),
                _ => {
                    self.guess = Some(self.raised(&found.values, |_| 0.0));
                    self.gap = self.gap.max(excess + FINEST);
                    None
                }
            };
        }
        Ok(())
    }

    /// Some values, each raised by its margin but by no more than half the gap.
    fn raised(&self, values: &[f64], margin: impl Fn(usize) -> f64) -> Vec<f64> {
        let raise = |(unknown, &value): (usize, &f64)| {
            let margin = margin(unknown).min(self.gap / 2.0 * self.scale.unit(value));
            self.scale.round_up(value + margin).clamp(self.equations.floor, self.equations.ceiling())
        };
        values.iter().enumerate().map(raise).collect()
    }

    /// The most that a guess exceeds the lower bounds by.
    fn excess(&self, guess: &[f64]) -> f64 {
        self.bounds.lower.iter().zip(guess).map(|(&lower, &upper)| self.scale.gap(lower, upper)).fold(0.0, f64::max)
    }

    fn iterate_values(&mut self, work: usize) -> Result<bool> {
        let size = self.equations.size;
        for sweep in 0..work / size {
            if sweep % (1 + (1 << 16) / size) == 0 {
                self.budget.check()?;
                self.budget.progress(|| format!("bounding the probabilities of {} states", self.equations.len()));
            }
            let change = self.equations.sweep_lower(self.bounds, self.scale);
            if let Some(mut guess) = self.guess.take() {
                let is_proved = self.equations.sweep_upper(&mut guess, self.scale);
                let is_close = self.excess(&guess) <= self.gap;
                if is_proved {
                    self.bounds.upper.iter_mut().zip(&guess).for_each(|(upper, &bound)| *upper = upper.min(bound));
                }
                if is_proved && is_close {
                    return Ok(true);
                }
                if self.is_tied && !is_close {
                    self.gap = self.gap.max((16.0 * self.gap).min(COARSEST));
                }
                self.guess = is_close.then_some(guess);
            } else if change <= self.threshold {
                self.guess = Some(self.raised(&self.bounds.lower, |_| f64::MAX));
                self.threshold /= 8.0;
            }
        }
        Ok(false)
    }
}
