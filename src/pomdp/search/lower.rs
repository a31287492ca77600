//! The lower bound: the best of a set of plans.

use std::cell::Cell;

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use super::upper::{PointId, Upper};
use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::base::id::{Id, IdVec};
use crate::pomdp::model::{greatest, mass, normalize};
use crate::pomdp::plans::{Plan, PlanId, Plans};
use crate::pomdp::space::{RegionId, Space, Weights, dot};

/// The best plan at one belief, among those that were there when it was last looked for.
#[derive(Clone, Copy)]
pub struct Best {
    pub plan: PlanId,
    pub value: f64,
    /// The number of plans at that time.
    seen: u32,
}

impl Best {
    const UNKNOWN: Best = Best { plan: PlanId(0), value: f64::NEG_INFINITY, seen: 0 };
}

/// What the last backup of a move at a point found.
#[derive(Clone)]
pub struct Backup {
    pub value: f64,
    pub branches: Vec<Best>,
}

#[derive(Clone)]
struct Visit {
    best: Best,
    moves: Vec<Option<Backup>>,
}

/// The plans of a region that are worth comparing, in ascending order.
#[derive(Default)]
struct Active {
    plans: Vec<PlanId>,
    /// For each place, the value of each plan: a sparse belief then reads only the columns of its own places.
    columns: Vec<Vec<f64>>,
    /// How many were left after the last pruning.
    kept: usize,
}

pub struct Lower<'a> {
    space: &'a Space,
    /// Every plan so far. One that is no longer active may still be part of another.
    pub plans: Plans,
    active: IdVec<RegionId, Active>,
    visits: IdVec<RegionId, Vec<Visit>>,
    /// About how many operations the bound has cost.
    pub work: Cell<usize>,
}

impl<'a> Lower<'a> {
    pub fn new(space: &'a Space, plans: Plans) -> Self {
        let empty = |places| Active { columns: vec![Vec::new(); places], ..Active::default() };
        let active = space.regions.iter().map(|region| empty(region.states.len())).collect();
        let visits = IdVec::filled(Vec::new(), space.regions.len());
        let mut lower = Lower { space, plans: Plans::default(), active, visits, work: 0.into() };
        lower.extend(plans);
        lower
    }

    fn activate(&mut self, id: PlanId) {
        let (plan, active) = (&self.plans[id], &mut self.active[self.plans[id].region]);
        active.columns.iter_mut().zip(&plan.values).for_each(|(column, &value)| column.push(value));
        active.plans.push(id);
    }

    /// Adds plans that lead only to each other.
    pub fn extend(&mut self, plans: Plans) {
        let first = self.plans.len();
        self.plans.append(plans);
        self.plans.ids().skip(first).for_each(|id| self.activate(id));
    }

    /// The number of active plans.
    pub fn len(&self) -> usize {
        self.active.iter().map(|active| active.plans.len()).sum()
    }

    /// The best plan at a point.
    pub fn at(&mut self, point: PointId, upper: &Upper) -> Best {
        let visits = &mut self.visits[point.region];
        if visits.len() <= point.index {
            visits.resize(point.index + 1, Visit { best: Best::UNKNOWN, moves: vec![None; upper.values(point).len()] });
        }
        let known = visits[point.index].best;
        let best = self.best(point.region, upper.belief(point), known);
        self.visits[point.region][point.index].best = best;
        best
    }

    pub fn of_move(&self, point: PointId, choice: usize) -> Option<&Backup> {
        self.visits[point.region].get(point.index)?.moves[choice].as_ref()
    }

    /// Finds the best plan that starts with a move at a point, and adds it if it narrows the gap there.
    pub fn backup(&mut self, point: PointId, choice: usize, successors: &[Weights], upper: &Upper) {
        let (known, taken) = (self.at(point, upper).value, &self.space.regions[point.region].moves[choice]);
        let last = self.visits[point.region][point.index].moves[choice].take();
        let mut branches = last.map_or_else(|| vec![Best::UNKNOWN; successors.len()], |last| last.branches);
        let mut value = dot(upper.belief(point), &taken.step.rewards);
        for (best, belief, &target) in itertools::izip!(&mut branches, successors, &taken.targets) {
            if !belief.is_empty() {
                *best = self.best(target, belief, *best);
                value += self.space.objective.discount * best.value;
            }
        }
        if value - known > (upper.best(point).1 - known).max(0.0) * 0.02 / self.space.steps {
            // An observation that cannot occur at this point can at others, and needs a sensible plan.
            for (branch, best) in branches.iter_mut().enumerate().filter(|&(branch, _)| successors[branch].is_empty()) {
                let anywhere: Weights = taken.step.arrivals[branch].iter().map(|&place| (place, 1.0)).collect();
                *best = self.best(taken.targets[branch], &anywhere, *best);
            }
            let next = branches.iter().map(|best| best.plan).collect();
            let plan = Plan { region: point.region, choice, next, values: Vec::new(), toll: 0.0 };
            let id = self.plans.push(Plan { values: plan.backup(self.space, &self.plans), ..plan });
            self.activate(id);
            self.prune(point.region, upper);
        }
        self.work.update(|work| work + 2 * taken.step.size + 100);
        self.visits[point.region][point.index].moves[choice] = Some(Backup { value, branches });
    }

    /// Compares `known` with the plans that came after it.
    fn best(&self, region: RegionId, belief: &[(u32, f64)], known: Best) -> Best {
        let Active { plans, columns, .. } = &self.active[region];
        let from = plans.partition_point(|plan| plan.0 < known.seen);
        let mut values = vec![0.0; plans.len() - from];
        let column = |&(place, weight): &(u32, f64)| (&columns[place as usize][from..], weight);
        let (fours, rest) = belief.as_chunks::<4>();
        for four in fours {
            let [(a, p), (b, q), (c, r), (d, s)] = four.each_ref().map(column);
            for (value, a, b, c, d) in itertools::izip!(&mut values, a, b, c, d) {
                *value += (p * a + q * b) + (r * c + s * d);
            }
        }
        for (column, weight) in rest.iter().map(column) {
            values.iter_mut().zip(column).for_each(|(value, entry)| *value += weight * entry);
        }
        self.work.update(|work| work + values.len() * (belief.len() + 4) / 4 + 30);
        let (position, value) = greatest(values);
        let seen = self.plans.len() as u32;
        if value > known.value { Best { plan: plans[from + position], value, seen } } else { Best { seen, ..known } }
    }

    /// Once a region's active plans have grown by half, keeps those that are best at some point.
    fn prune(&mut self, region: RegionId, upper: &Upper) {
        if self.active[region].plans.len() < self.active[region].kept * 3 / 2 + 12 {
            return;
        }
        let points = (0..self.visits[region].len()).map(|index| PointId { region, index });
        let mut used: Vec<PlanId> = points.map(|point| self.at(point, upper).plan).collect();
        used.sort_unstable();
        used.dedup();
        let active = &mut self.active[region];
        for (place, column) in active.columns.iter_mut().enumerate() {
            *column = used.iter().map(|&plan| self.plans[plan].values[place]).collect();
        }
        (active.kept, active.plans) = (used.len(), used);
    }

    /// Ties the active plans into loops. Each plan that the start leads to keeps its move, and is followed by
    /// the plans that are best after the beliefs that led to it. The first plan is the start's.
    pub fn looped(&self, tolerance: f64, budget: &Budget) -> Result<Plans> {
        let space = self.space;
        let best = |region, belief: &Weights| self.best(region, belief, Best::UNKNOWN).plan;
        let mut witnesses = IndexMap::<_, _, FxBuildHasher>::default();
        witnesses.insert(best(Space::START, &space.start), space.start.clone());
        let mut looped = Plans::default();
        while let Some((&id, belief)) = witnesses.get_index_mut(looped.len()) {
            budget.check()?;
            let (plan, mut belief) = (&self.plans[id], std::mem::take(belief));
            let taken = plan.first_move(space);
            normalize(&mut belief);
            // A trace of every state gives each branch a belief.
            let mut smoothed: Weights = (0..plan.values.len() as u32).map(|place| (place, 1e-30)).collect();
            belief.iter().for_each(|&(place, weight)| smoothed[place as usize].1 += weight);
            let follow = |(mut after, &target): (Weights, _)| {
                let mass = mass(&after);
                after.retain(|&(_, weight)| weight > 1e-20 * mass);
                let entry = witnesses.entry(best(target, &after));
                let next = PlanId::new(entry.index());
                entry.or_default().extend(after);
                next
            };
            let next = taken.step.successors(&smoothed).into_iter().zip(&taken.targets).map(follow).collect();
            looped.push(Plan { next, values: plan.values.clone(), ..*plan });
        }
        let sweeps = looped.evaluate(space, tolerance, budget)?;
        let size: usize = looped.iter().map(|plan| plan.first_move(space).step.size + 100).sum();
        self.work.update(|work| work + sweeps * size);
        Ok(looped)
    }
}
