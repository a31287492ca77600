//! Norms over complex actions, under `solve` and `holds`.

use credal::{HoldsOptions, Program, Syntax};
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

use crate::support::{Run, assert_close, credal};

type Random = rand_xoshiro::Xoshiro256PlusPlus;

const KEYS: &str = "action(a). action(b). state_fluent(tired). tired(1) :- b. utility(a, 1). utility(b, 3).\n";

fn keys(file: &str, norms: &str, arguments: &str) -> Run {
    let (command, options) = arguments.split_once(' ').unwrap_or((arguments, ""));
    credal(&[(file, &format!("{KEYS}{norms}"))], &format!("{command} {file} {options}"))
}

#[test]
fn four_steps_are_worth_what_the_norms_allow() {
    for (norms, value) in [
        // b a b a, or b a a b.
        ("forbidden(n, seq(b, b)).", 8.0),
        // b b b b breaks it three times, since instances overlap.
        ("forbidden(n, seq(b, b)). sanction(n, 1).", 9.0),
        // An instance that is open at the horizon is no violation: b b a b.
        ("obliged(n, within(2, a)) :- tired(0).", 10.0),
        ("forbidden(n, if(tired, b, fail)).", 8.0),
        ("weary :- tired(0). forbidden(n, if(weary, b, fail)).", 8.0),
        // The fine for b is small, but then a is due: b a b a or a b a b, less two fines.
        ("forbidden(n, b). sanction(n, 0.5). obliged(amends, seq(any, a)) :- violation(n).", 7.0),
        // An obligation that renews itself when it is broken: b b b b pays in the last three steps.
        (
            "obliged(n, seq(any, a)) :- b, not tired(0). obliged(n, seq(any, a)) :- violation(n). sanction(n, 0.25).",
            11.25,
        ),
        // The norm with the higher priority is kept, whatever that costs.
        ("obliged(n, a). obliged(m, b). priority(n, 1).", 4.0),
    ] {
        for file in ["p.pl", "p.lp"] {
            let result = keys(file, norms, "solve --horizon 4 --discount 1 --json").json();
            assert_close(result["value"].as_f64().unwrap(), value, 1e-9);
        }
    }
}

#[test]
fn a_faulty_norm_gets_an_error_that_points_at_it() {
    for (norm, status, words) in [
        ("forbidden(n, seq(a, bb)).", 1, "did you mean `b`"),
        ("forbidden(n, seq(a, b, a)).", 1, "wrong number of arguments"),
        ("forbidden(n, 3).", 1, "not a declared action"),
        ("obliged(n, within(0, a)).", 1, "number of steps"),
        ("forbidden(n, if(3, a, b)).", 1, "3"),
        ("action(any). forbidden(n, any).", 1, "rename the action"),
        ("obliged(n, within(15, a)) :- tired(0).", 3, "10000 states"),
        ("obliged(n, within(2000000000, a)).", 3, "monitor of `n`"),
    ] {
        for file in ["p.pl", "p.lp"] {
            keys(file, norm, "solve").assert_refused(status, &[&format!("{file}:2:"), words]);
        }
    }
}

#[test]
fn holds_decides_formulas_in_a_state() {
    let norms =
        "forbidden(rush, seq(a, b)). violation(worn) :- b, tired(0). state_fluent(over). 0.5::over(1) :- a, tired(0).
        fresh :- not tired(0). terminal_state :- over(0).";
    for (state, formula, expected) in [
        ("", "permitted(b) & forbidden(seq(a, b)) & forbidden(seq(b, b))", true),
        ("", "forbidden(seq(seq(a, b), a))", true),
        ("", "box(seq(a, b), violation(rush) & !violation(worn))", true),
        ("", "obliged(a)", false),
        ("memory(rush,1)", "obliged(a)", true),
        ("tired", "obliged(a) & !fresh & box(a, fresh)", true),
        ("tired", "diamond(a, over) & diamond(a, !over)", true),
        ("tired", "box(a, over)", false),
        ("", "box(if(fresh, b, a), tired)", true),
        ("over", "diamond(any, true)", false),
    ] {
        for file in ["p.pl", "p.lp"] {
            let verdict = keys(file, norms, &format!("holds --state '{state}' '{formula}' --json")).json();
            assert_eq!(verdict["holds"], expected, "{formula} in {{{state}}}");
        }
    }
    let verdict = keys("p.pl", norms, "holds 'box(within(3, seq(a, b)), !V)' --json").json();
    let run = verdict["run"].as_array().unwrap();
    assert_eq!((run.len(), &run[1]["violations"]), (2, &serde_json::json!(["rush"])));
}

#[test]
fn holds_refuses_what_is_not_a_formula_of_states() {
    for (formula, words) in [
        ("forbidden(c)", "not a declared action"),
        ("box(a, b)", "is an action"),
        ("box(a, tired, tired)", "wrong number"),
        ("lucky", "does not settle"),
        ("box(a, violation(m))", "names no norm"),
    ] {
        keys("p.pl", "0.5::lucky. forbidden(n, a).", &format!("holds '{formula}'")).assert_refused(1, &[words]);
    }
}

fn pick(random: &mut Random, words: &[&'static str]) -> &'static str {
    words.choose(random).unwrap()
}

fn action(random: &mut Random, depth: u32) -> String {
    let (kind, word) = (random.random_range(0..if depth == 0 { 1 } else { 7 }), pick(random, &["a", "b", "x", "any"]));
    let mut part = || action(random, depth - 1);
    match kind {
        0 => word.into(),
        1 | 2 => format!("seq({},{})", part(), part()),
        3 => format!("either({},{})", part(), part()),
        4 => format!("both({},{})", part(), part()),
        5 => format!("neg({})", part()),
        _ => format!("if(p,{},{})", part(), part()),
    }
}

/// A process with chance, a choice for nature, a plain norm and one with a monitor. Every action is always available.
fn process(random: &mut Random) -> Program {
    let mut text = "state_fluent(p). state_fluent(q). action(a). action(b). action_fluent(x).".to_owned();
    for head in ["p(1)", "0.5::q(1)", "0.5::p(1)", "q(1); p(1)", "violation(m)"] {
        let state = pick(random, &["p(0)", "q(0)", "not p(0)", "not q(0)"]);
        text += &format!(" {head} :- {state}, {}.", pick(random, &["a", "b", "x", "not x"]));
    }
    Program::from_text(&format!("{text} forbidden(n, seq(x, {})).", action(random, 1)), Syntax::Prolog)
}

#[test]
fn meyers_axioms_hold() {
    let axioms = [
        "box(A, F -> G) -> (box(A,F) -> box(A,G))",
        "box(seq(A,B), F) <-> box(A, box(B,F))",
        "box(either(A,B), V) <-> box(A,V) & box(B,V)",
        "box(A,V) | box(B,V) -> box(both(A,B), V)",
        "box(if(q,A,B), F) <-> (q -> box(A,F)) & (!q -> box(B,F))",
        "diamond(A,F) <-> !box(A, !F)",
        "box(neg(seq(A,B)), F) <-> box(neg(A), F) & box(A, box(neg(B), F))",
        "box(neg(A), V) | box(neg(B), V) -> box(neg(either(A,B)), V)",
        "box(neg(both(A,B)), V) <-> box(neg(A), V) & box(neg(B), V)",
        "box(neg(if(q,A,B)), F) <-> (q -> box(neg(A), F)) & (!q -> box(neg(B), F))",
        "box(neg(neg(A)), F) <-> box(A,F)",
        "box(fail, F)",
        "(forbidden(A) <-> box(A,V)) & (obliged(A) <-> forbidden(neg(A))) & (permitted(A) <-> !forbidden(A))",
    ];
    // Without a formula that stays true, choice does not distribute. These show that the test can fail.
    let fallacies = ["box(either(A, seq(A,B)), F) <-> box(A,F) & box(seq(A,B), F)", "forbidden(A)", "permitted(A)"];
    let (mut random, mut refuted) = (Random::seed_from_u64(7), [0; 3]);
    for _ in 0..60 {
        let program = process(&mut random);
        let options = HoldsOptions { state: Some(pick(&mut random, &["", "p", "q", "p,q"]).into()) };
        let (a, b) = (action(&mut random, 2), action(&mut random, 2));
        let [f, g] = [(); 2].map(|()| pick(&mut random, &["p", "!q", "(p | V)", "diamond(b, q)"]));
        let instance =
            |scheme: &str| format!("({})", scheme.replace('A', &a).replace('B', &b).replace('F', f).replace('G', g));
        let holds = |formula: &str| program.holds(formula, &options).unwrap().holds;
        let all = axioms.map(instance);
        assert!(holds(&all.join(" & ")), "{:?}", all.iter().find(|axiom| !holds(axiom)));
        refuted.iter_mut().zip(fallacies).for_each(|(count, scheme)| *count += usize::from(!holds(&instance(scheme))));
    }
    assert!(refuted.iter().all(|&count| count > 0), "{refuted:?}");
}
