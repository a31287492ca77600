//! The predicates of the whole program, which must be known before any statement is rewritten.

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::base::source::{Sources, Span};
use crate::ground::declare::Reserved;
use crate::ground::request::Request;
use crate::syntax::clingo::Role;
use crate::syntax::clingo::ast::{Atom, Predicate, Statement, StatementKind};

/// A predicate whose instances a declaration makes fluents or actions. Its name includes any strong negation.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Declared {
    pub is_fluent: bool,
    pub name: String,
    pub arity: usize,
}

#[derive(Default)]
pub struct Predicates<'a> {
    /// The predicates in heads, each with the first clause that defines it.
    pub defined: FxHashMap<Predicate<'a>, Span>,
    /// Those of `#defined`, which need no clause.
    pub announced: FxHashSet<Predicate<'a>>,
    /// The names that occur in bodies, conditions and goals.
    pub read: FxHashSet<&'a str>,
    /// Those that the text shows. `state_fluent(F) :- ...` reveals more once it is grounded.
    pub declared: BTreeSet<Declared>,
    pub is_process: bool,
}

pub fn reserved(predicate: Predicate) -> Option<Reserved> {
    Reserved::of(predicate.name, predicate.arity).filter(|_| !predicate.negated)
}

/// Whether it is `query/1`, `evidence/1` or `evidence/2`.
pub fn is_question(predicate: Predicate) -> bool {
    !predicate.negated && Reserved::QUESTIONS.contains(&(predicate.name, predicate.arity))
}

impl<'a> Predicates<'a> {
    pub fn new(sources: &'a Sources, statements: &'a [Statement], request: &Request) -> Self {
        let mut predicates = Predicates::default();
        for statement in statements {
            if let StatementKind::Defined(name, arity) = &statement.kind {
                predicates.announced.insert(Predicate { arity: *arity, ..name.atom(sources).predicate });
            }
            statement.visit(&mut |role, term| match role {
                Role::Derived => predicates.define(sources, term.atom(sources), statement.span),
                Role::Read | Role::Operand => term.walk(&mut |part| predicates.read.extend(part.name(sources))),
            });
        }
        let has_directive = || statements.iter().any(|statement| matches!(statement.kind, StatementKind::Query(_)));
        predicates.is_process = Reserved::declares_process(request, |name, arity| {
            predicates.first_clause(Predicate::new(name, arity)).is_some() || name == "query" && has_directive()
        });
        if !predicates.is_process {
            predicates.declared.clear();
        }
        predicates
    }

    fn define(&mut self, sources: &'a Sources, atom: Atom<'a>, span: Span) {
        for (predicate, arguments) in atom.pool() {
            self.defined.entry(predicate).or_insert(span);
            let Some(reserved @ (Reserved::StateFluent | Reserved::Action | Reserved::ActionFluent)) =
                reserved(predicate)
            else {
                continue;
            };
            for (declared, _) in arguments[0].as_atom(sources).into_iter().flat_map(Atom::pool) {
                let is_fluent = reserved == Reserved::StateFluent;
                self.declared.insert(Declared { is_fluent, name: declared.signed(), arity: declared.arity });
            }
        }
    }

    pub fn first_clause(&self, predicate: Predicate) -> Option<Span> {
        self.defined.get(&predicate).copied()
    }

    /// Whether these are fluents, written without their time argument.
    pub fn is_fluent(&self, predicate: Predicate) -> bool {
        self.declares(true, predicate)
    }

    /// Whether these are fluents with their time argument.
    pub fn is_timed(&self, predicate: Predicate) -> bool {
        predicate.arity.checked_sub(1).is_some_and(|arity| self.is_fluent(Predicate { arity, ..predicate }))
    }

    pub fn is_action(&self, predicate: Predicate) -> bool {
        self.declares(false, predicate)
    }

    /// Whether the state or the agent gives some of this predicate's atoms their value.
    pub fn is_open(&self, predicate: Predicate) -> bool {
        self.is_action(predicate) || self.is_timed(predicate)
    }

    fn declares(&self, is_fluent: bool, predicate: Predicate) -> bool {
        let declared = || Declared { is_fluent, name: predicate.signed(), arity: predicate.arity };
        self.is_process && self.declared.contains(&declared())
    }
}
