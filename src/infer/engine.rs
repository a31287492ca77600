//! Choosing between `compile` and `enumerate`.

use super::Class;
use crate::base::budget::Budget;
use crate::base::engine::Engine;
use crate::base::error::{ErrorKind, Result};
use crate::compile::Effort;
use crate::ground::fragment::{Fragment, Tabulation};
use crate::ground::program::GroundProgram;
use crate::ground::question::{Answer, Inconsistency, Question};
use crate::{compile, enumerate};

pub fn answer(
    program: &GroundProgram,
    asked: &Question,
    exact: bool,
    engine: Engine,
    budget: &Budget,
) -> Result<Answer> {
    let compiled = || compile::answer(program, asked, exact, effort_for(program, engine), budget);
    choose(engine, budget, compiled, || enumerate::answer(program, asked, exact, budget))
}

pub fn inconsistency(
    program: &GroundProgram,
    exact: bool,
    engine: Engine,
    budget: &Budget,
) -> Result<Option<Inconsistency>> {
    let compiled = || compile::inconsistency(program, exact, effort_for(program, engine), budget);
    choose(engine, budget, compiled, || {
        if Class::of(program).is_surely_consistent() {
            Ok(None)
        } else {
            enumerate::inconsistency(program, exact, budget)
        }
    })
}

pub fn tabulate(fragment: Fragment, engine: Engine, budget: &Budget) -> Result<Tabulation> {
    let cases = || enumerate::cases(fragment);
    let compiled = || compile::tabulate(fragment, effort(engine, cases, fragment.rules.len()), budget);
    choose(engine, budget, compiled, || enumerate::tabulate(fragment, budget))
}

/// The work after which listing the total choices would have been quicker. Work is counted, not timed, so
/// that every run takes the same path. A call of clingo costs about 500 units, and two more for each rule.
fn effort(engine: Engine, calls: impl FnOnce() -> Option<usize>, rules: usize) -> Effort {
    const LEAST: usize = 200_000;
    let calls = (engine == Engine::Auto).then(calls).flatten();
    Effort::UNLIMITED.at_most(calls.map_or(u64::MAX, |calls| (LEAST + 200 * rules + calls * (500 + 2 * rules)) as u64))
}

fn effort_for(program: &GroundProgram, engine: Engine) -> Effort {
    effort(engine, || enumerate::total_choices(program), program.rules.len())
}

fn choose<T>(
    engine: Engine,
    budget: &Budget,
    compile: impl FnOnce() -> Result<T>,
    enumerate: impl FnOnce() -> Result<T>,
) -> Result<T> {
    let limit = match engine {
        Engine::Compile => return compile(),
        Engine::Enumerate => return enumerate(),
        Engine::Auto => match compile() {
            // A budget that still passes shows that the limit was one of size, not of time or patience.
            Err(limit) if limit.kind() == ErrorKind::Limit && budget.check().is_ok() => limit,
            result => return result,
        },
    };
    budget.statistic("engine", format_args!("enumerate, after: {}", limit.message()));
    // When the total choices are too many as well, the first limit is the one that says most.
    enumerate().map_err(|second| budget.check().map_or(second, |()| limit))
}
