//! The definition of the semantics, run as it is written: list the total choices, and ask clingo for the
//! stable models of each. It is the reference for `compile`, with which it shares no inference.

mod choices;
mod classify;
mod models;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use indexmap::IndexSet;
use itertools::Itertools;
use num_bigint::BigInt;
use num_traits::{One, ToPrimitive, Zero};
use rustc_hash::FxHashSet;

use self::choices::{MOST, TotalChoices};
pub use self::classify::{Classifier, ModelKinds};
pub use self::models::StableModels;
use crate::base::budget::Budget;
use crate::base::distinct::Distinct;
use crate::base::double::DoubleDouble;
use crate::base::error::Result;
use crate::base::formula::Formula;
use crate::base::graph::Csr;
use crate::base::term::Rational;
use crate::ground::fragment::{Fragment, Tabulation};
use crate::ground::program::{AtomId, GroundProgram, Literal, Rule};
use crate::ground::question::{Bounds, Inconsistency, Probability, Question};

/// The bounds on each query, given the evidence and that there is a stable model. `None` if that is impossible.
pub fn answer(
    program: &GroundProgram,
    question: &Question,
    exact: bool,
    budget: &Budget,
) -> Result<Option<Vec<Bounds>>> {
    let asked = question.queries.iter().chain([&question.evidence]).flat_map(Formula::atoms).copied();
    let choices = TotalChoices::read_by(program, read(program.rules.iter()).chain(asked), 1.0)?;
    let mut classifier = Classifier::new(program, question, choices.atoms(), budget)?;
    let masses = choices.weigh(budget, |drawn| {
        let found = classifier.classify(drawn)?;
        Ok([found.possible].into_iter().chain(found.queries.iter().flat_map(ModelKinds::events)).collect())
    })?;
    let possible: Vec<&Vec<BigInt>> = masses.iter().filter(|masses| !masses[0].is_zero()).collect();
    let bounds = |query: usize| {
        let ends = possible.iter().map(|masses| conditional(&masses[1 + 4 * query..]));
        let (lowers, uppers): (Vec<_>, Vec<_>) = ends.unzip();
        Some(bounds(lowers.into_iter().min()?, uppers.into_iter().max()?, exact))
    };
    Ok((0..question.queries.len()).map(bounds).collect::<Option<_>>().filter(|_| !possible.is_empty()))
}

/// The lower and upper P(q | e), from the lower and upper P(q, e) and P(not q, e).
fn conditional(masses: &[BigInt]) -> (Rational, Rational) {
    match masses {
        [_, _, _, d, ..] if d.is_zero() => (Rational::one(), Rational::one()),
        [_, b, ..] if b.is_zero() => (Rational::zero(), Rational::zero()),
        [a, b, c, d, ..] => (Rational::new(a.clone(), a + d), Rational::new(b.clone(), b + c)),
        _ => unreachable!("a query has four events"),
    }
}

fn bounds(lower: Rational, upper: Rational, exact: bool) -> Bounds {
    let end = |end: Rational| Probability { value: end.to_f64().unwrap_or(f64::NAN), exact: exact.then_some(end) };
    Bounds { lower: end(lower), upper: end(upper) }
}

/// The total choices that have no stable model, if any of them can have positive probability.
pub fn inconsistency(program: &GroundProgram, exact: bool, budget: &Budget) -> Result<Option<Inconsistency>> {
    let choices = TotalChoices::read_by(program, read(program.rules.iter()), 1.0)?;
    let mut models = StableModels::new(program.rules.iter(), choices.atoms(), budget)?;
    let mut witness = None;
    let masses = choices.weigh(budget, |drawn| {
        let lost = !models.exist(drawn)?;
        if lost && witness.is_none() {
            witness =
                Some(drawn.iter().filter(|literal| literal.is_positive()).map(|literal| literal.atom()).collect());
        }
        Ok(vec![lost, true])
    })?;
    let shares = masses.iter().map(|masses| Rational::new(masses[0].clone(), masses[1].clone()));
    let (Some(witness), Some((lower, upper))) = (witness, shares.minmax().into_option()) else { return Ok(None) };
    Ok(Some(Inconsistency { mass: bounds(lower, upper, exact), witness: choices.complete(program, witness)? }))
}

/// The distribution over sets of valuations that a fragment has in each context.
pub fn tabulate(fragment: Fragment, budget: &Budget) -> Result<Tabulation> {
    let Fragment { program, inputs, outputs, .. } = fragment;
    let (given, choices) = open_atoms(fragment)?;
    let rules = fragment.rules.iter().map(|&rule| &program.rules[rule]);
    let mut models = StableModels::new(rules, choices.atoms().chain(given.iter().copied()), budget)?;

    let (mut valuations, mut sets, mut rows) = (Distinct::default(), Distinct::default(), Csr::default());
    for context in inputs.iter().map(|input| input.iter()).multi_cartesian_product() {
        let holding: FxHashSet<&AtomId> = context.into_iter().flatten().collect();
        let fixed = given.iter().map(|atom| Literal::new(*atom, holding.contains(atom))).collect_vec();
        let mut row = BTreeMap::new();
        for (drawn, mass) in choices.precise() {
            let found = models.valuations(&[&fixed[..], &drawn].concat(), outputs)?;
            let set = found.into_iter().map(|valuation| valuations.number(&valuation)).sorted();
            *row.entry(sets.number(&set.collect_vec())).or_insert(DoubleDouble::ZERO) += mass;
        }
        rows.push(row.into_iter().map(|(set, mass)| (set, mass.to_mass())));
    }
    Ok(Tabulation { valuations: valuations.lists, sets: sets.lists, rows })
}

/// The atoms that a fragment's inputs set, and the choices that it sums out.
fn open_atoms(Fragment { program, rules, inputs, outputs }: Fragment) -> Result<(IndexSet<AtomId>, TotalChoices)> {
    let given: IndexSet<AtomId> = inputs.iter().flat_map(|input| input.iter().flatten()).copied().collect();
    let contexts = inputs.iter().map(|input| input.len() as f64).product();
    let read = read(rules.iter().map(|&rule| &program.rules[rule])).chain(outputs.iter().copied());
    let choices = TotalChoices::read_by(program, read.filter(|atom| !given.contains(atom)), contexts)?.without(&given);
    Ok((given, choices))
}

/// The number of a fragment's contexts times that of its total choices, unless they are too many to list.
pub fn cases(fragment: Fragment) -> Option<usize> {
    Some(open_atoms(fragment).ok()?.1.count() * fragment.inputs.iter().map(|input| input.len()).product::<usize>())
}

/// The number of a program's total choices, unless they are too many to list.
pub fn total_choices(program: &GroundProgram) -> Option<usize> {
    let outcomes = |id| program.possible_outcomes(id).into_iter().filter(|&possible| possible).count();
    program.choices.ids().try_fold(1, |count, id| Some(count * outcomes(id)).filter(|&count| count as f64 <= MOST))
}

fn read<'a>(rules: impl Iterator<Item = &'a Rule>) -> impl Iterator<Item = AtomId> {
    rules.flat_map(|rule| &rule.body).map(|literal| literal.atom())
}
