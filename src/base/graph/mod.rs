//! Algorithms on graphs whose nodes are numbered from 0. None recurses, since ground programs have paths of a million atoms.

mod csr;
mod visit;

use petgraph::unionfind::UnionFind;
use petgraph::visit::{Dfs, Visitable};

pub use self::csr::Csr;

/// A partition of the nodes of a graph.
pub struct Components {
    /// The component of each node.
    pub of: Vec<u32>,
    pub members: Csr<u32>,
}

impl Components {
    /// The strongly connected components, in reverse topological order: no edge leads to a higher one.
    ///
    /// This is Tarjan's algorithm (1972) with an explicit stack. petgraph's version recurses, and its `kosaraju_scc`
    /// slows a query on a large program by up to a fifth. In 0 → 1 ⇄ 2 → 3 the search enters 0, 1, 2 and 3. Node 3 reaches
    /// nothing that is open and becomes component 0; 2 reaches the open 1, so both become component 1; then 0 is left.
    pub fn new(successors: &Csr<u32>) -> Components {
        const NONE: u32 = u32::MAX;
        let nodes = successors.len();
        let (mut of, mut members) = (vec![NONE; nodes], Csr::default());
        // `low` is a position in `open`, which holds the visited nodes that have no component yet.
        let (mut low, mut open, mut path) = (vec![NONE; nodes], Vec::new(), Vec::new());
        for root in 0..nodes {
            let mut entering = (low[root] == NONE).then_some(root);
            loop {
                if let Some(node) = entering.take() {
                    low[node] = open.len() as u32;
                    path.push((node, open.len(), 0));
                    open.push(node as u32);
                }
                let Some((node, position, edge)) = path.last_mut() else { break };
                match successors[*node].get(*edge).map(|&next| next as usize) {
                    Some(next) if low[next] == NONE => entering = Some(next),
                    Some(next) => {
                        if of[next] == NONE {
                            low[*node] = low[*node].min(low[next]);
                        }
                        *edge += 1;
                    }
                    None => {
                        if low[*node] as usize == *position {
                            open[*position..].iter().for_each(|&member| of[member as usize] = members.len() as u32);
                            members.push(open.drain(*position..));
                        }
                        path.pop();
                    }
                }
            }
        }
        Components { of, members }
    }

    /// The connected components of an undirected graph, in the order of their least members, which ascend.
    pub fn connected(nodes: usize, edges: impl IntoIterator<Item = (u32, u32)>) -> Components {
        let mut sets = UnionFind::new(nodes);
        edges.into_iter().for_each(|(one, other)| _ = sets.union(one, other));
        let (mut numbers, mut count) = (vec![None; nodes], 0);
        let mut number = |representative: u32| {
            *numbers[representative as usize].get_or_insert_with(|| {
                count += 1;
                count - 1
            })
        };
        let of: Vec<u32> = sets.into_labeling().into_iter().map(&mut number).collect();
        Components { members: Csr::group(count as usize, of.iter().copied().zip(0..)), of }
    }
}

/// Marks the nodes that can be reached from `roots`.
pub fn reachable(successors: &Csr<u32>, roots: impl IntoIterator<Item = u32>) -> Vec<bool> {
    let mut search = Dfs::from_parts(roots.into_iter().collect(), successors.visit_map());
    while search.next(successors).is_some() {}
    search.discovered.0
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;
    use proptest::prelude::*;

    use super::*;

    const NODES: u32 = 8;

    fn edges() -> impl Strategy<Value = Vec<(u32, u32)>> {
        prop::collection::vec((0..NODES, 0..NODES), 0..14)
    }

    /// Warshall's transitive closure.
    fn closure(edges: &[(u32, u32)]) -> Vec<Vec<bool>> {
        let direct = |from, to| from == to || edges.contains(&(from, to));
        let mut table = (0..NODES).map(|from| (0..NODES).map(|to| direct(from, to)).collect_vec()).collect_vec();
        for (via, from, to) in itertools::iproduct!(0..table.len(), 0..table.len(), 0..table.len()) {
            table[from][to] |= table[from][via] && table[via][to];
        }
        table
    }

    proptest! {
        #![proptest_config(crate::base::property::config(200))]

        #[test]
        fn the_searches_agree_with_the_transitive_closure(edges in edges()) {
            let (graph, reaches) = (Csr::group(NODES as usize, edges.clone()), closure(&edges));
            let Components { of, members } = Components::new(&graph);
            for (from, to) in (0..NODES as usize).cartesian_product(0..NODES as usize) {
                prop_assert_eq!(reachable(&graph, [from as u32])[to], reaches[from][to]);
                prop_assert_eq!(of[from] == of[to], reaches[from][to] && reaches[to][from]);
                prop_assert_eq!(of[from] == of[to], members[of[from] as usize].contains(&(to as u32)));
                prop_assert!(!reaches[from][to] || of[from] >= of[to]);
            }
        }

        #[test]
        fn connected_components_are_the_strong_ones_of_two_way_edges(edges in edges()) {
            let two_way = edges.iter().flat_map(|&(one, other)| [(one, other), (other, one)]);
            let strong = Components::new(&Csr::group(NODES as usize, two_way));
            prop_assert_eq!(Components::connected(NODES as usize, edges).of, strong.of);
        }
    }

    #[test]
    fn a_path_of_a_million_nodes_needs_no_deep_stack() {
        let path = Csr::group(1_000_001, (0..1_000_000).map(|node| (node, node + 1)));
        assert_eq!(Components::new(&path).of[0], 1_000_000);
    }
}
