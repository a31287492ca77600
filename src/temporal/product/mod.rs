//! The game of a process and a deterministic parity automaton.
//!
//! In a step the agent picks an action, nature commits to a vertex of the intervals, chance draws a set of
//! outcomes, and nature picks one of them. A turn with only one move gets no node.

mod build;

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use self::build::Builder;
use super::automata::{Automaton, Stage};
use super::controller::Controller;
use super::game::{Game, Node, Solved};
use super::watch::Watch;
use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::base::id::Id;
use crate::model::{ActionId, NamedRows, Row, RowId, StateId, Step};
use crate::plan::mask::ActionSets;

/// The rows of a process, and the actions that its hard norms allow if it has any.
#[derive(Clone, Copy)]
pub struct Board<'a> {
    pub step: &'a Step,
    pub rows: &'a NamedRows,
    pub allowed: Option<&'a ActionSets>,
}

impl<'a> Board<'a> {
    pub fn options(self, state: StateId) -> impl Iterator<Item = Row<'a>> {
        let rows = self.rows.range(state).map(|row| self.rows.row(RowId::new(row)));
        rows.filter(move |row| self.allowed.is_none_or(|allowed| allowed.contains(state.index(), row.action.0)))
    }
}

/// Who picks the actions.
pub enum Control<'a> {
    /// The agent. Once the goal is decided it takes the first action, and only if `onward` is the run followed further.
    Free { onward: bool },
    /// A policy, with the automaton that is its memory. A `lenient` one takes the first action where it has none.
    Bound { controller: &'a Controller, memory: Watch<'a>, lenient: bool },
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Position {
    pub state: StateId,
    pub goal: Stage,
    /// The policy's memory. That of a free agent is `goal`.
    pub memory: Stage,
}

impl Position {
    fn start(state: StateId) -> Position {
        Position { state, goal: Automaton::START, memory: Automaton::START }
    }
}

pub struct Product<'a> {
    pub game: Game,
    pub start: Option<Node>,
    /// In the order in which they were met.
    pub positions: Vec<(Position, Node)>,
    builder: Builder<'a>,
}

impl<'a> Product<'a> {
    /// The part that the start leads to, and with `all` the part that any state does.
    pub fn new(
        board: Board<'a>,
        goal: Watch<'a>,
        control: Control<'a>,
        all: bool,
        budget: &Budget,
    ) -> Result<Product<'a>> {
        let masses =
            board.rows.shapes.iter().map(|shape| Ok(shape.list_vertices()? as f64 * shape.labels.len() as f64));
        let masses = masses.collect::<Result<Vec<f64>>>()?.into_iter();
        budget.reserve(32.0 * masses.sum::<f64>(), || "nature's choices of interval values".to_owned())?;
        let mut builder = Builder::new(board, goal, control);
        let start = board.rows.start().map(|row| builder.step(row, None));
        board.rows.states.ids().filter(|_| all).for_each(|state| _ = builder.position(Position::start(state)));
        let (game, positions) = builder.build(budget)?;
        budget.statistic("positions of the product", positions.len());
        budget.statistic("nodes of the game", game.len());
        Ok(Product { game, start, positions, builder })
    }

    /// The row that a strategy plays at a position, unless the run has ended.
    fn played(&self, position: Position, solved: &Solved) -> Result<Option<Row<'a>>> {
        let node = self.builder.node(position);
        let chosen = self.game.moves(node).iter().position(|&to| to == solved.strategy[node]);
        Ok(self.builder.options(position)?.nth(chosen.expect("a strategy takes a move")))
    }

    pub fn action(&self, position: Position, solved: &Solved) -> Result<Option<ActionId>> {
        Ok(self.played(position, solved)?.map(|row| row.action))
    }

    /// The positions that a strategy can reach from some distinct states, which come first. Each has its row, and
    /// where the row's outcomes lead.
    pub fn chain(
        &mut self,
        from: impl Iterator<Item = StateId>,
        solved: &Solved,
    ) -> Result<Vec<(Option<Row<'a>>, Vec<usize>)>> {
        let mut met: IndexSet<Position, FxBuildHasher> = from.map(Position::start).collect();
        let mut chain = Vec::new();
        while let Some(&position) = met.get_index(chain.len()) {
            let (row, mut next) = (self.played(position, solved)?, Vec::new());
            for (row, outcome) in row.iter().flat_map(|&row| (0..row.next.len()).map(move |outcome| (row, outcome))) {
                next.push(met.insert_full(self.builder.after(row, position, outcome)?.0).0);
            }
            chain.push((row, next));
        }
        Ok(chain)
    }
}
