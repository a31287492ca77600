//! Queries, evidence and the atoms of options. Each becomes a rule whose instances list the atoms it asks about.
//!
//! ```text
//! #query(a(X) | b).    becomes    ask(2, a(X), b) :- a(X).
//! ```

use super::super::atom::{self, Atom};
use super::super::text::OURS;
use super::super::token::{self, Kind, Token};
use super::pattern::Pattern;
use super::{Rewriter, general, tokens};
use crate::base::error::{Error, Result};
use crate::base::formula::Formula;
use crate::base::source::Span;
use crate::ground::request::Goal;
use crate::syntax::formula;

pub struct Question {
    pub asked: Asked,
    pub origin: Span,
}

pub enum Asked {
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
    /// `#query`: the text and the formula of the query, then those of any condition. An instance lists their atoms.
    Formulas {
        parts: Vec<(Span, Formula<Span>)>,
        ground: bool,
    },
}

/// A term in a head, and the literal that binds its variables where the body does not.
pub struct Operand<'a> {
    tokens: &'a [Token],
    pub binder: Option<Pattern<'a>>,
}

impl<'a> Rewriter<'a> {
    pub(super) fn operand<'t>(&self, tokens: &'t [Token], body: &[Token], fresh: &mut usize) -> Result<Operand<'t>>
    where
        'a: 't,
    {
        let bound: Vec<Token> = atom::elements(body).into_iter().flat_map(atom::global_variables).collect();
        let same = |one: &Token, other: &Token| self.sources.text(one.span) == self.sources.text(other.span);
        let is_free = |token: &Token| match token.kind {
            Kind::Variable => !bound.iter().any(|variable| same(variable, token)),
            kind => kind == Kind::Anonymous,
        };
        let atom = Atom::read(self.sources, tokens).filter(|_| tokens.iter().any(is_free));
        Ok(Operand { tokens, binder: atom.map(|atom| Pattern::new(atom, true, fresh)).transpose()? })
    }

    pub(super) fn write_operand(&mut self, operand: &Operand) -> Result<()> {
        match &operand.binder {
            Some(pattern) => pattern.write_atom(&mut self.text),
            None => self.text.copy(operand.tokens).map(drop),
        }
    }

    /// Writes the head of the next question's rule.
    fn ask_head(&mut self, asked: Asked, operands: &[Operand], origin: Span) -> Result<()> {
        self.text.stand_for(origin).format(format_args!("{OURS}ask({}", self.key.questions.len()));
        self.key.questions.push(Question { asked, origin });
        for operand in operands {
            self.text.write(",");
            self.write_operand(operand)?;
        }
        self.text.stand_for(origin).write(")");
        Ok(())
    }

    fn ask(&mut self, asked: Asked, operands: &[Operand], body: &[Token], origin: Span) -> Result<()> {
        self.ask_head(asked, operands, origin)?;
        if !body.is_empty() || operands.iter().any(|operand| operand.binder.is_some()) {
            let mark = self.mark(origin, None);
            self.body(mark, body)?;
        }
        for pattern in operands.iter().filter_map(|operand| operand.binder.as_ref()) {
            pattern.write_literals(self.text.write(";"))?;
        }
        self.text.stand_for(origin).write(". ");
        Ok(())
    }

    pub(super) fn question(&mut self, head: Atom<'a>, body: &'a [Token], span: Span) -> Result<()> {
        let is_query = head.predicate.name == "query";
        for (predicate, arguments) in head.pool() {
            if !super::is_question(predicate) {
                return Err(Error::new(format!("`{predicate}` is not a question")).at(span));
            }
            let (literal, value) = token::cut(arguments, Kind::Comma).map_or((arguments, None), |(a, b)| (a, Some(b)));
            let nots = literal.iter().take_while(|token| token.kind == Kind::Not).count();
            let mut operands = vec![self.operand(&literal[nots..], body, &mut 0)?];
            operands.extend(value.map(|tokens| Operand { tokens, binder: None }));
            let negated = nots % 2 == 1;
            self.ask(
                if is_query { Asked::Query { negated } } else { Asked::Evidence { negated } },
                &operands,
                body,
                span,
            )?;
        }
        // To a clingo program that reads it, `query/1` is a predicate like any other.
        if self.survey.read.contains(head.predicate.name) {
            self.clause(head.tokens, Some(head), body, span)
        } else {
            Ok(())
        }
    }

    pub(super) fn query_directive(&mut self, inside: &[Token], span: Span) -> Result<()> {
        if inside.is_empty() {
            return Err(Error::new("expected a query, as in `#query(a | b).`").at(span));
        }
        let is_undef = |pair: &&[Token]| self.sources.text(pair[0].span) == "undef" && pair[1].kind == Kind::Name;
        if let Some(pair) = inside.windows(2).find(is_undef) {
            let error = Error::new("`undef` is not supported").at(pair[0].span);
            return Err(
                error.note("it belongs to three-valued semantics; in a stable model every atom is true or false")
            );
        }
        let (query, given) = formula::conditional(self.sources, token::extent(inside))?;
        let read = |part| Ok((part, formula::propositional(self.sources, part)?));
        let parts = [query].into_iter().chain(given).map(read).collect::<Result<Vec<_>>>()?;
        let atoms = parts.iter().flat_map(|(_, formula)| formula.atoms()).map(|&atom| self.atom_tokens(atom));
        let (atoms, mut fresh) = (atoms.collect::<Result<Vec<_>>>()?, 0);
        let operands = atoms.iter().map(|atom| self.operand(atom, &[], &mut fresh)).collect::<Result<Vec<_>>>()?;
        let ground = !atom::has_variables(inside) && !atom::is_plural(inside);
        self.ask(Asked::Formulas { parts, ground }, &operands, &[], span)
    }

    pub(super) fn goal(&mut self, position: usize, Goal { span, timeless }: Goal) -> Result<()> {
        let tokens = self.atom_tokens(span)?;
        let (operands, asked) = ([self.operand(&tokens, &[], &mut 0)?], Asked::Goal { position, timeless });
        let predicate = Atom::read(self.sources, &tokens).expect("it was read as an atom").predicate;
        match &operands[0].binder {
            Some(pattern) if timeless && self.survey.declares(true, predicate) => {
                let (fluent, now) = (general(&predicate.signed(), predicate.arity, &[]), &["0"]);
                let now = general(&predicate.signed(), predicate.arity, now);
                self.once(format!("{OURS}fluent({fluent}) :- {now}."), span);
                self.ask_head(asked, &operands, span)?;
                pattern.write_atom(self.text.format(format_args!(" :- {OURS}fluent(")))?;
                pattern.write_equations(self.text.write(")"))?;
                self.text.write(". ");
                Ok(())
            }
            _ => self.ask(asked, &operands, &[], span),
        }
    }

    fn atom_tokens(&self, span: Span) -> Result<Vec<Token>> {
        let tokens = tokens(self.sources, span)?;
        if Atom::read(self.sources, &tokens).is_none() || token::has(&tokens, Kind::Stop) {
            return Err(Error::new(format!("expected an atom, found `{}`", self.sources.text(span))).at(span));
        }
        Ok(tokens)
    }
}
