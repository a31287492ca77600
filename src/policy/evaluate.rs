//! Policy evaluation: value iteration on an induced chain.

use super::chain::InducedChain;
use crate::base::budget::Budget;
use crate::base::enclosure::Estimate;
use crate::base::error::Result;
use crate::plan::backup::{Nature, RewardModel};
use crate::plan::mask::StagedMask;
use crate::plan::objective::Accumulation;
use crate::plan::problem::{Failure, Keep, Problem, ValueFunction, improper};

/// A chain, and how its rewards add up.
#[derive(Clone, Copy)]
pub struct Evaluator<'a> {
    pub chain: &'a InducedChain,
    pub problem: Problem<'a>,
}

impl InducedChain {
    /// The chain with a way to add up its rewards.
    pub fn evaluator<'a>(&'a self, accumulation: Accumulation, epsilon: f64, budget: &'a Budget) -> Evaluator<'a> {
        Evaluator { chain: self, problem: Problem { mdp: self, accumulation, epsilon, budget } }
    }
}

impl Evaluator<'_> {
    /// The expected return of each state.
    pub fn values(&self, rewards: RewardModel, nature: Nature, keep: Keep) -> Result<ValueFunction> {
        let found = self.problem.optimise(rewards, nature, StagedMask::Fixed(self.chain.choices()), keep);
        found.map_err(|failure| match failure {
            Failure::Error(error) => error,
            Failure::NoProperPolicy { state } | Failure::ImproperOptimum { state, .. } => {
                let from =
                    self.chain.space().map(|it| format!(" from the state {}", it.step.states.show(&it.state(state))));
                improper(format!("this policy is not sure to end the run{}", from.unwrap_or_default()))
            }
        })
    }

    /// The value at the start, if there is one.
    pub fn at_start(&self, found: &ValueFunction, nature: Nature) -> Option<Estimate> {
        self.chain.start().map(|start| start.value(found, nature))
    }
}
