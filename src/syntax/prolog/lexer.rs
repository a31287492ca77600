//! From text to tokens.

use std::borrow::Cow;

use num_bigint::BigInt;

use crate::base::error::{Error, Result};
use crate::base::source::{SourceId, Span};
use crate::base::term::Number;
use crate::base::term::operator::{self, continues_name, is_symbol, starts_name};

/// Reading a number takes time that is quadratic in its length.
const MOST_DIGITS: usize = 30_000;

#[derive(Debug, PartialEq)]
pub enum Token<'a> {
    /// A word or a run of symbols, which may be an operator.
    Name(&'a str),
    Quoted(Cow<'a, str>),
    Variable(&'a str),
    Number(Number),
    Text(Cow<'a, str>),
    /// One of `()[],|`.
    Mark(u8),
    Stop,
    End,
}

pub struct Lexer<'a> {
    text: &'a str,
    source: SourceId,
    at: usize,
}

impl<'a> Lexer<'a> {
    pub fn new(text: &'a str, span: Span) -> Lexer<'a> {
        Lexer { text: &text[..span.end as usize], source: span.source, at: span.start as usize }
    }

    /// The text after the last token.
    pub fn rest(&self) -> &'a str {
        &self.text[self.at..]
    }

    pub fn text(&self, from: u32, to: u32) -> &'a str {
        &self.text[from as usize..to as usize]
    }

    fn byte(&self, ahead: usize) -> u8 {
        self.text.as_bytes().get(self.at + ahead).copied().unwrap_or(0)
    }

    fn take(&mut self, length: usize) -> &'a str {
        self.at += length;
        &self.text[self.at - length..self.at]
    }

    fn take_while(&mut self, accepts: impl Fn(char) -> bool) -> &'a str {
        self.take(self.rest().find(|character| !accepts(character)).unwrap_or(self.rest().len()))
    }

    fn error(&self, start: usize, message: impl Into<String>) -> Error {
        Error::new(message).at(Span::new(self.source, start..self.at))
    }

    pub fn token(&mut self) -> Result<(Token<'a>, Span)> {
        self.skip_layout()?;
        let start = self.at;
        let token = match self.byte(0) {
            b'a'..=b'z' => Token::Name(self.word()),
            b'A'..=b'Z' | b'_' => Token::Variable(self.word()),
            b'(' | b')' | b'[' | b']' | b',' | b'|' => Token::Mark(self.take(1).as_bytes()[0]),
            b'0'..=b'9' => Token::Number(self.number()?),
            b'.' if self.byte(1).is_ascii_digit() => Token::Number(self.number()?),
            b'.' if self.byte(1) != b'.' => {
                self.at += 1;
                Token::Stop
            }
            b'\'' => Token::Quoted(self.quoted('\'')?),
            b'"' => Token::Text(self.quoted('"')?),
            b'!' if self.byte(1) == b'=' => Token::Name(self.take(2)),
            b';' | b'!' => Token::Name(self.take(1)),
            _ => self.rare_token()?,
        };
        Ok((token, Span::new(self.source, start..self.at)))
    }

    fn rare_token(&mut self) -> Result<Token<'a>> {
        let start = self.at;
        Ok(match self.rest().chars().next() {
            None => Token::End,
            Some(first) if is_symbol(first) => Token::Name(self.take(operator::symbolic_name(self.rest()))),
            Some(first) if starts_name(first) => Token::Name(self.word()),
            Some(first) if first.is_uppercase() => Token::Variable(self.word()),
            Some(first) => {
                self.at += first.len_utf8();
                let error = self.error(start, format!("unexpected character `{}`", first.escape_debug()));
                return Err(match first {
                    '‘' | '’' | '“' | '”' | '`' => error.help("quotes are straight: `'name'` or `\"text\"`"),
                    '−' | '–' | '—' => error.help("a minus sign is `-`"),
                    '\0' => error.help("if the file is UTF-16, save it as UTF-8"),
                    _ => error,
                });
            }
        })
    }

    fn skip_layout(&mut self) -> Result<()> {
        loop {
            match self.byte(0) {
                b' ' | b'\t'..=b'\r' => self.at += 1,
                b'%' => drop(self.take_while(|character| character != '\n' && character != '\r')),
                b'/' if self.byte(1) == b'*' => {
                    self.at += 2;
                    let length = self.rest().find("*/");
                    self.at += 2 + length.ok_or_else(|| self.error(self.at - 2, "this comment has no closing `*/`"))?;
                }
                // Files that were joined keep their byte-order marks.
                0x80..
                    if !self.take_while(|c| c.is_whitespace() || matches!(c, '\u{feff}' | '\u{200b}')).is_empty() => {}
                _ => return Ok(()),
            }
        }
    }

    fn word(&mut self) -> &'a str {
        let start = self.at;
        while self.byte(0).is_ascii_alphanumeric() || self.byte(0) == b'_' {
            self.at += 1;
        }
        if !self.byte(0).is_ascii() {
            self.take_while(continues_name);
        }
        &self.text[start..self.at]
    }

    fn digits(&mut self) {
        while self.byte(0).is_ascii_digit() {
            self.at += 1;
        }
    }

    fn number(&mut self) -> Result<Number> {
        let start = self.at;
        if let Some(number) = self.prefixed_number()? {
            return Ok(number);
        }
        for (text, value) in [(Number::INFINITY, f64::INFINITY), (Number::NAN, f64::NAN)] {
            if self.rest().starts_with(text) {
                self.at += text.len();
                return Ok(Number::Float(value));
            }
        }
        self.digits();
        let whole = self.at;
        if self.byte(0) == b'r' && matches!(self.byte(1), b'1'..=b'9') {
            self.at += 1;
            self.digits();
        }
        let is_ratio = whole < self.at;
        if !is_ratio && self.byte(0) == b'.' && self.byte(1).is_ascii_digit() {
            self.at += 1;
            self.digits();
        }
        let exponent = 1 + usize::from(matches!(self.byte(1), b'+' | b'-'));
        if !is_ratio && matches!(self.byte(0), b'e' | b'E') && self.byte(exponent).is_ascii_digit() {
            self.at += exponent;
            self.digits();
        }
        let text = &self.text[start..self.at];
        let number = match () {
            () if text.len() > MOST_DIGITS => None,
            () if is_ratio => text.replace('r', "/").parse().ok().map(Number::decimal),
            () if whole < self.at => Number::parse_decimal(text),
            () => text.parse().map(Number::Integer).ok().or_else(|| text.parse().ok().map(Number::whole)),
        };
        number.ok_or_else(|| {
            Error::limit(format!("a number has at most {MOST_DIGITS} digits, and 4 in its exponent"))
                .at(Span::new(self.source, start..self.at))
        })
    }

    /// `0xff`, `0o17`, `0b11`, or the character code `0'a`.
    fn prefixed_number(&mut self) -> Result<Option<Number>> {
        let radix = match [self.byte(0), self.byte(1)] {
            [b'0', b'x'] => 16,
            [b'0', b'o'] => 8,
            [b'0', b'b'] => 2,
            [b'0', b'\''] => {
                self.at += 2;
                let character =
                    self.character('\'')?.ok_or_else(|| self.error(self.at - 2, "`0'` needs a character"))?;
                return Ok(Some(Number::Integer(u32::from(character).into())));
            }
            _ => return Ok(None),
        };
        if !char::from(self.byte(2)).is_digit(radix) {
            return Ok(None);
        }
        self.at += 2;
        Ok(BigInt::parse_bytes(self.take_while(|digit| digit.is_digit(radix)).as_bytes(), radix).map(Number::whole))
    }

    fn quoted(&mut self, quote: char) -> Result<Cow<'a, str>> {
        let start = self.at;
        self.at += 1;
        let mut text = Cow::Borrowed(self.take_while(|character| ![quote, '\\', '\n'].contains(&character)));
        while let Some(character) = self.character(quote)? {
            text.to_mut().push(character);
        }
        if !self.rest().starts_with(quote) {
            self.at = start + 1;
            return Err(self.error(start, format!("this `{quote}` is not closed on its line")));
        }
        self.at += 1;
        Ok(text)
    }

    /// The next character between quotes, unless they or the line end here.
    fn character(&mut self, quote: char) -> Result<Option<char>> {
        let (start, mut characters) = (self.at, self.rest().chars());
        let (length, character) = match (characters.next(), characters.next()) {
            (Some(first), second) if first == quote && second == Some(quote) => (2, quote),
            (Some('\\'), Some('n')) => (2, '\n'),
            (Some('\\'), Some('t')) => (2, '\t'),
            (Some('\\'), Some('r')) => (2, '\r'),
            (Some('\\'), Some(escaped @ ('\\' | '\'' | '"' | '`'))) => (2, escaped),
            (Some('\\'), Some('x')) if char::from(self.byte(2)).is_ascii_hexdigit() => {
                self.at += 2;
                let code = u32::from_str_radix(self.take_while(|digit| digit.is_ascii_hexdigit()), 16).ok();
                let character =
                    code.and_then(char::from_u32).ok_or_else(|| self.error(start, "this is no character"))?;
                (usize::from(self.byte(0) == b'\\'), character)
            }
            // Any other backslash stands for itself, as it does in ProbLog.
            (Some(first), _) if first != quote && first != '\n' => (first.len_utf8(), first),
            _ => return Ok(None),
        };
        self.at += length;
        Ok(Some(character))
    }
}
