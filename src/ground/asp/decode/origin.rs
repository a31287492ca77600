//! The clause that each ground rule came from.
//!
//! A mark is right for the rules that clingo makes while it grounds the marked clause. It also makes rules for atoms
//! of its own at other times, such as those of an aggregate. These take the origin of a rule they share an atom with.

use super::super::escape::unescape;
use super::{AtomInfo, atoms_of, is_fact};
use crate::base::source::Span;
use crate::clingo::ground::{Rule, Value};
use crate::syntax::clingo::ast::Predicate;

pub(super) fn origins(rules: &[Rule], infos: &[AtomInfo], marks: &[(Span, Option<Predicate>)]) -> Vec<Option<Span>> {
    let is_auxiliary = |atom: &u32| infos[*atom as usize].symbol.is_none();
    let is_end = |rule: &Rule| rule.head.is_empty() && atoms_of(rule).any(|atom| infos[atom as usize].is_internal);
    let end = rules.iter().position(is_end).unwrap_or(rules.len());
    let marked = |position: usize| {
        let rule = &rules[position];
        let (span, head) = marks[rule.mark.filter(|_| position < end)? as usize];
        // Most facts have no mark of their own.
        let fits = || match (head, infos[rule.head[0] as usize].symbol.map(|symbol| symbol.value())) {
            (Some(head), Some(Value::Function { name, arguments, .. })) => {
                head.arity == arguments.len() && head.name == unescape(name)
            }
            (_, symbol) => symbol.is_none(),
        };
        (!is_fact(rule) || fits()).then_some(span)
    };

    let (mut origins, mut owners) = (vec![None; rules.len()], vec![None; infos.len()]);
    let mut settle = |position: usize, own: Option<Span>, inherit: bool| {
        let auxiliary = || atoms_of(&rules[position]).filter(is_auxiliary).map(|atom| atom as usize);
        let inherited = || auxiliary().find_map(|atom| owners[atom]).filter(|_| inherit);
        origins[position] = origins[position].or_else(inherited).or(own);
        auxiliary().for_each(|atom| owners[atom] = owners[atom].or(origins[position]));
    };
    let (helpers, proper): (Vec<usize>, Vec<usize>) =
        (0..rules.len()).partition(|&position| position >= end || rules[position].head.iter().any(is_auxiliary));
    proper.into_iter().for_each(|position| settle(position, marked(position), false));
    helpers.iter().for_each(|&position| settle(position, marked(position), true));
    helpers.iter().rev().for_each(|&position| settle(position, None, true));
    origins
}
