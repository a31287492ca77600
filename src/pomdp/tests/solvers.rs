use std::sync::Arc;
use std::time::Duration;

use rand::RngExt;

use super::{Features, is_refused, optimum, random_pomdp};
use crate::base::budget::Budget;
use crate::pomdp::model::{Objective, Outcome, Pomdp, State};
use crate::pomdp::{Solved, Solver, solve};
use crate::testing::cases;

fn solved(pomdp: &Pomdp, objective: Objective, epsilon: f64, solver: Solver) -> Solved {
    let solved = solve(pomdp, objective, epsilon, solver, &Budget::unlimited()).unwrap();
    assert!(solved.stopped.is_none() && solved.upper - solved.lower <= epsilon, "{} {}", solved.lower, solved.upper);
    solved
}

/// Checks that the controller earns its lower bound, and says whether it keeps every norm.
#[track_caller]
fn attains(solved: &Solved, pomdp: &Pomdp, objective: Objective, seed: u64) -> bool {
    let measured = solved.controller.measure(pomdp, objective, 1e-11, &Budget::unlimited()).unwrap();
    assert!((solved.lower - 1e-9..=solved.upper + 1e-9).contains(&measured.reward), "seed {seed}");
    measured.norms.iter().all(|norm| norm.kept == Some(true))
}

#[test]
fn finite_horizons_are_those_of_brute_force() {
    let (mut kept, mut broken) = (0, 0);
    for (seed, mut random) in cases(400) {
        let pomdp = random_pomdp(if seed % 2 == 0 { Features::Plain } else { Features::Restricted }, &mut random);
        let (discount, steps) = ([1.0, 0.9, 0.3][random.random_range(0..3)], random.random_range(1..=4));
        let objective = Objective { discount, horizon: Some(steps) };
        let (solved, [fewest, best]) =
            (solved(&pomdp, objective, 1e-9, Solver::PointBased), optimum(&pomdp, discount, steps));
        assert_eq!(attains(&solved, &pomdp, objective, seed), fewest == 0.0, "seed {seed}");
        let measured = solved.controller.measure(&pomdp, objective, 1e-11, &Budget::unlimited()).unwrap();
        let violations: f64 = measured.norms.iter().map(|norm| norm.violations).sum();
        assert!((violations - fewest).abs() <= 1e-8 * fewest, "seed {seed}: {violations} {fewest}");
        // Where violations only nearly tie, the solver has more plans to choose from.
        let is_rare = pomdp.rows.iter().flatten().any(|outcome| outcome.probability < 1e-5);
        let doubtful = fewest > 0.0 && (is_rare || pomdp.start.iter().any(|&(_, weight)| weight < 1e-5));
        assert!(doubtful || (solved.lower - 1e-12..=solved.upper + 1e-12).contains(&best), "seed {seed}");
        (kept, broken) = (kept + seed % 2 * u64::from(fewest == 0.0), broken + u64::from(fewest > 0.0));
    }
    assert!(kept > 50 && broken > 10, "{kept} {broken}");
}

/// Each step ends the run with probability 0.4, which is the same as a discount of 0.6.
#[test]
fn total_rewards_are_those_of_the_discount_that_they_stand_for() {
    for (seed, mut random) in cases(20) {
        let mut pomdp = random_pomdp(Features::Plain, &mut random);
        let discounted = solved(&pomdp, Objective { discount: 0.6, horizon: None }, 1e-4, Solver::PointBased);
        let end = pomdp.states.push(State { terminal: true, ..State::default() });
        let ending = pomdp.with_rows(|state, action| {
            let row = if state == end { &[] } else { pomdp.row(state, action) };
            let split = |&step: &Outcome| {
                [(step.next, 0.6), (end, 0.4)].map(|(next, part)| Outcome {
                    next,
                    probability: part * step.probability,
                    ..step
                })
            };
            row.iter().flat_map(split).collect()
        });
        let objective = Objective { discount: 1.0, horizon: None };
        let total = solved(&ending, objective, 1e-3, Solver::PointBased);
        assert!(total.lower <= discounted.upper && discounted.lower <= total.upper, "seed {seed}");
        attains(&total, &ending, objective, seed);
    }
}

#[test]
fn large_beliefs_are_mixed_soundly() {
    for (seed, mut random) in cases(8) {
        let (pomdp, objective) =
            (random_pomdp(Features::Large, &mut random), Objective { discount: 1.0, horizon: Some(4) });
        let (solved, best) = (solved(&pomdp, objective, 1e-9, Solver::PointBased), optimum(&pomdp, 1.0, 4)[1]);
        assert!((solved.lower - 1e-12..=solved.upper + 1e-12).contains(&best), "seed {seed}");
    }
}

#[test]
fn bounds_without_a_horizon_hold_the_value_of_a_long_one() {
    for (seed, mut random) in cases(40) {
        let (pomdp, objective) =
            (random_pomdp(Features::Plain, &mut random), Objective { discount: 0.2, horizon: None });
        let (solved, best) = (solved(&pomdp, objective, 1e-6, Solver::PointBased), optimum(&pomdp, 0.2, 5)[1]);
        let rest = 6.0 * 0.2f64.powi(5) / 0.8;
        assert!((solved.lower - rest..=solved.upper + rest).contains(&best), "seed {seed}");
    }
}

#[test]
fn the_two_solvers_agree_and_their_controllers_earn_the_lower_bound() {
    for (seed, mut random) in cases(40) {
        let pomdp = random_pomdp(if seed % 2 == 0 { Features::Plain } else { Features::Restricted }, &mut random);
        let objective = Objective { discount: 0.6, horizon: None };
        if is_refused(&pomdp, objective) {
            continue;
        }
        let search = solved(&pomdp, objective, 1e-4, Solver::PointBased);
        // A rare process needs exponentially many vectors. The bounds must hold wherever the iteration stops.
        let budget = Budget::new(Some(Duration::from_secs(3)), u64::MAX, Arc::new(()));
        let hansen = solve(&pomdp, objective, 0.05, Solver::PolicyIteration, &budget).unwrap();
        assert!(hansen.stopped.is_some() || hansen.upper - hansen.lower <= 0.05, "seed {seed}");
        assert!(search.lower <= hansen.upper && hansen.lower <= search.upper, "seed {seed}");
        assert_eq!(attains(&search, &pomdp, objective, seed), attains(&hansen, &pomdp, objective, seed));
    }
}

/// Wherever the clock stops the search, what it gives must hold.
#[test]
fn a_search_that_is_stopped_keeps_its_promises() {
    for (seed, mut random) in cases(30) {
        let (pomdp, objective) =
            (random_pomdp(Features::Plain, &mut random), Objective { discount: 0.9, horizon: None });
        let budget = Budget::new(Some(Duration::from_micros(500 << (seed % 6))), u64::MAX, Arc::new(()));
        let Ok(early) = solve(&pomdp, objective, 1e-9, Solver::PointBased, &budget) else { continue };
        let close = solved(&pomdp, objective, 1e-2, Solver::PointBased);
        assert!(early.lower <= close.upper && close.lower <= early.upper, "seed {seed}");
        attains(&early, &pomdp, objective, seed);
    }
}
