//! Built-in relations on integers and on the structure of terms.

use std::ops::RangeInclusive;

use smallvec::SmallVec;

use super::arithmetic::{add, subtract};
use super::lists::items;
use crate::base::error::{Error, Result};
use crate::base::term::{Number, TermId, Terms};
use crate::ground::prolog::clauses::database::{ClauseKind, Database, Scope, pattern};
use crate::ground::prolog::resolver::bindings::{Bindings, within_limits};

/// The most integers that one goal may count through, and the most arguments that it may give a term.
const LONGEST_RANGE: i64 = 20_000_000;
const MOST_ARGUMENTS: i64 = 1_000_000;

/// Solves a goal, given the values of its arguments.
pub type Relation = fn(&mut Terms, &[TermId]) -> Result<BuiltinResult>;

pub type Arguments = SmallVec<[TermId; 4]>;

pub enum BuiltinResult {
    /// Too little is bound.
    Delay,
    Holds(bool),
    /// The solutions, as arguments for the goal to unify with.
    Instances(Vec<Arguments>),
    /// The same, where a call with more bound would accept other forms too, such as `12` for `'12'` or `2` for `2.0`.
    Converted(Vec<Arguments>),
    /// The values of the last argument.
    Integers(RangeInclusive<i64>),
}

impl BuiltinResult {
    pub fn one(arguments: &[TermId]) -> Result<BuiltinResult> {
        Ok(BuiltinResult::Instances(vec![arguments.into()]))
    }

    pub fn converted(arguments: &[TermId]) -> Result<BuiltinResult> {
        Ok(BuiltinResult::Converted(vec![arguments.into()]))
    }
}

pub fn expected(terms: &Terms, what: &str, found: TermId) -> Error {
    Error::new(format!("expected {what}, found `{}`", terms.brief(found)))
}

/// The value of an argument that is an integer or free.
pub fn integer(terms: &Terms, term: TermId) -> Result<Option<i64>> {
    match terms.as_integer(term) {
        None if terms.as_variable(term).is_none() => Err(expected(terms, "an integer", term)),
        value => Ok(value),
    }
}

fn number(terms: &Terms, term: TermId) -> Result<Option<Number>> {
    match terms.value(term) {
        None if terms.as_variable(term).is_none() => Err(expected(terms, "a number", term)),
        value => Ok(value),
    }
}

pub fn range(low: i64, high: i64) -> Result<RangeInclusive<i64>> {
    if high.saturating_sub(low) >= LONGEST_RANGE {
        return Err(Error::limit(format!("this goal counts through more than the limit of {LONGEST_RANGE} integers")));
    }
    Ok(low..=high)
}

pub fn between(terms: &mut Terms, arguments: &[TermId]) -> Result<BuiltinResult> {
    let endless = matches!(terms.parts(arguments[1]), Some(("inf" | "infinite", [])));
    let high = if endless { Some(i64::MAX) } else { integer(terms, arguments[1])? };
    Ok(match (integer(terms, arguments[0])?, high, integer(terms, arguments[2])?) {
        (Some(low), Some(high), Some(value)) => BuiltinResult::Holds((low..=high).contains(&value)),
        (Some(low), Some(high), None) if !endless => BuiltinResult::Integers(range(low, high)?),
        _ => BuiltinResult::Delay,
    })
}

pub fn succ(terms: &mut Terms, arguments: &[TermId]) -> Result<BuiltinResult> {
    let one = terms.integer(1);
    Ok(match plus(terms, &[arguments[0], one, arguments[1]])? {
        BuiltinResult::Instances(sums) | BuiltinResult::Converted(sums) => {
            BuiltinResult::Instances(sums.iter().map(|sum| Arguments::from_slice(&[sum[0], sum[2]])).collect())
        }
        other => other,
    })
}

pub fn plus(terms: &mut Terms, arguments: &[TermId]) -> Result<BuiltinResult> {
    let (position, value) =
        match (number(terms, arguments[0])?, number(terms, arguments[1])?, number(terms, arguments[2])?) {
            (Some(x), Some(y), _) => (2, add(&x, &y)?),
            (Some(x), None, Some(sum)) => (1, subtract(&sum, &x)?),
            (None, Some(y), Some(sum)) => (0, subtract(&sum, &y)?),
            _ => return Ok(BuiltinResult::Delay),
        };
    let (mut solution, is_converted) = (Arguments::from_slice(arguments), position < 2 && !value.is_integer());
    solution[position] = terms.number(value);
    if is_converted { BuiltinResult::converted(&solution) } else { BuiltinResult::one(&solution) }
}

pub fn functor(terms: &mut Terms, arguments: &[TermId]) -> Result<BuiltinResult> {
    let (term, name) = (arguments[0], arguments[1]);
    if terms.as_variable(term).is_none() {
        let (name, arity) = terms.functor(term).map_or((term, 0), |(name, arguments)| (name, arguments.len()));
        return BuiltinResult::one(&[term, name, terms.integer(arity as i64)]);
    }
    match integer(terms, arguments[2])?.filter(|_| terms.as_variable(name).is_none()) {
        None => Ok(BuiltinResult::Delay),
        Some(arity @ 0..=MOST_ARGUMENTS) => {
            let name = if arity == 0 { name } else { constant(terms, name)? };
            BuiltinResult::one(&[pattern(terms, name, arity as usize, None), name, arguments[2]])
        }
        Some(_) => Err(expected(terms, &format!("an arity from 0 to {MOST_ARGUMENTS}"), arguments[2])),
    }
}

fn constant(terms: &Terms, name: TermId) -> Result<TermId> {
    if matches!(terms.parts(name), Some((_, []))) { Ok(name) } else { Err(expected(terms, "a name", name)) }
}

pub fn arg(terms: &mut Terms, arguments: &[TermId]) -> Result<BuiltinResult> {
    let (position, term) = (integer(terms, arguments[0])?, arguments[1]);
    if terms.as_variable(term).is_some() {
        return Ok(BuiltinResult::Delay);
    }
    let parts = terms.arguments(term).to_vec();
    let wanted = (1..).zip(parts).filter(|&(index, _)| position.is_none_or(|position| position == index));
    Ok(BuiltinResult::Instances(
        wanted.map(|(index, part)| Arguments::from_slice(&[terms.integer(index), term, part])).collect(),
    ))
}

pub fn univ(terms: &mut Terms, arguments: &[TermId]) -> Result<BuiltinResult> {
    let (term, list) = (arguments[0], arguments[1]);
    if terms.as_variable(term).is_none() {
        let parts = terms.functor(term).map_or(vec![term], |(name, arguments)| [&[name], arguments].concat());
        return BuiltinResult::one(&[term, terms.list(&parts, Terms::NIL)]);
    }
    let term = match items(terms, list)?.as_deref() {
        None => return Ok(BuiltinResult::Delay),
        Some(&[name, ..]) if terms.as_variable(name).is_some() => return Ok(BuiltinResult::Delay),
        Some([]) => return Err(expected(terms, "a list with a name", list)),
        Some(&[only]) => only,
        Some([name, rest @ ..]) => terms.apply(constant(terms, *name)?, rest),
    };
    BuiltinResult::one(&[within_limits(terms, term)?, list])
}

pub fn ground(terms: &mut Terms, arguments: &[TermId]) -> Result<BuiltinResult> {
    Ok(BuiltinResult::Holds(terms.is_ground(arguments[0])))
}

/// A term with its variables numbered from `first`.
fn renamed(terms: &mut Terms, term: TermId, first: u32) -> Result<TermId> {
    Bindings::new(terms.variables(term)).resolve_from(terms, term, first)
}

pub fn copy_term(terms: &mut Terms, arguments: &[TermId]) -> Result<BuiltinResult> {
    BuiltinResult::one(&[arguments[0], renamed(terms, arguments[0], terms.variables(arguments[0]))?])
}

pub fn variant(terms: &mut Terms, arguments: &[TermId]) -> Result<BuiltinResult> {
    Ok(BuiltinResult::Holds(renamed(terms, arguments[0], 0)? == renamed(terms, arguments[1], 0)?))
}

pub fn subsumes(terms: &mut Terms, arguments: &[TermId]) -> Result<BuiltinResult> {
    let (general, specific) = (arguments[0], arguments[1]);
    let mut bindings = Bindings::new(terms.variables(general).max(terms.variables(specific)));
    let unifies = bindings.unify(terms, general.into(), specific.into());
    Ok(BuiltinResult::Holds(unifies && bindings.resolve(terms, specific)? == renamed(terms, specific, 0)?))
}

/// `clause(Head, Body)` and `clause(Head, Body, Label)`: the user's clauses. One without a label has the label 1.0.
pub fn clause(terms: &mut Terms, database: &mut Database, goal: TermId) -> BuiltinResult {
    let (wanted, arity) = (terms.arguments(goal)[0], terms.arguments(goal).len());
    let Some(predicate) = database.defined(terms, wanted, Scope::User) else {
        return if terms.as_variable(wanted).is_some() { BuiltinResult::Delay } else { BuiltinResult::Holds(false) };
    };
    let (fact, certain) = (terms.constant("true"), terms.number(Number::Decimal(1.into())));
    let heads = database.candidates(terms, predicate, wanted).into_iter();
    let solution = |id| {
        let (head, clause) = (database.heads[id], database.clause_of(id));
        let solution = [head.atom, clause.body.unwrap_or(fact), head.label.unwrap_or(certain)];
        (clause.kind != ClauseKind::Open).then(|| Arguments::from_slice(&solution[..arity]))
    };
    BuiltinResult::Instances(heads.filter_map(solution).collect())
}
