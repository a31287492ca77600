//! Finite-state controllers: each node takes an action, and the observation picks the next node.

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use super::model::{ObservationId, Pomdp, observation_in};
use crate::base::error::{Error, Result};
use crate::base::id::{Id, IdVec};
use crate::ground::program::AtomId;
use crate::model::{ActionId, StateId, braces};
use crate::policy::{Distribution, Memory, Policy, surely};

/// A node of a controller, by Hansen's name for it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct MachineState {
    pub action: ActionId,
    /// In ascending order. An observation that cannot occur, or that only ends the run, may be missing.
    pub next: Vec<(ObservationId, Memory)>,
}

/// Its memory is the node that it is in. A run starts at the first node. There is none if no run takes a step.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Controller {
    pub nodes: IdVec<Memory, MachineState>,
}

impl MachineState {
    #[inline]
    pub fn after(&self, seen: ObservationId) -> Option<Memory> {
        // Most nodes have an edge for every observation.
        if let Some(&(_, next)) = self.next.get(seen.index()).filter(|edge| edge.0 == seen) {
            return Some(next);
        }
        self.next.binary_search_by_key(&seen, |&(seen, _)| seen).ok().map(|position| self.next[position].1)
    }

    fn renamed(&self, mut name: impl FnMut(Memory) -> Memory) -> MachineState {
        MachineState { action: self.action, next: self.next.iter().map(|&(seen, next)| (seen, name(next))).collect() }
    }
}

impl Controller {
    pub const START: Memory = Memory(0);
    /// Refinement takes a round for each step that it needs to tell two nodes apart. This caps its work.
    const MOST_WORK: usize = 20_000_000;

    /// The controller with the nodes that behave alike merged (Moore's algorithm), and what became of each node.
    pub fn minimized(self) -> (Controller, IdVec<Memory, Memory>) {
        let size: usize = self.nodes.iter().map(|node| 4 + node.next.len()).sum();
        let (mut classes, mut count) = (IdVec::filled(Self::START, self.nodes.len()), 1);
        for _ in 0..Self::MOST_WORK / size.max(1) {
            let mut distinct = IndexSet::<MachineState, FxBuildHasher>::default();
            let class = |node: &MachineState| Memory::new(distinct.insert_full(node.renamed(|next| classes[next])).0);
            classes = self.nodes.iter().map(class).collect();
            if std::mem::replace(&mut count, distinct.len()) == count {
                return (Controller { nodes: distinct.into_iter().collect() }, classes);
            }
        }
        let unchanged = self.nodes.ids().collect();
        (self, unchanged)
    }

    /// The controller with an edge for each of the observations. A missing one stays at its node.
    pub fn completed(&self, observations: usize) -> Controller {
        let complete = |(id, node): (Memory, &MachineState)| {
            let next = (0..observations).map(ObservationId::new).map(|seen| (seen, node.after(seen).unwrap_or(id)));
            MachineState { action: node.action, next: next.collect() }
        };
        Controller { nodes: self.nodes.entries().map(complete).collect() }
    }

    /// The part that `start` leads to, starting there.
    pub fn started_at(&self, start: Memory) -> Controller {
        let mut order: IndexSet<Memory, FxBuildHasher> = [start].into_iter().collect();
        let mut nodes = IdVec::<Memory, _>::default();
        while let Some(&id) = order.get_index(nodes.len()) {
            nodes.push(self.nodes[id].renamed(|next| Memory::new(order.insert_full(next).0)));
        }
        Controller { nodes }
    }

    /// The controller as a policy of a process, whose states are `&[index]`.
    pub fn policy<'a>(&'a self, pomdp: &'a Pomdp) -> ControllerPolicy<'a> {
        ControllerPolicy { controller: self, pomdp }
    }
}

pub struct ControllerPolicy<'a> {
    controller: &'a Controller,
    pomdp: &'a Pomdp,
}

impl Policy for ControllerPolicy<'_> {
    fn initial_memory(&self) -> Memory {
        Controller::START
    }

    fn decide(&self, _: &[u32], &node: &Memory, _: usize) -> Result<Distribution> {
        Ok(surely(self.controller.nodes[node].action))
    }

    fn update(&self, &node: &Memory, _: ActionId, label: &[AtomId], _: &[u32]) -> Result<Memory> {
        let seen = observation_in(label);
        self.controller.nodes[node].after(seen).ok_or_else(|| no_edge(self.pomdp, node, seen))
    }
}

pub fn unavailable(pomdp: &Pomdp, state: StateId, action: ActionId) -> Error {
    let (action, state) = (braces(&pomdp.names.actions[action]), pomdp.show(state));
    Error::new(format!("the policy can take the action {action} in the state {state}, where it is not available"))
}

fn no_edge(pomdp: &Pomdp, node: Memory, seen: ObservationId) -> Error {
    let seen = braces(&pomdp.names.observations[seen]);
    Error::new(format!("node {} of the controller has no edge for the observation {seen}, which can follow it", node.0))
        .note("a controller covers only the process, the start and the horizon that it was made for")
}
