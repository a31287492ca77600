//! `learn`.

use credal::{LearnOptions, Program, Syntax};

use crate::support::{assert_close, credal, credal_in, folder};
use crate::temporal::{GOALS, random_process, wide_die};

const HARBOURS: (&str, &str) = ("harbours.pl", include_str!("../../programs/two_harbours.pl"));
const GATE: (&str, &str) = ("gate.pl", include_str!("../../programs/gate.pl"));
const PAIRS: &str = "--ltl '(F G east & G F at(east_port)) | (F G west & G F at(west_port))' --episodes 10000";

#[test]
fn learned_policies_are_optimal_on_small_processes() {
    for seed in 0..14 {
        let options =
            LearnOptions { ltl: Some(GOALS[seed % GOALS.len()].into()), episodes: Some(15_000), ..Default::default() };
        let learning = Program::from_text(&random_process(seed as u64), Syntax::Prolog).learn(&options).unwrap();
        assert!(learning.value.unwrap() > learning.optimum.unwrap() - 0.02, "seed {seed}: {learning}");
    }
}

#[test]
fn no_output_replaces_the_program() {
    for option in ["--curve", "--policy-out", "--report"] {
        credal_in(folder(&[GATE]).path(), &format!("learn gate.pl {option} gate.pl"))
            .assert_refused(2, &["overwritten"]);
    }
}

/// A step earns 0.1 * 0.1 at the worst, and 0.1 * 0.9 at the best.
#[test]
fn samples_find_an_interval_that_matters_only_after_a_rare_coin() {
    let scratch = folder(&[("rare.pl", "action(go). 0.1::rare. [0.1,0.9]::win :- rare. utility(win, 1).")]);
    for (criterion, value) in [("maximin", 0.02), ("maximax", 0.18)] {
        let arguments = format!("learn rare.pl -g 0.5 --sample-only --episodes 5000 --criterion {criterion} --json");
        assert_close(credal_in(scratch.path(), &arguments).json()["estimate"].as_f64().unwrap(), value, 0.02);
    }
}

#[test]
fn an_interval_choice_with_many_heads_is_learned() {
    let text = wide_die();
    for (options, best) in [("", 0.12 / 0.42), ("--sample-only", 0.12 / 0.42), ("--criterion maximax", 0.6 / 0.66)] {
        let arguments = format!("learn die.pl --ltl 'F won' --state '' --episodes 2000 --lambda 0.01 --json {options}");
        let learning = credal(&[("die.pl", &text)], &arguments).json();
        assert_close(learning["estimate"].as_f64().unwrap(), best, 0.01);
        assert_eq!(learning["policy"][0]["action"][0], "roll");
    }
}

#[test]
fn a_small_probability_is_printed_with_its_digits() {
    let text = "state_fluent(over). state_fluent(bad). action(go). over(1). 0.000000048::bad(1) :- not over(0).";
    let run = credal(&[("rare.pl", text)], "learn rare.pl --ltl 'F bad' --state '' --episodes 10 --summary");
    assert!(run.stdout.contains("policy: 4.80000e-8\nOptimum: 4.80000e-8"), "{}", run.stdout);
}

#[test]
fn every_scheme_learns_a_policy_that_evaluate_confirms() {
    let scratch = folder(&[HARBOURS]);
    for method in ["", "--scheme sink", "--scheme parity", "--automaton slim", "--sample-only"] {
        let run =
            credal_in(scratch.path(), &format!("learn harbours.pl {PAIRS} {method} --policy-out policy.json --json"));
        assert_eq!(run.json()["value"].as_f64(), (method != "--sample-only").then_some(1.0), "{method}");
        assert_eq!(
            credal_in(scratch.path(), "evaluate harbours.pl --policy policy.json --json").json()["lower"],
            1.0,
            "{method}"
        );
    }
}

#[test]
fn nature_is_played_against_or_with() {
    let learn =
        |options| credal(&[GATE], &format!("learn gate.pl --ltl 'F G at(inside)' --episodes 5000 --json {options}"));
    assert_close(learn("").json()["value"].as_f64().unwrap(), 0.7, 1e-9);
    let sampled = learn("--sample-only").json();
    let outside = sampled["policy"].as_array().unwrap().iter().find(|row| row["state"][0] == "at(outside)");
    assert_eq!(outside.unwrap()["action"][0], "climb");
    assert_eq!(learn("--criterion maximax").json()["value"], 1.0);
    learn("--scheme sink").assert_refused(2, &["parity"]);
}

#[test]
fn without_a_goal_it_learns_the_reward_within_the_hard_norms() {
    let text =
        "state_fluent(rich). action(save). action(spend). action(steal). 0.5::rich(1) :- save. rich(1) :- rich(0).
        utility(spend, 1). utility(rich(0), 3). utility(steal, 9). violation(theft) :- steal.";
    let scratch = folder(&[("thrift.pl", text)]);
    let run = |arguments| credal_in(scratch.path(), arguments);
    let learning = run("learn thrift.pl --episodes 2000 --policy-out policy.json --curve curve.csv --json").json();
    // The rich spend, for 4/0.1. Saving is worth V = 0.9 (20 + V/2).
    for field in ["value", "optimum"] {
        assert_close(learning[field].as_f64().unwrap(), 18.0 / 0.55, 1e-5);
    }
    assert_close(
        run("evaluate thrift.pl --policy policy.json --json").json()["lower"].as_f64().unwrap(),
        18.0 / 0.55,
        1e-5,
    );
    let curve = std::fs::read_to_string(scratch.path().join("curve.csv")).unwrap();
    assert!(curve.starts_with("episodes,steps,estimate,value\n") && curve.lines().last().unwrap().starts_with("2000,"));
    assert_eq!(learning["norms"][0]["kept"], true);
    run("learn thrift.pl --sample-only").assert_refused(1, &["hard norm", "leave out --sample-only"]);
}

/// No policy keeps `red_light` there without breaking `delay`, which ranks higher.
#[test]
fn norms_are_reported_as_evaluate_reports_them() {
    let scratch = folder(&[("ambulance.pl", include_str!("../../programs/ambulance.pl"))]);
    let run = |arguments: String| credal_in(scratch.path(), &arguments);
    for goal in ["", "--ltl 'G F drive'"] {
        let learn = format!("learn ambulance.pl {goal} --episodes 3000 --policy-out policy.json --report page.html");
        assert!(run(learn.clone()).stdout.contains("The hard norm red_light is not kept"));
        assert!(std::fs::read_to_string(scratch.path().join("page.html")).unwrap().contains("red_light"));
        let learned = run(format!("{learn} --json")).json();
        let evaluated = run("evaluate ambulance.pl --policy policy.json --json".into()).json();
        for (norm, is_kept) in [(0, true), (2, false)] {
            let [learned, evaluated] = [&learned["norms"][norm], &evaluated["norms"][norm]];
            assert_eq!([&learned["kept"], &evaluated["kept"]], [is_kept; 2]);
            assert_close(learned["violations"].as_f64().unwrap(), evaluated["violations"].as_f64().unwrap(), 2e-6);
        }
    }
}

#[test]
fn the_remedies_for_a_hard_norm_work_on_a_large_process() {
    let text = "state_fluent(noise(N)) :- between(1, 40, N). action(press). action(idle). 0.002::noise(N, 1).
        violation(loud) :- press.";
    for (goal, remedy, mended) in [
        ("", "sanction(loud, 100).", ""),
        ("--ltl 'F idle'", "sanction(loud, 0).", "--ltl 'F idle & G !violation(loud)'"),
    ] {
        let refused = credal(&[("noisy.pl", text)], &format!("learn noisy.pl {goal}"));
        refused.assert_refused(1, &[remedy]);
        assert!(!refused.stderr.contains("--sample-only"));
        let run = credal(
            &[("noisy.pl", text), ("soft.pl", remedy)],
            &format!("learn noisy.pl soft.pl {mended} --episodes 20"),
        );
        assert!(run.stdout.contains("Whether the policy keeps the norms is not known."), "{}", run.stderr);
    }
}

#[test]
fn a_process_too_large_to_solve_is_still_learned() {
    let text = "state_fluent(noise(N)) :- between(1, 40, N). state_fluent(on). action(press). action(idle).
        0.002::noise(N, 1). on(1) :- press.";
    let learning = credal(&[("noisy.pl", text)], "learn noisy.pl --ltl 'X on' --episodes 300 --json").json();
    assert!(learning["value"].is_null() && learning["estimate"].as_f64().unwrap() > 0.5, "{learning}");
    assert_eq!(learning["policy"][0]["action"][0], "press");
}

#[test]
fn a_seed_fixes_the_output() {
    let run = |options| {
        credal(&[HARBOURS], &format!("learn harbours.pl --ltl 'X G east' --episodes 300 --json {options}")).stdout
    };
    assert_eq!(run("--seed 4 --threads 1"), run("--seed 4 --threads 2"));
    assert_ne!(run("--seed 4"), run("--seed 5"));
}

#[test]
fn options_that_make_no_sense_are_refused() {
    for (options, word) in [
        ("--episodes 0", "--episodes"),
        ("--lambda 0.1", "temporal goal"),
        ("--ltl 'F east' --lambda 1", "--lambda"),
        ("--ltl 'F east' --automaton buchi", "good for MDPs"),
        ("--ltl 'F east' --scheme parity --automaton slim", "parity"),
        ("--discount 1", "below 1"),
        ("--exploration nan", "--exploration"),
    ] {
        credal(&[HARBOURS], &format!("learn harbours.pl {options}")).assert_refused(2, &[word]);
    }
}
