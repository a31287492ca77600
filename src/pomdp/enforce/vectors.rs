//! The third way: in each round of norm-blind policy iteration, lower the vectors of the nodes that end a
//! forbidden run. The rounds need not converge, so the controller that does best under the norms is kept.

use super::NormBlind;
use crate::base::enclosure::Enclosure;
use crate::base::error::Result;
use crate::plan::backup::RewardModel;
use crate::policy::Memory;
use crate::pomdp::alpha::{AlphaVectors, VectorId};
use crate::pomdp::controller::Controller;
use crate::pomdp::hansen::{DpUpdate, best_at_start};
use crate::pomdp::pairs::Pairs;
use crate::pomdp::space::BeliefSpace;
use crate::pomdp::values::Valuation;

const ROUNDS: usize = 30;
/// The part of the range of values that pruning may lose.
const SLACK: f64 = 1e-4;

/// Lowered vectors, the controller that starts in the best of them, and its true value.
#[derive(Clone)]
struct Attempt {
    vectors: AlphaVectors,
    controller: Controller,
    value: f64,
}

pub fn controller(task: &NormBlind) -> Result<Controller> {
    let NormBlind { accumulation, epsilon, budget, .. } = *task;
    let space = &BeliefSpace::new(&task.blind, accumulation, budget)?;
    let attempt = |mut vectors: AlphaVectors| -> Result<Attempt> {
        lower_vectors(task, space, &mut vectors)?;
        vectors.evaluate(space, epsilon, budget)?;
        let controller = vectors.controller(space).started_at(Memory(best_at_start(space, &vectors).0.0));
        Ok(Attempt { value: judge(task, &controller)?, vectors, controller })
    };
    let mut latest = attempt(AlphaVectors::blind(space))?;
    let mut best = latest.clone();
    for _ in 0..ROUNDS {
        // Closing a loop can bring a forbidden run back, so each round is tried both ways.
        let round = DpUpdate::new(space, &latest.vectors, SLACK * space.span(), budget)?;
        let (closed, open) =
            (attempt(round.transform(&latest.vectors, true))?, attempt(round.transform(&latest.vectors, false))?);
        latest = if open.value > closed.value + epsilon { open } else { closed };
        if latest.value > best.value + epsilon {
            best = latest.clone();
        }
    }
    Ok(best.controller)
}

/// Charges each node in which some run from the start can violate a norm, whichever node it starts in.
fn lower_vectors(task: &NormBlind, space: &BeliefSpace, vectors: &mut AlphaVectors) -> Result<()> {
    let controller = vectors.controller(space);
    let starts =
        vectors.entries().filter(|(_, vector)| vector.region == BeliefSpace::START).map(|(id, _)| Memory(id.0));
    let pairs = Pairs::from_start(task.pomdp, &controller, starts, task.budget)?;
    for (pair, node) in pairs.list.iter().enumerate().filter_map(|(pair, &(node, _))| Some((pair, node?))) {
        let penalty = &mut vectors[VectorId(node.0)].penalty;
        *penalty = pairs.successors(pair).map(|(_, outcome, _)| task.penalty(outcome.label)).fold(*penalty, f64::max);
    }
    Ok(())
}

/// A controller's value under the norms, with the penalty for hard ones.
fn judge(task: &NormBlind, controller: &Controller) -> Result<f64> {
    let NormBlind { pomdp, accumulation, epsilon, budget, .. } = *task;
    let violations = pomdp.hard_norms().map(|norm| (norm, -task.hard_penalty)).collect();
    let rewards = &RewardModel { violations, ..RewardModel::REWARD };
    let valuation = Valuation { rewards, forbidden: &[], accumulation, epsilon: epsilon / 100.0 };
    Ok(controller.value(pomdp, valuation, budget)?.map_or(f64::NEG_INFINITY, Enclosure::midpoint))
}
