//! The Markov chain of a controller in a process, over pairs of a node and a state.

use super::controller::{Controller, NodeId};
use super::model::{ActionId, Objective, Outcome, Pomdp, StateId};
use super::numbering::Numbering;
use super::values::Values;
use crate::base::budget::Budget;
use crate::base::error::{Error, Result};
use crate::model::braces;

struct Pair {
    /// There is none where an observation leads for which the controller has no edge.
    node: Option<NodeId>,
    state: StateId,
    /// The fewest steps that lead here, and the pair before this one on that way.
    depth: usize,
    before: usize,
}

/// Its rows are not stored, since they are many times its size.
pub struct Chain<'a> {
    pub pomdp: &'a Pomdp,
    pub controller: &'a Controller,
    /// Breadth first from the roots. None has a terminal state.
    pairs: Vec<Pair>,
    numbers: Numbering<2>,
}

fn key(node: Option<NodeId>, state: StateId) -> [u32; 2] {
    [node.map_or(0, |node| node.0 + 1), state.0]
}

impl<'a> Chain<'a> {
    pub fn new(
        pomdp: &'a Pomdp,
        controller: &'a Controller,
        roots: impl IntoIterator<Item = (NodeId, StateId)>,
        budget: &Budget,
    ) -> Result<Self> {
        let numbers = Numbering::new([1 + controller.nodes.len(), pomdp.states.len()]);
        let mut chain = Chain { pomdp, controller, pairs: Vec::new(), numbers };
        for (node, state) in roots.into_iter().filter(|&(_, state)| !pomdp.states[state].terminal) {
            chain.add(Pair { node: Some(node), state, depth: 0, before: 0 });
        }
        let mut before = 0;
        while let Some(&Pair { node, state, depth, .. }) = chain.pairs.get(before) {
            if before % 64 == 0 {
                budget.check()?;
            }
            if let Some(node) = node.map(|node| &controller.nodes[node]) {
                for outcome in pomdp.onward(state, node.action) {
                    chain.add(Pair {
                        node: node.after(outcome.observation),
                        state: outcome.next,
                        depth: depth + 1,
                        before,
                    });
                }
            }
            before += 1;
        }
        Ok(chain)
    }

    #[inline]
    fn add(&mut self, pair: Pair) {
        let fresh = self.pairs.len() as u32;
        if self.numbers.get_or(key(pair.node, pair.state), fresh) == fresh {
            self.pairs.push(pair);
        }
    }

    pub fn len(&self) -> usize {
        self.pairs.len()
    }

    #[inline]
    pub fn find(&self, node: Option<NodeId>, state: StateId) -> Option<usize> {
        self.numbers.get(key(node, state)).map(|pair| pair as usize)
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
            .take_while(move |&pair| objective.horizon.is_none_or(|horizon| self.pairs[pair].depth < horizon))
    }

    pub fn node(&self, pair: usize) -> Option<NodeId> {
        self.pairs[pair].node
    }

    fn step(&self, pair: usize) -> Option<(StateId, ActionId)> {
        Some((self.pairs[pair].state, self.controller.nodes[self.node(pair)?].action))
    }

    pub fn outcomes(&self, pair: usize) -> &'a [Outcome] {
        self.step(pair).map_or(&[], |(state, action)| self.pomdp.row(state, action))
    }

    /// The outcomes of a pair, each with the pair that it leads to unless it ends the run.
    #[inline]
    pub fn successors(&self, pair: usize) -> impl Iterator<Item = (&'a Outcome, Option<usize>)> {
        let node = self.node(pair).map(|node| &self.controller.nodes[node]);
        let next = move |outcome: &Outcome| self.find(node?.after(outcome.observation), outcome.next);
        self.outcomes(pair).iter().map(move |outcome| (outcome, next(outcome)))
    }

    /// A shortest run whose last step is taken in a pair.
    pub fn run_to(&self, pair: usize) -> Vec<(StateId, ActionId)> {
        let earlier = |&pair: &usize| (self.pairs[pair].depth > 0).then_some(self.pairs[pair].before);
        let mut run: Vec<_> = std::iter::successors(Some(pair), earlier).filter_map(|pair| self.step(pair)).collect();
        run.reverse();
        run
    }

    fn stuck(&self, pair: usize) -> Error {
        if let Some((state, action)) = self.step(pair) {
            return unavailable(self.pomdp, state, action);
        }
        let before = self.pairs[pair].before;
        let node = self.node(before).expect("only a pair with a node leads anywhere");
        let lacks = |outcome: &&Outcome| {
            outcome.next == self.pairs[pair].state && self.controller.nodes[node].after(outcome.observation).is_none()
        };
        no_edge(self.pomdp, node, self.outcomes(before).iter().find(lacks).expect("some outcome led here"))
    }

    /// The value of an amount at the start of both.
    pub fn total(
        &self,
        amount: &dyn Fn(&Outcome) -> f64,
        objective: Objective,
        tolerance: f64,
        budget: &Budget,
    ) -> Result<f64> {
        Ok(Values::new(self, amount, objective, tolerance, budget)?.at(Controller::START, &self.pomdp.start))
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
