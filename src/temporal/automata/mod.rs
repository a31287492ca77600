//! Automata on infinite words, and the translations from LTL to them.
//!
//! A letter gives a value to each atom of the goal. An edge carries a set of letters as a diagram, so no
//! construction lists them. Every automaton has a priority on each edge, and accepts a run when the least
//! priority that it sees for ever is even. A Büchi automaton is one with the priorities 0 and 1.

mod acd;
mod good_for_mdps;
pub mod hoa;
mod normal;
mod reduce;
mod safra;
mod tableau;
#[cfg(test)]
pub mod tests;
mod translate;

use std::hash::Hash;

use indexmap::IndexSet;
use itertools::Itertools;
use rustc_hash::FxBuildHasher;

pub use self::translate::{AutomatonKind, Language};
use crate::base::budget::Budget;
use crate::base::diagram::{Bdd, BddManager};
use crate::base::error::{Error, Result};
use crate::base::graph::{Components, Csr};
use crate::base::id::{Id, IdVec, id};
pub use crate::plan::graph::Priority;

id!(pub AutomatonState);

/// The priorities of a Büchi automaton's edges.
pub const ACCEPTING: Priority = 0;
pub const REJECTING: Priority = 1;

/// Diagrams recurse once for each atom.
pub const MAX_ATOMS: u32 = 10_000;
const MAX_EDGES: usize = 2_000_000;
const MAX_NODES: usize = 20_000_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Edge {
    pub target: AutomatonState,
    pub priority: Priority,
    pub label: Bdd,
}

/// A run starts at [`Automaton::START`]. One that meets a letter with no edge is rejected.
#[derive(Clone, Debug, Default)]
pub struct Automaton {
    pub edges: IdVec<AutomatonState, Vec<Edge>>,
}

/// The store of the sets of letters, with the limits on the work done on them. Atom `i` is at level `i`.
#[derive(Clone)]
pub struct Alphabet {
    pub sets: BddManager,
    budget: Budget,
    spent: usize,
    allowance: usize,
}

impl Alphabet {
    pub fn new(budget: &Budget) -> Self {
        let mut sets = BddManager::default();
        sets.limit(MAX_NODES);
        Alphabet { sets, budget: budget.clone(), spent: 0, allowance: usize::MAX }
    }

    /// Counts work, and fails at a limit. No result may be used unless this succeeds after it.
    fn spend(&mut self, work: usize) -> Result<()> {
        let before = self.spent;
        self.spent += work;
        if self.sets.is_full() {
            return Err(too_large(format!("{MAX_NODES} diagram nodes for its labels")));
        }
        if self.spent > self.allowance {
            return Err(Error::limit("the attempt ran out of work"));
        }
        if before >> 10 == self.spent >> 10 { Ok(()) } else { self.budget.check() }
    }

    /// Runs a job that is given up after this much work.
    fn attempt<T>(&mut self, work: usize, job: impl FnOnce(&mut Self) -> Result<T>) -> Result<Option<T>> {
        self.allowance = self.spent.saturating_add(work);
        let result = job(self);
        let exhausted = self.spent > std::mem::replace(&mut self.allowance, usize::MAX);
        if exhausted { Ok(None) } else { result.map(Some) }
    }

    fn union(&mut self, labels: impl IntoIterator<Item = Bdd>) -> Bdd {
        labels.into_iter().fold(Bdd::FALSE, |all, label| self.sets.or(all, label))
    }

    fn within(&mut self, inner: Bdd, outer: Bdd) -> bool {
        self.sets.and_not(inner, outer) == Bdd::FALSE
    }

    /// Whether a set holds the letter that gives these values to the atoms.
    pub fn contains(&self, mut set: Bdd, holds: impl Fn(usize) -> bool) -> bool {
        while !set.is_constant() {
            let node = self.sets.node(set);
            set = if holds(node.level as usize) { node.high } else { node.low };
        }
        set == Bdd::TRUE
    }

    /// Sorts edges, joins those that differ only in their label, and drops those with no letter.
    fn merge(&mut self, mut edges: Vec<Edge>) -> Vec<Edge> {
        edges.retain(|edge| edge.label != Bdd::FALSE);
        edges.sort_unstable_by_key(|edge| (edge.target, edge.priority));
        edges.dedup_by(|edge, kept| {
            let parallel = (edge.target, edge.priority) == (kept.target, kept.priority);
            if parallel {
                kept.label = self.sets.or(kept.label, edge.label);
            }
            parallel
        });
        edges
    }

    /// Cuts all letters into the classes on which the same items are present, and lists those items.
    fn classes<T: Clone>(&mut self, items: impl IntoIterator<Item = (Bdd, T)>) -> Result<Vec<(Bdd, Vec<T>)>> {
        let mut classes = vec![(Bdd::TRUE, Vec::new())];
        for (label, item) in items {
            self.spend(classes.len())?;
            for position in 0..classes.len() {
                let whole = classes[position].0;
                let inside = self.sets.and(whole, label);
                if inside == Bdd::FALSE {
                    continue;
                }
                if inside != whole {
                    classes.push((self.sets.and_not(whole, label), classes[position].1.clone()));
                }
                classes[position].0 = inside;
                classes[position].1.push(item.clone());
            }
            check_edges(classes.len())?;
        }
        Ok(classes)
    }

    /// Numbers the keys that can be reached from `start`, breadth first, and gives the edges of each.
    /// `edges_of` turns the keys that they lead to into states with its last argument.
    fn explore<K: Hash + Eq + Clone, E>(
        &mut self,
        start: K,
        mut edges_of: impl FnMut(&mut Self, &K, &mut dyn FnMut(K) -> AutomatonState) -> Result<Vec<E>>,
    ) -> Result<IdVec<AutomatonState, Vec<E>>> {
        let mut keys = IndexSet::<K, FxBuildHasher>::from_iter([start]);
        let (mut all, mut count) = (IdVec::default(), 0);
        while let Some(key) = keys.get_index(all.len()).cloned() {
            let edges = edges_of(self, &key, &mut |key| AutomatonState::new(keys.insert_full(key).0))?;
            count += edges.len();
            check_edges(count)?;
            self.spend(1 + edges.len())?;
            all.push(edges);
        }
        Ok(all)
    }

    /// The automaton whose states are the keys that can be reached from `start`.
    fn build<K: Hash + Eq + Clone>(
        &mut self,
        start: K,
        mut moves: impl FnMut(&mut Self, &K) -> Result<Vec<(Bdd, K, Priority)>>,
    ) -> Result<Automaton> {
        let edges = self.explore(start, |alphabet, key, number| {
            let moves = moves(alphabet, key)?.into_iter().filter(|(label, ..)| *label != Bdd::FALSE);
            Ok(alphabet
                .merge(moves.map(|(label, key, priority)| Edge { target: number(key), priority, label }).collect()))
        })?;
        Ok(Automaton { edges })
    }
}

fn check_edges(count: usize) -> Result<()> {
    if count > MAX_EDGES { Err(too_large(format!("{MAX_EDGES} edges"))) } else { Ok(()) }
}

fn too_large(limit: String) -> Error {
    Error::limit(format!("the goal's automaton needs more than the limit of {limit}"))
}

impl Automaton {
    pub const START: AutomatonState = AutomatonState(0);

    /// The automaton of the empty language, which has one state.
    pub fn empty() -> Automaton {
        Automaton { edges: vec![vec![Edge { target: Automaton::START, priority: REJECTING, label: Bdd::TRUE }]].into() }
    }

    pub fn state_count(&self) -> usize {
        self.edges.len()
    }

    pub fn all_edges(&self) -> impl Iterator<Item = &Edge> {
        self.edges.iter().flatten()
    }

    /// The highest priority, or 0.
    pub fn top_priority(&self) -> Priority {
        self.all_edges().map(|edge| edge.priority).max().unwrap_or(0)
    }

    /// The priority of a state's loop, if every letter takes that loop. The goal is then decided.
    pub fn sink_priority(&self, state: AutomatonState) -> Option<Priority> {
        match self.edges[state][..] {
            [only] if only.target == state && only.label == Bdd::TRUE => Some(only.priority),
            _ => None,
        }
    }

    pub fn is_deterministic(&self, alphabet: &mut Alphabet) -> bool {
        self.edges.iter().all(|edges| {
            let mut taken = Bdd::FALSE;
            edges.iter().all(|edge| {
                let fresh = alphabet.sets.and(taken, edge.label) == Bdd::FALSE;
                taken = alphabet.sets.or(taken, edge.label);
                fresh
            })
        })
    }

    /// Sends the letters that have no edge to a new state that rejects.
    fn complete(mut self, alphabet: &mut Alphabet) -> Automaton {
        let (sink, mut used) = (AutomatonState::new(self.state_count()), false);
        let into_sink = |label| Edge { target: sink, priority: REJECTING, label };
        if self.all_edges().next().is_none() {
            return Automaton::empty();
        }
        for edges in self.edges.iter_mut() {
            let taken = alphabet.union(edges.iter().map(|edge| edge.label));
            if taken != Bdd::TRUE {
                edges.push(into_sink(alphabet.sets.not(taken)));
                used = true;
            }
        }
        if used {
            self.edges.push(vec![into_sink(Bdd::TRUE)]);
        }
        self
    }

    /// Gives the edges that lie on no cycle the highest priority, which changes no run's acceptance.
    fn neutralise_transient_edges(&mut self) {
        let (component, neutral) = (Components::new(&self.successors()).of, self.top_priority().max(REJECTING));
        for (edges, own) in self.edges.iter_mut().zip(&component) {
            edges
                .iter_mut()
                .filter(|edge| component[edge.target.index()] != *own)
                .for_each(|edge| edge.priority = neutral);
        }
    }

    /// The automaton with an edge for every letter, and with acceptance only where it can recur, as rewards need it.
    pub fn for_rewards(self, alphabet: &mut Alphabet) -> Result<Automaton> {
        let mut automaton = self.complete(alphabet);
        automaton.neutralise_transient_edges();
        alphabet.spend(0).map(|()| automaton)
    }

    fn successors(&self) -> Csr<u32> {
        let mut successors = Csr::default();
        self.edges.iter().for_each(|edges| successors.push(edges.iter().map(|edge| edge.target.0).dedup()));
        successors
    }
}
