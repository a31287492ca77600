//! The relations on lists that are built in, because tables would make them quadratic or cannot express them.

use indexmap::IndexMap;
use itertools::Itertools;

use super::inspect::{Arguments, BuiltinResult, expected, integer, range};
use crate::base::error::Result;
use crate::base::term::{TermId, Terms};
use crate::ground::prolog::resolver::bindings::within_depth;

/// The elements of a list, or nothing while its end is a variable.
pub fn items(terms: &Terms, list: TermId) -> Result<Option<Vec<TermId>>> {
    match terms.chain(Terms::CONS, list) {
        (items, Terms::NIL) => Ok(Some(items)),
        (_, tail) if terms.as_variable(tail).is_some() => Ok(None),
        _ => Err(expected(terms, "a list", list)),
    }
}

/// The same for a relation that fails on what is no list, as its clauses would.
fn items_or_none(terms: &Terms, list: TermId) -> Option<Vec<TermId>> {
    let (items, tail) = terms.chain(Terms::CONS, list);
    terms.as_variable(tail).is_none().then_some(items)
}

pub fn is_list(terms: &mut Terms, arguments: &[TermId]) -> Result<BuiltinResult> {
    Ok(BuiltinResult::Holds(terms.chain(Terms::CONS, arguments[0]).1 == Terms::NIL))
}

pub fn length(terms: &mut Terms, arguments: &[TermId]) -> Result<BuiltinResult> {
    match (items(terms, arguments[0])?, integer(terms, arguments[1])?) {
        (Some(items), _) => BuiltinResult::one(&[arguments[0], terms.integer(items.len() as i64)]),
        (None, None) => Ok(BuiltinResult::Delay),
        (None, Some(..0)) => Ok(BuiltinResult::Holds(false)),
        (None, Some(length)) => {
            within_depth(length.try_into().unwrap_or(u32::MAX))?;
            let variables: Vec<TermId> = (0..length as u32).map(|index| terms.variable(index)).collect();
            BuiltinResult::one(&[terms.list(&variables, Terms::NIL), arguments[1]])
        }
    }
}

pub fn member(terms: &mut Terms, arguments: &[TermId]) -> Result<BuiltinResult> {
    let Some(items) = items_or_none(terms, arguments[1]) else { return Ok(BuiltinResult::Delay) };
    let items = items.into_iter().filter(|&item| terms.may_unify(item, arguments[0]));
    Ok(BuiltinResult::Instances(items.map(|item| Arguments::from_slice(&[item, arguments[1]])).collect()))
}

pub fn nth<const FIRST: i64>(terms: &mut Terms, arguments: &[TermId]) -> Result<BuiltinResult> {
    let (wanted, list) = (integer(terms, arguments[0])?, arguments[1]);
    let Some(items) = items_or_none(terms, list) else { return Ok(BuiltinResult::Delay) };
    let found = (FIRST..)
        .zip(items)
        .filter(|&(index, item)| wanted.is_none_or(|wanted| wanted == index) && terms.may_unify(item, arguments[2]));
    let found: Vec<_> = found.collect();
    Ok(BuiltinResult::Instances(
        found.into_iter().map(|(index, item)| Arguments::from_slice(&[terms.integer(index), list, item])).collect(),
    ))
}

/// The relation between a list and a function of its elements.
fn rearranged(terms: &mut Terms, list: TermId, change: fn(&Terms, &mut Vec<TermId>)) -> Result<BuiltinResult> {
    let Some(mut items) = items(terms, list)? else { return Ok(BuiltinResult::Delay) };
    change(terms, &mut items);
    BuiltinResult::one(&[list, terms.list(&items, Terms::NIL)])
}

pub fn sort(terms: &mut Terms, arguments: &[TermId]) -> Result<BuiltinResult> {
    rearranged(terms, arguments[0], |terms, items| {
        items.sort_by(|&a, &b| terms.compare(a, b));
        items.dedup();
    })
}

pub fn msort(terms: &mut Terms, arguments: &[TermId]) -> Result<BuiltinResult> {
    rearranged(terms, arguments[0], |terms, items| items.sort_by(|&a, &b| terms.compare(a, b)))
}

pub fn keysort(terms: &mut Terms, arguments: &[TermId]) -> Result<BuiltinResult> {
    rearranged(terms, arguments[0], |terms, items| {
        let key = |&pair: &TermId| terms.arguments(pair).first().copied().unwrap_or(pair);
        items.sort_by(|a, b| terms.compare(key(a), key(b)));
    })
}

pub fn list_to_set(terms: &mut Terms, arguments: &[TermId]) -> Result<BuiltinResult> {
    rearranged(terms, arguments[0], |_, items| *items = items.iter().copied().unique().collect())
}

pub fn reverse(terms: &mut Terms, arguments: &[TermId]) -> Result<BuiltinResult> {
    for (from, to) in [(0, 1), (1, 0)] {
        if let Some(mut items) = items(terms, arguments[from])? {
            items.reverse();
            let mut solution = Arguments::from_slice(arguments);
            solution[to] = terms.list(&items, Terms::NIL);
            return BuiltinResult::one(&solution);
        }
    }
    Ok(BuiltinResult::Delay)
}

pub fn numlist(terms: &mut Terms, arguments: &[TermId]) -> Result<BuiltinResult> {
    let Some((low, high)) = integer(terms, arguments[0])?.zip(integer(terms, arguments[1])?) else {
        return Ok(BuiltinResult::Delay);
    };
    let items: Vec<TermId> = range(low, high)?.map(|value| terms.integer(value)).collect();
    if items.is_empty() {
        Ok(BuiltinResult::Holds(false))
    } else {
        BuiltinResult::one(&[arguments[0], arguments[1], terms.list(&items, Terms::NIL)])
    }
}

/// `enum_groups(Keys, Values, Key, Group)`: each distinct key, with the values at its positions.
pub fn enum_groups(terms: &mut Terms, arguments: &[TermId]) -> Result<BuiltinResult> {
    let Some((keys, values)) = items(terms, arguments[0])?.zip(items(terms, arguments[1])?) else {
        return Ok(BuiltinResult::Delay);
    };
    let mut groups: IndexMap<TermId, Vec<TermId>> = IndexMap::new();
    keys.into_iter().zip(values).for_each(|(key, value)| groups.entry(key).or_default().push(value));
    let solution = |(key, group): (TermId, Vec<TermId>)| {
        Arguments::from([arguments[0], arguments[1], key, terms.list(&group, Terms::NIL)])
    };
    Ok(BuiltinResult::Instances(groups.into_iter().map(solution).collect()))
}
