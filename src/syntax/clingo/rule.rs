//! The grammar of rules: literals, aggregates, bodies and heads. It follows clingo's `nongroundgrammar.yy`.

use super::ast::{
    Aggregate, AggregateElement, BodyElement, Conditional, Guard, Head, Label, Literal, LiteralKind, StatementKind,
    Term,
};
use super::lexer::Kind;
use super::parser::Parser;
use crate::base::error::{Error, Result};
use crate::base::source::Span;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Side {
    Head,
    Body,
}

/// What the first tokens of a literal or an aggregate turn out to be.
enum Start {
    Literal(Literal),
    /// The next token starts its function or its braces.
    Aggregate {
        nots: u8,
        left: Option<Guard>,
    },
}

impl Parser<'_> {
    /// A fact, a rule or a constraint, with its full stop.
    pub fn rule(&mut self) -> Result<StatementKind> {
        let mut head_kinds = self.rest().iter().map(|token| token.kind).take_while(|&kind| kind != Kind::If);
        let head = if head_kinds.clone().any(|kind| kind == Kind::Labels) {
            self.annotated_disjunction()?
        } else if self.peek().kind == Kind::Open(b'(') && head_kinds.any(|kind| kind == Kind::Open(b'[')) {
            let span = self.rest().iter().map(|token| token.span).reduce(|first, last| Span { end: last.end, ..first });
            let malformed = Error::new("a statistical statement has the form `(Atom | Body)[Lower,Upper].`");
            return self.statistical().map_err(|_| span.into_iter().fold(malformed, Error::at));
        } else {
            self.head()?
        };
        if !self.eat(Kind::If) {
            self.expect(Kind::Stop, "`:-` or `.`")?;
            return Ok(StatementKind::Rule { head, body: Box::default() });
        }
        let label = self.rest().iter().find(|token| token.kind == Kind::Labels);
        let body = self.body_and_stop().map_err(|error| match label {
            Some(label) => self.missing_stop().unwrap_or(Error::new("a label can stand only in a head").at(label.span)),
            None => error,
        })?;
        Ok(StatementKind::Rule { head, body })
    }

    pub fn body_and_stop(&mut self) -> Result<Box<[BodyElement]>> {
        let body = if self.peek().kind == Kind::Stop { Box::default() } else { self.body()? };
        self.expect(Kind::Stop, "`,` or `.`")?;
        Ok(body)
    }

    /// `,` and `;` both mean "and", but a condition runs on over commas.
    fn body(&mut self) -> Result<Box<[BodyElement]>> {
        let mut body = Vec::new();
        loop {
            let first = self.peek().span;
            body.push(match self.start()? {
                Start::Literal(literal) => BodyElement::Literal(Conditional { literal, condition: self.condition()? }),
                Start::Aggregate { nots, left } => {
                    BodyElement::Aggregate { nots, aggregate: self.aggregate(Side::Body, left, first)? }
                }
            });
            if !self.eat(Kind::Comma) && !self.eat(Kind::Semicolon) {
                return Ok(body.into());
            }
        }
    }

    fn head(&mut self) -> Result<Head> {
        let first = self.peek();
        if first.kind == Kind::If {
            return Ok(Head::Disjunction(Box::default()));
        }
        let mut literal = match self.start()? {
            Start::Aggregate { nots: 0, left } => {
                return Ok(Head::Aggregate(self.aggregate(Side::Head, left, first.span)?));
            }
            Start::Aggregate { .. } => return Err(self.expected("a literal")),
            Start::Literal(Literal { nots: 0, kind: LiteralKind::Atom(atom) })
                if matches!(self.peek().kind, Kind::If | Kind::Stop) =>
            {
                return Ok(Head::Atom(atom));
            }
            Start::Literal(literal) => literal,
        };
        let mut literals = Vec::new();
        loop {
            literals.push(Conditional { literal, condition: self.condition()? });
            if ![Kind::Semicolon, Kind::Sign(b'|'), Kind::Comma].into_iter().any(|separator| self.eat(separator)) {
                return Ok(Head::Disjunction(literals.into()));
            }
            literal = self.literal()?;
        }
    }

    fn start(&mut self) -> Result<Start> {
        let nots = u8::from(self.eat(Kind::Not)) + u8::from(self.eat(Kind::Not));
        let literal = |kind| Ok(Start::Literal(Literal { nots, kind }));
        if self.starts_aggregate() {
            return Ok(Start::Aggregate { nots, left: None });
        }
        if self.starts_boolean() {
            return literal(LiteralKind::Boolean(self.sources.text(self.advance()) == "#true"));
        }
        if !self.starts_term() {
            return Err(self.expected("a literal"));
        }
        let term = self.term()?;
        let mut relation = self.relation();
        if self.starts_aggregate() {
            return Ok(Start::Aggregate { nots, left: Some(Guard { relation, term }) });
        }
        let mut guards = Vec::new();
        while relation.is_some() {
            guards.push(Guard { relation, term: self.term()? });
            relation = self.relation();
        }
        match () {
            _ if !guards.is_empty() => literal(LiteralKind::Comparison(term, guards.into())),
            _ if term.as_atom(self.sources).is_some() => literal(LiteralKind::Atom(term)),
            _ => Err(self.expected("a comparison or an aggregate")),
        }
    }

    fn relation(&mut self) -> Option<Span> {
        (self.peek().kind == Kind::Relation).then(|| self.advance())
    }

    fn starts_boolean(&self) -> bool {
        self.peek().kind == Kind::Keyword && matches!(self.word(), "#true" | "#false")
    }

    fn starts_aggregate(&self) -> bool {
        match self.peek().kind {
            Kind::Keyword => matches!(self.word(), "#count" | "#sum" | "#sum+" | "#min" | "#max"),
            kind => kind == Kind::Open(b'{'),
        }
    }

    fn literal(&mut self) -> Result<Literal> {
        match self.start()? {
            Start::Literal(literal) => Ok(literal),
            Start::Aggregate { .. } => Err(self.expected("a literal")),
        }
    }

    /// The literals after a `:`, if one follows. They may be none.
    fn condition(&mut self) -> Result<Option<Box<[Literal]>>> {
        if !self.eat(Kind::Colon) {
            return Ok(None);
        }
        let is_empty = matches!(self.peek().kind, Kind::Semicolon | Kind::Close(_) | Kind::If | Kind::Stop);
        Ok(Some(if is_empty { Box::default() } else { self.list(Kind::Comma, Self::literal)? }))
    }

    fn aggregate(&mut self, side: Side, left: Option<Guard>, first: Span) -> Result<Box<Aggregate>> {
        let function = (self.peek().kind == Kind::Keyword).then(|| self.advance());
        self.expect(Kind::Open(b'{'), "`{`")?;
        let mut elements = Vec::new();
        if !self.eat(Kind::Close(b'}')) {
            elements = self.list(Kind::Semicolon, |parser| parser.aggregate_element(side, function.is_some()))?.into();
            self.expect(Kind::Close(b'}'), "`;` or `}`")?;
        }
        let relation = self.relation();
        let right =
            if relation.is_some() || self.starts_term() { Some(Guard { relation, term: self.term()? }) } else { None };
        Ok(Box::new(Aggregate { function, left, right, elements, span: self.since(first) }))
    }

    fn aggregate_element(&mut self, side: Side, has_function: bool) -> Result<AggregateElement> {
        let has_tuple = has_function && self.peek().kind != Kind::Colon;
        let tuple = if has_tuple { self.list(Kind::Comma, Self::term)? } else { Box::default() };
        if has_function && side == Side::Head {
            self.expect(Kind::Colon, "`:`")?;
        }
        let literal = if has_function && side == Side::Body { None } else { Some(self.literal()?) };
        Ok(AggregateElement { tuple, literal, condition: self.condition()?.unwrap_or_default() })
    }

    fn annotated_disjunction(&mut self) -> Result<Head> {
        let exhaustive = self.word() == "exactly_one" && self.rest()[1].kind == Kind::Open(b'(');
        if exhaustive {
            self.advance();
            self.advance();
        }
        let alternatives = self.list(Kind::Semicolon, Self::alternative)?;
        if exhaustive {
            self.expect(Kind::Close(b')'), "`;` or `)`")?;
        }
        Ok(Head::Annotated { alternatives, exhaustive })
    }

    fn alternative(&mut self) -> Result<(Label, Term)> {
        let first = self.peek();
        if first.kind == Kind::Labels {
            return Err(Error::new("expected a probability before `::`").at(first.span));
        }
        let starts_label = self.starts_term() || first.kind == Kind::Open(b'[');
        let label = if starts_label { Some(self.label()?) } else { None };
        let Some(label) = label.filter(|_| self.eat(Kind::Labels)) else {
            let error = Error::new("expected a head of the form `0.3::atom`").at(first.span);
            let error = error.note("each head of a probabilistic clause has a label, and none stands in braces");
            return Err(self.missing_stop().unwrap_or(error));
        };
        let starts_atom = matches!(self.peek().kind, Kind::Name | Kind::Sign(b'-'));
        let atom = if starts_atom { Some(self.atom()?) } else { None };
        let ends = matches!(self.peek().kind, Kind::Semicolon | Kind::Close(_) | Kind::If | Kind::Stop);
        match atom.filter(|atom| ends && atom.atom(self.sources).is_uniform()) {
            Some(atom) => Ok((label, atom)),
            None => Err(self
                .missing_stop()
                .unwrap_or(Error::new("expected one atom after `::`").at(self.since(first.span)))),
        }
    }

    fn label(&mut self) -> Result<Label> {
        let first = self.peek().span;
        let is_interval = self.eat(Kind::Open(b'['));
        let (low, mut high) = (self.term()?, None);
        if is_interval {
            self.expect(Kind::Comma, "`,`")?;
            high = Some(Box::new(self.term()?));
            self.expect(Kind::Close(b']'), "`]`")?;
        }
        Ok(Label { low, high, span: self.since(first) })
    }

    fn statistical(&mut self) -> Result<StatementKind> {
        self.advance();
        let conclusion = self.atom()?;
        self.expect(Kind::Sign(b'|'), "`|`")?;
        // The premise also serves as the condition of an aggregate, so it has only literals.
        let premise = self.list(Kind::Comma, Self::literal)?;
        let body =
            premise.into_iter().map(|literal| BodyElement::Literal(Conditional { literal, condition: None })).collect();
        self.expect(Kind::Close(b')'), "`)`")?;
        if self.peek().kind != Kind::Open(b'[') {
            return Err(self.expected("`[`"));
        }
        let head = Head::Statistical(Box::new((conclusion, self.label()?)));
        self.expect(Kind::Stop, "`.`")?;
        Ok(StatementKind::Rule { head, body })
    }
}
