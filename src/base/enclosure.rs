//! A number with its guarantee.

use std::fmt;
use std::ops::{Add, Neg, Sub};

use super::output::number;

/// The most significant digits that are printed of an end.
const MOST_DIGITS: i32 = 15;
/// The significant digits that a small number gets, if its bounds support them.
const SMALL_DIGITS: i32 = 6;
/// The most decimals that a tolerance asks for.
const MOST_DECIMALS: i32 = 12;

/// An interval that surely contains an exact value: that of the program as written, with no rounding anywhere.
///
/// Only a solver makes one, and it counts the rounding of building the model as well as its own. Arithmetic on
/// enclosures and their printing round outwards, so the guarantee lasts until the user reads it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Enclosure {
    lower: f64,
    upper: f64,
}

impl Enclosure {
    pub fn new(lower: f64, upper: f64) -> Enclosure {
        debug_assert!(lower <= upper, "{lower} is above {upper}");
        // Adding 0 turns -0 into 0.
        Enclosure { lower: lower + 0.0, upper: upper + 0.0 }
    }

    /// A value that is known without error, such as one that a graph analysis proves.
    pub fn exact(value: f64) -> Enclosure {
        Enclosure::new(value, value)
    }

    /// The values within `error` of `value`.
    pub fn around(value: f64, error: f64) -> Enclosure {
        Enclosure::exact(value).widened(error)
    }

    pub fn lower(self) -> f64 {
        self.lower
    }

    pub fn upper(self) -> f64 {
        self.upper
    }

    pub fn midpoint(self) -> f64 {
        self.lower.midpoint(self.upper)
    }

    pub fn width(self) -> f64 {
        sum_up(self.upper, -self.lower)
    }

    /// The most that the exact value can differ from `value`.
    pub fn error_of(self, value: f64) -> f64 {
        sum_up(self.upper, -value).max(sum_up(value, -self.lower))
    }

    pub fn widened(self, error: f64) -> Enclosure {
        self + Enclosure::new(-error, error)
    }

    /// The part that lies in a range which is known to hold the value.
    pub fn clamped(self, least: f64, most: f64) -> Enclosure {
        Enclosure::new(self.lower.clamp(least, most), self.upper.clamp(least, most))
    }

    /// The enclosure of the greater of two values.
    pub fn max(self, other: Enclosure) -> Enclosure {
        Enclosure::new(self.lower.max(other.lower), self.upper.max(other.upper))
    }

    /// The two ends as text, rounded outwards at the second digit of the width.
    pub fn ends(self) -> [String; 2] {
        self.ends_within(0.0)
    }

    /// The same, but with no digit finer than a tolerance.
    pub fn ends_within(self, tolerance: f64) -> [String; 2] {
        let place = |size: f64| (size.is_finite() && size > 0.0).then(|| exponent(size));
        let place = place(self.width()).map(|first| first - 1).max(place(tolerance)).unwrap_or(i32::MIN);
        [directed(self.lower, place, -1.0), directed(self.upper, place, 1.0)]
    }

    /// `value` to the decimals of a tolerance. One too small for those gets the digits that the enclosure supports.
    pub fn digits(self, value: f64, tolerance: f64) -> String {
        if let Some(digits) = self.small_digits(value, tolerance) {
            return format!("{value:.*e}", digits - 1);
        }
        // Rounding to the decimals of the tolerance can use it up, and one more decimal then restores it.
        let text = |more| fixed(value, decimals(tolerance) + more);
        (0..2).map(text).find(|text| self.error_of_text(text) <= tolerance).unwrap_or_else(|| text(0))
    }

    /// The same text, and a margin within which the exact value lies of it. That is `tolerance` if the enclosure allows
    /// it, and less for a small value.
    pub fn estimate(self, value: f64, tolerance: f64) -> (String, f64) {
        let text = self.digits(value, tolerance);
        let least = if self.small_digits(value, tolerance).is_some() { 0.0 } else { tolerance };
        let margin = one_digit_up(self.error_of_text(&text).max(least));
        (text, margin)
    }

    /// The significant digits that the enclosure supports of a small value, if they are more than its decimals show.
    fn small_digits(self, value: f64, tolerance: f64) -> Option<usize> {
        if value == 0.0 || value.abs() >= 100.0 * tolerance.min(1e-6) {
            return None;
        }
        let error = self.error_of(value).max(value.abs() * f64::EPSILON);
        let supported = (exponent(value) - exponent(error) - 1).min(SMALL_DIGITS);
        (supported > (exponent(value) + decimals(tolerance) + 1).max(0)).then_some(supported as usize)
    }

    fn error_of_text(self, text: &str) -> f64 {
        self.error_of(text.parse().expect("it is a number"))
    }
}

/// A solver's best figure for a value, and bounds on the exact one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Estimate {
    pub value: f64,
    pub bounds: Enclosure,
}

impl Add for Enclosure {
    type Output = Enclosure;

    fn add(self, other: Enclosure) -> Enclosure {
        Enclosure::new(-sum_up(-self.lower, -other.lower), sum_up(self.upper, other.upper))
    }
}

impl Neg for Enclosure {
    type Output = Enclosure;

    fn neg(self) -> Enclosure {
        Enclosure::new(-self.upper, -self.lower)
    }
}

impl Sub for Enclosure {
    type Output = Enclosure;

    fn sub(self, other: Enclosure) -> Enclosure {
        self + -other
    }
}

impl fmt::Display for Enclosure {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let [lower, upper] = self.ends();
        write!(out, "[{lower}, {upper}]")
    }
}

/// The least float that is not below `a + b`. The lost part of the sum is exact (Knuth's TwoSum).
fn sum_up(a: f64, b: f64) -> f64 {
    let sum = a + b;
    let from_b = sum - a;
    if (a - (sum - from_b)) + (b - from_b) > 0.0 { sum.next_up() } else { sum }
}

/// The power of ten of the first digit.
fn exponent(value: f64) -> i32 {
    libm::log10(value.abs()).floor().clamp(-400.0, 400.0) as i32
}

/// The decimals that an error of this size leaves meaningful. There are at least two.
pub fn decimals(error: f64) -> i32 {
    ((-libm::log10(error) - 1e-6).ceil() as i32).clamp(2, MOST_DECIMALS)
}

/// A number to so many decimals, with no sign on a zero.
pub fn fixed(value: f64, decimals: i32) -> String {
    let text = format!("{value:.*}", decimals as usize);
    if text.bytes().all(|byte| b"-0.".contains(&byte)) { text.replace('-', "") } else { text }
}

/// A positive error bound, raised to one significant digit.
pub fn one_digit_up(error: f64) -> f64 {
    directed(error, exponent(error), 1.0).parse().unwrap_or(error)
}

/// A number rounded to a multiple of `10^place`, upwards if `side` is 1 and downwards if it is -1.
/// A decimal that reads back as the same float counts as equal to it.
fn directed(value: f64, place: i32, side: f64) -> String {
    if !value.is_finite() || value == 0.0 {
        return number(value);
    }
    // An end that is smaller than the unit keeps two digits, so that its sign and size still show.
    let digits = (exponent(value).saturating_sub(place).saturating_add(1))
        .clamp(2 - i32::from(place == exponent(value)), MOST_DIGITS);
    let nearest = format!("{value:.*e}", digits as usize - 1);
    let (mantissa, power) = nearest.split_once('e').expect("the format has an exponent");
    let mantissa: i64 = mantissa.replace('.', "").parse().expect("it is whole");
    let power = power.parse::<i32>().expect("it is whole") - (digits - 1);
    let read = |mantissa: i64| format!("{mantissa}e{power}").parse::<f64>().expect("it is a number");
    let rounded = if (read(mantissa) - value) * side < 0.0 { read(mantissa + side as i64) } else { read(mantissa) };
    if (1e-5..1e15).contains(&rounded.abs()) || rounded == 0.0 {
        format!("{}", rounded + 0.0)
    } else {
        format!("{rounded:e}")
    }
}

#[cfg(test)]
mod tests {
    use num_rational::BigRational;
    use proptest::prelude::*;

    use super::*;

    fn floats() -> impl Strategy<Value = f64> {
        (-1.0..1.0f64, -20..20).prop_map(|(mantissa, power)| mantissa * 10f64.powi(power))
    }

    fn exactly(value: f64) -> BigRational {
        BigRational::from_float(value).unwrap()
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: proptest::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default()
        })]

        #[test]
        fn a_sum_encloses_the_exact_sum(a in floats(), b in floats()) {
            let (sum, exact) = (Enclosure::exact(a) + Enclosure::exact(b), exactly(a) + exactly(b));
            prop_assert!(exactly(sum.lower()) <= exact && exact <= exactly(sum.upper()));
            prop_assert!(sum.upper() <= sum.lower().next_up());
        }

        #[test]
        fn printed_ends_enclose_the_ends(value in floats(), error in floats()) {
            let enclosure = Enclosure::around(value, error.abs());
            let [lower, upper] = enclosure.ends().map(|end| end.parse::<f64>().unwrap());
            prop_assert!(lower <= enclosure.lower() && enclosure.upper() <= upper);
            prop_assert!(upper - lower <= 1.3 * enclosure.width() + 1e-13 * value.abs());
        }

        #[test]
        fn a_printed_margin_covers_the_enclosure(value in floats(), error in floats(), tolerance in -12..0) {
            let enclosure = Enclosure::around(value, error.abs());
            let (text, margin) = enclosure.estimate(value, 10f64.powi(tolerance));
            prop_assert!(enclosure.error_of(text.parse().unwrap()) <= margin);
        }
    }

    #[test]
    fn numbers_get_the_digits_that_their_bounds_support() {
        let shown = |value, error| Enclosure::around(value, error).estimate(value, 1e-6);
        assert_eq!(shown(4.3366591, 3e-7), ("4.336659".to_owned(), 1e-6));
        assert_eq!(shown(4.3366594, 9e-7), ("4.3366594".to_owned(), 1e-6));
        assert_eq!(shown(4.80135e-8, 1e-20).0, "4.80135e-8");
        assert_eq!(shown(4.80135e-8, 3e-12).0, "4.80e-8");
        assert_eq!(shown(4.80135e-8, 3e-7), ("0.000000".to_owned(), 1e-6));
        assert_eq!(Enclosure::around(2.72, 1e-13).ends_within(1e-6), ["2.719999", "2.720001"]);
        assert_eq!(Enclosure::new(0.12345, 0.98712).to_string(), "[0.12, 0.99]");
        assert_eq!(Enclosure::new(4.8e-8, f64::INFINITY).to_string(), "[4.8e-8, inf]");
    }
}
