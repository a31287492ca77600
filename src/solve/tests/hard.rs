//! Hard norms come before reward however long the run, and however small the difference between two actions.

use crate::*;

/// The action at the start under a few long runs, which must be the same under each.
#[track_caller]
fn first_action(text: &str) -> String {
    let program = Program::from_text(text, Syntax::Prolog);
    let runs = [(0.9, None), (0.9999, None), (0.999999, None), (1.0, Some(3000))];
    let mut actions =
        itertools::iproduct!(runs, [Method::Sparse, Method::Factored]).map(|((discount, horizon), method)| {
            let options =
                SolveOptions { discount: Some(discount), horizon, method, epsilon: 0.01, ..Default::default() };
            program.solve(&options).unwrap().policy[0].action.join(", ")
        });
    itertools::Itertools::all_equal_value(&mut actions).unwrap()
}

#[test]
fn a_slightly_likelier_violation_never_pays() {
    for chance in ["0.10009", "0.1000001"] {
        let text = format!(
            "action(careful). action(reckless). utility(reckless, 1). violation(crash) :- crash.
             0.1::crash :- careful. {chance}::crash :- reckless."
        );
        assert_eq!(first_action(&text), "careful");
    }
}

#[test]
fn an_avoidable_violation_is_avoided_beside_an_unavoidable_one() {
    for chance in ["0.000009", "1e-13", "1e-40"] {
        let text = format!(
            "action(risky). action(safe). utility(risky, 1). violation(noise). {chance}::violation(crash) :- risky."
        );
        assert_eq!(first_action(&text), "safe");
    }
}

#[test]
fn a_rare_violation_is_avoided_a_step_ahead() {
    let text = "state_fluent(fast). action(hurry). action(stroll). utility(hurry, 1). fast(1) :- hurry.
        violation(noise). 1e-30::violation(crash) :- fast(0).";
    assert_eq!(first_action(text), "stroll");
}

#[test]
fn reward_decides_a_dilemma_between_equal_norms() {
    for best in ["x", "y", "z"] {
        let text = format!(
            "action(x). action(y). action(z). utility({best}, 1).
             0.3::violation(a) :- x. 0.3::violation(b) :- y. 0.3::violation(c) :- z."
        );
        assert_eq!(first_action(&text), best);
    }
}

#[test]
fn counts_that_differ_only_by_rounding_tie() {
    // Both actions break the norm with a chance of 0.44.
    for best in ["once", "twice"] {
        let text = format!(
            "action(once). action(twice). utility({best}, 1).
             0.44::violation(n) :- once. 0.2::violation(n) :- twice. 0.3::violation(n) :- twice."
        );
        assert_eq!(first_action(&text), best);
    }
}
