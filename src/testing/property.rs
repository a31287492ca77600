//! Property tests over random programs. A failing program is shrunk before it is shown.

use std::fmt;

use proptest::prelude::*;
use proptest::test_runner::TestRunner;
use rand::SeedableRng;

use super::{Random, question, show};
use crate::base::formula::Formula;
use crate::base::property::config;
use crate::base::tuning::Tuning;
use crate::ground::program::GroundProgram;
use crate::ground::question::Question;

/// The real settings, the small ones, and the small ones with elimination alone and with bottom-up compilation first.
pub const TUNINGS: [&Tuning; 4] = [Tuning::DEFAULT, Tuning::SMALL, ELIMINATION, BOTTOM_UP];
pub const ELIMINATION: &Tuning = &Tuning { bottom_up: false, ..*Tuning::SMALL };
pub const BOTTOM_UP: &Tuning = &Tuning { linear_work: 1 << 30, ..*Tuning::SMALL };

#[derive(Clone)]
pub struct Case {
    pub program: GroundProgram,
    pub question: Question,
    seed: u64,
}

impl Case {
    /// A generator for whatever else the test draws. It starts alike for each shrunken form of the case.
    pub fn random(&self) -> Random {
        Random::seed_from_u64(!self.seed)
    }

    /// The case with some of its rules, its queries after the first, and perhaps its evidence.
    fn keeping(&self, kept: Vec<bool>) -> Case {
        let (mut case, mut kept) = (self.clone(), kept.into_iter());
        let mut is_kept = || kept.next() == Some(true);
        case.program.rules = self.program.rules.iter().filter(|_| is_kept()).cloned().collect();
        case.question.queries.retain(|_| is_kept());
        if case.question.queries.is_empty() {
            case.question.queries.extend(self.question.queries.first().cloned());
        }
        if !is_kept() {
            case.question.evidence = Formula::TRUE;
        }
        case
    }
}

impl fmt::Debug for Case {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "\n{}", show(&self.program, &self.question))
    }
}

/// Checks a property, which panics to fail, on `count` seeded programs with a random question each.
pub fn check(count: u32, program: impl Fn(&mut Random) -> GroundProgram, property: impl Fn(&Case)) {
    let generate = |random: &mut Random| {
        let program = program(random);
        let question = question(&program, random);
        (program, question)
    };
    check_questions(count, generate, property);
}

/// The same for programs that come with their question.
pub fn check_questions(
    count: u32,
    generate: impl Fn(&mut Random) -> (GroundProgram, Question),
    property: impl Fn(&Case),
) {
    let cases = any::<u64>().no_shrink().prop_flat_map(|seed| {
        let (program, question) = generate(&mut Random::seed_from_u64(seed));
        // Every part is kept at first. Shrinking turns these flags off one by one.
        let kept = prop::collection::vec(prop::bool::weighted(1.0), program.rules.len() + question.queries.len() + 1);
        let whole = Case { program, question, seed };
        kept.prop_map(move |kept| whole.keeping(kept))
    });
    let result = TestRunner::new(config(count)).run(&cases, |case| {
        property(&case);
        Ok(())
    });
    result.unwrap_or_else(|failure| panic!("{failure}"));
}
