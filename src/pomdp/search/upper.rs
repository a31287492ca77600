//! The upper bound: values of each action at a set of points, and interpolation between them.
//!
//! The optimal value of an action is convex in the belief. So if `b = Σ w·p` over points `p`, then
//! `V(b) ≤ max over actions of Σ w·Q(p, action)`. With the corners as the only points, that is Hauskrecht's fast
//! informed bound. Each point keeps such a combination for each belief that follows it, so the points form a finite
//! MDP, and a sweep over it spreads every improvement without a search (as in GapMin, by Poupart, Kim and Kim).
//!
//! Each value is raised by the rounding error of computing it, so it is a true bound at all times.

use std::cell::Cell;

use itertools::Itertools;

use super::points::{Combination, PointSet};
use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::base::id::IdVec;
use crate::pomdp::belief::{Weights, argmax, dot};
use crate::pomdp::space::{BeliefSpace, RegionAction, RegionId};

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct PointId {
    pub region: RegionId,
    pub index: usize,
}

/// What follows one action at one point.
#[derive(Clone)]
struct Lookahead {
    /// At least the expected reward.
    reward: f64,
    /// The branches that can follow, in ascending order.
    branches: Vec<(usize, Combination)>,
}

impl Lookahead {
    fn position(&self, branch: usize) -> usize {
        self.branches.partition_point(|&(other, _)| other < branch)
    }
}

pub struct UpperBound<'a> {
    space: &'a BeliefSpace,
    sets: IdVec<RegionId, PointSet>,
    /// For each point and action that has been backed up.
    lookaheads: IdVec<RegionId, Vec<Vec<Option<Lookahead>>>>,
    count: usize,
    /// No value is above it, and it is not negative.
    pub ceiling: f64,
    /// About how many operations the bound has cost.
    pub work: Cell<usize>,
}

/// At least the expected reward of an action at a belief.
fn upper_reward(space: &BeliefSpace, taken: &RegionAction, belief: &[(u32, f64)]) -> f64 {
    dot(belief, &taken.projection.rewards) + space.error.of(dot(belief, &taken.projection.reward_sizes))
}

impl<'a> UpperBound<'a> {
    /// The corners, at the greatest value that any run can have.
    pub fn new(space: &'a BeliefSpace, budget: &Budget) -> Result<Self> {
        let (mut sets, mut lookaheads) = (IdVec::default(), IdVec::default());
        for region in space.regions.iter() {
            let corner = |coordinate: usize| {
                let lookahead = |taken: &RegionAction| {
                    let branches = taken.projection.successors_of(coordinate).into_iter();
                    let branches = branches.map(|(branch, belief)| (branch, Combination::of_corners(belief)));
                    let reward = upper_reward(space, taken, &[(coordinate as u32, 1.0)]);
                    Some(Lookahead { reward, branches: branches.collect() })
                };
                budget.check().map(|()| region.actions.iter().map(lookahead).collect())
            };
            lookaheads.push((0..region.states.len()).map(corner).collect::<Result<_>>()?);
            sets.push(PointSet::new(region.states.len(), region.actions.len(), space.range[1]));
        }
        let count = space.regions.iter().map(|region| region.states.len()).sum();
        Ok(UpperBound { space, sets, lookaheads, count, ceiling: space.range[1], work: 0.into() })
    }

    /// The number of points.
    pub fn len(&self) -> usize {
        self.count
    }

    /// Every point, from the last region to the first, and the newest of each first.
    pub fn points(&self) -> Vec<PointId> {
        let regions = self.sets.entries();
        regions
            .flat_map(|(region, set)| (0..set.beliefs.len()).map(move |index| PointId { region, index }))
            .rev()
            .collect()
    }

    pub fn belief(&self, point: PointId) -> &[(u32, f64)] {
        &self.sets[point.region].beliefs[point.index]
    }

    /// The bound on each action at a point.
    pub fn values(&self, point: PointId) -> &[f64] {
        self.sets[point.region].values(point.index)
    }

    /// The most promising action at a point, and its bound.
    pub fn best(&self, point: PointId) -> (usize, f64) {
        argmax(self.values(point).iter().copied())
    }

    /// The point of a belief whose weights sum to 1.
    pub fn point(&mut self, region: RegionId, belief: Weights) -> PointId {
        let raised = |value| self.space.error.raised(value, self.ceiling);
        let index = self.sets[region].point(belief, raised, &self.work);
        if index == self.lookaheads[region].len() {
            self.lookaheads[region].push(vec![None; self.space.regions[region].actions.len()]);
            self.count += 1;
        }
        PointId { region, index }
    }

    /// The combination of a branch that has been backed up, with the best action there and its bound.
    pub fn branch(&self, point: PointId, choice: usize, branch: usize) -> (&[(u32, f64)], usize, f64) {
        let lookahead = self.lookaheads[point.region][point.index][choice].as_ref().expect("it has been backed up");
        let parts = &lookahead.branches[lookahead.position(branch)].1.parts;
        let (next, value) = self.sets[self.taken(point, choice).targets[branch]].bound(parts);
        (parts, next, value)
    }

    /// Offers a branch that has been backed up a point that lies at its belief, or next to it.
    pub fn link(&mut self, point: PointId, choice: usize, branch: usize, belief: &[(u32, f64)], next: PointId) {
        let lookahead = self.lookaheads[point.region][point.index][choice].as_mut().expect("it has been backed up");
        let position = lookahead.position(branch);
        self.sets[next.region].link(&mut lookahead.branches[position].1, belief, next.index, &self.work);
    }

    /// Looks for better combinations of the beliefs that follow an action, and lowers the action's value to what they
    /// give.
    pub fn backup(&mut self, point: PointId, choice: usize, successors: &[Weights]) {
        let taken @ RegionAction { targets, .. } = self.taken(point, choice);
        let reward = upper_reward(self.space, taken, self.belief(point));
        let possible = successors.iter().positions(|belief| !belief.is_empty());
        let fresh =
            || Lookahead { reward, branches: possible.map(|branch| (branch, Combination::default())).collect() };
        let lookahead = self.lookaheads[point.region][point.index][choice].get_or_insert_with(fresh);
        for (branch, combination) in &mut lookahead.branches {
            self.sets[targets[*branch]].improve(combination, &successors[*branch], &self.work);
        }
        self.update(point, choice);
        self.sets[point.region].update_gain(point.index);
    }

    /// A Gauss-Seidel sweep: updates every action of every point, and gives the largest change.
    pub fn sweep(&mut self) -> f64 {
        let (points, mut change) = (self.points(), 0.0);
        for &point in &points {
            change = (0..self.values(point).len()).map(|choice| self.update(point, choice)).fold(change, f64::max);
        }
        points.iter().for_each(|point| self.sets[point.region].update_gain(point.index));
        self.ceiling = self.sets.iter().map(PointSet::ceiling).fold(0.0, f64::max);
        change
    }

    fn taken(&self, point: PointId, choice: usize) -> &'a RegionAction {
        &self.space.regions[point.region].actions[choice]
    }

    /// Lowers an action's value to what its combinations give, and says by how much.
    fn update(&mut self, point: PointId, choice: usize) -> f64 {
        let actions = &self.lookaheads[point.region][point.index];
        let Some(Lookahead { reward, branches }) = &actions[choice] else { return 0.0 };
        let targets = &self.taken(point, choice).targets;
        let later = branches.iter().map(|(branch, combination)| {
            self.work.update(|work| work + 10 + combination.parts.len() * (2 + actions.len() / 2));
            self.sets[targets[*branch]].bound(&combination.parts).1
        });
        let later = if branches.is_empty() { 0.0 } else { self.space.error.raised(later.sum(), self.ceiling) };
        let value = reward + self.space.discount() * later;
        self.work.update(|work| work + 10 + branches.len());
        self.sets[point.region].tighten(point.index, choice, value.max(self.space.floor()))
    }
}
