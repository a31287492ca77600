//! Partially observable processes on the command line.

use serde_json::{Value, json};

use crate::support::{Run, assert_close, credal_in, folder};

const FILES: &[(&str, &str)] = &[
    ("tiger.pl", include_str!("../../programs/tiger.pl")),
    ("pump.pl", include_str!("../../programs/pump.pl")),
    ("valve.pl", include_str!("../../programs/valve.pl")),
    ("corridor.POMDP", include_str!("../../programs/observed/corridor.pomdp")),
    ("share.pl", include_str!("../../programs/observed/share_the_charger.pl")),
];

/// A scratch folder with the example programs, and `more.pl`.
struct Desk(tempfile::TempDir);

impl Desk {
    fn with(more: &str) -> Desk {
        Desk(folder(&[FILES, &[("more.pl", more)]].concat()))
    }

    fn run(&self, arguments: &str) -> Run {
        credal_in(self.0.path(), arguments)
    }

    #[track_caller]
    fn json(&self, arguments: &str) -> Value {
        self.run(&format!("{arguments} --json")).json()
    }

    #[track_caller]
    fn number(&self, arguments: &str, field: &str) -> f64 {
        self.json(arguments)[field].as_f64().unwrap()
    }

    fn write(&self, name: &str, text: &str) {
        std::fs::write(self.0.path().join(name), text).unwrap();
    }

    fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.0.path().join(name)).unwrap()
    }
}

#[test]
fn both_solvers_find_the_tigers_value() {
    for solver in ["point-based", "policy-iteration"] {
        let solution = Desk::with("").json(&format!("solve tiger.pl -g 0.95 -e 0.01 --solver {solver}"));
        let [lower, upper] = ["lower", "upper"].map(|end| solution[end].as_f64().unwrap());
        assert!(lower <= 19.371369 && 19.371368 <= upper && upper - lower <= 0.01, "{solution}");
    }
}

#[test]
fn a_far_horizon_is_solved_if_discounted_and_else_refused() {
    let desk = Desk::with("");
    assert_close(desk.number("solve tiger.pl -g 0.95 --horizon 100000000000", "value"), 19.371368, 1e-6);
    desk.run("solve tiger.pl -g 1 --horizon 100000000000").assert_refused(3, &["horizon"]);
}

#[test]
fn a_hard_norm_on_what_is_hidden_is_kept_however_unlikely_its_violation() {
    let solution = Desk::with("violation(eaten) :- eaten.").json("solve tiger.pl more.pl -g 0.95");
    assert_close(solution["value"].as_f64().unwrap(), -20.0, 1e-6);
    assert_eq!(solution["norms"][0]["kept"], true);
}

#[test]
fn the_norm_of_higher_priority_is_the_one_kept() {
    let norms = "violation(eaten) :- eaten. violation(idle) :- listen.";
    for (first, value, kept) in [("eaten", -10.0, [true, false]), ("idle", -450.0, [false, true])] {
        let solution = Desk::with(&format!("{norms} priority({first}, 1).")).json("solve tiger.pl more.pl");
        assert_close(solution["value"].as_f64().unwrap(), value, 1e-6);
        assert_eq!([0, 1].map(|norm| solution["norms"][norm]["kept"] == true), kept);
    }
}

/// Guessing is wrong with probability 0.1 for heads, and 0.9 for tails, which pays more.
#[test]
fn violations_that_cannot_be_avoided_are_as_few_as_the_belief_allows() {
    let coin = "state_fluent(up). 0.9::initially(up). up(1) :- up(0). action(heads). action(tails). utility(tails, 1).
        observation(glint). violation(wrong) :- heads, not up(0). violation(wrong) :- tails, up(0).";
    let solution = Desk::with(&format!("{coin} 0.5::glint.")).json("solve more.pl");
    assert_close(solution["value"].as_f64().unwrap(), 0.0, 1e-6);
    assert_close(solution["norms"][0]["violations"].as_f64().unwrap(), 1.0, 1e-6);
    // Two dull steps make tails the likelier: 0.9 * 0.2² < 0.1 * 0.8². They have that sum as their probability.
    let desk = Desk::with(&format!("{coin} 0.8::glint :- up(0). 0.2::glint :- not up(0)."));
    let solution = desk.json("solve more.pl -g 1 --horizon 3");
    assert_close(solution["value"].as_f64().unwrap(), 0.1, 1e-9);
    assert_close(solution["norms"][0]["violations"].as_f64().unwrap(), 0.2 + 0.036 + 0.036, 1e-9);
    Desk::with(
        &format!("{coin} 0.3::up(1) :- not up(0). 0.8::glint :- up(0). 0.2::glint :- not up(0).")
            .replace("up(1) :- up(0)", "0.95::up(1) :- up(0)"),
    )
    .run("solve more.pl")
    .assert_refused(3, &["violations of wrong", "sanction"]);
}

/// Looking costs 1 and finds the key with probability 0.5 if it is in that pocket, which is 0.6 for the left.
#[test]
fn a_discount_of_1_gives_the_total_until_the_run_ends() {
    let pockets = "state_fluent(left). state_fluent(found). 0.6::initially(left). left(1) :- left(0).
        action(look_left). action(look_right). observation(found(1)). terminal_state :- found(0).
        0.5::found(1) :- look_left, left(0). 0.5::found(1) :- look_right, not left(0). utility(look_left, -1).";
    let desk = Desk::with(&format!("{pockets} utility(look_right, -1)."));
    // The looks alternate, and it takes 2 in the right pocket: 0.6 * 3 + 0.4 * 4.
    assert_close(desk.number("solve more.pl -g 1 --policy-out p.json", "value"), -3.4, 1e-6);
    assert_close(desk.number("evaluate more.pl --policy p.json", "lower"), -3.4, 1e-6);
    assert_eq!(desk.json("simulate more.pl --policy p.json -t 20")["ended"], 20);
    desk.write("p.pg", "0 0 0 0");
    desk.run("evaluate more.pl -g 1 --policy p.pg").assert_refused(1, &["surely end"]);
    Desk::with(pockets).run("solve more.pl -g 1").assert_refused(1, &["needs a cost", "{look_right}"]);
}

#[test]
fn the_report_shows_the_value_and_no_output_replaces_the_program() {
    let desk = Desk::with("");
    desk.json("solve tiger.pl -g 0.95 --summary --report r.html");
    assert!(desk.read("r.html").contains("19.371368"));
    desk.run("solve tiger.pl --controller-out tiger.pl").assert_refused(2, &["overwritten"]);
}

#[test]
fn an_action_must_be_available_in_every_possible_state() {
    assert_close(Desk::with(":- eaten.").number("solve tiger.pl more.pl", "value"), -10.0, 1e-6);
    Desk::with(":- eaten. :- listen.").run("solve tiger.pl more.pl").assert_refused(1, &["knows to be available"]);
}

#[test]
fn a_terminal_state_ends_the_run() {
    let desk = Desk::with("state_fluent(done). done(1) :- not listen. terminal_state :- done(0).");
    assert_close(desk.number("solve tiger.pl more.pl -g 1 --horizon 3", "value"), 2.72, 1e-9);
    assert_close(desk.number("solve tiger.pl more.pl --state left", "value"), 10.0, 1e-6);
    assert_eq!(desk.number("solve tiger.pl more.pl --state done", "value"), 0.0);
    assert_eq!(desk.json("simulate tiger.pl more.pl -t 20")["ended"], 20);
    let long = desk.number("solve tiger.pl more.pl -g 1 --horizon 60", "value");
    assert_close(desk.number("solve tiger.pl more.pl -g 1", "value"), long, 2e-6);
    desk.run("belief tiger.pl more.pl --history 'open_left:;listen:'").assert_refused(1, &["has ended", "step 2"]);
}

#[test]
fn a_pomdp_file_reads_the_same_as_its_clauses() {
    let desk = Desk::with("% nothing");
    for command in ["solve", "belief --history 'go-east:wall; go-west:observed(clear)'"] {
        assert_eq!(
            desk.run(&format!("{command} corridor.POMDP")).stdout,
            desk.run(&format!("{command} corridor.POMDP more.pl")).stdout
        );
    }
    let belief = desk.json("belief corridor.POMDP --history go-east:wall");
    assert_close(belief["belief"][0]["probability"].as_f64().unwrap(), 0.5 / 0.55, 1e-12);
}

#[test]
fn norms_apply_to_a_pomdp_file() {
    let desk = Desk::with("violation(west) :- 'go-west'.");
    assert_close(desk.number("solve corridor.POMDP --state middle --horizon 3", "value"), 2.71, 1e-9);
    assert_close(desk.number("solve corridor.POMDP share.pl --state 'state(middle)' --horizon 3", "value"), 1.9, 1e-9);
    // Only from the west end can the charger be reached: v = 0.9 (0.9 * 10 + 0.1 v).
    assert_close(desk.number("solve corridor.POMDP more.pl", "value"), 0.5 * 8.1 / 0.91, 1e-6);
}

#[test]
fn an_exported_file_has_the_same_value_and_takes_the_same_policies() {
    // The catch depends on the stock before the step, so the fishery's states are copied.
    let desk = Desk::with(include_str!("../../programs/fishery.pl"));
    for file in ["tiger.pl", "more.pl", "corridor.POMDP"] {
        desk.write("out.pomdp", &desk.run(&format!("export {file} --to pomdp")).stdout);
        let value = desk.number(&format!("solve {file} -e 0.001 --controller-out p.pg"), "value");
        assert_close(desk.number("solve out.pomdp -e 0.001", "value"), value, 0.001);
        assert_close(desk.number("evaluate out.pomdp --policy p.pg", "lower"), value, 0.001);
    }
    desk.run("export pump.pl --to pomdp").assert_refused(1, &["hard norm overuse"]);
}

#[test]
fn costs_are_negative_rewards() {
    let desk = Desk::with("");
    desk.write("cost.pomdp", "discount: 1 values: cost states: 1 actions: 2 observations: 1 T: * identity O: * uniform R: 0 : * : * : * 3 R: 1 : * : * : * 2");
    for files in ["cost.pomdp", "cost.pomdp more.pl"] {
        let solution = desk.json(&format!("solve {files} --horizon 4"));
        assert_close(solution["value"].as_f64().unwrap(), -8.0, 1e-9);
        assert_close(solution["controller"]["cost"].as_f64().unwrap(), 8.0, 1e-9);
    }
    desk.run("solve cost.pomdp").assert_refused(1, &["--horizon"]);
}

#[test]
fn every_policy_file_has_the_solved_value() {
    let desk = Desk::with("");
    for files in ["pump.pl", "corridor.POMDP", "corridor.POMDP share.pl"] {
        let outputs = "--policy-out p.json --controller-out p.pg --controller-out p.alpha";
        let value = desk.number(&format!("solve {files} {outputs}"), "value");
        for policy in ["p.json", "p.pg", "p.alpha"] {
            assert_close(desk.number(&format!("evaluate {files} --policy {policy}"), "lower"), value, 2e-6);
            let runs = desk.json(&format!("simulate {files} --policy {policy} -t 100 -e 0.001"));
            assert_close(runs["mean"].as_f64().unwrap(), value, 4.0 * runs["standard_error"].as_f64().unwrap());
        }
    }
}

#[test]
fn a_norm_blind_policy_is_measured_against_the_norms() {
    let desk = Desk::with("");
    let value = desk.number("solve corridor.POMDP --controller-out p.pg --controller-out p.alpha", "value");
    for policy in ["p.pg", "p.alpha"] {
        let evaluation = desk.json(&format!("evaluate corridor.POMDP share.pl --policy {policy}"));
        assert_close(evaluation["lower"].as_f64().unwrap(), value, 2e-6);
        // Every charge but the first two is a violation.
        assert_close(evaluation["norms"][0]["violations"].as_f64().unwrap(), 0.81 * value, 2e-6);
    }
}

#[test]
fn a_stored_controller_still_opens() {
    let desk = Desk::with("");
    let stored = r#"{"format":"credal-policy","version":1,"kind":"controller","discount":0.5,"horizon":null,"nodes":[
        {"action":["listen"],"next":[{"seen":[],"node":0},{"seen":["growl_left"],"node":0}]}]}"#;
    desk.write("p.json", stored);
    assert_close(desk.number("evaluate tiger.pl --policy p.json", "lower"), -2.0, 1e-6);
    desk.run("evaluate pump.pl --policy p.json").assert_refused(1, &["{listen}", "not an action"]);
    desk.write("p.json", &stored.replace(r#"{"seen":[],"node":0},"#, ""));
    for command in ["evaluate", "simulate"] {
        desk.run(&format!("{command} tiger.pl --policy p.json")).assert_refused(1, &["no edge for the observation {}"]);
    }
}

#[test]
fn an_evaluation_gives_its_true_error() {
    let desk = Desk::with("state_fluent(x). action(a). observation(o). 0.5::x(1). o :- x(1). utility(a, 1).");
    desk.write("p.pg", "0 0 0 0");
    let run = desk.run("evaluate more.pl --policy p.pg -g 0.99999999 --json");
    let evaluation: Value = serde_json::from_str(&run.stdout).unwrap();
    let [value, error] = ["lower", "error"].map(|field| evaluation[field].as_f64().unwrap());
    assert!((value - 1e8).abs() <= error && error < 100.0, "{evaluation}");
    assert_eq!(run.status, if error > 1e-6 { 3 } else { 0 });
}

/// After 500 growls the other door is less likely than the least float, and 500 silences bring it back.
#[test]
fn a_belief_survives_a_long_history() {
    let history = ["listen:growl_left", "listen:"].map(|step| [step; 500].join(";")).join(";");
    let posterior = Desk::with("").json(&format!("belief tiger.pl --history '{history}'"));
    assert_close(posterior["belief"][0]["probability"].as_f64().unwrap(), 0.5, 1e-10);
}

/// A door is opened once, and it is the wrong one with probability 0.5 whatever the discount.
#[test]
fn a_norm_has_its_risk() {
    let desk = Desk::with("violation(eaten) :- eaten.");
    desk.write("p.pg", "0 0 1 1\n1 1 2 2\n2 0 2 2");
    desk.write(
        "p.json",
        r#"{"format":"credal-policy","version":1,"kind":"controller","nodes":[
        {"action":["listen"],"next":[{"seen":[],"node":1},{"seen":["growl_left"],"node":1}]},
        {"action":["open_left"],"next":[{"seen":[],"node":2},{"seen":["growl_left"],"node":2}]},
        {"action":["listen"],"next":[{"seen":[],"node":2},{"seen":["growl_left"],"node":2}]}]}"#,
    );
    let norm = &desk.json("evaluate tiger.pl more.pl --policy p.json -g 0.5")["norms"][0];
    assert_close(norm["risk"].as_f64().unwrap(), 0.5, 1e-6);
    assert_close(norm["violations"].as_f64().unwrap(), 0.25, 1e-6);
    // A graph names no start, so it starts in the node that keeps the norm.
    assert_eq!(desk.json("evaluate tiger.pl more.pl --policy p.pg")["norms"][0]["risk"], 0.0);
}

#[test]
fn a_finite_horizon_is_kept_in_the_policy_file() {
    let desk = Desk::with("");
    let value = desk.number("solve tiger.pl -g 1 --horizon 5 --policy-out p.json", "value");
    assert_close(desk.number("evaluate tiger.pl --policy p.json", "lower"), value, 1e-9);
    desk.run("evaluate tiger.pl --policy p.json --horizon 6").assert_refused(2, &["5 steps"]);
    desk.run("solve tiger.pl --horizon 5 --policy-out p.pg").assert_refused(2, &["horizon"]);
}

#[test]
fn the_graph_keeps_names_as_text() {
    let desk = Desk::with(r#"action('a"b&c'). observation(o). o. utility('a"b&c', 1)."#);
    desk.json("solve more.pl --policy-out p.dot");
    assert!(desk.read("p.dot").contains(r#"0 [label="0: 'a\"b&amp;c'", peripheries=2];"#), "{}", desk.read("p.dot"));
}

#[test]
fn the_three_other_ways_keep_the_norm_and_earn_no_more() {
    let desk = Desk::with("");
    let best = desk.number("solve pump.pl", "upper");
    for way in ["cut", "beliefs", "vectors"] {
        let solution = desk.json(&format!("solve pump.pl -e 0.01 --enforce {way} --policy-out p.json"));
        let value = solution["value"].as_f64().unwrap();
        assert!(0.0 < value && value <= best && solution["norms"][0]["kept"] == true, "{way}: {value}");
        assert_close(desk.number("evaluate pump.pl --policy p.json", "lower"), value, 1e-6);
    }
}

#[test]
fn knowledge_shapes_the_solution_and_may_leave_nothing() {
    let desk = Desk::with("utility(shut(1), 1).");
    assert_close(desk.number("solve valve.pl more.pl --horizon 1", "value"), 1.0, 1e-9);
    desk.run("belief valve.pl --history close:drip --knowledge beliefs")
        .assert_refused(1, &["nothing is left", "after("]);
    desk.run("belief valve.pl --history close:drip").assert_refused(1, &["impossible", "{drip}"]);
    Desk::with("after(wait, shut).").run("solve valve.pl more.pl").assert_refused(1, &["nothing is left", "{wait}"]);
}

#[test]
fn imprecision_is_refused_with_its_place() {
    for (more, words) in [
        ("[0.1,0.2]::growl_left :- open_left, left(0).", ["{open_left}", "{left}", "interval"]),
        ("growl_left ; quiet :- open_right, not left(0).", ["{open_right}", "{}", "several stable models"]),
        ("[0.1,0.2]::initially(left).", ["the start", "imprecise", "interval"]),
    ] {
        for command in ["solve", "belief", "simulate"] {
            Desk::with(more).run(&format!("{command} tiger.pl more.pl")).assert_refused(1, &words);
        }
    }
}

#[test]
fn what_does_not_apply_is_refused() {
    let desk = Desk::with("action(a).");
    desk.write("copy.pomdp", &desk.read("corridor.POMDP"));
    for (arguments, status, word) in [
        ("solve tiger.pl --all-states", 2, "--all-states"),
        ("solve tiger.pl --explain left", 2, "--explain"),
        ("solve tiger.pl --policy-out p.csv", 2, "table"),
        ("solve tiger.pl --enforce cut", 2, "has none"),
        ("solve tiger.pl --solver policy-iteration --horizon 2", 2, "--horizon"),
        ("solve more.pl --solver policy-iteration", 2, "--solver"),
        ("solve corridor.POMDP copy.pomdp", 2, "give one"),
        ("belief more.pl", 1, "observation"),
        ("belief tiger.pl --history lissen:", 1, "`listen`"),
        ("belief tiger.pl --history listen,open_left:", 1, "exactly one"),
        ("belief tiger.pl --knowledge annotate", 2, "has none"),
    ] {
        desk.run(arguments).assert_refused(status, &[word]);
    }
}

#[test]
fn a_solution_is_the_same_on_any_number_of_threads() {
    let desk = Desk::with("");
    let solution = desk.json("solve pump.pl --threads 1");
    assert_eq!(solution, desk.json("solve pump.pl --threads 3"));
    assert_eq!(solution["controller"]["nodes"][0]["action"], json!(["run"]));
}
