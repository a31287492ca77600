//! Numbers as programs have them: integers of any size, and decimals that stay exact where they can.

use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};

use num_bigint::BigInt;
use num_rational::Rational64;
use num_traits::{Pow, Signed, ToPrimitive};

/// Exact numbers: labels, and the masses of `--exact`.
pub type Rational = num_rational::BigRational;

/// The largest exponent that a decimal may be written with.
const LARGEST_EXPONENT: i32 = 9999;

/// A value takes the first form that can hold it, so equal values of one kind are equal.
/// The integer `2` and the decimal `2.0` are different terms.
#[derive(Clone, Debug)]
pub enum Number {
    Integer(i64),
    BigInteger(Box<BigInt>),
    Decimal(Rational64),
    BigDecimal(Box<Rational>),
    /// The result of inexact arithmetic. In a term it is never finite.
    Float(f64),
}

impl Number {
    /// The floats that are not finite, as SWI-Prolog writes them. `inf` and `nan` read as constants.
    pub const INFINITY: &str = "1.0Inf";
    pub const NAN: &str = "1.5NaN";

    pub fn whole(value: BigInt) -> Number {
        value.to_i64().map_or_else(|| Number::BigInteger(Box::new(value)), Number::Integer)
    }

    pub fn decimal(value: Rational) -> Number {
        match (value.numer().to_i64(), value.denom().to_i64()) {
            (Some(numerator), Some(denominator)) => Number::Decimal(Rational64::new_raw(numerator, denominator)),
            _ => Number::BigDecimal(Box::new(value)),
        }
    }

    /// Reads a decimal such as `0.25`, `.5` or `-2.5e-3` exactly.
    pub fn parse_decimal(text: &str) -> Option<Number> {
        let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        let exponent =
            exponent.parse().ok().filter(|exponent| (-LARGEST_EXPONENT..=LARGEST_EXPONENT).contains(exponent));
        let places = i32::try_from(fraction.len()).ok()? - exponent?;
        let digits = [whole, fraction].concat();
        let scale = u32::try_from(places).ok().and_then(|places| 10i64.checked_pow(places));
        Some(match (digits.parse(), scale) {
            (Ok(digits), Some(scale)) => Number::Decimal(Rational64::new(digits, scale)),
            _ => {
                let scale = Pow::pow(Rational::from_integer(10.into()), places);
                Number::decimal(Rational::from_integer(digits.parse().ok()?) / scale)
            }
        })
    }

    /// A finite float becomes the shortest decimal that gives it back.
    pub fn exact(self) -> Number {
        match self {
            Number::Float(value) if value.is_finite() => Number::parse_decimal(&format!("{value:e}")).unwrap_or(self),
            Number::Float(value) if value.is_nan() => Number::Float(f64::NAN),
            _ => self,
        }
    }

    pub fn is_integer(&self) -> bool {
        matches!(self, Number::Integer(_) | Number::BigInteger(_))
    }

    /// The value as a ratio of machine integers, if it is stored as one.
    pub fn small(&self) -> Option<Rational64> {
        match *self {
            Number::Integer(value) => Some(value.into()),
            Number::Decimal(value) => Some(value),
            _ => None,
        }
    }

    /// The value, if it is finite.
    pub fn rational(&self) -> Option<Rational> {
        match self {
            Number::Integer(value) => Some(Rational::from_integer((*value).into())),
            Number::BigInteger(value) => Some(Rational::from_integer((**value).clone())),
            Number::Decimal(value) => Some(Rational::new_raw((*value.numer()).into(), (*value.denom()).into())),
            Number::BigDecimal(value) => Some((**value).clone()),
            Number::Float(value) => value.is_finite().then(|| self.clone().exact().rational())?,
        }
    }

    /// The nearest float.
    pub fn float(&self) -> f64 {
        let nearest = match self {
            Number::Integer(value) => value.to_f64(),
            Number::BigInteger(value) => value.to_f64(),
            Number::Decimal(value) => value.to_f64(),
            Number::BigDecimal(value) => value.to_f64(),
            Number::Float(value) => Some(*value),
        };
        nearest.unwrap_or(f64::NAN)
    }

    /// Whether its usual text reads back as another term.
    pub fn prints_rounded(&self) -> bool {
        !self.is_integer() && Number::parse_decimal(&self.to_string()).as_ref() != Some(self)
    }

    /// A text that reads back as this number: all the digits of a decimal, or a ratio such as `1r3` if they never end.
    pub fn in_full(&self) -> String {
        let value = match self.rational() {
            _ if !self.prints_rounded() => return self.to_string(),
            Some(value) => value,
            None if self.float().is_nan() => return Number::NAN.to_owned(),
            None => return format!("{}{}", if self.float() < 0.0 { "-" } else { "" }, Number::INFINITY),
        };
        Number::all_digits(&value).unwrap_or_else(|| format!("{}r{}", value.numer(), value.denom()))
    }

    /// A value as a decimal with a point and no exponent, unless its digits never end.
    pub fn all_digits(value: &Rational) -> Option<String> {
        // A denominator that divides a power of ten divides the one with as many zeros as it has bits.
        let places = value.denom().bits() as usize;
        let scaled = Some(value.abs() * Pow::pow(BigInt::from(10), places)).filter(Rational::is_integer)?;
        let digits = format!("{:0>width$}", scaled.to_string(), width = places + 1);
        let (whole, fraction) = digits.split_at(digits.len() - places);
        Some(format!("{}{whole}.{:0<1}", if value.is_negative() { "-" } else { "" }, fraction.trim_end_matches('0')))
    }

    /// Compares values, whatever their kinds.
    pub fn compare(&self, other: &Number) -> Option<Ordering> {
        if let (Number::Integer(a), Number::Integer(b)) = (self, other) {
            return Some(a.cmp(b));
        }
        if matches!(self, Number::Float(_)) || matches!(other, Number::Float(_)) {
            return self.float().partial_cmp(&other.float());
        }
        match (self.small(), other.small()) {
            (Some(a), Some(b)) => Some(a.cmp(&b)),
            _ => self.rational().partial_cmp(&other.rational()),
        }
    }
}

impl PartialEq for Number {
    fn eq(&self, other: &Number) -> bool {
        match (self, other) {
            (Number::Float(a), Number::Float(b)) => a.to_bits() == b.to_bits(),
            _ => {
                std::mem::discriminant(self) == std::mem::discriminant(other)
                    && self.compare(other) == Some(Ordering::Equal)
            }
        }
    }
}

impl Eq for Number {}

impl Hash for Number {
    fn hash<H: Hasher>(&self, state: &mut H) {
        match self {
            Number::Integer(value) => value.hash(state),
            Number::BigInteger(value) => value.hash(state),
            Number::Decimal(value) => (value.numer(), value.denom()).hash(state),
            Number::BigDecimal(value) => (value.numer(), value.denom()).hash(state),
            Number::Float(value) => value.to_bits().hash(state),
        }
    }
}

impl fmt::Display for Number {
    /// Decimals print as ProbLog prints them, to 15 places, but small ones keep their digits.
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match (self, self.float()) {
            (Number::Integer(value), _) => write!(out, "{value}"),
            (Number::BigInteger(value), _) => write!(out, "{value}"),
            (_, value) if value.is_nan() => out.write_str("nan"),
            (_, value) if value.abs() < 1e-3 => write!(out, "{value:?}"),
            (_, value) => write!(out, "{:?}", format!("{value:.15}").parse().unwrap_or(value)),
        }
    }
}
