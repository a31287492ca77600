//! Partially observable processes: the agent sees only observations, and acts on its belief about the state.
//!
//! ```text
//! .pomdp file ─ cassandra ─┬─ Pomdp ─ knowledge ─ space, hard ─┬─ search, episodic ─┬─ Controller ─ evaluation
//! program ────────── load ─┘                                   └─ hansen, enforce ──┘
//! ```

mod alpha;
pub mod belief;
mod blocks;
mod builder;
pub mod cassandra;
pub mod controller;
mod enforce;
mod episodic;
pub mod evaluation;
pub mod files;
pub mod filter;
mod hansen;
mod hard;
pub mod knowledge;
pub mod load;
pub mod model;
mod pairs;
mod projection;
mod rounding;
mod search;
mod simplex;
mod simulator;
mod space;
#[cfg(test)]
mod tests;
mod values;
mod vector_policy;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use self::alpha::PomdpSolution;
use self::controller::Controller;
pub use self::enforce::Enforce;
use self::evaluation::PolicyValue;
pub use self::model::Pomdp;
use self::space::BeliefSpace;
use crate::base::budget::Budget;
use crate::base::enclosure::{Enclosure, one_digit_up};
use crate::base::error::{Error, ErrorKind, Result};
use crate::plan::objective::Accumulation;

/// The accuracy of what counts as exact: a finite horizon, and the value of a controller that was not optimised.
pub const EXACT: f64 = 1e-9;
/// A horizon is solved exactly unless more than this error is allowed.
const USUAL_EPSILON: f64 = 1e-6;

/// How to solve a partially observable process.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, JsonSchema, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Solver {
    /// Search the beliefs that the start leads to
    #[default]
    PointBased,
    /// Improve a controller at every belief (Hansen); for small processes
    PolicyIteration,
}

/// A process, and how to find its policy.
#[derive(Clone, Copy)]
pub struct PomdpProblem<'a> {
    pub pomdp: &'a Pomdp,
    pub accumulation: Accumulation,
    /// The most that the two bounds may differ.
    pub epsilon: f64,
    pub solver: Solver,
    pub enforce: Enforce,
    pub budget: &'a Budget,
}

impl PomdpProblem<'_> {
    /// The policy, and how it fares with the norms unless there are none or a limit came first.
    /// The solution is `stopped` if its bounds are further apart than asked, or if a limit came first.
    pub fn solve(self) -> Result<(PomdpSolution, Option<PolicyValue>)> {
        let PomdpProblem { pomdp, accumulation, epsilon, solver, enforce, budget } = self;
        if enforce != Enforce::Product && solver != Solver::default() {
            return Err(Error::usage("--solver applies only to --enforce product: each other way has its own"));
        }
        let evaluate = |controller: &Controller| controller.evaluate(pomdp, accumulation, epsilon.min(EXACT), budget);
        if let Some(controller) = enforce::controller(enforce, pomdp, accumulation, epsilon, budget)? {
            let value = evaluate(&controller)?;
            let stopped = shortfall(value.reward.width(), epsilon, budget.check().err());
            return Ok((
                PomdpSolution { stopped, ..PomdpSolution::of_controller(controller, value.reward) },
                Some(value),
            ));
        }
        let is_exact = accumulation.horizon().is_some() && epsilon <= USUAL_EPSILON;
        let goal = if is_exact { epsilon.min(EXACT) } else { epsilon };
        let mut solution = optimum(pomdp, accumulation, goal, solver, budget)?;
        solution.stopped = shortfall(solution.value.width(), epsilon, solution.stopped);
        if pomdp.names.norms.is_empty() {
            return Ok((solution, None));
        }
        // A count that is less accurate than the value is left out.
        let value = evaluate(&solution.controller).and_then(|value| {
            let widest = value.norms.iter().map(|norm| norm.violations.width()).fold(0.0, f64::max);
            let allowed = 2.0 * epsilon.max(solution.value.width());
            shortfall(widest, allowed, budget.check().err()).map_or(Ok(value), Err)
        });
        match value {
            Err(limit) if limit.kind() == ErrorKind::Limit => {
                solution.stopped.get_or_insert(limit);
                Ok((solution, None))
            }
            value => Ok((solution, Some(value?))),
        }
    }
}

/// Why bounds are further apart than `epsilon`, if they are: a limit, or else rounding.
pub fn shortfall(gap: f64, epsilon: f64, limit: Option<Error>) -> Option<Error> {
    let rounding = || {
        Error::limit(format!("rounding keeps the bounds {gap:.1e} apart"))
            .help(format!("--epsilon {:e} can be met", one_digit_up(4.0 * gap)))
    };
    (gap > epsilon).then(|| limit.unwrap_or_else(rounding))
}

fn too_large() -> Error {
    Error::new("the rewards are too large to add up")
}

/// Finds a policy that keeps the hard norms, and is within `epsilon` of the best that does unless a limit or rounding
/// prevents that.
pub fn optimum(
    pomdp: &Pomdp,
    accumulation: Accumulation,
    epsilon: f64,
    solver: Solver,
    budget: &Budget,
) -> Result<PomdpSolution> {
    if solver == Solver::PolicyIteration && accumulation.horizon().is_some() {
        return Err(Error::usage("policy iteration improves a controller that runs for ever, and takes no --horizon"));
    }
    if solver == Solver::PolicyIteration && accumulation.is_total() {
        return Err(Error::usage("policy iteration needs a --discount below 1"));
    }
    if pomdp.running(&pomdp.start).is_empty() {
        return Ok(PomdpSolution::of_controller(Controller::default(), Enclosure::exact(0.0)));
    }
    if accumulation.is_total() {
        return episodic::solve(pomdp, epsilon, budget);
    }
    // What lies past a far horizon is worth too little to matter, unless a hard norm must be kept there.
    let endless = Accumulation::new(accumulation.discount(), None);
    let largest = pomdp.largest_reward() + pomdp.rows.rounding().of_reward(pomdp.largest_reward());
    if let Some((horizon, enough)) = accumulation.horizon().zip(endless.truncation(largest, epsilon / 8.0))
        && horizon > enough
        && !pomdp.is_restricted()
    {
        let solution = optimum(pomdp, endless, epsilon / 2.0, solver, budget)?;
        let discounted = (horizon as f64 * (-endless.complement()).ln_1p()).exp().max(f64::MIN_POSITIVE);
        let rest = 1.01 * largest * discounted * endless.effective_horizon();
        return Ok(PomdpSolution { value: solution.value.widened(rest), ..solution });
    }
    let space = BeliefSpace::new(pomdp, accumulation, budget)?;
    if !(8.0 * space.span()).is_finite() {
        return Err(too_large());
    }
    match solver {
        Solver::PointBased => search::solve(&space, epsilon, budget),
        Solver::PolicyIteration => hansen::solve(&space, epsilon, budget),
    }
}
