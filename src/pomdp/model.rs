//! A partially observable process: [`Rows`], an observation function on their labels, and names.

use std::collections::BTreeMap;

use super::belief::{Belief, add_up};
use crate::base::graph::{Csr, reachable};
use crate::base::id::{Id, IdVec, id};
use crate::ground::program::AtomId;
use crate::model::{ActionId, LabelId, Outcome, Rows, StateId, braces};
use crate::policy::table::Atoms;

id!(pub ObservationId);

#[derive(Clone, Debug, Default, PartialEq)]
pub struct StateName {
    pub atoms: Atoms,
    /// The memory of the norms' monitors.
    pub memory: Atoms,
}

#[derive(Clone, Debug)]
pub struct NamedNorm {
    pub name: String,
    /// A norm without one is hard.
    pub sanction: Option<f64>,
    pub priority: i64,
}

#[derive(Clone, Debug, Default)]
pub struct Names {
    pub states: IdVec<StateId, StateName>,
    pub actions: IdVec<ActionId, Atoms>,
    pub observations: IdVec<ObservationId, Atoms>,
    pub norms: Vec<NamedNorm>,
}

/// [`super::builder::PomdpBuilder`] makes one.
#[derive(Clone)]
pub struct Pomdp {
    /// They are precise, and have a start. A state that the start does not lead to may have no rows.
    ///
    /// The atoms of a label are numbers: first that of the observation, and then for each violated norm its position
    /// plus the number of observations. So the observation may depend on the states at both ends of a step.
    pub rows: Rows,
    pub names: Names,
    /// The start of `rows`.
    pub start: Belief,
    /// The least and the greatest reward of an outcome, and of a run that has ended, which earns 0.
    pub reward_range: [f64; 2],
}

/// The observation function, on the atoms of a label.
#[inline]
pub fn observation_in(label: &[AtomId]) -> ObservationId {
    ObservationId(label[0].0)
}

impl Pomdp {
    #[inline]
    pub fn observation(&self, label: LabelId) -> ObservationId {
        observation_in(&self.rows.labels[label])
    }

    /// The positions of the norms that an outcome with this label violates.
    pub fn violations(&self, label: LabelId) -> impl Iterator<Item = usize> {
        self.violations_in(&self.rows.labels[label])
    }

    pub fn violations_in(&self, label: &[AtomId]) -> impl Iterator<Item = usize> {
        label[1..].iter().map(|atom| atom.index() - self.names.observations.len())
    }

    pub fn violated(&self, label: LabelId) -> impl Iterator<Item = &NamedNorm> {
        self.violations(label).map(|norm| &self.names.norms[norm])
    }

    pub fn is_available(&self, state: StateId, action: ActionId) -> bool {
        self.rows.find(state, action).is_some()
    }

    /// The outcomes of an action, each with its positive probability. There are none if it is not available.
    #[inline]
    pub fn outcomes(&self, state: StateId, action: ActionId) -> impl Iterator<Item = (f64, Outcome)> + Clone {
        let row = self.rows.find(state, action).map(|row| self.rows.row(row));
        row.into_iter().flat_map(|row| row.shape.masses.iter().copied().zip(row.outcomes()))
    }

    /// The outcomes after which the run goes on.
    #[inline]
    pub fn onward(&self, state: StateId, action: ActionId) -> impl Iterator<Item = (f64, Outcome)> {
        self.outcomes(state, action).filter(|(_, outcome)| !self.rows.is_terminal(outcome.next))
    }

    /// Each state with each action that is available in it.
    pub fn state_actions(&self) -> impl Iterator<Item = (StateId, ActionId)> {
        self.rows.state_ids().flat_map(|state| self.rows.of(state).map(move |row| (state, row.action)))
    }

    pub fn expected(&self, state: StateId, action: ActionId, amount: impl Fn(Outcome) -> f64) -> f64 {
        self.outcomes(state, action).map(|(probability, outcome)| probability * amount(outcome)).sum()
    }

    /// The most outcomes that a row has.
    pub fn longest_row(&self) -> usize {
        self.rows.shapes.iter().map(|shape| shape.masses.len()).max().unwrap_or(0)
    }

    /// The positions of the norms without a sanction.
    pub fn hard_norms(&self) -> impl Iterator<Item = usize> {
        (0..self.names.norms.len()).filter(|&norm| self.names.norms[norm].sanction.is_none())
    }

    /// The greatest absolute value of a reward.
    pub fn largest_reward(&self) -> f64 {
        self.reward_range[1].max(-self.reward_range[0])
    }

    /// Marks the states that the start leads to.
    pub fn reachable(&self) -> IdVec<StateId, bool> {
        let mut successors = Csr::default();
        for state in self.rows.state_ids() {
            successors.push(self.rows.of(state).flat_map(|row| row.next).map(|next| next.0));
        }
        reachable(&successors, self.start.iter().map(|(state, _)| state.0)).into()
    }

    /// Whether some run can end.
    pub fn has_terminal_states(&self) -> bool {
        self.reachable().entries().any(|(state, &reached)| reached && self.rows.is_terminal(state))
    }

    /// Whether there is a hard norm, or an action that is not available in some state that a run can be in.
    pub fn is_restricted(&self) -> bool {
        self.hard_norms().next().is_some() || self.unavailable().is_some()
    }

    /// A state that a run can be in, with an action that is not available there.
    pub fn unavailable(&self) -> Option<(StateId, ActionId)> {
        let reachable = self.reachable();
        let running = self.rows.state_ids().filter(|&state| reachable[state] && !self.rows.is_terminal(state));
        itertools::iproduct!(running, self.names.actions.ids())
            .find(|&(state, action)| !self.is_available(state, action))
    }

    /// A state as messages name it.
    pub fn show(&self, state: StateId) -> String {
        let StateName { atoms, memory } = &self.names.states[state];
        braces(&[&atoms[..], memory].concat())
    }

    /// The part of a belief in which the run has not ended.
    pub fn running(&self, belief: &[(StateId, f64)]) -> Belief {
        belief.iter().copied().filter(|&(state, _)| !self.rows.is_terminal(state)).collect()
    }

    /// Bayes' rule before the division: for each observation, the joint weight of it and each next state that is not
    /// terminal. A weight that would underflow stays positive, so the belief support is exact.
    pub fn successors(&self, belief: &[(StateId, f64)], action: ActionId) -> BTreeMap<ObservationId, Belief> {
        let mut successors = BTreeMap::<_, Belief>::new();
        for &(state, weight) in belief {
            for (probability, outcome) in self.onward(state, action) {
                let weight = (weight * probability).max(f64::MIN_POSITIVE);
                successors.entry(self.observation(outcome.label)).or_default().push((outcome.next, weight));
            }
        }
        successors.values_mut().for_each(add_up);
        successors
    }

    /// The actions that are available in every state of a belief.
    pub fn available(&self, belief: &[(StateId, f64)]) -> impl Iterator<Item = ActionId> {
        self.names.actions.ids().filter(|&action| belief.iter().all(|&(state, _)| self.is_available(state, action)))
    }

    /// The expectation of an amount over one step from a belief.
    pub fn believed(&self, belief: &[(StateId, f64)], action: ActionId, amount: impl Fn(Outcome) -> f64) -> f64 {
        belief.iter().map(|&(state, weight)| weight * self.expected(state, action, &amount)).sum()
    }
}
