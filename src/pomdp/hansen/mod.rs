//! Hansen's policy iteration over finite-state controllers ("Solving POMDPs by searching in policy space", 1998).
//!
//! Each round evaluates the controller, updates its vectors at every belief, and turns the new vectors into nodes.
//! The most that the update gains anywhere bounds the distance to the optimum.

mod game;
mod update;

use self::update::{Update, dominates};
use super::model::greatest;
use super::plans::{Plan, PlanId, Plans, Solved};
use super::space::{Space, dot};
use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::base::id::{Id, IdVec};

/// The rounds in a row that may leave the gap as it was, before rounding is held to be the cause.
const PATIENCE: usize = 20;

pub fn solve(space: &Space, epsilon: f64, budget: &Budget) -> Result<Solved> {
    let (goal, mut plans, mut upper) = (space.goal(epsilon), Plans::blind(space), space.range.1);
    let mut iterate = || {
        let (mut rounds, mut idle, mut reached) = (0, 0, f64::INFINITY);
        loop {
            plans.evaluate(space, goal / 100.0 / space.objective.steps(), budget)?;
            let gap = upper - best_at_start(space, &plans).1;
            idle = if gap < reached { 0 } else { idle + 1 };
            if gap <= goal || idle == PATIENCE {
                budget.statistic("rounds of policy iteration", rounds);
                return Ok(());
            }
            budget.progress(|| format!("the bounds are {gap:.2e} apart, with {} nodes", plans.len()));
            upper = upper.min(improve(space, &mut plans, (gap / 1000.0).max(goal) / 2.0, budget)?);
            (rounds, reached) = (rounds + 1, reached.min(gap));
        }
    };
    let stopped = iterate().err();
    let (root, lower) = best_at_start(space, &plans);
    Ok(plans.solved(space, root, [lower, upper], stopped))
}

pub fn best_at_start(space: &Space, plans: &Plans) -> (PlanId, f64) {
    let worth =
        |plan: &Plan| if plan.region == Space::START { dot(&space.start, &plan.values) } else { f64::NEG_INFINITY };
    let (position, value) = greatest(plans.iter().map(worth));
    (PlanId::new(position), value)
}

/// One round on evaluated plans. It gives an upper bound at the start, which pruning loosens by at most `slack`.
pub fn improve(space: &Space, plans: &mut Plans, slack: f64, budget: &Budget) -> Result<f64> {
    let mut members = vec![Vec::new(); space.regions.len()];
    plans.entries().for_each(|(id, plan)| members[plan.region.index()].push(id));
    let branches = space.regions.iter().flat_map(|region| &region.moves).map(|taken| taken.targets.len()).max();
    let steps = space.objective.steps();
    let tolerance = slack / steps / (2 * branches.unwrap_or(0) + 1) as f64;
    let update = Update { space, plans, members: &members, tolerance, budget };
    let (mut updated, mut residual) = (Vec::new(), 0.0f64);
    for region in space.regions.ids() {
        let pruned = update.region(region)?;
        let old: Vec<&[f64]> = members[region.index()].iter().map(|&id| &plans[id].values[..]).collect();
        let gain = greatest(pruned.plans.iter().map(|plan| game::excess(&plan.values, &old).bound)).1;
        residual = residual.max(gain + pruned.loss);
        updated.extend(pruned.plans);
    }
    let upper = best_at_start(space, plans).1 + residual * steps;
    *plans = transform(plans.clone(), updated, &members, tolerance);
    Ok(upper)
}

/// A new plan that repeats a node keeps it. One that is at least as good as some nodes in every state takes their
/// place, which is what closes loops. Any other is added. Nodes that no new plan leads to are dropped.
fn transform(mut plans: Plans, updated: Vec<Plan>, members: &[Vec<PlanId>], tolerance: f64) -> Plans {
    let (mut roots, mut novel) = (Vec::new(), Vec::new());
    for plan in updated {
        let repeats = |&&id: &&PlanId| plans[id].choice == plan.choice && plans[id].next == plan.next;
        match members[plan.region.index()].iter().find(repeats) {
            Some(&id) => roots.push(id),
            None => novel.push(plan),
        }
    }
    let mut replacement: IdVec<PlanId, PlanId> = plans.ids().collect();
    for plan in novel {
        let id = plans.push(plan);
        for &old in &members[plans[id].region.index()] {
            if replacement[old] == old && dominates(&plans[id].values, &plans[old].values, tolerance / 100.0) {
                replacement[old] = id;
            }
        }
        roots.push(replacement.push(id));
    }
    plans.iter_mut().flat_map(|plan| &mut plan.next).for_each(|next| *next = replacement[*next]);
    plans.reached_from(roots.into_iter().map(|root| replacement[root]))
}
