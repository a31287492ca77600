//! The parser's place in the tokens, and the pieces that blocks and expressions share.

use super::lexer::{Lexer, Token};
use super::tree::Name;
use crate::base::error::{Error, Result};
use crate::base::source::{SourceId, Span};

pub struct Parser<'a> {
    text: &'a str,
    lexer: Lexer<'a>,
    pub token: Token<'a>,
    pub span: Span,
    /// Where the token before this one ends.
    end: u32,
    /// How many expressions enclose the one that is being read.
    pub depth: usize,
}

impl<'a> Parser<'a> {
    pub fn new(text: &'a str, source: SourceId) -> Result<Parser<'a>> {
        let mut lexer = Lexer::new(text, source);
        let (token, span) = lexer.token()?;
        Ok(Parser { text, lexer, token, span, end: 0, depth: 0 })
    }

    pub fn advance(&mut self) -> Result<()> {
        self.end = self.span.end;
        (self.token, self.span) = self.lexer.token()?;
        Ok(())
    }

    /// From the start of a span to the last token that was read.
    pub fn since(&self, start: Span) -> Span {
        Span { end: self.end, ..start }
    }

    /// Whether the token is this keyword or symbol.
    pub fn is_at(&self, text: &str) -> bool {
        matches!(self.token, Token::Word(own) | Token::Symbol(own) if own == text)
    }

    /// Reads a keyword or a symbol, if it comes next.
    pub fn accept(&mut self, text: &str) -> Result<bool> {
        if self.is_at(text) { self.advance().map(|()| true) } else { Ok(false) }
    }

    pub fn expect(&mut self, text: &str) -> Result<()> {
        if self.accept(text)? { Ok(()) } else { Err(self.expected(&format!("`{text}`"))) }
    }

    pub fn expected(&self, what: &str) -> Error {
        if self.token == Token::End {
            let last = Span { start: self.end, end: self.end, ..self.span };
            return Error::new(format!("expected {what}, but the file ends")).at(last);
        }
        Error::new(format!("expected {what}, not `{}`", &self.text[self.span.bytes()])).at(self.span)
    }

    /// Reads the token as a name.
    pub fn take(&mut self, text: &'a str) -> Result<Name<'a>> {
        let name = Name { text, span: self.span };
        self.advance().map(|()| name)
    }

    pub fn word(&mut self, what: &str) -> Result<Name<'a>> {
        match self.token {
            Token::Word(text) => self.take(text),
            _ => Err(self.expected(what)),
        }
    }

    pub fn variable(&mut self) -> Result<Name<'a>> {
        match self.token {
            Token::Variable(text) => self.take(text),
            _ => Err(self.expected("a variable such as `?x`")),
        }
    }

    /// `c1`, `$c1` or `@red`.
    pub fn object(&mut self) -> Result<Name<'a>> {
        self.accept("$")?;
        match self.token {
            Token::Word(text) | Token::EnumValue(text) => self.take(text),
            _ => Err(self.expected("the name of an object")),
        }
    }

    /// Items with commas between them, up to a closing symbol, which is read too.
    pub fn list<T>(&mut self, close: &str, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = Vec::new();
        while !self.accept(close)? {
            if !items.is_empty() && !self.accept(",")? {
                return Err(self.expected(&format!("`,` or `{close}`")));
            }
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// A list in parentheses, if one comes next.
    pub fn arguments<T>(&mut self, item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        if self.accept("(")? { self.list(")", item) } else { Ok(Vec::new()) }
    }

    /// Statements in braces, each ended by a semicolon.
    pub fn statements<T>(&mut self, mut statement: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        self.expect("{")?;
        let mut statements = Vec::new();
        while !self.accept("}")? {
            statements.push(statement(self)?);
            self.expect(";")?;
        }
        Ok(statements)
    }
}
