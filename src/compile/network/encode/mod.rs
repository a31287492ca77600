//! From rules to factors. An atom on no positive loop takes its completion. A positive loop keeps its
//! rules as clauses over primed variables, so no fixpoint is ever iterated.

mod clusters;
mod columns;
mod conditional;
mod gates;

use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use self::clusters::{Cluster, clusters};
use self::gates::SharedSums;
use super::{Conjunction, EVIDENCE, Factor, Network, Table, Test, UNIT, Var};
use crate::analysis::Subprogram;
use crate::analysis::{Dependencies, positive_loops};
use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::base::id::IdVec;
use crate::ground::program::{AtomId, ChoiceId, Literal};

/// The network whose queries are the outputs of `subprogram`.
pub fn for_queries(subprogram: &Subprogram, searched: &FxHashSet<ChoiceId>, budget: &Budget) -> Result<Network> {
    let mut encoder = Encoder::new(subprogram, searched, &[]);
    encoder.encode(budget)?;
    let evidence = encoder.conjunction(subprogram.evidence.iter().copied());
    encoder.define(Test::of(EVIDENCE), evidence.into_iter().collect());
    for (&literal, query) in subprogram.outputs.iter().zip(0..) {
        let atom = match encoder.primed[literal.atom()].filter(|_| !encoder.exported[literal.atom()]) {
            Some(primed) => Test { positive: literal.is_positive(), ..Test::of(primed) },
            None => encoder.test(literal),
        };
        // The interval search needs the query's value in the final rows.
        let marginal = searched.is_empty() && encoder.network.sorts[atom.var].is_column();
        encoder.network.factors.push(if marginal {
            Factor::Marginal { query, atom }
        } else {
            Factor::QueryIndicator { query, atom }
        });
        if subprogram.outputs.len() == 1 {
            encoder.network.pinned.extend(encoder.primed[literal.atom()].into_iter().chain([atom.var]));
        }
    }
    encoder.network.queries = subprogram.outputs.len();
    Ok(encoder.network)
}

/// The network that keeps the inputs and outputs of a fragment: it, its input columns, and its outputs.
pub fn for_fragment(subprogram: &Subprogram, budget: &Budget) -> Result<(Network, Vec<Var>, Vec<Test>)> {
    let searched = FxHashSet::default();
    let mut encoder = Encoder::new(subprogram, &searched, &subprogram.outputs);
    encoder.encode(budget)?;
    let outputs = subprogram.outputs.iter().map(|&literal| encoder.test(literal)).collect_vec();
    let kept = encoder.inputs.iter().copied().chain(outputs.iter().map(|test| test.var));
    encoder.network.kept = kept.filter(|&var| var != UNIT).unique().collect();
    encoder.network.pinned = encoder.network.kept.clone();
    Ok((encoder.network, encoder.inputs, outputs))
}

struct Encoder<'a> {
    subprogram: &'a Subprogram,
    searched: &'a FxHashSet<ChoiceId>,
    dependencies: &'a Dependencies,
    loops: IdVec<AtomId, Option<u32>>,
    /// Whether an atom's value is read, and not only its primed copy.
    exported: IdVec<AtomId, bool>,
    assumed: IdVec<AtomId, Option<bool>>,
    network: Network,
    tests: IdVec<AtomId, Test>,
    primed: IdVec<AtomId, Option<Var>>,
    /// The table of each root, until a cluster absorbs it.
    roots: Vec<Option<Table>>,
    inputs: Vec<Var>,
    copies: FxHashMap<(Test, bool), Test>,
    sums: SharedSums<'a>,
}

impl<'a> Encoder<'a> {
    fn new(subprogram: &'a Subprogram, searched: &'a FxHashSet<ChoiceId>, kept: &[Literal]) -> Encoder<'a> {
        let loops = positive_loops(subprogram);
        let mut exported: IdVec<AtomId, bool> = loops.iter().map(Option::is_none).collect();
        let mut disjunctive = FxHashSet::default();
        for rule in subprogram.rules() {
            let within = rule.head.first().and_then(|&head| loops[head]);
            let outer = rule.body.iter().filter(|literal| !literal.is_positive() || loops[literal.atom()] != within);
            outer.for_each(|literal| exported[literal.atom()] = true);
            rule.head.iter().for_each(|&head| exported[head] |= rule.is_choice);
            disjunctive.extend(within.filter(|_| rule.head.len() > 1));
        }
        // A disjunctive reduct has no least model, so minimality is checked on every atom.
        loops.entries().for_each(|(atom, id)| exported[atom] |= id.is_some_and(|id| disjunctive.contains(&id)));
        kept.iter()
            .chain(&subprogram.evidence)
            .chain(&subprogram.assumed)
            .for_each(|literal| exported[literal.atom()] = true);
        Encoder {
            subprogram,
            searched,
            dependencies: subprogram.dependencies(),
            loops,
            exported,
            assumed: IdVec::filled(None, subprogram.atoms()),
            network: Network::new(subprogram.tuning),
            tests: IdVec::filled(Test::constant(false), subprogram.atoms()),
            primed: IdVec::filled(None, subprogram.atoms()),
            roots: Vec::new(),
            inputs: Vec::new(),
            copies: FxHashMap::default(),
            sums: gates::shared_sums(subprogram),
        }
    }

    fn encode(&mut self, budget: &Budget) -> Result<()> {
        let subprogram = self.subprogram;
        subprogram.assumed.iter().for_each(|literal| self.assumed[literal.atom()] = Some(literal.is_positive()));
        subprogram.roots.iter().for_each(|root| self.root(root));
        let mut encoded = FxHashSet::default();
        for cluster in clusters(subprogram, self.dependencies) {
            budget.check()?;
            debug_assert!(cluster.is_ready(self.dependencies, &mut encoded), "a cluster comes before what it reads");
            match cluster {
                Cluster::Component(component) => self.component(component),
                Cluster::Column { atoms, private } if atoms.len() == 1 && private.is_empty() && self.fold(atoms[0]) => {
                }
                Cluster::Column { atoms, private } if !self.cluster(&atoms, &private) => {
                    for &atom in &atoms {
                        if atoms.len() == 1 || !self.cluster(&[atom], &[]) {
                            self.component(self.dependencies.component(atom));
                        }
                    }
                }
                Cluster::Column { .. } => {}
            }
        }
        for rule in subprogram.rules().iter().filter(|rule| rule.head.is_empty()) {
            let body = self.conjunction(rule.body.iter().copied());
            self.define(Test::constant(false), body.into_iter().collect());
        }
        // An atom that was encoded under its assumption is constant by now. This checks the others.
        for &literal in &subprogram.assumed {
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
}
