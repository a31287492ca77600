//! The words of a HOA file.

use crate::base::error::{Error, Result};
use crate::base::source::{Sources, Span};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Token<'a> {
    /// A name with its colon, such as `States:`.
    Header(&'a str),
    /// A name, an alias with its `@`, a mark of punctuation, or one of `--BODY--`, `--END--` and `--ABORT--`.
    Word(&'a str),
    Number(u32),
    /// What stands between the quotes, escapes included.
    Text(&'a str),
    End,
}

pub struct Tokens<'a> {
    text: &'a str,
    /// The next token, and its place.
    pub next: Token<'a>,
    pub place: Span,
}

impl<'a> Tokens<'a> {
    pub fn new(sources: &'a Sources, span: Span) -> Result<Self> {
        let text = &sources[span.source].text[..span.end as usize];
        let mut tokens = Tokens { text, next: Token::End, place: Span { end: span.start, ..span } };
        tokens.advance()?;
        Ok(tokens)
    }

    pub fn advance(&mut self) -> Result<()> {
        let rest = self.skip_comments(&self.text[self.place.end as usize..])?;
        let start = self.text.len() - rest.len();
        let place = |length| Span::new(self.place.source, start..start + length);
        let run = |from: usize, within: fn(char) -> bool| rest.len() - rest[from..].trim_start_matches(within).len();
        let in_name = |next: char| next.is_ascii_alphanumeric() || "_-.".contains(next);
        let marker = ["--BODY--", "--END--", "--ABORT--"].into_iter().find(|marker| rest.starts_with(marker));
        let (token, length) = match (rest.chars().next(), marker) {
            (None, _) => (Token::End, 0),
            (_, Some(marker)) => (Token::Word(marker), marker.len()),
            (Some('"'), _) => {
                let length = quoted(rest).ok_or_else(|| Error::new("this quote is never closed").at(place(1)))?;
                (Token::Text(&rest[1..length - 1]), length)
            }
            (Some('0'..='9'), _) => {
                let length = run(0, |next| next.is_ascii_digit());
                let number =
                    rest[..length].parse().map_err(|_| Error::new("this number is too large").at(place(length)));
                (Token::Number(number?), length)
            }
            (Some('@' | '_' | 'a'..='z' | 'A'..='Z'), _) => match run(1, in_name) {
                length if rest[length..].starts_with(':') => (Token::Header(&rest[..=length]), length + 1),
                length => (Token::Word(&rest[..length]), length),
            },
            (Some(other), _) => (Token::Word(&rest[..other.len_utf8()]), other.len_utf8()),
        };
        (self.next, self.place) = (token, place(length));
        Ok(())
    }

    /// Comments nest.
    fn skip_comments(&self, mut rest: &'a str) -> Result<&'a str> {
        let mut open = Vec::new();
        loop {
            rest = rest.trim_start();
            let (start, mut characters) = (self.text.len() - rest.len(), rest.chars());
            rest = match open.last() {
                _ if rest.starts_with("/*") => {
                    open.push(Span::new(self.place.source, start..start + 2));
                    &rest[2..]
                }
                None => return Ok(rest),
                Some(_) if rest.starts_with("*/") => {
                    open.pop();
                    &rest[2..]
                }
                Some(&comment) => {
                    characters.next().ok_or_else(|| Error::new("this comment is never closed").at(comment))?;
                    characters.as_str()
                }
            };
        }
    }

    pub fn eat(&mut self, word: &str) -> Result<bool> {
        let found = matches!(self.next, Token::Word(next) | Token::Header(next) if next == word);
        if found {
            self.advance()?;
        }
        Ok(found)
    }

    pub fn expect(&mut self, word: &str) -> Result<()> {
        if self.eat(word)? { Ok(()) } else { Err(self.expected(&format!("`{word}`"))) }
    }

    pub fn expected(&self, what: &str) -> Error {
        let message = match self.next {
            Token::End => format!("expected {what}, but the automaton ends"),
            _ => format!("expected {what}, found `{}`", self.text[self.place.bytes()].escape_debug()),
        };
        Error::new(message).at(self.place)
    }

    /// Reads the number of a thing, of which the header may have declared a count.
    pub fn number(&mut self, thing: &str, count: Option<u32>) -> Result<u32> {
        let Token::Number(number) = self.next else { return Err(self.expected(&format!("the number of {thing}"))) };
        if let Some(count) = count.filter(|&count| number >= count) {
            let message =
                format!("{number} is not the number of {thing}: the header declares {count}, numbered from 0");
            return Err(Error::new(message).at(self.place));
        }
        self.advance().map(|()| number)
    }
}

/// The length of the quoted text that `text` starts with, quotes included.
fn quoted(text: &str) -> Option<usize> {
    let mut escaped = false;
    let closes = |character: char| {
        let plain = !escaped;
        escaped = plain && character == '\\';
        plain && character == '"'
    };
    text[1..].find(closes).map(|inside| inside + 2)
}
