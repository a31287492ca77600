//! New labels and new evidence for a program that is already ground.

use std::collections::BTreeMap;

use indexmap::IndexMap;

use super::Problem;
use crate::base::error::Result;
use crate::base::source::Span;
use crate::compile::Parameters;
use crate::ground::declare::Labels;
use crate::ground::program::{AtomId, ChoiceId, GroundProgram, Label, Literal, ParameterId};

/// What differs from the program in one evaluation.
#[derive(Default)]
pub struct Changes {
    /// Holds nothing but the edited choices and their labels.
    edited: GroundProgram,
    /// The choice that each of those replaces.
    replaced: Vec<ChoiceId>,
    /// It replaces the program's own evidence on the same atoms.
    evidence: IndexMap<AtomId, (Literal, Span)>,
}

impl Changes {
    /// Checks the new labels as the grounders check those of a text.
    pub fn new(
        program: &GroundProgram,
        labels: impl IntoIterator<Item = (ParameterId, Label)>,
        evidence: impl IntoIterator<Item = (Literal, Span)>,
    ) -> Result<Changes> {
        let mut by_choice = BTreeMap::new();
        for (ParameterId { choice, alternative }, label) in labels {
            by_choice.entry(choice).or_insert_with(|| program.outcome_labels(choice))[alternative as usize] = label;
        }
        let (mut edited, mut checker) = (GroundProgram::default(), Labels::default());
        let replaced = by_choice.keys().copied().collect();
        for (id, labels) in by_choice {
            let mut choice = program.choices[id].clone();
            for (alternative, label) in choice.alternatives.iter_mut().zip(labels) {
                alternative.label = checker.label(&mut edited, label, choice.origin)?;
            }
            checker.choice(&mut edited, choice.alternatives, choice.exhaustive, choice.origin)?;
        }
        let evidence = evidence.into_iter().map(|(literal, span)| (literal.atom(), (literal, span))).collect();
        Ok(Changes { edited, replaced, evidence })
    }

    pub(super) fn is_empty(&self) -> bool {
        self.replaced.is_empty() && self.evidence.is_empty()
    }

    /// The parameters after the changes, if a circuit that was compiled with `old` can take them.
    pub(super) fn parameters(&self, old: &Parameters) -> Option<Parameters> {
        let mut parameters = old.clone();
        for (&choice, edited) in self.replaced.iter().zip(self.edited.choices.ids()) {
            let set = self.edited.credal_set(edited);
            (set.is_precise() || old.is_interval(choice)).then(|| parameters.set(choice, set))?;
        }
        self.evidence.values().all(|&(literal, _)| parameters.observe(literal)).then_some(parameters)
    }

    /// A copy of a problem with the changes written into its program.
    pub(super) fn apply(&self, problem: &Problem) -> Problem {
        let mut program = problem.program.clone();
        for (&id, edited) in self.replaced.iter().zip(self.edited.choices.iter()) {
            for (alternative, edited) in program.choices[id].alternatives.iter_mut().zip(&edited.alternatives) {
                alternative.label = program.labels.push(self.edited.labels[edited.label].clone());
            }
        }
        program.evidence.retain(|(literal, _)| !self.evidence.contains_key(&literal.atom()));
        program.evidence.extend(self.evidence.values());
        problem.with(program)
    }
}
