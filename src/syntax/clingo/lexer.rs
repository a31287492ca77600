//! The tokens of clingo style: clingo's own, with decimals, `::`, `\+` and names in any script.

use super::INTERNAL;
use crate::base::error::{Error, Result};
use crate::base::source::Span;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Name,
    Variable,
    Anonymous,
    Integer,
    Decimal,
    String,
    /// A word that starts with `#`.
    Keyword,
    /// `not` or `\+`.
    Not,
    /// `(`, `[` or `{`.
    Open(u8),
    Close(u8),
    Comma,
    Semicolon,
    Colon,
    /// `::`
    Labels,
    /// `:-`
    If,
    /// `:~`
    WeakIf,
    /// `..`
    Dots,
    /// The full stop.
    Stop,
    /// `**`
    Power,
    /// `=`, `!=`, `<` and the like.
    Relation,
    /// One character of any other operator.
    Sign(u8),
    /// What the parser finds after the last token.
    End,
}

#[derive(Clone, Copy, Debug)]
pub struct Token {
    pub kind: Kind,
    pub span: Span,
}

impl Token {
    /// The [`Kind::End`] after a span.
    pub fn end(last: Span) -> Token {
        Token { kind: Kind::End, span: Span { start: last.end, ..last } }
    }
}

#[derive(Clone)]
pub struct Lexer<'a> {
    /// The source, up to the end of `whole`.
    text: &'a str,
    whole: Span,
    position: usize,
}

impl<'a> Lexer<'a> {
    /// Reads the part `whole` of a source's text.
    pub fn new(text: &'a str, whole: Span) -> Self {
        Lexer { text: &text[..whole.end as usize], whole, position: whole.start as usize }
    }

    pub fn text(&self, span: Span) -> &'a str {
        &self.text[span.bytes()]
    }

    pub fn peek(&self) -> Result<Option<Token>> {
        self.clone().token()
    }

    /// The lexer that has read a token that was peeked.
    pub fn after(&self, token: Token) -> Self {
        Lexer { position: token.span.end as usize, ..*self }
    }

    pub fn token(&mut self) -> Result<Option<Token>> {
        self.skip_blanks()?;
        let rest = &self.text[self.position..];
        let (kind, length) = match rest.as_bytes() {
            [] => return Ok(None),
            [b'0'..=b'9', ..] => self.number(rest)?,
            [b'.', b'.', ..] => (Kind::Dots, 2),
            [b'.', b'0'..=b'9', ..] if self.may_start_number() => self.number(rest)?,
            [b'.', ..] => (Kind::Stop, 1),
            [b':', b':', ..] => (Kind::Labels, 2),
            [b':', b'-', ..] => (Kind::If, 2),
            [b':', b'~', ..] => (Kind::WeakIf, 2),
            [b':', ..] => (Kind::Colon, 1),
            [b',', ..] => (Kind::Comma, 1),
            [b';', ..] => (Kind::Semicolon, 1),
            [b'\\', b'+', ..] => (Kind::Not, 2),
            [b'"', ..] => (Kind::String, self.string(rest)?),
            [b'*', b'*', ..] => (Kind::Power, 2),
            [b'<' | b'>' | b'=' | b'!', b'=', ..] | [b'<', b'>', ..] => (Kind::Relation, 2),
            [b'<' | b'>' | b'=', ..] => (Kind::Relation, 1),
            [b'#', b's', b'u', b'm', b'+', ..] => (Kind::Keyword, 5),
            [b'#', ..] => (Kind::Keyword, 1 + word_length(&rest[1..])),
            &[bracket @ (b'(' | b'[' | b'{'), ..] => (Kind::Open(bracket), 1),
            &[bracket @ (b')' | b']' | b'}'), ..] => (Kind::Close(bracket), 1),
            &[sign, ..] if b"+-*/\\!|&^~?@".contains(&sign) => (Kind::Sign(sign), 1),
            _ => self.word(rest)?,
        };
        let span = self.span(length);
        self.position += length;
        Ok(Some(Token { kind, span }))
    }

    fn span(&self, length: usize) -> Span {
        Span::new(self.whole.source, self.position..self.position + length)
    }

    fn skip_blanks(&mut self) -> Result<()> {
        loop {
            let rest = self.text[self.position..].trim_start_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
            self.position = self.text.len() - rest.len();
            self.position += match rest.as_bytes() {
                [b'%', b'*', ..] => self.block_comment(rest)?,
                [b'%', ..] | [b'#', b'!', ..] => line_length(rest.as_bytes()),
                _ => return Ok(()),
            };
        }
    }

    /// As in clingo, block comments nest, and a `%` inside one hides the rest of its line.
    fn block_comment(&self, rest: &str) -> Result<usize> {
        let (mut depth, mut length) = (1, 2);
        while depth > 0 {
            let (change, step) = match &rest.as_bytes()[length..] {
                [b'*', b'%', ..] => (-1, 2),
                [b'%', b'*', ..] => (1, 2),
                line @ [b'%', ..] => (0, line_length(line)),
                [_, ..] => (0, 1),
                [] => {
                    let help = "`%*` opens a comment that `*%` closes; for a comment of one line, write `% *`";
                    return Err(Error::new("this comment is never closed").at(self.span(2)).help(help));
                }
            };
            (depth, length) = (depth + change, length + step);
        }
        Ok(length)
    }

    /// Whether `.5` is a number here, and not a full stop before a 5.
    fn may_start_number(&self) -> bool {
        let before = self.text[..self.position].chars().next_back();
        before.is_none_or(|before| before.is_whitespace() || "[,;(-".contains(before))
    }

    fn number(&self, rest: &str) -> Result<(Kind, usize)> {
        let bytes = rest.as_bytes();
        let digits = |from: usize| from + bytes[from..].iter().take_while(|byte| byte.is_ascii_digit()).count();
        if let [b'0', b'x' | b'o' | b'b', b'0'..=b'9' | b'a'..=b'f' | b'A'..=b'F', ..] = bytes {
            return Ok((Kind::Integer, word_length(rest)));
        }
        let whole = digits(0);
        let fraction = match bytes[whole..] {
            [b'.', b'0'..=b'9', ..] => digits(whole + 1),
            [b'.', b':', b':', ..] => whole + 1,
            _ => whole,
        };
        let length = match bytes[fraction..] {
            [b'e' | b'E', b'0'..=b'9', ..] => digits(fraction + 1),
            [b'e' | b'E', b'+' | b'-', b'0'..=b'9', ..] => digits(fraction + 2),
            _ => fraction,
        };
        Ok((if length == whole { Kind::Integer } else { Kind::Decimal }, length))
    }

    fn string(&self, rest: &str) -> Result<usize> {
        let mut length = 1;
        loop {
            length += match rest.as_bytes()[length..] {
                [b'"', ..] => return Ok(length + 1),
                [b'\\', b'"' | b'\\' | b'n', ..] => 2,
                [b'\\', ..] => {
                    let error = Error::new("this string has an unknown escape").at(self.span(length + 1));
                    return Err(error.help("clingo knows `\\\"`, `\\\\` and `\\n`"));
                }
                [] | [b'\n' | b'\r' | 0, ..] => {
                    return Err(Error::new("this string is not closed on its line").at(self.span(length)));
                }
                _ => 1,
            };
        }
    }

    fn word(&self, rest: &str) -> Result<(Kind, usize)> {
        let word = &rest[..word_length(rest)];
        let kind = match word.trim_start_matches(['_', '\'']).chars().next() {
            _ if word == "_" => Kind::Anonymous,
            _ if word == "not" => Kind::Not,
            _ if word.starts_with(INTERNAL) => {
                return Err(
                    Error::new(format!("names that start with `{INTERNAL}` are reserved")).at(self.span(word.len()))
                );
            }
            Some(first) if first.is_uppercase() => Kind::Variable,
            Some(first) if first.is_alphabetic() => Kind::Name,
            _ => {
                let first = rest.chars().next().unwrap_or_default();
                let error = Error::new(format!("unexpected character `{}`", first.escape_debug()));
                return Err(error.at(self.span(first.len_utf8())));
            }
        };
        Ok((kind, word.len()))
    }
}

fn line_length(bytes: &[u8]) -> usize {
    bytes.iter().position(|byte| matches!(byte, b'\n' | b'\r')).unwrap_or(bytes.len())
}

fn word_length(text: &str) -> usize {
    let is_accent = |c| matches!(c, '\u{300}'..='\u{36f}');
    text.find(|c: char| !(c.is_alphanumeric() || c == '_' || c == '\'' || is_accent(c))).unwrap_or(text.len())
}

/// The digits of an integer such as `0xFF`, and their base.
pub fn radix(integer: &str) -> (&str, u32) {
    match integer.split_at_checked(2) {
        Some(("0x", digits)) => (digits, 16),
        Some(("0o", digits)) => (digits, 8),
        Some(("0b", digits)) => (digits, 2),
        _ => (integer, 10),
    }
}

/// Checks that brackets match.
pub fn check_brackets(tokens: &[Token]) -> Result<()> {
    let mut open = Vec::new();
    for &token in tokens {
        match token.kind {
            Kind::Open(_) => open.push(token),
            Kind::Close(bracket) => match open.pop() {
                Some(opener) if opener.kind == Kind::Open(opening(bracket)) => {}
                Some(opener) => {
                    let error = Error::new(format!("unexpected `{}`", bracket as char)).at(token.span);
                    return Err(error.label(opener.span, "this bracket is still open"));
                }
                None => return Err(Error::new(format!("this `{}` closes nothing", bracket as char)).at(token.span)),
            },
            _ => {}
        }
    }
    open.pop().map_or(Ok(()), |opener| Err(Error::new("this bracket is never closed").at(opener.span)))
}

fn opening(closing: u8) -> u8 {
    match closing {
        b')' => b'(',
        b']' => b'[',
        _ => b'{',
    }
}

/// What is inside, if one pair of round brackets encloses all the tokens, and otherwise the tokens.
pub fn without_brackets(tokens: &[Token]) -> &[Token] {
    match tokens {
        [Token { kind: Kind::Open(b'('), .. }, inside @ .., _] if check_brackets(inside).is_ok() => inside,
        _ => tokens,
    }
}
