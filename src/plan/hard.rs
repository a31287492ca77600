//! Hard norms: the actions that remain when their violations are minimised first.
//!
//! Where some policy surely avoids them, a fixpoint over signs says so, and no float is compared. In the other,
//! *doomed* states, expected counts are compared by their ratio, so that a risk of 1e-300 beats one of 2e-300.

use itertools::Itertools;

use super::backup::{ActionMask, ActionSets, Backup, Nature, RewardModel, UNRANKED, marks};
use super::problem::{Failure, Keep, Plan, Problem, StagedMask};
use crate::base::error::Result;
use crate::ground::process::Norm;

/// Expected counts that differ by less than this fraction are equal.
const TIE: f64 = 1e-9;
/// Counts are final once a sweep changes none by more than this fraction.
const SETTLED: f64 = 1e-13;

/// The hard norms' positions, grouped by priority, highest first.
pub fn levels(norms: &[Norm]) -> Vec<Vec<usize>> {
    let hard =
        norms.iter().positions(|norm| norm.sanction.is_none()).sorted_by_key(|&norm| -i128::from(norms[norm].priority));
    hard.chunk_by(|&norm| norms[norm].priority).into_iter().map(|(_, level)| level.collect()).collect()
}

impl Problem<'_> {
    /// The actions that these levels of norms allow, for [`StagedMask::within`]. Nature is always against the norms.
    pub fn allowed(&self, levels: &[Vec<usize>]) -> Result<Vec<ActionSets>, Failure> {
        let mut allowed = Vec::new();
        for level in levels.iter().filter(|level| !level.is_empty()) {
            let masks = StagedMask::within(&allowed);
            if self.is_episodic() {
                self.require_ending(masks.at(1))?;
            }
            let mut risks = Risks::new(*self, level)?;
            allowed = match self.horizon {
                None => vec![risks.for_ever(masks)?],
                Some(horizon) => risks.by_stage(masks, horizon)?,
            };
        }
        Ok(allowed)
    }
}

/// What one level of norms risks in each state, over some number of steps.
struct Risks<'a> {
    problem: Problem<'a>,
    gain: RewardModel,
    possible: Box<dyn Backup + 'a>,
    expected: Box<dyn Backup + 'a>,
    /// -1 in the doomed states, and 0 in the others.
    doomed: Vec<f64>,
    /// Minus the least expected count of violations.
    counts: Vec<f64>,
}

impl<'a> Risks<'a> {
    fn new(problem: Problem<'a>, norms: &[usize]) -> Result<Risks<'a>> {
        let gain = RewardModel::compliance(norms);
        let possible = problem.backup(gain.clone(), Nature::Possible, 1.0)?;
        let expected = problem.backup(gain.clone(), Nature::Worst, problem.discount)?;
        Ok(Risks { problem, gain, possible, expected, doomed: problem.zeros(), counts: problem.zeros() })
    }

    fn for_ever(&mut self, masks: StagedMask) -> Result<ActionSets, Failure> {
        let (mask, mut ranks) = (masks.at(1), vec![UNRANKED; self.doomed.len()]);
        self.possible.attractor(&mut ranks, -1.0, mask)?;
        self.doomed = marks(&ranks, -1.0);
        if self.doomed.contains(&-1.0) {
            self.estimate(masks)?;
        }
        let mut counts = self.problem.zeros();
        for sweep in 1.. {
            self.problem.budget.check()?;
            self.problem.budget.progress(|| format!("hard norms: sweep {sweep}"));
            self.count(mask, &mut counts)?;
            // Counts only grow. Holding rounding to that makes sure of an end.
            counts.iter_mut().zip(&self.counts).for_each(|(count, before)| *count = count.min(*before));
            if settled(&self.counts, &counts) {
                break;
            }
            std::mem::swap(&mut self.counts, &mut counts);
        }
        let doomed = self.doomed.clone();
        self.count(mask, &mut counts)?;
        Ok(self.least_risky(mask, &doomed, &counts)?)
    }

    /// Sets the counts to those of the usual solver if they have settled. It is quick, but blind to counts below its
    /// error, so otherwise they start from its bound.
    fn estimate(&mut self, masks: StagedMask) -> Result<(), Failure> {
        let fine = Problem { epsilon: SETTLED, ..self.problem };
        let Plan { values, error, .. } = match fine.optimise(self.gain.clone(), Nature::Worst, masks, Keep::Nothing) {
            // A loop that breaks no norm may yet cost so much that the agent leaves it.
            Err(Failure::Loop { .. }) => return Ok(()),
            plan => plan?,
        };
        self.counts = values.iter().zip(&self.doomed).map(|(count, sign)| count.min(0.0) * sign.abs()).collect();
        let mut next = self.problem.zeros();
        self.count(masks.at(1), &mut next)?;
        if !settled(&self.counts, &next) {
            self.counts = values.iter().map(|count| (count + error).min(0.0)).collect();
        }
        Ok(())
    }

    fn by_stage(&mut self, masks: StagedMask, horizon: usize) -> Result<Vec<ActionSets>> {
        let mut stages = Vec::new();
        for steps_left in 1..=horizon {
            self.problem.budget.check()?;
            let (mask, mut doomed, mut counts) = (masks.at(steps_left), self.problem.zeros(), self.problem.zeros());
            self.possible.sweep(&self.doomed, mask, 0.0, &mut doomed)?;
            doomed.iter_mut().for_each(|sign| *sign = if *sign < 0.0 { -1.0 } else { 0.0 });
            self.count(mask, &mut counts)?;
            stages.push(self.least_risky(mask, &doomed, &counts)?);
            if steps_left >= masks.stages() && doomed == self.doomed && settled(&self.counts, &counts) {
                break;
            }
            (self.doomed, self.counts) = (doomed, counts);
        }
        Ok(stages)
    }

    fn count(&mut self, mask: ActionMask, counts: &mut [f64]) -> Result<f64> {
        self.expected.sweep(&self.counts, mask, 0.0, counts)
    }

    /// The actions that attain `doomed` and `counts`, which are the risks of one step more.
    fn least_risky(&mut self, mask: ActionMask, doomed: &[f64], counts: &[f64]) -> Result<ActionSets> {
        let (states, actions) = (self.problem.dynamics.states(), self.problem.dynamics.actions());
        let what = || format!("the allowed actions, of {actions} in each of {states} states,");
        self.problem.budget.reserve(states as f64 * actions as f64 / 8.0, what)?;
        let mut sets = ActionSets::empty(states, actions);
        self.possible.action_values(&self.doomed, mask, 0.0, &mut |state, action, risk| {
            sets.set(state, action, risk >= 0.0);
        })?;
        if doomed.iter().any(|&sign| sign < 0.0) {
            self.expected.action_values(&self.counts, mask, 0.0, &mut |state, action, count| {
                if doomed[state] < 0.0 {
                    sets.set(state, action, count >= counts[state] - TIE * counts[state].abs());
                }
            })?;
        }
        Ok(sets)
    }
}

fn settled(before: &[f64], after: &[f64]) -> bool {
    before.iter().zip(after).all(|(before, after)| (after - before).abs() <= SETTLED * after.abs())
}
