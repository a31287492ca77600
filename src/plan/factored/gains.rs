//! The part of a gain that nature has no say in. It is averaged once, outside the backup.

use itertools::Itertools;

use super::axes::Strides;
use super::factoring::Factoring;
use super::network::Network;
use super::piece::{Interner, intern};
use super::walk::{Contractor, Terms};
use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::base::id::Id;
use crate::model::Reading;
use crate::plan::backup::Nature;

/// The expected gain of a state and an action is the sum of these parts. States have their dense indices.
pub struct Gains {
    pub by_state: Vec<f64>,
    pub by_action: Vec<f64>,
    pub by_both: Vec<Classified>,
    /// The most roundings that a term goes through on its way to the sum of the parts.
    pub roundings: usize,
    /// Whether some mass may have underflowed.
    pub underflows: bool,
}

/// A table over states for each class of actions.
pub struct Classified {
    classes: Vec<u32>,
    tables: Vec<Vec<f64>>,
}

impl Classified {
    pub fn of(&self, action: u32) -> &[f64] {
        &self.tables[self.classes[action as usize] as usize]
    }
}

/// The expectation of one reading, over just the fluents that matter to it.
struct Term {
    fluents: Strides,
    values: Classified,
}

/// Terms that share their tables, with the class of each action, and one action of each class.
struct Group {
    terms: Vec<Term>,
    classes: Vec<u32>,
    examples: Vec<u32>,
}

impl Gains {
    pub fn new(
        factoring: &Factoring,
        readings: &[Reading],
        nature: Nature,
        actions: &[u32],
        budget: &Budget,
    ) -> Result<Gains> {
        let fluents = &factoring.step.states.variables;
        let states = factoring.domains.len(fluents);
        let add = |sums: &mut [f64], term: &Term, action: u32| {
            let embedding = factoring.domains.embedding(fluents, &term.fluents);
            embedding.gather(sums, term.values.of(action), |sum, value| *sum += value);
        };
        let (by_state, by_action) = (vec![0.0; states], vec![0.0; factoring.actions.len()]);
        let mut gains = Gains { by_state, by_action, by_both: Vec::new(), roundings: 0, underflows: false };
        let mut groups = Vec::new();
        for reading in readings {
            if let Some(at) =
                reading.variable.index().checked_sub(fluents.len()).filter(|&at| at < factoring.actions[0].len())
            {
                let values = factoring.actions.iter().map(|action| reading.values[action[at] as usize].to_f64());
                gains.by_action.iter_mut().zip(values).for_each(|(sum, value)| *sum += value);
                continue;
            }
            let network = factoring.average(reading.variable, nature, actions.to_vec());
            gains.roundings = gains.roundings.max(network.roundings());
            gains.underflows |= network.underflows();
            let term = average(factoring, network, reading, budget)?;
            if term.fluents.is_empty() {
                actions.iter().for_each(|&action| gains.by_action[action as usize] += term.values.of(action)[0]);
            } else if term.values.tables.len() == 1 {
                add(&mut gains.by_state, &term, actions[0]);
            } else {
                join(&mut groups, term, actions, factoring.tuning.table / states);
            }
        }
        for Group { terms, classes, examples } in groups {
            budget.reserve((8 * states * examples.len()) as f64, || "the table of expected rewards".into())?;
            let mut tables = vec![vec![0.0; states]; examples.len()];
            for (table, action) in tables.iter_mut().zip(examples) {
                budget.check()?;
                terms.iter().for_each(|term| add(table, term, action));
            }
            gains.by_both.push(Classified { classes, tables });
        }
        gains.roundings += readings.len();
        Ok(gains)
    }
}

/// The expectation of a reading, from the network that averages its variable.
fn average(factoring: &Factoring, network: Network, reading: &Reading, budget: &Budget) -> Result<Term> {
    let contractor = Contractor::new(&network, factoring.tuning, budget)?;
    let states = network.target.iter().map(|&(axis, _)| network.domains[axis]).product();
    let (mut classes, mut tables, mut leaves) = (vec![0; factoring.actions.len()], Vec::new(), Interner::default());
    contractor.run(&reading.floats().collect_vec(), &Terms::new(budget, 0.0), &mut |leaf, base, results| {
        let class = intern(&mut leaves, leaf.actions[0]);
        if class as usize == tables.len() {
            tables.push(vec![0.0; states]);
            leaf.actions.iter().for_each(|&action| classes[action as usize] = class);
        }
        let table = &mut tables[class as usize][base..];
        leaf.states.iter().zip(results).for_each(|(&state, &result)| table[state as usize] = result);
    })?;
    Ok(Term { fluents: network.target, values: Classified { classes, tables } })
}

/// Puts a term in the first group where that takes no more memory than a group of its own, or at most `few` tables.
fn join(groups: &mut Vec<Group>, term: Term, actions: &[u32], few: usize) {
    let own = &term.values.classes;
    let refine = |classes: &[u32]| {
        let (mut pairs, mut refined) = (Interner::default(), vec![0; own.len()]);
        for action in actions.iter().map(|&action| action as usize) {
            refined[action] = intern(&mut pairs, (classes[action], own[action]));
        }
        let examples = actions.iter().copied().unique_by(|&action| refined[action as usize]).collect_vec();
        (refined, examples)
    };
    for group in groups.iter_mut() {
        let (classes, examples) = refine(&group.classes);
        if examples.len() <= few.max(group.examples.len() + term.values.tables.len()) {
            (group.classes, group.examples) = (classes, examples);
            return group.terms.push(term);
        }
    }
    let (classes, examples) = refine(own);
    groups.push(Group { terms: vec![term], classes, examples });
}
