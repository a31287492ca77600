//! Idle components: sets of states in which the agent can move about for ever, at no cost and as it likes.
//!
//! Without a discount, their states all have one value, that of the best way out. Treating each component as one
//! state removes the loops that would otherwise leave the Bellman equation with many solutions.

use itertools::Itertools;

use super::backup::{ActionMask, ActionSets, Backup, RewardModel, UNRANKED};
use super::ends::end_components;
use super::problem::Problem;
use crate::base::error::Result;
use crate::base::graph::Csr;

/// Actions that earn exactly 0, and whose every outcome has positive probability whatever nature does.
#[derive(Default)]
pub struct FreeMoves {
    /// A state and an action.
    pub moves: Vec<(u32, u32)>,
    /// The next states of each move, with their least probabilities.
    pub outcomes: Csr<(u32, f64)>,
}

/// The maximal end components of the free moves.
pub struct Idle {
    free: FreeMoves,
    /// The moves that stay in their component.
    inner: Vec<usize>,
    pub components: Csr<u32>,
    /// The mask without those moves.
    pub exits: ActionSets,
}

impl Idle {
    pub fn find(
        problem: &Problem,
        gain: &RewardModel,
        mask: ActionMask,
        backup: &mut dyn Backup,
    ) -> Result<Option<Idle>> {
        let (states, free) = (problem.dynamics.states(), problem.dynamics.free_moves(gain, mask));
        if free.moves.is_empty() {
            return Ok(None);
        }
        // The agent picks a move at the node of a state, and chance an outcome at the node of that move.
        let mut graph = Csr::group(states, free.moves.iter().zip(states as u32..).map(|(one, node)| (one.0, node)));
        free.outcomes.iter().for_each(|outcomes| graph.push(outcomes.iter().map(|&(next, _)| next)));
        let found = end_components(&graph, |node| node < states, problem.budget)?;
        let inner: Vec<usize> = found[states..].iter().positions(Option::is_some).collect();
        if inner.is_empty() {
            return Ok(None);
        }
        let mut exits = ActionSets::empty(states, problem.dynamics.actions());
        backup.action_values(&problem.zeros(), mask, 0.0, &mut |state, action, _| exits.set(state, action, true))?;
        for &(state, action) in inner.iter().map(|&one| &free.moves[one]) {
            exits.set(state as usize, action, false);
        }
        let members = found[..states].iter().zip(0..).filter_map(|(&component, state)| Some((component?, state)));
        let (members, mut components) = (Csr::group(graph.len(), members), Csr::default());
        members.iter().filter(|members| !members.is_empty()).for_each(|members| components.push(members.to_vec()));
        Ok(Some(Idle { free, inner, components, exits }))
    }

    /// Gives each state of a component the greatest value among them.
    pub fn level(&self, values: &mut [f64]) {
        for members in self.components.iter() {
            let best = members.iter().map(|&state| values[state as usize]).fold(f64::NEG_INFINITY, f64::max);
            members.iter().for_each(|&state| values[state as usize] = best);
        }
    }

    /// The states and actions that stay in a component.
    pub fn moves(&self) -> impl Iterator<Item = (usize, u32)> {
        self.inner.iter().map(|&one| self.free.moves[one]).map(|(state, action)| (state as usize, action))
    }

    /// Sends each state that does not leave its component towards one that does, by the likeliest way to get nearer.
    pub fn steer(&self, leaves: &[bool], policy: &mut [u32]) {
        let mut ranks: Vec<u32> = (0..policy.len()).map(|state| if leaves[state] { 0 } else { UNRANKED }).collect();
        let edges = self.inner.iter().flat_map(|&one| self.free.outcomes[one].iter().map(move |it| (it.0, one)));
        let entering = Csr::group(policy.len(), edges);
        let mut queue: std::collections::VecDeque<usize> = (0..policy.len()).filter(|&state| leaves[state]).collect();
        while let Some(next) = queue.pop_front() {
            for state in entering[next].iter().map(|&one| self.free.moves[one].0 as usize) {
                if ranks[state] == UNRANKED {
                    ranks[state] = ranks[next] + 1;
                    queue.push_back(state);
                }
            }
        }
        let mut best = vec![-1.0; policy.len()];
        for (&one, (state, action)) in self.inner.iter().zip(self.moves()) {
            let nearer = self.free.outcomes[one].iter().filter(|&&(next, _)| ranks[next as usize] < ranks[state]);
            if let Some(chance) = nearer.map(|outcome| outcome.1).reduce(|a, b| a + b).filter(|&sum| sum > best[state])
            {
                (policy[state], best[state]) = (action, chance);
            }
        }
    }
}

/// A backup that treats each idle component as one state. Its masks hold only exits.
pub struct Merged<'a> {
    pub backup: Box<dyn Backup + 'a>,
    pub idle: &'a Idle,
}

impl Backup for Merged<'_> {
    fn sweep(&mut self, values: &[f64], mask: ActionMask, slack: f64, backed_up: &mut [f64]) -> Result<f64> {
        let error = self.backup.sweep(values, mask, slack, backed_up)?;
        self.idle.level(backed_up);
        Ok(error)
    }

    fn action_values(
        &mut self,
        values: &[f64],
        mask: ActionMask,
        slack: f64,
        visit: &mut dyn FnMut(usize, u32, f64),
    ) -> Result<f64> {
        self.backup.action_values(values, mask, slack, visit)
    }

    fn leap(&mut self, values: &mut [f64], mask: ActionMask, _: Option<&Idle>, sweeps: f64) -> Result<bool> {
        self.backup.leap(values, mask, Some(self.idle), sweeps)
    }

    fn relaxes(&self) -> bool {
        self.backup.relaxes()
    }

    fn accelerate(&mut self, values: &mut [f64], mask: ActionMask, change: f64, goal: f64) -> Result<()> {
        self.backup.accelerate(values, mask, change, goal)?;
        self.idle.level(values);
        Ok(())
    }
}
