//! Alpha vectors. Each remembers its action and the vector to follow after each observation, so a set of them is also
//! a finite-state controller.

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use super::belief::Belief;
use super::controller::{Controller, MachineState};
use super::space::{BeliefSpace, RegionAction, RegionId};
use crate::base::budget::Budget;
use crate::base::enclosure::Enclosure;
use crate::base::error::{Error, Result};
use crate::base::id::{Id, IdVec, id};
use crate::policy::Memory;

id!(pub VectorId);

#[derive(Clone)]
pub struct AlphaVector {
    pub region: RegionId,
    /// The position of its action in the region.
    pub choice: usize,
    /// The vector to follow after each branch.
    pub next: Vec<VectorId>,
    /// For each state of the region, a value that following the vector earns at least, but for rounding.
    pub values: Vec<f64>,
    /// What is taken off its first reward. Only `--enforce vectors` sets it.
    pub penalty: f64,
}

pub type AlphaVectors = IdVec<VectorId, AlphaVector>;

pub struct PomdpSolution {
    pub controller: Controller,
    /// For each node, its values in the states where it can be.
    pub vectors: IdVec<Memory, Belief>,
    /// It holds the optimal value at the start, and the controller's own.
    pub value: Enclosure,
    /// The limit that stopped the solver. Rounding can keep `value` wider than was asked without one.
    pub stopped: Option<Error>,
}

impl PomdpSolution {
    /// A controller that no alpha vectors describe.
    pub fn of_controller(controller: Controller, value: Enclosure) -> PomdpSolution {
        PomdpSolution { controller, vectors: IdVec::default(), value, stopped: None }
    }
}

impl AlphaVector {
    pub fn action<'a>(&self, space: &'a BeliefSpace) -> &'a RegionAction {
        &space.regions[self.region].actions[self.choice]
    }

    /// The reward of its action, plus the discounted values of the next vectors.
    pub fn backup(&self, space: &BeliefSpace, vectors: &AlphaVectors) -> Vec<f64> {
        let projection = &self.action(space).projection;
        let next: Vec<&[f64]> = self.next.iter().map(|&next| &vectors[next].values[..]).collect();
        let later = projection.expectation(|branch, coordinate| next[branch][coordinate]);
        let (discount, floor) = (space.discount(), space.floor());
        let backup = |(now, later)| f64::max(now - self.penalty + discount * later, floor);
        projection.rewards.iter().zip(later).map(backup).collect()
    }

    /// The most by which a value can pass its backup in exact arithmetic.
    fn exact_residual(&self, space: &BeliefSpace, vectors: &AlphaVectors) -> f64 {
        let (projection, error) = (&self.action(space).projection, space.error);
        let next: Vec<&[f64]> = self.next.iter().map(|&next| &vectors[next].values[..]).collect();
        let later = projection.expectation(|branch, coordinate| error.lowered(next[branch][coordinate]));
        itertools::izip!(&self.values, &projection.rewards, &projection.reward_sizes, later)
            .map(|(value, now, &size, later)| value - (now - error.of(size) + space.discount() * later))
            .fold(0.0, f64::max)
    }
}

impl AlphaVectors {
    /// The blind policies (Hauskrecht, 2000): for each region and action, the vector that repeats that action wherever
    /// it may. They are not yet evaluated.
    pub fn blind(space: &BeliefSpace) -> AlphaVectors {
        let mut count = 0;
        let mut first = |actions: usize| (count, count += actions).0;
        let firsts: IdVec<RegionId, usize> = space.regions.iter().map(|region| first(region.actions.len())).collect();
        let unknown = if space.floor().is_finite() { space.floor() } else { 0.0 };
        let mut vectors = AlphaVectors::default();
        for (region, at) in space.regions.entries() {
            for (choice, taken) in at.actions.iter().enumerate() {
                let again = |&target: &RegionId| {
                    let same = space.regions[target].actions.iter().position(|other| other.action == taken.action);
                    VectorId::new(firsts[target] + same.unwrap_or(0))
                };
                let next = taken.targets.iter().map(again).collect();
                vectors.push(AlphaVector {
                    region,
                    choice,
                    next,
                    values: vec![unknown; at.states.len()],
                    penalty: 0.0,
                });
            }
        }
        vectors
    }

    /// Brings the values within `tolerance` of the true ones by Gauss-Seidel sweeps, and gives their number.
    /// Even when it is stopped, no value is left above its backup, and so none above the true one.
    /// With a horizon, each vector must come before those that follow it.
    pub fn evaluate(&mut self, space: &BeliefSpace, tolerance: f64, budget: &Budget) -> Result<usize> {
        let mut sweeps = 0;
        let outcome = loop {
            let (mut change, mut size) = (0.0f64, 0.0f64);
            for id in self.ids().rev() {
                let values = self[id].backup(space, self);
                for (new, old) in values.iter().zip(&self[id].values) {
                    (change, size) = (change.max((new - old).abs()), size.max(new.abs()));
                }
                self[id].values = values;
            }
            sweeps += 1;
            if space.accumulation.horizon().is_some() {
                return Ok(sweeps);
            }
            match budget.check() {
                Ok(()) if change * space.steps > tolerance && change > space.error.relative * size => {}
                Ok(()) => break Ok(sweeps),
                Err(limit) => break Err(limit),
            }
        };
        let residual = |vector: &AlphaVector| {
            vector.values.iter().zip(vector.backup(space, self)).map(|(old, new)| old - new).fold(0.0, f64::max)
        };
        let excess = self.iter().map(residual).fold(0.0, f64::max) * space.steps;
        self.iter_mut().flat_map(|vector| &mut vector.values).for_each(|value| *value -= excess);
        outcome
    }

    /// Adds vectors that lead only to each other.
    pub fn append(&mut self, vectors: AlphaVectors) {
        let offset = self.len() as u32;
        for mut vector in vectors {
            vector.next.iter_mut().for_each(|next| next.0 += offset);
            self.push(vector);
        }
    }

    /// The vectors that some roots lead to, renumbered with the roots first.
    pub fn reached_from(&self, roots: impl IntoIterator<Item = VectorId>) -> AlphaVectors {
        let mut order: IndexSet<VectorId, FxBuildHasher> = roots.into_iter().collect();
        let mut reached = AlphaVectors::default();
        while let Some(&id) = order.get_index(reached.len()) {
            let next = self[id].next.iter().map(|&next| VectorId::new(order.insert_full(next).0)).collect();
            reached.push(AlphaVector { next, values: self[id].values.clone(), ..self[id] });
        }
        reached
    }

    /// The controller with a node for each vector.
    pub fn controller(&self, space: &BeliefSpace) -> Controller {
        let node = |vector: &AlphaVector| {
            let taken = vector.action(space);
            let edges = taken.projection.observations.iter().zip(&vector.next);
            MachineState { action: taken.action, next: edges.map(|(&seen, next)| (seen, Memory(next.0))).collect() }
        };
        Controller { nodes: self.iter().map(node).collect() }
    }

    /// A value that following the first vector surely earns from the start. If no value passes its exact backup by
    /// more than `r`, then none passes the controller's exact value by more than `r` times the effective horizon.
    /// Total rewards have no such horizon, and get no bound here.
    fn guaranteed_value(&self, space: &BeliefSpace) -> f64 {
        if space.accumulation.is_total() {
            return f64::NEG_INFINITY;
        }
        let residual = self.iter().map(|vector| vector.exact_residual(space, self)).fold(0.0, f64::max);
        let (error, values) = (space.error, &self[VectorId(0)].values);
        let value: f64 = space.start.iter().map(|&(at, weight)| weight * error.lowered(values[at as usize])).sum();
        (value + error.lowered(-residual * space.steps)).max(space.range[0])
    }

    /// The policy that follows `root`. `upper` is a guaranteed bound on the optimal value.
    pub fn solution(&self, space: &BeliefSpace, root: VectorId, upper: f64, stopped: Option<Error>) -> PomdpSolution {
        let reached = self.reached_from([root]);
        let (controller, classes) = reached.controller(space).minimized();
        let mut vectors = IdVec::filled(Belief::new(), controller.nodes.len());
        for (vector, &class) in reached.iter().zip(classes.iter()) {
            let states = space.regions[vector.region].states.iter().copied();
            vectors[class].extend(states.zip(vector.values.iter().copied()));
        }
        for vector in vectors.iter_mut() {
            vector.sort_by(|a, b| a.0.cmp(&b.0).then(b.1.total_cmp(&a.1)));
            vector.dedup_by_key(|&mut (state, _)| state);
        }
        let value = Enclosure::new(reached.guaranteed_value(space), upper.min(space.range[1]));
        PomdpSolution { controller, vectors, value, stopped }
    }
}
