//! Nickles and Rettinger's three ways to enforce a prohibition without giving the solver its monitor
//! ("Partially observable Markov decision processes with behavioral norms", section 4.2).
//! Each starts from the *norm-blind* process, and gives a controller. None is optimal.

mod beliefs;
mod cut;
mod vectors;

use rustc_hash::FxHashMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::belief::{Belief, add_up};
use super::builder::plain_label;
use super::controller::Controller;
use super::model::{Names, Pomdp};
use crate::base::budget::Budget;
use crate::base::error::{Error, Result};
use crate::base::id::IdVec;
use crate::model::{LabelId, Outcome, StateId};
use crate::plan::objective::Accumulation;

/// How the policy of a partially observable process is made to keep the norms.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, JsonSchema, Serialize, Deserialize)]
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
struct NormBlind<'a> {
    pomdp: &'a Pomdp,
    blind: Pomdp,
    /// For each state, the one that stands for it in `blind`: the first with the same fluents, whatever its memory.
    plain: IdVec<StateId, StateId>,
    /// What breaking a hard norm is taken to cost: more than any run can gain.
    hard_penalty: f64,
    accumulation: Accumulation,
    epsilon: f64,
    budget: &'a Budget,
}

/// The controller that one of the three ways gives, or none for `product`.
pub fn controller(
    way: Enforce,
    pomdp: &Pomdp,
    accumulation: Accumulation,
    epsilon: f64,
    budget: &Budget,
) -> Result<Option<Controller>> {
    let make = match way {
        Enforce::Product => return Ok(None),
        Enforce::Cut => cut::controller,
        Enforce::Beliefs => beliefs::controller,
        Enforce::Vectors => vectors::controller,
    };
    if accumulation.horizon().is_some() {
        return Err(Error::usage("only --enforce product takes a --horizon"));
    }
    if accumulation.is_total() {
        return Err(Error::usage("only --enforce product takes a discount of 1"));
    }
    if pomdp.names.norms.is_empty() {
        return Err(Error::usage("--enforce chooses how to keep norms, and this process has none"));
    }
    if pomdp.running(&pomdp.start).is_empty() {
        return Ok(Some(Controller::default()));
    }
    Ok(Some(make(&NormBlind::new(pomdp, accumulation, epsilon, budget)?)?.minimized().0))
}

impl<'a> NormBlind<'a> {
    fn new(pomdp: &'a Pomdp, accumulation: Accumulation, epsilon: f64, budget: &'a Budget) -> Result<Self> {
        let (reachable, mut first) = (pomdp.reachable(), FxHashMap::default());
        let plain = pomdp.names.states.entries().map(|(id, state)| {
            if reachable[id] { *first.entry((&state.atoms, pomdp.rows.is_terminal(id))).or_insert(id) } else { id }
        });
        let plain: IdVec<StateId, StateId> = plain.collect();
        let without_norms = |(probability, Outcome { next, reward, label })| {
            let sanctions: f64 = pomdp.violated(label).filter_map(|norm| norm.sanction).sum();
            let label = plain_label(pomdp.observation(label));
            (probability, Outcome { next: plain[next], reward: reward + sanctions, label })
        };
        let names = Names { norms: Vec::new(), ..pomdp.names.clone() };
        let blind = pomdp.rebuilt(names, |state, action| pomdp.outcomes(state, action).map(without_norms).collect())?;
        // No bound that is reported comes from this process, so it needs no rounding of its own.
        let blind = blind.finish(forget(&plain, &pomdp.start), pomdp.rows.rounding());
        let [least, most] = blind.reward_range;
        let hard_penalty = (most - least + 1.0) * accumulation.effective_horizon();
        Ok(NormBlind { pomdp, blind, plain, hard_penalty, accumulation, epsilon, budget })
    }

    /// What the violations of a label cost.
    fn penalty(&self, label: LabelId) -> f64 {
        self.pomdp.violated(label).map(|norm| norm.sanction.unwrap_or(self.hard_penalty)).sum()
    }
}

/// A belief without the monitors' memory.
fn forget(plain: &IdVec<StateId, StateId>, belief: &Belief) -> Belief {
    let mut belief = belief.iter().map(|&(state, weight)| (plain[state], weight)).collect();
    add_up(&mut belief);
    belief
}
