//! Interned terms: two terms are equal exactly when their ids are.

use std::fmt::Write;

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

use super::id::{Id, id};

id!(pub TermId);
id!(
    /// The name of a constant or of a functor. Strong negation is part of it: `-flies`.
    pub Symbol
);

/// Exact numbers: labels, and the masses of `--exact`.
pub type Rational = num_rational::BigRational;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Term {
    Integer(i64),
    Number(Box<Rational>),
    Text(Symbol),
    Compound(Symbol, SmallVec<[TermId; 4]>),
}

#[derive(Clone, Default)]
pub struct Terms {
    symbols: IndexSet<Box<str>, FxBuildHasher>,
    terms: IndexSet<Term, FxBuildHasher>,
}

impl Terms {
    fn symbol(&mut self, name: &str) -> Symbol {
        Symbol::new(self.symbols.get_index_of(name).unwrap_or_else(|| self.symbols.insert_full(name.into()).0))
    }

    fn intern(&mut self, term: Term) -> TermId {
        TermId::new(self.terms.insert_full(term).0)
    }

    pub fn integer(&mut self, value: i64) -> TermId {
        self.intern(Term::Integer(value))
    }

    /// A number written with a decimal point.
    pub fn decimal(&mut self, value: Rational) -> TermId {
        self.intern(Term::Number(Box::new(value)))
    }

    /// A string in double quotes.
    pub fn string(&mut self, text: &str) -> TermId {
        let text = self.symbol(text);
        self.intern(Term::Text(text))
    }

    /// `name(arguments)`, or the constant `name`. A tuple has the empty name.
    pub fn compound(&mut self, name: &str, arguments: &[TermId]) -> TermId {
        let name = self.symbol(name);
        self.intern(Term::Compound(name, arguments.into()))
    }

    /// The name and arguments of a compound term or a constant.
    pub fn parts(&self, term: TermId) -> Option<(&str, &[TermId])> {
        match &self.terms[term.index()] {
            Term::Compound(name, arguments) => Some((&self.symbols[name.index()], arguments)),
            _ => None,
        }
    }

    pub fn as_integer(&self, term: TermId) -> Option<i64> {
        if let Term::Integer(value) = self.terms[term.index()] { Some(value) } else { None }
    }

    /// The value of any kind of number.
    pub fn as_number(&self, term: TermId) -> Option<Rational> {
        match &self.terms[term.index()] {
            Term::Integer(value) => Some(Rational::from_integer((*value).into())),
            Term::Number(value) => Some((**value).clone()),
            _ => None,
        }
    }

    /// The term as results print it, without spaces.
    pub fn show(&self, term: TermId) -> String {
        match &self.terms[term.index()] {
            Term::Integer(value) => value.to_string(),
            Term::Number(value) => value.to_string(),
            Term::Text(text) => format!("{:?}", self.symbols[text.index()]),
            Term::Compound(name, arguments) => {
                let mut text = self.symbols[name.index()].to_string();
                if !arguments.is_empty() {
                    let arguments: Vec<_> = arguments.iter().map(|&argument| self.show(argument)).collect();
                    let _ = write!(text, "({})", arguments.join(","));
                }
                text
            }
        }
    }
}
