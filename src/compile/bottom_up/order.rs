//! The variable order of bottom-up compilation.

use std::cmp::Reverse;

use itertools::Itertools;

use crate::analysis::Dependencies;
use crate::analysis::Subprogram;
use crate::base::id::{Id, IdVec};
use crate::ground::program::{AtomId, Rule};

/// Diagrams are walked recursively, so the stack bounds their depth.
const MOST_VARIABLES: usize = 50_000;

#[derive(Clone, Copy)]
pub enum Variable {
    /// A root of the subprogram, by its position.
    Root(usize),
    /// Whether an atom is in the candidate model.
    Guess(AtomId),
}

pub struct VariableOrder<'a> {
    pub subprogram: &'a Subprogram,
    pub dependencies: &'a Dependencies,
    /// Causes come before their effects, and what one rule reads stands together.
    pub variables: Vec<Variable>,
    /// Whether an atom's own component negates it.
    pub negated: IdVec<AtomId, bool>,
}

impl<'a> VariableOrder<'a> {
    /// `None` if a positive loop runs through two heads of a disjunction, whose reduct has no least model.
    pub fn new(subprogram: &'a Subprogram) -> Option<VariableOrder<'a>> {
        let dependencies = subprogram.dependencies();
        if !subprogram.tuning.bottom_up
            || subprogram.roots.len() > MOST_VARIABLES
            || subprogram.rules().iter().any(|rule| rule.head.len() > 1)
        {
            return None;
        }
        let (mut negated, mut variable) =
            (IdVec::filled(false, subprogram.atoms()), IdVec::filled(None, subprogram.atoms()));
        for rule in subprogram.rules() {
            let Some(&head) = rule.head.first() else { continue };
            let negations = rule.body.iter().filter(|literal| !literal.is_positive()).map(|literal| literal.atom());
            for atom in negations.filter(|&atom| dependencies.are_mutual(head, atom)) {
                (negated[atom], variable[atom]) = (true, Some(Variable::Guess(atom)));
            }
            if rule.is_choice {
                variable[head] = Some(Variable::Guess(head));
            }
        }
        for (position, root) in subprogram.roots.iter().enumerate() {
            root.atoms.iter().for_each(|&(atom, _)| variable[atom] = Some(Variable::Root(position)));
        }
        // A guess goes right after the last root that it depends on, which may have been placed long before.
        let (mut places, mut after) = (vec![None; subprogram.roots.len()], vec![0; subprogram.atoms()]);
        let mut variables = Vec::new();
        for atom in depth_first(subprogram, dependencies) {
            let below = dependencies.graph[atom.index()].iter().map(|&below| after[below as usize]).max();
            let mut place = |place: Option<usize>, variable| {
                variables.push((place.filter(|&place| place > 0).unwrap_or(variables.len() + 1), variable));
                variables[variables.len() - 1].0
            };
            after[atom.index()] = match variable[atom] {
                Some(own @ Variable::Root(root)) => *places[root].get_or_insert_with(|| place(None, own)),
                Some(guess) => place(below, guess),
                None => below.unwrap_or(0),
            };
        }
        variables.sort_by_key(|&(place, _)| place);
        let variables = variables.into_iter().map(|(_, variable)| variable).collect_vec();
        (variables.len() <= MOST_VARIABLES).then_some(VariableOrder { subprogram, dependencies, variables, negated })
    }

    /// About the steps that it takes if no diagram grows: n log n to combine the n literals that an atom reads,
    /// and for a sum, some for each term and partial sum.
    pub fn size(&self) -> u64 {
        let gates = self.dependencies.graph.iter().map(|read| read.len() as u64 * u64::from((read.len() + 2).ilog2()));
        let sums = self.subprogram.rules().iter().filter_map(|rule| rule.weight_body.as_deref()).map(|sum| {
            let partial_sums = sum.bound.min(sum.weights.iter().sum::<i64>() - sum.bound).clamp(0, 1 << 12);
            3 * sum.weights.len() as u64 * partial_sums as u64
        });
        gates.chain(sums).sum::<u64>() + self.subprogram.outputs.len() as u64
    }
}

/// The atoms in depth-first post-order from the question. It takes the deepest rule and the deepest atom first,
/// so that a side branch follows the trunk where it joins it (Malik, Wang, Brayton and Sangiovanni-Vincentelli).
fn depth_first(subprogram: &Subprogram, dependencies: &Dependencies) -> Vec<AtomId> {
    let mut depths = vec![0; dependencies.kinds.len()];
    for (component, members) in dependencies.components.members.iter().enumerate() {
        let below = members.iter().flat_map(|&atom| &dependencies.graph[atom as usize]);
        depths[component] = below.map(|&atom| depths[dependencies.component(AtomId(atom))] + 1).max().unwrap_or(0);
    }
    let depth = |atom: &AtomId| depths[dependencies.component(*atom)];
    let read = |rule: &Rule| rule.body.iter().map(|literal| literal.atom()).collect::<smallvec::SmallVec<[_; 4]>>();

    let asked = subprogram.outputs.iter().chain(&subprogram.evidence).map(|literal| literal.atom());
    let goals = asked.chain(subprogram.constraining()).sorted_by_key(depth);
    let mut pending = goals.rev().map(|atom| (atom, false)).collect_vec();
    let (mut seen, mut finished, mut bodies) = (vec![false; subprogram.atoms()], Vec::new(), Vec::new());
    while let Some((atom, is_finished)) = pending.pop() {
        if is_finished {
            finished.push(atom);
        } else if !std::mem::replace(&mut seen[atom.index()], true) {
            pending.push((atom, true));
            bodies.extend(subprogram.rules_of(atom).map(read));
            bodies.iter_mut().for_each(|body| body.sort_by_key(|atom| Reverse(depth(atom))));
            bodies.sort_by_key(|body| Reverse(body.first().map(depth)));
            pending.extend(bodies.drain(..).flatten().rev().map(|atom| (atom, false)));
        }
    }
    finished
}
