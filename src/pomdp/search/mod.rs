//! The point-based solver: it tightens a lower and an upper bound until they meet at the start.
//!
//! As in heuristic search value iteration (Smith and Simmons), each trial follows the actions that the upper bound
//! favours, and backs up both bounds along its way. But the upper bound of a belief is interpolated between points, so
//! its gap has two causes: the gaps of those points, and the interpolation. A trial draws one cause in proportion to
//! its share. It then goes on from that point, or makes the belief a point. So points are added only where they are
//! needed.
//!
//! Draws are seeded, and jobs take turns by counted work and never by the clock, so a run repeats itself.

mod lower;
mod points;
mod upper;

use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

use self::lower::LowerBound;
use self::upper::{PointId, UpperBound};
use super::alpha::{AlphaVectors, PomdpSolution, VectorId};
use super::belief::{Weights, dot, draw, mass, normalize};
use super::space::BeliefSpace;
use crate::base::budget::Budget;
use crate::base::error::Result;

/// A sweep of the upper bound, and a propagation of the lower, each wait until others have done this many times their
/// work.
const SWEEP_REST: usize = 4;
const PROPAGATION_REST: usize = 8;
/// The discounted length of a run up to which the causes of a gap are drawn by their plain shares.
const USUAL_STEPS: f64 = 20.0;
/// A trial ends where less than this part of the start's gap is left.
const TRIAL_TARGET: f64 = 0.4;
/// The trials in a row that may make no progress, before rounding is held to be the cause.
const PATIENCE: usize = 2000;

/// Where a trial stands: a point, and the action to follow there if that is not the most promising one.
type TrialStep = (PointId, Option<usize>);

struct Search<'a> {
    space: &'a BeliefSpace,
    budget: &'a Budget,
    lower: LowerBound<'a>,
    upper: UpperBound<'a>,
    root: PointId,
    random: Xoshiro256PlusPlus,
}

/// Stops when the bounds are `epsilon` apart, when rounding keeps them from closing further, or at a limit.
pub fn solve(space: &BeliefSpace, epsilon: f64, budget: &Budget) -> Result<PomdpSolution> {
    let goal = space.goal(epsilon);
    let mut upper = UpperBound::new(space, budget)?;
    let mut blind = AlphaVectors::blind(space);
    let evaluated = blind.evaluate(space, goal / 10.0, budget);
    let mut start = space.start.clone();
    let running = normalize(&mut start);
    let root = upper.point(BeliefSpace::START, start);
    let random = Xoshiro256PlusPlus::seed_from_u64(0);
    let mut search = Search { space, budget, lower: LowerBound::new(space, blind), upper, root, random };
    let stopped = evaluated.and_then(|_| search.close(goal)).err();

    let Search { mut lower, upper, .. } = search;
    budget.statistic("belief points", upper.len());
    budget.statistic("alpha vectors", lower.len());
    let (best, most) = (lower.at(root, &upper), running * space.error.raised(upper.best(root).1, upper.ceiling));
    // A controller with cycles is smaller, so it is preferred if it is good enough.
    if stopped.is_none()
        && let Ok(graph) = lower.policy_graph(goal / 1000.0, budget)
        && most - dot(&space.start, &graph[VectorId(0)].values) <= goal.max(most - running * best.value)
    {
        return Ok(graph.solution(space, VectorId(0), most, None));
    }
    Ok(lower.vectors.solution(space, best.vector, most, stopped))
}

/// The gap and the number of points at the last progress, and the trials since.
struct Stall {
    gap: f64,
    points: usize,
    trials: usize,
}

impl Stall {
    /// Counts a trial. Where `rounding` could explain the gap, only a clear fall of it is progress.
    fn is_stuck(&mut self, gap: f64, points: usize, rounding: f64) -> bool {
        let (is_progress, patience) = if gap <= rounding {
            (gap < 0.99 * self.gap, PATIENCE)
        } else {
            ((gap, points) != (self.gap, self.points), PATIENCE + points)
        };
        *self = if is_progress { Stall { gap, points, trials: 0 } } else { Stall { trials: self.trials + 1, ..*self } };
        self.trials >= patience
    }
}

impl Search<'_> {
    fn close(&mut self, goal: f64) -> Result<()> {
        while self.upper.sweep() * self.space.steps > goal.max(self.rounding(0.0)) / 10.0 {
            self.budget.check()?;
        }
        let (mut sweep_due, mut propagation_due) = (0, 0);
        let mut stall = Stall { gap: f64::INFINITY, points: 0, trials: 0 };
        self.improve((self.root, None))?;
        loop {
            let (lower, upper) = (self.lower.at(self.root, &self.upper).value, self.upper.best(self.root).1);
            let (gap, goal) = (upper - lower, goal.max(self.rounding(upper.abs())));
            if gap <= goal || stall.is_stuck(gap, self.upper.len(), self.rounding(self.space.span())) {
                break;
            }
            self.budget.progress(|| format!("the bounds are {gap:.2e} apart, at {} beliefs", self.upper.len()));
            let before = self.work();
            if before >= sweep_due {
                self.upper.sweep();
                sweep_due = self.work() + SWEEP_REST * (self.work() - before);
            } else if before >= propagation_due {
                self.propagate(gap)?;
                propagation_due = self.work() + PROPAGATION_REST * (self.work() - before);
            } else {
                self.trial((TRIAL_TARGET * gap).max(0.9 * goal))?;
            }
        }
        Ok(())
    }

    /// About how far rounding keeps the bounds apart, if values have this size.
    fn rounding(&self, size: f64) -> f64 {
        self.space.run_error(3.0 * (self.upper.ceiling + size))
    }

    fn work(&self) -> usize {
        self.lower.work.get() + self.upper.work.get()
    }

    /// Propagates the gains of the lower bound: round the cycles of a controller, or backwards from the horizon.
    fn propagate(&mut self, gap: f64) -> Result<()> {
        if self.space.accumulation.horizon().is_some() {
            for point in self.upper.points() {
                self.improve((point, None))?;
            }
        } else {
            let policy_graph = self.lower.policy_graph(gap / 50.0, self.budget)?;
            self.lower.extend(policy_graph);
        }
        Ok(())
    }

    /// Goes on until the gap, discounted to the start, is below `target`.
    fn trial(&mut self, mut target: f64) -> Result<()> {
        let mut path = Vec::new();
        let mut ahead = Some((self.root, None));
        while let Some(position @ (point, _)) = ahead {
            let (choice, successors) = self.improve(position)?;
            if self.gap(point, choice) <= target {
                break;
            }
            path.push(position);
            target /= self.space.effective_discount();
            ahead = self.descend(point, choice, &successors, target)?;
        }
        path.into_iter().rev().try_for_each(|position| self.improve(position).map(drop))
    }

    /// Backs up actions until the one to follow has been. It gives that action, and the beliefs after it.
    fn improve(&mut self, (point, only): TrialStep) -> Result<(usize, Vec<Weights>)> {
        let actions = &self.space.regions[point.region].actions;
        let mut done = vec![None; actions.len()];
        loop {
            let choice = only.unwrap_or_else(|| self.upper.best(point).0);
            if let Some(successors) = done[choice].take() {
                return Ok((choice, successors));
            }
            self.budget.check()?;
            let successors = actions[choice].projection.successors(self.upper.belief(point));
            self.upper.backup(point, choice, &successors);
            self.lower.backup(point, choice, &successors, &self.upper);
            done[choice] = Some(successors);
        }
    }

    /// How far apart the bounds on an action are. The point's own gap stands in for an action that was never backed up.
    fn gap(&mut self, point: PointId, choice: usize) -> f64 {
        match self.lower.of_action(point, choice) {
            Some(lower) => self.upper.values(point)[choice] - lower.value,
            None => self.upper.best(point).1 - self.lower.at(point, &self.upper).value,
        }
    }

    /// Draws a branch by how much its gap passes the target, and then a cause of that gap.
    fn descend(
        &mut self,
        point: PointId,
        choice: usize,
        successors: &[Weights],
        target: f64,
    ) -> Result<Option<TrialStep>> {
        let lower = &self.lower.of_action(point, choice).expect("the action has been backed up").branches;
        let gap = |branch: usize| self.upper.branch(point, choice, branch).2 - lower[branch].value;
        let excess = |(branch, belief): (usize, &Weights)| {
            if belief.is_empty() { 0.0 } else { gap(branch) - target * mass(belief) }
        };
        let excesses: Vec<f64> = successors.iter().enumerate().map(excess).collect();
        let Some(branch) = draw(excesses.into_iter(), &mut self.random) else { return Ok(None) };
        let gap = gap(branch);

        let (parts, next, _) = self.upper.branch(point, choice, branch);
        let region = self.space.regions[point.region].actions[choice].targets[branch];
        let parts: Vec<_> =
            parts.iter().map(|&(index, weight)| (PointId { region, index: index as usize }, weight)).collect();
        let shares: Vec<f64> = parts.iter().map(|&(part, weight)| weight * self.gap(part, next)).collect();
        // Interpolation has a small share at each step of a long run, so its chance is raised, or trials would add
        // little.
        let interpolation = (gap - shares.iter().sum::<f64>()) * (self.space.steps / USUAL_STEPS).max(1.0);
        if self.random.random::<f64>() * gap >= interpolation
            && let Some(drawn) = draw(shares.into_iter(), &mut self.random)
        {
            let part = parts[drawn].0;
            return Ok(Some((part, (self.upper.best(part).0 != next).then_some(next))));
        }

        // A point fits into more beliefs without its faintest states. They are kept if that has been tried,
        // and now and then anyway, so that the search cannot stall.
        let faint = 2.0 * target / self.space.span();
        let mut added = self.upper.point(region, trimmed(&successors[branch], faint));
        if parts.iter().any(|&(part, _)| part == added) || self.random.random_ratio(1, 32) {
            added = self.upper.point(region, trimmed(&successors[branch], 0.0));
        }
        self.improve((added, None))?;
        self.upper.link(point, choice, branch, &successors[branch], added);
        Ok(Some((added, None)))
    }
}

/// A belief that sums to 1, without the states whose probability is `faint` or less. Half of the mass stays.
fn trimmed(weights: &Weights, faint: f64) -> Weights {
    let least = mass(weights) * faint.min(0.5 / weights.len() as f64);
    let mut belief: Weights = weights.iter().copied().filter(|&(_, weight)| weight > least).collect();
    normalize(&mut belief);
    belief
}
