//! Chains of factors that read many variables one by one, as an automaton does, and pass on only its state.
//!
//! "Some two of a, b, c and d hold" has six conjunctions, which link every variable to every other. As a chain it has
//! three states, for none, one, and two or more so far.

use std::hash::BuildHasher;
use std::sync::Arc;

use indexmap::IndexSet;
use itertools::Itertools;
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::smallvec;

use super::{Conjunction, Factor, Network, Sort, Table, Test, UNIT, Var};
use crate::base::diagram::{Bdd, BddManager};
use crate::compile::digits::Digits;

/// One variable of a chain, and the next state for each state and value in turn.
struct Transitions {
    input: Var,
    next: Vec<u32>,
    states: u32,
}

impl Network {
    /// Defines `output` as the number of `bounds`, which ascend, that the terms reach. A state is a partial sum.
    pub(super) fn count(&mut self, output: Var, mut terms: Vec<(Test, i64)>, bounds: &[i64]) {
        if terms.is_empty() {
            terms.push((Test::constant(false), 0));
        }
        let (mut links, mut sums) = (Vec::new(), vec![0]);
        let mut rest: i64 = terms.iter().map(|(_, weight)| weight).sum();
        for (position, &(term, weight)) in terms.iter().enumerate() {
            rest -= weight;
            // Sums that have passed every bound, or can reach none, need not be told apart.
            let (unreachable, certain) = (bounds[0] - rest - 1, bounds[bounds.len() - 1]);
            let added = (0..self.sorts[term.var].values()).map(|value| weight * i64::from(self.passes(term, value)));
            let next =
                sums.iter().cartesian_product(added).map(|(sum, added)| (sum + added).clamp(unreachable, certain));
            let next = next.collect_vec();
            sums = next.iter().copied().sorted_unstable().dedup().collect();
            let state = |sum| match position + 1 == terms.len() {
                true => bounds.partition_point(|&bound| bound <= sum) as u32,
                false => sums.partition_point(|&other| other < sum) as u32,
            };
            links.push(Transitions {
                input: term.var,
                next: next.into_iter().map(state).collect(),
                states: sums.len() as u32,
            });
        }
        self.connect(links, output);
    }

    /// Whether the conjunctions link most of their variables to each other, although few states do for a chain that
    /// reads them in any order, as with "some two of these hold". One shuffled order stands for all.
    pub(super) fn is_dense(&self, any: &[Conjunction]) -> bool {
        let variables = || any.iter().flatten().map(|test| test.var).unique().count();
        let shuffled = |var: Var| FxBuildHasher.hash_one((var, var)) as u32;
        any.len() > 3 * self.tuning.dense_gate
            && (4..=any.len() / self.tuning.dense_gate).contains(&variables())
            && self.residuals(any, shuffled).is_some()
    }

    /// The disjunction as the end of a chain in this order, unless that would have too many states.
    pub(super) fn as_automaton(&mut self, any: &[Conjunction], place: impl Fn(Var) -> u32) -> Option<Vec<Conjunction>> {
        let links = self.residuals(any, place)?;
        let determined = links.iter().all(|link| self.sorts[link.input].is_column());
        let output = self.sorts.push(Sort::new(2, determined));
        self.connect(links, output);
        Some(vec![smallvec![Test::of(output)]])
    }

    /// A state is the cofactor of the disjunction once the variables so far have values.
    fn residuals(&self, any: &[Conjunction], place: impl Fn(Var) -> u32) -> Option<Vec<Transitions>> {
        let inputs = any.iter().flatten().map(|test| test.var).unique().sorted_by_key(|&var| (place(var), var));
        let (mut digits, mut levels) = (indexmap::IndexMap::with_hasher(FxBuildHasher), 0);
        for var in inputs {
            let own = Digits::new(levels, self.sorts[var].values());
            levels = own.levels.end;
            digits.insert(var, own);
        }
        let (mut diagrams, mut tests) = (BddManager::default(), FxHashMap::default());
        let most =
            self.tuning.dense_gate_steps * any.len() as u64 + (self.tuning.most_link_entries * digits.len()) as u64;
        diagrams.watch(move |steps| steps < most);
        let conjunctions = any.iter().map(|conjunction| {
            let mut diagram = |test: Test| self.diagram(test, &digits[&test.var], &mut diagrams);
            let parts = conjunction.iter().map(|&test| *tests.entry(test).or_insert_with(|| diagram(test))).collect();
            diagrams.all(parts)
        });
        let conjunctions = conjunctions.collect();
        let mut states: IndexSet<Bdd, FxBuildHasher> = [diagrams.any(conjunctions)].into_iter().collect();
        let links = digits.iter().enumerate().map(|(position, (&input, own))| {
            (!diagrams.is_full() && states.len() * own.values as usize <= self.tuning.most_link_entries)
                .then_some(())?;
            let ends = if position + 1 == digits.len() { &[Bdd::FALSE, Bdd::TRUE][..] } else { &[] };
            let before = std::mem::replace(&mut states, ends.iter().copied().collect());
            let next = before.iter().cartesian_product(0..own.values).map(|(&f, value)| own.given(&diagrams, f, value));
            let next = next.map(|rest| states.insert_full(rest).0 as u32).collect();
            Some(Transitions { input, next, states: states.len() as u32 })
        });
        links.collect()
    }

    /// Adds a chain that starts in state 0 and ends in `output`.
    fn connect(&mut self, links: Vec<Transitions>, output: Var) {
        let (mut before, last) = (UNIT, links.len() - 1);
        for (position, Transitions { input, next, states }) in links.into_iter().enumerate() {
            let determined = self.sorts[before].is_column() && self.sorts[input].is_column();
            let after = if position == last { output } else { self.sorts.push(Sort::new(states, determined)) };
            self.factors.push(match determined {
                true => tabulated([before, input, after], self.sorts[input].values(), &next),
                false => Factor::Link { before, input, after, next },
            });
            before = after;
        }
    }
}

fn tabulated(columns: [Var; 3], values: u32, next: &[u32]) -> Factor {
    let mut table = Table { columns: columns.into(), ..Table::default() };
    for (&after, entry) in next.iter().zip(0..) {
        table.values.extend([entry / values, entry % values, after]);
        table.draws.push([]);
    }
    Factor::Table(Arc::new(table))
}
