//! The conditional distribution of a fragment, by eliminating all but its inputs and outputs.

use indexmap::IndexSet;
use itertools::Itertools;
use num_traits::ToPrimitive;
use rustc_hash::{FxBuildHasher, FxHashSet};

use super::evaluate::point::Point;
use super::evaluate::weight::{Residue, Weight};
use super::labels::Labels;
use super::logic::Logic;
use super::logic::dependency::Dependencies;
use super::network::{Var, encode};
use super::race::{Effort, Race};
use super::too_hard;
use crate::base::budget::Budget;
use crate::base::diagram::{Bdd, BddManager};
use crate::base::double::DoubleDouble;
use crate::base::error::Result;
use crate::base::graph::Csr;
use crate::base::term::Rational;
use crate::ground::fragment::{Fragment, Tabulation};

pub fn tabulate(fragment: Fragment, effort: Effort, budget: &Budget) -> Result<Tabulation> {
    let mut labels = Labels::default();
    let logic = Logic::of_fragment(fragment, &mut labels).prepare(budget)?;
    let (network, inputs, outputs) = encode::for_fragment(&logic, &Dependencies::new(&logic), budget)?;
    let done = Race::new(effort, budget).run(&network, &FxHashSet::default())?.ok_or_else(too_hard)?;
    let mut masses =
        done.tape.inputs(|draw| DoubleDouble::from(&labels.of(draw.choice).exact[0][draw.outcome as usize]));
    done.tape.forward(&mut masses, budget)?;
    let residues = Point::new(&done.tape, &labels).evaluate(&done.tape, budget)?;

    // The kept guesses lie at consecutive levels, below all others.
    let guesses = network.kept.iter().filter(|&&var| !network.sorts[var].is_column());
    let levels = guesses.flat_map(|&var| done.layout.digits(&network, var).levels).collect_vec();
    let mut valuations: IndexSet<_, FxBuildHasher> = IndexSet::default();
    let mut sets: IndexSet<Vec<u32>, FxBuildHasher> = IndexSet::default();
    let mut entries = Vec::new();
    for &(cell, key, models) in &done.rows {
        let mut set = Vec::new();
        each_model(&done.diagrams, &levels, models, &mut Vec::new(), &mut |bits| {
            let bit = |value, level| 2 * value + bits[(level - levels[0]) as usize];
            let value = |var: Var| match network.sorts[var].is_column() {
                true => done.layout.value(key, var),
                false => done.layout.digits(&network, var).levels.fold(0, bit).min(network.sorts[var].values() - 1),
            };
            let holding =
                fragment.outputs.iter().zip(&outputs).filter(|(_, test)| network.passes(**test, value(test.var)));
            set.push(valuations.insert_full(holding.map(|(&atom, _)| atom).sorted().dedup().collect_vec()).0 as u32);
            budget.check()
        })?;
        let digits = inputs.iter().zip(fragment.inputs);
        let context =
            digits.fold(0, |context, (&var, input)| context * input.len() as u32 + done.layout.value(key, var));
        entries.push((context, (sets.insert_full(set.into_iter().sorted().dedup().collect()).0 as u32, cell as usize)));
    }

    let (mut table, mut exact) = (Tabulation::default(), None);
    for entries in Csr::group(fragment.inputs.iter().map(|input| input.len()).product(), entries).iter() {
        let by_set = entries.iter().map(|&(set, cell)| (set, masses[cell])).sorted_by_key(|&(set, _)| set);
        let row = by_set.coalesce(|a, b| if a.0 == b.0 { Ok((a.0, a.1 + b.1)) } else { Err((a, b)) });
        let mut row = row.map(|(set, mass)| (set, mass.to_mass())).collect_vec();
        if Residue::sum(entries.iter().map(|&(_, cell)| &residues[cell])) != Residue::unit() {
            if exact.is_none() && !entries.is_empty() {
                let (mut cells, scale) =
                    done.tape.whole_inputs(|draw| labels.of(draw.choice).exact[0][draw.outcome as usize].clone());
                done.tape.forward(&mut cells, budget)?;
                exact = Some((cells, scale));
            }
            let lost = exact.as_ref().and_then(|(cells, scale)| {
                Rational::new_raw(
                    entries.iter().fold(scale.clone(), |rest, &(_, cell)| rest - &cells[cell]),
                    scale.clone(),
                )
                .to_f64()
            });
            row.push((sets.insert_full(Vec::new()).0 as u32, lost.unwrap_or(1.0).max(f64::MIN_POSITIVE)));
        }
        table.rows.push(row);
    }
    valuations.into_iter().for_each(|valuation| table.valuations.push(valuation));
    sets.into_iter().for_each(|set| table.sets.push(set));
    Ok(table)
}

/// Visits each setting of the diagram's bits at these levels that satisfies it.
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

impl Weight for DoubleDouble {
    fn nothing() -> DoubleDouble {
        DoubleDouble::ZERO
    }

    fn unit() -> DoubleDouble {
        DoubleDouble::ONE
    }

    fn add_product(&mut self, a: &DoubleDouble, b: &DoubleDouble) {
        *self += *a * *b;
    }
}
