//! From a program and the usual options to its step, for every command on processes.

use std::sync::Arc;

use super::Program;
use crate::base::budget::Budget;
use crate::base::error::{Error, Result};
use crate::base::formula::Formula;
use crate::base::source::{Sources, Span};
use crate::ground::program::{AtomId, GroundProgram};
use crate::ground::request::{Grounding, Request};
use crate::model::{Scope, Space, Step, Transition, idle_actions};
use crate::syntax::formula;

impl Program {
    /// The step of this program.
    pub(super) fn step(&self, sources: &mut Sources, budget: &Budget) -> Result<Arc<Step>> {
        let grounding = self.ground_process(sources, Request::default(), budget)?;
        self.step_of(grounding.program, &[], budget)
    }

    /// Grounds all that a step needs, and the goals of a request.
    pub(super) fn ground_process(&self, sources: &mut Sources, request: Request, budget: &Budget) -> Result<Grounding> {
        let grounding = self.ground(sources, &Request { step: true, ..request }, budget)?;
        let process = &grounding.program.process;
        if process.fluents.is_empty() && process.actions.is_empty() && process.action_fluents.is_empty() {
            return Err(Error::new("this program is not a decision process: it declares no fluent and no action")
                .help("declare them with `state_fluent(...)` and `action(...)`, or ask `credal query`"));
        }
        if let Some(&(_, span)) = grounding.program.evidence.first() {
            return Err(Error::new("a decision process cannot have `evidence`")
                .at(span)
                .help("`initially` or --state gives the start, and a constraint limits the actions"));
        }
        Ok(grounding)
    }

    /// The step for commands that seek or follow a policy. Joint actions that act alike are one there.
    pub(super) fn planning_step(
        &self,
        mut program: GroundProgram,
        watched: &[AtomId],
        budget: &Budget,
    ) -> Result<Arc<Step>> {
        // The policy files and the histories of a partially observable process number and name every action.
        if program.process.joint_actions.is_some() && program.process.observations.is_empty() {
            program.process.idle_actions = idle_actions(&program, watched);
        }
        self.step_of(program, watched, budget)
    }

    /// The step of a ground process, under this program's settings, with more atoms to watch.
    pub(super) fn step_of(&self, program: GroundProgram, watched: &[AtomId], budget: &Budget) -> Result<Arc<Step>> {
        Step::new(program, watched, self.settings.engine, self.settings.inconsistent, budget).map(Arc::new)
    }
}

/// Refuses a formula about states that reads more than the state. The step watches its atoms.
pub(super) fn check_about_states(step: &Step, formula: &Formula<AtomId>, span: Span) -> Result<()> {
    formula.atoms().into_iter().find(|&&atom| !step.is_settled(atom)).map_or(Ok(()), |&atom| {
        Err(Error::new(format!("a state alone does not settle `{}`", step.program.show(atom)))
            .at(span)
            .help("use fluents, written without their time argument, and atoms that only fluents matter to"))
    })
}

/// The state or the joint action that an option names.
pub(super) fn assignment(space: &Space, sources: &mut Sources, flag: &str, text: &str) -> Result<Vec<u32>> {
    let whole = formula::option(sources, flag, text);
    assignment_of(space, sources, &formula::atoms(sources, whole)?, whole)
}

/// The state or the joint action that has these atoms, which lie within `whole`.
pub(super) fn assignment_of(space: &Space, sources: &Sources, atoms: &[Span], whole: Span) -> Result<Vec<u32>> {
    for &atom in atoms {
        space.find(sources.text(atom)).map_err(|error| error.at(atom))?;
    }
    let names: Vec<&str> = atoms.iter().map(|&atom| sources.text(atom)).collect();
    space.parse(&names).map_err(|error| error.at(whole))
}

/// The start and the states to solve, under `--state` and `--all-states`.
pub(super) fn scope(
    step: &Step,
    sources: &mut Sources,
    state: Option<&str>,
    all: bool,
    budget: &Budget,
) -> Result<Scope> {
    Ok(match state {
        Some(text) => {
            let state = assignment(&step.states, sources, "--state", text)?;
            Scope { start: Some(Transition::certain(step, &state)), all }
        }
        None => Scope { start: step.start(budget)?, all: all || step.program.process.initially.is_none() },
    })
}

/// The start of a command that cannot do without one: `--state`, or else the program's own.
pub(super) fn start(step: &Step, sources: &mut Sources, state: Option<&str>, budget: &Budget) -> Result<Transition> {
    scope(step, sources, state, false, budget)?.require_start().cloned()
}
