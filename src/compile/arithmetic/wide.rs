//! Floats with a wide exponent. The mass of a long run of evidence is far below the range of `f64`.

use num_traits::ToPrimitive;

use super::{Real, Semiring};
use crate::base::term::Rational;
use crate::compile::parameters::Vertices;
use crate::ground::credal_set::Mass;
use crate::ground::question::Probability;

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
            Wide::zero()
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
    #[inline]
    fn eq(&self, other: &Wide) -> bool {
        self.partial_cmp(other).is_some_and(|order| order.is_eq())
    }
}

impl PartialOrd for Wide {
    #[inline]
    fn partial_cmp(&self, other: &Wide) -> Option<std::cmp::Ordering> {
        self.plus(other.negated()).mantissa.partial_cmp(&0.0)
    }
}

impl Semiring for Wide {
    #[inline]
    fn zero() -> Wide {
        Wide { mantissa: 0.0, scale: i32::MIN / 4 }
    }

    #[inline]
    fn one() -> Wide {
        Wide { mantissa: 1.0, scale: 0 }
    }

    // It is the inner loop of every pass, and a call costs a quarter more.
    #[inline(always)]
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
        Wide::one()
    }

    #[inline]
    fn rounding() -> Wide {
        Wide::from_f64(4e-15)
    }

    #[inline]
    fn divided_by(&self, divisor: &Wide) -> Wide {
        Wide::new(self.mantissa / divisor.mantissa, self.scale - divisor.scale)
    }

    #[inline]
    fn negated(&self) -> Wide {
        Wide { mantissa: -self.mantissa, ..*self }
    }

    #[inline]
    fn from_f64(value: f64) -> Wide {
        Wide::new(value, 0)
    }

    fn probability(&self, rest: &Wide) -> Probability {
        Probability { value: self.divided_by(&self.plus(*rest)).to_f64(), exact: None }
    }

    fn vertices(vertices: &Vertices) -> &[Vec<Wide>] {
        &vertices.rounded
    }
}
