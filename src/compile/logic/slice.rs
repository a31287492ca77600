//! Keeping what lies below the question or below something that can remove a stable model.
//! The rest extends every stable model of this part in at least one way.

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::dependency::Dependencies;
use super::{Logic, NEVER, Source, renamed};
use crate::base::graph::reachable;
use crate::base::id::{Id, IdVec};
use crate::ground::program::{AtomId, Literal};

impl Logic {
    pub fn slice(&mut self) {
        let dependencies = Dependencies::new(self);
        let roots = self.outputs.iter().map(|literal| literal.atom()).chain(self.always_relevant(&dependencies));
        let kept = reachable(&dependencies.graph, roots.map(|atom| atom.0));
        self.atoms = 0;
        let numbers: IdVec<AtomId, _> = kept.into_iter().map(|kept| kept.then(|| self.fresh_atom())).collect();
        self.renumber(|atom| numbers[atom]);
    }

    /// The atoms that matter whatever is asked.
    fn always_relevant<'a>(&'a self, dependencies: &'a Dependencies) -> impl Iterator<Item = AtomId> {
        self.evidence.iter().map(|literal| literal.atom()).chain(dependencies.constraining(self)).chain([NEVER])
    }

    /// Drops the atoms that get no number, and their rules.
    fn renumber(&mut self, number: impl Fn(AtomId) -> Option<AtomId>) {
        let kept = |atom| number(atom).expect("what is kept reads only what is kept");
        let rules = std::mem::take(&mut self.rules).into_iter().filter_map(|mut rule| {
            let constraint = rule.head.is_empty() && !rule.is_choice;
            rule.head.retain(|head| number(*head).is_some());
            (constraint || !rule.head.is_empty()).then(|| renamed(rule, kept))
        });
        self.rules = rules.collect();
        self.roots.retain_mut(|root| {
            root.atoms.retain(|(atom, _)| number(*atom).map(|new| *atom = new).is_some());
            !root.atoms.is_empty() || matches!(root.source, Source::Input(_))
        });
        let watched = self.outputs.iter_mut().chain(&mut self.evidence).chain(&mut self.assumed);
        watched.for_each(|literal| *literal = Literal::new(kept(literal.atom()), literal.is_positive()));
    }
}

/// Slices for one query at a time, each in time that does not depend on the rest of the program.
pub struct Slicer<'a> {
    logic: &'a Logic,
    dependencies: Dependencies,
    always_relevant: Vec<AtomId>,
    constraints: Vec<u32>,
    root: IdVec<AtomId, Option<u32>>,
}

impl<'a> Slicer<'a> {
    pub fn new(logic: &'a Logic) -> Slicer<'a> {
        let (dependencies, mut root) = (Dependencies::new(logic), IdVec::filled(None, logic.atoms));
        for (own, position) in logic.roots.iter().zip(0..) {
            own.atoms.iter().for_each(|&(atom, _)| root[atom] = Some(position));
        }
        let constraints = logic.rules.iter().positions(|rule| rule.head.is_empty()).map(|id| id as u32).collect();
        Slicer {
            logic,
            always_relevant: logic.always_relevant(&dependencies).collect(),
            dependencies,
            constraints,
            root,
        }
    }

    /// The number of atoms in a query's slice.
    pub fn size(&self, query: usize) -> usize {
        self.atoms(query).len()
    }

    pub fn slice(&self, query: usize) -> Logic {
        let (logic, atoms) = (self.logic, self.atoms(query).into_iter().sorted_unstable().collect_vec());
        let rules = atoms.iter().flat_map(|atom| &self.dependencies.rules[atom.index()]).chain(&self.constraints);
        let roots = atoms.iter().filter_map(|&atom| self.root[atom]);
        let mut own = Logic {
            atoms: atoms.len(),
            rules: rules.sorted_unstable().dedup().map(|&id| logic.rules[id as usize].clone()).collect(),
            roots: roots.sorted_unstable().dedup().map(|root| logic.roots[root as usize].clone()).collect(),
            outputs: vec![logic.outputs[query]],
            evidence: logic.evidence.clone(),
            assumed: logic.assumed.clone(),
        };
        let numbers: FxHashMap<AtomId, AtomId> = atoms.into_iter().zip((0..).map(AtomId)).collect();
        own.renumber(|atom| numbers.get(&atom).copied());
        own
    }

    fn atoms(&self, query: usize) -> FxHashSet<AtomId> {
        let (mut found, mut pending) = (FxHashSet::default(), self.always_relevant.clone());
        pending.push(self.logic.outputs[query].atom());
        while let Some(atom) = pending.pop() {
            if found.insert(atom) {
                pending.extend(self.dependencies.graph[atom.index()].iter().map(|&below| AtomId(below)));
            }
        }
        found
    }
}
