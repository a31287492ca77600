//! Bottom-up compilation: each query as one decision diagram over the choices, built from those of the atoms below it.
//!
//! Its cost follows the number of distinct subfunctions that the choices drawn so far can leave, and not the
//! program's width. `same :- born(P,D), born(Q,D), P < Q.` links every choice to every other, yet all that
//! matters of the first few is which days they took.

mod functions;
mod levels;
mod order;
mod unfold;

use self::functions::Functions;
pub use self::levels::Direction;
use self::levels::Levels;
pub use self::order::VariableOrder;
use self::unfold::Unfolding;
use super::compiler::{Compilation, Compiler, Turn};
use super::layout::{INDICATED, Layout};
use super::network::{EVIDENCE, QUERY};
use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::base::id::Id;

pub struct BottomUp<'a> {
    direction: Direction,
    functions: Functions<'a>,
    /// Starts once the functions are done.
    unfolding: Option<Unfolding>,
    /// The choices unfolded so far, and the pairs of a row and a value that they took.
    drawn: usize,
    pairs: u64,
}

impl<'a> BottomUp<'a> {
    pub fn new(order: &'a VariableOrder, direction: Direction) -> BottomUp<'a> {
        let functions = Functions::new(order, Levels::new(order, direction));
        BottomUp { direction, functions, unfolding: None, drawn: 0, pairs: 0 }
    }

    fn build_diagrams(&mut self, turn: &Turn) -> Result<()> {
        // Progress earns a longer turn. Pausing to claim it keeps the old limit from interrupting a long operation.
        let enough = 1.1 * self.progress().max(turn.tuning.least_share);
        let goes_on = |functions: &Functions| !functions.is_done() && functions.progress() < enough;
        while goes_on(&self.functions) && turn.allows(self.work())? {
            let work = self.work();
            turn.budget.progress(|| format!("compiling: {} nodes", self.functions.diagrams.size()));
            turn.guard(&mut self.functions.diagrams, work);
            while goes_on(&self.functions) && self.work() < work + turn.tuning.join_stride {
                if self.functions.step().is_none() {
                    return turn.budget.check();
                }
            }
        }
        Ok(())
    }

    fn unfold(&mut self, turn: &Turn) -> Result<()> {
        let done = self.work() - self.pairs;
        let Functions { diagrams, levels, answers, .. } = &self.functions;
        let unfolding = self.unfolding.get_or_insert_with(|| Unfolding::new(answers));
        for choice in &levels.choices[self.drawn..] {
            let pairs = unfolding.rows.len() * choice.values.len();
            if !turn.allows(done + self.pairs + pairs as u64)? {
                break;
            }
            unfolding.circuit.check_room(pairs)?;
            turn.budget.reserve(24.0 * pairs as f64, || "the next table".to_owned())?;
            unfolding.draw(diagrams, choice);
            (self.drawn, self.pairs) = (self.drawn + 1, self.pairs + pairs as u64);
        }
        Ok(())
    }
}

impl Compiler for BottomUp<'_> {
    fn advance(&mut self, turn: &Turn) -> Result<()> {
        self.build_diagrams(turn)?;
        if self.functions.is_done() { self.unfold(turn) } else { Ok(()) }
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
        40 * self.functions.diagrams.size() as u64 + self.unfolding.as_ref().map_or(0, |it| it.circuit.bytes())
    }

    fn finish(self: Box<Self>, budget: &Budget) -> Compilation {
        let (work, Functions { diagrams, levels, .. }) = (self.work(), self.functions);
        let (nodes, direction) = (diagrams.size(), self.direction);
        budget.statistic("compiled", format_args!("{nodes} nodes bottom-up, {direction:?}, work {work}"));
        let Unfolding { circuit, rows, nodes } = self.unfolding.expect("it is done");
        let mut layout = Layout::new(EVIDENCE.index() + 1);
        (layout.level[QUERY], layout.level[EVIDENCE]) = (levels.query, levels.evidence);
        let roots = nodes.zip(rows).map(|(node, models)| (node, INDICATED, models)).collect();
        Compilation { circuit, roots, diagrams, layout, marginals: Vec::new(), work }
    }
}
