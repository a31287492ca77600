//! Nickles and Rettinger's three ways to enforce a prohibition without giving the solver its monitor
//! ("Partially observable Markov decision processes with behavioral norms", section 4.2).
//! Each starts from the *norm-blind* process, and gives a controller. None is optimal.

mod beliefs;
mod cut;
mod vectors;

use clap::ValueEnum;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::controller::Controller;
use super::model::{Belief, Objective, Outcome, Pomdp, StateId, gather};
use crate::base::budget::Budget;
use crate::base::error::{Error, Result};
use crate::base::id::{Id, IdVec};

/// How the policy of a partially observable process is made to keep the norms.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Enforce {
    /// Solve the process together with the norms' monitors, which is optimal
    #[default]
    Product,
    /// Cut the forbidden runs out of the norm-blind controller
    Cut,
    /// Lower the values of the beliefs that forbidden runs reach
    Beliefs,
    /// Lower the vectors of the nodes that end a forbidden run, during policy iteration
    Vectors,
}

/// A process, and the same without its norms.
struct Task<'a> {
    pomdp: &'a Pomdp,
    blind: Pomdp,
    /// For each state, the one that stands for it in `blind`: the first with the same fluents, whatever its memory.
    plain: IdVec<StateId, StateId>,
    /// What breaking a hard norm is taken to cost: more than any run can gain.
    hard_penalty: f64,
    objective: Objective,
    epsilon: f64,
    budget: &'a Budget,
}

/// The controller that one of the three ways gives, or none for `product`.
pub fn controller(
    way: Enforce,
    pomdp: &Pomdp,
    objective: Objective,
    epsilon: f64,
    budget: &Budget,
) -> Result<Option<Controller>> {
    let make = match way {
        Enforce::Product => return Ok(None),
        Enforce::Cut => cut::controller,
        Enforce::Beliefs => beliefs::controller,
        Enforce::Vectors => vectors::controller,
    };
    if objective.horizon.is_some() {
        return Err(Error::usage("only --enforce product takes a --horizon"));
    }
    if objective.is_episodic() {
        return Err(Error::usage("only --enforce product takes a discount of 1"));
    }
    if pomdp.norms.is_empty() {
        return Err(Error::usage("--enforce chooses how to keep norms, and this process has none"));
    }
    if pomdp.running(&pomdp.start).is_empty() {
        return Ok(Some(Controller::default()));
    }
    Ok(Some(make(&Task::new(pomdp, objective, epsilon, budget))?.minimized().0))
}

impl<'a> Task<'a> {
    fn new(pomdp: &'a Pomdp, objective: Objective, epsilon: f64, budget: &'a Budget) -> Self {
        let (reachable, mut first) = (pomdp.reachable(), FxHashMap::default());
        let plain = pomdp.states.entries().map(|(id, state)| {
            if reachable[id.index()] { *first.entry((&state.atoms, state.terminal)).or_insert(id) } else { id }
        });
        let plain: IdVec<StateId, StateId> = plain.collect();
        let unsanctioned = |outcome: &Outcome| {
            let sanctions: f64 = pomdp.violated(outcome).filter_map(|norm| norm.sanction).sum();
            Outcome { next: plain[outcome.next], reward: outcome.reward + sanctions, ..*outcome }
        };
        let blind = pomdp.with_rows(|state, action| pomdp.row(state, action).iter().map(unsanctioned).collect());
        let (least, most) = blind.reward_range();
        let hard_penalty = (most - least + 1.0) * objective.steps();
        let mut task = Task { pomdp, blind, plain, hard_penalty, objective, epsilon, budget };
        task.blind.start = task.forget(&pomdp.start);
        task.blind.norms.clear();
        task.blind.breaches.iter_mut().for_each(Vec::clear);
        task
    }

    /// A belief without the monitors' memory.
    fn forget(&self, belief: &Belief) -> Belief {
        let mut plain = belief.iter().map(|&(state, weight)| (self.plain[state], weight)).collect();
        gather(&mut plain);
        plain
    }

    fn penalty(&self, outcome: &Outcome) -> f64 {
        self.pomdp.violated(outcome).map(|norm| norm.sanction.unwrap_or(self.hard_penalty)).sum()
    }
}
