//! The states being solved, on whichever path computes their backups.

use std::sync::Arc;

use super::Method;
use super::backup::{Mdp, Nature};
use super::choice::choose;
use super::factored::Factored;
use super::objective::Accumulation;
use super::problem::Problem;
use super::sparse::violations;
use crate::base::budget::Budget;
use crate::base::error::{Error, Result};
use crate::base::id::Id;
use crate::model::{ActionId, Detail, Kind, NamedRows, Scope, State, StateId, Step, Stepper, Transition};

/// How the steps of a run are summed, and how accurately.
#[derive(Clone, Copy)]
pub struct Terms {
    pub discount: f64,
    pub horizon: Option<usize>,
    pub epsilon: f64,
}

impl Terms {
    pub fn is_episodic(self) -> bool {
        self.discount == 1.0 && self.horizon.is_none()
    }

    pub fn check(self, step: &Step) -> Result<Terms> {
        if self.is_episodic() && step.program.process.terminal.is_none() {
            return Err(Error::new("with discount 1 the rewards of this process would add up for ever")
                .help("give --horizon, lower --discount, or say where a run ends with `terminal_state :- ...`"));
        }
        Ok(self)
    }
}

pub struct Explored<'a> {
    pub step: &'a Step,
    path: Path,
    pub start: Option<Start>,
}

enum Path {
    Sparse(Box<NamedRows>),
    Factored(Box<Factored>),
}

pub struct Start {
    pub transition: Transition,
    /// The state of each of its outcomes.
    pub states: Vec<usize>,
}

impl<'a> Explored<'a> {
    pub fn new(
        step: &'a Arc<Step>,
        scope: &Scope,
        method: Method,
        terms: Terms,
        budget: &Budget,
    ) -> Result<Explored<'a>> {
        terms.check(step)?;
        if let Some(factored) = choose(step, scope, method, terms, budget)? {
            budget.statistic("method", "factored");
            return Ok(Explored::of(step, scope, Path::Factored(Box::new(factored)), budget));
        }
        let rows = NamedRows::new(step, scope, Detail { labelled: &violations(step), exact_rewards: false }, budget)?;
        Ok(Explored::of_rows(step, scope, rows, budget))
    }

    /// The states that the scope's start leads to when only some actions are tried in each.
    pub fn restricted(
        step: &'a Step,
        scope: &Scope,
        only: &(dyn Fn(&[u32]) -> Result<Vec<ActionId>> + Sync),
        budget: &Budget,
    ) -> Result<Explored<'a>> {
        let detail = Detail { labelled: &violations(step), exact_rewards: false };
        Ok(Explored::of_rows(step, scope, NamedRows::restricted(step, scope, detail, only, budget)?, budget))
    }

    fn of_rows(step: &'a Step, scope: &Scope, rows: NamedRows, budget: &Budget) -> Explored<'a> {
        budget.statistic("method", "sparse");
        Explored::of(step, scope, Path::Sparse(Box::new(rows)), budget)
    }

    fn of(step: &'a Step, scope: &Scope, path: Path, budget: &Budget) -> Explored<'a> {
        let mut explored = Explored { step, path, start: None };
        budget.statistic("states", explored.len());
        explored.start =
            (scope.start.clone()).map(|transition| Start { states: explored.outcomes(&transition), transition });
        explored
    }

    pub fn dynamics(&self) -> &dyn Mdp {
        match &self.path {
            Path::Sparse(sparse) => &sparse.rows,
            Path::Factored(factored) => &**factored,
        }
    }

    pub fn factored(&self) -> Option<&Factored> {
        if let Path::Factored(factored) = &self.path { Some(factored) } else { None }
    }

    pub fn problem<'b>(&'b self, Terms { discount, horizon, epsilon }: Terms, budget: &'b Budget) -> Problem<'b> {
        Problem { mdp: self.dynamics(), accumulation: Accumulation::new(discount, horizon), epsilon, budget }
    }

    pub fn len(&self) -> usize {
        self.dynamics().states()
    }

    pub fn state(&self, index: usize) -> State {
        match &self.path {
            Path::Sparse(sparse) => sparse.states.get(StateId::new(index)),
            Path::Factored(factored) => factored.state(index),
        }
    }

    pub fn find(&self, state: &[u32]) -> Option<usize> {
        match &self.path {
            Path::Sparse(sparse) => sparse.states.find(state).map(Id::index),
            Path::Factored(factored) => factored.find(state),
        }
    }

    /// The state of each outcome of the start, or of a step that was explored.
    pub fn outcomes(&self, transition: &Transition) -> Vec<usize> {
        let find = |&next| self.find(&transition.states.get(next)).expect("explored states lead to explored states");
        transition.row().next.iter().map(find).collect()
    }

    /// What is left to nature, in the steps and at the start.
    pub fn kind(&self) -> Kind {
        let steps = if let Path::Sparse(sparse) = &self.path { sparse.rows.kind() } else { self.step.kind() };
        let start = self.start.as_ref().map(|start| start.transition.row().shape.kind()).unwrap_or_default();
        steps | start
    }

    /// The largest lower and upper mass that a step lost to `--inconsistent normalize`, if any did.
    pub fn inconsistent(&self) -> Option<[f64; 2]> {
        let Path::Sparse(sparse) = &self.path else { return None };
        Some(sparse.rows.inconsistent()).filter(|mass| mass[1] > 0.0)
    }

    /// The lower or upper expectation of the values at the start.
    pub fn at_start(&self, values: &[f64], nature: Nature) -> Option<f64> {
        let Start { transition, states } = self.start.as_ref()?;
        Some(transition.row().shape.expect(nature.extreme(), |outcome| values[states[outcome]]) + 0.0)
    }

    pub fn stepper(&self) -> Stepper<'a> {
        Stepper::new(self.step, Detail::default())
    }

    /// The step that an available action takes from a state.
    pub fn transition(&self, stepper: &mut Stepper, state: usize, action: u32, budget: &Budget) -> Result<Transition> {
        let action = self.step.actions.get(ActionId(action));
        Ok(stepper.transition(&self.state(state), &action, budget)?.expect("the action is available"))
    }
}
