//! The expected total reward until a terminal state: a stochastic shortest path problem (Bertsekas and Tsitsiklis, 1991).
//!
//! Let a sweep change `V` by at most `δ`, and let `N` bound the expected steps of every policy that takes only
//! actions within a `window` of `V`, under every nature. If `δ·N < window`, a backup raises `V - δ·N` and lowers
//! `V + δ·N`, so these enclose the answer, and an improper policy (one that may not end the run) loses without limit.
//! If there is no such `N` however narrow the window, a policy worth having is improper: that is refused.
//!
//! With runs of up to 50 expected steps, a residual of 1e-9 thus gives an error of 5e-8.

use super::acceleration::{GAUSS_SEIDEL_COST, PolicyIterationSchedule};
use super::backup::{Backup, BellmanOperator, Nature, RewardModel, UNRANKED, marks};
use super::iteration::{Sweep, Verdict, magnitude, overflow};
use super::mask::{ActionMask, ActionSets, NO_ACTION, StagedMask};
use super::problem::{Failure, Keep, Problem, ValueFunction, greedy, too_fine};
use super::zero_reward::{Quotient, ZeroRewardComponents};
use crate::base::budget::Budget;
use crate::base::error::{Error, ErrorKind, Result};

impl Problem<'_> {
    /// Fails unless some policy within the mask ends the run from every state, whatever nature does.
    pub(super) fn require_proper_policy(&self, mask: ActionMask) -> Result<(), Failure> {
        let mut ranks = self.terminal_ranks();
        self.backup(RewardModel::constant(0.0), Nature::Worst, 1.0)?.attractor(&mut ranks, 1.0, mask)?;
        ranks.iter().position(|&rank| rank == UNRANKED).map_or(Ok(()), |state| Err(Failure::NoProperPolicy { state }))
    }

    fn terminal_ranks(&self) -> Vec<u32> {
        (0..self.mdp.states()).map(|state| if self.mdp.is_terminal(state) { 0 } else { UNRANKED }).collect()
    }

    pub(super) fn total(
        &self,
        operator: &BellmanOperator,
        mask: ActionMask,
        keep: Keep,
    ) -> Result<ValueFunction, Failure> {
        self.require_proper_policy(mask)?;
        let (mut backup, mut schedule) = (self.mdp.backup(operator, self.budget)?, PolicyIterationSchedule::START);
        let (components, start) = match mask {
            ActionMask::Fixed(_) => (None, self.zeros()),
            _ => (
                ZeroRewardComponents::find(self, &operator.rewards, mask, &mut *backup)?,
                self.lower_bound(&mut *backup, mask, &mut schedule)?,
            ),
        };
        drop(backup);
        let solver = ShortestPath { problem: *self, operator, mask, components: components.as_ref(), keep };
        let (mut sweep, mut residuals) = (Sweep::starting_from(start), Vec::new());
        let result = match solver.run(&mut sweep, &mut residuals, &mut schedule) {
            Err(Failure::Error(limit)) if limit.kind() == ErrorKind::Limit && sweep.number > 0 => {
                let solver = ShortestPath { problem: Problem { budget: &Budget::unlimited(), ..*self }, ..solver };
                let mut backup = solver.backup(operator.rewards.clone(), operator.nature)?;
                solver.finish(&mut *backup, &sweep, f64::INFINITY, 2.0 * sweep.noise, Some(limit))
            }
            result => result,
        };
        Ok(ValueFunction { errors: residuals, ..result? })
    }

    /// Values that no backup lowers: the worst step, for as long as the quickest policy takes.
    /// Iteration from there is never drawn into a cheap loop.
    fn lower_bound(
        &self,
        backup: &mut dyn Backup,
        mask: ActionMask,
        schedule: &mut PolicyIterationSchedule,
    ) -> Result<Vec<f64>> {
        let mut worst = 0.0;
        backup.action_values(&self.zeros(), mask, 0.0, &mut |_, _, reward| worst = reward.min(worst))?;
        if worst == 0.0 {
            return Ok(self.zeros());
        }
        let mut quickest = self.backup(RewardModel::constant(-1.0), Nature::Worst, 1.0)?;
        Ok(self.expected_steps(&mut *quickest, -1.0, mask, true, schedule)?.iter().map(|steps| steps * worst).collect())
    }

    /// A bound on expected steps that one step lowers by at least 1. Each step of the backup earns `sign`.
    fn expected_steps(
        &self,
        backup: &mut dyn Backup,
        sign: f64,
        mask: ActionMask,
        accelerates: bool,
        schedule: &mut PolicyIterationSchedule,
    ) -> Result<Vec<f64>> {
        let growth = |sweep: &Sweep| (sign * sweep.changes.0).max(sign * sweep.changes.1) + sweep.noise;
        let mut sweep = Sweep::starting_from(self.zeros());
        schedule.restart();
        sweep.iterate(backup, StagedMask::Stationary(mask), self.budget, |backup, sweep, values| {
            if growth(sweep) <= 0.5 {
                return Ok(Verdict::Stop);
            }
            if sweep.noise > 0.4 {
                return Err(Error::limit("runs are too long for their expected length to be bounded"));
            }
            self.budget.progress(|| format!("bounding the length of a run: {:.0} steps so far", magnitude(values)));
            let aim = [growth(sweep), 0.25];
            if sweep.number > 0
                && !schedule.advance(backup, values, mask, aim)?
                && accelerates
                && backup.has_gauss_seidel()
            {
                backup.accelerate(values, mask, aim[0], aim[1])?;
                schedule.spend(GAUSS_SEIDEL_COST);
            }
            Ok(Verdict::Continue { slack: 0.01 })
        })?;
        Ok(sweep.input.iter().map(|value| value.abs() / (1.0 - growth(&sweep))).collect())
    }
}

#[derive(Clone, Copy)]
struct ShortestPath<'a> {
    problem: Problem<'a>,
    operator: &'a BellmanOperator,
    mask: ActionMask<'a>,
    components: Option<&'a ZeroRewardComponents>,
    keep: Keep,
}

impl<'a> ShortestPath<'a> {
    fn backup(&self, rewards: RewardModel, nature: Nature) -> Result<Box<dyn Backup + 'a>> {
        let backup = self.problem.backup(rewards, nature, 1.0)?;
        Ok(if let Some(components) = self.components { Box::new(Quotient { backup, components }) } else { backup })
    }

    /// The mask without the actions that stay in a zero-reward end component.
    fn exits(&self) -> ActionMask<'a> {
        self.components.map_or(self.mask, |components| ActionMask::Allowed(&components.exits))
    }

    fn run(
        &self,
        sweep: &mut Sweep,
        residuals: &mut Vec<f64>,
        schedule: &mut PolicyIterationSchedule,
    ) -> Result<ValueFunction, Failure> {
        let backup = &mut *self.backup(self.operator.rewards.clone(), self.operator.nature)?;
        let (tolerance, epsilon) = (self.problem.tolerance(), self.problem.epsilon);
        let (mut window, mut longest, mut is_widened) = (tolerance, 2.0, false);
        loop {
            let tie = |window: f64, longest: f64| (epsilon / 4.0 / longest).min(window / 2.0);
            let goal = |window, longest| if self.keep == Keep::Nothing { window } else { tie(window, longest) / 2.0 };
            self.converge(backup, sweep, goal(window, longest) / longest / 2.0, residuals, schedule)?;
            let (residual, is_at_floor) = (sweep.residual(), sweep.residual() <= 2.0 * sweep.noise);
            let near = self.near_optimal(backup, sweep, &sweep.input, window.max(2.0 * residual))?;
            if let Some(witness) = self.improper(&near, Nature::Best)? {
                if is_at_floor && (is_widened || window <= 4.0 * longest * residual) {
                    return Err(witness);
                }
                window /= 16.0;
                continue;
            }
            longest = self.most_expected_steps(&near, schedule)?;
            let error = residual * longest * (1.0 + 1e-9);
            if error <= goal(window, longest) || (is_at_floor && error <= window) {
                let stopped = (error > tolerance).then(|| too_fine(error));
                return self.finish(backup, sweep, error, tie(window, longest).max(2.0 * sweep.noise), stopped);
            }
            if is_at_floor {
                (window, is_widened) = (2.0 * error, true);
            }
        }
    }

    /// Sweeps until the residual is at most `goal`, or else is down to rounding.
    fn converge(
        &self,
        backup: &mut dyn Backup,
        sweep: &mut Sweep,
        goal: f64,
        residuals: &mut Vec<f64>,
        schedule: &mut PolicyIterationSchedule,
    ) -> Result<(), Failure> {
        let Problem { budget, mdp, .. } = self.problem;
        let (first, mut earlier) = (sweep.number, f64::INFINITY);
        schedule.restart();
        sweep.iterate(backup, StagedMask::Stationary(self.exits()), budget, |backup, sweep, values| {
            let (number, residual) = (sweep.number - first, sweep.residual());
            if number > 0 {
                residuals.push(residual.is_finite().then_some(residual).ok_or_else(overflow)?);
                budget.progress(|| format!("values still change by {residual:.2e} a sweep"));
            }
            // Values rise from a lower bound, so a greedy loop loses nothing, and one that gains would never converge.
            // A loop that needs nature's help is judged only once a change has had time to cross every state.
            if number >= 8 && number.is_power_of_two() && residual > 0.5 * std::mem::replace(&mut earlier, residual) {
                let nature = if number > mdp.states().max(256) { Nature::Best } else { Nature::Possible };
                let greedy = self.near_optimal(backup, sweep, &sweep.output, 2.0 * sweep.noise)?;
                self.improper(&greedy, nature)?.map_or(Ok(()), Err)?;
            }
            if residual <= goal.max(2.0 * sweep.noise) {
                return Ok(Verdict::Stop);
            }
            let aim = [residual, goal.max(sweep.noise)];
            if !schedule.advance(backup, values, self.exits(), aim)? && backup.has_gauss_seidel() {
                backup.accelerate(values, self.mask, residual, goal)?;
                schedule.spend(GAUSS_SEIDEL_COST);
            }
            Ok(Verdict::Continue { slack: goal / 8.0 })
        })
    }

    /// The actions whose value in the sweep is within `window` of `level`.
    fn near_optimal(&self, backup: &mut dyn Backup, sweep: &Sweep, level: &[f64], window: f64) -> Result<ActionSets> {
        let mut near = ActionSets::empty(level.len(), self.problem.mdp.actions());
        backup.action_values(&sweep.input, self.exits(), sweep.noise / 2.0, &mut |state, action, value| {
            near.set(state, action, value >= level[state] - window - sweep.noise);
        })?;
        Ok(near)
    }

    /// A state and an action by which these actions can avoid every terminal state for ever:
    /// with the help of a `Best` nature, or whatever is `Possible`.
    fn improper(&self, actions: &ActionSets, nature: Nature) -> Result<Option<Failure>> {
        let (mut ranks, mask) = (self.problem.terminal_ranks(), ActionMask::Allowed(actions));
        let mut backup = self.backup(RewardModel::constant(0.0), nature)?;
        backup.attractor(&mut ranks, -1.0, mask)?;
        let mut first: Option<(usize, u32)> = None;
        if ranks.contains(&UNRANKED) {
            backup.action_values(&marks(&ranks, -1.0), mask, 0.0, &mut |state, action, value| {
                if value >= 0.0 && ranks[state] == UNRANKED && first.is_none_or(|first| (state, action) < first) {
                    first = Some((state, action));
                }
            })?;
        }
        Ok(first.map(|(state, action)| Failure::ImproperOptimum { state, action }))
    }

    /// A bound on the expected steps that these actions take.
    fn most_expected_steps(&self, actions: &ActionSets, schedule: &mut PolicyIterationSchedule) -> Result<f64> {
        let (mut slowest, mask) =
            (self.backup(RewardModel::constant(1.0), Nature::Best)?, ActionMask::Allowed(actions));
        let steps = self.problem.expected_steps(&mut *slowest, 1.0, mask, self.components.is_none(), schedule)?;
        Ok(magnitude(&steps).max(2.0))
    }

    fn finish(
        &self,
        backup: &mut dyn Backup,
        sweep: &Sweep,
        error: f64,
        tie: f64,
        stopped: Option<Error>,
    ) -> Result<ValueFunction, Failure> {
        let mut staying = self.components.into_iter().flat_map(ZeroRewardComponents::inner_actions);
        if let Some((state, action)) = staying.find(|&(state, _)| sweep.output[state] + error < 0.0) {
            return Err(Failure::ImproperOptimum { state, action });
        }
        let mut result = ValueFunction { values: sweep.output.clone(), error, stopped, ..ValueFunction::default() };
        if self.keep != Keep::Nothing {
            let mut policy = greedy(backup, &sweep.input, self.exits(), &sweep.output, tie)?;
            if let Some(components) = self.components {
                let near = self.near_optimal(backup, sweep, &sweep.output, tie)?;
                let leaves = |(state, &action): (usize, &u32)| action != NO_ACTION && near.contains(state, action);
                components.lead_to_exits(&policy.iter().enumerate().map(leaves).collect::<Vec<_>>(), &mut policy);
            }
            result.policy.push(policy);
        }
        Ok(result)
    }
}
