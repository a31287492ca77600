//! What the rules of a decision process may derive and read.

use super::signature::{Role, Signature};
use crate::base::error::{Error, Result};
use crate::base::graph::{Csr, reachable};
use crate::base::id::Id;
use crate::base::source::Span;
use crate::ground::program::{AtomId, GroundProgram};

/// The error for a clause whose head is a fluent's current value or an action.
pub fn derives_open_atom(program: &GroundProgram, atom: AtomId, clause: Span) -> Error {
    let name = program.show(atom);
    let mut instances = program.process.instances();
    match instances.find(|instance| instance.now == atom) {
        Some(instance) => {
            let (next, initially) = (program.show(instance.next), program.show(instance.initially));
            Error::new(format!("this clause derives `{name}`, but the state fixes a fluent's current value"))
                .at(clause)
                .help(format!("derive `{next}` for the next state, or `{initially}` for the start"))
        }
        None => Error::new(format!("this clause derives the action `{name}`, but the agent chooses its actions"))
            .at(clause)
            .help(format!("to force it where a condition holds, write `:- Condition, not {name}.`")),
    }
}

pub(super) fn open_atoms(program: &GroundProgram, signature: &Signature) -> Result<()> {
    for rule in program.rules.iter() {
        for &atom in &rule.head {
            if let Some((role, declared)) = signature.role(atom).filter(|&(role, _)| role != Role::Next) {
                let error = derives_open_atom(program, atom, rule.origin.unwrap_or(declared));
                let what = if role == Role::Now { "the fluent is declared here" } else { "declared here" };
                return Err(if rule.origin.is_some() { error.label(declared, what) } else { error });
            }
        }
    }
    Ok(())
}

/// The start cannot depend on a step, and whether a state is terminal depends on that state alone.
pub(super) fn dependencies(program: &GroundProgram, terminal: Option<Span>) -> Result<()> {
    let process = &program.process;
    if process.initially.is_none() && terminal.is_none() {
        return Ok(());
    }
    let reads = dependency_graph(program);
    let actions = process.actions.iter().chain(&process.action_fluents).copied();
    let mut of_step = actions.chain(process.instances().map(|instance| instance.next));
    if let Some(origin) = process.initially {
        let read = reachable(&reads, process.instances().map(|instance| instance.initially.0));
        if let Some(atom) =
            of_step.clone().chain(process.instances().map(|one| one.now)).find(|atom| read[atom.index()])
        {
            let error = Error::new(format!("`initially` depends on `{}`, which belongs to a step", program.show(atom)));
            return Err(error.at(origin).help("to relate fluents at the start, read `initially(Fluent)` in the body"));
        }
    }
    if let (Some(origin), Some(atom)) = (terminal, process.terminal) {
        let read = reachable(&reads, [atom.0]);
        let help = "record what ends the run in a fluent, as in `done(1) :- ...` and `terminal_state :- done(0).`";
        let refuse = |what| Err(Error::new(format!("`terminal_state` depends on {what}")).at(origin).help(help));
        if let Some(atom) = of_step.find(|atom| read[atom.index()]) {
            return refuse(format!("`{}`, which is not part of the current state", program.show(atom)));
        }
        let mut alternatives = program.choices.iter().flat_map(|choice| &choice.alternatives);
        if let Some(drawn) = alternatives.find(|alternative| read[alternative.atom.index()]) {
            return refuse(format!("chance, through `{}`", program.terms.show(drawn.head)));
        }
    }
    Ok(())
}

/// A graph from each atom to the rules that derive it, which follow the atoms, and from there to their bodies.
pub(super) fn dependency_graph(program: &GroundProgram) -> Csr<u32> {
    let atoms = program.names.len();
    let edges = program.rules.entries().flat_map(|(id, rule)| {
        let node = atoms as u32 + id.0;
        let heads = rule.head.iter().map(move |atom| (atom.0, node));
        heads.chain(rule.body.iter().map(move |literal| (node, literal.atom().0)))
    });
    Csr::group(atoms + program.rules.len(), edges)
}
