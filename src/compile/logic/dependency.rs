//! How atoms depend on each other: strata, positive loops, and monotonicity.

use super::Logic;
use crate::base::graph::{Components, Csr};
use crate::base::id::{Id, IdVec};
use crate::base::odd_cycle::{SignedEdge, in_odd_component};
use crate::ground::program::{AtomId, Literal, Rule};

/// What the rules of one stratum can do, once the atoms below it have values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    /// They have exactly one stable model.
    Determined,
    /// Only choice rules guess, so their stable models have a least and a greatest one.
    Monotone,
    /// They have at least one stable model.
    Guessing,
    /// They may have none.
    Constraining,
}

/// The directions in which an atom can move a query.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Influence {
    pub raises: bool,
    pub lowers: bool,
}

impl Influence {
    pub fn is_mixed(self) -> bool {
        self.raises && self.lowers
    }
}

pub struct Dependencies {
    /// For each atom, the rules that have it in their head.
    pub rules: Csr<u32>,
    /// From each head to the atoms of its bodies, and around the heads of a disjunction.
    pub graph: Csr<u32>,
    pub strata: Components,
    pub kinds: Vec<Kind>,
}

impl Dependencies {
    pub fn new(logic: &Logic) -> Dependencies {
        let heads = logic.rules.iter().zip(0..).flat_map(|(rule, id)| rule.head.iter().map(move |head| (head.0, id)));
        let rules = Csr::group(logic.atoms, heads);
        let mut graph = Csr::default();
        for (atom, own) in rules.iter().enumerate() {
            graph.push(own.iter().flat_map(|&id| {
                let rule = &logic.rules[id as usize];
                let rivals = if rule.is_choice { &[][..] } else { &rule.head };
                let rivals = rivals.iter().filter(move |head| head.index() != atom).map(|head| head.0);
                rule.body.iter().map(|literal| literal.atom().0).chain(rivals)
            }));
        }
        let mut dependencies = Dependencies { rules, strata: Components::new(&graph), graph, kinds: Vec::new() };
        dependencies.kinds = dependencies.classify(logic);
        dependencies
    }

    pub fn stratum(&self, atom: AtomId) -> usize {
        self.strata.of[atom.index()] as usize
    }

    pub fn are_mutual(&self, a: AtomId, b: AtomId) -> bool {
        self.stratum(a) == self.stratum(b)
    }

    pub fn kind(&self, atom: AtomId) -> Kind {
        self.kinds[self.stratum(atom)]
    }

    pub fn rules_of<'a>(&'a self, logic: &'a Logic, atom: AtomId) -> impl Iterator<Item = &'a Rule> + Clone {
        self.rules[atom.index()].iter().map(|&id| &logic.rules[id as usize])
    }

    /// Whether an atom depends on itself.
    pub fn is_cyclic(&self, atom: AtomId) -> bool {
        self.strata.members[self.stratum(atom)].len() > 1 || self.graph[atom.index()].contains(&atom.0)
    }

    fn classify(&self, logic: &Logic) -> Vec<Kind> {
        let mut kinds = vec![Kind::Determined; self.strata.members.len()];
        let mut negates = vec![false; kinds.len()];
        let mut edges = Vec::new();
        for rule in &logic.rules {
            for &head in &rule.head {
                let stratum = self.stratum(head);
                let inner = rule.body.iter().copied().filter(|literal| self.stratum(literal.atom()) == stratum);
                let negation = inner.clone().any(|literal| !literal.is_positive());
                let disjunction = !rule.is_choice && rule.head.len() > 1;
                let own = if rule.is_choice { Kind::Monotone } else { Kind::Determined };
                kinds[stratum] = kinds[stratum].max(if negation || disjunction { Kind::Guessing } else { own });
                // A choice rule may stay unused, so it never takes the last stable model away.
                if !rule.is_choice {
                    negates[stratum] |= negation;
                    let rivals =
                        rule.head.iter().filter(|&&rival| rival != head).map(|&rival| Literal::new(rival, false));
                    for literal in inner.chain(rivals) {
                        let is_negative = !literal.is_positive();
                        edges.push(SignedEdge { from: head.0, to: literal.atom().0, is_negative });
                    }
                }
            }
        }
        // A stratum has a stable model if it has no negation, or no cycle through an odd number of them.
        if negates.contains(&true) {
            let is_odd = in_odd_component(logic.atoms, edges);
            for atom in (0..logic.atoms).filter(|&atom| is_odd[atom]) {
                let stratum = self.strata.of[atom] as usize;
                if negates[stratum] {
                    kinds[stratum] = Kind::Constraining;
                }
            }
        }
        kinds
    }

    /// The atoms whose rules, or whose use in a constraint, can remove a stable model.
    pub fn constraining<'a>(&'a self, logic: &'a Logic) -> impl Iterator<Item = AtomId> {
        let constraints = logic.rules.iter().filter(|rule| rule.head.is_empty()).flat_map(|rule| &rule.body);
        let looping = (0..logic.atoms).map(AtomId::new).filter(|&atom| self.kind(atom) == Kind::Constraining);
        constraints.chain(&logic.assumed).map(|literal| literal.atom()).chain(looping)
    }

    /// Whether the stable models of one total choice can disagree on each atom.
    pub fn guessed(&self) -> IdVec<AtomId, bool> {
        let mut guessed = vec![false; self.graph.len()];
        for (members, &kind) in self.strata.members.iter().zip(&self.kinds) {
            let reads_guess = |&atom: &u32| self.graph[atom as usize].iter().any(|&below| guessed[below as usize]);
            if kind != Kind::Determined || members.iter().any(reads_guess) {
                members.iter().for_each(|&atom| guessed[atom as usize] = true);
            }
        }
        guessed.into()
    }

    /// How each atom moves these queries. An atom that also bears on the evidence, on consistency
    /// or on a guess that is not monotone moves them both ways.
    pub fn influence(&self, logic: &Logic, queries: &[Literal]) -> IdVec<AtomId, Influence> {
        let mut influence = IdVec::filled(Influence::default(), logic.atoms);
        let fixed = self.constraining(logic).chain(logic.evidence.iter().map(|literal| literal.atom()));
        let mut pending: Vec<Literal> = fixed.flat_map(|atom| [atom.into(), Literal::new(atom, false)]).collect();
        pending.extend(queries);
        while let Some(literal) = pending.pop() {
            let Influence { raises, lowers } = &mut influence[literal.atom()];
            if std::mem::replace(if literal.is_positive() { raises } else { lowers }, true) {
                continue;
            }
            if self.kind(literal.atom()) > Kind::Monotone {
                pending.push(!literal);
                pending.extend(self.graph[literal.atom().index()].iter().map(|&below| Literal::from(AtomId(below))));
            }
            let bodies = self.rules_of(logic, literal.atom()).flat_map(|rule| &rule.body);
            pending.extend(bodies.map(|&below| if literal.is_positive() { below } else { !below }));
        }
        influence
    }
}

/// For each atom, the positive loop that it lies on, if any.
pub fn positive_loops(logic: &Logic) -> IdVec<AtomId, Option<u32>> {
    let edges = logic.rules.iter().flat_map(|rule| {
        let positive = rule.body.iter().filter(|literal| literal.is_positive());
        positive.flat_map(|literal| rule.head.iter().map(|head| (head.0, literal.atom().0)))
    });
    let graph = Csr::group(logic.atoms, edges);
    let Components { of, members } = Components::new(&graph);
    let looped = |atom: usize| members[of[atom] as usize].len() > 1 || graph[atom].contains(&(atom as u32));
    (0..logic.atoms).map(|atom| looped(atom).then_some(of[atom])).collect()
}
