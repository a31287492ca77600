//! Programs far past `enumerate`, whose answers have a closed form.

use std::fmt::Write;

use crate::support::{assert_close, credal};

/// The lower and upper probability of each query.
fn bounds(name: &str, program: &str) -> Vec<[f64; 2]> {
    let result = credal(&[(name, program)], &format!("query {name} --engine compile --json")).json();
    let queries = result["queries"].as_array().unwrap().iter();
    queries.map(|query| ["lower", "upper"].map(|end| query[end].as_f64().unwrap())).collect()
}

#[track_caller]
fn assert_bounds(got: [f64; 2], want: [f64; 2]) {
    got.into_iter().zip(want).for_each(|(got, want)| assert_close(got, want, 1e-10));
}

/// The probability of at least `least` heads in `tosses` tosses.
fn binomial_tail(tosses: usize, chance: f64, least: usize) -> f64 {
    let mut masses = vec![1.0];
    for _ in 0..tosses {
        let mass = |heads: Option<usize>| heads.and_then(|heads| masses.get(heads)).copied().unwrap_or(0.0);
        let next = |heads| (1.0 - chance) * mass(Some(heads)) + chance * mass(heads.checked_sub(1));
        masses = (0..=masses.len()).map(next).collect();
    }
    masses[least..].iter().sum()
}

#[test]
fn a_ring_is_connected_one_way_or_the_other() {
    let program = "
        [0.98,0.99]::link(X,Y) :- between(0,99,X), Y is (X+1) mod 100.
        reach(0). reach(Y) :- reach(X), link(X,Y). reach(X) :- reach(Y), link(X,Y).
        query(reach(30)).";
    let either = |chance: f64| chance.powi(30) + chance.powi(70) - chance.powi(100);
    assert_bounds(bounds("ring.pl", program)[0], [either(0.98), either(0.99)]);
}

#[test]
fn every_step_of_a_markov_chain_gets_its_marginal() {
    let program = "
        on(0).
        0.9::on(T) :- between(1,300,T), S is T-1, on(S).
        0.1::on(T) :- between(1,300,T), S is T-1, not on(S).
        query(on(T)) :- between(100,300,T).
        evidence(on(99)).";
    let got = bounds("chain.pl", program);
    assert_eq!(got.len(), 201);
    for (steps, got) in (1..).zip(got) {
        assert_bounds(got, [0.5 + 0.5 * 0.8f64.powi(steps); 2]);
    }
}

#[test]
fn later_evidence_undoes_odds_beyond_the_range_of_a_float() {
    let program = "
        0.25::cause.
        0.001::sign(I) :- between(1,200,I), cause.      0.5::sign(I) :- between(1,200,I), not cause.
        0.5::sign(I) :- between(201,400,I), cause.      0.001::sign(I) :- between(201,400,I), not cause.
        evidence(sign(I)) :- between(1,400,I).
        query(cause).";
    assert_bounds(bounds("odds.pl", program)[0], [0.25; 2]);
}

#[test]
fn counts_that_are_compared_stay_small() {
    let program = "
        0.5::present(1..30). { agrees(X) } :- present(X).
        :- #count { X : agrees(X) } = A, #count { X : present(X) } = P, 2*A < P.
        passed :- #count { X : agrees(X) } >= 10.
        #query(passed).";
    assert_bounds(bounds("vote.lp", program)[0], [binomial_tail(30, 0.5, 19), binomial_tail(30, 0.5, 10)]);
}

#[test]
fn guesses_inside_a_positive_loop_are_settled_for_each_bound() {
    let program = "
        0.99::link(X,Y) :- between(0,59,X), Y is (X+1) mod 60.
        used(X,Y) :- link(X,Y), not shut(X,Y). shut(X,Y) :- link(X,Y), X >= 20, not used(X,Y).
        reach(0). reach(Y) :- reach(X), used(X,Y). reach(X) :- reach(Y), used(X,Y).
        query(reach(20)).";
    let (short, long) = (0.99f64.powi(20), 0.99f64.powi(40));
    assert_bounds(bounds("guess.pl", program)[0], [short, short + long - short * long]);
}

#[test]
fn a_guess_whose_condition_lies_on_the_loop_is_settled_too() {
    let program = "
        near(X,Y) :- between(0,29,X), between(0,29,Y), X =\\= Y, abs(X-Y) =< 2.
        0.5::tempted(0). 0.3::tempted(Y) :- smokes(X), near(X,Y).
        query(smokes(20)).";
    let precise = bounds("smokers.pl", &format!("{program} smokes(X) :- tempted(X)."))[0];
    assert!(precise[0] > 0.0);
    assert_bounds(bounds("joggers.pl", &format!("{program} jogs(X) ; smokes(X) :- tempted(X)."))[0], [0.0, precise[1]]);
}

#[test]
fn intervals_that_the_evidence_cuts_off_are_not_searched() {
    let program = "
        [0.1,0.3]::noise(I) :- between(1,200,I).
        [0.2,0.4]::a. [0.6,0.7]::b. differ :- a, not b. differ :- b, not a.
        evidence(noise(I)) :- between(1,200,I).
        query(differ).";
    assert_bounds(bounds("aside.pl", program)[0], [0.4 * 0.4 + 0.6 * 0.6, 0.2 * 0.3 + 0.8 * 0.7]);
}

#[test]
fn a_very_long_query_widens_no_other_row() {
    let long = ["a"; 300].join(",");
    let run = credal(&[("p.pl", "0.5::a.")], &format!("query p.pl --query a --query {long}"));
    assert_eq!(run.stdout.lines().nth(1), Some("a      0.5    0.5"));
}

#[test]
fn a_tiny_inconsistent_mass_is_found_and_keeps_its_digits() {
    let mut program = "0.5::a. query(a). :- ".to_owned();
    (0..100).for_each(|coin| write!(program, "c({coin}), ").unwrap());
    program += "a. 0.1::c(I) :- between(0,99,I).";
    credal(&[("rare.pl", &program)], "query rare.pl").assert_refused(1, &["no stable model"]);
    let result = credal(&[("rare.pl", &program)], "query rare.pl --inconsistent normalize --json").json();
    assert_close(result["inconsistent"][0].as_f64().unwrap() / 0.5e-100, 1.0, 1e-12);
}
