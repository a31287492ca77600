use std::sync::Arc;
use std::time::Duration;

use rand::RngExt;

use super::{Features, brute_optimum, is_refused, random_pomdp};
use crate::base::budget::Budget;
use crate::model::{Outcome, StateId};
use crate::plan::objective::Accumulation;
use crate::pomdp::model::{Pomdp, StateName};
use crate::pomdp::{PomdpSolution, Solver, optimum};
use crate::testing::cases;

fn solved(pomdp: &Pomdp, accumulation: Accumulation, epsilon: f64, solver: Solver) -> PomdpSolution {
    let solved = optimum(pomdp, accumulation, epsilon, solver, &Budget::unlimited()).unwrap();
    assert!(solved.stopped.is_none() && solved.value.width() <= epsilon, "{}", solved.value);
    solved
}

/// Checks that the controller earns its lower bound, and says whether it keeps every norm.
#[track_caller]
fn attains(solved: &PomdpSolution, pomdp: &Pomdp, accumulation: Accumulation, seed: u64) -> bool {
    let measured = solved.controller.evaluate(pomdp, accumulation, 1e-11, &Budget::unlimited()).unwrap();
    assert!(
        (solved.value.lower() - 1e-9..=solved.value.upper() + 1e-9).contains(&measured.reward.midpoint()),
        "seed {seed}"
    );
    measured.norms.iter().all(|norm| norm.kept == Some(true))
}

#[test]
fn finite_horizons_are_those_of_brute_force() {
    let (mut kept, mut broken) = (0, 0);
    for (seed, mut random) in cases(400) {
        let pomdp = random_pomdp(if seed % 2 == 0 { Features::Plain } else { Features::Restricted }, &mut random);
        let (discount, steps) = ([1.0, 0.9, 0.3][random.random_range(0..3)], random.random_range(1..=4));
        let accumulation = Accumulation::new(discount, Some(steps));
        let (solved, [fewest, best]) =
            (solved(&pomdp, accumulation, 1e-9, Solver::PointBased), brute_optimum(&pomdp, discount, steps));
        assert_eq!(attains(&solved, &pomdp, accumulation, seed), fewest == 0.0, "seed {seed}");
        let measured = solved.controller.evaluate(&pomdp, accumulation, 1e-11, &Budget::unlimited()).unwrap();
        let violations: f64 = measured.norms.iter().map(|norm| norm.violations.midpoint()).sum();
        assert!((violations - fewest).abs() <= 1e-8 * fewest + 1e-11, "seed {seed}: {violations} {fewest}");
        // Where violations only nearly tie, the solver has more plans to choose from.
        let is_rare = pomdp.rows.shapes.iter().flat_map(|shape| &shape.masses).any(|&mass| mass < 1e-5);
        let doubtful = fewest > 0.0 && (is_rare || pomdp.start.iter().any(|&(_, weight)| weight < 1e-5));
        assert!(
            doubtful || (solved.value.lower() - 1e-12..=solved.value.upper() + 1e-12).contains(&best),
            "seed {seed}"
        );
        (kept, broken) = (kept + seed % 2 * u64::from(fewest == 0.0), broken + u64::from(fewest > 0.0));
    }
    assert!(kept > 50 && broken > 10, "{kept} {broken}");
}

/// Each step ends the run with probability 0.4, which is the same as a discount of 0.6.
#[test]
fn total_rewards_are_those_of_the_discount_that_they_stand_for() {
    for (seed, mut random) in cases(20) {
        let pomdp = random_pomdp(Features::Plain, &mut random);
        let discounted = solved(&pomdp, Accumulation::new(0.6, None), 1e-4, Solver::PointBased);
        let mut names = pomdp.names.clone();
        let end: StateId = names.states.push(StateName::default());
        let split =
            |(mass, outcome): (f64, Outcome)| [(0.6 * mass, outcome), (0.4 * mass, Outcome { next: end, ..outcome })];
        let row = |state, action| pomdp.outcomes(state, action).flat_map(split).collect();
        let mut ending = pomdp.rebuilt(names, row).unwrap();
        ending.end_state();
        let ending = ending.finish(pomdp.start.clone(), pomdp.rows.rounding());
        let accumulation = Accumulation::new(1.0, None);
        let total = solved(&ending, accumulation, 1e-3, Solver::PointBased);
        assert!(
            total.value.lower() <= discounted.value.upper() && discounted.value.lower() <= total.value.upper(),
            "seed {seed}"
        );
        attains(&total, &ending, accumulation, seed);
    }
}

#[test]
fn large_beliefs_are_mixed_soundly() {
    for (seed, mut random) in cases(8) {
        let (pomdp, accumulation) = (random_pomdp(Features::Large, &mut random), Accumulation::new(1.0, Some(4)));
        let (solved, best) = (solved(&pomdp, accumulation, 1e-9, Solver::PointBased), brute_optimum(&pomdp, 1.0, 4)[1]);
        assert!((solved.value.lower() - 1e-12..=solved.value.upper() + 1e-12).contains(&best), "seed {seed}");
    }
}

#[test]
fn bounds_without_a_horizon_hold_the_value_of_a_long_one() {
    for (seed, mut random) in cases(40) {
        let (pomdp, accumulation) = (random_pomdp(Features::Plain, &mut random), Accumulation::new(0.2, None));
        let (solved, best) = (solved(&pomdp, accumulation, 1e-6, Solver::PointBased), brute_optimum(&pomdp, 0.2, 5)[1]);
        let rest = 6.0 * 0.2f64.powi(5) / 0.8;
        assert!((solved.value.lower() - rest..=solved.value.upper() + rest).contains(&best), "seed {seed}");
    }
}

#[test]
fn the_two_solvers_agree_and_their_controllers_earn_the_lower_bound() {
    for (seed, mut random) in cases(40) {
        let pomdp = random_pomdp(if seed % 2 == 0 { Features::Plain } else { Features::Restricted }, &mut random);
        let accumulation = Accumulation::new(0.6, None);
        if is_refused(&pomdp, accumulation) {
            continue;
        }
        let search = solved(&pomdp, accumulation, 1e-4, Solver::PointBased);
        // A rare process needs exponentially many vectors. The bounds must hold wherever the iteration stops.
        let budget = Budget::new(Some(Duration::from_secs(3)), u64::MAX, Arc::new(()));
        let hansen = optimum(&pomdp, accumulation, 0.05, Solver::PolicyIteration, &budget).unwrap();
        assert!(hansen.stopped.is_some() || hansen.value.width() <= 0.05, "seed {seed}");
        assert!(
            search.value.lower() <= hansen.value.upper() && hansen.value.lower() <= search.value.upper(),
            "seed {seed}"
        );
        assert_eq!(attains(&search, &pomdp, accumulation, seed), attains(&hansen, &pomdp, accumulation, seed));
    }
}

/// Wherever the clock stops the search, what it gives must hold.
#[test]
fn a_search_that_is_stopped_keeps_its_promises() {
    for (seed, mut random) in cases(30) {
        let (pomdp, accumulation) = (random_pomdp(Features::Plain, &mut random), Accumulation::new(0.9, None));
        let budget = Budget::new(Some(Duration::from_micros(500 << (seed % 6))), u64::MAX, Arc::new(()));
        let Ok(early) = optimum(&pomdp, accumulation, 1e-9, Solver::PointBased, &budget) else { continue };
        let close = solved(&pomdp, accumulation, 1e-2, Solver::PointBased);
        assert!(
            early.value.lower() <= close.value.upper() && close.value.lower() <= early.value.upper(),
            "seed {seed}"
        );
        attains(&early, &pomdp, accumulation, seed);
    }
}
