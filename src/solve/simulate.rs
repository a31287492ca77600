//! Runs of a given policy, or of the one that solving finds.

use schemars::JsonSchema;
use serde::Serialize;

use super::{Model, Objective, ObservableModel, Optimum, Reading, SolverSettings, cannot_read, solve};
use crate::base::budget::Budget;
use crate::base::error::{Error, Result};
use crate::model::{ActionId, State, StateId, Step};
use crate::plan::Method;
use crate::plan::backup::Nature;
use crate::plan::objective::Accumulation;
use crate::plan::problem::Keep;
use crate::policy::Policy;
use crate::policy::draw::StepSimulator;
use crate::policy::names::{Move, Namer};
use crate::policy::nature::NaturePolicy;
use crate::policy::simulate::{self as runs, Drawn, Runs, Trials};
use crate::policy::table::Atoms;
use crate::pomdp::Pomdp;
use crate::pomdp::evaluation::ObservationPolicy;
use crate::pomdp::model::observation_in;

/// One step of a run.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct TraceStep {
    /// The state and the action.
    #[serde(flatten)]
    pub choice: Move,
    /// The step's reward, not discounted.
    pub reward: f64,
    /// The norms that the step violated.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub violations: Atoms,
    /// What the agent saw after it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub observations: Atoms,
}

/// Draws runs from the start. `nature` picks interval values and stable models, at random if there is none.
/// It also gives the traces by name.
pub fn simulate(
    model: &Model,
    policy: Option<Reading>,
    nature: Option<Nature>,
    trials: Trials,
    budget: &Budget,
) -> Result<(Runs, Vec<Vec<TraceStep>>)> {
    match (model, policy) {
        (Model::Observable(model), Some(Reading::States(policy))) => {
            simulate_step(model, policy, nature, trials, budget)
        }
        (Model::PartiallyObservable(model), Some(Reading::Observations(policy))) => {
            let runs = policy.simulate(&model.pomdp, trials, budget)?;
            Ok(named(runs, |state, action, drawn| TraceStep::of_pomdp(&model.pomdp, state, action, drawn)))
        }
        (_, Some(_)) => Err(cannot_read(model)),
        (Model::Observable(whole), None) => {
            whole.scope.require_start()?;
            simulate_optimum(&Model::Observable(whole.reachable_part().into()), nature, trials, budget)
        }
        (_, None) => simulate_optimum(model, nature, trials, budget),
    }
}

/// As in mdp-problog, a horizon cuts the runs short and does not shape the policy, unless nothing is discounted.
fn simulate_optimum(
    model: &Model,
    nature: Option<Nature>,
    trials: Trials,
    budget: &Budget,
) -> Result<(Runs, Vec<Vec<TraceStep>>)> {
    let (discount, horizon) = (trials.accumulation.discount(), trials.accumulation.horizon());
    let objective = Objective::Reward(Accumulation::new(discount, horizon.filter(|_| discount == 1.0)));
    let (criterion, method, solver, enforce) = Default::default();
    let settings = SolverSettings { criterion, epsilon: trials.epsilon, keep: Keep::Policy, method, solver, enforce };
    let optimum = solve(model, &objective, settings, budget)?;
    if let Some(limit) = optimum.stopped().filter(|_| optimum.error() > trials.epsilon) {
        return Err(limit
            .clone()
            .help("`solve --timeout SECONDS --policy-out FILE` keeps the best policy so far, for --policy"));
    }
    match optimum {
        Optimum::Table(optimum) => {
            simulate(model, Some(Reading::States(&optimum.chain.induced)), nature, trials, budget)
        }
        Optimum::Controller(optimum) => {
            let policy = ObservationPolicy::Controller(optimum.solution.controller);
            simulate(model, Some(Reading::Observations(&policy)), nature, trials, budget)
        }
        Optimum::Automaton(_) => unreachable!("the objective is a reward"),
    }
}

fn simulate_step(
    model: &ObservableModel,
    policy: &dyn Policy,
    nature: Option<Nature>,
    trials: Trials,
    budget: &Budget,
) -> Result<(Runs, Vec<Vec<TraceStep>>)> {
    let (step, start, namer) = (&*model.step, model.scope.require_start()?, Namer::new(&model.step));
    let run = |policy: &dyn Policy, nature: Option<&NaturePolicy>| {
        let runs = runs::simulate(&StepSimulator::new(step, start, nature), policy, trials, budget)?;
        Ok(named(runs, |state, action, drawn| TraceStep::of_step(step, namer.name_move(state, action.0), drawn)))
    };
    // A nature that picks at random needs no values, so no state is listed, and the process can have any size.
    let Some(nature) = nature.filter(|_| !(step.kind() | start.row().shape.kind()).is_precise()) else {
        return run(policy, None);
    };
    if !policy.is_memoryless() {
        return Err(Error::usage("a simulation measures reward, and this policy was made for a temporal goal")
            .help("--nature random runs it; `evaluate` gives its probability under the worst and the kindest nature"));
    }
    let chain = model.reachable_part().induce(policy, Method::Auto, trials.accumulation, false, budget)?;
    run(
        &chain.induced,
        Some(&NaturePolicy::new(chain.induced.evaluator(trials.accumulation, trials.epsilon, budget), nature)?),
    )
}

fn named(runs: Runs, name: impl Fn(&[u32], ActionId, &Drawn) -> TraceStep) -> (Runs, Vec<Vec<TraceStep>>) {
    let name = |(state, action, drawn): &(State, ActionId, Drawn)| name(state, *action, drawn);
    let traces = runs.traces.iter().map(|trace| trace.iter().map(name).collect()).collect();
    (runs, traces)
}

impl TraceStep {
    pub(crate) fn of_step(step: &Step, choice: Move, drawn: &Drawn) -> TraceStep {
        let (program, holds) = (&step.program, |atom| drawn.label.contains(&atom));
        let violated = program.process.norms.iter().filter(|norm| holds(norm.violation));
        let violations = violated.map(|norm| program.terms.show(norm.name).into()).collect();
        let seen = program.process.observations.iter().filter(|&&atom| holds(atom));
        let observations = seen.map(|&atom| program.show(atom).into()).collect();
        TraceStep { choice, reward: drawn.reward + 0.0, violations, observations }
    }

    fn of_pomdp(pomdp: &Pomdp, state: &[u32], action: ActionId, drawn: &Drawn) -> TraceStep {
        let violated = runs::Simulator::violations(pomdp).into_iter().zip(&pomdp.names.norms);
        TraceStep {
            choice: super::norms::name_move(pomdp, StateId(state[0]), action),
            reward: drawn.reward + 0.0,
            violations: violated
                .filter(|(atom, _)| drawn.label.contains(atom))
                .map(|(_, norm)| norm.name.as_str().into())
                .collect(),
            observations: pomdp.names.observations[observation_in(&drawn.label)].clone(),
        }
    }
}
