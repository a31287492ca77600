//! The amounts of `utility`, `sanction` and `priority`. clingo's arithmetic would round them, so clingo finds only the
//! values of their operands, and the decoder computes the rest.
//!
//! ```text
//! utility(a, (X + 0.5) / k)    becomes    utility(a, amount(0, X, k))
//! ```

use super::super::arithmetic::operands;
use super::Rewriter;
use crate::base::error::{Error, Result};
use crate::syntax::clingo::INTERNAL;
use crate::syntax::clingo::ast::{BinaryOperator, Term, TermKind};

fn is_fraction(term: &Term) -> bool {
    matches!(term.kind, TermKind::Decimal | TermKind::Binary(BinaryOperator::Divide, _))
}

/// A negative exponent makes a fraction too.
fn is_power(term: &Term) -> bool {
    matches!(term.kind, TermKind::Binary(BinaryOperator::Power, _))
}

impl<'a> Rewriter<'a> {
    /// Writes the amount of a declaration of the predicate `name`.
    pub(super) fn amount(&mut self, name: &str, amount: &'a Term) -> Result<()> {
        self.program.constants.refuse_rounded(amount)?;
        let help = "for clingo's integer division, compute the value in the body, as in `H = X/2`";
        let (is_read, has_fraction) = (self.predicates.read.contains(name), amount.find(&is_fraction).is_some());
        if is_read && has_fraction {
            let error = Error::new(format!("a rule reads `{name}`, so its amounts must be integers"));
            return Err(error.at(amount.span).note("clingo computes with integers only").help(help));
        }
        if is_read || !has_fraction && amount.find(&is_power).is_none() {
            self.text.term(amount);
            return Ok(());
        }
        self.text.format(format_args!("{INTERNAL}amount({}", self.tables.amounts.len()));
        self.tables.amounts.push(amount);
        for operand in operands(amount) {
            if let Some(fraction) = operand.find(&is_fraction) {
                let error = Error::new("this part of an amount cannot be computed exactly").at(fraction.span);
                return Err(error.label(operand.span, "clingo computes this with integers").help(help));
            }
            self.text.write(",").term(operand);
        }
        self.text.write(")");
        Ok(())
    }
}
