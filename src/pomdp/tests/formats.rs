use rand::RngExt;

use super::{Features, brute_optimum, is_refused, random_pomdp};
use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::base::source::{Source, SourceId, Sources};
use crate::model::{ActionId, Outcome, StateId};
use crate::plan::objective::Accumulation;
use crate::pomdp::cassandra::policy::{read_graph, read_vectors, write_graph, write_vectors};
use crate::pomdp::cassandra::{read, write};
use crate::pomdp::evaluation::ObservationPolicy;
use crate::pomdp::vector_policy::ActionVectors;
use crate::pomdp::{Pomdp, Solver, optimum};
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
    read(&sources, FILE, &budget).and_then(|file| file.pomdp(None, &budget)).map_err(|error| error.within(&sources))
}

#[test]
fn every_form_of_entry_is_read() {
    let pomdp = parsed(SAMPLE).unwrap();
    let row = |state, action| -> Vec<_> {
        let plain = |(mass, it): (f64, Outcome)| (it.next.0, pomdp.observation(it.label).0, mass, it.reward);
        pomdp.outcomes(StateId(state), ActionId(action)).map(plain).collect()
    };
    assert_eq!(pomdp.start, [(StateId(0), 0.5), (StateId(1), 0.5)]);
    assert_eq!(row(0, 1), [(1, 0, 0.25, -1.0), (1, 1, 0.25, -1.0), (2, 1, 0.5, -3.0)]);
    assert_eq!(row(1, 1), [(0, 0, 0.5, -1.0), (1, 0, 0.25, -1.0), (1, 1, 0.25, -1.0)]);
    assert_eq!(row(2, 0), [(0, 0, 0.375, -4.0), (0, 1, 0.375, 10.0), (2, 0, 0.125, -8.0), (2, 1, 0.125, -9.0)]);
    assert_eq!(row(2, 1).len(), 4);
}

#[test]
fn a_sign_may_stand_apart_from_its_number() {
    let rewards = |text: &str| {
        let pomdp = parsed(text).unwrap();
        pomdp.state_actions().map(|(state, action)| pomdp.expected(state, action, |it| it.reward)).collect::<Vec<_>>()
    };
    for (joined, apart) in [
        ("-1e1", "- 1e1"),
        ("-1e1", "- # a comment\n10"),
        ("2 3", "+ 2 +3"),
        (": 0.5", ": + 0.5"),
        ("0.2 0.8", "+ 0.2 + 0.8"),
        ("start include: a 1", "start: + 0.5 + 0.5 0"),
    ] {
        assert_eq!(rewards(&SAMPLE.replace(joined, apart)), rewards(SAMPLE), "{apart}");
    }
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
        ("0.2 0.8", "- 0.2 1.2", 13, "found `- 0.2`"),
        ("-1e1", "- -1", 19, "expected a reward"),
        ("-1e1", "-", 19, "expected a reward"),
        ("-1e1", "nan", 19, "expected a reward"),
        ("observations: 2", "", 4, "does not declare its observations"),
    ] {
        let error = parsed(&SAMPLE.replace(right, wrong)).err().unwrap();
        assert!(error.message().contains(words) && error.place() == Some(("test", line)), "{error}");
    }
}

#[test]
fn a_written_file_reads_back_the_same() {
    let mut copied = 0;
    for (seed, mut random) in cases(100) {
        let pomdp = random_pomdp(Features::Plain, &mut random);
        let again = parsed(&write(&pomdp, 0.9).unwrap()).unwrap();
        assert!((brute_optimum(&pomdp, 0.9, 3)[1] - brute_optimum(&again, 0.9, 3)[1]).abs() < 1e-10, "seed {seed}");
        assert_eq!(again.names.actions, pomdp.names.actions);
        copied += usize::from(again.names.states.len() > pomdp.names.states.len());
    }
    assert!(copied > 5);
}

#[test]
fn policy_files_earn_the_lower_bound() {
    for (seed, mut random) in cases(40) {
        let pomdp = random_pomdp(if seed % 2 == 0 { Features::Plain } else { Features::Restricted }, &mut random);
        let (accumulation, budget) = (Accumulation::new(0.3, None), Budget::unlimited());
        if is_refused(&pomdp, accumulation) {
            continue;
        }
        let solved = optimum(&pomdp, accumulation, 1e-3, Solver::PointBased, &budget).unwrap();
        let own = solved.controller.evaluate(&pomdp, accumulation, 1e-9, &budget).unwrap();
        if solved.controller.nodes.is_empty() || own.norms.iter().any(|norm| norm.kept == Some(false)) {
            continue;
        }
        let (mut alpha, mut pg) = (Vec::new(), Vec::new());
        write_vectors(&mut alpha, &pomdp, &solved, accumulation).unwrap();
        write_graph(&mut pg, &pomdp, &solved.controller).unwrap();
        let [alpha, pg] = [alpha, pg].map(|bytes| sources(str::from_utf8(&bytes).unwrap()));
        let graph = read_graph(&pg, FILE, &pomdp).unwrap();
        let graph = graph.started_at(graph.best_start(&pomdp, accumulation, &budget).unwrap());
        for policy in [
            ObservationPolicy::Controller(graph),
            ObservationPolicy::Vectors(read_vectors(&alpha, FILE, &pomdp).unwrap()),
        ] {
            let measured = policy.evaluate(&pomdp, accumulation, 1e-3, &budget).unwrap();
            assert!(measured.reward.upper() >= solved.value.lower(), "seed {seed}");
            assert!(measured.norms.iter().all(|norm| norm.violations.lower() == 0.0), "seed {seed}");
        }
    }
}

/// Vectors that lead to few beliefs are valued as a controller, and others by carrying the beliefs forward.
#[test]
fn both_ways_to_value_vectors_agree() {
    let (budget, mut compared) = (Budget::unlimited(), 0);
    for (seed, mut random) in cases(60) {
        let pomdp = random_pomdp(Features::Plain, &mut random);
        let mut vector = |action| (action, pomdp.rows.state_ids().map(|_| random.random()).collect());
        let vectors = ActionVectors(pomdp.names.actions.ids().map(&mut vector).collect());
        let Some(controller) = vectors.controller(&pomdp, &budget).unwrap() else { continue };
        let accumulation = Accumulation::new(0.5, (seed % 2 == 0).then_some(5));
        let exact = controller.evaluate(&pomdp, accumulation, 1e-9, &budget).unwrap().reward;
        let carried = vectors.evaluate_forwards(&pomdp, accumulation, 1e-9, &budget).unwrap().reward;
        assert!(exact.lower() <= carried.upper() && carried.lower() <= exact.upper(), "seed {seed}");
        assert!(carried.width() < 1e-8, "seed {seed}");
        compared += 1;
    }
    assert!(compared > 10, "{compared}");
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
    let (accumulation, budget) = (Accumulation::new(0.5, Some(2)), Budget::unlimited());
    for (_, mut random) in cases(1000) {
        match parsed(&damaged(SAMPLE, &mut random)) {
            Ok(pomdp) => {
                answers += usize::from(optimum(&pomdp, accumulation, 1e-6, Solver::PointBased, &budget).is_ok())
            }
            Err(error) => assert!(error.to_string().starts_with("error")),
        }
        let graph = read_graph(&sources(&damaged("0 0 1 0 \n 1 1 X 0", &mut random)), FILE, &sample);
        let vectors = read_vectors(&sources(&damaged("0 \n 1 2 3 \n 1 \n 3 2 1", &mut random)), FILE, &sample);
        for policy in
            [graph.map(ObservationPolicy::Controller), vectors.map(ObservationPolicy::Vectors)].into_iter().flatten()
        {
            assert!(
                policy
                    .evaluate(&sample, accumulation, 1e-6, &budget)
                    .ok()
                    .is_none_or(|measured| measured.reward.width().is_finite())
            );
        }
    }
    assert!(answers > 20);
}
