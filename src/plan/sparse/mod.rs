//! Backups over sparse rows.

mod kernel;
mod leap;
mod relax;

use rayon::prelude::*;

use self::kernel::{Kernels, label_gains};
use super::backup::{ActionMask, Backup, BellmanOperator, Mdp, RewardModel, UNRANKED, marks};
use super::idle::{FreeMoves, Idle};
use super::problem::magnitude;
use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::base::graph::Csr;
use crate::base::id::Id;
use crate::ground::program::AtomId;
use crate::model::{Extreme, NamedRows, RowId, Rows, StateId, Step};

/// About how many outcomes one thread backs up at a time.
const CHUNK: usize = 1 << 15;

pub struct Sparse<'a> {
    /// Their labels record the violations of every norm that an objective counts.
    pub rows: NamedRows,
    pub step: &'a Step,
}

/// The atom that each norm's violation derives.
pub fn violations(step: &Step) -> Vec<AtomId> {
    step.program.process.norms.iter().map(|norm| norm.violation).collect()
}

impl Mdp for Sparse<'_> {
    fn states(&self) -> usize {
        self.rows.state_count()
    }

    fn actions(&self) -> usize {
        self.step.actions.space.size() as usize
    }

    fn is_terminal(&self, state: usize) -> bool {
        self.rows.is_terminal(StateId::new(state))
    }

    fn backup<'a>(&'a self, operator: &BellmanOperator, budget: &'a Budget) -> Result<Box<dyn Backup + 'a>> {
        let kernels = Kernels::new(&self.rows, self.step, operator);
        let longest = self.rows.shapes.iter().map(|shape| shape.rewards.len() + shape.polytopes.len()).max();
        let Step { nodes, rewards, program, .. } = self.step;
        let random = nodes.iter().filter(|node| node.is_random()).count();
        let factors = if self.step.is_tabulated() { random } else { program.choices.len().min(64) };
        let roundings = longest.unwrap_or(0) + 3 * factors + rewards.len() + 6;
        let (precision, extents) = (roundings as f64 * f64::EPSILON / 2.0, operator.rewards.extents(self.step));
        Ok(Box::new(SparseBackup { rows: &self.rows, kernels, precision, extents, budget }))
    }

    fn free_moves(&self, gain: &RewardModel, mask: ActionMask) -> FreeMoves {
        let (labels, mut free) = (label_gains(&self.rows, self.step, gain), FreeMoves::default());
        for state in self.rows.state_ids() {
            for row in self.rows.of(state).filter(|row| mask.allows(state.index(), row.action.0)) {
                if row.outcomes().any(|outcome| f64::from(gain.reward) * outcome.reward + labels[outcome.label] != 0.0)
                {
                    continue;
                }
                let least = |(position, next): (usize, &StateId)| match row.shape.precise() {
                    Some(masses) => (next.0, masses[position]),
                    None => (next.0, row.expect(Extreme::Min, |outcome| f64::from(outcome.next == *next))),
                };
                let outcomes: Vec<(u32, f64)> = row.next.iter().enumerate().map(least).collect();
                if outcomes.iter().all(|&(_, mass)| mass > 0.0) {
                    free.moves.push((state.0, row.action.0));
                    free.outcomes.push(outcomes);
                }
            }
        }
        free
    }
}

struct SparseBackup<'a> {
    rows: &'a Rows,
    kernels: Kernels<'a>,
    /// The relative error of a sum over one row.
    precision: f64,
    /// The most that a step can gain, and lose.
    extents: [f64; 2],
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

    /// A bound on the rounding in any Q of about this size. Its gains sum, in absolute value, to no more than the Q,
    /// the next value and twice what cancels; so a huge penalty on an action that is never taken costs no accuracy.
    fn rounding(&self, size: f64, values: &[f64]) -> f64 {
        let ([gains, losses], next) = (self.extents, magnitude(values));
        self.precision * (next + (size + next + 2.0 * gains.min(losses)).min(gains + losses))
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
        Ok(self.rounding(sizes.try_reduce(|| 0.0, |a, b| Ok(a.max(b)))?, values))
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
        Ok(self.rounding(size, values))
    }

    fn relaxes(&self) -> bool {
        true
    }

    fn accelerate(&mut self, values: &mut [f64], mask: ActionMask, change: f64, goal: f64) -> Result<()> {
        self.relax(values, mask, change, goal)
    }

    fn leap(&mut self, values: &mut [f64], mask: ActionMask, idle: Option<&Idle>, sweeps: f64) -> Result<bool> {
        self.correct(values, mask, idle.map_or(&Csr::default(), |idle| &idle.components), sweeps)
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
