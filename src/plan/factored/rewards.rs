//! The part of a reward that nature has no say in. It is averaged once, outside the backup.

use itertools::Itertools;

use super::axes::Strides;
use super::conditional::{Interner, intern};
use super::factoring::Factoring;
use super::network::TensorNetwork;
use super::walk::{Contractor, WalkOptions};
use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::base::id::Id;
use crate::model::RewardTerm;
use crate::plan::backup::Nature;

/// The expected reward of a state and an action is the sum of these parts. States have their dense indices.
pub struct ExpectedRewards {
    pub by_state: Vec<f64>,
    pub by_action: Vec<f64>,
    pub by_both: Vec<TablesByClass>,
    /// The most roundings that a term goes through on its way to the sum of the parts.
    pub roundings: usize,
    /// Whether some mass may have underflowed.
    pub underflows: bool,
}

/// A table over states for each class of actions.
pub struct TablesByClass {
    classes: Vec<u32>,
    tables: Vec<Vec<f64>>,
}

impl TablesByClass {
    pub fn of(&self, action: u32) -> &[f64] {
        &self.tables[self.classes[action as usize] as usize]
    }
}

/// The expectation of one reward term, over just the fluents that matter to it.
struct ExpectedTerm {
    fluents: Strides,
    values: TablesByClass,
}

/// Terms that share their tables, with the class of each action, and one action of each class.
struct Group {
    terms: Vec<ExpectedTerm>,
    classes: Vec<u32>,
    examples: Vec<u32>,
}

impl ExpectedRewards {
    pub fn new(
        factoring: &Factoring,
        reward_terms: &[RewardTerm],
        nature: Nature,
        actions: &[u32],
        budget: &Budget,
    ) -> Result<ExpectedRewards> {
        let fluents = &factoring.step.states.variables;
        let states = factoring.domains.len(fluents);
        let add = |sums: &mut [f64], term: &ExpectedTerm, action: u32| {
            let embedding = factoring.domains.embedding(fluents, &term.fluents);
            embedding.gather(sums, term.values.of(action), |sum, value| *sum += value);
        };
        let (by_state, by_action) = (vec![0.0; states], vec![0.0; factoring.actions.len()]);
        let mut rewards = ExpectedRewards { by_state, by_action, by_both: Vec::new(), roundings: 0, underflows: false };
        let mut groups = Vec::new();
        for reward_term in reward_terms {
            if let Some(at) =
                reward_term.variable.index().checked_sub(fluents.len()).filter(|&at| at < factoring.actions[0].len())
            {
                let values = factoring.actions.iter().map(|action| reward_term.values[action[at] as usize].to_f64());
                rewards.by_action.iter_mut().zip(values).for_each(|(sum, value)| *sum += value);
                continue;
            }
            let network = factoring.average(reward_term.variable, nature, actions.to_vec());
            rewards.roundings = rewards.roundings.max(network.roundings());
            rewards.underflows |= network.underflows();
            let term = average(factoring, network, reward_term, budget)?;
            if term.fluents.is_empty() {
                actions.iter().for_each(|&action| rewards.by_action[action as usize] += term.values.of(action)[0]);
            } else if term.values.tables.len() == 1 {
                add(&mut rewards.by_state, &term, actions[0]);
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
            rewards.by_both.push(TablesByClass { classes, tables });
        }
        rewards.roundings += reward_terms.len();
        Ok(rewards)
    }
}

/// The expectation of a reward term, from the network that averages its variable.
fn average(
    factoring: &Factoring,
    network: TensorNetwork,
    reward_term: &RewardTerm,
    budget: &Budget,
) -> Result<ExpectedTerm> {
    let contractor = Contractor::new(&network, factoring.tuning, budget)?;
    let states = network.target.iter().map(|&(axis, _)| network.domains[axis]).product();
    let (mut classes, mut tables, mut leaves) = (vec![0; factoring.actions.len()], Vec::new(), Interner::default());
    contractor.run(
        &reward_term.floats().collect_vec(),
        &WalkOptions::new(budget, 0.0),
        &mut |leaf, base, results| {
            let class = intern(&mut leaves, leaf.actions[0]);
            if class as usize == tables.len() {
                tables.push(vec![0.0; states]);
                leaf.actions.iter().for_each(|&action| classes[action as usize] = class);
            }
            let table = &mut tables[class as usize][base..];
            leaf.states.iter().zip(results).for_each(|(&state, &result)| table[state as usize] = result);
        },
    )?;
    Ok(ExpectedTerm { fluents: network.target, values: TablesByClass { classes, tables } })
}

/// Puts a term in the first group where that takes no more memory than a group of its own, or at most `few` tables.
fn join(groups: &mut Vec<Group>, term: ExpectedTerm, actions: &[u32], few: usize) {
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
