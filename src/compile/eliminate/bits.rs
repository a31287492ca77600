//! The values of a row's columns, packed into one number. A column has the same bits in every table,
//! so joining is a comparison under a mask, and eliminating is a mask too.

pub type Key = u128;

/// The bit of a row in which a probe is active.
pub const PROBED: Key = 1 << 127;

/// The lowest bits that `taken` leaves free.
pub fn allocate(taken: Key, bits: u32) -> Option<Key> {
    (0..bits).try_fold(0, |mask, _| {
        let free = !(taken | mask | PROBED);
        (free != 0).then(|| mask | free & free.wrapping_neg())
    })
}

fn each_bit(mask: Key) -> impl Iterator<Item = Key> {
    let rests = std::iter::successors(Some(mask), |rest| Some(rest & rest.wrapping_sub(1)));
    rests.take_while(|&rest| rest != 0).map(|rest| rest & rest.wrapping_neg())
}

pub fn pack(mask: Key, value: u32) -> Key {
    each_bit(mask).zip(0..).filter(|(_, place)| value >> place & 1 == 1).map(|(bit, _)| bit).sum()
}

pub fn unpack(mask: Key, key: Key) -> u32 {
    each_bit(mask).zip(0..).map(|(bit, place)| u32::from(key & bit != 0) << place).sum()
}
