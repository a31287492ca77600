//! The numbered states of a process, as sparse rows or in factored form.

use std::sync::Arc;

use super::Method;
use super::backup::{Mdp, Nature};
use super::factored::Factored;
use super::method::choose;
use super::objective::Accumulation;
use super::problem::ValueFunction;
use super::sparse::violations;
use crate::base::budget::Budget;
use crate::base::enclosure::{Enclosure, Estimate};
use crate::base::error::Result;
use crate::base::id::Id;
use crate::ground::program::AtomId;
use crate::model::{
    ActionId, Detail, Kind, NamedRows, Restriction, Rows, Scope, Shape, State, StateId, Step, Stepper, Transition,
};

pub struct StateSpace {
    pub step: Arc<Step>,
    form: Form,
    pub start: Option<Start>,
}

enum Form {
    Sparse(Box<NamedRows>),
    Factored(Box<Factored>),
}

/// The initial distribution, in which nature may have a say.
#[derive(Clone)]
pub struct Start {
    pub shape: Shape,
    /// The state of each of its outcomes.
    pub states: Vec<usize>,
    /// A bound on the relative error of its masses.
    rounding: f64,
}

impl Start {
    pub fn of_rows(rows: &Rows) -> Option<Start> {
        let row = rows.start()?;
        let states = row.next.iter().map(|state| state.index()).collect();
        Some(Start { shape: row.shape.clone(), states, rounding: rows.rounding().mass })
    }

    /// The lower or upper expectation of the states' values.
    pub fn value(&self, found: &ValueFunction, nature: Nature) -> Estimate {
        let value = self.expect(nature, |state| found.values[state]);
        Estimate { value: value.midpoint(), bounds: value.widened(found.error) }
    }

    /// The same for values that are taken as exact.
    pub fn expect(&self, nature: Nature, value: impl Fn(usize) -> f64) -> Enclosure {
        if let [only] = self.states[..] {
            return Enclosure::exact(value(only));
        }
        let size = self.states.iter().map(|&state| value(state).abs()).fold(0.0, f64::max);
        let error = (self.rounding + (self.states.len() + 2) as f64 * f64::EPSILON) * size;
        Enclosure::around(self.shape.expect(nature.extreme(), |outcome| value(self.states[outcome])), error)
    }
}

impl StateSpace {
    /// The states in scope, in the form that `method` asks for or that suits the accumulation.
    pub fn new(
        step: &Arc<Step>,
        scope: &Scope,
        method: Method,
        accumulation: Accumulation,
        budget: &Budget,
    ) -> Result<StateSpace> {
        match choose(step, scope, method, accumulation, budget)? {
            Some(factored) => Ok(StateSpace::of(step, scope, Form::Factored(Box::new(factored)), budget)),
            None => StateSpace::sparse(step, scope, &[], None, budget),
        }
    }

    /// The states in scope as sparse rows, whose labels record the violations and these atoms. With `only`, just some
    /// actions are tried in each state.
    pub fn sparse(
        step: &Arc<Step>,
        scope: &Scope,
        labelled: &[AtomId],
        only: Option<Restriction>,
        budget: &Budget,
    ) -> Result<StateSpace> {
        let mut labelled = [labelled, &violations(step)].concat();
        labelled.sort_unstable();
        labelled.dedup();
        let detail = Detail { labelled: &labelled, exact_rewards: false };
        let rows = match only {
            Some(only) => NamedRows::restricted(step, scope, detail, only, budget)?,
            None => NamedRows::new(step, scope, detail, budget)?,
        };
        Ok(StateSpace::of(step, scope, Form::Sparse(Box::new(rows)), budget))
    }

    fn of(step: &Arc<Step>, scope: &Scope, form: Form, budget: &Budget) -> StateSpace {
        let mut space = StateSpace { step: step.clone(), form, start: None };
        budget.statistic("method", if space.rows().is_some() { "sparse" } else { "factored" });
        budget.statistic("states", space.len());
        space.start = scope.start.as_ref().map(|start| Start {
            shape: start.row().shape.clone(),
            states: space.outcomes(start),
            rounding: start.rounding().mass,
        });
        space
    }

    pub fn mdp(&self) -> &dyn Mdp {
        match &self.form {
            Form::Sparse(sparse) => &sparse.rows,
            Form::Factored(factored) => &**factored,
        }
    }

    pub fn rows(&self) -> Option<&NamedRows> {
        if let Form::Sparse(rows) = &self.form { Some(rows) } else { None }
    }

    pub fn factored(&self) -> Option<&Factored> {
        if let Form::Factored(factored) = &self.form { Some(factored) } else { None }
    }

    pub fn len(&self) -> usize {
        self.mdp().states()
    }

    pub fn state(&self, index: usize) -> State {
        match &self.form {
            Form::Sparse(sparse) => sparse.states.get(StateId::new(index)),
            Form::Factored(factored) => factored.state(index),
        }
    }

    pub fn find(&self, state: &[u32]) -> Option<usize> {
        match &self.form {
            Form::Sparse(sparse) => sparse.states.find(state).map(Id::index),
            Form::Factored(factored) => factored.find(state),
        }
    }

    /// The state of each outcome of the start, or of a step that was explored.
    pub fn outcomes(&self, transition: &Transition) -> Vec<usize> {
        let find = |&next| self.find(&transition.states.get(next)).expect("explored states lead to explored states");
        transition.row().next.iter().map(find).collect()
    }

    /// What is left to nature, in the steps and at the start.
    pub fn kind(&self) -> Kind {
        let steps = self.rows().map_or_else(|| self.step.kind(), |rows| rows.kind());
        steps | self.start.as_ref().map(|start| start.shape.kind()).unwrap_or_default()
    }

    /// The largest lower and upper mass that a step lost to `--inconsistent normalize`, if any did.
    pub fn inconsistent(&self) -> Option<[f64; 2]> {
        Some(self.rows()?.inconsistent()).filter(|mass| mass[1] > 0.0)
    }

    pub fn stepper(&self) -> Stepper<'_> {
        Stepper::new(&self.step, Detail::default())
    }

    /// The step that an available action takes from a state.
    pub fn transition(&self, stepper: &mut Stepper, state: usize, action: u32, budget: &Budget) -> Result<Transition> {
        let action = self.step.actions.get(ActionId(action));
        Ok(stepper.transition(&self.state(state), &action, budget)?.expect("the action is available"))
    }
}
