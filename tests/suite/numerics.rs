//! Processes that are hard on floats, and interval choices with many heads.

use itertools::Itertools;
use serde_json::Value;

use crate::support::{Run, assert_close, credal};

const METHODS: [&str; 2] = ["--method sparse", "--method factored"];

fn run(program: &str, command: &str, options: &str) -> Run {
    credal(&[("m.pl", program)], &format!("{command} m.pl {options}"))
}

fn json(program: &str, command: &str, options: &str) -> Value {
    run(program, command, &format!("{options} --json")).json()
}

fn ends(bounds: &Value) -> [f64; 2] {
    ["lower", "upper"].map(|end| bounds[end].as_f64().unwrap())
}

#[track_caller]
fn assert_solved(program: &str, options: &str, truth: f64) {
    for method in METHODS {
        let [lower, upper] = ends(&json(program, "solve", &format!("{options} {method} --summary")));
        assert!(lower <= truth && truth <= upper && upper - lower <= 2e-6, "{method}: [{lower}, {upper}]");
    }
}

/// An annotated disjunction over `0..count`.
fn heads(count: usize, label: &str, atom: impl Fn(usize) -> String) -> String {
    (0..count).map(|head| format!("{label}::{}", atom(head))).join("; ")
}

#[test]
fn the_faces_of_a_wide_die_add_up_without_drift() {
    let die = heads(2000, "0.0005", |face| format!("face({face})"));
    let program = format!(
        "state_fluent(done). action(roll). terminal_state :- done(0). utility(roll, -1).
         other :- face(I), I > 0. done(1) :- not other. {die}."
    );
    assert_solved(&program, "-g 1", -2000.0);
    let masses = &json(&program, "transitions", "--state ''")["transitions"][0]["masses"];
    assert!(masses.as_array().unwrap().iter().any(|mass| ends(mass) == [0.9995; 2]), "{masses}");
}

#[test]
fn rewards_that_cancel_keep_their_digits() {
    // Each step earns 0.1, so the value is 1.
    let process = "state_fluent(x). initially(x). action(a). x(1). income :- a. cost :- a. 0.5::sale. paid :- sale.";
    for amounts in [
        "utility(income, 1e12). utility(a, 0.1). utility(cost, -1e12).",
        "utility(income, 1e300). utility(income, 0.1). utility(cost, -1e300).",
        "utility(x(0), 1000000000000.1). utility(a, -1e12).",
        "utility(x(1), 100000000000000000000.1). utility(cost, -1e20).",
        "utility(sale, 1000000000000.2). utility(paid, -1e12).",
    ] {
        let program = format!("{process} {amounts}");
        assert_solved(&program, "", 1.0);
        let runs = json(&program, "simulate", "--horizon 1 --trials 400");
        assert_close(runs["mean"].as_f64().unwrap(), 0.1, if amounts.contains("paid") { 0.02 } else { 1e-12 });
    }
    let taxed = format!("{process} utility(x(1), 1000000000000.1). violation(tax) :- a. sanction(tax, 1e12).");
    assert_close(json(&taxed, "simulate", "--horizon 1")["mean"].as_f64().unwrap(), 0.1, 1e-12);
}

#[test]
fn a_huge_penalty_that_is_avoided_costs_no_accuracy() {
    let program = "state_fluent(x). action(a). action(b). utility(a, 0.1). 0.5::crash :- b. utility(crash, -1e99).
        0.3::tip. utility(tip, 1). 0.5::x(1) :- crash.";
    assert_solved(program, "", 4.0);
}

#[test]
fn a_prediction_is_0_or_1_only_where_that_is_exact() {
    // The second program has rows too long to list, and the third has intervals as well.
    let noise = |label| format!("state_fluent(n(I)) :- between(1, 7, I). {label}::n(I,1) :- between(1, 7, I).");
    for rest in [String::new(), noise("0.5"), noise("[0.4,0.6]")] {
        let program = format!("state_fluent(e). state_fluent(f). action(a). 1e-400::e(1). 0.1::g. f(1) :- g. {rest}");
        let queries = "--query e --query '!e' --query '(f | !f)' --query '(e & !e)'";
        let predicted = json(&program, "predict", &format!("--actions 'a;a' {queries}"));
        let [rare, usual, certain, impossible] = [0, 1, 2, 3].map(|query| ends(&predicted["queries"][query]));
        assert_eq!((rare, certain, impossible), ([0.0, 1e-280], [1.0; 2], [0.0; 2]));
        assert!(usual[0] < 1.0 && usual[0] + predicted["error"].as_f64().unwrap() >= 1.0, "{predicted}");
    }
}

#[test]
fn conditioning_on_what_underflows_is_refused() {
    let program = "state_fluent(e). action(a). 1e-400::e(1); 3e-400::d. :- not e(1), not d. utility(e(0), 1).";
    run(program, "solve", "--inconsistent normalize").assert_refused(3, &["too unlikely to condition on"]);
}

/// Each step leads to any of 100 places, with at most 1/50 for each. Place `X` earns `X`.
fn wide_walk() -> String {
    format!(
        "place(X) :- between(0, 99, X). state_fluent(at(X), multivalued) :- place(X). initially(at(0)). action(go).
         utility(at(X,0), X) :- place(X). exactly_one({}).",
        heads(100, "[0,0.02]", |place| format!("at({place},1)"))
    )
}

#[test]
fn an_interval_choice_may_have_any_number_of_heads() {
    // Nature spreads the mass over the lowest or the highest 50 places, whose means are 24.5 and 74.5.
    let program = wide_walk();
    assert_solved(&program, "", 9.0 * 24.5);
    assert_solved(&program, "--criterion maximax", 9.0 * 74.5);
    let runs = json(&program, "simulate", "--nature worst --horizon 2 -g 1 --trials 400");
    assert_close(runs["mean"].as_f64().unwrap(), 24.5, 3.0);
    let predicted = json(&program, "predict", "--actions 'go;go' --query 'at(3)'");
    assert_eq!(ends(&predicted["queries"][0]), [0.0, 0.02]);
    assert_eq!(run(&program.replace("[0,", "[0.001,"), "export", "--to drn").status, 0);

    // Nature also makes a bonus of 10 as unlikely as it can.
    let with_bonus = format!("{program} state_fluent(lucky). [0.2,0.5]::lucky(1). utility(lucky(0), 10).");
    assert_solved(&with_bonus, "", 9.0 * (24.5 + 2.0));
}

#[test]
fn what_needs_the_vertices_of_a_wide_choice_says_so() {
    let second = heads(40, "[0,0.05]", |gust| format!("gust({gust})"));
    let program = format!("{} {second}. utility(gust(G), G) :- between(0, 39, G).", wide_walk());
    run(&program, "solve", "").assert_refused(3, &["too many to list", "matter together"]);
}
