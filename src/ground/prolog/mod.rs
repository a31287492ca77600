//! The grounder for Prolog style: tabled and goal-directed.
//!
//! [`load`] reads clauses into a [`database`]. The [`solver`] runs them for each goal and fills [`tables`] with answers
//! and their derivations. [`emit`] turns the derivations that matter into rules.

mod arithmetic;
mod bindings;
mod builtins;
mod calls;
mod choices;
mod collect;
mod conclude;
mod control;
mod database;
mod descent;
mod emit;
mod faults;
mod goals;
mod index;
mod inspect;
mod lists;
mod load;
mod loops;
mod plan;
mod process;
mod questions;
mod simplify;
mod solver;
mod tables;
mod text;

pub use builtins::is_definable;
use database::{Database, Scope};
use emit::Grounder;
use load::Loader;
use process::Declarer;
use solver::Solver;

use super::program::GroundProgram;
use super::request::{Grounding, Request};
use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::base::source::{SourceId, Sources};
use crate::base::term::Terms;

/// Grounds the program in `files`. The files that it consults are added to `sources`.
pub fn ground(sources: &mut Sources, files: &[SourceId], request: &Request, budget: &Budget) -> Result<Grounding> {
    let (mut program, mut database) = (GroundProgram::default(), Database::default());
    program.terms = Terms::in_prolog_style();
    Loader::new(sources, &mut program.terms, &mut database, budget, Scope::User).load(files)?;
    let mut grounder = Grounder::new(Solver::new(sources, budget, program, database));
    grounder.solver.choices.variable_labels = request.variable_labels;
    grounder.solver.check_labels()?;

    let looping = grounder.solver.dangerous_heads()?;
    let declarations = Declarer::declare(&mut grounder, request)?;
    if request.queries {
        grounder.queries()?;
    }
    let goals = request.goals.iter().map(|&goal| grounder.goal(goal)).collect::<Result<_>>()?;
    grounder.evidence()?;
    grounder.constraints()?;
    grounder.odd_loops(looping)?;
    grounder.flush()?;
    grounder.warn_of_lookalikes();
    if request.step {
        grounder.check_timeless_heads()?;
    }

    let Solver { mut program, open, tables, .. } = grounder.solver;
    simplify::simplify(&mut program, open.values().filter_map(|&node| tables.nodes[node].atom));
    declarations.map(|declarations| declarations.finish(&mut program, sources, budget)).transpose()?;
    simplify::drop_unread_choices(&mut program);
    Ok(Grounding { program, goals })
}
