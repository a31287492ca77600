//! The backup of one objective: contract the values, add the rewards, and take the best action on the mask.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, PoisonError};

use super::anderson::Anderson;
use super::error::ErrorBound;
use super::factoring::{Factoring, sign};
use super::kernel::{self, greatest};
use super::rewards::ExpectedRewards;
use super::schedule::ResultBlock;
use super::walk::{Contractor, WalkOptions};
use super::{Factored, UNSOLVED};
use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::model::{LARGE_AMOUNT, RewardTerm, extents};
use crate::plan::backup::{Backup, BellmanOperator, Nature, PASS_OVERHEAD, RewardModel};
use crate::plan::iteration::magnitude;
use crate::plan::mask::ActionMask;

/// The value of an action that is not on the mask.
const MASKED: f64 = f64::NEG_INFINITY;

pub struct FactoredBackup<'a> {
    prepared: Prepared<'a>,
    /// What is contracted, by dense index: the discounted values, with the sign that makes nature minimise.
    /// If the sum ends at a violation, as many zeros follow, for the steps that violate the norm.
    input: Vec<f64>,
    /// The best result of each dense state in the latest sweep.
    maxima: Vec<f64>,
    anderson: Option<Anderson>,
}

struct Prepared<'a> {
    model: &'a Factored,
    budget: &'a Budget,
    operator: BellmanOperator,
    contractor: Contractor,
    rewards: ExpectedRewards,
    /// The number of factors that have several vertices.
    intervals: f64,
    error: ErrorBound,
}

impl<'a> FactoredBackup<'a> {
    pub fn new(
        model: &'a Factored,
        factoring: &Factoring,
        operator: &BellmanOperator,
        budget: &'a Budget,
    ) -> Result<FactoredBackup<'a>> {
        let reward_terms = factoring.reward_terms(&operator.rewards);
        let mut backup = FactoredBackup::of_terms(model, factoring, reward_terms.clone(), operator, budget)?;
        // The tables also hold contexts that never occur, so what can really cancel may be far less.
        let cancelled = &mut backup.prepared.error.cancelled;
        if *cancelled > LARGE_AMOUNT {
            let most = |sign| FactoredBackup::most_expected(model, factoring, &reward_terms, sign, budget);
            *cancelled = cancelled.min(most(1.0)?.min(most(-1.0)?) + operator.rewards.constant.abs());
        }
        Ok(backup)
    }

    /// The greatest expected gain of one step if `sign` is 1, or the greatest expected loss if it is -1.
    fn most_expected(
        model: &Factored,
        factoring: &Factoring,
        reward_terms: &[RewardTerm],
        sign: f64,
        budget: &Budget,
    ) -> Result<f64> {
        let part = |term: &RewardTerm| RewardTerm {
            variable: term.variable,
            values: term.floats().map(|amount| (sign * amount).max(0.0).into()).collect(),
        };
        let operator = BellmanOperator::new(RewardModel::constant(0.0), Nature::Best, 1.0);
        let mut backup =
            FactoredBackup::of_terms(model, factoring, reward_terms.iter().map(part).collect(), &operator, budget)?;
        let (zeros, mut expected) = (vec![0.0; model.solved.len()], vec![0.0; model.solved.len()]);
        let error = backup.sweep(&zeros, ActionMask::Available, 0.0, &mut expected)?;
        Ok(expected.into_iter().fold(0.0, greatest) + error)
    }

    /// The backup in which these reward terms take the place of the operator's rewards, but for their constant.
    fn of_terms(
        model: &'a Factored,
        factoring: &Factoring,
        reward_terms: Vec<RewardTerm>,
        operator: &BellmanOperator,
        budget: &'a Budget,
    ) -> Result<FactoredBackup<'a>> {
        let states = model.numbers.len();
        let constant = operator.rewards.constant;
        let [gains, losses] = extents(reward_terms.iter().map(RewardTerm::floats));
        let extents = [gains + constant.max(0.0), losses - constant.min(0.0)];
        let (network, outside) = factoring.backup(reward_terms, operator.nature, operator.until, model.usable.clone());
        let contractor = Contractor::new(&network, factoring.tuning, budget)?;
        let rewards = ExpectedRewards::new(factoring, &outside, operator.nature, &model.usable, budget)?;
        let intervals = network.intervals() as f64;
        let error = ErrorBound::new(&factoring.step, &network, &rewards, extents);
        let prepared = Prepared { model, budget, operator: operator.clone(), contractor, rewards, intervals, error };
        // Without a discount, the search for endless loops relies on values that rise from below.
        let never_ends = model.terminal.is_none() && operator.until.is_none();
        let anderson = (operator.discount < 1.0).then(|| Anderson::new(never_ends, operator.discount));
        let input = vec![0.0; if operator.until.is_some() { 2 * states } else { states }];
        Ok(FactoredBackup { prepared, input, maxima: vec![MASKED; states], anderson })
    }

    /// Fills `input`, and gives the options for contracting it.
    fn load(&mut self, values: &[f64], slack: f64) -> WalkOptions<'a> {
        let Prepared { model, operator, intervals, .. } = &self.prepared;
        let scale = sign(operator.nature) * operator.discount;
        for (index, (entry, &number)) in self.input.iter_mut().zip(&model.numbers).enumerate() {
            // No solved state leads to an unsolved one, so any finite value is right there. Its own last backup keeps
            // monotone values monotone, which saves a search over vertices.
            let stand_in =
                || Some(self.maxima[index] + self.prepared.rewards.by_state[index]).filter(|value| value.abs() < 1e100);
            *entry = scale * if number == UNSOLVED { stand_in().unwrap_or(0.0) } else { values[number as usize] };
        }
        self.prepared.budget.count_work(PASS_OVERHEAD + self.input.len());
        WalkOptions::new(self.prepared.budget, slack / intervals.max(1.0))
    }
}

impl Backup for FactoredBackup<'_> {
    fn sweep(&mut self, values: &[f64], mask: ActionMask, slack: f64, backed_up: &mut [f64]) -> Result<f64> {
        let options = self.load(values, slack);
        let prepared = &self.prepared;
        self.maxima.fill(MASKED);
        let maxima = Mutex::new(&mut self.maxima[..]);
        prepared.contractor.run_in_parallel(&self.input, &options, &|task| {
            let mut best =
                RunningMaximum { prepared, mask, all: &maxima, block: None, maxima: Vec::new(), values: Vec::new() };
            task(&mut |leaf, base, results| best.offer(leaf, base, results))?;
            best.flush();
            Ok(())
        })?;
        for (value, index) in backed_up.iter_mut().zip(prepared.model.solved.iter().map(|&index| index as usize)) {
            *value = if prepared.model.ends_at(index) { 0.0 } else { prepared.complete(index, self.maxima[index]) };
        }
        if let Some(anderson) = &mut self.anderson {
            anderson.observe(values, backed_up);
        }
        let finite = backed_up.iter().filter(|&&value| value != MASKED);
        Ok(prepared.error(finite.fold(0.0, |size, value| greatest(value.abs(), size)), values, &options))
    }

    fn action_values(
        &mut self,
        values: &[f64],
        mask: ActionMask,
        slack: f64,
        visit: &mut dyn FnMut(usize, u32, f64),
    ) -> Result<f64> {
        let options = self.load(values, slack);
        let (prepared, model, mut block, mut size) = (&self.prepared, self.prepared.model, Vec::new(), 0.0);
        prepared.contractor.run(&self.input, &options, &mut |leaf, base, results| {
            for &action in &leaf.actions {
                prepared.action_values(action, mask, leaf, base, results, &mut block);
                for (index, &value) in leaf.states.iter().map(|&state| base + state as usize).zip(&block) {
                    if value != MASKED && model.numbers[index] != UNSOLVED && !model.ends_at(index) {
                        let value = prepared.complete(index, value);
                        size = greatest(value.abs(), size);
                        visit(model.numbers[index] as usize, action, value);
                    }
                }
            }
        })?;
        Ok(prepared.error(size, values, &options))
    }

    fn accelerate(&mut self, values: &mut [f64], _: ActionMask, change: f64, _: f64) -> Result<()> {
        if let Some(anderson) = &mut self.anderson {
            anderson.extrapolate(values, change);
        }
        Ok(())
    }
}

impl Prepared<'_> {
    /// Fills `values` with an action's value in each state of a block, but for the reward of the state alone.
    fn action_values(
        &self,
        action: u32,
        mask: ActionMask,
        leaf: &ResultBlock,
        base: usize,
        results: &[f64],
        values: &mut Vec<f64>,
    ) {
        let (sign, reward) = (sign(self.operator.nature), self.rewards.by_action[action as usize]);
        values.clear();
        values.extend(results.iter().map(|result| sign * result + reward));
        let indices = || leaf.states.iter().map(|&state| base + state as usize);
        for table in self.rewards.by_both.iter().map(|rewards| rewards.of(action)) {
            values.iter_mut().zip(indices()).for_each(|(value, index)| *value += table[index]);
        }
        let available = self.model.availability(action);
        if available.is_some() || !matches!(mask, ActionMask::Available) {
            for (value, index) in values.iter_mut().zip(indices()) {
                let number = self.model.numbers[index];
                let is_offered = number == UNSOLVED || mask.allows(number as usize, action);
                if !is_offered || available.is_some_and(|available| !available[index]) {
                    *value = MASKED;
                }
            }
        }
    }

    /// Adds what does not depend on the action.
    fn complete(&self, index: usize, value: f64) -> f64 {
        let value = value + self.rewards.by_state[index] + self.operator.rewards.constant;
        if self.operator.nature == Nature::Possible && value != MASKED { value.max(-1.0) } else { value }
    }

    /// A bound on the error of results of at most this size: rounding, and what the search over vertices left open.
    fn error(&self, size: f64, values: &[f64], options: &WalkOptions) -> f64 {
        let open = if options.tolerated.load(Relaxed) { options.tolerance * self.intervals } else { 0.0 };
        open + self.error.of(size, magnitude(values))
    }
}

/// One thread's maximum over actions. Consecutive leaves often cover the same block of states, so it is taken
/// in the leaves' own order, and scattered only when the block changes.
struct RunningMaximum<'a, 'b> {
    prepared: &'a Prepared<'a>,
    mask: ActionMask<'a>,
    all: &'a Mutex<&'b mut [f64]>,
    block: Option<(&'a Arc<[u32]>, usize)>,
    maxima: Vec<f64>,
    values: Vec<f64>,
}

impl<'a> RunningMaximum<'a, '_> {
    fn offer(&mut self, leaf: &'a ResultBlock, base: usize, results: &[f64]) {
        let Prepared { model, rewards, operator, .. } = self.prepared;
        if !self.block.is_some_and(|(states, other)| other == base && Arc::ptr_eq(states, &leaf.states)) {
            self.flush();
            self.block = Some((&leaf.states, base));
            self.maxima.resize(results.len(), MASKED);
        }
        let is_plain = rewards.by_both.is_empty() && matches!(self.mask, ActionMask::Available);
        for &action in &leaf.actions {
            if is_plain && model.availability(action).is_none() {
                kernel::raise(&mut self.maxima, results, sign(operator.nature), rewards.by_action[action as usize]);
            } else {
                self.prepared.action_values(action, self.mask, leaf, base, results, &mut self.values);
                kernel::raise(&mut self.maxima, &self.values, 1.0, 0.0);
            }
        }
    }

    fn flush(&mut self) {
        let Some((states, base)) = self.block.take() else { return };
        let all = &mut self.all.lock().unwrap_or_else(PoisonError::into_inner)[base..];
        for (&state, maximum) in states.iter().zip(self.maxima.drain(..)) {
            all[state as usize] = greatest(all[state as usize], maximum);
        }
    }
}
