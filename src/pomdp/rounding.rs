//! The rounding error of one backup, that of the model and of the discount included.

use super::model::Pomdp;
use crate::model::{SMALLEST_MASS, relative_error};

/// A sum `Σ p·x` over outcomes, as a backup computes it, is within `relative · Σ p·|x| + absolute` of the exact one.
/// Each operation that a term passes through adds one unit roundoff to `relative`.
#[derive(Clone, Copy, Debug)]
pub struct BackupError {
    pub relative: f64,
    pub absolute: f64,
}

impl BackupError {
    /// `operations` is the most additions and multiplications that one term passes through.
    pub fn new(pomdp: &Pomdp, operations: usize) -> BackupError {
        let model = pomdp.rows.rounding();
        // Eight more roundings cover the discount and the arithmetic on the bound itself, and the factor covers
        // products of errors.
        let relative = 1.01 * (model.mass + model.relative_reward + relative_error(operations + 8));
        // Weights that underflow lose far less than this, even if they are many and runs are long.
        let underflow = 1e50 * SMALLEST_MASS * pomdp.largest_reward().ceil();
        BackupError { relative, absolute: 1.01 * model.absolute_reward + underflow }
    }

    /// The error of a sum whose terms have the expected absolute value `size`.
    #[inline]
    pub fn of(self, size: f64) -> f64 {
        self.relative * size + self.absolute
    }

    /// A value that is lowered by its share of the error of any sum that it is a term of.
    #[inline]
    pub fn lowered(self, value: f64) -> f64 {
        value - self.relative * value.abs()
    }

    /// Raises a mean of values, none of them above `ceiling`, by its error. The ceiling is not negative.
    ///
    /// The mean of their absolute values is at most `2 · ceiling - mean`, so a huge loss that a good policy avoids
    /// costs no accuracy.
    #[inline]
    pub fn raised(self, mean: f64, ceiling: f64) -> f64 {
        mean + self.relative * (2.0 * ceiling + mean.abs())
    }
}

/// The most points, besides corners, that the upper bound writes a belief as a combination of.
pub const MOST_COMBINED: usize = 16;

/// The most operations that a term passes through when a belief with this many coordinates is interpolated. Taking
/// a point out of the belief costs two, and then there is the sum over the points and the corners.
pub fn interpolation_operations(dimension: usize) -> usize {
    3 * dimension.min(MOST_COMBINED) + dimension
}
