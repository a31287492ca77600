//! The conditional distribution of a cluster of atoms, as in a node of a Bayesian network.

use indexmap::IndexSet;
use itertools::Itertools;
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

use crate::base::graph::Csr;
use crate::compile::arithmetic::Draw;
use crate::compile::network::{Conjunction, Network, Table, Test, Var};
use crate::ground::program::AtomId;

/// The true atoms of a cluster, in ascending order.
pub type Valuation = SmallVec<[AtomId; 2]>;

/// A table whose last column is still to be made. Its values index `valuations`.
#[derive(Default)]
pub struct PartialTable {
    pub table: Table,
    pub valuations: IndexSet<Valuation, FxBuildHasher>,
}

impl PartialTable {
    pub fn push(&mut self, context: &[u32], valuation: Valuation, draws: impl IntoIterator<Item = Draw>) {
        self.table.values.extend(context);
        self.table.values.push(self.valuations.insert_full(valuation).0 as u32);
        self.table.draws.push(draws);
    }
}

pub struct TableBuilder<'a> {
    pub network: &'a Network,
    pub rules: &'a [(AtomId, Conjunction)],
    /// The tables of the roots that only this cluster reads.
    pub private: FxHashMap<Var, &'a Table>,
    /// Whether a valuation meets the assumptions.
    pub allowed: &'a dyn Fn(&Valuation) -> bool,
    /// Whether the interval search branches on a draw's choice. It needs at most one such in an entry.
    pub searched: &'a dyn Fn(&Draw) -> bool,
}

#[derive(Default)]
struct Walk {
    partial: PartialTable,
    context: Vec<u32>,
    draws: Vec<Draw>,
    drawn: Vec<Var>,
    entries_left: usize,
}

impl TableBuilder<'_> {
    /// The table, unless it would be much larger than the rules that it stands for.
    pub fn tabulate(&self) -> Option<PartialTable> {
        let read = self.rules.iter().flat_map(|(_, body)| body).map(|test| test.var);
        let parents: Vec<Var> = read.filter(|var| !self.private.contains_key(var)).sorted_unstable().dedup().collect();
        let contexts: f64 = parents.iter().map(|&var| f64::from(self.network.sorts[var].values())).product();
        // A table over few parents makes the graph no wider than gates would.
        let tuning = self.network.tuning;
        let per_rule = if parents.len() <= tuning.few_parents {
            tuning.entries_with_few_parents
        } else {
            tuning.entries_with_many_parents
        };
        let mut walk = Walk { entries_left: per_rule * self.rules.len() + 8, ..Walk::default() };
        if contexts > walk.entries_left as f64 {
            return None;
        }
        walk.entries_left *= 2;
        self.split(&parents, &(0..self.rules.len() as u32).collect_vec(), &mut walk)?;
        walk.partial.table.columns = parents;
        Some(walk.partial)
    }

    /// Goes through the values of the parents. `alive` holds the rules that the values so far allow.
    fn split(&self, parents: &[Var], alive: &[u32], walk: &mut Walk) -> Option<()> {
        let Some((&parent, rest)) = parents.split_first() else { return self.draw(alive, walk) };
        for (alive, value) in self.by_value(parent, alive).iter().zip(0..) {
            walk.context.push(value);
            self.split(rest, alive, walk)?;
            walk.context.pop();
        }
        Some(())
    }

    /// Draws a private root only where a rule that can still fire reads it.
    fn draw(&self, alive: &[u32], walk: &mut Walk) -> Option<()> {
        let rules = || alive.iter().map(|&rule| &self.rules[rule as usize]);
        let awaited = |body: &Conjunction| {
            body.iter().map(|test| test.var).find(|var| self.private.contains_key(var) && !walk.drawn.contains(var))
        };
        let mut valuation: Valuation =
            rules().filter(|(_, body)| awaited(body).is_none()).map(|&(head, _)| head).collect();
        valuation.sort_unstable();
        valuation.dedup();
        let Some(root) =
            rules().filter(|(head, _)| valuation.binary_search(head).is_err()).find_map(|(_, body)| awaited(body))
        else {
            walk.entries_left = walk.entries_left.checked_sub(1)?;
            if (self.allowed)(&valuation) {
                walk.partial.push(&walk.context, valuation, walk.draws.iter().copied());
            }
            return (walk.draws.iter().filter(|draw| (self.searched)(draw)).count() <= 1).then_some(());
        };
        if walk.drawn.len() == self.network.tuning.most_draws {
            return None;
        }
        let (table, by_value) = (self.private[&root], self.by_value(root, alive));
        walk.drawn.push(root);
        for (&value, draws) in table.values.iter().zip(table.draws.iter()) {
            walk.draws.push(draws[0]);
            self.draw(&by_value[value as usize], walk)?;
            walk.draws.pop();
        }
        walk.drawn.pop();
        Some(())
    }

    /// For each value of a variable, the rules that it allows.
    fn by_value(&self, var: Var, alive: &[u32]) -> Csr<u32> {
        let (network, mut pairs) = (self.network, Vec::new());
        let values = network.sorts[var].values();
        for &rule in alive {
            let tests = || self.rules[rule as usize].1.iter().filter(|test| test.var == var);
            let allow = |value: &u32| tests().all(|&test| network.passes(test, *value));
            match tests().find(|test| test.positive) {
                Some(Test { set, .. }) => {
                    pairs.extend(network.sets[*set as usize].iter().copied().filter(allow).map(|value| (value, rule)));
                }
                None => pairs.extend((0..values).filter(allow).map(|value| (value, rule))),
            }
        }
        Csr::group(values as usize, pairs)
    }
}
