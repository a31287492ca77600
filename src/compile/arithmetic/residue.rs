//! Arithmetic modulo a prime, which has no rounding.

use super::Semiring;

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

impl Semiring for Residue {
    fn zero() -> Residue {
        Residue(0)
    }

    fn one() -> Residue {
        Residue(1)
    }

    #[inline]
    fn add_product(&mut self, a: &Residue, b: &Residue) {
        let product = u128::from(a.0) * u128::from(b.0);
        *self = Residue::new(self.0 + (product as u64 & PRIME) + (product >> 61) as u64);
    }
}
