//! Names in any script, as the ASCII names that clingo reads.

use std::borrow::Cow;

/// A character outside ASCII becomes this and six hexadecimal digits.
const ESCAPE: &str = "''";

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
