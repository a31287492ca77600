//! The space of beliefs, cut into *regions*, which is what the solvers work on.
//!
//! A region is a set of states that is known to hold the belief support, at a known step if there is a horizon.
//! An action and an observation lead from one region to one other, so the agent always knows its region.
//! Alpha vectors and beliefs have a coordinate only for each state of their region.
//! Hard norms remove actions from regions, and with a horizon the last regions lead nowhere;
//! so no solver needs to know of either.

use std::hash::Hash;
use std::rc::Rc;

use indexmap::IndexSet;
use itertools::Itertools;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::belief::Weights;
use super::blocks::Blocks;
use super::hard::{self, Partition};
use super::model::Pomdp;
use super::projection::{Projection, position};
use super::rounding::{BackupError, interpolation_operations};
use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::base::id::{Id, IdVec, id};
use crate::model::{ActionId, StateId};
use crate::plan::objective::Accumulation;

id!(pub RegionId);

pub struct BeliefSpace {
    /// The start lies in the first. With a horizon, each region leads only to later ones.
    pub regions: IdVec<RegionId, Region>,
    /// The start belief. It lacks the mass of the runs that are over before they begin.
    pub start: Weights,
    pub accumulation: Accumulation,
    /// The effective horizon: a bound, or for total rewards a guess.
    pub steps: f64,
    /// No value lies outside this range, or for total rewards counts as lying below it.
    pub range: [f64; 2],
    /// That of any backup in this space.
    pub error: BackupError,
}

pub struct Region {
    pub states: Rc<[StateId]>,
    /// The actions that may be taken here. A position in this list is a *choice*.
    pub actions: Vec<RegionAction>,
}

pub struct RegionAction {
    pub action: ActionId,
    pub projection: Rc<Projection>,
    /// The region that each branch leads to.
    pub targets: Vec<RegionId>,
}

impl BeliefSpace {
    pub const START: RegionId = RegionId(0);

    /// Regions are blocks, which are few, unless the actions that may be taken differ within a block.
    /// Then they are belief supports. Some run must take a step.
    pub fn new(pomdp: &Pomdp, accumulation: Accumulation, budget: &Budget) -> Result<BeliefSpace> {
        if let Some(horizon) = accumulation.horizon() {
            let bytes = 400.0 * horizon as f64 * pomdp.names.actions.len() as f64;
            budget.reserve(bytes, || format!("a horizon of {horizon} steps"))?;
        }
        let mut space = SpaceBuilder::new(pomdp, Some(Blocks::new(pomdp))).build(accumulation, budget)?;
        if !space.offers_every_available_action(pomdp) || !hard::restrict(&mut space, pomdp, Partition::Blocks, budget)?
        {
            space = SpaceBuilder::new(pomdp, None).build(accumulation, budget)?;
            hard::remove_dead_ends(&mut space, pomdp)?;
            hard::restrict(&mut space, pomdp, Partition::Supports, budget)?;
        }
        budget.statistic("belief regions", space.regions.len());
        Ok(space)
    }

    /// Makes a region of each key that `start` leads to. `describe` gives the old region of a key, and the choices
    /// that stay, each with the keys of its branches.
    pub fn rebuild<K: Copy + Eq + Hash>(
        &mut self,
        start: K,
        describe: impl Fn(&BeliefSpace, K) -> (RegionId, Vec<(usize, Vec<K>)>),
    ) {
        let (mut keys, mut regions) = (IndexSet::<K, FxBuildHasher>::from_iter([start]), IdVec::default());
        while let Some(&key) = keys.get_index(regions.len()) {
            let (old, kept) = describe(self, key);
            let Region { states, actions } = &self.regions[old];
            let renumbered = |(choice, targets): (usize, Vec<K>)| RegionAction {
                action: actions[choice].action,
                projection: actions[choice].projection.clone(),
                targets: targets.into_iter().map(|key| RegionId::new(keys.insert_full(key).0)).collect(),
            };
            regions.push(Region { states: states.clone(), actions: kept.into_iter().map(renumbered).collect() });
        }
        self.regions = regions;
    }

    pub fn discount(&self) -> f64 {
        self.accumulation.discount()
    }

    /// The discount, or for total rewards the one whose effective horizon is `steps`.
    pub fn effective_discount(&self) -> f64 {
        if self.accumulation.is_total() { 1.0 - 1.0 / self.steps } else { self.discount() }
    }

    /// The least that an alpha vector is taken to be worth. Only one that may never end the run falls to it.
    pub fn floor(&self) -> f64 {
        if self.accumulation.is_total() { self.range[0] } else { f64::NEG_INFINITY }
    }

    /// The width of `range`.
    pub fn span(&self) -> f64 {
        self.range[1] - self.range[0]
    }

    fn offers_every_available_action(&self, pomdp: &Pomdp) -> bool {
        let offers_all =
            |region: &Region| region.states.iter().all(|&state| pomdp.rows.range(state).len() == region.actions.len());
        self.regions.iter().all(offers_all)
    }

    /// The rounding error of a whole run, if values have this size at every step.
    pub fn run_error(&self, size: f64) -> f64 {
        self.error.of(size) * self.steps
    }

    /// The gap to aim for, which leaves room for the rounding error of the lower bound.
    pub fn goal(&self, epsilon: f64) -> f64 {
        epsilon - self.run_error(4.0 * self.span()).min(epsilon / 2.0)
    }
}

/// A projection, and the set of states that each of its branches leads to.
type Projected = (Rc<Projection>, Vec<usize>);

struct SpaceBuilder<'a> {
    pomdp: &'a Pomdp,
    blocks: Option<Blocks>,
    sets: IndexSet<Rc<[StateId]>, FxBuildHasher>,
    /// By set and action. The steps of a horizon share them, but for the last, which the flag marks.
    projections: FxHashMap<(usize, ActionId, bool), Projected>,
}

impl<'a> SpaceBuilder<'a> {
    fn new(pomdp: &'a Pomdp, blocks: Option<Blocks>) -> Self {
        SpaceBuilder { pomdp, blocks, sets: IndexSet::default(), projections: FxHashMap::default() }
    }

    fn build(mut self, accumulation: Accumulation, budget: &Budget) -> Result<BeliefSpace> {
        let pomdp = self.pomdp;
        let start = pomdp.running(&pomdp.start);
        let first = self.set_around(&start.iter().map(|&(state, _)| state).collect_vec());
        let start = start.iter().map(|&(state, weight)| (position(&self.sets[first], state), weight)).collect();
        let mut keys: IndexSet<_, FxBuildHasher> = [(first, accumulation.horizon())].into_iter().collect();
        let mut regions = IdVec::<RegionId, _>::default();
        while let Some(&(set, steps_left)) = keys.get_index(regions.len()) {
            budget.check()?;
            let states = self.sets[set].clone();
            let is_available = |&action: &ActionId| states.iter().all(|&state| pomdp.is_available(state, action));
            let actions = pomdp.names.actions.ids().filter(is_available).map(|action| {
                let (projection, sets) = self.projection(set, action, steps_left == Some(1));
                let target = |set| RegionId::new(keys.insert_full((set, steps_left.map(|left| left - 1))).0);
                RegionAction { action, projection, targets: sets.into_iter().map(target).collect() }
            });
            regions.push(Region { actions: actions.collect(), states });
        }
        let error = BackupError::new(pomdp, self.operations());
        let steps = if accumulation.is_total() { 1.0 } else { accumulation.effective_horizon() };
        let ([least, most], cancelled) = (pomdp.reward_range, pomdp.rows.rounding().absolute_reward);
        let range = [least - cancelled, most + cancelled].map(|reward| reward * steps * (1.0 + error.relative));
        Ok(BeliefSpace { regions, start, accumulation, steps, range, error })
    }

    /// The most operations that a term of a backup passes through: along a row or a column of a projection, in an
    /// interpolation or a product with a belief, and in the sum over branches.
    fn operations(&self) -> usize {
        let longest_row = self.pomdp.longest_row();
        let of_projection =
            |(projection, _): &Projected| projection.longest_column().max(longest_row) + projection.observations.len();
        let dimension = self.sets.iter().map(|set| set.len()).max().unwrap_or(0);
        self.projections.values().map(of_projection).max().unwrap_or(0) + interpolation_operations(dimension)
    }

    fn set_around(&mut self, states: &[StateId]) -> usize {
        let states = self.blocks.as_ref().and_then(|blocks| blocks.around(states)).unwrap_or(states);
        self.sets.get_index_of(states).unwrap_or_else(|| self.sets.insert_full(states.into()).0)
    }

    fn projection(&mut self, set: usize, action: ActionId, is_last: bool) -> Projected {
        if !self.projections.contains_key(&(set, action, is_last)) {
            let (states, mut targets) = (self.sets[set].clone(), Vec::new());
            let projection = Projection::new(self.pomdp, &states, action, is_last, |arrivals| {
                let target = self.set_around(arrivals);
                targets.push(target);
                arrivals.iter().map(|&state| position(&self.sets[target], state)).collect()
            });
            self.projections.insert((set, action, is_last), (Rc::new(projection), targets));
        }
        self.projections[&(set, action, is_last)].clone()
    }
}
