//! The third way: in each round of norm-blind policy iteration, lower the vectors of the nodes that end a
//! forbidden run. The rounds need not converge, so the controller that does best under the norms is kept.

use super::Task;
use crate::base::error::Result;
use crate::pomdp::chain::Chain;
use crate::pomdp::controller::{Controller, NodeId};
use crate::pomdp::hansen::{Round, best_at_start};
use crate::pomdp::model::Outcome;
use crate::pomdp::plans::{PlanId, Plans};
use crate::pomdp::space::Space;

const ROUNDS: usize = 30;
/// The part of the range of values that pruning may lose.
const SLACK: f64 = 1e-4;

/// Plans with their vectors lowered, the controller that starts in the best of them, and its true worth.
#[derive(Clone)]
struct Attempt {
    plans: Plans,
    controller: Controller,
    worth: f64,
}

pub fn controller(task: &Task) -> Result<Controller> {
    let Task { objective, epsilon, budget, .. } = *task;
    let space = &Space::new(&task.blind, objective, budget)?;
    let attempt = |mut plans: Plans| -> Result<Attempt> {
        lower_vectors(task, space, &mut plans)?;
        plans.evaluate(space, epsilon, budget)?;
        let controller = plans.controller(space).started_at(NodeId(best_at_start(space, &plans).0.0));
        Ok(Attempt { worth: judge(task, &controller)?, plans, controller })
    };
    let mut latest = attempt(Plans::blind(space))?;
    let mut best = latest.clone();
    for _ in 0..ROUNDS {
        // Closing a loop can bring a forbidden run back, so each round is tried both ways.
        let round = Round::new(space, &latest.plans, SLACK * (space.range.1 - space.range.0), budget)?;
        let (closed, open) =
            (attempt(round.transform(&latest.plans, true))?, attempt(round.transform(&latest.plans, false))?);
        latest = if open.worth > closed.worth + epsilon { open } else { closed };
        if latest.worth > best.worth + epsilon {
            best = latest.clone();
        }
    }
    Ok(best.controller)
}

/// Charges each node in which some run from the start can violate a norm, whichever node it starts in.
fn lower_vectors(task: &Task, space: &Space, plans: &mut Plans) -> Result<()> {
    let controller = plans.controller(space);
    let starts = plans.entries().filter(|(_, plan)| plan.region == Space::START).map(|(id, _)| NodeId(id.0));
    let roots = itertools::iproduct!(starts, task.pomdp.start.iter().map(|&(state, _)| state));
    let chain = Chain::new(task.pomdp, &controller, roots, task.budget)?;
    for (pair, node) in chain.within(task.objective).filter_map(|pair| Some((pair, chain.node(pair)?))) {
        let toll = &mut plans[PlanId(node.0)].toll;
        *toll = chain.outcomes(pair).iter().map(|outcome| task.penalty(outcome)).fold(*toll, f64::max);
    }
    Ok(())
}

/// A controller's value under the norms, with the penalty for hard ones.
fn judge(task: &Task, controller: &Controller) -> Result<f64> {
    let Task { pomdp, objective, epsilon, budget, .. } = *task;
    let amount = |outcome: &Outcome| {
        let broken = pomdp.violated(outcome).filter(|norm| norm.sanction.is_none()).count();
        outcome.reward - broken as f64 * task.hard_penalty
    };
    Chain::from_start(pomdp, controller, objective, budget)?.total(&amount, objective, epsilon, budget)
}
