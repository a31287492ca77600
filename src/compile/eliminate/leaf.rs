//! The rows of a single factor.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::family::{Families, Family, Member};
use super::rows::Row;
use crate::base::diagram::Bdd;
use crate::compile::arithmetic::{Draw, Indicator};
use crate::compile::layout::{INDICATED, Key, Layout};
use crate::compile::network::{Factor, Network, QUERY, Sort, Test, Var};
use crate::compile::weight_body::at_least;

pub struct Leaves<'a> {
    pub network: &'a Network,
    pub layout: &'a Layout,
    pub families: &'a mut Families,
    /// The tests on guesses with many values, which every row would otherwise build again.
    pub tests: FxHashMap<Test, Bdd>,
}

/// Values for the columns of a factor.
type Assignment = [(Var, u32)];

impl Leaves<'_> {
    /// Each row with the draws that it weighs. A row may be listed several times, and then its weights add.
    pub fn rows<'f>(&mut self, factor: &'f Factor) -> Vec<(Row, &'f [Draw])> {
        if let Factor::Table(table) = factor {
            let key = |values: &[u32]| {
                table.columns.iter().zip(values).map(|(&var, &value)| self.layout.key(var, value)).sum()
            };
            let rows =
                table.values.chunks(table.columns.len()).map(|values| Row { key: key(values), family: Family::ANY });
            return rows.zip(table.draws.iter()).collect();
        }
        let sorts = &self.network.sorts;
        let mut columns: SmallVec<[(Var, u32); 6]> =
            factor.scope().into_iter().filter(|&var| sorts[var].is_column()).map(|var| (var, 0)).collect();
        let mut rows = Vec::new();
        loop {
            let key: Key = columns.iter().map(|&(var, value)| self.layout.key(var, value)).sum();
            let is_indicator = matches!(factor, Factor::QueryIndicator { .. });
            if is_indicator && self.network.queries > 1 {
                rows.push((Row { key, family: Family::ANY }, &[][..]));
            }
            let key = if is_indicator { key | INDICATED } else { key };
            rows.extend(self.family(factor, &columns).map(|family| (Row { key, family }, &[][..])));
            let Some(next) = columns.iter().position(|&(var, value)| value + 1 < sorts[var].values()) else {
                return rows;
            };
            columns[..next].iter_mut().for_each(|(_, value)| *value = 0);
            columns[next].1 += 1;
        }
    }

    fn family(&mut self, factor: &Factor, columns: &Assignment) -> Option<Family> {
        match factor {
            Factor::Table(_) | Factor::Marginal { .. } => Some(Family::ANY),
            Factor::Gate { output, any } => {
                let holds = any.iter().fold(Bdd::FALSE, |some, conjunction| {
                    let all = self.all(conjunction, columns);
                    self.families.diagrams.or(some, all)
                });
                self.equal(*output, holds, columns)
            }
            Factor::WeightBody { output, terms, bound, .. } => {
                let terms = terms.iter().map(|&(test, weight)| (self.test(test, columns), weight)).collect();
                let holds = at_least(&mut self.families.diagrams, terms, *bound);
                self.equal(*output, holds, columns)
            }
            Factor::Count { .. } | Factor::Dense { .. } => unreachable!("planning has cut it into links"),
            Factor::Link { before, input, after, next } => {
                let (values, after) = (self.network.sorts[*input].values(), self.layout.digits(self.network, *after));
                let guesses = self.by_value(*before, columns, &mut |this, state| {
                    this.by_value(*input, columns, &mut |this, value| {
                        after.equal(&mut this.families.diagrams, next[(state * values + value) as usize])
                    })
                });
                self.families.of([Member { guesses, ..Member::ANY }])
            }
            Factor::Clause { condition, body, head, .. } => {
                let guesses = self.all(condition, columns);
                let broken = body.iter().map(|&var| Test::of(var)).chain(head.iter().map(|&var| !Test::of(var)));
                let broken = self.all(&broken.collect::<SmallVec<[Test; 4]>>(), columns);
                let (closed, otherwise) = (self.families.diagrams.not(broken), self.families.diagrams.not(guesses));
                self.families
                    .of([Member { closed, guesses, ..Member::ANY }, Member { guesses: otherwise, ..Member::ANY }])
            }
            Factor::Export { atom, primed, .. } => self.export(*atom, *primed, columns),
            Factor::QueryIndicator { atom, .. } if self.network.sorts[atom.var] == Sort::Primed => {
                self.export(if atom.positive { Test::of(QUERY) } else { !Test::of(QUERY) }, atom.var, columns)
            }
            Factor::QueryIndicator { atom, .. } => {
                let holds = self.test(*atom, columns);
                self.equal(Test::of(QUERY), holds, columns)
            }
        }
    }

    fn test(&mut self, test: Test, columns: &Assignment) -> Bdd {
        if let Some(&known) = self.tests.get(&test) {
            return known;
        }
        let holds =
            self.by_value(test.var, columns, &mut |this, value| Bdd::constant(this.network.passes(test, value)));
        if matches!(self.network.sorts[test.var], Sort::Guess { values: 3.. }) {
            self.tests.insert(test, holds);
        }
        holds
    }

    /// The diagram that equals `case(value)` wherever a variable has that value.
    fn by_value(&mut self, var: Var, columns: &Assignment, case: &mut dyn FnMut(&mut Self, u32) -> Bdd) -> Bdd {
        let sort = self.network.sorts[var];
        if sort.is_column() {
            return case(self, columns.iter().find(|(column, _)| *column == var).map_or(0, |&(_, value)| value));
        }
        let cases: SmallVec<[Bdd; 2]> = (0..sort.values()).map(|value| case(self, value)).collect();
        self.layout.digits(self.network, var).select(&mut self.families.diagrams, &cases)
    }

    fn all(&mut self, tests: &[Test], columns: &Assignment) -> Bdd {
        tests.iter().fold(Bdd::TRUE, |all, &test| {
            let one = self.test(test, columns);
            self.families.diagrams.and(all, one)
        })
    }

    fn equal(&mut self, output: Test, holds: Bdd, columns: &Assignment) -> Option<Family> {
        let output = self.test(output, columns);
        let guesses = self.families.diagrams.iff(output, holds);
        self.families.of([Member { guesses, ..Member::ANY }])
    }

    /// A model of the reduct may not have an atom that the candidate lacks, and refutes it by lacking one that it has.
    fn export(&mut self, atom: Test, primed: Var, columns: &Assignment) -> Option<Family> {
        let [holds, fails, lacks] = [atom, !atom, !Test::of(primed)].map(|test| self.test(test, columns));
        self.families.of([
            Member { guesses: fails, closed: lacks, ..Member::ANY },
            Member { guesses: holds, smaller: lacks, ..Member::ANY },
        ])
    }
}

/// The indicator that one row of a factor is, if it belongs to a query.
pub fn indicator(network: &Network, layout: &Layout, factor: &Factor, key: Key, node: u32) -> Option<Indicator> {
    match *factor {
        Factor::QueryIndicator { query, .. } if key & INDICATED != 0 => Some(Indicator { query, node, holds: true }),
        Factor::Marginal { query, atom } => {
            Some(Indicator { query, node, holds: network.passes(atom, layout.value(key, atom.var)) })
        }
        _ => None,
    }
}
