//! Anderson acceleration: the next sweep starts from the combination of recent results whose changes cancel best.
//!
//! A factored sweep under a fixed policy costs as much as a full one, so the only way to save work is to need fewer.
//! This is the method of Anderson (1965), in the form of Walker and Ni (2011), with a safeguard.
//! Bounds come from each plain sweep by itself, and hold whatever it starts from.
//!
//! For `v ← 1 + 0.9 v`, sweeps from 0 give 1 and 1.9, with the changes 1 and 0.9. The weights -9 and 10 cancel these,
//! and give the fixpoint -9 · 1 + 10 · 1.9 = 10 at once.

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
    /// The least span of the changes so far, and the result of that sweep. A plain sweep from there is sure to do better.
    record: Option<(f64, Vec<f64>)>,
    /// The span that plain sweeps would have reached, from the last sweep that was not behind them.
    plain_span: f64,
    failures: usize,
    /// The number of plain sweeps after the latest restart, and how many of them are still due.
    backoff: usize,
    due: usize,
}

impl Anderson {
    pub fn new(centred: bool, discount: f64) -> Anderson {
        Anderson { centred, discount, plain_span: f64::INFINITY, ..Anderson::default() }
    }

    pub fn observe(&mut self, before: &[f64], after: &[f64]) {
        self.changes.clear();
        self.changes.extend(after.iter().zip(before).map(|(after, before)| after - before));
    }

    /// Moves `values`, the result of the sweep observed last, whose changes had this span.
    pub fn extrapolate(&mut self, values: &mut [f64], span: f64) {
        if !self.safeguard(values, span) || self.changes.is_empty() {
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

    /// Whether to extrapolate. After a run of failures, it restarts from the record with some plain sweeps.
    fn safeguard(&mut self, values: &mut [f64], span: f64) -> bool {
        let (least, best) = self.record.get_or_insert((f64::INFINITY, Vec::new()));
        if span < *least {
            *least = span;
            values.clone_into(best);
        }
        if span <= self.plain_span || self.due > 0 {
            (self.plain_span, self.failures) = (span, 0);
        } else if self.failures < PATIENCE {
            self.failures += 1;
        } else if !best.is_empty() {
            values.copy_from_slice(best);
            self.backoff = 2 * self.backoff + 1;
            *self = Anderson { backoff: self.backoff, due: self.backoff, ..Anderson::new(self.centred, self.discount) };
        }
        self.plain_span *= self.discount;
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
