//! The relations on lists that are built in, because tables would make them quadratic or cannot express them.

use indexmap::IndexMap;
use itertools::Itertools;

use super::bindings::within_depth;
use super::inspect::{Arguments, Found, expected, integer, range};
use crate::base::error::Result;
use crate::base::term::{TermId, Terms};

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

pub fn is_list(terms: &mut Terms, arguments: &[TermId]) -> Result<Found> {
    Ok(Found::Holds(terms.chain(Terms::CONS, arguments[0]).1 == Terms::NIL))
}

pub fn length(terms: &mut Terms, arguments: &[TermId]) -> Result<Found> {
    match (items(terms, arguments[0])?, integer(terms, arguments[1])?) {
        (Some(items), _) => Found::one(&[arguments[0], terms.integer(items.len() as i64)]),
        (None, None) => Ok(Found::Wait),
        (None, Some(..0)) => Ok(Found::Holds(false)),
        (None, Some(length)) => {
            within_depth(length.try_into().unwrap_or(u32::MAX))?;
            let variables: Vec<TermId> = (0..length as u32).map(|index| terms.variable(index)).collect();
            Found::one(&[terms.list(&variables, Terms::NIL), arguments[1]])
        }
    }
}

pub fn member(terms: &mut Terms, arguments: &[TermId]) -> Result<Found> {
    let Some(items) = items_or_none(terms, arguments[1]) else { return Ok(Found::Wait) };
    let items = items.into_iter().filter(|&item| terms.may_unify(item, arguments[0]));
    Ok(Found::Instances(items.map(|item| Arguments::from_slice(&[item, arguments[1]])).collect()))
}

pub fn nth<const FIRST: i64>(terms: &mut Terms, arguments: &[TermId]) -> Result<Found> {
    let (wanted, list) = (integer(terms, arguments[0])?, arguments[1]);
    let Some(items) = items_or_none(terms, list) else { return Ok(Found::Wait) };
    let found = (FIRST..)
        .zip(items)
        .filter(|&(index, item)| wanted.is_none_or(|wanted| wanted == index) && terms.may_unify(item, arguments[2]));
    let found: Vec<_> = found.collect();
    Ok(Found::Instances(
        found.into_iter().map(|(index, item)| Arguments::from_slice(&[terms.integer(index), list, item])).collect(),
    ))
}

/// The relation between a list and a function of its elements.
fn rearranged(terms: &mut Terms, list: TermId, change: fn(&Terms, &mut Vec<TermId>)) -> Result<Found> {
    let Some(mut items) = items(terms, list)? else { return Ok(Found::Wait) };
    change(terms, &mut items);
    Found::one(&[list, terms.list(&items, Terms::NIL)])
}

pub fn sort(terms: &mut Terms, arguments: &[TermId]) -> Result<Found> {
    rearranged(terms, arguments[0], |terms, items| {
        items.sort_by(|&a, &b| terms.compare(a, b));
        items.dedup();
    })
}

pub fn msort(terms: &mut Terms, arguments: &[TermId]) -> Result<Found> {
    rearranged(terms, arguments[0], |terms, items| items.sort_by(|&a, &b| terms.compare(a, b)))
}

pub fn keysort(terms: &mut Terms, arguments: &[TermId]) -> Result<Found> {
    rearranged(terms, arguments[0], |terms, items| {
        let key = |&pair: &TermId| terms.arguments(pair).first().copied().unwrap_or(pair);
        items.sort_by(|a, b| terms.compare(key(a), key(b)));
    })
}

pub fn list_to_set(terms: &mut Terms, arguments: &[TermId]) -> Result<Found> {
    rearranged(terms, arguments[0], |_, items| *items = items.iter().copied().unique().collect())
}

pub fn reverse(terms: &mut Terms, arguments: &[TermId]) -> Result<Found> {
    for (from, to) in [(0, 1), (1, 0)] {
        if let Some(mut items) = items(terms, arguments[from])? {
            items.reverse();
            let mut solution = Arguments::from_slice(arguments);
            solution[to] = terms.list(&items, Terms::NIL);
            return Found::one(&solution);
        }
    }
    Ok(Found::Wait)
}

pub fn numlist(terms: &mut Terms, arguments: &[TermId]) -> Result<Found> {
    let Some((low, high)) = integer(terms, arguments[0])?.zip(integer(terms, arguments[1])?) else {
        return Ok(Found::Wait);
    };
    let items: Vec<TermId> = range(low, high)?.map(|value| terms.integer(value)).collect();
    if items.is_empty() {
        Ok(Found::Holds(false))
    } else {
        Found::one(&[arguments[0], arguments[1], terms.list(&items, Terms::NIL)])
    }
}

/// `enum_groups(Keys, Values, Key, Group)`: each distinct key, with the values at its positions.
pub fn enum_groups(terms: &mut Terms, arguments: &[TermId]) -> Result<Found> {
    let Some((keys, values)) = items(terms, arguments[0])?.zip(items(terms, arguments[1])?) else {
        return Ok(Found::Wait);
    };
    let mut groups: IndexMap<TermId, Vec<TermId>> = IndexMap::new();
    keys.into_iter().zip(values).for_each(|(key, value)| groups.entry(key).or_default().push(value));
    let solution = |(key, group): (TermId, Vec<TermId>)| {
        Arguments::from([arguments[0], arguments[1], key, terms.list(&group, Terms::NIL)])
    };
    Ok(Found::Instances(groups.into_iter().map(solution).collect()))
}
