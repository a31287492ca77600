//! The choice between `compile` and `enumerate`. Under `auto`, compilation gets the work that listing the total
//! choices would take, and listing takes over where it gives up.

use crate::analysis::Class;
use crate::base::budget::Budget;
use crate::base::engine::{Engine, OnInconsistent};
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::tuning::Tuning;
use crate::compile::{self, FindInconsistency, Options, Parameters};
use crate::enumerate;
use crate::ground::fragment::{Fragment, Tabulation};
use crate::ground::program::GroundProgram;
use crate::ground::question::Inconsistency;

/// How to answer.
#[derive(Clone, Copy)]
pub struct Method {
    pub engine: Engine,
    pub on_inconsistent: OnInconsistent,
    pub tuning: &'static Tuning,
}

/// The total choices that have no stable model, if any can have positive probability.
pub fn inconsistency(
    program: &GroundProgram,
    exact: bool,
    engine: Engine,
    budget: &Budget,
) -> Result<Option<Inconsistency>> {
    let compiled = || {
        let (parameters, options) =
            (Parameters::new(program, Tuning::DEFAULT), options(program, engine, Tuning::DEFAULT));
        let circuit = compile::compile(program, &[], &parameters, options, budget);
        circuit.evaluate(&parameters, FindInconsistency { program, exact }, budget)
    };
    choose(engine, budget, compiled, || listed_inconsistency(program, exact, budget))
}

pub(super) fn listed_inconsistency(
    program: &GroundProgram,
    exact: bool,
    budget: &Budget,
) -> Result<Option<Inconsistency>> {
    if Class::of(program).is_plainly_consistent() { Ok(None) } else { enumerate::inconsistency(program, exact, budget) }
}

/// The conditional distribution of a fragment.
pub fn tabulate(fragment: Fragment, engine: Engine, budget: &Budget) -> Result<Tabulation> {
    let compiled = || {
        let work = most_work(engine, || enumerate::cases(fragment), fragment.rules.len(), Tuning::DEFAULT);
        compile::tabulate(fragment, work, Tuning::DEFAULT, budget)
    };
    choose(engine, budget, compiled, || enumerate::tabulate(fragment, budget))
}

/// The options for a circuit that is evaluated once.
pub(super) fn options(program: &GroundProgram, engine: Engine, tuning: &'static Tuning) -> Options {
    let work = most_work(engine, || enumerate::total_choices(program), program.rules.len(), tuning);
    Options { is_reusable: false, work, tuning }
}

/// The work after which this many calls of clingo would have been quicker.
fn most_work(engine: Engine, calls: impl FnOnce() -> Option<usize>, rules: usize, tuning: &Tuning) -> u64 {
    let (Some(calls), rules) = ((engine == Engine::Auto).then(calls).flatten(), rules as u64) else { return u64::MAX };
    let listing = calls as u64 * (tuning.clingo_work + tuning.clingo_work_per_rule * rules);
    tuning.least_work + tuning.least_work_per_rule * rules + listing
}

pub(super) fn choose<T>(
    engine: Engine,
    budget: &Budget,
    compile: impl FnOnce() -> Result<T>,
    enumerate: impl FnOnce() -> Result<T>,
) -> Result<T> {
    match engine {
        Engine::Enumerate => enumerate(),
        _ => compile().or_else(|limit| fall_back(engine, limit, budget, enumerate)),
    }
}

/// Lists the total choices after compilation has met a limit, if the engine and the limit allow that.
pub(super) fn fall_back<T>(
    engine: Engine,
    limit: Error,
    budget: &Budget,
    enumerate: impl FnOnce() -> Result<T>,
) -> Result<T> {
    // A budget that still passes shows that the limit was one of size, and not of time.
    if engine != Engine::Auto || limit.kind() != ErrorKind::Limit || budget.check().is_err() {
        return Err(limit);
    }
    budget.statistic("engine", format_args!("enumerate, after: {}", limit.message()));
    // When the total choices are too many as well, the first limit is the one that says most.
    enumerate().map_err(|second| budget.check().map_or(second, |()| limit))
}
