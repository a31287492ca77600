//! The expected total gain until a terminal state, with no discount.
//!
//! Let a sweep change `V` by at most `δ`, and let `N` bound the expected steps of every policy that takes only
//! actions within a `window` of `V`, under every nature. If `δ·N < window`, a backup raises `V - δ·N` and lowers
//! `V + δ·N`, so these enclose the answer, and a policy that does not end the run loses without limit.
//! If there is no such `N` however narrow the window, a policy worth having can go on for ever: that is refused.

use super::backup::{ActionMask, ActionSets, Backup, BellmanOperator, NO_ACTION, Nature, RewardModel, UNRANKED, marks};
use super::idle::{Idle, Merged};
use super::pace::{COST, Leaps};
use super::problem::{Failure, Keep, Plan, Problem, changes, greedy, magnitude, overtime, require_finite};
use crate::base::error::{Error, ErrorKind, Result};

impl Problem<'_> {
    /// Fails unless some policy on the mask ends the run from every state, whatever nature does.
    pub(super) fn require_ending(&self, mask: ActionMask) -> Result<(), Failure> {
        let mut ranks = self.terminal_ranks();
        self.backup(RewardModel::constant(0.0), Nature::Worst, 1.0)?.attractor(&mut ranks, 1.0, mask)?;
        ranks.iter().position(|&rank| rank == UNRANKED).map_or(Ok(()), |state| Err(Failure::Endless { state }))
    }

    fn terminal_ranks(&self) -> Vec<u32> {
        (0..self.dynamics.states()).map(|state| if self.dynamics.is_terminal(state) { 0 } else { UNRANKED }).collect()
    }

    pub(super) fn total(&self, operator: &BellmanOperator, mask: ActionMask, keep: Keep) -> Result<Plan, Failure> {
        self.require_ending(mask)?;
        let (mut backup, mut leaps) = (self.dynamics.backup(operator, self.budget)?, Leaps::START);
        let (idle, start) = match mask {
            ActionMask::Fixed(_) => (None, self.zeros()),
            _ => {
                (Idle::find(self, &operator.rewards, mask, &mut *backup)?, self.floor(&mut *backup, mask, &mut leaps)?)
            }
        };
        drop(backup);
        let episodes = Episodes { problem: *self, operator, mask, idle: idle.as_ref(), keep };
        let mut sweep =
            Sweep { input: start.clone(), output: start, change: f64::INFINITY, noise: 0.0, changes: Vec::new() };
        match episodes.run(&mut sweep, &mut leaps) {
            Err(Failure::Error(limit)) if limit.kind() == ErrorKind::Limit && sweep.change.is_finite() => {
                let episodes = Episodes { problem: Problem { budget: &overtime(), ..*self }, ..episodes };
                let mut backup = episodes.backup(operator.rewards.clone(), operator.nature)?;
                episodes.finish(&mut *backup, &sweep, f64::INFINITY, 2.0 * sweep.noise, Some(limit))
            }
            result => result,
        }
    }

    /// Values that no backup lowers: the worst step, for as long as the quickest policy takes.
    /// Iteration from there is never drawn into a cheap loop.
    fn floor(&self, backup: &mut dyn Backup, mask: ActionMask, leaps: &mut Leaps) -> Result<Vec<f64>> {
        let mut worst = 0.0;
        backup.action_values(&self.zeros(), mask, 0.0, &mut |_, _, gain| worst = gain.min(worst))?;
        if worst == 0.0 {
            return Ok(self.zeros());
        }
        let mut quickest = self.backup(RewardModel::constant(-1.0), Nature::Worst, 1.0)?;
        Ok(self.steps(&mut *quickest, -1.0, mask, true, leaps)?.iter().map(|steps| steps * worst).collect())
    }

    /// A bound on expected steps that one step lowers by at least 1. Each step of the backup gains `sign`.
    fn steps(
        &self,
        backup: &mut dyn Backup,
        sign: f64,
        mask: ActionMask,
        accelerate: bool,
        leaps: &mut Leaps,
    ) -> Result<Vec<f64>> {
        let (mut values, mut next) = (self.zeros(), self.zeros());
        leaps.restart();
        loop {
            self.budget.check()?;
            let noise = backup.sweep(&values, mask, 0.01, &mut next)?;
            let (least, most) = changes(&values, &next);
            let growth = (sign * least).max(sign * most) + noise;
            if growth <= 0.5 {
                return Ok(values.iter().map(|value| value.abs() / (1.0 - growth)).collect());
            }
            if noise > 0.4 {
                return Err(Error::limit("runs are too long for their expected length to be bounded"));
            }
            self.budget.progress(|| format!("bounding the length of a run: {:.0} steps so far", magnitude(&next)));
            std::mem::swap(&mut values, &mut next);
            if !leaps.advance(backup, &mut values, mask, [growth, 0.25])? && accelerate && backup.relaxes() {
                backup.accelerate(&mut values, mask, growth, 0.25)?;
                leaps.spend(COST);
            }
        }
    }
}

struct Sweep {
    input: Vec<f64>,
    output: Vec<f64>,
    /// The largest change, with `noise`, the error of the output, added.
    change: f64,
    noise: f64,
    /// The `change` of each sweep so far.
    changes: Vec<f64>,
}

#[derive(Clone, Copy)]
struct Episodes<'a> {
    problem: Problem<'a>,
    operator: &'a BellmanOperator,
    mask: ActionMask<'a>,
    idle: Option<&'a Idle>,
    keep: Keep,
}

impl<'a> Episodes<'a> {
    fn backup(&self, gain: RewardModel, nature: Nature) -> Result<Box<dyn Backup + 'a>> {
        let backup = self.problem.backup(gain, nature, 1.0)?;
        Ok(if let Some(idle) = self.idle { Box::new(Merged { backup, idle }) } else { backup })
    }

    fn exits(&self) -> ActionMask<'a> {
        self.idle.map_or(self.mask, |idle| ActionMask::Allowed(&idle.exits))
    }

    fn run(&self, sweep: &mut Sweep, leaps: &mut Leaps) -> Result<Plan, Failure> {
        let backup = &mut *self.backup(self.operator.rewards.clone(), self.operator.nature)?;
        let (tolerance, epsilon) = (self.problem.tolerance(), self.problem.epsilon);
        let (mut window, mut longest, mut widened) = (tolerance, 2.0, false);
        loop {
            let tie = |window: f64, longest: f64| (epsilon / 4.0 / longest).min(window / 2.0);
            let goal = |window, longest| if self.keep == Keep::Nothing { window } else { tie(window, longest) / 2.0 };
            let at_floor = self.converge(backup, sweep, goal(window, longest) / longest / 2.0, leaps)?;
            let near = self.near(backup, sweep, &sweep.input, window.max(2.0 * sweep.change))?;
            if let Some(witness) = self.trap(&near, Nature::Best)? {
                if at_floor && (widened || window <= 4.0 * longest * sweep.change) {
                    return Err(witness);
                }
                window /= 16.0;
                continue;
            }
            longest = self.longest(&near, leaps)?;
            let error = sweep.change * longest * (1.0 + 1e-9);
            if error <= goal(window, longest) || (at_floor && error <= window) {
                let stopped = (error > tolerance).then(|| self.problem.too_fine(error));
                return self.finish(backup, sweep, error, tie(window, longest).max(2.0 * sweep.noise), stopped);
            }
            if at_floor {
                (window, widened) = (2.0 * error, true);
            }
        }
    }

    /// Sweeps until the change is at most `goal`, or else is down to rounding, which it reports.
    fn converge(
        &self,
        backup: &mut dyn Backup,
        sweep: &mut Sweep,
        goal: f64,
        leaps: &mut Leaps,
    ) -> Result<bool, Failure> {
        let Problem { budget, dynamics, .. } = self.problem;
        let (mut values, mut next, mut earlier) = (self.problem.zeros(), self.problem.zeros(), f64::INFINITY);
        let mut number: usize = 0;
        leaps.restart();
        while sweep.change > goal.max(2.0 * sweep.noise) {
            budget.check()?;
            number += 1;
            values.copy_from_slice(&sweep.output);
            let aim = [sweep.change, goal.max(sweep.noise)];
            if !leaps.advance(backup, &mut values, self.exits(), aim)? && backup.relaxes() {
                backup.accelerate(&mut values, self.mask, sweep.change, goal)?;
                leaps.spend(COST);
            }
            let noise = backup.sweep(&values, self.exits(), goal / 8.0, &mut next)?;
            let (least, most) = changes(&values, &next);
            require_finite(noise + most - least)?;
            (sweep.change, sweep.noise) = (most.max(-least) + noise, noise);
            sweep.changes.push(sweep.change);
            std::mem::swap(&mut sweep.input, &mut values);
            std::mem::swap(&mut sweep.output, &mut next);
            budget.progress(|| format!("values still change by {:.2e} a sweep", sweep.change));
            // Values rise from the floor, so a greedy loop loses nothing, and one that gains would never converge.
            // A loop that needs nature's help is judged only once news has had time to cross every state.
            if number >= 8
                && number.is_power_of_two()
                && sweep.change > 0.5 * std::mem::replace(&mut earlier, sweep.change)
            {
                let nature = if number > dynamics.states().max(256) { Nature::Best } else { Nature::Possible };
                let greedy = self.near(backup, sweep, &sweep.output, 2.0 * noise)?;
                self.trap(&greedy, nature)?.map_or(Ok(()), Err)?;
            }
        }
        Ok(sweep.change <= 2.0 * sweep.noise)
    }

    /// The actions whose value in the sweep is within `window` of `level`.
    fn near(&self, backup: &mut dyn Backup, sweep: &Sweep, level: &[f64], window: f64) -> Result<ActionSets> {
        let mut near = ActionSets::empty(level.len(), self.problem.dynamics.actions());
        backup.action_values(&sweep.input, self.exits(), sweep.noise / 2.0, &mut |state, action, value| {
            near.set(state, action, value >= level[state] - window - sweep.noise);
        })?;
        Ok(near)
    }

    /// A state and an action by which these actions can avoid every terminal state for ever:
    /// with the help of a `Best` nature, or whatever is `Possible`.
    fn trap(&self, actions: &ActionSets, nature: Nature) -> Result<Option<Failure>> {
        let (mut ranks, mut backup) = (self.problem.terminal_ranks(), self.backup(RewardModel::constant(0.0), nature)?);
        backup.attractor(&mut ranks, -1.0, ActionMask::Allowed(actions))?;
        let mut first: Option<(usize, u32)> = None;
        if ranks.contains(&UNRANKED) {
            backup.action_values(
                &marks(&ranks, -1.0),
                ActionMask::Allowed(actions),
                0.0,
                &mut |state, action, value| {
                    if value >= 0.0 && ranks[state] == UNRANKED && first.is_none_or(|first| (state, action) < first) {
                        first = Some((state, action));
                    }
                },
            )?;
        }
        Ok(first.map(|(state, action)| Failure::Loop { state, action }))
    }

    /// A bound on the expected steps that these actions take.
    fn longest(&self, actions: &ActionSets, leaps: &mut Leaps) -> Result<f64> {
        let mut slowest = self.backup(RewardModel::constant(1.0), Nature::Best)?;
        let steps = self.problem.steps(&mut *slowest, 1.0, ActionMask::Allowed(actions), self.idle.is_none(), leaps)?;
        Ok(magnitude(&steps).max(2.0))
    }

    fn finish(
        &self,
        backup: &mut dyn Backup,
        sweep: &Sweep,
        error: f64,
        tie: f64,
        stopped: Option<Error>,
    ) -> Result<Plan, Failure> {
        let mut idling = self.idle.into_iter().flat_map(Idle::moves);
        if let Some((state, action)) = idling.find(|&(state, _)| sweep.output[state] + error < 0.0) {
            return Err(Failure::Loop { state, action });
        }
        let mut plan =
            Plan { values: sweep.output.clone(), error, errors: sweep.changes.clone(), stopped, ..Plan::default() };
        if self.keep != Keep::Nothing {
            let mut policy = greedy(backup, &sweep.input, self.exits(), &sweep.output, tie)?;
            if let Some(idle) = self.idle {
                let near = self.near(backup, sweep, &sweep.output, tie)?;
                let leaves = |(state, &action): (usize, &u32)| action != NO_ACTION && near.contains(state, action);
                idle.steer(&policy.iter().enumerate().map(leaves).collect::<Vec<_>>(), &mut policy);
            }
            plan.policy.push(policy);
        }
        Ok(plan)
    }
}
