//! The `compile` engine: it sums over choices outside a quantifier over stable models, at a cost that
//! follows the program's structure and not its number of choices.
//!
//! `logic` shrinks the rules. Two methods then `race` to turn them into a tape: `eliminate` joins the factors of
//! a `network`, and `compose` builds one diagram for each query. `evaluate` puts numbers through the tape.

mod circuit;
mod compose;
mod consistency;
mod digits;
mod eliminate;
mod end;
mod evaluate;
pub mod labels;
mod layout;
pub mod logic;
mod network;
mod queries;
mod race;
mod reuse;
pub mod roles;
mod runner;
mod sum;
mod tabulate;
#[cfg(test)]
mod tests;

use consistency::Consistency;
use labels::Labels;
use logic::Logic;
use queries::Queries;
pub use race::Effort;
pub use reuse::{Changes, Compiled};
pub use tabulate::tabulate;

use crate::base::budget::Budget;
use crate::base::error::{Error, Result};
use crate::base::formula::Formula;
use crate::ground::program::{GroundProgram, Rule};
use crate::ground::question::{Answer, Inconsistency, Question};

pub fn answer(
    program: &GroundProgram,
    question: &Question,
    exact: bool,
    effort: Effort,
    budget: &Budget,
) -> Result<Answer> {
    let labels = Labels::new(program);
    let queries = Queries::new(Logic::of_question(program, question, &labels), &labels, effort, budget)?;
    let proves_consistency = question.evidence == Formula::TRUE && queries.is_consistent(&labels, budget)?;
    Ok(Answer { proves_consistency, ..queries.answer(&labels, exact, budget)? })
}

pub fn inconsistency(
    program: &GroundProgram,
    exact: bool,
    effort: Effort,
    budget: &Budget,
) -> Result<Option<Inconsistency>> {
    let may_conflict = |rule: &Rule| rule.head.is_empty() || rule.body.iter().any(|literal| !literal.is_positive());
    if !program.rules.iter().any(may_conflict) {
        return Ok(None);
    }
    let labels = Labels::new(program);
    let logic = Logic::of_question(program, &Question { queries: Vec::new(), evidence: Formula::TRUE }, &labels);
    let consistency = Consistency::new(logic, effort, budget)?;
    consistency.map_or(Ok(None), |consistency| consistency.check(program, &labels, exact, budget))
}

fn too_hard() -> Error {
    Error::limit("the program is too wide to compile: too many of its atoms depend on each other at once")
}
