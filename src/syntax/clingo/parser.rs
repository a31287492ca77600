//! A cursor over the tokens of one statement, its syntax errors, and the grammar of terms.

use smallvec::SmallVec;

use super::ast::{BinaryOperator, Term, TermKind, UnaryOperator};
use super::lexer::{self, Kind, Token};
use crate::base::error::{Error, Result};
use crate::base::source::{Sources, Span};

/// How deep a term may nest, counting brackets and operators. We and clingo walk terms on the stack.
const MOST_NESTING: u16 = 10_000;

/// Prolog's operators, and clingo's for them.
const PROLOG_OPERATORS: [(&str, &str); 4] = [("=<", "<="), ("\\=", "!="), (" is", "="), (" mod", "\\")];

pub struct Parser<'a> {
    pub sources: &'a Sources,
    /// The last one is [`Kind::End`].
    tokens: &'a [Token],
    position: usize,
    /// How many terms are open.
    nesting: u16,
}

pub fn missing_stop(after: Span) -> Error {
    Error::new("expected a full stop").at(Span { start: after.end, ..after }).help("every statement ends with `.`")
}

impl<'a> Parser<'a> {
    pub fn new(sources: &'a Sources, tokens: &'a [Token]) -> Self {
        Parser { sources, tokens, position: 0, nesting: 0 }
    }

    pub fn rest(&self) -> &'a [Token] {
        &self.tokens[self.position..]
    }

    pub fn peek(&self) -> Token {
        self.tokens[self.position]
    }

    /// The text of the next token.
    pub fn word(&self) -> &'a str {
        self.sources.text(self.peek().span)
    }

    /// Passes the next token, which must not be the end.
    pub fn advance(&mut self) -> Span {
        self.position += 1;
        self.tokens[self.position - 1].span
    }

    pub fn eat(&mut self, kind: Kind) -> bool {
        let found = self.peek().kind == kind;
        self.position += usize::from(found);
        found
    }

    pub fn expect(&mut self, kind: Kind, what: &str) -> Result<Span> {
        if self.peek().kind == kind { Ok(self.advance()) } else { Err(self.expected(what)) }
    }

    /// The span from the start of `first` to the end of the last token that was passed.
    pub fn since(&self, first: Span) -> Span {
        Span { end: self.tokens[self.position - 1].span.end, ..first }
    }

    /// One or more items with a separator between them.
    pub fn list<T>(&mut self, separator: Kind, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Box<[T]>> {
        let mut items = SmallVec::<[T; 4]>::new();
        loop {
            items.push(item(self)?);
            if !self.eat(separator) {
                return Ok(items.into_boxed_slice());
            }
        }
    }

    /// Where a line ends in a term and the next one does not continue it, a full stop is missing.
    pub fn missing_stop(&self) -> Option<Error> {
        let previous = self.tokens[..self.position].last()?;
        let gap = Span { start: previous.span.end, end: self.peek().span.start, ..previous.span };
        let ends_term = matches!(
            previous.kind,
            Kind::Name | Kind::Variable | Kind::Integer | Kind::Decimal | Kind::String | Kind::Close(b')' | b'}')
        );
        (ends_term && self.sources.text(gap).contains(['\n', '\r'])).then(|| missing_stop(previous.span))
    }

    /// The syntax error at the next token.
    pub fn expected(&self, what: &str) -> Error {
        if let Some(error) = self.missing_stop() {
            return error;
        }
        let span = self.peek().span;
        let found = match self.word() {
            "" => "end".to_owned(),
            long if long.len() > 40 => "text".to_owned(),
            word => format!("`{word}`"),
        };
        let error = Error::new(format!("syntax error: unexpected {found}")).label(span, format!("expected {what}"));
        let so_far = self.sources.text(Span { end: span.end, ..self.tokens[0].span });
        match PROLOG_OPERATORS.iter().find(|(written, _)| so_far.ends_with(written)) {
            Some((written, ours)) => error.help(format!("in clingo style, `{}` is written `{ours}`", written.trim())),
            None => error,
        }
    }

    pub fn starts_term(&self) -> bool {
        match self.peek().kind {
            Kind::Name | Kind::Variable | Kind::Anonymous | Kind::Integer | Kind::Decimal | Kind::String => true,
            Kind::Open(b'(') | Kind::Sign(b'-' | b'~' | b'|') => true,
            Kind::Keyword => matches!(self.word(), "#inf" | "#infimum" | "#sup" | "#supremum"),
            _ => false,
        }
    }

    pub fn term(&mut self) -> Result<Term> {
        self.operations(0)
    }

    /// A name with any arguments, and perhaps a strong negation.
    pub fn atom(&mut self) -> Result<Term> {
        let first = self.peek().span;
        let negated = self.eat(Kind::Sign(b'-'));
        if self.peek().kind != Kind::Name {
            return Err(self.expected("an atom"));
        }
        let function = self.function()?;
        if negated { self.node(TermKind::Unary(UnaryOperator::Minus, Box::new(function)), first) } else { Ok(function) }
    }

    /// A term whose operators bind at least as tightly as `least`, by precedence climbing.
    fn operations(&mut self, least: u8) -> Result<Term> {
        let first = self.peek().span;
        if self.nesting == MOST_NESTING {
            return Err(too_deep(first));
        }
        self.nesting += 1;
        let mut left = self.operand()?;
        while let Some((operator, binding)) = infix(self.peek().kind).filter(|&(_, binding)| binding >= least) {
            self.advance();
            // Only `**` groups to the right.
            let right = self.operations(binding + u8::from(operator != BinaryOperator::Power))?;
            left = self.node(TermKind::Binary(operator, Box::new([left, right])), first)?;
        }
        self.nesting -= 1;
        Ok(left)
    }

    fn operand(&mut self) -> Result<Term> {
        let Token { kind, span } = self.peek();
        let kind = match kind {
            Kind::Name => return self.function(),
            Kind::Open(b'(') => return self.bracketed(),
            Kind::Sign(b'|') => return self.absolute(),
            Kind::Sign(b'-') => return self.prefixed(UnaryOperator::Minus),
            Kind::Sign(b'~') => return self.prefixed(UnaryOperator::Complement),
            Kind::Integer => integer(self.word(), span)?,
            Kind::Decimal => TermKind::Decimal,
            Kind::String => TermKind::String,
            Kind::Variable => TermKind::Variable,
            Kind::Anonymous => TermKind::Anonymous,
            Kind::Keyword if matches!(self.word(), "#inf" | "#infimum") => TermKind::Infimum,
            Kind::Keyword if matches!(self.word(), "#sup" | "#supremum") => TermKind::Supremum,
            _ => return Err(self.expected("a term")),
        };
        self.advance();
        Ok(Term { kind, span, depth: 0 })
    }

    /// As in clingo, a prefix operator binds more tightly than any other: `-2**2` is 4.
    fn prefixed(&mut self, operator: UnaryOperator) -> Result<Term> {
        let first = self.advance();
        let operand = self.operations(u8::MAX)?;
        self.node(TermKind::Unary(operator, Box::new(operand)), first)
    }

    fn absolute(&mut self) -> Result<Term> {
        let first = self.advance();
        let pool = self.list(Kind::Semicolon, Self::term)?;
        self.expect(Kind::Sign(b'|'), "`|`")?;
        let operand = self.pool(pool, first)?;
        self.node(TermKind::Unary(UnaryOperator::Absolute, Box::new(operand)), first)
    }

    fn function(&mut self) -> Result<Term> {
        let name = self.advance();
        if !self.eat(Kind::Open(b'(')) {
            return Ok(Term { kind: TermKind::Constant, span: name, depth: 0 });
        }
        let (name_length, arguments) = (name.end - name.start, self.arguments()?);
        let kind = if self.eat(Kind::Semicolon) {
            let others = self.list(Kind::Semicolon, Self::arguments)?;
            TermKind::PooledFunction { name_length, pool: [arguments].into_iter().chain(others).collect() }
        } else {
            TermKind::Function { name_length, arguments }
        };
        self.expect(Kind::Close(b')'), "`,`, `;` or `)`")?;
        self.node(kind, name)
    }

    fn ends_arguments(&self) -> bool {
        matches!(self.peek().kind, Kind::Semicolon | Kind::Close(b')'))
    }

    fn arguments(&mut self) -> Result<Box<[Term]>> {
        if self.ends_arguments() { Ok(Box::default()) } else { self.list(Kind::Comma, Self::argument) }
    }

    fn argument(&mut self) -> Result<Term> {
        let mut nots = Vec::new();
        while self.peek().kind == Kind::Not {
            nots.push(self.advance());
        }
        let term = self.term()?;
        nots.into_iter()
            .rev()
            .try_fold(term, |term, not| self.node(TermKind::Unary(UnaryOperator::Not, Box::new(term)), not))
    }

    fn bracketed(&mut self) -> Result<Term> {
        let first = self.advance();
        let pool = self.list(Kind::Semicolon, Self::tuple)?;
        self.expect(Kind::Close(b')'), "`,`, `;` or `)`")?;
        let mut term = self.pool(pool, first)?;
        if let TermKind::Tuple(_) = term.kind {
            term.span = self.since(first);
        }
        Ok(term)
    }

    /// One part of a pool in brackets. It is a tuple, unless it is one term without a comma.
    fn tuple(&mut self) -> Result<Term> {
        let (first, mut terms) = (self.tokens[self.position - 1].span, Vec::new());
        let mut has_comma = self.eat(Kind::Comma);
        while !self.ends_arguments() && has_comma != terms.is_empty() {
            terms.push(self.term()?);
            has_comma = self.eat(Kind::Comma);
        }
        if terms.len() == 1 && !has_comma {
            Ok(terms.remove(0))
        } else {
            self.node(TermKind::Tuple(terms.into()), first)
        }
    }

    fn pool(&self, parts: Box<[Term]>, first: Span) -> Result<Term> {
        if parts.len() == 1 { Ok(parts.into_vec().remove(0)) } else { self.node(TermKind::Pool(parts), first) }
    }

    /// The term that starts at `first` and has just ended.
    fn node(&self, kind: TermKind, first: Span) -> Result<Term> {
        let mut term = Term { kind, span: self.since(first), depth: 0 };
        term.depth = term.children().map(|child| child.depth + 1).max().unwrap_or(0);
        if term.depth > MOST_NESTING { Err(too_deep(first)) } else { Ok(term) }
    }
}

/// An operator, and how tightly it binds.
fn infix(kind: Kind) -> Option<(BinaryOperator, u8)> {
    Some(match kind {
        Kind::Dots => (BinaryOperator::Interval, 0),
        Kind::Sign(b'^') => (BinaryOperator::Xor, 1),
        Kind::Sign(b'?') => (BinaryOperator::Or, 2),
        Kind::Sign(b'&') => (BinaryOperator::And, 3),
        Kind::Sign(b'+') => (BinaryOperator::Add, 4),
        Kind::Sign(b'-') => (BinaryOperator::Subtract, 4),
        Kind::Sign(b'*') => (BinaryOperator::Multiply, 5),
        Kind::Sign(b'/') => (BinaryOperator::Divide, 5),
        Kind::Sign(b'\\') => (BinaryOperator::Remainder, 5),
        Kind::Power => (BinaryOperator::Power, 6),
        _ => return None,
    })
}

fn integer(text: &str, span: Span) -> Result<TermKind> {
    let (digits, radix) = lexer::radix(text);
    if !digits.chars().all(|digit| digit.is_digit(radix)) {
        return Err(Error::new(format!("`{text}` is not a number in base {radix}")).at(span));
    }
    Ok(i32::from_str_radix(digits, radix).map_or(TermKind::BigInteger, TermKind::Integer))
}

fn too_deep(at: Span) -> Error {
    Error::limit(format!("this term nests deeper than the limit of {MOST_NESTING}")).at(at)
}
