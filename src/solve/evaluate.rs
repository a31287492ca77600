//! The value of a given policy, under the worst and the kindest nature.

use schemars::JsonSchema;
use serde::Serialize;

use super::chain::{ChainValues, PolicyChain};
use super::norms::{self, NormReport};
use super::{Model, Objective, Reading, cannot_read};
use crate::base::budget::Budget;
use crate::base::enclosure::Estimate;
use crate::base::error::{Error, Result, up_to_limit};
use crate::plan::Method;
use crate::plan::backup::Nature;
use crate::plan::mask::NO_ACTION;
use crate::policy::names::{Move, Namer};
use crate::pomdp;

#[derive(Clone, Copy)]
pub struct EvaluationSettings {
    pub epsilon: f64,
    pub method: Method,
    /// Whether every state must be evaluated, even one that the policy does not reach from the start.
    pub all_states: bool,
    /// Whether the values of single states are wanted.
    pub lists_states: bool,
}

pub struct PolicyValues {
    /// The value at the start under the worst and the kindest nature, if there is a start.
    pub start: Option<[Estimate; 2]>,
    /// A bound on the error of every value.
    pub error: f64,
    pub state_count: usize,
    pub inconsistent: Option<[f64; 2]>,
    pub states: Vec<StateValue>,
    pub norms: Vec<NormReport>,
    /// The limit that left the error larger than was asked, or a norm unmeasured.
    pub stopped: Option<Error>,
}

/// What a policy does in a state, and what that is worth.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct StateValue {
    /// The state and the action.
    #[serde(flatten)]
    pub choice: Move,
    /// The state's value under the worst nature.
    pub lower: f64,
    /// The state's value under the kindest nature.
    pub upper: f64,
}

pub fn evaluate(
    model: &Model,
    policy: Reading,
    objective: &Objective,
    settings: EvaluationSettings,
    budget: &Budget,
) -> Result<PolicyValues> {
    let (EvaluationSettings { epsilon, method, all_states, .. }, mut reports) = (settings, model.norms());
    match (model, policy, objective.rewards()) {
        (Model::Observable(model), Reading::States(policy), rewards) => {
            let chain = match rewards {
                Some(accumulation) => model.induce(policy, method, accumulation, all_states, budget)?,
                None => model.induce_reachable(policy, None, all_states, budget)?,
            };
            chain.evaluate(objective, settings, budget)
        }
        (Model::PartiallyObservable(model), Reading::Observations(policy), Some(accumulation)) => {
            let value = policy.evaluate(&model.pomdp, accumulation, epsilon / 100.0, budget)?;
            let error = value.error();
            norms::copy(&model.pomdp, &value, error.max(epsilon), &mut reports);
            Ok(PolicyValues {
                start: Some([Estimate { value: value.reward.midpoint(), bounds: value.reward }; 2]),
                error,
                state_count: model.state_count(),
                inconsistent: model.inconsistent,
                states: Vec::new(),
                norms: reports,
                stopped: pomdp::shortfall(error, epsilon, value.stopped),
            })
        }
        (Model::PartiallyObservable(_), _, None) => Err(super::needs_to_see_the_state()),
        _ => Err(cannot_read(model)),
    }
}

impl PolicyChain {
    fn evaluate(&self, objective: &Objective, settings: EvaluationSettings, budget: &Budget) -> Result<PolicyValues> {
        let under = |nature| self.values(objective, nature, settings.epsilon, budget);
        let worst = under(Nature::Worst)?;
        let best = if self.induced.kind().is_precise() { worst.clone() } else { under(Nature::Best)? };
        let mut values = PolicyValues {
            start: worst
                .start
                .zip(best.start)
                .map(|(worst, best)| [worst, Estimate { value: best.value.max(worst.value), ..best }]),
            error: worst.error.max(best.error),
            state_count: self.space.len(),
            inconsistent: self.space.inconsistent(),
            states: if settings.lists_states { self.list(objective, [&worst, &best]) } else { Vec::new() },
            norms: norms::declared(&self.space.step),
            stopped: worst.stopped.or(best.stopped),
        };
        let evaluator = self.induced.evaluator(objective.violations(), settings.epsilon, budget);
        let measured = norms::measure(self, evaluator, values.error.max(settings.epsilon), &mut values.norms);
        up_to_limit(measured, &mut values.stopped)?;
        Ok(values)
    }

    /// Each state that has values, with the likeliest action of the first step.
    fn list(&self, objective: &Objective, [worst, best]: [&ChainValues; 2]) -> Vec<StateValue> {
        let (namer, steps) = (Namer::new(&self.space.step), objective.violations().horizon().unwrap_or(1));
        let row = |state: usize| {
            let (lower, upper) = worst.states[state].zip(best.states[state])?;
            let likeliest = self.induced.distribution(state, steps).into_iter().max_by(|a, b| a.1.total_cmp(&b.1));
            let choice = self.name(&namer, state, likeliest.map_or(NO_ACTION, |(action, _)| action.0));
            Some(StateValue { choice, lower, upper: upper.max(lower) })
        };
        self.order(&namer).into_iter().filter_map(row).collect()
    }
}
