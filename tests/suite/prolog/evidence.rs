//! Evidence prunes grounding, and changes nothing else.

use std::collections::BTreeMap;

use credal::{AskOptions, CheckOptions, CompileOptions, NewLabel, OnInconsistent, Program, QueryOptions, Syntax};
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus as Random;

use super::random::{atom, clause, seeds};
use super::{assert_answers, bounds, run};
use crate::support::assert_close;

/// It holds at once, but inspects a term so large that it counts as more work than an unpruned question may take.
const SLOW: &str = "tree(0,leaf). tree(N,f(T,T)) :- N > 0, M is N-1, tree(M,T). slow :- tree(22,T), ground(T).";

/// `board(20,B)` has 3²⁰ answers.
const BOARD: &str = "1/3::tile(I,red); 1/3::tile(I,tan); 1/3::tile(I,sky) :- between(1,20,I).
    board(0,[]). board(N,[C|Cs]) :- N > 0, tile(N,C), M is N-1, board(M,Cs).
    0.3::lucky. bonus :- board(20,[red|_]), lucky.";

#[test]
fn evidence_prunes_in_each_form() {
    for evidence in [
        "evidence(tile(I,red)) :- between(1,20,I).",
        "evidence(tile(I,C), false) :- between(1,20,I), member(C, [tan,sky]).",
        "0.9::lit(_). shows(I,C) :- lit(I), tile(I,C). evidence(shows(I,red)) :- between(1,20,I).",
        "warm(I) :- tile(I,C), C == red. evidence(warm(I)) :- between(1,20,I).",
        "cold :- between(1,20,I), (tile(I,tan) ; tile(I,sky)). evidence(\\+cold).",
        "reds(0). reds(N) :- N > 0, tile(N,red), M is N-1, reds(M). evidence(reds(20)).",
        "some :- board(20,_). evidence(some). evidence(tile(I,red)) :- between(1,20,I).",
        // An odd cycle that cannot be grounded lies elsewhere.
        "evidence(tile(I,red)) :- between(1,20,I). win(N) :- member(K,[1]), M is N-K, \\+ win(M).",
    ] {
        assert_answers(&format!("{BOARD} {evidence} query(bonus)."), &[("bonus", 0.3)]);
    }
    let listed = format!("{BOARD} reds(N) :- findall(I, tile(I,red), L), length(L,N). query(reds(_)).");
    assert_answers(
        &format!("{listed} evidence(tile(I,red)) :- between(2,20,I)."),
        &[("reds(19)", 2.0 / 3.0), ("reds(20)", 1.0 / 3.0)],
    );
    let given: Vec<String> = (1..=20).map(|tile| format!("tile({tile},red)")).collect();
    let answers = bounds(&run(&format!("query --query bonus --given '{}'", given.join(", ")), BOARD));
    assert_close(answers["bonus"][0], 0.3, 1e-12);
}

#[test]
fn many_large_observations_keep_their_effect() {
    let chain = "0.5::on(0). 0.9::on(T) :- T > 0, S is T-1, on(S). 0.2::on(T) :- T > 0, S is T-1, \\+ on(S).";
    let evidence = "evidence(on(T)) :- between(0,150,U), T is 2000 - 2*U.";
    assert_answers(&format!("{chain} {evidence} query(on(1999))."), &[("on(1999)", 0.81 / 0.83)]);
}

#[test]
fn a_small_query_lists_the_instances_that_the_evidence_rules_out() {
    let answers = bounds(&run("query", &format!("{BOARD} evidence(tile(1,red)). query(tile(1,_)).")));
    assert_eq!(answers.into_values().collect::<Vec<_>>(), [[1.0; 2], [0.0; 2], [0.0; 2]]);
}

#[test]
fn pruning_hides_no_inconsistency() {
    let program = format!("{SLOW} 0.5::a. evidence(\\+a). q :- slow, a, bad(1). query(q).");
    run("query", &format!("{program} bad(1) :- a, \\+ bad(1).")).assert_refused(1, &["inconsistent", "0.5"]);
    let general = format!("{program} bad(X) :- a, \\+ bad(X).");
    assert!(run("check", &general).status == 1, "`check` takes more work before it prunes");
    // The guess shows only once the query is pruned, and the cycle could then change a bound.
    let guess = format!("{general} q :- slow, r. r :- \\+ s. s :- \\+ r. bad(_) :- s.");
    run("query", &guess).assert_refused(1, &["odd number of negations"]);
}

#[test]
fn evidence_prunes_a_game_whose_consistency_is_not_proved() {
    let game = "0.9::sees(_). move([X|T],T) :- sees([X|T]). win(L) :- move(L,R), \\+ win(R).";
    let program =
        format!("{BOARD} {game} evidence(tile(I,red)) :- between(1,20,I). q :- board(20,B), win(B). query(q).");
    assert_answers(&program, &[("q", (0..20).fold(0.0, |shorter, _| 0.9 * (1.0 - shorter)))]);
    assert!(run("check", &program).json()["consistent"].is_null());
}

#[test]
fn a_compiled_query_takes_other_evidence_and_labels() {
    let text = format!("{SLOW} 0.5::a. 0.25::b. q :- slow, \\+ a, b. evidence(a). query(q).");
    let compiled = Program::from_text(&text, Syntax::Prolog).compile(&CompileOptions::default()).unwrap();
    assert_eq!(compiled.ask(&AskOptions::default()).unwrap().queries[0].upper, 0.0);
    let (probabilities, evidence) = ([("b".into(), NewLabel::Precise(0.75))].into(), [("a".into(), false)].into());
    let answers = compiled.ask(&AskOptions { probabilities, evidence, ..AskOptions::default() }).unwrap();
    assert_close(answers.queries[0].lower, 0.75, 1e-12);
}

fn ground_atom(random: &mut Random) -> String {
    atom(random).replace('X', "1").replace('Y', "2")
}

/// Random clauses, evidence and queries. Some questions call `slow`, and so are pruned if it is slow.
fn program(random: &mut Random) -> String {
    let mut text =
        ":- unknown(fail). d(1). d(2). 0.3::b(1); 0.7::b(2). [0.2,0.6]::c(1). 0.5::e(1,X) :- d(X).\n".to_owned();
    text.extend((0..random.random_range(2..6)).map(|_| clause(random)));
    for number in 0..random.random_range(1..4) {
        let (sign, other) =
            (["", "\\+ "].choose(random).unwrap(), ["true", "slow", &atom(random)].choose(random).unwrap().to_string());
        let observed = match random.random_range(0..2) {
            0 => ground_atom(random),
            _ => format!("seen({number})"),
        };
        text += &format!("seen({number}) :- {other}, {}. evidence({sign}{observed}).\n", atom(random));
    }
    for number in 0..3 {
        let (one, other) = (atom(random), ground_atom(random));
        let forms = [
            format!("{one}, Z = X"),
            format!("{other}, \\+ {one}"),
            format!("{one}, {}", atom(random)),
            format!("findall(X, {one}, Z)"),
            format!("all(X, ({one} ; {other}), Z)"),
            format!("({one} -> Z = X ; Z = none)"),
            format!("possible({one}), Z = X"),
        ];
        text +=
            &format!("q({number},V) :- slow, {}, (ground(Z) -> V = Z ; V = free).\n", forms.choose(random).unwrap());
        text += &format!("r({number}) :- q({number},_). query(r({number})).\n");
    }
    text + "query(q(_,_)). query(a). query(b(_))."
}

#[test]
fn pruning_changes_no_bound_and_no_inconsistent_mass() {
    let (mut smaller, mut open, mut inconsistent) = (0, 0, 0);
    for seed in seeds(30) {
        let text = program(&mut Random::seed_from_u64(seed));
        let [plain, pruned] = ["slow.", SLOW].map(|slow| {
            let mut program = Program::from_text(&format!("{slow} {text}"), Syntax::Prolog);
            program.settings.inconsistent = [OnInconsistent::Normalize, OnInconsistent::Error][seed as usize % 2];
            let answers = program.query(&QueryOptions::default()).map_err(|error| error.message().to_owned());
            (answers, program.check(&CheckOptions {}).map_or(0, |checked| checked.rules))
        });
        smaller += usize::from(pruned.1 < plain.1);
        let (plain, pruned) = match (plain.0, pruned.0) {
            (Ok(plain), Ok(pruned)) => (plain, pruned),
            (Err(plain), Err(pruned)) => {
                assert_eq!(plain.contains("inconsistent"), pruned.contains("inconsistent"), "seed {seed}\n{text}");
                continue;
            }
            (plain, pruned) => panic!("seed {seed}: {:?}, but {:?}\n{text}", plain.err(), pruned.err()),
        };
        (0..2).for_each(|end| assert_close(pruned.inconsistent[end], plain.inconsistent[end], 1e-9));
        inconsistent += usize::from(plain.inconsistent[1] > 0.0);
        let mut pruned: BTreeMap<_, _> =
            pruned.queries.into_iter().map(|one| (one.query, [one.lower, one.upper])).collect();
        for want in plain.queries {
            let [lower, upper] = pruned.remove(&want.query).unwrap_or_default();
            let is_close = (lower - want.lower).abs() < 1e-9 && (upper - want.upper).abs() < 1e-9;
            assert!(is_close, "seed {seed}: {} is [{lower}, {upper}]\n{text}", want.query);
            open += usize::from(want.lower < want.upper);
        }
        assert!(pruned.values().all(|ends| ends[1] == 0.0), "seed {seed}: also {pruned:?}\n{text}");
    }
    assert!(smaller > 10 && open > 0 && inconsistent > 0, "{smaller} {open} {inconsistent}");
}
