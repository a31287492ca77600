//! Hansen's policy iteration over finite-state controllers ("Solving POMDPs by searching in policy space", 1998).
//!
//! Each round evaluates the controller, updates its vectors at every belief, and turns the new vectors into nodes.
//! The most that the update gains at any belief is the Bellman residual. The optimum passes the controller's value by
//! at most that, times the effective horizon.

mod game;
mod update;

use self::update::{IncrementalPruning, dominates};
use super::alpha::{AlphaVector, AlphaVectors, PomdpSolution, VectorId};
use super::belief::{argmax, dot};
use super::space::BeliefSpace;
use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::base::id::{Id, IdVec};

/// The rounds in a row that may leave the gap as it was, before rounding is held to be the cause.
const PATIENCE: usize = 20;

pub fn solve(space: &BeliefSpace, epsilon: f64, budget: &Budget) -> Result<PomdpSolution> {
    let (mut vectors, mut upper) = (AlphaVectors::blind(space), space.range[1]);
    let goal = space.goal(epsilon).max(space.run_error(space.span()));
    let mut iterate = || {
        let (mut rounds, mut idle, mut reached) = (0, 0, f64::INFINITY);
        loop {
            vectors.evaluate(space, goal / 100.0 / space.steps, budget)?;
            let gap = upper - best_at_start(space, &vectors).1;
            idle = if gap < reached { 0 } else { idle + 1 };
            if gap <= goal || idle == PATIENCE {
                budget.statistic("rounds of policy iteration", rounds);
                return Ok(());
            }
            budget.progress(|| format!("the bounds are {gap:.2e} apart, with {} nodes", vectors.len()));
            let round = DpUpdate::new(space, &vectors, (gap / 1000.0).max(goal) / 2.0, budget)?;
            (upper, vectors) = (upper.min(round.upper), round.transform(&vectors, true));
            (rounds, reached) = (rounds + 1, reached.min(gap));
        }
    };
    let stopped = iterate().err();
    Ok(vectors.solution(space, best_at_start(space, &vectors).0, upper, stopped))
}

pub fn best_at_start(space: &BeliefSpace, vectors: &AlphaVectors) -> (VectorId, f64) {
    let value = |vector: &AlphaVector| {
        if vector.region == BeliefSpace::START { dot(&space.start, &vector.values) } else { f64::NEG_INFINITY }
    };
    let (position, value) = argmax(vectors.iter().map(value));
    (VectorId::new(position), value)
}

/// The dynamic-programming update of a controller at every belief.
pub struct DpUpdate {
    /// The old vectors of each region.
    members: Vec<Vec<VectorId>>,
    updated: Vec<AlphaVector>,
    tolerance: f64,
    /// A bound on the optimal value at the start.
    upper: f64,
}

impl DpUpdate {
    /// The vectors have been evaluated. Pruning loosens the upper bound by at most `slack`.
    pub fn new(space: &BeliefSpace, vectors: &AlphaVectors, slack: f64, budget: &Budget) -> Result<DpUpdate> {
        let mut members = vec![Vec::new(); space.regions.len()];
        vectors.entries().for_each(|(id, vector)| members[vector.region.index()].push(id));
        let branches = space.regions.iter().flat_map(|region| &region.actions).map(|taken| taken.targets.len()).max();
        let steps = space.steps;
        let tolerance = slack / steps / (2 * branches.unwrap_or(0) + 1) as f64;
        let update = IncrementalPruning { space, vectors, members: &members, tolerance, budget };
        let (mut updated, mut residual) = (Vec::new(), 0.0f64);
        for region in space.regions.ids() {
            let pruned = update.region(region)?;
            let old: Vec<&[f64]> = members[region.index()].iter().map(|&id| &vectors[id].values[..]).collect();
            for vector in pruned.vectors {
                budget.check()?;
                residual = residual.max(game::excess(&vector.values, &old).bound + pruned.loss);
                updated.push(vector);
            }
        }
        let size = vectors.iter().flat_map(|vector| &vector.values).fold(0.0, |most: f64, value| most.max(value.abs()));
        let actions = space.regions.iter().flat_map(|region| &region.actions);
        let rewards = actions.flat_map(|taken| &taken.projection.reward_sizes).fold(0.0, |most: f64, &it| most.max(it));
        // One part is the error of the updated vectors, and the other that of the value at the start.
        let rounding = space.run_error(size + rewards) + space.error.of(size);
        let upper = best_at_start(space, vectors).1 + space.error.raised(residual * steps, 0.0) + rounding;
        Ok(DpUpdate { members, updated, tolerance, upper })
    }

    /// The next controller. A new vector that repeats a node keeps it, and any other is added. To `close_loops`, it
    /// takes the place of the nodes that it is at least as good as in every state. Nodes that no new vector leads to
    /// are dropped.
    pub fn transform(&self, old: &AlphaVectors, close_loops: bool) -> AlphaVectors {
        let (mut vectors, mut roots) = (old.clone(), Vec::new());
        let mut replacement: IdVec<VectorId, VectorId> = old.ids().collect();
        for vector in &self.updated {
            let members = &self.members[vector.region.index()];
            if let Some(&id) =
                members.iter().find(|&&id| old[id].choice == vector.choice && old[id].next == vector.next)
            {
                roots.push(id);
                continue;
            }
            let added = vectors.push(vector.clone());
            replacement.push(added);
            for &id in members.iter().filter(|_| close_loops) {
                if replacement[id] == id && dominates(&vector.values, &old[id].values, self.tolerance / 100.0) {
                    replacement[id] = added;
                }
            }
            roots.push(added);
        }
        vectors.iter_mut().flat_map(|vector| &mut vector.next).for_each(|next| *next = replacement[*next]);
        vectors.reached_from(roots.into_iter().map(|root| replacement[root]))
    }
}
