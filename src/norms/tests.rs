//! Monitors against the definition: instances that are read one by one, on random traces.

use itertools::Itertools;
use rand::RngExt;
use rand::seq::{IndexedRandom, SliceRandom};
use rustc_hash::FxHashMap;

use super::add_monitors;
use crate::base::budget::Budget;
use crate::base::id::Id;
use crate::base::source::{Source, Sources};
use crate::ground::program::GroundProgram;
use crate::ground::request::Request;
use crate::ground::{asp, prolog};
use crate::testing::{Random, cases};

const PROCESS: &str = "action(a). action(b). action(c). action_fluent(x). action_fluent(y).
    state_fluent(p). state_fluent(q). state_fluent(r). d :- r(0). d :- q(0).";

/// The atoms that hold in a step.
type Letter = Vec<&'static str>;

#[derive(Clone)]
enum Action {
    Done,
    Failed,
    Word(&'static str),
    Two(&'static str, Box<Action>, Box<Action>),
    Neg(Box<Action>),
    Within(u32, Box<Action>),
    If(&'static str, Box<Action>, Box<Action>),
}

impl Action {
    fn random(random: &mut Random, depth: u32) -> Action {
        let kind = random.random_range(0..if depth == 0 { 1 } else { 9 });
        let (test, steps) = (*["p", "d"].choose(random).unwrap(), random.random_range(1..4));
        let word = *["a", "b", "c", "x", "y", "any", "a", "x", "fail"].choose(random).unwrap();
        let mut part = || Box::new(Action::random(random, depth - 1));
        match kind {
            0 => Action::Word(word),
            1..=3 => Action::Two("seq", part(), part()),
            4 => Action::Two("either", part(), part()),
            5 => Action::Two("both", part(), part()),
            6 => Action::Neg(part()),
            7 => Action::Within(steps, part()),
            _ => Action::If(test, part(), part()),
        }
    }

    fn text(&self) -> String {
        match self {
            Action::Done | Action::Failed => unreachable!("only what is left of an action"),
            Action::Word(word) => (*word).into(),
            Action::Two(name, one, other) => format!("{name}({},{})", one.text(), other.text()),
            Action::Neg(inner) => format!("neg({})", inner.text()),
            Action::Within(steps, inner) => format!("within({steps},{})", inner.text()),
            Action::If(test, then, otherwise) => format!("if({test},{},{})", then.text(), otherwise.text()),
        }
    }

    fn read(&self, step: &Letter) -> Action {
        use Action::*;
        let two = |name, one, other| Two(name, Box::new(one), Box::new(other));
        match self {
            Done | Failed => self.clone(),
            Word(word) if *word == "any" || step.contains(word) => Done,
            Word(_) => Failed,
            Two("seq", first, second) => match first.read(step) {
                Done => (**second).clone(),
                Failed => Failed,
                rest => Two("seq", rest.into(), second.clone()),
            },
            Two(name, one, other) => match (*name, one.read(step), other.read(step)) {
                ("either", Done, _) | ("either", _, Done) | ("both", Done, Done) => Done,
                ("both", Failed, _) | ("both", _, Failed) | ("either", Failed, Failed) => Failed,
                (_, one, other) => two(name, one, other),
            },
            Neg(inner) => match inner.read(step) {
                Done => Failed,
                Failed => Done,
                rest => Neg(rest.into()),
            },
            Within(1, inner) => inner.read(step),
            Within(steps, inner) => {
                two("either", (**inner).clone(), two("seq", Word("any"), Within(steps - 1, inner.clone()))).read(step)
            }
            If(test, then, otherwise) => if step.contains(test) { then } else { otherwise }.read(step),
        }
    }
}

fn letters() -> Vec<Letter> {
    let subsets = ["x", "y", "p", "q", "r"].into_iter().powerset();
    let letter = |(mut letter, action): (Letter, &'static str)| {
        letter.extend((letter.contains(&"q") || letter.contains(&"r")).then_some("d"));
        letter.push(action);
        letter
    };
    subsets.cartesian_product(["a", "b", "c"]).map(letter).collect()
}

fn monitored(text: &str, clingo_style: bool) -> GroundProgram {
    let (mut sources, budget) = (Sources::default(), Budget::unlimited());
    let (files, request) =
        ([sources.push(Source::from_text("test", text))], Request { step: true, ..Request::default() });
    let ground = if clingo_style { asp::ground } else { prolog::ground };
    let mut program = ground(&mut sources, &files, &request, &budget).unwrap().program;
    add_monitors(&mut program, &budget).unwrap();
    program
}

fn states(program: &GroundProgram) -> usize {
    program.process.fluents.get(3).map_or(1, |memory| memory.instances.len())
}

/// Whether the rules raise the violation in a step, and the memory after it.
fn run(program: &GroundProgram, memory: usize, letter: &Letter) -> (bool, usize) {
    let process = &program.process;
    let mut holds = vec![false; program.names.len()];
    for &action in process.actions.iter().chain(&process.action_fluents) {
        holds[action.index()] = letter.contains(&program.show(action).as_str());
    }
    for fluent in process.fluents.iter().take(3).map(|fluent| fluent.instances[0]) {
        holds[fluent.now.index()] = letter.contains(&program.terms.show(fluent.name).as_str());
    }
    let memories = process.fluents.get(3).map_or(&[][..], |fluent| &fluent.instances);
    memories.get(memory).into_iter().for_each(|instance| holds[instance.now.index()] = true);
    // The rules have no cycle, so this settles.
    let mut model = holds.clone();
    loop {
        let mut next = holds.clone();
        let fired =
            program.rules.iter().filter(|rule| rule.body_holds(|one| model[one.atom().index()] == one.is_positive()));
        fired.for_each(|rule| next[rule.head[0].index()] = true);
        if std::mem::replace(&mut model, next) == model {
            break;
        }
    }
    let next = memories.iter().positions(|instance| model[instance.next.index()]).at_most_one().ok().unwrap();
    assert_eq!(next.is_some(), !memories.is_empty());
    (model[process.norms[0].violation.index()], next.unwrap_or(0))
}

#[test]
fn monitors_raise_the_violations_of_the_definition() {
    let (letters, mut with_memory, mut violations) = (letters(), 0, 0);
    for (seed, mut random) in cases(150) {
        let conditions = [
            ("", None),
            (" :- q(0)", Some(("q", true))),
            (" :- not d", Some(("d", false))),
            (" :- b", Some(("b", true))),
        ];
        let clause =
            |_| (random.random_bool(0.5), Action::random(&mut random, 3), *conditions.choose(&mut random).unwrap());
        let clauses: Vec<_> = (0..1 + seed % 2).map(clause).collect();
        let text = |(obliged, action, (body, _)): &(bool, Action, (&str, _))| {
            format!("{}(n, {}){body}.", if *obliged { "obliged" } else { "forbidden" }, action.text())
        };
        let text = clauses.iter().map(text).join(" ");
        let program = monitored(&format!("{PROCESS} {text}"), seed % 3 == 0);
        with_memory += usize::from(states(&program) > 2);

        let (mut open, mut memory) = (Vec::new(), 0);
        for letter in (0..60).map(|_| letters.choose(&mut random).unwrap()) {
            let started = clauses
                .iter()
                .filter(|(.., (_, test))| test.is_none_or(|(atom, value)| letter.contains(&atom) == value));
            open.extend(started.map(
                |(obliged, action, _)| if *obliged { Action::Neg(action.clone().into()) } else { action.clone() },
            ));
            open = open.iter().map(|instance| instance.read(letter)).collect();
            let expected = open.iter().any(|instance| matches!(instance, Action::Done));
            open.retain(|instance| !matches!(instance, Action::Done | Action::Failed));
            let raised;
            (raised, memory) = run(&program, memory, letter);
            assert_eq!(raised, expected, "seed {seed}: {text}");
            violations += usize::from(raised);
        }
    }
    assert!(with_memory > 40 && violations > 1000, "{with_memory} monitors with memory, {violations} violations");
}

#[test]
fn no_two_states_of_a_monitor_are_equivalent() {
    let letters = letters();
    for (seed, mut random) in cases(40) {
        let text = format!("{PROCESS} forbidden(n, {}).", Action::random(&mut random, 3).text());
        let program = monitored(&text, false);
        let steps = |state| letters.iter().map(|letter| run(&program, state, letter)).collect_vec();
        let steps = (0..states(&program)).map(steps).collect_vec();
        let mut classes = vec![0; steps.len()];
        for _ in 0..steps.len() {
            let behaviour =
                |row: &Vec<(bool, usize)>| row.iter().map(|&(raised, next)| (raised, classes[next])).collect_vec();
            let behaviours = steps.iter().map(behaviour).collect_vec();
            classes = behaviours.iter().map(|one| behaviours.iter().position(|other| one == other).unwrap()).collect();
        }
        assert!(classes.iter().all_unique(), "seed {seed}: {text}");
    }
}

#[test]
fn monitors_have_the_sizes_that_their_norms_need() {
    for (norm, expected) in [
        ("forbidden(n, both(x, y)).", 1),
        ("forbidden(n, seq(a, seq(a, a))).", 3),
        ("forbidden(n, seq(both(a, b), c)).", 1),
        ("forbidden(n, seq(either(a, either(b, c)), x)).", 2),
        ("obliged(n, within(2000, a)).", 2000),
        ("obliged(n, within(6, a)) :- p(0).", 32),
        ("obliged(n, seq(b, a)) :- b.", 2),
    ] {
        assert_eq!(states(&monitored(&format!("{PROCESS} {norm}"), false)), expected, "{norm}");
    }
}

/// The same action with the operands of `either` and `both` swapped at random.
fn commuted(action: &Action, random: &mut Random) -> Action {
    let is_swapped = random.random_bool(0.5);
    let mut part = |part: &Action| Box::new(commuted(part, random));
    match action {
        Action::Two(name, one, other) if *name != "seq" && is_swapped => Action::Two(name, part(other), part(one)),
        Action::Two(name, one, other) => Action::Two(name, part(one), part(other)),
        Action::Neg(inner) => Action::Neg(part(inner)),
        Action::Within(steps, inner) => Action::Within(*steps, part(inner)),
        Action::If(test, then, otherwise) => Action::If(test, part(then), part(otherwise)),
        word => word.clone(),
    }
}

/// What the monitor does in each state under each letter.
fn table(program: &GroundProgram, letters: &[Letter]) -> Vec<Vec<(bool, usize)>> {
    (0..states(program)).map(|state| letters.iter().map(|letter| run(program, state, letter)).collect()).collect()
}

#[test]
fn the_order_of_the_text_changes_no_number_and_no_fingerprint() {
    let (letters, mut renumbered, mut by_fingerprint) = (letters(), 0, FxHashMap::default());
    for (seed, mut random) in cases(80) {
        let conditions = ["", " :- q(0)", " :- not d", " :- p(0), x"];
        let clause = |_| (Action::random(&mut random, 2), *conditions.choose(&mut random).unwrap());
        let clauses = (0..2 + seed % 2).map(clause).collect_vec();
        let [one, other] = [false, seed % 2 == 0].map(|clingo_style| {
            let mut lines = PROCESS.split_inclusive('.').map(String::from).collect_vec();
            for (action, body) in &clauses {
                lines.push(format!("forbidden(n, {}){body}.", commuted(action, &mut random).text()));
            }
            lines.shuffle(&mut random);
            monitored(&lines.join(" "), clingo_style)
        });
        let behaviour = table(&one, &letters);
        assert_eq!(behaviour, table(&other, &letters), "seed {seed}");
        let (Some(one), Some(other)) = (one.process.monitors.first(), other.process.monitors.first()) else { continue };
        assert_eq!((one.fingerprint, one.depends_on_order), (other.fingerprint, other.depends_on_order), "seed {seed}");
        assert!(one.depends_on_order || one.canonical_numbers.is_sorted(), "seed {seed}");
        assert_eq!(by_fingerprint.entry(one.fingerprint).or_insert(behaviour.clone()), &behaviour, "seed {seed}");
        renumbered += usize::from(one.canonical_numbers != other.canonical_numbers);
    }
    assert!(renumbered > 5, "only {renumbered} monitors were found in another order");
}

#[test]
fn a_fingerprint_ignores_actions_that_the_norm_does_not_mention() {
    let fingerprint = |more: &str| {
        let text = format!("{PROCESS} {more} forbidden(n, seq(a, a)). forbidden(n, seq(b, either(x, b))).");
        monitored(&text, false).process.monitors[0].fingerprint
    };
    assert_eq!(fingerprint(""), fingerprint("action(aa). action(z). action_fluent(w)."));
    assert_ne!(fingerprint(""), fingerprint("forbidden(n, seq(a, y))."));
}
