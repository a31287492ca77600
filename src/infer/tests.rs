use itertools::Itertools;

use super::conflict::Conflict;
use super::*;
use crate::base::budget::Budget;
use crate::enumerate;
use crate::ground::program::{AtomId, GroundProgram, RuleId};
use crate::testing::{self, Knobs, cases, oracle};

#[test]
fn the_class_bounds_the_number_of_stable_models() {
    for (seed, mut random) in cases(300) {
        let program = testing::program(Knobs::random(&mut random), &mut random);
        let class = Class::of(&program);
        for (drawn, _) in oracle::total_choices(&program) {
            let count = oracle::stable_models(&program, &drawn).len();
            assert!(count <= 1 || !class.is_stratified(), "seed {seed}");
            assert!(count >= 1 || !class.is_surely_consistent(), "seed {seed}");
        }
    }
}

#[test]
fn possible_outcomes_are_those_that_some_vertex_weighs() {
    for (seed, mut random) in cases(200) {
        let program = testing::program(Knobs::ALL, &mut random);
        let count = |choice| program.possible_outcomes(choice).into_iter().filter(|&possible| possible).count();
        let total: usize = program.choices.ids().map(count).product();
        assert_eq!(total, oracle::total_choices(&program).len(), "seed {seed}");
    }
}

fn relaxed(program: &GroundProgram, strict: &[RuleId]) -> GroundProgram {
    let mut relaxed = program.clone();
    program.rules.ids().filter(|rule| !strict.contains(rule)).for_each(|rule| relaxed.rules[rule].is_choice = true);
    relaxed
}

#[test]
fn a_conflict_is_real_and_minimal() {
    let budget = Budget::unlimited();
    for (seed, mut random) in cases(300) {
        let program = testing::program(Knobs::ALL, &mut random);
        let Some(found) = enumerate::inconsistency(&program, false, &budget).unwrap() else { continue };
        let Conflict { draws, rules } = Conflict::find(&program, &found.witness, &budget).unwrap();
        let agrees = |drawn: &Vec<AtomId>| draws.iter().all(|one| drawn.contains(&one.atom()) == one.is_positive());
        let totals = oracle::total_choices(&program).into_iter().map(|(drawn, _)| drawn).filter(agrees).collect_vec();
        assert!(totals.iter().all(|drawn| oracle::stable_models(&program, drawn).is_empty()), "seed {seed}");
        let fails = |strict: &[RuleId], drawn| oracle::stable_models(&relaxed(&program, strict), drawn).is_empty();
        let fewer = rules.iter().copied().combinations(rules.len() - 1).collect_vec();
        let is_minimal = |drawn| fails(&rules, drawn) && !fewer.iter().any(|rest| fails(rest, drawn));
        assert!(totals.iter().map(Vec::as_slice).any(is_minimal), "seed {seed}\n{}", testing::show_program(&program));
    }
}
