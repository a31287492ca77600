//! End components: the strongly connected sets of nodes that a player can stay in for ever, whatever chance does.

use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::base::graph::{Components, Csr};

/// The maximal end component of each node that has one. The player picks the move where it `chooses`, and elsewhere
/// any move can be taken. A node with no moves is in none.
pub fn end_components(moves: &Csr<u32>, chooses: impl Fn(usize) -> bool, budget: &Budget) -> Result<Vec<Option<u32>>> {
    let edges = (0..).zip(moves.iter()).flat_map(|(from, moves)| moves.iter().map(move |&to| (to, from)));
    let sources: Csr<u32> = Csr::group(moves.len(), edges);
    let can_stay = |node: usize, staying: usize| staying > 0 && (chooses(node) || staying == moves[node].len());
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
        let mut leaving: Vec<usize> = nodes.iter().copied().filter(|&node| !can_stay(node, staying[node])).collect();
        if leaving.is_empty() {
            return Ok(component);
        }
        while let Some(node) = leaving.pop() {
            let Some(own) = component[node].take() else { continue };
            for source in sources[node].iter().map(|&source| source as usize) {
                if component[source] == Some(own) {
                    staying[source] -= 1;
                    leaving.extend((!can_stay(source, staying[source])).then_some(source));
                }
            }
        }
        nodes.retain(|&node| component[node].is_some());
    }
}
