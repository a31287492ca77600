//! Conditional plans: the nodes of a finite-state controller, each with its alpha vector.

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use super::controller::{Controller, Node, NodeId};
use super::model::Belief;
use super::space::{Move, RegionId, Space};
use crate::base::budget::Budget;
use crate::base::error::{Error, Result};
use crate::base::id::{Id, IdVec, id};

id!(pub PlanId);

#[derive(Clone)]
pub struct Plan {
    pub region: RegionId,
    /// The position of its first move in the region.
    pub choice: usize,
    /// The plan to follow after each branch.
    pub next: Vec<PlanId>,
    /// For each place, a value that following the plan earns at least.
    pub values: Vec<f64>,
    /// What is taken off its first reward. Only `--enforce vectors` sets it.
    pub toll: f64,
}

pub type Plans = IdVec<PlanId, Plan>;

/// A policy, with bounds on the optimal value at the start. The policy earns at least `lower`.
#[derive(Default)]
pub struct Solved {
    pub controller: Controller,
    /// For each node, its values in the states where it can be.
    pub vectors: IdVec<NodeId, Belief>,
    pub lower: f64,
    pub upper: f64,
    /// The limit that stopped the solver before the bounds were as close as asked.
    pub stopped: Option<Error>,
}

impl Plan {
    pub fn first_move<'a>(&self, space: &'a Space) -> &'a Move {
        &space.regions[self.region].moves[self.choice]
    }

    /// The values of the first move, followed by the values of the next plans.
    pub fn backup(&self, space: &Space, plans: &Plans) -> Vec<f64> {
        let step = &self.first_move(space).step;
        let next: Vec<&[f64]> = self.next.iter().map(|&next| &plans[next].values[..]).collect();
        let later = step.expectation(|branch, place| next[branch][place]);
        let (discount, floor) = (space.objective.discount, space.floor());
        step.rewards.iter().zip(later).map(|(now, later)| (now - self.toll + discount * later).max(floor)).collect()
    }
}

impl Plans {
    /// For each region and move, the plan that repeats that action wherever it may. They are not yet evaluated.
    pub fn blind(space: &Space) -> Plans {
        let mut count = 0;
        let mut first = |moves: usize| (count, count += moves).0;
        let firsts: IdVec<RegionId, usize> = space.regions.iter().map(|region| first(region.moves.len())).collect();
        let (mut plans, unknown) = (Plans::default(), if space.floor().is_finite() { space.floor() } else { 0.0 });
        for (region, at) in space.regions.entries() {
            for (choice, taken) in at.moves.iter().enumerate() {
                let again = |&target: &RegionId| {
                    let same = space.regions[target].moves.iter().position(|other| other.action == taken.action);
                    PlanId::new(firsts[target] + same.unwrap_or(0))
                };
                let next = taken.targets.iter().map(again).collect();
                plans.push(Plan { region, choice, next, values: vec![unknown; at.states.len()], toll: 0.0 });
            }
        }
        plans
    }

    /// Brings the values within `tolerance` of the true ones, and gives the number of sweeps that it took.
    /// Even when it is stopped, no value is left above its backup, and so none above the true one.
    /// With a horizon, each plan must come before those that follow it.
    pub fn evaluate(&mut self, space: &Space, tolerance: f64, budget: &Budget) -> Result<usize> {
        let steps = space.steps;
        let mut sweeps = 0;
        let outcome = loop {
            let mut change = 0.0;
            for id in self.ids().rev() {
                let values = self[id].backup(space, self);
                change = values.iter().zip(&self[id].values).map(|(new, old)| (new - old).abs()).fold(change, f64::max);
                self[id].values = values;
            }
            sweeps += 1;
            if space.objective.horizon.is_some() {
                return Ok(sweeps);
            }
            match budget.check() {
                Ok(()) if change * steps > tolerance.max(space.rounding()) => {}
                Ok(()) => break Ok(sweeps),
                Err(limit) => break Err(limit),
            }
        };
        let excess = |plan: &Plan| {
            plan.values.iter().zip(plan.backup(space, self)).map(|(old, new)| old - new).fold(0.0, f64::max)
        };
        let excess = self.iter().map(excess).fold(0.0, f64::max) * steps;
        self.iter_mut().flat_map(|plan| &mut plan.values).for_each(|value| *value -= excess);
        outcome
    }

    /// Adds plans that lead only to each other.
    pub fn append(&mut self, plans: Plans) {
        let offset = self.len() as u32;
        for mut plan in plans {
            plan.next.iter_mut().for_each(|next| next.0 += offset);
            self.push(plan);
        }
    }

    /// The plans that some roots lead to, renumbered with the roots first.
    pub fn reached_from(&self, roots: impl IntoIterator<Item = PlanId>) -> Plans {
        let mut order: IndexSet<PlanId, FxBuildHasher> = roots.into_iter().collect();
        let mut reached = Plans::default();
        while let Some(&id) = order.get_index(reached.len()) {
            let next = self[id].next.iter().map(|&next| PlanId::new(order.insert_full(next).0)).collect();
            reached.push(Plan { next, values: self[id].values.clone(), ..self[id] });
        }
        reached
    }

    /// The plans as they stand, with the first as the start.
    pub fn controller(&self, space: &Space) -> Controller {
        let node = |plan: &Plan| {
            let taken = plan.first_move(space);
            let next = taken.step.observations.iter().zip(&plan.next).map(|(&seen, next)| (seen, NodeId(next.0)));
            Node { action: taken.action, next: next.collect() }
        };
        Controller { nodes: self.iter().map(node).collect() }
    }

    /// The policy that follows `root`, given bounds that take no account of rounding.
    pub fn solved(&self, space: &Space, root: PlanId, [lower, upper]: [f64; 2], stopped: Option<Error>) -> Solved {
        let plans = self.reached_from([root]);
        let (controller, classes) = plans.controller(space).minimized();
        let mut vectors = IdVec::filled(Belief::new(), controller.nodes.len());
        for (plan, &class) in plans.iter().zip(classes.iter()) {
            vectors[class].extend(space.regions[plan.region].states.iter().copied().zip(plan.values.iter().copied()));
        }
        for vector in vectors.iter_mut() {
            vector.sort_by(|a, b| a.0.cmp(&b.0).then(b.1.total_cmp(&a.1)));
            vector.dedup_by_key(|&mut (state, _)| state);
        }
        debug_assert!(lower <= upper + 2.0 * space.rounding() || space.objective.is_episodic(), "{lower} > {upper}");
        let (lower, upper) = (lower - space.rounding(), upper.max(lower) + space.rounding());
        Solved { controller, vectors, lower, upper, stopped }
    }
}
