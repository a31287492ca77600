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
            plans.evaluate(space, goal / 100.0 / space.steps, budget)?;
            let gap = upper - best_at_start(space, &plans).1;
            idle = if gap < reached { 0 } else { idle + 1 };
            if gap <= goal || idle == PATIENCE {
                budget.statistic("rounds of policy iteration", rounds);
                return Ok(());
            }
            budget.progress(|| format!("the bounds are {gap:.2e} apart, with {} nodes", plans.len()));
            let round = Round::new(space, &plans, (gap / 1000.0).max(goal) / 2.0, budget)?;
            (upper, plans) = (upper.min(round.upper), round.transform(&plans, true));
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

/// The update of a controller at every belief.
pub struct Round {
    /// The old plans of each region.
    members: Vec<Vec<PlanId>>,
    updated: Vec<Plan>,
    tolerance: f64,
    /// A bound on the optimal value at the start.
    upper: f64,
}

impl Round {
    /// The plans have been evaluated. Pruning loosens the upper bound by at most `slack`.
    pub fn new(space: &Space, plans: &Plans, slack: f64, budget: &Budget) -> Result<Round> {
        let mut members = vec![Vec::new(); space.regions.len()];
        plans.entries().for_each(|(id, plan)| members[plan.region.index()].push(id));
        let branches = space.regions.iter().flat_map(|region| &region.moves).map(|taken| taken.targets.len()).max();
        let steps = space.steps;
        let tolerance = slack / steps / (2 * branches.unwrap_or(0) + 1) as f64;
        let update = Update { space, plans, members: &members, tolerance, budget };
        let (mut updated, mut residual) = (Vec::new(), 0.0f64);
        for region in space.regions.ids() {
            let pruned = update.region(region)?;
            let old: Vec<&[f64]> = members[region.index()].iter().map(|&id| &plans[id].values[..]).collect();
            for plan in pruned.plans {
                budget.check()?;
                residual = residual.max(game::excess(&plan.values, &old).bound + pruned.loss);
                updated.push(plan);
            }
        }
        Ok(Round { members, updated, tolerance, upper: best_at_start(space, plans).1 + residual * steps })
    }

    /// The next controller. A new plan that repeats a node keeps it, and any other is added. To `close_loops`, it takes
    /// the place of the nodes that it is at least as good as in every state. Nodes that no new plan leads to are dropped.
    pub fn transform(&self, old: &Plans, close_loops: bool) -> Plans {
        let (mut plans, mut roots) = (old.clone(), Vec::new());
        let mut replacement: IdVec<PlanId, PlanId> = old.ids().collect();
        for plan in &self.updated {
            let members = &self.members[plan.region.index()];
            if let Some(&id) = members.iter().find(|&&id| old[id].choice == plan.choice && old[id].next == plan.next) {
                roots.push(id);
                continue;
            }
            let added = plans.push(plan.clone());
            replacement.push(added);
            for &id in members.iter().filter(|_| close_loops) {
                if replacement[id] == id && dominates(&plan.values, &old[id].values, self.tolerance / 100.0) {
                    replacement[id] = added;
                }
            }
            roots.push(added);
        }
        plans.iter_mut().flat_map(|plan| &mut plan.next).for_each(|next| *next = replacement[*next]);
        plans.reached_from(roots.into_iter().map(|root| replacement[root]))
    }
}
