//! A set of states as a formula that people can read.
//!
//! Where every path to "true" passes one node, the set is the conjunction of the parts above and below it,
//! and likewise a disjunction for "false". Only what has no such cut is split on its first fluent.
//! Where that would nest too deep to be read back, the diagram is first cut in halves, at the price of repeats.

use std::collections::BTreeSet;

use indexmap::IndexMap;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::set::{ALL, NONE, StateSet};
use crate::base::formula::Formula;
use crate::model::space::Space;

/// The most atoms in a formula.
const MOST_ATOMS: usize = 100_000;
/// The most nodes that the search for cuts may visit.
const MOST_WORK: usize = 20_000_000;
/// The deepest nesting of a formula, which stays well within what the reader of formulas takes.
const MOST_NESTED: usize = 64;
/// A diagram over this many fluents nests at most twice as deep, and is not halved.
const FEW_FLUENTS: usize = 12;

struct FormulaWriter<'a> {
    set: StateSet,
    space: &'a Space,
    atoms: usize,
    work: usize,
    halves: bool,
}

impl StateSet {
    /// A formula in the syntax of `--from` that holds in just these states, monitors aside, unless it would be too long.
    pub fn phrase(self, space: &Space) -> Option<String> {
        let (root, mut writer) = (self.root, FormulaWriter { set: self, space, atoms: 0, work: 0, halves: false });
        let mut formula = writer.formula(root)?;
        if nesting(&formula) > MOST_NESTED {
            formula = FormulaWriter { atoms: 0, work: 0, halves: true, ..writer }.formula(root)?;
        }
        Some(text(&formula, false))
    }
}

impl<'a> FormulaWriter<'a> {
    fn formula(&mut self, node: u32) -> Option<Formula<&'a str>> {
        if node <= ALL {
            return Some(if node == ALL { Formula::TRUE } else { Formula::FALSE });
        }
        if self.atoms > MOST_ATOMS || self.work > MOST_WORK {
            return None;
        }
        if let Some((middle, crossings)) = self.halves.then(|| self.middle(node)).flatten() {
            return crossings.into_iter().map(|lower| self.through(node, middle, lower)).collect::<Option<_>>().map(or);
        }
        for (neutral, join) in [(ALL, and as fn(_) -> _), (NONE, or)] {
            if let Some(cut) = self.cut(node, neutral) {
                let upper = self.rewrite(node, &|_, it| (it == cut).then_some(neutral), &mut FxHashMap::default());
                return Some(join(vec![self.formula(upper)?, self.formula(cut)?]));
            }
        }
        if let Some((depth, value)) = self.forced(node) {
            let fix = |set: &StateSet, it| (set.depth(it) >= depth).then(|| set.child(it, depth, value));
            let rest = self.rewrite(node, &fix, &mut FxHashMap::default());
            return Some(and(vec![self.formula(rest)?, self.among(depth, &[value])]));
        }
        self.cases(node)
    }

    /// The middle depth of a diagram that is long, and the first nodes at or below it on the paths to "true".
    fn middle(&mut self, node: u32) -> Option<(usize, Vec<u32>)> {
        let (mut nodes, mut pending) = (BTreeSet::from([node]), vec![node]);
        while let Some(node) = pending.pop() {
            self.work += self.set.children(node).len();
            pending.extend(self.set.children(node).iter().filter(|&&child| child > ALL && nodes.insert(child)));
        }
        let depths = nodes.iter().map(|&node| self.set.depth(node)).sorted_unstable().dedup().collect_vec();
        let middle = (depths.len() > FEW_FLUENTS).then(|| depths[depths.len() / 2])?;
        let is_above = |node: u32| self.set.depth(node) < middle;
        let children = nodes.into_iter().filter(|&node| is_above(node)).flat_map(|node| self.set.children(node));
        Some((middle, children.copied().filter(|&child| child != NONE && !is_above(child)).unique().collect()))
    }

    /// The members whose paths cross the middle at one node.
    fn through(&mut self, node: u32, middle: usize, lower: u32) -> Option<Formula<&'a str>> {
        let arrives = |set: &StateSet, it| (set.depth(it) >= middle).then_some(if it == lower { ALL } else { NONE });
        let upper = self.rewrite(node, &arrives, &mut FxHashMap::default());
        Some(and(vec![self.formula(upper)?, self.formula(lower)?]))
    }

    /// One case for each child.
    fn cases(&mut self, node: u32) -> Option<Formula<&'a str>> {
        let (depth, mut cases) = (self.set.depth(node), IndexMap::<u32, Vec<usize>>::new());
        self.set
            .children(node)
            .iter()
            .enumerate()
            .for_each(|(value, &child)| cases.entry(child).or_default().push(value));
        if let Some((&first, &second)) = cases.keys().collect_tuple().filter(|&(&a, &b)| a.min(b) > ALL) {
            if self.all_pairs(first, second, |a, b| a != b) {
                return Some(Formula::Iff(Box::new([self.among(depth, &cases[1]), self.formula(second)?])));
            }
            for (smaller, larger) in [(first, second), (second, first)] {
                if self.all_pairs(smaller, larger, |a, b| a <= b) {
                    let only_here = and(vec![self.among(depth, &cases[&larger]), self.formula(larger)?]);
                    return Some(or(vec![only_here, self.formula(smaller)?]));
                }
            }
        }
        let cases = cases.iter().filter(|&(&child, _)| child != NONE);
        cases
            .map(|(&child, values)| Some(and(vec![self.among(depth, values), self.formula(child)?])))
            .collect::<Option<_>>()
            .map(or)
    }

    /// The formula that gives the fluent at some depth one of some values, which are in ascending order.
    fn among(&mut self, depth: usize, values: &[usize]) -> Formula<&'a str> {
        let (fluent, domain) = self.set.order[depth];
        if self.space.is_memory(fluent) {
            return Formula::TRUE;
        }
        let atom = |value: usize| self.space.atom(fluent, value as u32).map(|(_, name)| Formula::Atom(name));
        let others = (0..domain).filter(|value| values.binary_search(value).is_err());
        let named: Option<Vec<_>> = values.iter().map(|&value| atom(value)).collect();
        let formula = match named {
            Some(named) if 2 * values.len() <= domain => or(named),
            _ => and(others.filter_map(atom).map(|atom| !atom).collect()),
        };
        self.atoms += values.len().min(domain - values.len());
        formula
    }

    /// The highest node below this one through which every path to a constant passes.
    fn cut(&mut self, node: u32, constant: u32) -> Option<u32> {
        let mut frontier = BTreeSet::from([(self.set.depth(node), node)]);
        loop {
            let children = self.set.children(frontier.pop_first()?.1);
            self.work += children.len();
            if children.contains(&constant) {
                return None;
            }
            frontier.extend(children.iter().filter(|&&child| child > ALL).map(|&child| (self.set.depth(child), child)));
            if let Ok(&(_, only)) = frontier.iter().take(2).exactly_one() {
                return Some(only);
            }
        }
    }

    /// The depth of a fluent below the first that has the same value in every member, and that value.
    fn forced(&mut self, node: u32) -> Option<(usize, usize)> {
        let mut frontier = BTreeSet::from([(self.set.depth(node), node)]);
        while let Some(&(depth, _)) = frontier.first().filter(|(_, first)| *first != ALL) {
            let deeper = frontier.split_off(&(depth + 1, 0));
            let (is_skipped, mut values) = (!deeper.is_empty(), BTreeSet::new());
            for (_, node) in std::mem::replace(&mut frontier, deeper) {
                self.work += self.set.children(node).len();
                for (value, &child) in self.set.children(node).iter().enumerate().filter(|&(_, &child)| child != NONE) {
                    values.insert(value);
                    frontier.insert((self.set.depth(child), child));
                }
            }
            if !is_skipped && values.len() == 1 && depth > self.set.depth(node) {
                return values.pop_first().map(|value| (depth, value));
            }
        }
        None
    }

    /// A diagram with some of its nodes replaced.
    fn rewrite(
        &mut self,
        node: u32,
        replace: &impl Fn(&StateSet, u32) -> Option<u32>,
        known: &mut FxHashMap<u32, u32>,
    ) -> u32 {
        if let Some(done) = replace(&self.set, node).or(known.get(&node).copied()).or((node <= ALL).then_some(node)) {
            return done;
        }
        let mut children = self.set.children(node).to_vec();
        self.work += children.len();
        children.iter_mut().for_each(|child| *child = self.rewrite(*child, replace, known));
        let rewritten = self.set.node(self.set.depth(node), &children);
        known.insert(node, rewritten);
        rewritten
    }

    /// Whether the constants that two nodes give pass a test in every state.
    fn all_pairs(&mut self, a: u32, b: u32, test: fn(u32, u32) -> bool) -> bool {
        let (mut seen, mut pending) = (rustc_hash::FxHashSet::default(), vec![(a, b)]);
        while let Some((a, b)) = pending.pop() {
            let depth = self.set.depth(a).min(self.set.depth(b));
            self.work += 1;
            match self.set.order.get(depth) {
                None if !test(a, b) => return false,
                Some(&(_, values)) if seen.insert((a, b)) => {
                    pending.extend(
                        (0..values).map(|value| (self.set.child(a, depth, value), self.set.child(b, depth, value))),
                    );
                }
                _ => {}
            }
        }
        true
    }
}

fn and<A>(parts: Vec<Formula<A>>) -> Formula<A> {
    let parts = parts.into_iter().flat_map(|part| if let Formula::And(inner) = part { inner } else { vec![part] });
    parts.exactly_one().unwrap_or_else(|parts| Formula::And(parts.collect()))
}

fn or<A>(parts: Vec<Formula<A>>) -> Formula<A> {
    let parts = parts.into_iter().flat_map(|part| if let Formula::Or(inner) = part { inner } else { vec![part] });
    parts.exactly_one().unwrap_or_else(|parts| Formula::Or(parts.collect()))
}

fn nesting<A>(formula: &Formula<A>) -> usize {
    let parts = match formula {
        Formula::Atom(_) | Formula::Not(_) => return 0,
        Formula::And(parts) | Formula::Or(parts) => &parts[..],
        Formula::Iff(sides) => &sides[..],
    };
    1 + parts.iter().map(nesting).max().unwrap_or(0)
}

/// Brackets go round every operand that is not a literal, so that no reader needs to know what binds tighter.
fn text(formula: &Formula<&str>, is_operand: bool) -> String {
    let (parts, operator) = match formula {
        Formula::Atom(name) => return (*name).to_owned(),
        Formula::Not(inner) => return format!("!{}", text(inner, true)),
        Formula::And(parts) if parts.is_empty() => return "true".to_owned(),
        Formula::Or(parts) if parts.is_empty() => return "false".to_owned(),
        Formula::And(parts) => (&parts[..], " & "),
        Formula::Or(parts) => (&parts[..], " | "),
        Formula::Iff(sides) => (&sides[..], " <-> "),
    };
    let joined = parts.iter().map(|part| text(part, true)).join(operator);
    if is_operand { format!("({joined})") } else { joined }
}
