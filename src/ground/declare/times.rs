//! The last argument of a fluent's atom is its time: 0 or 1. With any other, the atom would silently be no fluent.

use rustc_hash::FxHashMap;

use crate::base::error::{Error, Result};
use crate::base::source::Span;
use crate::base::term::{Term, TermId, Terms};
use crate::ground::program::{AtomId, GroundProgram, Rule};

/// The functor and arity of each predicate that fluents have and no action shares, and a declaration of it.
#[derive(Default)]
pub struct FluentPredicates(FxHashMap<(TermId, usize), Span>);

impl FluentPredicates {
    pub fn of(program: &GroundProgram) -> FluentPredicates {
        let process = &program.process;
        let predicate = |atom: AtomId| predicate(&program.terms, program.names[atom]?);
        let fluents =
            process.fluents.iter().flat_map(|fluent| fluent.instances.iter().map(|one| (one.now, fluent.origin)));
        let mut timed: FxHashMap<_, _> = fluents.filter_map(|(now, origin)| Some((predicate(now)?, origin))).collect();
        let actions = process.actions.iter().chain(&process.action_fluents);
        actions.filter_map(|&atom| predicate(atom)).for_each(|action| _ = timed.remove(&action));
        FluentPredicates(timed)
    }

    /// Checks an atom that may have variables.
    pub fn check(&self, terms: &Terms, atom: TermId, place: impl FnOnce() -> Option<Span>) -> Result<()> {
        let Some((name, [rest @ .., time])) = terms.parts(atom) else { return Ok(()) };
        let is_time = matches!(terms.get(*time), Term::Variable(_) | Term::Integer(0 | 1));
        match predicate(terms, atom).and_then(|predicate| self.0.get(&predicate)) {
            Some(&declared) if !is_time => {
                let error = place().into_iter().fold(wrong_time(&terms.brief(atom), name, rest.len()), Error::at);
                Err(error.label(declared, "the fluent is declared here"))
            }
            _ => Ok(()),
        }
    }

    /// Checks every atom of the ground program.
    pub(super) fn check_atoms(&self, program: &GroundProgram) -> Result<()> {
        program.names.entries().filter_map(|(atom, &name)| Some((atom, name?))).try_for_each(|(atom, name)| {
            let mentions = |rule: &&Rule| rule.head.contains(&atom) || rule.body.iter().any(|one| one.atom() == atom);
            self.check(&program.terms, name, || program.rules.iter().filter(mentions).find_map(|rule| rule.origin))
        })
    }
}

fn predicate(terms: &Terms, atom: TermId) -> Option<(TermId, usize)> {
    terms.functor(atom).map(|(functor, arguments)| (functor, arguments.len()))
}

/// The error for an atom of the fluent `name/arity` whose time is neither 0 nor 1.
pub fn wrong_time(atom: &str, name: &str, arity: usize) -> Error {
    Error::new(format!("the time in `{atom}` is neither 0 nor 1")).help(time_help(name, arity))
}

pub fn time_help(name: &str, arity: usize) -> String {
    let [now, next] = [0, 1].map(|time| format!("`{name}({}{time})`", if arity == 0 { "" } else { "...," }));
    format!("the fluent `{name}` takes the time as its last argument: {now} now, and {next} next")
}
