//! An automaton that reads the steps of a process.

use itertools::Itertools;
use smallvec::SmallVec;

use super::automata::{Alphabet, Automaton, AutomatonKind, AutomatonState, Priority, hoa};
use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::base::id::{Id, IdVec};
use crate::ground::program::AtomId;
use crate::model::LabelId;

/// The edges that one step enables, each as its target and its priority, in the order of their targets.
pub type Successors = SmallVec<[(AutomatonState, Priority); 2]>;

#[derive(Clone)]
pub struct Monitor {
    /// The goal's formula, or the name of its automaton's file.
    pub name: String,
    pub automaton: Automaton,
    pub(super) kind: AutomatonKind,
    pub(super) alphabet: Alphabet,
    pub atom_names: Vec<String>,
    /// The ground instances of each of the automaton's atoms. An atom holds when one of them does.
    pub(super) instances: Vec<Vec<AtomId>>,
}

impl Monitor {
    /// The monitor with one state, which reads nothing: the memory of a policy that has none.
    pub fn trivial(budget: &Budget) -> Monitor {
        let (automaton, kind, alphabet) = (Automaton::empty(), AutomatonKind::Parity, Alphabet::new(budget));
        Monitor { name: String::new(), automaton, kind, alphabet, atom_names: Vec::new(), instances: Vec::new() }
    }

    /// The ground atoms that it reads, in ascending order.
    pub fn atoms(&self) -> Vec<AtomId> {
        self.instances.iter().flatten().copied().sorted().dedup().collect()
    }

    pub fn state_count(&self) -> usize {
        self.automaton.state_count()
    }

    /// Reads a step, given its true atoms in ascending order.
    pub fn successors(&self, state: AutomatonState, label: &[AtomId]) -> Successors {
        let holds = |atom: usize| self.instances[atom].iter().any(|instance| label.binary_search(instance).is_ok());
        let edges = self.automaton.edges[state].iter().filter(|edge| self.alphabet.contains(edge.label, holds));
        let mut successors: Successors = edges.map(|edge| (edge.target, edge.priority)).collect();
        successors.sort_unstable();
        successors.dedup_by_key(|&mut (target, _)| target);
        successors
    }

    /// The monitor with an edge for every step, and with acceptance only where it can recur.
    pub fn for_rewards(mut self) -> Result<Monitor> {
        self.automaton = self.automaton.for_rewards(&mut self.alphabet)?;
        Ok(self)
    }

    pub fn is_deterministic(&self) -> bool {
        self.automaton.is_deterministic(&mut self.alphabet.clone())
    }

    /// The automaton in the HOA format.
    pub fn hoa(&self) -> String {
        let atoms: Vec<&str> = self.atom_names.iter().map(String::as_str).collect();
        hoa::write(&self.automaton, self.kind, &self.name, &atoms, &mut self.alphabet.clone())
    }
}

/// A monitor that remembers what each numbered label enables.
pub struct CachedMonitor<'a> {
    pub monitor: &'a Monitor,
    known: IdVec<AutomatonState, Vec<Option<Successors>>>,
}

impl<'a> CachedMonitor<'a> {
    pub fn new(monitor: &'a Monitor) -> CachedMonitor<'a> {
        CachedMonitor { monitor, known: IdVec::filled(Vec::new(), monitor.state_count()) }
    }

    /// Reads a step by its label. `labels` has the true atoms of each.
    #[inline]
    pub fn read(&mut self, state: AutomatonState, label: LabelId, labels: &[Vec<AtomId>]) -> &Successors {
        if !matches!(self.known[state].get(label.index()), Some(Some(_))) {
            self.insert(state, label, &labels[label.index()]);
        }
        self.known[state][label.index()].as_ref().expect("it has just been read")
    }

    #[cold]
    fn insert(&mut self, state: AutomatonState, label: LabelId, atoms: &[AtomId]) {
        let known = &mut self.known[state];
        known.resize(known.len().max(label.index() + 1), None);
        known[label.index()] = Some(self.monitor.successors(state, atoms));
    }
}
