//! Built-in relations on the text of constants and strings.

use itertools::Itertools;

use super::inspect::{Arguments, BuiltinResult};
use super::lists::items;
use crate::base::error::{Error, Result};
use crate::base::term::{Number, Term, TermId, Terms};

/// The longest name, in bytes, that a goal may build.
const LONGEST: usize = 20_000;

/// A term's text, without the quotes of a constant or a string.
pub fn plain(terms: &Terms, term: TermId) -> String {
    match terms.get(term) {
        Term::Constant(text) | Term::Text(text) => text.to_owned(),
        _ => terms.show(term),
    }
}

fn known(terms: &Terms, term: TermId) -> Option<String> {
    terms.is_ground(term).then(|| plain(terms, term))
}

fn name(terms: &mut Terms, text: &str) -> Result<TermId> {
    if text.len() > LONGEST {
        return Err(Error::limit(format!("a name is longer than the limit of {LONGEST} bytes")));
    }
    Ok(terms.constant(text))
}

/// The constant that joins the elements of a list, once they are known.
fn joined(terms: &mut Terms, list: TermId, separator: &str) -> Result<Option<TermId>> {
    let Some(items) = items(terms, list)?.filter(|_| terms.is_ground(list)) else { return Ok(None) };
    let text = items.iter().map(|&item| plain(terms, item)).join(separator);
    name(terms, &text).map(Some)
}

pub fn atom_number(terms: &mut Terms, arguments: &[TermId]) -> Result<BuiltinResult> {
    match (known(terms, arguments[0]), known(terms, arguments[1])) {
        (Some(text), _) => match text.parse().map(Number::whole).ok().or_else(|| Number::parse_decimal(&text)) {
            Some(number) => BuiltinResult::one(&[arguments[0], terms.number(number)]),
            None => Ok(BuiltinResult::Holds(false)),
        },
        (None, Some(text)) => BuiltinResult::converted(&[terms.constant(&text), arguments[1]]),
        (None, None) => Ok(BuiltinResult::Delay),
    }
}

pub fn atom_length(terms: &mut Terms, arguments: &[TermId]) -> Result<BuiltinResult> {
    let Some(text) = known(terms, arguments[0]) else { return Ok(BuiltinResult::Delay) };
    BuiltinResult::one(&[arguments[0], terms.integer(text.chars().count() as i64)])
}

pub fn atom_chars(terms: &mut Terms, arguments: &[TermId]) -> Result<BuiltinResult> {
    let Some(text) = known(terms, arguments[0]) else {
        return joined(terms, arguments[1], "")?
            .map_or(Ok(BuiltinResult::Delay), |name| BuiltinResult::converted(&[name, arguments[1]]));
    };
    let characters: Vec<TermId> = text.chars().map(|character| terms.constant(&character.to_string())).collect();
    BuiltinResult::one(&[arguments[0], terms.list(&characters, Terms::NIL)])
}

pub fn atom_concat(terms: &mut Terms, arguments: &[TermId]) -> Result<BuiltinResult> {
    match [0, 1, 2].map(|position| known(terms, arguments[position])) {
        [Some(start), Some(end), None] => {
            BuiltinResult::converted(&[arguments[0], arguments[1], name(terms, &(start + &end))?])
        }
        [start, end, Some(whole)] => {
            // A part that is known stays as it is, since it may be a number or a string.
            let mut part = |position: usize, known: &Option<String>, text: &str| match known {
                Some(known) => (known == text).then_some(arguments[position]),
                None => Some(terms.constant(text)),
            };
            let cuts = (0..=whole.len()).filter_map(|cut| whole.split_at_checked(cut));
            let solution = |(front, back)| {
                Some(Arguments::from_slice(&[part(0, &start, front)?, part(1, &end, back)?, arguments[2]]))
            };
            Ok(BuiltinResult::Converted(cuts.filter_map(solution).collect()))
        }
        _ => Ok(BuiltinResult::Delay),
    }
}

pub fn atomic_list_concat(terms: &mut Terms, arguments: &[TermId]) -> Result<BuiltinResult> {
    let Some(separator) = known(terms, arguments[1]) else { return Ok(BuiltinResult::Delay) };
    joined(terms, arguments[0], &separator)?
        .map_or(Ok(BuiltinResult::Delay), |name| BuiltinResult::one(&[arguments[0], arguments[1], name]))
}
