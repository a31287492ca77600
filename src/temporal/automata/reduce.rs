//! Making an automaton smaller. Each step keeps its language, and keeps it deterministic or good for MDPs if it was.
//!
//! Bisimilar states are merged by partition refinement. In a Büchi automaton, direct simulation also merges states, and
//! drops an edge where another on the same letter leads to a state that simulates its target (Somenzi and Bloem, 2000).

use std::collections::BTreeMap;

use indexmap::IndexMap;
use itertools::Itertools;
use rustc_hash::FxBuildHasher;

use super::{Alphabet, Automaton, AutomatonState, Edge, Priority};
use crate::base::error::Result;
use crate::base::graph::{Components, Csr};
use crate::base::id::{Id, IdVec};

/// Simulation compares every pair of edges, so larger automata go without it.
const MOST_SIMULATED_EDGES: usize = 2000;

impl Automaton {
    /// Drops the states that accept nothing, and merges those that behave alike.
    /// The automaton is a Büchi automaton, or has the least priorities.
    pub(super) fn minimize(mut self, alphabet: &mut Alphabet) -> Result<Automaton> {
        loop {
            self.trim();
            let smaller = self.quotient(&self.bisimilar(alphabet)?, alphabet)?;
            // A merge may put a transient edge on a cycle, and so settle the priorities before it.
            if smaller.state_count() * 16 >= self.state_count() * 15 {
                return Ok(smaller);
            }
            self = smaller;
        }
    }

    /// Minimizes a Büchi automaton, and then drops each choice that is no better than another.
    pub(super) fn reduce(self, alphabet: &mut Alphabet) -> Result<Automaton> {
        let automaton = self.minimize(alphabet)?;
        let above = automaton.simulators(alphabet)?;
        let first_equal = |state| above[state].iter().copied().find(|&other| above[other].contains(&state));
        let class: IdVec<AutomatonState, AutomatonState> =
            above.ids().map(|state| first_equal(state).unwrap_or(state)).collect();
        let pruned = alphabet.build(class[Automaton::START], |alphabet, &state| {
            let edges = automaton.edges_into(state, &class, alphabet);
            let mut moves = Vec::new();
            for edge in &edges {
                let no_worse = |other: &&Edge| other.priority <= edge.priority && *other != edge;
                let better = above[edge.target].iter().flat_map(|&target| leading_to(&edges, target));
                let covered = alphabet.union(better.filter(no_worse).map(|other| other.label));
                moves.push((alphabet.sets.and_not(edge.label, covered), edge.target, edge.priority));
            }
            Ok(moves)
        })?;
        pruned.minimize(alphabet)
    }

    /// For each state of a Büchi automaton, the states that can answer each of its edges with one no worse, for ever.
    pub(super) fn simulators(&self, alphabet: &mut Alphabet) -> Result<IdVec<AutomatonState, Vec<AutomatonState>>> {
        let states = self.edges.ids();
        if self.all_edges().count() > MOST_SIMULATED_EDGES || self.is_deterministic(alphabet) {
            return Ok(states.map(|state| vec![state]).collect());
        }
        let mut follows = IdVec::<AutomatonState, _>::filled(
            IdVec::<AutomatonState, _>::filled(true, self.state_count()),
            self.state_count(),
        );
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for (leader, follower) in states.clone().rev().cartesian_product(states.clone().rev()) {
                if !follows[leader][follower] {
                    continue;
                }
                alphabet.spend(1)?;
                let answered = self.edges[leader].iter().all(|edge| {
                    let answers = self.edges[follower].iter();
                    let answers =
                        answers.filter(|own| own.priority <= edge.priority && follows[edge.target][own.target]);
                    let answered = alphabet.union(answers.map(|own| own.label));
                    alphabet.within(edge.label, answered)
                });
                follows[leader][follower] = answered;
                changed |= !answered;
            }
        }
        Ok(follows.iter().map(|row| row.ids().filter(|&follower| row[follower]).collect()).collect())
    }

    /// Drops the edges into states that accept nothing. An edge on no cycle may have any priority:
    /// it gets the least one that follows it, so that it looks like the edges that it leads to.
    fn trim(&mut self) {
        let components = Components::new(&self.successors());
        let component = |edge: &Edge| components.of[edge.target.index()] as usize;
        // For each component that accepts something, its least priority.
        let mut least: Vec<Option<Priority>> = Vec::new();
        for (own, members) in components.members.iter().enumerate() {
            let (mut inner, mut outer) = (Vec::new(), Vec::new());
            for &member in members {
                self.edges[AutomatonState(member)].retain_mut(|edge| {
                    if component(edge) == own {
                        inner.push(edge.priority);
                        return true;
                    }
                    outer.extend(least[component(edge)]);
                    least[component(edge)].inspect(|&priority| edge.priority = priority).is_some()
                });
            }
            let useful = !outer.is_empty() || inner.iter().any(|priority| priority.is_multiple_of(2));
            if !useful {
                members.iter().for_each(|&member| self.edges[AutomatonState(member)].clear());
            }
            least.push(inner.iter().min().or(outer.iter().min()).copied().filter(|_| useful));
        }
    }

    /// For each state, the first one that is bisimilar to it. Only the predecessors of moved states are looked at again.
    fn bisimilar(&self, alphabet: &mut Alphabet) -> Result<IdVec<AutomatonState, AutomatonState>> {
        let reversed =
            self.edges.entries().flat_map(|(from, edges)| edges.iter().map(move |edge| (edge.target.0, from)));
        let predecessors = Csr::group(self.state_count(), reversed);
        let mut class = IdVec::<AutomatonState, AutomatonState>::filled(AutomatonState(0), self.state_count());
        let mut sizes = IdVec::<AutomatonState, usize>::from(vec![self.state_count()]);
        let mut stale: Vec<AutomatonState> = self.edges.ids().collect();
        while !stale.is_empty() {
            let mut splits = BTreeMap::<AutomatonState, IndexMap<Vec<Edge>, Vec<AutomatonState>, FxBuildHasher>>::new();
            for state in std::mem::take(&mut stale) {
                alphabet.spend(1 + self.edges[state].len())?;
                let signature = self.edges_into(state, &class, alphabet);
                splits.entry(class[state]).or_default().entry(signature).or_default().push(state);
            }
            for (old, groups) in splits {
                let mut groups: Vec<Vec<AutomatonState>> = groups.into_values().sorted_by_key(Vec::len).collect();
                if groups.iter().map(Vec::len).sum::<usize>() == sizes[old] {
                    groups.pop();
                }
                for group in groups {
                    sizes[old] -= group.len();
                    let new = sizes.push(group.len());
                    group.iter().for_each(|&state| class[state] = new);
                    stale.extend(group.iter().flat_map(|state| &predecessors[state.index()]));
                }
            }
            stale.sort_unstable();
            stale.dedup();
        }
        let mut first = IdVec::<AutomatonState, Option<AutomatonState>>::filled(None, sizes.len());
        Ok(class.entries().map(|(state, &class)| *first[class].get_or_insert(state)).collect())
    }

    /// The edges of a state, with each target replaced by its class.
    fn edges_into(
        &self,
        state: AutomatonState,
        class: &IdVec<AutomatonState, AutomatonState>,
        alphabet: &mut Alphabet,
    ) -> Vec<Edge> {
        alphabet.merge(self.edges[state].iter().map(|&edge| Edge { target: class[edge.target], ..edge }).collect())
    }

    fn quotient(&self, class: &IdVec<AutomatonState, AutomatonState>, alphabet: &mut Alphabet) -> Result<Automaton> {
        alphabet.build(class[Automaton::START], |_, &state| {
            Ok(self.edges[state].iter().map(|edge| (edge.label, class[edge.target], edge.priority)).collect())
        })
    }
}

/// Those of some sorted edges that lead to `target`.
fn leading_to(edges: &[Edge], target: AutomatonState) -> impl Iterator<Item = &Edge> {
    edges[edges.partition_point(|edge| edge.target < target)..].iter().take_while(move |edge| edge.target == target)
}
