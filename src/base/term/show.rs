//! Terms as results print them. Different atoms of a program print differently.
//!
//! A space stands only between operators that would otherwise read as one, as in `a: -b`. Policy files name atoms by
//! their text, without regard to spaces, so nothing else about the text of a term may change.

use std::fmt::Write;
use std::ops::Range;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::operator::{self, continues_name, is_symbol, starts_name};
use super::{Term, TermId, Terms};
use crate::base::id::IdVec;

/// The highest priority of an argument that needs no brackets.
const ARGUMENT: u16 = 999;

/// What is left to print. Terms can be too deep for the native stack.
enum Piece<'a> {
    Term(TermId, u16),
    Text(&'a str),
    Operator(&'a str),
}

impl Terms {
    pub fn show(&self, term: TermId) -> String {
        self.show_at_most(term, usize::MAX)
    }

    /// The term for a message, cut short if it is long.
    pub fn brief(&self, term: TermId) -> String {
        self.show_at_most(term, 80)
    }

    /// Makes these terms print differently. Decimals print rounded, as in ProbLog, so `p(0.333333333333333)` can stand
    /// for two atoms. The numbers in such atoms then print in full: one of the two becomes `p(1r3)`.
    pub fn distinguish(&mut self, terms: impl Iterator<Item = TermId> + Clone) {
        if self.numbers.is_empty() || self.rounded_numbers(terms.clone()).is_empty() {
            return;
        }
        let by_text = terms.unique().into_group_map_by(|&term| self.show(term));
        let alike = by_text.into_values().filter(|terms| terms.len() > 1).flatten();
        self.in_full.extend(self.rounded_numbers(alike));
    }

    /// The numbers within these terms that print rounded.
    fn rounded_numbers(&self, terms: impl Iterator<Item = TermId>) -> Vec<TermId> {
        let (mut pending, mut seen) = (terms.collect_vec(), IdVec::filled(false, self.count()));
        let mut rounded = Vec::new();
        while let Some(term) = pending.pop() {
            match self.get(term) {
                _ if std::mem::replace(&mut seen[term], true) => {}
                Term::Number(number) if number.prints_rounded() => rounded.push(term),
                Term::Compound(_, arguments) => pending.extend(arguments),
                _ => {}
            }
        }
        rounded
    }

    fn show_at_most(&self, term: TermId, most: usize) -> String {
        let (mut text, mut pending) = (String::new(), vec![Piece::Term(term, ARGUMENT)]);
        let (shared, mut operators) = (self.shared_variables(term), Vec::new());
        while let Some(piece) = pending.pop() {
            if text.len() > most {
                text.push_str("...");
                break;
            }
            match piece {
                Piece::Text(piece) => text.push_str(piece),
                Piece::Operator(name) => {
                    operators.push(text.len()..text.len() + name.len());
                    text.push_str(name);
                }
                Piece::Term(term, _) if let Some(number) = self.as_variable(term).and_then(|one| shared.get(&one)) => {
                    text.push_str(&format!("_{number}"));
                }
                Piece::Term(term, priority) => {
                    let later = pending.len();
                    self.expand(term, priority, &mut text, &mut pending);
                    pending[later..].reverse();
                }
            }
        }
        separated(text, operators)
    }

    /// Numbers the variables that occur more than once, from 1. Any other prints as `_`.
    fn shared_variables(&self, term: TermId) -> FxHashMap<u32, usize> {
        if self.is_ground(term) {
            return FxHashMap::default();
        }
        let mut occurrences = Vec::new();
        self.each_variable(term, &mut |variable| occurrences.push(variable));
        occurrences.into_iter().duplicates().zip(1..).collect()
    }

    /// Prints the start of a term, and lists the rest of it in order.
    fn expand<'a>(&'a self, term: TermId, priority: u16, text: &mut String, rest: &mut Vec<Piece<'a>>) {
        let _ = match self.get(term) {
            Term::Variable(_) => text.write_char('_'),
            Term::Integer(value) => write!(text, "{value}"),
            Term::Number(value) if self.in_full.contains(&term) => text.write_str(&value.in_full()),
            Term::Number(value) => write!(text, "{value}"),
            Term::Text(string) => text.write_str(&escaped(string, '"')),
            Term::Constant(name) if self.prolog && priority < ARGUMENT && name.starts_with(is_symbol) => {
                write!(text, "({})", quoted(name))
            }
            Term::Constant(name) if self.prolog && name.starts_with(is_symbol) && quoted(name) == name => {
                return rest.push(Piece::Operator(name));
            }
            Term::Constant(name) if self.prolog => text.write_str(&quoted(name)),
            Term::Constant(name) => text.write_str(if name.is_empty() { "()" } else { name }),
            Term::Compound(..) if self.prolog && self.sugar(term, priority, rest) => Ok(()),
            Term::Compound(..) => {
                let (name, arguments) = self.parts(term).expect("it is compound");
                enclose("(", arguments, rest);
                rest.push(Piece::Text(if !self.prolog && name.is_empty() && arguments.len() == 1 {
                    ",)"
                } else {
                    ")"
                }));
                if self.prolog { text.write_str(&quoted(name)) } else { text.write_str(name) }
            }
        };
    }

    /// Lists the pieces of a list or of an operator term. Operators that are words would need spaces.
    fn sugar<'a>(&'a self, term: TermId, priority: u16, rest: &mut Vec<Piece<'a>>) -> bool {
        let (name, arguments) = self.parts(term).expect("it is compound");
        let (operator, left, right) = match (name, arguments) {
            (".", [_, _]) => {
                let (items, tail) = self.chain(Terms::CONS, term);
                enclose("[", &items, rest);
                if tail != Terms::NIL {
                    rest.extend([Piece::Text("|"), Piece::Term(tail, ARGUMENT)]);
                }
                rest.push(Piece::Text("]"));
                return true;
            }
            _ if name.starts_with(starts_name) => return false,
            (_, &[left, right]) => (operator::infix(name), Some(left), right),
            (_, &[operand]) if self.parts(operand).is_some_and(|(inner, _)| inner.starts_with(starts_name)) => {
                (operator::prefix(name), None, operand)
            }
            _ => return false,
        };
        let Some(operator) = operator else { return false };
        let bracket = |text| (operator.priority > priority).then_some(Piece::Text(text));
        rest.extend(bracket("(").into_iter().chain(left.map(|left| Piece::Term(left, operator.left))));
        rest.extend([Piece::Operator(name), Piece::Term(right, operator.right)].into_iter().chain(bracket(")")));
        true
    }
}

/// Puts a space after each of these operators that would run into the symbols after it.
fn separated(text: String, mut operators: Vec<Range<usize>>) -> String {
    operators.retain(|operator| {
        let rest = &text[operator.start..];
        rest.starts_with("/*") || operator::symbolic_name(rest) > operator.len()
    });
    if operators.is_empty() {
        return text;
    }
    let cuts = [0].into_iter().chain(operators.iter().map(|operator| operator.end)).chain([text.len()]);
    cuts.tuple_windows().map(|(start, end)| &text[start..end]).join(" ")
}

fn enclose<'a>(opening: &'a str, items: &[TermId], rest: &mut Vec<Piece<'a>>) {
    for (position, &item) in items.iter().enumerate() {
        rest.extend([Piece::Text(if position == 0 { opening } else { "," }), Piece::Term(item, ARGUMENT)]);
    }
}

/// A name as a Prolog-style constant, in quotes if it needs them.
pub fn quoted(name: &str) -> std::borrow::Cow<'_, str> {
    let is_word = name.starts_with(starts_name) && name.chars().all(continues_name);
    let is_operator = name.starts_with(is_symbol) && operator::infix(name).or(operator::prefix(name)).is_some();
    if is_word || is_operator || name == "[]" { name.into() } else { escaped(name, '\'').into() }
}

fn escaped(text: &str, quote: char) -> String {
    let mut out = String::from(quote);
    for character in text.chars() {
        match character {
            '\n' => out.push_str("\\n"),
            _ if character == quote || character == '\\' => out.extend(['\\', character]),
            _ => out.push(character),
        }
    }
    out.push(quote);
    out
}
