//! The third way: in each round of norm-blind policy iteration, lower the vectors of the nodes that end a
//! forbidden run. The rounds need not converge, so the controller that does best under the norms is kept.

use super::Task;
use crate::base::error::Result;
use crate::pomdp::chain::Chain;
use crate::pomdp::controller::{Controller, NodeId};
use crate::pomdp::hansen::{best_at_start, improve};
use crate::pomdp::model::Outcome;
use crate::pomdp::plans::{PlanId, Plans};
use crate::pomdp::space::Space;

const ROUNDS: usize = 30;
/// The part of the range of values that pruning may lose.
const SLACK: f64 = 1e-4;

pub fn controller(task: &Task) -> Result<Controller> {
    let Task { pomdp, objective, epsilon, budget, .. } = *task;
    let space = &Space::new(&task.blind, objective, budget)?;
    let (mut plans, mut best) = (Plans::blind(space), (f64::NEG_INFINITY, Controller::default()));
    let steps = objective.cutoff(pomdp, epsilon).0;
    for _ in 0..ROUNDS {
        plans.evaluate(space, epsilon, budget)?;
        let (whole, start) = (plans.controller(space), best_at_start(space, &plans).0);
        let controller = whole.started_at(NodeId(start.0));
        let judged = |outcome: &Outcome| {
            let broken = pomdp.violated(outcome).filter(|norm| norm.sanction.is_none()).count();
            outcome.reward - broken as f64 * task.hard_penalty
        };
        let chain = Chain::from_start(pomdp, &controller, objective, budget)?;
        let value = chain.values(judged, objective.discount, steps, budget)?.at(Controller::START, &pomdp.start);
        if value > best.0 + epsilon {
            best = (value, controller);
        }

        let roots = pomdp.start.iter().map(|&(state, _)| (NodeId(start.0), state));
        let chain = Chain::new(pomdp, &whole, roots, budget)?;
        for (pair, node) in chain.within(objective).filter_map(|pair| Some((pair, chain.node(pair)?))) {
            let toll = &mut plans[PlanId(node.0)].toll;
            *toll = chain.outcomes(pair).iter().map(|outcome| task.penalty(outcome)).fold(*toll, f64::max);
        }
        plans.evaluate(space, epsilon, budget)?;
        improve(space, &mut plans, SLACK * (space.range.1 - space.range.0), budget)?;
    }
    Ok(best.1)
}
