//! The questions that commands ask of an explored process, with refusals in the program's own words.

use super::backup::{Nature, RewardModel};
use super::explored::{Explored, Terms};
use super::hard;
use super::mask::{ActionSets, StagedMask};
use super::problem::{Failure, Keep, Problem, ValueFunction};
use crate::base::budget::Budget;
use crate::base::error::{Error, Result};
use crate::model::{ActionId, State, Step};

#[derive(Clone, Copy)]
pub struct Planner<'a> {
    pub explored: &'a Explored<'a>,
    pub problem: Problem<'a>,
}

impl<'a> Planner<'a> {
    pub fn new(explored: &'a Explored<'a>, terms: Terms, budget: &'a Budget) -> Planner<'a> {
        Planner { explored, problem: explored.problem(terms, budget) }
    }

    /// The optimal plan within the hard norms, and the actions that they allow.
    pub fn solve(&self, nature: Nature, keep: Keep) -> Result<(ValueFunction, Vec<ActionSets>)> {
        let levels = hard::levels(&self.explored.step.program.process.norms);
        let allowed = self.problem.allowed(&levels).map_err(|failure| self.explain(failure))?;
        let plan = self.problem.optimise(RewardModel::REWARD, nature, StagedMask::within(&allowed), keep);
        let restricted = |error: Error| match allowed.len() {
            1.. if self.problem.accumulation.is_total() => {
                error.note("only the actions that the hard norms allow were tried")
            }
            _ => error,
        };
        Ok((plan.map_err(|failure| restricted(self.explain(failure)))?, allowed))
    }

    /// The optimal values if one norm had no force, unless a run would then have no reason to end.
    pub fn solve_without(&self, norm: usize, nature: Nature, allowed: &[ActionSets]) -> Result<Option<ValueFunction>> {
        let norms = &self.explored.step.program.process.norms;
        let plan = match norms[norm].sanction {
            Some(sanction) => {
                let refunded = RewardModel { violations: vec![(norm, sanction)], ..RewardModel::REWARD };
                self.problem.optimise(refunded, nature, StagedMask::within(allowed), Keep::Nothing)
            }
            None => {
                let mut levels = hard::levels(norms);
                levels.iter_mut().for_each(|level| level.retain(|&other| other != norm));
                let optimise = |allowed: Vec<_>| {
                    self.problem.optimise(RewardModel::REWARD, nature, StagedMask::within(&allowed), Keep::Nothing)
                };
                self.problem.allowed(&levels).and_then(optimise)
            }
        };
        match plan {
            Err(Failure::Error(error)) => Err(error),
            plan => Ok(plan.ok()),
        }
    }

    /// What a policy gains.
    pub fn evaluate(
        &self,
        policy: &[Vec<u32>],
        gain: RewardModel,
        nature: Nature,
        keep: Keep,
    ) -> Result<ValueFunction> {
        self.problem.optimise(gain, nature, StagedMask::Fixed(policy), keep).map_err(|failure| match failure {
            Failure::NoProperPolicy { state } | Failure::ImproperOptimum { state, .. } => {
                let state = self.explored.step.states.show(&self.explored.state(state));
                endless(format!("this policy is not sure to end the run from the state {state}"))
            }
            Failure::Error(error) => error,
        })
    }

    fn explain(&self, failure: Failure) -> Error {
        failure.explained(self.explored.step, |state| self.explored.state(state))
    }
}

impl Failure {
    pub fn explained(self, step: &Step, state_at: impl Fn(usize) -> State) -> Error {
        let show = |state| step.states.show(&state_at(state));
        match self {
            Failure::Error(error) => error,
            Failure::NoProperPolicy { state } => {
                endless(format!("no policy is sure to end the run from the state {}", show(state)))
                    .help("if that state is a dead end, make it a `terminal_state`")
            }
            Failure::ImproperOptimum { state, action } => {
                let action = step.actions.space.show(&step.actions.get(ActionId(action)));
                endless(format!(
                    "a policy worth having may never end the run: it takes {action} in the state {}",
                    show(state)
                ))
                .help("give every step a cost, so that going on for ever is worse than any way to end")
            }
        }
    }
}

fn endless(message: String) -> Error {
    Error::new(message)
        .note("with discount 1, a run must reach a terminal state with probability 1, whatever nature does")
        .help("--horizon, or a --discount below 1, gives every run a value")
}
