//! From the terms of a file to clauses, by the forms of their heads.

use std::path::PathBuf;

use indexmap::IndexMap;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::database::{Clause, ClauseKind, Database, HIDDEN, NewHead, PredicateId, Scope, extended, pattern};
use super::directives::Modules;
use crate::base::budget::Budget;
use crate::base::error::{Error, Result};
use crate::base::source::{SourceId, Sources, Span};
use crate::base::term::{TermId, Terms};
use crate::ground::prolog::builtins;
use crate::ground::prolog::resolver::errors::indicator;
use crate::syntax::prolog::{AGGREGATE, Reader, TermPositions};

pub struct Loader<'a> {
    pub(super) sources: &'a mut Sources,
    pub(super) terms: &'a mut Terms,
    pub(super) database: &'a mut Database,
    budget: &'a Budget,
    pub(super) scope: Scope,
    /// The files that have been read, by their canonical paths.
    pub(super) consulted: FxHashMap<PathBuf, SourceId>,
    /// The predicates that have a negative head, each with the first such clause.
    negated: IndexMap<PredicateId, (TermId, Span)>,
    pub(super) modules: Modules,
}

impl<'a> Loader<'a> {
    pub fn new(
        sources: &'a mut Sources,
        terms: &'a mut Terms,
        database: &'a mut Database,
        budget: &'a Budget,
        scope: Scope,
    ) -> Loader<'a> {
        let (consulted, negated, modules) = Default::default();
        Loader { sources, terms, database, budget, scope, consulted, negated, modules }
    }

    pub fn load(mut self, files: &[SourceId]) -> Result<()> {
        self.consulted = files
            .iter()
            .filter_map(|&file| Some((self.sources[file].path.as_ref()?.canonicalize().ok()?, file)))
            .collect();
        files.iter().try_for_each(|&file| self.file(file))?;
        self.check_modules()?;
        self.define_aliases();
        std::mem::take(&mut self.negated).into_iter().for_each(|(id, (atom, span))| self.join_signs(id, atom, span));
        Ok(())
    }

    pub(super) fn file(&mut self, file: SourceId) -> Result<()> {
        let text = self.sources[file].text.clone();
        let mut reader = Reader::new(&text, Span::new(file, 0..text.len()))?;
        while let Some((term, span)) = reader.clause(self.terms)? {
            if self.database.clauses.len().is_multiple_of(4096) {
                self.budget.check()?;
            }
            match self.terms.parts(term) {
                Some((":-", &[body])) => self.directive(body, span)?,
                Some((":-" | "<-", &[head, body])) => self.clause(head, Some(body), span)?,
                _ => self.clause(term, None, span)?,
            }
        }
        Ok(())
    }

    pub(super) fn refuse<T>(&mut self, error: Error, term: TermId, clause: Span) -> Result<T> {
        Err(error.at(TermPositions::of(self.sources, clause, self.terms).place(term)))
    }

    fn clause(&mut self, head: TermId, mut body: Option<TermId>, span: Span) -> Result<()> {
        let is_labelled = |term| matches!(self.terms.parts(term), Some(("::" | ";", [_, _])));
        let (head, exhaustive) = match self.terms.parts(head) {
            Some(("exactly_one", &[heads])) if is_labelled(heads) => (heads, true),
            _ => (head, false),
        };
        let mut heads = SmallVec::<[NewHead; 2]>::new();
        for written in self.terms.operands(Terms::OR, head) {
            let (label, atom) = match self.terms.parts(written) {
                Some(("::", &[label, atom])) => (Some(label), atom),
                _ => (None, written),
            };
            if label.is_some() != heads.first().map_or(exhaustive || label.is_some(), |first| first.2.is_some()) {
                let error = Error::new("every head of an annotated disjunction needs a probability");
                return self.refuse(
                    error.help("write `0.3::a; 0.7::b`, or `a ; b` for a choice that is not random"),
                    written,
                    span,
                );
            }
            let atom = self.head(atom, span)?;
            let atom = self.aggregate(atom, &mut body, span)?;
            heads.push((self.database.predicate(self.terms, atom, self.scope), atom, label));
        }
        let mut clause = Clause::new(body, span);
        clause.scope = self.scope;
        clause.kind = match heads[..] {
            [(.., Some(_)), ..] => ClauseKind::Choice { exhaustive },
            [_] => ClauseKind::Plain,
            _ => ClauseKind::Disjunctive,
        };
        self.database.add(self.terms, clause, &heads);
        Ok(())
    }

    /// The atom that a head derives.
    pub(super) fn head(&mut self, atom: TermId, span: Span) -> Result<TermId> {
        let error = match self.terms.parts(atom) {
            Some(("\\+" | "not", &[inner])) => {
                let inner = self.head(inner, span)?;
                let predicate = self.database.predicate(self.terms, inner, self.scope);
                self.negated.entry(predicate).or_insert((inner, span));
                return Ok(self.signed(inner, "prevented"));
            }
            // Most heads are atoms of a predicate that has passed these checks.
            Some(_) if self.database.defined(self.terms, atom, self.scope).is_some() => return Ok(atom),
            Some((":", sides @ [_, _])) if sides.iter().any(|&side| self.terms.value(side).is_some()) => {
                Error::new("a probability stands before its atom, with two colons").help("write `0.3::a; 0.5::b`")
            }
            Some((",", &[whole, _])) if self.terms.value(whole).is_some() => {
                Error::new("a decimal has a point, not a comma").help("write `0.3::a`")
            }
            Some(("?-", [_])) => Error::new("a query is a clause of its own").help("write `query(Atom).`"),
            Some((",", [_, _])) => Error::new("a clause cannot derive a conjunction")
                .help("end each fact with a full stop, and put `:-` before a body"),
            Some((name, arguments)) => match builtins::unsupported(name, arguments.len()) {
                Some(error) if !name.starts_with(char::is_alphabetic) => error,
                _ if !builtins::is_definable(name, arguments.len()) => {
                    Error::new(format!("`{}` is built in, so a clause cannot define it", indicator(self.terms, atom)))
                }
                _ => return Ok(atom),
            },
            None => Error::new("the head of a clause must be an atom").help("an atom starts with a small letter"),
        };
        self.refuse(error, atom, span)
    }

    fn signed(&mut self, atom: TermId, sign: &str) -> TermId {
        let (name, arguments) = self.terms.parts(atom).expect("it is an atom");
        let (name, arguments) = (format!("{HIDDEN}{sign} {name}"), arguments.to_vec());
        self.terms.compound(&name, &arguments)
    }

    /// An atom that has negative heads holds when some clause causes it and none prevents it.
    fn join_signs(&mut self, predicate: PredicateId, atom: TermId, span: Span) {
        let (functor, arity) = self.terms.functor(atom).map(|(name, all)| (name, all.len())).expect("it is an atom");
        let general = pattern(self.terms, functor, arity, None);
        let (renamed, caused) = (self.signed(functor, "caused"), self.signed(general, "caused"));
        self.database.rename(self.terms, predicate, renamed);
        let causes = self.database.predicate(self.terms, caused, self.scope);
        self.database.predicates[causes].declared = true;
        let prevented = self.signed(general, "prevented");
        let unprevented = self.terms.compound("\\+", &[prevented]);
        let body = self.terms.apply(Terms::AND, &[caused, unprevented]);
        self.database.add(self.terms, Clause::new(Some(body), span), &[(predicate, general, None)]);
    }

    /// `p(G, avg<X>) :- Body` becomes `p(G, R) :- '$aggregate'(avg, X, [G], Body, R)`.
    fn aggregate(&mut self, atom: TermId, body: &mut Option<TermId>, span: Span) -> Result<TermId> {
        let is_aggregate = |&term: &TermId| matches!(self.terms.parts(term), Some((AGGREGATE, _)));
        let (functor, arguments) = self.terms.functor(atom).expect("it is an atom");
        let Some(position) = arguments.iter().position(is_aggregate) else { return Ok(atom) };
        let mut arguments = arguments.to_vec();
        let aggregate = arguments.remove(position);
        let (Some(goal), false) = (*body, arguments.iter().any(is_aggregate)) else {
            return self.refuse(Error::new("a head may have one aggregate, and its clause needs a body"), atom, span);
        };
        let result = self.terms.variable(self.terms.variables(atom).max(self.terms.variables(goal)));
        let group = self.terms.list(&arguments, Terms::NIL);
        *body = extended(self.terms, aggregate, &[group, goal, result]);
        arguments.insert(position, result);
        Ok(self.terms.apply(functor, &arguments))
    }
}
