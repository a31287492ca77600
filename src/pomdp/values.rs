//! The value of a controller in each pair of a node and a state.
//!
//! A search that is stopped early leaves ten thousand nodes, and few of them on or after a cycle. Only those become
//! [`Rows`], which `plan` values. Each other node needs just one backup, once the nodes after it have their values.

use std::collections::VecDeque;

use super::pairs::Pairs;
use super::rounding::BackupError;
use crate::base::budget::Budget;
use crate::base::enclosure::Enclosure;
use crate::base::error::{Error, Result};
use crate::base::graph::{Components, Csr, reachable};
use crate::base::id::Id;
use crate::model::{LabelId, Outcome, Rows, RowsBuilder, StateId};
use crate::plan::backup::{Nature, RewardModel};
use crate::plan::mask::StagedMask;
use crate::plan::objective::Accumulation;
use crate::plan::problem::{Failure, Keep, Problem};
use crate::policy::Memory;

/// What to add up over a run.
#[derive(Clone, Copy)]
pub struct Valuation<'a> {
    pub rewards: &'a RewardModel,
    /// A run that violates one of these norms is worth -∞.
    pub forbidden: &'a [usize],
    pub accumulation: Accumulation,
    pub epsilon: f64,
}

/// A pair is worth -∞ if a run from it can get stuck, violate a forbidden norm, or under a total reward never end.
pub struct PairValues<'a> {
    pairs: &'a Pairs<'a>,
    valuation: Valuation<'a>,
    error: BackupError,
    /// For each pair, its value and a bound on the error.
    values: Vec<(f64, f64)>,
    /// Why the error is larger than was asked, if `plan` says so.
    pub stopped: Option<Error>,
}

impl<'a> PairValues<'a> {
    pub fn new(pairs: &'a Pairs, valuation: Valuation<'a>, budget: &Budget) -> Result<Self> {
        let terms = pairs.pomdp.longest_row().max(pairs.pomdp.start.len()) + valuation.rewards.violations.len();
        let (error, values) = (BackupError::new(pairs.pomdp, terms), vec![(0.0, 0.0); pairs.list.len()]);
        let mut values = PairValues { pairs, valuation, error, values, stopped: None };

        let mut graph = Csr::default();
        pairs.controller.nodes.iter().for_each(|node| graph.push(node.next.iter().map(|(_, next)| next.0)));
        let Components { of, members } = Components::new(&graph);
        let is_on_cycle = |&node: &u32| graph[node as usize].iter().any(|&to| of[to as usize] == of[node as usize]);
        let is_cyclic = reachable(&graph, (0..graph.len() as u32).filter(is_on_cycle));
        // Under a horizon a pair has a value for each number of steps left, so one backup is not enough.
        let is_acyclic = |node: &Memory| !is_cyclic[node.index()] && valuation.accumulation.horizon().is_none();
        let group = |pair: usize| pairs.list[pair].0.filter(is_acyclic).map_or(0, |node| 1 + of[node.index()]);
        let groups = Csr::group(1 + members.len(), (0..pairs.list.len()).map(|pair| (group(pair), pair)));

        values.solve(&groups[0], budget)?;
        for (done, group) in groups.iter().enumerate().skip(1) {
            // A limit that stopped `plan` has used up the budget, and its bounds are still worth passing on.
            if values.stopped.is_none() {
                budget.check()?;
            }
            budget.progress(|| format!("evaluating the controller: node {done} of {}", groups.len()));
            group.iter().for_each(|&pair| values.values[pair] = values.backup(pair));
        }
        Ok(values)
    }

    /// The value of a node at a belief, each of whose states is terminal or makes a pair with it.
    pub fn at(&self, node: Memory, belief: &[(StateId, f64)]) -> f64 {
        self.mean(node, belief, |value, _| value) + 0.0
    }

    /// The value of a node at the start, unless it is -∞.
    pub fn at_start(&self, node: Memory) -> Option<Enclosure> {
        let start = &self.pairs.pomdp.start;
        let error = self.mean(node, start, |value, error| error + self.error.relative * (value.abs() + error));
        Some(self.at(node, start)).filter(|value| value.is_finite()).map(|value| Enclosure::around(value, error))
    }

    fn mean(&self, node: Memory, belief: &[(StateId, f64)], amount: impl Fn(f64, f64) -> f64) -> f64 {
        let of = |state| self.pairs.find((Some(node), state)).map_or((0.0, 0.0), |pair| self.values[pair]);
        belief.iter().map(|&(state, weight)| weight * amount(of(state).0, of(state).1)).sum()
    }

    fn is_forbidden(&self, label: LabelId) -> bool {
        self.valuation.forbidden.iter().any(|&norm| self.pairs.pomdp.rows.violates(label, norm))
    }

    fn is_fatal(&self, pair: usize) -> bool {
        let labels = |row| &self.pairs.pomdp.rows.row(row).shape.labels;
        self.pairs.row(pair).is_none_or(|row| labels(row).iter().any(|&label| self.is_forbidden(label)))
    }

    /// The value of a pair and its error, from those of the pairs after it.
    fn backup(&self, pair: usize) -> (f64, f64) {
        let (Valuation { rewards, accumulation, .. }, rows) = (self.valuation, &self.pairs.pomdp.rows);
        let (mut value, mut size, mut inherited) = (0.0, 0.0, 0.0);
        self.pairs.successors(pair).for_each(|(probability, Outcome { reward, label, .. }, next)| {
            let (later, error) = self.pairs.find(next).map_or((0.0, 0.0), |next| self.values[next]);
            let mut add = |term: f64| (value, size) = (value + probability * term, size + probability * term.abs());
            add(if rewards.reward { reward } else { 0.0 });
            add(accumulation.discount() * later);
            rewards.violations.iter().filter(|&&(norm, _)| rows.violates(label, norm)).for_each(|&(_, it)| add(it));
            inherited += probability * accumulation.discount() * error;
        });
        // A value of -∞ that met a discount of 0 has become NaN.
        if self.is_fatal(pair) || !value.is_finite() {
            return (f64::NEG_INFINITY, 0.0);
        }
        // Each outcome adds several terms to the sum.
        (value, inherited + (2 + rewards.violations.len()) as f64 * self.error.of(size + inherited))
    }

    /// Values some pairs that lead only to each other.
    fn solve(&mut self, pairs: &[usize], budget: &Budget) -> Result<()> {
        let Valuation { rewards, accumulation, epsilon, .. } = self.valuation;
        let mut rows = self.chain(pairs, |_| true, budget)?;
        let doomed = self.doomed(pairs, &rows);
        // Under a horizon, a run may pass a doomed pair too late to come to harm.
        if accumulation.horizon().is_none() && doomed.contains(&true) {
            rows = self.chain(pairs, |state| !doomed[state], budget)?;
        }
        let problem = Problem { mdp: &rows, accumulation, epsilon, budget };
        let found = match problem.optimise(rewards.clone(), Nature::Worst, StagedMask::AVAILABLE, Keep::Nothing) {
            Ok(found) => found,
            Err(Failure::Error(error)) => return Err(error),
            Err(_) => unreachable!("every run of the chain ends"),
        };
        for (&pair, value, is_doomed) in itertools::izip!(pairs, found.values, doomed) {
            self.values[pair] = if is_doomed { (f64::NEG_INFINITY, 0.0) } else { (value, found.error) };
        }
        self.stopped = found.stopped;
        Ok(())
    }

    /// The chain over some pairs, in their order, and then one state in which runs end if any does.
    fn chain(&self, pairs: &[usize], has_row: impl Fn(usize) -> bool, budget: &Budget) -> Result<Rows> {
        let (model, end) = (&self.pairs.pomdp.rows, StateId::new(pairs.len()));
        let mut states = vec![end; self.pairs.list.len()];
        pairs.iter().enumerate().for_each(|(state, &pair)| states[pair] = StateId::new(state));
        let (mut builder, mut next, mut can_end) = (RowsBuilder::over(model), Vec::new(), pairs.is_empty());
        for (state, &pair) in pairs.iter().enumerate() {
            budget.check()?;
            if let Some(row) = self.pairs.row(pair).filter(|_| has_row(state)) {
                let state_of = |pair| self.pairs.find(pair).map_or(end, |pair| states[pair]);
                self.pairs.successors(pair).for_each(|(_, _, pair)| next.push(state_of(pair)));
                can_end |= next.contains(&end);
                builder.copy_row(model, row, next.drain(..))?;
            }
            builder.end_state();
        }
        if can_end {
            builder.end_state();
        }
        Ok(builder.finish())
    }

    /// Marks the states of a chain over `pairs` that are worth -∞.
    fn doomed(&self, pairs: &[usize], rows: &Rows) -> Vec<bool> {
        let mut doomed: Vec<bool> = pairs.iter().map(|&pair| self.is_fatal(pair)).collect();
        let accumulation = self.valuation.accumulation;
        if !accumulation.is_total() && !doomed.contains(&true) {
            return doomed;
        }
        let edges = |from: StateId| rows.of(from).flat_map(|row| row.next).map(move |to| (to.0, from.0));
        let predecessors = Csr::group(pairs.len() + 1, rows.state_ids().flat_map(edges));
        if accumulation.is_total() {
            let can_end = reachable(&predecessors, [pairs.len() as u32]);
            doomed.iter_mut().zip(can_end).for_each(|(doomed, can_end)| *doomed |= !can_end);
        }
        // Backwards, breadth first, with the number of steps up to and including the fatal one.
        let mut queue: VecDeque<_> = (0..pairs.len()).filter(|&state| doomed[state]).map(|state| (state, 1)).collect();
        while let Some((state, steps)) = queue.pop_front().filter(|&(_, steps)| accumulation.horizon() != Some(steps)) {
            let before = predecessors[state].iter().map(|&before| before as usize);
            queue.extend(before.filter(|&it| !std::mem::replace(&mut doomed[it], true)).map(|it| (it, steps + 1)));
        }
        doomed
    }
}
