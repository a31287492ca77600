//! Stochastic parity games: the agent, nature and chance move a token for ever, and the agent wins if the
//! least priority that it meets for ever is even. Both players have best strategies that need no memory.

mod eliminate;
mod equations;
mod improve;
mod reach;
mod sure;
#[cfg(test)]
mod tests;

use super::automata::Priority;
use crate::base::error::Error;
use crate::base::id::{IdVec, id};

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

/// The mass of a move matters only to chance, and is positive.
#[derive(Clone, Copy, Debug)]
#[repr(Rust, packed(4))]
pub struct Move {
    pub to: Node,
    pub mass: f64,
}

impl Move {
    pub fn to(to: Node) -> Move {
        Move { to, mass: 1.0 }
    }
}

/// Every node has a move.
#[derive(Clone, Debug, Default)]
pub struct Game {
    owners: IdVec<Node, Owner>,
    priorities: IdVec<Node, Priority>,
    /// Where each node's moves end.
    ends: IdVec<Node, u32>,
    moves: Vec<Move>,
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
    /// An empty game with room for some moves. Growing would copy them, and they are most of its memory.
    pub fn with_room(moves: usize) -> Game {
        Game { moves: Vec::with_capacity(moves), ..Game::default() }
    }

    pub fn push(&mut self, owner: Owner, priority: Priority, moves: impl IntoIterator<Item = Move>) -> Node {
        self.moves.extend(moves);
        self.ends.push(self.moves.len() as u32);
        self.priorities.push(priority);
        self.owners.push(owner)
    }

    pub fn len(&self) -> usize {
        self.owners.len()
    }

    pub fn nodes(&self) -> impl DoubleEndedIterator<Item = Node> + Clone + use<> {
        self.owners.ids()
    }

    #[inline]
    pub fn moves(&self, node: Node) -> &[Move] {
        let start = node.0.checked_sub(1).map_or(0, |before| self.ends[Node(before)]);
        &self.moves[start as usize..self.ends[node] as usize]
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
        let mut game = Game::with_room(self.moves.len());
        for (node, &owner) in self.owners.entries() {
            let kept = self.moves(node).iter().filter(|step| owner == Owner::Chance || keep(node, step.to));
            game.push(owner, self.priorities[node], kept.copied());
        }
        game
    }

    fn chooses(&self, player: Owner, node: Node) -> bool {
        self.owners[node] == player && self.moves(node).iter().any(|step| step.to != self.moves(node)[0].to)
    }

    fn has_choice(&self, player: Owner) -> bool {
        self.nodes().any(|node| self.chooses(player, node))
    }

    fn first_moves(&self) -> Strategy {
        self.nodes().map(|node| self.moves(node)[0].to).collect()
    }
}
