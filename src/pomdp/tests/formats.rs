use rand::RngExt;

use super::{Features, is_refused, optimum, random_pomdp};
use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::base::source::{Source, SourceId, Sources};
use crate::pomdp::cassandra::policy::{read_graph, read_vectors, write_graph, write_vectors};
use crate::pomdp::cassandra::{read, write};
use crate::pomdp::follow::Policy;
use crate::pomdp::model::{ActionId, Objective, Pomdp, StateId};
use crate::pomdp::{Solver, solve};
use crate::testing::{Random, cases};

const FILE: SourceId = SourceId(0);

/// Every form of entry.
const SAMPLE: &str = "start include: a 1  # before the states
discount : 0.5 values: cost
actions: stay go-on states: a b c observations: 2
T:* : * : * 0.0
T: stay identity
T: go-on : a  0 0.499999 0.499999
T: go-on : b reset
T: 1 : c uniform
T: stay : c : c 0.25  T: stay : c : a 0.75
O: * uniform
O: go-on
1 0
0.2 0.8
0 1
O: go-on : b : * 0.5
R: * : * : * : * 1
R: go-on : a : c  2 3
R: stay : c  4 5  6 7  8 9
R: stay : * : a : 1 -1e1";

fn sources(text: &str) -> Sources {
    vec![Source::from_text("test", text)].into()
}

fn parsed(text: &str) -> Result<Pomdp> {
    let (sources, budget) = (sources(text), Budget::new(None, 1 << 32, std::sync::Arc::new(())));
    read(&sources, FILE, &budget).and_then(|file| file.pomdp(&budget)).map_err(|error| error.within(&sources))
}

#[test]
fn every_form_of_entry_is_read() {
    let pomdp = parsed(SAMPLE).unwrap();
    let row = |state, action| -> Vec<_> {
        let outcomes = pomdp.row(StateId(state), ActionId(action)).iter();
        outcomes.map(|step| (step.next.0, step.observation.0, step.probability, step.reward)).collect()
    };
    assert_eq!(pomdp.start, [(StateId(0), 0.5), (StateId(1), 0.5)]);
    assert_eq!(row(0, 1), [(1, 0, 0.25, -1.0), (1, 1, 0.25, -1.0), (2, 1, 0.5, -3.0)]);
    assert_eq!(row(1, 1), [(0, 0, 0.5, -1.0), (1, 0, 0.25, -1.0), (1, 1, 0.25, -1.0)]);
    assert_eq!(row(2, 0), [(0, 0, 0.375, -4.0), (0, 1, 0.375, 10.0), (2, 0, 0.125, -8.0), (2, 1, 0.125, -9.0)]);
    assert_eq!(row(2, 1).len(), 4);
}

#[test]
fn every_form_of_start_is_read() {
    for (start, expected) in [
        ("", &[0, 1, 2][..]),
        ("start: uniform", &[0, 1, 2]),
        ("start: b", &[1]),
        ("start: 2", &[2]),
        ("start exclude: b", &[0, 2]),
        ("start: 0 1 0", &[1]),
    ] {
        let pomdp = parsed(&SAMPLE.replace("start include: a 1", start)).unwrap();
        assert_eq!(pomdp.start.iter().map(|(state, _)| state.0).collect::<Vec<_>>(), expected, "{start}");
    }
}

#[test]
fn faults_are_named_with_their_line() {
    for (right, wrong, line, words) in [
        ("0.499999 0.499999", "0.4 0.5", 6, "`T: go-on : a` sum to 0.9"),
        ("0.499999 0.499999", "0.5", 7, "expected a probability"),
        ("0.499999 0.499999", "0.5 0.5 0", 6, "already complete"),
        ("T: stay identity", "T: stai identity", 5, "found `stai`"),
        ("T: 1 : c", "T: 2 : c", 8, "there is no action 2"),
        ("0.2 0.8", "-0.2 1.2", 13, "from 0 to 1"),
        ("a b c", "a b a", 3, "two states are named `a`"),
        ("-1e1", "nan", 19, "expected a reward"),
        ("observations: 2", "", 4, "does not declare its observations"),
    ] {
        let error = parsed(&SAMPLE.replace(right, wrong)).unwrap_err();
        assert!(error.message().contains(words) && error.place() == Some(("test", line)), "{error}");
    }
}

#[test]
fn a_written_file_reads_back_the_same() {
    let mut copied = 0;
    for (seed, mut random) in cases(100) {
        let pomdp = random_pomdp(Features::Plain, &mut random);
        let again = parsed(&write(&pomdp, 0.9).unwrap()).unwrap();
        assert!((optimum(&pomdp, 0.9, 3)[1] - optimum(&again, 0.9, 3)[1]).abs() < 1e-10, "seed {seed}");
        assert_eq!(again.actions, pomdp.actions);
        copied += usize::from(again.states.len() > pomdp.states.len());
    }
    assert!(copied > 5);
}

#[test]
fn policy_files_earn_the_lower_bound() {
    for (seed, mut random) in cases(40) {
        let pomdp = random_pomdp(if seed % 2 == 0 { Features::Plain } else { Features::Restricted }, &mut random);
        let (objective, budget) = (Objective { discount: 0.3, horizon: None }, Budget::unlimited());
        if is_refused(&pomdp, objective) {
            continue;
        }
        let solved = solve(&pomdp, objective, 1e-3, Solver::PointBased, &budget).unwrap();
        let own = solved.controller.measure(&pomdp, objective, 1e-9, &budget).unwrap();
        if solved.controller.nodes.is_empty() || own.norms.iter().any(|norm| norm.kept == Some(false)) {
            continue;
        }
        let (mut alpha, mut pg) = (Vec::new(), Vec::new());
        write_vectors(&mut alpha, &pomdp, &solved, objective).unwrap();
        write_graph(&mut pg, &pomdp, &solved.controller).unwrap();
        let [alpha, pg] = [alpha, pg].map(|bytes| sources(str::from_utf8(&bytes).unwrap()));
        let graph = read_graph(&pg, FILE, &pomdp).unwrap();
        let graph = graph.started_at(graph.best_start(&pomdp, objective, &budget).unwrap());
        for policy in [Policy::Controller(graph), Policy::Vectors(read_vectors(&alpha, FILE, &pomdp).unwrap())] {
            let measured = policy.measure(&pomdp, objective, 1e-3, &budget).unwrap();
            assert!(measured.reward + measured.error >= solved.lower, "seed {seed}");
            assert!(measured.norms.iter().all(|norm| norm.violations == 0.0), "seed {seed}");
        }
    }
}

fn damaged(text: &str, random: &mut Random) -> String {
    const JUNK: [&str; 14] =
        ["", ":", "*", "\n", "T", "R:", "start", "0", "7", "-1", "1e999", "99999999999", "é#", "uniform"];
    let mut words: Vec<&str> = text.split(' ').collect();
    for _ in 0..random.random_range(1..4) {
        let (place, junk) = (random.random_range(0..words.len()), JUNK[random.random_range(0..JUNK.len())]);
        match random.random_range(0..5) {
            0 => words.truncate(place + 1),
            1 => words.insert(place, junk),
            _ => words[place] = junk,
        }
    }
    words.join(" ")
}

#[test]
fn a_damaged_file_gives_an_error_or_an_answer() {
    let (sample, mut answers) = (parsed(SAMPLE).unwrap(), 0);
    let (objective, budget) = (Objective { discount: 0.5, horizon: Some(2) }, Budget::unlimited());
    for (_, mut random) in cases(1000) {
        match parsed(&damaged(SAMPLE, &mut random)) {
            Ok(pomdp) => answers += usize::from(solve(&pomdp, objective, 1e-6, Solver::PointBased, &budget).is_ok()),
            Err(error) => assert!(error.to_string().starts_with("error")),
        }
        let graph = read_graph(&sources(&damaged("0 0 1 0 \n 1 1 X 0", &mut random)), FILE, &sample);
        let vectors = read_vectors(&sources(&damaged("0 \n 1 2 3 \n 1 \n 3 2 1", &mut random)), FILE, &sample);
        for policy in [graph.map(Policy::Controller), vectors.map(Policy::Vectors)].into_iter().flatten() {
            assert!(
                policy
                    .measure(&sample, objective, 1e-6, &budget)
                    .ok()
                    .is_none_or(|measured| measured.reward.is_finite())
            );
        }
    }
    assert!(answers > 20);
}
