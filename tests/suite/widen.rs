//! `--widen`.

use crate::support::{assert_close, credal};

#[test]
fn each_outcome_keeps_its_share_and_nature_places_the_rest() {
    let choices = "0.3::a. 1.0::sure. 0.2::x; 0.5::y; 0.0::z. 0.5::p; 0.5::q. [0.1,0.2]::given.
        neither :- not x, not y. either :- p. either :- q. both :- a, p.";
    let expected = [
        ("a", "27/100", "37/100"),
        ("sure", "1", "1"),
        ("x", "9/50", "7/25"),
        ("z", "0", "0"),
        ("neither", "27/100", "37/100"),
        ("either", "1", "1"),
        ("given", "1/10", "1/5"),
        ("both", "243/2000", "407/2000"),
    ];
    let queries: String = expected.iter().map(|(query, ..)| format!(" --query {query}")).collect();
    for (file, engine) in itertools::iproduct!(["a.pl", "a.lp"], ["compile", "enumerate"]) {
        let arguments = format!("query {file} --widen 0.1 --exact --json --engine {engine} {queries}");
        let answers = credal(&[(file, choices)], &arguments).json();
        for (answer, (query, lower, upper)) in answers["queries"].as_array().unwrap().iter().zip(expected) {
            assert_eq!([&answer["query"], &answer["lower_exact"], &answer["upper_exact"]], [query, lower, upper]);
        }
    }
}

#[test]
fn a_process_is_solved_against_the_worst_contamination() {
    let text = "action(bet). 0.5::win; 0.25::draw :- bet. utility(win, 4). utility(draw, 2).";
    for (share, value) in [("0", 2.5), ("0.2", 2.0), ("1", 0.0)] {
        let solved = credal(&[("a.pl", text)], &format!("solve a.pl -z 1 --json --widen {share}")).json();
        assert_close(solved["value"].as_f64().unwrap(), value, 1e-6);
    }
    for share in ["-0.1", "1.5", "nan"] {
        credal(&[("a.pl", text)], &format!("solve a.pl --widen {share}")).assert_refused(2, &["from 0 to 1"]);
    }
}

#[test]
fn it_is_never_ignored() {
    let corridor = include_str!("../../programs/observed/corridor.pomdp");
    credal(&[("a.pomdp", corridor)], "solve a.pomdp --widen 0.1").assert_refused(1, &["interval"]);
}
