//! The atoms that are no column of a cluster: gates, sums, and the clauses of positive loops.

use itertools::Itertools;
use rustc_hash::FxHashMap;
use smallvec::smallvec;

use super::Encoder;
use crate::analysis::ComponentKind;
use crate::analysis::Subprogram;
use crate::compile::network::{Conjunction, Factor, Sort, Test, Var};
use crate::ground::program::{AtomId, Literal, Rule, WeightBody};

/// For the terms that are long, or that several weight rules share: their bounds in ascending order, and once it is made,
/// the variable that counts how many of those are reached.
pub type SharedSums<'a> = FxHashMap<(&'a [Literal], &'a [i64]), (Vec<i64>, Option<Var>)>;

pub fn shared_sums(subprogram: &Subprogram) -> SharedSums<'_> {
    let mut sums = SharedSums::default();
    for (body, weight_body) in
        subprogram.rules().iter().filter_map(|rule| Some((&rule.body, rule.weight_body.as_ref()?)))
    {
        sums.entry((body, &weight_body.weights)).or_default().0.push(weight_body.bound);
    }
    sums.retain(|(_, weights), (bounds, _)| {
        bounds.sort_unstable();
        bounds.dedup();
        let partial_sums = bounds[bounds.len() - 1].min(weights.iter().sum::<i64>() - bounds[0]);
        (bounds.len() > 1 || weights.len() > subprogram.tuning.longest_weight_diagram)
            && partial_sums <= subprogram.tuning.most_partial_sums
    });
    sums
}

impl<'a> Encoder<'a> {
    pub(super) fn component(&mut self, component: usize) {
        let atoms =
            self.dependencies.components.members[component].iter().map(|&atom| AtomId(atom)).sorted().collect_vec();
        if self.fold(atoms[0]) {
            return;
        }
        let mut read = atoms.iter().flat_map(|&atom| self.rules(atom)).flat_map(|rule| &rule.body);
        let determined = self.dependencies.kinds[component] == ComponentKind::Determined
            && read.all(|&literal| self.network.sorts[self.test(literal).var].is_column());
        for &atom in &atoms {
            self.primed[atom] = self.loops[atom].map(|_| self.network.sorts.push(Sort::Primed));
            if self.exported[atom] {
                let fresh = || Test::of(self.network.sorts.push(Sort::new(2, determined)));
                self.tests[atom] = self.assumed[atom].map_or_else(fresh, Test::constant);
            }
        }
        for &atom in &atoms {
            let (rules, output) = (self.rules(atom), self.tests[atom]);
            if let Some((within, primed)) = self.loops[atom].zip(self.primed[atom]) {
                rules.into_iter().filter(|rule| rule.head[0] == atom).for_each(|rule| self.clause(within, rule));
                if self.exported[atom] {
                    self.network.factors.push(Factor::Export { within, atom: output, primed });
                }
            } else if let Some(weight_body) = &rules[0].weight_body {
                match self.counted(rules[0]) {
                    Some(reached) => self.define(output, vec![smallvec![reached]]),
                    None => self.weight_body(output, &rules[0].body, weight_body),
                }
            } else {
                self.define(output, self.supports(&rules));
            }
        }
    }

    fn rules(&self, atom: AtomId) -> Vec<&'a Rule> {
        self.subprogram.rules_of(atom).collect()
    }

    /// What makes each rule derive its head. A choice rule derives it only where it holds.
    fn supports(&self, rules: &[&Rule]) -> Vec<Conjunction> {
        let support = |rule: &&Rule| {
            self.conjunction(rule.body.iter().copied().chain(rule.is_choice.then(|| rule.head[0].into())))
        };
        rules.iter().filter_map(support).collect()
    }

    /// Makes an atom that is a function of one variable a test on that variable. Returns whether it is one.
    pub(super) fn fold(&mut self, atom: AtomId) -> bool {
        if self.dependencies.kind(atom) != ComponentKind::Determined
            || self.dependencies.is_cyclic(atom)
            || self.assumed[atom].is_some()
        {
            return false;
        }
        let rules = self.rules(atom);
        let any = if rules[0].weight_body.is_none() {
            self.supports(&rules)
        } else {
            let Some(reached) = self.counted(rules[0]) else { return false };
            vec![smallvec![reached]]
        };
        let Ok(var) = any.iter().flatten().map(|test| test.var).dedup().at_most_one() else { return false };
        let (network, var) = (&mut self.network, var.unwrap_or(Test::constant(true).var));
        let holds = |&value: &u32| any.iter().any(|tests| tests.iter().all(|&test| network.passes(test, value)));
        self.tests[atom] = network.test(var, &(0..network.sorts[var].values()).filter(holds).collect_vec());
        true
    }

    fn clause(&mut self, within: u32, rule: &Rule) {
        let inner = |literal: &Literal| literal.is_positive() && self.loops[literal.atom()] == Some(within);
        let outer = rule.body.iter().copied().filter(|part| !inner(part));
        let Some(mut condition) = self.conjunction(outer.chain(rule.is_choice.then(|| rule.head[0].into()))) else {
            return;
        };
        let body = rule.body.iter().filter(|part| inner(part)).filter_map(|part| self.primed[part.atom()]).collect();
        let head = rule.head.iter().filter_map(|&head| self.primed[head]).collect();
        condition.iter_mut().for_each(|test| self.narrow(test));
        self.network.factors.push(Factor::Clause { within, condition, body, head });
    }

    /// The terms of a sum that are not constant, and what the others add.
    fn terms(&self, body: &[Literal], weights: &[i64]) -> (Vec<(Test, i64)>, i64) {
        let terms = || body.iter().map(|&literal| self.test(literal)).zip(weights.iter().copied());
        let met = terms().filter(|&(test, _)| test == Test::constant(true)).map(|(_, weight)| weight).sum();
        (terms().filter(|(test, _)| test.as_constant().is_none()).collect(), met)
    }

    /// The body of a weight rule as a test on a count, if its terms are counted.
    fn counted(&mut self, rule: &'a Rule) -> Option<Test> {
        let weight_body = rule.weight_body.as_ref()?;
        let key = (&rule.body[..], &weight_body.weights[..]);
        let (bounds, made) = self.sums.get(&key)?.clone();
        let output = made.unwrap_or_else(|| {
            let (mut terms, met) = self.terms(key.0, key.1);
            terms.iter_mut().for_each(|(test, _)| self.narrow(test));
            let determined = terms.iter().all(|(test, _)| self.network.sorts[test.var].is_column());
            let output = self.network.sorts.push(Sort::new(bounds.len() as u32 + 1, determined));
            let bounds = bounds.iter().map(|bound| bound - met).collect();
            self.network.factors.push(Factor::Count { output, terms, bounds });
            output
        });
        let reached =
            (bounds.partition_point(|&bound| bound <= weight_body.bound) as u32..=bounds.len() as u32).collect_vec();
        self.sums.insert(key, (bounds, Some(output)));
        Some(self.network.test(output, &reached))
    }

    fn weight_body(&mut self, atom: Test, body: &[Literal], weight_body: &WeightBody) {
        let (mut terms, met) = self.terms(body, &weight_body.weights);
        terms.iter_mut().for_each(|(test, _)| *test = self.copy(*test, false));
        let hub = self.network.sorts.push(Sort::new(2, false));
        let output = if atom.as_constant().is_some() { atom } else { Test::of(hub) };
        self.network.factors.push(Factor::WeightBody { output, hub, terms, bound: weight_body.bound - met });
        if output != atom {
            self.define(atom, vec![smallvec![output]]);
        }
    }

    pub(super) fn define(&mut self, output: Test, mut any: Vec<Conjunction>) {
        if self.network.is_dense(&any) {
            return self.network.factors.push(Factor::Dense { output, any });
        }
        if output == Test::constant(false) && any.len() != 1 {
            return any.into_iter().for_each(|one| self.define(output, vec![one]));
        }
        let whole = Factor::Gate { output, any: any.clone() };
        let rows: f64 = whole.scope().iter().map(|&var| f64::from(self.network.sorts[var].values())).product();
        if self.network.is_wide(&whole) || rows > self.network.tuning.most_gate_rows {
            any.iter_mut().flatten().for_each(|test| self.narrow(test));
        }
        self.network.factors.push(Factor::Gate { output, any });
    }

    fn narrow(&mut self, test: &mut Test) {
        let sort = self.network.sorts[test.var];
        if sort.values() > self.network.tuning.most_gate_values {
            *test = self.copy(*test, sort.is_column());
        }
    }

    /// A test as a Boolean column or a Boolean guess.
    fn copy(&mut self, test: Test, column: bool) -> Test {
        if self.network.sorts[test.var] == Sort::new(2, column) {
            return test;
        }
        let (network, source) = (&mut self.network, Test { positive: true, ..test });
        let copy = *self.copies.entry((source, column)).or_insert_with(|| {
            let output = Test::of(network.sorts.push(Sort::new(2, column)));
            network.factors.push(Factor::Gate { output, any: vec![smallvec![source]] });
            output
        });
        Test { positive: test.positive, ..copy }
    }
}
