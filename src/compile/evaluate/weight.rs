//! The kinds of number that a tape is evaluated in.

use num_bigint::BigInt;
use num_integer::Integer;
use num_traits::{One, Signed, ToPrimitive, Zero};

use crate::base::term::Rational;
use crate::compile::labels::Polytope;
use crate::ground::credal_set::Mass;
use crate::ground::question::Probability;

pub trait Weight: Clone {
    fn nothing() -> Self;
    fn unit() -> Self;
    fn add_product(&mut self, a: &Self, b: &Self);

    fn times(&self, other: &Self) -> Self {
        let mut product = Self::nothing();
        product.add_product(self, other);
        product
    }

    fn sum<'a>(parts: impl Iterator<Item = &'a Self>) -> Self
    where
        Self: 'a,
    {
        let mut total = Self::nothing();
        parts.for_each(|part| total.add(part));
        total
    }

    fn add(&mut self, other: &Self) {
        self.add_product(other, &Self::unit());
    }
}

/// A weight that answers can be given in.
pub trait Real: Weight + Mass + Send + Sync {
    /// A factor just below 1, by which two values count as tied despite rounding.
    fn tolerance() -> Self;
    /// The relative error of a few operations.
    fn rounding() -> Self;
    /// A factor that makes these numbers whole, where that saves time.
    fn denominator<'a>(numbers: impl Iterator<Item = &'a Self>) -> Self
    where
        Self: 'a;
    fn negated(&self) -> Self;
    fn over(&self, divisor: &Self) -> Self;
    fn from_f64(value: f64) -> Self;
    /// The share of `self` in its sum with `rest`, which is positive.
    fn share(&self, rest: &Self) -> Probability;
    fn vertices(polytope: &Polytope) -> &[Vec<Self>];

    fn order(&self, other: &Self) -> std::cmp::Ordering {
        self.partial_cmp(other).expect("weights are numbers")
    }

    fn magnitude(&self) -> Self {
        if *self < Self::nothing() { self.negated() } else { self.clone() }
    }

    fn is_nothing(&self) -> bool {
        *self == Self::nothing()
    }
}

/// A float that cannot underflow: `mantissa` × 2^(512 × `scale`), with the mantissa within 2^±256.
#[derive(Clone, Copy, Debug)]
pub struct Wide {
    mantissa: f64,
    scale: i32,
}

const fn power_of_two(exponent: i64) -> f64 {
    f64::from_bits(((1023 + exponent) as u64) << 52)
}

impl Wide {
    #[inline]
    fn new(mantissa: f64, scale: i32) -> Wide {
        let size = mantissa.abs();
        if (power_of_two(-256)..power_of_two(256)).contains(&size) {
            Wide { mantissa, scale }
        } else if size == 0.0 {
            Wide::nothing()
        } else if size < 1.0 {
            Wide { mantissa: mantissa * power_of_two(512), scale: scale - 1 }
        } else {
            Wide { mantissa: mantissa * power_of_two(-512), scale: scale + 1 }
        }
    }

    #[inline]
    fn plus(self, other: Wide) -> Wide {
        let (large, small) = if self.scale >= other.scale { (self, other) } else { (other, self) };
        match large.scale - small.scale {
            0 => Wide::new(large.mantissa + small.mantissa, large.scale),
            1 => Wide::new(large.mantissa + small.mantissa * power_of_two(-512), large.scale),
            _ => large,
        }
    }

    pub fn to_f64(self) -> f64 {
        let step = power_of_two(512 * i64::from(self.scale.signum()));
        (0..self.scale.unsigned_abs().min(4)).fold(self.mantissa, |value, _| value * step)
    }
}

impl From<&Rational> for Wide {
    fn from(value: &Rational) -> Wide {
        let scale = (value.denom().bits().saturating_sub(value.numer().bits())) / 512;
        let scaled = Rational::new_raw(value.numer() << (512 * scale), value.denom().clone());
        Wide::new(scaled.to_f64().unwrap_or(0.0), -(scale as i32))
    }
}

impl PartialEq for Wide {
    fn eq(&self, other: &Wide) -> bool {
        self.partial_cmp(other).is_some_and(|order| order.is_eq())
    }
}

impl PartialOrd for Wide {
    fn partial_cmp(&self, other: &Wide) -> Option<std::cmp::Ordering> {
        self.plus(other.negated()).mantissa.partial_cmp(&0.0)
    }
}

impl Weight for Wide {
    fn nothing() -> Wide {
        Wide { mantissa: 0.0, scale: i32::MIN / 4 }
    }

    fn unit() -> Wide {
        Wide { mantissa: 1.0, scale: 0 }
    }

    #[inline]
    fn add_product(&mut self, a: &Wide, b: &Wide) {
        *self = self.plus(Wide::new(a.mantissa * b.mantissa, a.scale + b.scale));
    }
}

impl Mass for Wide {
    fn from_ratio(numerator: u128, denominator: u128) -> Wide {
        Wide::new(f64::from_ratio(numerator, denominator), 0)
    }

    fn from_exact(value: &Rational) -> Wide {
        value.into()
    }
}

impl Real for Wide {
    fn tolerance() -> Wide {
        Wide::from_f64(1.0 - 1e-11)
    }

    fn denominator<'a>(_: impl Iterator<Item = &'a Wide>) -> Wide {
        Wide::unit()
    }

    fn rounding() -> Wide {
        Wide::from_f64(4e-15)
    }

    fn over(&self, divisor: &Wide) -> Wide {
        Wide::new(self.mantissa / divisor.mantissa, self.scale - divisor.scale)
    }

    fn negated(&self) -> Wide {
        Wide { mantissa: -self.mantissa, ..*self }
    }

    fn from_f64(value: f64) -> Wide {
        Wide::new(value, 0)
    }

    fn share(&self, rest: &Wide) -> Probability {
        Probability { value: self.over(&self.plus(*rest)).to_f64(), exact: None }
    }

    fn vertices(polytope: &Polytope) -> &[Vec<Wide>] {
        &polytope.rounded
    }
}

impl Weight for BigInt {
    fn nothing() -> BigInt {
        BigInt::zero()
    }

    fn unit() -> BigInt {
        BigInt::one()
    }

    fn add_product(&mut self, a: &BigInt, b: &BigInt) {
        if !a.is_zero() && !b.is_zero() {
            *self += a * b;
        }
    }
}

impl Weight for Rational {
    fn nothing() -> Rational {
        Rational::zero()
    }

    fn unit() -> Rational {
        Rational::one()
    }

    fn add_product(&mut self, a: &Rational, b: &Rational) {
        if a.is_zero() || b.is_zero() {
            return;
        }
        // The library looks for common divisors even with a denominator of 1, which takes far longer than the product.
        if self.is_integer() && a.is_integer() && b.is_integer() {
            *self = Rational::from_integer(self.numer() + a.numer() * b.numer());
        } else {
            *self += a * b;
        }
    }
}

impl Real for Rational {
    fn tolerance() -> Rational {
        Rational::one()
    }

    fn denominator<'a>(numbers: impl Iterator<Item = &'a Rational>) -> Rational {
        numbers.fold(BigInt::one(), |common, number| common.lcm(number.denom())).into()
    }

    fn rounding() -> Rational {
        Rational::zero()
    }

    fn over(&self, divisor: &Rational) -> Rational {
        self / divisor
    }

    fn negated(&self) -> Rational {
        -self
    }

    fn from_f64(value: f64) -> Rational {
        Rational::from_float(value).unwrap_or_default()
    }

    fn share(&self, rest: &Rational) -> Probability {
        debug_assert!(!self.is_negative() && !rest.is_negative());
        let exact = self / (self + rest);
        Probability { value: exact.to_f64().unwrap_or(0.0), exact: Some(exact) }
    }

    fn vertices(polytope: &Polytope) -> &[Vec<Rational>] {
        &polytope.exact
    }
}

/// A number modulo the prime 2^61 - 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Residue(u64);

const PRIME: u64 = (1 << 61) - 1;

impl Residue {
    pub fn new(value: u64) -> Residue {
        Residue(value % PRIME)
    }

    pub fn minus(self, other: Residue) -> Residue {
        Residue::new(self.0 + PRIME - other.0)
    }
}

impl Weight for Residue {
    fn nothing() -> Residue {
        Residue(0)
    }

    fn unit() -> Residue {
        Residue(1)
    }

    #[inline]
    fn add_product(&mut self, a: &Residue, b: &Residue) {
        let product = u128::from(a.0) * u128::from(b.0);
        *self = Residue::new(self.0 + (product as u64 & PRIME) + (product >> 61) as u64);
    }
}

pub fn dot<'a, R: Real + 'a>(left: impl Iterator<Item = &'a R>, right: &[R]) -> R {
    let mut total = R::nothing();
    left.zip(right).for_each(|(a, b)| total.add_product(a, b));
    total
}
