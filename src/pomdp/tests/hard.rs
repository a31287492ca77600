//! Hard norms over long runs, and beside norms that cannot be kept.

use crate::{Program, Solution, SolveOptions, Syntax};

const OBSERVED: &str = "observation(o). 0.5::o.";
/// The agent cannot see the coin, so the fewest violations of `wrong` depend on its belief.
const GUESSING: &str =
    "state_fluent(up). 0.9::initially(up). up(1) :- up(0). action_fluent(heads). action_fluent(risky).
    violation(wrong) :- heads, not up(0). violation(wrong) :- not heads, up(0). utility(risky, 1).";

fn solve(text: &str, discount: f64, horizon: Option<usize>) -> Solution {
    let options = SolveOptions { discount: Some(discount), horizon, epsilon: 0.01, ..SolveOptions::default() };
    Program::from_text(&format!("{text} {OBSERVED}"), Syntax::Prolog).solve(&options).unwrap()
}

/// The action that pays is never taken.
#[track_caller]
fn assert_earns_nothing(solution: &Solution) {
    assert!(solution.stopped.is_none() && solution.upper.unwrap() <= 0.01, "{solution}");
}

fn is_kept(solution: &Solution, name: &str) -> bool {
    solution.norms.iter().any(|norm| norm.name == name && norm.kept == Some(true))
}

#[test]
fn a_tie_does_not_add_up_over_a_long_run() {
    let text = "action(careful). action(reckless). 0.1::crash :- careful. 0.1000001::crash :- reckless.
        violation(crash) :- crash. utility(reckless, 1).";
    assert_earns_nothing(&solve(text, 0.9999, None));
    assert_earns_nothing(&solve(text, 1.0, Some(3000)));
}

#[test]
fn a_rare_violation_is_avoided_beside_one_that_cannot_be() {
    for chance in ["0.000009", "0.0000000000003", "1.0e-20"] {
        let text = format!(
            "action(safe). action(risky). violation(noise). {chance}::violation(crash) :- risky. utility(risky, 1)."
        );
        for (discount, horizon) in [(0.9, None), (0.9999, None), (1.0, Some(1000))] {
            let solution = solve(&text, discount, horizon);
            assert_earns_nothing(&solution);
            assert!(is_kept(&solution, "crash"), "{chance} {discount}");
        }
    }
}

#[test]
fn a_rare_violation_is_avoided_where_the_others_depend_on_the_belief() {
    for crash in [
        "1.0e-20::violation(crash) :- risky, up(0).",
        "state_fluent(worn). 1.0e-20::initially(worn). worn(1) :- worn(0). violation(crash) :- risky, worn(0).",
    ] {
        let solution = solve(&format!("{GUESSING} {crash}"), 0.9, None);
        assert_earns_nothing(&solution);
        assert!(is_kept(&solution, "crash"), "{crash}");
    }
}

#[test]
fn the_reward_decides_a_real_dilemma() {
    for (paid, kept) in [("left", "right"), ("right", "left")] {
        let text = format!(
            "action(left). action(right). 0.3::violation(left) :- left. utility({paid}, 1).
             0.1::a :- right. 0.2::b :- right. 1/36::c :- right, not a, not b. violation(right) :- a; b; c."
        );
        for discount in [0.9, 0.9999] {
            let solution = solve(&text, discount, None);
            assert!((solution.value.unwrap() - 1.0 / (1.0 - discount)).abs() < 0.011 && is_kept(&solution, kept));
        }
    }
}
