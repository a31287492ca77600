//! From any acceptance condition to a parity condition, through the alternating cycle decomposition of
//! Casares, Colcombet and Fijalkow (2021). It uses the fewest priorities, and keeps determinism.
//!
//! Each strongly connected component is the root of a tree. The children of a cycle are its largest
//! subcycles with the opposite verdict. A state of the result is an old state with a branch of that tree.

use std::collections::BTreeSet;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::{Automaton, Edge, Letters, Priority, Stage, WAITING, check_edges};
use crate::base::diagram::Bdd;
use crate::base::error::Result;
use crate::base::graph::{Components, Csr};
use crate::base::id::{IdVec, id};

pub type Mark = u32;

#[derive(Clone)]
pub struct MarkedEdge {
    pub target: Stage,
    pub label: Bdd,
    /// Each mark, with the letters on which the edge bears it.
    pub marks: Vec<(Mark, Bdd)>,
}

/// An automaton with an Emerson-Lei condition.
pub struct Marked {
    pub edges: IdVec<Stage, Vec<MarkedEdge>>,
    /// A function of the marks that a run sees for ever. Mark `i` is at level `i`.
    pub acceptance: Bdd,
}

/// An edge, by its source and position, on some of its letters.
#[derive(Clone, Copy)]
struct Piece {
    edge: (Stage, usize),
    label: Bdd,
}

/// Strongly connected pieces, sorted by edge.
struct Cycle(Vec<Piece>);

impl Cycle {
    fn label(&self, edge: (Stage, usize)) -> Bdd {
        self.0.binary_search_by_key(&edge, |piece| piece.edge).map_or(Bdd::FALSE, |found| self.0[found].label)
    }

    fn visits(&self, stage: Stage) -> bool {
        self.0.binary_search_by_key(&stage, |piece| piece.edge.0).is_ok()
    }

    fn within(&self, other: &Cycle, letters: &mut Letters) -> bool {
        self.0.iter().all(|piece| letters.within(piece.label, other.label(piece.edge)))
    }
}

id!(NodeId);

struct Node {
    cycle: Cycle,
    priority: Priority,
    parent: Option<NodeId>,
    children: Vec<NodeId>,
}

struct Forest {
    nodes: IdVec<NodeId, Node>,
    roots: IdVec<Stage, Option<NodeId>>,
}

impl Forest {
    /// The deepest node under `node` that visits `stage`, by the first child after `after` and then the first ones.
    fn descend(&self, node: NodeId, after: Option<NodeId>, stage: Stage) -> NodeId {
        let children = &self.nodes[node].children;
        let (before, later) = children.split_at(children.partition_point(|&child| Some(child) <= after));
        let child = later.iter().chain(before).find(|&&child| self.nodes[child].cycle.visits(stage));
        child.map_or(node, |&child| self.descend(child, None, stage))
    }

    fn enter(&self, stage: Stage) -> (Stage, Option<NodeId>) {
        (stage, self.roots[stage].map(|root| self.descend(root, None, stage)))
    }
}

impl Marked {
    /// The automaton with the same language and a parity condition.
    pub fn parity(&self, letters: &mut Letters) -> Result<Automaton> {
        let forest = self.decompose(letters)?;
        letters.build(forest.enter(Automaton::START), |letters, &(stage, leaf)| {
            let mut moves = Vec::new();
            for (position, edge) in self.edges[stage].iter().enumerate() {
                let (mut left, mut node, mut below) = (edge.label, leaf, None);
                while let Some(id) = node.filter(|_| left != Bdd::FALSE) {
                    let inside = letters.sets.and(left, forest.nodes[id].cycle.label((stage, position)));
                    if inside != Bdd::FALSE {
                        let target = (edge.target, Some(forest.descend(id, below, edge.target)));
                        moves.push((inside, target, forest.nodes[id].priority));
                    }
                    (left, node, below) = (letters.sets.and_not(left, inside), forest.nodes[id].parent, node);
                }
                moves.push((left, forest.enter(edge.target), WAITING));
            }
            Ok(moves)
        })
    }

    fn decompose(&self, letters: &mut Letters) -> Result<Forest> {
        let whole = self.edges.entries().flat_map(|(stage, edges)| {
            edges.iter().enumerate().map(move |(position, edge)| Piece { edge: (stage, position), label: edge.label })
        });
        let mut forest = Forest { nodes: IdVec::default(), roots: IdVec::filled(None, self.edges.len()) };
        for cycle in self.cycles(whole.collect()) {
            let priority = Priority::from(!self.accepts(&self.marks(&cycle, letters), letters));
            let root = forest.nodes.push(Node { cycle, priority, parent: None, children: Vec::new() });
            forest.nodes[root].cycle.0.iter().for_each(|piece| forest.roots[piece.edge.0] = Some(root));
        }
        let (mut pending, mut pieces): (Vec<NodeId>, usize) = (forest.nodes.ids().collect(), 0);
        while let Some(parent) = pending.pop() {
            let (priority, mut opposite) = (forest.nodes[parent].priority + 1, Vec::new());
            self.subcycles(&forest.nodes[parent].cycle, priority.is_multiple_of(2), &mut opposite, letters)?;
            for cycle in opposite {
                pieces += cycle.0.len();
                let child = forest.nodes.push(Node { cycle, priority, parent: Some(parent), children: Vec::new() });
                forest.nodes[parent].children.push(child);
                pending.push(child);
            }
            // Deep trees repeat each edge once on each level, so they get more room than the result.
            check_edges(pieces / 8)?;
        }
        Ok(forest)
    }

    /// Adds to `found` the largest subcycles with the verdict `wanted`, which `cycle` itself does not have.
    fn subcycles(&self, cycle: &Cycle, wanted: bool, found: &mut Vec<Cycle>, letters: &mut Letters) -> Result<()> {
        let goal = if wanted { self.acceptance } else { letters.sets.not(self.acceptance) };
        let seen = self.marks(cycle, letters);
        for avoided in least_removals(goal, &seen, &mut FxHashMap::default(), letters)? {
            letters.spend(cycle.0.len())?;
            let pieces = cycle.0.iter().map(|piece| {
                let marks = self.edge(piece).marks.iter().filter(|(mark, _)| avoided.contains(mark));
                Piece { label: marks.fold(piece.label, |label, &(_, on)| letters.sets.and_not(label, on)), ..*piece }
            });
            for inner in self.cycles(pieces.collect()) {
                letters.spend(found.len())?;
                if found.iter().any(|other| inner.within(other, letters)) {
                    continue;
                }
                if self.accepts(&self.marks(&inner, letters), letters) == wanted {
                    found.retain(|other| !other.within(&inner, letters));
                    found.push(inner);
                } else {
                    self.subcycles(&inner, wanted, found, letters)?;
                }
            }
        }
        Ok(())
    }

    fn edge(&self, piece: &Piece) -> &MarkedEdge {
        &self.edges[piece.edge.0][piece.edge.1]
    }

    /// The strongly connected components of some pieces, which are sorted by edge.
    fn cycles(&self, mut pieces: Vec<Piece>) -> Vec<Cycle> {
        pieces.retain(|piece| piece.label != Bdd::FALSE);
        let stages: Vec<Stage> = pieces.iter().map(|piece| piece.edge.0).dedup().collect();
        let local = |stage| stages.binary_search(&stage).ok().map(|position| position as u32);
        let ends = |piece: &Piece| Some((local(piece.edge.0)?, local(self.edge(piece).target)?));
        let components = Components::new(&Csr::group(stages.len(), pieces.iter().filter_map(ends)));
        let inner = pieces.iter().filter_map(|piece| {
            let (source, target) = ends(piece)?;
            let component = components.of[source as usize];
            (component == components.of[target as usize]).then_some((component, *piece))
        });
        let cycles = Csr::group(components.members.len(), inner);
        cycles.iter().filter(|pieces| !pieces.is_empty()).map(|pieces| Cycle(pieces.to_vec())).collect()
    }

    fn marks(&self, cycle: &Cycle, letters: &mut Letters) -> BTreeSet<Mark> {
        let mut seen = BTreeSet::new();
        for piece in &cycle.0 {
            for &(mark, on) in &self.edge(piece).marks {
                if !seen.contains(&mark) && letters.sets.and(piece.label, on) != Bdd::FALSE {
                    seen.insert(mark);
                }
            }
        }
        seen
    }

    fn accepts(&self, seen: &BTreeSet<Mark>, letters: &Letters) -> bool {
        letters.contains(self.acceptance, |mark| seen.contains(&(mark as Mark)))
    }
}

/// The least sets of marks whose removal from `seen` makes `goal` hold.
fn least_removals(
    goal: Bdd,
    seen: &BTreeSet<Mark>,
    known: &mut FxHashMap<Bdd, Vec<Vec<Mark>>>,
    letters: &mut Letters,
) -> Result<Vec<Vec<Mark>>> {
    if goal.is_constant() {
        return Ok(if goal == Bdd::TRUE { vec![Vec::new()] } else { Vec::new() });
    }
    if let Some(removals) = known.get(&goal) {
        return Ok(removals.clone());
    }
    let node = letters.sets.node(goal);
    let mut removals = least_removals(node.low, seen, known, letters)?;
    if seen.contains(&node.level) {
        let keeping = least_removals(node.high, seen, known, letters)?;
        letters.spend(removals.len() * keeping.len())?;
        removals.retain(|removal| !keeping.iter().any(|less| less.iter().all(|mark| removal.contains(mark))));
        removals.iter_mut().for_each(|removal| removal.push(node.level));
        removals.extend(keeping);
        check_edges(removals.len().pow(2) / 64)?;
    }
    known.insert(goal, removals.clone());
    Ok(removals)
}

impl Automaton {
    /// Its parity condition, where priority `p` is the mark `first + p`.
    fn acceptance(&self, first: Mark, letters: &mut Letters) -> Bdd {
        let priorities: BTreeSet<Priority> = self.all_edges().map(|edge| edge.priority).collect();
        priorities.iter().rev().fold(Bdd::FALSE, |otherwise, &priority| {
            letters.sets.branch(first + priority, otherwise, Bdd::constant(priority.is_multiple_of(2)))
        })
    }

    /// The same automaton with the least priorities that give each cycle its verdict.
    pub(super) fn with_least_priorities(&self, letters: &mut Letters) -> Result<Automaton> {
        let mark = |&Edge { target, priority, label }| MarkedEdge { target, label, marks: vec![(priority, label)] };
        let edges = self.edges.iter().map(|edges| edges.iter().map(mark).collect()).collect();
        Marked { edges, acceptance: self.acceptance(0, letters) }.parity(letters)
    }
}

/// The words that all of these deterministic automata accept.
pub fn intersection(parts: &[Automaton], letters: &mut Letters) -> Result<Automaton> {
    let (mut firsts, mut acceptance) = (vec![0], Bdd::TRUE);
    for (position, part) in parts.iter().enumerate() {
        let own = part.acceptance(firsts[position], letters);
        acceptance = letters.sets.and(acceptance, own);
        firsts.push(firsts[position] + part.top_priority() + 1);
    }
    let edges = letters.explore(vec![Automaton::START; parts.len()], |letters, stages, stage| {
        let mut joint = vec![(Bdd::TRUE, Vec::<Stage>::new(), Vec::<(Mark, Bdd)>::new())];
        for ((part, &from), &first) in parts.iter().zip(stages).zip(&firsts) {
            let mut extended = Vec::new();
            // Edges that differ only in priority stay one, or n conditions would cut the letters 2^n ways.
            for parallel in part.edges[from].chunk_by(|one, other| one.target == other.target) {
                letters.spend(joint.len())?;
                let own = letters.union(parallel.iter().map(|edge| edge.label));
                for (label, targets, marks) in &joint {
                    let label = letters.sets.and(*label, own);
                    if label != Bdd::FALSE {
                        let borne = parallel.iter().map(|edge| (first + edge.priority, edge.label));
                        let marks = marks.iter().copied().chain(borne).collect();
                        extended.push((label, [&targets[..], &[parallel[0].target]].concat(), marks));
                    }
                }
                check_edges(extended.len())?;
            }
            joint = extended;
        }
        Ok(joint
            .into_iter()
            .map(|(label, targets, marks)| MarkedEdge { target: stage(targets), label, marks })
            .collect())
    })?;
    Marked { edges, acceptance }.parity(letters)
}
