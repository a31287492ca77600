//! The value of a controller in each pair of a node and a state.
//!
//! A search that is stopped early leaves ten thousand nodes, and few of them on cycles. So the nodes are valued one
//! strongly connected component at a time, as in topological value iteration. A node on no cycle needs one backup.
//! Any other component becomes [`Rows`], which `plan` values.

use std::collections::VecDeque;

use super::belief::add_up;
use super::pairs::Pairs;
use super::rounding::BackupError;
use crate::base::budget::Budget;
use crate::base::enclosure::Enclosure;
use crate::base::error::{Error, Result};
use crate::base::graph::{Components, Csr, reachable};
use crate::base::id::Id;
use crate::model::{ActionId, LabelId, Outcome, Rounding, Rows, RowsBuilder, Shape, StateId};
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
    /// For each pair of the component that is being solved, its state there.
    states: Vec<Option<StateId>>,
    /// The limit that stopped `plan` early, if one did.
    pub stopped: Option<Error>,
}

/// The expectation over one step from a pair.
struct PairBackup {
    value: f64,
    /// The expected absolute value of its terms.
    size: f64,
    /// The expected and the greatest error of the values after the step.
    mean_error: f64,
    most_error: f64,
}

impl<'a> PairValues<'a> {
    pub fn new(pairs: &'a Pairs, valuation: Valuation<'a>, budget: &Budget) -> Result<Self> {
        // Each outcome adds its reward, its violations and the value after it.
        let terms = (2 + valuation.rewards.violations.len()) * pairs.pomdp.longest_row().max(pairs.pomdp.start.len());
        let (error, count) = (BackupError::new(pairs.pomdp, terms), pairs.list.len());
        let (values, states) = (vec![(0.0, 0.0); count], vec![None; count]);
        let mut values = PairValues { pairs, valuation, error, values, states, stopped: None };
        // Under a horizon a pair has a value for each number of steps left, so the components are not independent.
        if valuation.accumulation.horizon().is_some() {
            return values.solve(&Vec::from_iter(0..count), valuation.epsilon, budget).map(|()| values);
        }

        let mut graph = Csr::default();
        pairs.controller.nodes.iter().for_each(|node| graph.push(node.next.iter().map(|(_, next)| next.0)));
        let Components { of, members } = Components::new(&graph);
        // The pairs without a node lead nowhere, and come first.
        let group = |pair: usize| pairs.list[pair].0.map_or(0, |node| 1 + of[node.index()]);
        let groups = Csr::group(1 + members.len(), (0..count).map(|pair| (group(pair), pair)));
        let has_cycle = |group: &[usize]| {
            let node = group.first().and_then(|&pair| pairs.list[pair].0);
            node.is_some_and(|node| graph[node.index()].iter().any(|&to| of[to as usize] == of[node.index()]))
        };
        // A run can pass through every component, and collects the error of each.
        let epsilon = valuation.epsilon / groups.iter().filter(|group| has_cycle(group)).count() as f64;
        for (done, group) in groups.iter().enumerate() {
            // A limit that stopped `plan` has used up the budget, and its bounds are still worth passing on.
            if values.stopped.is_none() {
                budget.check()?;
            }
            budget.progress(|| format!("evaluating the controller: part {done} of {}", groups.len()));
            // A policy graph has a self-loop for each observation that cannot occur, and mostly no pair takes it.
            let stays = |&pair: &usize| {
                let is_inside = |node: Memory| 1 + of[node.index()] as usize == done;
                pairs.successors(pair).any(|(_, _, (node, _))| node.is_some_and(is_inside))
            };
            if has_cycle(group) && group.iter().any(stays) {
                values.solve(group, epsilon, budget)?;
                continue;
            }
            for &pair in group {
                let PairBackup { value, size, mean_error, .. } = values.backup(pair);
                values.values[pair] = (value, mean_error + error.of(size + mean_error));
            }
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

    /// A pair that has no value yet counts as 0.
    fn backup(&self, pair: usize) -> PairBackup {
        let (Valuation { rewards, accumulation, .. }, rows) = (self.valuation, &self.pairs.pomdp.rows);
        let (mut value, mut size, mut mean_error, mut most_error) = (0.0, 0.0, 0.0, 0.0f64);
        self.pairs.successors(pair).for_each(|(probability, Outcome { reward, label, .. }, next)| {
            let (later, error) = self.pairs.find(next).map_or((0.0, 0.0), |next| self.values[next]);
            let mut add = |term: f64| (value, size) = (value + probability * term, size + probability * term.abs());
            add(if rewards.reward { reward } else { 0.0 });
            add(accumulation.discount() * later);
            rewards.violations.iter().filter(|&&(norm, _)| rows.violates(label, norm)).for_each(|&(_, it)| add(it));
            mean_error += probability * accumulation.discount() * error;
            most_error = most_error.max(error);
        });
        // A value of -∞ that met a discount of 0 has become NaN.
        if self.is_fatal(pair) || !value.is_finite() {
            return PairBackup { value: f64::NEG_INFINITY, size: 0.0, mean_error: 0.0, most_error: 0.0 };
        }
        PairBackup { value, size, mean_error, most_error }
    }

    /// Values some pairs, once all the others that they lead to have their values.
    fn solve(&mut self, pairs: &[usize], epsilon: f64, budget: &Budget) -> Result<()> {
        pairs.iter().enumerate().for_each(|(state, &pair)| self.states[pair] = Some(StateId::new(state)));
        let backups: Vec<PairBackup> = pairs.iter().map(|&pair| self.backup(pair)).collect();
        let fatal: Vec<bool> = backups.iter().map(|backup| backup.value.is_infinite()).collect();
        let mut rows = self.chain(pairs, &backups, &fatal, budget)?;
        let (doomed, accumulation) = (self.doomed(&rows, fatal.clone()), self.valuation.accumulation);
        // Under a horizon, a run may pass a doomed pair too late to come to harm.
        if accumulation.horizon().is_none() && doomed != fatal {
            rows = self.chain(pairs, &backups, &doomed, budget)?;
        }
        let problem = Problem { mdp: &rows, accumulation, epsilon, budget };
        let found = match problem.optimise(RewardModel::REWARD, Nature::Worst, StagedMask::AVAILABLE, Keep::Nothing) {
            Ok(found) => found,
            Err(Failure::Error(error)) => return Err(error),
            Err(_) => unreachable!("every run of the chain ends"),
        };
        // A run leaves the pairs only once, so it inherits the error of only one other.
        let inherited = backups.iter().map(|backup| backup.most_error).fold(0.0, f64::max);
        let error = self.error.raised(found.error + inherited, 0.0);
        for (&pair, value, is_doomed) in itertools::izip!(pairs, found.values, doomed) {
            self.values[pair] = if is_doomed { (f64::NEG_INFINITY, 0.0) } else { (value, error) };
            self.states[pair] = None;
        }
        self.stopped = found.stopped.and_then(|_| budget.check().err());
        Ok(())
    }

    /// The chain over some pairs, in their order. A step that leaves them leads to one more state, which is terminal,
    /// and its reward holds the value of all that follows.
    fn chain(&self, pairs: &[usize], backups: &[PairBackup], is_cut: &[bool], budget: &Budget) -> Result<Rows> {
        let (mut builder, end) = (RowsBuilder::new(1, Vec::new()), StateId::new(pairs.len()));
        let (mut row, mut can_end, mut cancelled) = (Vec::new(), pairs.is_empty(), 0.0f64);
        for (&pair, backup, &is_cut) in itertools::izip!(pairs, backups, is_cut) {
            budget.check()?;
            if !is_cut {
                let mut leaving = 0.0;
                self.pairs.successors(pair).for_each(|(mass, _, next)| {
                    match self.pairs.find(next).and_then(|next| self.states[next]) {
                        Some(next) => row.push((next, mass)),
                        None => leaving += mass,
                    }
                });
                add_up(&mut row);
                row.extend((leaving > 0.0).then_some((end, leaving)));
                (can_end, cancelled) = (can_end || leaving > 0.0, cancelled.max(backup.size - backup.value.abs()));
                let shape =
                    builder.push_shape(Shape::of_outcomes(row.iter().map(|&(_, mass)| (mass, 0.0, LabelId(0)))));
                builder.push_row(ActionId(0), backup.value, shape, row.drain(..).map(|(next, _)| next))?;
            }
            builder.end_state();
        }
        if can_end {
            builder.end_state();
        }
        let (relative, model) = (self.error.relative, self.pairs.pomdp.rows.rounding());
        let absolute_reward = self.error.of(cancelled);
        builder.add_rounding(Rounding { mass: relative, relative_reward: relative, absolute_reward, ..model });
        Ok(builder.finish())
    }

    /// Marks the states of a chain that are worth -∞, given those whose own step is fatal.
    fn doomed(&self, rows: &Rows, mut doomed: Vec<bool>) -> Vec<bool> {
        let (accumulation, count) = (self.valuation.accumulation, doomed.len());
        if !accumulation.is_total() && !doomed.contains(&true) {
            return doomed;
        }
        let edges = |from: StateId| rows.of(from).flat_map(|row| row.next).map(move |to| (to.0, from.0));
        let predecessors = Csr::group(count + 1, rows.state_ids().flat_map(edges));
        if accumulation.is_total() {
            let can_end = reachable(&predecessors, [count as u32]);
            doomed.iter_mut().zip(can_end).for_each(|(doomed, can_end)| *doomed |= !can_end);
        }
        // Backwards, breadth first, with the number of steps up to and including the fatal one.
        let mut queue: VecDeque<_> = (0..count).filter(|&state| doomed[state]).map(|state| (state, 1)).collect();
        while let Some((state, steps)) = queue.pop_front().filter(|&(_, steps)| accumulation.horizon() != Some(steps)) {
            let before = predecessors[state].iter().map(|&before| before as usize);
            queue.extend(before.filter(|&it| !std::mem::replace(&mut doomed[it], true)).map(|it| (it, steps + 1)));
        }
        doomed
    }
}
