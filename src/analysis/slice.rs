//! Program slicing: keeps the atoms that the question depends on, and those that a constraint or an odd cycle does.
//! The other rules extend every stable model of the slice in at least one way.

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::subprogram::renamed;
use super::{NEVER, Source, Subprogram};
use crate::base::graph::reachable;
use crate::base::id::{Id, IdVec};
use crate::ground::program::{AtomId, Literal};

impl Subprogram {
    pub fn slice(&mut self) {
        let roots = self.outputs.iter().map(|literal| literal.atom()).chain(self.always_relevant());
        let kept = reachable(&self.dependencies().graph, roots.map(|atom| atom.0));
        if !kept.contains(&false) {
            return;
        }
        self.atoms = 0;
        let numbers: IdVec<AtomId, _> = kept.into_iter().map(|kept| kept.then(|| self.fresh_atom())).collect();
        self.renumber(|atom| numbers[atom]);
    }

    /// The atoms that matter whatever is asked.
    fn always_relevant(&self) -> impl Iterator<Item = AtomId> {
        self.evidence.iter().map(|literal| literal.atom()).chain(self.constraining()).chain([NEVER])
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
        self.forget_dependencies();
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
    subprogram: &'a Subprogram,
    always_relevant: Vec<AtomId>,
    constraints: Vec<u32>,
    root: IdVec<AtomId, Option<u32>>,
}

impl<'a> Slicer<'a> {
    pub fn new(subprogram: &'a Subprogram) -> Slicer<'a> {
        let mut root = IdVec::filled(None, subprogram.atoms);
        for (own, position) in subprogram.roots.iter().zip(0..) {
            own.atoms.iter().for_each(|&(atom, _)| root[atom] = Some(position));
        }
        let constraints = subprogram.rules.iter().positions(|rule| rule.head.is_empty()).map(|id| id as u32).collect();
        Slicer { subprogram, always_relevant: subprogram.always_relevant().collect(), constraints, root }
    }

    /// The number of atoms in a query's slice.
    pub fn size(&self, query: usize) -> usize {
        self.atoms(query).len()
    }

    pub fn slice(&self, query: usize) -> Subprogram {
        let (subprogram, atoms) = (self.subprogram, self.atoms(query).into_iter().sorted_unstable().collect_vec());
        let rules =
            atoms.iter().flat_map(|atom| &self.subprogram.dependencies().rules[atom.index()]).chain(&self.constraints);
        let roots = atoms.iter().filter_map(|&atom| self.root[atom]);
        let rules = rules.sorted_unstable().dedup().map(|&id| subprogram.rules[id as usize].clone());
        let mut own = Subprogram {
            roots: roots.sorted_unstable().dedup().map(|root| subprogram.roots[root as usize].clone()).collect(),
            outputs: vec![subprogram.outputs[query]],
            evidence: subprogram.evidence.clone(),
            assumed: subprogram.assumed.clone(),
            ..Subprogram::new(atoms.len(), rules.collect(), subprogram.tuning)
        };
        let numbers: FxHashMap<AtomId, AtomId> = atoms.into_iter().zip((0..).map(AtomId)).collect();
        own.renumber(|atom| numbers.get(&atom).copied());
        own
    }

    fn atoms(&self, query: usize) -> FxHashSet<AtomId> {
        let (mut found, mut pending) = (FxHashSet::default(), self.always_relevant.clone());
        pending.push(self.subprogram.outputs[query].atom());
        while let Some(atom) = pending.pop() {
            if found.insert(atom) {
                pending.extend(self.subprogram.dependencies().graph[atom.index()].iter().map(|&below| AtomId(below)));
            }
        }
        found
    }
}
