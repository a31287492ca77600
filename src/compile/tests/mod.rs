//! `compile` against `enumerate` and the definition, under the real tuning and under small ones.

mod anytime;
mod families;

use std::collections::BTreeMap;

use itertools::Itertools;
use rand::RngExt;

use super::*;
use crate::base::graph::Csr;
use crate::base::term::Rational;
use crate::enumerate;
use crate::ground::fragment::{Fragment, Tabulation};
use crate::ground::program::{AtomId, Choice};
use crate::ground::question::{Answer, Bounds, Inconsistency};
use crate::testing::{self, BOTTOM_UP, Case, ELIMINATION, Knobs, TUNINGS, check, check_questions, oracle};

fn compiled(program: &GroundProgram, questions: &[Question], tuning: &'static Tuning) -> (Circuit, Parameters) {
    let (parameters, options) =
        (Parameters::new(program, tuning), Options { is_reusable: false, work: u64::MAX, tuning });
    (compile(program, questions, &parameters, options, &Budget::unlimited()), parameters)
}

/// The bounds in floats, and in rationals.
fn bounds(Case { program, question, .. }: &Case, tuning: &'static Tuning) -> [Option<Vec<Bounds>>; 2] {
    let ((circuit, parameters), budget) =
        (compiled(program, std::slice::from_ref(question), tuning), Budget::unlimited());
    [false, true].map(|exact| {
        let mut evaluation = circuit.evaluate(&parameters, QueryBounds { exact }, &budget);
        while evaluation.refine(&budget) {}
        let finished = |answer| if let Answer::Final(bounds) = answer { bounds } else { panic!("{answer:?}") };
        Some(evaluation.answers(0)?.into_iter().map(finished).collect())
    })
}

fn listed(case: &Case) -> Option<Vec<Bounds>> {
    enumerate::answer(&case.program, &case.question, true, &Budget::unlimited()).unwrap()
}

fn exact(bounds: &Bounds) -> [Rational; 2] {
    [&bounds.lower, &bounds.upper].map(|end| end.exact.clone().unwrap())
}

fn all_exact(bounds: &Option<Vec<Bounds>>) -> Option<Vec<[Rational; 2]>> {
    bounds.as_ref().map(|bounds| bounds.iter().map(exact).collect())
}

/// The error is relative, so a tiny probability must have its digits too.
fn assert_close(got: &Bounds, want: &Bounds) {
    for (got, want) in [(got.lower.value, want.lower.value), (got.upper.value, want.upper.value)] {
        assert!((got - want).abs() <= 1e-10 * want + f64::MIN_POSITIVE, "{got:e} is not {want:e}");
    }
}

fn agrees_with_enumerate(case: &Case) {
    let want = listed(case);
    for tuning in TUNINGS {
        let [rounded, got] = bounds(case, tuning);
        assert_eq!(all_exact(&got), all_exact(&want));
        rounded.iter().flatten().zip_eq(want.iter().flatten()).for_each(|(got, want)| assert_close(got, want));
    }
}

fn methods_agree(case: &Case) {
    let by_tuning = [Tuning::DEFAULT, ELIMINATION, BOTTOM_UP].map(|tuning| all_exact(&bounds(case, tuning)[1]));
    assert!(by_tuning.iter().all_equal(), "{by_tuning:?}");
}

#[test]
fn answers_are_those_of_enumerate() {
    check(250, |random| families::general(families::knobs(random), random), agrees_with_enumerate);
}

#[test]
fn floats_keep_their_relative_precision_on_ill_conditioned_programs() {
    check(60, families::ill_conditioned, agrees_with_enumerate);
}

#[test]
fn a_chain_of_intervals_with_evidence_has_the_bounds_of_enumerate() {
    check_questions(8, families::interval_chain, agrees_with_enumerate);
}

#[test]
fn choices_with_unlisted_vertices_have_the_bounds_of_enumerate() {
    check_questions(30, families::interval_dice, agrees_with_enumerate);
}

#[test]
fn the_methods_agree_past_the_reach_of_enumerate() {
    let knobs = Knobs { atoms: 20, rules: 36, choices: 14, intervals: false, disjunction: false, ..Knobs::ALL };
    check(50, |random| families::general(knobs.some(random), random), methods_agree);
}

#[test]
fn columns_keep_the_answers_of_layered_variables() {
    check_questions(80, families::layered, methods_agree);
}

#[test]
fn inconsistency_has_the_mass_of_the_definition_and_a_true_witness() {
    let generate = |random: &mut _| match RngExt::random_bool(random, 0.8) {
        true => testing::any_program(random),
        false => families::ill_conditioned(random),
    };
    check(300, generate, |case| {
        let (program, random) = (&case.program, &mut case.random());
        // A question without evidence may stand in for the consistency circuit.
        let questions = &std::slice::from_ref(&case.question)[..random.random_range(0..2)];
        let (circuit, parameters) = compiled(program, questions, TUNINGS[random.random_range(0..TUNINGS.len())]);
        let find = |exact| circuit.evaluate(&parameters, FindInconsistency { program, exact }, &Budget::unlimited());
        let [rounded, got]: [Option<Inconsistency>; 2] = [false, true].map(|exact| find(exact).unwrap());
        assert_eq!(got.as_ref().map(|found| exact(&found.mass)), oracle::inconsistent_mass(program));
        for (rounded, got) in rounded.iter().zip_eq(&got) {
            assert_close(&rounded.mass, &got.mass);
            assert!(oracle::is_witness(program, &got.witness));
        }
    });
}

#[test]
fn tabulations_are_those_of_enumerate() {
    let by_set = |table: Tabulation| {
        let set = |set: u32| table.sets[set as usize].iter().map(|&one| table.valuations[one as usize].to_vec());
        let row = |row: &[(u32, f64)]| row.iter().map(|&(id, mass)| (set(id).sorted().collect(), mass)).collect();
        table.rows.iter().map(row).collect::<Vec<BTreeMap<Vec<Vec<AtomId>>, f64>>>()
    };
    let input = |choice: &Choice| {
        let mut values = Csr::default();
        choice.alternatives.iter().for_each(|alternative| values.push([alternative.atom]));
        values.push([]);
        values
    };
    let generate = |random: &mut _| families::general(Knobs { intervals: false, ..families::knobs(random) }, random);
    check(300, generate, |case| {
        let (program, random, budget) = (&case.program, &mut case.random(), Budget::unlimited());
        let inputs = program.choices.iter().take(random.random_range(0..3)).map(input).collect_vec();
        let outputs = program.names.ids().filter(|_| random.random_bool(0.4)).collect_vec();
        let (rules, inputs) = (program.rules.ids().collect_vec(), inputs.iter().collect_vec());
        let fragment = Fragment { program, rules: &rules, inputs: &inputs, outputs: &outputs };
        let want = by_set(enumerate::tabulate(fragment, &budget).unwrap());
        for tuning in [Tuning::DEFAULT, Tuning::SMALL] {
            for (got, want) in by_set(tabulate(fragment, u64::MAX, tuning, &budget).unwrap()).iter().zip_eq(&want) {
                assert!(got.keys().eq(want.keys()), "{got:?} {want:?} on the outputs {outputs:?}");
                assert!(got.values().zip(want.values()).all(|(a, b)| (a - b).abs() <= f64::EPSILON * b));
            }
        }
    });
}
