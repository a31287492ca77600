//! Interval choices as variables. Those of one cluster that never matter together share a variable.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::builder::NetworkBuilder;
use crate::base::distinct::Distinct;
use crate::base::double::DoubleDouble;
use crate::base::error::Result;
use crate::base::graph::Csr;
use crate::ground::fragment::Tabulation;
use crate::ground::program::{AtomId, ChoiceId, GroundProgram};
use crate::model::ambiguity::AmbiguitySet;
use crate::model::rounding::sum_by_key;
use crate::model::stratified::{ChoiceIndex, Evaluator, Leaf};
use crate::model::tables::advance;
use crate::model::tables::{Dependence, IntervalVariable, VarId};

/// The most leaves in one context of a cluster whose interval choices share variables.
const MOST_LEAVES: usize = 1 << 14;

/// One ambiguity set for all the choices with the same labels, so that rows can share their shapes.
#[derive(Default)]
pub struct AmbiguitySets(FxHashMap<(Option<u32>, usize), Arc<AmbiguitySet>>);

impl AmbiguitySets {
    /// The set of a choice over so many outcomes. Without a choice, the first outcome is certain.
    pub fn get(
        &mut self,
        program: &GroundProgram,
        choice_index: &ChoiceIndex,
        choice: Option<ChoiceId>,
        outcomes: usize,
    ) -> Arc<AmbiguitySet> {
        let make = || match choice {
            Some(choice) => AmbiguitySet::of(program, choice, outcomes).into(),
            None => AmbiguitySet::simplex((0..outcomes).map(|outcome| outcome == 0)).into(),
        };
        self.0.entry((choice.map(|choice| choice_index.kind(choice)), outcomes)).or_insert_with(make).clone()
    }
}

/// The number of a choice's outcomes, up to the last that can have positive probability.
pub fn domain(choice_index: &ChoiceIndex, choice: ChoiceId) -> usize {
    choice_index.outcomes(choice).last().map_or(1, |&(outcome, _)| outcome as usize + 1)
}

/// The atom that holds under each outcome of a choice.
pub fn atoms_by_outcome(program: &GroundProgram, choice_index: &ChoiceIndex, choice: ChoiceId) -> Csr<AtomId> {
    let outcomes = domain(choice_index, choice);
    Csr::group(outcomes, (0..).zip(program.choices[choice].alternatives.iter().map(|one| one.atom)).take(outcomes))
}

/// Leaves, with their precise choices multiplied out.
#[derive(Default)]
pub struct Leaves {
    /// What each leaf gives, as the caller numbers it, and its mass.
    pub results: Vec<(u32, DoubleDouble)>,
    /// The outcomes of the interval choices that each leaf drew.
    pub drawn: Csr<(ChoiceId, u32)>,
}

impl Leaves {
    pub fn push(&mut self, choice_index: &ChoiceIndex, leaf: &Leaf, result: u32) {
        self.results.push((result, choice_index.mass(leaf)));
        self.drawn.push(leaf.drawn.iter().copied().filter(|&(choice, _)| choice_index.is_interval(choice)));
    }

    /// The results of those among some leaves that agree with one outcome of each of some choices.
    /// `choices` is sorted, and has all that the leaves drew.
    pub fn agreeing(
        &self,
        leaves: std::ops::Range<usize>,
        choices: &[ChoiceId],
        outcomes: &[u32],
    ) -> impl Iterator<Item = (u32, DoubleDouble)> {
        let agrees = |(choice, outcome): &(ChoiceId, u32)| {
            choices.binary_search(choice).is_ok_and(|at| outcomes[at] == *outcome)
        };
        leaves.filter(move |&leaf| self.drawn[leaf].iter().all(agrees)).map(|leaf| self.results[leaf])
    }
}

impl NetworkBuilder<'_> {
    /// Adds a variable that stands for one choice, or for none, in each context of its inputs.
    pub fn add_interval(&mut self, inputs: Vec<VarId>, choices: Vec<Option<ChoiceId>>, held: Csr<AtomId>) -> VarId {
        let is_constant = choices.iter().all(|&choice| choice == choices[0]);
        let (inputs, choices) = if is_constant { (Vec::new(), choices[..1].to_vec()) } else { (inputs, choices) };
        let set = |&choice| self.ambiguity_sets.get(&self.slice.program, &self.choice_index, choice, held.len());
        let sets = choices.iter().map(set).collect();
        let depends = self.dependence(&inputs) | Dependence { interval: true, ..Dependence::default() };
        let variable = self.add_variable(held, depends);
        self.network.intervals.push(IntervalVariable { variable, inputs, sets, choices });
        variable
    }

    /// Tabulates a stratified cluster, and adds the variables for its interval choices to its inputs.
    /// Gives nothing if the leaves or the contexts are too many.
    pub fn tabulate_sharing(
        &mut self,
        mut evaluator: Evaluator,
        inputs: &mut Vec<VarId>,
    ) -> Result<Option<Tabulation>> {
        let (mut valuations, mut sets) = (Distinct::default(), Distinct::default());
        let (mut leaves, mut starts) = (Leaves::default(), vec![0]);
        let finished = evaluator.leaves(MOST_LEAVES, self.budget, |leaf| {
            let valuation = leaf.outputs.map(|outputs| valuations.number(outputs));
            leaves.push(&self.choice_index, &leaf, sets.number(valuation.as_slice()));
            starts.extend(leaf.is_last.then_some(leaves.results.len()));
        })?;
        if !finished {
            return Ok(None);
        }
        // Nature commits before any coin lands, so only the inputs that are known by then can select a choice.
        let selects = |&input: &VarId| self.network.variables[input].depends.is_known() && self.held[input].len() > 1;
        let known: Vec<VarId> = inputs.iter().copied().filter(selects).collect();
        let selections = self.subcontexts(inputs, &known);
        let mut relevant = vec![Vec::new(); self.domains(&known).iter().product()];
        for (range, &selection) in starts.windows(2).zip(&selections) {
            let drawn = (range[0]..range[1]).flat_map(|leaf| &leaves.drawn[leaf]);
            relevant[selection].extend(drawn.map(|&(choice, _)| choice));
        }
        let mut domains = Vec::new();
        for choices in &mut relevant {
            choices.sort_unstable();
            choices.dedup();
            domains.resize(domains.len().max(choices.len()), 1);
            domains
                .iter_mut()
                .zip(&*choices)
                .for_each(|(most, &choice)| *most = domain(&self.choice_index, choice).max(*most));
        }
        if !self.afford(domains.iter().map(|&domain| domain as f64).product::<f64>() * selections.len() as f64) {
            return Ok(None);
        }
        for (slot, &outcomes) in domains.iter().enumerate() {
            let choices = relevant.iter().map(|choices| choices.get(slot).copied()).collect();
            inputs.push(self.add_interval(known.clone(), choices, Csr::group(outcomes, [])));
        }
        let (mut rows, mut row, mut values, mut outcomes) =
            (Csr::default(), Vec::new(), vec![0; domains.len()], Vec::new());
        for (range, &selection) in starts.windows(2).zip(&selections) {
            self.budget.check()?;
            loop {
                // A value that the selected choice cannot take reads as one that it can.
                let possible = |(&choice, value): (&ChoiceId, &u32)| {
                    let possible = self.choice_index.outcomes(choice);
                    possible.iter().find(|(outcome, _)| outcome == value).unwrap_or(&possible[0]).0
                };
                outcomes.clear();
                outcomes.extend(relevant[selection].iter().zip(&values).map(possible));
                row.extend(leaves.agreeing(range[0]..range[1], &relevant[selection], &outcomes));
                rows.push(sum_by_key(&mut row));
                row.clear();
                if !advance(&mut values, &domains) {
                    break;
                }
            }
        }
        Ok(Some(Tabulation { valuations: valuations.lists, sets: sets.lists, rows }))
    }

    pub fn domains(&self, variables: &[VarId]) -> Vec<usize> {
        variables.iter().map(|&variable| self.network.variables[variable].domain).collect()
    }

    /// For each context of some inputs, the context of some of them.
    fn subcontexts(&self, inputs: &[VarId], some: &[VarId]) -> Vec<usize> {
        inputs.iter().zip(self.domains(inputs)).fold(vec![0], |contexts, (input, domain)| {
            let extend = |context| {
                (0..domain).map(move |value| if some.contains(input) { context * domain + value } else { context })
            };
            contexts.into_iter().flat_map(extend).collect()
        })
    }
}
