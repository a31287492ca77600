//! Each file in `programs/` is a test. Its runs must meet the `% expect:` lines under them, print the
//! same with both engines, and match its snapshot in `snapshots/`.

#[path = "../src/bin/credal/snapshot/line.rs"]
mod line;

use std::path::{Path, PathBuf};
use std::process::Command;

use libtest_mimic::{Arguments, Trial};
use serde_json::Value;

fn main() {
    let files = std::fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("programs")).unwrap();
    let is_program = |file: &PathBuf| file.extension().is_some_and(|it| it == "pl" || it == "lp" || it == "plp");
    let mut files: Vec<PathBuf> = files.map(|entry| entry.unwrap().path()).filter(is_program).collect();
    files.sort();
    let trial = |file: PathBuf| {
        let name = file.file_name().unwrap().to_str().unwrap().to_owned();
        Trial::test(name.clone(), move || {
            let transcript = transcript(&file);
            insta::with_settings!({snapshot_path => "../snapshots", prepend_module_to_snapshot => false, omit_expression => true}, {
                insta::assert_snapshot!(name, transcript);
            });
            Ok(())
        })
    };
    libtest_mimic::run(&Arguments::from_args(), files.into_iter().map(trial).collect()).exit()
}

#[derive(Debug, PartialEq)]
struct Output {
    status: i32,
    stdout: String,
    stderr: String,
}

fn credal(file: &Path, arguments: &[String], more: &[&str]) -> Output {
    let mut command = Command::new(env!("CARGO_BIN_EXE_credal"));
    let output = command.current_dir(file.parent().unwrap()).args(arguments).args(more).output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Output {
        status: output.status.code().expect("no signal"),
        stdout: text(output.stdout),
        stderr: text(output.stderr),
    }
}

/// Checks each run of a program, and gives what they print.
fn transcript(file: &Path) -> String {
    let text = std::fs::read_to_string(file).unwrap();
    let mut runs: Vec<(&str, Vec<&str>)> = Vec::new();
    for line in text.lines() {
        runs.extend(line::directive(line, "run").map(|run| (run, Vec::new())));
        if let Some(expectation) = line::directive(line, "expect") {
            runs.last_mut().expect("`% expect:` follows a `% run:`").1.push(expectation);
        }
    }
    assert!(!runs.is_empty(), "a program needs a `% run:` line");
    let printed = runs.into_iter().map(|(run, expectations)| {
        let arguments = line::arguments(run, file).unwrap();
        let (output, json) = (credal(file, &arguments, &[]), credal(file, &arguments, &["--json"]));
        assert!(!expectations.is_empty(), "{run}: a run needs an `% expect:` line");
        assert!(
            output.status == 0 || expectations.iter().any(|it| it.starts_with("status ")),
            "{run}: {}",
            output.stderr
        );
        expectations.iter().for_each(|expectation| assert_met(run, expectation, &json));
        if !run.contains("--engine") && !run.starts_with("automaton") {
            assert_eq!(credal(file, &arguments, &["--engine", "enumerate"]), output, "{run}: the engines differ");
        }
        let command = shlex::try_join(arguments.iter().map(String::as_str)).unwrap();
        format!("$ credal {command}\n{}{}", output.stdout, output.stderr)
    });
    printed.collect::<Vec<_>>().join("\n")
}

/// An expectation is `status N`, `says WORDS`, or `/json/pointer = VALUE` with an optional `+- TOLERANCE`.
fn assert_met(run: &str, expectation: &str, output: &Output) {
    if let Some(status) = expectation.strip_prefix("status ") {
        return assert_eq!(output.status.to_string(), status, "{run}: {}", output.stderr);
    }
    if let Some(words) = expectation.strip_prefix("says ") {
        return assert!(output.stderr.contains(words), "{run}: no {words:?} in:\n{}", output.stderr);
    }
    let (pointer, expected) = expectation.split_once(" = ").expect("an expectation has a known form");
    let (expected, tolerance) =
        expected.split_once(" +- ").map_or((expected, None), |(it, by)| (it, Some(by.parse().unwrap())));
    let (expected, result): (Value, Value) = (expected.parse().unwrap(), output.stdout.parse().unwrap());
    let got = result.pointer(pointer).unwrap_or(&Value::Null);
    assert!(is_close(got, &expected, tolerance), "{run}: {pointer} is {got}, expected {expected}");
}

fn is_close(got: &Value, expected: &Value, tolerance: Option<f64>) -> bool {
    if let (Some(got), Some(expected)) = (got.as_array(), expected.as_array()) {
        return got.len() == expected.len() && got.iter().zip(expected).all(|(got, it)| is_close(got, it, tolerance));
    }
    match got.as_f64().zip(expected.as_f64()) {
        Some((got, expected)) => (got - expected).abs() <= tolerance.unwrap_or(1e-6 * expected.abs().max(1.0)),
        None => got == expected,
    }
}
