//! Value iteration with MacQueen's bounds, for a discount below 1 or a finite horizon.
//!
//! If a plain sweep changes every value by between `least` and `most`, the next changes them by between
//! `discount · least` and `discount · most`. Summing over the sweeps that are left encloses the answer, whatever
//! vector the sweep started from. A policy that is greedy for that vector attains the lower end.

use std::mem::{swap, take};

use super::backup::{Backup, BellmanOperator};
use super::pace::{COST, Leaps, Pace};
use super::problem::{Keep, Plan, Problem, StagedMask, changes, greedy, magnitude, overtime, require_finite};
use crate::base::error::{Error, ErrorKind, Result};

/// One plain sweep in so many goes only half way, which stills the swing of a periodic process.
const HALF_STEPS: usize = 16;

/// The latest complete sweep, and what it proves.
#[derive(Default)]
struct Sweep {
    input: Vec<f64>,
    output: Vec<f64>,
    number: usize,
    /// The least change, and by how much the greatest passes it.
    least: f64,
    spread: f64,
    /// The error of `output` as a backup of `input`.
    noise: f64,
    /// Whether less slack in the search over intervals would not have helped.
    sharp: bool,
    /// The answer is `output + shift`, to within `error`, of which `rounding` is not owed to the spread.
    shift: f64,
    error: f64,
    rounding: f64,
    /// With a horizon, the error of `output` as the value of that many steps.
    drift: f64,
}

struct Iteration<'a> {
    problem: Problem<'a>,
    masks: StagedMask<'a>,
    keep: Keep,
    /// `1 - discount`.
    complement: f64,
    /// Actions this close count as equal.
    tie: f64,
    /// The error at which to stop.
    goal: f64,
    has_terminal: bool,
    /// What has been taken off every value to keep them small.
    offset: f64,
    /// What the first sweep shows every value to lie between.
    range: [f64; 2],
    pace: Pace,
    leaps: Leaps,
    latest: Sweep,
    plan: Plan,
}

impl Problem<'_> {
    pub(super) fn iterate(&self, operator: &BellmanOperator, masks: StagedMask, keep: Keep) -> Result<Plan> {
        if self.horizon == Some(0) {
            return Ok(Plan { values: self.zeros(), ..Plan::default() });
        }
        let mut iteration = Iteration::new(*self, masks, keep)?;
        let mut backup = self.dynamics.backup(operator, self.budget)?;
        let result = iteration.run(&mut *backup).and_then(|()| iteration.keep_first_actions(&mut *backup));
        drop(backup);
        match result {
            Err(limit) if limit.kind() == ErrorKind::Limit && iteration.latest.error.is_finite() => {
                iteration.keep_first_actions(&mut *self.dynamics.backup(operator, &overtime())?)?;
                Ok(iteration.finish(Some(limit)))
            }
            result => result.map(|()| iteration.finish(None)),
        }
    }
}

impl<'a> Iteration<'a> {
    fn new(problem: Problem<'a>, masks: StagedMask<'a>, keep: Keep) -> Result<Iteration<'a>> {
        let states = problem.dynamics.states();
        if let (Some(horizon), Keep::Stages) = (problem.horizon, keep) {
            let what = || format!("{horizon} stages of a policy over {states} states");
            problem.budget.reserve(horizon as f64 * (12.0 * states as f64 + 100.0), what)?;
        }
        let (input, output) = (problem.zeros(), problem.zeros());
        let latest = Sweep { input, output, spread: f64::INFINITY, error: f64::INFINITY, ..Sweep::default() };
        let complement = complement(problem.discount);
        let tie = problem.epsilon / 4.0 / weight(complement, problem.horizon);
        // Two actions that truly tie can seem to differ by twice the error.
        let goal = if keep == Keep::Nothing { problem.tolerance() } else { tie / 2.0 };
        let (has_terminal, range) =
            ((0..states).any(|state| problem.dynamics.is_terminal(state)), [f64::MIN, f64::MAX]);
        Ok(Iteration {
            problem,
            masks,
            keep,
            complement,
            tie,
            goal,
            has_terminal,
            offset: 0.0,
            range,
            pace: Pace::START,
            leaps: Leaps::START,
            latest,
            plan: Plan::default(),
        })
    }

    fn run(&mut self, backup: &mut dyn Backup) -> Result<()> {
        let Problem { horizon, budget, .. } = self.problem;
        let (mut values, mut spare) = (self.problem.zeros(), self.problem.zeros());
        let steps = weight(self.complement, horizon);
        let (mut record, mut record_at) = (f64::INFINITY, 0);
        loop {
            budget.check()?;
            self.sweep(backup, &mut values, &mut spare)?;
            let Sweep { number, error, .. } = self.latest;
            budget.progress(|| format!("sweep {number}: every value is known to within {error:.2e}"));
            self.plan.errors.push(error);
            if error < record {
                (record, record_at) = (error, number);
            }
            // Without rounding, every plain sweep would set a record.
            let stalled = horizon.is_none() && (number - record_at) as f64 > 50.0 + steps;
            if stalled || self.is_done() {
                budget.statistic("sweeps", number);
                return Ok(());
            }
            values.copy_from_slice(&self.latest.output);
            if horizon.is_none() {
                self.advance(backup, &mut values)?;
            }
        }
    }

    /// Moves the latest output to where the next sweep does best to start.
    fn advance(&mut self, backup: &mut dyn Backup, values: &mut [f64]) -> Result<()> {
        let (spread, least, goal) = (self.latest.spread, self.latest.least, self.goal * self.complement);
        let offset = self.offset;
        self.offset *= self.problem.discount;
        if !backup.relaxes() {
            backup.accelerate(values, self.masks.at(1), spread, goal)?;
        } else if self.leaps.advance(backup, values, self.masks.at(1), [spread, goal])? {
            self.offset = 0.0;
        } else if self.pace.accelerates(spread, goal) {
            self.leaps.spend(COST);
            // Sweeps of a policy are slow to add what all values lack, so they start within the bounds.
            let lowest = least * self.problem.discount / self.complement;
            let shift =
                take(&mut self.offset).max(lowest).min(lowest + spread * self.problem.discount / self.complement);
            values.iter_mut().for_each(|value| *value += if self.has_terminal { 0.0 } else { shift });
            backup.accelerate(values, self.masks.at(1), spread, goal)?;
        } else if self.latest.number.is_multiple_of(HALF_STEPS) {
            values.iter_mut().zip(&self.latest.input).for_each(|(value, before)| *value = value.midpoint(*before));
            self.offset = self.offset.midpoint(offset);
        }
        // Rounding grows with the size of the values, and what they all share changes no spread.
        if !self.has_terminal {
            let widen = |(least, most): (f64, f64), &value: &f64| (least.min(value), most.max(value));
            let (least, most) = values.iter().fold((values[0], values[0]), widen);
            values.iter_mut().for_each(|value| *value -= least.midpoint(most));
            self.offset += least.midpoint(most);
        }
        Ok(())
    }

    /// Backs up `values`, and leaves both buffers free.
    fn sweep(&mut self, backup: &mut dyn Backup, values: &mut Vec<f64>, next: &mut Vec<f64>) -> Result<()> {
        let Problem { discount, horizon, .. } = self.problem;
        let number = self.latest.number + 1;
        let (mask, least_slack) = (self.masks.at(number), self.goal / 4.0 / weight(self.complement, horizon));
        let rough = horizon.is_none() && number > 1;
        let slack = if rough { least_slack.max(self.latest.spread * self.complement / 8.0) } else { least_slack };
        let noise = backup.sweep(values, mask, slack, next)? + 2.0 * f64::EPSILON * magnitude(next);
        require_finite(noise)?;
        if horizon.is_some() && self.keep >= Keep::Policy {
            self.plan.policy.push(greedy(backup, values, mask, next, self.tie.max(2.0 * noise))?);
            if self.keep == Keep::Stages && number > 1 {
                self.plan.earlier.push(values.clone());
            }
        }
        let (least, most) = changes(values, next);
        let tail = discount * weight(self.complement, horizon.map(|horizon| horizon - number));
        let inherited = if horizon.is_some() { discount * self.latest.drift } else { 0.0 };
        let latest = &mut self.latest;
        (latest.number, latest.spread, latest.noise, latest.drift) = (number, most - least, noise, inherited + noise);
        latest.sharp = slack == least_slack || noise > 2.0 * slack;
        latest.shift = tail * (least + most) / 2.0;
        latest.least = least;
        latest.rounding = inherited + noise * (1.0 + tail) + 8.0 * f64::EPSILON * tail * most.max(-least);
        let steady = number >= self.masks.stages() || horizon == Some(number);
        latest.error = if steady { latest.rounding + tail * latest.spread / 2.0 } else { f64::INFINITY };
        if number == 1 && steady {
            self.range = [least * (1.0 + tail) - latest.rounding, most * (1.0 + tail) + latest.rounding];
        }
        swap(&mut latest.input, values);
        swap(&mut latest.output, next);
        require_finite(latest.rounding)
    }

    fn is_done(&self) -> bool {
        let (Sweep { number, error, rounding, sharp, .. }, tolerance) = (&self.latest, self.problem.tolerance());
        let at_floor = *sharp && *error <= 1.25 * rounding && (*error <= tolerance || *rounding > tolerance);
        match self.problem.horizon {
            Some(horizon) => horizon == *number || (self.keep != Keep::Stages && *error <= self.goal),
            None => *error <= self.goal || at_floor,
        }
    }

    fn keep_first_actions(&mut self, backup: &mut dyn Backup) -> Result<()> {
        if self.keep != Keep::Nothing && self.plan.policy.is_empty() {
            let Sweep { input, output, number, noise, .. } = &self.latest;
            let mask = self.masks.at(*number);
            self.plan.policy.push(greedy(backup, input, mask, output, self.tie.max(2.0 * noise))?);
        }
        Ok(())
    }

    fn finish(self, limit: Option<Error>) -> Plan {
        let (Sweep { output: mut values, shift, error, .. }, [least, most]) = (self.latest, self.range);
        // A run that stops early can have bounds that reach beyond the range.
        let (radius, mut error) = (error, if limit.is_some() { 0.0 } else { error });
        for (_, value) in values.iter_mut().enumerate().filter(|&(state, _)| !self.problem.dynamics.is_terminal(state))
        {
            *value += shift;
            if limit.is_some() {
                let (lower, upper) = ((*value - radius).max(least), (*value + radius).min(most));
                (*value, error) = (lower.midpoint(upper), f64::max(error, (upper - lower) / 2.0));
            }
        }
        let short = error > self.problem.tolerance();
        let stopped = short.then(|| limit.unwrap_or_else(|| self.problem.too_fine(error)));
        Plan { values, error, stopped, ..self.plan }
    }
}

/// `1 - discount` for the decimal that the user wrote. In binary, 1 - 0.999999 has only ten right digits.
fn complement(discount: f64) -> f64 {
    let decimals = discount.to_string().len().saturating_sub(2);
    let scale = 10f64.powi(decimals.min(15) as i32);
    if decimals > 15 { 1.0 - discount } else { ((1.0 - discount) * scale).round() / scale }
}

/// `1 + discount + discount² + ...` over this many steps, or over all.
fn weight(complement: f64, steps: Option<usize>) -> f64 {
    match steps {
        None => 1.0 / complement,
        Some(steps) if complement == 0.0 || steps == 0 => steps as f64,
        Some(steps) => -(steps as f64 * (-complement).ln_1p()).exp_m1() / complement,
    }
}
