//! The Markov chain of a controller in a process, over pairs of a node and a state.

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use super::controller::{Controller, NodeId};
use super::model::{ActionId, Objective, Outcome, Pomdp, StateId, gather};
use super::space::dot;
use crate::base::budget::Budget;
use crate::base::error::{Error, Result};
use crate::base::graph::Lists;
use crate::model::braces;

/// A pair without a node is where an observation leads for which the controller has no edge.
type Pair = (Option<NodeId>, StateId);

pub struct Chain<'a> {
    pomdp: &'a Pomdp,
    controller: &'a Controller,
    /// Breadth first from the roots. None has a terminal state.
    pairs: IndexSet<Pair, FxBuildHasher>,
    /// For each pair, the fewest steps that lead to it, and the pair before it on that way.
    arrivals: Vec<(usize, usize)>,
    rows: Lists<(u32, f64)>,
}

impl<'a> Chain<'a> {
    pub fn new(
        pomdp: &'a Pomdp,
        controller: &'a Controller,
        roots: impl IntoIterator<Item = (NodeId, StateId)>,
        budget: &Budget,
    ) -> Result<Self> {
        let running = roots.into_iter().filter(|&(_, state)| !pomdp.states[state].terminal);
        let mut pairs: IndexSet<Pair, _> = running.map(|(node, state)| (Some(node), state)).collect();
        let (mut arrivals, mut rows) = (vec![(0, 0); pairs.len()], Lists::default());
        while let Some(&(node, state)) = pairs.get_index(rows.len()) {
            budget.check()?;
            let mut row = Vec::new();
            if let Some(node) = node.map(|node| &controller.nodes[node]) {
                let pair =
                    |outcome: &Outcome| pairs.insert_full((node.after(outcome.observation), outcome.next)).0 as u32;
                let outcomes = || pomdp.onward(state, node.action);
                row.extend(outcomes().map(pair).zip(outcomes().map(|outcome| outcome.probability)));
            }
            gather(&mut row);
            arrivals.resize(pairs.len(), (arrivals[rows.len()].0 + 1, rows.len()));
            rows.push(row);
        }
        Ok(Chain { pomdp, controller, pairs, arrivals, rows })
    }

    /// The chain from the start of both, which is an error if some run of it gets stuck.
    pub fn from_start(
        pomdp: &'a Pomdp,
        controller: &'a Controller,
        objective: Objective,
        budget: &Budget,
    ) -> Result<Self> {
        let chain =
            Chain::new(pomdp, controller, pomdp.start.iter().map(|&(state, _)| (Controller::START, state)), budget)?;
        let stuck = chain.within(objective).find(|&pair| chain.outcomes(pair).is_empty());
        match stuck {
            Some(pair) => Err(chain.stuck(pair)),
            None => Ok(chain),
        }
    }

    /// The pairs in which some run takes a step.
    pub fn within(&self, objective: Objective) -> impl Iterator<Item = usize> {
        (0..self.pairs.len())
            .take_while(move |&pair| objective.horizon.is_none_or(|horizon| self.arrivals[pair].0 < horizon))
    }

    pub fn node(&self, pair: usize) -> Option<NodeId> {
        self.pairs[pair].0
    }

    fn step(&self, pair: usize) -> Option<(StateId, ActionId)> {
        Some((self.pairs[pair].1, self.controller.nodes[self.node(pair)?].action))
    }

    pub fn outcomes(&self, pair: usize) -> &'a [Outcome] {
        self.step(pair).map_or(&[], |(state, action)| self.pomdp.row(state, action))
    }

    /// A shortest run whose last step is taken in a pair.
    pub fn run_to(&self, pair: usize) -> Vec<(StateId, ActionId)> {
        let earlier = |&pair: &usize| (self.arrivals[pair].0 > 0).then_some(self.arrivals[pair].1);
        let mut run: Vec<_> = std::iter::successors(Some(pair), earlier).filter_map(|pair| self.step(pair)).collect();
        run.reverse();
        run
    }

    fn stuck(&self, pair: usize) -> Error {
        if let Some((state, action)) = self.step(pair) {
            return unavailable(self.pomdp, state, action);
        }
        let before = self.arrivals[pair].1;
        let node = self.node(before).expect("only a pair with a node leads anywhere");
        let lacks = |outcome: &&Outcome| {
            outcome.next == self.pairs[pair].1 && self.controller.nodes[node].after(outcome.observation).is_none()
        };
        no_edge(self.pomdp, node, self.outcomes(before).iter().find(lacks).expect("some outcome led here"))
    }

    /// The expected discounted sum of an amount over some steps from each pair. It is -∞ where a run can get stuck.
    pub fn values(
        &self,
        amount: impl Fn(&Outcome) -> f64,
        discount: f64,
        steps: usize,
        budget: &Budget,
    ) -> Result<Values<'_>> {
        let gain = |pair| match self.outcomes(pair) {
            [] => f64::NEG_INFINITY,
            outcomes => outcomes.iter().map(|outcome| outcome.probability * amount(outcome)).sum(),
        };
        let gains: Vec<f64> = (0..self.pairs.len()).map(gain).collect();
        let mut values = gains.clone();
        for step in 1..steps {
            budget.check()?;
            budget.progress(|| format!("evaluating the controller: step {step} of {steps}"));
            let next: Vec<f64> =
                gains.iter().zip(self.rows.iter()).map(|(gain, row)| gain + discount * dot(row, &values)).collect();
            if next == values {
                break;
            }
            values = next;
        }
        Ok(Values { pairs: &self.pairs, values })
    }
}

pub struct Values<'a> {
    pairs: &'a IndexSet<Pair, FxBuildHasher>,
    values: Vec<f64>,
}

impl Values<'_> {
    /// The value of a node at a belief, each of whose states is terminal or makes a pair of the chain with it.
    pub fn at(&self, node: NodeId, belief: &[(StateId, f64)]) -> f64 {
        let value = |state| self.pairs.get_index_of(&(Some(node), state)).map_or(0.0, |pair| self.values[pair]);
        belief.iter().map(|&(state, weight)| weight * value(state)).sum::<f64>() + 0.0
    }
}

pub fn unavailable(pomdp: &Pomdp, state: StateId, action: ActionId) -> Error {
    let (action, state) = (braces(&pomdp.actions[action]), pomdp.show(state));
    Error::new(format!("the policy can take the action {action} in the state {state}, where it is not available"))
}

pub fn no_edge(pomdp: &Pomdp, node: NodeId, outcome: &Outcome) -> Error {
    let seen = braces(&pomdp.observations[outcome.observation]);
    Error::new(format!("node {} of the controller has no edge for the observation {seen}, which can follow it", node.0))
        .note("a controller covers only the process, the start and the horizon that it was made for")
}
