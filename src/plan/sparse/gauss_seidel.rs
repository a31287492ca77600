//! Modified policy iteration by Gauss-Seidel sweeps, backwards and forwards.
//!
//! A sweep over all actions picks the policy. It works in place, so that a better action takes effect across many states.
//! The states are then cut into blocks, whose number does not depend on the threads. A block copies the policy's rows,
//! and sweeps them while they are in the cache, with the values outside it as they were at the last exchange.
//! What error is left lies in the policy's loops and decays at nearly one rate, which Aitken's extrapolation removes.

use rayon::prelude::*;

use super::SparseBackup;
use super::kernel::Kernels;
use crate::base::error::Result;
use crate::base::id::{Id, id};
use crate::model::RowId;
use crate::plan::mask::ActionMask;

const MOST_BLOCKS: usize = 16;
const SMALLEST_BLOCK: usize = 4096;
/// How often blocks exchange values in each of the three legs from which the limit is extrapolated.
const EXCHANGES: [usize; 3] = [4, 2, 2];

id!(
    /// A position in [`Block::values`].
    Slot
);

/// The row that the policy takes in one state.
#[derive(Clone, Copy)]
struct PolicyRow {
    reward: f64,
    shape: u32,
    slot: Slot,
    outcomes: [u32; 2],
    stays: bool,
}

#[derive(Default)]
struct Block {
    first: usize,
    rows: Vec<PolicyRow>,
    next: Vec<Slot>,
    /// The states outside the block that its rows read.
    outside: Vec<u32>,
    /// Those of the block's own states, and then those of `outside`.
    values: Vec<f64>,
    /// The largest change in the latest sweep.
    change: f64,
}

impl SparseBackup<'_> {
    pub(super) fn gauss_seidel(&self, values: &mut [f64], mask: ActionMask, change: f64, goal: f64) -> Result<()> {
        let (states, threshold) = (values.len(), (goal / 8.0).max(change / 100.0));
        let size = states.div_ceil(MOST_BLOCKS).max(SMALLEST_BLOCK);
        let mut blocks: Vec<Block> =
            (0..states).step_by(size).map(|first| Block { first, ..Block::default() }).collect();
        let (mut policy, mut earlier) = (vec![None; states], [Vec::new(), Vec::new()]);
        for backwards in [true, false] {
            for state in (0..states).map(|position| if backwards { states - 1 - position } else { position }) {
                policy[state] = self.improve(state, values, mask);
            }
            blocks
                .par_iter_mut()
                .zip(policy.par_chunks(size))
                .for_each(|(block, policy)| block.load(self, policy, values));
            for (leg, exchanges) in EXCHANGES.into_iter().enumerate() {
                if leg > 0 {
                    (*values).clone_into(&mut earlier[leg - 1]);
                }
                for _ in 0..exchanges {
                    self.budget.check()?;
                    blocks.par_iter_mut().for_each(|block| block.sweep(&self.kernels, values, threshold));
                    let parts = values.par_chunks_mut(size).zip(&blocks);
                    parts.for_each(|(values, block)| values.copy_from_slice(&block.values[..values.len()]));
                }
            }
            if self.kernels.discount < 1.0 {
                extrapolate(&earlier, values, 1.0 / (1.0 - self.kernels.discount));
            }
        }
        Ok(())
    }

    /// Backs up one state in place, and gives its best row.
    #[inline(always)]
    fn improve(&self, state: usize, values: &mut [f64], mask: ActionMask) -> Option<RowId> {
        let (row, value) = self.best_row(state, values, mask);
        row.inspect(|_| values[state] = value)
    }
}

/// Goes on from three vectors to the limit that they would have if each step were a fixed fraction of the one before.
fn extrapolate([first, second]: &[Vec<f64>; 2], third: &mut [f64], most_steps: f64) {
    let (mut along, mut squared) = (0.0, 0.0);
    for (first, second, third) in itertools::izip!(first, second, &*third) {
        let slowing = (second - first) - (third - second);
        (along, squared) = (along + (third - second) * slowing, squared + slowing * slowing);
    }
    if along > 0.0 && squared > 0.0 && squared < f64::INFINITY {
        let steps = f64::min(along / squared, most_steps);
        third.iter_mut().zip(second).for_each(|(third, second)| *third += steps * (*third - second));
    }
}

impl Block {
    fn load(&mut self, backup: &SparseBackup, policy: &[Option<RowId>], values: &[f64]) {
        let states = self.first..self.first + policy.len();
        self.rows.clear();
        self.next.clear();
        self.outside.clear();
        for (state, id) in states.clone().zip(policy).filter_map(|(state, id)| Some((state, (*id)?))) {
            let (row, start) = (backup.rows.row(id), self.next.len() as u32);
            for next in row.next {
                let inside = states.contains(&next.index());
                self.next.push(Slot::new(if inside {
                    next.index() - self.first
                } else {
                    states.len() + self.outside.len()
                }));
                self.outside.extend((!inside).then_some(next.0));
            }
            self.rows.push(PolicyRow {
                reward: backup.kernels.reward * row.reward,
                shape: backup.rows.shape_of(id) as u32,
                slot: Slot::new(state - self.first),
                outcomes: [start, self.next.len() as u32],
                stays: row.next.iter().any(|next| next.index() == state),
            });
        }
        self.values.clear();
        self.values.extend(&values[states]);
        self.values.resize(self.values.len() + self.outside.len(), 0.0);
        self.change = f64::INFINITY;
    }

    /// Sweeps back and forth, unless the block has converged and the values outside it have not changed.
    fn sweep(&mut self, kernels: &Kernels, values: &[f64], threshold: f64) {
        let own = self.values.len() - self.outside.len();
        let fresh = self.outside.iter().map(|&state| values[state as usize]);
        if self.change <= threshold
            && fresh.clone().zip(&self.values[own..]).all(|(new, old)| (new - old).abs() <= threshold)
        {
            return;
        }
        fresh.zip(&mut self.values[own..]).for_each(|(new, old)| *old = new);
        pass(kernels, self.rows.iter().rev(), &self.next, &mut self.values);
        self.change = pass(kernels, self.rows.iter(), &self.next, &mut self.values);
    }
}

/// Updates values in place, and gives the largest change.
fn pass<'a>(kernels: &Kernels, rows: impl Iterator<Item = &'a PolicyRow>, next: &[Slot], values: &mut [f64]) -> f64 {
    let mut most = 0.0;
    for &PolicyRow { reward, shape, slot, outcomes: [start, end], stays } in rows {
        let (shape, next) = (shape as usize, &next[start as usize..end as usize]);
        let value = if stays {
            kernels.solve_self_loop(shape, reward, next, slot.index(), values)
        } else {
            reward + kernels.value(shape, next, values)
        };
        let change = (value - std::mem::replace(&mut values[slot.index()], value)).abs();
        most = if change > most { change } else { most };
    }
    most
}
