//! An evaluation that is stopped after a counted number of steps.

use std::cell::Cell;

use super::*;

/// Checks the answers after each round of searching, and counts those that are neither final nor trivial.
fn check_every_round(case: &Case, informative: &Cell<usize>) {
    let Some(want) = all_exact(&listed(case)) else { return };
    let budget = Budget::unlimited();
    for (tuning, exact) in [(ELIMINATION, false), (BOTTOM_UP, false), (Tuning::SMALL, true), (Tuning::DEFAULT, false)] {
        let (circuit, parameters) = compiled(&case.program, std::slice::from_ref(&case.question), tuning);
        let mut evaluation = circuit.evaluate(&parameters, QueryBounds { exact }, &budget);
        loop {
            for (answer, want) in evaluation.answers(0).unwrap().iter().zip_eq(&want) {
                let Answer::Partial(ranges) = answer else { continue };
                for (range, bound) in ranges.iter().zip(want) {
                    let [lower, upper] = [range.lower(), range.upper()].map(|end| Rational::from_float(end).unwrap());
                    assert!(lower <= *bound && *bound <= upper, "{range:?} misses {bound}");
                }
                informative.set(informative.get() + usize::from(ranges[0].lower() > 0.0 && ranges[1].upper() < 1.0));
            }
            if !evaluation.refine(&budget) {
                break;
            }
        }
    }
}

#[test]
fn the_ranges_of_a_stopped_search_enclose_the_truth() {
    let informative = Cell::new(0);
    let property = |case: &Case| check_every_round(case, &informative);
    check(100, |random| testing::program(Knobs { intervals: true, ..Knobs::random(random) }, random), property);
    check(40, families::ill_conditioned, property);
    check_questions(6, families::interval_chain, property);
    check_questions(20, families::interval_dice, property);
    assert!(informative.get() > 50, "{informative:?}");
}

#[test]
fn a_question_that_does_not_compile_leaves_the_others_their_answers() {
    let mut program = GroundProgram::default();
    let half = Rational::new(1.into(), 2.into());
    let mut coin = || Formula::Atom(testing::add_choice(&mut program, &[[half.clone(), half.clone()]], false)[0]);
    let coins = (0..400).map(|_| coin()).collect_vec();
    let questions = [Formula::Or(coins.clone()), coins[0].clone()]
        .map(|query| Question { queries: vec![query], evidence: Formula::Or(coins[1..3].to_vec()) });
    let (tuning, budget) = (ELIMINATION, Budget::unlimited());
    let parameters = Parameters::new(&program, tuning);
    let circuit =
        compile(&program, &questions, &parameters, Options { is_reusable: false, work: 1000, tuning }, &budget);
    assert_eq!([0, 1].map(|question| circuit.limit_of(question).is_some()), [true, false]);
    let evaluation = circuit.evaluate(&parameters, QueryBounds { exact: false }, &budget);
    assert!(evaluation.answers(0).unwrap()[0].is_unknown());
    assert!(matches!(&evaluation.answers(1).unwrap()[0], Answer::Final(bounds) if bounds.lower.value == 0.5));
}
