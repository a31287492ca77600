//! One round of policy iteration, over floats or rationals. The policy is evaluated by state elimination.

use num_traits::{FromPrimitive, Signed, ToPrimitive, Zero};
use rustc_hash::FxHashMap;

use super::{Choice, Equations, Scale, UNDERFLOW};
use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::base::term::Rational;
use crate::plan::chain::{self, Equation};

/// A bound on the relative error that one unit of an elimination's work adds to a value. Putting a row of `k` entries
/// into another is at least `k` units, and changes that row's masses by `k + 3` roundings, which count twice in a ratio.
/// Substituting backwards takes two roundings for each entry.
const ELIMINATION_ROUNDING: f64 = 8.0 * f64::EPSILON;

pub trait Number: chain::Number + FromPrimitive + ToPrimitive + PartialOrd + Signed {
    const IS_EXACT: bool;

    fn of(value: f64) -> Self {
        Self::from_f64(value).expect("masses are finite")
    }
}

impl Number for f64 {
    const IS_EXACT: bool = false;
}

impl Number for Rational {
    const IS_EXACT: bool = true;
}

impl chain::Number for Rational {
    fn is_faint(&self) -> bool {
        self.is_zero()
    }

    fn cost(&self) -> usize {
        (128 + self.denom().bits() as usize).pow(2) / 8
    }
}

/// One choice for each unknown.
#[derive(Clone, PartialEq)]
pub struct Selection {
    pub positions: Vec<u32>,
    /// For the unknowns that have an interval choice.
    vertices: FxHashMap<u32, Choice>,
}

/// The values of a policy.
pub struct Evaluated {
    pub values: Vec<f64>,
    /// A bound on the error of each value, that of the masses included.
    pub errors: Vec<f64>,
    /// The expected number of steps until the run is won or lost.
    pub steps: Vec<f64>,
    pub status: Status,
}

pub enum Status {
    /// The errors bound the optimum too.
    Optimal,
    /// No choice looks better, but rounding could hide a gain, which a long loop could add up.
    Tied,
    Improved(Selection),
}

impl Equations {
    /// These positions, with the vertices that are best for `values`.
    pub(super) fn selection(&self, positions: Vec<u32>, values: &[f64]) -> Selection {
        let vertices = self.intervals.iter().map(|(&unknown, interval)| (unknown, interval.best_vertex(values)));
        Selection { positions, vertices: vertices.collect() }
    }

    fn selected<'a>(&'a self, policy: &'a Selection, unknown: usize) -> &'a Choice {
        let listed = self.choices[unknown].get(policy.positions[unknown] as usize);
        listed.unwrap_or_else(|| &policy.vertices[&(unknown as u32)])
    }

    /// Evaluates a policy and tries to improve it, unless that takes more than `work`, from which the work done is
    /// taken. Each step adds `bonus` to the values, and the errors mean something only if that is 0.
    pub(super) fn evaluate<T: Number>(
        &self,
        policy: &Selection,
        (bonus, scale): (f64, Scale),
        work: &mut usize,
        budget: &Budget,
    ) -> Result<Option<Evaluated>> {
        let before = *work;
        let Some(left) = work.checked_sub(self.size * T::one().cost()) else { return Ok(None) };
        *work = left;
        let equation = |unknown| {
            let choice = self.selected(policy, unknown).cast::<T>();
            Equation { exit: choice.exit(), gains: [choice.win, T::one()], rest: choice.successors.into_vec() }
        };
        let Some(solved) = chain::solve((0..self.len()).map(equation).collect(), work, budget)? else {
            return Ok(None);
        };
        let bonus = T::of(bonus);
        let (unrounded, steps): (Vec<T>, Vec<T>) =
            solved.into_iter().map(|[value, steps]| (value + bonus.clone() * &steps, steps)).unzip();
        let [values, steps]: [Vec<f64>; 2] = [&unrounded, &steps]
            .map(|numbers| numbers.iter().map(|number| number.to_f64().unwrap_or(f64::MAX)).collect());
        // Over floats, so many steps overflow, or magnify an underflow past any use.
        if !T::IS_EXACT && !steps.iter().all(|&steps| steps < 1.0 / UNDERFLOW) {
            return Ok(None);
        }
        let errors = match T::IS_EXACT {
            true => values.iter().map(|&value| self.perturbation(value, 0)).collect(),
            false => self.float_errors(policy, &values, &steps, before - *work),
        };
        let improved = self.improved(policy, (&unrounded, &values), &bonus, scale);
        let status = match improved {
            Some(better) => Status::Improved(better),
            None if T::IS_EXACT || self.is_strictly_best(policy, &values, &errors) => Status::Optimal,
            None => Status::Tied,
        };
        Ok(Some(Evaluated { values, errors, steps, status }))
    }

    /// What the rounding of the masses, and of an elimination that took so much work, can change a value by.
    fn perturbation(&self, value: f64, work: usize) -> f64 {
        let exponent = (self.len() + 1) as f64 * self.rounding + work as f64 * ELIMINATION_ROUNDING;
        // For small x, e^x - 1 is below 1.1 x.
        if exponent < 0.05 { 1.1 * exponent * value.abs() + UNDERFLOW } else { 1.0 }
    }

    /// The lesser of two bounds. One grows with the size of the equations, and the other with the length of a run:
    /// no value is further off than the largest residual for each step to come.
    fn float_errors(&self, policy: &Selection, values: &[f64], steps: &[f64], work: usize) -> Vec<f64> {
        let residual = |unknown: usize| {
            let (residual, error) = self.selected(policy, unknown).residual(values[unknown], values, self.rounding);
            residual.abs() + error
        };
        let largest = (0..self.len()).map(residual).fold(0.0, f64::max);
        let of_steps = 1.0 + self.perturbation(1.0, work);
        let error = |(&value, &steps): (&f64, &f64)| {
            let by_size = self.perturbation(value, work) + UNDERFLOW * steps;
            let by_length = if of_steps < 2.0 { largest * steps * of_steps } else { 1.0 };
            // The last term covers adding the error to the value.
            by_size.min(by_length) + f64::EPSILON * value.abs()
        };
        values.iter().zip(steps).map(error).collect()
    }

    /// The policy with each choice that is better by more than noise, if there is one.
    fn improved<T: Number>(
        &self,
        policy: &Selection,
        (values, floats): (&[T], &[f64]),
        bonus: &T,
        scale: Scale,
    ) -> Option<Selection> {
        let mut better: Option<Selection> = None;
        for unknown in 0..self.len() {
            let noise = T::of(if T::IS_EXACT { 0.0 } else { self.noise() * scale.unit(floats[unknown]) });
            let (current, mut best) = (self.selected(policy, unknown), values[unknown].clone());
            let candidates = self.candidates(unknown, floats);
            for (position, choice) in (0..).zip(&*candidates).filter(|&(_, choice)| choice != current) {
                let cast = choice.cast::<T>();
                let value = cast.value(values) / cast.total() + bonus;
                if value > best.clone() + &noise {
                    let better = better.get_or_insert_with(|| policy.clone());
                    (better.positions[unknown], best) = (position, value);
                    if self.choices[unknown].is_empty() {
                        better.vertices.insert(unknown as u32, choice.clone());
                    }
                }
            }
        }
        better
    }

    /// Whether every other choice is worse, wherever the exact values lie. A credal set has vertices of equal value.
    fn is_strictly_best(&self, policy: &Selection, values: &[f64], errors: &[f64]) -> bool {
        let upper: Vec<f64> =
            values.iter().zip(errors).map(|(value, error)| (value + error).min(self.ceiling())).collect();
        self.intervals.is_empty()
            && self.choices.iter().enumerate().all(|(unknown, choices)| {
                let mut others = choices.iter().filter(|&choice| choice != self.selected(policy, unknown));
                others.all(|choice| choice.value_bounds(&upper, self.rounding)[1] <= values[unknown] - errors[unknown])
            })
    }
}
