//! The text that clingo reads, and the way back from its places and names to the user's.

use std::borrow::Cow;
use std::fmt::{Arguments, Write};

use super::token::{Kind, Token};
use crate::base::error::{Error, Result};
use crate::base::source::{Sources, Span};

/// Our own predicates and variables start with this.
pub const OURS: &str = "_'";

/// clingo's names are ASCII. Any other character becomes this and six hexadecimal digits.
const ESCAPE: &str = "''";

/// A run of text that starts at `offset`.
struct Piece {
    offset: usize,
    /// What it stands for: byte by byte if it is copied, and otherwise as a whole.
    span: Span,
    copied: bool,
}

/// All of it is one line, so that a column in a message is an offset.
pub struct Text<'a> {
    sources: &'a Sources,
    pub line: String,
    pieces: Vec<Piece>,
}

impl<'a> Text<'a> {
    pub fn new(sources: &'a Sources, preamble: &str) -> Self {
        Text { sources, line: preamble.to_owned(), pieces: Vec::new() }
    }

    /// Says that what is written next stands for this span.
    pub fn stand_for(&mut self, span: Span) -> &mut Self {
        self.pieces.push(Piece { offset: self.line.len(), span, copied: false });
        self
    }

    pub fn write(&mut self, text: &str) -> &mut Self {
        self.line += text;
        self
    }

    pub fn format(&mut self, text: Arguments) -> &mut Self {
        self.line.write_fmt(text).expect("a string takes any text");
        self
    }

    /// Writes the user's tokens, as clingo spells them.
    pub fn copy(&mut self, tokens: &[Token]) -> Result<&mut Self> {
        for &token in tokens {
            let written = self.sources.text(token.span);
            match token.kind {
                Kind::Not if written != "not" => _ = self.stand_for(token.span).write(" not "),
                Kind::Name | Kind::Variable if !written.is_ascii() => {
                    self.stand_for(token.span).format(format_args!(" {} ", escape(written)));
                }
                Kind::Decimal => return Err(misplaced_decimal(token.span)),
                Kind::Integer if written.len() > 8 => {
                    check_range(written, token.span)?;
                    self.verbatim(token.span);
                }
                _ => self.verbatim(token.span),
            }
        }
        Ok(self)
    }

    /// Ends a statement with the user's own full stop, and a space that keeps it from the next.
    pub fn stop(&mut self, span: Span) {
        self.verbatim(span);
        self.line.push(' ');
    }

    /// Extends the last piece where the source does, with a space for each byte of a short gap.
    fn verbatim(&mut self, span: Span) {
        let length = self.line.len();
        let ends_here = |last: &&mut Piece| last.copied && last.offset + last.span.bytes().len() == length;
        let precedes =
            |last: &&mut Piece| last.span.source == span.source && span.start.wrapping_sub(last.span.end) < 16;
        if let Some(last) = self.pieces.last_mut().filter(ends_here).filter(precedes) {
            self.line.extend((last.span.end..span.start).map(|_| ' '));
            last.span.end = span.end;
        } else {
            self.line.push(' ');
            self.pieces.push(Piece { offset: self.line.len(), span, copied: true });
        }
        self.line += self.sources.text(span);
    }

    /// The user's text that these bytes stand for.
    pub fn locate(&self, start: usize, end: usize) -> Option<Span> {
        let around = |offset: usize| {
            let piece = self.pieces[..self.pieces.partition_point(|piece| piece.offset <= offset)].last()?;
            let within = (piece.span.start as usize + offset - piece.offset).min(piece.span.end as usize) as u32;
            let byte = Span { start: within, end: (within + 1).min(piece.span.end), ..piece.span };
            Some(if piece.copied { byte } else { piece.span })
        };
        let (first, last) = (around(start)?, around(end.saturating_sub(1).max(start))?);
        let end = if last.source == first.source { last.end.max(first.end) } else { first.end };
        let text = &self.sources[first.source].text;
        Some(Span::new(
            first.source,
            text.floor_char_boundary(first.start as usize)..text.ceil_char_boundary(end as usize),
        ))
    }
}

fn misplaced_decimal(span: Span) -> Error {
    Error::new("clingo style has decimals only as labels, and as the whole amount of a `utility` or a `sanction`")
        .at(span)
        .help("clingo computes with integers: scale the numbers, or write the program in Prolog style")
}

/// clingo would wrap a larger number silently.
fn check_range(digits: &str, span: Span) -> Result<()> {
    let (radix, number) = match digits.split_at(2) {
        ("0x", rest) => (16, rest),
        ("0o", rest) => (8, rest),
        ("0b", rest) => (2, rest),
        _ => (10, digits),
    };
    if i32::from_str_radix(number, radix).is_ok() {
        return Ok(());
    }
    Err(Error::new(format!("{digits} does not fit clingo's integers, which have 32 bits")).at(span))
}

/// A name or a variable in ASCII. Where its first letter is escaped, a `z` or `Z` and an escaped 0 keep its case.
pub fn escape(name: &str) -> Cow<'_, str> {
    if name.is_ascii() {
        return name.into();
    }
    let mut escaped = match name.chars().find(|c| c.is_alphabetic()) {
        Some(first) if !first.is_ascii() => format!("{}{ESCAPE}000000", if first.is_uppercase() { 'Z' } else { 'z' }),
        _ => String::new(),
    };
    for c in name.chars() {
        if c.is_ascii() { escaped.push(c) } else { escaped += &format!("{ESCAPE}{:06x}", c as u32) }
    }
    escaped.into()
}

/// Undoes [`escape`] for each name in a text.
pub fn unescape(text: &str) -> Cow<'_, str> {
    let (mut plain, mut rest) = (String::new(), text);
    while let Some(at) = rest.find(ESCAPE) {
        let digits = rest.get(at + ESCAPE.len()..at + ESCAPE.len() + 6).filter(|digits| digits.starts_with('0'));
        let escaped = digits.and_then(|digits| char::from_u32(u32::from_str_radix(digits, 16).ok()?));
        plain += &rest[..at];
        match escaped {
            Some('\0') => _ = plain.pop(),
            Some(c) => plain.push(c),
            None => plain.push('\''),
        }
        rest = &rest[at + if escaped.is_some() { ESCAPE.len() + 6 } else { 1 }..];
    }
    if rest.len() == text.len() { text.into() } else { (plain + rest).into() }
}
