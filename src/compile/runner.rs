//! What the ways of compiling have in common: each works in rounds, and ends with a tape.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::evaluate::tape::Tape;
use super::layout::{Key, Layout};
use crate::base::budget::Budget;
use crate::base::diagram::{Bdd, BddManager};
use crate::base::error::Result;

/// The work between two looks at the round.
pub const STRIDE: u64 = if cfg!(test) { 4 } else { 1 << 14 };

pub trait Runner: Send {
    /// Works until done, or until the round is over.
    fn advance(&mut self, round: &Round) -> Result<()>;
    fn is_done(&self) -> bool;
    /// A count that stands for time, and is the same on every machine.
    fn work(&self) -> u64;
    /// The share of the program that it is through with.
    fn progress(&self) -> f64;
    /// About how much memory it holds, with room for its next growth.
    fn bytes(&self) -> u64;
    fn finish(self: Box<Self>, budget: &Budget) -> Finished;
}

/// A program whose choices are all summed out.
pub struct Finished {
    pub tape: Tape,
    /// For each row that is left: its cell, its columns, and its stable models over the kept guesses.
    pub rows: Vec<(u32, Key, Bdd)>,
    pub diagrams: BddManager,
    pub layout: Layout,
    /// The queries that are read off the rows without a probe.
    pub marginals: Vec<u32>,
    pub work: u64,
}

#[derive(Clone)]
pub struct Round {
    /// The work at which a runner pauses.
    pub limit: u64,
    /// The least work with which a runner has finished. No other needs to go past it.
    record: Arc<AtomicU64>,
    pub budget: Budget,
}

impl Round {
    pub fn new(limit: u64, budget: &Budget) -> Round {
        Round { limit, record: Arc::new(u64::MAX.into()), budget: budget.clone() }
    }

    /// The same round, for a runner that gets only a share of its work.
    pub fn shortened(&self, share: f64) -> Round {
        Round { limit: (self.limit as f64 * share) as u64, ..self.clone() }
    }

    pub fn allows(&self, work: u64) -> Result<bool> {
        self.budget.check()?;
        Ok(work < self.limit && work <= self.record.load(Relaxed))
    }

    /// Lets the end of the round break off an operation on diagrams, whose steps add to `work`.
    pub fn guard(&self, diagrams: &mut BddManager, work: u64) {
        let (round, other) = (self.clone(), work - diagrams.steps());
        diagrams.watch(move |steps| round.allows(other + steps).unwrap_or(false));
    }

    pub fn give_turn(&self, runner: &mut dyn Runner) -> Result<()> {
        runner.advance(self)?;
        if runner.is_done() {
            self.record.fetch_min(runner.work(), Relaxed);
        }
        Ok(())
    }

    pub fn is_won_by(&self, runner: &dyn Runner) -> bool {
        runner.is_done() && runner.work() == self.record.load(Relaxed)
    }
}
