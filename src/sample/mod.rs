//! Estimating both bounds from random total choices, in batches of 64: one for each bit of a word.

mod binomial;
mod corners;
mod derive;
mod dice;
mod tally;
#[cfg(test)]
mod tests;

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use itertools::Itertools;
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;
use rayon::prelude::*;

use self::corners::corners;
use self::derive::Derivation;
use self::dice::{Dice, Drawn};
pub use self::tally::{CONFIDENCE, Estimate};
use self::tally::{Events, Tally, estimate};
use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::compile::labels::Labels;
use crate::compile::logic::dependency::Dependencies;
use crate::compile::logic::{Logic, constant};
use crate::compile::roles::{Roles, roles};
use crate::enumerate::Judge;
use crate::ground::program::{AtomId, GroundProgram};
use crate::ground::question::Question;

/// A set of the samples of one batch.
type Lanes = u64;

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
    let labels = Labels::new(program);
    let logic = evidence_as_outputs(program, question, &labels, budget)?;
    let sampler = Sampler { program, question, sides: Sides::of(&logic), count, seed, budget };
    let corners = corners(program, &labels, &roles_in(logic, &labels))?;
    budget.statistic("corners sampled", corners.len());
    budget.statistic("samples judged by", if sampler.sides.is_some() { "derivation" } else { "clingo" });
    let tallies = corners.iter().map(|corner| sampler.run(&Dice::new(program, &labels, corner)));
    let tallies: Vec<Tally> = tallies.collect::<Result<_>>()?;

    let possible = tallies.iter().any(|tally| tally.possible > 0);
    let bounds = possible.then(|| (0..question.queries.len()).into_par_iter().map(|i| estimate(&tallies, i)).collect());
    let lost = tallies.iter().map(|tally| tally.lost).minmax().into_option().unwrap_or_default();
    let witness = tallies.into_iter().find_map(|tally| tally.witness).map(|(_, drawn)| drawn);
    Ok(Sampled { bounds, inconsistent: [lost.0, lost.1].map(|lost| lost as f64 / count as f64), witness })
}

/// The rules that matter, whose outputs are the evidence, its negation, and then the queries. So a sample that
/// misses the evidence is told from one without a stable model, and no guess below the evidence is settled.
fn evidence_as_outputs(
    program: &GroundProgram,
    question: &Question,
    labels: &Labels,
    budget: &Budget,
) -> Result<Logic> {
    let mut logic = Logic::of_question(program, question, labels);
    let evidence = logic.evidence.remove(0);
    logic.outputs.splice(..0, [evidence, !evidence]);
    logic.prepare(budget)
}

fn roles_in(mut logic: Logic, labels: &Labels) -> Vec<Roles> {
    logic.evidence = logic.outputs.drain(..2).collect();
    if logic.outputs.is_empty() {
        logic.outputs.push(constant(true));
    }
    roles(&logic, &Dependencies::new(&logic), labels)
}

/// Programs without guesses whose one stable model is the worst for the queries, and the best if that differs.
struct Sides(Derivation, Option<Derivation>);

impl Sides {
    fn of(logic: &Logic) -> Option<Sides> {
        Some(match logic.extremes() {
            Some([lower, upper]) => Sides(Derivation::new(lower)?, Some(Derivation::new(upper)?)),
            None => Sides(Derivation::new(logic.clone())?, None),
        })
    }

    fn events(&self, drawn: &Drawn) -> Events {
        let (consistent, worst) = self.0.outputs(drawn);
        let best = self.1.as_ref().map(|upper| upper.outputs(drawn).1);
        let possible = consistent & worst[0];
        let queries = worst.iter().zip(best.as_ref().unwrap_or(&worst)).skip(2);
        let queries = queries.map(|(&worst, &best)| [worst, best, !best, !worst].map(|lanes| lanes & possible));
        Events { consistent, possible, queries: queries.collect() }
    }
}

fn judge<'a>(program: &GroundProgram, question: &Question, budget: &'a Budget) -> Result<Judge<'a>> {
    let alternatives = program.choices.iter().flat_map(|choice| &choice.alternatives);
    Judge::new(program, question, alternatives.map(|alternative| alternative.atom), budget)
}

/// The events of the first few lanes, by asking clingo about each.
fn solve(program: &GroundProgram, question: &Question, judge: &mut Judge, drawn: &Drawn, lanes: u32) -> Result<Events> {
    let mut events = Events { consistent: 0, possible: 0, queries: vec![[0; 4]; question.queries.len()] };
    for lane in 0..lanes {
        let ruling = judge.rule_on(&drawn.literals(program, lane).collect_vec())?;
        let happened = ruling.verdicts.iter().flat_map(|verdict| verdict.events());
        let sets = [&mut events.consistent, &mut events.possible].into_iter().chain(events.queries.as_flattened_mut());
        for (set, holds) in sets.zip([ruling.consistent, ruling.possible].into_iter().chain(happened)) {
            *set |= Lanes::from(holds) << lane;
        }
    }
    Ok(events)
}

struct Sampler<'a> {
    program: &'a GroundProgram,
    question: &'a Question,
    sides: Option<Sides>,
    count: u64,
    seed: u64,
    budget: &'a Budget,
}

impl Sampler<'_> {
    fn run(&self, dice: &Dice) -> Result<Tally> {
        let workers = self.count.div_ceil(Lanes::BITS.into()).clamp(1, rayon::current_num_threads() as u64);
        let next_batch = AtomicU64::new(0);
        let work = |_| match &self.sides {
            Some(sides) => self.work(dice, &next_batch, |drawn, _| Ok(sides.events(drawn))),
            None => {
                let mut judge = judge(self.program, self.question, self.budget)?;
                self.work(dice, &next_batch, |drawn, lanes| {
                    solve(self.program, self.question, &mut judge, drawn, lanes)
                })
            }
        };
        let tallies: Vec<Tally> = (0..workers).into_par_iter().map(work).collect::<Result<_>>()?;
        Ok(tallies.into_iter().reduce(Tally::merge).expect("there is a worker"))
    }

    /// Each batch has a generator of its own, so that it does not matter which thread draws it.
    fn work(
        &self,
        dice: &Dice,
        next_batch: &AtomicU64,
        mut events: impl FnMut(&Drawn, u32) -> Result<Events>,
    ) -> Result<Tally> {
        let (mut tally, mut drawn) = (Tally::new(self.question.queries.len()), dice.blank());
        let stream = Xoshiro256PlusPlus::seed_from_u64(self.seed).random::<u64>();
        loop {
            let batch = next_batch.fetch_add(1, Relaxed);
            let done = batch.saturating_mul(Lanes::BITS.into());
            let lanes = self.count.saturating_sub(done).min(Lanes::BITS.into()) as u32;
            if lanes == 0 {
                return Ok(tally);
            }
            self.budget.check()?;
            self.budget.progress(|| format!("{done} of {} samples", self.count));
            dice.roll(&mut drawn, &mut Xoshiro256PlusPlus::seed_from_u64(stream.wrapping_add(batch)));
            let events = events(&drawn, lanes)?;
            tally.add(&events, Lanes::MAX >> (Lanes::BITS - lanes));
            let first_lost = events.consistent.trailing_ones();
            if first_lost < lanes {
                tally.witness.get_or_insert_with(|| (batch, drawn.atoms(self.program, first_lost)));
            }
        }
    }
}
