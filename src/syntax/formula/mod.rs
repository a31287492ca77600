//! The formulas and lists that options hold. An atom is only delimited here: it is the span of its text,
//! which the program's own reader parses later.

mod infix;
mod ltl;
mod reader;
#[cfg(test)]
mod tests;

pub use self::ltl::Ltl;
use self::reader::{Reader, in_name};
use crate::base::error::{Error, Result};
use crate::base::formula::Formula;
use crate::base::source::{Source, Sources, Span};

/// How deep operators and brackets may nest.
pub const MAX_DEPTH: usize = 200;

/// Adds the text of an option to the sources, and gives the span of all of it.
pub fn option(sources: &mut Sources, flag: &str, text: &str) -> Span {
    let source = sources.push(Source::from_text(flag, text));
    Span::new(source, 0..sources[source].text.len())
}

/// Reads a formula with no temporal operators. `true` and `false` are constants.
pub fn propositional(sources: &Sources, span: Span) -> Result<Formula<Span>> {
    Reader::new(sources, span, false).whole().map(timeless)
}

/// Reads the formula of `--query`, in which a `|` outside brackets could mean "or" or "given".
pub fn query(sources: &Sources, span: Span) -> Result<Formula<Span>> {
    let mut reader = Reader::new(sources, span, false);
    reader.pass(|rest| rest.starts_with('|'))?;
    if reader.rest().is_empty() {
        return propositional(sources, span);
    }
    Err(Error::new("a `|` outside brackets in a query could mean \"or\" or \"given\"")
        .at(reader.here())
        .help("for a condition, write --query 'a' --given 'b'")
        .help("for \"or\", write --query '(a | b)'"))
}

/// Cuts the inside of `#query(q | e, not f)` into the query and the condition, each for [`propositional`].
pub fn conditional(sources: &Sources, span: Span) -> Result<(Span, Option<Span>)> {
    match split(sources, span, '|')?[..] {
        [query] => Ok((query, None)),
        [query, given] => Ok((query, Some(given))),
        _ => Err(Error::new("a query has at most one `|` outside brackets, which means \"given\"")
            .at(span)
            .help("put brackets round an \"or\"")),
    }
}

/// Reads a formula of LTL.
pub fn ltl(sources: &Sources, span: Span) -> Result<Ltl<Span>> {
    Reader::new(sources, span, true).whole()
}

/// Cuts a text at each `separator` outside brackets and quotes. The parts are trimmed, and may be empty.
pub fn split(sources: &Sources, span: Span, separator: char) -> Result<Vec<Span>> {
    let mut reader = Reader::new(sources, span, false);
    let mut parts = Vec::new();
    loop {
        parts.push(reader.pass(|rest| rest.starts_with(separator))?);
        if !reader.eat(separator.encode_utf8(&mut [0; 4])) {
            return Ok(parts);
        }
    }
}

/// The atoms of a state, a joint action or an observation: `a,f(1,2)`. A blank text has none.
/// It may be written as results print it: `{a, b}` or `(none)`.
pub fn atoms(sources: &Sources, span: Span) -> Result<Vec<Span>> {
    let span = match split(sources, span, ',')?[..] {
        [whole] if sources.text(whole).starts_with('{') && sources.text(whole).ends_with('}') => inside(whole),
        _ => span,
    };
    if matches!(sources.text(span).trim(), "" | "(none)") {
        return Ok(Vec::new());
    }
    let parts = split(sources, span, ',')?;
    match parts.iter().find(|part| part.start == part.end) {
        Some(&gap) => Err(Error::new("expected an atom on each side of a comma").at(gap)),
        None => Ok(parts),
    }
}

/// The joint actions of `--actions 'a;b,c'`. A blank text has no steps; a blank step has no atoms.
pub fn steps(sources: &Sources, span: Span) -> Result<Vec<Vec<Span>>> {
    if sources.text(span).trim().is_empty() {
        return Ok(Vec::new());
    }
    split(sources, span, ';')?.into_iter().map(|step| atoms(sources, step)).collect()
}

/// The action and the observation of each step of `--history 'action:seen,seen;action:'`.
pub fn history(sources: &Sources, span: Span) -> Result<Vec<(Vec<Span>, Vec<Span>)>> {
    if sources.text(span).trim().is_empty() {
        return Ok(Vec::new());
    }
    let step = |step: Span| match split(sources, step, ':')?[..] {
        [action, seen] => Ok((atoms(sources, action)?, atoms(sources, seen)?)),
        _ => Err(Error::new("a step of a history is an action, one `:`, and what was seen")
            .at(step)
            .help("write `action:seen,seen`, or `action:` if nothing was seen")),
    };
    split(sources, span, ';')?.into_iter().map(step).collect()
}

/// The name and the arguments of an atom such as `box(A,F)`, if it has that shape.
pub fn call(sources: &Sources, atom: Span) -> Option<(&str, Vec<Span>)> {
    let (name, rest) = sources.text(atom).split_once('(')?;
    let arguments = Span { start: atom.start + name.len() as u32 + 1, end: atom.end - 1, ..atom };
    let shaped = rest.ends_with(')') && name.chars().all(in_name);
    shaped.then(|| split(sources, arguments, ',').ok()).flatten().map(|arguments| (name, arguments))
}

/// A text without its quotes or brackets.
fn inside(span: Span) -> Span {
    Span { start: span.start + 1, end: span.end - 1, ..span }
}

fn timeless(formula: Ltl<Span>) -> Formula<Span> {
    match formula {
        Ltl::Atom(atom) => Formula::Atom(atom),
        Ltl::Not(inner) => !timeless(*inner),
        Ltl::And(parts) => Formula::And(parts.into_iter().map(timeless).collect()),
        Ltl::Or(parts) => Formula::Or(parts.into_iter().map(timeless).collect()),
        Ltl::Iff(sides) => Formula::Iff(Box::new(sides.map(timeless))),
        _ => unreachable!("temporal operators are read only in LTL"),
    }
}
