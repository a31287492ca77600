//! The step of a program, with the atoms that a goal reads.

use std::sync::Arc;

use itertools::Itertools;

use crate::api::Program;
use crate::base::budget::Budget;
use crate::base::error::{Error, Result};
use crate::base::source::{Sources, Span};
use crate::ground::program::AtomId;
use crate::ground::request::{Grounding, Request};
use crate::model::Step;
use crate::plan::state_space::StateSpace;

impl Program {
    /// The step of this program, and the ground instances of a goal's atoms, which it watches.
    pub(in crate::api) fn watching(
        &self,
        atoms: &[Span],
        sources: &mut Sources,
        budget: &Budget,
    ) -> Result<(Arc<Step>, Vec<Vec<AtomId>>)> {
        self.step_for_goal(self.ground_process(sources, request(atoms), budget)?, atoms.len(), &[], budget)
    }

    /// The same, for a grounding of [`request`] with `count` atoms, and with more atoms to watch.
    pub(in crate::api) fn step_for_goal(
        &self,
        Grounding { program, mut goals }: Grounding,
        count: usize,
        more: &[AtomId],
        budget: &Budget,
    ) -> Result<(Arc<Step>, Vec<Vec<AtomId>>)> {
        if !program.process.observations.is_empty() {
            return Err(Error::new("this needs an agent that sees the state, and the process has `observation`s")
                .note("temporal goals and learning are for fully observed processes"));
        }
        goals.truncate(count);
        let watched = goals.iter().flatten().chain(more).copied().unique().collect_vec();
        let step = self.step_of(program, &watched, budget)?;
        step.program.process.refuse_knowledge().map(|()| (step, goals))
    }
}

pub(in crate::api) fn request(atoms: &[Span]) -> Request {
    let mut request = Request::default();
    atoms.iter().for_each(|&atom| _ = request.ask(atom, true));
    request
}

/// An atom that never holds is more often a slip than what was meant.
pub fn warn_of_idle_atoms(
    spans: &[Span],
    atoms: &[Vec<AtomId>],
    space: &StateSpace,
    sources: &Sources,
    budget: &Budget,
) {
    let (rows, step) = (crate::solve::goals::rows(space), &space.step);
    let ended = rows
        .states
        .ids()
        .filter(|&state| rows.is_terminal(state))
        .flat_map(|state| step.settled(&rows.states.get(state)));
    let seen: rustc_hash::FxHashSet<AtomId> = rows.labels.iter().flatten().copied().chain(ended).collect();
    for (&span, _) in spans.iter().zip(atoms).filter(|(_, instances)| !instances.iter().any(|atom| seen.contains(atom)))
    {
        budget.warn(
            Error::warning(format!("`{}` holds in no step of the process", sources.text(span)))
                .at(span)
                .within(sources),
        );
    }
}
