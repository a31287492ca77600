//! `compile` against `enumerate`. Under test, the thresholds of the race, of compaction and of splitting
//! queries are low enough for these small programs to reach every path.

use std::collections::BTreeMap;

use itertools::Itertools;
use rand::RngExt;
use rand::seq::IndexedRandom;

use super::*;
use crate::base::graph::Csr;
use crate::base::term::Rational;
use crate::enumerate;
use crate::ground::fragment::{Fragment, Tabulation};
use crate::ground::program::{AtomId, Label, Literal, Rule};
use crate::ground::question::Bounds;
use crate::testing::{self, Knobs, Random, cases, oracle};

/// Elimination alone, composition wherever it applies, and the race between them.
const EFFORTS: [Effort; 3] = [
    Effort { sprint: None, ..Effort::UNLIMITED },
    Effort { sprint: Some(1 << 30), ..Effort::UNLIMITED },
    Effort::UNLIMITED,
];

fn knobs(random: &mut Random) -> Knobs {
    let knobs = Knobs::random(random);
    match random.random_range(0..4) {
        0 => Knobs { atoms: 14, rules: 24, choices: 6, ..knobs },
        1 => Knobs { atoms: 4, rules: 16, choices: 6, ..knobs },
        _ => knobs,
    }
}

/// A random program in which weight rules often share their terms, as those of `#count { .. } = N` do.
fn program(knobs: Knobs, random: &mut Random) -> GroundProgram {
    let mut program = testing::program(knobs, random);
    let heads = program.rules.iter().flat_map(|rule| rule.head.clone()).collect_vec();
    for mut rule in program.rules.clone() {
        while let (Some(weight_body), Some(&head), true) =
            (&mut rule.weight_body, heads.choose(random), random.random())
        {
            weight_body.bound = random.random_range(1..=8);
            program.rules.push(Rule { head: [head][..].into(), ..rule.clone() });
        }
    }
    // Many short rules for one head make a dense gate.
    let read = program.rules.iter().flat_map(|rule| rule.body.clone()).take(8).collect_vec();
    if let (Some(&head), true) = (heads.choose(random), random.random_bool(0.3)) {
        let below = read.iter().copied().filter(|literal| literal.atom() < head || !heads.contains(&literal.atom()));
        for pair in below.array_combinations::<2>().filter(|_| random.random_bool(0.5)) {
            program.rules.push(Rule::new([head], pair, None));
        }
    }
    program
}

fn exact(bounds: &Bounds) -> [Rational; 2] {
    [&bounds.lower, &bounds.upper].map(|end| end.exact.clone().unwrap())
}

fn all_exact(answer: &Answer) -> Option<Vec<[Rational; 2]>> {
    answer.bounds.as_ref().map(|bounds| bounds.iter().map(exact).collect())
}

fn is_close(got: &Bounds, want: &Bounds) -> bool {
    (got.lower.value - want.lower.value).abs() < 1e-10 && (got.upper.value - want.upper.value).abs() < 1e-10
}

#[test]
fn answers_are_those_of_enumerate() {
    let budget = Budget::unlimited();
    for (seed, mut random) in cases(300) {
        let program = program(knobs(&mut random), &mut random);
        let question = testing::question(&program, &mut random);
        let context = || format!("seed {seed}\n{}", testing::show(&program, &question));
        let want = enumerate::answer(&program, &question, true, &budget).unwrap();
        for effort in EFFORTS {
            let [rounded, got] =
                [false, true].map(|exact| answer(&program, &question, exact, effort, &budget).unwrap());
            assert_eq!(all_exact(&got), all_exact(&want), "{}", context());
            assert_eq!(rounded.bounds.is_some(), want.bounds.is_some(), "{}", context());
            for (got, want) in rounded.bounds.iter().flatten().zip(want.bounds.iter().flatten()) {
                assert!(is_close(got, want), "{got:?} {want:?} {}", context());
            }
        }
    }
}

#[test]
fn composition_and_elimination_agree_past_the_reach_of_enumerate() {
    for (seed, mut random) in cases(60) {
        let knobs = Knobs { atoms: 20, rules: 36, choices: 14, intervals: false, ..Knobs::random(&mut random) };
        let program = program(Knobs { disjunction: false, ..knobs }, &mut random);
        let question = testing::question(&program, &mut random);
        let by = |effort| all_exact(&answer(&program, &question, true, effort, &Budget::unlimited()).unwrap());
        assert_eq!(by(EFFORTS[0]), by(EFFORTS[1]), "seed {seed}\n{}", testing::show(&program, &question));
    }
}

/// Multi-valued variables in layers, each a partial function of two earlier ones or a coarser view of one.
fn layered(random: &mut Random) -> GroundProgram {
    let (mut program, mut variables) = (GroundProgram::default(), Vec::<Vec<AtomId>>::new());
    let named = |program: &mut GroundProgram, values| (0..values).map(|_| program.auxiliary_atom()).collect_vec();
    for _ in 0..random.random_range(2..=5) {
        let share = Rational::new(1.into(), 4.into());
        let die = testing::add_choice(&mut program, &vec![[share.clone(), share]; random.random_range(2..=4)], false);
        let parent = variables.choose(random).unwrap_or(&die).clone();
        let (joint, view) = (named(&mut program, 4), named(&mut program, 2));
        for (&face, &value) in die.iter().cartesian_product(&parent) {
            let head = joint.get(random.random_range(0..5));
            head.into_iter()
                .for_each(|&head| _ = program.rules.push(Rule::new([head], [face.into(), value.into()], None)));
        }
        for &value in joint.iter().chain(&die).skip(4 * random.random_range(0..2)).take(4) {
            program.rules.push(Rule::new([view[random.random_range(0..2)]], [value.into()], None));
        }
        variables.extend([[&joint[..2], &view[..]].concat(), joint]);
    }
    program
}

#[test]
fn columns_keep_the_answers_of_layered_variables() {
    let budget = Budget::unlimited();
    for (seed, mut random) in cases(150) {
        let program = layered(&mut random);
        let question = Question { queries: program.names.ids().map(Formula::Atom).collect(), evidence: Formula::TRUE };
        let by = |effort| all_exact(&answer(&program, &question, true, effort, &budget).unwrap());
        assert_eq!(by(EFFORTS[0]), by(EFFORTS[1]), "seed {seed}\n{}", testing::show_program(&program));
    }
}

#[test]
fn a_chain_of_intervals_with_evidence_has_the_bounds_of_enumerate() {
    let budget = Budget::unlimited();
    for (seed, mut random) in cases(12) {
        let mut program = GroundProgram::default();
        let mut caused = |program: &mut GroundProgram, causes: &[Literal]| {
            let effect = program.auxiliary_atom();
            for &cause in causes {
                let low = random.random_range(0..9);
                let label = [low, low + random.random_range(0..=2)].map(|end| Rational::new(end.into(), 10.into()));
                let drawn = testing::add_choice(program, &[label], false)[0];
                program.rules.push(Rule::new([effect], [cause, drawn.into()], None));
            }
            Literal::from(effect)
        };
        let always = !Literal::from(program.auxiliary_atom());
        let first = caused(&mut program, &[always]);
        let second = caused(&mut program, &[first, !first]);
        let third = caused(&mut program, &[second, !second]);
        let signs = [second, third].map(|state| Formula::Atom(caused(&mut program, &[state, !state]).atom()));
        let question = Question { queries: vec![Formula::Atom(first.atom())], evidence: Formula::And(signs.into()) };
        let want = enumerate::answer(&program, &question, true, &budget).unwrap();
        let [rounded, got] =
            [false, true].map(|exact| answer(&program, &question, exact, EFFORTS[0], &budget).unwrap());
        assert_eq!(all_exact(&got), all_exact(&want), "seed {seed}");
        assert!(rounded.bounds.iter().flatten().zip(want.bounds.iter().flatten()).all(|(a, b)| is_close(a, b)));
    }
}

#[test]
fn choices_with_unlisted_vertices_have_the_bounds_of_enumerate() {
    let budget = Budget::unlimited();
    for (seed, mut random) in cases(60) {
        let mut program = GroundProgram::default();
        let dice = [5, 3].map(|faces| {
            let mut end = |from: i32| Rational::new(random.random_range(from..=from + 2).into(), (3 * faces).into());
            let labels = (0..faces).map(|_| [end(0), end(3)]).collect_vec();
            testing::add_choice(&mut program, &labels, random.random())
        });
        let [asked, seen] = [(); 2].map(|()| program.auxiliary_atom());
        for (&first, &second, head) in itertools::iproduct!(&dice[0], &dice[1], [asked, seen]) {
            if random.random() {
                program.rules.push(Rule::new([head], [first.into(), second.into()], None));
            }
        }
        let question = Question { queries: vec![Formula::Atom(asked)], evidence: Formula::Atom(seen) };
        let want = enumerate::answer(&program, &question, true, &budget).unwrap();
        let [rounded, got] =
            [false, true].map(|exact| answer(&program, &question, exact, EFFORTS[seed as usize % 2], &budget).unwrap());
        assert_eq!(all_exact(&got), all_exact(&want), "seed {seed}");
        assert!(
            rounded.bounds.iter().flatten().zip(want.bounds.iter().flatten()).all(|(a, b)| is_close(a, b)),
            "seed {seed}"
        );
    }
}

#[test]
fn an_answer_without_evidence_proves_a_consistent_program_so() {
    for (seed, mut random) in cases(200) {
        let program = testing::program(Knobs::random(&mut random), &mut random);
        let question = Question { evidence: Formula::TRUE, ..testing::question(&program, &mut random) };
        let got = answer(&program, &question, false, EFFORTS[seed as usize % 3], &Budget::unlimited()).unwrap();
        assert_eq!(got.proves_consistency, oracle::inconsistent_mass(&program).is_none(), "seed {seed}");
    }
}

#[test]
fn inconsistency_has_the_mass_of_the_definition_and_a_true_witness() {
    let budget = Budget::unlimited();
    for (seed, mut random) in cases(400) {
        let program = testing::program(Knobs::random(&mut random), &mut random);
        let context = format!("seed {seed}\n{}", testing::show_program(&program));
        let effort = EFFORTS[seed as usize % EFFORTS.len()];
        let [rounded, got] = [false, true].map(|exact| inconsistency(&program, exact, effort, &budget).unwrap());
        assert_eq!(got.as_ref().map(|found| exact(&found.mass)), oracle::inconsistent_mass(&program), "{context}");
        for (rounded, got) in rounded.iter().zip_eq(&got) {
            assert!(is_close(&rounded.mass, &got.mass) && oracle::is_witness(&program, &got.witness), "{context}");
        }
    }
}

#[test]
fn tabulations_are_those_of_enumerate() {
    let by_set = |table: Tabulation| {
        let set = |set: u32| table.sets[set as usize].iter().map(|&one| table.valuations[one as usize].to_vec());
        let row = |row: &[(u32, f64)]| row.iter().map(|&(id, mass)| (set(id).sorted().collect(), mass)).collect();
        table.rows.iter().map(row).collect::<Vec<BTreeMap<Vec<Vec<AtomId>>, f64>>>()
    };
    for (seed, mut random) in cases(400) {
        let program = program(Knobs { intervals: false, ..knobs(&mut random) }, &mut random);
        let input = |choice: &crate::ground::program::Choice| {
            let mut values = Csr::default();
            choice.alternatives.iter().for_each(|alternative| values.push([alternative.atom]));
            values.push([]);
            values
        };
        let inputs = program.choices.iter().take(random.random_range(0..3)).map(input).collect_vec();
        let outputs = program.names.ids().filter(|_| random.random_bool(0.4)).collect_vec();
        let (rules, inputs) = (program.rules.ids().collect_vec(), inputs.iter().collect_vec());
        let fragment = Fragment { program: &program, rules: &rules, inputs: &inputs, outputs: &outputs };
        let got = by_set(tabulate(fragment, Effort::UNLIMITED, &Budget::unlimited()).unwrap());
        let want = by_set(enumerate::tabulate(fragment, &Budget::unlimited()).unwrap());
        let context = format!("seed {seed}, outputs {outputs:?}\n{}", testing::show_program(&program));
        for (got, want) in got.iter().zip_eq(&want) {
            assert!(got.keys().eq(want.keys()), "{got:?} {want:?} {context}");
            assert!(got.values().zip(want.values()).all(|(a, b)| (a - b).abs() < 1e-12), "{context}");
        }
    }
}

#[test]
fn a_compiled_program_answers_as_the_changed_program_does() {
    let budget = Budget::unlimited();
    for (seed, mut random) in cases(150) {
        let program = testing::program(Knobs::random(&mut random), &mut random);
        let question = testing::question(&program, &mut random);
        let observable = program.names.ids().filter(|_| random.random_bool(0.3)).collect_vec();
        let compiled = Compiled::new(&program, &question, &observable, &budget).unwrap();
        for _ in 0..3 {
            let (mut changed, mut changes) = (program.clone(), Changes::default());
            for id in program.choices.ids() {
                let outcomes = program.choices[id].alternatives.len() + usize::from(!program.choices[id].exhaustive);
                let parts: Vec<i32> = (0..outcomes).map(|_| random.random_range(0..3)).collect();
                let whole: i32 = parts.iter().sum();
                if whole > 0 && random.random() {
                    for (alternative, &part) in changed.choices[id].alternatives.iter_mut().zip(&parts) {
                        let value = Rational::new(part.into(), whole.into());
                        alternative.label = changed.labels.push(Label { low: value.clone(), high: value });
                    }
                    changes.distributions.push((id, changed.vertices(id).unwrap().remove(0)));
                }
            }
            let mut evidence = vec![question.evidence.clone()];
            for &atom in &observable {
                if let Some(&seen) = [true, false].get(random.random_range(0..4)) {
                    changes.evidence.push(Literal::new(atom, seen));
                    evidence.push(if seen { Formula::Atom(atom) } else { !Formula::Atom(atom) });
                }
            }
            let asked = Question { queries: question.queries.clone(), evidence: Formula::And(evidence) };
            let context = format!("seed {seed}\n{}", testing::show(&changed, &asked));
            let got = compiled.answer(&changes, true, &budget).unwrap();
            assert_eq!(
                all_exact(&got),
                all_exact(&enumerate::answer(&changed, &asked, true, &budget).unwrap()),
                "{context}"
            );
            let lost = compiled.inconsistency(&program, &changes, true, &budget).unwrap();
            assert_eq!(lost.map(|found| exact(&found.mass)), oracle::inconsistent_mass(&changed), "{context}");
        }
    }
}
