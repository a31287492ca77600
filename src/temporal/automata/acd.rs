//! From any acceptance condition to a parity condition, through the alternating cycle decomposition of
//! Casares, Colcombet and Fijalkow (2021). It uses the fewest priorities, and keeps determinism.
//!
//! Each strongly connected component is the root of a tree. The children of a cycle are its largest
//! subcycles that are accepting if it is not, and the other way round. A state of the result is an old state with a
//! branch of that tree.
//!
//! Take one state with the condition `Inf(a) & Inf(b)`. The root has all edges, and accepts. Its children are the edges
//! without `a` and those without `b`. A run stays in one branch, with the priority 1, until it takes an edge outside it.
//! That edge has the root's priority 0, and moves on to the other branch. This is the usual counter, with two states.

use std::collections::BTreeSet;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::{Alphabet, Automaton, AutomatonState, Edge, Priority, REJECTING, check_edges};
use crate::base::diagram::Bdd;
use crate::base::error::Result;
use crate::base::graph::{Components, Csr};
use crate::base::id::{IdVec, id};

pub type Mark = u32;

#[derive(Clone)]
pub struct MarkedEdge {
    pub target: AutomatonState,
    pub label: Bdd,
    /// Each mark, with the letters on which the edge has it.
    pub marks: Vec<(Mark, Bdd)>,
}

/// An automaton with an Emerson-Lei condition.
pub struct EmersonLei {
    pub edges: IdVec<AutomatonState, Vec<MarkedEdge>>,
    /// A function of the marks that a run sees for ever. Mark `i` is at level `i`.
    pub acceptance: Bdd,
}

/// An edge, by its source and position, on some of its letters.
#[derive(Clone, Copy)]
struct SubEdge {
    edge: (AutomatonState, usize),
    label: Bdd,
}

/// A strongly connected set of edges, in ascending order.
struct Cycle(Vec<SubEdge>);

impl Cycle {
    fn label(&self, edge: (AutomatonState, usize)) -> Bdd {
        self.0.binary_search_by_key(&edge, |piece| piece.edge).map_or(Bdd::FALSE, |found| self.0[found].label)
    }

    fn visits(&self, state: AutomatonState) -> bool {
        self.0.binary_search_by_key(&state, |piece| piece.edge.0).is_ok()
    }

    fn within(&self, other: &Cycle, alphabet: &mut Alphabet) -> bool {
        self.0.iter().all(|piece| alphabet.within(piece.label, other.label(piece.edge)))
    }
}

id!(AcdNodeId);

struct AcdNode {
    cycle: Cycle,
    priority: Priority,
    parent: Option<AcdNodeId>,
    children: Vec<AcdNodeId>,
}

struct Decomposition {
    nodes: IdVec<AcdNodeId, AcdNode>,
    roots: IdVec<AutomatonState, Option<AcdNodeId>>,
}

impl Decomposition {
    /// The deepest node under `node` that visits `state`, by the first child after `after` and then the first ones.
    fn descend(&self, node: AcdNodeId, after: Option<AcdNodeId>, state: AutomatonState) -> AcdNodeId {
        let children = &self.nodes[node].children;
        let (before, later) = children.split_at(children.partition_point(|&child| Some(child) <= after));
        let child = later.iter().chain(before).find(|&&child| self.nodes[child].cycle.visits(state));
        child.map_or(node, |&child| self.descend(child, None, state))
    }

    fn enter(&self, state: AutomatonState) -> (AutomatonState, Option<AcdNodeId>) {
        (state, self.roots[state].map(|root| self.descend(root, None, state)))
    }
}

impl EmersonLei {
    /// The automaton with the same language and a parity condition.
    pub fn parity(&self, alphabet: &mut Alphabet) -> Result<Automaton> {
        let acd = self.decompose(alphabet)?;
        alphabet.build(acd.enter(Automaton::START), |alphabet, &(state, leaf)| {
            let mut moves = Vec::new();
            for (position, edge) in self.edges[state].iter().enumerate() {
                let (mut left, mut node, mut below) = (edge.label, leaf, None);
                while let Some(id) = node.filter(|_| left != Bdd::FALSE) {
                    let inside = alphabet.sets.and(left, acd.nodes[id].cycle.label((state, position)));
                    if inside != Bdd::FALSE {
                        let target = (edge.target, Some(acd.descend(id, below, edge.target)));
                        moves.push((inside, target, acd.nodes[id].priority));
                    }
                    (left, node, below) = (alphabet.sets.and_not(left, inside), acd.nodes[id].parent, node);
                }
                moves.push((left, acd.enter(edge.target), REJECTING));
            }
            Ok(moves)
        })
    }

    fn decompose(&self, alphabet: &mut Alphabet) -> Result<Decomposition> {
        let whole = self.edges.entries().flat_map(|(state, edges)| {
            edges.iter().enumerate().map(move |(position, edge)| SubEdge { edge: (state, position), label: edge.label })
        });
        let mut acd = Decomposition { nodes: IdVec::default(), roots: IdVec::filled(None, self.edges.len()) };
        for cycle in self.cycles(whole.collect()) {
            let priority = Priority::from(!self.accepts(&self.marks(&cycle, alphabet), alphabet));
            let root = acd.nodes.push(AcdNode { cycle, priority, parent: None, children: Vec::new() });
            acd.nodes[root].cycle.0.iter().for_each(|piece| acd.roots[piece.edge.0] = Some(root));
        }
        let (mut pending, mut pieces): (Vec<AcdNodeId>, usize) = (acd.nodes.ids().collect(), 0);
        while let Some(parent) = pending.pop() {
            let (priority, mut opposite) = (acd.nodes[parent].priority + 1, Vec::new());
            self.subcycles(&acd.nodes[parent].cycle, priority.is_multiple_of(2), &mut opposite, alphabet)?;
            for cycle in opposite {
                pieces += cycle.0.len();
                let child = acd.nodes.push(AcdNode { cycle, priority, parent: Some(parent), children: Vec::new() });
                acd.nodes[parent].children.push(child);
                pending.push(child);
            }
            // Deep trees repeat each edge once on each level, so they get more room than the result.
            check_edges(pieces / 8)?;
        }
        Ok(acd)
    }

    /// Adds to `found` the largest subcycles whose acceptance is `wanted`, which that of `cycle` is not.
    fn subcycles(&self, cycle: &Cycle, wanted: bool, found: &mut Vec<Cycle>, alphabet: &mut Alphabet) -> Result<()> {
        let goal = if wanted { self.acceptance } else { alphabet.sets.not(self.acceptance) };
        let seen = self.marks(cycle, alphabet);
        for avoided in least_removals(goal, &seen, &mut FxHashMap::default(), alphabet)? {
            alphabet.spend(cycle.0.len())?;
            let pieces = cycle.0.iter().map(|piece| {
                let marks = self.edge(piece).marks.iter().filter(|(mark, _)| avoided.contains(mark));
                SubEdge { label: marks.fold(piece.label, |label, &(_, on)| alphabet.sets.and_not(label, on)), ..*piece }
            });
            for inner in self.cycles(pieces.collect()) {
                alphabet.spend(found.len())?;
                if found.iter().any(|other| inner.within(other, alphabet)) {
                    continue;
                }
                if self.accepts(&self.marks(&inner, alphabet), alphabet) == wanted {
                    found.retain(|other| !other.within(&inner, alphabet));
                    found.push(inner);
                } else {
                    self.subcycles(&inner, wanted, found, alphabet)?;
                }
            }
        }
        Ok(())
    }

    fn edge(&self, piece: &SubEdge) -> &MarkedEdge {
        &self.edges[piece.edge.0][piece.edge.1]
    }

    /// The strongly connected components of some edges, which are in ascending order.
    fn cycles(&self, mut pieces: Vec<SubEdge>) -> Vec<Cycle> {
        pieces.retain(|piece| piece.label != Bdd::FALSE);
        let states: Vec<AutomatonState> = pieces.iter().map(|piece| piece.edge.0).dedup().collect();
        let local = |state| states.binary_search(&state).ok().map(|position| position as u32);
        let ends = |piece: &SubEdge| Some((local(piece.edge.0)?, local(self.edge(piece).target)?));
        let components = Components::new(&Csr::group(states.len(), pieces.iter().filter_map(ends)));
        let inner = pieces.iter().filter_map(|piece| {
            let (source, target) = ends(piece)?;
            let component = components.of[source as usize];
            (component == components.of[target as usize]).then_some((component, *piece))
        });
        let cycles = Csr::group(components.members.len(), inner);
        cycles.iter().filter(|pieces| !pieces.is_empty()).map(|pieces| Cycle(pieces.to_vec())).collect()
    }

    fn marks(&self, cycle: &Cycle, alphabet: &mut Alphabet) -> BTreeSet<Mark> {
        let mut seen = BTreeSet::new();
        for piece in &cycle.0 {
            for &(mark, on) in &self.edge(piece).marks {
                if !seen.contains(&mark) && alphabet.sets.and(piece.label, on) != Bdd::FALSE {
                    seen.insert(mark);
                }
            }
        }
        seen
    }

    fn accepts(&self, seen: &BTreeSet<Mark>, alphabet: &Alphabet) -> bool {
        alphabet.contains(self.acceptance, |mark| seen.contains(&(mark as Mark)))
    }
}

/// The least sets of marks whose removal from `seen` makes `goal` hold.
fn least_removals(
    goal: Bdd,
    seen: &BTreeSet<Mark>,
    known: &mut FxHashMap<Bdd, Vec<Vec<Mark>>>,
    alphabet: &mut Alphabet,
) -> Result<Vec<Vec<Mark>>> {
    if goal.is_constant() {
        return Ok(if goal == Bdd::TRUE { vec![Vec::new()] } else { Vec::new() });
    }
    if let Some(removals) = known.get(&goal) {
        return Ok(removals.clone());
    }
    let node = alphabet.sets.node(goal);
    let mut removals = least_removals(node.low, seen, known, alphabet)?;
    if seen.contains(&node.level) {
        let keeping = least_removals(node.high, seen, known, alphabet)?;
        alphabet.spend(removals.len() * keeping.len())?;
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
    fn acceptance(&self, first: Mark, alphabet: &mut Alphabet) -> Bdd {
        let priorities: BTreeSet<Priority> = self.all_edges().map(|edge| edge.priority).collect();
        priorities.iter().rev().fold(Bdd::FALSE, |otherwise, &priority| {
            alphabet.sets.branch(first + priority, otherwise, Bdd::constant(priority.is_multiple_of(2)))
        })
    }

    /// The same automaton with the least priorities under which the same cycles accept.
    pub(super) fn with_least_priorities(&self, alphabet: &mut Alphabet) -> Result<Automaton> {
        let mark = |&Edge { target, priority, label }| MarkedEdge { target, label, marks: vec![(priority, label)] };
        let edges = self.edges.iter().map(|edges| edges.iter().map(mark).collect()).collect();
        EmersonLei { edges, acceptance: self.acceptance(0, alphabet) }.parity(alphabet)
    }
}

/// The words that all of these deterministic automata accept.
pub fn intersection(parts: &[Automaton], alphabet: &mut Alphabet) -> Result<Automaton> {
    let (mut firsts, mut acceptance) = (vec![0], Bdd::TRUE);
    for (position, part) in parts.iter().enumerate() {
        let own = part.acceptance(firsts[position], alphabet);
        acceptance = alphabet.sets.and(acceptance, own);
        firsts.push(firsts[position] + part.top_priority() + 1);
    }
    let edges = alphabet.explore(vec![Automaton::START; parts.len()], |alphabet, states, number| {
        let mut joint = vec![(Bdd::TRUE, Vec::<AutomatonState>::new(), Vec::<(Mark, Bdd)>::new())];
        for ((part, &from), &first) in parts.iter().zip(states).zip(&firsts) {
            let mut extended = Vec::new();
            // Edges that differ only in priority stay one, or n conditions would cut the letters 2^n ways.
            for parallel in part.edges[from].chunk_by(|one, other| one.target == other.target) {
                alphabet.spend(joint.len())?;
                let own = alphabet.union(parallel.iter().map(|edge| edge.label));
                for (label, targets, marks) in &joint {
                    let label = alphabet.sets.and(*label, own);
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
            .map(|(label, targets, marks)| MarkedEdge { target: number(targets), label, marks })
            .collect())
    })?;
    EmersonLei { edges, acceptance }.parity(alphabet)
}
