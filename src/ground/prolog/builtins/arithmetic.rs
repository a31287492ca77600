//! Arithmetic as ProbLog has it, but exact wherever the result is a ratio of moderate size.

use std::cmp::Ordering;
use std::f64::consts;

use num_bigint::BigInt;
use num_integer::Integer;
use num_rational::Rational64;
use num_traits::{CheckedAdd, CheckedDiv, CheckedMul, CheckedSub, Pow, Signed, ToPrimitive, Zero};

use crate::base::error::{Error, Result};
use crate::base::term::{Number, Rational, Terms};
use crate::ground::prolog::resolver::bindings::{Bindings, Molecule};
use crate::ground::prolog::resolver::errors::indicator;

/// The most bits in an integer.
const LARGEST: u64 = 100_000;
/// A ratio whose denominator has more bits becomes a float, so that long products stay quick.
const FINEST: u64 = 512;

/// The value of an expression, or nothing while it has a free variable.
pub fn evaluate(terms: &Terms, bindings: &Bindings, expression: Molecule) -> Result<Option<Number>> {
    let expression = bindings.follow(terms, expression);
    if let Some(value) = terms.value(expression.term) {
        return Ok(Some(value));
    }
    if terms.as_variable(expression.term).is_some() {
        return Ok(None);
    }
    let part = |term| evaluate(terms, bindings, expression.part(term));
    let value = match terms.parts(expression.term) {
        Some((name, [])) => constant(name).map(|value| Ok(Number::Float(value))),
        Some((name, &[x])) => {
            let Some(x) = part(x)? else { return Ok(None) };
            unary(name, x)
        }
        Some((name, &[x, y])) if !matches!(name, "." | "," | ";") => {
            let (Some(x), Some(y)) = (part(x)?, part(y)?) else { return Ok(None) };
            binary(name, x, y)
        }
        _ => None,
    };
    value.map(|value| value.map(Some)).unwrap_or_else(|| {
        Err(Error::new(match terms.parts(expression.term) {
            Some((name, [_, ..])) if name != "." => {
                format!("`{}` is not an arithmetic function", indicator(terms, expression.term))
            }
            _ => format!("`{}` is not a number", terms.brief(expression.term)),
        }))
    })
}

fn constant(name: &str) -> Option<f64> {
    Some(match name {
        "pi" => consts::PI,
        "e" => consts::E,
        "epsilon" => f64::EPSILON,
        "inf" | "infinite" => f64::INFINITY,
        "nan" => f64::NAN,
        _ => return None,
    })
}

pub fn unary(name: &str, x: Number) -> Option<Result<Number>> {
    let zero = Number::Integer(0);
    Some(match name {
        "+" => Ok(x),
        "-" => subtract(&zero, &x),
        "abs" => {
            if x.compare(&zero) == Some(Ordering::Less) {
                subtract(&zero, &x)
            } else {
                Ok(x)
            }
        }
        "sign" => Ok(Number::Integer(x.compare(&zero).map_or(0, |side| side as i64))),
        "\\" => integer(name, &x).map(|x| Number::whole(!x)),
        "float" => divide(&x, &Number::Integer(1)),
        "floor" => rounded(&x, Rational::floor),
        "ceiling" => rounded(&x, Rational::ceil),
        "truncate" | "integer" | "float_integer_part" => rounded(&x, Rational::trunc),
        "float_fractional_part" => rounded(&x, Rational::trunc).and_then(|whole| subtract(&x, &whole)),
        "round" => rounded(&x, to_even),
        _ => finite(name, transcendental(name)?(x.float()), &[&x]),
    })
}

fn transcendental(name: &str) -> Option<fn(f64) -> f64> {
    Some(match name {
        "sqrt" => f64::sqrt,
        "exp" => f64::exp,
        "log" => f64::ln,
        "log2" => f64::log2,
        "log10" => f64::log10,
        "sin" => f64::sin,
        "cos" => f64::cos,
        "tan" => f64::tan,
        "asin" => f64::asin,
        "acos" => f64::acos,
        "atan" => f64::atan,
        "sinh" => f64::sinh,
        "cosh" => f64::cosh,
        "tanh" => f64::tanh,
        "asinh" => f64::asinh,
        "acosh" => f64::acosh,
        "atanh" => f64::atanh,
        "gamma" => libm::tgamma,
        "lgamma" => libm::lgamma,
        "erf" => libm::erf,
        "erfc" => libm::erfc,
        _ => return None,
    })
}

pub fn binary(name: &str, x: Number, y: Number) -> Option<Result<Number>> {
    let bitwise =
        |operation: fn(BigInt, BigInt) -> BigInt| Ok(Number::whole(operation(integer(name, &x)?, integer(name, &y)?)));
    Some(match name {
        "+" => add(&x, &y),
        "-" => subtract(&x, &y),
        "*" => multiply(&x, &y),
        "/" | "rdiv" => divide(&x, &y),
        "//" | "div" => quotient(&x, &y),
        "mod" | "rem" => quotient(&x, &y).and_then(|times| subtract(&x, &multiply(&times, &y)?)),
        "min" => Ok(if y.compare(&x) == Some(Ordering::Less) { y } else { x }),
        "max" => Ok(if y.compare(&x) == Some(Ordering::Greater) { y } else { x }),
        "**" | "^" => power(&x, &y),
        "exp" => finite(name, x.float().powf(y.float()), &[&x, &y]),
        "log" => finite(name, y.float().log(x.float()), &[&x, &y]),
        "atan" | "atan2" => finite(name, x.float().atan2(y.float()), &[&x, &y]),
        "gcd" => bitwise(|x, y| x.gcd(&y)),
        "/\\" => bitwise(|x, y| x & y),
        "\\/" => bitwise(|x, y| x | y),
        "xor" | "#" | "><" => bitwise(|x, y| x ^ y),
        "<<" | ">>" => shift(name, &x, &y),
        _ => return None,
    })
}

/// One of the four operations, on each form of number.
struct Operation {
    name: &'static str,
    /// None for division, which never gives an integer.
    whole: Option<fn(i64, i64) -> Option<i64>>,
    small: fn(&Rational64, &Rational64) -> Option<Rational64>,
    big: fn(Rational, Rational) -> Rational,
    float: fn(f64, f64) -> f64,
}

impl Operation {
    #[inline]
    fn apply(self, x: &Number, y: &Number) -> Result<Number> {
        if let (Some(whole), &Number::Integer(x), &Number::Integer(y)) = (self.whole, x, y)
            && let Some(value) = whole(x, y)
        {
            return Ok(Number::Integer(value));
        }
        if matches!(x, Number::Float(_)) || matches!(y, Number::Float(_)) {
            return finite(self.name, (self.float)(x.float(), y.float()), &[x, y]);
        }
        let is_whole = self.whole.is_some() && x.is_integer() && y.is_integer();
        // The least machine integer has no negation, which reducing a ratio may need.
        let small = |value: &Number| value.small().filter(|ratio| !is_whole && *ratio.numer() != i64::MIN);
        match small(x).zip(small(y)).and_then(|(x, y)| (self.small)(&x, &y)) {
            Some(value) => Ok(Number::Decimal(value)),
            None => sized((self.big)(exact(x)?, exact(y)?), is_whole),
        }
    }
}

pub fn add(x: &Number, y: &Number) -> Result<Number> {
    let (small, whole) = (CheckedAdd::checked_add, i64::checked_add);
    Operation { name: "+", whole: Some(whole), small, big: |x, y| x + y, float: |x, y| x + y }.apply(x, y)
}

pub fn subtract(x: &Number, y: &Number) -> Result<Number> {
    let (small, whole) = (CheckedSub::checked_sub, i64::checked_sub);
    Operation { name: "-", whole: Some(whole), small, big: |x, y| x - y, float: |x, y| x - y }.apply(x, y)
}

fn multiply(x: &Number, y: &Number) -> Result<Number> {
    let (small, whole) = (CheckedMul::checked_mul, i64::checked_mul);
    Operation { name: "*", whole: Some(whole), small, big: |x, y| x * y, float: |x, y| x * y }.apply(x, y)
}

fn divide(x: &Number, y: &Number) -> Result<Number> {
    if y.compare(&Number::Integer(0)) == Some(Ordering::Equal) {
        return Err(Error::new("division by zero"));
    }
    Operation { name: "/", whole: None, small: CheckedDiv::checked_div, big: |x, y| x / y, float: |x, y| x / y }
        .apply(x, y)
}

/// Division that rounds down, as Python's does.
fn quotient(x: &Number, y: &Number) -> Result<Number> {
    match (x, y) {
        (Number::Integer(x), Number::Integer(y @ (..-1 | 1..))) => Ok(Number::Integer(Integer::div_floor(x, y))),
        _ if exact(y)?.is_zero() => Err(Error::new("division by zero")),
        _ => sized((exact(x)? / exact(y)?).floor(), x.is_integer() && y.is_integer()),
    }
}

fn power(x: &Number, y: &Number) -> Result<Number> {
    let inexact = || finite("**", x.float().powf(y.float()), &[x, y]);
    let (Some(base), true) = (x.rational().filter(|_| !matches!(x, Number::Float(_))), y.is_integer()) else {
        return inexact();
    };
    let exponent = integer("**", y)?;
    let is_whole = x.is_integer() && !exponent.is_negative();
    // A lower bound on the size of the result, which is 0 for the powers of 0, 1 and -1.
    let bits = (base.numer().bits().max(base.denom().bits()) - 1) as f64 * y.float().abs();
    match () {
        () if base.is_zero() && exponent.is_negative() => Err(Error::new("division by zero")),
        () if is_whole && bits > LARGEST as f64 => Err(too_large()),
        () if !is_whole && bits > LARGEST as f64 => inexact(),
        () => sized(Pow::pow(base, exponent), is_whole),
    }
}

fn shift(name: &str, x: &Number, y: &Number) -> Result<Number> {
    let (x, places) = (integer(name, x)?, integer(name, y)?);
    match places.to_u64() {
        Some(places) if name == ">>" => Ok(Number::whole(x >> places)),
        Some(places) if places <= LARGEST => sized((x << places).into(), true),
        _ if places.is_negative() => Err(Error::new(format!("`{name}` cannot shift by a negative number"))),
        _ => Err(too_large()),
    }
}

fn to_even(x: &Rational) -> Rational {
    let two = Rational::from_integer(2.into());
    if x.denom() == two.numer() { (x / &two).round() * two } else { x.round() }
}

fn rounded(x: &Number, round: fn(&Rational) -> Rational) -> Result<Number> {
    if x.is_integer() { Ok(x.clone()) } else { sized(round(&exact(x)?), true) }
}

fn sized(value: Rational, is_whole: bool) -> Result<Number> {
    match value.numer().bits().max(value.denom().bits()) {
        _ if !is_whole
            && value.denom().bits() > FINEST
            && let Some(float) = value.to_f64().filter(|float| float.is_normal()) =>
        {
            Ok(Number::Float(float))
        }
        bits if bits > LARGEST => Err(too_large()),
        _ if is_whole => Ok(Number::whole(value.to_integer())),
        _ => Ok(Number::decimal(value)),
    }
}

fn too_large() -> Error {
    Error::limit(format!("a number has more than the limit of {LARGEST} bits"))
}

fn exact(x: &Number) -> Result<Rational> {
    x.rational().ok_or_else(|| Error::new(format!("{x} is not a finite number")))
}

fn integer(name: &str, x: &Number) -> Result<BigInt> {
    let value = x.rational().filter(|_| x.is_integer());
    value.map(|value| value.to_integer()).ok_or_else(|| Error::new(format!("`{name}` needs integers, not {x}")))
}

/// A result that is not finite is an error, unless an operand was written as `inf` or `nan`.
fn finite(name: &str, value: f64, operands: &[&Number]) -> Result<Number> {
    if value.is_finite() || operands.iter().any(|operand| matches!(operand, Number::Float(x) if !x.is_finite())) {
        return Ok(Number::Float(value));
    }
    let operands: Vec<String> = operands.iter().map(ToString::to_string).collect();
    Err(Error::new(format!("`{name}` has no finite value at {}", operands.join(" and "))))
}
