//! Monitors against the definition: instances that are read one by one, on random traces.

use std::cell::{Cell, RefCell};

use itertools::Itertools;
use proptest::prelude::*;
use proptest::sample::select;
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus as Random;
use rustc_hash::FxHashMap;

use super::add_monitors;
use crate::base::budget::Budget;
use crate::base::id::Id;
use crate::base::property::config;
use crate::base::source::{Source, Sources};
use crate::ground::program::GroundProgram;
use crate::ground::request::Request;
use crate::ground::{asp, prolog};

const PROCESS: &str = "action(a). action(b). action(c). action_fluent(x). action_fluent(y).
    state_fluent(p). state_fluent(q). state_fluent(r). d :- r(0). d :- q(0).";

/// The atoms that hold in a step.
type Letter = Vec<&'static str>;

#[derive(Clone, Debug)]
enum Action {
    Done,
    Failed,
    Word(&'static str),
    Two(&'static str, Box<Action>, Box<Action>),
    Neg(Box<Action>),
    Within(u32, Box<Action>),
    If(&'static str, Box<Action>, Box<Action>),
}

/// Complex actions that nest at most so deep. They shrink towards words.
fn actions(depth: u32) -> BoxedStrategy<Action> {
    let word = select(&["a", "b", "c", "x", "y", "any", "a", "x", "fail"]).prop_map(Action::Word);
    if depth == 0 {
        return word.boxed();
    }
    let part = actions(depth - 1).prop_map(Box::new);
    let operator = select(&["seq", "seq", "seq", "either", "both"]);
    prop_oneof![
        1 => word,
        5 => (operator, part.clone(), part.clone()).prop_map(|(name, one, other)| Action::Two(name, one, other)),
        1 => part.clone().prop_map(Action::Neg),
        1 => (1..4u32, part.clone()).prop_map(|(steps, inner)| Action::Within(steps, inner)),
        1 => (select(&["p", "d"]), part.clone(), part).prop_map(|(test, then, other)| Action::If(test, then, other)),
    ]
    .boxed()
}

/// `forbidden(n, Action)` or `obliged(n, Action)`, under a condition.
#[derive(Clone, Debug)]
struct Clause {
    is_obliged: bool,
    action: Action,
    /// The body, and the value that it needs of each atom.
    condition: (&'static str, &'static [(&'static str, bool)]),
}

fn clauses(depth: u32, count: std::ops::RangeInclusive<usize>) -> impl Strategy<Value = Vec<Clause>> {
    const CONDITIONS: &[(&str, &[(&str, bool)])] = &[
        ("", &[]),
        (" :- q(0)", &[("q", true)]),
        (" :- not d", &[("d", false)]),
        (" :- b", &[("b", true)]),
        (" :- p(0), x", &[("p", true), ("x", true)]),
    ];
    let clause = (any::<bool>(), actions(depth), select(CONDITIONS));
    prop::collection::vec(
        clause.prop_map(|(is_obliged, action, condition)| Clause { is_obliged, action, condition }),
        count,
    )
}

impl Clause {
    fn text(&self) -> String {
        format!(
            "{}(n, {}){}.",
            if self.is_obliged { "obliged" } else { "forbidden" },
            self.action.text(),
            self.condition.0
        )
    }

    /// The instance that it starts in a step, if any.
    fn instance(&self, letter: &Letter) -> Option<Action> {
        let starts = self.condition.1.iter().all(|(atom, value)| letter.contains(atom) == *value);
        starts.then(|| if self.is_obliged { Action::Neg(self.action.clone().into()) } else { self.action.clone() })
    }
}

impl Action {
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
    let (with_memory, violations) = (Cell::new(0), Cell::new(0));
    let traces = prop::collection::vec(select(letters()), 1..100);
    proptest!(config(150), |(clauses in clauses(3, 1..=2), clingo_style: bool, trace in traces)| {
        let program = monitored(&format!("{PROCESS} {}", clauses.iter().map(Clause::text).join(" ")), clingo_style);
        with_memory.update(|count| count + usize::from(states(&program) > 2));
        let (mut open, mut memory) = (Vec::new(), 0);
        for letter in &trace {
            open.extend(clauses.iter().filter_map(|clause| clause.instance(letter)));
            open = open.iter().map(|instance| instance.read(letter)).collect();
            let expected = open.iter().any(|instance| matches!(instance, Action::Done));
            open.retain(|instance| !matches!(instance, Action::Done | Action::Failed));
            let raised;
            (raised, memory) = run(&program, memory, letter);
            prop_assert_eq!(raised, expected);
            violations.update(|count| count + usize::from(raised));
        }
    });
    assert!(
        with_memory.get() > 40 && violations.get() > 1000,
        "{with_memory:?} with memory, {violations:?} violations"
    );
}

#[test]
fn no_two_states_of_a_monitor_are_equivalent() {
    let letters = letters();
    proptest!(config(40), |(action in actions(3))| {
        let steps = table(&monitored(&format!("{PROCESS} forbidden(n, {}).", action.text()), false), &letters);
        let mut classes = vec![0; steps.len()];
        for _ in 0..steps.len() {
            let behaviour =
                |row: &Vec<(bool, usize)>| row.iter().map(|&(raised, next)| (raised, classes[next])).collect_vec();
            let behaviours = steps.iter().map(behaviour).collect_vec();
            classes = behaviours.iter().map(|one| behaviours.iter().position(|other| one == other).unwrap()).collect();
        }
        prop_assert!(classes.iter().all_unique());
    });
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
    let (letters, renumbered, by_fingerprint) = (letters(), Cell::new(0), RefCell::new(FxHashMap::default()));
    proptest!(config(80), |(clauses in clauses(2, 2..=3), clingo_style: bool, order: u64)| {
        let mut random = Random::seed_from_u64(order);
        let [one, other] = [false, clingo_style].map(|clingo_style| {
            let mut lines = PROCESS.split_inclusive('.').map(String::from).collect_vec();
            for clause in &clauses {
                lines.push(Clause { action: commuted(&clause.action, &mut random), ..clause.clone() }.text());
            }
            lines.shuffle(&mut random);
            monitored(&lines.join(" "), clingo_style)
        });
        let behaviour = table(&one, &letters);
        prop_assert_eq!(&behaviour, &table(&other, &letters));
        if let (Some(one), Some(other)) = (one.process.monitors.first(), other.process.monitors.first()) {
            prop_assert_eq!((one.fingerprint, one.depends_on_order), (other.fingerprint, other.depends_on_order));
            prop_assert!(one.depends_on_order || one.canonical_numbers.is_sorted());
            let earlier = by_fingerprint.borrow_mut().insert(one.fingerprint, behaviour.clone());
            prop_assert!(earlier.is_none_or(|earlier| earlier == behaviour), "two monitors have one fingerprint");
            renumbered.update(|count| count + usize::from(one.canonical_numbers != other.canonical_numbers));
        }
    });
    assert!(renumbered.get() > 5, "only {renumbered:?} monitors were found in another order");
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
