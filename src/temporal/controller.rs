//! A policy whose memory is the state of an automaton that reads the run.

use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::automata::{Automaton, AutomatonState};
use super::monitor::Monitor;
use super::solve::Entry;
use crate::base::error::{Error, Result};
use crate::ground::program::AtomId;
use crate::model::{ActionId, StateId, StateTable, Step};
use crate::policy::given::{COVERAGE, OTHER_START};
use crate::policy::{Distribution, Memory, Policy, Support, surely};

/// Where an automaton goes when a step into a state leaves it these choices. If nothing is said, to the first.
pub type Guesses = FxHashMap<(StateId, SmallVec<[AutomatonState; 2]>), AutomatonState>;

pub struct Controller {
    pub(super) step: Arc<Step>,
    pub monitor: Arc<Monitor>,
    pub(super) states: StateTable,
    pub(super) actions: FxHashMap<(StateId, AutomatonState), ActionId>,
    pub(super) guesses: Guesses,
}

impl Controller {
    /// `states` names the states of the entries and the guesses.
    pub fn new<V>(
        step: Arc<Step>,
        states: StateTable,
        monitor: Arc<Monitor>,
        entries: &[Entry<V>],
        guesses: Guesses,
    ) -> Self {
        let actions = entries.iter().filter_map(|entry| Some(((entry.state, entry.memory), entry.action?))).collect();
        Controller { step, monitor, states, actions, guesses }
    }

    pub fn states(&self) -> &StateTable {
        &self.states
    }

    pub fn action(&self, state: &[u32], memory: Memory) -> Option<ActionId> {
        self.actions.get(&(self.states.find(state)?, AutomatonState(memory.0))).copied()
    }

    fn no_action(&self, state: &[u32], memory: Memory) -> Error {
        let state = self.step.states.show(state);
        Error::new(format!("the policy has no action for the state {state} with its automaton in state {}", memory.0))
            .note(COVERAGE)
            .help(OTHER_START)
    }
}

impl Policy for Controller {
    fn initial_memory(&self) -> Memory {
        Memory(Automaton::START.0)
    }

    fn decide(&self, state: &[u32], &memory: &Memory, _: usize) -> Result<Distribution> {
        self.action(state, memory).map(surely).ok_or_else(|| self.no_action(state, memory))
    }

    fn update(&self, memory: &Memory, _: ActionId, label: &[AtomId], next: &[u32]) -> Result<Memory> {
        let successors = self.monitor.successors(AutomatonState(memory.0), label);
        let guess = |next| self.guesses.get(&(next, successors.iter().map(|&(target, _)| target).collect())).copied();
        match successors[..] {
            [] => Err(Error::new("the policy's automaton has no edge for a step that the run can take")),
            [(only, _)] => Ok(Memory(only.0)),
            [(first, _), ..] => Ok(Memory(self.states.find(next).and_then(guess).unwrap_or(first).0)),
        }
    }

    fn memories(&self) -> usize {
        self.monitor.state_count()
    }

    fn support(&self, _: Option<usize>) -> Support<'_> {
        let taken = self.actions.iter().map(|(&(state, _), &action)| (state, action)).into_group_map();
        Box::new(move |state| match self.states.find(state).and_then(|state| taken.get(&state)) {
            Some(actions) => Ok(actions.iter().copied().sorted().dedup().collect()),
            None => Err(self.no_action(state, self.initial_memory())),
        })
    }
}
