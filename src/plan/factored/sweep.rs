//! The backup of one objective: contract the values, add the gains, and take the best action on the mask.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, PoisonError};

use super::anderson::Anderson;
use super::factoring::{Factoring, sign};
use super::gains::Gains;
use super::kernel::{self, greatest};
use super::network::{Network, Semiring};
use super::schedule::Leaf;
use super::walk::{Contractor, Terms};
use super::{Factored, UNSOLVED};
use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::model::{LARGE_AMOUNT, Reading, SMALLEST_MASS, Step, extents, relative_error};
use crate::plan::backup::{Backup, BellmanOperator, Nature, RewardModel};
use crate::plan::iteration::magnitude;
use crate::plan::mask::ActionMask;

/// The value of an action that is not on the mask.
const BARRED: f64 = f64::NEG_INFINITY;

pub struct Sweeper<'a> {
    prepared: Prepared<'a>,
    /// What is contracted, by dense index: the discounted values, with the sign that makes nature minimise.
    /// If the sum ends at a violation, as many zeros follow, for the steps that violate the norm.
    input: Vec<f64>,
    /// The best result of each dense state in the latest sweep.
    peaks: Vec<f64>,
    anderson: Option<Anderson>,
}

struct Prepared<'a> {
    model: &'a Factored,
    budget: &'a Budget,
    operator: BellmanOperator,
    contractor: Contractor,
    gains: Gains,
    /// The number of factors that have several vertices.
    intervals: f64,
    error: ErrorBound,
}

/// What rounding can do to a result, in the model and in a backup.
struct ErrorBound {
    /// The error of a result, relative to the sum of the sizes of its terms.
    relative: f64,
    absolute: f64,
    /// The most that the expected gains and losses of one step can cancel.
    cancelled: f64,
    /// How often the size of the values counts among the sizes of the terms.
    values: f64,
}

impl ErrorBound {
    fn new(step: &Step, network: &Network, gains: &Gains, [gain, loss]: [f64; 2], intervals: f64) -> ErrorBound {
        // A value is rounded with the discount and by it, and an amount twice before it is used. Three sums then put
        // the parts of a result together.
        let roundings = 2 + (network.roundings() + gains.by_both.len()).max(gains.roundings) + 3;
        let underflow = if network.underflows() || gains.underflows { SMALLEST_MASS * (gain + loss) } else { 0.0 };
        // A minimum splits a reward into the least of its set and the excess, which is at most twice the size of the
        // values where nature takes it. Each of the two parts can be that much larger.
        let has_minima = network.factors.iter().any(|factor| factor.semiring == Semiring::Minimum);
        ErrorBound {
            relative: relative_error(roundings) + intervals * kernel::NOISE,
            absolute: step.rounding().absolute_reward + underflow,
            cancelled: gain.min(loss),
            values: if has_minima { 6.0 } else { 2.0 },
        }
    }

    /// The bound for results of at most this size. The terms of each add up, in absolute value, to no more than the
    /// result and twice what cancels, so a huge penalty on an action that is never taken costs no accuracy.
    fn of(&self, size: f64, values: &[f64]) -> f64 {
        self.absolute + self.relative * (size + self.values * magnitude(values) + 2.0 * self.cancelled)
    }
}

impl<'a> Sweeper<'a> {
    pub fn new(
        model: &'a Factored,
        factoring: &Factoring,
        operator: &BellmanOperator,
        budget: &'a Budget,
    ) -> Result<Sweeper<'a>> {
        let readings = factoring.readings(&operator.rewards);
        let mut sweeper = Sweeper::of_readings(model, factoring, readings.clone(), operator, budget)?;
        // The tables also hold contexts that never occur, so what can really cancel may be far less.
        let cancelled = &mut sweeper.prepared.error.cancelled;
        if *cancelled > LARGE_AMOUNT {
            let most = |sign| Sweeper::most_expected(model, factoring, &readings, sign, budget);
            *cancelled = cancelled.min(most(1.0)?.min(most(-1.0)?) + operator.rewards.constant.abs());
        }
        Ok(sweeper)
    }

    /// The most that those amounts of some readings that have one sign are expected to add up to in a step.
    fn most_expected(
        model: &Factored,
        factoring: &Factoring,
        readings: &[Reading],
        sign: f64,
        budget: &Budget,
    ) -> Result<f64> {
        let part = |reading: &Reading| Reading {
            variable: reading.variable,
            values: reading.floats().map(|amount| (sign * amount).max(0.0).into()).collect(),
        };
        let operator = BellmanOperator::new(RewardModel::constant(0.0), Nature::Best, 1.0);
        let mut sweeper =
            Sweeper::of_readings(model, factoring, readings.iter().map(part).collect(), &operator, budget)?;
        let (zeros, mut expected) = (vec![0.0; model.solved.len()], vec![0.0; model.solved.len()]);
        let error = sweeper.sweep(&zeros, ActionMask::Available, 0.0, &mut expected)?;
        Ok(expected.into_iter().fold(0.0, greatest) + error)
    }

    /// The backup in which these readings take the place of the operator's rewards, but for their constant.
    fn of_readings(
        model: &'a Factored,
        factoring: &Factoring,
        readings: Vec<Reading>,
        operator: &BellmanOperator,
        budget: &'a Budget,
    ) -> Result<Sweeper<'a>> {
        let states = model.numbers.len();
        let constant = operator.rewards.constant;
        let [gain, loss] = extents(readings.iter().map(Reading::floats));
        let extents = [gain + constant.max(0.0), loss - constant.min(0.0)];
        let (network, outside) = factoring.backup(readings, operator.nature, operator.until, model.usable.clone());
        let contractor = Contractor::new(&network, factoring.tuning, budget)?;
        let gains = Gains::new(factoring, &outside, operator.nature, &model.usable, budget)?;
        let intervals = network.factors.iter().filter(|factor| factor.vertices() > 1).count() as f64;
        let error = ErrorBound::new(&factoring.step, &network, &gains, extents, intervals);
        let prepared = Prepared { model, budget, operator: operator.clone(), contractor, gains, intervals, error };
        // Without a discount, the search for endless loops relies on values that rise from below.
        let never_ends = model.terminal.is_none() && operator.until.is_none();
        let anderson = (operator.discount < 1.0).then(|| Anderson::new(never_ends, operator.discount));
        let input = vec![0.0; if operator.until.is_some() { 2 * states } else { states }];
        Ok(Sweeper { prepared, input, peaks: vec![BARRED; states], anderson })
    }

    /// Fills `input`, and gives the terms on which to contract it.
    fn load(&mut self, values: &[f64], slack: f64) -> Terms<'a> {
        let Prepared { model, operator, intervals, .. } = &self.prepared;
        let scale = sign(operator.nature) * operator.discount;
        for (index, (entry, &number)) in self.input.iter_mut().zip(&model.numbers).enumerate() {
            // No solved state leads to the others, so any finite value is right for them. Their own backups are
            // monotone where the rest is, which spares a search over intervals.
            let stand_in =
                || Some(self.peaks[index] + self.prepared.gains.by_state[index]).filter(|value| value.abs() < 1e100);
            *entry = scale * if number == UNSOLVED { stand_in().unwrap_or(0.0) } else { values[number as usize] };
        }
        Terms::new(self.prepared.budget, slack / intervals.max(1.0))
    }
}

impl Backup for Sweeper<'_> {
    fn sweep(&mut self, values: &[f64], mask: ActionMask, slack: f64, backed_up: &mut [f64]) -> Result<f64> {
        let terms = self.load(values, slack);
        let prepared = &self.prepared;
        self.peaks.fill(BARRED);
        let peaks = Mutex::new(&mut self.peaks[..]);
        prepared.contractor.run_in_parallel(&self.input, &terms, &|task| {
            let mut best = Best { prepared, mask, all: &peaks, block: None, peaks: Vec::new(), values: Vec::new() };
            task(&mut |leaf, base, results| best.offer(leaf, base, results))?;
            best.flush();
            Ok(())
        })?;
        for (value, index) in backed_up.iter_mut().zip(prepared.model.solved.iter().map(|&index| index as usize)) {
            *value = if prepared.model.ends_at(index) { 0.0 } else { prepared.complete(index, self.peaks[index]) };
        }
        if let Some(anderson) = &mut self.anderson {
            anderson.observe(values, backed_up);
        }
        let finite = backed_up.iter().filter(|&&value| value != BARRED);
        Ok(prepared.error(finite.fold(0.0, |size, value| greatest(value.abs(), size)), values, &terms))
    }

    fn action_values(
        &mut self,
        values: &[f64],
        mask: ActionMask,
        slack: f64,
        visit: &mut dyn FnMut(usize, u32, f64),
    ) -> Result<f64> {
        let terms = self.load(values, slack);
        let (prepared, model, mut block, mut size) = (&self.prepared, self.prepared.model, Vec::new(), 0.0);
        prepared.contractor.run(&self.input, &terms, &mut |leaf, base, results| {
            for &action in &leaf.actions {
                prepared.action_values(action, mask, leaf, base, results, &mut block);
                for (index, &value) in leaf.states.iter().map(|&state| base + state as usize).zip(&block) {
                    if value != BARRED && model.numbers[index] != UNSOLVED && !model.ends_at(index) {
                        let value = prepared.complete(index, value);
                        size = greatest(value.abs(), size);
                        visit(model.numbers[index] as usize, action, value);
                    }
                }
            }
        })?;
        Ok(prepared.error(size, values, &terms))
    }

    fn accelerate(&mut self, values: &mut [f64], _: ActionMask, change: f64, _: f64) -> Result<()> {
        if let Some(anderson) = &mut self.anderson {
            anderson.extrapolate(values, change);
        }
        Ok(())
    }
}

impl Prepared<'_> {
    /// Fills `values` with an action's value in each state of a block, but for the gain of the state alone.
    fn action_values(
        &self,
        action: u32,
        mask: ActionMask,
        leaf: &Leaf,
        base: usize,
        results: &[f64],
        values: &mut Vec<f64>,
    ) {
        let (sign, gain) = (sign(self.operator.nature), self.gains.by_action[action as usize]);
        values.clear();
        values.extend(results.iter().map(|result| sign * result + gain));
        let indices = || leaf.states.iter().map(|&state| base + state as usize);
        for table in self.gains.by_both.iter().map(|gains| gains.of(action)) {
            values.iter_mut().zip(indices()).for_each(|(value, index)| *value += table[index]);
        }
        let available = self.model.availability(action);
        if available.is_some() || !matches!(mask, ActionMask::Available) {
            for (value, index) in values.iter_mut().zip(indices()) {
                let number = self.model.numbers[index];
                let is_offered = number == UNSOLVED || mask.allows(number as usize, action);
                if !is_offered || available.is_some_and(|available| !available[index]) {
                    *value = BARRED;
                }
            }
        }
    }

    /// Adds what does not depend on the action.
    fn complete(&self, index: usize, value: f64) -> f64 {
        let value = value + self.gains.by_state[index] + self.operator.rewards.constant;
        if self.operator.nature == Nature::Possible && value != BARRED { value.max(-1.0) } else { value }
    }

    /// A bound on the error of results of at most this size.
    fn error(&self, size: f64, values: &[f64], terms: &Terms) -> f64 {
        let open = if terms.tolerated.load(Relaxed) { terms.tolerance * self.intervals } else { 0.0 };
        open + self.error.of(size, values)
    }
}

/// One thread's maximum over actions. Consecutive leaves often cover the same block of states, so it is taken
/// in the leaves' own order, and scattered only when the block changes.
struct Best<'a, 'b> {
    prepared: &'a Prepared<'a>,
    mask: ActionMask<'a>,
    all: &'a Mutex<&'b mut [f64]>,
    block: Option<(&'a Arc<[u32]>, usize)>,
    peaks: Vec<f64>,
    values: Vec<f64>,
}

impl<'a> Best<'a, '_> {
    fn offer(&mut self, leaf: &'a Leaf, base: usize, results: &[f64]) {
        let Prepared { model, gains, operator, .. } = self.prepared;
        if !self.block.is_some_and(|(states, other)| other == base && Arc::ptr_eq(states, &leaf.states)) {
            self.flush();
            self.block = Some((&leaf.states, base));
            self.peaks.resize(results.len(), BARRED);
        }
        let is_plain = gains.by_both.is_empty() && matches!(self.mask, ActionMask::Available);
        for &action in &leaf.actions {
            if is_plain && model.availability(action).is_none() {
                kernel::raise(&mut self.peaks, results, sign(operator.nature), gains.by_action[action as usize]);
            } else {
                self.prepared.action_values(action, self.mask, leaf, base, results, &mut self.values);
                kernel::raise(&mut self.peaks, &self.values, 1.0, 0.0);
            }
        }
    }

    fn flush(&mut self) {
        let Some((states, base)) = self.block.take() else { return };
        let all = &mut self.all.lock().unwrap_or_else(PoisonError::into_inner)[base..];
        for (&state, peak) in states.iter().zip(self.peaks.drain(..)) {
            all[state as usize] = greatest(all[state as usize], peak);
        }
    }
}
