//! The game of some rows, listed breadth first.
//!
//! In a step the agent picks a row, nature commits to a vertex of the intervals, chance draws a set of outcomes, and
//! nature picks one of them. Nature gets a node only where it has several moves.
//! A wide interval choice has too many vertices to list, so nature commits to it last, at an interval node.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;

use super::Game;
use crate::base::budget::Budget;
use crate::base::error::{Error, Result};
use crate::base::id::{Id, IdVec};
use crate::model::{Extreme, LabelId, Row, RowId, Rows, StateId, relative_error};
use crate::plan::graph::{DistributionId, Graph, NodeId, Owner, Priority};
use crate::temporal::distributions::Distributions;

/// Moves are counted in 32 bits, with room to spare between two checks.
const MOST_MOVES: usize = 1 << 31;
const UNSEEN: NodeId = NodeId(u32::MAX);

/// A parity condition on the steps of some rows. It may use one more state than they have, which is terminal.
pub trait Condition {
    /// No step has a higher priority, so this one decides no run.
    fn neutral(&self) -> Priority;

    /// The state that a step with this label counts as entering, and its priority.
    fn step(&self, from: StateId, label: LabelId, to: StateId) -> (StateId, Priority);

    /// The same for the step that a state without rows repeats.
    fn idle(&self, state: StateId) -> (StateId, Priority);
}

/// Where the start and the states are in a game.
pub struct Layout {
    pub start: Option<NodeId>,
    nodes: IdVec<StateId, NodeId>,
}

impl Layout {
    /// The node of a state, if it was reached. Its moves are the state's rows, in order.
    pub fn node(&self, state: StateId) -> Option<NodeId> {
        Some(self.nodes[state]).filter(|&node| node != UNSEEN)
    }
}

/// A row with its state, or the start.
type Turn = Option<(StateId, RowId)>;

/// A node that has its number and waits for its moves.
#[derive(Clone, Copy)]
enum Pending {
    State(StateId),
    Commit(Turn),
    /// Nature commits to a wide choice, whose outcomes lead to this distribution and the following ones.
    Interval(Turn, DistributionId),
    Draw(Turn, DistributionId),
    /// Nature picks from the set at this position of a distribution.
    Pick(Turn, DistributionId, u32),
    /// It only carries a priority on the way to another node.
    Mark(NodeId, Priority),
}

type Edge = (NodeId, Priority);

struct Builder<'a, C> {
    rows: &'a Rows,
    weights: Option<&'a [f64]>,
    condition: &'a C,
    /// Who makes nature's choices.
    nature: Owner,
    nodes: IdVec<StateId, NodeId>,
    distributions: Distributions<'a>,
    marks: FxHashMap<Edge, NodeId>,
    pending: VecDeque<Pending>,
    count: usize,
}

impl Game {
    /// The part that the start and `roots` lead to. With `weights`, chance picks each row with that probability.
    pub fn of_rows(
        (rows, weights): (&Rows, Option<&[f64]>),
        condition: &impl Condition,
        roots: impl Iterator<Item = StateId>,
        nature: Extreme,
        budget: &Budget,
    ) -> Result<(Game, Layout)> {
        let mut builder = Builder {
            rows,
            weights,
            condition,
            nature: if nature == Extreme::Min { Owner::Nature } else { Owner::Agent },
            nodes: IdVec::filled(UNSEEN, rows.state_count() + 1),
            distributions: Distributions::new(rows, budget),
            marks: FxHashMap::default(),
            pending: VecDeque::new(),
            count: 0,
        };
        let start = rows.start().map(|_| builder.turn(None)).transpose()?;
        roots.for_each(|state| _ = builder.state(state));
        let (mut graph, priorities) = builder.list(budget)?;
        graph.masses = builder.distributions.masses;
        budget.statistic("nodes of the game", graph.len());
        // A weight, like the mass at a vertex of a credal set, is a few roundings from the exact one.
        let mut rounding = rows.rounding();
        rounding.mass = rounding.mass.max(relative_error(4));
        Ok((Game { graph, priorities: priorities.into(), rounding }, Layout { start, nodes: builder.nodes }))
    }
}

impl<'a, C: Condition> Builder<'a, C> {
    fn list(&mut self, budget: &Budget) -> Result<(Graph, IdVec<NodeId, Priority>)> {
        // Room that is not used costs nothing, and growing would copy.
        let (nodes, moves) = (self.rows.state_count() + self.rows.row_count(), self.rows.outcome_count());
        let (mut graph, mut edges) = (Graph::with_capacity(2 * nodes, 2 * (nodes + moves)), Vec::new());
        let mut priorities = IdVec::from(Vec::with_capacity(2 * nodes));
        while let Some(pending) = self.pending.pop_front() {
            if graph.len().is_multiple_of(4096) {
                if graph.move_count() > MOST_MOVES {
                    return Err(Error::limit(format!("the goal's game has more than the limit of {MOST_MOVES} moves")));
                }
                budget.check()?;
                budget.progress(|| format!("listing the goal's game: {} nodes", graph.len()));
            }
            edges.clear();
            let (owner, distribution) = self.expand(pending, &mut edges, &mut graph)?;
            // A node has the highest priority of its edges, which matters least. The others get nodes of their own.
            let priority = edges.iter().map(|&(_, priority)| priority).max().expect("every node has a move");
            let moves = edges.iter().map(|&(to, own)| if own == priority { to } else { self.mark(to, own) });
            graph.push(owner, distribution, moves);
            priorities.push(priority);
        }
        Ok((graph, priorities))
    }

    #[inline]
    fn add(&mut self, pending: Pending) -> NodeId {
        self.pending.push_back(pending);
        self.count += 1;
        NodeId::new(self.count - 1)
    }

    #[inline]
    fn state(&mut self, state: StateId) -> NodeId {
        if self.nodes[state] == UNSEEN {
            self.nodes[state] = self.add(Pending::State(state));
        }
        self.nodes[state]
    }

    fn mark(&mut self, to: NodeId, priority: Priority) -> NodeId {
        let fresh = NodeId::new(self.count);
        let node = *self.marks.entry((to, priority)).or_insert(fresh);
        if node == fresh { self.add(Pending::Mark(to, priority)) } else { node }
    }

    #[inline]
    fn row(&self, turn: Turn) -> Row<'a> {
        turn.map_or_else(|| self.rows.start().expect("only a start has no state"), |(_, row)| self.rows.row(row))
    }

    /// The node at which a row has been picked.
    #[inline]
    fn turn(&mut self, turn: Turn) -> Result<NodeId> {
        if let Some(only) = self.distributions.only(turn.map(|(_, row)| row)) {
            return Ok(self.add(Pending::Draw(turn, only)));
        }
        let mut commitments = self.commitments(turn)?;
        let only = commitments.next().filter(|_| commitments.len() == 0);
        Ok(self.add(only.unwrap_or(Pending::Commit(turn))))
    }

    /// What follows each of nature's listed commitments.
    #[inline]
    fn commitments(&mut self, turn: Turn) -> Result<impl ExactSizeIterator<Item = Pending> + use<C>> {
        let row = turn.map(|(_, row)| row);
        let (all, wide) = (self.distributions.of(row)?, self.distributions.wide_choice(row).map(|set| set.outcomes()));
        let pending =
            move |first| if wide.is_some() { Pending::Interval(turn, first) } else { Pending::Draw(turn, first) };
        Ok(all.step_by(wide.unwrap_or(1)).map(pending))
    }

    /// Lists the edges of the graph's next node, and says who picks among them.
    #[inline]
    fn expand(
        &mut self,
        pending: Pending,
        edges: &mut Vec<Edge>,
        graph: &mut Graph,
    ) -> Result<(Owner, DistributionId)> {
        let neutral = self.condition.neutral();
        let owner = match pending {
            Pending::State(state) if state.index() == self.rows.state_count() || self.rows.is_terminal(state) => {
                let (next, priority) = self.condition.idle(state);
                edges.push((self.state(next), priority));
                Owner::Agent
            }
            Pending::State(state) => {
                for row in self.rows.range(state) {
                    edges.push((self.turn(Some((state, RowId::new(row))))?, neutral));
                }
                if let Some(weights) = self.weights.filter(|_| edges.len() > 1) {
                    return Ok((Owner::Chance, self.distributions.push_masses(&weights[self.rows.range(state)])));
                }
                Owner::Agent
            }
            Pending::Commit(turn) => {
                edges.extend(self.commitments(turn)?.map(|pending| (self.add(pending), neutral)));
                self.nature
            }
            Pending::Interval(turn, first) => {
                let set = self.distributions.wide_choice(turn.map(|(_, row)| row)).expect("the row has one").clone();
                let outcomes = (first.0..).take(set.outcomes()).map(DistributionId);
                edges.extend(outcomes.map(|distribution| (self.add(Pending::Draw(turn, distribution)), neutral)));
                graph.credal_sets.insert(NodeId::new(graph.len()), set);
                self.nature
            }
            Pending::Draw(turn, distribution) => {
                let row = self.row(turn);
                for position in 0..self.distributions.sets[distribution.index()].len() {
                    edges.push(match self.distributions.sets[distribution.index()][position] {
                        &[only] => self.arrive(turn, row, only),
                        _ => (self.add(Pending::Pick(turn, distribution, position as u32)), neutral),
                    });
                }
                return Ok((Owner::Chance, distribution));
            }
            Pending::Pick(turn, distribution, position) => {
                let (row, set) = (self.row(turn), self.distributions.sets[distribution.index()][position as usize]);
                edges.extend(set.iter().map(|&outcome| self.arrive(turn, row, outcome)));
                self.nature
            }
            Pending::Mark(to, priority) => {
                edges.push((to, priority));
                Owner::Chance
            }
        };
        Ok((owner, DistributionId::CERTAIN))
    }

    #[inline(always)]
    fn arrive(&mut self, turn: Turn, row: Row, outcome: u32) -> Edge {
        let next = row.next[outcome as usize];
        let (next, priority) = match turn {
            Some((from, _)) => self.condition.step(from, row.shape.labels[outcome as usize], next),
            None => (next, self.condition.neutral()),
        };
        (self.state(next), priority)
    }
}
