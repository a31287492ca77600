//! Stochastic parity games: the agent, nature and chance move a token for ever, and the agent wins if the
//! least priority that it meets for ever is even. Both players have best strategies that need no memory.

mod equations;
mod improve;
mod opening;
mod policies;
mod race;
mod reach;
mod sure;
#[cfg(test)]
mod tests;

use super::automata::Priority;
use super::lottery::Lottery;
use crate::base::error::{Error, Result};
use crate::base::graph::Csr;
use crate::base::id::{Id, IdVec, id};

/// Moves are counted in 32 bits, with room to spare between two checks.
const MOST_MOVES: usize = 1 << 31;

id!(pub Node);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Owner {
    Agent,
    Nature,
    Chance,
}

impl Owner {
    fn opponent(self) -> Owner {
        if self == Owner::Agent { Owner::Nature } else { Owner::Agent }
    }

    fn favoured_by(priority: Priority) -> Owner {
        if priority.is_multiple_of(2) { Owner::Agent } else { Owner::Nature }
    }
}

/// Every node has a move.
#[derive(Clone, Debug, Default)]
pub struct Game {
    owners: IdVec<Node, Owner>,
    priorities: IdVec<Node, Priority>,
    /// Where each node's moves end.
    ends: IdVec<Node, u32>,
    moves: Vec<Node>,
    /// For a chance node, which of `masses` its moves have.
    lotteries: IdVec<Node, Lottery>,
    pub masses: Csr<f64>,
}

/// Where each node's owner moves.
pub type Strategy = IdVec<Node, Node>;

/// Bounds on one player's probability of winning from each node, and a strategy that ensures the lower ones.
#[derive(Clone)]
pub struct Solved {
    pub lower: IdVec<Node, f64>,
    pub upper: IdVec<Node, f64>,
    pub strategy: Strategy,
    /// The limit that kept the bounds from meeting, if one did.
    pub stopped: Option<Error>,
}

impl Solved {
    /// The widest that any two bounds are apart.
    pub fn gap(&self) -> f64 {
        self.lower.iter().zip(self.upper.iter()).map(|(lower, upper)| upper - lower).fold(0.0, f64::max)
    }
}

impl Game {
    pub fn with_room(nodes: usize, moves: usize) -> Game {
        fn room<T>(nodes: usize) -> IdVec<Node, T> {
            Vec::with_capacity(nodes).into()
        }
        let (moves, masses) = (Vec::with_capacity(moves), Csr::default());
        Game { owners: room(nodes), priorities: room(nodes), ends: room(nodes), moves, lotteries: room(nodes), masses }
    }

    #[inline]
    pub fn push(
        &mut self,
        owner: Owner,
        priority: Priority,
        lottery: Lottery,
        moves: impl Iterator<Item = Node>,
    ) -> Node {
        self.moves.extend(moves);
        self.ends.push(self.moves.len() as u32);
        self.priorities.push(priority);
        self.lotteries.push(lottery);
        self.owners.push(owner)
    }

    pub fn check_size(&self) -> Result<()> {
        if self.moves.len() > MOST_MOVES {
            return Err(Error::limit(format!("the goal's game has more than the limit of {MOST_MOVES} moves")));
        }
        Ok(())
    }

    pub fn len(&self) -> usize {
        self.owners.len()
    }

    fn nodes(&self) -> impl DoubleEndedIterator<Item = Node> + Clone + use<> {
        self.owners.ids()
    }

    #[inline]
    pub fn moves(&self, node: Node) -> &[Node] {
        let start = node.0.checked_sub(1).map_or(0, |before| self.ends[Node(before)]);
        &self.moves[start as usize..self.ends[node] as usize]
    }

    /// The moves of a chance node, each with its positive mass.
    #[inline]
    fn chances(&self, node: Node) -> impl Iterator<Item = (Node, f64)> {
        self.moves(node).iter().copied().zip(self.masses[self.lotteries[node].index()].iter().copied())
    }

    /// Puts nature on the agent's side.
    pub fn make_nature_kind(&mut self) {
        self.owners.iter_mut().filter(|owner| **owner == Owner::Nature).for_each(|owner| *owner = Owner::Agent);
    }

    /// The game in which a player has committed to a strategy.
    pub fn following(&self, player: Owner, strategy: &Strategy) -> Game {
        self.keeping(|node, to| self.owners[node] != player || strategy[node] == to)
    }

    /// The game with only some of the players' moves, and at least one at each node.
    fn keeping(&self, keep: impl Fn(Node, Node) -> bool) -> Game {
        let mut game = Game { masses: self.masses.clone(), ..Game::with_room(self.len(), self.moves.len()) };
        for (node, &owner) in self.owners.entries() {
            let kept = self.moves(node).iter().copied().filter(|&to| owner == Owner::Chance || keep(node, to));
            game.push(owner, self.priorities[node], self.lotteries[node], kept);
        }
        game
    }

    fn has_choice(&self, player: Owner) -> bool {
        let chooses = |moves: &[Node]| moves.iter().any(|&to| to != moves[0]);
        self.owners.entries().any(|(node, &owner)| owner == player && chooses(self.moves(node)))
    }

    fn first_moves(&self) -> Strategy {
        self.nodes().map(|node| self.moves(node)[0]).collect()
    }
}
