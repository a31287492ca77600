//! Policies: what they are, their files, the chains that they induce, and their simulation.

pub mod chain;
pub mod compliance;
pub mod draw;
pub mod evaluate;
pub mod file;
pub mod given;
pub mod monitors;
pub mod names;
pub mod nature;
pub mod sample;
pub mod sheet;
pub mod simulate;
pub mod table;

use itertools::Itertools;

use crate::base::error::Result;
use crate::base::id::id;
use crate::ground::program::AtomId;
use crate::model::ActionId;
pub use crate::plan::randomised::Distribution;

id!(
    /// A state of a finite memory, such as that of an automaton or the node of a controller.
    pub Memory
);

pub type Support<'a> = Box<dyn Fn(&[u32]) -> Result<Vec<ActionId>> + Sync + 'a>;

/// The distribution that surely takes one action.
pub fn surely(action: ActionId) -> Distribution {
    smallvec::smallvec![(action, 1.0)]
}

/// An initial memory, a distribution over actions for each state and memory, and an update of the memory.
///
/// Under partial observation `decide` does not read the state, and `update` reads only the label's observation.
pub trait Policy<M = Memory>: Sync {
    fn initial_memory(&self) -> M;

    /// What it does in a state that is not terminal. It is an error if the policy does not say.
    fn decide(&self, state: &[u32], memory: &M, steps_left: usize) -> Result<Distribution>;

    /// The memory after a step. `label` has the watched atoms that held in it, in ascending order. Only a memory that
    /// results show is updated on a step into a terminal state.
    fn update(&self, memory: &M, action: ActionId, label: &[AtomId], next: &[u32]) -> Result<M>;

    /// The number of steps left from which on `decide` no longer depends on them.
    fn stages(&self) -> usize {
        1
    }

    /// Whether the memory never changes.
    fn is_memoryless(&self) -> bool {
        false
    }

    /// The states of a memory that results should show, as they do that of an automaton.
    fn memories(&self) -> usize {
        1
    }

    /// The function that gives each action which it may take in a state within a horizon, in ascending order.
    /// A policy with memory must give its own.
    fn support(&self, horizon: Option<usize>) -> Support<'_> {
        Box::new(move |state| {
            let decide = |steps_left| self.decide(state, &self.initial_memory(), steps_left);
            let decided: Vec<_> = (1..=self.stages().min(horizon.unwrap_or(1))).map(decide).try_collect()?;
            Ok(decided.into_iter().flatten().map(|(action, _)| action).sorted().dedup().collect())
        })
    }
}
