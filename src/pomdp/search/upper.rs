//! The upper bound: values of each move at a set of points, and interpolation between them.
//!
//! The optimal value of a move is convex in the belief. So if `b = Σ w·p` over points `p`, then
//! `V(b) ≤ max over moves of Σ w·Q(p, move)`. With the corners as the only points, that is Hauskrecht's fast informed
//! bound. Each point keeps such a *mix* for each belief that follows it, so the points form a finite process of their
//! own, and a sweep over it spreads every improvement without a search (as in GapMin, by Poupart, Kim and Kim).

use std::cell::Cell;

use itertools::Itertools;

use super::hull::{Hull, Mix};
use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::base::id::IdVec;
use crate::pomdp::model::greatest;
use crate::pomdp::space::{Move, RegionId, Space, Weights, dot};

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct PointId {
    pub region: RegionId,
    pub index: usize,
}

/// What follows one move at one point.
#[derive(Clone)]
struct Lookahead {
    reward: f64,
    /// The branches that can follow, in ascending order.
    branches: Vec<(usize, Mix)>,
}

impl Lookahead {
    fn position(&self, branch: usize) -> usize {
        self.branches.partition_point(|&(other, _)| other < branch)
    }
}

pub struct Upper<'a> {
    space: &'a Space,
    hulls: IdVec<RegionId, Hull>,
    /// For each point and move that has been backed up.
    lookaheads: IdVec<RegionId, Vec<Vec<Option<Lookahead>>>>,
    count: usize,
    /// About how many operations the bound has cost.
    pub work: Cell<usize>,
}

impl<'a> Upper<'a> {
    /// The corners, at the greatest value that any run can have.
    pub fn new(space: &'a Space, budget: &Budget) -> Result<Self> {
        let (mut hulls, mut lookaheads) = (IdVec::default(), IdVec::default());
        for region in space.regions.iter() {
            let corner = |place: usize| {
                let lookahead = |taken: &Move| {
                    let branches = taken.step.successors_of(place).into_iter();
                    let branches = branches.map(|(branch, belief)| (branch, Mix::of_corners(belief)));
                    Some(Lookahead { reward: taken.step.rewards[place], branches: branches.collect() })
                };
                budget.check().map(|()| region.moves.iter().map(lookahead).collect())
            };
            lookaheads.push((0..region.states.len()).map(corner).collect::<Result<_>>()?);
            hulls.push(Hull::new(region.states.len(), region.moves.len(), space.range.1));
        }
        let count = space.regions.iter().map(|region| region.states.len()).sum();
        Ok(Upper { space, hulls, lookaheads, count, work: 0.into() })
    }

    /// The number of points.
    pub fn len(&self) -> usize {
        self.count
    }

    /// Every point, from the last region to the first, and the newest of each first.
    pub fn points(&self) -> Vec<PointId> {
        let regions = self.hulls.entries();
        regions
            .flat_map(|(region, hull)| (0..hull.beliefs.len()).map(move |index| PointId { region, index }))
            .rev()
            .collect()
    }

    pub fn belief(&self, point: PointId) -> &[(u32, f64)] {
        &self.hulls[point.region].beliefs[point.index]
    }

    /// The bound on each move at a point.
    pub fn values(&self, point: PointId) -> &[f64] {
        self.hulls[point.region].values(point.index)
    }

    /// The most promising move at a point, and its bound.
    pub fn best(&self, point: PointId) -> (usize, f64) {
        greatest(self.values(point).iter().copied())
    }

    /// The point of a belief whose weights sum to 1.
    pub fn point(&mut self, region: RegionId, belief: Weights) -> PointId {
        let index = self.hulls[region].point(belief, &self.work);
        if index == self.lookaheads[region].len() {
            self.lookaheads[region].push(vec![None; self.space.regions[region].moves.len()]);
            self.count += 1;
        }
        PointId { region, index }
    }

    /// The mix of a branch that has been backed up, with the best move there and its bound.
    pub fn branch(&self, point: PointId, choice: usize, branch: usize) -> (&[(u32, f64)], usize, f64) {
        let lookahead = self.lookaheads[point.region][point.index][choice].as_ref().expect("it has been backed up");
        let parts = &lookahead.branches[lookahead.position(branch)].1.parts;
        let (next, value) = self.hulls[self.taken(point, choice).targets[branch]].bound(parts);
        (parts, next, value)
    }

    /// Offers a branch that has been backed up a point that lies at its belief, or next to it.
    pub fn link(&mut self, point: PointId, choice: usize, branch: usize, belief: &[(u32, f64)], next: PointId) {
        let lookahead = self.lookaheads[point.region][point.index][choice].as_mut().expect("it has been backed up");
        let position = lookahead.position(branch);
        self.hulls[next.region].link(&mut lookahead.branches[position].1, belief, next.index, &self.work);
    }

    /// Looks for better mixes of the beliefs that follow a move, and lowers the move's value to what they give.
    pub fn backup(&mut self, point: PointId, choice: usize, successors: &[Weights]) {
        let Move { step, targets, .. } = self.taken(point, choice);
        let reward = dot(self.belief(point), &step.rewards);
        let possible = successors.iter().positions(|belief| !belief.is_empty());
        let fresh = || Lookahead { reward, branches: possible.map(|branch| (branch, Mix::default())).collect() };
        let lookahead = self.lookaheads[point.region][point.index][choice].get_or_insert_with(fresh);
        for (branch, mix) in &mut lookahead.branches {
            self.hulls[targets[*branch]].improve(mix, &successors[*branch], &self.work);
        }
        self.relax(point, choice);
        self.hulls[point.region].update_gain(point.index);
    }

    /// Relaxes every move of every point, and gives the largest change.
    pub fn sweep(&mut self) -> f64 {
        let (points, mut change) = (self.points(), 0.0);
        for &point in &points {
            change = (0..self.values(point).len()).map(|choice| self.relax(point, choice)).fold(change, f64::max);
        }
        points.iter().for_each(|point| self.hulls[point.region].update_gain(point.index));
        change
    }

    fn taken(&self, point: PointId, choice: usize) -> &'a Move {
        &self.space.regions[point.region].moves[choice]
    }

    /// Lowers a move's value to what its mixes give, and says by how much.
    fn relax(&mut self, point: PointId, choice: usize) -> f64 {
        let moves = &self.lookaheads[point.region][point.index];
        let Some(Lookahead { reward, branches }) = &moves[choice] else { return 0.0 };
        let targets = &self.taken(point, choice).targets;
        let later = branches.iter().map(|(branch, mix)| {
            self.work.update(|work| work + 10 + mix.parts.len() * (2 + moves.len() / 2));
            self.hulls[targets[*branch]].bound(&mix.parts).1
        });
        let value = reward + self.space.objective.discount * later.sum::<f64>();
        self.work.update(|work| work + 10 + branches.len());
        self.hulls[point.region].tighten(point.index, choice, value.max(self.space.floor()))
    }
}
