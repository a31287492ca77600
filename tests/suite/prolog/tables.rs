//! Tables of probabilities that were rounded, and lists of a fluent's values.

use super::{assert_answers, assert_value, bounds, run};
use crate::support::{assert_close, credal};

#[test]
fn heads_that_pass_1_by_rounding_are_rescaled() {
    for (name, text) in [("p.pl", "0.5::a; 0.50001::b. query(a)."), ("p.lp", "[0.5,0.6]::a; 0.50001::b. query(a).")] {
        let answers = credal(&[(name, text)], &format!("query {name} --exact --json")).json();
        assert_eq!(answers["queries"][0]["upper_exact"], "50000/100001");
    }
    run("query", "0.5::a; 0.500011::b. query(a).").assert_refused(1, &["sum to 1.000011"]);
}

#[test]
fn heads_that_fall_short_of_1_are_rescaled_only_if_one_must_be_drawn() {
    assert_answers("0.5::a; 0.499999::b. none :- \\+ a, \\+ b. query(none).", &[("none", 1e-6)]);
    assert_answers("exactly_one(0.333333::a; 0.666666::b). query(a).", &[("a", 1.0 / 3.0)]);
    let fluent = "state_fluent(s(a), multivalued). state_fluent(s(b), multivalued). action(go). utility(s(a,1), 1).";
    for (rules, value) in [
        ("initially(s(a)). 0.333333::s(a,1); 0.666666::s(b,1).", 2.0 / 3.0),
        ("initially(s(a)). 0.333333::die(a); 0.666666::die(b). s(X,1) :- die(X).", 2.0 / 3.0),
        ("0.333333::initially(s(a)); 0.666666::initially(s(b)). s(X,1) :- s(X,0).", 2.0 / 3.0),
        ("initially(s(a)). 0.999999::s(a,1); 0::s(b,1).", 2.0),
        // Here the remainder is real.
        ("initially(s(a)). 0.999999::s(a,1). s(b,1) :- not s(a,1).", 2.0 * 0.999999),
        ("initially(s(a)). 0.5::x; 0.499999::y. s(a,1) :- x. s(b,1) :- y. s(b,1) :- not x, not y.", 1.0),
    ] {
        for name in ["p.pl", "p.lp"] {
            let solved = credal(&[(name, &format!("{fluent} {rules}"))], &format!("solve {name} -z 2 -g 1 --json"));
            assert_close(solved.json()["value"].as_f64().unwrap(), value, 1e-9);
        }
    }
    run("solve", &format!("{fluent} 0.3333::s(a,1); 0.6666::s(b,1).")).assert_refused(1, &["no"]);
    let other = format!("{fluent} s(a,1). 0.5::x; 0.499999::y. none :- not x, not y.");
    assert_close(bounds(&run("query --query none --state 's(a)' --action go", &other))["none"][0], 1e-6, 1e-15);
}

#[test]
fn an_annotated_disjunction_lists_the_values_of_a_fluent() {
    let step = "action(wait). 0.25::tide(P,low,1); 0.75::tide(P,high,1) :- port(P). utility(tide(_,high,1), 1).";
    let start = "port(1). port(2). initially(tide(P,low)) :- port(P).";
    for declaration in [
        "1/2::level(low); 1/2::level(high). state_fluent(tide(P,L)) :- port(P), level(L).",
        "1/2::level(P,low); 1/2::level(P,high) :- port(P). state_fluent(tide(P,L)) :- level(P,L).",
        "1/2::level(low); 1/2::level(high). state_fluent(tide(P,L), multivalued(P)) :- port(P), level(L).",
    ] {
        let program = format!("{declaration} {start} {step}");
        assert_eq!(run("check", &program).json()["process"]["states"], 4.0, "{declaration}");
        assert_value(&program, 3.0);
    }
    assert_value("state_fluent(lit, bool). action(wait). 0.5::lit(1). utility(lit(1), 1).", 1.0);
    run("solve", "0.5::a; 0.5::b. state_fluent(lit) :- a.").assert_refused(1, &["depends on chance"]);
}
