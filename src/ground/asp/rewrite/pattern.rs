//! Atoms in which everything that varies is a named variable, so that an instance can be told by its variables.
//!
//! ```text
//! p(_, 1..3)    becomes    p(V0, V1)    with    V1 = 1..3
//! ```

use super::super::text::Text;
use crate::base::error::{Error, Result};
use crate::base::source::Span;
use crate::syntax::clingo::INTERNAL;
use crate::syntax::clingo::ast::{Atom, Term, TermKind, UnaryOperator};

pub struct Pattern {
    atom: Term,
    equations: Vec<Equation>,
}

/// The variables take the values of one part of the pool.
struct Equation {
    variables: Box<[Term]>,
    pool: Box<[Box<[Term]>]>,
}

impl Pattern {
    /// `fresh` counts the variables that have been made. Under a `not`, `_` means "any", and stays.
    pub fn new(atom: Atom, positive: bool, fresh: &mut u32) -> Result<Pattern> {
        if !atom.is_uniform() {
            return Err(
                Error::new("here the parts of a pool must have the same number of arguments").at(atom.term.span)
            );
        }
        let (mut atom, mut equations) = (atom.term.clone(), Vec::new());
        let function = match &mut atom.kind {
            TermKind::Unary(UnaryOperator::Minus, function) => &mut **function,
            _ => &mut atom,
        };
        if let TermKind::PooledFunction { name_length, pool } = &mut function.kind {
            let equation = Equation::new(std::mem::take(pool), function.span, fresh);
            function.kind = TermKind::Function { name_length: *name_length, arguments: equation.variables.clone() };
            equations.push(equation);
        }
        for argument in function.children_mut() {
            if argument.is_plural() {
                let equation = Equation::new([[argument.clone()].into()].into(), argument.span, fresh);
                *argument = equation.variables[0].clone();
                equations.push(equation);
            } else if positive {
                name_anonymous(argument, fresh);
            }
        }
        Ok(Pattern { atom, equations })
    }

    pub fn write_atom(&self, text: &mut Text) {
        text.term(&self.atom);
    }

    /// Writes the atom and its equations, as literals of a body.
    pub fn write_literals(&self, text: &mut Text) {
        self.write_atom(text);
        self.write_equations(text);
    }

    pub fn write_equations(&self, text: &mut Text) {
        for Equation { variables, pool } in &self.equations {
            text.format(format_args!(", {INTERNAL}all(")).terms(variables);
            text.format(format_args!(") = {INTERNAL}all(")).join(pool, ";", |text, part| text.terms(part)).write(")");
        }
    }
}

impl Equation {
    fn new(mut pool: Box<[Box<[Term]>]>, span: Span, fresh: &mut u32) -> Equation {
        let variables = pool[0].iter().map(|_| fresh_variable(span, fresh)).collect();
        pool.iter_mut().flatten().for_each(|term| name_anonymous(term, fresh));
        Equation { variables, pool }
    }
}

fn fresh_variable(span: Span, fresh: &mut u32) -> Term {
    *fresh += 1;
    Term { kind: TermKind::Fresh(*fresh - 1), span, depth: 0 }
}

fn name_anonymous(term: &mut Term, fresh: &mut u32) {
    if let TermKind::Anonymous = term.kind {
        *term = fresh_variable(term.span, fresh);
    }
    term.children_mut().for_each(|child| name_anonymous(child, fresh));
}
