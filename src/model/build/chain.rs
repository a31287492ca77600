//! Rewriting the rules of clusters that read many variables as chains, whose links read few.
//!
//! ```text
//! all :- a, b, c.             becomes    l1 :- a, b.   all :- l1, c.
//! any :- a.  any :- b. ...    becomes    l1 :- a.   l2 :- l1.  l2 :- b.   ...   any :- ln.
//! ```

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

use super::cluster::{Clustering, Partition};
use super::slice::ProgramSlice;
use crate::analysis::Dependencies;
use crate::base::distinct::Distinct;
use crate::base::id::{Id, IdVec};
use crate::ground::program::{AtomId, GroundProgram, Literal, Rule, RuleId};

/// A cluster is wide if it has more inputs than this, or more than `FEW` and more bits than `WIDE_BITS`.
const MOST_INPUTS: usize = 10;
const WIDE_BITS: f64 = 20.0;
/// A rule that reads this many groups of atoms is left as it is.
const FEW: usize = 3;
/// The most links for one weight rule, whose partial sums can be exponentially many.
const MOST_SUMS: usize = 1 << 16;

/// The slice with its wide clusters rewritten, if there are any.
pub fn chained(slice: &ProgramSlice, dependencies: &Dependencies, clustering: &Clustering) -> Option<ProgramSlice> {
    let clusters = &clustering.clusters;
    let is_wide = |cluster: usize| {
        let inputs = clusters.parents(cluster).count();
        inputs > MOST_INPUTS || (inputs > FEW && clusters.bits(&clusters.reads[cluster]) > WIDE_BITS)
    };
    let is_wide: Vec<bool> = (0..clusters.len()).map(is_wide).collect();
    if !is_wide.contains(&true) {
        return None;
    }
    let mut chained = slice.clone();
    chained.program.rules = IdVec::default();
    let (program, groups) = (&mut chained.program, &clustering.groups);
    let mut writer = ChainWriter { program, groups, sums: Distinct::default(), at_least: FxHashMap::default() };
    let mut definitions: IndexMap<AtomId, Vec<RuleId>, FxBuildHasher> = IndexMap::default();
    for (id, rule) in slice.program.rules.entries() {
        let is_recursive = |head| rule.body.iter().any(|it| dependencies.are_mutual(it.atom(), head));
        match *rule.head {
            [head] if is_wide[clusters.of[head.index()] as usize] && !rule.is_choice && !is_recursive(head) => {
                definitions.entry(head).or_default().push(id);
            }
            _ => _ = writer.program.rules.push(rule.clone()),
        }
    }
    for (head, rules) in definitions {
        writer.define(head, rules.iter().map(|&rule| &slice.program.rules[rule]));
    }
    Some(chained)
}

struct ChainWriter<'a> {
    program: &'a mut GroundProgram,
    groups: &'a Partition,
    /// Weighted lists of literals, each as its last literal, that weight, and the number of the rest.
    sums: Distinct<i64>,
    /// The atom that holds when the true literals of a list weigh at least so much.
    at_least: FxHashMap<(u32, i64), AtomId>,
}

impl ChainWriter<'_> {
    /// The group of a literal, unless it is a choice, which widens no table.
    fn group(&self, literal: Literal) -> Option<u32> {
        let group = self.groups.of[literal.atom().index()];
        (!self.groups.contents[group as usize].is_choice).then_some(group)
    }

    fn groups(&self, rule: &Rule) -> SmallVec<[u32; 4]> {
        let mut groups: SmallVec<[u32; 4]> = rule.body.iter().filter_map(|&literal| self.group(literal)).collect();
        groups.sort_unstable();
        groups.dedup();
        groups
    }

    fn add(&mut self, head: AtomId, body: impl IntoIterator<Item = Literal>) {
        self.program.rules.push(Rule::new([head], body, None));
    }

    /// Writes the rules of one atom. Those that read the same groups share a link.
    fn define<'r>(&mut self, head: AtomId, rules: impl Iterator<Item = &'r Rule>) {
        let mut batches: IndexMap<_, Vec<&Rule>, FxBuildHasher> = IndexMap::default();
        rules.for_each(|rule| batches.entry(self.groups(rule)).or_default().push(rule));
        batches.sort_keys();
        let mut previous: Option<AtomId> = None;
        for (position, (groups, rules)) in batches.iter().enumerate() {
            let link = if position + 1 == batches.len() { head } else { self.program.auxiliary_atom() };
            previous.replace(link).into_iter().for_each(|previous| self.add(link, [previous.into()]));
            for &rule in rules {
                let short = match rule.weight_body {
                    _ if groups.len() <= FEW => None,
                    Some(_) => self.sum(rule),
                    None => Some(self.conjunction(rule)),
                };
                self.program.rules.push(short.map_or_else(
                    || Rule { head: [link].into_iter().collect(), ..rule.clone() },
                    |body| Rule::new([link], body, rule.origin),
                ));
            }
        }
    }

    /// A short body that holds when a conjunction does.
    fn conjunction(&mut self, rule: &Rule) -> Vec<Literal> {
        let mut body = rule.body.to_vec();
        body.sort_by_key(|&literal| self.group(literal).unwrap_or(u32::MAX));
        let (mut short, mut previous) = (Vec::new(), None);
        for literal in body {
            let group = self.group(literal);
            if group.is_some() && group != previous && short.len() > 1 {
                let link = self.program.auxiliary_atom();
                self.add(link, short.drain(..));
                short.push(link.into());
            }
            short.push(literal);
            previous = group;
        }
        short
    }

    /// A body of one atom that holds when a weight rule's does, unless that takes too many links.
    fn sum(&mut self, rule: &Rule) -> Option<Vec<Literal>> {
        let weight_body = rule.weight_body.as_ref()?;
        let mut terms: Vec<(Literal, i64)> =
            rule.body.iter().copied().zip(weight_body.weights.iter().copied()).collect();
        terms.sort_by_key(|&(literal, _)| (self.group(literal), literal));
        // For each prefix of the terms: its number, and its total weight.
        let mut prefixes = vec![(self.sums.number(&[]), 0)];
        for (position, &(literal, weight)) in terms.iter().enumerate() {
            let (rest, total) = prefixes[position];
            let key = [literal.atom().0.into(), literal.is_positive().into(), weight, rest.into()];
            prefixes.push((self.sums.number(&key), total + weight));
        }
        let link = |writer: &mut Self, length: usize, needed: i64, pending: &mut Vec<_>| {
            let (prefix, total) = prefixes[length];
            let fresh = || {
                pending.push((length, needed, writer.program.auxiliary_atom()));
                pending[pending.len() - 1].2
            };
            let atom =
                (1..=total).contains(&needed).then(|| *writer.at_least.entry((prefix, needed)).or_insert_with(fresh));
            (needed <= total).then(|| Vec::from_iter(atom.map(Literal::from)))
        };
        if weight_body.bound.min(prefixes[terms.len()].1 - weight_body.bound) > (MOST_SUMS / terms.len()) as i64 {
            return None;
        }
        let mut pending = Vec::new();
        let body = link(self, terms.len(), weight_body.bound, &mut pending);
        while let Some((length, needed, atom)) = pending.pop() {
            let (literal, weight) = terms[length - 1];
            if let Some(without) = link(self, length - 1, needed, &mut pending) {
                self.add(atom, without);
            }
            if let Some(with) = link(self, length - 1, needed - weight, &mut pending) {
                self.add(atom, with.into_iter().chain([literal]));
            }
        }
        Some(body.unwrap_or_else(|| vec![self.program.auxiliary_atom().into()]))
    }
}
