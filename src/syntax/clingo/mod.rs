//! The clingo-style reader: from text to a syntax tree of clingo's language, with labels and `#query`.

pub mod ast;
mod directive;
mod files;
mod lexer;
mod parser;
mod rule;
mod unsupported;
mod visit;

use num_bigint::BigInt;

use self::ast::{Definition, Term, TermKind};
pub use self::files::parse;
use self::lexer::{Kind, Lexer, Token};
use self::parser::Parser;
pub use self::visit::Role;
use crate::base::error::{Error, Result};
use crate::base::source::{Sources, Span};
use crate::base::term::{Number, Rational};

/// Names that start with this are kept for the predicates and variables that a rewrite adds.
pub const INTERNAL: &str = "_'";

/// Parses one atom that fills a span, such as an atom of an option.
pub fn atom(sources: &Sources, span: Span) -> Result<Term> {
    let tokens = tokens(sources, span)?;
    let not_an_atom = || Error::new(format!("expected an atom, found `{}`", sources.text(span))).at(span);
    if !matches!(tokens[0].kind, Kind::Name | Kind::Sign(b'-')) {
        return Err(not_an_atom());
    }
    let mut parser = Parser::new(sources, &tokens);
    let atom = parser.atom()?;
    if parser.peek().kind == Kind::End { Ok(atom) } else { Err(not_an_atom()) }
}

/// The first variable other than `_` in an atom of an option.
pub fn named_variable(sources: &Sources, span: Span) -> Option<Span> {
    atom(sources, span).ok()?.find(&|term| matches!(term.kind, TermKind::Variable)).map(|variable| variable.span)
}

/// Parses the `name=value` of `--const`.
pub fn definition(sources: &Sources, span: Span) -> Result<Definition> {
    let tokens = tokens(sources, span)?;
    let misfit = || Error::usage("--const takes a name in lower case, `=`, and a term").at(span);
    if !matches!(&tokens[..], [name, equals, _, _, ..] if name.kind == Kind::Name && sources.text(equals.span) == "=") {
        return Err(misfit());
    }
    let mut parser = Parser::new(sources, &tokens);
    let definition = parser.definition()?;
    if parser.peek().kind == Kind::End { Ok(Definition { overrides: true, ..definition }) } else { Err(misfit()) }
}

/// Where a name first stands in a text that need not parse, such as a formula.
pub fn find_name(sources: &Sources, span: Span, name: &str) -> Option<Span> {
    tokens(sources, span).ok()?.iter().map(|token| token.span).find(|&token| sources.text(token) == name)
}

/// The exact value of a term that is one number.
pub fn number(sources: &Sources, term: &Term) -> Option<Rational> {
    let text = sources.text(term.span);
    match term.kind {
        TermKind::Integer(value) => Some(Rational::from_integer(value.into())),
        TermKind::BigInteger => {
            let (digits, radix) = lexer::radix(text);
            BigInt::parse_bytes(digits.as_bytes(), radix).map(Rational::from_integer)
        }
        TermKind::Decimal => Number::parse_decimal(text.trim_end_matches('.'))?.rational(),
        _ => None,
    }
}

fn tokens(sources: &Sources, span: Span) -> Result<Vec<Token>> {
    let mut lexer = Lexer::new(&sources[span.source].text, span);
    let mut tokens = std::iter::from_fn(|| lexer.token().transpose()).collect::<Result<Vec<_>>>()?;
    lexer::check_brackets(&tokens)?;
    tokens.push(Token::end(span));
    Ok(tokens)
}
