//! Expressions as sums of terms, each of which reads few fluents.

use super::cases::Cases;
use super::circuit::Gate;
use super::evaluate::Evaluator;
use super::task::{Expression, Fold, Form, Operands, Range};
use super::value::{Function, Value};
use crate::base::error::{Error, Result};
use crate::base::source::Span;
use crate::syntax::rddl::Role;

const MOST_TERMS: usize = 1 << 20;

/// How far an expression is multiplied out.
#[derive(Clone, Copy, PartialEq)]
pub enum Split {
    /// Through sums and constant factors. The terms will be added up again.
    Linear,
    /// Also through other factors, branches and intermediate fluents. Each term becomes utilities of its own:
    /// `if (c) then a + b else 0` gives `c * a` and `c * b`.
    Fully,
}

impl<'t> Evaluator<'t> {
    /// Terms whose sum is the expression.
    pub fn terms(&mut self, expression: &'t Expression, split: Split) -> Result<Vec<Cases>> {
        let (span, is_full) = (expression.span, split == Split::Fully);
        let terms = match &expression.form {
            Form::Fold(Fold::Sum, operands) => {
                let mut terms = Vec::new();
                self.each_operand(operands, |this, operand| {
                    terms.extend(this.terms(operand, split)?.into_iter().filter(|term| !term.is_zero()));
                    Ok(Gate::TRUE)
                })?;
                terms
            }
            Form::Fold(Fold::Product, operands) => self.product(operands, split, span)?,
            Form::Apply(Function::DIVIDE, arguments) if is_full => {
                let (terms, divisor) = (self.terms(&arguments[0], split)?, self.cases(&arguments[1])?);
                let reciprocal = self.apply(Function::DIVIDE, &Cases::constant(Value::ONE), &divisor, span)?;
                self.scaled(terms, &reciprocal, span)?
            }
            Form::If(_) | Form::Switch { .. } if is_full => {
                let mut terms = Vec::new();
                for (guard, own) in self.branches(expression, |this, branch| this.terms(branch, split))? {
                    terms.extend(self.scaled(own, &Cases::of_truth(guard), span)?);
                }
                terms
            }
            Form::Fluent { id, arguments, .. }
                if is_full
                    && self.task.pvariables[*id].role == Role::Intermediate
                    && self.task.pvariables[*id].range != Range::Boolean
                    && let Some(tuple) = self.plain_arguments(arguments) =>
            {
                self.in_cpf(&(*id, tuple), |this, cpf| this.terms(cpf, split))?
            }
            _ => vec![self.cases(expression)?],
        };
        if terms.len() > MOST_TERMS {
            return Err(Error::limit(format!("this sum has more than {MOST_TERMS} terms")).at(span));
        }
        Ok(terms)
    }

    /// The factor with the most terms stays a sum. A factor of 0 guards the later ones.
    fn product(&mut self, operands: &'t Operands, split: Split, span: Span) -> Result<Vec<Cases>> {
        let (mut factors, mut is_zero) = (Vec::new(), false);
        self.each_operand(operands, |this, operand| {
            let terms = this.terms(operand, split)?;
            let matters = if let [only] = &terms[..] { only.truth() } else { Gate::constant(!terms.is_empty()) };
            is_zero = matters == Gate::FALSE;
            factors.push(terms);
            Ok(matters)
        })?;
        if is_zero {
            return Ok(Vec::new());
        }
        let longest = (0..factors.len()).max_by_key(|&position| factors[position].len());
        let sum = longest.filter(|&position| factors[position].len() > 1).map(|position| factors.remove(position));
        let mut others = vec![Cases::constant(Value::ONE)];
        for terms in factors {
            others.push(self.total(terms, span)?);
        }
        let factor = self.fold(Function::MULTIPLY, others, span)?;
        match sum {
            None => Ok(vec![factor]),
            Some(terms) if split == Split::Fully || factor.as_constant().is_some() => self.scaled(terms, &factor, span),
            Some(terms) => {
                let total = self.total(terms, span)?;
                self.scaled(vec![total], &factor, span)
            }
        }
    }

    pub fn scaled(&mut self, terms: Vec<Cases>, factor: &Cases, span: Span) -> Result<Vec<Cases>> {
        terms.iter().map(|term| self.apply(Function::MULTIPLY, factor, term, span)).collect()
    }

    pub fn total(&mut self, terms: Vec<Cases>, span: Span) -> Result<Cases> {
        if terms.is_empty() { Ok(Cases::constant(Value::ZERO)) } else { self.fold(Function::ADD, terms, span) }
    }
}
