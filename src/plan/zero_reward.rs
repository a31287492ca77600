//! Zero-reward end components: sets of states in which the agent can move about for ever, at no cost and as it likes.
//!
//! Without a discount, their states all have one value, that of the best way out. The quotient, in which each component
//! is one state, lacks the loops that would leave the Bellman equation with many solutions (de Alfaro, 1997).

use itertools::Itertools;

use super::backup::{Backup, RewardModel, UNRANKED};
use super::graph::end_components;
use super::mask::{ActionMask, ActionSets};
use super::problem::Problem;
use crate::base::error::Result;
use crate::base::graph::Csr;

/// Actions that earn exactly 0, and whose every outcome has positive probability whatever nature does.
#[derive(Default)]
pub struct ZeroRewardActions {
    /// A state and an action.
    pub actions: Vec<(u32, u32)>,
    /// The next states of each action, with their least probabilities.
    pub outcomes: Csr<(u32, f64)>,
}

/// The maximal end components of the zero-reward actions.
pub struct ZeroRewardComponents {
    zero: ZeroRewardActions,
    /// The actions that stay in their component.
    inner: Vec<usize>,
    pub components: Csr<u32>,
    /// The mask without those actions.
    pub exits: ActionSets,
}

impl ZeroRewardComponents {
    pub fn find(
        problem: &Problem,
        rewards: &RewardModel,
        mask: ActionMask,
        backup: &mut dyn Backup,
    ) -> Result<Option<ZeroRewardComponents>> {
        let (states, zero) = (problem.mdp.states(), problem.mdp.zero_reward_actions(rewards, mask));
        if zero.actions.is_empty() {
            return Ok(None);
        }
        // The agent picks an action at the node of a state, and chance an outcome at the node of that action.
        let mut graph = Csr::group(states, zero.actions.iter().zip(states as u32..).map(|(one, node)| (one.0, node)));
        zero.outcomes.iter().for_each(|outcomes| graph.push(outcomes.iter().map(|&(next, _)| next)));
        let found = end_components(&graph, |node| node < states, problem.budget)?;
        let inner: Vec<usize> = found[states..].iter().positions(Option::is_some).collect();
        if inner.is_empty() {
            return Ok(None);
        }
        let mut exits = ActionSets::empty(states, problem.mdp.actions());
        backup.action_values(&problem.zeros(), mask, 0.0, &mut |state, action, _| exits.set(state, action, true))?;
        for &(state, action) in inner.iter().map(|&one| &zero.actions[one]) {
            exits.set(state as usize, action, false);
        }
        let members = found[..states].iter().zip(0..).filter_map(|(&component, state)| Some((component?, state)));
        let (members, mut components) = (Csr::group(graph.len(), members), Csr::default());
        members.iter().filter(|members| !members.is_empty()).for_each(|members| components.push(members.to_vec()));
        Ok(Some(ZeroRewardComponents { zero, inner, components, exits }))
    }

    /// Gives each state of a component the greatest value among them.
    pub fn equalise(&self, values: &mut [f64]) {
        for members in self.components.iter() {
            let best = members.iter().map(|&state| values[state as usize]).fold(f64::NEG_INFINITY, f64::max);
            members.iter().for_each(|&state| values[state as usize] = best);
        }
    }

    /// The states and actions that stay in a component.
    pub fn inner_actions(&self) -> impl Iterator<Item = (usize, u32)> {
        self.inner.iter().map(|&one| self.zero.actions[one]).map(|(state, action)| (state as usize, action))
    }

    /// Sends each state that does not leave its component towards one that does, by the likeliest way to get nearer.
    pub fn lead_to_exits(&self, leaves: &[bool], policy: &mut [u32]) {
        let mut ranks: Vec<u32> = (0..policy.len()).map(|state| if leaves[state] { 0 } else { UNRANKED }).collect();
        let edges = self.inner.iter().flat_map(|&one| self.zero.outcomes[one].iter().map(move |it| (it.0, one)));
        let entering = Csr::group(policy.len(), edges);
        let mut queue: std::collections::VecDeque<usize> = (0..policy.len()).filter(|&state| leaves[state]).collect();
        while let Some(next) = queue.pop_front() {
            for state in entering[next].iter().map(|&one| self.zero.actions[one].0 as usize) {
                if ranks[state] == UNRANKED {
                    ranks[state] = ranks[next] + 1;
                    queue.push_back(state);
                }
            }
        }
        let mut best = vec![-1.0; policy.len()];
        for (&one, (state, action)) in self.inner.iter().zip(self.inner_actions()) {
            let nearer = self.zero.outcomes[one].iter().filter(|&&(next, _)| ranks[next as usize] < ranks[state]);
            if let Some(chance) = nearer.map(|outcome| outcome.1).reduce(|a, b| a + b).filter(|&sum| sum > best[state])
            {
                (policy[state], best[state]) = (action, chance);
            }
        }
    }
}

/// A backup that treats each zero-reward end component as one state. Its masks hold only exits.
pub struct Quotient<'a> {
    pub backup: Box<dyn Backup + 'a>,
    pub components: &'a ZeroRewardComponents,
}

impl Backup for Quotient<'_> {
    fn sweep(&mut self, values: &[f64], mask: ActionMask, slack: f64, backed_up: &mut [f64]) -> Result<f64> {
        let error = self.backup.sweep(values, mask, slack, backed_up)?;
        self.components.equalise(backed_up);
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

    fn evaluate_greedy_policy(
        &mut self,
        values: &mut [f64],
        mask: ActionMask,
        _: Option<&ZeroRewardComponents>,
        sweeps: f64,
    ) -> Result<bool> {
        self.backup.evaluate_greedy_policy(values, mask, Some(self.components), sweeps)
    }

    fn has_gauss_seidel(&self) -> bool {
        self.backup.has_gauss_seidel()
    }

    fn accelerate(&mut self, values: &mut [f64], mask: ActionMask, change: f64, goal: f64) -> Result<()> {
        self.backup.accelerate(values, mask, change, goal)?;
        self.components.equalise(values);
        Ok(())
    }
}
