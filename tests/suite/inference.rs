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

#[test]
fn choices_that_all_meet_in_one_rule_need_no_narrow_order() {
    let days = (1..=10).map(|day| format!("0.1::born(P,{day})")).collect::<Vec<_>>().join("; ");
    let program = format!("{days} :- between(1,8,P). same :- born(P,D), born(Q,D), P < Q. query(same).");
    let apart: f64 = (0..8).map(|taken| f64::from(10 - taken) / 10.0).product();
    assert_bounds(bounds("birthday.pl", &program)[0], [1.0 - apart; 2]);

    let program = "
        [0.01,0.02]::r(X) :- between(1,60,X). 0.03::t(Y) :- between(1,60,Y).
        both :- r(X), t(Y). query(both).";
    let both = |chance| binomial_tail(60, chance, 1) * binomial_tail(60, 0.03, 1);
    assert_bounds(bounds("join.pl", program)[0], [both(0.01), both(0.02)]);
}

#[test]
fn a_rule_over_all_pairs_leaves_a_network_narrow() {
    let program = "
        0.5::on(0). 0.9::on(T) :- between(1,60,T), S is T-1, on(S). 0.1::on(T) :- between(1,60,T), S is T-1, not on(S).
        0.02::slip(T) :- between(1,60,T), on(T).    0.02::slip(T) :- between(1,60,T), not on(T).
        alarm :- slip(S), slip(T), S < T.
        query(alarm). query(on(T)) :- between(0,60,T).";
    let got = bounds("pairs.pl", program);
    assert_bounds(got[0], [binomial_tail(60, 0.02, 2); 2]);
    got[1..].iter().for_each(|&on| assert_bounds(on, [0.5; 2]));
}

#[test]
fn a_walk_that_stops_at_the_walls_loses_no_mass() {
    let program = "
        0.25::step(T,1,0); 0.25::step(T,-1,0); 0.25::step(T,0,1); 0.25::step(T,0,-1) :- between(1,20,T).
        at(0,0,0).
        at(T,X,Y) :- T > 0, S is T-1, at(S,A,B), step(T,C,D), X is max(0,min(5,A+C)), Y is max(0,min(5,B+D)).
        query(at(20,_,_)).";
    assert_close(bounds("walk.pl", program).iter().map(|[lower, _]| lower).sum(), 1.0, 1e-12);
}

#[test]
fn sums_that_the_grounder_repeats_are_counted_once() {
    let program = "
        0.5::iron(1..30). rusty(X) ; shiny(X) :- iron(X).
        :- #count { X : rusty(X), iron(X) } = R, #count { X : iron(X) } = I, 2*R < I.
        many :- #count { X : rusty(X) } >= 10.
        #query(many).";
    assert_bounds(bounds("iron.lp", program)[0], [binomial_tail(30, 0.5, 19), binomial_tail(30, 0.5, 10)]);
}

#[test]
fn the_start_of_an_imprecise_chain_is_bounded_by_all_that_is_seen_later() {
    let program = "
        0.5::on(0).
        [0.7,0.8]::on(T) :- between(1,30,T), S is T-1, on(S).   [0.2,0.3]::on(T) :- between(1,30,T), S is T-1, not on(S).
        [0.8,0.9]::lit(T) :- between(1,30,T), on(T).            [0.1,0.2]::lit(T) :- between(1,30,T), not on(T).
        evidence(lit(T)) :- between(1,30,T).
        query(on(0)).";
    // The odds of the later signs under `on` against `not on` rise with each label for `on`, and fall with the others.
    let bound = |[stays, starts, if_on, if_off]: [f64; 4]| {
        let earlier = |odds: f64| {
            let given = |on: f64| on * odds * if_on / if_off + 1.0 - on;
            given(stays) / given(starts)
        };
        let odds = (0..30).fold(1.0, |odds, _| earlier(odds));
        odds / (1.0 + odds)
    };
    assert_bounds(bounds("chain.pl", program)[0], [bound([0.7, 0.3, 0.8, 0.2]), bound([0.8, 0.2, 0.9, 0.1])]);

    // Signs that point both ways leave no label monotone. `--exact` takes the same path without rounding.
    let mixed =
        program.replace("evidence(lit(T)) :-", "evidence(lit(T),V) :- (T mod 3 =:= 0 -> V = true ; V = false),");
    let exact = credal(&[("mixed.pl", &mixed)], "query mixed.pl --exact --json").json();
    assert_bounds(
        bounds("mixed.pl", &mixed)[0],
        ["lower", "upper"].map(|end| exact["queries"][0][end].as_f64().unwrap()),
    );
}

#[test]
fn an_annotated_disjunction_may_have_many_intervals() {
    let faces = (1..=40).map(|face| format!("[0.02,0.03]::die({face})")).collect::<Vec<_>>().join("; ");
    let program = format!(
        "exactly_one({faces}). low :- die(F), F =< 10. high :- die(F), F > 10, F =< 35.
        0.5::seen :- low. seen :- high. evidence(seen). query(low). query(die(40))."
    );
    // The last five faces take what the others leave, which is at most 0.15 and at least 0.1.
    let given = |low: f64, high: f64| 0.5 * low / (0.5 * low + high);
    let got = bounds("die.pl", &program);
    assert_bounds(got[0], [given(0.2, 0.7), given(0.3, 0.55)]);
    assert_bounds(got[1], [0.0; 2]);
}
