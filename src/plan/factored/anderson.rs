//! Anderson acceleration: the next sweep starts from the combination of recent results whose changes cancel best.
//!
//! A factored sweep under a fixed policy costs as much as a full one, so the only way to save work is to need fewer.
//! Bounds come from each plain sweep by itself, and hold whatever it starts from.

use std::collections::VecDeque;

use super::kernel::dot;

/// How many differences between sweeps are combined.
pub const DEPTH: usize = 6;
/// How many extrapolations in a row may fall behind what plain sweeps would have done.
const PATIENCE: usize = 3;
/// Keeps the least-squares problem well posed when differences are nearly parallel.
const DAMPING: f64 = 1e-10;

/// A sweep's result and its changes, or the difference between two such.
#[derive(Clone, Default)]
struct Iterate {
    values: Vec<f64>,
    changes: Vec<f64>,
}

#[derive(Default)]
pub struct Anderson {
    /// Whether a change that all states share is ignored, as the bounds ignore it when no state is terminal.
    centred: bool,
    discount: f64,
    changes: Vec<f64>,
    previous: Option<Iterate>,
    differences: VecDeque<Iterate>,
    /// The inner products of the differences' changes: each row has those with the older ones, then its own.
    products: VecDeque<VecDeque<f64>>,
    /// The least spread so far, and the result of that sweep. A plain sweep from there is sure to do better.
    record: Option<(f64, Vec<f64>)>,
    /// The spread that plain sweeps would have reached, from the last sweep that was not behind them.
    promise: f64,
    failures: usize,
    /// The plain sweeps that the latest retreat called for, and how many of them are still due.
    penalty: usize,
    due: usize,
}

impl Anderson {
    pub fn new(centred: bool, discount: f64) -> Anderson {
        Anderson { centred, discount, promise: f64::INFINITY, ..Anderson::default() }
    }

    pub fn observe(&mut self, before: &[f64], after: &[f64]) {
        self.changes.clear();
        self.changes.extend(after.iter().zip(before).map(|(after, before)| after - before));
    }

    /// Moves `values`, the result of the sweep observed last, whose changes had this spread.
    pub fn extrapolate(&mut self, values: &mut [f64], spread: f64) {
        if !self.keeps_up(values, spread) || self.changes.is_empty() {
            return;
        }
        if self.centred {
            let mean = self.changes.iter().sum::<f64>() / self.changes.len() as f64;
            self.changes.iter_mut().for_each(|change| *change -= mean);
        }
        self.remember(values);
        let Some(latest) = &self.previous else { return };
        let targets = self.differences.iter().map(|difference| dot(&difference.changes, &latest.changes)).collect();
        for (difference, weight) in self.differences.iter().zip(solve(&self.products, targets)) {
            values.iter_mut().zip(&difference.values).for_each(|(value, step)| *value -= weight * step);
        }
    }

    /// Whether to extrapolate. After a run of failures, it goes back to the record, and to plain sweeps for a while.
    fn keeps_up(&mut self, values: &mut [f64], spread: f64) -> bool {
        let (least, best) = self.record.get_or_insert((f64::INFINITY, Vec::new()));
        if spread < *least {
            *least = spread;
            values.clone_into(best);
        }
        if spread <= self.promise || self.due > 0 {
            (self.promise, self.failures) = (spread, 0);
        } else if self.failures < PATIENCE {
            self.failures += 1;
        } else if !best.is_empty() {
            values.copy_from_slice(best);
            self.penalty = 2 * self.penalty + 1;
            *self = Anderson { penalty: self.penalty, due: self.penalty, ..Anderson::new(self.centred, self.discount) };
        }
        self.promise *= self.discount;
        let is_due = self.due > 0;
        self.due -= usize::from(is_due);
        !is_due
    }

    fn remember(&mut self, values: &[f64]) {
        let mut latest = Iterate::default();
        if self.differences.len() == DEPTH {
            latest = self.differences.pop_front().unwrap_or_default();
            self.products.pop_front();
            self.products.iter_mut().for_each(|row| _ = row.pop_front());
        }
        values.clone_into(&mut latest.values);
        std::mem::swap(&mut latest.changes, &mut self.changes);
        if let Some(mut difference) = self.previous.take() {
            let subtract =
                |old: &mut [f64], new: &[f64]| old.iter_mut().zip(new).for_each(|(old, new)| *old = new - *old);
            subtract(&mut difference.values, &latest.values);
            subtract(&mut difference.changes, &latest.changes);
            let all = self.differences.iter().chain([&difference]);
            self.products.push_back(all.map(|other| dot(&other.changes, &difference.changes)).collect());
            self.differences.push_back(difference);
        }
        self.previous = Some(latest);
    }
}

/// Solves a symmetric system, given by its lower triangle, by Cholesky's method. All weights are 0 if that fails.
fn solve(lower: &VecDeque<VecDeque<f64>>, mut weights: Vec<f64>) -> Vec<f64> {
    let mut root = [[0.0; DEPTH]; DEPTH];
    for i in 0..weights.len() {
        for j in 0..=i {
            let rest = lower[i][j] - dot(&root[i][..j], &root[j][..j]);
            root[i][j] = if i == j { (rest + DAMPING * lower[i][i]).sqrt() } else { rest / root[j][j] };
        }
        weights[i] = (weights[i] - dot(&root[i][..i], &weights[..i])) / root[i][i];
    }
    for i in (0..weights.len()).rev() {
        let later: f64 = (i + 1..weights.len()).map(|j| root[j][i] * weights[j]).sum();
        weights[i] = (weights[i] - later) / root[i][i];
    }
    if !weights.iter().all(|weight| weight.is_finite()) {
        weights.fill(0.0);
    }
    weights
}
