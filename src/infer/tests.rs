use std::sync::Arc;

use itertools::Itertools;
use rand::RngExt;

use super::*;
use crate::analysis::{Class, may_be_inconsistent};
use crate::base::budget::Budget;
use crate::base::engine::{Engine, OnInconsistent};
use crate::base::formula::Formula;
use crate::base::source::{SourceId, Span};
use crate::base::term::Rational;
use crate::enumerate;
use crate::ground::program::{AtomId, GroundProgram, Label, Literal, ParameterId, Query, RuleId};
use crate::ground::question::{Answer, Bounds, Question};
use crate::testing::{self, Case, Knobs, Random, TUNINGS, check, oracle};

#[test]
fn the_class_bounds_the_number_of_stable_models() {
    check(400, testing::any_program, |Case { program, .. }| {
        let (class, may_fail) = (Class::of(program), may_be_inconsistent(program));
        assert!(!(may_fail && class.is_plainly_consistent()));
        for (drawn, _) in oracle::total_choices(program) {
            let count = oracle::stable_models(program, &drawn).len();
            assert!(count <= 1 || !class.is_stratified());
            assert!(count >= 1 || may_fail);
        }
    });
}

fn relaxed(program: &GroundProgram, strict: &[RuleId]) -> GroundProgram {
    let mut relaxed = program.clone();
    program.rules.ids().filter(|rule| !strict.contains(rule)).for_each(|rule| relaxed.rules[rule].is_choice = true);
    relaxed
}

#[test]
fn a_conflict_is_real_and_minimal() {
    let budget = Budget::unlimited();
    let generate = |random: &mut _| testing::program(Knobs::ALL, random);
    check(300, generate, |Case { program, .. }| {
        let Some(found) = enumerate::inconsistency(program, false, &budget).unwrap() else { return };
        let Conflict { draws, rules } = Conflict::find(program, &found.witness, &budget).unwrap();
        let agrees = |drawn: &Vec<AtomId>| draws.iter().all(|one| drawn.contains(&one.atom()) == one.is_positive());
        let totals = oracle::total_choices(program).into_iter().map(|(drawn, _)| drawn).filter(agrees).collect_vec();
        assert!(totals.iter().all(|drawn| oracle::stable_models(program, drawn).is_empty()));
        let fails = |strict: &[RuleId], drawn| oracle::stable_models(&relaxed(program, strict), drawn).is_empty();
        let fewer = rules.iter().copied().combinations(rules.len() - 1).collect_vec();
        let is_minimal = |drawn| fails(&rules, drawn) && !fewer.iter().any(|rest| fails(rest, drawn));
        assert!(totals.iter().map(Vec::as_slice).any(is_minimal));
    });
}

/// New labels for some choices: often 0 or 1, and sometimes intervals.
fn new_labels(program: &GroundProgram, random: &mut Random) -> Vec<(ParameterId, Label)> {
    let mut labels = Vec::new();
    for (choice, own) in program.choices.entries() {
        let outcomes = own.alternatives.len() + usize::from(!own.exhaustive);
        let parts: Vec<i32> = (0..outcomes).map(|_| random.random_range(0..3)).collect();
        let whole: i32 = parts.iter().sum();
        let slack = i32::from(random.random_bool(if program.is_interval(choice) { 0.6 } else { 0.05 }));
        if whole > 0 && random.random() {
            labels.extend(parts.iter().zip(0..own.alternatives.len() as u32).map(|(&part, alternative)| {
                let [low, high] =
                    [part - slack, part + slack].map(|end| Rational::new(end.clamp(0, whole).into(), whole.into()));
                (ParameterId { choice, alternative }, Label { low, high })
            }));
        }
    }
    labels
}

fn exact(bounds: &Bounds) -> [Rational; 2] {
    [&bounds.lower, &bounds.upper].map(|end| end.exact.clone().unwrap())
}

/// Fails unless the result is that of the definition, on a program in which each query has its own condition.
fn assert_as_defined(result: crate::Result<Inferred>, program: &GroundProgram, observed: &[Literal]) {
    let defined = |query: &Query| {
        let evidence =
            observed.iter().map(|&seen| seen.into()).chain(query.given.iter().map(|(_, given)| given.clone()));
        let question = Question { queries: vec![query.formula.clone()], evidence: Formula::And(evidence.collect()) };
        oracle::answer(program, &question)?.pop()
    };
    let finished =
        |answer: &Answer| if let Answer::Final(bounds) = answer { exact(bounds) } else { panic!("{answer:?}") };
    let got = result.as_ref().ok().map(|inferred| inferred.answers.iter().map(finished).collect_vec());
    assert_eq!(got, program.queries.iter().map(defined).collect());
    if let Ok(inferred) = result {
        assert_eq!(inferred.inconsistent.as_ref().map(exact), oracle::inconsistent_mass(program));
    }
}

#[test]
fn a_compiled_program_answers_as_the_changed_program_does() {
    let (budget, origin) = (Budget::unlimited(), Span::new(SourceId(0), 0..0));
    check(120, testing::any_program, |case| {
        let (mut program, random) = (case.program.clone(), &mut case.random());
        for formula in case.question.queries.iter().cloned() {
            let given = random.random::<bool>().then(|| (String::new(), case.question.evidence.clone()));
            program.queries.push(Query { text: String::new(), formula, given, origin });
        }
        let tuning = TUNINGS[random.random_range(0..TUNINGS.len())];
        let method = Method { engine: Engine::Auto, on_inconsistent: OnInconsistent::Normalize, tuning };
        let problem = Arc::new(Problem::new(program.clone(), None, false));
        let once = Inference::new(problem.clone(), method, &budget);
        assert_as_defined(once.answer(&Changes::default(), method, true, &budget), &program, &[]);

        let observable = program.names.ids().filter(|_| random.random_bool(0.3)).collect_vec();
        let reusable = Inference::reusable(problem, method, &observable, &budget).unwrap();
        for _ in 0..3 {
            let (mut changed, labels) = (program.clone(), new_labels(&program, random));
            for (ParameterId { choice, alternative }, label) in labels.clone() {
                changed.choices[choice].alternatives[alternative as usize].label = changed.labels.push(label);
            }
            let observe = |&atom| [true, false].get(random.random_range(0..4)).map(|&value| Literal::new(atom, value));
            let observed = observable.iter().filter_map(observe).collect_vec();
            let changes = Changes::new(&program, labels, observed.iter().map(|&seen| (seen, origin))).unwrap();
            assert_as_defined(reusable.answer(&changes, method, true, &budget), &changed, &observed);
        }
    });
}
