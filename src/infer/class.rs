//! What the shape of a ground program's rules says about its stable models.

use crate::base::graph::{Components, Csr};
use crate::ground::program::{GroundProgram, Rule};

#[derive(Clone, Copy, Debug)]
pub struct Class {
    /// Whether an atom depends on itself through `not`.
    pub negative_loops: bool,
    pub disjunction: bool,
    pub choice_rules: bool,
    pub constraints: bool,
}

impl Class {
    pub fn of(program: &GroundProgram) -> Class {
        // Rules are nodes after the atoms. The heads of a disjunction stand or fall together, so it links them.
        let atoms = program.names.len() as u32;
        let edges = program.rules.iter().zip(atoms..).flat_map(|(rule, node)| {
            let linked = rule.head.iter().filter(|_| is_disjunctive(rule)).copied();
            let read = rule.body.iter().map(|literal| literal.atom()).chain(linked);
            rule.head.iter().map(move |head| (head.0, node)).chain(read.map(move |atom| (node, atom.0)))
        });
        let component = Components::new(&Csr::group(atoms as usize + program.rules.len(), edges)).of;
        let negates_itself = |(rule, &own): (&Rule, &u32)| {
            rule.body.iter().any(|literal| !literal.is_positive() && component[literal.atom().0 as usize] == own)
        };
        Class {
            negative_loops: program.rules.iter().zip(&component[atoms as usize..]).any(negates_itself),
            disjunction: program.rules.iter().any(is_disjunctive),
            choice_rules: program.rules.iter().any(|rule| rule.is_choice),
            constraints: program.rules.iter().any(is_constraint),
        }
    }

    /// Whether no total choice can have two stable models.
    pub fn is_stratified(self) -> bool {
        !(self.negative_loops || self.disjunction || self.choice_rules)
    }

    /// Whether every total choice is sure to have a stable model.
    pub fn is_surely_consistent(self) -> bool {
        !(self.negative_loops || self.constraints)
    }
}

fn is_disjunctive(rule: &Rule) -> bool {
    rule.head.len() > 1 && !rule.is_choice
}

pub fn is_constraint(rule: &Rule) -> bool {
    rule.head.is_empty() && !rule.is_choice
}
