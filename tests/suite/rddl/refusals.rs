//! What is refused, and where the message points.

use super::{lamp, run, task, value};
use crate::support::{assert_close, credal};

const PVARIABLES: [&str; 4] = [
    "n : state-fluent, int = 0",
    "hue : interm-fluent, colour",
    "go(o) : action-fluent, bool = false",
    "K : non-fluent, int = 2",
];
const SECTIONS: &str = "cpfs { n' = min[n + go(o1), K];\nhue = @red; };\nreward = n;";

/// The line that a message quotes must hold the fault.
#[track_caller]
fn assert_refused(text: &str, command: &str, place: &str, words: &str) {
    let line = 1 + text[..text.find(place).expect(place)].matches('\n').count();
    run(text, command).assert_refused(1, &[words, &format!("t.rddl:{line}:")]);
}

#[test]
fn a_fault_in_the_text_is_named_at_its_place() {
    let sound = task(2, &PVARIABLES, SECTIONS, "init-state { n = 1; };");
    assert_close(value(&sound, "", ""), 1.0, 1e-6);
    for (right, wrong, words) in [
        ("n : { state-fluent, int", "n : { state-fluent, real", "`n` is a real-valued fluent"),
        ("reward = n", "reward = Normal(n, 1)", "`Normal` is a continuous distribution"),
        ("reward = n", "reward = Poisson(n)", "`Poisson` has infinitely many values"),
        ("reward = n", "reward = Dirichlet[?c](K)", "`Dirichlet` is a continuous distribution"),
        ("reward = n", "reward = $f[?x](n)", "`$f` is a Python function"),
        ("reward = n", "reward = n-1", "`n-1` is not a declared pvariable"),
        ("reward = n", "reward = go", "`go` takes 1 argument, not 0"),
        ("reward = n", "reward = go(?y)", "nothing binds the variable `?y`"),
        ("reward = n", "reward = go(@red)", "expected a value of the type `o`"),
        ("reward = n", "reward = hue + 1", "expected a number, but this is a value of the type `colour`"),
        ("reward = n", "reward = hue < @blue", "have no order"),
        ("reward = n", "reward = if (n) then 1 else 0", "expected a Boolean"),
        ("reward = n", "reward = switch (hue) { case @red : 1 }", "no case for `green`"),
        ("reward = n", "reward = max(n, 1)", "square brackets"),
        ("reward = n", "reward = flor[n]", "did you mean `floor`?"),
        ("reward = n", "reward = n != 1", "`!` has no meaning"),
        ("reward = n", "reward = (n + 1", "expected `)`, not `;`"),
        ("reward = n", "reward = 1 / (K - 2)", "division by zero"),
        ("reward = n", "reward = 1e999", "out of range"),
        ("reward = n", "rewards = n", "did you mean `reward`?"),
        ("reward = n;", "reward = n; termination { go(o1); };", "can depend only on the state"),
        ("reward = n;", "reward = n; action-preconditions { n' > 0; };", "only on the state and the action"),
        ("reward = n;", "reward = n; state-action-constraints { K > 2; };", "can never hold"),
        ("hue = @red", "hue = Discrete(colour, @red : 0.5, @blue : 0.4)", "the probabilities sum to 0.9"),
        ("hue = @red", "hue = if (hue == @red) then @red else @blue", "depends on its own result"),
        ("n' =", "n =", "write `n'`"),
        (
            "go(o) : { action-fluent, bool , default = false",
            "go(o) : { action-fluent, int, default = 0",
            "needs a range",
        ),
        ("n = 1;", "n = 1.5;", "expected an integer"),
        ("n = 1;", "n = 1; n = 2;", "`n` is given two values"),
        ("n = 1;", "K = 1;", "`K` is not a state fluent"),
        ("horizon = 1", "horizon = 0", "a whole number from 1"),
        ("discount = 1.0", "discount = 1.5", "a discount from 0 to 1"),
    ] {
        assert!(sound.contains(right), "{right}");
        assert_refused(&sound.replacen(right, wrong, 1), "solve", wrong, words);
    }
}

#[test]
fn a_step_without_a_value_is_an_error_only_if_it_is_reached() {
    for (right, wrong, words) in [
        ("reward = n", "reward = Bernoulli(n / 1.5)", "the probability 1.3333"),
        ("reward = n", "reward = 1 / (n - 2)", "division by zero"),
        ("reward = n", "reward = sqrt[1 - n]", "`sqrt` has no finite value"),
        ("reward = n;", "reward = n; state-invariants { n ~= 2; };", "this state invariant does not hold"),
    ] {
        let text = task(2, &PVARIABLES, &SECTIONS.replace(right, wrong), "horizon = 3;");
        for options in ["", "--method factored", "--engine enumerate", "--inconsistent normalize"] {
            assert_refused(&text, &format!("solve {options}"), wrong, words);
        }
        assert_refused(&text, "reach", wrong, "in the state {n(2)}");
        // A file that never lets `n` grow keeps the fault out of reach.
        credal(&[("t.rddl", &text), ("still.pl", ":- go(o1).")], "solve t.rddl still.pl --json").json();
        let files = [("t.rddl", text.as_str()), ("on.pl", "do(go(o1)).")];
        credal(&files, "simulate t.rddl --policy on.pl --nature random -z 3").assert_refused(1, &[words]);
    }
    for guarded in
        ["if (n ~= 2) then 1 / (2 - n) else 0", "(n < 2) * (1 / (2 - n))", "0.5 * (n == 2 | 1 / (2 - n) > 0)"]
    {
        let text = task(2, &PVARIABLES, &SECTIONS.replace("reward = n", &format!("reward = {guarded}")), "");
        assert_close(value(&text, "", ""), 0.5, 1e-6);
    }
}

#[test]
fn an_integer_that_leaves_its_range_is_an_error() {
    let sections = SECTIONS.replace("min[n + go(o1), K]", "n + 1");
    let forever = "horizon = pos-inf; discount = 0.5;";
    assert_refused(&task(2, &PVARIABLES, &sections, forever), "solve", "n + 1", "must be bounded");
    let bounded = format!("{sections} state-invariants {{ n <= K; }};");
    assert_refused(&task(2, &PVARIABLES, &bounded, forever), "solve", "n + 1", "outside the bounds");
}

#[test]
fn messages_of_later_stages_point_into_the_rddl() {
    let text = task(2, &PVARIABLES, &format!("{SECTIONS}\naction-preconditions {{ n ~= 2; }};"), "horizon = 5;");
    assert_refused(&text, "solve", "n ~= 2", "no action is available in the state {n(2)}");
}

#[test]
fn the_files_must_make_one_task() {
    let text = lamp("");
    let (domain, instance) = text.split_at(text.find("instance").unwrap());
    run(domain, "solve").assert_refused(1, &["no `instance` block"]);
    run(instance, "solve").assert_refused(1, &["no `domain` block is named `d`"]);
    run(&format!("{text} {instance}"), "solve").assert_refused(1, &["more than one instance"]);
    run(&lamp("non-fluents = other;"), "solve").assert_refused(1, &["no `non-fluents` block is named `other`"]);
    run(&format!("{text} non-fluents n {{ }}"), "solve").assert_refused(1, &["does not name this block"]);
    run(&text.replace("domain = d", "domain = e"), "solve").assert_refused(0, &["`d` is read in its place"]);
    run(&text, "solve --syntax clingo").assert_refused(2, &["Prolog style"]);
    run(&text.replace("reward = ", &format!("reward = {}", "(".repeat(100_000))), "solve")
        .assert_refused(3, &["nested"]);
}

#[test]
fn a_file_that_is_cut_anywhere_is_refused_with_a_message() {
    let (text, folder) = (include_str!("../../../programs/rddl/orchard.rddl").trim_end(), tempfile::tempdir().unwrap());
    for length in 0..text.len() {
        let path = folder.path().join(format!("{length}.rddl"));
        std::fs::write(&path, &text[..length]).unwrap();
        let error = credal::Program::from_files(&[path], None).unwrap().check(&Default::default()).unwrap_err();
        assert!(error.kind() == credal::ErrorKind::Program && error.to_string().starts_with("error: "), "{error}");
    }
}
