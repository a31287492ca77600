//! The points of one region with their upper bounds, and how a belief is written as a convex combination of them.
//!
//! If the corners are worth 10 and the point (0.5, 0.5) is worth 4, then (0.7, 0.3) = 0.6·(0.5, 0.5) + 0.4·(1, 0) is
//! worth at most 0.6·4 + 0.4·10.

use std::cell::Cell;

use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use crate::pomdp::belief::{Weights, argmax, fingerprint};
use crate::pomdp::rounding::MOST_COMBINED;
use crate::pomdp::simplex::{Packing, pack};

/// A belief over at most this many states gets the best combination. For more, a greedy one is the better use of time.
const FEW_STATES: usize = MOST_COMBINED;
/// The most points in a greedy combination, besides corners.
const MOST_PARTS: usize = 6;

/// A belief as a weighted sum of points.
#[derive(Clone, Default)]
pub struct Combination {
    pub parts: Weights,
    /// The number of points when it was last improved, and when all of them were last tried.
    seen: u32,
    searched: u32,
}

/// The first points are the corners, in the order of their coordinates.
#[derive(Default)]
pub struct PointSet {
    dimension: usize,
    actions: usize,
    /// Each has its heaviest coordinate first, since that is where a point most often fails to fit into a belief.
    pub beliefs: Vec<Weights>,
    supports: Vec<u128>,
    /// How far each point's value lies below what the corners give.
    gains: Vec<f64>,
    /// For each point and action.
    values: Vec<f64>,
    by_belief: FxHashMap<Vec<(u32, u64)>, usize>,
}

/// The coordinates of positive weight, modulo the bits of a word.
fn support(coordinates: impl Iterator<Item = u32>) -> u128 {
    coordinates.fold(0, |bits, coordinate| bits | 1 << (coordinate % u128::BITS))
}

impl Combination {
    pub fn of_corners(belief: Weights) -> Combination {
        Combination { parts: belief, seen: 0, searched: 0 }
    }
}

impl PointSet {
    /// The corners, with one value for every action.
    pub fn new(dimension: usize, actions: usize, value: f64) -> PointSet {
        let mut set = PointSet { dimension, actions, ..PointSet::default() };
        for coordinate in 0..dimension as u32 {
            set.push(vec![(coordinate, 1.0)], &vec![value; actions]);
        }
        set
    }

    /// The point of a belief whose weights sum to 1. A new one starts with the values that the others give it,
    /// `raised` by their rounding error.
    pub fn point(&mut self, belief: Weights, raised: impl Fn(f64) -> f64, work: &Cell<usize>) -> usize {
        if let [(corner, _)] = belief[..] {
            return corner as usize;
        }
        let point = *self.by_belief.entry(fingerprint(&belief)).or_insert(self.beliefs.len());
        if point == self.beliefs.len() {
            let mut values = self.interpolate(&self.combine(&belief, self.dimension..point, work));
            values.iter_mut().for_each(|value| *value = raised(*value));
            self.push(belief, &values);
            self.update_gain(point);
        }
        point
    }

    /// Lowers the value of an action if `value` is lower, and says by how much.
    pub fn tighten(&mut self, point: usize, choice: usize, value: f64) -> f64 {
        let known = &mut self.values[point * self.actions + choice];
        let change = (*known - value).max(0.0);
        *known = known.min(value);
        change
    }

    pub fn values(&self, point: usize) -> &[f64] {
        &self.values[point * self.actions..][..self.actions]
    }

    /// The greatest value of a corner. No alpha vector of the region has a greater entry.
    pub fn ceiling(&self) -> f64 {
        argmax(self.values[..self.dimension * self.actions].iter().copied()).1
    }

    fn value(&self, point: usize) -> f64 {
        argmax(self.values(point).iter().copied()).1
    }

    fn interpolate(&self, parts: &[(u32, f64)]) -> SmallVec<[f64; 16]> {
        let mut sums: SmallVec<_> = smallvec![0.0; self.actions];
        let slice = &mut sums[..];
        for &(point, weight) in parts {
            slice.iter_mut().zip(self.values(point as usize)).for_each(|(sum, value)| *sum += weight * value);
        }
        sums
    }

    /// The best action at a combination, and its bound.
    pub fn bound(&self, parts: &[(u32, f64)]) -> (usize, f64) {
        argmax(self.interpolate(parts))
    }

    fn push(&mut self, mut belief: Weights, values: &[f64]) {
        belief.sort_by(|a, b| b.1.total_cmp(&a.1));
        self.supports.push(support(belief.iter().map(|&(coordinate, _)| coordinate)));
        self.beliefs.push(belief);
        self.gains.push(0.0);
        self.values.extend(values);
    }

    pub fn update_gain(&mut self, point: usize) {
        let corners: f64 =
            self.beliefs[point].iter().map(|&(coordinate, weight)| weight * self.value(coordinate as usize)).sum();
        self.gains[point] = corners - self.value(point);
    }

    /// A belief as a combination of some of the candidates, with corners for the rest.
    fn combine(&self, belief: &[(u32, f64)], candidates: impl Iterator<Item = usize>, work: &Cell<usize>) -> Weights {
        let mut rest = vec![0.0; self.dimension];
        belief.iter().for_each(|&(coordinate, weight)| rest[coordinate as usize] = weight);
        let outside = !support(belief.iter().map(|&(coordinate, _)| coordinate));
        work.update(|work| work + candidates.size_hint().0 + 4 * belief.len());
        let candidates: Vec<usize> = candidates.filter(|&point| self.supports[point] & outside == 0).collect();
        let mut parts = Weights::new();
        if belief.len() <= FEW_STATES && candidates.len() > 1 {
            let offers: Vec<_> = candidates.iter().map(|&point| (&self.beliefs[point], self.gains[point])).collect();
            let Packing { mut shares, pivots, .. } = pack(belief, self.dimension, &offers, 3 * belief.len() + 4);
            work.update(|work| work + pivots * (offers.len() + belief.len()) * (4 + belief.len()));
            shares.sort_by(|a, b| b.1.total_cmp(&a.1));
            parts.extend(shares.into_iter().map(|(offer, share)| self.take(candidates[offer], share, &mut rest)));
        } else {
            self.take_greedily(belief, candidates, &mut rest, &mut parts, work);
        }
        parts.extend(belief.iter().map(|&(coordinate, _)| (coordinate, rest[coordinate as usize])));
        parts.retain(|&(_, share)| share > 0.0);
        parts
    }

    /// Takes as much of a point out of `rest` as fits, up to `most`.
    fn take(&self, point: usize, most: f64, rest: &mut [f64]) -> (u32, f64) {
        let share = self.room(point, rest).min(most);
        for &(coordinate, weight) in &self.beliefs[point] {
            let left = &mut rest[coordinate as usize];
            *left = if *left / weight <= share { 0.0 } else { (*left - share * weight).max(0.0) };
        }
        (point as u32, share)
    }

    /// The greatest share of a point that fits into `rest`.
    fn room(&self, point: usize, rest: &[f64]) -> f64 {
        self.beliefs[point]
            .iter()
            .map(|&(coordinate, weight)| rest[coordinate as usize] / weight)
            .fold(f64::INFINITY, f64::min)
    }

    /// Takes, again and again, all that fits of the candidate that then gains the most.
    /// One round of this is the sawtooth bound (Hauskrecht, 2000).
    fn take_greedily(
        &self,
        belief: &[(u32, f64)],
        mut candidates: Vec<usize>,
        rest: &mut [f64],
        parts: &mut Weights,
        work: &Cell<usize>,
    ) {
        while parts.len() < MOST_PARTS {
            work.update(|work| work + 12 * candidates.len());
            let (mut best, mut most) = (None, 0.0);
            for &point in candidates.iter().rev() {
                let gain = self.gains[point];
                if self.beliefs[point]
                    .iter()
                    .all(|&(coordinate, weight)| rest[coordinate as usize] * gain > most * weight)
                {
                    (best, most) = (Some(point), self.room(point, rest) * gain);
                }
            }
            let Some(point) = best else { return };
            parts.push(self.take(point, f64::INFINITY, rest));
            let outside = !support(
                belief.iter().map(|&(coordinate, _)| coordinate).filter(|&coordinate| rest[coordinate as usize] > 0.0),
            );
            candidates.retain(|&point| self.supports[point] & outside == 0);
        }
    }

    /// Tries the points that are new to a combination, or all of them if their number has doubled.
    pub fn improve(&self, combination: &mut Combination, belief: &[(u32, f64)], work: &Cell<usize>) {
        let count = self.beliefs.len();
        let parts = if count >= 2 * combination.searched as usize {
            combination.searched = count as u32;
            self.combine(belief, self.dimension..count, work)
        } else if count > combination.seen as usize {
            let used =
                combination.parts.iter().map(|&(point, _)| point as usize).filter(|&point| point >= self.dimension);
            self.combine(belief, used.chain(combination.seen as usize..count), work)
        } else {
            return;
        };
        combination.seen = count as u32;
        self.offer(combination, parts);
    }

    /// Tries one point alone.
    pub fn link(&self, combination: &mut Combination, belief: &[(u32, f64)], point: usize, work: &Cell<usize>) {
        self.offer(combination, self.combine(belief, [point].into_iter(), work));
    }

    fn offer(&self, combination: &mut Combination, parts: Weights) {
        if combination.parts.is_empty() || self.bound(&parts).1 <= self.bound(&combination.parts).1 {
            combination.parts = parts;
        }
    }
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::pomdp::belief::{add_up, normalize};
    use crate::testing::cases;

    /// This is all that the soundness of the upper bound rests on.
    #[test]
    fn a_combination_adds_up_to_its_belief() {
        let mut mixed = 0;
        for (seed, mut random) in cases(20) {
            let (dimension, work) = ([3, 10, 40, 300][seed as usize % 4], Cell::new(0));
            let mut set = PointSet::new(dimension, 1, 1.0);
            for _ in 0..60 {
                let picks = 0..random.random_range(1..=3 * dimension) >> random.random_range(0..8);
                let entry = |_| (random.random_range(0..dimension as u32), random.random_range(0.01..1.0f64).powi(6));
                let mut belief: Weights = picks.map(entry).chain([(0, 0.1)]).collect();
                add_up(&mut belief);
                normalize(&mut belief);
                let mut missing = vec![0.0; dimension];
                belief.iter().for_each(|&(coordinate, weight)| missing[coordinate as usize] = weight);
                for (point, share) in set.combine(&belief, dimension..set.beliefs.len(), &work) {
                    assert!(share > 0.0, "seed {seed}");
                    set.beliefs[point as usize]
                        .iter()
                        .for_each(|&(coordinate, weight)| missing[coordinate as usize] -= share * weight);
                    mixed += usize::from(point as usize >= dimension);
                }
                assert!(missing.iter().all(|left| left.abs() < 1e-15), "seed {seed}");
                let point = set.point(belief, |value| value, &work);
                set.tighten(point, 0, random.random_range(0.0..1.0) + f64::from(point < dimension));
                set.update_gain(point);
            }
        }
        assert!(mixed > 200, "{mixed}");
    }
}
