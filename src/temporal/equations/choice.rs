//! The choices of an unknown, and their expected values with directed rounding.

use std::sync::Arc;

use smallvec::SmallVec;

use super::policy_iteration::Number;
use crate::ground::credal_set::CredalSet;

/// An allowance for the products that underflow in one step. It also keeps bounds out of the slow subnormal floats.
pub const UNDERFLOW: f64 = 1e-300;

/// A distribution over winning, losing, and going on at other unknowns.
#[derive(Clone, Default, PartialEq)]
pub struct Choice<T = f64> {
    /// The mass with which the agent wins, with the sign of the values.
    pub win: T,
    pub loss: T,
    pub successors: SmallVec<[(u32, T); 4]>,
}

impl<T: Number> Choice<T> {
    /// The mass that does not go on.
    pub fn exit(&self) -> T {
        self.win.abs() + &self.loss
    }

    pub fn total(&self) -> T {
        self.successors.iter().fold(self.exit(), |sum, (_, mass)| sum + mass)
    }

    #[inline]
    pub fn value(&self, values: &[T]) -> T {
        let add = |sum, (next, mass): &(u32, T)| sum + mass.clone() * &values[*next as usize];
        self.successors.iter().fold(self.win.clone(), add)
    }
}

impl Choice {
    /// Adds mass that leads to a known value.
    #[inline]
    pub fn add_exit(&mut self, mass: f64, value: f64) {
        self.win += mass * value;
        self.loss += mass * (1.0 - value.abs());
    }

    /// The choice that is repeated until it leaves `unknown`, with each other unknown named once.
    pub fn without_loop(mut self, unknown: u32) -> Choice {
        self.successors.retain(|(next, _)| *next != unknown);
        self.successors.sort_by_key(|&(next, _)| next);
        self.successors.dedup_by(|(next, mass), (kept, sum)| (next == kept).then(|| *sum += *mass).is_some());
        let (total, masses) = (self.total(), self.successors.iter_mut().map(|(_, mass)| mass));
        masses.chain([&mut self.win, &mut self.loss]).for_each(|mass| *mass /= total);
        self
    }

    pub fn cast<T: Number>(&self) -> Choice<T> {
        let successors = self.successors.iter().map(|&(next, mass)| (next, T::of(mass))).collect();
        Choice { win: T::of(self.win), loss: T::of(self.loss), successors }
    }

    /// Bounds on the exact expectation of `values`, whose signs are all the same.
    #[inline]
    pub fn value_bounds(&self, values: &[f64], rounding: f64) -> [f64; 2] {
        let value = self.value(values);
        let error = rounding * value.abs() + UNDERFLOW;
        [value - error, value + error]
    }

    /// The expectation of `values` less `own`, and a bound on its error. Summing differences keeps that error small
    /// where the values are nearly equal, as they are along a slow loop.
    #[inline]
    pub fn residual(&self, own: f64, values: &[f64], rounding: f64) -> (f64, f64) {
        let (won, lost) = (self.win.abs() * (self.win.signum() - own), self.loss * -own);
        let (mut sum, mut size) = (won + lost, won.abs() + lost.abs());
        for &(next, mass) in &self.successors {
            let difference = mass * (values[next as usize] - own);
            (sum, size) = (sum + difference, size + difference.abs());
        }
        (sum, rounding * size + UNDERFLOW)
    }
}

/// Where an outcome of an [`IntervalChoice`] leads.
#[derive(Clone, Copy)]
pub enum Target {
    Known(f64),
    Unknown(u32),
}

/// The choice of any member of a credal set. No outcome leads straight back to its own unknown.
pub struct IntervalChoice {
    pub set: Arc<CredalSet>,
    pub targets: Vec<Target>,
}

impl IntervalChoice {
    /// The value of each outcome.
    pub fn values(&self, values: &[f64]) -> impl Iterator<Item = f64> {
        self.targets.iter().map(|target| match *target {
            Target::Known(value) => value,
            Target::Unknown(next) => values[next as usize],
        })
    }

    /// The vertex with the greatest expectation of `values`. Sorting finds it, so no rounding can pick a worse one.
    pub fn best_vertex(&self, values: &[f64]) -> Choice {
        let masses = self.set.minimise(&self.values(values).map(|value| -value).collect::<Vec<_>>());
        let mut vertex = Choice::default();
        for (&target, mass) in self.targets.iter().zip(masses) {
            match target {
                Target::Known(value) => vertex.add_exit(mass, value),
                Target::Unknown(next) if mass > 0.0 => vertex.successors.push((next, mass)),
                Target::Unknown(_) => {}
            }
        }
        vertex
    }
}
