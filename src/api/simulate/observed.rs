//! `simulate` for a policy that reads observations: a given one, or the one that `solve` finds.

use super::{NormSample, SimulateOptions, Simulation, TraceStep};
use crate::api::evaluate::source::PolicySource;
use crate::api::observed::{accumulation, name_move};
use crate::api::solve::options::refuse_others;
use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::base::source::Sources;
use crate::model::{ActionId, State, StateId};
use crate::policy::simulate::{Drawn, Trials};
use crate::pomdp::Pomdp;
use crate::pomdp::evaluation::ObservationPolicy;
use crate::pomdp::load::LoadedPomdp;
use crate::pomdp::model::observation_in;

/// Nature has no say in a precise process, so each kind of it gives the same runs.
const APPLY: &[&str] = &["policy", "trials", "horizon", "discount", "epsilon", "nature", "seed", "state", "traces"];

pub(super) fn simulate(
    loaded: LoadedPomdp,
    policy: Option<&PolicySource>,
    options: &SimulateOptions,
    sources: &Sources,
    budget: &Budget,
) -> Result<Simulation> {
    refuse_others(options, APPLY, "a partially observable process")?;
    let loaded = loaded.informed()?;
    let SimulateOptions { discount, horizon, epsilon, seed, .. } = *options;
    let pomdp = &loaded.pomdp;
    let (policy, accumulation) = match policy {
        Some(policy) => policy.observing(&loaded, (discount, horizon, epsilon), sources, budget)?,
        None => {
            let accumulation = accumulation(&loaded, discount, horizon, epsilon)?;
            (ObservationPolicy::optimal(pomdp, accumulation, epsilon, budget)?, accumulation)
        }
    };
    let trials = Trials { count: options.trials, traced: options.traces, seed, accumulation, epsilon };
    let runs = policy.simulate(pomdp, trials, budget)?;
    let norms = pomdp.names.norms.iter().zip(runs.violations);
    Ok(Simulation {
        reward: runs.reward,
        trials: runs.count,
        horizon: runs.steps,
        discount: accumulation.discount(),
        nature: options.nature,
        ended: pomdp.has_terminal_states().then_some(runs.ended),
        norms: norms.map(|(norm, violations)| NormSample { name: norm.name.clone(), violations }).collect(),
        traces: runs.traces.iter().map(|trace| trace.iter().map(|step| traced(pomdp, step)).collect()).collect(),
        stopped: runs.stopped,
    })
}

fn traced(pomdp: &Pomdp, (state, action, drawn): &(State, ActionId, Drawn)) -> TraceStep {
    TraceStep {
        choice: name_move(pomdp, (StateId(state[0]), *action)),
        reward: drawn.reward + 0.0,
        violations: pomdp
            .violations_in(&drawn.label)
            .map(|norm| pomdp.names.norms[norm].name.as_str().into())
            .collect(),
        observations: pomdp.names.observations[observation_in(&drawn.label)].clone(),
    }
}
