//! Making an automaton smaller. Each step keeps its language, and keeps it deterministic or good for MDPs if it was.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use itertools::Itertools;
use rustc_hash::FxBuildHasher;

use super::{Automaton, Edge, Letters, Priority, Stage};
use crate::base::error::Result;
use crate::base::graph::{Components, Csr};
use crate::base::id::{Id, IdVec};

/// Simulation compares every pair of edges, so larger automata go without it.
const MOST_SIMULATED_EDGES: usize = 2000;

impl Automaton {
    /// Drops the states that accept nothing, and merges those that behave alike.
    /// The automaton is a Büchi automaton, or has the least priorities.
    pub(super) fn minimize(mut self, letters: &mut Letters) -> Result<Automaton> {
        loop {
            self.trim();
            let smaller = self.quotient(&self.bisimilar(letters)?, letters)?;
            // A merge may put a transient edge on a cycle, and so settle the priorities before it.
            if smaller.stages() * 16 >= self.stages() * 15 {
                return Ok(smaller);
            }
            self = smaller;
        }
    }

    /// Minimizes a Büchi automaton, and then drops each choice that is no better than another.
    pub(super) fn reduce(self, letters: &mut Letters) -> Result<Automaton> {
        let automaton = self.minimize(letters)?;
        let above = automaton.simulators(letters)?;
        let first_equal = |stage| above[stage].iter().copied().find(|&other| above[other].contains(&stage));
        let class: IdVec<Stage, Stage> = above.ids().map(|stage| first_equal(stage).unwrap_or(stage)).collect();
        let pruned = letters.build(class[Automaton::START], |letters, &stage| {
            let edges = automaton.edges_into(stage, &class, letters);
            let mut moves = Vec::new();
            for edge in &edges {
                let no_worse = |other: &&Edge| other.priority <= edge.priority && *other != edge;
                let better = above[edge.target].iter().flat_map(|&target| leading_to(&edges, target));
                let covered = letters.union(better.filter(no_worse).map(|other| other.label));
                moves.push((letters.sets.and_not(edge.label, covered), edge.target, edge.priority));
            }
            Ok(moves)
        })?;
        pruned.minimize(letters)
    }

    /// For each state of a Büchi automaton, the states that can answer each of its edges with one no worse, for ever.
    pub(super) fn simulators(&self, letters: &mut Letters) -> Result<IdVec<Stage, Vec<Stage>>> {
        let stages = self.edges.ids();
        if self.all_edges().count() > MOST_SIMULATED_EDGES || self.is_deterministic(letters) {
            return Ok(stages.map(|stage| vec![stage]).collect());
        }
        let mut follows = IdVec::<Stage, _>::filled(IdVec::<Stage, _>::filled(true, self.stages()), self.stages());
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for (leader, follower) in stages.clone().rev().cartesian_product(stages.clone().rev()) {
                if !follows[leader][follower] {
                    continue;
                }
                letters.spend(1)?;
                let answered = self.edges[leader].iter().all(|edge| {
                    let answers = self.edges[follower].iter();
                    let answers =
                        answers.filter(|own| own.priority <= edge.priority && follows[edge.target][own.target]);
                    let answered = letters.union(answers.map(|own| own.label));
                    letters.within(edge.label, answered)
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
                self.edges[Stage(member)].retain_mut(|edge| {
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
                members.iter().for_each(|&member| self.edges[Stage(member)].clear());
            }
            least.push(inner.iter().min().or(outer.iter().min()).copied().filter(|_| useful));
        }
    }

    /// For each state, the first one that is bisimilar to it. Only the predecessors of moved states are looked at again.
    fn bisimilar(&self, letters: &mut Letters) -> Result<IdVec<Stage, Stage>> {
        let reversed =
            self.edges.entries().flat_map(|(from, edges)| edges.iter().map(move |edge| (edge.target.0, from)));
        let predecessors = Csr::group(self.stages(), reversed);
        let mut class = IdVec::<Stage, Stage>::filled(Stage(0), self.stages());
        let mut sizes = IdVec::<Stage, usize>::from(vec![self.stages()]);
        let mut stale: Vec<Stage> = self.edges.ids().collect();
        while !stale.is_empty() {
            let mut splits = BTreeMap::<Stage, IndexMap<Vec<Edge>, Vec<Stage>, FxBuildHasher>>::new();
            for stage in std::mem::take(&mut stale) {
                letters.spend(1 + self.edges[stage].len())?;
                let signature = self.edges_into(stage, &class, letters);
                splits.entry(class[stage]).or_default().entry(signature).or_default().push(stage);
            }
            for (old, groups) in splits {
                let mut groups: Vec<Vec<Stage>> = groups.into_values().sorted_by_key(Vec::len).collect();
                if groups.iter().map(Vec::len).sum::<usize>() == sizes[old] {
                    groups.pop();
                }
                for group in groups {
                    sizes[old] -= group.len();
                    let new = sizes.push(group.len());
                    group.iter().for_each(|&stage| class[stage] = new);
                    stale.extend(group.iter().flat_map(|stage| &predecessors[stage.index()]));
                }
            }
            stale.sort_unstable();
            stale.dedup();
        }
        let mut first = IdVec::<Stage, Option<Stage>>::filled(None, sizes.len());
        Ok(class.entries().map(|(stage, &class)| *first[class].get_or_insert(stage)).collect())
    }

    /// The edges of a state, with each target replaced by its class.
    fn edges_into(&self, stage: Stage, class: &IdVec<Stage, Stage>, letters: &mut Letters) -> Vec<Edge> {
        letters.merge(self.edges[stage].iter().map(|&edge| Edge { target: class[edge.target], ..edge }).collect())
    }

    fn quotient(&self, class: &IdVec<Stage, Stage>, letters: &mut Letters) -> Result<Automaton> {
        letters.build(class[Automaton::START], |_, &stage| {
            Ok(self.edges[stage].iter().map(|edge| (edge.label, class[edge.target], edge.priority)).collect())
        })
    }
}

/// Those of some sorted edges that lead to `target`.
fn leading_to(edges: &[Edge], target: Stage) -> impl Iterator<Item = &Edge> {
    edges[edges.partition_point(|edge| edge.target < target)..].iter().take_while(move |edge| edge.target == target)
}
