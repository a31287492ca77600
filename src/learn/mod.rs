//! Q-learning on the product of a process and an automaton, from sampled steps alone.
//!
//! A goal's rewards are discounted so little that plain Q-learning fails on them: a loop keeps the luckiest estimate
//! of its exit, and then looks better than leaving. So the learner reduces variance (Wainwright, 2019), in epochs
//! of doubling length. It first *measures* each mean target under frozen values, and then *settles*: an update adds
//! to that mean only what the values have changed since, which is far less noisy.

pub mod scheme;
mod table;
pub mod world;

use rand::{RngExt, SeedableRng};

use self::scheme::Payoffs;
use self::table::{Branch, Phase, Table};
use self::world::World;
use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::model::{Extreme, Outcome, StateId};
use crate::policy::simulate::Random;
use crate::temporal::automata::Automaton;
use crate::temporal::watch::Watch;

pub use self::table::Learned;

/// A run has this many epochs, unless it ends early.
const EPOCHS: u32 = 16;
/// Without a number of episodes, learning ends once there were this many steps for each Q-value.
const ENOUGH: u64 = 200_000;
/// The share of episodes that begin at the start. The others begin at a position that was met before.
const FROM_START: f64 = 0.2;
/// What is left of the learning rate at the end of an epoch.
const COOLING: f64 = 0.01;

#[derive(Clone, Copy)]
pub struct Schedule {
    pub length: Length,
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

pub struct Learner<'a, W> {
    pub world: W,
    pub episodes: u64,
    pub steps: u64,
    table: Table<'a>,
    schedule: Schedule,
    random: Random,
    starts: Vec<StateId>,
    /// Scratch: what the last step could come to.
    outcomes: Vec<Outcome>,
    branches: Vec<Branch>,
}

impl<'a, W: World> Learner<'a, W> {
    pub fn new(
        world: W,
        starts: Vec<StateId>,
        watch: Watch<'a>,
        payoffs: Payoffs,
        nature: Extreme,
        schedule: Schedule,
    ) -> Self {
        let (table, random) = (Table::new(watch, payoffs, nature), Random::seed_from_u64(schedule.seed));
        Learner {
            world,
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

    /// Learns, and shows the learner to `checkpoint` after each epoch.
    pub fn run(&mut self, mut checkpoint: impl FnMut(&mut Self) -> Result<()>, budget: &Budget) -> Result<()> {
        let (Length::Episodes(total) | Length::Steps(total)) = self.schedule.length;
        for end in (0..EPOCHS).rev().map(|halvings| total >> halvings) {
            let (begin, rate) = (self.elapsed(), self.schedule.learning_rate);
            if begin >= end {
                continue;
            }
            let middle = begin.midpoint(end);
            self.table.freeze();
            self.practise(middle, |_| Phase::Measure, budget)?;
            let cooled = |now: u64| rate * COOLING.powf(((now - middle) as f64 / (end - middle) as f64).powi(2));
            self.practise(end, |now| Phase::Settle(cooled(now)), budget)?;
            checkpoint(self)?;
            if matches!(self.schedule.length, Length::Steps(_)) && self.steps >= ENOUGH * self.table.size() as u64 {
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

    pub fn policy(&self) -> Learned {
        self.table.greedy()
    }

    fn elapsed(&self) -> u64 {
        match self.schedule.length {
            Length::Episodes(_) => self.episodes,
            Length::Steps(_) => self.steps,
        }
    }

    fn practise(&mut self, until: u64, phase: impl Fn(u64) -> Phase, budget: &Budget) -> Result<()> {
        while self.elapsed() < until {
            self.episode(phase(self.elapsed()), budget)?;
        }
        Ok(())
    }

    fn episode(&mut self, phase: Phase, budget: &Budget) -> Result<()> {
        let Learner { world, table, random, outcomes, branches, .. } = self;
        let mut node = match table.any_open(random) {
            Some(node) if !random.random_bool(FROM_START) => node,
            _ => table.node(self.starts[random.random_range(0..self.starts.len())], Automaton::START, world)?,
        };
        self.episodes += 1;
        for _ in 0..self.schedule.episode_length {
            self.steps += 1;
            if self.steps.is_multiple_of(1024) {
                budget.check()?;
                budget
                    .progress(|| format!("episode {}: {} steps, {} Q-values", self.episodes, self.steps, table.size()));
            }
            let Some((entry, state, play)) = table.choose(node, self.schedule.exploration, random) else { break };
            outcomes.clear();
            world.step(state, play, random, outcomes)?;
            table.branch(node, outcomes, world, branches)?;
            match table.update(node, entry, branches, phase, random) {
                Some(next) if table.is_open(next) => node = next,
                _ => break,
            }
        }
        Ok(())
    }
}
