//! Policy files keep their meaning: under a reordered program, after a spreadsheet, and from release to release.

use std::path::Path;

use itertools::Itertools;
use serde_json::Value;

use crate::support::{Run, assert_close, credal, credal_in, folder};

const SHIFTS: &str = include_str!("../policies-0.1.0/shifts.pl");
const GOAL: &str = "--ltl 'G (hot -> X X wet) | G F (hot & wet)'";

/// The lower value, and the violations of each norm.
fn figures(run: &Run) -> Vec<f64> {
    let result = run.json();
    let violations = result["norms"].as_array().unwrap().iter().map(|norm| &norm["violations"]);
    [&result["lower"]].into_iter().chain(violations).filter_map(Value::as_f64).collect()
}

#[track_caller]
fn assert_figures(run: &Run, expected: &[f64]) {
    figures(run).into_iter().zip_eq(expected).for_each(|(got, &want)| assert_close(got, want, 1e-5));
}

/// The expected figures are those that release 0.1.0 printed for its own files.
#[test]
fn the_files_of_the_first_release_keep_their_values() {
    let released = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/policies-0.1.0");
    for (arguments, expected) in [
        ("shifts.pl --policy shifts.json", &[49.430067, 0.0, 0.0, 0.0][..]),
        ("shifts.pl --policy shifts.csv", &[49.430067, 0.0, 0.0, 0.0]),
        ("shifts.pl --policy shifts_goal.json", &[1.0, 7.29, 0.640238, 0.0]),
        ("pumps.lp --policy pumps.csv", &[9.104, 0.0, 0.0]),
        ("pumps.lp --policy pumps.json", &[27.439267, 0.0, 0.394516]),
    ] {
        let run = credal_in(&released, &format!("evaluate {arguments} --json"));
        assert_figures(&run, expected);
        assert!(run.stderr.contains("keeps its order"), "{arguments}: {}", run.stderr);
    }
}

#[test]
fn a_policy_outlasts_a_reordering_but_not_a_change_of_its_norms() {
    let reversed = SHIFTS.lines().rev().flat_map(|line| line.split_inclusive(". ").collect_vec().into_iter().rev());
    let reversed = reversed.filter(|line| !line.starts_with('%')).join("\n");
    let scratch = folder(&[
        ("shifts.pl", SHIFTS),
        ("reversed.pl", &reversed.replace("either(paint, weld)", "either(weld, paint)")),
        ("changed.pl", &SHIFTS.replace("seq(drill, drill)", "seq(drill, weld)")),
        ("dropped.pl", &SHIFTS.replace("forbidden(variety", "% forbidden(variety")),
    ]);
    let run = |arguments: String| credal_in(scratch.path(), &arguments);
    for (maker, file) in [
        ("solve shifts.pl".into(), "p.json"),
        ("solve shifts.pl".into(), "p.csv"),
        (format!("solve shifts.pl {GOAL}"), "goal.json"),
    ] {
        run(format!("{maker} --policy-out {file} --json")).json();
        let evaluate = |program: &str| run(format!("evaluate {program} --policy {file} --json"));
        let reordered = evaluate("reversed.pl");
        assert_figures(&reordered, &figures(&evaluate("shifts.pl")));
        assert_eq!((figures(&reordered)[3], reordered.stderr.as_str()), (0.0, ""), "the hard norm is kept");
        evaluate("changed.pl").assert_refused(1, &["`variety` has changed", file]);
        evaluate("dropped.pl").assert_refused(1, &["`variety`", "no monitor"]);
    }
}

const TURNS: &str = "action(b). action(a). action(c). utility(a, 3). utility(b, 2). utility(c, 1).
    forbidden(n, seq(a, a)). forbidden(n, seq(b, b)).";

#[test]
fn the_numbers_and_the_fingerprint_of_a_monitor_are_fixed_for_good() {
    let scratch = folder(&[("turns.pl", TURNS), ("once.pl", "action(a). action(b). forbidden(n, seq(a, a)).")]);
    let written = |program: &str| {
        credal_in(scratch.path(), &format!("solve {program} --policy-out p.json --json")).json();
        serde_json::from_slice::<Value>(&std::fs::read(scratch.path().join("p.json")).unwrap()).unwrap()
    };
    let file = written("turns.pl");
    assert_eq!((&file["version"], &file["monitors"][0]), (&2.into(), &"monitor(n,c799e823840f8cff)".into()));
    let after_a = &file["stages"][0]["policy"][1];
    assert_eq!((&after_a["memory"][0], &after_a["action"][0]), (&"memory(n,1)".into(), &"b".into()));
    assert_eq!(written("once.pl")["version"], 1, "release 0.1.0 cannot misread a monitor of two states");
}

#[test]
fn a_table_written_by_hand_says_whose_numbers_it_uses() {
    let evaluate = |more: &str, header: &str| {
        let table = format!("{header}\n;;a\n;memory(n,1);b\n;memory(n,2);a\n");
        credal(
            &[("turns.pl", &format!("{TURNS} {more}")), ("p.csv", &table)],
            "evaluate turns.pl --policy p.csv --json",
        )
    };
    // a b a b ... earns (3 + 0.9 * 2) / (1 - 0.81), and has a two steps after a in all but its first two steps.
    assert_figures(&evaluate("", "state;memory;action;monitors"), &[4.8 / 0.19, 0.0]);
    let with_another_norm = evaluate("forbidden(m, seq(a, seq(any, a))).", "state;memory;action;monitors");
    assert_figures(&with_another_norm, &[4.8 / 0.19, 0.81 / 0.19, 0.0]);
    evaluate("", "state;memory;action").assert_refused(1, &["two meanings", "`monitors`", "p.csv:3"]);
}

#[test]
fn a_table_is_read_as_spreadsheets_save_it() {
    let lamp = "state_fluent(lit). action(press). action(wait).
        0.5::lit(1) :- press. lit(1) :- lit(0). utility(wait, 1) :- lit(0).";
    for table in [
        "steps_left,state,action\n2,{},{press}\n2,{lit},{wait}\n1,{},{press}\n1,{lit},{wait}\n",
        "Steps Left\tSTATE\tAction\n2\t\tpress\n2\tlit\twait\n1\t\tpress\n1\tlit\twait\n",
        "Lamp, second try;;;\r\n;;;\r\nsteps_left;state;action;value\r\n2,0;{};press;0,5\r\n;;;\r\n2;lit;wait;2;\r\n\
         1;{};press\r\n1;lit;wait;1\r\n",
    ] {
        let run = credal(&[("lamp.pl", lamp), ("p.csv", table)], "evaluate lamp.pl --policy p.csv --discount 1 --json");
        assert_close(run.json()["lower"].as_f64().unwrap(), 0.5, 1e-6);
    }
    let faulty = [("lamp.pl", lamp), ("p.csv", "A title\n\nstate;action\n;press\nlit;wiat\n")];
    credal(&faulty, "evaluate lamp.pl --policy p.csv").assert_refused(1, &["p.csv:5", "did you mean `wait`"]);
}
