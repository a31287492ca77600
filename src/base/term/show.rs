//! Terms as results print them: without spaces, and so that they read back.

use std::fmt::Write;

use super::operator::{self, continues_name, is_symbol, starts_name};
use super::{Term, TermId, Terms};

/// The highest priority of an argument that needs no brackets.
const ARGUMENT: u16 = 999;

/// What is left to print. Terms can be too deep for the native stack.
enum Piece<'a> {
    Term(TermId, u16),
    Text(&'a str),
}

impl Terms {
    pub fn show(&self, term: TermId) -> String {
        self.show_at_most(term, usize::MAX)
    }

    /// The term for a message, cut short if it is long.
    pub fn brief(&self, term: TermId) -> String {
        self.show_at_most(term, 80)
    }

    fn show_at_most(&self, term: TermId, most: usize) -> String {
        let (mut text, mut pending) = (String::new(), vec![Piece::Term(term, ARGUMENT)]);
        while let Some(piece) = pending.pop() {
            if text.len() > most {
                return text + "...";
            }
            match piece {
                Piece::Text(piece) => text.push_str(piece),
                Piece::Term(term, priority) => {
                    let later = pending.len();
                    self.open(term, priority, &mut text, &mut pending);
                    pending[later..].reverse();
                }
            }
        }
        text
    }

    /// Prints the start of a term, and lists the rest of it in order.
    fn open<'a>(&'a self, term: TermId, priority: u16, text: &mut String, rest: &mut Vec<Piece<'a>>) {
        let _ = match self.get(term) {
            Term::Variable(_) => text.write_char('_'),
            Term::Integer(value) => write!(text, "{value}"),
            Term::Number(value) => write!(text, "{value}"),
            Term::Text(string) => text.write_str(&escaped(string, '"')),
            Term::Constant(name) if self.prolog && priority < ARGUMENT && name.starts_with(is_symbol) => {
                write!(text, "({})", quoted(name))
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
        rest.extend([Piece::Text(name), Piece::Term(right, operator.right)].into_iter().chain(bracket(")")));
        true
    }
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
