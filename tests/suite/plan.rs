//! `solve`, `evaluate` and `simulate` on the command line.

use crate::support::{Run, assert_close, credal, credal_in, folder};

const MACHINE: &str = include_str!("../../programs/machine.pl");
const AMBULANCE: &str = include_str!("../../programs/ambulance.pl");
const METHODS: [&str; 2] = ["--method sparse", "--method factored"];

fn solve(program: &str, flags: &str) -> Run {
    credal(&[("p.pl", program)], &format!("solve p.pl {flags}"))
}

fn number(value: &serde_json::Value) -> f64 {
    value.as_f64().unwrap_or_else(|| panic!("{value} is not a number"))
}

/// The first action atom of each row.
fn actions(solution: &serde_json::Value) -> Vec<&str> {
    solution["policy"].as_array().unwrap().iter().map(|row| row["action"][0].as_str().unwrap_or("")).collect()
}

/// Boolean fluents that each flip a coin.
fn coins(count: usize) -> String {
    format!("state_fluent(f(I)) :- between(1, {count}, I). action(a). 0.5::f(I, 1). utility(f(1, 0), 1).")
}

#[test]
fn the_least_risk_of_a_violation_counts() {
    let risks = "action(bold). action(mild). utility(bold, 100). utility(mild, 1).
        2.0e-300::violation(harm) :- bold. 1.0e-300::violation(harm) :- mild.";
    for flags in METHODS.iter().flat_map(|method| [format!("{method} --json"), format!("{method} --json --horizon 3")])
    {
        let forced = solve(risks, &flags).json();
        assert_eq!((actions(&forced), &forced["norms"][0]["kept"]), (vec!["mild"], &false.into()), "{flags}");
        let free = solve(&format!("{risks} action(rest)."), &flags).json();
        assert_eq!((actions(&free), &free["norms"][0]["kept"]), (vec!["rest"], &true.into()), "{flags}");
    }
}

#[test]
fn a_risk_too_small_for_a_float_is_still_avoided() {
    let chain = "state_fluent(at(I), multivalued) :- between(0, 4, I). initially(at(0)).
        action(go). action(stop). :- stop, not at(0, 0). utility(go, 1).
        1.0e-200::slip. moves :- go, slip, not at(4, 0).
        at(J, 1) :- at(I, 0), moves, I < 4, J is I + 1. at(0, 1) :- not moves. violation(fall) :- at(4, 0).";
    for method in METHODS {
        let solution = solve(chain, &format!("{method} --json")).json();
        assert_eq!(actions(&solution)[0], "stop");
        assert_close(number(&solution["norms"][0]["cost"]), 10.0, 1e-6);
    }
}

#[test]
fn a_norm_that_gives_way_is_shown_with_a_shortest_run() {
    for flags in ["", "--horizon 5", "--method factored"] {
        let norms = &solve(AMBULANCE, &format!("{flags} --json")).json()["norms"];
        assert_eq!((&norms[0]["name"], &norms[0]["kept"]), (&"delay".into(), &true.into()));
        let run = serde_json::json!([{"state": ["red"], "action": ["wait"]}, {"state": ["red", "urgent"], "action": ["drive"]}]);
        assert_eq!(norms[2]["run"], run, "{flags}");
    }
    assert_eq!(solve(AMBULANCE, "--horizon 1 --json").json()["norms"][2]["kept"], true);
}

#[test]
fn a_discount_close_to_1_keeps_its_bounds() {
    let solution = solve(&coins(2), "--discount 0.999999 --json").json();
    assert!(number(&solution["lower"]) <= 499_999.5 && 499_999.5 <= number(&solution["upper"]), "{solution}");
}

#[test]
fn an_accuracy_that_floats_cannot_give_is_not_claimed() {
    let run = solve("action(a). utility(a, 1.0e12).", "--json");
    run.assert_refused(3, &["rounding", "--epsilon"]);
    let solution: serde_json::Value = serde_json::from_str(&run.stdout).unwrap();
    assert!(number(&solution["lower"]) <= 1e13 && 1e13 <= number(&solution["upper"]));
    let unused = solve("action(a). action(b). utility(a, 1). utility(b, -1.0e15).", "--json").json();
    assert_close(number(&unused["value"]), 10.0, 1e-6);
}

#[test]
fn a_total_reward_can_be_the_chance_of_a_goal() {
    // In a fair game every way to bet wins with probability 3/8, and so would seem to do waiting for ever.
    let gambler = "state_fluent(has(N), multivalued) :- between(0, 8, N). initially(has(3)).
        action(abstain). action(bet). 0.5::wins. terminal_state :- has(0, 0). terminal_state :- has(8, 0).
        has(N, 1) :- has(N, 0), abstain. utility(has(8, 1), 1).
        has(M, 1) :- has(N, 0), bet, wins, M is min(8, N + 1). has(M, 1) :- has(N, 0), bet, not wins, M is max(0, N - 1).";
    let solution = solve(gambler, "--discount 1 --json").json();
    assert_close(number(&solution["value"]), 0.375, 1e-6);
    assert!(!actions(&solution).contains(&"abstain"));
    let costly = format!("{gambler} utility(bet, -1).");
    solve(&costly, "--discount 1").assert_refused(1, &["may never end the run", "{abstain}"]);
    let paid = format!("{gambler} utility(abstain, 0.001).");
    solve(&paid, "--discount 1").assert_refused(1, &["may never end the run", "{abstain}"]);
    solve(&gambler.replace("terminal_state :- has(0, 0).", ":- bet, has(0, 0)."), "--discount 1")
        .assert_refused(1, &["no policy is sure to end the run", "{has(0)}"]);
    solve(MACHINE, "--discount 1").assert_refused(1, &["--horizon", "terminal_state"]);
}

#[test]
fn what_cannot_fit_is_refused_with_its_size() {
    solve(&coins(40), "").assert_refused(3, &["1.10e12 states", "multivalued"]);
    solve(&format!("{} initially(f(1)).", coins(40)), "").assert_refused(3, &["at least 1.10e12 states"]);
    solve(&coins(26), "--memory 500").assert_refused(3, &["error: the factored backup of 67108864 states", "--memory"]);
}

#[test]
fn a_long_policy_is_summarised() {
    assert!(solve(&coins(7), "").stdout.contains("... and 118 more"));
    assert_eq!(solve(&coins(7), "--full").stdout.matches(" a ").count(), 128);
    assert!(solve(&coins(7), "--summary --json").json().get("policy").is_none());
}

#[test]
fn options_that_make_no_sense_are_refused() {
    for (flags, word) in [
        ("-g 1.5", "--discount"),
        ("-g nan", "--discount"),
        ("-e 0", "--epsilon"),
        ("--horizon 0", "--horizon"),
        ("--enforce cut", "--enforce"),
    ] {
        solve(MACHINE, flags).assert_refused(2, &[word]);
    }
    solve(MACHINE, "--policy-out ./p.pl").assert_refused(2, &["overwritten"]);
    solve(MACHINE, "--policy-out nowhere/a.json").assert_refused(2, &["no folder nowhere"]);
    solve(MACHINE, "--explain 'condition(god)'").assert_refused(1, &["condition(good)"]);
}

/// As release 0.1 wrote it. It must open in every later one, so this text never changes.
const STORED: &str = r#"{"format":"credal-policy","version":1,"kind":"table","criterion":"maximin","discount":1.0,"horizon":2,"error":1e-13,"stages":[
{"steps_left":2,"policy":[
{"state":["condition(broken)"],"action":["service"],"value":-10.0},
{"state":["condition(good)"],"action":["run"],"value":19.4},
{"state":["condition(worn)"],"action":["run"],"value":7.6}]},
{"steps_left":1,"policy":[
{"state":["condition(broken)"],"action":["service"],"value":-20.0},
{"state":["condition(good)"],"action":["run"],"value":10.0},
{"state":["condition(worn)"],"action":["run"],"value":8.0}]}]}
"#;

fn evaluate(name: &str, policy: &str, flags: &str) -> Run {
    credal(&[("p.pl", MACHINE), (name, policy)], &format!("evaluate p.pl --policy {name} {flags}"))
}

#[test]
fn a_stored_policy_opens() {
    for text in [STORED.to_owned(), STORED.replace("\"kind\"", "\"added_later\":[1],\"kind\"")] {
        let evaluation = evaluate("stored.json", &text, "--json").json();
        assert_close(number(&evaluation["lower"]), 10.0 + 0.7 * 10.0 + 0.3 * 8.0, 1e-9);
        assert_close(number(&evaluation["upper"]), 10.0 + 0.9 * 10.0 + 0.1 * 8.0, 1e-9);
    }
    evaluate("a.json", &STORED.replace("\"version\":1", "\"version\":3"), "").assert_refused(1, &["version 3"]);
    evaluate("a.json", &STORED[..200], "").assert_refused(1, &["a.json", "EOF"]);
    evaluate("a.json", &STORED.replace("condition(worn)", "condition(warn)"), "")
        .assert_refused(1, &["condition(worn)", "row 3"]);
    evaluate("a.json", STORED, "--horizon 3").assert_refused(2, &["2 steps"]);
}

#[test]
fn a_policy_has_one_value_in_every_form() {
    let rules = evaluate("a.pl", include_str!("../../programs/policies/cautious.pl"), "--json").json();
    // V(good) = 10 + 0.9 ((1 - p) V(good) + p (-5 + 0.9 V(good))), at p = 0.3 and at p = 0.1.
    assert_close(number(&rules["lower"]), 8.65 / 0.127, 1e-6);
    assert_close(number(&rules["upper"]), 9.55 / 0.109, 1e-6);
    // The policy never reaches the state that this table leaves out.
    let sheet = evaluate(
        "a.csv",
        "\u{feff}Action, State\r\nrun,condition( good )\r\n\r\n{service},{condition(worn)}\r\n,\r\n",
        "--json",
    )
    .json();
    assert_close(number(&sheet["lower"]), number(&rules["lower"]), 1e-6);
    assert_eq!(sheet["states"], 2);
}

#[test]
fn a_faulty_policy_is_refused() {
    evaluate("a.pl", "do(run) :- condition(good, 0).", "").assert_refused(1, &["no action", "{condition(worn)}"]);
    evaluate("a.pl", "do(run).", "").assert_refused(1, &["condition(broken)", "available"]);
    evaluate("a.pl", "do(run). do(service).", "").assert_refused(1, &["{run, service}"]);
    evaluate("a.pl", "0.5::do(run).", "").assert_refused(1, &["state alone", "a.pl"]);
    evaluate("a.pl", "do(ran).", "").assert_refused(1, &["did you mean `run`"]);
    evaluate("a.csv", "state,action\ncondition(good),run\ncondition(good),service\n", "")
        .assert_refused(1, &["two actions", "a.csv:3"]);
    evaluate("a.csv", "state,action\ncondition(good),run,1\n", "").assert_refused(1, &["3 cells", "a.csv:2"]);
    evaluate("a.csv", "state action\ncondition(good) run\n", "").assert_refused(1, &["commas, semicolons or tabs"]);
}

#[test]
fn a_policy_that_is_blind_to_a_norm_can_be_judged_by_it() {
    let norm = "forbidden(overwork, seq(run, run)). sanction(overwork, 1).";
    let folder = folder(&[("p.pl", MACHINE), ("n.pl", norm)]);
    credal_in(folder.path(), "solve p.pl --horizon 2 -g 1 --policy-out blind.json --json").json();
    let evaluation = credal_in(folder.path(), "evaluate p.pl n.pl --policy blind.json --json").json();
    assert_close(number(&evaluation["norms"][0]["violations"]), 1.0, 1e-9);
    assert_close(number(&evaluation["lower"]), 18.4, 1e-9);
}

#[test]
fn simulation_repeats_on_any_number_of_threads() {
    let run = |flags: &str| {
        credal(&[("p.pl", MACHINE)], &format!("simulate -m p.pl -t 300 -z 20 -g 0.9 -e 0.1 --traces 2 --json {flags}"))
            .json()
    };
    assert_eq!(run("--threads 1"), run("--threads 3"));
    assert_ne!(run("--seed 1")["mean"], run("--seed 2")["mean"]);
}

#[test]
fn rules_are_simulated_without_listing_states() {
    let files = [("p.pl", &*coins(80)), ("a.pl", "do(a).")];
    let simulation = credal(&files, "simulate p.pl --policy a.pl -t 400 -z 2 -g 1 --json").json();
    assert_close(number(&simulation["mean"]), 0.5, 0.1);
}

#[test]
fn a_periodic_process_converges_under_a_discount_close_to_1() {
    let swing = "state_fluent(at(I), multivalued) :- between(0, 3, I). initially(at(0)). action(a).
        0.5::d(1); 0.5::d(3). at(J, 1) :- at(I, 0), d(D), J is (I + D) mod 4. utility(at(0, 0), 1).";
    // After the first step, the walk is home on every second one with probability 1/2.
    let value = 1.0 + 0.5 * 0.999_999_f64.powi(2) / (1e-6 * 1.999_999);
    assert_close(number(&solve(swing, "--discount 0.999999 --json").json()["value"]), value, 1e-6);
}

#[test]
fn a_slow_process_with_large_values_meets_epsilon() {
    // Each of the two states earns 100 or 101 and is left with probability p, so V(off) = 100.5/c - 0.5/(c + 2γp).
    let slow = "state_fluent(on). action(a). 0.01::flip. on(1) :- on(0), not flip. on(1) :- flip, not on(0).
        utility(a, 100). utility(on(0), 1).";
    for method in METHODS {
        let solution = solve(slow, &format!("{method} --discount 0.9999 --json")).json();
        assert_close(number(&solution["value"]), 1_005_000.0 - 0.5 / (0.0001 + 0.019998), 1e-6);
    }
}

#[test]
fn an_environment_keeps_to_the_preconditions() {
    let program = credal::Program::from_text(MACHINE, credal::Syntax::Prolog);
    let mut environment = program.environment(Some("condition(broken)")).unwrap();
    assert_eq!(environment.available().unwrap(), [false, true]);
    assert!(environment.step(0).is_err() && environment.step(2).is_err());
    assert_eq!(environment.step(1).unwrap().reward, -20.0);
    assert_eq!(&*environment.state()[0], "condition(good)");
    environment.reset(Some(1));
    assert_eq!(&*environment.state()[0], "condition(broken)");
}

/// A gambler who starts with half of `goal`, and bets 1 until that or nothing is left.
fn ruin(goal: usize, label: &str) -> String {
    format!(
        "state_fluent(has(I), multivalued) :- between(0, {goal}, I). initially(has({})). action(bet). {label}::wins.
        has(J, 1) :- has(I, 0), bet, wins, J is min({goal}, I + 1). has(J, 1) :- has(I, 0), bet, not wins, J is max(0, I - 1).
        terminal_state :- has(0, 0). terminal_state :- has({goal}, 0).",
        goal / 2
    )
}

#[test]
fn a_long_run_has_its_closed_form() {
    let value =
        |program: String, flags: &str| number(&solve(&program, &format!("{flags} --summary --json")).json()["value"]);
    let fair = ruin(1000, "0.5");
    assert_close(value(format!("{fair} utility(bet, -1.0e-3)."), "-g 1"), -250.0, 1e-6);
    // Resting is free, so the states that can rest are idle. It is the first action, and never leads on.
    let rests = "action(abide). has(I, 1) :- has(I, 0), abide. utility(has(1000, 1), 1).";
    assert_close(value(format!("{fair} {rests}"), "-g 1"), 0.5, 1e-6);
    let loaded = format!("{} utility(has(1000, 1), 1).", ruin(1000, "[0.499,0.502]"));
    let chance = |wins: f64| 1.0 / (1.0 + ((1.0 - wins) / wins).powi(500));
    assert_close(value(loaded.clone(), "-g 1"), chance(0.499), 1e-6);
    assert_close(value(loaded, "-g 1 --criterion maximax"), chance(0.502), 1e-6);
    // With cosh θ = 1 / γ, the expectation of γ to the length of the run is 1 / cosh 500θ.
    let ends = 1.0 / (500.0 * (1.0 / 0.99999_f64).acosh()).cosh();
    assert_close(value(format!("{fair} utility(bet, -1.0e-3)."), "-g 0.99999"), -100.0 * (1.0 - ends), 1e-6);
    let risky = format!("{fair} utility(bet, -1.0e-3). violation(broke) :- has(0, 1).");
    assert_close(number(&solve(&risky, "-g 1 --summary --json").json()["norms"][0]["violations"]), 0.5, 1e-6);
}

#[test]
fn a_policy_is_evaluated_where_it_goes_if_the_states_are_too_many() {
    let latches = "state_fluent(on(I)) :- between(1, 60, I). action(set(I)) :- between(1, 60, I).
        on(I, 1) :- set(I). on(I, 1) :- between(1, 60, I), on(I, 0). utility(on(1, 0), 1).";
    let evaluation = credal(&[("p.pl", latches), ("a.pl", "do(set(1)).")], "evaluate p.pl --policy a.pl --json").json();
    assert_eq!(evaluation["states"], 2);
    assert_close(number(&evaluation["lower"]), 9.0, 1e-6);
}

#[test]
fn no_output_replaces_an_input() {
    let files = [("p.pl", MACHINE), ("top.pl", ":- consult('p.pl')."), ("a.pl", "do(run).")];
    for command in [
        "solve top.pl --policy-out p.pl",
        "export p.pl --to drn -o p.pl",
        "export top.pl --to ground -o p.pl",
        "export p.pl --to dot --policy a.pl -o a.pl",
    ] {
        credal(&files, command).assert_refused(2, &["overwritten"]);
    }
}
