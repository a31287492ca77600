//! `credal test`.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use crate::support::{Run, credal, credal_in, folder};

/// Stores the snapshot of one text, and tests another against it.
fn after_edit(before: &str, after: &str) -> Run {
    let folder = folder(&[("p.pl", before)]);
    assert_eq!(credal_in(folder.path(), "test p.pl --update").status, 0);
    fs::write(folder.path().join("p.pl"), after).unwrap();
    credal_in(folder.path(), "test .")
}

#[track_caller]
fn assert_fails(run: Run, words: &str) {
    assert!(run.status == 1 && run.stdout.contains(words), "{}{}", run.stdout, run.stderr);
}

#[test]
fn numbers_are_compared_within_their_tolerance() {
    let text = |label| format!("% run: query\n{label}::a. query(a).");
    assert_eq!(after_edit(&text("0.3"), &text("0.30000000000001")).status, 0);
    assert_fails(after_edit(&text("0.3"), &text("0.3001")), "queries[a].lower: was 0.3, now 0.3001");
    assert_fails(after_edit(&text("1e-30"), &text("2e-30")), "was 1e-30");
    assert_fails(after_edit(&text("0.3"), &text("1.3")), "now exit status 1: the probability 1.3");
}

#[test]
fn counts_are_compared_exactly() {
    let text = |fluents| {
        format!("% run: solve --summary -e 10\naction(a). state_fluent(f(I)) :- between(1, {fluents}, I). f(_, 1).")
    };
    assert_fails(after_edit(&text(1), &text(2)), "states: was 2, now 4");
}

#[test]
fn an_action_may_change_only_to_one_that_it_is_tied_with() {
    let text = |a, b| format!("% run: solve p.pl -e 1e-3\naction(a). action(b). utility(a, {a}). utility(b, {b}).");
    assert_eq!(after_edit(&text(0.0, 1.0), &text(1.0, 1.0)).status, 0);
    assert_eq!(after_edit(&text(0.0, 1.0), &text(0.0, 1.00001)).status, 0);
    assert_fails(after_edit(&text(0.0, 1.0), &text(1.0, 0.0)), "action: was {b}, now {a}");
}

#[test]
fn a_run_needs_a_snapshot_and_a_file_needs_a_run() {
    assert_fails(credal(&[("p.pl", "% run: query\na. query(a).")], "test p.pl"), "--update");
    credal(&[("p.pl", "a.")], "test .").assert_refused(1, &["% run:"]);
    credal(&[("p.pl", "% run: query"), ("p.pl.snap", "[{")], "test .").assert_refused(1, &["p.pl.snap"]);
}

#[test]
fn a_run_line_is_no_shell_command_and_writes_no_file() {
    for line in ["solve --policy-out x", "solve --policy-out=x", "solve --report x", "solve > x", "test . --update"] {
        let folder = folder(&[("p.pl", &format!("% run: {line}\naction(a)."))]);
        assert_fails(credal_in(folder.path(), "test p.pl --update"), "cannot be run");
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1, "{line}");
    }
}

/// Tests a program against its snapshot, once `edit` has changed the stored result.
fn after_snapshot_edit(arguments: &str, edit: impl Fn(&mut Value)) -> Run {
    let folder = folder(&[("p.pl", "% run: solve\naction(a). utility(a, 1).")]);
    assert_eq!(credal_in(folder.path(), "test p.pl --update").status, 0);
    let path = folder.path().join("p.pl.snap");
    let mut records: Value = serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
    edit(&mut records[0]["result"]);
    fs::write(path, records.to_string()).unwrap();
    credal_in(folder.path(), arguments)
}

#[test]
fn a_new_field_is_no_difference_but_a_lost_one_is() {
    let remove = |result: &mut Value| {
        result.as_object_mut().unwrap().remove("states").unwrap();
        result["policy"][0].as_object_mut().unwrap().remove("value").unwrap();
    };
    assert!(after_snapshot_edit("test .", remove).stdout.contains("1 passed"));
    assert!(after_snapshot_edit("test . --update", remove).stdout.contains("1 updated"));
    assert_fails(after_snapshot_edit("test .", |result| result["size"] = json!(1)), "size: was 1, now absent");
    assert_fails(after_snapshot_edit("test .", |result| result["policy"] = json!([])), "was absent");
}

#[test]
fn the_tightness_of_a_guarantee_is_no_difference() {
    let loosen = |value: f64| {
        move |result: &mut Value| {
            for (field, number) in [("value", value), ("lower", value - 0.01), ("upper", value + 0.01), ("error", 0.01)]
            {
                result[field] = json!(number);
            }
        }
    };
    assert_eq!(after_snapshot_edit("test .", loosen(10.005)).status, 0);
    assert_fails(after_snapshot_edit("test .", loosen(10.02)), "value: was 10.02");
}

#[test]
fn snapshots_that_version_0_1_0_wrote_still_pass() {
    let run = credal_in(Path::new(env!("CARGO_MANIFEST_DIR")), "test tests/snapshots-0.1.0");
    assert_eq!(run.status, 0, "{}", run.stdout);
}
