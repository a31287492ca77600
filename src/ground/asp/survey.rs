//! What must be known of the whole program before any statement is rewritten.

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};

use super::atom::{self, Atom, Predicate};
use super::statement::{Form, Statements};
use super::token::{self, Kind, Token};
use crate::base::source::{Sources, Span};
use crate::ground::declare::Reserved;

/// A predicate whose instances a declaration makes fluents or actions. Its name includes any strong negation.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Declared {
    pub is_fluent: bool,
    pub name: String,
    pub arity: usize,
}

pub struct Survey<'a> {
    /// The predicates in heads, each with the first clause that defines it.
    pub defined: FxHashMap<Predicate<'a>, Span>,
    /// The names that occur in bodies, conditions and goals.
    pub read: FxHashSet<&'a str>,
    /// Those that the text shows. `state_fluent(F) :- ...` reveals more once it is grounded.
    pub declared: BTreeSet<Declared>,
    pub is_process: bool,
}

impl<'a> Survey<'a> {
    pub fn new(sources: &'a Sources, statements: &'a Statements) -> Survey<'a> {
        let mut survey = Survey {
            defined: Default::default(),
            read: Default::default(),
            declared: BTreeSet::new(),
            is_process: false,
        };
        let mut heads = Vec::new();
        for statement in statements.iter() {
            let (head, body) = match statement.form {
                Form::Clause => atom::head_and_body(statement.tokens),
                Form::Query => (&[][..], statement.tokens),
                Form::Directive => directive(sources, statement.tokens),
            };
            atom::derived(sources, head, &mut heads);
            let conditions = head.iter().skip_while(|token| token.kind != Kind::Colon);
            for token in conditions.chain(body).filter(|token| token.kind == Kind::Name) {
                survey.read.insert(sources.text(token.span));
            }
            for atom in heads.drain(..) {
                survey.define(sources, atom, statement.span);
            }
        }
        survey
    }

    fn define(&mut self, sources: &'a Sources, atom: Atom<'a>, span: Span) {
        for (predicate, arguments) in atom.pool() {
            self.defined.entry(predicate).or_insert(span);
            let Some(reserved @ (Reserved::StateFluent | Reserved::Action | Reserved::ActionFluent)) =
                predicate.reserved()
            else {
                continue;
            };
            self.is_process = true;
            let first = token::split(arguments, Kind::Comma).next().and_then(|first| Atom::read(sources, first));
            for (Predicate { name, arity, negated }, _) in first.iter().flat_map(Atom::pool) {
                let name = if negated { format!("-{name}") } else { name.to_owned() };
                self.declared.insert(Declared { is_fluent: reserved == Reserved::StateFluent, name, arity });
            }
        }
    }

    pub fn first_clause(&self, predicate: Predicate) -> Option<Span> {
        self.defined.get(&predicate).copied()
    }

    /// Whether these are fluents, written without their time argument, or else whether they are actions.
    pub fn declares(&self, is_fluent: bool, predicate: Predicate) -> bool {
        let declared = || Declared { is_fluent, name: predicate.signed(), arity: predicate.arity };
        self.is_process && self.declared.contains(&declared())
    }

    /// Whether the state or the agent gives some of this predicate's atoms their value.
    pub fn opens(&self, predicate: Predicate) -> bool {
        self.declares(false, predicate) || self.is_timed(predicate)
    }

    /// Whether these are fluents with their time argument.
    pub fn is_timed(&self, predicate: Predicate) -> bool {
        predicate.arity.checked_sub(1).is_some_and(|arity| self.declares(true, Predicate { arity, ..predicate }))
    }
}

/// The atom that `#external` defines, and its condition.
fn directive<'a>(sources: &Sources, tokens: &'a [Token]) -> (&'a [Token], &'a [Token]) {
    let operands = token::cut(&tokens[1..], Kind::Stop).map_or(&[][..], |(operands, _)| operands);
    match sources.text(tokens[0].span) {
        "#external" => token::cut(operands, Kind::Colon).unwrap_or((operands, &[])),
        _ => (&[], &[]),
    }
}
