//! What the property tests share: seeds, random ground programs, and the semantics from its definition.

mod generate;
pub mod oracle;
mod show;

use rand::SeedableRng;

pub use self::generate::{Knobs, add_choice, program, question};
pub use self::show::{show, show_program};

pub type Random = rand_xoshiro::Xoshiro256PlusPlus;

/// One seeded generator for each of `count` cases, with its seed. `CREDAL_CASES=100` runs 100 times as many.
pub fn cases(count: u64) -> impl Iterator<Item = (u64, Random)> {
    let factor = std::env::var("CREDAL_CASES").map_or(1, |factor| factor.parse().expect("a whole number"));
    (0..count * factor).map(|seed| (seed, Random::seed_from_u64(seed)))
}
