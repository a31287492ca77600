//! Feeds libFuzzer's inputs to the parser that `$PARSER` names, and runs what that parser accepts. `fuzz/run` starts it.
//!
//! A finding is a panic, a signal, a run that ignores its time limit, or an answer on which the engines disagree.

#![no_main]

mod mutate;

use std::path::PathBuf;
use std::sync::{Arc, LazyLock};

use credal::*;

const SECONDS: Option<f64> = Some(0.05);
const PROCESS: &str = "
    state_fluent(up). state_fluent(at(X), multivalued) :- member(X, [1, 2]). action(go). action(stay).
    initially(at(1)). 0.5::up(1) :- go. 0.5::at(1,1); 0.5::at(2,1). utility(up(0), 1).
    forbidden(rush, seq(go, go)). sanction(rush, 1).";
const OBSERVED: &str = "
    state_fluent(up). action(go). action(stay). observation(glow).
    0.5::up(1) :- go. 0.8::glow :- up(1). utility(up(0), 1).";

static PARSER: LazyLock<fn(&str)> = LazyLock::new(|| match std::env::var("PARSER").as_deref() {
    Ok("prolog") => |text| program(text, Syntax::Prolog),
    Ok("clingo") => |text| program(text, Syntax::Clingo),
    Ok("formula") => formula,
    Ok("pomdp") => pomdp,
    Ok("rddl") => rddl,
    Ok("hoa") => hoa,
    Ok("policy") => policy,
    _ => panic!("PARSER must name a folder of fuzz/seeds"),
});

libfuzzer_sys::fuzz_target!(|text: &str| PARSER(text));

fn program(text: &str, syntax: Syntax) {
    let mut program = limited(Program::from_text(text, syntax));
    program.settings.inconsistent = OnInconsistent::Normalize;
    match shown(program.check(&CheckOptions::default())) {
        Some(Checked { process: Some(_), .. }) => process(&program, text.len()),
        Some(_) => queries(&program),
        None => {}
    }
}

fn queries(program: &Program) {
    shown(program.query(&QueryOptions { samples: Some(10), ..Default::default() }));
    let answer = |engine| shown(with_engine(program, engine).query(&QueryOptions::default()));
    if let [Some(compiled), Some(listed)] = [Engine::Compile, Engine::Enumerate].map(answer) {
        for (a, b) in compiled.queries.iter().zip(&listed.queries) {
            assert!((a.lower - b.lower).abs() + (a.upper - b.upper).abs() < 1e-8, "{compiled}{listed}");
        }
    }
}

/// One job for each input keeps runs short.
fn process(program: &Program, job: usize) {
    let quick = SolveOptions { epsilon: 0.01, ..Default::default() };
    match job % 9 {
        0 => drop(shown(program.transitions(&TransitionsOptions::default()))),
        1 => drop(shown(program.reach(&ReachOptions::default()))),
        2 => drop(shown(program.simulate(&SimulateOptions { trials: 2, horizon: Some(5), ..Default::default() }))),
        3 => drop(shown(program.learn(&LearnOptions { episodes: Some(5), ..Default::default() }))),
        4 => drop(shown(program.solve(&SolveOptions { ltl: Some("G F !violation(_)".into()), ..quick }))),
        5 => solvers(program, SolveOptions { discount: Some(1.0), ..quick }),
        6 => solvers(program, SolveOptions { horizon: Some(2), ..quick }),
        _ => solvers(program, quick),
    }
}

fn solvers(program: &Program, options: SolveOptions) {
    let solve =
        |(engine, method)| shown(with_engine(program, engine).solve(&SolveOptions { method, ..options.clone() }));
    let ways =
        [(Engine::Compile, Method::Auto), (Engine::Compile, Method::Factored), (Engine::Enumerate, Method::Sparse)];
    let values: Vec<f64> = ways.into_iter().filter_map(|way| solve(way)?.value).collect();
    assert!(values.iter().all(|value| (value - values[0]).abs() <= 2.0 * options.epsilon), "{values:?}");
}

fn with_engine(program: &Program, engine: Engine) -> Program {
    let mut program = program.clone();
    program.settings.engine = engine;
    program
}

fn formula(text: &str) {
    let program = limited(Program::from_text(PROCESS, Syntax::Prolog));
    let (state, action) = (Some("at(1)".into()), Some("go".into()));
    shown(program.query(&QueryOptions { query: vec![text.into()], state, action, ..Default::default() }));
    shown(program.holds(text, &HoldsOptions::default()));
    shown(program.predict(&PredictOptions { actions: Some(text.into()), ..Default::default() }));
    translate(AutomatonOptions { formula: Some(text.into()), ..Default::default() });
}

fn pomdp(text: &str) {
    let program = limited(Program::from_files(&[file("pomdp", text)], None).unwrap());
    shown(program.solve(&SolveOptions { horizon: Some(2), ..Default::default() }));
}

fn rddl(text: &str) {
    let program = limited(Program::from_files(&[file("rddl", text)], None).unwrap());
    if shown(program.check(&CheckOptions::default())).is_some() {
        process(&program, text.len());
    }
}

fn hoa(text: &str) {
    translate(AutomatonOptions { hoa: Some(file("hoa", text)), ..Default::default() });
}

fn policy(text: &str) {
    let policy = Some(file(if text.starts_with('{') { "json" } else { "csv" }, text));
    let process = if text.contains("controller") { OBSERVED } else { PROCESS };
    let program = limited(Program::from_text(process, Syntax::Prolog));
    shown(program.evaluate(&EvaluateOptions { policy, epsilon: 0.1, ..Default::default() }));
}

fn translate(options: AutomatonOptions) {
    shown(automaton(&AutomatonOptions { timeout: SECONDS, ..options }, Arc::new(Warnings)));
}

fn limited(mut program: Program) -> Program {
    program.settings = Settings { timeout: SECONDS, memory: Some(1000), threads: Some(1), ..Settings::default() };
    program.watcher = Arc::new(Warnings);
    program
}

fn file(extension: &str, text: &str) -> PathBuf {
    let path = PathBuf::from(format!("input.{extension}"));
    // Some file systems flush a file that is overwritten, which would take most of the time.
    let _ = std::fs::remove_file(&path);
    std::fs::write(&path, text).unwrap();
    path
}

/// Words a result as the command line would, since a span that is out of place panics only then. Gives it if it is whole.
fn shown<T: Outcome>(result: Result<T>) -> Option<T> {
    let outcome = result.inspect_err(|error| Warnings.warning(error)).ok()?;
    std::hint::black_box((outcome.to_string(), serde_json::to_string(&outcome).unwrap()));
    outcome.shortfall().inspect(|error| Warnings.warning(error)).is_none().then_some(outcome)
}

struct Warnings;

impl Watcher for Warnings {
    fn warning(&self, warning: &Error) {
        std::hint::black_box(warning.to_string());
    }
}
