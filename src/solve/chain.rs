//! The chain of a policy in a fully observed process, and its values for any objective.

use std::sync::Arc;

use itertools::Itertools;

use super::Objective;
use crate::base::budget::Budget;
use crate::base::enclosure::{Enclosure, Estimate};
use crate::base::error::{Error, Result};
use crate::base::id::Id;
use crate::model::{State, StateId};
use crate::plan::backup::{Mdp, Nature, RewardModel};
use crate::plan::problem::{Keep, ValueFunction};
use crate::plan::state_space::StateSpace;
use crate::policy::chain::{Explicit, InducedChain};
use crate::policy::given::unavailable;
use crate::policy::names::{Move, Namer};
use crate::policy::{Memory, Policy};
use crate::temporal::{self, Process, ensured};

/// An induced chain, with the states of the model that name its own.
pub struct PolicyChain {
    pub space: Arc<StateSpace>,
    pub induced: InducedChain,
    /// The states of the policy's memory.
    memories: usize,
    /// The number of its first states in which a run may begin, beside the start.
    roots: usize,
}

/// A policy's values under one nature.
#[derive(Clone)]
pub struct ChainValues {
    pub start: Option<Estimate>,
    /// For each state of the chain. A temporal goal gives none to a state that no run is in before the goal begins.
    pub states: Vec<Option<f64>>,
    /// A bound on the error of each.
    pub error: f64,
    pub stopped: Option<Error>,
}

impl ChainValues {
    pub fn of_rewards(found: &ValueFunction, start: Option<Estimate>) -> ChainValues {
        let (states, stopped) = (found.values.iter().map(|value| Some(value + 0.0)).collect(), found.stopped.clone());
        ChainValues { start, states, error: found.error, stopped }
    }

    /// These values, unless they were stopped before their error fell to `error`.
    pub fn within(self, error: f64) -> Result<ChainValues> {
        match self.stopped {
            Some(limit) if self.error > error => Err(limit),
            _ => Ok(self),
        }
    }
}

/// The figure for a probability, with its bounds.
pub fn probability(bounds: Enclosure) -> Estimate {
    Estimate { value: ensured(bounds), bounds }
}

impl PolicyChain {
    /// The chain from the start, and with `from_all` from every state. That of a policy with memory needs rows.
    pub fn new(
        space: Arc<StateSpace>,
        policy: &dyn Policy,
        horizon: Option<usize>,
        from_all: bool,
        budget: &Budget,
    ) -> Result<PolicyChain> {
        let roots = if from_all { space.len() } else { 0 };
        let induced = match space.rows().filter(|_| !policy.is_memoryless()) {
            None => InducedChain::memoryless(space.clone(), policy, horizon, budget)?,
            Some(rows) => {
                let state = &|state| rows.states.get(state);
                let model =
                    Explicit { rows, state, unavailable: &|own, action| unavailable(&space.step, &state(own), action) };
                let roots = (0..roots).map(|root| (StateId::new(root), policy.initial_memory()));
                InducedChain::product(model, policy, roots, horizon, budget)?
            }
        };
        Ok(PolicyChain { space, induced, memories: policy.memories(), roots })
    }

    /// The chain of an available action for each state at each stage.
    pub fn of_actions(space: Arc<StateSpace>, actions: Vec<Vec<u32>>) -> PolicyChain {
        PolicyChain { induced: InducedChain::of_actions(space.clone(), actions), space, memories: 1, roots: 0 }
    }

    pub fn values(&self, objective: &Objective, nature: Nature, epsilon: f64, budget: &Budget) -> Result<ChainValues> {
        match objective {
            Objective::Reward(accumulation) => {
                let evaluator = self.induced.evaluator(*accumulation, epsilon, budget);
                let found = evaluator.values(RewardModel::REWARD, nature, Keep::Nothing)?;
                Ok(ChainValues::of_rewards(&found, evaluator.at_start(&found, nature)))
            }
            Objective::Temporal { goal, .. } => {
                let roots = (0..self.roots).map(StateId::new).collect_vec();
                let found = self.with_process(|chain| {
                    temporal::probability(chain, goal, &roots, nature.extreme(), epsilon, budget)
                })?;
                Ok(ChainValues {
                    start: found.start.map(probability),
                    states: found.states.iter().map(|bounds| bounds.map(ensured)).collect(),
                    error: found.states.iter().chain([&found.start]).flatten().map(|it| it.width()).fold(0.0, f64::max),
                    stopped: found.stopped,
                })
            }
        }
    }

    /// Calls `job` with the chain as a process. It must have rows.
    pub fn with_process<T>(&self, job: impl FnOnce(Process) -> Result<T>) -> Result<T> {
        let (rows, weights) = self.induced.rows()?.expect("a temporal goal is followed on sparse rows");
        let terminal_label = &|state: StateId| self.space.step.settled(&self.state(state.index()));
        job(Process { rows: &rows, weights: weights.as_deref(), terminal_label })
    }

    /// The state of the model in a state of the chain.
    fn state(&self, index: usize) -> State {
        self.space.state(self.induced.origin(index).0.index())
    }

    /// A state of the chain and an action, by name.
    pub fn name(&self, namer: &Namer, index: usize, action: u32) -> Move {
        let mut named = namer.name_move(&self.state(index), action);
        super::goal::add_automaton_state(&mut named.memory, self.induced.origin(index).1, self.memories);
        named
    }

    /// The chain's states in the order of their names.
    pub fn order(&self, namer: &Namer) -> Vec<usize> {
        let mut ranks = vec![0; self.space.len()];
        namer.order(&self.space).into_iter().enumerate().for_each(|(rank, state)| ranks[state] = rank);
        let key = |&index: &usize| {
            let (state, memory): (StateId, Memory) = self.induced.origin(index);
            (ranks[state.index()], memory)
        };
        (0..self.induced.states()).sorted_unstable_by_key(key).collect()
    }
}
