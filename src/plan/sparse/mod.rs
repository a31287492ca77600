//! Backups over sparse rows.

mod gauss_seidel;
mod kernel;
mod policy_iteration;

use rayon::prelude::*;

use self::kernel::{Kernels, label_rewards};
use super::backup::{Backup, BellmanOperator, Mdp, PASS_OVERHEAD, RewardModel, UNRANKED, marks};
use super::iteration::magnitude;
use super::mask::ActionMask;
use super::zero_reward::{ZeroRewardActions, ZeroRewardComponents};
use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::base::graph::Csr;
use crate::base::id::Id;
use crate::ground::program::AtomId;
use crate::model::{Extreme, Outcome, RowId, Rows, StateId, Step};

/// About how many outcomes one thread backs up at a time.
const CHUNK: usize = 1 << 15;

/// The atom that each norm's violation derives.
pub fn violations(step: &Step) -> Vec<AtomId> {
    step.program.process.norms.iter().map(|norm| norm.violation).collect()
}

/// The labels must record the violations of every norm that an operator names.
impl Mdp for Rows {
    fn states(&self) -> usize {
        self.state_count()
    }

    fn actions(&self) -> usize {
        self.action_count()
    }

    fn is_terminal(&self, state: usize) -> bool {
        self.is_terminal(StateId::new(state))
    }

    fn backup<'a>(&'a self, operator: &BellmanOperator, budget: &'a Budget) -> Result<Box<dyn Backup + 'a>> {
        let (rewards, built) = (&operator.rewards, self.rounding());
        let longest = self.shapes.iter().map(|shape| shape.rewards.len()).max().unwrap_or(0);
        let precision = built.mass + (longest + rewards.violations.len() + 8) as f64 * f64::EPSILON / 2.0;
        let (mut extents, reward_error) =
            if rewards.reward { (self.reward_extents(), built.absolute_reward) } else { ([0.0; 2], 0.0) };
        for amount in rewards.violations.iter().map(|&(_, amount)| amount).chain([rewards.constant]) {
            extents[usize::from(amount < 0.0)] += amount.abs();
        }
        let error =
            ErrorBound { precision, reward_precision: precision + built.relative_reward, reward_error, extents };
        Ok(Box::new(SparseBackup { rows: self, kernels: Kernels::new(self, operator), error, budget }))
    }

    fn zero_reward_actions(&self, rewards: &RewardModel, mask: ActionMask) -> ZeroRewardActions {
        let (labels, mut zero) = (label_rewards(self, rewards), ZeroRewardActions::default());
        let earns = |outcome: Outcome| f64::from(rewards.reward) * outcome.reward + labels[outcome.label] != 0.0;
        for state in self.state_ids() {
            for row in
                self.of(state).filter(|row| mask.allows(state.index(), row.action.0) && !row.outcomes().any(earns))
            {
                let least = |(position, next): (usize, &StateId)| match row.shape.precise() {
                    Some(masses) => (next.0, masses[position]),
                    None => (next.0, row.expect(Extreme::Min, |outcome| f64::from(outcome.next == *next))),
                };
                let outcomes: Vec<(u32, f64)> = row.next.iter().enumerate().map(least).collect();
                if outcomes.iter().all(|&(_, mass)| mass > 0.0) {
                    zero.actions.push((state.0, row.action.0));
                    zero.outcomes.push(outcomes);
                }
            }
        }
        zero
    }
}

/// What rounding can do to the value of a row, in the model and in a backup.
struct ErrorBound {
    /// The relative error of each term of a row's sum, for the next value and for the reward.
    precision: f64,
    reward_precision: f64,
    /// The absolute error of any reward besides.
    reward_error: f64,
    /// The most that a step can gain, and lose.
    extents: [f64; 2],
}

impl ErrorBound {
    /// The bound for any Q of about this size. Its rewards sum, in absolute value, to no more than the Q, the next value
    /// and twice what cancels; so a huge penalty on an action that is never taken costs no accuracy.
    fn of(&self, size: f64, values: &[f64]) -> f64 {
        let ([gains, losses], next) = (self.extents, magnitude(values));
        let rewards = (size + next + 2.0 * gains.min(losses)).min(gains + losses);
        self.precision * next + self.reward_precision * rewards + self.reward_error
    }
}

struct SparseBackup<'a> {
    rows: &'a Rows,
    kernels: Kernels<'a>,
    error: ErrorBound,
    budget: &'a Budget,
}

impl SparseBackup<'_> {
    /// The Q of one row.
    #[inline(always)]
    fn value(&self, id: RowId, values: &[f64]) -> f64 {
        let row = self.rows.row(id);
        self.kernels.reward * row.reward + self.kernels.value(self.rows.shape_of(id), row.next, values)
    }

    /// Visits the rows on a state's mask, with their actions and values.
    #[inline(always)]
    fn each_row(&self, state: usize, values: &[f64], mask: ActionMask, mut visit: impl FnMut(RowId, u32, f64)) {
        for id in self.rows.range(StateId::new(state)).map(RowId::new) {
            let action = self.rows.row(id).action.0;
            if mask.allows(state, action) {
                visit(id, action, self.value(id, values));
            }
        }
    }

    /// The first of the best rows on a state's mask, and its value, which is -∞ if there is none.
    #[inline(always)]
    fn best_row(&self, state: usize, values: &[f64], mask: ActionMask) -> (Option<RowId>, f64) {
        let (mut best, mut row) = (f64::NEG_INFINITY, u32::MAX);
        self.each_row(state, values, mask, |id, _, value| {
            row = std::hint::select_unpredictable(value > best, id.0, row);
            best = if value > best { value } else { best };
        });
        ((row != u32::MAX).then_some(RowId(row)), best)
    }

    #[inline(always)]
    fn best(&self, state: usize, values: &[f64], mask: ActionMask) -> f64 {
        let mut best = if self.rows.is_terminal(StateId::new(state)) { 0.0 } else { f64::NEG_INFINITY };
        self.each_row(state, values, mask, |_, _, value| best = if value > best { value } else { best });
        best
    }

    /// Counts the work of one pass over the rows, which has a cost of its own however few they are.
    fn count_pass(&self) {
        self.budget.count_work(PASS_OVERHEAD + self.rows.outcome_count());
    }

    fn predecessors(&self, mask: ActionMask) -> Csr<u32> {
        let edges = self.rows.state_ids().flat_map(|state| {
            let rows = self.rows.of(state).filter(|row| mask.allows(state.index(), row.action.0));
            let mut next: smallvec::SmallVec<[StateId; 16]> = rows.flat_map(|row| row.next).copied().collect();
            next.sort_unstable();
            next.dedup();
            next.into_iter().map(move |next| (next.0, state.0))
        });
        Csr::group(self.rows.state_count(), edges)
    }
}

impl Backup for SparseBackup<'_> {
    fn sweep(&mut self, values: &[f64], mask: ActionMask, _: f64, backed_up: &mut [f64]) -> Result<f64> {
        let chunk = (CHUNK * values.len()).div_ceil(self.rows.outcome_count().max(1)).max(1);
        let sizes = backed_up.par_chunks_mut(chunk).enumerate().map(|(number, backed_up)| {
            self.budget.check()?;
            let mut size: f64 = 0.0;
            for (state, value) in (number * chunk..).zip(backed_up) {
                *value = self.best(state, values, mask);
                size = if value.abs() > size && *value > f64::NEG_INFINITY { value.abs() } else { size };
            }
            Ok(size)
        });
        let size = sizes.try_reduce(|| 0.0, |a, b| Ok(a.max(b)))?;
        self.count_pass();
        Ok(self.error.of(size, values))
    }

    fn action_values(
        &mut self,
        values: &[f64],
        mask: ActionMask,
        _: f64,
        visit: &mut dyn FnMut(usize, u32, f64),
    ) -> Result<f64> {
        let mut size: f64 = 0.0;
        for state in 0..values.len() {
            self.each_row(state, values, mask, |_, action, value| {
                size = size.max(value.abs());
                visit(state, action, value);
            });
        }
        self.count_pass();
        Ok(self.error.of(size, values))
    }

    fn has_gauss_seidel(&self) -> bool {
        true
    }

    fn accelerate(&mut self, values: &mut [f64], mask: ActionMask, change: f64, goal: f64) -> Result<()> {
        self.gauss_seidel(values, mask, change, goal)
    }

    fn evaluate_greedy_policy(
        &mut self,
        values: &mut [f64],
        mask: ActionMask,
        components: Option<&ZeroRewardComponents>,
        sweeps: f64,
    ) -> Result<bool> {
        self.policy_iteration_round(values, mask, components.map_or(&Csr::default(), |it| &it.components), sweeps)
    }

    /// Each round looks only at the predecessors of the states that the last one ranked.
    fn attractor(&mut self, ranks: &mut [u32], mark: f64, mask: ActionMask) -> Result<()> {
        let (mut values, mut predecessors) = (marks(ranks, mark), None);
        let mut candidates: Vec<u32> = (0..ranks.len() as u32).collect();
        for round in 1.. {
            self.budget.check()?;
            candidates.retain(|&state| {
                ranks[state as usize] == UNRANKED && self.best(state as usize, &values, mask) * mark > 0.0
            });
            if candidates.is_empty() {
                break;
            }
            candidates.iter().for_each(|&state| (ranks[state as usize], values[state as usize]) = (round, mark));
            let predecessors = predecessors.get_or_insert_with(|| self.predecessors(mask));
            candidates = candidates.iter().flat_map(|&state| &predecessors[state as usize]).copied().collect();
            candidates.sort_unstable();
            candidates.dedup();
        }
        Ok(())
    }
}
