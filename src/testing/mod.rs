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

/// One seeded generator for each of `count` cases, with its seed.
pub fn cases(count: u64) -> impl Iterator<Item = (u64, Random)> {
    (0..scaled(count)).map(|seed| (seed, Random::seed_from_u64(seed)))
}

/// `CREDAL_CASES=100` runs 100 times as many cases.
fn scaled(count: u64) -> u64 {
    count * std::env::var("CREDAL_CASES").map_or(1, |factor| factor.parse().expect("a whole number"))
}
