//! The conditional distribution of a fragment, by eliminating all but its inputs and outputs.

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::arithmetic::{Draw, RandomPoint, Residue, Semiring};
use super::network::{Var, encode};
use super::parameters::Parameters;
use super::portfolio::Portfolio;
use super::too_wide;
use crate::analysis::Subprogram;
use crate::base::budget::Budget;
use crate::base::diagram::{Bdd, BddManager};
use crate::base::distinct::Distinct;
use crate::base::double::DoubleDouble;
use crate::base::error::Result;
use crate::base::graph::Csr;
use crate::base::term::Rational;
use crate::base::tuning::Tuning;
use crate::ground::fragment::{Fragment, Tabulation};

/// It gives up after `work`.
pub fn tabulate(fragment: Fragment, work: u64, tuning: &'static Tuning, budget: &Budget) -> Result<Tabulation> {
    let mut subprogram = Subprogram::of_fragment(fragment, tuning).simplified(budget)?;
    let parameters = Parameters::of_choices(fragment.program, subprogram.choices().map(|(choice, _)| choice), tuning);
    subprogram.retain_outcomes(|choice, outcome| parameters.of(choice).is_possible(outcome));
    let (network, inputs, outputs) = encode::for_fragment(&subprogram, budget)?;
    let done = Portfolio::new(None, work, tuning, budget).run(&network, &FxHashSet::default())?.ok_or_else(too_wide)?;
    let probability = |draw: Draw| &parameters.of(draw.choice).exact[0][draw.outcome as usize];
    let mut masses = done.circuit.inputs(|draw| DoubleDouble::from(probability(draw)));
    done.circuit.forward(&mut masses, budget)?;
    let residues = RandomPoint::new(&done.circuit, &parameters).evaluate(&done.circuit, budget)?;

    // The kept guesses lie at consecutive levels, below all others.
    let guesses = network.kept.iter().filter(|&&var| !network.sorts[var].is_column());
    let levels = guesses.flat_map(|&var| done.layout.digits(&network, var).levels).collect_vec();
    let (mut valuations, mut sets) = (Distinct::default(), Distinct::default());
    let mut entries = Vec::new();
    for &(node, key, models) in &done.roots {
        let mut set = Vec::new();
        each_model(&done.diagrams, &levels, models, &mut Vec::new(), &mut |bits| {
            let bit = |value, level| 2 * value + bits[(level - levels[0]) as usize];
            let value = |var: Var| match network.sorts[var].is_column() {
                true => done.layout.value(key, var),
                false => done.layout.digits(&network, var).levels.fold(0, bit).min(network.sorts[var].values() - 1),
            };
            let holding =
                fragment.outputs.iter().zip(&outputs).filter(|(_, test)| network.passes(**test, value(test.var)));
            set.push(valuations.number(&holding.map(|(&atom, _)| atom).sorted().dedup().collect_vec()));
            budget.check()
        })?;
        let digits = inputs.iter().zip(fragment.inputs);
        let context =
            digits.fold(0, |context, (&var, input)| context * input.len() as u32 + done.layout.value(key, var));
        entries.push((context, (sets.number(&set.into_iter().sorted().dedup().collect_vec()), node as usize)));
    }

    let (mut rows, mut exact) = (Csr::default(), None);
    for entries in Csr::group(fragment.inputs.iter().map(|input| input.len()).product(), entries).iter() {
        let by_set = entries.iter().map(|&(set, node)| (set, masses[node])).sorted_by_key(|&(set, _)| set);
        let mut row = by_set.coalesce(|a, b| if a.0 == b.0 { Ok((a.0, a.1 + b.1)) } else { Err((a, b)) }).collect_vec();
        // The mass without a stable model is what the roots leave. It may be tiny, so it is subtracted exactly.
        if entries.is_empty() {
            row.push((sets.number(&[]), DoubleDouble::ONE));
        } else if Residue::sum(entries.iter().map(|&(_, node)| &residues[node])) != Residue::one() {
            let (values, scale) = match &mut exact {
                Some(known) => known,
                None => {
                    let (mut values, scale) = done.circuit.integer_inputs(|draw| probability(draw).clone());
                    done.circuit.forward(&mut values, budget)?;
                    exact.insert((values, scale))
                }
            };
            let lost = entries.iter().fold(scale.clone(), |rest, &(_, node)| rest - &values[node]);
            row.push((sets.number(&[]), DoubleDouble::from(&Rational::new_raw(lost, scale.clone()))));
        }
        rows.push(row.into_iter().map(|(set, mass)| (set, mass.to_mass())));
    }
    Ok(Tabulation { valuations: valuations.lists, sets: sets.lists, rows })
}

/// Visits each assignment of the diagram's bits at these levels that satisfies it.
fn each_model(
    diagrams: &BddManager,
    levels: &[u32],
    models: Bdd,
    bits: &mut Vec<u32>,
    visit: &mut impl FnMut(&[u32]) -> Result<()>,
) -> Result<()> {
    if models == Bdd::FALSE {
        return Ok(());
    }
    let Some(&level) = levels.get(bits.len()) else { return visit(bits) };
    let (low, high) = diagrams.cofactors(models, level);
    for (bit, rest) in [(0, low), (1, high)] {
        bits.push(bit);
        each_model(diagrams, levels, rest, bits, visit)?;
        bits.pop();
    }
    Ok(())
}
