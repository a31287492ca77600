//! Fixpoints that depend only on which moves are possible: attractors, end components and almost-sure winning regions.
//!
//! They work on the graph of a turn-based stochastic game. A Markov decision process is such a graph in which one
//! player has no nodes. No result depends on the size of a probability, so none is affected by rounding.

mod almost_sure;
mod attractor;
mod ends;
mod intervals;

use std::sync::Arc;

use rustc_hash::FxHashMap;

pub use self::almost_sure::Priority;
pub use self::attractor::Subgame;
pub use self::ends::end_components;
pub use self::intervals::Vertices;
use crate::base::graph::Csr;
use crate::base::id::{Id, IdVec, id};
use crate::ground::credal_set::CredalSet;

id!(pub NodeId);

id!(
    /// A position in [`Graph::masses`], which many chance nodes can share.
    pub DistributionId
);

impl DistributionId {
    /// The distribution with one outcome, which players' nodes have too.
    pub const CERTAIN: DistributionId = DistributionId(0);
}

/// Who picks the move at a node.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Owner {
    Agent,
    Nature,
    Chance,
}

impl Owner {
    pub fn opponent(self) -> Owner {
        if self == Owner::Agent { Owner::Nature } else { Owner::Agent }
    }
}

/// Where each node's owner moves.
pub type Strategy = IdVec<NodeId, NodeId>;

/// Every node has a move.
///
/// At an *interval node* the owner picks a distribution over the moves from a credal set, and the move is drawn from
/// it. That stands for a choice among the set's vertices, where they are too many to list.
#[derive(Clone, Debug, Default)]
pub struct Graph {
    owners: IdVec<NodeId, Owner>,
    /// Where each node's moves end.
    ends: IdVec<NodeId, u32>,
    moves: Vec<NodeId>,
    distributions: IdVec<NodeId, DistributionId>,
    /// For each distribution, the positive mass of each move.
    pub masses: Csr<f64>,
    /// The set of each interval node. It has an outcome for each move, and all are possible.
    pub credal_sets: FxHashMap<NodeId, Arc<CredalSet>>,
}

impl Graph {
    pub fn with_capacity(nodes: usize, moves: usize) -> Graph {
        Graph {
            owners: Vec::with_capacity(nodes).into(),
            ends: Vec::with_capacity(nodes).into(),
            moves: Vec::with_capacity(moves),
            distributions: Vec::with_capacity(nodes).into(),
            ..Graph::default()
        }
    }

    /// Adds a node, whose moves may lead to later ones. The caller keeps all the moves below 2^32.
    #[inline]
    pub fn push(&mut self, owner: Owner, distribution: DistributionId, moves: impl Iterator<Item = NodeId>) -> NodeId {
        self.moves.extend(moves);
        self.ends.push(self.moves.len() as u32);
        self.distributions.push(distribution);
        self.owners.push(owner)
    }

    pub fn len(&self) -> usize {
        self.owners.len()
    }

    pub fn move_count(&self) -> usize {
        self.moves.len()
    }

    pub fn nodes(&self) -> impl DoubleEndedIterator<Item = NodeId> + Clone + use<> {
        self.owners.ids()
    }

    #[inline]
    pub fn owner(&self, node: NodeId) -> Owner {
        self.owners[node]
    }

    #[inline]
    pub fn distribution(&self, node: NodeId) -> DistributionId {
        self.distributions[node]
    }

    #[inline]
    pub fn moves(&self, node: NodeId) -> &[NodeId] {
        let start = node.0.checked_sub(1).map_or(0, |before| self.ends[NodeId(before)]);
        &self.moves[start as usize..self.ends[node] as usize]
    }

    /// The moves of a chance node, each with its mass.
    #[inline]
    pub fn chances(&self, node: NodeId) -> impl Iterator<Item = (NodeId, f64)> {
        self.moves(node).iter().copied().zip(self.masses[self.distributions[node].index()].iter().copied())
    }

    /// The graph with only some of the players' moves. Each node must keep one, and an interval node all.
    pub fn restricted(&self, keep: impl Fn(NodeId, NodeId) -> bool) -> Graph {
        let (masses, credal_sets) = (self.masses.clone(), self.credal_sets.clone());
        let mut graph = Graph { masses, credal_sets, ..Graph::with_capacity(self.len(), self.moves.len()) };
        for (node, &owner) in self.owners.entries() {
            let kept = self.moves(node).iter().copied().filter(|&to| owner == Owner::Chance || keep(node, to));
            graph.push(owner, self.distributions[node], kept);
        }
        graph
    }

    pub fn has_choice(&self, player: Owner) -> bool {
        let chooses = |moves: &[NodeId]| moves.iter().any(|&to| to != moves[0]);
        self.owners.entries().any(|(node, &owner)| owner == player && chooses(self.moves(node)))
            || self.credal_sets.keys().any(|&node| self.owners[node] == player)
    }
}
