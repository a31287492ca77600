//! The grounder for Prolog style: tabled and goal-directed.
//!
//! | Module | Its job |
//! |---|---|
//! | [`clauses`] | Loads the files into a database of clauses |
//! | [`resolver`], [`builtins`] | Runs the clauses for a goal, and records the answers with their derivations |
//! | [`emit`], [`simplify`] | Turns the derivations that matter into rules |
//! | [`process`], [`questions`] | Asks for the declarations, the queries and the evidence |
//! | [`odd_cycles`] | Asks for what can remove stable models although no question reaches it |
//! | [`prune`] | Lets the evidence cut short a large question |

mod attempt;
mod builtins;
mod clauses;
mod emit;
mod lookalike;
mod odd_cycles;
mod process;
mod prune;
mod questions;
mod resolver;
mod simplify;

use std::sync::Arc;

pub use builtins::{arithmetic, is_definable, is_strong_negation};
use clauses::database::{Database, Scope};
use clauses::load::Loader;
use emit::Grounder;
use process::Declarer;
use resolver::Resolver;

use super::program::GroundProgram;
use super::request::{Grounding, Purpose, Request};
use crate::base::budget::Budget;
use crate::base::error::{ErrorKind, Result};
use crate::base::source::{SourceId, Sources};
use crate::base::term::Terms;

/// The work that [`accepts`] may take.
const WORK_TO_ACCEPT: usize = 1_000_000;

/// Grounds the program in `files`. The files that it consults are added to `sources`.
pub fn ground(sources: &mut Sources, files: &[SourceId], request: &Request, budget: &Budget) -> Result<Grounding> {
    let is_evidence_fixed = !request.variable_labels && request.purpose != Purpose::Export;
    if let Some(grounding) = ground_loaded(load(sources, files, budget)?, request, is_evidence_fixed)? {
        return Ok(grounding);
    }
    Ok(ground_loaded(load(sources, files, budget)?, request, false)?.expect("only pruning is ever withdrawn"))
}

/// Whether grounding finds no fault in the program, as far as a little work shows. It gives no warning.
pub fn accepts(sources: &Sources, files: &[SourceId], request: &Request) -> bool {
    let (mut sources, silent) = (sources.clone(), Budget::new(None, u64::MAX, Arc::new(())));
    let grounding = load(&mut sources, files, &silent).and_then(|mut resolver| {
        resolver.allowance = Some(WORK_TO_ACCEPT);
        ground_loaded(resolver, request, true)
    });
    grounding.err().is_none_or(|error| error.kind() == ErrorKind::Limit)
}

fn load<'a>(sources: &'a mut Sources, files: &[SourceId], budget: &'a Budget) -> Result<Resolver<'a>> {
    let (mut program, mut database) = (GroundProgram::default(), Database::default());
    program.terms = Terms::in_prolog_style();
    Loader::new(sources, &mut program.terms, &mut database, budget, Scope::User).load(files)?;
    Ok(Resolver::new(sources, budget, program, database))
}

/// Gives nothing if pruning turns out to be unsound, beside an odd cycle that could not be grounded.
fn ground_loaded(mut resolver: Resolver, request: &Request, may_prune: bool) -> Result<Option<Grounding>> {
    resolver.choices.variable_labels = request.variable_labels;
    resolver.check_labels()?;
    let suspects = resolver.suspect_heads()?;
    let mut grounder = Grounder::new(resolver);
    let declarations = Declarer::declare(&mut grounder, request)?;

    let mut questions = grounder.questions(request)?;
    if may_prune && declarations.is_none() && questions.iter().any(|question| question.observed.is_some()) {
        grounder.ground_small(&mut questions)?;
    } else {
        questions.iter_mut().try_for_each(|question| grounder.ground_question(question))?;
    }
    grounder.constraints()?;
    grounder.odd_cycles(suspects, &mut questions, request)?;
    if questions.iter().any(|question| question.instances.is_none()) {
        grounder.ground_pruned(&mut questions)?;
        if grounder.resolver.program.unproved_loop.is_some() && grounder.has_guesses()? {
            return Ok(None);
        }
    }
    grounder.flush()?;

    grounder.check_lookalikes(request)?;
    if request.step {
        grounder.check_timeless_heads()?;
    }
    let open: Vec<_> = grounder.resolver.open_atoms().collect();
    let Resolver { mut program, sources, budget, .. } = grounder.resolver;
    program.terms.distinguish(program.names.iter().flatten().copied());
    let goals = questions::record(&mut program, &questions);
    let rules = std::mem::take(&mut program.rules).into_iter().collect();
    program.rules = simplify::simplified(rules, &program, open.into_iter()).into();
    declarations.map(|declarations| declarations.finish(&mut program, sources, budget)).transpose()?;
    simplify::drop_unread_choices(&mut program);
    Ok(Some(Grounding { program, goals }))
}
