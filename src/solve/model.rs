//! A process that is ready to be solved. Its states are listed when they are first needed, and only once.

use std::sync::{Arc, Mutex};

use super::chain::PolicyChain;
use super::norms::{NormReport, declared};
use crate::base::budget::Budget;
use crate::base::error::{ErrorKind, Result};
use crate::ground::program::AtomId;
use crate::model::{Scope, Step};
use crate::plan::Method;
use crate::plan::method::admit_rows;
use crate::plan::objective::Accumulation;
use crate::plan::state_space::StateSpace;
use crate::policy::Policy;
use crate::pomdp::load::LoadedPomdp;

pub enum Model {
    Observable(Box<ObservableModel>),
    PartiallyObservable(Arc<LoadedPomdp>),
}

impl Model {
    /// Each norm's name and kind, with nothing measured.
    pub fn norms(&self) -> Vec<NormReport> {
        match self {
            Model::Observable(model) => declared(&model.step),
            Model::PartiallyObservable(model) => {
                let norms = model.pomdp.names.norms.iter();
                norms.map(|norm| NormReport::new(norm.name.clone(), norm.sanction, norm.priority)).collect()
            }
        }
    }

    pub fn has_terminal_states(&self) -> bool {
        match self {
            Model::Observable(model) => model.step.program.process.terminal.is_some(),
            Model::PartiallyObservable(model) => model.pomdp.has_terminal_states(),
        }
    }

    /// Refuses a total reward if no run can end.
    pub fn accumulation(&self, discount: f64, horizon: Option<usize>) -> Result<Accumulation> {
        match self {
            Model::Observable(_) => Accumulation::new(discount, horizon).require_finite(self.has_terminal_states()),
            Model::PartiallyObservable(model) => model.pomdp.accumulation(discount, horizon),
        }
    }
}

/// A process whose agent sees the state.
pub struct ObservableModel {
    pub step: Arc<Step>,
    pub scope: Scope,
    /// The atoms that labels record beside the violations: those that a goal or a policy's automaton reads.
    labelled: Vec<AtomId>,
    /// The states in scope, in each form that has been built.
    explored: Arc<Mutex<Vec<Arc<StateSpace>>>>,
}

impl ObservableModel {
    pub fn new(step: Arc<Step>, scope: Scope, labelled: Vec<AtomId>) -> ObservableModel {
        ObservableModel { step, scope, labelled, explored: Arc::default() }
    }

    /// The same process, but only what its start leads to, unless its states are listed already.
    pub fn reachable_part(&self) -> ObservableModel {
        // The states of a part must not pass for those of the whole.
        let copy = || Arc::new(Mutex::new(self.explored.lock().expect("no thread panics").clone()));
        let explored = if self.scope.all { copy() } else { self.explored.clone() };
        let scope = Scope { all: false, ..self.scope.clone() };
        ObservableModel { step: self.step.clone(), scope, labelled: self.labelled.clone(), explored }
    }

    /// The states in scope, in the form that `method` asks for or that suits the accumulation.
    pub fn states(&self, method: Method, accumulation: Accumulation, budget: &Budget) -> Result<Arc<StateSpace>> {
        let suits = |space: &StateSpace| match (method, space.rows()) {
            (Method::Auto, None) => !accumulation.is_total(),
            (Method::Auto | Method::Sparse, rows) => rows.is_some(),
            (Method::Factored, rows) => rows.is_none(),
        };
        self.explore(suits, || StateSpace::new(&self.step, &self.scope, method, accumulation, budget))
    }

    /// The states in scope as sparse rows, with the labelled atoms.
    pub fn rows(&self, budget: &Budget) -> Result<Arc<StateSpace>> {
        self.explore(
            |space| space.rows().is_some() && self.labelled.is_empty(),
            || {
                admit_rows(&self.step, &self.scope, budget)?;
                StateSpace::sparse(&self.step, &self.scope, &self.labelled, None, budget)
            },
        )
    }

    fn explore(
        &self,
        suits: impl Fn(&StateSpace) -> bool,
        build: impl FnOnce() -> Result<StateSpace>,
    ) -> Result<Arc<StateSpace>> {
        let explored = || self.explored.lock().expect("no thread panics");
        if let Some(known) = explored().iter().find(|space| suits(space)) {
            return Ok(known.clone());
        }
        let space = Arc::new(build()?);
        explored().push(space.clone());
        Ok(space)
    }

    /// The chain of a policy over the states in scope. If the policy does not cover them, or they are too many, it is
    /// over those that the policy reaches from the start, unless `all_states` insists.
    pub fn induce(
        &self,
        policy: &dyn Policy,
        method: Method,
        accumulation: Accumulation,
        all_states: bool,
        budget: &Budget,
    ) -> Result<PolicyChain> {
        let horizon = accumulation.horizon();
        if !policy.is_memoryless() {
            return self.induce_reachable(policy, horizon, all_states, budget);
        }
        let cover = |space| PolicyChain::new(space, policy, horizon, false, budget);
        let gap = match self.states(method, accumulation, budget).map(cover) {
            Ok(Ok(chain)) => return Ok(chain),
            Err(fault) if fault.kind() != ErrorKind::Limit || method == Method::Factored => return Err(fault),
            Ok(Err(gap)) | Err(gap) => gap,
        };
        if all_states || self.scope.start.is_none() {
            return Err(gap);
        }
        let reached = self.induce_reachable(policy, horizon, false, budget);
        reached.map_err(|error| if error.kind() == ErrorKind::Limit { gap } else { error })
    }

    /// The chain of a policy over sparse rows of its own actions. Its runs begin at the start, and in every state if
    /// there is no start or `all_states` asks for that.
    pub fn induce_reachable(
        &self,
        policy: &dyn Policy,
        horizon: Option<usize>,
        all_states: bool,
        budget: &Budget,
    ) -> Result<PolicyChain> {
        let scope = Scope { all: all_states || self.scope.start.is_none(), ..self.scope.clone() };
        let space = StateSpace::sparse(&self.step, &scope, &self.labelled, Some(&*policy.support(horizon)), budget)?;
        PolicyChain::new(Arc::new(space), policy, horizon, scope.all, budget)
    }
}
