//! The Markov chain that a policy induces in a model. Nature keeps its say in it.
//!
//! A memoryless policy needs no new states: its chain is the model under a fixed mask, so a factored model stays
//! factored. Any other policy gives a product, whose states pair one of the model with one of the memory.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use indexmap::IndexMap;
use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::given::unavailable;
use super::{Distribution, Memory, Policy, surely};
use crate::base::budget::Budget;
use crate::base::error::{Error, Result};
use crate::base::id::Id;
use crate::ground::program::AtomId;
use crate::model::{ActionId, Kind, RowId, Rows, RowsBuilder, State, StateId};
use crate::plan::backup::{Backup, BellmanOperator, Mdp, Nature, RewardModel};
use crate::plan::mask::{ActionMask, NO_ACTION, stage};
use crate::plan::randomised;
use crate::plan::state_space::{Start, StateSpace};

pub struct InducedChain {
    states: States,
    /// For each [`stage`], the choice in each state: a position in `distributions`, or an action if there are none.
    choices: Vec<Vec<u32>>,
    distributions: Vec<Distribution>,
}

enum States {
    Model(Arc<StateSpace>),
    /// Each state has a row for each action that the policy may take there.
    Product {
        rows: Box<Rows>,
        pairs: Vec<(StateId, Memory)>,
        roots: usize,
        start: Option<Box<Start>>,
    },
}

/// The rows of a chain, and the probability of each if the policy randomises.
pub type WeightedRows<'a> = (Cow<'a, Rows>, Option<Vec<f64>>);

/// Rows, with what a policy needs to know of their states.
#[derive(Clone, Copy)]
pub struct Explicit<'a> {
    pub rows: &'a Rows,
    /// A state as the policy reads it.
    pub state: &'a dyn Fn(StateId) -> State,
    /// The error of a policy that takes an action which is not available.
    pub unavailable: &'a dyn Fn(StateId, ActionId) -> Error,
}

/// Numbers the distributions that a policy gives. A sure action has its own id, and mixtures follow the actions.
struct Choices {
    actions: usize,
    mixtures: IndexMap<Vec<(ActionId, u64)>, Distribution>,
}

impl Choices {
    fn new(actions: usize) -> Choices {
        Choices { actions, mixtures: IndexMap::new() }
    }

    fn number(&mut self, distribution: Distribution) -> u32 {
        if let [(action, _)] = distribution[..] {
            return action.0;
        }
        let key = distribution.iter().map(|&(action, probability)| (action, probability.to_bits())).collect();
        (self.actions + self.mixtures.insert_full(key, distribution).0) as u32
    }

    fn finish(self) -> Vec<Distribution> {
        let sure = (0..self.actions).filter(|_| !self.mixtures.is_empty()).map(|action| surely(ActionId::new(action)));
        sure.chain(self.mixtures.values().cloned()).collect()
    }
}

impl InducedChain {
    /// The chain of an available action for each state at each [`stage`].
    pub fn of_actions(space: Arc<StateSpace>, actions: Vec<Vec<u32>>) -> InducedChain {
        InducedChain { states: States::Model(space), choices: actions, distributions: Vec::new() }
    }

    /// The chain of a memoryless policy over all the states of a space, for up to `horizon` steps.
    pub fn memoryless(
        space: Arc<StateSpace>,
        policy: &dyn Policy,
        horizon: Option<usize>,
        budget: &Budget,
    ) -> Result<InducedChain> {
        let (mdp, memory, zeros) = (space.mdp(), policy.initial_memory(), vec![0.0; space.len()]);
        let mut backup =
            mdp.backup(&BellmanOperator::new(RewardModel::constant(0.0), Nature::Possible, 1.0), budget)?;
        let (mut numbers, mut choices) = (Choices::new(mdp.actions()), Vec::new());
        for steps_left in 1..=policy.stages().min(horizon.unwrap_or(1)) {
            budget.check()?;
            let decide = |state| match mdp.is_terminal(state) {
                true => Ok(Distribution::new()),
                false => policy.decide(&space.state(state), &memory, steps_left),
            };
            let decided: Vec<Option<Distribution>> =
                (0..zeros.len()).into_par_iter().map(|state| decide(state).ok()).collect();
            // The backup visits the available actions, so what it leaves here is not available.
            let mut unseen = decided.clone();
            backup.action_values(&zeros, ActionMask::Available, 0.0, &mut |state, action, _| {
                unseen[state].iter_mut().for_each(|left| left.retain(|(own, _)| own.0 != action));
            })?;
            if let Some(state) = unseen.iter().position(|left| left.as_ref().is_none_or(|left| !left.is_empty())) {
                decide(state)?;
                let (action, _) = unseen[state].as_ref().expect("the policy has decided")[0];
                return Err(unavailable(&space.step, &space.state(state), action));
            }
            let number = |it: Distribution| if it.is_empty() { NO_ACTION } else { numbers.number(it) };
            choices.push(decided.into_iter().flatten().map(number).collect());
        }
        drop(backup);
        Ok(InducedChain { states: States::Model(space), choices, distributions: numbers.finish() })
    }

    /// The part of the product that `roots` lead to within `horizon` steps. Distinct roots are its first states.
    /// The model's start, with the policy's initial memory, is among the roots, after those that are given.
    ///
    /// With a horizon, only the values of roots are those of the whole horizon.
    pub fn product(
        model: Explicit,
        policy: &dyn Policy,
        roots: impl IntoIterator<Item = (StateId, Memory)>,
        horizon: Option<usize>,
        budget: &Budget,
    ) -> Result<InducedChain> {
        let (rows, mut builder, mut pairs) = (model.rows, RowsBuilder::over(model.rows), Pairs::default());
        roots.into_iter().for_each(|root| _ = pairs.number(root));
        let roots = pairs.list.len();
        if let Some(start) = rows.start() {
            let next = start.next.iter().map(|&state| pairs.number((state, policy.initial_memory())));
            builder.set_start(start.shape.clone(), next.collect());
        }
        let stages = policy.stages().min(horizon.unwrap_or(1));
        let (mut numbers, mut choices) = (Choices::new(rows.action_count()), vec![Vec::new(); stages]);
        let (mut depth, mut depth_ends, mut next) = (0, pairs.list.len(), Vec::new());
        while let Some(&(state, memory)) = pairs.list.get(choices[0].len()) {
            let index = choices[0].len();
            if index.is_multiple_of(256) {
                budget.check()?;
            }
            if index == depth_ends {
                (depth, depth_ends) = (depth + 1, pairs.list.len());
            }
            let mut actions = Vec::new();
            for (steps_left, choices) in (1..).zip(&mut choices) {
                if rows.is_terminal(state) || horizon == Some(depth) {
                    choices.push(NO_ACTION);
                    continue;
                }
                let distribution = policy.decide(&(model.state)(state), &memory, steps_left)?;
                actions.extend(distribution.iter().map(|&(action, _)| action));
                choices.push(numbers.number(distribution));
            }
            for action in actions.into_iter().sorted().dedup() {
                let row = rows.find(state, action).ok_or_else(|| (model.unavailable)(state, action))?;
                for outcome in rows.row(row).outcomes() {
                    let memory = match outcome.next {
                        _ if horizon == Some(depth + 1) => AFTER_HORIZON,
                        next if rows.is_terminal(next) && policy.memories() == 1 => memory,
                        _ => {
                            policy.update(&memory, action, &rows.labels[outcome.label], &(model.state)(outcome.next))?
                        }
                    };
                    next.push(pairs.number((outcome.next, memory)));
                }
                builder.copy_row(rows, row, next.drain(..))?;
            }
            builder.end_state();
        }
        let rows = Box::new(builder.finish());
        let states = States::Product { start: Start::of_rows(&rows).map(Box::new), rows, pairs: pairs.list, roots };
        Ok(InducedChain { states, choices, distributions: numbers.finish() })
    }

    /// The states of the model, if the chain has just those.
    pub fn space(&self) -> Option<&Arc<StateSpace>> {
        if let States::Model(space) = &self.states { Some(space) } else { None }
    }

    pub fn start(&self) -> Option<&Start> {
        match &self.states {
            States::Model(space) => space.start.as_ref(),
            States::Product { start, .. } => start.as_deref(),
        }
    }

    /// The states in which a run may begin if there is no start. In a product they have the initial memory.
    pub fn roots(&self) -> Range<usize> {
        0..if let States::Product { roots, .. } = self.states { roots } else { self.states() }
    }

    /// The state of the model, and the memory, in a state of the chain.
    pub fn origin(&self, state: usize) -> (StateId, Memory) {
        if let States::Product { pairs, .. } = &self.states { pairs[state] } else { (StateId::new(state), Memory(0)) }
    }

    /// What is left to nature, in the steps and at the start.
    pub fn kind(&self) -> Kind {
        match &self.states {
            States::Model(space) => space.kind(),
            States::Product { rows, start, .. } => {
                rows.kind() | start.as_ref().map(|it| it.shape.kind()).unwrap_or_default()
            }
        }
    }

    /// The choice of each state at each [`stage`]. Unless the policy randomises, that is its action.
    pub fn choices(&self) -> &[Vec<u32>] {
        &self.choices
    }

    pub fn randomises(&self) -> bool {
        !self.distributions.is_empty()
    }

    /// What the policy does in a state. It is empty where the run has ended.
    pub fn distribution(&self, state: usize, steps_left: usize) -> Distribution {
        match stage(&self.choices, steps_left)[state] {
            NO_ACTION => Distribution::new(),
            choice if self.randomises() => self.distributions[choice as usize].clone(),
            action => surely(ActionId(action)),
        }
    }

    /// The chain of a stationary policy as rows of its own. There are none if the model is factored.
    pub fn rows(&self) -> Result<Option<WeightedRows<'_>>> {
        let sorted = |state| self.distribution(state, 1).into_iter().sorted_by_key(|&(action, _)| action);
        let weights =
            self.randomises().then(|| (0..self.states()).flat_map(sorted).map(|(_, weight)| weight).collect());
        let model = match &self.states {
            States::Product { rows, .. } => return Ok(Some((Cow::Borrowed(&**rows), weights))),
            States::Model(space) => space.rows(),
        };
        let Some(model) = model else { return Ok(None) };
        let mut builder = RowsBuilder::over(model);
        for state in model.state_ids() {
            for (action, _) in sorted(state.index()) {
                let row: RowId = model.find(state, action).expect("the policy's actions are available");
                builder.copy_row(model, row, model.row(row).next.iter().copied())?;
            }
            builder.end_state();
        }
        model.start().into_iter().for_each(|start| builder.set_start(start.shape.clone(), start.next.to_vec()));
        Ok(Some((Cow::Owned(builder.finish()), weights)))
    }

    /// The rows in which the chain's states and actions can be looked up, unless the model is factored.
    pub fn listed(&self) -> Option<&Rows> {
        match &self.states {
            States::Model(space) => space.rows().map(|named| &named.rows),
            States::Product { rows, .. } => Some(rows),
        }
    }

    fn base(&self) -> &dyn Mdp {
        match &self.states {
            States::Model(space) => space.mdp(),
            States::Product { rows, .. } => &**rows,
        }
    }
}

/// A chain over all the states of a model is itself a memoryless policy for them.
impl Policy for InducedChain {
    fn initial_memory(&self) -> Memory {
        Memory(0)
    }

    fn decide(&self, state: &[u32], _: &Memory, steps_left: usize) -> Result<Distribution> {
        let state = self.space().and_then(|space| space.find(state)).expect("a run stays among the explored states");
        Ok(self.distribution(state, steps_left))
    }

    fn update(&self, memory: &Memory, _: ActionId, _: &[AtomId], _: &[u32]) -> Result<Memory> {
        Ok(*memory)
    }

    fn stages(&self) -> usize {
        self.choices.len()
    }

    fn is_memoryless(&self) -> bool {
        true
    }
}

/// The memory of the states that the last step of a horizon leads to. The policy is not asked for it.
const AFTER_HORIZON: Memory = Memory(u32::MAX);

/// The states of a product, numbered in the order in which they are met.
#[derive(Default)]
struct Pairs {
    list: Vec<(StateId, Memory)>,
    numbers: FxHashMap<(StateId, Memory), StateId>,
}

impl Pairs {
    #[inline]
    fn number(&mut self, pair: (StateId, Memory)) -> StateId {
        *self.numbers.entry(pair).or_insert_with(|| {
            self.list.push(pair);
            StateId::new(self.list.len() - 1)
        })
    }
}

/// Its actions are the chain's choices, and its backups take only the mask of those.
impl Mdp for InducedChain {
    fn states(&self) -> usize {
        self.base().states()
    }

    fn actions(&self) -> usize {
        self.base().actions().max(self.distributions.len())
    }

    fn is_terminal(&self, state: usize) -> bool {
        self.base().is_terminal(state)
    }

    fn backup<'a>(&'a self, operator: &BellmanOperator, budget: &'a Budget) -> Result<Box<dyn Backup + 'a>> {
        let backup = self.base().backup(operator, budget)?;
        Ok(if self.randomises() { randomised::backup(self.base(), backup, &self.distributions) } else { backup })
    }
}
