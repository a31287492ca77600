//! The three things to do with a [`Model`] and an [`Objective`]: [`solve`] it, [`evaluate`] a policy in it, and
//! [`simulate`] one.

pub mod chain;
mod evaluate;
pub mod explain;
pub mod goal;
pub mod learning;
mod model;
pub mod norms;
mod optimum;
pub mod rewards;
mod simulate;
#[cfg(test)]
mod tests;

use std::sync::Arc;

pub use self::evaluate::{EvaluationSettings, PolicyValues, StateValue, evaluate};
use self::goal::GoalOptimum;
pub use self::model::{Model, ObservableModel};
pub use self::optimum::{ControllerOptimum, Optimum};
use self::rewards::RewardOptimum;
pub use self::simulate::{TraceStep, simulate};
use crate::base::budget::Budget;
use crate::base::error::{Error, Result};
use crate::plan::objective::Accumulation;
use crate::plan::problem::Keep;
use crate::plan::{Criterion, Method};
use crate::policy::Policy;
use crate::pomdp::evaluation::ObservationPolicy;
use crate::pomdp::{Enforce, PomdpProblem, Solver};
use crate::temporal::Monitor;

/// What a policy is judged by.
#[derive(Clone)]
pub enum Objective {
    /// The expected return: discounted, over a horizon, or in total.
    Reward(Accumulation),
    /// The probability that an automaton accepts the run. `violations` says how those of the norms add up.
    Temporal { goal: Arc<Monitor>, violations: Accumulation },
}

impl Objective {
    /// How rewards add up, if they are the objective.
    pub fn rewards(&self) -> Option<Accumulation> {
        if let Objective::Reward(accumulation) = self { Some(*accumulation) } else { None }
    }

    /// How the violations of a norm add up.
    pub fn violations(&self) -> Accumulation {
        let (Objective::Reward(accumulation) | Objective::Temporal { violations: accumulation, .. }) = self;
        *accumulation
    }
}

/// A policy, by what it can read.
#[derive(Clone, Copy)]
pub enum Reading<'a> {
    States(&'a dyn Policy),
    Observations(&'a ObservationPolicy),
}

/// How to find an optimal policy.
#[derive(Clone, Copy)]
pub struct SolverSettings {
    pub criterion: Criterion,
    /// The largest error in a value, and the most that the policy may lose.
    pub epsilon: f64,
    /// How much of the policy is wanted.
    pub keep: Keep,
    pub method: Method,
    pub solver: Solver,
    pub enforce: Enforce,
}

/// Finds the policy that is best for an objective within the hard norms, with bounds on its value.
pub fn solve(model: &Model, objective: &Objective, settings: SolverSettings, budget: &Budget) -> Result<Optimum> {
    let SolverSettings { criterion, epsilon, keep, method, solver, enforce } = settings;
    Ok(match (model, objective) {
        (Model::Observable(model), &Objective::Reward(accumulation)) => {
            let space = model.states(method, accumulation, budget)?;
            Optimum::Table(RewardOptimum::new(space, accumulation, epsilon, criterion, keep, budget)?.into())
        }
        (Model::Observable(model), Objective::Temporal { goal, violations }) => {
            Optimum::Automaton(GoalOptimum::new(model, goal, *violations, settings, budget)?)
        }
        (Model::PartiallyObservable(model), &Objective::Reward(accumulation)) => {
            let problem = PomdpProblem { pomdp: &model.pomdp, accumulation, epsilon, solver, enforce, budget };
            let (solution, value) = problem.solve()?;
            Optimum::Controller(ControllerOptimum { model: model.clone(), accumulation, solution, value })
        }
        (Model::PartiallyObservable(_), Objective::Temporal { .. }) => return Err(needs_to_see_the_state()),
    })
}

pub fn needs_to_see_the_state() -> Error {
    Error::new("this needs an agent that sees the state, and the process has `observation`s")
        .note("temporal goals and learning are for fully observed processes")
}

/// The error of a policy that reads what the agent of a model is not given.
pub fn cannot_read(model: &Model) -> Error {
    Error::new(match model {
        Model::Observable(_) => "this policy reads observations, and the process has none",
        Model::PartiallyObservable(_) => {
            "this policy reads the state, which the agent of a process with observations cannot see"
        }
    })
}
