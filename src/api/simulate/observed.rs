//! `simulate` for a policy that reads observations: a given one, or the one that `solve` finds.

use rand::SeedableRng;

use super::{NormSample, SimulateOptions, Simulation, TraceStep};
use crate::api::Move;
use crate::api::evaluate::source::PolicySource;
use crate::api::observed::Observed;
use crate::api::solve::norms::up_to_limit;
use crate::api::solve::options::refuse_others;
use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::base::source::Sources;
use crate::policy::sample::Tally;
use crate::policy::simulate::Random;
use crate::pomdp::follow::Policy;
use crate::pomdp::model::{Objective, Outcome};
use crate::pomdp::{self, Solver};

/// Nature has no say in a precise process, so each kind of it gives the same runs.
const APPLY: &[&str] = &["policy", "trials", "horizon", "discount", "epsilon", "nature", "seed", "state", "traces"];

pub(super) fn simulate(
    observed: Observed,
    policy: Option<&PolicySource>,
    options: &SimulateOptions,
    sources: &Sources,
    budget: &Budget,
) -> Result<Simulation> {
    refuse_others(options, APPLY, "a partially observable process")?;
    let observed = observed.informed()?;
    let (policy, objective) = match policy {
        Some(policy) => {
            policy.observing(&observed, (options.discount, options.horizon, options.epsilon), sources, budget)?
        }
        None => optimal(&observed, options, budget)?,
    };
    let (pomdp, discount) = (&observed.pomdp, objective.discount);
    if objective.is_episodic() {
        // This refuses a policy whose runs may never end.
        policy.measure(pomdp, objective, options.epsilon, budget)?;
    }
    let horizon = objective.horizon.unwrap_or_else(|| objective.cutoff(pomdp, options.epsilon).0);
    let mut simulation = Simulation { discount, nature: options.nature, ..Simulation::default() };
    let (mut random, mut ended) = (Random::seed_from_u64(options.seed), 0);
    let mut tallies = vec![Tally::EMPTY; 1 + pomdp.norms.len()];
    let drawn = (0..options.trials).try_for_each(|trial| {
        let (mut totals, mut weight, mut steps) = (vec![0.0; tallies.len()], 1.0, 0);
        let mut trace = (trial < options.traces).then(Vec::new);
        let last = policy.run(pomdp, horizon, &mut random, |state, action, outcome| {
            totals[0] += weight * outcome.reward;
            pomdp.breaches[outcome.breach].iter().for_each(|norm| totals[1 + norm] += weight);
            trace.iter_mut().for_each(|trace| trace.push(traced(&observed, observed.name((state, action)), outcome)));
            (weight, steps) = (weight * discount, steps + 1);
            budget.check()
        })?;
        tallies.iter_mut().zip(totals).for_each(|(tally, total)| tally.add(total));
        simulation.traces.extend(trace);
        simulation.horizon = if objective.is_episodic() { simulation.horizon.max(steps) } else { horizon };
        (simulation.trials, ended) = (trial + 1, ended + usize::from(pomdp.states[last].terminal));
        budget.progress(|| format!("run {} of {}", trial + 1, options.trials));
        Ok(())
    });
    if simulation.trials == 0 {
        drawn?
    } else {
        up_to_limit(drawn, &mut simulation.stopped)?
    }
    let norms = pomdp.norms.iter().zip(&tallies[1..]);
    Ok(Simulation {
        reward: tallies[0].summary(),
        norms: norms.map(|(norm, tally)| NormSample { name: norm.name.clone(), violations: tally.summary() }).collect(),
        ended: pomdp.states.iter().any(|state| state.terminal).then_some(ended),
        ..simulation
    })
}

/// A horizon cuts the runs short and does not shape the policy, unless nothing is discounted.
fn optimal(observed: &Observed, options: &SimulateOptions, budget: &Budget) -> Result<(Policy, Objective)> {
    let objective = observed.objective(options.discount, options.horizon, options.epsilon)?;
    let planned = Objective { horizon: objective.horizon.filter(|_| objective.discount == 1.0), ..objective };
    let solved = pomdp::solve(&observed.pomdp, planned, options.epsilon, Solver::default(), budget)?;
    match solved.stopped {
        Some(limit) => {
            Err(limit.help("`solve --timeout SECONDS --policy-out FILE` keeps the best policy so far, for --policy"))
        }
        None => Ok((Policy::Controller(solved.controller), objective)),
    }
}

fn traced(observed: &Observed, choice: Move, outcome: &Outcome) -> TraceStep {
    let violations = observed.pomdp.violated(outcome).map(|norm| norm.name.as_str().into()).collect();
    let observations = observed.pomdp.observations[outcome.observation].clone();
    TraceStep { choice, reward: outcome.reward + 0.0, violations, observations }
}
