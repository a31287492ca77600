//! `evaluate` for the reward of a policy that sees the state.

use std::sync::Arc;

use super::source::horizon;
use super::{EvaluateOptions, Evaluation, StateValue};
use crate::api::Move;
use crate::api::process::scope;
use crate::api::solve::norms::{self, up_to_limit};
use crate::api::solve::options::checked_terms;
use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::base::source::Sources;
use crate::model::Step;
use crate::plan::backup::{Nature, RewardModel};
use crate::plan::mask::stage;
use crate::plan::planner::Planner;
use crate::plan::problem::Keep;
use crate::policy::follow::Followed;
use crate::policy::given::Given;
use crate::policy::names::Namer;

pub(super) fn evaluate(
    step: &Arc<Step>,
    given: &Given,
    options: &EvaluateOptions,
    sources: &mut Sources,
    budget: &Budget,
) -> Result<Evaluation> {
    let terms = checked_terms(options.discount.or(given.discount), horizon(given, options.horizon)?, options.epsilon)?;
    let scope = scope(step, sources, options.state.as_deref(), options.all_states, budget)?;
    let Followed { explored, policy } =
        Followed::new(step, given, &scope, !options.all_states, options.method, terms, budget)?;
    let planner = Planner::new(&explored, terms, budget);
    let under = |nature| planner.evaluate(&policy, RewardModel::REWARD, nature, Keep::Nothing);
    let lower = under(Nature::Worst)?;
    let upper = if explored.kind().is_precise() { lower.clone() } else { under(Nature::Best)? };
    let mut evaluation = Evaluation {
        lower: explored.at_start(&lower.values, Nature::Worst),
        upper: explored.at_start(&upper.values, Nature::Best),
        error: lower.error.max(upper.error).max(terms.epsilon),
        states: explored.len(),
        inconsistent: explored.inconsistent(),
        discount: Some(terms.discount),
        horizon: terms.horizon,
        norms: norms::declared(step),
        full: options.full,
        stopped: lower.stopped.or(upper.stopped),
        ..Evaluation::default()
    };
    if !options.summary {
        let (namer, actions) = (Namer::new(step), stage(&policy, terms.horizon.unwrap_or(1)));
        let row = |state: usize| StateValue {
            choice: Move::new(&namer, &explored.state(state), actions[state]),
            lower: lower.values[state] + 0.0,
            upper: upper.values[state] + 0.0,
        };
        evaluation.policy = namer.order(&explored).into_iter().map(row).collect();
    }
    up_to_limit(norms::measure(planner, &policy, evaluation.error, &mut evaluation.norms), &mut evaluation.stopped)?;
    Ok(evaluation)
}
