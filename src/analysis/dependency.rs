//! The dependency graph of some rules, its strongly connected components, and what each component can do.
//!
//! By the splitting theorem, the stable models can be built one component at a time, from the lowest up.

use itertools::Itertools;

use super::{Subprogram, is_disjunctive};
use crate::base::graph::{Components, Csr};
use crate::base::id::{Id, IdVec};
use crate::base::odd_cycle::{SignedEdge, in_odd_component};
use crate::ground::program::{AtomId, Literal, Rule};

/// What the rules of one component can do, once the atoms below it have values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ComponentKind {
    /// They have exactly one stable model, as `a :- b. b :- a, not c.` has.
    Determined,
    /// Only choice rules guess, as in `{a} :- c.`, so there is a least and a greatest stable model.
    Monotone,
    /// They have at least one stable model, as `a :- not b. b :- not a.` has.
    Guessing,
    /// They have a cycle through an odd number of negations, as `a :- c, not a.` has, and so may have none.
    OddCycle,
}

pub struct Dependencies {
    /// For each atom, the positions of the rules that have it in their head.
    pub rules: Csr<u32>,
    /// From each head to the atoms of its bodies, and in a ring around the heads of a disjunction.
    pub graph: Csr<u32>,
    /// No atom depends on one of a higher component.
    pub components: Components,
    pub kinds: Vec<ComponentKind>,
}

impl Dependencies {
    pub fn new(atoms: usize, rules: &[Rule]) -> Dependencies {
        let heads = rules.iter().zip(0..).flat_map(|(rule, id)| rule.head.iter().map(move |head| (head.0, id)));
        let by_head = Csr::group(atoms, heads);
        let rings = rules.iter().filter(|rule| is_disjunctive(rule)).flat_map(ring);
        let rings = Csr::group(atoms, rings.map(|(head, next)| (head.0, next.0)));
        let mut graph = Csr::default();
        for (own, ring) in by_head.iter().zip(rings.iter()) {
            let read = own.iter().flat_map(|&id| &rules[id as usize].body);
            graph.push(read.map(|literal| literal.atom().0).chain(ring.iter().copied()));
        }
        let components = Components::new(&graph);
        Dependencies { rules: by_head, kinds: classify(rules, &components), graph, components }
    }

    pub fn component(&self, atom: AtomId) -> usize {
        self.components.of[atom.index()] as usize
    }

    /// Whether two atoms lie in one component.
    pub fn are_mutual(&self, a: AtomId, b: AtomId) -> bool {
        self.component(a) == self.component(b)
    }

    pub fn kind(&self, atom: AtomId) -> ComponentKind {
        self.kinds[self.component(atom)]
    }

    /// Whether an atom depends on itself.
    pub fn is_cyclic(&self, atom: AtomId) -> bool {
        self.components.members[self.component(atom)].len() > 1 || self.graph[atom.index()].contains(&atom.0)
    }

    /// Whether a rule closes a cycle through negation.
    pub fn negates_itself(&self, rule: &Rule) -> bool {
        let mut negated = rule.body.iter().filter(|literal| !literal.is_positive());
        negated.any(|literal| rule.head.iter().any(|&head| self.are_mutual(head, literal.atom())))
    }

    /// The atoms of the components that may have no stable model.
    pub fn on_odd_cycles(&self) -> impl Iterator<Item = AtomId> {
        (0..self.graph.len()).map(AtomId::new).filter(|&atom| self.kind(atom) == ComponentKind::OddCycle)
    }

    /// Whether the stable models of one total choice can disagree on each atom.
    pub fn guessed(&self) -> IdVec<AtomId, bool> {
        let mut guessed = vec![false; self.graph.len()];
        for (members, &kind) in self.components.members.iter().zip(&self.kinds) {
            let reads_guess = |&atom: &u32| self.graph[atom as usize].iter().any(|&below| guessed[below as usize]);
            if kind != ComponentKind::Determined || members.iter().any(reads_guess) {
                members.iter().for_each(|&atom| guessed[atom as usize] = true);
            }
        }
        guessed.into()
    }
}

/// Each head of a rule with the next one, and the last with the first.
fn ring(rule: &Rule) -> impl Iterator<Item = (AtomId, AtomId)> {
    rule.head.iter().copied().circular_tuple_windows().filter(|(head, next)| head != next)
}

fn classify(rules: &[Rule], components: &Components) -> Vec<ComponentKind> {
    let component = |atom: AtomId| components.of[atom.index()] as usize;
    let mut kinds = vec![ComponentKind::Determined; components.members.len()];
    let (mut has_negation, mut edges) = (vec![false; kinds.len()], Vec::new());
    let edge =
        |head: AtomId, read: Literal| SignedEdge { from: head.0, to: read.atom().0, is_negative: !read.is_positive() };
    for rule in rules {
        for &head in &rule.head {
            let own = component(head);
            let inner = rule.body.iter().copied().filter(|literal| component(literal.atom()) == own);
            let negates = inner.clone().any(|literal| !literal.is_positive());
            kinds[own] = kinds[own].max(match rule.is_choice {
                _ if negates || is_disjunctive(rule) => ComponentKind::Guessing,
                true => ComponentKind::Monotone,
                false => ComponentKind::Determined,
            });
            // A choice rule may stay unused, so it never removes the last stable model.
            if !rule.is_choice {
                has_negation[own] |= negates;
                edges.extend(inner.map(|literal| edge(head, literal)));
            }
        }
        // The heads of a disjunction negate each other, so any three of them form an odd cycle.
        if is_disjunctive(rule) {
            edges.extend(ring(rule).map(|(head, next)| edge(head, Literal::new(next, false))));
            edges.extend((rule.head.len() > 2).then(|| edge(rule.head[0], Literal::new(rule.head[0], false))));
        }
    }
    // A component has a stable model if it has no negation, or no odd cycle.
    if has_negation.contains(&true) {
        for atom in in_odd_component(components.of.len(), edges).into_iter().positions(|is_odd| is_odd) {
            let own = component(AtomId::new(atom));
            if has_negation[own] {
                kinds[own] = ComponentKind::OddCycle;
            }
        }
    }
    kinds
}

/// For each atom, the positive loop that it lies on, if any.
pub fn positive_loops(subprogram: &Subprogram) -> IdVec<AtomId, Option<u32>> {
    let edges = subprogram.rules.iter().flat_map(|rule| {
        let positive = rule.body.iter().filter(|literal| literal.is_positive());
        positive.flat_map(|literal| rule.head.iter().map(|head| (head.0, literal.atom().0)))
    });
    let graph = Csr::group(subprogram.atoms, edges);
    let Components { of, members } = Components::new(&graph);
    let is_on_loop = |atom: usize| members[of[atom] as usize].len() > 1 || graph[atom].contains(&(atom as u32));
    (0..subprogram.atoms).map(|atom| is_on_loop(atom).then_some(of[atom])).collect()
}
