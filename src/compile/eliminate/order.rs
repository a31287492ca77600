//! Orders in which to eliminate the vertices of a graph.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};
use std::hash::BuildHasher;

use itertools::Itertools;
use petgraph::unionfind::UnionFind;
use rustc_hash::{FxBuildHasher, FxHashSet};
use smallvec::SmallVec;

use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::base::graph::Csr;
use crate::base::tuning::Tuning;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Heuristic {
    /// Always the vertex that adds the fewest edges. Seeds other than 0 shuffle near ties.
    MinFill { seed: u64 },
    /// One narrow front, from the far end of the graph to the pinned vertices. It moves evenly,
    /// unless it is `greedy` and takes first what brings the least into it.
    Sweep { greedy: bool },
}

/// The primal graph of a network, as its vertices are eliminated.
pub struct PrimalGraph {
    /// May still list eliminated vertices.
    neighbours: Vec<SmallVec<[u32; 6]>>,
    edges: FxHashSet<(u32, u32)>,
    degree: Vec<u32>,
    /// The bits of each vertex's domain, in quarters.
    weight: Vec<u32>,
    pinned: Vec<bool>,
    is_eliminated: Vec<bool>,
    order: Vec<u32>,
    /// The pairs of neighbours that min-fill may still look at.
    pairs_left: u64,
    tuning: &'static Tuning,
}

impl PrimalGraph {
    pub fn new(
        cliques: &Csr<u32>,
        weight: Vec<u32>,
        pinned: impl IntoIterator<Item = u32>,
        tuning: &'static Tuning,
    ) -> PrimalGraph {
        let size = weight.len();
        let mut graph = PrimalGraph {
            neighbours: vec![SmallVec::new(); size],
            edges: FxHashSet::default(),
            degree: vec![0; size],
            weight,
            pinned: vec![false; size],
            is_eliminated: vec![false; size],
            order: Vec::with_capacity(size),
            pairs_left: 0,
            tuning,
        };
        pinned.into_iter().for_each(|vertex| graph.pinned[vertex as usize] = true);
        for [&a, &b] in cliques.iter().flat_map(|clique| clique.iter().array_combinations()) {
            graph.connect(a, b);
        }
        graph
    }

    /// Every vertex, with the pinned ones last. Those that are left after this much work are ordered without fill.
    pub fn order(mut self, heuristic: Heuristic, work: u64, budget: &Budget) -> Result<Vec<u32>> {
        self.pairs_left = work.saturating_add(self.tuning.least_fill_pairs * self.edges.len() as u64);
        match heuristic {
            Heuristic::MinFill { seed } => self.min_fill(seed, self.tuning.hopeless_degree, budget)?,
            Heuristic::Sweep { greedy } => {
                self.min_fill(0, 2, budget)?;
                self.sweep(greedy);
            }
        }
        let rest = self.vertices().filter(|&vertex| !self.is_eliminated[vertex as usize]);
        let rest = rest.sorted_by_key(|&vertex| (self.pinned[vertex as usize], self.degree[vertex as usize]));
        self.order.extend(rest);
        Ok(self.order)
    }

    fn vertices(&self) -> std::ops::Range<u32> {
        0..self.is_eliminated.len() as u32
    }

    fn is_free(&self, vertex: u32) -> bool {
        !self.is_eliminated[vertex as usize] && !self.pinned[vertex as usize]
    }

    fn adjacent(&self, a: u32, b: u32) -> bool {
        self.edges.contains(&(a.min(b), a.max(b)))
    }

    fn connect(&mut self, a: u32, b: u32) -> bool {
        let new = a != b && self.edges.insert((a.min(b), a.max(b)));
        for (from, to) in [(a, b), (b, a)].into_iter().filter(|_| new) {
            self.neighbours[from as usize].push(to);
            self.degree[from as usize] += 1;
        }
        new
    }

    fn neighbours_of(&mut self, vertex: u32) -> SmallVec<[u32; 16]> {
        let neighbours = &mut self.neighbours[vertex as usize];
        neighbours.retain(|other| !self.is_eliminated[*other as usize]);
        neighbours[..].into()
    }

    /// The weight of the edges that eliminating a vertex adds, then that of its neighbours.
    fn score(&mut self, vertex: u32, seed: u64) -> (u32, u32, u32) {
        let noise = if seed == 0 { 0 } else { FxBuildHasher.hash_one((seed, vertex, seed)) as u32 };
        if self.degree[vertex as usize] > self.tuning.most_counted_degree {
            return (u32::MAX, self.degree[vertex as usize], noise);
        }
        self.count_pairs(vertex);
        let (around, weight) = (self.neighbours_of(vertex), |vertex: &u32| self.weight[*vertex as usize]);
        let missing = around.iter().array_combinations().filter(|&[&a, &b]| !self.adjacent(a, b));
        let fill: u32 = missing.map(|[a, b]| weight(a) * weight(b)).sum();
        (fill + fill * (noise % 64) / 192, around.iter().map(weight).sum(), noise)
    }

    /// Eliminates vertices of at most `most` neighbours while there are any.
    fn min_fill(&mut self, seed: u64, most: u32, budget: &Budget) -> Result<()> {
        let mut scores = vec![None; self.is_eliminated.len()];
        let (mut queue, mut stale) = (BinaryHeap::new(), self.vertices().collect_vec());
        while self.pairs_left > 0 {
            stale.sort_unstable();
            stale.dedup();
            for vertex in stale.drain(..) {
                let eligible = self.is_free(vertex) && self.degree[vertex as usize] <= most;
                let score = eligible.then(|| self.score(vertex, seed));
                if std::mem::replace(&mut scores[vertex as usize], score) != score {
                    queue.extend(score.map(|score| Reverse((score, vertex))));
                }
            }
            let current = |&Reverse((score, vertex)): &Reverse<(_, u32)>| scores[vertex as usize] == Some(score);
            let Some(Reverse((_, vertex))) = std::iter::from_fn(|| queue.pop()).find(current) else { return Ok(()) };
            scores[vertex as usize] = None;
            self.eliminate(vertex, &mut stale);
            if self.order.len().is_multiple_of(64) {
                budget.check()?;
            }
        }
        Ok(())
    }

    fn count_pairs(&mut self, vertex: u32) {
        self.pairs_left = self.pairs_left.saturating_sub(u64::from(self.degree[vertex as usize]).pow(2) / 2);
    }

    /// Adds to `stale` the vertices whose score changes.
    fn eliminate(&mut self, vertex: u32, stale: &mut Vec<u32>) {
        self.count_pairs(vertex);
        let around = self.neighbours_of(vertex);
        self.is_eliminated[vertex as usize] = true;
        self.order.push(vertex);
        around.iter().for_each(|&other| self.degree[other as usize] -= 1);
        stale.extend(&around);
        for [&a, &b] in around.iter().array_combinations() {
            let (few, many) = if self.degree[a as usize] < self.degree[b as usize] { (a, b) } else { (b, a) };
            if self.connect(a, b) && self.degree[few as usize] <= self.tuning.most_counted_degree {
                stale.extend(self.neighbours_of(few).into_iter().filter(|&other| self.adjacent(other, many)));
            }
        }
    }

    /// The vertices that can be reached from `starts`, nearest first.
    fn breadth_first(&self, starts: Vec<u32>, seen: &mut [bool]) -> Vec<u32> {
        let (mut found, mut pending) = (Vec::new(), VecDeque::from(starts));
        while let Some(vertex) = pending.pop_front() {
            if !self.is_eliminated[vertex as usize] && !std::mem::replace(&mut seen[vertex as usize], true) {
                found.push(vertex);
                pending.extend(&self.neighbours[vertex as usize]);
            }
        }
        found
    }

    fn sweep(&mut self, greedy: bool) {
        let mut seen = vec![false; self.is_eliminated.len()];
        let pinned = self.vertices().filter(|&vertex| self.pinned[vertex as usize]).collect();
        let mut starts = self.breadth_first(pinned, &mut seen);
        // Variables are numbered from causes to effects, so a sweep with no pin ends at the last one.
        starts.extend(self.vertices().rev().flat_map(|vertex| self.breadth_first(vec![vertex], &mut seen)));
        let outside = |vertex| self.neighbours_of(vertex).iter().map(|&other| self.weight[other as usize]).sum();
        let mut outside: Vec<u32> = (0..seen.len() as u32).map(outside).collect();
        let (mut entered, mut clock) = (vec![None; seen.len()], 0);
        let (mut queue, ceiling) = (BinaryHeap::new(), if greedy { u32::MAX } else { 1 });
        for &start in starts.iter().rev() {
            let mut entering = vec![start];
            loop {
                for vertex in entering.drain(..) {
                    if entered[vertex as usize].is_none() {
                        (entered[vertex as usize], clock) = (Some(clock), clock + 1);
                        let around = &self.neighbours[vertex as usize];
                        around.iter().for_each(|&other| outside[other as usize] -= self.weight[vertex as usize]);
                        let rank = |&other: &u32| {
                            Some(Reverse((outside[other as usize].min(ceiling), entered[other as usize]?, other)))
                        };
                        queue.extend(around.iter().chain([&vertex]).filter_map(rank));
                    }
                }
                let next = std::iter::from_fn(|| queue.pop()).find(|Reverse((_, _, vertex))| self.is_free(*vertex));
                let Some(Reverse((_, _, vertex))) = next else { break };
                self.is_eliminated[vertex as usize] = true;
                self.order.push(vertex);
                entering.extend(&self.neighbours[vertex as usize]);
            }
        }
    }
}

/// The same elimination, with each subtree of the elimination tree in one stretch, the largest first.
pub fn depth_first(order: &[u32], cliques: &Csr<u32>) -> Vec<u32> {
    let mut position = vec![0; order.len()];
    order.iter().zip(0..).for_each(|(&vertex, place)| position[vertex as usize] = place);
    let chained = cliques.iter().flat_map(|clique| {
        clique.iter().map(|&vertex| position[vertex as usize]).sorted_unstable().tuple_windows().map(|(a, b)| (b, a))
    });
    let earlier = Csr::group(order.len(), chained);
    let top = order.len() as u32;
    let (mut parent, mut size, mut forest) = (vec![top; order.len()], vec![1; order.len()], Forest::new(order.len()));
    for place in 0..top {
        for &below in &earlier[place as usize] {
            let child = forest.root(below);
            if child != place {
                parent[child as usize] = place;
                size[place as usize] += size[child as usize];
                forest.attach(child, place);
            }
        }
    }
    let by_size = (0..top).sorted_by_key(|&place| Reverse(size[place as usize]));
    let children = Csr::group(order.len() + 1, by_size.map(|place| (parent[place as usize], place)));
    let (mut reversed, mut pending) = (Vec::with_capacity(order.len()), children[order.len()].to_vec());
    while let Some(place) = pending.pop() {
        reversed.push(order[place as usize]);
        pending.extend(&children[place as usize]);
    }
    reversed.reverse();
    reversed
}

/// A growing forest in which each member finds the root of its tree.
pub struct Forest {
    trees: UnionFind<u32>,
    /// The root of each tree, at its representative.
    roots: Vec<u32>,
}

impl Forest {
    pub fn new(members: usize) -> Forest {
        Forest { trees: UnionFind::new(members), roots: (0..members as u32).collect() }
    }

    pub fn root(&mut self, member: u32) -> u32 {
        self.roots[self.trees.find_mut(member) as usize]
    }

    /// Hangs the tree of `child` below `parent`, which is a root.
    pub fn attach(&mut self, child: u32, parent: u32) {
        self.trees.union(child, parent);
        self.roots[self.trees.find_mut(parent) as usize] = parent;
    }
}
