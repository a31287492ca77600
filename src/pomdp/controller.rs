//! Finite-state controllers: each node takes an action, and the observation picks the next node.

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use super::model::{ActionId, ObservationId};
use crate::base::id::{Id, IdVec, id};

id!(pub NodeId);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Node {
    pub action: ActionId,
    /// In ascending order. An observation that cannot occur, or that only ends the run, may be missing.
    pub next: Vec<(ObservationId, NodeId)>,
}

/// A run starts at the first node. There is none if no run takes a step.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Controller {
    pub nodes: IdVec<NodeId, Node>,
}

impl Node {
    #[inline]
    pub fn after(&self, seen: ObservationId) -> Option<NodeId> {
        // Most nodes have an edge for every observation.
        if let Some(&(_, next)) = self.next.get(seen.index()).filter(|edge| edge.0 == seen) {
            return Some(next);
        }
        self.next.binary_search_by_key(&seen, |&(seen, _)| seen).ok().map(|position| self.next[position].1)
    }

    fn renamed(&self, mut name: impl FnMut(NodeId) -> NodeId) -> Node {
        Node { action: self.action, next: self.next.iter().map(|&(seen, next)| (seen, name(next))).collect() }
    }
}

impl Controller {
    pub const START: NodeId = NodeId(0);
    /// Refinement takes a round for each step that it needs to tell two nodes apart. This caps its work.
    const MOST_WORK: usize = 20_000_000;

    /// The controller with the nodes that behave alike merged (Moore's algorithm), and what became of each node.
    pub fn minimized(self) -> (Controller, IdVec<NodeId, NodeId>) {
        let size: usize = self.nodes.iter().map(|node| 4 + node.next.len()).sum();
        let (mut classes, mut count) = (IdVec::filled(Self::START, self.nodes.len()), 1);
        for _ in 0..Self::MOST_WORK / size.max(1) {
            let mut distinct = IndexSet::<Node, FxBuildHasher>::default();
            let class = |node: &Node| NodeId::new(distinct.insert_full(node.renamed(|next| classes[next])).0);
            classes = self.nodes.iter().map(class).collect();
            if std::mem::replace(&mut count, distinct.len()) == count {
                return (Controller { nodes: distinct.into_iter().collect() }, classes);
            }
        }
        let unchanged = self.nodes.ids().collect();
        (self, unchanged)
    }

    /// The controller with an edge for each of the observations. A missing one stays at its node.
    pub fn completed(&self, observations: usize) -> Controller {
        let complete = |(id, node): (NodeId, &Node)| {
            let next = (0..observations).map(ObservationId::new).map(|seen| (seen, node.after(seen).unwrap_or(id)));
            Node { action: node.action, next: next.collect() }
        };
        Controller { nodes: self.nodes.entries().map(complete).collect() }
    }

    /// The part that `start` leads to, starting there.
    pub fn started_at(&self, start: NodeId) -> Controller {
        let mut order: IndexSet<NodeId, FxBuildHasher> = [start].into_iter().collect();
        let mut nodes = IdVec::<NodeId, _>::default();
        while let Some(&id) = order.get_index(nodes.len()) {
            nodes.push(self.nodes[id].renamed(|next| NodeId::new(order.insert_full(next).0)));
        }
        Controller { nodes }
    }
}
