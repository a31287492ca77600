//! Whole runs of `solve` on the factored path.

use crate::support::{assert_close, credal};

/// Machines on a ring. Each is kept up, with the chance `label`, by the next one. `more` adds the actions and rewards.
fn ring(size: usize, label: &str, more: &str) -> String {
    format!(
        "machine(I) :- between(1,{size},I). beside(I,J) :- machine(I), J is I mod {size} + 1.
         state_fluent(up(I)) :- machine(I). action(wait). up(I,1) :- fix(I). {label}::up(I,1) :- beside(I,J), up(J,0).
         utility(fix(I), -0.75) :- machine(I). utility(up(I,0), 1) :- machine(I). {more}"
    )
}

fn assert_paths_agree(program: &str, flags: &str) {
    let solve = |method| credal(&[("p.pl", program)], &format!("solve p.pl --json --method {method} {flags}")).json();
    let [factored, sparse] = ["factored", "sparse"].map(|method| solve(method)["policy"].as_array().unwrap().clone());
    assert_eq!(factored.len(), sparse.len());
    for (ours, theirs) in factored.iter().zip(&sparse) {
        assert_eq!((&ours["state"], &ours["action"]), (&theirs["state"], &theirs["action"]), "{flags}");
        assert_close(ours["value"].as_f64().unwrap(), theirs["value"].as_f64().unwrap(), 1e-6);
    }
}

#[test]
fn values_that_are_not_monotone_are_searched_exactly() {
    let rivals = "action(fix(1)). [0.1,0.3]::up(I,1) :- beside(I,J), not up(J,0).
        clash(I) :- beside(I,J), up(I,0), up(J,0). utility(clash(I), -1.5) :- machine(I).";
    for flags in ["", "--criterion maximax", "--horizon 4"] {
        assert_paths_agree(&ring(5, "[0.5,0.8]", rivals), flags);
    }
}

#[test]
fn constraints_limit_concurrent_actions() {
    let crews = "action_fluent(fix(I)) :- machine(I). :- fix(A), fix(B), fix(C), A < B, B < C. :- fix(1), up(2,0).";
    assert_paths_agree(&ring(4, "0.7", crews), "--discount 0.99");
}

#[test]
fn a_huge_penalty_on_an_unused_action_costs_no_accuracy() {
    assert_paths_agree(&ring(3, "0.7", "action(fix(1)). action(burn). utility(burn, -1.0e15)."), "");
}

#[test]
fn many_independent_fluents_add_up() {
    // Each fluent is worth v = 0.9 · (0.5 · (1 + v) + 0.5 · v) = 4.5 while it is false.
    let coins = "state_fluent(f(I)) :- between(1,16,I). action(a). 0.5::f(I,1). utility(f(I,0),1) :- between(1,16,I).";
    let run = credal(&[("p.pl", coins)], "solve p.pl --summary --json --stats");
    assert!(run.stderr.contains("method: factored"), "{}", run.stderr);
    assert_close(run.json()["value"].as_f64().unwrap(), 16.0 * 4.5, 1e-6);
}

#[test]
fn a_guided_nature_attains_the_bounds() {
    let rivals = "clash(I) :- beside(I,J), up(I,0), up(J,0). utility(clash(I), -1.5) :- machine(I).";
    let revives = "action(fix(1)). [0.1,0.3]::up(I,1) :- beside(I,J), not up(J,0).";
    for (more, flags) in [("", "-g 0.5"), (rivals, "-g 0.5"), (rivals, "-g 1 -z 3")] {
        let program = ring(6, "[0.4,0.9]", &format!("{revives} {more}"));
        let run = |command: &str| {
            let arguments = format!("{command} p.pl --policy a.pl {flags} --json --stats");
            credal(&[("p.pl", &program), ("a.pl", "do(wait).")], &arguments)
        };
        let bounds = run("evaluate").json();
        for (nature, end) in [("worst", "lower"), ("best", "upper")] {
            let runs = run(&format!("simulate --nature {nature} -t 1000 -e 1e-3"));
            assert!(runs.stderr.contains("method: factored"), "{}", runs.stderr);
            let [mean, error] = ["mean", "standard_error"].map(|field| runs.json()[field].as_f64().unwrap());
            assert_close(mean, bounds[end].as_f64().unwrap(), 4.0 * error);
        }
    }
}
