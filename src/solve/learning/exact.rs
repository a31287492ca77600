//! The exact values of learned policies, where the states are listed. The learner never sees them.

use std::sync::Arc;

use itertools::Itertools;

use super::EPSILON;
use crate::base::budget::Budget;
use crate::base::enclosure::Estimate;
use crate::base::error::Result;
use crate::base::id::Id;
use crate::ground::program::AtomId;
use crate::model::{ActionId, StateId};
use crate::plan::Criterion;
use crate::plan::mask::{ActionMask, ActionSets, NO_ACTION};
use crate::plan::problem::Keep;
use crate::plan::state_space::StateSpace;
use crate::policy::{Distribution, Memory, Policy, surely};
use crate::solve::Objective;
use crate::solve::chain::{PolicyChain, probability};
use crate::solve::goal::{rows_of, with_process};
use crate::solve::rewards::{RewardOptimum, allowed_actions};
use crate::temporal::automata::{Automaton, AutomatonState};
use crate::temporal::{self, Controller, Coverage, Entry, Solution, ensured};

pub struct Exact<'a> {
    space: &'a Arc<StateSpace>,
    pub objective: &'a Objective,
    criterion: Criterion,
    /// What the hard norms allow, if there are any.
    allowed: Option<ActionSets>,
    /// The best value at the start.
    pub optimum: Estimate,
}

/// A learned policy with its exact values.
pub struct Evaluated {
    pub value: Estimate,
    pub chain: PolicyChain,
    pub entries: Vec<Entry<f64>>,
}

impl<'a> Exact<'a> {
    pub fn new(
        space: &'a Arc<StateSpace>,
        objective: &'a Objective,
        criterion: Criterion,
        budget: &Budget,
    ) -> Result<Exact<'a>> {
        let (allowed, optimum) = match objective {
            &Objective::Reward(accumulation) => {
                let mut best =
                    RewardOptimum::new(space.clone(), accumulation, EPSILON, criterion, Keep::Nothing, budget)?;
                let value = best.at_start().expect("learning has a start");
                best.values.within(EPSILON)?;
                (best.allowed.pop(), value)
            }
            Objective::Temporal { goal, violations } => {
                let allowed = allowed_actions(space, *violations, budget)?.pop();
                let best = with_process(space, |process| {
                    temporal::solve(process, allowed.as_ref(), goal, criterion, Coverage::default(), EPSILON, budget)
                })?;
                (allowed, at_start(&best)?)
            }
        };
        Ok(Exact { space, objective, criterion, allowed, optimum })
    }

    pub fn mask(&self) -> ActionMask<'_> {
        self.allowed.as_ref().map_or(ActionMask::Available, ActionMask::Allowed)
    }

    /// For a reward, the entries cover every state. For a goal, they cover what the policy can reach.
    pub fn evaluate(&self, learned: &Controller, budget: &Budget) -> Result<Evaluated> {
        let policy = Completed { learned, space: self.space, mask: self.mask() };
        let Objective::Temporal { goal, .. } = self.objective else { return self.evaluate_reward(&policy, budget) };
        // A learner's memory need not be the goal's parity automaton, so one state of its chain can meet several of
        // that automaton's. It gets its value with the first.
        let chain = PolicyChain::new(self.space.clone(), &policy, None, false, budget)?;
        let whole = Coverage { after_verdict: true, ..Coverage::default() };
        let found = chain.with_process(|it| temporal::solve(it, None, goal, self.criterion, whole, EPSILON, budget))?;
        let in_model = |entry: &Entry| {
            let (state, memory) = chain.induced.origin(entry.state.index());
            Entry { state, memory: AutomatonState(memory.0), action: entry.action, value: ensured(entry.value) }
        };
        let entries = found.entries.iter().unique_by(|entry| entry.state).map(in_model).collect();
        Ok(Evaluated { value: at_start(&found)?, chain, entries })
    }

    fn evaluate_reward(&self, policy: &Completed, budget: &Budget) -> Result<Evaluated> {
        let rows = rows_of(self.space);
        let action = |state| policy.action(state, &rows.states.get(state), policy.initial_memory());
        let actions: Vec<Option<ActionId>> = rows.state_ids().map(action).collect();
        let numbers = actions.iter().map(|action| action.map_or(NO_ACTION, |action| action.0)).collect();
        let chain = PolicyChain::of_actions(self.space.clone(), vec![numbers]);
        let found = chain.values(self.objective, self.criterion.nature(), EPSILON, budget)?.within(EPSILON)?;
        let entry = |((state, action), value)| Entry { state, memory: Automaton::START, action, value };
        let entries = rows.state_ids().zip(actions).zip(found.states.into_iter().flatten()).map(entry).collect();
        Ok(Evaluated { value: found.start.expect("learning has a start"), chain, entries })
    }
}

fn at_start(solution: &Solution) -> Result<Estimate> {
    solution.stopped.clone().map_or(Ok(probability(solution.start.expect("learning has a start"))), Err)
}

/// A learned policy that takes the first allowed action wherever it has learned none.
struct Completed<'a> {
    learned: &'a Controller,
    space: &'a StateSpace,
    mask: ActionMask<'a>,
}

impl Completed<'_> {
    /// Nothing in a terminal state.
    fn action(&self, id: StateId, state: &[u32], memory: Memory) -> Option<ActionId> {
        let first = || self.mask.rows(rows_of(self.space), id).map(|(_, row)| row.action).next();
        self.learned.action(state, memory).or_else(first)
    }
}

impl Policy for Completed<'_> {
    fn initial_memory(&self) -> Memory {
        self.learned.initial_memory()
    }

    fn decide(&self, state: &[u32], &memory: &Memory, _: usize) -> Result<Distribution> {
        let id = self.space.find(state).map(StateId::new).expect("a run stays among the listed states");
        Ok(surely(self.action(id, state, memory).expect("a state that is not terminal has an allowed action")))
    }

    fn update(&self, memory: &Memory, action: ActionId, label: &[AtomId], next: &[u32]) -> Result<Memory> {
        self.learned.update(memory, action, label, next)
    }

    fn memories(&self) -> usize {
        self.learned.memories()
    }
}
