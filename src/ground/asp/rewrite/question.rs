//! Queries, evidence and the atoms of options. Each becomes a rule whose instances list the atoms it asks about.
//!
//! ```text
//! #query(a(X) | b).    becomes    ask(2, a(X), b) :- a(X).
//! ```

use super::super::predicates::is_question;
use super::pattern::Pattern;
use super::{Rewriter, general, global_variables};
use crate::base::error::{Error, Result};
use crate::base::source::Span;
use crate::ground::request::Goal;
use crate::syntax::clingo::INTERNAL;
use crate::syntax::clingo::ast::{Atom, BodyElement, Query, Term, TermKind, UnaryOperator};

pub struct QuestionRule<'a> {
    pub kind: QuestionKind<'a>,
    /// Whether it has no body, variable, pool or interval. It then has one instance, unless its arithmetic is undefined.
    pub is_ground: bool,
    pub origin: Span,
}

pub enum QuestionKind<'a> {
    Goal {
        position: usize,
        timeless: bool,
    },
    /// `query/1`.
    Query {
        negated: bool,
    },
    /// An instance of `evidence/2` has the value after its atom.
    Evidence {
        negated: bool,
    },
    /// `#query`. An instance lists its atoms.
    Formulas(&'a Query),
}

/// A term in a head, and the literal that binds its variables where the body does not.
pub struct Operand<'a> {
    pub term: &'a Term,
    pub binder: Option<Pattern>,
}

impl<'a> Rewriter<'a> {
    pub(super) fn operand(&self, term: &'a Term, body: &[BodyElement], fresh: &mut u32) -> Result<Operand<'a>> {
        let bound = global_variables(self.sources, [], body);
        let is_free = |part: &Term| {
            part.is_variable()
                && !bound.iter().any(|other| self.sources.text(other.span) == self.sources.text(part.span))
        };
        let atom = term.as_atom(self.sources).filter(|_| term.find(&is_free).is_some());
        Ok(Operand { term, binder: atom.map(|atom| Pattern::new(atom, true, fresh)).transpose()? })
    }

    pub(super) fn write_operand(&mut self, operand: &Operand) {
        match &operand.binder {
            Some(pattern) => pattern.write_atom(&mut self.text),
            None => _ = self.text.term(operand.term),
        }
    }

    /// Adds an operand's binder, if it has one, to the body that is being written.
    pub(super) fn write_binder(&mut self, operand: &Operand<'a>) {
        if let Some(pattern) = &operand.binder {
            pattern.write_literals(self.text.write(";"));
            self.tables.binders.push(operand.term);
        }
    }

    /// Writes the head of the next question's rule.
    fn ask_head(&mut self, kind: QuestionKind<'a>, operands: &[Operand], body: &[BodyElement], origin: Span) {
        self.text.format(format_args!("{INTERNAL}ask({}", self.tables.questions.len()));
        let is_ground = body.is_empty() && operands.iter().all(|operand| operand.term.is_single());
        self.tables.questions.push(QuestionRule { kind, is_ground, origin });
        for operand in operands {
            self.text.write(",");
            self.write_operand(operand);
        }
        self.text.write(")");
    }

    fn ask(&mut self, kind: QuestionKind<'a>, operands: &[Operand<'a>], body: &[BodyElement], origin: Span) {
        self.ask_head(kind, operands, body, origin);
        if !body.is_empty() || operands.iter().any(|operand| operand.binder.is_some()) {
            self.marked_body(origin, None, body);
        }
        operands.iter().for_each(|operand| self.write_binder(operand));
        self.text.write(". ");
    }

    /// A clause for `query` or `evidence`.
    pub(super) fn question(&mut self, head: Atom<'a>, body: &'a [BodyElement], span: Span) -> Result<()> {
        for (predicate, arguments) in head.pool() {
            if !is_question(predicate) {
                return Err(Error::new(format!("`{predicate}` is not a question")).at(span));
            }
            let (mut atom, mut negated) = (&arguments[0], false);
            while let TermKind::Unary(UnaryOperator::Not, inner) = &atom.kind {
                (atom, negated) = (inner, !negated);
            }
            let mut operands = vec![self.operand(atom, body, &mut 0)?];
            operands.extend(arguments.get(1).map(|term| Operand { term, binder: None }));
            let kind = if predicate.name == "query" {
                QuestionKind::Query { negated }
            } else {
                QuestionKind::Evidence { negated }
            };
            self.ask(kind, &operands, body, span);
        }
        // To a clingo program that reads it, `query/1` is a predicate like any other.
        if self.predicates.read.contains(head.predicate.name) {
            self.normal_rule(head.term, body, span);
        }
        Ok(())
    }

    pub(super) fn query_directive(&mut self, query: &'a Query, span: Span) -> Result<()> {
        let mut fresh = 0;
        let operands =
            query.atoms.iter().map(|atom| self.operand(atom, &[], &mut fresh)).collect::<Result<Vec<_>>>()?;
        self.ask(QuestionKind::Formulas(query), &operands, &[], span);
        Ok(())
    }

    pub(super) fn goal(&mut self, position: usize, Goal { span, timeless, .. }: Goal, atom: &'a Term) -> Result<()> {
        let (operands, kind) = ([self.operand(atom, &[], &mut 0)?], QuestionKind::Goal { position, timeless });
        let predicate = atom.atom(self.sources).predicate;
        match &operands[0].binder {
            Some(pattern) if timeless && self.predicates.is_fluent(predicate) => {
                let [fluent, now] = [&[][..], &["0"]].map(|time| general(&predicate.signed(), predicate.arity, time));
                self.write_once(format!("{INTERNAL}fluent({fluent}) :- {now}."));
                self.ask_head(kind, &operands, &[], span);
                pattern.write_atom(self.text.format(format_args!(" :- {INTERNAL}fluent(")));
                pattern.write_equations(self.text.write(")"));
                self.text.write(". ");
            }
            _ => self.ask(kind, &operands, &[], span),
        }
        Ok(())
    }
}
