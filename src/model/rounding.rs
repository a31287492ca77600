//! How far the floats of a model can be from the exact numbers of its program.

/// The largest relative error of one operation on floats.
pub const UNIT_ROUNDOFF: f64 = f64::EPSILON / 2.0;

/// The error of building a model. What a solver's own arithmetic adds is not counted here.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Rounding {
    /// A bound on the relative error of any mass, under any choice of nature.
    pub mass: f64,
    /// A reward `r` is within `mass * |r| + reward` of the exact one. So this is what cancellation costs, and a huge
    /// penalty on an action that is never taken costs no accuracy.
    pub reward: f64,
    /// Whether some mass was too small for a float. Such a mass is still positive, but `mass` does not bound its
    /// relative error. Its absolute error is below 1e-280.
    pub underflow: bool,
}

impl Rounding {
    /// A bound that holds wherever one of the two does.
    pub fn max(self, other: Rounding) -> Rounding {
        Rounding {
            mass: self.mass.max(other.mass),
            reward: self.reward.max(other.reward),
            underflow: self.underflow || other.underflow,
        }
    }
}
