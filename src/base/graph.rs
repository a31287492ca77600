//! Compressed sparse rows (CSR): lists of lists in one allocation, which also serve as directed graphs.

use std::ops::{Index, IndexMut};

/// A list of items for each of the keys `0..len()`.
#[derive(Clone, Debug)]
pub struct Csr<T> {
    starts: Vec<u32>,
    items: Vec<T>,
}

impl<T> Default for Csr<T> {
    fn default() -> Self {
        Csr { starts: vec![0], items: Vec::new() }
    }
}

impl<T: Copy> Csr<T> {
    /// Groups items by their key, keeping their order.
    pub fn group(keys: usize, pairs: impl IntoIterator<Item = (u32, T)>) -> Self {
        let pairs: Vec<(u32, T)> = pairs.into_iter().collect();
        let mut starts = vec![0; keys + 1];
        pairs.iter().for_each(|&(key, _)| starts[key as usize] += 1);
        (0..keys).for_each(|key| starts[key + 1] += starts[key]);
        let mut items: Vec<T> = pairs.iter().map(|&(_, item)| item).collect();
        for &(key, item) in pairs.iter().rev() {
            starts[key as usize] -= 1;
            items[starts[key as usize] as usize] = item;
        }
        Csr { starts, items }
    }
}

impl<T> Csr<T> {
    /// Adds the list of the next key.
    pub fn push(&mut self, list: impl IntoIterator<Item = T>) {
        self.items.extend(list);
        self.starts.push(self.items.len().try_into().expect("callers keep below 2^32 items"));
    }

    pub fn len(&self) -> usize {
        self.starts.len() - 1
    }

    /// The length of all the lists together.
    pub fn items(&self) -> usize {
        self.items.len()
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &[T]> + ExactSizeIterator + Clone {
        (0..self.len()).map(|key| &self[key])
    }
}

impl<T> Index<usize> for Csr<T> {
    type Output = [T];

    #[inline]
    fn index(&self, key: usize) -> &[T] {
        &self.items[self.starts[key] as usize..self.starts[key + 1] as usize]
    }
}

impl<T> IndexMut<usize> for Csr<T> {
    #[inline]
    fn index_mut(&mut self, key: usize) -> &mut [T] {
        &mut self.items[self.starts[key] as usize..self.starts[key + 1] as usize]
    }
}

/// The strongly connected components of a graph, numbered so that no edge leads to a higher one.
pub struct Components {
    /// The component of each node.
    pub of: Vec<u32>,
    pub members: Csr<u32>,
}

impl Components {
    /// Tarjan's algorithm on a stack of its own, since ground programs have paths of a million atoms.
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
}

/// Marks the nodes that can be reached from `roots`.
pub fn reachable(successors: &Csr<u32>, roots: impl IntoIterator<Item = u32>) -> Vec<bool> {
    let mut seen = vec![false; successors.len()];
    let mut pending: Vec<u32> = roots.into_iter().collect();
    while let Some(node) = pending.pop() {
        if !std::mem::replace(&mut seen[node as usize], true) {
            pending.extend(&successors[node as usize]);
        }
    }
    seen
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};

    use super::*;

    #[test]
    fn components_are_the_classes_of_mutual_reachability() {
        let mut random = rand_xoshiro::Xoshiro256PlusPlus::seed_from_u64(1);
        for _ in 0..200 {
            let edges: Vec<_> = (0..12).map(|_| (random.random_range(0..8), random.random_range(0..8))).collect();
            let graph = Csr::group(8, edges);
            let of = Components::new(&graph).of;
            let reach: Vec<_> = (0..8).map(|node| reachable(&graph, [node])).collect();
            for (a, b) in (0..64).map(|pair| (pair / 8, pair % 8)) {
                assert_eq!(of[a] == of[b], reach[a][b] && reach[b][a]);
                assert!(!reach[a][b] || of[a] >= of[b]);
            }
        }
    }
}
