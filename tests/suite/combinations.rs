//! Every command with every pair of features, in both syntaxes, either answers or is refused with a reason.

use itertools::Itertools;

use crate::support::{Run, credal_in, folder};

/// Valid in both syntaxes, like each of the features.
const BASE: &str = "
    state_fluent(up). action(go). action(stay).
    0.6::up(1) :- go. 0.7::up(1) :- up(0), stay.
    utility(up(0), 3). utility(go, -1). utility(stay, 0.25).
    0.5::bonus :- up(0). utility(bonus, 1).
";

/// Each changes the value of the base, and of the base with any other.
const FEATURES: [(&str, &str); 11] = [
    ("intervals", "[0.1,0.3]::up(1) :- stay."),
    ("sets", "up(1) ; wasted :- go. utility(wasted, 0.5)."),
    (
        "multivalued",
        "state_fluent(at(a), multivalued). state_fluent(at(b), multivalued). initially(at(a)).
        0.5::at(a,1); 0.5::at(b,1). utility(at(b,0), 2).",
    ),
    ("action fluents", "action_fluent(hum). utility(hum, 0.5)."),
    ("a start", "0.5::initially(up)."),
    ("terminal states", "state_fluent(over). 0.1::over(1). terminal_state :- over(0)."),
    ("a precondition", "state_fluent(late). late(1). action_fluent(toast). utility(toast, 1). :- toast, not late(0)."),
    ("a hard norm", "violation(idle) :- stay, up(0)."),
    ("a monitor", "forbidden(rush, seq(go, any)). sanction(rush, 0.5)."),
    ("observations", "observation(glow). 0.8::glow :- up(1)."),
    ("knowledge", "after(go, up)."),
];

const COMMANDS: [&str; 15] = [
    "solve --horizon 3",
    "solve --criterion maximax -e 0.01",
    "solve --best-case -e 0.01",
    "solve --ltl 'G F up'",
    "solve -e 0.01 --policy-out policy.json --report report.html",
    "evaluate -e 0.01 --policy policy.json",
    "simulate -e 0.01 --trials 10",
    "transitions",
    "predict --actions 'go;go'",
    "reach --from up",
    "holds 'box(go, up)'",
    "belief --history go:",
    "learn --episodes 20",
    "export --to drn",
    "check",
];

fn programs() -> impl Iterator<Item = (String, String)> {
    FEATURES.iter().array_combinations().map(|[a, b]| (format!("{} with {}", a.0, b.0), [BASE, a.1, b.1].join("\n")))
}

fn run(folder: &tempfile::TempDir, command: &str, file: &str) -> Run {
    let (name, options) = command.split_once(' ').unwrap_or((command, ""));
    credal_in(folder.path(), &format!("{name} {file} {options} --json"))
}

#[test]
fn every_command_answers_or_gives_its_reason() {
    let mut faults = Vec::new();
    for (pair, program) in programs() {
        let folder = folder(&[("pair.pl", &program)]);
        for command in COMMANDS {
            let Run { status, stdout, stderr } = run(&folder, command, "pair.pl");
            let answered = status == 0 && stdout.starts_with('{');
            let refused = matches!(status, 1 | 2) && stdout.is_empty() && stderr.starts_with("error: ");
            if !answered && !refused {
                faults.push(format!("{pair}: {command}: {status} {stderr}"));
            }
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn syntaxes_engines_threads_and_the_order_of_clauses_agree() {
    for (pair, program) in programs() {
        let reversed = program.lines().rev().join("\n");
        let folder = folder(&[("pair.pl", &program), ("pair.lp", &program), ("reversed.pl", &reversed)]);
        let value = |variant: &str| {
            let run = run(&folder, "solve --horizon 4", variant);
            (run.status == 0).then(|| run.json()["value"].as_f64().unwrap())
        };
        let plain = value("pair.pl");
        for variant in ["pair.lp", "reversed.pl", "pair.pl --engine enumerate", "pair.pl --threads 1"] {
            let other = value(variant);
            let agree = plain.zip(other).map_or(plain == other, |(plain, other)| (plain - other).abs() < 1e-9);
            assert!(agree, "{pair}: {variant} gives {other:?}, not {plain:?}");
        }
    }
}

#[test]
fn solve_ignores_no_feature() {
    let value = |parts: &[&str]| {
        let run = run(&folder(&[("pair.pl", &parts.join("\n"))]), "solve --horizon 4", "pair.pl");
        (run.status == 0).then(|| run.json()["value"].as_f64().unwrap())
    };
    let mut ignored = Vec::new();
    for (kept, kept_text) in FEATURES {
        let Some(alone) = value(&[BASE, kept_text]) else { continue };
        for (added, text) in FEATURES.iter().filter(|(added, _)| *added != kept) {
            if value(&[BASE, kept_text, text]).is_some_and(|both| (both - alone).abs() < 1e-9) {
                ignored.push(format!("{added} beside {kept}"));
            }
        }
    }
    assert!(ignored.is_empty(), "{ignored:#?}");
}
