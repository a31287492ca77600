//! Modified policy iteration by Gauss-Seidel sweeps, to and fro.
//!
//! The states are cut into blocks, whose number does not depend on the threads. A block copies the rows of the greedy
//! policy, and sweeps them while they are in the cache, with the values outside it as they were at the last exchange.

use rayon::prelude::*;

use super::SparseBackup;
use super::kernel::Kernels;
use crate::base::error::Result;
use crate::base::id::{Id, id};
use crate::plan::backup::Menu;

const MOST_BLOCKS: usize = 16;
const SMALLEST_BLOCK: usize = 4096;
/// How often one call improves the policy, and how often blocks exchange values under each policy.
const IMPROVEMENTS: usize = 2;
const EXCHANGES: usize = 8;

id!(
    /// A position in [`Block::values`].
    Slot
);

/// The row that the policy takes in one state.
#[derive(Clone, Copy)]
struct Taken {
    reward: f64,
    shape: u32,
    slot: Slot,
    outcomes: [u32; 2],
    stays: bool,
}

#[derive(Default)]
struct Block {
    first: usize,
    taken: Vec<Taken>,
    next: Vec<Slot>,
    /// The states outside the block that its rows read.
    outside: Vec<u32>,
    /// Those of the block's own states, and then those of `outside`.
    values: Vec<f64>,
    /// The largest change in the latest sweep.
    change: f64,
}

impl SparseBackup<'_> {
    pub(super) fn relax(&self, values: &mut [f64], menu: Menu, change: f64, goal: f64) -> Result<()> {
        let size = values.len().div_ceil(MOST_BLOCKS).max(SMALLEST_BLOCK);
        let mut blocks: Vec<Block> =
            (0..values.len()).step_by(size).map(|first| Block { first, ..Block::default() }).collect();
        let quiet = (goal / 8.0).max(change * 1e-4);
        for _ in 0..IMPROVEMENTS {
            blocks.par_iter_mut().for_each(|block| block.improve(self, values, menu, size));
            for _ in 0..EXCHANGES {
                self.budget.check()?;
                blocks.par_iter_mut().for_each(|block| block.sweep(&self.kernels, values, quiet));
                let parts = values.par_chunks_mut(size).zip(&blocks);
                parts.for_each(|(values, block)| values.copy_from_slice(&block.values[..values.len()]));
                if blocks.iter().all(|block| block.change <= quiet) {
                    return Ok(());
                }
            }
        }
        Ok(())
    }
}

impl Block {
    fn improve(&mut self, backup: &SparseBackup, values: &[f64], menu: Menu, size: usize) {
        let states = self.first..values.len().min(self.first + size);
        self.taken.clear();
        self.next.clear();
        self.outside.clear();
        for state in states.clone() {
            let mut best = (f64::NEG_INFINITY, None);
            backup.each_row(state, values, menu, |id, _, value| {
                best = if value > best.0 { (value, Some(id)) } else { best }
            });
            let Some(id) = best.1 else { continue };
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
            self.taken.push(Taken {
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

    /// Sweeps back and forth, unless the block is at rest and so are its surroundings.
    fn sweep(&mut self, kernels: &Kernels, values: &[f64], quiet: f64) {
        let own = self.values.len() - self.outside.len();
        let news = self.outside.iter().map(|&state| values[state as usize]);
        if self.change <= quiet && news.clone().zip(&self.values[own..]).all(|(new, old)| (new - old).abs() <= quiet) {
            return;
        }
        news.zip(&mut self.values[own..]).for_each(|(new, old)| *old = new);
        pass(kernels, self.taken.iter().rev(), &self.next, &mut self.values);
        self.change = pass(kernels, self.taken.iter(), &self.next, &mut self.values);
    }
}

/// Updates values in place, and gives the largest change.
fn pass<'a>(kernels: &Kernels, rows: impl Iterator<Item = &'a Taken>, next: &[Slot], values: &mut [f64]) -> f64 {
    let mut most = 0.0;
    for &Taken { reward, shape, slot, outcomes: [start, end], stays } in rows {
        let (shape, next) = (shape as usize, &next[start as usize..end as usize]);
        let value = if stays {
            kernels.settled(shape, reward, next, slot.index(), values)
        } else {
            reward + kernels.value(shape, next, values)
        };
        let change = (value - std::mem::replace(&mut values[slot.index()], value)).abs();
        most = if change > most { change } else { most };
    }
    most
}
