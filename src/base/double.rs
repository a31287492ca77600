//! Double-double arithmetic: a number is the sum of two floats, which gives about 32 digits.
//!
//! It is for long sums and for sums that cancel. `1e12 + 0.1 - 1e12` is 0.0999756 in floats. Here the first sum is
//! the pair (1000000000000.1, 2.4e-5), whose second part is what the first lost, and the result rounds to 0.1.
//! The operations are those of Joldes, Muller and Popescu, "Tight and rigorous error bounds for basic building blocks
//! of double-word arithmetic" (2017).

use std::iter::{Product, Sum};
use std::ops::{Add, AddAssign, Div, Mul, Neg, Sub};

use num_traits::ToPrimitive;

use super::term::{Number, Rational};

#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd)]
pub struct DoubleDouble {
    /// The nearest float.
    high: f64,
    low: f64,
}

impl DoubleDouble {
    pub const ZERO: DoubleDouble = DoubleDouble { high: 0.0, low: 0.0 };
    pub const ONE: DoubleDouble = DoubleDouble { high: 1.0, low: 0.0 };
    /// A bound on the relative error of one operation or conversion, unless it underflows.
    pub const ROUNDOFF: f64 = 8.0 * f64::EPSILON * f64::EPSILON;

    /// The nearest float. It is never -0.
    #[inline]
    pub fn to_f64(self) -> f64 {
        self.high + 0.0
    }

    /// The nearest float to a positive mass. One that underflows stays positive, since graph algorithms rely on it.
    #[inline]
    pub fn to_mass(self) -> f64 {
        self.high.max(f64::MIN_POSITIVE)
    }

    /// Equal numbers have equal bits.
    #[inline]
    pub fn to_bits(self) -> [u64; 2] {
        [(self.high + 0.0).to_bits(), (self.low + 0.0).to_bits()]
    }

    /// The difference as a float. It is within two roundings, and the roundoff of the two numbers.
    #[inline]
    pub fn difference(self, other: DoubleDouble) -> f64 {
        (self.high - other.high) + (self.low - other.low)
    }

    /// The exact sum of two floats, of which the first has the larger exponent. An overflow gives an infinity.
    #[inline]
    fn ordered_sum(large: f64, small: f64) -> DoubleDouble {
        if !large.is_finite() {
            return large.into();
        }
        let high = large + small;
        DoubleDouble { high, low: small - (high - large) }
    }

    /// The exact sum of any two floats.
    #[inline]
    fn exact_sum(a: f64, b: f64) -> DoubleDouble {
        let high = a + b;
        let part_of_b = high - a;
        DoubleDouble { high, low: (a - (high - part_of_b)) + (b - part_of_b) }
    }

    fn of_ratio(numerator: i128, denominator: i128) -> DoubleDouble {
        let of_integer = |value: i128| {
            let high = value as f64;
            DoubleDouble { high, low: (value - high as i128) as f64 }
        };
        of_integer(numerator) / of_integer(denominator)
    }
}

impl From<f64> for DoubleDouble {
    #[inline]
    fn from(value: f64) -> DoubleDouble {
        DoubleDouble { high: value, low: 0.0 }
    }
}

impl From<&Rational> for DoubleDouble {
    fn from(value: &Rational) -> DoubleDouble {
        if let (Some(numerator), Some(denominator)) = (value.numer().to_i128(), value.denom().to_i128()) {
            return DoubleDouble::of_ratio(numerator, denominator);
        }
        let high = value.to_f64().unwrap_or(f64::NAN);
        let low = Rational::from_float(high).and_then(|rounded| (value - rounded).to_f64());
        DoubleDouble { high, low: low.unwrap_or(0.0) }
    }
}

impl From<&Number> for DoubleDouble {
    fn from(number: &Number) -> DoubleDouble {
        match number.small() {
            Some(ratio) => DoubleDouble::of_ratio((*ratio.numer()).into(), (*ratio.denom()).into()),
            None => number.rational().map_or_else(|| number.float().into(), |exact| (&exact).into()),
        }
    }
}

impl Add for DoubleDouble {
    type Output = DoubleDouble;

    #[inline]
    fn add(self, other: DoubleDouble) -> DoubleDouble {
        let (highs, lows) = (Self::exact_sum(self.high, other.high), Self::exact_sum(self.low, other.low));
        let sum = Self::ordered_sum(highs.high, highs.low + lows.high);
        Self::ordered_sum(sum.high, sum.low + lows.low)
    }
}

impl Add<f64> for DoubleDouble {
    type Output = DoubleDouble;

    #[inline]
    fn add(self, other: f64) -> DoubleDouble {
        let sum = Self::exact_sum(self.high, other);
        Self::ordered_sum(sum.high, sum.low + self.low)
    }
}

impl AddAssign for DoubleDouble {
    /// Most terms of a reward are 0, and take no time.
    #[inline]
    fn add_assign(&mut self, other: DoubleDouble) {
        if other.high != 0.0 {
            *self = if self.high == 0.0 { other } else { *self + other };
        }
    }
}

impl Neg for DoubleDouble {
    type Output = DoubleDouble;

    #[inline]
    fn neg(self) -> DoubleDouble {
        DoubleDouble { high: -self.high, low: -self.low }
    }
}

impl Sub for DoubleDouble {
    type Output = DoubleDouble;

    #[inline]
    fn sub(self, other: DoubleDouble) -> DoubleDouble {
        self + -other
    }
}

impl Mul for DoubleDouble {
    type Output = DoubleDouble;

    #[inline]
    fn mul(self, other: DoubleDouble) -> DoubleDouble {
        let high = self.high * other.high;
        let lost = self.high.mul_add(other.high, -high);
        Self::ordered_sum(high, lost + (self.high * other.low + self.low * other.high))
    }
}

impl Div for DoubleDouble {
    type Output = DoubleDouble;

    #[inline]
    fn div(self, divisor: DoubleDouble) -> DoubleDouble {
        let high = self.high / divisor.high;
        let remainder = self - divisor * DoubleDouble::from(high);
        Self::ordered_sum(high, remainder.high / divisor.high)
    }
}

impl Sum for DoubleDouble {
    #[inline]
    fn sum<I: Iterator<Item = DoubleDouble>>(terms: I) -> DoubleDouble {
        let mut sum = DoubleDouble::ZERO;
        terms.for_each(|term| sum += term);
        sum
    }
}

impl Product for DoubleDouble {
    #[inline]
    fn product<I: Iterator<Item = DoubleDouble>>(factors: I) -> DoubleDouble {
        factors.reduce(Mul::mul).unwrap_or(DoubleDouble::ONE)
    }
}

#[cfg(test)]
mod tests {
    use num_traits::{Pow, Signed};
    use rand::{RngExt, SeedableRng};

    use super::*;

    fn exact(number: DoubleDouble) -> Rational {
        Rational::from_float(number.high).unwrap() + Rational::from_float(number.low).unwrap()
    }

    #[test]
    fn each_operation_is_within_the_roundoff() {
        let mut random = rand_xoshiro::Xoshiro256PlusPlus::seed_from_u64(1);
        let mut any = || {
            let ratio = Rational::new(random.random::<i64>().into(), random.random_range(1..i64::MAX).into());
            ratio * Pow::pow(Rational::from_integer(10.into()), random.random_range(-30..30))
        };
        let check = |got: DoubleDouble, want: Rational| {
            assert!((exact(got) - &want).abs() <= want.abs() * Rational::from_float(DoubleDouble::ROUNDOFF).unwrap());
        };
        for _ in 0..200 {
            let (first, second) = (any(), any());
            let (a, b) = (DoubleDouble::from(&first), DoubleDouble::from(&second));
            check(a, first);
            check(a + b, exact(a) + exact(b));
            check(a + b - a, exact(a + b) - exact(a));
            check(a + b.to_f64(), exact(a) + exact(b.to_f64().into()));
            check(a * b, exact(a) * exact(b));
            check(a / b, exact(a) / exact(b));
        }
    }

    #[test]
    fn an_overflow_is_infinite() {
        let large = DoubleDouble::from(f64::MAX);
        assert_eq!((large + large + DoubleDouble::ONE).to_f64(), f64::INFINITY);
    }
}
