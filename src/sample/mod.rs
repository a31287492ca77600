//! Estimating both bounds from random total choices, in batches of 64: one for each bit of a word.

mod binomial;
mod corners;
mod derive;
mod draw;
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
use self::draw::{ChoiceSampler, Drawn};
pub use self::tally::{CONFIDENCE, Estimate};
use self::tally::{Events, Tally, estimate};
use crate::analysis::{Subprogram, constant};
use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::base::tuning::Tuning;
use crate::compile::{Parameters, Roles, roles};
use crate::enumerate::Classifier;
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
    let parameters = Parameters::new(program, Tuning::DEFAULT);
    let subprogram = evidence_as_outputs(program, question, budget)?;
    let sampler = Sampler { program, question, sides: Sides::of(&subprogram), count, seed, budget };
    let corners = corners(program, &parameters, &roles_in(subprogram, &parameters))?;
    budget.statistic("corners sampled", corners.len());
    budget.statistic("samples judged by", if sampler.sides.is_some() { "derivation" } else { "clingo" });
    let tallies = corners.iter().map(|corner| sampler.run(&ChoiceSampler::new(program, &parameters, corner)));
    let tallies: Vec<Tally> = tallies.collect::<Result<_>>()?;

    let possible = tallies.iter().any(|tally| tally.possible > 0);
    let bounds = possible.then(|| (0..question.queries.len()).into_par_iter().map(|i| estimate(&tallies, i)).collect());
    let lost = tallies.iter().map(|tally| tally.lost).minmax().into_option().unwrap_or_default();
    let witness = tallies.into_iter().find_map(|tally| tally.witness).map(|(_, drawn)| drawn);
    Ok(Sampled { bounds, inconsistent: [lost.0, lost.1].map(|lost| lost as f64 / count as f64), witness })
}

/// The rules that matter, whose outputs are the evidence, its negation, and then the queries. So a sample that
/// misses the evidence is told from one without a stable model, and no guess below the evidence is decided beforehand.
fn evidence_as_outputs(program: &GroundProgram, question: &Question, budget: &Budget) -> Result<Subprogram> {
    let mut subprogram = Subprogram::of_question(program, question, Tuning::DEFAULT);
    let evidence = subprogram.evidence.remove(0);
    subprogram.outputs.splice(..0, [evidence, !evidence]);
    subprogram.simplified(budget)
}

fn roles_in(mut subprogram: Subprogram, parameters: &Parameters) -> Vec<Roles> {
    subprogram.evidence = subprogram.outputs.drain(..2).collect();
    if subprogram.outputs.is_empty() {
        subprogram.outputs.push(constant(true));
    }
    roles(&subprogram, parameters)
}

/// Programs without guesses whose one stable model is the worst for the queries, and the best if that differs.
struct Sides(Derivation, Option<Derivation>);

impl Sides {
    fn of(subprogram: &Subprogram) -> Option<Sides> {
        Some(match subprogram.extremes() {
            Some([lower, upper]) => Sides(Derivation::new(lower)?, Some(Derivation::new(upper)?)),
            None => Sides(Derivation::new(subprogram.clone())?, None),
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

fn classifier<'a>(program: &GroundProgram, question: &Question, budget: &'a Budget) -> Result<Classifier<'a>> {
    let alternatives = program.choices.iter().flat_map(|choice| &choice.alternatives);
    Classifier::new(program, question, alternatives.map(|alternative| alternative.atom), budget)
}

/// The events of the first few lanes, by asking clingo about each.
fn solve(
    program: &GroundProgram,
    question: &Question,
    classifier: &mut Classifier,
    drawn: &Drawn,
    lanes: u32,
) -> Result<Events> {
    let mut events = Events { consistent: 0, possible: 0, queries: vec![[0; 4]; question.queries.len()] };
    for lane in 0..lanes {
        let found = classifier.classify(&drawn.literals(program, lane).collect_vec())?;
        let happened = found.queries.iter().flat_map(|kinds| kinds.events());
        let sets = [&mut events.consistent, &mut events.possible].into_iter().chain(events.queries.as_flattened_mut());
        for (set, holds) in sets.zip([found.consistent, found.possible].into_iter().chain(happened)) {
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
    fn run(&self, choices: &ChoiceSampler) -> Result<Tally> {
        let workers = self.count.div_ceil(Lanes::BITS.into()).clamp(1, rayon::current_num_threads() as u64);
        let next_batch = AtomicU64::new(0);
        let work = |_| match &self.sides {
            Some(sides) => self.work(choices, &next_batch, |drawn, _| Ok(sides.events(drawn))),
            None => {
                let mut classifier = classifier(self.program, self.question, self.budget)?;
                self.work(choices, &next_batch, |drawn, lanes| {
                    solve(self.program, self.question, &mut classifier, drawn, lanes)
                })
            }
        };
        let tallies: Vec<Tally> = (0..workers).into_par_iter().map(work).collect::<Result<_>>()?;
        Ok(tallies.into_iter().reduce(Tally::merge).expect("there is a worker"))
    }

    /// Each batch has a generator of its own, so that it does not matter which thread draws it.
    fn work(
        &self,
        choices: &ChoiceSampler,
        next_batch: &AtomicU64,
        mut events: impl FnMut(&Drawn, u32) -> Result<Events>,
    ) -> Result<Tally> {
        let (mut tally, mut drawn) = (Tally::new(self.question.queries.len()), choices.blank());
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
            choices.draw(&mut drawn, &mut Xoshiro256PlusPlus::seed_from_u64(stream.wrapping_add(batch)));
            let events = events(&drawn, lanes)?;
            tally.add(&events, Lanes::MAX >> (Lanes::BITS - lanes));
            let first_lost = events.consistent.trailing_ones();
            if first_lost < lanes {
                tally.witness.get_or_insert_with(|| (batch, drawn.atoms(self.program, first_lost)));
            }
        }
    }
}
