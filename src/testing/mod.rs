//! What the property tests share: seeds, random ground programs, and the semantics from its definition.

mod generate;
pub mod oracle;
mod property;
mod show;

use rand::SeedableRng;

pub use self::generate::{Knobs, add_choice, any_program, program, question};
pub use self::property::{BOTTOM_UP, Case, ELIMINATION, TUNINGS, check, check_questions};
use self::show::show;

pub type Random = rand_xoshiro::Xoshiro256PlusPlus;

/// One seeded generator for each of `count` cases, with its seed. `CREDAL_CASES=100` runs 100 times as many.
pub fn cases(count: u64) -> impl Iterator<Item = (u64, Random)> {
    let factor = u64::from(crate::base::property::config(1).cases);
    (0..count * factor).map(|seed| (seed, Random::seed_from_u64(seed)))
}
