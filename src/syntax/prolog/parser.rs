//! From tokens to terms, by operator-precedence parsing.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::AGGREGATE;
use super::lexer::{Lexer, Token};
use crate::base::error::{Error, Result};
use crate::base::source::Span;
use crate::base::term::operator::{self, CLAUSE, CONJUNCTION, Operator, continues_name};
use crate::base::term::{DEEPEST, Number, TermId, Terms};

/// What ends a term besides a closing bracket.
#[derive(Clone, Copy, PartialEq)]
enum Context {
    Free,
    /// `,` and `|` do.
    Argument,
}

/// A term, where it starts, and the priority of its outermost operator.
#[derive(Clone, Copy)]
struct Operand {
    term: TermId,
    start: u32,
    priority: u16,
}

pub struct Parser<'a> {
    lexer: Lexer<'a>,
    token: Token<'a>,
    span: Span,
    /// The span of the token before.
    previous: Span,
    named: FxHashMap<&'a str, TermId>,
    variables: u32,
    depth: u32,
    places: Option<Vec<(TermId, Span)>>,
}

impl<'a> Parser<'a> {
    pub fn new(text: &'a str, within: Span) -> Result<Parser<'a>> {
        let mut lexer = Lexer::new(text, within);
        let (token, span) = lexer.token()?;
        Ok(Parser {
            lexer,
            token,
            span,
            previous: span,
            named: FxHashMap::default(),
            variables: 0,
            depth: 0,
            places: None,
        })
    }

    pub fn clause(&mut self, terms: &mut Terms) -> Result<Option<(TermId, Span)>> {
        if self.token == Token::End {
            return Ok(None);
        }
        if std::mem::take(&mut self.variables) > 0 {
            self.named = FxHashMap::default();
        }
        let start = self.span.start;
        let term = self.term(terms, CLAUSE, Context::Free)?;
        let span = self.since(start);
        if self.token != Token::Stop {
            return Err(self.unfinished());
        }
        self.advance()?;
        Ok(Some((term, span)))
    }

    /// The one term that the text holds.
    pub fn whole(&mut self, terms: &mut Terms) -> Result<TermId> {
        let term = self.term(terms, CLAUSE, Context::Free)?;
        if self.token == Token::End { Ok(term) } else { Err(self.expected("an operator")) }
    }

    /// Every term in the text, with its place.
    pub fn places(mut self, terms: &mut Terms) -> Vec<(TermId, Span)> {
        self.places = Some(Vec::new());
        self.whole(terms).ok().and(self.places).unwrap_or_default()
    }

    fn advance(&mut self) -> Result<Token<'a>> {
        let (token, span) = self.lexer.token()?;
        self.previous = std::mem::replace(&mut self.span, span);
        Ok(std::mem::replace(&mut self.token, token))
    }

    fn eat(&mut self, mark: u8) -> Result<bool> {
        let found = matches!(self.token, Token::Mark(next) if next == mark);
        if found {
            self.advance()?;
        }
        Ok(found)
    }

    fn since(&self, start: u32) -> Span {
        Span { start, ..self.previous }
    }

    /// Checks the depth of a term that ends at the previous token, and records its position.
    fn made(&mut self, terms: &Terms, term: TermId, start: u32, priority: u16) -> Result<Operand> {
        if terms.depth(term) > DEEPEST {
            return Err(self.too_deep());
        }
        let span = self.since(start);
        if let Some(places) = &mut self.places {
            places.push((term, span));
        }
        Ok(Operand { term, start, priority })
    }

    /// Operators wait on a stack of their own, since a clause may have a million goals.
    fn term(&mut self, terms: &mut Terms, highest: u16, context: Context) -> Result<TermId> {
        self.depth += 1;
        if self.depth > DEEPEST {
            return Err(self.too_deep());
        }
        let mut waiting: Vec<(Operand, &str, Operator)> = Vec::new();
        let mut right = self.operand(terms, highest, context)?;
        loop {
            let next = self.infix(context).filter(|(_, operator)| operator.priority <= highest);
            while let Some((left, name, operator)) =
                waiting.pop_if(|(_, _, before)| next.is_none_or(|(_, next)| next.priority > before.right))
            {
                let term = terms.compound(name, &[left.term, right.term]);
                right = self.made(terms, term, left.start, operator.priority)?;
            }
            let Some((name, operator)) = next else { break };
            if right.priority > operator.left {
                return Err(self.clash(name));
            }
            self.advance()?;
            waiting.push((right, name, operator));
            right = self.operand(terms, operator.right, context)?;
        }
        self.depth -= 1;
        Ok(right.term)
    }

    fn infix(&self, context: Context) -> Option<(&'a str, Operator)> {
        let name = match self.token {
            Token::Name(name) => name,
            Token::Mark(b',') if context == Context::Free => ",",
            Token::Mark(b'|') if context == Context::Free => ";",
            _ => return None,
        };
        Some((name, operator::infix(name)?))
    }

    fn operand(&mut self, terms: &mut Terms, highest: u16, context: Context) -> Result<Operand> {
        let opening = self.span;
        if matches!(self.token, Token::Stop | Token::End | Token::Mark(b')' | b']' | b',' | b'|')) {
            return Err(self.expected("a term"));
        }
        let term = match self.advance()? {
            Token::Number(number) => terms.number(number),
            Token::Text(text) => terms.string(&text),
            Token::Variable(name) => self.variable(terms, name)?,
            Token::Quoted(name) => self.compound(terms, &name)?,
            Token::Name(name) => match operator::prefix(name).filter(|_| self.starts_operand(name)) {
                Some(operator) => self.prefixed(terms, name, operator.right.min(highest), context)?,
                None => self.compound(terms, name)?,
            },
            Token::Mark(b'[') => self.list(terms)?,
            _ => {
                let term = self.term(terms, CLAUSE, Context::Free)?;
                self.close(b')', opening, "an operator or `)`")?;
                term
            }
        };
        self.made(terms, term, opening.start, 0)
    }

    fn variable(&mut self, terms: &mut Terms, name: &'a str) -> Result<TermId> {
        if self.opens_arguments() {
            let error = Error::new(format!("`{name}` is a variable, so it cannot take arguments")).at(self.previous);
            return Err(error.help(format!("start a name with a small letter, or quote it: `'{name}'`")));
        }
        let mut fresh = || {
            self.variables += 1;
            terms.variable(self.variables - 1)
        };
        Ok(if name == "_" { fresh() } else { *self.named.entry(name).or_insert_with(fresh) })
    }

    fn opens_arguments(&self) -> bool {
        matches!(self.token, Token::Mark(b'(')) && self.span.start == self.previous.end
    }

    /// Whether a prefix operator before this token applies to something. Otherwise it is a plain name, as in `table-3`.
    fn starts_operand(&self, prefix: &str) -> bool {
        match self.token {
            Token::Name(name) if let Some(infix) = operator::infix(name) => {
                let (is_word, is_connective) = (prefix.starts_with(char::is_alphabetic), infix.priority >= CONJUNCTION);
                !is_word && !is_connective && (operator::prefix(name).is_some() || self.lexer.rest().starts_with('('))
            }
            Token::Mark(b'(') => !self.opens_arguments() || prefix == ":-",
            Token::Mark(mark) => mark == b'[',
            Token::Stop | Token::End => false,
            _ => true,
        }
    }

    fn prefixed(&mut self, terms: &mut Terms, name: &str, highest: u16, context: Context) -> Result<TermId> {
        let is_literal = matches!(self.token, Token::Number(_));
        let operand = self.term(terms, highest, context)?;
        Ok(match terms.value(operand).filter(|_| is_literal && name == "-") {
            Some(number) => terms.number(negated(&number)),
            None => terms.compound(name, &[operand]),
        })
    }

    fn compound(&mut self, terms: &mut Terms, name: &str) -> Result<TermId> {
        let functor = terms.constant(name);
        if self.opens_aggregate() {
            self.advance()?;
            let variable = self.operand(terms, 0, Context::Argument)?.term;
            self.advance()?;
            return Ok(terms.compound(AGGREGATE, &[functor, variable]));
        }
        if !self.opens_arguments() {
            return Ok(functor);
        }
        let opening = self.span;
        self.advance()?;
        let arguments = self.arguments(terms)?;
        self.close(b')', opening, "an operator, `,` or `)`")?;
        Ok(terms.apply(functor, &arguments))
    }

    /// Whether the text goes on as in `avg<X>)`.
    fn opens_aggregate(&self) -> bool {
        matches!(self.token, Token::Name("<")) && {
            let after = self.lexer.rest().trim_start().trim_start_matches(continues_name).trim_start();
            after.strip_prefix('>').is_some_and(|rest| rest.trim_start().starts_with([',', ')']))
        }
    }

    fn arguments(&mut self, terms: &mut Terms) -> Result<SmallVec<[TermId; 4]>> {
        let mut arguments = SmallVec::new();
        loop {
            arguments.push(self.term(terms, CLAUSE, Context::Argument)?);
            if !self.eat(b',')? {
                return Ok(arguments);
            }
        }
    }

    fn list(&mut self, terms: &mut Terms) -> Result<TermId> {
        let opening = self.previous;
        if self.eat(b']')? {
            return Ok(Terms::NIL);
        }
        let items = self.arguments(terms)?;
        let tail = if self.eat(b'|')? { self.term(terms, CLAUSE, Context::Argument)? } else { Terms::NIL };
        self.close(b']', opening, "an operator, `,`, `|` or `]`")?;
        Ok(terms.list(&items, tail))
    }

    fn close(&mut self, mark: u8, opening: Span, expected: &str) -> Result<()> {
        if self.eat(mark)? { Ok(()) } else { Err(self.expected(expected).label(opening, "opened here")) }
    }

    fn expected(&self, what: &str) -> Error {
        let (found, place) = match self.token {
            Token::End => ("the end of the text".to_owned(), self.previous),
            Token::Stop => ("a full stop".to_owned(), self.span),
            _ => (format!("`{}`", self.lexer.text(self.span.start, self.span.end)), self.span),
        };
        let error = Error::new(format!("expected {what}, found {found}")).at(place);
        match self.token {
            _ if matches!(self.lexer.text(self.previous.start, self.previous.end), "#" | "//")
                && self.previous != self.span =>
            {
                error.help("a comment starts with `%`")
            }
            Token::Name("<=") => error.help("write `=<`"),
            Token::Name("!=") => error.help("write `\\=` for terms, or `=\\=` for numbers"),
            Token::Name("..") => error.help("for a range, write `between(Low, High, X)`"),
            Token::Mark(b'(') if self.span.start > self.previous.end => {
                error.help("no space may stand between a name and its arguments")
            }
            _ => error,
        }
    }

    /// The error for a token that can neither continue a clause nor end it.
    fn unfinished(&self) -> Error {
        if self.token != Token::End && !self.lexer.text(self.previous.end, self.span.start).contains('\n') {
            return self.expected("an operator, `,` or a full stop");
        }
        let error = Error::new("this clause has no full stop").label(self.previous, "expected `.` after this");
        if self.token == Token::End {
            error
        } else {
            error.label(self.span, "or `,` before this, if the clause goes on")
        }
    }

    fn clash(&self, name: &str) -> Error {
        let error = Error::new(format!("this `{name}` needs brackets, since it follows an operator of its own rank"));
        let error = error.at(self.span);
        if matches!(name, ":-" | "<-" | "::") { error.help("is a full stop missing before it?") } else { error }
    }

    fn too_deep(&self) -> Error {
        Error::limit(format!("this term is nested deeper than the limit of {DEEPEST}")).at(self.previous)
    }
}

/// A number as it is written has no sign, so its negation cannot overflow.
fn negated(number: &Number) -> Number {
    match number {
        Number::Integer(value) => Number::Integer(-value),
        Number::BigInteger(value) => Number::whole(-&**value),
        Number::Decimal(value) => Number::Decimal(-value),
        Number::BigDecimal(value) => Number::decimal(-&**value),
        Number::Float(value) => Number::Float(-value),
    }
}
