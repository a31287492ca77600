//! States and actions by name, for up to millions of them.

use std::sync::Arc;

use rayon::prelude::*;
use schemars::JsonSchema;
use serde::Serialize;

use super::table::{Atoms, Decision};
use crate::base::graph::Csr;
use crate::model::{ActionId, Space, Step};
use crate::plan::mask::NO_ACTION;
use crate::plan::state_space::StateSpace;

/// A state, and the action taken in it.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Move {
    /// The true fluents.
    pub state: Atoms,
    /// The memory of the norms' monitors.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub memory: Atoms,
    /// The true action atoms.
    pub action: Atoms,
}

/// The atoms of one space, numbered in the order of their names.
struct Vocabulary {
    names: Vec<Arc<str>>,
    /// For each variable and value, the atoms that are printed then.
    ranks: Vec<Csr<u32>>,
}

impl Vocabulary {
    fn new(space: &Space, printed: impl Fn(usize, u32) -> bool) -> Vocabulary {
        let mut names: Vec<&str> = space.all_atoms().map(|(_, name)| name).collect();
        names.sort_unstable();
        let mut ranks = vec![Csr::default(); space.variables.len()];
        for (axis, domain) in space.domains().enumerate() {
            for value in 0..domain as u32 {
                let held = space.held(axis, value).filter(|_| printed(axis, value));
                ranks[axis].push(held.map(|(_, name)| names.partition_point(|&other| other < name) as u32));
            }
        }
        Vocabulary { names: names.into_iter().map(Arc::from).collect(), ranks }
    }

    fn sorted(&self, values: &[u32]) -> smallvec::SmallVec<[u32; 8]> {
        let mut ranks: smallvec::SmallVec<_> =
            self.ranks.iter().zip(values).flat_map(|(ranks, &value)| &ranks[value as usize]).copied().collect();
        ranks.sort_unstable();
        ranks
    }

    fn atoms(&self, values: &[u32]) -> Atoms {
        self.sorted(values).iter().map(|&rank| self.names[rank as usize].clone()).collect()
    }
}

pub struct Namer<'a> {
    step: &'a Step,
    fluents: Vocabulary,
    memories: Vocabulary,
    actions: Vocabulary,
}

impl<'a> Namer<'a> {
    pub fn new(step: &'a Step) -> Namer<'a> {
        Namer {
            step,
            fluents: Vocabulary::new(&step.states, |axis, _| !step.states.is_memory(axis)),
            memories: Vocabulary::new(&step.states, |axis, value| step.states.is_memory(axis) && value != 0),
            actions: Vocabulary::new(&step.actions.space, |_, _| true),
        }
    }

    pub fn state(&self, state: &[u32]) -> Atoms {
        self.fluents.atoms(state)
    }

    /// What orders states as their names do.
    pub fn ranks(&self, state: &[u32]) -> impl Ord + Send + use<> {
        self.fluents.sorted(state)
    }

    pub fn memory(&self, state: &[u32]) -> Atoms {
        self.memories.atoms(state)
    }

    pub fn action(&self, action: u32) -> Atoms {
        if action == NO_ACTION { Vec::new() } else { self.joint_action(&self.step.actions.get(ActionId(action))) }
    }

    pub fn joint_action(&self, action: &[u32]) -> Atoms {
        self.actions.atoms(action)
    }

    pub fn name_move(&self, state: &[u32], action: u32) -> Move {
        Move { state: self.state(state), memory: self.memory(state), action: self.action(action) }
    }

    pub fn decision(&self, state: &[u32], action: u32, value: f64) -> Decision {
        let (memory, terminal) = (self.memory(state), action == NO_ACTION);
        Decision { state: self.state(state), memory, action: self.action(action), value: value + 0.0, terminal }
    }

    /// The explored states, in the order of their names.
    pub fn order(&self, space: &StateSpace) -> Vec<usize> {
        let key = |index| {
            let state = space.state(index);
            (self.ranks(&state), self.memories.sorted(&state), index)
        };
        let mut keys: Vec<_> = (0..space.len()).into_par_iter().map(key).collect();
        keys.par_sort_unstable();
        keys.iter().map(|key| key.2).collect()
    }
}
