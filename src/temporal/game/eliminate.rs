//! Policy iteration, with each policy valued by eliminating unknowns one at a time.
//!
//! Elimination only adds, multiplies and divides masses (Grassmann, Taksar and Heyman, 1985), so its values
//! are right to nearly every digit however slowly the chain mixes.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use num_traits::{FromPrimitive, NumAssignRef, NumRef, ToPrimitive};

use super::equations::{Equations, Gamble};
use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::base::term::Rational;

pub trait Number: NumRef + NumAssignRef + FromPrimitive + ToPrimitive + PartialOrd + Clone + Default {
    /// Values that differ by less may differ by rounding alone.
    const NOISE: f64;
    /// A smaller mass has lost digits.
    const FAINTEST: f64;

    /// About how many operations on floats one on this number takes.
    fn cost(&self) -> usize;

    fn of(value: f64) -> Self {
        Self::from_f64(value).expect("masses are finite")
    }
}

impl Number for f64 {
    const NOISE: f64 = 2e-14;
    const FAINTEST: f64 = 1e-290;

    fn cost(&self) -> usize {
        1
    }
}

impl Number for Rational {
    const NOISE: f64 = 0.0;
    const FAINTEST: f64 = 0.0;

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
        let chain = policy.iter().enumerate().map(|(unknown, &option)| self.options(unknown)[option as usize].cast());
        let Some((mut values, steps)) = Chain::<T>::new(chain.collect()).solve(work, budget)? else { return Ok(None) };
        let (mut verdict, noise, bonus) = (Verdict::Optimal, T::of(T::NOISE), T::of(bonus));
        values.iter_mut().zip(&steps).for_each(|(value, steps)| *value += bonus.clone() * steps);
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

struct Chain<T> {
    rows: Vec<Gamble<T>>,
    /// The steps that each row stands for.
    steps: Vec<T>,
    /// The rows that are left and name each unknown.
    sources: Vec<Vec<u32>>,
    /// Where each unknown stands in the row that is being added to. Other entries are stale.
    position: Vec<usize>,
}

impl<T: Number> Chain<T> {
    fn new(rows: Vec<Gamble<T>>) -> Chain<T> {
        let mut sources = vec![Vec::new(); rows.len()];
        for (source, row) in (0..).zip(&rows) {
            row.rest.iter().for_each(|&(target, _)| sources[target as usize].push(source));
        }
        Chain { steps: vec![T::one(); rows.len()], position: vec![0; rows.len()], sources, rows }
    }

    fn fill(&self, unknown: usize) -> usize {
        self.sources[unknown].len() * self.rows[unknown].rest.len()
    }

    /// The probability of winning and the expected steps from each unknown. The cheapest unknown goes first.
    fn solve(mut self, work: &mut usize, budget: &Budget) -> Result<Option<(Vec<T>, Vec<T>)>> {
        let count = self.rows.len();
        let mut queue: BinaryHeap<_> = (0..count).map(|unknown| Reverse((self.fill(unknown), unknown))).collect();
        let mut order = Vec::with_capacity(count);
        while let Some(Reverse((fill, unknown))) = queue.pop() {
            if fill < self.fill(unknown) {
                queue.push(Reverse((self.fill(unknown), unknown)));
                continue;
            }
            if order.len() % 32 == 0 {
                budget.check()?;
            }
            match self.eliminate(unknown).and_then(|spent| work.checked_sub(spent)) {
                Some(left) => *work = left,
                None => return Ok(None),
            }
            order.push(unknown);
        }
        let mut values = vec![T::zero(); count];
        for &unknown in order.iter().rev() {
            values[unknown] = self.rows[unknown].value(&values);
            for (next, mass) in &self.rows[unknown].rest {
                let later = mass.clone() * &self.steps[*next as usize];
                self.steps[unknown] += later;
            }
        }
        Ok(Some((values, self.steps)))
    }

    /// Writes an unknown's row into those that name it, and gives the work done.
    fn eliminate(&mut self, unknown: usize) -> Option<usize> {
        let mut row = std::mem::take(&mut self.rows[unknown]);
        let total = row.total();
        if total <= T::of(T::FAINTEST) {
            return None;
        }
        row.divide(&total);
        self.steps[unknown] /= &total;
        row.rest
            .iter()
            .for_each(|&(target, _)| self.sources[target as usize].retain(|&source| source as usize != unknown));
        let mut spent = 1;
        for source in std::mem::take(&mut self.sources[unknown]) {
            let into = &mut self.rows[source as usize];
            let found = into.rest.iter().position(|&(target, _)| target as usize == unknown);
            let (_, share) = into.rest.swap_remove(found.expect("a source names the unknown"));
            into.rest.iter().enumerate().for_each(|(position, &(target, _))| self.position[target as usize] = position);
            // The mass that returns to the source is dropped: dividing by what is left accounts for it.
            for (target, mass) in row.rest.iter().filter(|(target, _)| *target != source) {
                match into.rest.get_mut(self.position[*target as usize]) {
                    Some((known, sum)) if known == target => *sum += share.clone() * mass,
                    _ => {
                        into.rest.push((*target, share.clone() * mass));
                        self.sources[*target as usize].push(source);
                    }
                }
            }
            into.win += share.clone() * &row.win;
            into.loss += share.clone() * &row.loss;
            let steps = share * &self.steps[unknown];
            self.steps[source as usize] += steps;
            spent += into.rest.len() + 1;
        }
        self.rows[unknown] = row;
        Some(spent * total.cost())
    }
}
