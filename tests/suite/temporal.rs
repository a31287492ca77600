//! `automaton`, and `solve`, `evaluate` and `simulate` with temporal goals.

use std::fmt::Write;

use credal::{Criterion, EvaluateOptions, Program, SolveOptions, Syntax};
use rand::{RngExt, SeedableRng};

use crate::support::{assert_close, credal, credal_in, folder};

const COIN: (&str, &str) = ("coin.pl", "state_fluent(a). action(flip). 0.5::a(1).");
const GATE: (&str, &str) = ("gate.pl", include_str!("../../programs/gate.pl"));

/// `F (a & X a)` with a guess that needs the future: its plain product with the coin gives 0.5.
const GUESS: (&str, &str) = (
    "guess.hoa",
    "HOA: v1 Start: 0 AP: 1 \"a\" Acceptance: 1 Inf(0) properties: deterministic\n--BODY--\n\
     State: 0 [t] 0 [0] 1\nState: 1 [0] 2\nState: 2 [t] 2 {0}\n--END--\n",
);

#[track_caller]
fn value(files: &[(&str, &str)], arguments: &str) -> f64 {
    credal(files, &format!("solve --json {arguments}")).json()["value"].as_f64().unwrap()
}

/// Five states and two actions, with an interval or a choice of stable models in some rows.
pub fn random_process(seed: u64) -> String {
    let mut random = rand_xoshiro::Xoshiro256PlusPlus::seed_from_u64(seed);
    let mut text = "state_fluent(at(N), multivalued) :- between(0, 4, N). initially(at(0)). action(l). action(r).
        a :- at(1, 0). a :- at(3, 0). b :- at(2, 0), l. b :- at(3, 0). at(3, 1) :- at(3, 0). at(4, 1) :- at(4, 0).\n"
        .to_owned();
    for (state, action) in (0..3).flat_map(|state| [(state, "l"), (state, "r")]) {
        let label = ["0.5", "0.3", "[0.2,0.6]", "[0,0.5]"][random.random_range(0..if seed % 3 == 1 { 4 } else { 2 })];
        let [first, second, third] = [3, 5, 5].map(|states| random.random_range(0..states));
        let other = if seed % 3 == 2 && random.random() { format!("; at({third}, 1)") } else { String::new() };
        let (body, coin) = (format!("at({state}, 0), {action}"), format!("coin({state}, {action})"));
        writeln!(
            text,
            "{label}::{coin}. at({first}, 1) {other} :- {body}, not {coin}. at({second}, 1) :- {body}, {coin}."
        )
        .unwrap();
    }
    text
}

pub const GOALS: [&str; 7] = [
    "G F a & G F b",
    "F G a",
    "!a U (b & X a)",
    "G (a -> F b) & F a",
    "F G !b & G F a",
    "G F a <-> G F b",
    "F<=3 a & G !at(4)",
];

#[test]
fn written_policies_attain_the_value_and_no_table_beats_them() {
    let (scratch, mut between) = (folder(&[("left.pl", "do(l).")]), 0);
    for seed in 0..42 {
        let (program, path) =
            (Program::from_text(&random_process(seed), Syntax::Prolog), scratch.path().join("policy.json"));
        let ltl = Some(GOALS[seed as usize % GOALS.len()].to_owned());
        let evaluate = |policy, ltl| {
            program.evaluate(&EvaluateOptions { policy: Some(policy), ltl, ..Default::default() }).unwrap()
        };
        let left = evaluate(scratch.path().join("left.pl"), ltl.clone());
        for criterion in [Criterion::Maximin, Criterion::Maximax] {
            let options =
                SolveOptions { ltl: ltl.clone(), criterion, policy_out: Some(path.clone()), ..Default::default() };
            let value = program.solve(&options).unwrap().value.unwrap();
            let side = |found: &credal::Evaluation| {
                if criterion == Criterion::Maximin { found.lower } else { found.upper }.unwrap()
            };
            assert_close(side(&evaluate(path.clone(), None)), value, 2e-6);
            assert!(side(&left) <= value + 2e-6, "seed {seed}");
            let opposite = evaluate(path.clone(), ltl.as_ref().map(|goal| format!("!({goal})")));
            let complement = if criterion == Criterion::Maximin { opposite.upper } else { opposite.lower };
            assert_close(complement.unwrap(), 1.0 - value, 2e-6);
            between += usize::from(value > 0.01 && value < 0.99);
        }
    }
    assert!(between > 15, "{between}");
}

#[test]
fn a_deadline_has_the_value_of_a_finite_horizon() {
    for seed in 0..18 {
        let text = random_process(seed) + "utility(arrives, 1). arrives :- at(3, 1), not at(3, 0).";
        let program = Program::from_text(&text, Syntax::Prolog);
        let reward = program.solve(&SolveOptions { horizon: Some(5), discount: Some(1.0), ..Default::default() });
        let goal = program.solve(&SolveOptions { ltl: Some("F<=5 at(3)".into()), ..Default::default() });
        assert_close(goal.unwrap().value.unwrap(), reward.unwrap().value.unwrap(), 2e-6);
    }
}

/// One of the two ends comes at last, the first with probability 1/4.
#[test]
fn masses_that_underflow_give_wide_bounds_and_no_false_number() {
    for (power, is_solved) in [(200, true), (400, false)] {
        let text = format!(
            "state_fluent(e). state_fluent(d). action(a). e(1) :- e(0). d(1) :- d(0).
            1e-{power}::e(1); 3e-{power}::d(1) :- not e(0), not d(0)."
        );
        let options = SolveOptions { ltl: Some("F e".into()), ..Default::default() };
        let solution = Program::from_text(&text, Syntax::Prolog).solve(&options).unwrap();
        assert!(solution.lower < Some(0.25) && Some(0.25) < solution.upper);
        assert_eq!(solution.stopped.is_none(), is_solved);
    }
}

#[test]
fn only_a_certain_goal_has_a_bound_of_exactly_0_or_1() {
    let text =
        "state_fluent(over). state_fluent(bad). action(go). over(1). bad(1) :- bad(0). 1e-30::bad(1) :- not over(0).";
    let bounds = |goal: &str| {
        let options = SolveOptions { ltl: Some(goal.into()), ..Default::default() };
        let solution = Program::from_text(text, Syntax::Prolog).solve(&options).unwrap();
        [solution.lower.unwrap(), solution.upper.unwrap()]
    };
    let [lower, upper] = bounds("F bad");
    assert!(lower < 1e-30 && 1e-30 < upper && upper - lower < 1e-42);
    assert!(bounds("G !bad")[0] < 1.0);
    assert_eq!([bounds("F over"), bounds("G !over")], [[1.0; 2], [0.0; 2]]);
}

/// A roll has 30 faces, each with a probability from 0.01 to 0.05. Faces 1 to 12 win, 13 to 18 lose, and after any other
/// the agent may roll again. The worst nature gives the 6 losing and the 12 neutral faces 0.3 and 0.58, so a roll wins
/// with probability 0.12 / 0.42. The kindest gives 0.6 / 0.66. Tossing a coin instead wins a quarter of the time.
pub fn wide_die() -> String {
    let faces: Vec<String> = (1..=30).map(|face| format!("[0.01,0.05]::face({face})")).collect();
    format!(
        "state_fluent(won). state_fluent(lost). action(toss). action(roll). won(1) :- won(0). lost(1) :- lost(0).
        open :- not won(0), not lost(0). 0.25::won(1); 0.75::lost(1) :- toss, open. {}.
        won(1) :- roll, open, face(N), N =< 12. lost(1) :- roll, open, face(N), N > 12, N =< 18.",
        faces.join("; ")
    )
}

#[test]
fn an_interval_choice_may_have_many_heads() {
    let text = wide_die();
    let run = |arguments: &str| credal(&[("die.pl", &text)], &format!("solve die.pl --json {arguments}")).json();
    let solution = run("--ltl 'F G won' --best-case --state ''");
    assert_close(solution["value"].as_f64().unwrap(), 0.12 / 0.42, 1e-6);
    assert_close(solution["best_case"].as_f64().unwrap(), 0.6 / 0.66, 1e-6);
    assert_close(run("--ltl 'F won' --criterion maximax --state ''")["value"].as_f64().unwrap(), 0.6 / 0.66, 1e-6);
}

#[test]
fn a_given_automaton_is_converted_whatever_it_claims() {
    assert_eq!(value(&[COIN, GUESS], "coin.pl --hoa guess.hoa"), 1.0);
    assert_eq!(credal(&[GUESS], "automaton --hoa guess.hoa --json").json()["deterministic"], true);
}

#[test]
fn every_kind_of_automaton_can_be_solved_for() {
    for kind in ["parity", "buchi", "limit-deterministic", "slim"] {
        let text = credal(&[], &format!("automaton 'F G at(inside)' --kind {kind}")).stdout;
        assert_close(value(&[GATE, ("goal.hoa", &text)], "gate.pl --hoa goal.hoa"), 0.7, 1e-9);
    }
}

#[test]
fn a_terminal_state_repeats_for_ever_and_no_action_holds_in_it() {
    let ends = [("ends.pl", "state_fluent(done). action(go). 0.5::done(1). terminal_state :- done(0).")];
    assert_eq!(value(&ends, "ends.pl --ltl 'F G (done & !go)'"), 1.0);
    assert_eq!(value(&ends, "ends.pl --ltl 'G F go'"), 0.0);
}

#[test]
fn an_uncertain_start_is_resolved_by_the_criterion() {
    let text = "state_fluent(a). action(stay). a(1) :- a(0). [0.2,0.6]::initially(a).";
    assert_close(value(&[("start.pl", text)], "start.pl --ltl 'G a'"), 0.2, 1e-9);
    assert_close(value(&[("start.pl", text)], "start.pl --ltl 'G a' --criterion maximax"), 0.6, 1e-9);
    assert_eq!(value(&[("start.pl", text)], "start.pl --ltl 'G a' --state a"), 1.0);
}

#[test]
fn hard_norms_come_before_the_goal_and_soft_ones_do_not() {
    let norm = "state_fluent(in). state_fluent(tried). action(pay). action(jump). tried(1). in(1) :- in(0).
        0.6::in(1) :- pay, not tried(0). in(1) :- jump, not tried(0). violation(fare(1)) :- jump, not tried(0).";
    assert_close(value(&[("hard.pl", norm)], "hard.pl --ltl 'F in'"), 0.6, 1e-9);
    let soft = format!("{norm} sanction(fare(1), 5).");
    let solution = credal(&[("soft.pl", &soft)], "solve soft.pl --ltl 'F in' --json").json();
    assert_eq!(solution["value"], 1.0);
    assert_close(solution["norms"][0]["violations"].as_f64().unwrap(), 1.0, 1e-6);
    assert_close(value(&[("soft.pl", &soft)], "soft.pl --ltl 'F in & G !violation(_)'"), 0.6, 1e-9);
}

#[test]
fn clingo_style_programs_take_goals_too() {
    let text = "state_fluent(a). action(wait). {a(1)} :- not a(0). a(1) :- a(0).";
    assert_eq!(value(&[("wait.lp", text)], "wait.lp --ltl 'F G a | G !a'"), 1.0);
    assert_eq!(value(&[("wait.lp", text)], "wait.lp --ltl 'F a'"), 0.0);
}

/// It meets `F (a & X a)` on the coin, and its `goal` is only a name. Files of this version must open for good.
#[test]
fn a_stored_policy_is_evaluated_and_simulated() {
    let policy = r#"{"format":"credal-policy","version":1,"kind":"automaton","goal":"F a & a",
        "automaton":"HOA: v1 Start: 0 AP: 1 \"a\" Acceptance: 1 Inf(0) --BODY-- State: 0 [!0] 0 [0] 1 State: 1 [!0] 0 [0] 2 State: 2 [t] 2 {0} --END--",
        "policy":[{"state":[],"action":["flip"],"stage":0},{"state":["a"],"action":["flip"],"stage":0},
            {"state":[],"action":["flip"],"stage":1},{"state":["a"],"action":["flip"],"stage":1},
            {"state":[],"action":["flip"],"stage":2},{"state":["a"],"action":["flip"],"stage":2}]}"#;
    let gap = policy.replace(r#"{"state":[],"action":["flip"],"stage":1},"#, "");
    let scratch = folder(&[COIN, ("policy.json", policy), ("gap.json", &gap)]);
    let run = |arguments| credal_in(scratch.path(), arguments);
    assert_eq!(run("evaluate coin.pl --policy policy.json --json").json()["lower"], 1.0);
    assert_eq!(run("evaluate coin.pl --policy policy.json --ltl 'X a' --json").json()["lower"], 0.5);
    assert_eq!(run("simulate coin.pl --policy policy.json --json").json()["trials"], 1000);
    run("evaluate coin.pl --policy gap.json").assert_refused(1, &["no action", "in state 1"]);
    run("simulate coin.pl --policy gap.json").assert_refused(1, &["no action", "in state 1"]);
}

#[test]
fn what_does_not_fit_a_goal_is_refused() {
    let hidden = ("hidden.pl", "state_fluent(a). action(flip). observation(o). 0.5::a(1). o :- a(1).");
    let run = |arguments| credal(&[COIN, GUESS, hidden], arguments);
    run("solve coin.pl --ltl 'F a' --horizon 3").assert_refused(2, &["--horizon", "F<=k"]);
    run("solve coin.pl --ltl 'F a' --discount 0.5").assert_refused(2, &["--discount"]);
    run("solve coin.pl --ltl 'F a' --hoa guess.hoa").assert_refused(2, &["not both"]);
    run("solve coin.pl --ltl 'F a' --policy-out policy.csv").assert_refused(2, &["CSV"]);
    run("solve coin.pl --ltl 'F (a'").assert_refused(1, &["opened here"]);
    run("solve coin.pl --ltl 'F a & flip'").assert_refused(1, &["`F (a & flip)` or `(F a) & flip`"]);
    run("solve coin.pl --ltl 'F flop'").assert_refused(1, &["flop"]);
    run("solve hidden.pl --ltl 'F a'").assert_refused(1, &["observation"]);
    run("automaton 'F<=10001 a'").assert_refused(3, &["10000"]);
    run("automaton").assert_refused(2, &["formula"]);
}

#[test]
fn an_atom_that_never_holds_gets_a_warning() {
    assert!(
        credal(&[GATE], "solve gate.pl --ltl 'G !at(broken)' --state 'at(inside)'")
            .stderr
            .contains("`at(broken)` holds in no step")
    );
}
