//! Random programs with variables, against the same programs instantiated over their whole domain.

use credal::{Program, QueryOptions, Syntax};
use itertools::Itertools;
use rand::seq::{IndexedRandom, SliceRandom};
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus as Random;

use super::bounds;
use crate::support::{assert_close, credal};

const DOMAIN: [&str; 2] = ["1", "2"];
const PREDICATES: [(&str, usize); 4] = [("a", 0), ("b", 1), ("c", 1), ("e", 2)];

/// `CREDAL_CASES=100` runs 100 times as many.
pub fn seeds(count: u64) -> std::ops::Range<u64> {
    0..count * std::env::var("CREDAL_CASES").map_or(1, |factor| factor.parse().unwrap())
}

pub fn atom(random: &mut Random) -> String {
    let &(name, arity) = PREDICATES.choose(random).unwrap();
    let arguments = (0..arity).map(|_| ["X", "X", "Y", "Y", "1", "2"].choose(random).unwrap()).join(",");
    if arity == 0 { name.to_owned() } else { format!("{name}({arguments})") }
}

/// A clause whose variables range over the domain. Its goals stand in any order, so that many of them wait.
pub fn clause(random: &mut Random) -> String {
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
    let (mut open, mut inconsistent) = (0, 0);
    for seed in seeds(60) {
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

/// A clause that may leave variables of its head free, and may test what is bound.
fn impure_clause(random: &mut Random) -> String {
    let tests = ["X == 1", "X \\== 1", "var(X)", "nonvar(Y)", "X @< Y", "X = Y", "ground(Y)", "all(X, b(X), [_,_])"];
    let goal = |random: &mut Random| match random.random_range(0..3) {
        0 => tests.choose(random).unwrap().to_string(),
        1 => ["u", "v", "w"].choose(random).unwrap().to_string(),
        _ => atom(random),
    };
    let body = (0..random.random_range(1..4)).map(|_| goal(random)).join(", ");
    format!("{} :- {body}.\n", atom(random))
}

#[test]
fn a_query_does_not_change_the_answer_to_another() {
    let mut answered = 0;
    for seed in seeds(150) {
        let random = &mut Random::seed_from_u64(seed);
        let mut clauses: String = (0..random.random_range(5..10)).map(|_| impure_clause(random)).collect();
        for (number, test) in ["X == 1", "X == 2", "var(X)", "X \\== Y", "true"].iter().enumerate() {
            clauses += &format!("q({number}) :- {}, {test}.\n", atom(random));
        }
        let program =
            format!(":- unknown(fail). 0.5::u. 0.3::v. 0.2::w. b(_) :- u. b(1) :- v. e(2,_) :- w.\n{clauses}");
        let program = Program::from_text(&program, Syntax::Prolog);
        let ask = |query: Vec<String>| program.query(&QueryOptions { query, ..QueryOptions::default() });
        let mut queries =
            ["a", "b(1)", "c(1)", "c(2)", "e(2,1)", "q(0)", "q(1)", "q(2)", "q(3)", "q(4)"].map(String::from);
        queries.shuffle(random);
        let Ok(together) = ask(queries.to_vec()) else { continue };
        for (query, together) in queries.into_iter().zip(together.queries) {
            let alone = ask(vec![query.clone()]).unwrap().queries[0].lower;
            assert!((alone - together.lower).abs() < 1e-12, "seed {seed}: {query}\n{clauses}");
            answered += usize::from(alone > 0.0);
        }
    }
    assert!(answered > 100);
}
