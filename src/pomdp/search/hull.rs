//! The points of one region with their upper bounds, and how a belief is written as a mix of them.

use std::cell::Cell;

use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use crate::pomdp::model::{fingerprint, greatest};
use crate::pomdp::space::Weights;

/// The most points in a mix, besides corners.
const MOST_PARTS: usize = 6;

/// A belief as a weighted sum of points.
#[derive(Clone, Default)]
pub struct Mix {
    pub parts: Weights,
    /// The number of points when it was last improved, and when all of them were last tried.
    seen: u32,
    searched: u32,
}

/// The first points are the corners, in the order of their places.
#[derive(Default)]
pub struct Hull {
    places: usize,
    moves: usize,
    /// Each has its heaviest place first, since that is where a point most often fails to fit into a belief.
    pub beliefs: Vec<Weights>,
    supports: Vec<u128>,
    /// How far each point's value lies below what the corners give.
    gains: Vec<f64>,
    /// For each point and move.
    values: Vec<f64>,
    by_belief: FxHashMap<Vec<(u32, u64)>, usize>,
}

/// The places of positive weight, modulo the bits of a word.
fn support(places: impl Iterator<Item = u32>) -> u128 {
    places.fold(0, |bits, place| bits | 1 << (place % u128::BITS))
}

impl Mix {
    pub fn of_corners(belief: Weights) -> Mix {
        Mix { parts: belief, seen: 0, searched: 0 }
    }
}

impl Hull {
    /// The corners, with one value for every move.
    pub fn new(places: usize, moves: usize, value: f64) -> Hull {
        let mut hull = Hull { places, moves, ..Hull::default() };
        for place in 0..places as u32 {
            hull.push(vec![(place, 1.0)], &vec![value; moves]);
        }
        hull
    }

    /// The point of a belief whose weights sum to 1. A new one starts with the values that the others give it.
    pub fn point(&mut self, belief: Weights, work: &Cell<usize>) -> usize {
        if let [(corner, _)] = belief[..] {
            return corner as usize;
        }
        let point = *self.by_belief.entry(fingerprint(&belief)).or_insert(self.beliefs.len());
        if point == self.beliefs.len() {
            let values = self.interpolate(&self.mix(&belief, self.places..point, work));
            self.push(belief, &values);
            self.update_gain(point);
        }
        point
    }

    /// Lowers the value of a move if `value` is lower, and says by how much.
    pub fn tighten(&mut self, point: usize, choice: usize, value: f64) -> f64 {
        let known = &mut self.values[point * self.moves + choice];
        let change = (*known - value).max(0.0);
        *known = known.min(value);
        change
    }

    pub fn values(&self, point: usize) -> &[f64] {
        &self.values[point * self.moves..][..self.moves]
    }

    fn value(&self, point: usize) -> f64 {
        greatest(self.values(point).iter().copied()).1
    }

    fn interpolate(&self, parts: &[(u32, f64)]) -> SmallVec<[f64; 16]> {
        let mut sums: SmallVec<_> = smallvec![0.0; self.moves];
        let slice = &mut sums[..];
        for &(point, weight) in parts {
            slice.iter_mut().zip(self.values(point as usize)).for_each(|(sum, value)| *sum += weight * value);
        }
        sums
    }

    /// The best move at a mix, and its bound.
    pub fn bound(&self, parts: &[(u32, f64)]) -> (usize, f64) {
        greatest(self.interpolate(parts))
    }

    fn push(&mut self, mut belief: Weights, values: &[f64]) {
        belief.sort_by(|a, b| b.1.total_cmp(&a.1));
        self.supports.push(support(belief.iter().map(|&(place, _)| place)));
        self.beliefs.push(belief);
        self.gains.push(0.0);
        self.values.extend(values);
    }

    pub fn update_gain(&mut self, point: usize) {
        let corners: f64 = self.beliefs[point].iter().map(|&(place, weight)| weight * self.value(place as usize)).sum();
        self.gains[point] = corners - self.value(point);
    }

    /// Takes out of a belief, again and again, as much as fits of the candidate that gains the most.
    /// The corners make up the rest. One round of this is the sawtooth bound.
    fn mix(&self, belief: &[(u32, f64)], candidates: impl Iterator<Item = usize>, work: &Cell<usize>) -> Weights {
        let mut rest = vec![0.0; self.places];
        belief.iter().for_each(|&(place, weight)| rest[place as usize] = weight);
        let places = belief.iter().map(|&(place, _)| place);
        let outside = !support(places.clone());
        work.update(|work| work + candidates.size_hint().0 + 4 * belief.len());
        let mut candidates: Vec<usize> = candidates.filter(|&point| self.supports[point] & outside == 0).collect();
        let mut parts = Weights::new();
        while parts.len() < MOST_PARTS {
            work.update(|work| work + 12 * candidates.len());
            let Some((point, share, filled)) = self.best_fit(&rest, &candidates) else { break };
            for &(place, weight) in &self.beliefs[point] {
                rest[place as usize] = (rest[place as usize] - share * weight).max(0.0);
            }
            rest[filled as usize] = 0.0;
            parts.push((point as u32, share));
            let outside = !support(places.clone().filter(|&place| rest[place as usize] > 0.0));
            candidates.retain(|&point| self.supports[point] & outside == 0);
        }
        parts.extend(places.map(|place| (place, rest[place as usize])).filter(|&(_, weight)| weight > 0.0));
        parts
    }

    /// The candidate that gains the most, how much of it fits, and the place that it then fills.
    fn best_fit(&self, rest: &[f64], candidates: &[usize]) -> Option<(usize, f64, u32)> {
        let (mut best, mut most) = (None, 0.0);
        for &point in candidates.iter().rev() {
            let (belief, gain) = (&self.beliefs[point], self.gains[point]);
            if belief.iter().all(|&(place, weight)| rest[place as usize] * gain > most * weight) {
                let (tightest, share) = greatest(belief.iter().map(|&(place, weight)| -rest[place as usize] / weight));
                (best, most) = (Some((point, -share, belief[tightest].0)), -share * gain);
            }
        }
        best
    }

    /// Tries the points that are new to a mix, or all of them if their number has doubled.
    pub fn improve(&self, mix: &mut Mix, belief: &[(u32, f64)], work: &Cell<usize>) {
        let count = self.beliefs.len();
        let parts = if count >= 2 * mix.searched as usize {
            mix.searched = count as u32;
            self.mix(belief, self.places..count, work)
        } else if count > mix.seen as usize {
            let used = mix.parts.iter().map(|&(point, _)| point as usize).filter(|&point| point >= self.places);
            self.mix(belief, used.chain(mix.seen as usize..count), work)
        } else {
            return;
        };
        mix.seen = count as u32;
        self.offer(mix, parts);
    }

    /// Tries one point alone.
    pub fn link(&self, mix: &mut Mix, belief: &[(u32, f64)], point: usize, work: &Cell<usize>) {
        self.offer(mix, self.mix(belief, [point].into_iter(), work));
    }

    fn offer(&self, mix: &mut Mix, parts: Weights) {
        if mix.parts.is_empty() || self.bound(&parts).1 <= self.bound(&mix.parts).1 {
            mix.parts = parts;
        }
    }
}
