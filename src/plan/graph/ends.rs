//! End components: the strongly connected sets of nodes that a player can stay in for ever, whatever chance does.
//!
//! The search splits the graph into strongly connected components, drops each node that cannot stay in its own, and
//! repeats until none is dropped (de Alfaro, 1997). If `a` leads to a coin between `a` and `b`, the first component is
//! `a` with the coin. The coin can leave it, and then `a` has no move left, so there is no end component.

use super::{Graph, NodeId, Owner};
use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::base::graph::{Components, Csr};
use crate::base::id::IdVec;

/// The maximal end component of each node that has one. The player picks the move where it `chooses`, and elsewhere
/// any move can be taken. A node with no moves is in none.
pub fn end_components(moves: &Csr<u32>, chooses: impl Fn(usize) -> bool, budget: &Budget) -> Result<Vec<Option<u32>>> {
    decompose(moves, |node, staying, _| chooses(node) || staying == moves[node].len(), budget)
}

impl Graph {
    /// For each of `nodes`, its maximal end component among them, if it has one. Only `player` has choices.
    pub fn end_components(&self, player: Owner, nodes: &[NodeId], budget: &Budget) -> Result<Vec<Option<u32>>> {
        // One more node, with no moves, stands for all the others.
        let (mut position, mut moves) = (IdVec::filled(nodes.len() as u32, self.len()), Csr::default());
        nodes.iter().zip(0..).for_each(|(&node, at)| position[node] = at);
        nodes.iter().for_each(|&node| moves.push(self.moves(node).iter().map(|&to| position[to])));
        moves.push([]);
        let can_stay = |at: usize, staying, component: &[Option<u32>]| match self.is_interval(nodes[at]) {
            true => self.can_keep_inside(nodes[at], |to| component[position[to] as usize] == component[at]),
            false => self.owner(nodes[at]) == player || staying == moves[at].len(),
        };
        decompose(&moves, can_stay, budget)
    }
}

/// `can_stay` gets a node, the positive number of its moves that stay in its component, and each node's component.
fn decompose(
    moves: &Csr<u32>,
    can_stay: impl Fn(usize, usize, &[Option<u32>]) -> bool,
    budget: &Budget,
) -> Result<Vec<Option<u32>>> {
    let edges = (0..).zip(moves.iter()).flat_map(|(from, moves)| moves.iter().map(move |&to| (to, from)));
    let sources: Csr<u32> = Csr::group(moves.len(), edges);
    let must_leave = |node, staying, component: &[_]| staying == 0 || !can_stay(node, staying, component);
    let (mut nodes, mut component) = (Vec::from_iter(0..moves.len()), vec![None; moves.len()]);
    let mut staying = vec![0; moves.len()];
    loop {
        budget.check()?;
        nodes.iter().zip(0..).for_each(|(&node, position)| component[node] = Some(position));
        let mut graph = Csr::default();
        nodes.iter().for_each(|&node| graph.push(moves[node].iter().filter_map(|&to| component[to as usize])));
        nodes.iter().zip(Components::new(&graph).of).for_each(|(&node, own)| component[node] = Some(own));
        for &node in &nodes {
            staying[node] = moves[node].iter().filter(|&&to| component[to as usize] == component[node]).count();
        }
        let mut leaving: Vec<usize> =
            nodes.iter().copied().filter(|&node| must_leave(node, staying[node], &component)).collect();
        if leaving.is_empty() {
            return Ok(component);
        }
        while let Some(node) = leaving.pop() {
            let Some(own) = component[node].take() else { continue };
            for source in sources[node].iter().map(|&source| source as usize) {
                if component[source] == Some(own) {
                    staying[source] -= 1;
                    leaving.extend(must_leave(source, staying[source], &component).then_some(source));
                }
            }
        }
        nodes.retain(|&node| component[node].is_some());
    }
}
