//! The settings of the tests that use `proptest`.

use proptest::test_runner::{Config, RngSeed};

/// A fixed seed and no files, so that a run repeats. `CREDAL_CASES` multiplies the number of cases.
pub fn config(cases: u32) -> Config {
    let factor = std::env::var("CREDAL_CASES").map_or(1, |text| text.parse().expect("CREDAL_CASES is a whole number"));
    Config { cases: cases * factor, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
