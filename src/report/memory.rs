//! A policy that is given as a list of states and memories, as those for a temporal goal and learned ones are.

use itertools::Itertools;

use super::policy::{TabularPolicy, Views};
use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::base::id::Id;
use crate::model::{ActionId, Row, StateId, StateTable, Step};
use crate::plan::mask::NO_ACTION;

pub struct MemoryPolicy<'a> {
    pub step: &'a Step,
    pub states: &'a StateTable,
    /// In any order. Of those for one state and memory, the first counts.
    pub entries: Vec<Entry>,
    /// The number of states of the automaton, which starts in state 0.
    pub memories: usize,
    pub start: Option<Row<'a>>,
    /// As in [`TabularPolicy::is_small`].
    pub is_small: bool,
}

#[derive(Clone, Copy)]
pub struct Entry {
    pub state: StateId,
    pub memory: u32,
    /// Nothing in a terminal state.
    pub action: Option<ActionId>,
    pub value: f64,
}

impl MemoryPolicy<'_> {
    pub fn views(self, show: &dyn Fn(f64) -> String, budget: &Budget) -> Result<Views> {
        let MemoryPolicy { step, states, mut entries, memories, start, is_small } = self;
        entries.sort_by_key(|entry| (entry.state, entry.memory));
        entries.dedup_by_key(|entry| (entry.state, entry.memory));
        let first = |state: StateId| {
            let number = entries.partition_point(|entry| entry.state.index() < state.index());
            entries.get(number).is_some_and(|entry| entry.state == state).then_some(number)
        };
        let starts = start.iter().flat_map(|row| row.next).filter_map(|&state| first(state));
        let starts = starts.filter(|&number| entries[number].memory == 0).collect_vec();
        let policy = TabularPolicy {
            step,
            state: &|number| states.get(entries[number].state),
            find: &|state| first(states.find(state)?),
            memories: &entries.iter().filter(|_| memories > 1).map(|entry| entry.memory).collect_vec(),
            values: &entries.iter().map(|entry| entry.value + 0.0).collect_vec(),
            stages: &[entries.iter().map(|entry| entry.action.map_or(NO_ACTION, |action| action.0)).collect()],
            horizon: None,
            starts: &starts,
            start: start.filter(|row| row.next.len() == starts.len()).map(|row| row.shape),
            is_small,
        };
        policy.views(show, budget)
    }
}
