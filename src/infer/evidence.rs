//! Finding the evidence that makes a question impossible.

use super::shrink::minimal_core;
use crate::base::budget::Budget;
use crate::base::error::{Error, Result};
use crate::base::source::Span;
use crate::enumerate::StableModels;
use crate::ground::program::{AtomId, GroundProgram, Literal, Rule, WeightBody};

/// The most places that the message marks.
const MOST_SHOWN: usize = 8;

/// The error for a question that has no answer. `given` is its own condition, beside the program's evidence.
pub fn impossible_evidence(program: &GroundProgram, given: Option<Span>, budget: &Budget) -> Result<Error> {
    let rules = free_choices(program);
    let mut models = StableModels::new(program.rules.iter().chain(&rules), [], budget)?;
    let evidence: Vec<Literal> = program.evidence.iter().map(|&(literal, _)| literal).collect();
    let cause = "it holds in no stable model of any total choice that has positive probability";
    let Some(core) = minimal_core(program, &mut models, &[], &evidence)? else {
        let beside = if evidence.is_empty() { "" } else { " beside the program's evidence" };
        let error = Error::new(format!("the evidence is impossible: this condition cannot hold{beside}"));
        return Ok(given.into_iter().fold(error, Error::at).note(cause));
    };
    let mut error = match core.len() {
        0 => return Ok(Error::new("no total choice has a stable model, so there is nothing to condition on")),
        1 => Error::new("the evidence is impossible"),
        count => Error::new(format!("the evidence is impossible: these {count} observations cannot hold together")),
    };
    let marked = core.iter().filter_map(|literal| program.evidence.iter().find(|(stated, _)| stated == literal));
    for &(literal, span) in marked.take(MOST_SHOWN) {
        error = error.label(span, format!("{} is {}", program.show(literal.atom()), literal.is_positive()));
    }
    Ok(error.note(cause))
}

/// Whether some total choice that can have positive probability has a stable model.
pub fn has_model(program: &GroundProgram, budget: &Budget) -> Result<bool> {
    StableModels::new(program.rules.iter().chain(&free_choices(program)), [], budget)?.exist(&[])
}

/// Rules whose stable models are the total choices that can have positive probability.
fn free_choices(program: &GroundProgram) -> Vec<Rule> {
    let mut rules = Vec::new();
    for (id, choice) in program.choices.entries() {
        let possible = program.possible_outcomes(id);
        let drawable = choice.alternatives.iter().zip(&possible).filter(|&(_, &possible)| possible);
        let atoms: Vec<AtomId> = drawable.map(|(alternative, _)| alternative.atom).collect();
        rules.push(Rule { is_choice: true, ..Rule::new(atoms.iter().copied(), [], None) });
        if atoms.len() > 1 {
            let weight_body = Some(Box::new(WeightBody { bound: 2, weights: vec![1; atoms.len()] }));
            rules.push(Rule { weight_body, ..Rule::new([], atoms.iter().map(|&atom| atom.into()), None) });
        }
        if possible.last() == Some(&false) {
            rules.push(Rule::new([], atoms.iter().map(|&atom| Literal::new(atom, false)), None));
        }
    }
    rules
}
