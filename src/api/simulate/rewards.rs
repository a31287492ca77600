//! `simulate` for a policy that sees the state: a given one, or the one that `solve` finds.

use std::sync::Arc;

use super::{NormSample, SimulateOptions, Simulation, Temper, TraceStep};
use crate::api::evaluate::source::horizon;
use crate::api::process::start;
use crate::api::solve::options::checked_terms;
use crate::api::{Atoms, Move};
use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::base::source::Sources;
use crate::model::{ActionId, Scope, State, Step, Transition};
use crate::plan::Method;
use crate::plan::backup::Nature;
use crate::plan::objective::Accumulation;
use crate::plan::problem::Keep;
use crate::plan::state_space::StateSpace;
use crate::policy::Policy;
use crate::policy::draw::StepSimulator;
use crate::policy::given::Given;
use crate::policy::names::Namer;
use crate::policy::nature::NaturePolicy;
use crate::policy::simulate::{Drawn, Trials};
use crate::solve::follow::follow;
use crate::solve::rewards::RewardOptimum;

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
    let terms =
        checked_terms(discount, horizon, options.epsilon)?.require_finite(step.program.process.terminal.is_some())?;
    let start = &start(step, sources, options.state.as_deref(), budget)?;
    let scope = Scope { start: Some(start.clone()), all: false };
    let nature = match options.nature {
        _ if step.kind().is_precise() && start.row().shape.kind().is_precise() => None,
        Temper::Random => None,
        Temper::Worst => Some(Nature::Worst),
        Temper::Best => Some(Nature::Best),
    };
    let chain = match given {
        Some(given) if nature.is_none() => return runs(step, start, given, None, terms, options, budget),
        Some(given) => follow(step, given, &scope, true, Method::Auto, terms, budget)?,
        None => {
            let planned = Accumulation::new(terms.discount(), horizon.filter(|_| terms.discount() == 1.0));
            let space = Arc::new(StateSpace::new(step, &scope, Method::Auto, planned, budget)?);
            let optimum = RewardOptimum::new(space, planned, options.epsilon, Nature::Worst, Keep::Policy, budget)?;
            optimum.values.within(options.epsilon)?;
            optimum.chain
        }
    };
    let nature =
        nature.map(|nature| NaturePolicy::new(chain.evaluator(terms, options.epsilon, budget), nature)).transpose()?;
    runs(step, start, &chain, nature.as_ref(), terms, options, budget)
}

pub(super) fn runs(
    step: &Step,
    start: &Transition,
    policy: &dyn Policy,
    nature: Option<&NaturePolicy>,
    accumulation: Accumulation,
    options: &SimulateOptions,
    budget: &Budget,
) -> Result<Simulation> {
    let trials = Trials {
        count: options.trials,
        traced: options.traces,
        seed: options.seed,
        accumulation,
        epsilon: options.epsilon,
    };
    let runs = crate::policy::simulate::simulate(&StepSimulator::new(step, start, nature), policy, trials, budget)?;
    let (namer, names) =
        (Namer::new(step), step.program.process.norms.iter().map(|norm| step.program.terms.show(norm.name)));
    let name = |(state, action, drawn): &(State, ActionId, Drawn)| {
        TraceStep::new(step, namer.name_move(state, action.0), drawn)
    };
    Ok(Simulation {
        reward: runs.reward,
        trials: runs.count,
        horizon: runs.steps,
        discount: accumulation.discount(),
        nature: options.nature,
        ended: step.program.process.terminal.map(|_| runs.ended),
        norms: names.zip(runs.violations).map(|(name, violations)| NormSample { name, violations }).collect(),
        traces: runs.traces.iter().map(|trace| trace.iter().map(name).collect()).collect(),
        stopped: runs.stopped,
    })
}

impl TraceStep {
    pub(in crate::api) fn new(step: &Step, choice: Move, drawn: &Drawn) -> TraceStep {
        let (program, holds) = (&step.program, |atom| drawn.label.contains(&atom));
        let violated = program.process.norms.iter().filter(|norm| holds(norm.violation));
        let violations = violated.map(|norm| program.terms.show(norm.name).into()).collect();
        let seen = program.process.observations.iter().filter(|&&atom| holds(atom));
        let observations: Atoms = seen.map(|&atom| program.show(atom).into()).collect();
        TraceStep { choice, reward: drawn.reward + 0.0, violations, observations }
    }
}
