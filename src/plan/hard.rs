//! Hard norms: the actions that remain when their violations are minimised first, one priority after another.
//!
//! Where some policy surely avoids them, a fixpoint over signs says so, and no float is compared. In the other,
//! *doomed* states, expected counts are compared by their ratio, so that a risk of 1e-300 beats one of 2e-300.
//!
//! A tie that is harmless once adds up over a long run: at a discount of 0.999999, breaking a norm with a chance of
//! 0.10009 for 0.1 adds one part in 10⁹ to the count each time, and one in a thousand in all. So the tie of a step is
//! narrowed until the worst allowed policy ties with the best. A violation can also be too rare to show beside those
//! of other norms. So last, each norm is surely kept wherever a count cannot tell the difference.

use itertools::Itertools;

use super::backup::{Backup, Nature, RewardModel, UNRANKED, marks};
use super::iteration::{Sweep, Verdict, magnitude};
use super::mask::{ActionMask, ActionSets, StagedMask, stage};
use super::problem::{Failure, Keep, Problem, ValueFunction};
use crate::base::error::{Error, Result};
use crate::ground::process::Norm;

/// Policies whose expected counts differ by less than this fraction are equal.
const TIE: f64 = 1e-9;
/// The ties of one step that are tried in turn. The last is near the rounding of a backup.
const STEP_TIES: [f64; 3] = [TIE, 1e-12, 1e-14];
/// Counts are final once a sweep changes none by more than this fraction.
const SETTLED: f64 = 1e-13;

/// The hard norms' positions, grouped by priority, highest first.
pub fn levels(norms: &[Norm]) -> Vec<Vec<usize>> {
    let hard =
        norms.iter().positions(|norm| norm.sanction.is_none()).sorted_by_key(|&norm| -i128::from(norms[norm].priority));
    hard.chunk_by(|&norm| norms[norm].priority).into_iter().map(|(_, level)| level.collect()).collect()
}

/// Which of the actions that may lead to a violation are allowed.
#[derive(Clone, Copy, PartialEq)]
enum Allow {
    /// In a doomed state, those whose count is within this fraction of the least. Elsewhere none.
    Least { tie: f64 },
    /// In a doomed state, all. Elsewhere those whose count is above this.
    Above { count: f64 },
}

/// The allowed actions of each stage, and what was seen on the way.
#[derive(Default)]
struct Restriction {
    stages: Vec<ActionSets>,
    /// Minus the least expected count from each state, at the first step.
    counts: Vec<f64>,
    /// The largest fraction by which the count of an allowed action passes the least.
    widest_gap: f64,
}

impl Problem<'_> {
    /// The actions that these levels of norms allow, for [`StagedMask::within`]. Nature is always against the norms.
    pub fn allowed(&self, levels: &[Vec<usize>]) -> Result<Vec<ActionSets>, Failure> {
        let mut allowed = Vec::new();
        for level in levels.iter().filter(|level| !level.is_empty()) {
            let masks = StagedMask::within(&allowed);
            if self.accumulation.is_total() {
                self.require_proper_policy(masks.at(1))?;
            }
            let Restriction { stages, counts, .. } = self.fewest_violations(level, masks)?;
            allowed = stages;
            let unnoticed = 2.0 * TIE * magnitude(&counts);
            for &norm in level.iter().filter(|_| level.len() > 1 && unnoticed > 0.0) {
                allowed = self.keep_surely(norm, unnoticed, allowed)?;
            }
        }
        Ok(allowed)
    }

    fn fewest_violations(&self, norms: &[usize], masks: StagedMask) -> Result<Restriction, Failure> {
        let [.., finest] = STEP_TIES;
        let mut found = Restriction { widest_gap: f64::INFINITY, ..Restriction::default() };
        for tie in STEP_TIES {
            if found.widest_gap > tie {
                found = Violations::new(*self, norms, Allow::Least { tie })?.restrict(masks)?;
                if found.widest_gap <= finest || self.ties_over_a_run(norms, &found)? {
                    break;
                }
            }
        }
        Ok(found)
    }

    /// Whether the policy that takes the worst allowed action in every step still ties with the best.
    fn ties_over_a_run(&self, norms: &[usize], found: &Restriction) -> Result<bool> {
        if found.widest_gap * self.accumulation.effective_horizon() <= TIE {
            return Ok(true);
        }
        let (fine, masks) = (Problem { epsilon: SETTLED, ..*self }, StagedMask::Allowed(&found.stages));
        match fine.optimise(RewardModel::violations(norms, 1.0), Nature::Best, masks, Keep::Nothing) {
            Ok(ValueFunction { values, error, .. }) => {
                self.budget.check()?;
                Ok(values.iter().zip(&found.counts).all(|(most, least)| most - error <= -least * (1.0 + 2.0 * TIE)))
            }
            Err(Failure::Error(error)) => Err(error),
            // An allowed policy can go on for ever, so only a gap that rounding explains is safe.
            Err(_) => Ok(found.widest_gap <= STEP_TIES[1]),
        }
    }

    /// Where a norm can surely be kept, removes the actions that risk it by a count of up to `unnoticed`.
    fn keep_surely(&self, norm: usize, unnoticed: f64, allowed: Vec<ActionSets>) -> Result<Vec<ActionSets>, Failure> {
        let restrict =
            |count| Violations::new(*self, &[norm], Allow::Above { count })?.restrict(StagedMask::Allowed(&allowed));
        // This needs no counts, and mostly shows that no action is in doubt.
        let sure = restrict(f64::INFINITY)?.stages;
        if (1..=sure.len().max(allowed.len())).all(|left| stage(&sure, left) == stage(&allowed, left)) {
            return Ok(allowed);
        }
        Ok(restrict(unnoticed)?.stages)
    }
}

/// The violations of some norms from each state, over some number of steps.
struct Violations<'a> {
    problem: Problem<'a>,
    rewards: RewardModel,
    allow: Allow,
    possible: Box<dyn Backup + 'a>,
    widest_gap: f64,
}

impl<'a> Violations<'a> {
    fn new(problem: Problem<'a>, norms: &[usize], allow: Allow) -> Result<Violations<'a>> {
        let rewards = RewardModel::violations(norms, -1.0);
        let possible = problem.backup(rewards.clone(), Nature::Possible, 1.0)?;
        Ok(Violations { problem, rewards, allow, possible, widest_gap: 0.0 })
    }

    fn restrict(mut self, masks: StagedMask) -> Result<Restriction, Failure> {
        let discount = self.problem.accumulation.discount();
        let expected = &mut *self.problem.backup(self.rewards.clone(), Nature::Worst, discount)?;
        let (stages, counts) = match self.problem.accumulation.horizon() {
            None => self.stationary(expected, masks.at(1))?,
            Some(horizon) => self.by_stage(expected, masks, horizon)?,
        };
        Ok(Restriction { stages, counts, widest_gap: self.widest_gap })
    }

    fn needs_counts(&self) -> bool {
        self.allow != Allow::Above { count: f64::INFINITY }
    }

    fn stationary(
        &mut self,
        expected: &mut dyn Backup,
        mask: ActionMask,
    ) -> Result<(Vec<ActionSets>, Vec<f64>), Failure> {
        let (budget, mut ranks) = (self.problem.budget, vec![UNRANKED; self.problem.mdp.states()]);
        self.possible.attractor(&mut ranks, -1.0, mask)?;
        let doomed = marks(&ranks, -1.0);
        let mut sweep = Sweep::starting_from(self.problem.zeros());
        if self.needs_counts() && doomed.contains(&-1.0) {
            // The usual solver is quick, but blind to counts below its error. If its values have not settled, the
            // sweeps start again from its bound, so that counts only grow. Holding rounding to that makes sure of an end.
            let (estimate, error) = self.estimate(mask)?;
            sweep.output = estimate.iter().zip(&doomed).map(|(count, sign)| count.min(0.0) * sign.abs()).collect();
            sweep.iterate(expected, StagedMask::Stationary(mask), budget, |_, sweep, counts| {
                budget.progress(|| format!("hard norms: sweep {}", sweep.number));
                if sweep.number > 1 {
                    counts.iter_mut().zip(&sweep.input).for_each(|(count, before)| *count = count.min(*before));
                }
                if sweep.number > 0 && is_settled(&sweep.input, counts) {
                    return Ok::<_, Error>(Verdict::Stop);
                }
                if sweep.number == 1 {
                    counts.iter_mut().zip(&estimate).for_each(|(count, estimate)| *count = (estimate + error).min(0.0));
                }
                Ok(Verdict::Continue { slack: 0.0 })
            })?;
        }
        Ok((vec![self.select(expected, mask, [&doomed, &doomed], &sweep)?], sweep.output))
    }

    /// Minus the counts that the usual solver finds, and their error.
    fn estimate(&self, mask: ActionMask) -> Result<(Vec<f64>, f64), Failure> {
        let fine = Problem { epsilon: SETTLED, ..self.problem };
        match fine.optimise(self.rewards.clone(), Nature::Worst, StagedMask::Stationary(mask), Keep::Nothing) {
            // A loop that breaks no norm may yet cost so much that the agent leaves it.
            Err(Failure::ImproperOptimum { .. }) => Ok((self.problem.zeros(), 0.0)),
            result => result.map(|found| (found.values, found.error)),
        }
    }

    /// Backward induction, until the horizon or until a stage is like the one before.
    fn by_stage(
        &mut self,
        expected: &mut dyn Backup,
        masks: StagedMask,
        horizon: usize,
    ) -> Result<(Vec<ActionSets>, Vec<f64>)> {
        let (problem, mut stages) = (self.problem, Vec::new());
        let (mut sweep, mut doomed_after) = (Sweep::starting_from(problem.zeros()), problem.zeros());
        sweep.iterate(expected, masks, problem.budget, |expected, sweep, _| {
            let steps_left = sweep.number;
            if steps_left > 0 {
                let (mask, mut doomed) = (masks.at(steps_left), problem.zeros());
                self.possible.sweep(&doomed_after, mask, 0.0, &mut doomed)?;
                doomed.iter_mut().for_each(|sign| *sign = if *sign < 0.0 { -1.0 } else { 0.0 });
                stages.push(self.select(expected, mask, [&doomed_after, &doomed], sweep)?);
                let repeats =
                    doomed == doomed_after && (!self.needs_counts() || is_settled(&sweep.input, &sweep.output));
                if steps_left == horizon || (steps_left >= masks.stages() && repeats) {
                    return Ok::<_, Error>(Verdict::Stop);
                }
                doomed_after = doomed;
            }
            Ok(Verdict::Continue { slack: 0.0 })
        })?;
        Ok((stages, sweep.output))
    }

    /// The allowed actions of one stage. `doomed` is -1 in the doomed states, after the step and before it.
    /// `counts` is the sweep of minus the expected counts over that step.
    fn select(
        &mut self,
        expected: &mut dyn Backup,
        mask: ActionMask,
        [doomed_after, doomed]: [&[f64]; 2],
        counts: &Sweep,
    ) -> Result<ActionSets> {
        let (states, actions) = (self.problem.mdp.states(), self.problem.mdp.actions());
        let what = || format!("the allowed actions, of {actions} in each of {states} states,");
        self.problem.budget.reserve(states as f64 * actions as f64 / 8.0, what)?;
        let mut sets = ActionSets::empty(states, actions);
        self.possible.action_values(doomed_after, mask, 0.0, &mut |state, action, sign| {
            sets.set(state, action, sign >= 0.0 || doomed[state] < 0.0);
        })?;
        let (allow, widest_gap) = (self.allow, &mut self.widest_gap);
        let mut judge = |state: usize, action, count: f64| match allow {
            Allow::Least { tie } if doomed[state] < 0.0 => {
                let (gap, least) = (counts.output[state] - count, counts.output[state].abs());
                sets.set(state, action, gap <= tie * least);
                if gap > 0.0 && gap <= tie * least {
                    *widest_gap = widest_gap.max(gap / least);
                }
            }
            Allow::Above { count: limit } if -count > limit => sets.set(state, action, true),
            _ => {}
        };
        let is_judged = match allow {
            Allow::Least { .. } => doomed.contains(&-1.0),
            Allow::Above { count } => count.is_finite(),
        };
        if is_judged {
            expected.action_values(&counts.input, mask, 0.0, &mut judge)?;
        }
        Ok(sets)
    }
}

fn is_settled(before: &[f64], after: &[f64]) -> bool {
    before.iter().zip(after).all(|(before, after)| (after - before).abs() <= SETTLED * after.abs())
}
