//! Warns of predicates that nothing reads, and whose names are close to that of a reserved predicate or a fluent.

use super::Reserved;
use crate::base::error::Error;
use crate::base::source::Span;
use crate::ground::program::GroundProgram;

/// What people write for a reserved predicate of a process, with its arity.
const SYNONYMS: [(&str, usize, &str); 7] = [
    ("reward", 2, "utility"),
    ("initial", 1, "initially"),
    ("init", 1, "initially"),
    ("terminal", 0, "terminal_state"),
    ("obligated", 2, "obliged"),
    ("obligatory", 2, "obliged"),
    ("prohibited", 2, "forbidden"),
];

/// The predicates that have a meaning although no rule reads them.
pub struct Lookalikes {
    meaningful: Vec<(String, usize)>,
    is_process: bool,
}

impl Lookalikes {
    pub fn of(program: &GroundProgram) -> Lookalikes {
        let is_process = program.process.is_declared();
        let reserved = Reserved::entries().filter(|_| is_process).map(|(name, arity, _)| (name, arity));
        let instances = program.process.instances();
        let fluents =
            instances.filter_map(|one| program.terms.parts(one.name)).map(|(name, all)| (name, all.len() + 1));
        let all = itertools::Itertools::unique(Reserved::QUESTIONS.into_iter().chain(reserved).chain(fluents));
        Lookalikes { meaningful: all.map(|(name, arity)| (name.to_owned(), arity)).collect(), is_process }
    }

    /// The warning for a predicate with this first clause, should nothing read it.
    pub fn warning(&self, name: &str, arity: usize, clause: Span) -> Option<Error> {
        let peers = || self.meaningful.iter().filter(|other| other.1 == arity).map(|other| other.0.as_str());
        let is_near = |other: &&str| {
            let most = 1 + other.len() / 8;
            name.len().abs_diff(other.len()) <= most && other.len() > 1 && strsim::osa_distance(name, other) <= most
        };
        let synonym = SYNONYMS.iter().find(|entry| self.is_process && (entry.0, entry.1) == (name, arity));
        let help = match (name, arity) {
            _ if peers().any(|other| other == name) => return None,
            ("query", 2..) => "write `query(Atom).` for each atom, and `evidence(Atom).` for what is given".to_owned(),
            ("evidence", 3..) => "write `evidence(Atom, true).` or `evidence(Atom, false).` for each atom".to_owned(),
            ("discount" | "horizon", 1) if self.is_process => format!("set it by the option `--{name}`"),
            _ => format!("did you mean `{}`?", synonym.map(|entry| entry.2).or_else(|| peers().find(is_near))?),
        };
        let warning = Error::warning(format!("`{name}/{arity}` is an ordinary predicate, and nothing reads it"));
        Some(warning.at(clause).help(help))
    }
}
