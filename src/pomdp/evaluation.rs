//! What a given policy earns from the start, and how it fares with the norms.

use itertools::Itertools;

use super::belief::argmax;
use super::controller::{Controller, unavailable};
use super::model::Pomdp;
use super::pairs::Pairs;
use super::values::{PairValues, Valuation};
use super::vector_policy::ActionVectors;
use crate::base::budget::Budget;
use crate::base::enclosure::Enclosure;
use crate::base::error::{Error, Result};
use crate::base::id::Id;
use crate::model::{ActionId, StateId};
use crate::plan::backup::RewardModel;
use crate::plan::objective::Accumulation;
use crate::policy::Memory;
use crate::policy::chain::{Explicit, InducedChain};

/// A norm's risk may take this many sweeps, or this much work if that is more. Past that, its bounds stay wider.
const RISK_SWEEPS: usize = 32;
const RISK_WORK: usize = 8_000_000;

/// A policy that reads observations, and not the state.
pub enum ObservationPolicy {
    Controller(Controller),
    Vectors(ActionVectors),
}

pub struct PolicyValue {
    pub reward: Enclosure,
    pub norms: Vec<NormValue>,
    /// Why some enclosure may be wider than was asked.
    pub stopped: Option<Error>,
}

#[derive(Clone)]
pub struct NormValue {
    /// Their expected discounted number.
    pub violations: Enclosure,
    /// The chance of ever violating the norm.
    pub risk: Enclosure,
    /// Whether no run violates it, if that is known.
    pub kept: Option<bool>,
    /// A shortest run whose last step violates it, if one is known.
    pub run: Vec<(StateId, ActionId)>,
}

impl PolicyValue {
    /// The greatest error of the midpoint of the reward, or of a norm's violations.
    pub fn error(&self) -> f64 {
        let all = self.norms.iter().map(|norm| norm.violations).chain([self.reward]);
        all.map(|value| value.error_of(value.midpoint())).fold(0.0, f64::max)
    }
}

impl ObservationPolicy {
    pub fn evaluate(
        &self,
        pomdp: &Pomdp,
        accumulation: Accumulation,
        epsilon: f64,
        budget: &Budget,
    ) -> Result<PolicyValue> {
        match self {
            ObservationPolicy::Controller(controller) => controller.evaluate(pomdp, accumulation, epsilon, budget),
            ObservationPolicy::Vectors(vectors) => vectors.evaluate(pomdp, accumulation, epsilon, budget),
        }
    }
}

impl Controller {
    /// It is an error if a run can get stuck, or under a total reward may never end.
    pub fn evaluate(
        &self,
        pomdp: &Pomdp,
        accumulation: Accumulation,
        epsilon: f64,
        budget: &Budget,
    ) -> Result<PolicyValue> {
        let pairs = Pairs::from_start(pomdp, self, [Controller::START].into_iter(), budget)?;
        let mut stopped = None;
        let mut value_of = |rewards: &RewardModel| {
            let values = PairValues::new(&pairs, Valuation { rewards, forbidden: &[], accumulation, epsilon }, budget)?;
            stopped = stopped.take().or(values.stopped.clone());
            match values.at_start(Controller::START) {
                Some(value) => Ok(value),
                // Building the chain names the step at which a run gets stuck, if one does.
                None => self.induced_chain(pomdp, accumulation, budget).and(Err(worthless(accumulation))),
            }
        };
        let reward = value_of(&RewardModel::REWARD)?;

        let never = Enclosure::exact(0.0);
        let kept = NormValue { violations: never, risk: never, kept: Some(true), run: Vec::new() };
        let mut norms = vec![kept; pomdp.names.norms.len()];
        let rows = (0..pairs.list.len()).filter(|_| !norms.is_empty()).filter_map(|pair| pairs.row(pair)).unique();
        let labels = rows.flat_map(|row| &pomdp.rows.row(row).shape.labels);
        let in_doubt = labels.flat_map(|&label| pomdp.violations(label)).unique().collect_vec();
        if !in_doubt.is_empty() {
            let chain = self.induced_chain(pomdp, accumulation, budget)?;
            let evaluator = chain.evaluator(accumulation, epsilon, budget);
            let work = RISK_WORK.max(RISK_SWEEPS * pairs.list.len() * pomdp.longest_row()) as u64;
            for norm in in_doubt {
                let Some(violable) = evaluator.violable(norm)? else { continue };
                let run = evaluator.counterexample(norm, &violable)?;
                norms[norm] = NormValue {
                    violations: value_of(&RewardModel::violations(&[norm], 1.0))?.clamped(0.0, f64::INFINITY),
                    risk: evaluator.risk(norm, work)?,
                    kept: Some(false),
                    run: run.into_iter().map(|(state, action)| (chain.origin(state).0, action)).collect(),
                };
            }
        }
        Ok(PolicyValue { reward, norms, stopped })
    }

    /// The value of a reward model from the start, unless a run can get stuck or under a total reward may never end.
    pub(super) fn value(&self, pomdp: &Pomdp, valuation: Valuation, budget: &Budget) -> Result<Option<Enclosure>> {
        let pairs = Pairs::from_start(pomdp, self, [Controller::START].into_iter(), budget)?;
        Ok(PairValues::new(&pairs, valuation, budget)?.at_start(Controller::START))
    }

    fn induced_chain(&self, pomdp: &Pomdp, accumulation: Accumulation, budget: &Budget) -> Result<InducedChain> {
        let unavailable = &|state, action| unavailable(pomdp, state, action);
        let model = Explicit { rows: &pomdp.rows, state: &|state| vec![state.0], unavailable };
        InducedChain::product(model, &self.policy(pomdp), [], accumulation.horizon(), budget)
    }

    /// The node to start in when a file names none: the best of those that keep the hard norms, or else of all.
    pub fn best_start(&self, pomdp: &Pomdp, accumulation: Accumulation, budget: &Budget) -> Result<Memory> {
        let pairs = Pairs::from_start(pomdp, self, self.nodes.ids(), budget)?;
        let best = |forbidden| {
            let valuation = Valuation { rewards: &RewardModel::REWARD, forbidden, accumulation, epsilon: 1e-9 };
            let values = PairValues::new(&pairs, valuation, budget)?;
            budget.check().map(|()| argmax(self.nodes.ids().map(|node| values.at(node, &pomdp.start))))
        };
        let hard = pomdp.hard_norms().collect_vec();
        let (node, value) = best(&hard)?;
        Ok(Memory::new(if value.is_finite() { node } else { best(&[])?.0 }))
    }
}

/// The error of a controller whose runs never get stuck, and which still has no finite value.
fn worthless(accumulation: Accumulation) -> Error {
    if !accumulation.is_total() {
        return super::too_large();
    }
    Error::new("with a discount of 1 a policy must surely end the run, and this one may not")
        .help("give --horizon, or a --discount below 1")
}
