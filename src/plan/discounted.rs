//! Value iteration with MacQueen's bounds, for a discount below 1 or a finite horizon.
//!
//! If a sweep changes every value by between `least` and `most`, the next changes them by between `discount · least`
//! and `discount · most`. Summing over the sweeps that are left encloses the answer, whatever vector the sweep started
//! from. A policy that is greedy for that vector attains the lower end (MacQueen, 1966).
//!
//! With a discount of 0.9, a sweep that changes every value by between 0.5 and 0.6 puts the answer between 4.5 and 5.4
//! above its output. So the error follows the *span* of the changes, `most - least`, and not their size.

use std::mem::take;

use super::acceleration::{GAUSS_SEIDEL_COST, GaussSeidelSchedule, PolicyIterationSchedule};
use super::backup::{Backup, BellmanOperator};
use super::iteration::{Sweep, Verdict, magnitude, overflow};
use super::mask::StagedMask;
use super::objective::geometric_sum;
use super::problem::{Keep, Problem, ValueFunction, greedy, too_fine};
use crate::base::budget::Budget;
use crate::base::error::{Error, ErrorKind, Result};

/// One sweep in so many goes only half way, which damps the oscillation of a periodic process.
const HALF_STEPS: usize = 16;

/// What the latest sweep proves: the answer is its output plus `shift`, to within `error`.
#[derive(Default)]
struct Bounds {
    shift: f64,
    error: f64,
    /// The part of the error that is not owed to the span.
    rounding: f64,
    span: f64,
    /// The error of the output as a backup of the input.
    noise: f64,
    /// Whether less slack in the search over intervals would not have helped.
    is_sharp: bool,
    /// With a horizon, the error of the output as the value of that many steps.
    drift: f64,
}

struct MacQueen<'a> {
    problem: Problem<'a>,
    masks: StagedMask<'a>,
    keep: Keep,
    horizon: Option<usize>,
    discount: f64,
    /// `1 - discount`.
    complement: f64,
    effective_horizon: f64,
    /// Actions this close count as equal.
    tie: f64,
    /// The error at which to stop.
    goal: f64,
    has_terminal: bool,
    /// What has been taken off every value to keep them small.
    offset: f64,
    /// What the first sweep shows every value to lie between.
    range: [f64; 2],
    /// The slack of the latest sweep.
    slack: f64,
    /// The least error so far, and its sweep.
    record: (f64, usize),
    gauss_seidel: GaussSeidelSchedule,
    policy_iteration: PolicyIterationSchedule,
    bounds: Bounds,
    result: ValueFunction,
}

impl Problem<'_> {
    pub(super) fn discounted(
        &self,
        operator: &BellmanOperator,
        masks: StagedMask,
        keep: Keep,
    ) -> Result<ValueFunction> {
        if self.accumulation.horizon() == Some(0) {
            return Ok(ValueFunction { values: self.zeros(), ..ValueFunction::default() });
        }
        let (mut solver, mut sweep) = (MacQueen::new(*self, masks, keep)?, Sweep::starting_from(self.zeros()));
        let mut backup = self.mdp.backup(operator, self.budget)?;
        let result = sweep
            .iterate(&mut *backup, masks, self.budget, |backup, sweep, input| solver.rule(backup, sweep, input))
            .and_then(|()| solver.keep_actions(&mut *backup, &sweep));
        drop(backup);
        match result {
            Err(limit) if limit.kind() == ErrorKind::Limit && solver.bounds.error.is_finite() => {
                solver.keep_actions(&mut *self.mdp.backup(operator, &Budget::unlimited())?, &sweep)?;
                Ok(solver.finish(sweep, Some(limit)))
            }
            result => result.map(|()| solver.finish(sweep, None)),
        }
    }
}

impl<'a> MacQueen<'a> {
    fn new(problem: Problem<'a>, masks: StagedMask<'a>, keep: Keep) -> Result<MacQueen<'a>> {
        let (states, accumulation) = (problem.mdp.states(), problem.accumulation);
        if let (Some(horizon), Keep::Stages) = (accumulation.horizon(), keep) {
            let what = || format!("{horizon} stages of a policy over {states} states");
            problem.budget.reserve(horizon as f64 * (12.0 * states as f64 + 100.0), what)?;
        }
        let effective_horizon = accumulation.effective_horizon();
        let tie = problem.epsilon / 4.0 / effective_horizon;
        Ok(MacQueen {
            problem,
            masks,
            keep,
            horizon: accumulation.horizon(),
            discount: accumulation.discount(),
            complement: accumulation.complement(),
            effective_horizon,
            tie,
            // Two actions that truly tie can seem to differ by twice the error.
            goal: if keep == Keep::Nothing { problem.tolerance() } else { tie / 2.0 },
            has_terminal: (0..states).any(|state| problem.mdp.is_terminal(state)),
            offset: 0.0,
            range: [f64::MIN, f64::MAX],
            slack: 0.0,
            record: (f64::INFINITY, 0),
            gauss_seidel: GaussSeidelSchedule::START,
            policy_iteration: PolicyIterationSchedule::START,
            bounds: Bounds { span: f64::INFINITY, error: f64::INFINITY, ..Bounds::default() },
            result: ValueFunction::default(),
        })
    }

    fn rule(&mut self, backup: &mut dyn Backup, sweep: &Sweep, input: &mut [f64]) -> Result<Verdict> {
        if sweep.number > 0 {
            self.bound(sweep)?;
            if self.keeps_each_stage() {
                self.keep_actions(backup, sweep)?;
            }
            if self.is_done(sweep.number) {
                self.problem.budget.statistic("sweeps", sweep.number);
                return Ok(Verdict::Stop);
            }
        }
        self.slack = self.least_slack();
        if sweep.number > 0 && self.horizon.is_none() {
            self.slack = self.slack.max(self.bounds.span * self.complement / 8.0);
            self.accelerate(backup, sweep, input)?;
        }
        Ok(Verdict::Continue { slack: self.slack })
    }

    fn least_slack(&self) -> f64 {
        self.goal / 4.0 / self.effective_horizon
    }

    /// Works out what a sweep proves.
    fn bound(&mut self, sweep: &Sweep) -> Result<()> {
        let Sweep { number, changes: (least, most), .. } = *sweep;
        let noise = sweep.noise + 2.0 * f64::EPSILON * magnitude(&sweep.output);
        let tail = self.discount * geometric_sum(self.complement, self.horizon.map(|horizon| horizon - number));
        let inherited = if self.horizon.is_some() { self.discount * self.bounds.drift } else { 0.0 };
        let rounding = inherited + noise * (1.0 + tail) + 8.0 * f64::EPSILON * tail * most.max(-least);
        if !rounding.is_finite() {
            return Err(overflow());
        }
        // The bounds need every later sweep to have this one's mask.
        let is_stationary = number >= self.masks.stages() || self.horizon == Some(number);
        let error = if is_stationary { rounding + tail * (most - least) / 2.0 } else { f64::INFINITY };
        if number == 1 && is_stationary {
            self.range = [least * (1.0 + tail) - rounding, most * (1.0 + tail) + rounding];
        }
        let is_sharp = self.slack == self.least_slack() || noise > 2.0 * self.slack;
        let (shift, span, drift) = (tail * (least + most) / 2.0, most - least, inherited + noise);
        self.bounds = Bounds { shift, error, rounding, span, noise, is_sharp, drift };
        self.problem.budget.progress(|| format!("sweep {number}: every value is known to within {error:.2e}"));
        self.result.errors.push(error);
        if error < self.record.0 {
            self.record = (error, number);
        }
        Ok(())
    }

    fn is_done(&self, number: usize) -> bool {
        let (Bounds { error, rounding, is_sharp, .. }, tolerance) = (&self.bounds, self.problem.tolerance());
        if let Some(horizon) = self.horizon {
            return horizon == number || (self.keep != Keep::Stages && *error <= self.goal);
        }
        let is_at_floor = *is_sharp && *error <= 1.25 * rounding && (*error <= tolerance || *rounding > tolerance);
        // Without rounding, every sweep would set a record.
        let has_stalled = (number - self.record.1) as f64 > 50.0 + self.effective_horizon;
        *error <= self.goal || is_at_floor || has_stalled
    }

    /// Moves the latest output to where the next sweep does best to start.
    fn accelerate(&mut self, backup: &mut dyn Backup, sweep: &Sweep, values: &mut [f64]) -> Result<()> {
        let (span, goal, mask) = (self.bounds.span, self.goal * self.complement, self.masks.at(1));
        let offset = self.offset;
        self.offset *= self.discount;
        if !backup.has_gauss_seidel() {
            backup.accelerate(values, mask, span, goal)?;
        } else if self.policy_iteration.advance(backup, values, mask, [span, goal])? {
            self.offset = 0.0;
        } else if self.gauss_seidel.is_due(span, goal) {
            self.policy_iteration.spend(GAUSS_SEIDEL_COST);
            // Sweeps of a policy are slow to add what all values lack, so they start within the bounds.
            let lowest = sweep.changes.0 * self.discount / self.complement;
            let shift = take(&mut self.offset).max(lowest).min(lowest + span * self.discount / self.complement);
            values.iter_mut().for_each(|value| *value += if self.has_terminal { 0.0 } else { shift });
            backup.accelerate(values, mask, span, goal)?;
        } else if sweep.number.is_multiple_of(HALF_STEPS) {
            values.iter_mut().zip(&sweep.input).for_each(|(value, before)| *value = value.midpoint(*before));
            self.offset = self.offset.midpoint(offset);
        }
        // Rounding grows with the size of the values, and what they all share changes no span.
        if !self.has_terminal {
            let widen = |(least, most): (f64, f64), &value: &f64| (least.min(value), most.max(value));
            let (least, most) = values.iter().fold((values[0], values[0]), widen);
            values.iter_mut().for_each(|value| *value -= least.midpoint(most));
            self.offset += least.midpoint(most);
        }
        Ok(())
    }

    fn keeps_each_stage(&self) -> bool {
        self.horizon.is_some() && self.keep >= Keep::Policy
    }

    /// Keeps the greedy actions of a sweep, if they are wanted and not yet kept.
    fn keep_actions(&mut self, backup: &mut dyn Backup, sweep: &Sweep) -> Result<()> {
        let wanted = if self.keeps_each_stage() { sweep.number } else { usize::from(self.keep != Keep::Nothing) };
        if self.result.policy.len() < wanted {
            let (mask, tie) = (self.masks.at(sweep.number), self.tie.max(2.0 * self.bounds.noise));
            self.result.policy.push(greedy(backup, &sweep.input, mask, &sweep.output, tie)?);
            if self.keep == Keep::Stages && wanted > 1 {
                self.result.earlier.push(sweep.input.clone());
            }
        }
        Ok(())
    }

    fn finish(self, sweep: Sweep, limit: Option<Error>) -> ValueFunction {
        let (mut values, Bounds { shift, error: radius, .. }, [least, most]) = (sweep.output, self.bounds, self.range);
        let mut error = if limit.is_some() { 0.0 } else { radius };
        for (_, value) in values.iter_mut().enumerate().filter(|&(state, _)| !self.problem.mdp.is_terminal(state)) {
            *value += shift;
            // A run that stops early can have bounds that reach beyond the range.
            if limit.is_some() {
                let (lower, upper) = ((*value - radius).max(least), (*value + radius).min(most));
                let rounding = 2.0 * f64::EPSILON * (value.abs() + radius);
                (*value, error) = (lower.midpoint(upper), f64::max(error, (upper - lower) / 2.0 + rounding));
            }
        }
        let stopped = (error > self.problem.tolerance()).then(|| limit.unwrap_or_else(|| too_fine(error)));
        ValueFunction { values, error, stopped, ..self.result }
    }
}
