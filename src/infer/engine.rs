//! Choosing between `compile` and `enumerate`.

use crate::base::budget::Budget;
use crate::base::engine::Engine;
use crate::base::error::{ErrorKind, Result};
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
    let compiled = || compile::answer(program, asked, exact, budget);
    choose(engine, budget, compiled, || enumerate::answer(program, asked, exact, budget))
}

pub fn inconsistency(
    program: &GroundProgram,
    exact: bool,
    engine: Engine,
    budget: &Budget,
) -> Result<Option<Inconsistency>> {
    let compiled = || compile::inconsistency(program, exact, budget);
    choose(engine, budget, compiled, || enumerate::inconsistency(program, exact, budget))
}

pub fn tabulate(fragment: Fragment, engine: Engine, budget: &Budget) -> Result<Tabulation> {
    choose(engine, budget, || compile::tabulate(fragment, budget), || enumerate::tabulate(fragment, budget))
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
