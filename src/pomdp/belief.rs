//! Sparse vectors of positive weights, of which a belief is one.

use crate::model::StateId;

/// The states of positive weight, in ascending order. They are the belief's *support*.
pub type Belief = Vec<(StateId, f64)>;

/// Positive weights on some coordinates of a vector.
pub type Weights = Vec<(u32, f64)>;

/// Sorts weights by their key, and adds up those of one key.
pub fn add_up<K: Ord + Copy>(weights: &mut Vec<(K, f64)>) {
    weights.sort_by_key(|&(key, _)| key);
    weights.dedup_by(|(key, weight), (kept, sum)| (key == kept).then(|| *sum += *weight).is_some());
}

pub fn mass<K>(weights: &[(K, f64)]) -> f64 {
    weights.iter().map(|(_, weight)| weight).sum()
}

/// Scales weights to sum to 1, and gives their former sum.
pub fn normalize<K>(weights: &mut [(K, f64)]) -> f64 {
    let total = mass(weights);
    weights.iter_mut().for_each(|(_, weight)| *weight /= total);
    total
}

pub fn dot(weights: &[(u32, f64)], values: &[f64]) -> f64 {
    weights.iter().map(|&(coordinate, weight)| weight * values[coordinate as usize]).sum()
}

/// The relative difference between weights that share a [`fingerprint`].
pub const FINGERPRINT_PRECISION: f64 = 256.0 * f64::EPSILON;

/// A key that two beliefs share when they differ by little more than rounding. Their weights need not sum to 1.
pub fn fingerprint<K: Copy>(belief: &[(K, f64)]) -> Vec<(K, u64)> {
    let total = mass(belief);
    belief.iter().map(|&(key, weight)| (key, ((weight / total).to_bits() + (1 << 7)) >> 8)).collect()
}

/// The position and the size of the greatest number. Among equals, the first.
pub fn argmax(numbers: impl IntoIterator<Item = f64>) -> (usize, f64) {
    numbers.into_iter().enumerate().fold((0, f64::NEG_INFINITY), |best, next| if next.1 > best.1 { next } else { best })
}

/// Draws a position with a probability in proportion to its weight, if any weight is positive.
pub fn draw(weights: impl Iterator<Item = f64> + Clone, random: &mut impl rand::RngExt) -> Option<usize> {
    let total: f64 = weights.clone().filter(|&weight| weight > 0.0).sum();
    (total > 0.0).then(|| crate::model::draw(weights.map(|weight| weight / total).enumerate(), random))
}
