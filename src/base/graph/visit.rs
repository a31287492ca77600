//! petgraph's traits over our own arrays, so that its algorithms run without a copy of the graph.

use std::iter::Copied;
use std::slice::Iter;

use petgraph::visit::{GraphBase, IntoNeighbors, VisitMap, Visitable};

use super::Csr;

/// Whether each node has been visited.
#[derive(Default)]
pub struct Visited(pub Vec<bool>);

impl VisitMap<u32> for Visited {
    fn visit(&mut self, node: u32) -> bool {
        !std::mem::replace(&mut self.0[node as usize], true)
    }

    fn is_visited(&self, &node: &u32) -> bool {
        self.0[node as usize]
    }

    fn unvisit(&mut self, node: u32) -> bool {
        std::mem::take(&mut self.0[node as usize])
    }
}

impl GraphBase for Csr<u32> {
    type NodeId = u32;
    type EdgeId = (u32, u32);
}

impl Visitable for Csr<u32> {
    type Map = Visited;

    fn visit_map(&self) -> Visited {
        Visited(vec![false; self.len()])
    }

    fn reset_map(&self, map: &mut Visited) {
        *map = self.visit_map();
    }
}

impl<'a> IntoNeighbors for &'a Csr<u32> {
    type Neighbors = Copied<Iter<'a, u32>>;

    fn neighbors(self, node: u32) -> Self::Neighbors {
        self[node as usize].iter().copied()
    }
}
