//! A step as conditional distributions, and the tensor networks that a Bellman operator makes of them.

use std::sync::Arc;

use itertools::Itertools;

use super::axes::{Axis, Domains, Strides};
use super::conditional::{Conditional, Interner, conditionals, intern};
use super::network::{ActionTables, ContextTable, Factor, FactorRow, Reduction, TensorNetwork};
use super::schedule::Tuning;
use crate::base::double::DoubleDouble;
use crate::base::graph::{Csr, reachable};
use crate::base::id::{Id, IdVec};
use crate::model::{Action, AmbiguitySet, Commitment, Flag, RewardTerm, Step};
use crate::plan::backup::{Nature, RewardModel};

pub struct Factoring {
    pub step: Arc<Step>,
    pub tuning: Tuning,
    pub domains: Domains,
    /// Every joint action, by its number.
    pub actions: Vec<Action>,
    conditionals: Vec<(Conditional, Arc<ActionTables>)>,
    /// The conditional whose output each variable is.
    producers: IdVec<Axis, Option<usize>>,
    /// For each conditional, those whose outputs it reads.
    reads: Csr<u32>,
}

impl Factoring {
    pub fn new(step: Arc<Step>, actions: Vec<Action>, tuning: Tuning, committed: Option<&Commitment>) -> Factoring {
        let domains = Domains(step.variables.iter().map(|variable| variable.domain).collect());
        // Building a table should not cost more than the sweeps that it shortens.
        let limit = (step.states.size() * actions.len() as f64 / 4.0).clamp(tuning.absorbed / 256.0, tuning.absorbed);
        let with_tables = |conditional: Conditional| {
            let tables = conditional.tables(&step, &domains, &actions);
            (conditional, tables)
        };
        let conditionals = conditionals(&step, &domains, limit, committed).into_iter().map(with_tables).collect_vec();
        let mut producers = IdVec::filled(None, domains.count());
        for (at, (conditional, _)) in conditionals.iter().enumerate() {
            conditional.outputs.iter().for_each(|&output| producers[output] = Some(at));
        }
        let mut reads = Csr::default();
        for (_, tables) in &conditionals {
            let inputs = tables.tables.iter().flat_map(|table| &table.inputs);
            reads.push(inputs.filter_map(|&input| Some(producers[input]? as u32)).unique());
        }
        Factoring { step, tuning, domains, actions, conditionals, producers, reads }
    }

    fn violation(&self, norm: usize) -> &Flag {
        &self.step.watched[&self.step.program.process.norms[norm].violation]
    }

    /// The terms of a reward model, but for its constant.
    pub fn reward_terms(&self, model: &RewardModel) -> Vec<RewardTerm> {
        let violation = |&(norm, amount): &(usize, f64)| {
            let violated = self.violation(norm);
            let mut values = vec![DoubleDouble::ZERO; self.domains[violated.variable]];
            violated.values.iter().for_each(|&value| values[value as usize] = amount.into());
            RewardTerm { variable: violated.variable, values }
        };
        let rewards = self.step.rewards.iter().filter(|_| model.reward).cloned();
        rewards.chain(model.violations.iter().map(violation)).collect()
    }

    /// The network of a backup, and the reward terms that it leaves to be averaged once. It always minimises:
    /// for a `Best` nature its rewards are negated, and so must the values be.
    ///
    /// With `until`, a norm, the source has one more axis in front, which is 1 where that norm is violated.
    pub fn backup(
        &self,
        reward_terms: Vec<RewardTerm>,
        nature: Nature,
        until: Option<usize>,
        actions: Vec<u32>,
    ) -> (TensorNetwork, Vec<RewardTerm>) {
        let stop = until.map(|norm| self.violation(norm));
        let depends = |term: &RewardTerm| self.step.variables[term.variable].depends;
        let uncertain = reward_terms.iter().filter(|term| depends(term).guess || depends(term).interval);
        let outputs = self.step.next.iter().copied().chain(stop.map(|flag| flag.variable));
        let needed = self.ancestors(uncertain.map(|term| term.variable).chain(outputs));
        let (mut inside, outside): (Vec<_>, Vec<_>) = reward_terms
            .into_iter()
            .partition(|one| self.producers[one.variable].is_some_and(|at| needed.contains(&at)));
        if nature == Nature::Best {
            inside.iter_mut().flat_map(|term| &mut term.values).for_each(|value| *value = -*value);
        }
        let mut network = self.network(&self.step.next, &self.step.states.variables, actions);
        let stop = stop.map(|flag| (flag, network.domains.0.push(2)));
        network.source.splice(0..0, stop.map(|(_, axis)| (axis, self.domains.len(&self.step.next))));
        for (conditional, tables) in needed.into_iter().map(|at| &self.conditionals[at]) {
            match stop.filter(|(flag, _)| conditional.outputs.contains(&flag.variable)) {
                Some((flag, axis)) => {
                    self.add_factors(&mut network, &conditional.with_flag(flag, axis), tables, &inside, nature)
                }
                None => self.add_factors(&mut network, conditional, tables, &inside, nature),
            }
        }
        (network, outside)
    }

    /// The network that averages a function of a precise variable. Its target is the fluents that matter.
    pub fn average(&self, variable: Axis, nature: Nature, actions: Vec<u32>) -> TensorNetwork {
        let needed = self.ancestors([variable]);
        let inputs = needed.iter().flat_map(|&at| &self.conditionals[at].1.tables).flat_map(|table| &table.inputs);
        let fluents = inputs.chain([&variable]).copied().filter(|axis| axis.index() < self.step.next.len());
        let mut network = self.network(&[variable], &fluents.sorted().dedup().collect_vec(), actions);
        for (conditional, tables) in needed.into_iter().map(|at| &self.conditionals[at]) {
            self.add_factors(&mut network, conditional, tables, &[], nature);
        }
        network
    }

    fn network(&self, source: &[Axis], target: &[Axis], actions: Vec<u32>) -> TensorNetwork {
        let (source, target): (Strides, Strides) = (self.domains.strides(source), self.domains.strides(target));
        TensorNetwork { domains: self.domains.clone(), source, target, factors: IdVec::default(), actions }
    }

    /// The conditionals that these variables depend on, in topological order.
    fn ancestors(&self, variables: impl IntoIterator<Item = Axis>) -> Vec<usize> {
        let roots = variables.into_iter().filter_map(|axis| Some(self.producers[axis]? as u32));
        reachable(&self.reads, roots).into_iter().positions(|is_ancestor| is_ancestor).collect()
    }

    /// Adds the factor of a conditional. If nature picks some next fluents from a set, that factor outputs the set in
    /// their place, and a second factor takes the minimum over each set.
    fn add_factors(
        &self,
        network: &mut TensorNetwork,
        conditional: &Conditional,
        tables: &Arc<ActionTables>,
        reward_terms: &[RewardTerm],
        nature: Nature,
    ) {
        let outputs = (0..conditional.outputs.len()).collect_vec();
        let (mut picked, drawn) =
            if conditional.is_set_valued() { (outputs, Vec::new()) } else { (Vec::new(), outputs) };
        picked.retain(|&at| network.source.iter().any(|&(axis, _)| axis == conditional.outputs[at]));

        let rewards = rewards_of_tuples(conditional, reward_terms);
        let mut minima = SetMinima::default();
        let (mut outcomes, mut least_rewards) = (Csr::default(), Vec::new());
        for set in conditional.sets.iter() {
            let value = |tuple: u32, at: usize| conditional.tuples[tuple as usize][at];
            let least = set.iter().map(|&tuple| rewards[tuple as usize]).reduce(f64::min).unwrap_or(0.0);
            let member =
                |&tuple: &u32| (picked.iter().map(|&at| value(tuple, at)).collect(), rewards[tuple as usize] - least);
            let number = (!picked.is_empty()).then(|| minima.number(set.iter().map(member), picked.len()));
            outcomes.push(drawn.iter().map(|&at| set.first().map_or(0, |&tuple| value(tuple, at))).chain(number));
            least_rewards.push(least);
        }
        let axes = |positions: &[usize]| positions.iter().map(|&at| conditional.outputs[at]).collect_vec();
        let mut outputs = axes(&drawn);
        if !picked.is_empty() {
            let sets = network.domains.0.push(minima.sets.len());
            network.factors.push(minima.factor(axes(&picked), sets));
            outputs.push(sets);
        }
        let row = |terms: Vec<(u32, f64)>| match terms[..] {
            // The row that names the ambiguity set of a wide interval.
            [(set, _)] if set as usize >= least_rewards.len() => {
                FactorRow { reward: (set as usize - least_rewards.len()) as f64, terms: Vec::new() }
            }
            _ => {
                let rewards = terms.iter().map(|&(set, mass)| DoubleDouble::from(mass * least_rewards[set as usize]));
                FactorRow { reward: rewards.sum::<DoubleDouble>().to_f64(), terms }
            }
        };
        // Only signs count for `Possible`, and no product of ones underflows.
        let weigh = |(set, mass): (u32, f64)| (set, if nature == Nature::Possible { 1.0 } else { mass });
        let rows = conditional.rows().map(|terms| row(terms.map(weigh).collect())).collect();
        let weigh_set = |set: &Arc<AmbiguitySet>| match nature {
            Nature::Possible => Arc::new(AmbiguitySet::simplex(set.high.iter().map(|&high| high > 0.0))),
            _ => set.clone(),
        };
        let sorted = conditional.sorted.iter().map(weigh_set).collect();
        network.factors.push(Factor {
            reduction: Reduction::Expectation,
            outputs,
            outcomes,
            rows,
            tables: tables.clone(),
            sorted,
            roundings: conditional.roundings,
        });
    }
}

/// The factor by which values are multiplied so that nature minimises them.
pub fn sign(nature: Nature) -> f64 {
    if nature == Nature::Best { -1.0 } else { 1.0 }
}

fn rewards_of_tuples(conditional: &Conditional, reward_terms: &[RewardTerm]) -> Vec<f64> {
    let mut rewards = vec![DoubleDouble::ZERO; conditional.tuples.len()];
    for term in reward_terms {
        if let Some(at) = conditional.outputs.iter().position(|&output| output == term.variable) {
            rewards
                .iter_mut()
                .zip(conditional.tuples.iter())
                .for_each(|(reward, tuple)| *reward += term.values[tuple[at] as usize]);
        }
    }
    rewards.into_iter().map(DoubleDouble::to_f64).collect()
}

/// The distinct sets of one conditional, as far as nature cares: each member is some next fluents' values and a reward.
#[derive(Default)]
struct SetMinima {
    outcomes: Interner<Vec<u32>>,
    /// Outcomes in ascending order, each with the bits of its least reward.
    sets: Interner<Vec<(u32, u64)>>,
}

impl SetMinima {
    /// The empty set has no mass in any row, and is given the outcome of `width` zeros.
    fn number(&mut self, members: impl Iterator<Item = (Vec<u32>, f64)>, width: usize) -> u32 {
        let members = members.pad_using(1, |_| (vec![0; width], 0.0));
        let mut members = members.map(|(values, reward)| (intern(&mut self.outcomes, values), reward)).collect_vec();
        members.sort_by(|a, b| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)));
        members.dedup_by_key(|member| member.0);
        intern(&mut self.sets, members.into_iter().map(|(outcome, reward)| (outcome, reward.to_bits())).collect())
    }

    fn factor(self, outputs: Vec<Axis>, sets: Axis) -> Factor {
        let mut outcomes = Csr::default();
        self.outcomes.into_iter().for_each(|values| outcomes.push(values));
        let table = ContextTable { inputs: vec![sets], vertices: vec![(0..self.sets.len() as u32).collect()] };
        let term = |&(outcome, bits): &(u32, u64)| (outcome, f64::from_bits(bits));
        let rows = self
            .sets
            .iter()
            .map(|set| FactorRow { reward: f64::INFINITY, terms: set.iter().map(term).collect() })
            .collect();
        let tables = Arc::new(ActionTables { classes: Vec::new(), tables: vec![table] });
        Factor { reduction: Reduction::Minimum, outputs, outcomes, rows, tables, sorted: Vec::new(), roundings: 1 }
    }
}
