//! The lower bound: the best of a set of alpha vectors.

use std::cell::Cell;

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use super::upper::{PointId, UpperBound};
use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::base::id::{Id, IdVec};
use crate::pomdp::alpha::{AlphaVector, AlphaVectors, VectorId};
use crate::pomdp::belief::{Weights, argmax, dot, mass, normalize};
use crate::pomdp::space::{BeliefSpace, RegionId};

/// The best vector at one belief, among those that were there when it was last looked for.
#[derive(Clone, Copy)]
pub struct BestVector {
    pub vector: VectorId,
    pub value: f64,
    /// The number of vectors at that time.
    seen: u32,
}

impl BestVector {
    const UNKNOWN: BestVector = BestVector { vector: VectorId(0), value: f64::NEG_INFINITY, seen: 0 };
}

/// What the last backup of an action at a point found.
#[derive(Clone)]
pub struct ActionBackup {
    pub value: f64,
    pub branches: Vec<BestVector>,
}

/// What was last found at a point.
#[derive(Clone)]
struct PointCache {
    best: BestVector,
    actions: Vec<Option<ActionBackup>>,
}

/// The vectors of a region that are worth comparing, in ascending order.
#[derive(Default)]
struct ActiveVectors {
    vectors: Vec<VectorId>,
    /// For each coordinate, the value of each vector: a sparse belief then reads only the columns of its own states.
    columns: Vec<Vec<f64>>,
    /// How many were left after the last pruning.
    kept: usize,
}

pub struct LowerBound<'a> {
    space: &'a BeliefSpace,
    /// Every vector so far. One that is no longer active may still be part of another.
    pub vectors: AlphaVectors,
    active: IdVec<RegionId, ActiveVectors>,
    caches: IdVec<RegionId, Vec<PointCache>>,
    /// About how many operations the bound has cost.
    pub work: Cell<usize>,
}

impl<'a> LowerBound<'a> {
    pub fn new(space: &'a BeliefSpace, vectors: AlphaVectors) -> Self {
        let empty = |dimension| ActiveVectors { columns: vec![Vec::new(); dimension], ..ActiveVectors::default() };
        let active = space.regions.iter().map(|region| empty(region.states.len())).collect();
        let caches = IdVec::filled(Vec::new(), space.regions.len());
        let mut lower = LowerBound { space, vectors: AlphaVectors::default(), active, caches, work: 0.into() };
        lower.extend(vectors);
        lower
    }

    fn activate(&mut self, id: VectorId) {
        let (vector, active) = (&self.vectors[id], &mut self.active[self.vectors[id].region]);
        active.columns.iter_mut().zip(&vector.values).for_each(|(column, &value)| column.push(value));
        active.vectors.push(id);
    }

    /// Adds vectors that lead only to each other.
    pub fn extend(&mut self, vectors: AlphaVectors) {
        let first = self.vectors.len();
        self.vectors.append(vectors);
        self.vectors.ids().skip(first).for_each(|id| self.activate(id));
    }

    /// The number of active vectors.
    pub fn len(&self) -> usize {
        self.active.iter().map(|active| active.vectors.len()).sum()
    }

    /// The best vector at a point.
    pub fn at(&mut self, point: PointId, upper: &UpperBound) -> BestVector {
        let caches = &mut self.caches[point.region];
        if caches.len() <= point.index {
            caches.resize(
                point.index + 1,
                PointCache { best: BestVector::UNKNOWN, actions: vec![None; upper.values(point).len()] },
            );
        }
        let known = caches[point.index].best;
        let best = self.best(point.region, upper.belief(point), known);
        self.caches[point.region][point.index].best = best;
        best
    }

    pub fn of_action(&self, point: PointId, choice: usize) -> Option<&ActionBackup> {
        self.caches[point.region].get(point.index)?.actions[choice].as_ref()
    }

    /// Finds the best vector that starts with an action at a point, and adds it if it narrows the gap there.
    pub fn backup(&mut self, point: PointId, choice: usize, successors: &[Weights], upper: &UpperBound) {
        let (known, taken) = (self.at(point, upper).value, &self.space.regions[point.region].actions[choice]);
        let last = self.caches[point.region][point.index].actions[choice].take();
        let mut branches = last.map_or_else(|| vec![BestVector::UNKNOWN; successors.len()], |last| last.branches);
        let mut value = dot(upper.belief(point), &taken.projection.rewards);
        for (best, belief, &target) in itertools::izip!(&mut branches, successors, &taken.targets) {
            if !belief.is_empty() {
                *best = self.best(target, belief, *best);
                value += self.space.discount() * best.value;
            }
        }
        if value - known > (upper.best(point).1 - known).max(0.0) * 0.02 / self.space.steps {
            // An observation that cannot occur at this point can at others, and needs a sensible vector.
            for (branch, best) in branches.iter_mut().enumerate().filter(|&(branch, _)| successors[branch].is_empty()) {
                let anywhere: Weights =
                    taken.projection.arrivals[branch].iter().map(|&coordinate| (coordinate, 1.0)).collect();
                *best = self.best(taken.targets[branch], &anywhere, *best);
            }
            let next = branches.iter().map(|best| best.vector).collect();
            let vector = AlphaVector { region: point.region, choice, next, values: Vec::new(), penalty: 0.0 };
            let id = self.vectors.push(AlphaVector { values: vector.backup(self.space, &self.vectors), ..vector });
            self.activate(id);
            self.prune(point.region, upper);
        }
        self.work.update(|work| work + 2 * taken.projection.size + 100);
        self.caches[point.region][point.index].actions[choice] = Some(ActionBackup { value, branches });
    }

    /// Compares `known` with the vectors that came after it.
    fn best(&self, region: RegionId, belief: &[(u32, f64)], known: BestVector) -> BestVector {
        let ActiveVectors { vectors, columns, .. } = &self.active[region];
        let from = vectors.partition_point(|vector| vector.0 < known.seen);
        let mut values = vec![0.0; vectors.len() - from];
        let column = |&(coordinate, weight): &(u32, f64)| (&columns[coordinate as usize][from..], weight);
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
        let (position, value) = argmax(values);
        let seen = self.vectors.len() as u32;
        if value > known.value {
            BestVector { vector: vectors[from + position], value, seen }
        } else {
            BestVector { seen, ..known }
        }
    }

    /// Once a region's active vectors have grown by half, keeps those that are best at some point.
    fn prune(&mut self, region: RegionId, upper: &UpperBound) {
        if self.active[region].vectors.len() < self.active[region].kept * 3 / 2 + 12 {
            return;
        }
        let points = (0..self.caches[region].len()).map(|index| PointId { region, index });
        let mut used: Vec<VectorId> = points.map(|point| self.at(point, upper).vector).collect();
        used.sort_unstable();
        used.dedup();
        let active = &mut self.active[region];
        for (coordinate, column) in active.columns.iter_mut().enumerate() {
            *column = used.iter().map(|&vector| self.vectors[vector].values[coordinate]).collect();
        }
        (active.kept, active.vectors) = (used.len(), used);
    }

    /// A controller with cycles, made of the active vectors and evaluated. Each vector that the start leads to keeps
    /// its action, and is followed by the vectors that are best after the beliefs that led to it. The first is the
    /// start's.
    pub fn policy_graph(&self, tolerance: f64, budget: &Budget) -> Result<AlphaVectors> {
        let space = self.space;
        let best = |region, belief: &Weights| self.best(region, belief, BestVector::UNKNOWN).vector;
        let mut witnesses = IndexMap::<_, _, FxBuildHasher>::default();
        witnesses.insert(best(BeliefSpace::START, &space.start), space.start.clone());
        let mut graph = AlphaVectors::default();
        while let Some((&id, belief)) = witnesses.get_index_mut(graph.len()) {
            budget.check()?;
            let (vector, mut belief) = (&self.vectors[id], std::mem::take(belief));
            let taken = vector.action(space);
            normalize(&mut belief);
            // A tiny weight on every state gives each branch a belief.
            let mut smoothed: Weights = (0..vector.values.len() as u32).map(|coordinate| (coordinate, 1e-30)).collect();
            belief.iter().for_each(|&(coordinate, weight)| smoothed[coordinate as usize].1 += weight);
            let follow = |(mut after, &target): (Weights, _)| {
                let mass = mass(&after);
                after.retain(|&(_, weight)| weight > 1e-20 * mass);
                let entry = witnesses.entry(best(target, &after));
                let next = VectorId::new(entry.index());
                entry.or_default().extend(after);
                next
            };
            let next = taken.projection.successors(&smoothed).into_iter().zip(&taken.targets).map(follow).collect();
            graph.push(AlphaVector { next, values: vector.values.clone(), ..*vector });
        }
        let sweeps = graph.evaluate(space, tolerance, budget)?;
        let size: usize = graph.iter().map(|vector| vector.action(space).projection.size + 100).sum();
        self.work.update(|work| work + sweeps * size);
        Ok(graph)
    }
}
