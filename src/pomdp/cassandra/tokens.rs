//! The words of Cassandra's formats. Lines mean nothing, `#` starts a comment, and `:` and `*` need no spaces.

use std::fmt::Display;

use crate::base::error::{Error, Result};
use crate::base::source::{SourceId, Span};

#[derive(Clone, Copy)]
pub struct Token<'a> {
    /// Empty at the end of the text.
    pub text: &'a str,
    pub span: Span,
}

impl Token<'_> {
    pub fn unexpected(self, expected: &str) -> Error {
        let found = if self.text.is_empty() { "the end of the file".to_owned() } else { format!("`{}`", self.text) };
        Error::new(format!("expected {expected}, and found {found}")).at(self.span)
    }

    pub fn number(self) -> Option<f64> {
        self.text.parse().ok().filter(|number: &f64| number.is_finite())
    }

    pub fn index(self) -> Option<usize> {
        self.text.parse().ok()
    }
}

#[derive(Clone)]
pub struct Tokens<'a> {
    text: &'a str,
    /// The next token.
    pub ahead: Token<'a>,
    /// Where the last token ended.
    pub end: u32,
}

impl<'a> Tokens<'a> {
    pub fn new(text: &'a str, source: SourceId) -> Self {
        let mut tokens = Tokens { text, ahead: Token { text: "", span: Span::new(source, 0..0) }, end: 0 };
        tokens.take();
        tokens
    }

    pub fn take(&mut self) -> Token<'a> {
        self.end = self.ahead.span.end;
        let mut rest = self.text[self.end as usize..].trim_start();
        while rest.starts_with('#') {
            rest = rest.trim_start_matches(|letter| !matches!(letter, '\n' | '\r')).trim_start();
        }
        let length = match rest.find(|letter: char| letter.is_whitespace() || matches!(letter, ':' | '*' | '#')) {
            Some(length) => length.max(1),
            None => rest.len(),
        };
        let start = if rest.is_empty() { self.end as usize } else { self.text.len() - rest.len() };
        let next = Token { text: &rest[..length], span: Span::new(self.ahead.span.source, start..start + length) };
        std::mem::replace(&mut self.ahead, next)
    }

    pub fn at_end(&self) -> bool {
        self.ahead.text.is_empty()
    }

    /// Takes the next token if it is this one.
    pub fn skip(&mut self, text: &str) -> bool {
        let found = self.ahead.text == text;
        if found {
            self.take();
        }
        found
    }

    pub fn expect(&mut self, text: &str) -> Result<()> {
        if self.skip(text) { Ok(()) } else { Err(self.ahead.unexpected(&format!("`{text}`"))) }
    }

    /// Takes a number that is `valid`. Its sign may be a token of its own, as in pomdp-solve's grammar.
    pub fn number(&mut self, expected: impl Display, valid: impl Fn(f64) -> bool) -> Result<f64> {
        let mut token = self.take();
        let mut number = token.number();
        if matches!(token.text, "+" | "-") && !self.ahead.text.starts_with(['+', '-']) && self.ahead.number().is_some()
        {
            number = self.take().number().map(|size| if token.text == "-" { 0.0 - size } else { size });
            let span = self.since(token.span);
            token = Token { text: &self.text[span.start as usize..span.end as usize], span };
        }
        number.filter(|&number| valid(number)).ok_or_else(|| token.unexpected(&expected.to_string()))
    }

    /// From the start of `first` to the end of the last token.
    pub fn since(&self, first: Span) -> Span {
        Span { end: self.end.max(first.end), ..first }
    }

    /// Whether the line of the last token holds no more.
    pub fn at_line_end(&self) -> bool {
        self.at_end() || self.text[self.end as usize..self.ahead.span.start as usize].contains(['\n', '\r'])
    }
}
