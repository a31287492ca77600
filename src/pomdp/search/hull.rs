//! The points of one region with their upper bounds, and how a belief is written as a mix of them.

use std::cell::Cell;

use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use super::packing::pack;
use crate::pomdp::model::{fingerprint, greatest};
use crate::pomdp::space::Weights;

/// A belief over at most this many states gets the best mix. For more, a greedy one is the better use of time.
const FEW_STATES: usize = 16;
/// The most points in a greedy mix, besides corners.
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

    /// A belief as a mix of some of the candidates, with corners for the rest.
    fn mix(&self, belief: &[(u32, f64)], candidates: impl Iterator<Item = usize>, work: &Cell<usize>) -> Weights {
        let mut rest = vec![0.0; self.places];
        belief.iter().for_each(|&(place, weight)| rest[place as usize] = weight);
        let outside = !support(belief.iter().map(|&(place, _)| place));
        work.update(|work| work + candidates.size_hint().0 + 4 * belief.len());
        let candidates: Vec<usize> = candidates.filter(|&point| self.supports[point] & outside == 0).collect();
        let mut parts = Weights::new();
        if belief.len() <= FEW_STATES && candidates.len() > 1 {
            let offers: Vec<_> = candidates.iter().map(|&point| (&self.beliefs[point], self.gains[point])).collect();
            let (mut shares, pivots) = pack(belief, self.places, &offers);
            work.update(|work| work + pivots * (offers.len() + belief.len()) * (4 + belief.len()));
            shares.sort_by(|a, b| b.1.total_cmp(&a.1));
            parts.extend(shares.into_iter().map(|(offer, share)| self.take(candidates[offer], share, &mut rest)));
        } else {
            self.take_greedily(belief, candidates, &mut rest, &mut parts, work);
        }
        parts.extend(belief.iter().map(|&(place, _)| (place, rest[place as usize])));
        parts.retain(|&(_, share)| share > 0.0);
        parts
    }

    /// Takes as much of a point out of `rest` as fits, up to `most`.
    fn take(&self, point: usize, most: f64, rest: &mut [f64]) -> (u32, f64) {
        let share = self.room(point, rest).min(most);
        for &(place, weight) in &self.beliefs[point] {
            let left = &mut rest[place as usize];
            *left = if *left / weight <= share { 0.0 } else { (*left - share * weight).max(0.0) };
        }
        (point as u32, share)
    }

    fn room(&self, point: usize, rest: &[f64]) -> f64 {
        self.beliefs[point].iter().map(|&(place, weight)| rest[place as usize] / weight).fold(f64::INFINITY, f64::min)
    }

    /// Takes, again and again, all that fits of the candidate that then gains the most.
    /// One round of this is the sawtooth bound.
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
                if self.beliefs[point].iter().all(|&(place, weight)| rest[place as usize] * gain > most * weight) {
                    (best, most) = (Some(point), self.room(point, rest) * gain);
                }
            }
            let Some(point) = best else { return };
            parts.push(self.take(point, f64::INFINITY, rest));
            let outside = !support(belief.iter().map(|&(place, _)| place).filter(|&place| rest[place as usize] > 0.0));
            candidates.retain(|&point| self.supports[point] & outside == 0);
        }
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

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::pomdp::model::{gather, normalize};
    use crate::testing::cases;

    /// This is all that the soundness of the upper bound rests on.
    #[test]
    fn a_mix_adds_up_to_its_belief() {
        let mut mixed = 0;
        for (seed, mut random) in cases(20) {
            let (places, work) = ([3, 10, 40, 300][seed as usize % 4], Cell::new(0));
            let mut hull = Hull::new(places, 1, 1.0);
            for _ in 0..60 {
                let picks = 0..random.random_range(1..=3 * places) >> random.random_range(0..8);
                let entry = |_| (random.random_range(0..places as u32), random.random_range(0.01..1.0f64).powi(6));
                let mut belief: Weights = picks.map(entry).chain([(0, 0.1)]).collect();
                gather(&mut belief);
                normalize(&mut belief);
                let mut missing = vec![0.0; places];
                belief.iter().for_each(|&(place, weight)| missing[place as usize] = weight);
                for (point, share) in hull.mix(&belief, places..hull.beliefs.len(), &work) {
                    assert!(share > 0.0, "seed {seed}");
                    hull.beliefs[point as usize]
                        .iter()
                        .for_each(|&(place, weight)| missing[place as usize] -= share * weight);
                    mixed += usize::from(point as usize >= places);
                }
                assert!(missing.iter().all(|left| left.abs() < 1e-15), "seed {seed}");
                let point = hull.point(belief, &work);
                hull.tighten(point, 0, random.random_range(0.0..1.0) + f64::from(point < places));
                hull.update_gain(point);
            }
        }
        assert!(mixed > 200, "{mixed}");
    }
}
