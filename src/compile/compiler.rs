//! What the members of the portfolio have in common: each works in turns, and ends with an arithmetic circuit.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::arithmetic::ArithmeticCircuit;
use super::layout::{Key, Layout};
use crate::base::budget::Budget;
use crate::base::diagram::{Bdd, BddManager};
use crate::base::error::Result;
use crate::base::tuning::Tuning;

/// One way to compile one program. It can pause at any time.
pub trait Compiler: Send {
    /// Works until it is done, or until the turn is over. One whose share follows its progress also pauses when that rises.
    fn advance(&mut self, turn: &Turn) -> Result<()>;
    fn is_done(&self) -> bool;
    /// A count that stands for time, and is the same on every machine.
    fn work(&self) -> u64;
    /// The share of the program that it has compiled.
    fn progress(&self) -> f64;
    /// About how much memory it holds, with room for its next growth.
    fn bytes(&self) -> u64;
    fn finish(self: Box<Self>, budget: &Budget) -> Compilation;
}

/// A program whose choices are all summed out.
pub struct Compilation {
    pub circuit: ArithmeticCircuit,
    /// For each root of the circuit: its node, its columns, and its stable models over the guesses that are kept.
    pub roots: Vec<(u32, Key, Bdd)>,
    pub diagrams: BddManager,
    pub layout: Layout,
    /// The queries that are marginals.
    pub marginals: Vec<u32>,
    pub work: u64,
}

/// How far a compiler may go before it pauses.
#[derive(Clone)]
pub struct Turn {
    /// The work, since its start, at which it pauses.
    pub limit: u64,
    /// The least work with which a compiler has finished. No other needs to go past it.
    pub least_finished: Arc<AtomicU64>,
    pub tuning: &'static Tuning,
    pub budget: Budget,
}

impl Turn {
    pub fn allows(&self, work: u64) -> Result<bool> {
        self.budget.check()?;
        Ok(work < self.limit && work <= self.least_finished.load(Relaxed))
    }

    /// Lets the end of the turn interrupt an operation on diagrams. `work` includes their steps so far.
    pub fn guard(&self, diagrams: &mut BddManager, work: u64) {
        let (turn, other) = (self.clone(), work - diagrams.steps());
        diagrams.watch_every(self.tuning.diagram_stride, move |steps| turn.allows(other + steps).unwrap_or(false));
    }
}
