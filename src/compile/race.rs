//! No one method suits every program, and estimates miss what diagrams save. So several race, in rounds
//! of doubling work. The one that needs the least work wins, whatever the clock and the cores do.

use std::ops::Range;

use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::compose::{Blueprint, Composition, Direction};
use super::eliminate::{Heuristic, Plan, Run};
use super::network::Network;
use super::runner::{Finished, Round, Runner};
use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::ground::program::ChoiceId;

/// The work, for each unit of the program's size, within which a composition wins before any plan is made.
const SPRINT: u64 = if cfg!(test) { 0 } else { 6 };
/// The work that the first plan may do alone, for each factor.
const HEAD_START: u64 = if cfg!(test) { 2 } else { 200 };
/// Finding a plan takes about as long as this much work, for each factor.
const PLANNING: u64 = if cfg!(test) { 4 } else { 400 };
/// No luck with the seeds brings a plan of this cost within reach.
const HOPELESS: f64 = 1e15;

/// The lanes of the two eliminations. The compositions have those after them.
const MIN_FILL: usize = 0;
const SWEEP: usize = 1;

/// How hard to try.
#[derive(Clone, Copy, Debug)]
pub struct Effort {
    /// The most work to spend before giving up.
    pub work: u64,
    /// The work, for each unit of the program's size, that the compositions get first. Without it they do not enter.
    pub sprint: Option<u64>,
}

impl Effort {
    pub const UNLIMITED: Effort = Effort { work: u64::MAX, sprint: Some(SPRINT) };

    pub fn at_most(self, work: u64) -> Effort {
        Effort { work: work.min(self.work), ..self }
    }
}

pub struct Race<'a> {
    lanes: [Option<Box<dyn Runner + 'a>>; 4],
    effort: Effort,
    /// The work of the sprint.
    sprint: u64,
    budget: &'a Budget,
}

impl<'a> Race<'a> {
    pub fn new(effort: Effort, budget: &'a Budget) -> Race<'a> {
        Race { lanes: Default::default(), effort, sprint: 0, budget }
    }

    pub fn enter_compositions(&mut self, blueprint: &'a Blueprint) {
        let Some(sprint) = self.effort.sprint else { return };
        self.sprint = sprint.saturating_mul(blueprint.size() + 1000).min(self.effort.work);
        for (lane, direction) in self.lanes[SWEEP + 1..].iter_mut().zip(Direction::BOTH) {
            *lane = Some(Box::new(Composition::new(blueprint, direction)));
        }
    }

    /// The first composition that gets through in work linear in the program, which is less than a plan takes.
    pub fn sprint(&mut self) -> Result<Option<Finished>> {
        let turns = (SWEEP + 1..self.lanes.len()).map(|lane| self.round(self.sprint, lane..lane + 1));
        turns.filter_map(Result::transpose).next().transpose()
    }

    /// Enters the eliminations. Nothing if no runner gets through within the effort, or has tables that fit.
    pub fn run(mut self, network: &'a Network, searched: &FxHashSet<ChoiceId>) -> Result<Option<Finished>> {
        let (budget, work) = (self.budget, self.effort.work);
        let cheapest = |heuristics: Vec<Heuristic>| {
            let plans =
                heuristics.into_par_iter().map(|heuristic| Plan::new(network, heuristic, searched, work, budget));
            plans.try_reduce(|| None, |a, b| Ok(a.into_iter().chain(b).min_by(|a, b| a.cost.total_cmp(&b.cost))))
        };
        let size = network.factors.len() as u64 + 1;
        let mut cost = self.enter(MIN_FILL, cheapest(vec![Heuristic::MinFill { seed: 0 }])?);
        let (mut limit, mut seeds) = ((HEAD_START * size).min(self.effort.work), 1);
        if let Some(winner) = self.round(limit, MIN_FILL..SWEEP)? {
            return Ok(Some(winner));
        }
        self.enter(SWEEP, cheapest([true, false].map(|greedy| Heuristic::Sweep { greedy }).into())?);
        let mut progress = [1.0; 2];
        loop {
            limit = limit.saturating_mul(2).min(self.effort.work);
            // A share of the work goes to looking for a min-fill order that is worth starting again for.
            let share = if cost < HOPELESS { limit / 8 } else { limit / 128 };
            let more = seeds..(share / (PLANNING * size)).clamp(seeds, 256);
            seeds = more.end;
            let left = (cost - self.lanes[MIN_FILL].as_ref().map_or(0, |run| run.work()) as f64).max(cost / 3.0);
            let best = cheapest(more.map(|seed| Heuristic::MinFill { seed }).collect())?;
            if best.as_ref().is_some_and(|best| best.cost < 0.7 * left) {
                cost = self.enter(MIN_FILL, best);
            }
            self.make_room();
            // The compositions sit out while an elimination, at its last pace, is within two rounds of its end.
            let before = std::mem::replace(&mut progress, self.progress_of_eliminations());
            let is_on_course = progress.iter().zip(before).any(|(now, before)| 1.0 - now < 6.0 * (now - before));
            let winner = self.round(limit, 0..if is_on_course { SWEEP + 1 } else { self.lanes.len() })?;
            if winner.is_some() || limit == self.effort.work || self.lanes.iter().all(Option::is_none) {
                return Ok(winner);
            }
        }
    }

    fn progress_of_eliminations(&self) -> [f64; 2] {
        [MIN_FILL, SWEEP].map(|lane| self.lanes[lane].as_ref().map_or(0.0, |runner| runner.progress()))
    }

    /// Starts a plan, if there is one, and returns its cost.
    fn enter(&mut self, lane: usize, plan: Option<Plan<'a>>) -> f64 {
        let Some(plan) = plan else { return f64::INFINITY };
        let cost = plan.cost;
        self.lanes[lane] = Some(Box::new(Run::new(plan)));
        cost
    }

    /// Takes the runners of some lanes up to `limit`, and returns the one that finished with the least work.
    fn round(&mut self, limit: u64, lanes: Range<usize>) -> Result<Option<Finished>> {
        let round = Round::new(limit, self.budget);
        let runners: Vec<_> = self.lanes[lanes].iter_mut().flatten().collect();
        runners.into_par_iter().with_max_len(1).try_for_each(|runner| round.give_turn(&mut **runner))?;
        let winner = self.lanes.iter_mut().find_map(|lane| lane.take_if(|runner| round.is_won_by(&**runner)));
        Ok(winner.map(|winner| winner.finish(self.budget)))
    }

    /// A round may double what the runners hold. If that does not fit, the half that is behind drops out.
    fn make_room(&mut self) {
        let held: u64 = self.lanes.iter().flatten().map(|runner| runner.bytes()).sum();
        if held > 1 << 26 && held > self.budget.free_memory() / 2 {
            let progress = |lane: &Option<Box<dyn Runner + 'a>>| lane.as_ref().map_or(0.0, |runner| runner.progress());
            let mut lanes: Vec<_> = self.lanes.iter_mut().filter(|lane| lane.is_some()).collect();
            lanes.sort_by(|a, b| progress(b).total_cmp(&progress(a)));
            let staying = lanes.len().div_ceil(2);
            lanes.drain(staying..).for_each(|lane| *lane = None);
        }
    }
}
