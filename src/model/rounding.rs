//! How far the floats of a model can be from the exact numbers of its program.

use crate::base::double::DoubleDouble;

/// The largest relative error of one operation on floats.
pub const UNIT_ROUNDOFF: f64 = f64::EPSILON / 2.0;

/// The error of building a model. What a solver's own arithmetic adds is not counted here.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Rounding {
    /// A bound on the relative error of any mass, under any choice of nature.
    pub mass: f64,
    /// The two parts of [`Rounding::of_reward`].
    pub relative_reward: f64,
    pub absolute_reward: f64,
    /// Whether some mass was too small for a float. Such a mass is still positive, but `mass` does not bound its
    /// relative error. Its absolute error is below 1e-280.
    pub underflow: bool,
}

impl Rounding {
    /// A bound on the error of a reward of this size, or of an expected reward whose absolute values average to it.
    /// Only cancellation adds an absolute part, so a huge penalty on an action that is never taken costs no accuracy.
    #[allow(dead_code)]
    pub fn of_reward(self, size: f64) -> f64 {
        self.relative_reward * size.abs() + self.absolute_reward
    }

    /// A bound that holds wherever one of the two does.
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
