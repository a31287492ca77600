//! The policy that makes a temporal goal most likely, within the hard norms.

use std::sync::Arc;

use super::chain::PolicyChain;
use super::rewards::allowed_actions;
use super::{Objective, ObservableModel, SolverSettings};
use crate::base::budget::Budget;
use crate::base::enclosure::Enclosure;
use crate::base::error::{Error, Result};
use crate::base::id::Id;
use crate::base::source::Sources;
use crate::ground::program::AtomId;
use crate::model::{NamedRows, StateId};
use crate::plan::objective::Accumulation;
use crate::plan::problem::Keep;
use crate::plan::state_space::StateSpace;
use crate::policy::Memory;
use crate::policy::table::{Atoms, Decision};
use crate::temporal::file::{self, NamedEntry};
use crate::temporal::{self, Controller, Coverage, Goal, Monitor, Process, ensured};

pub struct GoalOptimum {
    pub space: Arc<StateSpace>,
    pub goal: Arc<Monitor>,
    pub violations: Accumulation,
    pub epsilon: f64,
    pub solution: temporal::Solution,
}

impl GoalOptimum {
    pub fn new(
        model: &ObservableModel,
        goal: &Arc<Monitor>,
        violations: Accumulation,
        SolverSettings { criterion, epsilon, keep, .. }: SolverSettings,
        budget: &Budget,
    ) -> Result<GoalOptimum> {
        let space = model.rows(budget)?;
        let allowed = allowed_actions(&space, violations, budget)?;
        let coverage = Coverage { all_states: model.scope.all, after_verdict: keep != Keep::Nothing };
        let solve =
            |process: Process| temporal::solve(process, allowed.first(), goal, criterion, coverage, epsilon, budget);
        let solution = with_process(&space, solve)?;
        Ok(GoalOptimum { space, goal: goal.clone(), violations, epsilon, solution })
    }

    pub fn rows(&self) -> &NamedRows {
        rows_of(&self.space)
    }

    pub fn objective(&self) -> Objective {
        Objective::Temporal { goal: self.goal.clone(), violations: self.violations }
    }

    /// The widest that the bounds on any probability are.
    pub fn error(&self) -> f64 {
        let all = self.solution.entries.iter().map(|entry| entry.value).chain(self.solution.start);
        all.map(Enclosure::width).fold(0.0, f64::max)
    }

    pub fn controller(&self) -> Controller {
        let (step, states) = (self.space.step.clone(), self.rows().states.clone());
        Controller::new(step, states, self.goal.clone(), &self.solution.entries, Default::default())
    }

    pub fn chain(&self, budget: &Budget) -> Result<PolicyChain> {
        PolicyChain::new(self.space.clone(), &self.controller(), None, self.space.start.is_none(), budget)
    }

    /// Warns of each atom of the goal that holds in no step, since that is more often a slip than what was meant.
    pub fn warn_of_idle_atoms(&self, goal: &Goal, instances: &[Vec<AtomId>], sources: &Sources, budget: &Budget) {
        let (rows, step) = (self.rows(), &self.space.step);
        let ended = rows.state_ids().filter(|&state| rows.is_terminal(state));
        let settled = ended.flat_map(|state| step.settled(&rows.states.get(state)));
        let seen: rustc_hash::FxHashSet<AtomId> = rows.labels.iter().flatten().copied().chain(settled).collect();
        for (&span, _) in
            goal.atoms.iter().zip(instances).filter(|(_, atoms)| !atoms.iter().any(|it| seen.contains(it)))
        {
            let warning = Error::warning(format!("`{}` holds in no step of the process", sources.text(span)));
            budget.warn(warning.at(span).within(sources));
        }
    }

    pub fn named_entries(&self) -> Vec<NamedEntry> {
        file::named(&self.space.step, &self.rows().states, &self.solution.entries, ensured)
    }
}

pub fn rows_of(space: &StateSpace) -> &NamedRows {
    space.rows().expect("a temporal goal is solved on sparse rows")
}

/// Calls `job` with the process of a space of sparse rows.
pub fn with_process<T>(space: &StateSpace, job: impl FnOnce(Process) -> T) -> T {
    let terminal_label = &|state: StateId| space.step.settled(&space.state(state.index()));
    job(Process { rows: rows_of(space), weights: None, terminal_label })
}

/// Entries as a result shows them, for an automaton of so many states.
pub fn decisions(entries: Vec<NamedEntry>, memories: usize) -> Vec<Decision> {
    let shown = |NamedEntry { mut decision, automaton_state }| {
        add_automaton_state(&mut decision.memory, Memory(automaton_state), memories);
        decision
    };
    entries.into_iter().map(shown).collect()
}

/// A result shows the state of an automaton that has several as `stage(N)`, beside the memory of the norms' monitors.
pub(super) fn add_automaton_state(atoms: &mut Atoms, memory: Memory, memories: usize) {
    if memories > 1 {
        atoms.push(format!("stage({})", memory.0).into());
        atoms.sort();
    }
}
