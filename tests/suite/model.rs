//! `transitions`, `predict`, `reach` and `export`, and the errors of a step.

use std::fmt::Write;

use serde_json::{Value, json};

use crate::support::{Run, assert_close, credal};

const COUPLE: &str = "state_fluent(owns(ann)). state_fluent(owns(bob)). action(invite). 0.7::come.
    owns(ann,1) :- come, not owns(bob,1). owns(bob,1) :- come, not owns(ann,1). utility(owns(ann,1), 4).";
const WALK: &str = "state_fluent(at(X), multivalued) :- between(0, 3, X). initially(at(0)). action(go). action(rest).
    [0.5,0.75]::moves :- go. at(Y,1) :- at(X,0), moves, Y is min(3, X + 1). at(X,1) :- at(X,0), not moves.
    terminal_state :- at(3,0). utility(go, -1). far :- at(X,0), X > 1.";

fn run(program: &str, command: &str, options: &str) -> Run {
    credal(&[("m.pl", program)], &format!("{command} m.pl {options}"))
}

fn json(program: &str, command: &str, options: &str) -> Value {
    run(program, command, &format!("{options} --json")).json()
}

#[track_caller]
fn assert_bounds(bounds: &Value, lower: f64, upper: f64) {
    assert_close(bounds["lower"].as_f64().unwrap(), lower, 1e-9);
    assert_close(bounds["upper"].as_f64().unwrap(), upper, 1e-9);
}

/// A ring of computers, each of which stays up with a probability that follows its left neighbour.
fn ring(size: usize, label: &str) -> String {
    format!(
        "c(C) :- between(1, {size}, C). left(C, L) :- c(C), L is C mod {size} + 1. action(wait).
        state_fluent(up(C)) :- c(C). initially(up(C)) :- c(C).
        {label}::up(C,1) :- left(C, L), up(L,0). 0.5::up(C,1) :- left(C, L), not up(L,0)."
    )
}

#[test]
fn transitions_keep_a_reward_with_its_member_of_a_set() {
    let masses = &json(COUPLE, "transitions", "--state ''")["transitions"][0]["masses"];
    assert_bounds(&masses[1], 0.7, 0.7);
    assert_eq!(
        masses[1]["outcomes"],
        json!([{"next": ["owns(ann)"], "reward": 4.0}, {"next": ["owns(bob)"], "reward": 0.0}])
    );
}

#[test]
fn faults_name_their_state_and_count_only_where_it_is_reached() {
    let odd = "state_fluent(a). state_fluent(b). initially(b). action(go). 0.25::c. p :- c, a(0), not p.";
    assert_eq!(json(odd, "transitions", "")["transitions"].as_array().unwrap().len(), 2);
    run(odd, "transitions", "--state a")
        .assert_refused(1, &["in the state {a}, under the action {go}", "0.25", "--inconsistent"]);
    assert_eq!(
        json(odd, "transitions", "--state a --inconsistent normalize")["transitions"][0]["inconsistent"],
        json!([0.25, 0.25])
    );

    let light = "state_fluent(l(r), multivalued). state_fluent(l(g), multivalued). action(go). l(r,1). 0.5::l(g,1).";
    for command in ["transitions", "reach --from true", "solve"] {
        run(light, command, "").assert_refused(1, &["2 next values: {l(g,1), l(r,1)}", "choices give: l(g,1)"]);
    }
    let stuck = "state_fluent(a). action(go). a(1). :- go, a(0).";
    run(stuck, "transitions", "").assert_refused(1, &["no action is available in the state {a}", "rules out {go}"]);
    run(&WALK.replace("initially(at(0))", "0.5::initially(at(0))"), "transitions", "")
        .assert_refused(1, &["at the start", "no value"]);
}

#[test]
fn options_are_checked_against_the_declarations() {
    run(WALK, "transitions", "--state 'at(9)'").assert_refused(1, &["not a declared fluent", "did you mean"]);
    run(WALK, "transitions", "--state 'at(1),at(2)'").assert_refused(1, &["cannot hold together"]);
    run(WALK, "predict", "--actions 'go;;go'").assert_refused(1, &["one action is missing"]);
    run(WALK, "predict", "--actions go --query moves").assert_refused(1, &["does not settle `moves`"]);
    run(WALK, "export", "--to dot -g 0.9").assert_refused(2, &["--discount"]);
    run("0.5::a.", "reach", "").assert_refused(1, &["not a decision process"]);
}

#[test]
fn predict_lets_nature_act_anew_and_leaves_ended_runs_alone() {
    // One move in two steps: nature does best to move first with 0.75, and then to stay with 0.5.
    let after_two = json(WALK, "predict", "--actions 'go;go'");
    assert_bounds(&after_two["distribution"][1], 0.75 * 0.25 + 0.25 * 0.5, 0.5 * 0.5 + 0.5 * 0.75);
    let asked = json(WALK, "predict", "--state 'at(2)' --actions 'go;go' --query 'at(3)' --query far");
    assert_bounds(&asked["queries"][0], 0.75, 1.0 - 0.25 * 0.25);
    assert_bounds(&asked["queries"][1], 1.0, 1.0);
    assert_eq!(json(WALK, "predict", "--actions go --query 'at(X)'")["queries"][1]["query"], "at(1)");
}

#[test]
fn predict_contracts_rows_that_are_too_long_to_list() {
    let twice = |p: f64| p * p + (1.0 - p) * 0.5;
    let ask = |label| json(&ring(12, label), "predict", "--actions 'wait;wait' --query 'up(1)'");
    assert_bounds(&ask("0.9")["queries"][0], twice(0.9), twice(0.9));
    assert_bounds(&ask("[0.8,0.9]")["queries"][0], twice(0.8), twice(0.9));
}

#[test]
fn predict_bounds_each_state_where_rows_are_too_long_to_list() {
    let ask = |flags| json(&ring(7, "[0.8,0.9]"), "predict", &format!("--actions 'wait;wait' {flags}"));
    let contracted = run(&ring(7, "[0.8,0.9]"), "predict", "--actions 'wait;wait' --json --stats");
    assert!(contracted.stderr.contains("method: factored"), "{}", contracted.stderr);
    let all_up = contracted.json()["distribution"][7].clone();
    assert_eq!(all_up["state"].as_array().unwrap().len(), 7);
    // Each machine is up after two steps by way of its neighbour alone.
    let twice = |p: f64| (p * p + (1.0 - p) * 0.5).powi(7);
    assert_bounds(&all_up, twice(0.8), twice(0.9));
    assert_bounds(&ask("--query '!up(1)'")["queries"][0], 0.14, 0.26);
}

#[test]
fn a_formula_of_reach_can_be_read_back() {
    // `over` holds where f(1) | (f(2) & (f(3) | ...)) does, which nests as deep as the fluents are many.
    let program = "c(C) :- between(1, 260, C). state_fluent(f(C)) :- c(C). f(C,1) :- c(C), f(C,0). over :- g(1).
        g(C) :- c(C), 1 =:= C mod 2, f(C,0). g(C) :- c(C), 1 =:= C mod 2, D is C + 1, g(D).
        g(C) :- c(C), 0 =:= C mod 2, f(C,0), D is C + 1, g(D).";
    let reached = json(program, "reach", "--from over --steps 0");
    let differs = format!("--from '!(over <-> ({}))' --steps 0", reached["formula"].as_str().unwrap());
    assert_eq!(json(program, "reach", &differs)["count"], "0");
}

#[test]
fn reach_counts_and_words_large_sets() {
    let shift = "c(C) :- between(1, 100, C). state_fluent(b(C)) :- c(C). b(D,1) :- b(C,0), D is C mod 100 + 1.";
    let reached = json(shift, "reach", "--from 'b(1) & (b(2) | !b(3))' --steps 1000000000002");
    assert_eq!(reached, json!({"count": (3_u128 << 97).to_string(), "formula": "b(3) & (b(4) | !b(5))"}));
    assert_eq!(json(WALK, "reach", "--from far --backward --steps 1")["states"], json!([["at(1)"], ["at(2)"]]));
}

#[test]
fn a_wide_fluent_is_followed_backwards_and_asked_about_by_value() {
    let stairs = "state_fluent(at(I), multivalued) :- between(0, 2099, I). initially(at(0)). action(up). action(stay).
        0.5::at(J,1); 0.5::at(I,1) :- at(I,0), up, J is min(2099, I + 2). at(I,1) :- at(I,0), stay.";
    assert_eq!(json(stairs, "reach", "--from 'at(1001)' --backward")["count"], "501");
    let queries = json(stairs, "predict", "--actions 'up;up' --query 'at(I)'")["queries"].as_array().unwrap().clone();
    assert_bounds(queries.iter().find(|answer| answer["query"] == "at(2)").unwrap(), 0.5, 0.5);
}

#[test]
fn many_boolean_fluents_with_few_reachable_states_are_no_obstacle() {
    let mut corridor = "initially(at(0)). action(go). utility(at(299,0), 1). at(299,1) :- at(299,0).".to_owned();
    (0..300).for_each(|cell| write!(corridor, "state_fluent(at({cell})). ").unwrap());
    (0..299).for_each(|cell| write!(corridor, "0.9::at({},1); 0.1::at({cell},1) :- at({cell},0). ", cell + 1).unwrap());
    assert_eq!(json(&corridor, "reach", "")["count"], "300");
    assert_eq!(json(&corridor, "solve", "--summary")["states"], 300);
}

#[test]
fn export_states_what_is_exact_and_refuses_the_rest() {
    let drn = run(WALK, "export", "--to drn").stdout;
    assert!(
        drn.contains("state 0 [0] init at_0\n// {at(0)}\n\taction go [-1]\n\t\t0 : [0.25, 0.5]\n\t\t1 : [0.5, 0.75]\n"),
        "{drn}"
    );
    run(&ring(2, "[0.8,0.9]"), "export", "--to prism").assert_refused(1, &["not one interval for each next state"]);
    run(COUPLE, "export", "--to drn").assert_refused(1, &["starts at 0"]);
    run(&format!("{WALK} utility(moves, 1)."), "export", "--to drn").assert_refused(1, &["expected reward"]);
    let obliged = run(&format!("{WALK} violation(idle) :- rest."), "export", "--to prism").stdout;
    assert!(obliged.contains("[go]") && !obliged.contains("[rest]"), "{obliged}");
}

#[test]
fn an_export_to_prism_has_only_numbers_and_names_that_prism_reads() {
    let words = ["ctmdp", "atLeastOneOf", "atMostOneOf", "exactlyOneOf", "maxmax", "maxmin", "minmax", "minmin"];
    let actions: String = words.iter().map(|word| format!("action({word}). ")).collect();
    let amounts = "utility(ctmdp, 2147483647). utility(maxmax, 2147483648). utility(minmin, 1e20). state_fluent(f).";
    let export = run(&format!("{actions} {amounts}"), "export", "--to prism");
    assert!(words.iter().all(|word| export.stdout.contains(&format!("[{word}__"))), "{}", export.stdout);
    for amount in [": 2147483647;", ": 2147483648.0;", ": 100000000000000000000.0;"] {
        assert!(export.stdout.contains(amount), "{}", export.stdout);
    }
    assert_eq!(export.stderr, "");

    assert!(run(WALK, "export", "--to prism").stderr.contains("PRISM refuses negative rewards"));
    assert_eq!(run(WALK, "export", "--to drn").stderr, "");
}

#[test]
fn the_ground_program_keeps_amounts_exact() {
    let program = "action(a). b :- a. c :- a. violation(n) :- a. sanction(n, 12.5).
        utility(a, 10000000000000000.25). utility(b, -10000000000000000.0). utility(c, -1/3).";
    for file in ["p.pl", "p.lp"] {
        let ground = credal(&[(file, program)], &format!("export {file} --to ground")).stdout;
        let solved = credal(&[(file, &ground)], &format!("solve {file} --horizon 1 --json")).json();
        assert_close(solved["value"].as_f64().unwrap(), 0.25 - 1.0 / 3.0 - 12.5, 1e-6);
        assert!(ground.contains("utility(c, -1/3)."), "{ground}");
    }
}

#[test]
fn a_refused_export_recommends_only_what_works() {
    let refusal = run(&ring(2, "[0.8,0.9]"), "export", "--to prism").stderr;
    let arguments = refusal.split_once("` with ").and_then(|(_, rest)| rest.split_once(" shows")).unwrap().0;
    assert_eq!(json(&ring(2, "[0.8,0.9]"), "transitions", arguments)["transitions"].as_array().unwrap().len(), 1);

    let hidden = "state_fluent(f). action(a). action(b). observation(o). 0.5::f(1). 0.8::o :- f(1).";
    for (more, format) in [("", "--to pomdp"), ("violation(n) :- b.", "--to dot"), ("[0.1,0.2]::o.", "--to dot")] {
        let program = format!("{hidden} {more}");
        run(&program, "export", "--to drn").assert_refused(1, &["observations", format]);
        assert_eq!(run(&program, "export", format).status, 0);
    }

    let idle = "state_fluent(f(I)) :- between(1, 17, I). action(a).";
    run(idle, "export", "--to dot").assert_refused(3, &["--state '{}'"]);
    assert_eq!(run(idle, "export", "--to dot --state '{}'").status, 0);
    let wild = run(&format!("{idle} 0.5::f(I, 1)."), "export", "--to dot");
    assert!(wild.status == 3 && !wild.stderr.contains("help"), "{}", wild.stderr);
}

#[test]
fn folding_rewards_keeps_the_values_and_the_policy() {
    let dynamics = "state_fluent(up). action(fix). action(wait). 0.8::up(1) :- fix. 0.5::up(1) :- wait, up(0).";
    let original = format!("{dynamics} utility(up(1), 2). utility(fix, -0.7).");
    let prism = run(&original, "export", "--to prism").stdout;
    let mut folded = format!("{dynamics} in(0) :- not up(0). in(1) :- up(0).");
    for line in prism.lines().skip_while(|line| !line.starts_with("rewards")).filter(|line| line.starts_with("  [")) {
        let words: Vec<&str> = line.split([' ', '[', ']', '=', ':', ';']).filter(|word| !word.is_empty()).collect();
        write!(folded, " utility({}, {}) :- in({}).", words[0], words[3], words[2]).unwrap();
    }
    let [want, got] = [&original, &folded].map(|program| json(program, "solve", "-e 1e-9"));
    assert_eq!([&want["policy"][0]["action"], &want["policy"][1]["action"]], [&json!(["fix"]), &json!(["wait"])]);
    for state in 0..2 {
        assert_eq!(got["policy"][state]["action"], want["policy"][state]["action"]);
        assert_close(
            got["policy"][state]["value"].as_f64().unwrap(),
            want["policy"][state]["value"].as_f64().unwrap(),
            1e-8,
        );
    }
}

#[test]
fn export_keeps_names_as_text_and_follows_a_policy() {
    let odd = r#"state_fluent('a"b\\N'). action('x-y'). action(x_neg_y). action(module). 0.5::'a"b\\N'(1)."#;
    assert!(run(odd, "export", "--to dot").stdout.contains(r#"a\"b\\"#));
    let prism = run(odd, "export", "--to prism").stdout;
    assert!(prism.contains("[x_neg_y]") && prism.contains("[x_neg_y__") && prism.contains("[module__"), "{prism}");

    let files = [("m.pl", &*WALK.replace("[0.5,0.75]", "0.5")), ("p.pl", "do(go).")];
    let chain = credal(&files, "export m.pl --to drn --policy p.pl").stdout;
    assert!(chain.contains("@type: DTMC") && !chain.contains("rest"), "{chain}");
}

#[test]
fn an_inconsistent_step_gives_its_state_action_and_draws_as_data() {
    let text = "state_fluent(a). initially(a). action(go). action(wait). 0.25::c. p :- c, go, a(0), not p.";
    let error = credal::Program::from_text(text, credal::Syntax::Prolog).solve(&Default::default()).unwrap_err();
    let witness = serde_json::to_value(error.witness().unwrap()).unwrap();
    assert_eq!(
        [&witness["state"], &witness["action"], &witness["drawn"]],
        [&json!(["a"]), &json!(["go"]), &json!(["c"])]
    );
}
