//! The tokens of RDDL.

use crate::base::error::{Error, Result};
use crate::base::source::{SourceId, Span};

/// Longer symbols come before their prefixes.
const SYMBOLS: [&str; 29] = [
    "<=>", "=>", "==", "~=", "<=", ">=", "<", ">", "=", "~", "^", "&", "|", "+", "-", "*", "/", "(", ")", "[", "]",
    "{", "}", ",", ":", ";", "_", "'", "$",
];

#[derive(Clone, Copy, PartialEq)]
pub enum Token<'a> {
    /// A name or a keyword.
    Word(&'a str),
    Variable(&'a str),
    EnumValue(&'a str),
    Number(&'a str),
    Symbol(&'a str),
    End,
}

pub struct Lexer<'a> {
    text: &'a str,
    source: SourceId,
    position: usize,
}

impl<'a> Lexer<'a> {
    pub fn new(text: &'a str, source: SourceId) -> Lexer<'a> {
        Lexer { text, source, position: 0 }
    }

    pub fn token(&mut self) -> Result<(Token<'a>, Span)> {
        let rest = skip_comments(&self.text[self.position..]);
        let start = self.text.len() - rest.len();
        let span = |length: usize| Span::new(self.source, start..start + length);
        let Some(first) = rest.chars().next() else { return Ok((Token::End, span(0))) };
        let (token, length) = match first {
            '?' | '@' => match name(&rest[1..]) {
                "" => return Err(Error::new(format!("a name must follow `{first}`")).at(span(1))),
                name if first == '?' => (Token::Variable(name), 1 + name.len()),
                name => (Token::EnumValue(name), 1 + name.len()),
            },
            'a'..='z' | 'A'..='Z' => (Token::Word(name(rest)), name(rest).len()),
            _ if digits(rest.strip_prefix('.').unwrap_or(rest)) > 0 => {
                (Token::Number(number(rest)), number(rest).len())
            }
            _ => match SYMBOLS.iter().find(|&&symbol| rest.starts_with(symbol)) {
                Some(symbol) => (Token::Symbol(symbol), symbol.len()),
                None => return Err(stray(first).at(span(first.len_utf8()))),
            },
        };
        self.position = start + length;
        Ok((token, span(length)))
    }
}

fn skip_comments(mut text: &str) -> &str {
    loop {
        text = text.trim_start();
        if !text.starts_with("//") {
            return text;
        }
        text = &text[text.find(['\n', '\r']).unwrap_or(text.len())..];
    }
}

/// A name may hold `-` and `_`, but cannot end in one: `a-b` is one name, and `sum_{` starts with `sum`.
fn name(text: &str) -> &str {
    let end = text.find(|letter: char| !letter.is_ascii_alphanumeric() && letter != '-' && letter != '_');
    text[..end.unwrap_or(text.len())].trim_end_matches(['-', '_'])
}

fn digits(text: &str) -> usize {
    text.bytes().take_while(u8::is_ascii_digit).count()
}

fn number(text: &str) -> &str {
    let mut end = digits(text);
    if text[end..].starts_with('.') {
        end += 1 + digits(&text[end + 1..]);
    }
    if let Some(exponent) = text[end..].strip_prefix(['e', 'E']) {
        let unsigned = exponent.strip_prefix(['+', '-']).unwrap_or(exponent);
        if digits(unsigned) > 0 {
            end = text.len() - unsigned.len() + digits(unsigned);
        }
    }
    &text[..end]
}

fn stray(letter: char) -> Error {
    let error = Error::new(format!("`{}` has no meaning in RDDL", letter.escape_debug()));
    match letter {
        '!' => error.help("write `~` for \"not\", and `~=` for \"differs from\""),
        '%' | '#' => error.help("a comment starts with `//`"),
        '\u{fffd}' | '\0' => Error::new("this is not UTF-8 text").help("save the file as UTF-8"),
        _ => error,
    }
}
