//! One round of policy iteration, over floats or rationals. The policy is valued by elimination.

use num_traits::{FromPrimitive, ToPrimitive, Zero};

use super::equations::Equations;
use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::base::term::Rational;
use crate::plan::chain::{self, Equation};

pub trait Number: chain::Number + FromPrimitive + ToPrimitive + PartialOrd {
    /// Values that differ by less may differ by rounding alone.
    const NOISE: f64;

    fn of(value: f64) -> Self {
        Self::from_f64(value).expect("masses are finite")
    }
}

impl Number for f64 {
    const NOISE: f64 = 2e-14;
}

impl Number for Rational {
    const NOISE: f64 = 0.0;
}

impl chain::Number for Rational {
    fn is_faint(&self) -> bool {
        self.is_zero()
    }

    fn cost(&self) -> usize {
        (128 + self.denom().bits() as usize).pow(2) / 8
    }
}

/// The values of a policy, and what they show.
pub struct Valued {
    pub values: Vec<f64>,
    /// The expected number of steps until the run is won or lost.
    pub steps: Vec<f64>,
    pub verdict: Verdict,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    Optimal,
    /// No option looks better, but rounding could hide a gain, which a long loop could add up.
    Tied,
    /// Some options were better, and the policy has switched to them.
    Improved,
}

impl Equations {
    /// Values a policy and improves it, unless that takes more than `work`, from which the work done is taken.
    /// Each step adds `bonus` to the values.
    pub fn improve<T: Number>(
        &self,
        policy: &mut [u32],
        bonus: f64,
        work: &mut usize,
        budget: &Budget,
    ) -> Result<Option<Valued>> {
        let Some(left) = work.checked_sub(self.size() * T::one().cost()) else { return Ok(None) };
        *work = left;
        let equation = |(unknown, &option): (usize, &u32)| {
            let gamble = self.options(unknown)[option as usize].cast::<T>();
            Equation { exit: gamble.loss + &gamble.win, gains: [gamble.win, T::one()], rest: gamble.rest.into_vec() }
        };
        let equations = policy.iter().enumerate().map(equation).collect();
        let Some(solved) = chain::solve(equations, work, budget)? else { return Ok(None) };
        let (mut verdict, noise, bonus) = (Verdict::Optimal, T::of(T::NOISE), T::of(bonus));
        let (values, steps): (Vec<T>, Vec<T>) =
            solved.into_iter().map(|[value, steps]| (value + bonus.clone() * &steps, steps)).unzip();
        for (unknown, chosen) in policy.iter_mut().enumerate() {
            let (options, mut best) = (self.options(unknown), values[unknown].clone());
            let current = &options[*chosen as usize];
            for (option, gamble) in (0..).zip(options).filter(|&(_, gamble)| gamble != current) {
                let gamble = gamble.cast::<T>();
                let value = gamble.value(&values) / gamble.total() + &bonus;
                if value > best.clone() + &noise {
                    (*chosen, best, verdict) = (option, value, Verdict::Improved);
                } else if value + &noise > best {
                    verdict = verdict.max(Verdict::Tied);
                }
            }
        }
        let floats = |numbers: Vec<T>| numbers.iter().map(|number| number.to_f64().unwrap_or(f64::MAX)).collect();
        Ok(Some(Valued { values: floats(values), steps: floats(steps), verdict }))
    }
}
