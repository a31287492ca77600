//! Cycles through an odd number of negations that no query reaches.

use super::{assert_answers, assert_bounds, assert_value, run};

/// The pile shrinks inside a helper, and `win/1` cannot be called without a pile.
const GAME: &str = "0.9::sees(N,K). take(1). take(2).
    move(N,M) :- take(K), M is N-K, M >= 0, sees(N,K).
    win(N) :- move(N,M), \\+ win(M).";

#[test]
fn what_removes_stable_models_is_grounded_although_no_query_reaches_it() {
    let guess = "p :- \\+ q. q :- \\+ p. n(1). query(p).";
    for killer in [
        ":- q.",
        "bad :- \\+ bad, q.",
        "a(X) :- n(X), q, \\+ b(X). b(X) :- n(X), \\+ c(X). c(X) :- n(X), \\+ a(X).",
        "bad :- q, \\+ (n(1), call(bad)).",
        "bad :- q, (bad -> fail ; true).",
        "bad :- q. \\+bad :- bad.",
        "no(G) :- \\+ G. bad :- q, no(bad).",
        "of(P, X) :- call(P, X). bad(1) :- q, \\+ of(bad, 1).",
        "bad(1) :- q, exclude(bad, [1], [1]).",
        "a ; b :- q. a :- b. b :- \\+ c, q. c :- a, b. b :- a, \\+ c.",
        "f(1) :- q, \\+ f(1). f(2) :- \\+ f(1).",
        "bad(_,_,x) :- q, \\+ foldl_noinit(bad, [1,2], x).",
        "bad(1,a) :- q, \\+ cut(bad(a)).",
        "table(a) :- q. :- table(a).",
        "unknown(a) :- q. :- unknown(a).",
        "print(a) :- q. :- print(a).",
    ] {
        assert_answers(&format!("{guess} {killer}"), &[("p", 1.0)]);
    }
    assert_answers(&format!("{guess} x ; y ; z :- q. :- x. w :- \\+ w, y. w :- \\+ w, z."), &[("p", 1.0)]);
    assert_bounds("a ; b. b :- c. 0.5::c. query(a).", &[("a", [0.0, 0.5])]);
}

#[test]
fn an_odd_loop_through_a_goal_built_at_run_time_removes_stable_models() {
    for rule in [
        "bad :- q, a, G =.. [bad], \\+ call(G).",
        "goal(bad). bad :- q, a, goal(G), \\+ G.",
        "bad :- q, a, first(bad). first(G) :- second(G). second(G) :- third(G). third(G) :- \\+ G.",
        "bad :- q, a, atom_concat(b, ad, G), \\+ G.",
        "bad :- q, a, concat([b, ad], G), G2 =.. [no, G], G2. no(G) :- \\+ G.",
        "bad :- q, a, G = (\\+ bad), call(G).",
        "bad :- q, a, atom_concat(no, t, Name), G =.. [Name, bad], call(G).",
        "bad :- q, a, atom_concat(k, Name, knot), G =.. [Name, bad], call(G).",
        "bad :- q, a, concat([\"no\", \"t\"], Name), call(Name, bad).",
        ":- use_module(library(apply), [exclude/3 as without]). bad :- q, a, without(call, [bad], [bad]).",
        "bad :- q, a, G = no(bad), call(G). no(G) :- \\+ G.",
        "bad :- q, a, P = no, call(P, bad). no(G) :- \\+ G.",
        "bad :- q, a, findall(bad, true, [G]), \\+ G.",
        "bad :- q, a, clause(rule, Body), Body. rule :- \\+ bad.",
    ] {
        let result = run("query", &format!("0.5::a. p :- \\+ q. q :- \\+ p. {rule} query(p).")).json();
        assert_eq!(result["queries"][0]["lower"], 0.5, "{rule}");
    }
}

#[test]
fn a_negation_on_a_shrinking_argument_is_no_odd_loop() {
    for rules in [
        "even(0). even(N) :- N > 0, M is N - 1, \\+ even(M). q :- even(4).",
        "even(z). even(s(N)) :- \\+ even(N). q :- even(s(s(z))).",
        "even([]). even(L) :- L = [_|T], \\+ even(T). q :- even([a,b]).",
        "before(N,M) :- N > 0, M is N - 1. on(x,0). on(X,N) :- before(N,M), off(M,X).
         off(M,X) :- \\+ on(X,M). q :- on(x,2).",
        "up(4). up(N) :- N < 4, succ(N, M), \\+ up(M). q :- up(0).",
    ] {
        assert_answers(&format!("{rules} query(q)."), &[("q", 1.0)]);
        assert_eq!(run("check", &format!("{rules} query(q).")).json()["consistent"], true, "{rules}");
    }
}

#[test]
fn a_cycle_that_goes_down_in_size_and_down_in_value_is_a_cycle() {
    let program = "0.5::q. query(q). n(0). d(0-5). p(X-Y) :- d(X-Y), \\+ p(X). p(X) :- n(X), d(Y), Y < X, p(Y).";
    run("check", program).assert_refused(1, &["inconsistent"]);
    let equal = "0.5::q. query(q). n(0). d(0+0). p(X+Y) :- d(X+Y), \\+ p(X). p(X) :- n(X), d(Y), X is Y, p(Y).";
    run("check", equal).assert_refused(1, &["inconsistent"]);
}

#[test]
fn a_clause_that_cannot_be_grounded_stops_no_answer_that_it_cannot_change() {
    let draws = "pick(1,M) :- select_uniform(1,[1,2,3],M,_). pick(N,M) :- N > 1, left(N,B), select_uniform(N,B,M,_).
        left(N,B) :- K is N-1, findall(M, (between(1,K,I), pick(I,M)), Gone), subtract([1,2,3],Gone,B).";
    let interpreter = "in(X,[X|_]). in(X,[_|T]) :- in(X,T). sat(true). sat(has(X,L)) :- in(X,L).
        sat(no(G)) :- \\+ sat(G). sat(if(A,B)) :- \\+ sat(A) ; sat(B). sat(G) :- clause(G,Body), sat(Body).";
    for (program, value) in [
        (format!("{GAME} q :- win(2)."), 0.909),
        (format!("{draws} q :- pick(1,A), pick(2,B), A < B."), 0.5),
        (format!("{interpreter} q :- sat(no(has(c,[a,b])))."), 1.0),
        ("0.5::q. bad(count<X>) :- member(X, [1]), \\+ bad(1).".into(), 0.5),
        ("0.5::q. bad(X) :- \\+ bad(X), q.".into(), 0.5),
        ("0.5::q. n(0). n(N) :- n(M), N is M + 1. p(N) :- n(N), M is N * 2, \\+ p(M).".into(), 0.5),
    ] {
        assert_answers(&format!("{program} query(q)."), &[("q", value)]);
    }
    // The guess is none that the game reads.
    assert_bounds(&format!("{GAME} q :- win(2), \\+ r. r :- \\+ q. query(q)."), &[("q", [0.0, 0.909])]);
    assert_value(&format!("{GAME} action(play). utility(win(2), 1)."), 2.0 * 0.909);
}

#[test]
fn check_says_when_consistency_is_not_proved() {
    let checked = run("check", &format!("{GAME} query(win(2))."));
    assert!(checked.json()["consistent"].is_null() && checked.stderr.contains("not proved"), "{}", checked.stderr);
    run("check", &format!("{GAME} query(win(2)). bad :- win(1), \\+ bad.")).assert_refused(1, &["inconsistent"]);
}

#[test]
fn a_clause_that_cannot_be_grounded_is_refused_where_it_could_change_a_number() {
    for (command, program, reason) in [
        ("query", "p :- \\+ q. q :- \\+ p. query(p). bad(X) :- q, \\+ bad(X).", "differ"),
        ("query", "p ; q. query(p). r :- q. bad(X) :- r, \\+ bad(X).", "differ"),
        // A cycle that is grounded ties the guess of the query to the one that the other cycle reads.
        ("query", "p ; q. query(p). r ; s. tie :- q, s, \\+ tie. bad(X) :- r, \\+ bad(X).", "differ"),
        ("query --inconsistent normalize", "0.5::p. query(p). bad(X) :- p, \\+ bad(X).", "normalize"),
        ("solve", "action(go). action(stay). utility(go, 1). bad(X) :- go, \\+ bad(X).", "unavailable"),
    ] {
        run(command, program).assert_refused(1, &["`X`", "odd number of negations", reason]);
    }
}

#[test]
fn an_argument_shrinks_too_late_after_a_goal_that_does_not_wait() {
    let program = "0.5::a. query(a). n(0). n(1). p(N) :- n(N), a, findall(x, p(M), L), M is N-1, L = [].";
    assert!(run("check", program).stderr.contains("depends on its own result"));
}
