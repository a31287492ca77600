//! The policy that earns the most in a fully observed process, within its hard norms.

use std::sync::Arc;

use super::chain::PolicyChain;
use crate::base::budget::Budget;
use crate::base::enclosure::Estimate;
use crate::base::error::{Error, Result};
use crate::plan::backup::{Nature, RewardModel};
use crate::plan::mask::{ActionSets, StagedMask};
use crate::plan::objective::Accumulation;
use crate::plan::problem::{Failure, Keep, Problem, ValueFunction};
use crate::plan::state_space::StateSpace;
use crate::plan::{Criterion, hard};
use crate::policy::evaluate::Evaluator;
use crate::policy::names::Namer;
use crate::policy::table::{Decision, SolvedTable};

pub struct RewardOptimum {
    pub accumulation: Accumulation,
    pub epsilon: f64,
    pub criterion: Criterion,
    /// Its policy has moved into `chain`.
    pub values: ValueFunction,
    /// The chain of the stages that were kept.
    pub chain: PolicyChain,
    /// What the hard norms allow at each stage.
    pub allowed: Vec<ActionSets>,
}

impl RewardOptimum {
    pub fn new(
        space: Arc<StateSpace>,
        accumulation: Accumulation,
        epsilon: f64,
        criterion: Criterion,
        keep: Keep,
        budget: &Budget,
    ) -> Result<RewardOptimum> {
        let problem = Problem { mdp: space.mdp(), accumulation, epsilon, budget };
        let allowed = allowed_actions(&space, accumulation, budget)?;
        let restricted = |error: Error| match allowed.len() {
            1.. if accumulation.is_total() => error.note("only the actions that the hard norms allow were tried"),
            _ => error,
        };
        let found = problem.optimise(RewardModel::REWARD, criterion.nature(), StagedMask::within(&allowed), keep);
        let mut values = found.map_err(|failure| restricted(explained(&space, failure)))?;
        let chain = PolicyChain::of_actions(space, std::mem::take(&mut values.policy));
        Ok(RewardOptimum { accumulation, epsilon, criterion, values, chain, allowed })
    }

    pub fn at_start(&self) -> Option<Estimate> {
        self.chain.space.start.as_ref().map(|start| start.value(&self.values, self.criterion.nature()))
    }

    /// The error that other values may have beside these.
    pub fn tolerance(&self) -> f64 {
        self.values.error.max(self.epsilon)
    }

    pub fn evaluator<'a>(&'a self, budget: &'a Budget) -> Evaluator<'a> {
        self.chain.induced.evaluator(self.accumulation, self.epsilon, budget)
    }

    /// The action and value of each state at the first step, in the order of their names.
    pub fn decisions(&self) -> Vec<Decision> {
        let (space, namer) = (&self.chain.space, Namer::new(&self.chain.space.step));
        let actions = self.chain.induced.choices().last().expect("the first actions were kept");
        let decision = |state| namer.decision(&space.state(state), actions[state], self.values.values[state]);
        namer.order(space).into_iter().map(decision).collect()
    }

    pub fn table(&self) -> SolvedTable<'_> {
        let (space, stages) = (&*self.chain.space, self.chain.induced.choices());
        SolvedTable { space, stages, values: &self.values, accumulation: self.accumulation, criterion: self.criterion }
    }

    /// The policy's values under a nature.
    pub fn values_under(&self, nature: Nature, budget: &Budget) -> Result<ValueFunction> {
        if nature == self.criterion.nature() || self.chain.space.kind().is_precise() {
            return Ok(self.values.clone());
        }
        self.evaluator(budget).values(RewardModel::REWARD, nature, Keep::Nothing)?.within(self.tolerance())
    }

    /// By how much the optimal value would rise if one norm had no force: at the start, or without one, in the state
    /// where it rises most. There is none if a run would then have no reason to end.
    pub fn cost_of_obeying(&self, norm: usize, budget: &Budget) -> Result<Option<f64>> {
        let norms = &self.chain.space.step.program.process.norms;
        let problem = Problem { mdp: self.chain.space.mdp(), ..self.evaluator(budget).problem };
        let optimise = |rewards, allowed: &[_]| {
            problem.optimise(rewards, self.criterion.nature(), StagedMask::within(allowed), Keep::Nothing)
        };
        let free = match norms[norm].sanction {
            Some(sanction) => {
                optimise(RewardModel { violations: vec![(norm, sanction)], ..RewardModel::REWARD }, &self.allowed)
            }
            None => {
                let mut levels = hard::levels(norms);
                levels.iter_mut().for_each(|level| level.retain(|&other| other != norm));
                problem.allowed(&levels).and_then(|allowed| optimise(RewardModel::REWARD, &allowed))
            }
        };
        let free = match free {
            Ok(free) => free.within(self.tolerance())?,
            Err(Failure::Error(error)) => return Err(error),
            Err(_) => return Ok(None),
        };
        let rises = free.values.iter().zip(&self.values.values).map(|(free, own)| free - own);
        Ok(Some(match &self.chain.space.start {
            Some(start) => {
                start.value(&free, self.criterion.nature()).value
                    - start.value(&self.values, self.criterion.nature()).value
            }
            None => Nature::Best.extreme().of(rises),
        }))
    }
}

/// The actions that the hard norms allow at each stage. There are no stages if there are no hard norms.
pub fn allowed_actions(space: &StateSpace, accumulation: Accumulation, budget: &Budget) -> Result<Vec<ActionSets>> {
    // Counts are compared by their ratio, so no epsilon applies.
    let problem = Problem { mdp: space.mdp(), accumulation, epsilon: 0.0, budget };
    problem.allowed(&hard::levels(&space.step.program.process.norms)).map_err(|failure| explained(space, failure))
}

fn explained(space: &StateSpace, failure: Failure) -> Error {
    failure.explained(&space.step, |state| space.state(state))
}
