//! A partially observable process over explicit states, and beliefs about its state.

use std::collections::BTreeMap;

use crate::base::graph::{Csr, reachable};
use crate::base::id::{Id, IdVec, id};
use crate::model::braces;
use crate::policy::table::Atoms;

id!(pub StateId);
id!(pub ActionId);
id!(pub ObservationId);
id!(
    /// A set of norms that one step violates.
    pub BreachId
);

/// The states of positive weight, in ascending order.
pub type Belief = Vec<(StateId, f64)>;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct State {
    pub atoms: Atoms,
    /// The memory of the norms' monitors.
    pub memory: Atoms,
    pub terminal: bool,
}

/// One way in which a step ends. The observation may depend on the states at both ends of the step.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Outcome {
    pub next: StateId,
    pub observation: ObservationId,
    /// Above 0.
    pub probability: f64,
    /// Sanctions are taken off already.
    pub reward: f64,
    pub breach: BreachId,
}

#[derive(Clone, Debug)]
pub struct Norm {
    pub name: String,
    /// A norm without one is hard.
    pub sanction: Option<f64>,
    pub priority: i64,
}

#[derive(Clone, Debug, Default)]
pub struct Pomdp {
    pub states: IdVec<StateId, State>,
    pub actions: IdVec<ActionId, Atoms>,
    pub observations: IdVec<ObservationId, Atoms>,
    pub norms: Vec<Norm>,
    /// Positions in `norms`.
    pub breaches: IdVec<BreachId, Vec<usize>>,
    pub start: Belief,
    /// The outcomes of each state and action, with the action varying fastest.
    /// There are none in a terminal state, and none of an action that is not available.
    pub rows: Csr<Outcome>,
}

impl Pomdp {
    pub fn row(&self, state: StateId, action: ActionId) -> &[Outcome] {
        &self.rows[state.index() * self.actions.len() + action.index()]
    }

    /// The outcomes after which the run goes on.
    pub fn onward(&self, state: StateId, action: ActionId) -> impl Iterator<Item = &Outcome> {
        self.row(state, action).iter().filter(|outcome| !self.states[outcome.next].terminal)
    }

    /// The part of a belief in which the run has not ended.
    pub fn running(&self, belief: &[(StateId, f64)]) -> Belief {
        belief.iter().copied().filter(|&(state, _)| !self.states[state].terminal).collect()
    }

    pub fn expected(&self, state: StateId, action: ActionId, amount: impl Fn(&Outcome) -> f64) -> f64 {
        self.row(state, action).iter().map(|outcome| outcome.probability * amount(outcome)).sum()
    }

    /// The norms that an outcome violates.
    pub fn violated(&self, outcome: &Outcome) -> impl Iterator<Item = &Norm> {
        self.breaches[outcome.breach].iter().map(|&norm| &self.norms[norm])
    }

    /// The least and the greatest reward of a step. A run that has ended earns 0.
    pub fn reward_range(&self) -> (f64, f64) {
        let rewards = self.rows.iter().flatten().map(|outcome| outcome.reward);
        rewards.fold((0.0, 0.0), |(least, most), reward| (reward.min(least), reward.max(most)))
    }

    /// Marks the states that the start leads to.
    pub fn reachable(&self) -> Vec<bool> {
        let mut successors = Csr::default();
        for state in self.states.ids() {
            successors.push(self.actions.ids().flat_map(|action| self.row(state, action)).map(|step| step.next.0));
        }
        reachable(&successors, self.start.iter().map(|(state, _)| state.0))
    }

    /// Bayes' rule before the division: for each observation, the joint weight of it and each next state.
    pub fn successors(&self, belief: &[(StateId, f64)], action: ActionId) -> BTreeMap<ObservationId, Belief> {
        let mut successors = BTreeMap::<_, Belief>::new();
        for &(state, weight) in belief {
            for outcome in self.row(state, action) {
                // What is possible stays so, however unlikely a long history makes it.
                let weight = (weight * outcome.probability).max(f64::MIN_POSITIVE);
                successors.entry(outcome.observation).or_default().push((outcome.next, weight));
            }
        }
        successors.values_mut().for_each(gather);
        successors
    }

    /// The [`Pomdp::successors`] in which the run goes on.
    pub fn continuations(&self, belief: &[(StateId, f64)], action: ActionId) -> Vec<(ObservationId, Belief)> {
        let running = self.successors(belief, action).into_iter().map(|(seen, after)| (seen, self.running(&after)));
        running.filter(|(_, after)| !after.is_empty()).collect()
    }

    /// The actions that are available in every state of a belief.
    pub fn available(&self, belief: &[(StateId, f64)]) -> impl Iterator<Item = ActionId> {
        self.actions.ids().filter(|&action| belief.iter().all(|&(state, _)| !self.row(state, action).is_empty()))
    }

    /// Whether there is a hard norm, or an action that is not available in some state that a run can be in.
    pub fn is_restricted(&self) -> bool {
        self.norms.iter().any(|norm| norm.sanction.is_none()) || self.unavailable().is_some()
    }

    /// A state that a run can be in, with an action that is not available there.
    pub fn unavailable(&self) -> Option<(StateId, ActionId)> {
        let reachable = self.reachable();
        let running = self.states.ids().filter(|&state| reachable[state.index()] && !self.states[state].terminal);
        itertools::iproduct!(running, self.actions.ids()).find(|&(state, action)| self.row(state, action).is_empty())
    }

    /// The expectation of an amount over one step from a belief.
    pub fn believed(&self, belief: &[(StateId, f64)], action: ActionId, amount: impl Fn(&Outcome) -> f64) -> f64 {
        belief.iter().map(|&(state, weight)| weight * self.expected(state, action, &amount)).sum()
    }

    /// The same process with other rows.
    pub fn with_rows(&self, mut row: impl FnMut(StateId, ActionId) -> Vec<Outcome>) -> Pomdp {
        let mut rows = Csr::default();
        itertools::iproduct!(self.states.ids(), self.actions.ids())
            .for_each(|(state, action)| rows.push(row(state, action)));
        Pomdp { rows, ..self.clone() }
    }

    /// A state as messages name it.
    pub fn show(&self, state: StateId) -> String {
        let State { atoms, memory, .. } = &self.states[state];
        braces(&[&atoms[..], memory].concat())
    }
}

/// Sorts weights by their key, and adds up those of one key.
pub fn gather<K: Ord + Copy>(weights: &mut Vec<(K, f64)>) {
    weights.sort_by_key(|&(key, _)| key);
    weights.dedup_by(|later, first| {
        let same = later.0 == first.0;
        first.1 += if same { later.1 } else { 0.0 };
        same
    });
}

/// A number to fifteen digits, which undoes the rounding in a short product of decimals.
pub fn tidied(value: f64) -> f64 {
    format!("{value:.14e}").parse().unwrap_or(value) + 0.0
}

pub fn mass<K>(weights: &[(K, f64)]) -> f64 {
    weights.iter().map(|(_, weight)| weight).sum()
}

/// Scales weights to sum to 1, and gives their former sum.
pub fn normalize<K>(weights: &mut [(K, f64)]) -> f64 {
    let total = mass(weights);
    weights.iter_mut().for_each(|(_, weight)| *weight /= total);
    total
}

/// A key that two beliefs share when they differ by little more than rounding. Their weights need not sum to 1.
pub fn fingerprint<K: Copy>(belief: &[(K, f64)]) -> Vec<(K, u64)> {
    let total = mass(belief);
    belief.iter().map(|&(key, weight)| (key, ((weight / total).to_bits() + (1 << 7)) >> 8)).collect()
}

/// The position and the size of the greatest number. Among equals, the first.
pub fn greatest(numbers: impl IntoIterator<Item = f64>) -> (usize, f64) {
    numbers.into_iter().enumerate().fold((0, f64::NEG_INFINITY), |best, next| if next.1 > best.1 { next } else { best })
}

/// Draws a position with a probability in proportion to its weight, if any weight is positive.
pub fn draw(weights: impl Iterator<Item = f64> + Clone, random: &mut impl rand::RngExt) -> Option<usize> {
    let total: f64 = weights.clone().filter(|&weight| weight > 0.0).sum();
    (total > 0.0).then(|| crate::model::draw(weights.map(|weight| weight / total).enumerate(), random))
}

/// How rewards add up over a run.
#[derive(Clone, Copy, Debug)]
pub struct Objective {
    pub discount: f64,
    pub horizon: Option<usize>,
}

impl Objective {
    /// Whether only terminal states keep the sum finite.
    pub fn is_episodic(self) -> bool {
        self.discount == 1.0 && self.horizon.is_none()
    }

    /// A bound on the discounted number of steps in a run.
    pub fn steps(self) -> f64 {
        (1.0 / (1.0 - self.discount)).min(self.horizon.map_or(f64::INFINITY, |horizon| horizon as f64))
    }

    /// The steps after which the rest of a run is worth less than `tolerance`, and what it can then be worth.
    pub fn cutoff(self, pomdp: &Pomdp, tolerance: f64) -> (usize, f64) {
        if self.is_episodic() {
            return (usize::MAX, 0.0);
        }
        let (least, most) = pomdp.reward_range();
        let whole = most.max(-least).max(1.0) * self.steps();
        let enough = if self.discount < 1.0 { (tolerance / whole).ln() / self.discount.ln() } else { f64::INFINITY };
        match (enough.ceil().max(1.0), self.horizon) {
            (enough, Some(horizon)) if horizon as f64 <= enough => (horizon, 0.0),
            (enough, _) => (enough as usize, whole * self.discount.powf(enough)),
        }
    }
}
