//! What a planning result claims holds, and its text claims no more.

use crate::support::{assert_close, credal};

fn solve(text: &str, arguments: &str) -> crate::support::Run {
    credal(&[("p.pl", text)], &format!("solve p.pl {arguments}"))
}

/// The engine fails in a step with chance 0.1, and the trip ends with chance 0.5: it ever fails with chance 2/11.
const TRIP: &str = "state_fluent(home). action(drive). terminal_state :- home(0). 0.5::home(1).
    0.1::violation(engine). sanction(engine, 1).";

#[test]
fn rewards_that_cancel_keep_their_digits() {
    let text = "state_fluent(x). action(a). x(1). income :- a. fee :- a. cost :- a.
        utility(income, 1000000000000.0). utility(fee, 0.1). utility(cost, -1000000000000.0).";
    for method in ["sparse", "factored"] {
        assert_close(solve(text, &format!("--json --method {method}")).json()["value"].as_f64().unwrap(), 1.0, 1e-9);
    }
}

#[test]
fn a_risk_is_not_discounted() {
    for (arguments, risk) in
        [("", 2.0 / 11.0), ("--method factored", 2.0 / 11.0), ("-g 0.1", 2.0 / 11.0), ("-z 2", 0.145)]
    {
        assert_close(
            solve(TRIP, &format!("--json {arguments}")).json()["norms"][0]["risk"].as_f64().unwrap(),
            risk,
            1e-6,
        );
    }
    assert!(solve(TRIP, "").stdout.contains("worst-case risk  discounted violations"));
    assert!(solve(TRIP, "-g 1").stdout.contains("worst-case risk  expected violations"));
}

#[test]
fn a_risk_is_exact_where_nature_can_stall_or_runs_are_long() {
    // Nature can wait for ever, and does best to let the one roll happen.
    let stalling = "state_fluent(over). state_fluent(rolls). action(a). terminal_state :- over(0).
        wait ; rolls(1). over(1) :- rolls(0). 0.25::violation(n) :- rolls(0). sanction(n, 1).";
    let long = "state_fluent(over). action(a). terminal_state :- over(0). 0.000003::over(1); 0.000001::violation(n).
        sanction(n, 1).";
    for text in [stalling, long] {
        let norm = &solve(text, "--json").json()["norms"][0];
        [0, 1].into_iter().for_each(|end| assert_close(norm["risk_bounds"][end].as_f64().unwrap(), 0.25, 1e-6));
    }
}

#[test]
fn a_risk_that_is_short_of_work_is_an_interval() {
    // The factored form has only sweeps, and a run lasts 250,000 steps.
    let text = "state_fluent(over). action(a). terminal_state :- over(0). 0.000003::over(1); 0.000001::violation(n).
        sanction(n, 1).";
    let norm = &solve(text, "--method factored --json").json()["norms"][0];
    let [lower, upper] = [0, 1].map(|end| norm["risk_bounds"][end].as_f64().unwrap());
    assert!(lower < 0.24 && 0.26 < upper && norm["risk"] == upper, "{norm}");
    assert!(solve(text, "--method factored").stdout.contains("soft, sanction 1  ["));
}

#[test]
fn a_risk_is_exact_under_a_long_horizon() {
    for arguments in ["-z 300", "-z 300 -g 1", "-z 1000000000"] {
        assert_close(
            solve(TRIP, &format!("--json {arguments}")).json()["norms"][0]["risk"].as_f64().unwrap(),
            2.0 / 11.0,
            1e-6,
        );
    }
}

#[test]
fn without_a_start_a_run_still_begins_with_an_empty_memory() {
    // The goal takes one `go`. Only then does the policy turn to its first action, which is a violation in each step.
    let text = "state_fluent(at(a), multivalued). state_fluent(at(b), multivalued). action(dump). action(go).
        at(a, 1). violation(n) :- dump. sanction(n, 1).";
    assert_close(solve(text, "--ltl go --json").json()["norms"][0]["violations"].as_f64().unwrap(), 9.0, 1e-6);
}

#[test]
fn a_tiny_value_gets_its_digits() {
    let text = "state_fluent(over). state_fluent(bad). action(go). over(1). bad(1) :- bad(0).
        0.0000000480135::bad(1) :- not over(0). violation(n) :- bad(1), not bad(0). sanction(n, 0).";
    let shown = solve(text, "--ltl 'F bad'").stdout;
    assert!(shown.contains("at the start: 4.80135e-8") && shown.contains("sanction 0  4.80135e-8"), "{shown}");
}

#[test]
fn a_run_that_falls_short_prints_intervals() {
    // A float near 10^13 has no sixth decimal.
    let run = solve("action(a). utility(a, 1000000000000.3).", "");
    let line = run.stdout.lines().find_map(|line| line.strip_prefix("Value at the start: [")).expect(&run.stdout);
    let ends: Vec<f64> = line.trim_end_matches(']').split(", ").map(|end| end.parse().unwrap()).collect();
    assert!(run.status == 3 && ends[0] < 10000000000003.0 && 10000000000003.0 < ends[1], "{line}");
    assert!(!run.stdout.contains('±'), "{}", run.stdout);
}

#[test]
fn the_advice_for_a_large_process_works() {
    let text = "state_fluent(up(I)) :- between(1, 60, I). action(rest). 0.5::up(I, 1) :- between(1, 60, I). utility(up(1, 0), 1).";
    let files = [("p.pl", text), ("rules.pl", "do(rest).")];
    for command in ["solve", "simulate"] {
        let run = credal(&files, &format!("{command} p.pl"));
        run.assert_refused(3, &["simulate --policy FILE --nature random"]);
        assert!(!run.stderr.contains("--state") && !run.stderr.contains("learn"), "{}", run.stderr);
    }
    assert_eq!(credal(&files, "simulate p.pl --policy rules.pl --nature random -t 2").status, 0);
}
