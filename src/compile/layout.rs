//! Where the variables lie: a column in the bits of a row's key, and any other at the levels of a diagram.

use super::digits::Digits;
use super::network::{Network, Var};
use crate::base::id::IdVec;

/// The values of a row's columns. A column has the same bits in every table, so joining is a comparison
/// under a mask, and eliminating is a mask too.
pub type Key = u128;

/// The bit of a row in which a query indicator is active.
pub const INDICATED: Key = 1 << 127;

#[derive(Clone)]
pub struct Layout {
    pub bits: IdVec<Var, Key>,
    /// The first level of each variable, which has its highest bit.
    /// Variables that go first lie nearest the root of a diagram, where quantifying is cheap.
    pub level: IdVec<Var, u32>,
}

impl Layout {
    pub fn new(variables: usize) -> Layout {
        Layout { bits: IdVec::filled(0, variables), level: IdVec::filled(0, variables) }
    }

    /// The value of a column in a row.
    pub fn value(&self, key: Key, column: Var) -> u32 {
        each_bit(self.bits[column]).zip(0..).map(|(bit, place)| u32::from(key & bit != 0) << place).sum()
    }

    /// The bits of a row in which a column has this value.
    pub fn key(&self, column: Var, value: u32) -> Key {
        each_bit(self.bits[column]).zip(0..).filter(|(_, place)| value >> place & 1 == 1).map(|(bit, _)| bit).sum()
    }

    pub fn digits(&self, network: &Network, var: Var) -> Digits {
        Digits::new(self.level[var], network.sorts[var].values())
    }
}

/// The lowest bits that `taken` leaves free.
pub fn allocate(taken: Key, bits: u32) -> Option<Key> {
    (0..bits).try_fold(0, |mask, _| {
        let free = !(taken | mask | INDICATED);
        (free != 0).then(|| mask | free & free.wrapping_neg())
    })
}

fn each_bit(mask: Key) -> impl Iterator<Item = Key> {
    let rests = std::iter::successors(Some(mask), |rest| Some(rest & rest.wrapping_sub(1)));
    rests.take_while(|&rest| rest != 0).map(|rest| rest & rest.wrapping_neg())
}
