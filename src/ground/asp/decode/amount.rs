//! The exact amounts of declarations, from the values that clingo found for their operands.

use super::super::arithmetic::{Domain, Fault, evaluate};
use super::{Decoder, internal_name};
use crate::base::error::{Error, Result};
use crate::base::term::{Number, Rational, TermId};
use crate::clingo::ground::{Symbol, Value};

impl Decoder<'_, '_> {
    /// The head of a declaration, with its amount computed.
    pub(super) fn declared_term(&mut self, head: Symbol) -> Result<TermId> {
        if let &[_, amount] = head.arguments()
            && internal_name(amount) == Some("amount")
            && !self.terms.contains_key(&amount)
        {
            let value = self.amount(amount)?;
            let terms = &mut self.program.terms;
            let term =
                if value.is_integer() { terms.number(Number::whole(value.to_integer())) } else { terms.decimal(value) };
            self.terms.insert(amount, term);
        }
        self.term(head)
    }

    fn amount(&self, amount: Symbol) -> Result<Rational> {
        let mut integers = amount.arguments().iter().map(|symbol| match symbol.value() {
            Value::Integer(value) => Some(value),
            _ => None,
        });
        let entry = integers.next().flatten().expect("the rewrite puts the amount's position first");
        let sources = self.diagnostics.program.sources;
        let value = evaluate(sources, self.tables.amounts[entry as usize], Domain::Rationals, &mut |operand| {
            integers
                .next()
                .flatten()
                .map(|value| Rational::from_integer(value.into()))
                .ok_or(Fault::NotANumber(operand.span))
        });
        value.map_err(|fault| match fault {
            Fault::NotANumber(at) => {
                Error::new(format!("`{}` is not a number in this amount", sources.text(at))).at(at)
            }
            Fault::Undefined(at) | Fault::Rounded(at) => Error::new("this amount has arithmetic that is undefined")
                .at(at)
                .note("a divisor is 0, or a power is not rational or is too large"),
        })
    }
}
