//! From rules to factors. An atom on no positive loop takes its completion. A positive loop keeps its
//! rules as clauses over primed variables, so no fixpoint is ever iterated.

use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::smallvec;

use super::clusters::{Cluster, clusters};
use super::node::{Draft, Node, Valuation};
use super::{Conjunction, Draw, EVIDENCE, Factor, Network, Sort, Table, Test, UNIT, Var};
use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::base::graph::Lists;
use crate::base::id::{Id, IdVec};
use crate::compile::logic::dependency::{Dependencies, Kind, positive_loops};
use crate::compile::logic::{Logic, Root, Source};
use crate::ground::program::{AtomId, ChoiceId, Literal, Rule};

/// A gate reads a column with more values than this through a Boolean one, to keep its table small.
const MOST_VALUES: u32 = 4;

/// The network whose probes are the outputs of `logic`.
pub fn for_queries(logic: &Logic, searched: &FxHashSet<ChoiceId>, budget: &Budget) -> Result<Network> {
    let mut encoder = Encoder::new(logic, searched, &[]);
    encoder.encode(budget)?;
    let evidence = encoder.conjunction(logic.evidence.iter().copied());
    encoder.define(Test::of(EVIDENCE), evidence.into_iter().collect());
    for (&literal, query) in logic.outputs.iter().zip(0..) {
        let atom = match encoder.primed[literal.atom()].filter(|_| !encoder.exported[literal.atom()]) {
            Some(primed) => Test { positive: literal.is_positive(), ..Test::of(primed) },
            None => encoder.test(literal),
        };
        encoder.network.factors.push(Factor::Probe { query, atom });
        if logic.outputs.len() == 1 {
            encoder.network.pinned.extend(encoder.primed[literal.atom()].into_iter().chain([atom.var]));
        }
    }
    encoder.network.probes = logic.outputs.len();
    Ok(encoder.network)
}

/// The network that keeps the inputs and outputs of a fragment: it, its input columns, and its outputs.
pub fn for_fragment(logic: &Logic, budget: &Budget) -> Result<(Network, Vec<Var>, Vec<Test>)> {
    let searched = FxHashSet::default();
    let mut encoder = Encoder::new(logic, &searched, &logic.outputs);
    encoder.encode(budget)?;
    let outputs = logic.outputs.iter().map(|&literal| encoder.test(literal)).collect_vec();
    let kept = encoder.inputs.iter().copied().chain(outputs.iter().map(|test| test.var));
    encoder.network.kept = kept.filter(|&var| var != UNIT).unique().collect();
    encoder.network.pinned = encoder.network.kept.clone();
    Ok((encoder.network, encoder.inputs, outputs))
}

struct Encoder<'a> {
    logic: &'a Logic,
    searched: &'a FxHashSet<ChoiceId>,
    dependencies: Dependencies,
    loops: IdVec<AtomId, Option<u32>>,
    /// Whether an atom's value is read, and not only its primed copy.
    exported: IdVec<AtomId, bool>,
    assumed: IdVec<AtomId, Option<bool>>,
    network: Network,
    tests: IdVec<AtomId, Test>,
    primed: IdVec<AtomId, Option<Var>>,
    /// The table of each root, until a node absorbs it.
    roots: Vec<Option<Table>>,
    inputs: Vec<Var>,
    copies: FxHashMap<(Test, bool), Test>,
}

impl<'a> Encoder<'a> {
    fn new(logic: &'a Logic, searched: &'a FxHashSet<ChoiceId>, kept: &[Literal]) -> Encoder<'a> {
        let loops = positive_loops(logic);
        let mut exported: IdVec<AtomId, bool> = loops.iter().map(Option::is_none).collect();
        let mut disjunctive = FxHashSet::default();
        for rule in &logic.rules {
            let within = rule.head.first().and_then(|&head| loops[head]);
            let outer = rule.body.iter().filter(|literal| !literal.is_positive() || loops[literal.atom()] != within);
            outer.for_each(|literal| exported[literal.atom()] = true);
            rule.head.iter().for_each(|&head| exported[head] |= rule.optional);
            disjunctive.extend(within.filter(|_| rule.head.len() > 1));
        }
        // A disjunctive reduct has no least model, so minimality is checked on every atom.
        loops.entries().for_each(|(atom, id)| exported[atom] |= id.is_some_and(|id| disjunctive.contains(&id)));
        kept.iter().chain(&logic.evidence).chain(&logic.assumed).for_each(|literal| exported[literal.atom()] = true);
        Encoder {
            logic,
            searched,
            dependencies: Dependencies::new(logic),
            loops,
            exported,
            assumed: IdVec::filled(None, logic.atoms),
            network: Network::default(),
            tests: IdVec::filled(Test::constant(false), logic.atoms),
            primed: IdVec::filled(None, logic.atoms),
            roots: Vec::new(),
            inputs: Vec::new(),
            copies: FxHashMap::default(),
        }
    }

    fn encode(&mut self, budget: &Budget) -> Result<()> {
        let logic = self.logic;
        logic.assumed.iter().for_each(|literal| self.assumed[literal.atom()] = Some(literal.is_positive()));
        logic.roots.iter().for_each(|root| self.root(root));
        for cluster in clusters(logic, &self.dependencies) {
            budget.check()?;
            match cluster {
                Cluster::Stratum(stratum) => self.stratum(stratum),
                Cluster::Node { atoms, private } if !self.node(&atoms, &private) => {
                    for &atom in &atoms {
                        if atoms.len() == 1 || !self.node(&[atom], &[]) {
                            self.stratum(self.dependencies.stratum(atom));
                        }
                    }
                }
                Cluster::Node { .. } => {}
            }
        }
        for rule in logic.rules.iter().filter(|rule| rule.head.is_empty()) {
            let body = self.conjunction(rule.body.iter().copied());
            self.define(Test::constant(false), body.into_iter().collect());
        }
        // An assumption that shaped its atom is constant by now. This checks the others.
        for &literal in &logic.assumed {
            let broken = self.conjunction([!literal]);
            self.define(Test::constant(false), broken.into_iter().collect());
        }
        self.network.factors.extend(self.roots.drain(..).flatten().map(|table| Factor::Table(Arc::new(table))));
        Ok(())
    }

    fn test(&self, literal: Literal) -> Test {
        if literal.is_positive() { self.tests[literal.atom()] } else { !self.tests[literal.atom()] }
    }

    /// The tests of a body, or nothing if it cannot hold.
    fn conjunction(&self, body: impl IntoIterator<Item = Literal>) -> Option<Conjunction> {
        let tests = body.into_iter().map(|literal| self.test(literal)).filter(|&test| test != Test::constant(true));
        tests.map(|test| (test != Test::constant(false)).then_some(test)).collect()
    }

    /// A test on whether a valuation of these atoms meets the assumptions.
    fn allows(&self, atoms: impl Iterator<Item = AtomId>) -> impl Fn(&Valuation) -> bool {
        let required = atoms.filter(|&atom| self.assumed[atom] == Some(true)).count();
        move |valuation| {
            let count = |value| valuation.iter().filter(|&&atom| self.assumed[atom] == Some(value)).count();
            count(true) == required && count(false) == 0
        }
    }

    fn root(&mut self, root: &Root) {
        let (mut draft, atoms) = (Draft::default(), root.atoms.iter().map(|&(atom, _)| atom));
        let valuation = |outcome: u32| -> Valuation {
            let from = root.atoms.partition_point(|&(_, other)| other < outcome);
            root.atoms[from..].iter().take_while(|&&(_, other)| other == outcome).map(|&(atom, _)| atom).collect()
        };
        let table = match root.source {
            Source::Choice(choice) => {
                let allowed = self.allows(atoms);
                for &outcome in root.outcomes.iter().filter(|&&outcome| allowed(&valuation(outcome))) {
                    draft.push(&[], valuation(outcome), [Draw { choice, outcome }]);
                }
                drop(allowed);
                self.column(draft.table, draft.valuations.iter())
            }
            Source::Input(_) => {
                draft.table.values = root.outcomes.to_vec();
                root.outcomes.iter().for_each(|_| draft.table.draws.push([]));
                let table =
                    self.column(draft.table, root.outcomes.iter().map(|&value| valuation(value)).collect_vec().iter());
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
    fn node(&mut self, atoms: &[AtomId], private: &[usize]) -> bool {
        let rules = atoms.iter().flat_map(|&atom| self.dependencies.rules_of(self.logic, atom));
        let rules =
            rules.filter_map(|rule| Some((rule.head[0], self.conjunction(rule.body.iter().copied())?))).collect_vec();
        let tables = private.iter().filter_map(|&root| self.roots[root].as_ref());
        let node = Node {
            network: &self.network,
            rules: &rules,
            private: tables.map(|table| (table.columns[0], table)).collect(),
            allowed: &self.allows(atoms.iter().copied()),
            searched: &|draw| self.searched.contains(&draw.choice),
        }
        .tabulate();
        // Atoms that mostly exclude each other belong in one column; independent ones do not.
        let Some(draft) = node.filter(|draft| draft.valuations.len() <= 2 * atoms.len() + 1) else { return false };
        private.iter().for_each(|&root| self.roots[root] = None);
        let table = self.column(draft.table, draft.valuations.iter());
        self.network.factors.push(Factor::Table(Arc::new(table)));
        true
    }

    fn stratum(&mut self, stratum: usize) {
        let (logic, dependencies) = (self.logic, &self.dependencies);
        let atoms = dependencies.strata.members[stratum].iter().map(|&atom| AtomId(atom)).sorted().collect_vec();
        let mut rules: Lists<&Rule> = Lists::default();
        for atom in &atoms {
            rules.push(dependencies.rules[atom.index()].iter().map(|&id| &logic.rules[id as usize]));
        }
        let read = rules.iter().flatten().flat_map(|rule| &rule.body);
        let determined = dependencies.kinds[stratum] == Kind::Determined
            && read.into_iter().all(|&literal| self.network.sorts[self.test(literal).var].is_column());
        for &atom in &atoms {
            self.primed[atom] = self.loops[atom].map(|_| self.network.sorts.push(Sort::Primed));
            if self.exported[atom] {
                let fresh = || Test::of(self.network.sorts.push(if determined { Sort::BOOLEAN } else { Sort::Guess }));
                self.tests[atom] = self.assumed[atom].map_or_else(fresh, Test::constant);
            }
        }
        for (&atom, rules) in atoms.iter().zip(rules.iter()) {
            match (self.loops[atom].zip(self.primed[atom]), rules) {
                (Some((within, primed)), _) => {
                    rules.iter().filter(|rule| rule.head[0] == atom).for_each(|rule| self.clause(within, rule));
                    if self.exported[atom] {
                        self.network.factors.push(Factor::Export { within, atom: self.tests[atom], primed });
                    }
                }
                (None, [rule]) if rule.threshold.is_some() => self.threshold(self.tests[atom], rule),
                (None, _) => {
                    let any = rules.iter().filter_map(|rule| self.conjunction(support(rule))).collect();
                    self.define(self.tests[atom], any);
                }
            }
        }
    }

    fn clause(&mut self, within: u32, rule: &Rule) {
        let inner = |literal: &Literal| literal.is_positive() && self.loops[literal.atom()] == Some(within);
        let chosen = rule.optional.then(|| rule.head[0].into());
        let Some(condition) = self.conjunction(rule.body.iter().copied().filter(|part| !inner(part)).chain(chosen))
        else {
            return;
        };
        let body = rule.body.iter().filter(|part| inner(part)).filter_map(|part| self.primed[part.atom()]).collect();
        let head = rule.head.iter().filter_map(|&head| self.primed[head]).collect();
        let condition = self.narrowed(condition);
        self.network.factors.push(Factor::Clause { within, condition, body, head });
    }

    fn threshold(&mut self, atom: Test, rule: &Rule) {
        let Some(threshold) = &rule.threshold else { return };
        let (mut terms, mut bound) = (Vec::new(), threshold.bound);
        for (&literal, &weight) in rule.body.iter().zip(&threshold.weights) {
            match self.test(literal).as_constant() {
                Some(value) => bound -= weight * i64::from(value),
                None => terms.push((self.copy(self.test(literal), true), weight)),
            }
        }
        let hub = self.network.sorts.push(Sort::Guess);
        let output = if atom.as_constant().is_some() { atom } else { Test::of(hub) };
        self.network.factors.push(Factor::Threshold { output, hub, terms, bound });
        if output != atom {
            self.define(atom, vec![smallvec![output]]);
        }
    }

    fn define(&mut self, output: Test, any: Vec<Conjunction>) {
        let any = any.into_iter().map(|conjunction| self.narrowed(conjunction)).collect_vec();
        if output == Test::constant(false) {
            self.network.factors.extend(any.into_iter().map(|one| Factor::Gate { output, any: vec![one] }));
        } else {
            self.network.factors.push(Factor::Gate { output, any });
        }
    }

    fn narrowed(&mut self, mut conjunction: Conjunction) -> Conjunction {
        for test in &mut conjunction {
            if self.network.sorts[test.var].values() > MOST_VALUES {
                *test = self.copy(*test, false);
            }
        }
        conjunction
    }

    /// A test on a column, as a guess or a Boolean column of its own.
    fn copy(&mut self, test: Test, guess: bool) -> Test {
        if !self.network.sorts[test.var].is_column() {
            return test;
        }
        let (network, source) = (&mut self.network, Test { positive: true, ..test });
        let copy = *self.copies.entry((source, guess)).or_insert_with(|| {
            let output = Test::of(network.sorts.push(if guess { Sort::Guess } else { Sort::BOOLEAN }));
            network.factors.push(Factor::Gate { output, any: vec![smallvec![source]] });
            output
        });
        Test { positive: test.positive, ..copy }
    }
}

/// What makes a rule derive its head. A choice rule derives it only where it holds.
fn support(rule: &Rule) -> impl Iterator<Item = Literal> {
    rule.body.iter().copied().chain(rule.optional.then(|| rule.head[0].into()))
}
