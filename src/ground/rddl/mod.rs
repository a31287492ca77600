//! RDDL as a Prolog-style program, so that other files can add rules, norms and rewards to it.
//!
//! ```text
//! syntax tree ─ resolve, typing ─ Task ─ evaluate ─ Circuit ─ translate, clauses ─ text ─ the Prolog-style grounder
//!
//! up'(?c) = if (fix(?c)) then true else up(?c) ^ Bernoulli(0.9)
//!
//! up(c1,1) :- fix(c1).    up(c1,1) :- \+ fix(c1), up(c1,0), rddl_draw(0,up(c1)).    9/10::rddl_draw(0,up(c1)).
//! ```

mod cases;
mod circuit;
mod clauses;
mod dependencies;
mod draws;
mod evaluate;
mod names;
mod ranges;
mod resolve;
mod sums;
mod task;
mod translate;
mod typing;
mod value;

use self::resolve::Chosen;
use super::process::Assertion;
use super::request::{Goal, Grounding, Purpose, Request};
use super::{joint_actions, prolog};
use crate::base::budget::Budget;
use crate::base::error::{Error, Result};
use crate::base::source::{Source, SourceId, Sources, Span};
use crate::syntax::rddl;

/// Grounds the RDDL files among `files`, together with the others, which are in Prolog style.
pub fn ground(sources: &mut Sources, files: &[SourceId], request: &Request, budget: &Budget) -> Result<Grounding> {
    let (own, others): (Vec<SourceId>, Vec<SourceId>) = files.iter().partition(|&&file| sources[file].is_rddl());
    let blocks = rddl::parse(sources, &own)?;
    let chosen = Chosen::among(&blocks, &|warning| budget.warn(warning.within(sources)))?;
    let (mut text, faults) = translate::translate(&resolve::resolve(&chosen)?, chosen.instance, budget)?;
    let (horizon, discount) = (chosen.instance.horizon, chosen.instance.discount);

    // A step checks its assertions. Every other use of the rules knows only constraints.
    let asserts = request.step && request.purpose == Purpose::Answer;
    let mut goals = Vec::new();
    for (position, fault) in faults.iter().enumerate() {
        if asserts {
            let prefix = "rddl_assertion :- ";
            let clause = text.add(format_args!("{prefix}rddl_fault({position})"), fault.span);
            goals.push(clause.start + prefix.len()..clause.end);
        } else {
            text.add(format_args!(":- rddl_fault({position})"), fault.span);
        }
    }
    if u32::try_from(text.clauses.len()).is_err() {
        return Err(Error::limit("the clauses of this instance are larger than the limit of 4 GB"));
    }
    let name = format!("{} (as clauses)", sources[own[0]].name);
    let clauses = sources.push(Source { origins: text.origins.into(), ..Source::from_text(name, &text.clauses) });

    let mut extended = request.clone();
    extended.goals.extend(goals.into_iter().map(|bytes| Goal { span: Span::new(clauses, bytes), timeless: false }));
    let mut grounding = prolog::ground(sources, &[&[clauses], &others[..]].concat(), &extended, budget)?;
    let atoms = grounding.goals.split_off(request.goals.len()).into_iter().flatten();
    let assertion =
        |(atom, fault): (_, evaluate::Fault)| Assertion { atom, message: fault.message, origin: fault.span };
    if request.purpose != Purpose::Export {
        joint_actions::list(&mut grounding.program, budget)?;
    }
    let process = &mut grounding.program.process;
    process.assertions = atoms.zip(faults).map(assertion).collect();
    (process.horizon, process.discount) = (horizon, discount);
    Ok(grounding)
}
