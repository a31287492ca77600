//! `after(Action, Formula)`: what the agent knows to hold once it has acted.

use super::signature::{Role, Signature};
use super::{Declaration, no_action};
use crate::base::error::Result;
use crate::base::formula::Formula;
use crate::base::term::TermId;
use crate::ground::process::Knowledge;
use crate::ground::program::{AtomId, GroundProgram};

pub fn read(program: &GroundProgram, signature: &Signature, declaration: &Declaration) -> Result<Knowledge> {
    let origin = declaration.origin;
    let Some((_, &[action, known])) = program.terms.parts(declaration.term) else { unreachable!("it is after/2") };
    let is_action = |&atom: &AtomId| matches!(signature.role(atom), Some((Role::Action | Role::ActionFluent, _)));
    let action = program
        .find_atom(action)
        .filter(is_action)
        .ok_or_else(|| no_action(program, &program.terms.brief(action)).at(origin))?;
    let formula = formula(program, signature, known).map_err(|error| {
        error.at(origin).note("the formula of `after` joins fluents by `and`, `or`, `neg`, `implies` and `iff`")
    })?;
    Ok(Knowledge { action, text: program.terms.show(known), formula, origin })
}

/// Reads a term as a formula over next-state atoms. A fluent may have the time argument 1, or none.
fn formula(program: &GroundProgram, signature: &Signature, term: TermId) -> Result<Formula<AtomId>> {
    if let Some(instance) = signature.instance(term) {
        return Ok(Formula::Atom(instance.next));
    }
    if let Some(atom) = program.find_atom(term).filter(|&atom| matches!(signature.role(atom), Some((Role::Next, _)))) {
        return Ok(Formula::Atom(atom));
    }
    let part = |&term: &TermId| formula(program, signature, term);
    Ok(match program.terms.parts(term) {
        Some(("true", [])) => Formula::TRUE,
        Some(("false" | "fail", [])) => Formula::FALSE,
        Some(("neg" | "not" | "\\+", [inner])) => !part(inner)?,
        Some(("and" | "," | "&" | "", parts @ [_, ..])) => Formula::And(parts.iter().map(part).collect::<Result<_>>()?),
        Some(("or" | ";" | "|", parts @ [_, ..])) => Formula::Or(parts.iter().map(part).collect::<Result<_>>()?),
        Some(("implies" | "->", [premise, conclusion])) => Formula::Or(vec![!part(premise)?, part(conclusion)?]),
        Some(("iff" | "<->", [left, right])) => Formula::Iff(Box::new([part(left)?, part(right)?])),
        _ => return Err(signature.no_fluent(program, term)),
    })
}
