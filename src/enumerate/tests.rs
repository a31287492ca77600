use itertools::Itertools;
use num_traits::ToPrimitive;
use rand::RngExt;

use super::*;
use crate::base::error::ErrorKind;
use crate::testing::{self, Case, Knobs, check, oracle};

fn exact(bounds: &Bounds) -> [Rational; 2] {
    [&bounds.lower, &bounds.upper].map(|end| end.exact.clone().unwrap())
}

#[test]
fn answers_are_those_of_the_definition() {
    check(600, testing::any_program, |Case { program, question, .. }| {
        let got = answer(program, question, true, &Budget::unlimited()).unwrap();
        assert_eq!(got.map(|bounds| bounds.iter().map(exact).collect_vec()), oracle::answer(program, question));
    });
}

#[test]
fn inconsistency_has_the_mass_of_the_definition_and_a_true_witness() {
    check(
        400,
        |random| testing::program(Knobs::ALL, random),
        |Case { program, .. }| {
            let got = inconsistency(program, true, &Budget::unlimited()).unwrap();
            assert_eq!(got.as_ref().map(|found| exact(&found.mass)), oracle::inconsistent_mass(program));
            assert!(got.is_none_or(|found| oracle::is_witness(program, &found.witness)));
        },
    );
}

#[test]
fn a_tabulation_groups_the_stable_models_of_each_total_choice() {
    check(
        200,
        |random| testing::program(Knobs { intervals: false, ..Knobs::ALL }, random),
        |case| {
            let (program, mut random) = (&case.program, case.random());
            let Some(first) = program.choices.first() else { return };
            let mut input = Csr::default();
            first.alternatives.iter().for_each(|alternative| input.push([alternative.atom]));
            let outputs = program.names.ids().filter(|_| random.random_bool(0.4)).collect_vec();
            let rules = program.rules.ids().collect_vec();
            let fragment = Fragment { program, rules: &rules, inputs: &[&input], outputs: &outputs };
            let table = tabulate(fragment, &Budget::unlimited()).unwrap();

            let mut rest = program.clone();
            rest.choices = program.choices.iter().skip(1).cloned().collect();
            for (context, row) in input.iter().zip_eq(table.rows.iter()) {
                let mut expected = BTreeMap::new();
                for (drawn, masses) in oracle::total_choices(&rest) {
                    let models = oracle::stable_models(program, &[context, &drawn].concat());
                    let seen =
                        |model: &Vec<AtomId>| outputs.iter().copied().filter(|a| model.contains(a)).collect_vec();
                    let set = models.iter().map(seen).sorted().dedup().collect_vec();
                    *expected.entry(set).or_insert(0.0) += masses[0].to_f64().unwrap();
                }
                assert_eq!(row.len(), expected.len());
                for &(set, mass) in row {
                    let set =
                        table.sets[set as usize].iter().map(|&valuation| table.valuations[valuation as usize].to_vec());
                    assert!((expected[&set.sorted().collect_vec()] - mass).abs() < 1e-12);
                }
            }
        },
    );
}

/// A program of independent facts with one label, and their atoms.
fn coins(count: usize, label: Rational) -> (GroundProgram, Vec<Formula<AtomId>>) {
    let mut program = GroundProgram::default();
    let labels = [[label.clone(), label]];
    let atoms = (0..count).map(|_| Formula::Atom(testing::add_choice(&mut program, &labels, false)[0])).collect();
    (program, atoms)
}

#[test]
fn evidence_below_the_smallest_float_is_conditioned_on() {
    let (program, coins) = coins(4, Rational::new(1.into(), BigInt::from(10).pow(200)));
    let evidence = Formula::And(vec![coins[0].clone(), coins[1].clone(), Formula::Or(coins[2..].to_vec())]);
    let question = Question { queries: vec![coins[2].clone()], evidence };
    let bounds = answer(&program, &question, false, &Budget::unlimited()).unwrap().unwrap();
    assert_eq!([bounds[0].lower.value, bounds[0].upper.value], [0.5, 0.5]);
}

#[test]
fn too_many_total_choices_are_refused() {
    let (program, coins) = coins(24, Rational::new(1.into(), 2.into()));
    let question = Question { queries: vec![Formula::Or(coins)], evidence: Formula::TRUE };
    assert_eq!(answer(&program, &question, false, &Budget::unlimited()).err().unwrap().kind(), ErrorKind::Limit);
}
