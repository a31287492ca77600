//! The game of a process and a deterministic parity automaton.
//!
//! In a step the agent picks an action, nature commits to a vertex of the intervals, chance draws a set of
//! outcomes, and nature picks one of them. A turn with only one move gets no node.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::automata::{Automaton, Priority, Stage};
use super::controller::{Controller, no_action};
use super::game::{Game, Move, Node, Owner, Solved};
use super::watch::Watch;
use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::base::id::Id;
use crate::model::{ActionId, Row, RowId, Rows, StateId, Step};
use crate::plan::backup::ActionSets;
use crate::policy::given::unavailable;

/// The rows of a process, and the actions that its hard norms allow if it has any.
#[derive(Clone, Copy)]
pub struct Board<'a> {
    pub step: &'a Step,
    pub rows: &'a Rows,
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
        let widest = board
            .rows
            .shapes
            .iter()
            .map(|shape| shape.vertices() as f64 * shape.labels.len() as f64)
            .fold(0.0, f64::max);
        budget.reserve(64.0 * widest, || "nature's choices of interval values in one step".to_owned())?;
        let neutral = goal.automaton.top_priority();
        let memories = if let Control::Bound { memory, .. } = &control { memory.automaton.stages() } else { 1 };
        let (nodes, marks) =
            (Numbering::new(board.rows.states.len(), goal.automaton.stages(), memories), FxHashMap::default());
        let mut builder = Builder { board, goal, control, neutral, nodes, marks, pending: VecDeque::new(), count: 0 };
        let start = board.rows.start().map(|row| builder.step(Turn { row, from: None }));
        board.rows.states.ids().filter(|_| all).for_each(|state| _ = builder.position(Position::start(state)));
        // Room that is not used costs nothing.
        let room =
            (board.rows.row_count() + board.rows.outcome_count()).saturating_mul(builder.goal.automaton.stages());
        let (mut game, mut positions, mut moves) = (Game::with_room(room.min(1 << 24)), Vec::new(), Vec::new());
        while let Some(pending) = builder.pending.pop_front() {
            if game.len() % 4096 == 0 {
                budget.check()?;
                budget.progress(|| format!("following the goal through {} positions", positions.len()));
            }
            let owner = builder.expand(&pending, &mut moves)?;
            // A node bears the least telling priority of its moves. The others are borne by nodes of their own.
            let priority = moves.iter().map(|&(_, priority)| priority).max().expect("every node has a move");
            let marked =
                moves.drain(..).map(|(step, own)| if own == priority { step } else { builder.mark(step, own) });
            let node = game.push(owner, priority, marked);
            positions.extend(if let Pending::Position(position) = pending { Some((position, node)) } else { None });
        }
        budget.statistic("positions of the product", positions.len());
        budget.statistic("nodes of the game", game.len());
        Ok(Product { game, start, positions, builder })
    }

    /// The row that a strategy plays at a position, unless the run has ended.
    pub fn played(&self, position: Position, solved: &Solved) -> Result<Option<Row<'a>>> {
        let node = self.builder.nodes.get(position);
        let chosen = self.game.moves(node).iter().position(|step| step.to == solved.strategy[node]);
        Ok(self.builder.options(position)?.get(chosen.expect("a strategy takes a move")).copied())
    }

    /// The positions that a strategy can reach from some states, each with its row and where the row's outcomes lead.
    pub fn chain(&mut self, from: &[StateId], solved: &Solved) -> Result<Vec<(Option<Row<'a>>, Vec<usize>)>> {
        let mut met: indexmap::IndexSet<Position> = from.iter().copied().map(Position::start).collect();
        let mut chain = Vec::new();
        while let Some(&position) = met.get_index(chain.len()) {
            let (row, mut next) = (self.played(position, solved)?, Vec::new());
            for (row, outcome) in row.iter().flat_map(|&row| (0..row.next.len()).map(move |outcome| (row, outcome))) {
                next.push(met.insert_full(self.builder.after(Turn { row, from: Some(position) }, outcome)?.0).0);
            }
            chain.push((row, next));
        }
        Ok(chain)
    }

    pub fn action(&self, position: Position, solved: &Solved) -> Result<Option<ActionId>> {
        Ok(self.played(position, solved)?.map(|row| row.action))
    }
}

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
    Draw(Turn<'a>, usize),
    Pick(Turn<'a>, &'a [u32]),
    Mark(Node, Priority),
}

/// The node of each position that has been met.
enum Numbering {
    /// One more than the node of every possible position, or 0. The memory counts only if there are several.
    Dense {
        nodes: Vec<u32>,
        goals: usize,
        memories: usize,
    },
    Sparse(FxHashMap<Position, Node>),
}

impl Numbering {
    const MOST_DENSE: usize = 1 << 25;

    fn new(states: usize, goals: usize, memories: usize) -> Numbering {
        match states.saturating_mul(goals).saturating_mul(memories) {
            count @ ..=Self::MOST_DENSE => Numbering::Dense { nodes: vec![0; count], goals, memories },
            _ => Numbering::Sparse(FxHashMap::default()),
        }
    }

    #[inline]
    fn slot(Position { state, goal, memory }: Position, goals: usize, memories: usize) -> usize {
        (state.index() * goals + goal.index()) * memories + memory.index().min(memories - 1)
    }

    fn get(&self, position: Position) -> Node {
        match *self {
            Numbering::Dense { ref nodes, goals, memories } => Node(nodes[Self::slot(position, goals, memories)] - 1),
            Numbering::Sparse(ref nodes) => nodes[&position],
        }
    }

    /// The node of a position, which is `fresh` if it had none.
    #[inline]
    fn get_or(&mut self, position: Position, fresh: Node) -> Node {
        match self {
            Numbering::Dense { nodes, goals, memories } => {
                let slot = &mut nodes[Self::slot(position, *goals, *memories)];
                if *slot == 0 {
                    *slot = fresh.0 + 1;
                }
                Node(*slot - 1)
            }
            Numbering::Sparse(nodes) => *nodes.entry(position).or_insert(fresh),
        }
    }
}

struct Builder<'a> {
    board: Board<'a>,
    goal: Watch<'a>,
    control: Control<'a>,
    /// A priority that decides no run.
    neutral: Priority,
    nodes: Numbering,
    marks: FxHashMap<(Node, Priority), Node>,
    pending: VecDeque<Pending<'a>>,
    count: usize,
}

impl<'a> Builder<'a> {
    fn add(&mut self, pending: Pending<'a>) -> Node {
        self.pending.push_back(pending);
        self.count += 1;
        Node::new(self.count - 1)
    }

    #[inline]
    fn position(&mut self, position: Position) -> Node {
        let fresh = Node::new(self.count);
        let node = self.nodes.get_or(position, fresh);
        if node == fresh { self.add(Pending::Position(position)) } else { node }
    }

    fn mark(&mut self, step: Move, priority: Priority) -> Move {
        let fresh = Node::new(self.count);
        let node = *self.marks.entry((step.to, priority)).or_insert(fresh);
        Move { to: if node == fresh { self.add(Pending::Mark(step.to, priority)) } else { node }, ..step }
    }

    fn step(&mut self, turn: Turn<'a>) -> Node {
        self.add(if turn.row.shape.vertices() > 1 { Pending::Commit(turn) } else { Pending::Draw(turn, 0) })
    }

    /// Gives a node's owner, and adds its moves with their priorities.
    fn expand(&mut self, pending: &Pending<'a>, moves: &mut Vec<(Move, Priority)>) -> Result<Owner> {
        let neutral = self.neutral;
        Ok(match *pending {
            Pending::Position(position) => {
                self.act(position, moves)?;
                Owner::Agent
            }
            Pending::Commit(turn) => {
                let draws = (0..turn.row.shape.vertices()).map(|vertex| self.add(Pending::Draw(turn, vertex)));
                moves.extend(draws.map(|draw| (Move::to(draw), neutral)));
                Owner::Nature
            }
            Pending::Draw(turn, vertex) => {
                self.draw(turn, vertex, moves)?;
                Owner::Chance
            }
            Pending::Pick(turn, set) => {
                set.iter()
                    .try_for_each(|&outcome| self.arrive(turn, outcome as usize, 1.0).map(|step| moves.push(step)))?;
                Owner::Nature
            }
            Pending::Mark(to, priority) => {
                moves.push((Move::to(to), priority));
                Owner::Chance
            }
        })
    }

    fn act(&mut self, position: Position, moves: &mut Vec<(Move, Priority)>) -> Result<()> {
        let Board { step, rows, .. } = self.board;
        if let (Some(verdict), Control::Free { onward: false }) =
            (self.goal.automaton.verdict(position.goal), &self.control)
        {
            moves.push((Move::to(self.position(position)), verdict));
        } else if rows.is_terminal(position.state) {
            let settled = step.settled(&rows.states.get(position.state));
            let (goal, priority) = self.goal.offers(position.goal, |atom| settled.contains(&atom))[0];
            let memory = if matches!(self.control, Control::Free { .. }) { goal } else { position.memory };
            moves.push((Move::to(self.position(Position { goal, memory, ..position })), priority));
        } else {
            for row in self.options(position)? {
                moves.push((Move::to(self.step(Turn { row, from: Some(position) })), self.neutral));
            }
        }
        Ok(())
    }

    fn options(&self, Position { state, goal, memory }: Position) -> Result<SmallVec<[Row<'a>; 8]>> {
        let (Board { step, rows, .. }, options) = (self.board, self.board.options(state));
        let Control::Bound { controller, lenient, .. } = &self.control else {
            return Ok(options
                .take(if self.goal.automaton.verdict(goal).is_some() { 1 } else { usize::MAX })
                .collect());
        };
        match controller.actions.get(&(state, memory)) {
            Some(&action) => match rows.find(state, action) {
                Some(row) => Ok([rows.row(row)].into_iter().collect()),
                None => Err(unavailable(step, &rows.states.get(state), action)),
            },
            None if *lenient || rows.is_terminal(state) => Ok(options.take(1).collect()),
            None => Err(no_action(step, &rows.states.get(state), memory)),
        }
    }

    fn draw(&mut self, turn: Turn<'a>, vertex: usize, moves: &mut Vec<(Move, Priority)>) -> Result<()> {
        if let Some(masses) = turn.row.shape.precise() {
            for (outcome, &mass) in masses.iter().enumerate() {
                moves.push(self.arrive(turn, outcome, mass)?);
            }
            return Ok(());
        }
        for (set, mass) in turn.row.shape.distribution(vertex) {
            moves.push(match *set {
                [only] => self.arrive(turn, only as usize, mass)?,
                _ => (Move { to: self.add(Pending::Pick(turn, set)), mass }, self.neutral),
            });
        }
        Ok(())
    }

    #[inline]
    fn arrive(&mut self, turn: Turn, outcome: usize, mass: f64) -> Result<(Move, Priority)> {
        let (position, priority) = self.after(turn, outcome)?;
        Ok((Move { to: self.position(position), mass: mass.max(f64::MIN_POSITIVE) }, priority))
    }

    #[inline]
    fn after(&mut self, Turn { row, from }: Turn, outcome: usize) -> Result<(Position, Priority)> {
        let (state, label, labels) = (row.next[outcome], row.shape.labels[outcome], &self.board.rows.labels);
        let Some(from) = from else { return Ok((Position::start(state), self.neutral)) };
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
