//! Variance-reduced Q-learning (Wainwright, 2019).
//!
//! A goal's rewards are discounted so little that plain Q-learning fails on them: a loop keeps the luckiest estimate
//! of its exit, and then looks better than leaving. So learning runs in epochs of doubling length. The first half of an
//! epoch measures each mean target under frozen values. In the second, an update's target is that mean plus what the
//! sampled successor's value has changed since, which is far less noisy.
//!
//! Say that an action leads to values of 0 or 1 with a mean of 0.5, and that the 1 has since risen to 1.02. Plain targets
//! are 0 or 1.02. These are 0.5 or 0.52, with the same expectation.

use rand::{RngExt, SeedableRng};

use super::environment::Environment;
use super::scheme::Payoffs;
use super::table::{Branch, Phase, QTable};
use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::model::{Extreme, Outcome, StateId, StateTable};
use crate::policy::simulate::Random;
use crate::temporal::automata::Automaton;
use crate::temporal::{Entry, Guesses, Monitor};

/// A run has this many epochs, unless it ends early.
const EPOCHS: u32 = 16;
/// Without a number of episodes, learning ends once there were this many steps for each Q-value.
const STEPS_PER_Q_VALUE: u64 = 200_000;
/// The share of episodes that begin at the start. The others begin at a state of the product that was met before.
const FROM_START: f64 = 0.2;
/// What is left of the learning rate at the end of an epoch.
const FINAL_RATE: f64 = 0.01;

#[derive(Clone, Copy)]
pub struct Schedule {
    pub episode_length: u32,
    pub learning_rate: f64,
    pub exploration: f64,
    pub seed: u64,
}

#[derive(Clone, Copy)]
pub enum Length {
    Episodes(u64),
    /// At most this many steps, and fewer if the product is small.
    Steps(u64),
}

pub struct Learner<'a, E> {
    environment: E,
    pub episodes: u64,
    pub steps: u64,
    table: QTable<'a>,
    schedule: Schedule,
    random: Random,
    starts: Vec<StateId>,
    /// Scratch: what the last step could come to.
    outcomes: Vec<Outcome>,
    branches: Vec<Branch>,
}

impl<'a, E: Environment> Learner<'a, E> {
    pub fn new(
        environment: E,
        starts: Vec<StateId>,
        monitor: &'a Monitor,
        payoffs: Payoffs,
        nature: Extreme,
        schedule: Schedule,
    ) -> Self {
        let (table, random) = (QTable::new(monitor, payoffs, nature), Random::seed_from_u64(schedule.seed));
        Learner {
            environment,
            episodes: 0,
            steps: 0,
            table,
            schedule,
            random,
            starts,
            outcomes: Vec::new(),
            branches: Vec::new(),
        }
    }

    /// Learns, and shows the learner to `after_epoch` after each epoch.
    pub fn run(
        &mut self,
        length: Length,
        mut after_epoch: impl FnMut(&Self) -> Result<()>,
        budget: &Budget,
    ) -> Result<()> {
        let (Length::Episodes(total) | Length::Steps(total)) = length;
        for end in (0..EPOCHS).rev().map(|halvings| total >> halvings) {
            let (begin, rate) = (self.elapsed(length), self.schedule.learning_rate);
            if begin >= end {
                continue;
            }
            let middle = begin.midpoint(end);
            self.table.freeze();
            self.run_episodes(length, middle, |_| Phase::Measure, budget)?;
            let decayed = |now: u64| rate * FINAL_RATE.powf(((now - middle) as f64 / (end - middle) as f64).powi(2));
            self.run_episodes(length, end, |now| Phase::Update(decayed(now)), budget)?;
            after_epoch(self)?;
            if matches!(length, Length::Steps(_)) && self.steps >= STEPS_PER_Q_VALUE * self.table.size() as u64 {
                break;
            }
        }
        Ok(())
    }

    /// The learner's own estimate of the value of starting in a state.
    pub fn estimate(&self, state: StateId) -> f64 {
        self.table.find(state, Automaton::START).map_or(0.0, |node| self.table.value(node))
    }

    /// The number of Q-values.
    pub fn size(&self) -> usize {
        self.table.size()
    }

    pub fn states(&self) -> &StateTable {
        self.environment.states()
    }

    /// The greedy policy, with the estimated value wherever it has an action.
    pub fn greedy(&self) -> (Vec<Entry<f64>>, Guesses) {
        self.table.greedy()
    }

    fn elapsed(&self, length: Length) -> u64 {
        match length {
            Length::Episodes(_) => self.episodes,
            Length::Steps(_) => self.steps,
        }
    }

    fn run_episodes(
        &mut self,
        length: Length,
        until: u64,
        phase: impl Fn(u64) -> Phase,
        budget: &Budget,
    ) -> Result<()> {
        while self.elapsed(length) < until {
            self.episode(phase(self.elapsed(length)), budget)?;
        }
        Ok(())
    }

    fn episode(&mut self, phase: Phase, budget: &Budget) -> Result<()> {
        let Learner { environment, table, random, outcomes, branches, .. } = self;
        let mut node = match table.any_open(random) {
            Some(node) if !random.random_bool(FROM_START) => node,
            _ => table.node(self.starts[random.random_range(0..self.starts.len())], Automaton::START, environment)?,
        };
        self.episodes += 1;
        for _ in 0..self.schedule.episode_length {
            self.steps += 1;
            if self.steps.is_multiple_of(1024) {
                budget.check()?;
                budget
                    .progress(|| format!("episode {}: {} steps, {} Q-values", self.episodes, self.steps, table.size()));
            }
            let Some((entry, state, pair)) = table.choose(node, self.schedule.exploration, random) else { break };
            outcomes.clear();
            environment.step(state, pair, random, outcomes)?;
            table.branch(node, outcomes, environment, branches)?;
            match table.update(node, entry, branches, phase, random) {
                Some(next) if table.is_open(next) => node = next,
                _ => break,
            }
        }
        Ok(())
    }
}
