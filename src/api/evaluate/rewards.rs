//! `evaluate` for the reward of a policy that sees the state.

use std::sync::Arc;

use super::source::horizon;
use super::{EvaluateOptions, Evaluation, StateValue};
use crate::api::process::scope;
use crate::api::solve::norms::{self, up_to_limit};
use crate::api::solve::options::checked_terms;
use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::base::source::Sources;
use crate::model::Step;
use crate::plan::backup::{Nature, RewardModel};
use crate::plan::mask::stage;
use crate::plan::problem::Keep;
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
    let chain = crate::solve::follow::follow(step, given, &scope, !options.all_states, options.method, terms, budget)?;
    let (explored, evaluator) =
        (chain.space().expect("it is memoryless"), chain.evaluator(terms, options.epsilon, budget));
    let under = |nature| evaluator.values(RewardModel::REWARD, nature, Keep::Nothing);
    let lower = under(Nature::Worst)?;
    let upper = if explored.kind().is_precise() { lower.clone() } else { under(Nature::Best)? };
    let (namer, sweeps) = (Namer::new(step), lower.errors.len());
    let mut evaluation = Evaluation {
        lower: evaluator.at_start(&lower, Nature::Worst).map(|it| it.value),
        upper: evaluator.at_start(&upper, Nature::Best).map(|it| it.value),
        error: lower.error.max(upper.error).max(options.epsilon),
        states: explored.len(),
        inconsistent: explored.inconsistent(),
        discount: Some(terms.discount()),
        horizon: terms.horizon(),
        norms: norms::declared(step),
        full: options.full,
        stopped: lower.stopped.or(upper.stopped),
        ..Evaluation::default()
    };
    if !options.summary {
        let actions = stage(chain.choices(), terms.horizon().unwrap_or(1));
        let row = |state: usize| StateValue {
            choice: namer.name_move(&explored.state(state), actions[state]),
            lower: lower.values[state] + 0.0,
            upper: upper.values[state] + 0.0,
        };
        evaluation.policy = namer.order(explored).into_iter().map(row).collect();
    }
    let name = &|state, action: crate::model::ActionId| namer.name_move(&explored.state(state), action.0);
    up_to_limit(
        crate::solve::norms::Audit { evaluator, error: evaluation.error, sweeps, name }.measure(&mut evaluation.norms),
        &mut evaluation.stopped,
    )?;
    Ok(evaluation)
}
