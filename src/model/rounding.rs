//! How far the floats of a model can be from the exact numbers of its program.
//!
//! Masses are only multiplied, added and divided, so their error is relative, and a count of roundings bounds it
//! (Higham, "Accuracy and Stability of Numerical Algorithms", chapter 3). Sums are taken in double-double, so a sum
//! rounds once however long it is: the 9,999 faces of 0.0001 that a die has besides 1 give the float nearest to 0.9999.

use crate::base::double::DoubleDouble;

/// A mass below this may have underflowed. It is still positive, but only its absolute error is small.
pub const SMALLEST_MASS: f64 = 1e-280;

/// A bound on the relative error after so many roundings. Its margin covers the products of errors, those of
/// double-double arithmetic, and what an underflow adds to a mass that is not itself below [`SMALLEST_MASS`].
#[inline]
pub fn relative_error(roundings: usize) -> f64 {
    1.02 * roundings as f64 * f64::EPSILON / 2.0
}

/// The error of building a model. What a solver's own arithmetic adds is not counted here.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Rounding {
    /// A bound on the relative error of any mass, under any choice of nature. It also covers what an expectation over
    /// a row adds beyond one rounding for each outcome.
    pub mass: f64,
    /// The two parts of [`Rounding::of_reward`].
    pub relative_reward: f64,
    pub absolute_reward: f64,
    /// Whether some mass was too small for a float. Such a mass is still positive, but `mass` does not bound its
    /// relative error. Its absolute error is below [`SMALLEST_MASS`].
    pub underflow: bool,
}

impl Rounding {
    /// A bound on the error of a reward of this size, or of an expected reward whose absolute values average to it.
    /// Only cancellation adds an absolute part, so a huge penalty on an action that is never taken costs no accuracy.
    pub fn of_reward(self, size: f64) -> f64 {
        self.relative_reward * size.abs() + self.absolute_reward
    }

    /// A bound that holds wherever one of the two does.
    #[inline]
    pub fn max(self, other: Rounding) -> Rounding {
        Rounding {
            mass: self.mass.max(other.mass),
            relative_reward: self.relative_reward.max(other.relative_reward),
            absolute_reward: self.absolute_reward.max(other.absolute_reward),
            underflow: self.underflow || other.underflow,
        }
    }
}

/// The total mass of each key, in ascending order of the keys. Each is rounded once, and stays positive.
pub fn sum_by_key<K: Copy + Ord, M: Copy + Into<DoubleDouble>>(
    masses: &mut [(K, M)],
) -> impl Iterator<Item = (K, f64)> {
    masses.sort_by_key(|&(key, _)| key);
    let total = |run: &[(K, M)]| run.iter().map(|&(_, mass)| mass.into()).sum::<DoubleDouble>().to_mass();
    masses.chunk_by(|a, b| a.0 == b.0).map(move |run| (run[0].0, total(run)))
}
