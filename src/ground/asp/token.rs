//! The tokens of clingo style: clingo's own, with decimals, `::`, `\+` and names in any script.

use super::text::OURS;
use crate::base::error::{Error, Result};
use crate::base::source::Span;

/// How deep a term may nest, counting brackets and operators. clingo walks terms on the stack.
pub const MOST_NESTING: usize = 10_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Name,
    Variable,
    Anonymous,
    Integer,
    Decimal,
    Text,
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
    Stop,
    /// One character of any other operator.
    Sign(u8),
}

#[derive(Clone, Copy, Debug)]
pub struct Token {
    pub kind: Kind,
    pub span: Span,
}

/// The span from the first token to the last. There must be one.
pub fn extent(tokens: &[Token]) -> Span {
    Span { end: tokens[tokens.len() - 1].span.end, ..tokens[0].span }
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
            [b'"', ..] => (Kind::Text, self.string(rest)?),
            [b'#', ..] => (Kind::Keyword, 1 + word_length(&rest[1..])),
            &[bracket @ (b'(' | b'[' | b'{'), ..] => (Kind::Open(bracket), 1),
            &[bracket @ (b')' | b']' | b'}'), ..] => (Kind::Close(bracket), 1),
            &[sign, ..] if b"+-*/\\<>=!|&^~?@".contains(&sign) => (Kind::Sign(sign), 1),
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
            _ if word.starts_with(OURS) => {
                return Err(
                    Error::new(format!("names that start with `{OURS}` are reserved")).at(self.span(word.len()))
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

/// Checks that brackets match, and that no term nests too deep.
pub fn check_brackets(tokens: &[Token]) -> Result<()> {
    // For each open bracket, the nesting just outside it.
    let (mut open, mut nesting): (smallvec::SmallVec<[(Token, usize); 8]>, usize) = Default::default();
    for &token in tokens {
        match token.kind {
            Kind::Open(_) => open.push((token, nesting)),
            Kind::Close(bracket) => match open.pop() {
                Some((opener, outside)) if opener.kind == Kind::Open(opening(bracket)) => nesting = outside,
                Some((opener, _)) => {
                    let error = Error::new(format!("unexpected `{}`", bracket as char)).at(token.span);
                    return Err(error.label(opener.span, "this bracket is still open"));
                }
                None => return Err(Error::new(format!("this `{}` closes nothing", bracket as char)).at(token.span)),
            },
            Kind::Comma | Kind::Semicolon => nesting = open.last().map_or(0, |&(_, outside)| outside + 1),
            _ => {}
        }
        nesting += usize::from(matches!(token.kind, Kind::Open(_) | Kind::Sign(_) | Kind::Dots));
        if nesting > MOST_NESTING {
            return Err(Error::limit(format!("this term nests deeper than the limit of {MOST_NESTING}")).at(token.span));
        }
    }
    open.pop().map_or(Ok(()), |(opener, _)| Err(Error::new("this bracket is never closed").at(opener.span)))
}

fn opening(closing: u8) -> u8 {
    match closing {
        b')' => b'(',
        b']' => b'[',
        _ => b'{',
    }
}

/// The tokens outside brackets, with their positions. The outermost brackets themselves are among them.
pub fn outermost(tokens: &[Token]) -> impl Iterator<Item = (usize, Kind)> {
    let mut depth = 0;
    tokens.iter().map(|token| token.kind).enumerate().filter(move |&(_, kind)| {
        depth -= i32::from(matches!(kind, Kind::Close(_)));
        let outside = depth == 0;
        depth += i32::from(matches!(kind, Kind::Open(_)));
        outside
    })
}

/// What stands before and after the first `separator` outside brackets.
pub fn cut(tokens: &[Token], separator: Kind) -> Option<(&[Token], &[Token])> {
    outermost(tokens).find(|&(_, kind)| kind == separator).map(|(at, _)| (&tokens[..at], &tokens[at + 1..]))
}

/// The parts between the `separator`s outside brackets. No tokens make one empty part.
pub fn split(tokens: &[Token], separator: Kind) -> impl Iterator<Item = &[Token]> + Clone {
    let mut rest = Some(tokens);
    std::iter::from_fn(move || {
        let tokens = rest?;
        let (part, after) = cut(tokens, separator).map_or((tokens, None), |(part, after)| (part, Some(after)));
        rest = after;
        Some(part)
    })
}

/// What is inside, if the tokens are one pair of these brackets.
pub fn inside(tokens: &[Token], bracket: u8) -> Option<&[Token]> {
    let one_pair = tokens.first()?.kind == Kind::Open(bracket) && outermost(tokens).nth(1)?.0 == tokens.len() - 1;
    one_pair.then(|| &tokens[1..tokens.len() - 1])
}

pub fn has(tokens: &[Token], kind: Kind) -> bool {
    tokens.iter().any(|token| token.kind == kind)
}
