//! Roots and clusters of determined atoms, each as one column with its table.

use std::sync::Arc;

use itertools::Itertools;

use super::Encoder;
use super::conditional::{PartialTable, TableBuilder, Valuation};
use crate::analysis::{Root, Source};
use crate::compile::arithmetic::Draw;
use crate::compile::network::{Factor, Sort, Table};
use crate::ground::program::AtomId;

impl Encoder<'_> {
    /// A test on whether a valuation of these atoms meets the assumptions.
    fn allows(&self, atoms: impl Iterator<Item = AtomId>) -> impl Fn(&Valuation) -> bool {
        let required = atoms.filter(|&atom| self.assumed[atom] == Some(true)).count();
        move |valuation| {
            let count = |value| valuation.iter().filter(|&&atom| self.assumed[atom] == Some(value)).count();
            count(true) == required && count(false) == 0
        }
    }

    pub(super) fn root(&mut self, root: &Root) {
        let (mut partial, atoms) = (PartialTable::default(), root.atoms.iter().map(|&(atom, _)| atom));
        let valuation = |outcome: u32| -> Valuation {
            let from = root.atoms.partition_point(|&(_, other)| other < outcome);
            root.atoms[from..].iter().take_while(|&&(_, other)| other == outcome).map(|&(atom, _)| atom).collect()
        };
        let table = match root.source {
            Source::Choice(choice) => {
                let allowed = self.allows(atoms);
                for &outcome in root.outcomes.iter().filter(|&&outcome| allowed(&valuation(outcome))) {
                    partial.push(&[], valuation(outcome), [Draw { choice, outcome }]);
                }
                drop(allowed);
                self.column(partial.table, partial.valuations.iter())
            }
            Source::Input(_) => {
                partial.table.values = root.outcomes.to_vec();
                root.outcomes.iter().for_each(|_| partial.table.draws.push([]));
                let table = self
                    .column(partial.table, root.outcomes.iter().map(|&value| valuation(value)).collect_vec().iter());
                self.inputs.extend(table.columns.last());
                table
            }
        };
        self.roots.push(Some(table));
    }

    /// Adds the column whose values are these valuations, and points their atoms at it.
    fn column<'v>(&mut self, mut table: Table, valuations: impl ExactSizeIterator<Item = &'v Valuation>) -> Table {
        let var = self.network.sorts.push(Sort::Column { values: valuations.len().max(1) as u32 });
        table.columns.push(var);
        let holds = valuations.zip(0..).flat_map(|(valuation, value)| valuation.iter().map(move |&atom| (atom, value)));
        let (atoms, values): (Vec<AtomId>, Vec<u32>) = holds.sorted_unstable().unzip();
        let mut from = 0;
        for same in atoms.chunk_by(AtomId::eq) {
            self.tests[same[0]] = self.network.test(var, &values[from..from + same.len()]);
            from += same.len();
        }
        table
    }

    /// Makes one column of a cluster. Returns whether its table was small enough for that.
    pub(super) fn cluster(&mut self, atoms: &[AtomId], private: &[usize]) -> bool {
        let rules = atoms.iter().flat_map(|&atom| self.subprogram.rules_of(atom));
        let rules =
            rules.filter_map(|rule| Some((rule.head[0], self.conjunction(rule.body.iter().copied())?))).collect_vec();
        let tables = private.iter().filter_map(|&root| self.roots[root].as_ref());
        let partial = TableBuilder {
            network: &self.network,
            rules: &rules,
            private: tables.map(|table| (table.columns[0], table)).collect(),
            allowed: &self.allows(atoms.iter().copied()),
            searched: &|draw| self.searched.contains(&draw.choice),
        }
        .tabulate();
        // Atoms that mostly exclude each other belong in one column; independent ones do not.
        let Some(partial) = partial.filter(|partial| partial.valuations.len() <= 2 * atoms.len() + 1) else {
            return false;
        };
        private.iter().for_each(|&root| self.roots[root] = None);
        let table = self.column(partial.table, partial.valuations.iter());
        self.network.factors.push(Factor::Table(Arc::new(table)));
        true
    }
}
