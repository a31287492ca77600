//! A policy with a temporal goal: its induced chain, the goal's probability in it, and its norms.

use super::norms::{Audit, NormReport};
use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::base::id::Id;
use crate::model::{ActionId, Extreme, NamedRows, StateId};
use crate::plan::objective::Accumulation;
use crate::plan::state_space::StateSpace;
use crate::policy::Policy;
use crate::policy::chain::{Explicit, InducedChain};
use crate::policy::given::unavailable;
use crate::policy::names::Namer;
use crate::temporal::{self, Monitor, Probabilities, Process};

pub fn rows(space: &StateSpace) -> &NamedRows {
    space.rows().expect("a temporal goal is solved on sparse rows")
}

/// Calls `job` with the process of a space.
pub fn with_process<T>(space: &StateSpace, job: impl FnOnce(Process) -> T) -> T {
    let terminal_label = &|state: StateId| space.step.settled(&space.state(state.index()));
    job(Process { rows: rows(space), weights: None, terminal_label })
}

/// The chain of a policy that may have memory.
pub struct GoalChain<'a> {
    space: &'a StateSpace,
    pub chain: InducedChain,
    /// So many of its first states are those of the space, with the initial memory.
    roots: usize,
}

impl<'a> GoalChain<'a> {
    /// The part that the start leads to, and with `all_states` the part that any state does.
    pub fn new(space: &'a StateSpace, policy: &dyn Policy, all_states: bool, budget: &Budget) -> Result<GoalChain<'a>> {
        let (roots, state) = (if all_states { space.len() } else { 0 }, &|state: StateId| space.state(state.index()));
        let unavailable = &|at, action| unavailable(&space.step, &state(at), action);
        let pairs = (0..roots).map(|root| (StateId::new(root), policy.initial_memory()));
        let chain =
            InducedChain::product(Explicit { rows: rows(space), state, unavailable }, policy, pairs, None, budget)?;
        Ok(GoalChain { space, chain, roots })
    }

    /// Calls `job` with the chain as a process.
    pub fn with_process<T>(&self, job: impl FnOnce(Process) -> Result<T>) -> Result<T> {
        let (rows, weights) = self.chain.rows()?.expect("a product has rows");
        let terminal_label = &|state: StateId| self.space.step.settled(&self.state(state.index()));
        job(Process { rows: &rows, weights: weights.as_deref(), terminal_label })
    }

    pub fn probabilities(
        &self,
        goal: &Monitor,
        nature: Extreme,
        epsilon: f64,
        budget: &Budget,
    ) -> Result<Probabilities> {
        let roots: Vec<StateId> = (0..self.roots).map(StateId::new).collect();
        self.with_process(|process| temporal::probability(process, goal, &roots, nature, epsilon, budget))
    }

    fn state(&self, index: usize) -> crate::model::State {
        self.space.state(self.chain.origin(index).0.index())
    }
}

/// Fills in how the policy of a chain fares with each norm.
pub fn measure_norms(
    (space, chain): (&StateSpace, &InducedChain),
    (discount, error): (f64, f64),
    reports: &mut [NormReport],
    budget: &Budget,
) -> Result<()> {
    let (evaluator, namer) =
        (chain.evaluator(Accumulation::new(discount, None), error, budget), Namer::new(&space.step));
    let name = &|state, action: ActionId| namer.name_move(&space.state(chain.origin(state).0.index()), action.0);
    Audit { evaluator, error, sweeps: 0, name }.measure(reports)
}
