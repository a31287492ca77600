//! `credal query` and `credal check`.

use serde_json::{Value, json};

use crate::support::{Run, assert_close, credal};

fn query(text: &str, arguments: &str) -> Run {
    credal(&[("p.pl", text)], &format!("query p.pl {arguments}"))
}

/// Each query with its condition, and its exact bounds, which both engines must give.
fn exact(file: (&str, &str), arguments: &str) -> Vec<String> {
    let answer =
        |engine| credal(&[file], &format!("query {} --exact --json --engine {engine} {arguments}", file.0)).json();
    let result = answer("compile");
    assert_eq!(result, answer("enumerate"));
    let row = |row: &Value| {
        let words = ["query", "given", "lower_exact", "upper_exact"].map(|field| row[field].as_str());
        words.into_iter().flatten().collect::<Vec<_>>().join(" : ")
    };
    result["queries"].as_array().unwrap().iter().map(row).collect()
}

const COINS: (&str, &str) = ("p.pl", "0.5::h(1). 0.25::h(2). some :- h(_). query(some).");

#[test]
fn options_replace_the_queries_and_have_their_instances() {
    assert_eq!(exact(COINS, "--query 'h(X)'"), ["h(1) : 1/2 : 1/2", "h(2) : 1/4 : 1/4"]);
    assert_eq!(exact(COINS, "--query 'not h(X)'"), ["not h(1) : 1/2 : 1/2", "not h(2) : 3/4 : 3/4"]);
    assert_eq!(exact(COINS, "--query 'h(1) & !h(2)' --given 'h(_)'"), ["h(1) & !h(2) : h(_) : 3/5 : 3/5"]);
    assert_eq!(exact(COINS, "--given 'not h(1)'"), ["some : not h(1) : 1/4 : 1/4"]);
}

#[test]
fn a_variable_that_would_have_to_tie_atoms_together_is_refused() {
    query(COINS.1, "--query 'h(X), not h(X)'").assert_refused(1, &["variable `X`"]);
    query(COINS.1, "--query 'h(X)' --given 'h(X)'").assert_refused(1, &["variable `X`", "--given"]);
    assert_eq!(exact(("p.pl", "0.5::h('X'). a."), "--query a --given \"h('X')\""), ["a : h('X') : 1 : 1"]);
}

#[test]
fn conditions_combine_and_queries_keep_their_order() {
    let file = ("p.lp", "0.5::a. 0.5::b. 0.5::c. d :- a. d :- b. #query(a | d). #query(c). #query(b | d).");
    assert_eq!(exact(file, ""), ["a : d : 2/3 : 2/3", "c : 1/2 : 1/2", "b : d : 2/3 : 2/3"]);
    assert_eq!(
        exact(file, "--given 'not b'"),
        ["a : d, not b : 1 : 1", "c : not b : 1/2 : 1/2", "b : d, not b : 0 : 0"]
    );
}

const DOOR: (&str, &str) = (
    "p.pl",
    "state_fluent(open). action(push). action(wait). :- push, open(0).
     [0.6,0.8]::open(1) :- push. 0.9::open(1) :- open(0). query(open(1)).
     forbidden(rush, push) :- not open(0).",
);

#[test]
fn one_step_has_the_state_and_the_action_as_facts() {
    assert_eq!(exact(DOOR, "--action push"), ["open(1) : 3/5 : 4/5"]);
    assert_eq!(exact(DOOR, "--state open --action wait"), ["open(1) : 9/10 : 9/10"]);
    assert_eq!(exact(DOOR, "--action push --query 'violation(rush)'"), ["violation(rush) : 1 : 1"]);
}

#[test]
fn a_step_that_cannot_be_taken_is_refused() {
    query(DOOR.1, "--state opne --action push").assert_refused(1, &["did you mean `open`"]);
    query(DOOR.1, "--state open").assert_refused(1, &["--action"]);
    query(DOOR.1, "--state open --action push").assert_refused(1, &["not available", "{open}", ":- push, open(0)"]);
    query(&format!("{} after(push, open).", DOOR.1), "--action push").assert_refused(1, &["cannot use `after`"]);
    query(COINS.1, "--state open").assert_refused(1, &["not a declared fluent"]);
}

#[test]
fn impossible_evidence_is_cut_down_to_what_conflicts() {
    let run = query("0.5::a; 0.5::b. 0.5::c.\nevidence(c).\nevidence(a).\nevidence(b).\nquery(c).", "");
    run.assert_refused(1, &["these 2 observations", "p.pl:3", "a is true", "b is true"]);
    assert!(!run.stderr.contains("c is true"));
    query("0.5::a. :- a. :- not a. query(a).", "--inconsistent normalize").assert_refused(1, &["nothing to condition"]);
}

#[test]
fn a_constraint_that_removes_mass_is_quoted_with_its_cause() {
    let text = "0.5::a. [0.1,0.2]::b. 0.5::c.\nd :- a, not b.\n:- d.\nquery(c).";
    let words = ["between 0.4 and 0.45", "p.pl:3", "draws a", "does not draw b", "evidence("];
    query(text, "").assert_refused(1, &words);
    query(text, "--samples 100").assert_refused(1, &words[1..]);
}

#[test]
fn samples_repeat_for_any_number_of_threads() {
    for text in [COINS.1, "[0.2,0.6]::a. b ; c :- a. query(b)."] {
        let run = |arguments: &str| query(text, &format!("--samples 3000 --json {arguments}")).json();
        assert_eq!(run("--threads 1"), run("--threads 3"));
        assert_ne!(run("--seed 1")["queries"], run("--seed 2")["queries"]);
    }
}

#[test]
fn sampling_needs_one_end_of_each_label_that_pushes_one_way() {
    let chain = "[0.9,0.99]::up(I) :- between(1,20,I). down :- between(1,20,I), not up(I). query(down).";
    let row = &query(chain, "--samples 20000 --json").json()["queries"][0];
    assert_close(row["lower"].as_f64().unwrap(), 1.0 - 0.99f64.powi(20), 0.01);
    assert_close(row["upper"].as_f64().unwrap(), 1.0 - 0.9f64.powi(20), 0.01);
    query(chain, "--samples 100 --query 'up(1)' --given down").assert_refused(3, &["combinations of ends"]);
}

#[test]
fn sampling_refuses_what_it_cannot_estimate() {
    query("1e-9::a. evidence(a). query(a).", "--samples 100").assert_refused(3, &["none of the 100 samples"]);
    query(COINS.1, "--samples 10 --exact").assert_refused(2, &["--exact"]);
    query(COINS.1, "--samples 0").assert_refused(2, &["positive"]);
}

#[test]
fn a_limit_of_the_exact_engines_points_to_sampling() {
    let text = "0.5::h(I) :- between(1,40,I). some :- h(_). query(some).";
    query(text, "--engine enumerate").assert_refused(3, &["too many total choices", "--samples"]);
    query(text, "--engine enumerate --given 'h(1)' --exact")
        .assert_refused(3, &["`--samples 100000` in place of --exact"]);
}

#[test]
fn sampling_is_not_recommended_where_it_would_be_refused() {
    let text = |label| format!("{label}::h(I) :- between(1,40,I). some :- h(_). evidence(some). query(h(1)).");
    for label in ["1e-12", "[0.1,0.2]"] {
        let run = query(&text(label), "--engine enumerate");
        run.assert_refused(3, &["too many total choices"]);
        assert!(!run.stderr.contains("--samples"), "{}", run.stderr);
    }
}

#[test]
fn check_reports_the_class_and_the_consistency() {
    let check = |text, arguments| credal(&[("p.pl", text)], &format!("check p.pl --json {arguments}"));
    let facts =
        |result: Value| ["choices", "stratified", "precise", "consistent"].map(|field| result[field].to_string());
    assert_eq!(facts(check(COINS.1, "").json()), ["2", "true", "true", "true"]);
    assert_eq!(facts(check(DOOR.1, "").json()), ["2", "true", "false", "true"]);
    let odd = "0.25::a. b :- a, not b.";
    check(odd, "").assert_refused(1, &["no stable model"]);
    assert_eq!(check(odd, "--inconsistent normalize").json()["inconsistent"], json!([0.25, 0.25]));
    check("state_fluent(f). action(a). 0.5::f(1). :- f(1), f(0).", "").assert_refused(1, &["no stable model"]);
}

#[test]
fn a_file_that_is_named_twice_is_read_once() {
    let answers = credal(&[("p.pl", "0.3::a. query(a).")], "query p.pl ./p.pl --json").json();
    assert_eq!(answers["queries"][0]["lower"], 0.3);
}

#[test]
fn a_condition_written_as_an_assignment_is_refused() {
    query("0.3::a. query(a).", "--evidence a=false").assert_refused(1, &["write `not a`"]);
}

#[test]
fn an_inconsistency_carries_its_witness() {
    let text = "0.5::a. [0.25,0.5]::b. 0.5::c. d :- a, not b. :- d. query(c).";
    let checked: Value = serde_json::from_str(&credal(&[("p.pl", text)], "check p.pl --json").stdout).unwrap();
    let rules = [":- d.", "d :- a, not b."];
    assert_eq!(checked["witness"], json!({"drawn": ["a"], "not_drawn": ["b"], "rules": rules, "mass": [0.25, 0.375]}));

    let step = "state_fluent(f). action(go). 0.5::f(1). :- f(1), f(0), go. query(f(1)).";
    let options = credal::QueryOptions { state: Some("f".into()), action: Some("go".into()), ..Default::default() };
    let error = credal::Program::from_text(step, credal::Syntax::Prolog).query(&options).unwrap_err();
    let witness = json!(error.witness());
    assert_eq!(["drawn", "state", "action"].map(|field| &witness[field][0]), ["f(1)", "f", "go"]);
}
