//! Composition: each query as one decision diagram over the choices, built from those of the atoms below it.
//!
//! Its cost follows the number of different things that the choices drawn so far can leave open, and not the
//! program's width. `same :- born(P,D), born(Q,D), P < Q.` links every choice to every other, yet all that
//! matters of the first few is which days they took.

mod blueprint;
mod functions;
mod levels;
mod unfold;

pub use self::blueprint::Blueprint;
use self::functions::Functions;
pub use self::levels::Direction;
use self::levels::Levels;
use self::unfold::Unfolding;
use super::layout::{Layout, PROBED};
use super::network::{EVIDENCE, QUERY};
use super::runner::{Finished, Round, Runner, STRIDE};
use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::base::id::Id;

/// A step in a large diagram takes about as long as this many pairs of rows.
const STEP_COST: f64 = 4.0;

pub struct Composition<'a> {
    direction: Direction,
    functions: Functions<'a>,
    /// Starts once the functions are done.
    unfolding: Option<Unfolding>,
    /// The choices unfolded so far, and the pairs of a row and a value that they took.
    drawn: usize,
    pairs: u64,
}

impl<'a> Composition<'a> {
    pub fn new(blueprint: &'a Blueprint, direction: Direction) -> Composition<'a> {
        let functions = Functions::new(blueprint, Levels::new(blueprint, direction));
        Composition { direction, functions, unfolding: None, drawn: 0, pairs: 0 }
    }

    /// Diagrams only grow on the way up. One that is stuck near the bottom gets little of a round.
    fn share(&self) -> f64 {
        self.progress().clamp(1.0 / 8.0, 1.0) / STEP_COST
    }

    fn compose(&mut self, round: &Round) -> Result<()> {
        loop {
            let (share, work) = (self.share(), self.work());
            let turn = round.shortened(share);
            if self.functions.is_done() || !turn.allows(work)? {
                return Ok(());
            }
            round.budget.progress(|| format!("compiling: {} nodes", self.functions.diagrams.size()));
            turn.guard(&mut self.functions.diagrams, work);
            while !self.functions.is_done() && self.work() < work + STRIDE && self.share() < share * 1.1 {
                if self.functions.step().is_none() {
                    return round.budget.check();
                }
            }
        }
    }

    fn unfold(&mut self, round: &Round) -> Result<()> {
        let (turn, done) = (round.shortened(self.share()), self.work() - self.pairs);
        let Functions { diagrams, levels, answers, .. } = &self.functions;
        let unfolding = self.unfolding.get_or_insert_with(|| Unfolding::new(answers));
        for choice in &levels.choices[self.drawn..] {
            let pairs = unfolding.rows.len() * choice.values.len();
            if !turn.allows(done + self.pairs + pairs as u64)? {
                break;
            }
            unfolding.tape.check_room(pairs)?;
            round.budget.reserve(24.0 * pairs as f64, || "the next table".to_owned())?;
            unfolding.draw(diagrams, choice);
            (self.drawn, self.pairs) = (self.drawn + 1, self.pairs + pairs as u64);
        }
        Ok(())
    }
}

impl Runner for Composition<'_> {
    fn advance(&mut self, round: &Round) -> Result<()> {
        self.compose(round)?;
        if self.functions.is_done() { self.unfold(round) } else { Ok(()) }
    }

    fn is_done(&self) -> bool {
        self.unfolding.is_some() && self.drawn == self.functions.levels.choices.len()
    }

    fn work(&self) -> u64 {
        self.functions.diagrams.steps() + self.functions.literals_read + self.pairs
    }

    fn progress(&self) -> f64 {
        self.functions.progress()
    }

    fn bytes(&self) -> u64 {
        40 * self.functions.diagrams.size() as u64 + self.unfolding.as_ref().map_or(0, |it| it.tape.bytes())
    }

    fn finish(self: Box<Self>, budget: &Budget) -> Finished {
        let (work, Functions { diagrams, levels, .. }) = (self.work(), self.functions);
        let (nodes, direction) = (diagrams.size(), self.direction);
        budget.statistic("compiled", format_args!("{nodes} nodes by composition, {direction:?}, work {work}"));
        let Unfolding { tape, rows, cells } = self.unfolding.expect("it is done");
        let mut layout = Layout::new(EVIDENCE.index() + 1);
        (layout.level[QUERY], layout.level[EVIDENCE]) = (levels.query, levels.evidence);
        let rows = cells.zip(rows).map(|(cell, models)| (cell, PROBED, models)).collect();
        Finished { tape, rows, diagrams, layout, marginals: Vec::new(), work }
    }
}
