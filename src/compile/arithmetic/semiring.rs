//! The kinds of number that a circuit is evaluated in.

use num_bigint::BigInt;
use num_integer::Integer;
use num_traits::{Signed, ToPrimitive};

use crate::base::double::DoubleDouble;
use crate::base::term::Rational;
use crate::compile::parameters::Vertices;
use crate::ground::credal_set::Mass;
use crate::ground::question::Probability;

/// A commutative semiring. Multiplying and adding are one operation, since that is all that a circuit does.
pub trait Semiring: Clone {
    fn zero() -> Self;
    fn one() -> Self;
    fn add_product(&mut self, a: &Self, b: &Self);

    fn times(&self, other: &Self) -> Self {
        let mut product = Self::zero();
        product.add_product(self, other);
        product
    }

    fn sum<'a>(parts: impl Iterator<Item = &'a Self>) -> Self
    where
        Self: 'a,
    {
        let mut total = Self::zero();
        parts.for_each(|part| total.add(part));
        total
    }

    fn add(&mut self, other: &Self) {
        self.add_product(other, &Self::one());
    }
}

/// An ordered field that answers can be given in.
pub trait Real: Semiring + Mass + Send + Sync {
    /// A factor just below 1, by which two values count as tied despite rounding.
    fn tolerance() -> Self;
    /// The relative error of a few operations.
    fn rounding() -> Self;
    /// A factor that makes these numbers integers, where that saves time.
    fn denominator<'a>(numbers: impl Iterator<Item = &'a Self>) -> Self
    where
        Self: 'a;
    fn negated(&self) -> Self;
    fn divided_by(&self, divisor: &Self) -> Self;
    fn from_f64(value: f64) -> Self;
    /// `self / (self + rest)`, where that sum is positive.
    fn probability(&self, rest: &Self) -> Probability;
    /// The listed vertices of a credal set, in this kind of number.
    fn vertices(vertices: &Vertices) -> &[Vec<Self>];

    fn order(&self, other: &Self) -> std::cmp::Ordering {
        self.partial_cmp(other).expect("no value is NaN")
    }

    fn magnitude(&self) -> Self {
        if *self < Self::zero() { self.negated() } else { self.clone() }
    }

    fn is_zero(&self) -> bool {
        *self == Self::zero()
    }
}

impl Semiring for DoubleDouble {
    fn zero() -> DoubleDouble {
        DoubleDouble::ZERO
    }

    fn one() -> DoubleDouble {
        DoubleDouble::ONE
    }

    #[inline]
    fn add_product(&mut self, a: &DoubleDouble, b: &DoubleDouble) {
        *self += *a * *b;
    }
}

impl Semiring for BigInt {
    fn zero() -> BigInt {
        BigInt::ZERO
    }

    fn one() -> BigInt {
        1.into()
    }

    fn add_product(&mut self, a: &BigInt, b: &BigInt) {
        if *a != BigInt::ZERO && *b != BigInt::ZERO {
            *self += a * b;
        }
    }
}

impl Semiring for Rational {
    fn zero() -> Rational {
        Rational::from_integer(BigInt::ZERO)
    }

    fn one() -> Rational {
        Rational::from_integer(1.into())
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
    fn is_zero(&self) -> bool {
        *self.numer() == BigInt::ZERO
    }

    fn tolerance() -> Rational {
        Rational::one()
    }

    fn denominator<'a>(numbers: impl Iterator<Item = &'a Rational>) -> Rational {
        numbers.fold(BigInt::one(), |common, number| common.lcm(number.denom())).into()
    }

    fn rounding() -> Rational {
        Rational::zero()
    }

    fn divided_by(&self, divisor: &Rational) -> Rational {
        self / divisor
    }

    fn negated(&self) -> Rational {
        -self
    }

    fn from_f64(value: f64) -> Rational {
        Rational::from_float(value).unwrap_or_default()
    }

    fn probability(&self, rest: &Rational) -> Probability {
        debug_assert!(!self.is_negative() && !rest.is_negative());
        let exact = self / (self + rest);
        Probability { value: exact.to_f64().unwrap_or(0.0), exact: Some(exact) }
    }

    fn vertices(vertices: &Vertices) -> &[Vec<Rational>] {
        &vertices.exact
    }
}

pub fn dot<'a, R: Real + 'a>(left: impl Iterator<Item = &'a R>, right: &[R]) -> R {
    let mut total = R::zero();
    left.zip(right).for_each(|(a, b)| total.add_product(a, b));
    total
}
