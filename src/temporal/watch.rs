//! An automaton that reads the steps of a process.

use smallvec::SmallVec;

use super::automata::{Automaton, Letters, Priority, Stage};
use crate::base::id::{Id, IdVec};
use crate::ground::program::AtomId;
use crate::model::LabelId;

/// The edges that one step enables, each as its target and its priority, in the order of their targets.
pub type Offers = SmallVec<[(Stage, Priority); 2]>;

#[derive(Clone)]
pub struct Watch<'a> {
    pub automaton: &'a Automaton,
    letters: &'a Letters<'a>,
    /// The ground instances of each of the automaton's atoms. An atom holds when one of them does.
    atoms: &'a [Vec<AtomId>],
    /// What each label enables, once it has been read.
    known: IdVec<Stage, Vec<Option<Offers>>>,
}

impl<'a> Watch<'a> {
    pub fn new(automaton: &'a Automaton, letters: &'a Letters, atoms: &'a [Vec<AtomId>]) -> Watch<'a> {
        Watch { automaton, letters, atoms, known: IdVec::filled(Vec::new(), automaton.stages()) }
    }

    /// Reads a step, given which atoms hold in it.
    pub fn offers(&self, stage: Stage, holds: impl Fn(AtomId) -> bool) -> Offers {
        let enables = |label| self.letters.contains(label, |atom| self.atoms[atom].iter().any(|&atom| holds(atom)));
        let edges = self.automaton.edges[stage].iter().filter(|edge| enables(edge.label));
        let mut offers: Offers = edges.map(|edge| (edge.target, edge.priority)).collect();
        offers.sort_unstable();
        offers.dedup_by_key(|&mut (target, _)| target);
        offers
    }

    /// Reads a step by its label. `labels` has the true atoms of each, in ascending order.
    #[inline]
    pub fn read(&mut self, stage: Stage, label: LabelId, labels: &[Vec<AtomId>]) -> &Offers {
        if !matches!(self.known[stage].get(label.index()), Some(Some(_))) {
            self.learn(stage, label, &labels[label.index()]);
        }
        self.known[stage][label.index()].as_ref().expect("it has just been read")
    }

    #[cold]
    fn learn(&mut self, stage: Stage, label: LabelId, atoms: &[AtomId]) {
        let offers = self.offers(stage, |atom| atoms.binary_search(&atom).is_ok());
        let known = &mut self.known[stage];
        known.resize(known.len().max(label.index() + 1), None);
        known[label.index()] = Some(offers);
    }
}
