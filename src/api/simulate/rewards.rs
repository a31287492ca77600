//! `simulate` for a policy that sees the state: a given one, or the one that `solve` finds.

use std::sync::Arc;

use super::runs::{Agent, Runs};
use super::{SimulateOptions, Simulation, Temper};
use crate::api::evaluate::source::horizon;
use crate::api::process::start;
use crate::api::solve::norms::within;
use crate::api::solve::options::checked_terms;
use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::base::source::Sources;
use crate::model::{ActionId, Sample, Scope, Step};
use crate::plan::Method;
use crate::plan::backup::{Nature, RewardModel};
use crate::plan::explored::{Explored, Terms};
use crate::plan::mask::stage;
use crate::plan::planner::Planner;
use crate::plan::problem::Keep;
use crate::policy::follow::Followed;
use crate::policy::given::Given;
use crate::policy::guide::Guide;

pub(super) fn simulate(
    step: &Arc<Step>,
    given: Option<&Given>,
    options: &SimulateOptions,
    sources: &mut Sources,
    budget: &Budget,
) -> Result<Simulation> {
    step.program.process.refuse_knowledge()?;
    let horizon = given.map_or(Ok(options.horizon), |given| horizon(given, options.horizon))?;
    let discount = options.discount.or(given.and_then(|given| given.discount));
    let terms = checked_terms(discount, horizon, options.epsilon)?.check(step)?;
    let start = &start(step, sources, options.state.as_deref(), budget)?;
    let scope = Scope { start: Some(start.clone()), all: false };
    let nature = match options.nature {
        _ if step.kind().is_precise() && start.row().shape.kind().is_precise() => None,
        Temper::Random => None,
        Temper::Worst => Some(Nature::Worst),
        Temper::Best => Some(Nature::Best),
    };
    let simulate =
        |agent: Agent, guide: Option<&Guide>| Runs { step, start, agent, guide, terms, budget }.simulate(options);
    let Followed { explored, policy } = match given {
        // Nature needs no values, so no state is explored, and the process can have any size.
        Some(given) if nature.is_none() => {
            return simulate(&|state, steps_left, _, _| given.require(state, steps_left), None);
        }
        Some(given) => Followed::new(step, given, &scope, true, Method::Auto, terms, budget)?,
        None => optimal(step, &scope, terms, budget)?,
    };
    let planner = Planner::new(&explored, terms, budget);
    let guide = |nature| {
        let keep = if horizon.is_some() { Keep::Stages } else { Keep::Nothing };
        let plan = within(planner.evaluate(&policy, RewardModel::REWARD, nature, keep)?, terms.epsilon)?;
        Guide::new(planner, &policy, nature, plan)
    };
    let agent = |state: &[u32], steps_left, _: Option<&Sample>, _: &mut u32| {
        Ok(ActionId(stage(&policy, steps_left)[explored.find(state).expect("a run stays among the explored states")]))
    };
    simulate(&agent, nature.map(guide).transpose()?.as_ref())
}

/// As in mdp-problog, a horizon cuts the runs short and does not shape the policy, unless nothing is discounted.
fn optimal<'a>(step: &'a Arc<Step>, scope: &Scope, terms: Terms, budget: &Budget) -> Result<Followed<'a>> {
    let terms = Terms { horizon: terms.horizon.filter(|_| terms.discount == 1.0), ..terms };
    let explored = Explored::new(step, scope, Method::Auto, terms, budget)?;
    let (plan, _) = Planner::new(&explored, terms, budget).solve(Nature::Worst, Keep::Policy)?;
    Ok(Followed { policy: within(plan, terms.epsilon)?.policy, explored })
}
