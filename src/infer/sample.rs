//! Estimating both bounds from random total choices.
//!
//! The lower bound is a / (a + d), where a and d are the masses of two disjoint events. Among the samples
//! that fall in either, those in the first are binomial, so the bound has an exact confidence interval.
//! The same goes for the upper bound, b / (b + c).

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use itertools::Itertools;
use num_traits::ToPrimitive;
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;
use rayon::prelude::*;

use super::binomial::interval;
use super::corners::{Interval, corners};
use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::base::formula::Formula;
use crate::base::id::IdVec;
use crate::base::term::Rational;
use crate::compile::forward::{Evaluator, Forward};
use crate::enumerate::{Judge, Verdict};
use crate::ground::fragment::Fragment;
use crate::ground::program::{AtomId, ChoiceId, GroundProgram, Literal};
use crate::ground::question::Question;

/// The least probability with which each interval holds the bound that it estimates.
pub const CONFIDENCE: f64 = 0.95;
/// Each block of samples has a generator of its own, so that it does not matter which thread draws it.
const BLOCK: u64 = 256;

#[derive(Clone, Copy, Debug)]
pub struct Estimate {
    pub value: f64,
    pub interval: [f64; 2],
}

pub struct Sampled {
    /// The lower and upper bound of each query, or nothing if no sample allowed the evidence.
    pub bounds: Option<Vec<[Estimate; 2]>>,
    /// The least and the greatest share of the samples that had no stable model.
    pub inconsistent: [f64; 2],
    /// The alternatives drawn in the first of those.
    pub witness: Option<Vec<AtomId>>,
}

/// Draws `count` total choices at each corner of the intervals that can be an extreme.
pub fn sample(program: &GroundProgram, question: &Question, count: u64, seed: u64, budget: &Budget) -> Result<Sampled> {
    let forward = Forward::new(program);
    let dice = Dice::new(program, &forward)?;
    let corners = corners(program, question, &dice.intervals)?;
    budget.statistic("corners sampled", corners.len());
    let sampler = Sampler { program, question, forward: &forward, count, seed, budget };
    let tallies: Vec<Tally> = corners.iter().map(|corner| sampler.run(&dice.at(corner))).collect::<Result<_>>()?;

    let possible = tallies.iter().any(|tally| tally.possible > 0);
    let bounds = possible.then(|| (0..question.queries.len()).into_par_iter().map(|i| estimate(&tallies, i)).collect());
    let lost = tallies.iter().map(|tally| tally.lost).minmax().into_option().unwrap_or_default();
    let witness = tallies.into_iter().find_map(|tally| tally.witness).map(|(_, drawn)| drawn);
    Ok(Sampled { bounds, inconsistent: [lost.0, lost.1].map(|lost| lost as f64 / count as f64), witness })
}

/// The least lower bound and the greatest upper bound over the corners, which share the risk.
fn estimate(tallies: &[Tally], query: usize) -> [Estimate; 2] {
    let risk = (1.0 - CONFIDENCE) / tallies.len() as f64;
    let at_corner = |tally: &Tally| {
        let [a, b, c, d] = tally.events[query];
        let share = |part: u64, rest: u64| part as f64 / (part + rest) as f64;
        // A corner that never met the evidence has no estimate: NaN, which `min` and `max` pass over.
        let lower = if d == 0 && b > 0 { 1.0 } else { share(a, d) };
        let upper = if b == 0 && d > 0 { 0.0 } else { share(b, c) };
        [(lower, a, d), (upper, b, c)]
            .map(|(value, yes, no)| Estimate { value, interval: interval(yes, yes + no, risk) })
    };
    let extreme = |pick: fn(f64, f64) -> f64, one: Estimate, other: Estimate| Estimate {
        value: pick(one.value, other.value),
        interval: [0, 1].map(|end| pick(one.interval[end], other.interval[end])),
    };
    let widen = |one: [Estimate; 2], other: [Estimate; 2]| {
        [extreme(f64::min, one[0], other[0]), extreme(f64::max, one[1], other[1])]
    };
    tallies.iter().map(at_corner).reduce(widen).expect("there is a corner")
}

/// The vertices of every choice, as the running sums of their probabilities.
struct Dice<'a> {
    program: &'a GroundProgram,
    forward: &'a Forward,
    /// For each kind of choice.
    vertices: Vec<Vec<Vec<f64>>>,
    intervals: Vec<Interval>,
}

impl<'a> Dice<'a> {
    fn new(program: &'a GroundProgram, forward: &'a Forward) -> Result<Dice<'a>> {
        let (mut vertices, mut intervals) = (Vec::new(), Vec::new());
        for choice in program.choices.ids() {
            let kind = forward.kind(choice) as usize;
            if kind == vertices.len() {
                // The sums are exact, so the last possible outcome reaches 1 and no later one is ever drawn.
                let running = |mut masses: Vec<Rational>| {
                    (1..masses.len()).for_each(|i| masses[i] = &masses[i] + &masses[i - 1]);
                    masses.iter().filter_map(Rational::to_f64).collect_vec()
                };
                vertices.push(program.vertices(choice)?.into_iter().map(running).collect_vec());
            }
            intervals.extend(Some((choice, vertices[kind].len())).filter(|&(_, count)| count > 1));
        }
        Ok(Dice { program, forward, vertices, intervals })
    }

    fn at(&self, corner: &[usize]) -> IdVec<ChoiceId, &[f64]> {
        let vertex = |choice, vertex: usize| &self.vertices[self.forward.kind(choice) as usize][vertex][..];
        let mut dice: IdVec<_, _> = self.program.choices.ids().map(|choice| vertex(choice, 0)).collect();
        self.intervals.iter().zip(corner).for_each(|(&(choice, _), &picked)| dice[choice] = vertex(choice, picked));
        dice
    }
}

/// How many samples fell in each event.
struct Tally {
    possible: u64,
    lost: u64,
    /// For each query, the counts of [`Verdict::events`].
    events: Vec<[u64; 4]>,
    /// The first sample without a stable model, after its block.
    witness: Option<(u64, Vec<AtomId>)>,
}

impl Tally {
    fn count(&mut self, verdicts: impl Iterator<Item = Verdict>) {
        self.possible += 1;
        for (counts, verdict) in self.events.iter_mut().zip(verdicts) {
            counts.iter_mut().zip(verdict.events()).for_each(|(count, happened)| *count += u64::from(happened));
        }
    }

    fn merge(mut self, other: Tally) -> Tally {
        self.events.iter_mut().flatten().zip(other.events.iter().flatten()).for_each(|(sum, count)| *sum += count);
        let witness = self.witness.into_iter().chain(other.witness).min();
        Tally { possible: self.possible + other.possible, lost: self.lost + other.lost, events: self.events, witness }
    }
}

struct Sampler<'a> {
    program: &'a GroundProgram,
    question: &'a Question,
    forward: &'a Forward,
    count: u64,
    seed: u64,
    budget: &'a Budget,
}

/// How one total choice is judged.
enum Method<'a> {
    /// A stratified program has at most one stable model, which is derived, drawing only the choices that it needs.
    Derive(Box<Evaluator>, IdVec<AtomId, bool>),
    Solve(Judge<'a>),
}

impl Sampler<'_> {
    fn run(&self, dice: &IdVec<ChoiceId, &[f64]>) -> Result<Tally> {
        let workers = self.count.div_ceil(BLOCK).clamp(1, rayon::current_num_threads() as u64);
        let next_block = AtomicU64::new(0);
        let tallies: Vec<Tally> =
            (0..workers).into_par_iter().map(|_| self.work(dice, &next_block)).collect::<Result<_>>()?;
        Ok(tallies.into_iter().reduce(Tally::merge).expect("there is a worker"))
    }

    fn work(&self, dice: &IdVec<ChoiceId, &[f64]>, next_block: &AtomicU64) -> Result<Tally> {
        let Sampler { program, question, budget, .. } = *self;
        let asked = question.queries.iter().chain([&question.evidence]).flat_map(Formula::atoms);
        let (rules, outputs) = (program.rules.ids().collect_vec(), asked.copied().sorted().dedup().collect_vec());
        let alternatives = program.choices.iter().flat_map(|choice| &choice.alternatives).map(|one| one.atom);
        let mut method =
            match self.forward.evaluator(Fragment { program, rules: &rules, inputs: &[], outputs: &outputs }) {
                Some(evaluator) => Method::Derive(Box::new(evaluator), IdVec::filled(false, program.names.len())),
                None => Method::Solve(Judge::new(program, question, alternatives, budget)?),
            };
        let mut tally = Tally { possible: 0, lost: 0, events: vec![[0; 4]; question.queries.len()], witness: None };
        let mut drawn = Vec::new();
        loop {
            let block = next_block.fetch_add(1, Relaxed);
            let Some(left) = self.count.checked_sub(block * BLOCK) else { return Ok(tally) };
            budget.progress(|| format!("{} of {} samples", block * BLOCK, self.count));
            let stream = Xoshiro256PlusPlus::seed_from_u64(self.seed).random::<u64>();
            let mut random = Xoshiro256PlusPlus::seed_from_u64(stream.wrapping_add(block));
            for sample in 0..left.min(BLOCK) {
                if sample % 32 == 0 {
                    budget.check()?;
                }
                drawn.clear();
                let consistent = self.judge(&mut method, &mut tally, |choice| {
                    let outcome = roll(dice[choice], random.random());
                    drawn.push((choice, outcome));
                    outcome
                })?;
                if !consistent {
                    tally.lost += 1;
                    tally.witness.get_or_insert_with(|| (block, self.witness(dice, &drawn)));
                }
            }
        }
    }

    /// Draws one total choice and counts it. Says whether it has a stable model.
    fn judge(&self, method: &mut Method, tally: &mut Tally, mut draw: impl FnMut(ChoiceId) -> u32) -> Result<bool> {
        match method {
            Method::Derive(evaluator, holds) => {
                let Some(model) = evaluator.evaluate(&[], draw) else { return Ok(false) };
                model.iter().for_each(|&atom| holds[atom] = true);
                let is_true = |formula: &Formula<AtomId>| formula.holds(&|&atom| holds[atom]);
                if is_true(&self.question.evidence) {
                    let verdict = |confirms: bool| Verdict { confirms, refutes: !confirms, escapes: false };
                    tally.count(self.question.queries.iter().map(is_true).map(verdict));
                }
                model.iter().for_each(|&atom| holds[atom] = false);
                Ok(true)
            }
            Method::Solve(judge) => {
                let total = self.program.choices.entries().flat_map(|(id, choice)| {
                    let outcome = draw(id);
                    choice.alternatives.iter().zip(0..).map(move |(one, at)| Literal::new(one.atom, at == outcome))
                });
                let ruling = judge.rule_on(&total.collect_vec())?;
                if ruling.possible {
                    tally.count(ruling.verdicts.into_iter());
                }
                Ok(ruling.consistent)
            }
        }
    }

    /// A whole total choice that extends some draws. The others take their last possible outcome.
    fn witness(&self, dice: &IdVec<ChoiceId, &[f64]>, drawn: &[(ChoiceId, u32)]) -> Vec<AtomId> {
        let mut outcomes: IdVec<ChoiceId, u32> = dice.iter().map(|sums| roll(sums, 1.0f64.next_down())).collect();
        drawn.iter().for_each(|&(choice, outcome)| outcomes[choice] = outcome);
        let choices = self.program.choices.iter().zip(outcomes);
        choices.filter_map(|(choice, outcome)| Some(choice.alternatives.get(outcome as usize)?.atom)).collect()
    }
}

/// The outcome that a point of [0, 1) falls on.
fn roll(sums: &[f64], point: f64) -> u32 {
    sums.partition_point(|&sum| sum <= point) as u32
}
