//! The text that clingo reads: syntax trees printed in its language, with a source map back to the user's places.

use std::fmt::{Arguments, Write};
use std::ops::Range;

use super::escape::escape;
use crate::base::error::{Error, Result};
use crate::base::source::{Sources, Span};
use crate::syntax::clingo::INTERNAL;
use crate::syntax::clingo::ast::{
    Aggregate, BinaryOperator, BodyElement, Conditional, Guard, Literal, LiteralKind, Term, TermKind, UnaryOperator,
};

/// Where the parts of the text that clingo can complain of came from: statements, aggregates, operations, variables.
#[derive(Default)]
pub struct SourceMap {
    /// Sorted by their starts, and an enclosing one first.
    entries: Vec<(Range<u32>, Place)>,
}

#[derive(Clone, Copy)]
pub struct Place {
    pub span: Span,
    pub is_variable: bool,
}

impl SourceMap {
    /// The smallest part that holds these bytes.
    pub fn locate(&self, bytes: &Range<usize>) -> Option<Place> {
        let before = &self.entries[..self.entries.partition_point(|(range, _)| range.start as usize <= bytes.start)];
        before.iter().rfind(|(range, _)| range.end as usize >= bytes.end).map(|&(_, place)| place)
    }
}

/// All of it is one line, so that a column in clingo's messages is an offset.
pub struct Text<'a> {
    sources: &'a Sources,
    line: String,
    map: SourceMap,
    /// The error for the first term that clingo's language lacks.
    refusal: Option<Error>,
}

impl<'a> Text<'a> {
    pub fn new(sources: &'a Sources) -> Self {
        Text { sources, line: String::new(), map: SourceMap::default(), refusal: None }
    }

    pub fn finish(self) -> Result<(String, SourceMap)> {
        self.refusal.map_or(Ok((self.line, self.map)), Err)
    }

    /// What is written until [`Text::close`] is given the result stands for this span.
    pub fn open(&mut self, span: Span) -> usize {
        let start = self.line.len() as u32;
        self.map.entries.push((start..start, Place { span, is_variable: false }));
        self.map.entries.len() - 1
    }

    pub fn close(&mut self, entry: usize) {
        self.map.entries[entry].0.end = self.line.len() as u32;
    }

    pub fn write(&mut self, text: &str) -> &mut Self {
        self.line += text;
        self
    }

    pub fn format(&mut self, text: Arguments) -> &mut Self {
        self.line.write_fmt(text).expect("a string takes any text");
        self
    }

    pub fn name(&mut self, name: &str) -> &mut Self {
        self.write(&escape(name))
    }

    fn source(&mut self, span: Span) -> &mut Self {
        self.write(self.sources.text(span))
    }

    pub fn join<T>(
        &mut self,
        items: impl IntoIterator<Item = T>,
        separator: &str,
        mut write: impl FnMut(&mut Self, T) -> &mut Self,
    ) -> &mut Self {
        for (position, item) in items.into_iter().enumerate() {
            write(self.write(if position == 0 { "" } else { separator }), item);
        }
        self
    }

    pub fn terms(&mut self, terms: &[Term]) -> &mut Self {
        self.join(terms, ",", Self::term)
    }

    /// Integers are written in decimal, since clingo misreads `0xFF` and cannot read `0o10`.
    pub fn term(&mut self, term: &Term) -> &mut Self {
        let sources = self.sources;
        let name = || term.name(sources).expect("a function has a name");
        match &term.kind {
            TermKind::Integer(value) => self.format(format_args!("{value}")),
            TermKind::String | TermKind::Infimum | TermKind::Supremum => self.source(term.span),
            TermKind::Variable | TermKind::Anonymous | TermKind::Fresh(_) => self.variable(term),
            TermKind::Constant => self.name(name()),
            TermKind::Function { arguments, .. } => self.name(name()).write("(").terms(arguments).write(")"),
            TermKind::PooledFunction { pool, .. } => {
                self.name(name()).write("(").join(pool, ";", |text, part| text.terms(part)).write(")")
            }
            TermKind::Tuple(terms) => self.write("(").terms(terms).write(if terms.len() == 1 { ",)" } else { ")" }),
            TermKind::Pool(terms) => self.write("(").join(terms, ";", Self::term).write(")"),
            TermKind::Unary(UnaryOperator::Minus, operand) => self.operation(term, ["-", "", ""], [&**operand]),
            TermKind::Unary(UnaryOperator::Complement, operand) => self.operation(term, ["~", "", ""], [&**operand]),
            TermKind::Unary(UnaryOperator::Absolute, operand) => self.operation(term, ["|", "", "|"], [&**operand]),
            TermKind::Binary(operator, operands) => self.operation(term, ["(", spelling(*operator), ")"], &**operands),
            TermKind::BigInteger => self.refuse(term, too_large(sources.text(term.span))),
            TermKind::Decimal => self.refuse(term, misplaced_decimal()),
            TermKind::Unary(UnaryOperator::Not, _) => self.refuse(term, Error::new("syntax error: unexpected `not`")),
        }
    }

    fn variable(&mut self, term: &Term) -> &mut Self {
        let (entry, written) = (self.open(term.span), self.sources.text(term.span));
        match term.kind {
            TermKind::Fresh(number) => self.format(format_args!("{INTERNAL}V{number}")),
            _ => self.name(written),
        };
        // A fresh variable stands for a `_`, a pool or an interval.
        self.map.entries[entry].1.is_variable = term.is_variable() || written == "_";
        self.close(entry);
        self
    }

    fn operation<'t>(
        &mut self,
        term: &Term,
        [before, between, after]: [&str; 3],
        operands: impl IntoIterator<Item = &'t Term>,
    ) -> &mut Self {
        let entry = self.open(term.span);
        self.write(before).join(operands, between, Self::term).write(after).close(entry);
        self
    }

    fn refuse(&mut self, term: &Term, error: Error) -> &mut Self {
        self.refusal.get_or_insert(error.at(term.span));
        self
    }

    pub fn nots(&mut self, count: u8) -> &mut Self {
        self.join(0..count, "", |text, _| text.write("not "))
    }

    fn literal(&mut self, literal: &Literal) -> &mut Self {
        self.nots(literal.nots);
        match &literal.kind {
            LiteralKind::Boolean(value) => self.format(format_args!("#{value}")),
            LiteralKind::Atom(atom) => self.term(atom),
            LiteralKind::Comparison(first, guards) => {
                self.term(first).join(guards, "", |text, guard| text.relation(guard).term(&guard.term))
            }
        }
    }

    fn relation(&mut self, guard: &Guard) -> &mut Self {
        self.write(" ").join(guard.relation, "", Self::source).write(" ")
    }

    fn condition(&mut self, literals: &[Literal]) -> &mut Self {
        self.write(" : ").join(literals, ",", Self::literal)
    }

    pub fn conditional(&mut self, conditional: &Conditional) -> &mut Self {
        self.literal(&conditional.literal).join(conditional.condition.as_deref(), "", Self::condition)
    }

    pub fn aggregate(&mut self, aggregate: &Aggregate) -> &mut Self {
        let entry = self.open(aggregate.span);
        self.join(&aggregate.left, "", |text, guard| text.term(&guard.term).relation(guard));
        self.join(aggregate.function, "", Self::source).write("{");
        self.join(&aggregate.elements, ";", |text, element| {
            text.terms(&element.tuple);
            if let Some(literal) = &element.literal {
                text.write(if aggregate.function.is_some() { " : " } else { "" }).literal(literal);
            }
            text.condition(&element.condition)
        });
        self.write("}").join(&aggregate.right, "", |text, guard| text.relation(guard).term(&guard.term));
        self.close(entry);
        self
    }

    pub fn body_element(&mut self, element: &BodyElement) -> &mut Self {
        match element {
            BodyElement::Literal(literal) => self.conditional(literal),
            BodyElement::Aggregate { nots, aggregate } => self.nots(*nots).aggregate(aggregate),
        }
    }

    pub fn body(&mut self, body: &[BodyElement]) -> &mut Self {
        self.join(body, ";", Self::body_element)
    }
}

fn spelling(operator: BinaryOperator) -> &'static str {
    match operator {
        BinaryOperator::Interval => "..",
        BinaryOperator::Xor => "^",
        BinaryOperator::Or => "?",
        BinaryOperator::And => "&",
        BinaryOperator::Add => "+",
        BinaryOperator::Subtract => "-",
        BinaryOperator::Multiply => "*",
        BinaryOperator::Divide => "/",
        BinaryOperator::Remainder => "\\",
        BinaryOperator::Power => "**",
    }
}

fn too_large(digits: &str) -> Error {
    Error::new(format!("{digits} does not fit clingo's integers, which have 32 bits"))
}

fn misplaced_decimal() -> Error {
    Error::new("clingo style has decimals only in labels, and in the amount of a `utility` or a `sanction`")
        .help("clingo computes with integers: scale the numbers, or write the program in Prolog style")
}
