//! Exact arithmetic, for labels and amounts. Everywhere else clingo computes, with integers.

use num_traits::{CheckedDiv, Signed, ToPrimitive, Zero};
use rustc_hash::FxHashMap;

use crate::base::error::Error;
use crate::base::source::{Sources, Span};
use crate::base::term::Rational;
use crate::syntax::clingo::ast::{BinaryOperator, Definition, Term, TermKind, UnaryOperator};
use crate::syntax::clingo::number;

/// The most bits that a power may have.
const LARGEST_POWER: u64 = 1 << 16;

/// Why a term has no exact value, and the part that is to blame.
#[derive(Clone, Copy)]
pub enum Fault {
    NotANumber(Span),
    /// A division by 0, or a power that is not rational or is too large.
    Undefined(Span),
    /// clingo rounds this part of a `#const`.
    Rounded(Span),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Domain {
    Rationals,
    /// Each intermediate result must be one of clingo's integers. The value is then the one that clingo computes.
    Integers,
}

/// Whether [`evaluate`] does the outermost step of a term itself.
fn is_exact(term: &Term) -> bool {
    use BinaryOperator::*;
    use TermKind::*;
    matches!(
        term.kind,
        Integer(_)
            | BigInteger
            | Decimal
            | Unary(UnaryOperator::Minus | UnaryOperator::Absolute, _)
            | Binary(Add | Subtract | Multiply | Divide | Power, _)
    )
}

/// The parts whose values [`evaluate`] asks for, in its order. Those of `(X + 0.5) / k` are `X` and `k`.
pub fn operands(term: &Term) -> Vec<&Term> {
    if is_exact(term) { term.children().flat_map(operands).collect() } else { vec![term] }
}

pub fn evaluate(
    sources: &Sources,
    term: &Term,
    domain: Domain,
    operand: &mut impl FnMut(&Term) -> Result<Rational, Fault>,
) -> Result<Rational, Fault> {
    if !is_exact(term) {
        return operand(term);
    }
    let undefined = Fault::Undefined(term.span);
    let value = match &term.kind {
        TermKind::Unary(UnaryOperator::Minus, inner) => -evaluate(sources, inner, domain, operand)?,
        TermKind::Unary(_, inner) => evaluate(sources, inner, domain, operand)?.abs(),
        TermKind::Binary(operator, sides) => {
            let left = evaluate(sources, &sides[0], domain, operand)?;
            let right = evaluate(sources, &sides[1], domain, operand)?;
            match operator {
                BinaryOperator::Add => left + right,
                BinaryOperator::Subtract => left - right,
                BinaryOperator::Multiply => left * right,
                BinaryOperator::Divide => left.checked_div(&right).ok_or(undefined)?,
                _ => power(&left, &right).ok_or(undefined)?,
            }
        }
        _ => number(sources, term).ok_or(undefined)?,
    };
    match domain {
        Domain::Integers if matches!(term.kind, TermKind::Decimal) => Err(Fault::NotANumber(term.span)),
        Domain::Integers if !value.is_integer() => Err(Fault::Rounded(term.span)),
        Domain::Integers if value.to_i32().is_none() => Err(undefined),
        _ => Ok(value),
    }
}

fn power(base: &Rational, exponent: &Rational) -> Option<Rational> {
    let exponent = exponent.to_i32().filter(|_| exponent.is_integer())?;
    let bits = (base.numer().bits().max(base.denom().bits()) - 1) * u64::from(exponent.unsigned_abs());
    (bits <= LARGEST_POWER && !(base.is_zero() && exponent < 0)).then(|| base.pow(exponent))
}

/// The names that `#const` and `--const` define.
pub struct Constants<'a> {
    sources: &'a Sources,
    values: FxHashMap<&'a str, Result<Rational, Fault>>,
}

impl<'a> Constants<'a> {
    /// clingo refuses a name that is defined twice, or through itself. Such a name has no sure value here.
    pub fn new(sources: &'a Sources, definitions: impl Iterator<Item = &'a Definition>) -> Self {
        let mut terms = FxHashMap::default();
        for definition in definitions {
            let term = terms.entry(sources.text(definition.name)).or_insert(&definition.value);
            if definition.overrides {
                *term = &definition.value;
            }
        }
        let mut constants = Constants { sources, values: FxHashMap::default() };
        terms.keys().for_each(|name| constants.resolve(name, &terms));
        constants
    }

    fn resolve(&mut self, name: &'a str, terms: &FxHashMap<&'a str, &'a Term>) {
        let Some(&term) = terms.get(name).filter(|_| !self.defines(name)) else { return };
        self.values.insert(name, Err(Fault::NotANumber(term.span)));
        operands(term).into_iter().for_each(|operand| self.resolve(self.sources.text(operand.span), terms));
        self.values.insert(name, self.evaluate(term, Domain::Integers));
    }

    pub fn defines(&self, name: &str) -> bool {
        self.values.contains_key(name)
    }

    /// The value of a term of numbers and constants.
    pub fn evaluate(&self, term: &Term, domain: Domain) -> Result<Rational, Fault> {
        evaluate(self.sources, term, domain, &mut |operand| {
            let value = self.values.get(self.sources.text(operand.span));
            value.cloned().unwrap_or(Err(Fault::NotANumber(operand.span)))
        })
    }

    /// After `#const k = 3/2.`, `k` is 1 to clingo, but its author may mean 1.5. So a label or an amount cannot use it.
    pub fn refuse_rounded(&self, term: &Term) -> Result<(), Error> {
        for operand in operands(term) {
            let name = self.sources.text(operand.span);
            if let Some(&Err(Fault::Rounded(at))) = self.values.get(name) {
                let error = Error::new(format!("the constant `{name}` is rounded, but a label or an amount is exact"));
                let error = error.at(operand.span).label(at, "clingo rounds this to an integer");
                return Err(error.help("write the division in the label or the amount itself"));
            }
        }
        Ok(())
    }
}
