//! What the shape of a ground program's rules says about the number of its stable models.

use super::{Dependencies, is_constraint, is_disjunctive};
use crate::ground::program::GroundProgram;

#[derive(Clone, Copy, Debug)]
pub struct Class {
    /// Whether an atom depends on itself through `not`.
    pub negative_loops: bool,
    /// Whether it does so through an odd number of negations.
    odd_cycles: bool,
    pub disjunction: bool,
    pub choice_rules: bool,
    pub constraints: bool,
}

impl Class {
    pub fn of(program: &GroundProgram) -> Class {
        let rules = &program.rules;
        let has_negation = rules.iter().flat_map(|rule| &rule.body).any(|literal| !literal.is_positive());
        let dependencies = has_negation.then(|| Dependencies::new(program.names.len(), rules));
        Class {
            negative_loops: dependencies.iter().any(|found| rules.iter().any(|rule| found.negates_itself(rule))),
            odd_cycles: dependencies.is_some_and(|found| found.on_odd_cycles().next().is_some()),
            disjunction: rules.iter().any(is_disjunctive),
            choice_rules: rules.iter().any(|rule| rule.is_choice),
            constraints: rules.iter().any(is_constraint),
        }
    }

    /// Whether no total choice can have two stable models.
    pub fn is_stratified(self) -> bool {
        !(self.negative_loops || self.disjunction || self.choice_rules)
    }

    /// Whether there is neither a constraint nor a loop through negation. That proves consistency
    /// without counting negations, so `enumerate`, the reference for that count, can rely on it.
    pub fn is_plainly_consistent(self) -> bool {
        !(self.negative_loops || self.constraints)
    }
}

/// Whether the shape of the rules leaves room for a total choice without a stable model.
pub fn may_be_inconsistent(program: &GroundProgram) -> bool {
    let class = Class::of(program);
    class.constraints || class.odd_cycles
}
