//! What CPFs and conditions read, and the order in which the CPFs can be evaluated.

use super::task::{Expression, Form, PvariableId, Task};
use crate::base::error::{Error, Result};
use crate::base::graph::{Components, Csr};
use crate::base::id::IdVec;
use crate::base::source::Span;
use crate::syntax::rddl::Role;

/// Where an expression first reads something that the state does not settle.
#[derive(Clone, Copy, Default)]
struct Reads {
    action: Option<Span>,
    /// A draw, a next value or an observation.
    outcome: Option<Span>,
}

/// The pvariables that have a CPF, each after those whose CPFs it reads. Also checks what conditions read.
pub fn order(task: &Task) -> Result<Vec<PvariableId>> {
    let mut graph = Csr::default();
    for pvariable in task.pvariables.iter() {
        if pvariable.cpf.is_none() && !matches!(pvariable.role, Role::NonFluent | Role::Action) {
            return Err(Error::new(format!("`{}` has no CPF", pvariable.name.text)).at(pvariable.name.span));
        }
        graph.push(pvariable.cpf.iter().flat_map(|cpf| read_cpfs(task, cpf)).map(|(id, _)| id.0));
    }
    let components = Components::new(&graph);
    let (mut order, mut reads) = (Vec::new(), IdVec::filled(Reads::default(), task.pvariables.len()));
    for id in components.members.iter().flatten().map(|&id| PvariableId(id)) {
        let Some(cpf) = &task.pvariables[id].cpf else { continue };
        let is_mutual = |other: PvariableId| components.of[other.0 as usize] == components.of[id.0 as usize];
        if let Some(&(_, span)) = read_cpfs(task, cpf).iter().find(|&&(other, _)| is_mutual(other)) {
            let message = format!("the CPF of `{}` depends on its own result", task.pvariables[id].name.text);
            return Err(Error::new(message).label(span, "through this"));
        }
        reads[id] = Reads::of(task, cpf, &reads);
        order.push(id);
    }
    for (conditions, what, may_act) in [
        (&task.preconditions, "a precondition can depend only on the state and the action", true),
        (&task.invariants, "a state invariant can depend only on the state", false),
        (&task.terminations, "a termination condition can depend only on the state", false),
    ] {
        for Reads { action, outcome } in conditions.iter().map(|condition| Reads::of(task, condition, &reads)) {
            if let Some(span) = outcome.or(action.filter(|_| !may_act)) {
                return Err(Error::new(what).at(span));
            }
        }
    }
    Ok(order)
}

/// The pvariables whose CPFs an expression reads, and where.
fn read_cpfs(task: &Task, expression: &Expression) -> Vec<(PvariableId, Span)> {
    let mut read = Vec::new();
    expression.visit(&mut |part| {
        if let Form::Fluent { id, is_primed, .. } = part.form
            && (is_primed || matches!(task.pvariables[id].role, Role::Intermediate | Role::Observation))
        {
            read.push((id, part.span));
        }
    });
    read
}

impl Reads {
    fn of(task: &Task, expression: &Expression, of_cpfs: &IdVec<PvariableId, Reads>) -> Reads {
        let mut reads = Reads::default();
        expression.visit(&mut |part| {
            let (acts, happens) = match part.form {
                Form::Fluent { id, is_primed, .. } => match task.pvariables[id].role {
                    Role::Intermediate => (of_cpfs[id].action.is_some(), of_cpfs[id].outcome.is_some()),
                    role => (role == Role::Action, is_primed || role == Role::Observation),
                },
                _ => (false, part.is_random()),
            };
            reads.action = reads.action.or(acts.then_some(part.span));
            reads.outcome = reads.outcome.or(happens.then_some(part.span));
        });
        reads
    }
}
