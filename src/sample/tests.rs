use std::cell::Cell;

use num_traits::ToPrimitive;

use super::*;
use crate::testing::{self, Case, Knobs, cases, check, oracle};

#[test]
fn derived_events_are_those_that_the_solver_finds() {
    let (budget, derived) = (Budget::unlimited(), Cell::new(0));
    check(400, testing::any_program, |case| {
        let Case { program, question, .. } = case;
        let Some(sides) = Sides::of(&evidence_as_outputs(program, question, &budget).unwrap()) else { return };
        let choices = ChoiceSampler::new(program, &Parameters::new(program, Tuning::DEFAULT), &Vec::new());
        let mut drawn = choices.blank();
        choices.draw(&mut drawn, &mut case.random());
        let solved =
            solve(program, question, &mut classifier(program, question, &budget).unwrap(), &drawn, Lanes::BITS);
        assert_eq!(sides.events(&drawn), solved.unwrap());
        derived.set(derived.get() + 1);
    });
    assert!(derived.get() > 100);
}

#[test]
fn confidence_intervals_hold_the_bounds_as_often_as_they_claim() {
    let (mut held, mut missed, mut widths) = (0.0, 0.0, 0.0);
    for (seed, mut random) in cases(120) {
        let knobs = if seed % 3 == 0 { Knobs::random(&mut random) } else { Knobs::STRATIFIED };
        let program = testing::program(Knobs { choices: 2 + seed as usize % 2, ..knobs }, &mut random);
        let question = testing::question(&program, &mut random);
        let Ok(sampled) = sample(&program, &question, 600, seed, &Budget::unlimited()) else { continue };
        assert!(sampled.witness.is_none_or(|witness| oracle::is_witness(&program, &witness)), "seed {seed}");
        let Some(estimates) = sampled.bounds else { continue };
        let bounds = oracle::answer(&program, &question).expect("a sample allowed the evidence");
        for (Estimate { interval: [low, high], .. }, bound) in estimates.iter().flatten().zip(bounds.iter().flatten()) {
            let bound = bound.to_f64().unwrap();
            assert!(low - (high - low) <= bound && bound <= high + (high - low), "seed {seed}");
            *(if (low..=high).contains(&&bound) { &mut held } else { &mut missed }) += 1.0;
            widths += high - low;
        }
    }
    assert!(held > 200.0 && missed < (1.0 - CONFIDENCE) * held && widths < 0.2 * held, "{held} {missed} {widths}");
}
