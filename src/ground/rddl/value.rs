//! The values of expressions, and exact arithmetic on them.

use std::cmp::Ordering;
use std::fmt;

use num_traits::ToPrimitive;

use crate::base::error::Result;
use crate::base::term::{Number, Rational};
use crate::ground::prolog::arithmetic;

/// A finite number. A Boolean is 0 or 1, and an object is its position among all objects.
/// Equal numbers have equal forms, so `2` and `2.0` are one value.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Value(Number);

/// The functions of RDDL that Prolog style has too: the name, the arity, and the name there.
const SHARED: [(&str, usize, &str); 25] = [
    ("abs", 1, "abs"),
    ("sgn", 1, "sign"),
    ("round", 1, "round"),
    ("floor", 1, "floor"),
    ("ceil", 1, "ceiling"),
    ("cos", 1, "cos"),
    ("sin", 1, "sin"),
    ("tan", 1, "tan"),
    ("acos", 1, "acos"),
    ("asin", 1, "asin"),
    ("atan", 1, "atan"),
    ("cosh", 1, "cosh"),
    ("sinh", 1, "sinh"),
    ("tanh", 1, "tanh"),
    ("exp", 1, "exp"),
    ("ln", 1, "log"),
    ("sqrt", 1, "sqrt"),
    ("lngamma", 1, "lgamma"),
    ("gamma", 1, "gamma"),
    ("div", 2, "div"),
    ("mod", 2, "mod"),
    ("fmod", 2, "mod"),
    ("min", 2, "min"),
    ("max", 2, "max"),
    ("pow", 2, "**"),
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Function {
    /// By its name in Prolog style.
    Shared(&'static str),
    /// `log[x, base]`.
    Logarithm,
    Hypotenuse,
}

impl Function {
    pub const ADD: Function = Function::Shared("+");
    pub const MULTIPLY: Function = Function::Shared("*");
    pub const DIVIDE: Function = Function::Shared("/");
    pub const POWER: Function = Function::Shared("**");
    pub const MIN: Function = Function::Shared("min");
    pub const MAX: Function = Function::Shared("max");

    /// Every function, with its name and its arity.
    pub fn all() -> impl Iterator<Item = (&'static str, usize, Function)> {
        let shared = SHARED.into_iter().map(|(name, arity, there)| (name, arity, Function::Shared(there)));
        shared.chain([("log", 2, Function::Logarithm), ("hypot", 2, Function::Hypotenuse)])
    }

    pub fn of_one(self, x: &Value) -> Result<Value> {
        let Function::Shared(name) = self else { unreachable!("the others have two arguments") };
        arithmetic::unary(name, x.0.clone()).expect("it is a function").map(Value::new)
    }

    pub fn of_two(self, x: &Value, y: &Value) -> Result<Value> {
        match self {
            Function::Shared(name) => {
                arithmetic::binary(name, x.0.clone(), y.0.clone()).expect("it is a function").map(Value::new)
            }
            Function::Logarithm => Function::Shared("log").of_two(y, x),
            Function::Hypotenuse => Function::Shared("sqrt").of_one(&x.times(x)?.plus(&y.times(y)?)?),
        }
    }
}

impl Value {
    pub const ZERO: Value = Value(Number::Integer(0));
    pub const ONE: Value = Value(Number::Integer(1));

    /// The number must be finite.
    pub fn new(number: Number) -> Value {
        Value(match number.exact() {
            Number::Decimal(ratio) if ratio.is_integer() => Number::Integer(*ratio.numer()),
            Number::BigDecimal(ratio) if ratio.is_integer() => Number::whole(ratio.to_integer()),
            number => number,
        })
    }

    pub fn integer(value: i64) -> Value {
        Value(Number::Integer(value))
    }

    pub fn of_index(index: usize) -> Value {
        Value::integer(index as i64)
    }

    pub fn as_integer(&self) -> Option<i64> {
        if let Number::Integer(value) = self.0 { Some(value) } else { None }
    }

    /// The position of an object.
    pub fn index(&self) -> usize {
        self.as_integer().and_then(|index| index.to_usize()).expect("types were checked")
    }

    pub fn float(&self) -> f64 {
        self.0.float()
    }

    pub fn is_zero(&self) -> bool {
        matches!(self.0, Number::Integer(0))
    }

    pub fn plus(&self, other: &Value) -> Result<Value> {
        arithmetic::add(&self.0, &other.0).map(Value::new)
    }

    pub fn minus(&self, other: &Value) -> Result<Value> {
        arithmetic::subtract(&self.0, &other.0).map(Value::new)
    }

    pub fn times(&self, other: &Value) -> Result<Value> {
        Function::MULTIPLY.of_two(self, other)
    }

    /// It prints as an expression of Prolog style that loses nothing: `3`, or `1/3`.
    pub fn rational(&self) -> Rational {
        self.0.rational().expect("a value is finite")
    }
}

impl Ord for Value {
    fn cmp(&self, other: &Value) -> Ordering {
        self.0.compare(&other.0).expect("a value is finite")
    }
}

impl PartialOrd for Value {
    fn partial_cmp(&self, other: &Value) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl fmt::Display for Value {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(out)
    }
}
