//! Listing the nodes of a product, breadth first.

use std::collections::VecDeque;

use itertools::Either;
use rustc_hash::FxHashMap;

use super::{Board, Control, Position};
use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::base::id::Id;
use crate::model::Row;
use crate::policy::given::unavailable;
use crate::temporal::automata::Priority;
use crate::temporal::controller::no_action;
use crate::temporal::game::{Game, Node, Owner};
use crate::temporal::lottery::{Lotteries, Lottery};
use crate::temporal::numbering::Numbering;
use crate::temporal::watch::Watch;

/// A row that is played from a position, or the start.
#[derive(Clone, Copy)]
struct Turn<'a> {
    row: Row<'a>,
    from: Option<Position>,
}

/// A node that has its number and waits for its moves.
enum Pending<'a> {
    Position(Position),
    Commit(Turn<'a>),
    Draw(Turn<'a>, Lottery),
    Pick(Turn<'a>, &'a [u32]),
    /// It only bears a priority on the way to another node.
    Mark(Node, Priority),
}

type Move = (Node, Priority);

pub struct Builder<'a> {
    nodes: Numbering<3>,
    board: Board<'a>,
    goal: Watch<'a>,
    control: Control<'a>,
    /// A priority that decides no run.
    neutral: Priority,
    lotteries: Lotteries<'a>,
    marks: FxHashMap<Move, Node>,
    pending: VecDeque<Pending<'a>>,
    count: usize,
}

impl<'a> Builder<'a> {
    pub fn new(board: Board<'a>, goal: Watch<'a>, control: Control<'a>) -> Self {
        let memories = if let Control::Bound { memory, .. } = &control { memory.automaton.stages() } else { 1 };
        let nodes = Numbering::new([board.rows.states.len(), goal.automaton.stages(), memories]);
        let (neutral, (marks, pending)) = (goal.automaton.top_priority(), Default::default());
        Builder { nodes, board, goal, control, neutral, lotteries: Lotteries::new(), marks, pending, count: 0 }
    }

    /// The game that the nodes so far lead to, and its positions.
    pub fn build(&mut self, budget: &Budget) -> Result<(Game, Vec<(Position, Node)>)> {
        // Room that is not used costs nothing, and growing would copy.
        let (rows, stages) = (self.board.rows, self.goal.automaton.stages());
        let room = |count: usize| count.saturating_mul(stages).min(1 << 24);
        let mut game =
            Game::with_room(room(rows.states.len() + rows.row_count()), room(rows.row_count() + rows.outcome_count()));
        let (mut positions, mut moves) = (Vec::with_capacity(room(rows.states.len())), Vec::new());
        while let Some(pending) = self.pending.pop_front() {
            if game.len().is_multiple_of(4096) {
                game.check_size()?;
                budget.check()?;
                budget.progress(|| format!("following the goal through {} positions", positions.len()));
            }
            moves.clear();
            let (owner, lottery) = self.expand(&pending, &mut moves)?;
            // A node bears the least telling priority of its moves. The others are borne by nodes of their own.
            let priority = moves.iter().map(|&(_, priority)| priority).max().expect("every node has a move");
            let marked = moves.iter().map(|&(to, own)| if own == priority { to } else { self.mark(to, own) });
            let node = game.push(owner, priority, lottery, marked);
            if let Pending::Position(position) = pending {
                positions.push((position, node));
            }
        }
        game.masses = std::mem::replace(&mut self.lotteries, Lotteries::new()).masses;
        Ok((game, positions))
    }

    #[inline]
    fn add(&mut self, pending: Pending<'a>) -> Node {
        self.pending.push_back(pending);
        self.count += 1;
        Node::new(self.count - 1)
    }

    #[inline]
    fn key(&self, Position { state, goal, memory }: Position) -> [u32; 3] {
        [state.0, goal.0, if matches!(self.control, Control::Free { .. }) { 0 } else { memory.0 }]
    }

    pub fn node(&self, position: Position) -> Node {
        Node(self.nodes.get(self.key(position)).expect("the position has been met"))
    }

    #[inline]
    pub fn position(&mut self, position: Position) -> Node {
        let fresh = Node::new(self.count);
        let node = Node(self.nodes.get_or(self.key(position), fresh.0));
        if node == fresh { self.add(Pending::Position(position)) } else { node }
    }

    fn mark(&mut self, to: Node, priority: Priority) -> Node {
        let fresh = Node::new(self.count);
        let node = *self.marks.entry((to, priority)).or_insert(fresh);
        if node == fresh { self.add(Pending::Mark(to, priority)) } else { node }
    }

    /// The node at which a row has been picked.
    #[inline]
    pub fn step(&mut self, row: Row<'a>, from: Option<Position>) -> Node {
        let (turn, mut lotteries) = (Turn { row, from }, self.lotteries.of(row.shape));
        let only = lotteries.next().filter(|_| lotteries.len() == 0);
        self.add(only.map_or(Pending::Commit(turn), |only| Pending::Draw(turn, only)))
    }

    /// Adds a node's moves, and says who picks among them.
    #[inline]
    fn expand(&mut self, pending: &Pending<'a>, moves: &mut Vec<Move>) -> Result<(Owner, Lottery)> {
        let owner = match *pending {
            Pending::Position(position) => {
                self.act(position, moves)?;
                Owner::Agent
            }
            Pending::Commit(turn) => {
                let lotteries = self.lotteries.of(turn.row.shape);
                moves.extend(lotteries.map(|lottery| (self.add(Pending::Draw(turn, lottery)), self.neutral)));
                Owner::Nature
            }
            Pending::Draw(turn, lottery) => {
                for position in 0..self.lotteries.sets[lottery.index()].len() {
                    moves.push(match self.lotteries.sets[lottery.index()][position] {
                        &[only] => self.arrive(&turn, only)?,
                        set => (self.add(Pending::Pick(turn, set)), self.neutral),
                    });
                }
                return Ok((Owner::Chance, lottery));
            }
            Pending::Pick(turn, set) => {
                set.iter().try_for_each(|&outcome| self.arrive(&turn, outcome).map(|step| moves.push(step)))?;
                Owner::Nature
            }
            Pending::Mark(to, priority) => {
                moves.push((to, priority));
                Owner::Chance
            }
        };
        Ok((owner, Lottery::CERTAIN))
    }

    fn act(&mut self, position: Position, moves: &mut Vec<Move>) -> Result<()> {
        let Board { step, rows, .. } = self.board;
        let verdict = self.goal.automaton.verdict(position.goal);
        if let (Some(verdict), Control::Free { onward: false }) = (verdict, &self.control) {
            moves.push((self.position(position), verdict));
        } else if rows.is_terminal(position.state) {
            let settled = step.settled(&rows.states.get(position.state));
            let (goal, priority) = self.goal.offers(position.goal, |atom| settled.contains(&atom))[0];
            let memory = if matches!(self.control, Control::Free { .. }) { goal } else { position.memory };
            moves.push((self.position(Position { goal, memory, ..position }), priority));
        } else {
            for row in self.options(position)? {
                moves.push((self.step(row, Some(position)), self.neutral));
            }
        }
        Ok(())
    }

    /// The rows that may be played at a position, in the order of its moves.
    #[inline]
    pub fn options(&self, position: Position) -> Result<impl Iterator<Item = Row<'a>> + use<'a>> {
        let (Board { step, rows, .. }, Position { state, goal, memory }) = (self.board, position);
        let count = match &self.control {
            Control::Free { .. } if self.goal.automaton.verdict(goal).is_none() => usize::MAX,
            Control::Free { .. } => 1,
            Control::Bound { controller, lenient, .. } => match controller.actions.get(&(state, memory)) {
                Some(&action) => {
                    let row =
                        rows.find(state, action).ok_or_else(|| unavailable(step, &rows.states.get(state), action));
                    return Ok(Either::Left(std::iter::once(rows.row(row?))));
                }
                None if *lenient || rows.is_terminal(state) => 1,
                None => return Err(no_action(step, &rows.states.get(state), memory)),
            },
        };
        Ok(Either::Right(self.board.options(state).take(count)))
    }

    #[inline(always)]
    fn arrive(&mut self, &Turn { row, from }: &Turn, outcome: u32) -> Result<Move> {
        let (position, priority) = match from {
            Some(from) => self.after(row, from, outcome as usize)?,
            None => (Position::start(row.next[outcome as usize]), self.neutral),
        };
        Ok((self.position(position), priority))
    }

    /// Where an outcome leads, and the priority of the step.
    #[inline(always)]
    pub fn after(&mut self, row: Row, from: Position, outcome: usize) -> Result<(Position, Priority)> {
        let (state, label, labels) = (row.next[outcome], row.shape.labels[outcome], &self.board.rows.labels);
        let (goal, priority) = self.goal.read(from.goal, label, labels)[0];
        let memory = match &mut self.control {
            Control::Free { .. } => goal,
            Control::Bound { controller, memory, .. } => {
                controller.remember(memory.read(from.memory, label, labels), Some(state))?
            }
        };
        Ok((Position { state, goal, memory }, priority))
    }
}
