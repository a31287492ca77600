//! The quick path for stratified fragments in which few choices matter in each context.
//!
//! Each rule *watches* its rarest positive atom, as a SAT solver's clause watches a literal, and is *woken* when that
//! atom could hold. The outputs are proved backwards through the woken rules, and a choice is drawn only when a proof
//! needs it. The draws form a decision tree, and each path is a *leaf*.
//!
//! With `moved :- at(1), grip.` and `moved :- at(2), luck.` in the context `at(1)`, only the first rule is woken.
//! The leaves are `grip` and `not grip`, and `luck` is never drawn.

mod evaluator;
mod index;

use itertools::Itertools;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

pub use self::evaluator::{Evaluator, Leaf};
use self::index::RuleIndex;
use super::rounding::sum_by_key;
use crate::base::budget::Budget;
use crate::base::distinct::Distinct;
use crate::base::double::DoubleDouble;
use crate::base::error::Result;
use crate::base::graph::Csr;
use crate::base::id::IdVec;
use crate::ground::fragment::{Fragment, Tabulation};
use crate::ground::program::{AtomId, ChoiceId, GroundProgram};

/// The choices of a program, indexed once for all of its fragments. The default has none.
#[derive(Default)]
pub struct ChoiceIndex {
    /// The choice and the outcome that each open atom stands for.
    alternatives: IdVec<AtomId, Option<(ChoiceId, u32)>>,
    /// Choices with the same labels are of one kind.
    kinds: IdVec<ChoiceId, u32>,
    /// For each kind, the outcomes that can have positive probability, with their upper bounds.
    outcomes: Csr<(u32, f64)>,
    /// For each kind, the upper bound of every outcome, to more digits.
    masses: Csr<DoubleDouble>,
    is_interval: Vec<bool>,
}

impl ChoiceIndex {
    pub fn new(program: &GroundProgram) -> ChoiceIndex {
        let mut alternatives = IdVec::filled(None, program.names.len());
        let (mut known, mut outcomes, mut kinds) = (FxHashMap::default(), Csr::default(), IdVec::default());
        let (mut masses, mut is_interval) = (Csr::default(), Vec::new());
        for (id, choice) in program.choices.entries() {
            choice.alternatives.iter().zip(0..).for_each(|(one, outcome)| alternatives[one.atom] = Some((id, outcome)));
            let labels: SmallVec<[_; 2]> = choice.alternatives.iter().map(|one| one.label).collect();
            kinds.push(*known.entry((labels, choice.exhaustive)).or_insert_with(|| {
                let set = program.credal_set(id);
                let highs = set.bounds().iter().map(|bound| DoubleDouble::from(&bound.high)).collect_vec();
                outcomes.push(set.support().map(|outcome| (outcome as u32, highs[outcome].to_mass())));
                masses.push(highs);
                is_interval.push(program.is_interval(id));
                outcomes.len() as u32 - 1
            }));
        }
        ChoiceIndex { alternatives, kinds, outcomes, masses, is_interval }
    }

    /// The choice and the outcome that an atom stands for, if it is the atom of an alternative.
    pub fn alternative(&self, atom: AtomId) -> Option<(ChoiceId, u32)> {
        self.alternatives.get(atom.0 as usize).copied().flatten()
    }

    /// The outcomes of a choice that can have positive probability, each with its upper bound.
    pub fn outcomes(&self, choice: ChoiceId) -> &[(u32, f64)] {
        &self.outcomes[self.kinds[choice] as usize]
    }

    pub fn is_interval(&self, choice: ChoiceId) -> bool {
        self.is_interval[self.kinds[choice] as usize]
    }

    /// The interval choices that some atoms belong to, in ascending order.
    pub fn intervals(&self, atoms: impl Iterator<Item = AtomId>) -> Vec<ChoiceId> {
        let choices = atoms.filter_map(|atom| Some(self.alternative(atom)?.0));
        choices.filter(|&choice| self.is_interval(choice)).sorted_unstable().dedup().collect()
    }

    /// A number that choices with the same labels share.
    pub fn kind(&self, choice: ChoiceId) -> u32 {
        self.kinds[choice]
    }

    /// The probability of the outcomes that a leaf drew of precise choices.
    pub fn mass(&self, leaf: &Leaf) -> DoubleDouble {
        let precise = leaf.drawn.iter().filter(|&&(choice, _)| !self.is_interval(choice));
        precise.map(|&(choice, outcome)| self.masses[self.kinds[choice] as usize][outcome as usize]).product()
    }

    /// Prepares a fragment, in time that does not depend on the rest of the program. It may have constraints
    /// and interval choices. Gives nothing if it has a disjunction, a choice rule or a cycle through negation.
    pub fn evaluator(&self, fragment: Fragment) -> Option<Evaluator> {
        RuleIndex::new(self, fragment).map(Evaluator::new)
    }

    /// Tabulates a fragment, unless it is not stratified or some context has more than `most_leaves`.
    pub fn tabulate(&self, fragment: Fragment, most_leaves: usize, budget: &Budget) -> Result<Option<Tabulation>> {
        let Some(mut evaluator) = self.evaluator(fragment) else { return Ok(None) };
        let (mut valuations, mut sets) = (Distinct::default(), Distinct::default());
        let (mut rows, mut row) = (Csr::default(), Vec::new());
        let finished = evaluator.leaves(most_leaves, budget, |leaf| {
            let valuation = leaf.outputs.map(|outputs| valuations.number(outputs));
            let mass = self.mass(&leaf);
            row.push((sets.number(valuation.as_slice()), mass));
            if leaf.is_last {
                rows.push(sum_by_key(&mut row));
                row.clear();
            }
        })?;
        Ok(finished.then_some(Tabulation { valuations: valuations.lists, sets: sets.lists, rows }))
    }
}
