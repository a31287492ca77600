//! The space of beliefs, cut into *regions*, which is what the solvers work on.
//!
//! A region is a set of states that is known to hold the true one, at a known step if there is a horizon.
//! An action and an observation lead from one region to one other, so the agent always knows its region.
//! Vectors and beliefs have an entry only for each state of their region, at that state's *place* in it.
//! Hard norms remove actions from regions, and with a horizon the last regions lead nowhere;
//! so no solver needs to know of either.

use std::hash::Hash;
use std::rc::Rc;

use indexmap::IndexSet;
use itertools::Itertools;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::blocks::Blocks;
use super::hard;
use super::model::{ActionId, Objective, ObservationId, Outcome, Pomdp, StateId, gather};
use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::base::graph::Csr;
use crate::base::id::{Id, IdVec, id};

id!(pub RegionId);

/// Positive weights on places of one region.
pub type Weights = Vec<(u32, f64)>;

pub struct Space {
    /// The start lies in the first. With a horizon, each region leads only to later ones.
    pub regions: IdVec<RegionId, Region>,
    /// The start belief. It lacks the mass of the runs that are over before they begin.
    pub start: Weights,
    pub objective: Objective,
    /// The discounted number of steps in a run: a bound, or for total rewards a guess.
    pub steps: f64,
    /// No value lies outside this range, or for total rewards counts as lying below it.
    pub range: (f64, f64),
}

pub struct Region {
    pub states: Rc<[StateId]>,
    /// The actions that may be taken here.
    pub moves: Vec<Move>,
}

pub struct Move {
    pub action: ActionId,
    pub step: Rc<Step>,
    /// The region that each branch leads to.
    pub targets: Vec<RegionId>,
}

/// An action's effect on a set of states. It has a *branch* for each observation after which the run can go on,
/// and a *slot* for each branch and each place that the branch can arrive at.
pub struct Step {
    /// The expected reward at each place.
    pub rewards: Vec<f64>,
    /// For each place, the probabilities of slots.
    pub rows: Csr<(u32, f64)>,
    /// For each branch, the places of its slots. Slots are numbered in this order.
    pub arrivals: Csr<u32>,
    pub observations: Vec<ObservationId>,
    /// The first slot of each branch.
    first_slots: Vec<u32>,
    /// About how many operations a pass over the step takes.
    pub size: usize,
}

impl Step {
    /// For each branch, the joint weight of its observation and each place.
    pub fn successors(&self, belief: &[(u32, f64)]) -> Vec<Weights> {
        let mut slots = vec![0.0; self.arrivals.items()];
        for &(place, weight) in belief {
            self.rows[place as usize].iter().for_each(|&(slot, chance)| slots[slot as usize] += weight * chance);
        }
        let mut slots = slots.into_iter();
        let branch =
            |places: &[u32]| places.iter().copied().zip(&mut slots).filter(|&(_, weight)| weight > 0.0).collect();
        self.arrivals.iter().map(branch).collect()
    }

    /// The successors of the belief that is sure of one place, as their branches and weights, without the empty ones.
    pub fn successors_of(&self, place: usize) -> Vec<(usize, Weights)> {
        let mut row = self.rows[place].to_vec();
        gather(&mut row);
        let (mut successors, mut last) = (Vec::<(usize, Weights)>::new(), usize::MAX);
        for (slot, chance) in row {
            let branch = self.first_slots.partition_point(|&first| first <= slot) - 1;
            if std::mem::replace(&mut last, branch) != branch {
                successors.push((branch, Weights::new()));
            }
            let arrival = self.arrivals[branch][(slot - self.first_slots[branch]) as usize];
            successors.last_mut().expect("the branch has been added").1.push((arrival, chance));
        }
        successors
    }

    /// The expectation at each place of `value(branch, place of arrival)`.
    pub fn expectation(&self, value: impl Fn(usize, usize) -> f64) -> impl Iterator<Item = f64> {
        let mut slots = Vec::with_capacity(self.arrivals.items());
        for (branch, places) in self.arrivals.iter().enumerate() {
            slots.extend(places.iter().map(|&place| value(branch, place as usize)));
        }
        self.rows.iter().map(move |row| dot(row, &slots))
    }
}

pub fn dot(weights: &[(u32, f64)], values: &[f64]) -> f64 {
    weights.iter().map(|&(place, weight)| weight * values[place as usize]).sum()
}

impl Space {
    pub const START: RegionId = RegionId(0);

    /// Regions are blocks, which are few, unless the actions that may be taken differ within a block.
    /// Then they are the beliefs' supports. Some run must take a step.
    pub fn new(pomdp: &Pomdp, objective: Objective, budget: &Budget) -> Result<Space> {
        if let Some(horizon) = objective.horizon {
            budget.reserve(400.0 * horizon as f64 * pomdp.actions.len() as f64, || {
                format!("a horizon of {horizon} steps")
            })?;
        }
        let mut space = Builder::new(pomdp, Some(Blocks::new(pomdp))).build(objective, budget)?;
        if !space.offers_every_available_action(pomdp) || !hard::restrict_blocks(&mut space, pomdp, budget)? {
            space = Builder::new(pomdp, None).build(objective, budget)?;
            hard::remove_dead_ends(&mut space, pomdp)?;
            hard::restrict_supports(&mut space, pomdp, budget)?;
        }
        budget.statistic("belief regions", space.regions.len());
        Ok(space)
    }

    /// Makes a region of each key that `start` leads to. `describe` gives the old region of a key, and the positions
    /// of the moves that stay, each with the keys of its branches.
    pub fn rebuild<K: Copy + Eq + Hash>(
        &mut self,
        start: K,
        describe: impl Fn(&Space, K) -> (RegionId, Vec<(usize, Vec<K>)>),
    ) {
        let (mut keys, mut regions) = (IndexSet::<K, FxBuildHasher>::from_iter([start]), IdVec::default());
        while let Some(&key) = keys.get_index(regions.len()) {
            let (old, kept) = describe(self, key);
            let Region { states, moves } = &self.regions[old];
            let renumbered = |(choice, targets): (usize, Vec<K>)| Move {
                action: moves[choice].action,
                step: moves[choice].step.clone(),
                targets: targets.into_iter().map(|key| RegionId::new(keys.insert_full(key).0)).collect(),
            };
            regions.push(Region { states: states.clone(), moves: kept.into_iter().map(renumbered).collect() });
        }
        self.regions = regions;
    }

    /// The part of a run that is still ahead after one more step.
    pub fn fading(&self) -> f64 {
        if self.objective.is_episodic() { 1.0 - 1.0 / self.steps } else { self.objective.discount }
    }

    /// The least that a plan is taken to be worth. Only one that may never end the run falls to it.
    pub fn floor(&self) -> f64 {
        if self.objective.is_episodic() { self.range.0 } else { f64::NEG_INFINITY }
    }

    fn offers_every_available_action(&self, pomdp: &Pomdp) -> bool {
        let available = |state| pomdp.actions.ids().filter(|&action| !pomdp.row(state, action).is_empty()).count();
        self.regions.iter().all(|region| region.states.iter().all(|&state| available(state) == region.moves.len()))
    }

    /// The gap to aim for, so that the bounds are `epsilon` apart once rounding is allowed for.
    pub fn goal(&self, epsilon: f64) -> f64 {
        (epsilon - 2.0 * self.rounding()).max(self.rounding())
    }

    /// A bound on the rounding error of a value: that of one backup, at every step of a run.
    pub fn rounding(&self) -> f64 {
        4.0 * f64::EPSILON * self.range.1.max(-self.range.0) * self.steps
    }
}

/// A step, and the set of states that each of its branches leads to.
type Built = (Rc<Step>, Vec<usize>);

struct Builder<'a> {
    pomdp: &'a Pomdp,
    blocks: Option<Blocks>,
    sets: IndexSet<Rc<[StateId]>, FxBuildHasher>,
    /// Each step of a horizon shares these. The flag marks the last one.
    steps: FxHashMap<(usize, ActionId, bool), Built>,
}

impl<'a> Builder<'a> {
    fn new(pomdp: &'a Pomdp, blocks: Option<Blocks>) -> Self {
        Builder { pomdp, blocks, sets: IndexSet::default(), steps: FxHashMap::default() }
    }

    fn build(mut self, objective: Objective, budget: &Budget) -> Result<Space> {
        let pomdp = self.pomdp;
        let start = pomdp.running(&pomdp.start);
        let first = self.set_around(&start.iter().map(|&(state, _)| state).collect_vec());
        let start = start.iter().map(|&(state, weight)| (place(&self.sets[first], state), weight)).collect();
        let mut keys: IndexSet<_, FxBuildHasher> = [(first, objective.horizon)].into_iter().collect();
        let mut regions = IdVec::<RegionId, _>::default();
        while let Some(&(set, steps_left)) = keys.get_index(regions.len()) {
            budget.check()?;
            let states = self.sets[set].clone();
            let available = |&action: &ActionId| states.iter().all(|&state| !pomdp.row(state, action).is_empty());
            let moves = pomdp.actions.ids().filter(available).map(|action| {
                let (step, sets) = self.shared_step(set, action, steps_left == Some(1));
                let target = |set| RegionId::new(keys.insert_full((set, steps_left.map(|left| left - 1))).0);
                Move { action, step, targets: sets.into_iter().map(target).collect() }
            });
            regions.push(Region { moves: moves.collect(), states });
        }
        let (least, most) = pomdp.reward_range();
        let steps = if objective.is_episodic() { 1.0 } else { objective.steps() };
        Ok(Space { regions, start, objective, steps, range: (least * steps, most * steps) })
    }

    fn set_around(&mut self, states: &[StateId]) -> usize {
        let states = self.blocks.as_ref().and_then(|blocks| blocks.around(states)).unwrap_or(states);
        self.sets.get_index_of(states).unwrap_or_else(|| self.sets.insert_full(states.into()).0)
    }

    fn shared_step(&mut self, set: usize, action: ActionId, last: bool) -> Built {
        if !self.steps.contains_key(&(set, action, last)) {
            let built = self.step(&self.sets[set].clone(), action, last);
            self.steps.insert((set, action, last), built);
        }
        self.steps[&(set, action, last)].clone()
    }

    fn step(&mut self, states: &[StateId], action: ActionId, last: bool) -> Built {
        let pomdp = self.pomdp;
        let onward = |state| pomdp.onward(state, action).filter(|_| !last);
        let key = |outcome: &Outcome| (outcome.observation, outcome.next);
        let slots = states.iter().flat_map(|&state| onward(state)).map(key).sorted_unstable().dedup().collect_vec();
        let (mut rows, mut arrivals, mut observations, mut sets) = (Csr::default(), Csr::default(), vec![], vec![]);
        let mut first_slots = Vec::new();
        for branch in slots.chunk_by(|a, b| a.0 == b.0) {
            first_slots.push(arrivals.items() as u32);
            let reached = branch.iter().map(|&(_, state)| state).collect_vec();
            let set = self.set_around(&reached);
            arrivals.push(reached.iter().map(|&state| place(&self.sets[set], state)));
            observations.push(branch[0].0);
            sets.push(set);
        }
        for &state in states {
            rows.push(onward(state).map(|outcome| (place(&slots, key(outcome)), outcome.probability)));
        }
        let rewards = states.iter().map(|&state| pomdp.expected(state, action, |outcome| outcome.reward)).collect();
        let size = slots.len() + rows.iter().map(<[_]>::len).sum::<usize>();
        (Rc::new(Step { rewards, rows, arrivals, observations, first_slots, size }), sets)
    }
}

/// Where an item stands in a sorted list that holds it.
fn place<T: Ord>(sorted: &[T], item: T) -> u32 {
    sorted.partition_point(|other| *other < item) as u32
}
