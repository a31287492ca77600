//! Atoms in which everything that varies is a named variable, so that an instance can be told by its variables.
//!
//! ```text
//! p(_, 1..3)    becomes    p(V0, V1)    with    V1 = 1..3
//! ```

use std::ops::Range;

use super::super::atom::{self, Atom};
use super::super::text::{OURS, Text};
use super::super::token::{self, Kind, Token};
use crate::base::error::{Error, Result};
use crate::base::source::Span;

#[derive(Clone)]
enum Part<'a> {
    Tokens(&'a [Token]),
    /// Variables of our own, with commas between them.
    Fresh(Range<usize>, Span),
}

#[derive(Default)]
pub struct Pattern<'a> {
    atom: Vec<Part<'a>>,
    /// The variables that stand for a pool or an interval, and its text.
    equations: Vec<(Part<'a>, Vec<Part<'a>>)>,
}

impl<'a> Pattern<'a> {
    /// `fresh` counts the variables that have been made. Under a `not`, `_` means "any", and stays.
    pub fn new(atom: Atom<'a>, positive: bool, fresh: &mut usize) -> Result<Pattern<'a>> {
        let (mut pattern, span) = (Pattern::default(), token::extent(atom.tokens));
        if !atom.is_uniform() {
            return Err(Error::new("here the parts of a pool must have the same number of arguments").at(span));
        }
        if !atom::is_plural(atom.arguments) {
            pattern.atom = named(atom.tokens, positive, fresh);
            return Ok(pattern);
        }
        let (before, close) = (atom.tokens.len() - atom.arguments.len() - 1, atom.tokens.len() - 1);
        pattern.atom.push(Part::Tokens(&atom.tokens[..before]));
        if atom.pool().nth(1).is_some() {
            pattern.equate(atom.arguments, atom.predicate.arity, fresh);
        } else {
            let mut start = 0;
            for argument in token::split(atom.arguments, Kind::Comma) {
                if atom::is_plural(argument) {
                    pattern.equate(argument, 1, fresh);
                } else {
                    pattern.atom.extend(named(argument, positive, fresh));
                }
                let comma = start + argument.len();
                pattern.atom.extend(atom.arguments.get(comma..=comma).map(Part::Tokens));
                start = comma + 1;
            }
        }
        pattern.atom.push(Part::Tokens(&atom.tokens[close..]));
        Ok(pattern)
    }

    fn equate(&mut self, arguments: &'a [Token], count: usize, fresh: &mut usize) {
        let variables = Part::Fresh(*fresh..*fresh + count, token::extent(arguments));
        *fresh += count;
        self.atom.push(variables.clone());
        self.equations.push((variables, named(arguments, true, fresh)));
    }

    pub fn write_atom(&self, text: &mut Text) -> Result<()> {
        write(text, &self.atom)
    }

    /// Writes the atom and its equations, as literals of a body.
    pub fn write_literals(&self, text: &mut Text) -> Result<()> {
        self.write_atom(text)?;
        self.write_equations(text)
    }

    pub fn write_equations(&self, text: &mut Text) -> Result<()> {
        for (variables, value) in &self.equations {
            write(text.format(format_args!(", {OURS}all(")), std::slice::from_ref(variables))?;
            write(text.format(format_args!(") = {OURS}all(")), value)?;
            text.write(")");
        }
        Ok(())
    }
}

/// Writes each of the first `count` variables of our own, followed by a comma.
pub fn write_fresh(text: &mut Text, count: usize) {
    (0..count).for_each(|variable| _ = text.format(format_args!(" {OURS}V{variable},")));
}

fn named<'a>(tokens: &'a [Token], positive: bool, fresh: &mut usize) -> Vec<Part<'a>> {
    let mut parts = Vec::new();
    for run in tokens.split_inclusive(|token| positive && token.kind == Kind::Anonymous) {
        match run.split_last().filter(|(last, _)| positive && last.kind == Kind::Anonymous) {
            Some((last, before)) => {
                parts.extend([Part::Tokens(before), Part::Fresh(*fresh..*fresh + 1, last.span)]);
                *fresh += 1;
            }
            None => parts.push(Part::Tokens(run)),
        }
    }
    parts
}

fn write(text: &mut Text, parts: &[Part]) -> Result<()> {
    for part in parts {
        match part {
            Part::Tokens(tokens) => _ = text.copy(tokens)?,
            Part::Fresh(variables, span) => {
                let names: Vec<String> = variables.clone().map(|variable| format!(" {OURS}V{variable}")).collect();
                text.stand_for(*span).write(&names.join(","));
            }
        }
    }
    Ok(())
}
