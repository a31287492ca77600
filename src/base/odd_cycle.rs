//! Odd cycles in signed graphs. A normal program without a cycle through an odd number of negations has a stable model.

use super::graph::{Components, Csr};

/// An edge of a graph whose nodes are numbered from 0.
#[derive(Clone, Copy, Debug)]
pub struct SignedEdge {
    pub from: u32,
    pub to: u32,
    pub is_negative: bool,
}

/// For each node, whether its strongly connected component has a cycle with an odd number of negative edges.
///
/// The search runs on the double cover of the graph, in which node `2n` is `n` after an even number of negative edges
/// and node `2n + 1` is `n` after an odd number. For `a :- not b. b :- not a.` the cover has the two separate cycles
/// a₀ b₁ and a₁ b₀. For `a :- not a.` it has the cycle a₀ a₁: an odd cycle joins the two copies of a node.
pub fn in_odd_component(nodes: usize, edges: impl IntoIterator<Item = SignedEdge>) -> Vec<bool> {
    let cover = edges.into_iter().flat_map(|SignedEdge { from, to, is_negative }| {
        let target = 2 * to + u32::from(is_negative);
        [(2 * from, target), (2 * from + 1, target ^ 1)]
    });
    let component = Components::new(&Csr::group(2 * nodes, cover)).of;
    (0..nodes).map(|node| component[2 * node] == component[2 * node + 1]).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_components_with_an_odd_cycle_are_marked() {
        let even = [(0, 1, true), (1, 0, true), (1, 2, true)];
        let odd = [(2, 3, false), (3, 2, true), (3, 4, false), (4, 3, false), (4, 5, true)];
        let edges = even.into_iter().chain(odd).map(|(from, to, is_negative)| SignedEdge { from, to, is_negative });
        assert_eq!(in_odd_component(6, edges), [false, false, true, true, true, false]);
    }
}
