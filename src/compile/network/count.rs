//! A sum that is compared with several bounds, as a chain of partial sums.

use std::sync::Arc;

use itertools::Itertools;

use super::{Factor, Network, Sort, Table, Test, UNIT, Var};

impl Network {
    /// Defines `output` as the number of `bounds`, which ascend, that the terms reach.
    pub(super) fn count(&mut self, output: Var, mut terms: Vec<(Test, i64)>, bounds: &[i64]) {
        if terms.is_empty() {
            terms.push((Test::constant(false), 0));
        }
        let (mut before, mut sums) = (UNIT, vec![0]);
        let mut rest: i64 = terms.iter().map(|(_, weight)| weight).sum();
        for (position, &(term, weight)) in terms.iter().enumerate() {
            rest -= weight;
            // Sums that have passed every bound, or can reach none, need not be told apart.
            let (hopeless, certain) = (bounds[0] - rest - 1, bounds[bounds.len() - 1]);
            let next =
                sums.iter().map(|&sum| [sum, sum + weight].map(|sum| sum.clamp(hopeless, certain))).collect_vec();
            sums = next.iter().flatten().copied().sorted_unstable().dedup().collect();
            let determined = self.sorts[before].is_column() && self.sorts[term.var].is_column();
            let last = position + 1 == terms.len();
            let after = if last { output } else { self.sorts.push(Sort::new(sums.len() as u32, determined)) };
            let value = |sum| match last {
                true => bounds.partition_point(|&bound| bound <= sum) as u32,
                false => sums.partition_point(|&other| other < sum) as u32,
            };
            let next = next.into_iter().map(|pair| pair.map(value)).collect_vec();
            let link = if determined {
                self.tabulated(before, term, after, &next)
            } else {
                Factor::Link { before, term, after, next }
            };
            self.factors.push(link);
            before = after;
        }
    }

    fn tabulated(&self, before: Var, term: Test, after: Var, next: &[[u32; 2]]) -> Factor {
        let mut table = Table { columns: vec![before, term.var, after], ..Table::default() };
        for ((pair, sum), value) in next.iter().zip(0..).cartesian_product(0..self.sorts[term.var].values()) {
            table.values.extend([sum, value, pair[usize::from(self.passes(term, value))]]);
            table.draws.push([]);
        }
        Factor::Table(Arc::new(table))
    }
}
