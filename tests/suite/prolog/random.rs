//! Random programs with variables, against the same programs instantiated over their whole domain.

use itertools::Itertools;
use rand::seq::{IndexedRandom, SliceRandom};
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus as Random;

use super::bounds;
use crate::support::{assert_close, credal};

const DOMAIN: [&str; 2] = ["1", "2"];
const PREDICATES: [(&str, usize); 4] = [("a", 0), ("b", 1), ("c", 1), ("e", 2)];

fn atom(random: &mut Random) -> String {
    let &(name, arity) = PREDICATES.choose(random).unwrap();
    let arguments = (0..arity).map(|_| ["X", "X", "Y", "Y", "1", "2"].choose(random).unwrap()).join(",");
    if arity == 0 { name.to_owned() } else { format!("{name}({arguments})") }
}

/// A clause whose variables range over the domain. Its goals stand in any order, so that many of them wait.
fn clause(random: &mut Random) -> String {
    let head = match random.random_range(0..12) {
        0 => String::new(),
        1 => format!("{} ; {}", atom(random), atom(random)),
        2 => format!("0.3::{}; 0.5::{}", atom(random), atom(random)),
        3..6 => format!("0.{}::{}", random.random_range(1..10), atom(random)),
        _ => atom(random),
    };
    let length = random.random_range(if head.is_empty() { 2..4 } else { 0..3 });
    let mut body: Vec<String> =
        (0..length).map(|_| ["", "", "not "].choose(random).unwrap().to_string() + &atom(random)).collect();
    let text = format!("{head}{}", body.concat());
    body.extend(["X", "Y"].iter().filter(|&variable| text.contains(variable)).map(|variable| format!("d({variable})")));
    body.shuffle(random);
    if body.is_empty() { format!("{head}.\n") } else { format!("{head} :- {}.\n", body.join(", ")) }
}

fn instances(clause: &str) -> String {
    let values = |variable| &DOMAIN[..if clause.contains(variable) { DOMAIN.len() } else { 1 }];
    values('X').iter().cartesian_product(values('Y')).map(|(x, y)| clause.replace('X', x).replace('Y', y)).collect()
}

/// The reference is read in clingo style, so it shares no grounding with the program.
#[test]
fn grounding_by_goals_keeps_the_answers_of_the_whole_instantiation() {
    let factor: u64 = std::env::var("CREDAL_CASES").map_or(1, |factor| factor.parse().unwrap());
    let (mut open, mut inconsistent) = (0, 0);
    for seed in 0..60 * factor {
        let random = &mut Random::seed_from_u64(seed);
        let clauses: Vec<String> = (0..random.random_range(4..9)).map(|_| clause(random)).collect();
        let (facts, query) = ("d(1). d(2). query(d(1)).\n", atom(random));
        let program = format!(":- unknown(fail). {facts}{}query({query}).", clauses.concat());
        let whole: String = clauses.iter().map(|clause| instances(clause)).collect();
        let whole = format!("{facts}{whole}{}", instances(&format!("query({query}).\n")));

        // A rule with a variable sends the clauses of what it reads through clingo. The others go round it.
        let read = ["", ", a", ", b(X)", ", e(X,X)", ", a, b(X), c(X), e(X,X)"].choose(random).unwrap();
        let whole = format!("{whole}unasked(X) :- d(X){read}.");

        let files = [("p.pl", &*program), ("whole.lp", &*whole)];
        let [got, want] =
            files.map(|(name, _)| credal(&files, &format!("query {name} --inconsistent normalize --json")));
        assert_eq!(got.status, want.status, "seed {seed}\n{program}\n{}{}", got.stderr, want.stderr);
        if want.status != 0 {
            continue;
        }
        let lost = [&got, &want].map(|run| run.json()["inconsistent"][1].as_f64().unwrap_or(0.0));
        assert_close(lost[0], lost[1], 1e-9);
        inconsistent += usize::from(lost[1] > 0.0);
        let got = bounds(&got);
        for (query, want) in bounds(&want) {
            let got = got.get(&query).unwrap_or(&[0.0; 2]);
            assert!(
                (0..2).all(|end| (got[end] - want[end]).abs() < 1e-9),
                "seed {seed}: {query} is {got:?}, not {want:?}\n{program}"
            );
            open += usize::from(want[0] < want[1]);
        }
    }
    assert!(open > 0 && inconsistent > 0, "the programs need several stable models, and none");
}
