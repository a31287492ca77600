//! The translations against the meaning of LTL, on words that end in a loop.

use rand::RngExt;
use rand::seq::IndexedRandom;

use super::*;
use crate::base::graph::reachable;
use crate::base::source::{Source, Sources};
use crate::syntax::formula::Ltl;
use crate::temporal::Goal;
use crate::testing::{Random, cases};

/// After its last letter, the word goes on at `again`. Bit `i` of a letter is atom `i`.
#[derive(Debug)]
struct Lasso {
    letters: Vec<u32>,
    again: usize,
}

impl Lasso {
    fn random(random: &mut Random) -> Lasso {
        let length = random.random_range(1..8);
        Lasso { letters: (0..length).map(|_| random.random()).collect(), again: random.random_range(0..length) }
    }

    fn next(&self, position: usize) -> usize {
        if position + 1 == self.letters.len() { self.again } else { position + 1 }
    }

    fn satisfies(&self, formula: &Ltl<usize>) -> Vec<bool> {
        let parts: Vec<Vec<bool>> = formula.parts().iter().map(|part| self.satisfies(part)).collect();
        let at = |position: usize| {
            let future = |bound: Option<u32>| {
                let steps = bound.map_or(self.letters.len(), |bound| bound as usize + 1);
                std::iter::successors(Some(position), |&position| Some(self.next(position))).take(steps)
            };
            match *formula {
                Ltl::Atom(atom) => self.letters[position] >> atom & 1 == 1,
                Ltl::Not(_) => !parts[0][position],
                Ltl::And(_) => parts.iter().all(|part| part[position]),
                Ltl::Or(_) => parts.iter().any(|part| part[position]),
                Ltl::Iff(_) => parts[0][position] == parts[1][position],
                Ltl::Next(_) => parts[0][self.next(position)],
                Ltl::Finally(bound, _) => future(bound).any(|later| parts[0][later]),
                Ltl::Globally(bound, _) => future(bound).all(|later| parts[0][later]),
                Ltl::Until(bound, _) => {
                    future(bound).find(|&i| parts[1][i] || !parts[0][i]).is_some_and(|i| parts[1][i])
                }
                Ltl::WeakUntil(bound, _) => {
                    future(bound).find(|&i| parts[1][i] || !parts[0][i]).is_none_or(|i| parts[1][i])
                }
                Ltl::Release(bound, _) => {
                    future(bound).find(|&i| !parts[1][i] || parts[0][i]).is_none_or(|i| parts[1][i])
                }
            }
        };
        (0..self.letters.len()).map(at).collect()
    }

    /// The edges of the runs on this word, between pairs of a state and a position, with their size.
    fn runs<'a, E: 'a>(
        &self,
        edges: &'a IdVec<AutomatonState, Vec<E>>,
        ends: impl Fn(&E) -> (Bdd, AutomatonState),
        alphabet: &Alphabet,
    ) -> (usize, Vec<(u32, u32, &'a E)>) {
        let node = |state: AutomatonState, position: usize| (state.index() * self.letters.len() + position) as u32;
        let mut steps = Vec::new();
        for ((state, edges), (position, letter)) in edges.entries().cartesian_product(self.letters.iter().enumerate()) {
            let enabled = edges.iter().filter(|edge| alphabet.contains(ends(edge).0, |atom| letter >> atom & 1 == 1));
            steps.extend(enabled.map(|edge| (node(state, position), node(ends(edge).1, self.next(position)), edge)));
        }
        let size = edges.len() * self.letters.len();
        let reached = reachable(&Csr::group(size, steps.iter().map(|step| (step.0, step.1))), [0]);
        steps.retain(|step| reached[step.0 as usize]);
        (size, steps)
    }

    fn is_accepted(&self, automaton: &Automaton, alphabet: &Alphabet) -> bool {
        let (size, steps) = self.runs(&automaton.edges, |edge| (edge.label, edge.target), alphabet);
        (0..=automaton.top_priority()).step_by(2).any(|even| {
            let kept = steps.iter().filter(|step| step.2.priority >= even).map(|step| (step.0, step.1));
            let of = Components::new(&Csr::group(size, kept)).of;
            steps.iter().any(|&(from, to, edge)| edge.priority == even && of[from as usize] == of[to as usize])
        })
    }

    /// Tries each set of marks as those that a run sees for ever. Every mark covers its whole edge.
    fn is_accepted_as_given(&self, given: &acd::EmersonLei, alphabet: &Alphabet) -> bool {
        let (size, steps) = self.runs(&given.edges, |edge| (edge.label, edge.target), alphabet);
        let marks = |edge: &acd::MarkedEdge| edge.marks.iter().fold(0, |all, (mark, _)| all | 1 << mark);
        (0..16u32).filter(|seen| alphabet.contains(given.acceptance, |mark| seen >> mark & 1 == 1)).any(|seen| {
            let kept = steps.iter().filter(|step| marks(step.2) & !seen == 0);
            let of = Components::new(&Csr::group(size, kept.clone().map(|step| (step.0, step.1)))).of;
            let inner = kept.filter(|step| of[step.0 as usize] == of[step.1 as usize]);
            let cycles = inner.map(|step| (of[step.0 as usize], marks(step.2))).into_grouping_map();
            cycles.reduce(|all, _, marks| all | marks).values().any(|&all| all == seen)
        })
    }
}

/// A formula with about this many operators.
pub fn random_formula(random: &mut Random, atoms: &[&str], size: usize) -> String {
    if size == 0 {
        return (*atoms.choose(random).unwrap()).to_owned();
    }
    if random.random_bool(0.5) {
        let operator = ["!", "X", "F", "G", "F", "G", "G F", "F G", "F<=2", "G<=1"].choose(random).unwrap();
        return format!("{operator} {}", random_formula(random, atoms, size - 1));
    }
    let operators = ["&", "|", "&", "|", "->", "<->", "xor", "U", "W", "R", "M", "U<=2", "W<=1", "R<=2"];
    let (operator, left) = (operators.choose(random).unwrap(), random.random_range(0..size));
    let [left, right] = [left, size - 1 - left].map(|size| random_formula(random, atoms, size));
    format!("(({left}) {operator} {right})")
}

fn random_hoa(random: &mut Random) -> String {
    let mut test = || {
        format!(
            "{}({}{})",
            ["Inf", "Fin"][random.random_range(0..2)],
            ["", "", "!"][random.random_range(0..3)],
            random.random_range(0..2)
        )
    };
    let acceptance = format!("{} & {} | {}", test(), test(), test());
    let mut text = format!("HOA: v1 Start: 0 Start: 1 AP: 2 \"a\" \"b\" Acceptance: 2 {acceptance} --BODY--");
    for state in 0..3 {
        text += &format!("\nState: {state}");
        for _ in 0..random.random_range(1..4) {
            let label = ["t", "0", "!0", "1", "0&!1", "!(0|1)"].choose(random).unwrap();
            let sets = ["", "{0}", "{1}", "{0 1}"].choose(random).unwrap();
            text += &format!(" [{label}] {} {sets}", random.random_range(0..3));
        }
    }
    text + " --END--"
}

fn of_formula(text: &str) -> Language {
    Goal::of_formula(Source::from_text("--ltl", text), &mut Sources::default(), &Budget::unlimited()).unwrap().language
}

fn of_hoa(text: &str, alphabet: &mut Alphabet) -> Language {
    let sources = &mut Sources::default();
    let span = crate::syntax::formula::option(sources, "goal.hoa", text);
    hoa::read(sources, span, alphabet).unwrap().language(alphabet).unwrap()
}

fn translate(text: &str, kind: AutomatonKind) -> Automaton {
    of_formula(text).automaton(kind, &mut Alphabet::new(&Budget::unlimited())).unwrap()
}

/// Checks each kind, and its HOA form read back, on random words. Gives how many of those were in the language.
fn check(name: &str, language: &Language, alphabet: &mut Alphabet, random: &mut Random) -> usize {
    let mut automata = Vec::new();
    for kind in [AutomatonKind::Parity, AutomatonKind::Buchi, AutomatonKind::LimitDeterministic, AutomatonKind::Slim] {
        let automaton = language.automaton(kind, alphabet).unwrap();
        assert!(kind == AutomatonKind::Parity || automaton.top_priority() <= REJECTING);
        for edges in automaton.edges.iter().filter(|_| kind != AutomatonKind::Buchi) {
            let choices = alphabet.classes(edges.iter().map(|edge| (edge.label, ()))).unwrap();
            let allowed = if kind == AutomatonKind::Parity { 1..=1 } else { 0..=2 };
            assert!(choices.iter().all(|(_, edges)| allowed.contains(&edges.len())), "{name} as {kind:?}");
        }
        let text = hoa::write(&automaton, kind, name, &["a", "b", "c", "d", "e", "f"], alphabet);
        automata.push((kind, of_hoa(&text, alphabet).automaton(AutomatonKind::Buchi, alphabet).unwrap()));
        automata.push((kind, automaton));
    }
    let words = std::iter::repeat_with(|| Lasso::random(random)).take(12);
    let accepted = words.filter(|word| {
        let expected = match language {
            Language::Formula(formula) => word.satisfies(formula)[0],
            Language::Automaton(given) => word.is_accepted_as_given(given, alphabet),
        };
        for (kind, automaton) in &automata {
            assert_eq!(word.is_accepted(automaton, alphabet), expected, "{name} as {kind:?} on {word:?}");
        }
        expected
    });
    accepted.count()
}

/// The formulas of the benchmark, each with the states of Spot's parity automaton, and whether a Büchi one would do.
fn benchmark() -> impl Iterator<Item = (&'static str, usize, bool)> {
    include_str!("../../../benches/ltl-sizes.tsv").lines().skip(1).map(|line| {
        let fields: Vec<&str> = line.split('\t').collect();
        (fields[1], fields[3].parse().unwrap(), fields[4] == "1")
    })
}

#[test]
fn automata_accept_the_words_that_satisfy_their_formula() {
    let (budget, mut accepted, mut words) = (Budget::unlimited(), 0, 0);
    let mut known = benchmark().map(|(formula, ..)| formula.to_owned());
    for (seed, mut random) in cases(300) {
        let text = known.next().unwrap_or_else(|| random_formula(&mut random, &["a", "b", "c"], 1 + seed as usize % 7));
        accepted += check(&text, &of_formula(&text), &mut Alphabet::new(&budget), &mut random);
        words += 12;
    }
    assert!(accepted > words / 4 && accepted < words * 3 / 4);
}

#[test]
fn given_automata_keep_their_language() {
    let (budget, mut accepted) = (Budget::unlimited(), 0);
    for (_, mut random) in cases(60) {
        let (text, alphabet) = (random_hoa(&mut random), &mut Alphabet::new(&budget));
        accepted += check(&text, &of_hoa(&text, alphabet), alphabet, &mut random);
    }
    assert!(accepted > 100);
}

#[test]
fn parity_automata_are_about_as_small_as_spots() {
    let (mut ours, mut spots) = (0, 0);
    for (formula, states, buchi) in benchmark() {
        let automaton = translate(formula, AutomatonKind::Parity);
        assert_eq!(automaton.top_priority() <= REJECTING, buchi, "{formula}");
        (ours, spots) = (ours + automaton.state_count(), spots + states);
    }
    assert!(ours * 10 <= spots * 11, "{ours} states against {spots}");
}

#[test]
fn many_atoms_and_long_deadlines_cost_no_more_than_their_automata() {
    let family = |part: &str, connective: &str| (0..40).map(|i| part.replace('#', &i.to_string())).join(connective);
    for (formula, states) in [
        (family("G F a#", " & "), 40),
        (family("F G a#", " | "), 40),
        (family("G (a# | b#)", " & "), 2),
        (family("F a#", " | "), 2),
        (family("F G a#", " & "), 1),
        (family("G F a#", " | "), 1),
        (format!("G ({})", family("a#", " <-> ")), 2),
        ("G (a -> F<=500 b)".to_owned(), 502),
        ("a U<=500 b".to_owned(), 503),
        ("F<=20 (a & F<=20 b)".to_owned(), 443),
    ] {
        assert!(translate(&formula, AutomatonKind::Parity).state_count() <= states, "{formula}");
    }
    assert_eq!(translate(&family("G F a#", " & "), AutomatonKind::Buchi).state_count(), 40);
}

#[test]
fn implicit_labels_state_labels_aliases_and_comments_are_read() {
    let budget = Budget::unlimited();
    let alphabet = &mut Alphabet::new(&budget);
    let header = "HOA: v1.1 /* a /* nested */ comment */ spot.highlight.edges: 1 2 properties: !complete tool: \"x\\\"\" \"1\" Alias: @a 0 Start: 0 AP: 2 \"a\" \"b\" Acceptance: 1 Inf(0)";
    let expected = of_formula("G F (a & !b)").automaton(AutomatonKind::Parity, alphabet).unwrap();
    for body in [
        "--BODY-- State: 0 \"only\" 0 0 {0} 0 0 --END--",
        "Start: 7 --BODY-- State: [t] 0 0 7 State: [@a & !1] 7 {0} 0 --END--",
    ] {
        let given = of_hoa(&format!("{header} {body}"), alphabet).automaton(AutomatonKind::Parity, alphabet).unwrap();
        for word in cases(50).map(|(_, mut random)| Lasso::random(&mut random)) {
            assert_eq!(word.is_accepted(&given, alphabet), word.is_accepted(&expected, alphabet), "{body} on {word:?}");
        }
    }
}

fn damage(text: &str, random: &mut Random) -> String {
    let pieces = [
        "",
        "(",
        ")",
        "[",
        "]",
        "{",
        "}",
        "!",
        "&",
        "|",
        "\"",
        "'",
        "\\",
        "/*",
        "*/",
        "@",
        "é",
        "\0",
        "\n",
        "0",
        "7",
        "-",
        "99999999999",
        "4294967295",
        "U",
        "F<=",
        "X",
        ":",
        "State:",
        "Start:",
        "--END--",
        "t",
    ];
    let mut characters: Vec<char> = text.chars().collect();
    for _ in 0..random.random_range(1..3) {
        let start = random.random_range(0..=characters.len());
        let end = (start + random.random_range(0..3)).min(characters.len());
        characters.splice(start..end, pieces.choose(random).unwrap().chars());
    }
    characters.into_iter().collect()
}

#[test]
fn damaged_goals_give_an_automaton_or_an_error_with_its_place() {
    let (budget, mut answers, mut errors) = (Budget::unlimited(), 0, 0);
    for (seed, mut random) in cases(2000) {
        let sources = &mut Sources::default();
        let goal = if seed.is_multiple_of(2) {
            let text = random_formula(&mut random, &["a", "at(1,[x])", "'b c'"], 3);
            Goal::of_formula(Source::from_text("--ltl", &damage(&text, &mut random)), sources, &budget)
        } else {
            let text = random_hoa(&mut random);
            Goal::of_automaton(Source::from_text("goal.hoa", &damage(&text, &mut random)), sources, &budget)
        };
        match goal
            .and_then(|goal| goal.translate(AutomatonKind::Buchi, &[], sources))
            .map_err(|error| error.within(sources))
        {
            Ok(automaton) => answers += automaton.state_count().min(1),
            Err(error) => {
                assert!(error.place().is_some() && error.to_string().contains(error.message()), "{error}");
                errors += 1;
            }
        }
    }
    assert!(answers > 50 && errors > 500);
}

#[test]
fn damaged_options_never_panic() {
    use crate::syntax::formula;
    for (_, mut random) in cases(2000) {
        let sources = &mut Sources::default();
        let span =
            formula::option(sources, "--option", &damage("box(a:[b|'c)'], \"d\") , not e -> f;g:h", &mut random));
        let errors = [
            formula::query(sources, span).err(),
            formula::conditional(sources, span).err(),
            formula::steps(sources, span).err(),
            formula::history(sources, span).err(),
        ];
        assert!(errors.into_iter().flatten().all(|error| error.within(sources).to_string().contains("--option")));
        assert!(formula::call(sources, span).is_none_or(|(_, arguments)| !arguments.is_empty()));
    }
}
