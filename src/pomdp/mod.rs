//! Partially observable processes: the agent sees only observations, and acts on its belief about the state.
//!
//! ```text
//! .pomdp file ─ cassandra ─┬─ Pomdp ─ knowledge ─ space, hard, unfold ─┬─ search, episodic ─┬─ Controller ─ chain, values
//! program ─────── explore ─┘                                           └─ hansen ───────────┘
//! ```

mod blocks;
pub mod cassandra;
mod chain;
pub mod controller;
pub mod enforce;
mod episodic;
pub mod explore;
pub mod files;
pub mod follow;
mod hansen;
mod hard;
pub mod knowledge;
pub mod model;
mod numbering;
mod plans;
mod search;
mod space;
#[cfg(test)]
mod tests;
mod unfold;
mod values;

use clap::ValueEnum;
use serde::{Deserialize, Serialize};

use self::model::{Objective, Pomdp};
pub use self::plans::Solved;
use self::space::Space;
use crate::base::budget::Budget;
use crate::base::error::{Error, Result};

/// How to solve a partially observable process.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Solver {
    /// Search the beliefs that the start leads to
    #[default]
    PointBased,
    /// Improve a controller at every belief (Hansen); for small processes
    PolicyIteration,
}

/// Finds a policy that keeps the hard norms, and is within `epsilon` of the best that does.
pub fn solve(pomdp: &Pomdp, objective: Objective, epsilon: f64, solver: Solver, budget: &Budget) -> Result<Solved> {
    if solver == Solver::PolicyIteration && objective.horizon.is_some() {
        return Err(Error::usage("policy iteration improves a controller that runs for ever, and takes no --horizon"));
    }
    if solver == Solver::PolicyIteration && objective.is_episodic() {
        return Err(Error::usage("policy iteration needs a --discount below 1"));
    }
    if pomdp.running(&pomdp.start).is_empty() {
        return Ok(Solved::default());
    }
    if objective.is_episodic() {
        return episodic::solve(pomdp, objective, epsilon, budget);
    }
    let endless = Objective { horizon: None, ..objective };
    let (enough, rest) = endless.cutoff(pomdp, epsilon / 8.0);
    // What lies past a far horizon is worth too little to matter, unless a hard norm must be kept there.
    if objective.horizon.is_some_and(|horizon| horizon > enough) && !pomdp.is_restricted() {
        let solved = solve(pomdp, endless, epsilon / 2.0, solver, budget)?;
        return Ok(Solved { lower: solved.lower - rest, upper: solved.upper + rest, ..solved });
    }
    let space = Space::new(pomdp, objective, budget)?;
    if !(space.range.1 - space.range.0).is_finite() {
        return Err(Error::new("the rewards are too large to add up"));
    }
    match solver {
        Solver::PointBased => search::solve(&space, epsilon, budget),
        Solver::PolicyIteration => hansen::solve(&space, epsilon, budget),
    }
}
