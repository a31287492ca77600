//! Attractors: the nodes from which a player reaches a set with positive probability, whatever the opponent does.
//!
//! A node of the player or of chance is attracted as soon as one of its moves is, and a node of the opponent once all
//! of them are. What is left is again a subgame: the player cannot leave it, and neither can chance.

use std::collections::VecDeque;

use super::{Graph, NodeId, Owner, Strategy, Vertices};
use crate::base::id::{Id, IdVec};

/// The mass 1, in the rough shares by which an attractor tells likely moves from unlikely ones.
const WHOLE: u8 = 128;
/// The nodes of an attractor's queue whose predecessors are fetched together.
const LOOKAHEAD: usize = 32;

/// A move into a node.
#[derive(Clone, Copy)]
#[repr(Rust, packed)]
struct Predecessor {
    from: u32,
    /// At least 1.
    share: u8,
}

/// The moves into each node. They are counted and then placed, with no list in between.
struct Predecessors {
    starts: Vec<u32>,
    moves: Vec<Predecessor>,
}

impl Predecessors {
    fn of(graph: &Graph) -> Predecessors {
        let mut starts = vec![0; graph.len() + 1];
        graph.moves.iter().for_each(|to| starts[to.index()] += 1);
        (0..graph.len()).for_each(|node| starts[node + 1] += starts[node]);
        let mut moves = vec![Predecessor { from: 0, share: 0 }; graph.moves.len()];
        for node in graph.nodes().rev() {
            let mut place = |to: NodeId, share| {
                starts[to.index()] -= 1;
                moves[starts[to.index()] as usize] = Predecessor { from: node.0, share };
            };
            if graph.owners[node] == Owner::Chance {
                graph.chances(node).for_each(|(to, mass)| place(to, ((mass * f64::from(WHOLE)) as u8).max(1)));
            } else {
                graph.moves(node).iter().for_each(|&to| place(to, WHOLE));
            }
        }
        Predecessors { starts, moves }
    }

    /// Reads the first predecessor of each node. An attractor mostly waits for memory, and these reads overlap.
    #[inline]
    fn prefetch(&self, nodes: &[NodeId]) {
        let first = |node: &NodeId| self.moves.get(self.starts[node.index()] as usize).map_or(0, |first| first.share);
        std::hint::black_box(nodes.iter().map(first).fold(0, u8::wrapping_add));
    }

    #[inline]
    fn at(&self, node: NodeId) -> &[Predecessor] {
        &self.moves[self.starts[node.index()] as usize..self.starts[node.index() + 1] as usize]
    }
}

/// A part of a graph, from which attractors are removed and later restored. Chance has all its moves inside.
pub struct Subgame<'a> {
    pub(super) graph: &'a Graph,
    predecessors: Predecessors,
    pub(super) inside: IdVec<NodeId, bool>,
    /// For a player's node, the move that was last seen to stay inside.
    escape: IdVec<NodeId, u32>,
    /// For a chance node, the share that has been attracted so far, and otherwise 0.
    attracted_share: IdVec<NodeId, u8>,
    /// It begins with the first move of each node.
    pub strategy: Strategy,
    pub vertices: Vertices,
}

impl<'a> Subgame<'a> {
    /// The whole graph.
    pub fn new(graph: &'a Graph) -> Subgame<'a> {
        Subgame {
            graph,
            predecessors: Predecessors::of(graph),
            inside: IdVec::filled(true, graph.len()),
            escape: IdVec::filled(0, graph.len()),
            attracted_share: IdVec::filled(0, graph.len()),
            strategy: graph.nodes().map(|node| graph.moves(node)[0]).collect(),
            vertices: Vertices::default(),
        }
    }

    /// Frees all but the strategy.
    pub fn into_strategy(self) -> Strategy {
        self.strategy
    }

    pub fn predecessors(&self, node: NodeId) -> impl Iterator<Item = NodeId> {
        self.predecessors.at(node).iter().map(|predecessor| NodeId(predecessor.from))
    }

    /// Removes `targets` and their attractor, and gives the attractor without them, nearest first.
    /// The player's strategy then heads for them.
    pub fn attractor(&mut self, player: Owner, targets: &[NodeId]) -> Vec<NodeId> {
        // The targets are often nearly the whole graph, so the search starts only from those that others lead to.
        targets.iter().for_each(|&node| self.inside[node] = false);
        let ahead = self.graph.nodes().filter(|&node| self.inside[node]).flat_map(|node| self.graph.moves(node));
        let mut border: Vec<NodeId> = ahead.copied().filter(|&node| !self.inside[node]).collect();
        border.sort_unstable();
        border.dedup();
        let count = border.len();
        self.remove_and_steer(player, border).split_off(count)
    }

    /// Removes the attractor of `targets`, and gives it with them first.
    pub(super) fn remove(&mut self, player: Owner, targets: Vec<NodeId>) -> Vec<NodeId> {
        self.attract(player, targets, false)
    }

    /// The same, and the player's strategy then heads for the targets without leaving the subgame.
    pub(super) fn remove_and_steer(&mut self, player: Owner, targets: Vec<NodeId>) -> Vec<NodeId> {
        let count = targets.len();
        let removed = self.attract(player, targets, true);
        if !self.graph.credal_sets.is_empty() {
            self.restore(&removed);
            removed[count..].iter().for_each(|&node| self.pick_vertex(player, node));
            removed.iter().for_each(|&node| self.inside[node] = false);
        }
        removed
    }

    /// At an interval node of the player, picks a vertex that stays inside and can take the strategy's move.
    pub(super) fn pick_vertex(&mut self, player: Owner, node: NodeId) {
        if self.graph.owners[node] == player && self.graph.is_interval(node) {
            self.vertices.insert(node, self.graph.vertex_towards(node, self.strategy[node], |to| self.inside[to]));
        }
    }

    pub(super) fn restore(&mut self, nodes: &[NodeId]) {
        nodes.iter().for_each(|&node| self.inside[node] = true);
    }

    /// A chance node waits until most of its mass is attracted, or until nothing else is. The result is the same set,
    /// but the strategy follows likely moves: one that relies on rare outcomes would take very long to arrive.
    fn attract(&mut self, player: Owner, targets: Vec<NodeId>, steer: bool) -> Vec<NodeId> {
        let (mut removed, mut done, mut fetched, mut waiting) = (targets, 0, 0, VecDeque::new());
        removed.iter().for_each(|&node| self.inside[node] = false);
        loop {
            while let Some(&node) = removed.get(done) {
                if done == fetched {
                    fetched = removed.len().min(done + LOOKAHEAD);
                    self.predecessors.prefetch(&removed[done..fetched]);
                }
                done += 1;
                for &Predecessor { from, share } in self.predecessors.at(node) {
                    let from = NodeId(from);
                    if !self.inside[from] {
                        continue;
                    }
                    let owner = self.graph.owners[from];
                    let is_attracted = if owner == Owner::Chance {
                        if self.attracted_share[from] == 0 && share <= WHOLE / 2 {
                            waiting.push_back(from);
                        }
                        self.attracted_share[from] += share;
                        self.attracted_share[from] > WHOLE / 2
                    } else {
                        owner == player || !can_stay(self.graph, from, &mut self.escape[from], &self.inside)
                    };
                    if is_attracted {
                        self.attracted_share[from] = 0;
                        self.inside[from] = false;
                        removed.push(from);
                        if steer && owner == player {
                            self.strategy[from] = node;
                        }
                    }
                }
            }
            let Some(node) = waiting.pop_front() else { return removed };
            self.attracted_share[node] = 0;
            if std::mem::replace(&mut self.inside[node], false) {
                removed.push(node);
            }
        }
    }
}

/// Whether a node's owner can stay inside. The search goes on from the `last` move that did, which keeps it linear.
fn can_stay(graph: &Graph, node: NodeId, last: &mut u32, inside: &IdVec<NodeId, bool>) -> bool {
    if graph.is_interval(node) {
        return graph.can_keep_inside(node, |to| inside[to]);
    }
    let moves = graph.moves(node);
    let found = (*last as usize..moves.len()).chain(0..*last as usize).find(|&position| inside[moves[position]]);
    found.inspect(|&position| *last = position as u32).is_some()
}
