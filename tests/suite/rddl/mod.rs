//! RDDL files as programs.

mod expressions;
mod refusals;

use serde_json::{Value, json};

use crate::support::{Run, assert_close, credal, credal_in, folder};

/// One file with the objects `o1` to `oN` of the type `o`, and the enum type `colour`. A pvariable is written as
/// `name : role, range = default`. `instance` may override the horizon of 1 and the discount of 1.
fn task(objects: usize, pvariables: &[&str], sections: &str, instance: &str) -> String {
    let declare = |short: &&str| format!("{} }};\n", short.replacen(':', ": {", 1).replacen('=', ", default =", 1));
    let pvariables: String = pvariables.iter().map(declare).collect();
    let objects: Vec<String> = (1..=objects).map(|number| format!("o{number}")).collect();
    let defaults =
        ["horizon = 1;", "discount = 1.0;"].map(|line| if instance.contains(&line[..7]) { "" } else { line });
    format!(
        "domain d {{ types {{ o : object; colour : {{@red, @green, @blue}}; }};\npvariables {{\n{pvariables}}};\n{sections} }}
        instance i {{ domain = d; objects {{ o : {{{}}}; }}; {instance} {} }}",
        objects.join(", "),
        defaults.join(" "),
    )
}

fn run(text: &str, command: &str) -> Run {
    credal(&[("t.rddl", text)], &format!("{command} t.rddl"))
}

#[track_caller]
fn value(text: &str, rules: &str, options: &str) -> f64 {
    let solved = credal(&[("t.rddl", text), ("more.pl", rules)], &format!("solve t.rddl more.pl --json {options}"));
    solved.json()["value"].as_f64().unwrap()
}

fn statistic(run: &Run, name: &str) -> usize {
    let line = run.stderr.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(": "));
    line.unwrap_or_else(|| panic!("no {name} in {}", run.stderr)).parse().unwrap()
}

fn lamp(instance: &str) -> String {
    let pvariables = ["lit : state-fluent, bool = false", "press : action-fluent, bool = false"];
    task(1, &pvariables, "cpfs { lit' = lit | press ^ Bernoulli(0.5); }; reward = lit - 0.125 * press;", instance)
}

#[test]
fn the_instance_gives_the_defaults_of_the_options() {
    let text = lamp("horizon = 3; discount = 0.5;");
    // Press twice at most: -1/8 + 1/2 (1/2 (1 + 1/2) + 1/2 (-1/8 + 1/4)).
    assert_close(value(&text, "", ""), 0.28125, 1e-6);
    assert_close(value(&text, "", "--horizon 2"), 0.125, 1e-6);
    assert_close(value(&text, "", "--discount 1"), 1.0625, 1e-6);
    // For ever: v = -1/8 + 1/2 (1/2 · 2 + v / 2).
    assert_close(value(&lamp("horizon = pos-inf; discount = 0.5;"), "", ""), 0.5, 1e-6);
}

#[test]
fn other_files_add_norms_and_rewards_and_read_the_non_fluents() {
    let pvariables = [
        "PAY(o) : non-fluent, real = 0.5",
        "BANNED(o) : non-fluent, bool = false",
        "busy : interm-fluent, bool",
        "take-one(o) : action-fluent, bool = false",
    ];
    let sections = "cpfs { busy = exists_{?x : o} take-one(?x); }; reward = sum_{?x : o} PAY(?x) * take-one(?x);";
    let text = task(3, &pvariables, sections, "non-fluents { PAY(o1) = 4; PAY(o2) = 2; BANNED(o1); }; horizon = 2;");
    assert_close(value(&text, "", ""), 13.0, 1e-6);
    assert_close(value(&text, "violation(ban) :- 'take-one'(X), 'BANNED'(X).", ""), 5.0, 1e-6);
    assert_close(value(&text, "utility('take-one'(X), P) :- object(o, X), 'PAY'(X, P).", ""), 26.0, 1e-6);
    assert_close(value(&text, "utility(busy, -1).", ""), 11.0, 1e-6);
    assert_close(value(&text, "forbidden(twice, seq('take-one'(o1), 'take-one'(o1))).", ""), 9.0, 1e-6);
}

#[test]
fn temporal_goals_and_deontic_formulas_read_the_fluents() {
    let text = lamp("max-nondef-actions = 1;");
    assert_close(value(&text, "", "--ltl 'X X lit'"), 0.75, 1e-6);
    assert_close(value(&lamp("max-nondef-actions = 0;"), "", "--ltl 'F lit'"), 0.0, 1e-6);
    let text = picking(3, "", "max-nondef-actions = 1;");
    for (formula, holds) in [("diamond(pick(o1), true)", true), ("diamond(both(pick(o1), pick(o2)), true)", false)] {
        assert_eq!(credal(&[("t.rddl", &text)], &format!("holds t.rddl '{formula}' --json")).json()["holds"], holds);
    }
}

#[test]
fn a_run_can_start_where_nothing_holds() {
    let pvariables = ["none : state-fluent, bool = false", "on(o) : state-fluent, bool = false"];
    let text = task(80, &pvariables, "cpfs { none' = true; on'(?x) = on(?x); }; reward = none;", "horizon = 3;");
    assert_close(value(&text, "", ""), 2.0, 1e-6);
    for (file, fluents) in [("a.pl", "state_fluent(on(X)) :- between(1, 80, X)."), ("a.lp", "state_fluent(on(1..80)).")]
    {
        let text = format!("{fluents} initially(none). action(go). on(1,1) :- go. utility(on(1,0), 1).");
        let solved = credal(&[(file, &text)], &format!("solve {file} --discount 0.5 --json")).json();
        assert_close(solved["value"].as_f64().unwrap(), 1.0, 1e-6);
    }
}

fn picking(objects: usize, sections: &str, instance: &str) -> String {
    let pvariables = ["W(o) : non-fluent, int = 1", "pick(o) : action-fluent, bool = false"];
    let sections = format!("reward = sum_{{?x : o}} W(?x) * pick(?x); {sections}");
    task(objects, &pvariables, &sections, &format!("non-fluents {{ W(o2) = 5; W(o3) = 3; }}; {instance}"))
}

#[test]
fn a_bound_on_many_action_fluents_lists_only_the_joint_actions_within_it() {
    let precondition = "action-preconditions { (sum_{?x : o} pick(?x)) <= 2; };";
    for (text, rows, best) in [
        (picking(500, "", "max-nondef-actions = 1;"), 501, json!(["pick(o2)"])),
        (picking(40, "", "max-nondef-actions = 2;"), 1 + 40 + 780, json!(["pick(o2)", "pick(o3)"])),
        (picking(40, precondition, ""), 1 + 40 + 780, json!(["pick(o2)", "pick(o3)"])),
    ] {
        assert_eq!(run(&text, "check --json").json()["process"]["actions"].as_f64(), Some(rows.into()));
        assert_eq!(run(&text, "solve --json").json()["policy"][0]["action"], best);
    }
}

#[test]
fn listed_joint_actions_are_named_as_any_others() {
    let text = picking(4, "", "max-nondef-actions = 2;");
    let files = [
        ("t.rddl", text.as_str()),
        ("two.pl", "do(pick(o3)). do(pick(o1))."),
        ("all.pl", "do(pick(X)) :- object(o, X)."),
    ];
    let folder = folder(&files);
    let value =
        |arguments: &str| credal_in(folder.path(), &format!("{arguments} --json")).json()["lower"].as_f64().unwrap();
    assert_close(value("evaluate t.rddl --policy two.pl"), 4.0, 1e-6);
    for file in ["best.json", "best.csv"] {
        assert_close(value(&format!("solve t.rddl --policy-out {file}")), 8.0, 1e-6);
        assert_close(value(&format!("evaluate t.rddl --policy {file}")), 8.0, 1e-6);
    }
    credal_in(folder.path(), "evaluate t.rddl --policy all.pl").assert_refused(1, &["not available", "pick(o4)"]);
    let shown = run(&text, "transitions --json --action 'pick(o4), pick(o2)'").json();
    assert_eq!(shown["transitions"][0]["masses"][0]["outcomes"][0]["reward"], 6.0);
    let more = credal(
        &[("t.rddl", &text), ("a.pl", "action(walk). action(run). utility(run, 1).")],
        "solve t.rddl a.pl --json",
    );
    assert_eq!(more.json()["policy"][0]["action"], json!(["pick(o2)", "pick(o3)", "run"]));
}

#[test]
fn joint_actions_that_differ_only_in_fluents_that_nothing_reads_are_solved_once() {
    let pvariables = ["W(o) : non-fluent, int = 0", "pick(o) : action-fluent, bool = false"];
    let sections = "reward = sum_{?x : o} W(?x) * pick(?x); action-preconditions { exists_{?x : o} pick(?x); };";
    let text = task(30, &pvariables, sections, "non-fluents { W(o1) = -1; W(o2) = -5; }; max-nondef-actions = 1;");
    let solved = run(&text, "solve --json --stats --method sparse");
    assert_eq!((statistic(&solved, "rows"), &solved.json()["policy"][0]["action"]), (3, &json!(["pick(o10)"])));
    assert_close(value(&text, "utility(pick(o7), 2).", ""), 2.0, 1e-6);
    assert_close(value(&text, "forbidden(idle, neg(pick(o9))). sanction(idle, 3).", ""), 0.0, 1e-6);
    assert_close(value(&text, "", "--ltl 'F pick(o8)'"), 1.0, 1e-6);
    let evaluate = |policy| credal(&[("t.rddl", &text), ("p.pl", policy)], "evaluate t.rddl --policy p.pl --json");
    assert_close(evaluate("do(pick(o20)).").json()["lower"].as_f64().unwrap(), 0.0, 1e-6);
    evaluate("do(pick(o20)). do(pick(o1)).").assert_refused(1, &["not available"]);
    assert_eq!(run(&text, "transitions --json").json()["transitions"].as_array().unwrap().len(), 30);
}

#[test]
fn a_probability_that_depends_on_a_count_is_not_expanded_over_the_counted_fluents() {
    let pvariables = ["up(o) : state-fluent, bool = true", "alarm : state-fluent, bool = false"];
    let sections = "cpfs { up'(?x) = up(?x); alarm' = Bernoulli([sum_{?x : o} up(?x)] / 64); }; reward = alarm';";
    let solved = run(&task(48, &pvariables, sections, "init-state { ~up(o7); };"), "solve --json --stats");
    assert_close(solved.json()["value"].as_f64().unwrap(), 47.0 / 64.0, 1e-6);
    assert!(statistic(&solved, "ground rules") < 2 * 48 * 48 && statistic(&solved, "step contexts") < 4 * 48 * 48);
}

#[test]
fn weights_that_are_divided_by_their_sum_are_combined_only_once() {
    let pvariables = ["W(o) : non-fluent, int = 0", "up(o) : state-fluent, bool = true"];
    let weights: String = (1..=10).map(|power| format!("W(o{power}) = {};", 1 << power)).collect();
    let with = |divisor: &str| {
        let sections = format!(
            "cpfs {{ up'(?x) = up(?x); }}; reward = o3 == Discrete_{{?x : o}} (1 + W(?x) * up(?x)) / {divisor};"
        );
        task(10, &pvariables, &sections, &format!("non-fluents {{ {weights} }}; init-state {{ ~up(o10); }};"))
    };
    assert_close(value(&with("sum_{?y : o} 1 + W(?y) * up(?y)"), "", ""), 9.0 / 1032.0, 1e-6);
    // Over any other divisor the quotients are the probabilities themselves.
    run(&with("2056"), "solve").assert_refused(1, &["the probabilities sum to 0.50194"]);
}

#[test]
fn sums_in_the_reward_split_through_branches_factors_and_intermediate_fluents() {
    let pvariables = ["W(o) : non-fluent, real = 1", "up(o) : state-fluent, bool = true", "gain : interm-fluent, real"];
    let sections = "cpfs { up'(?x) = up(?x); gain = sum_{?x : o} W(?x) * up(?x); };
        reward = if (up(o1)) then (1 + up(o2)) * gain / 4 else 0;";
    // Every subset of the weights has a sum of its own.
    let weights: String = (1..=40).map(|power| format!("W(o{power}) = {:e};", 0.5f64.powi(power))).collect();
    assert_close(value(&task(40, &pvariables, sections, &format!("non-fluents {{ {weights} }};")), "", ""), 0.5, 1e-6);
}

#[test]
fn an_intermediate_fluent_is_drawn_once_and_each_distribution_on_its_own() {
    let pvariables = ["coin : interm-fluent, int", "a : state-fluent, bool = false", "b : state-fluent, bool = false"];
    let with = |reward: &str| {
        let cpfs = "cpfs { b' = a'; a' = coin == 1; coin = Bernoulli(0.5); };";
        value(&task(3, &pvariables, &format!("{cpfs} reward = {reward};"), ""), "", "")
    };
    assert_close(with("coin * coin * b'"), 0.5, 1e-6);
    assert_close(with("Bernoulli(0.5) * Bernoulli(0.5)"), 0.25, 1e-6);
    assert_close(with("forall_{?x : o} Bernoulli(0.5)"), 0.125, 1e-6);
}

#[test]
fn integer_fluents_get_the_values_that_they_can_reach() {
    let pvariables = ["n : state-fluent, int = 0", "up : action-fluent, bool = false"];
    for (sections, states, best) in [
        ("cpfs { n' = min[n + 2 * up, 5]; };", 4, 11.0),
        ("cpfs { n' = if (up ^ n > -2) then n - 1 else n; };", 3, 0.0),
        ("cpfs { n' = n + up; }; action-preconditions { up => n < 2; };", 3, 5.0),
        ("cpfs { n' = n + 1; }; termination { n == 3; };", 4, 3.0),
        ("cpfs { n' = mod[n + up, 300]; }; state-invariants { 0 <= n ^ n < 300; };", 300, 6.0),
    ] {
        let text = task(1, &pvariables, &format!("{sections} reward = n;"), "horizon = 4;");
        assert_eq!(run(&text, "check --json").json()["process"]["states"].as_f64(), Some(states.into()), "{sections}");
        assert_close(value(&text, "", ""), best, 1e-6);
    }
}

#[test]
fn each_distribution_that_is_drawn_can_be_widened() {
    // The lamp catches with probability 0.45 at least.
    assert_close(value(&lamp("horizon = 2;"), "", "--widen 0.1"), 0.325, 1e-6);
}

#[test]
fn observation_fluents_hide_the_state() {
    let pvariables =
        ["prize : state-fluent, colour = @red", "hint : observ-fluent, colour", "guess : action-fluent, colour = @red"];
    let sections = "cpfs { prize' = Discrete_{?c : colour} 0.333333;
        hint = if (Bernoulli(0.7)) then prize' else UnnormDiscrete_{?c : colour} 1; }; reward = guess == prize;";
    // The first prize is known. The hint at the second is right with probability 0.7 + 0.3 / 3.
    assert_close(value(&task(1, &pvariables, sections, "horizon = 2;"), "", ""), 1.8, 1e-6);
}

#[test]
fn names_that_prolog_style_uses_itself_still_work() {
    let names =
        ["priority", "fail", "table", "query", "length", "write", "number", "append", "Up", "rddl_step", "call"];
    for (role, name) in itertools::iproduct!(["state", "action"], names) {
        let cpfs = if role == "state" { format!("cpfs {{ {name}'(?x) = true; }};") } else { String::new() };
        let sections = format!("{cpfs} reward = sum_{{?x : o}} {name}(?x);");
        let text = task(2, &[&format!("{name}(o) : {role}-fluent, bool = false")], &sections, "horizon = 2;");
        assert_close(value(&text, "", ""), if role == "state" { 2.0 } else { 4.0 }, 1e-6);
    }
}

#[test]
fn blocks_stand_in_any_files_with_any_line_ends_and_any_bytes_in_comments() {
    let text = lamp("non-fluents = given; horizon = 2;");
    let (domain, instance) = text.split_at(text.find("instance").unwrap());
    let folder =
        folder(&[("i.RDDL", instance), ("n.rddl", "\u{feff}non-fluents other { } non-fluents given { domain = d; }")]);
    for end in ["\n", "\r\n", "\r"] {
        let bytes = [b"// Thi\xe9baux", end.as_bytes(), domain.replace('\n', end).as_bytes()].concat();
        std::fs::write(folder.path().join("d.rddl"), bytes).unwrap();
        let solved: Value = credal_in(folder.path(), "solve i.RDDL n.rddl d.rddl --json").json();
        assert_close(solved["value"].as_f64().unwrap(), 0.375, 1e-6);
    }
}
