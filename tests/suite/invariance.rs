//! Results depend neither on `--threads`, nor on the order of clauses, nor on the order of files.

use itertools::Itertools;
use serde_json::Value;

use crate::support::{credal_in, folder};

// The programs are large enough for their work to be split among threads.

const NETWORK: &str = "
    n(I) :- between(1, 12, I).
    P::link(I, J) :- n(I), n(J), I =\\= J, abs(I - J) < 3, P is 1 / (2 + I mod 3).
    [0.2,0.4]::source(1).
    0.3::source(12).
    live(I) :- source(I).
    live(J) :- live(I), link(I, J).
    alarm ; quiet :- live(6).
    evidence(link(2, 3)).
    query(live(_)).
    query(alarm).
";

const COINS: &str = "
    0.3::heads(I) :- between(1, 9, I).
    [0.1,0.6]::cheat.
    pair :- heads(I), J is I + 1, heads(J).
    wins ; draws :- pair.
    wins :- cheat, heads(1).
    :- draws, heads(9).
    evidence(heads(2)).
    query(wins).
";

const FIELD: &str = "
    n(I) :- between(0, 99, I).
    state_fluent(x(I), multivalued) :- n(I).
    state_fluent(y(I), multivalued) :- n(I).
    initially(x(0)).
    initially(y(0)).
    action(east).
    action(north).
    [0.6,0.8]::moves.
    x(J, 1) :- x(I, 0), east, moves, J is (I + 1) mod 100.
    x(I, 1) :- x(I, 0), not (east, moves).
    y(J, 1) :- y(I, 0), north, moves, J is (I + 1) mod 100.
    y(I, 1) :- y(I, 0), not (north, moves).
    mud :- x(I, 0), I mod 7 =:= 3.
    crop :- y(I, 0), I mod 5 =:= 2.
    utility(mud, -1).
    utility(crop, 2).
";

const LAMPS: &str = "
    n(I) :- between(0, 9, I).
    state_fluent(lit(I)) :- n(I).
    action(light(I)) :- n(I).
    lit(I, 1) :- light(I).
    [0.8,0.9]::lit(I, 1) :- lit(I, 0).
    0.1::lit(I, 1) :- n(I), J is (I + 1) mod 10, lit(J, 0).
    utility(lit(I, 0), 1 + I / 7) :- n(I).
";

const NORMS: &str = include_str!("../../programs/courier.pl");
const HIDDEN: &str = include_str!("../../programs/pump.pl");

const RUNS: [(&str, &str); 15] = [
    (NETWORK, "query"),
    (NETWORK, "query --exact"),
    (COINS, "query --engine enumerate"),
    (FIELD, "solve --discount 0.5 --method sparse"),
    (FIELD, "solve --ltl 'G F crop & F G !mud' --summary"),
    (FIELD, "predict --actions 'east;north;east;east;north;north'"),
    (LAMPS, "solve --discount 0.5 --method factored"),
    (LAMPS, "solve --horizon 2 --best-case"),
    (LAMPS, "check"),
    (NORMS, "solve --discount 1"),
    (NORMS, "transitions"),
    (NORMS, "reach --steps 2"),
    (NORMS, "holds 'forbidden(seq(drive, lawn))'"),
    (HIDDEN, "solve --horizon 4 --summary"),
    (HIDDEN, "belief --history run:rattle"),
];

/// What a command prints as JSON for these files, in this order.
fn printed(files: &[&str], command: &str) -> String {
    let names = (0..files.len()).map(|at| format!("{at}.pl")).collect_vec();
    let folder = folder(&names.iter().map(String::as_str).zip(files.iter().copied()).collect_vec());
    let (name, options) = command.split_once(' ').unwrap_or((command, ""));
    let run = credal_in(folder.path(), &format!("{name} {} {options} --json", names.join(" ")));
    assert_eq!(run.status, 0, "{command}: {}", run.stderr);
    run.stdout
}

fn clauses(program: &str) -> Vec<String> {
    let code = program.lines().flat_map(|line| line.split('%').next()).join("\n") + "\n";
    code.split_inclusive(".\n").map(str::to_owned).collect()
}

/// Each value is good to the default epsilon, and queries come in the order in which they are asked.
#[track_caller]
fn assert_agree(one: &Value, other: &Value, path: &str) {
    match (one, other) {
        (Value::Object(one), Value::Object(other)) if one.keys().eq(other.keys()) => {
            // The formula of `reach` names the fluents in the order in which they are declared.
            for (field, value) in one.iter().filter(|(field, _)| *field != "formula") {
                assert_agree(value, &other[field], &format!("{path}: {field}"));
            }
        }
        (Value::Array(one), Value::Array(other)) if one.len() == other.len() => {
            let [one, other] = [one, other].map(|list| list.iter().sorted_by_key(|row| row["query"].as_str()));
            one.zip(other).for_each(|(one, other)| assert_agree(one, other, path));
        }
        _ => {
            let is_close = one.as_f64().zip(other.as_f64()).is_some_and(|(one, other)| (one - other).abs() <= 2e-6);
            assert!(is_close || one == other, "{path}: {one} against {other}");
        }
    }
}

#[test]
fn threads_change_no_digit() {
    for (program, command) in RUNS {
        let [one, five] = [1, 5].map(|threads| printed(&[program], &format!("{command} --threads {threads}")));
        assert!(one == five, "{command}");
    }
}

#[test]
fn the_order_of_clauses_and_of_files_changes_no_answer() {
    for (program, command) in RUNS {
        let answer = |files: &[&str]| printed(files, command).parse::<Value>().unwrap();
        let (plain, clauses) = (answer(&[program]), clauses(program));
        assert_agree(&plain, &answer(&[&clauses.iter().rev().join("")]), &format!("{command}, reversed"));
        let [even, odd] = [0, 1].map(|first| clauses[first..].iter().step_by(2).join(""));
        assert_agree(&plain, &answer(&[&odd, &even]), &format!("{command}, in two files"));
    }
}
