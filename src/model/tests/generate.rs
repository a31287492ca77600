//! Seeded random processes, built as ground programs.

use rand::RngExt;
use rand::seq::IndexedRandom;

use crate::base::source::{SourceId, Span};
use crate::base::term::{Number, Rational};
use crate::ground::process::{Fluent, FluentKind, Instance, Utility};
use crate::ground::program::{AtomId, GroundProgram, Literal, Rule, WeightBody};
use crate::testing::{Random, add_choice};

const NOWHERE: Span = Span { source: SourceId(0), start: 0, end: 0 };

struct Generator<'a> {
    program: GroundProgram,
    random: &'a mut Random,
    /// The atoms that a new rule may read.
    readable: Vec<AtomId>,
    /// The choices that may still be added.
    choices: usize,
    intervals: bool,
}

/// A process with hidden atoms, shared and private choices, and some of: intervals, guesses, loops, weight rules,
/// constraints, multi-valued fluents, action fluents and terminal states. It also gives atoms to watch.
/// A `wide` one has many fluents, and rules that read them all.
pub fn process(random: &mut Random, wide: bool) -> (GroundProgram, Vec<AtomId>) {
    let (intervals, guesses, constraints) = (random.random_bool(0.4), random.random_bool(0.4), random.random_bool(0.4));
    let mut it = Generator { program: GroundProgram::default(), random, readable: Vec::new(), choices: 5, intervals };
    for fluent in 0..if wide { 12 } else { it.random.random_range(1..=3) } {
        let values = if !wide && it.random.random_bool(0.35) { it.random.random_range(2..=4) } else { 1 };
        it.add_fluent(fluent, values);
    }
    if it.random.random_bool(0.25) {
        let terminal = it.atom("terminal_state".into());
        it.program.process.terminal = Some(terminal);
        let body = it.body(2);
        it.program.rules.push(Rule::new([terminal], body, None));
    }
    it.add_actions();
    let watched = it.add_hidden(guesses, wide);
    for fluent in it.program.process.fluents.clone() {
        it.add_next(&fluent, guesses);
    }
    for _ in 0..if constraints { it.random.random_range(1..=2) } else { 0 } {
        let body = it.body(3);
        it.program.rules.push(Rule::new([], body, None));
    }
    for _ in 0..4 {
        let (atom, amount) = (it.literal().atom(), Number::Integer(it.random.random_range(-4..=4)));
        it.program.process.utilities.push(Utility { atom, amount });
    }
    (it.program, watched)
}

impl Generator<'_> {
    fn atom(&mut self, name: String) -> AtomId {
        let name = self.program.terms.compound(&name, &[]);
        self.program.atom(name)
    }

    fn add_fluent(&mut self, fluent: usize, values: usize) {
        let instance = |value| {
            let [now, next, initially] =
                ["now", "next", "first"].map(|time| self.atom(format!("f{fluent}_{value}_{time}")));
            self.readable.push(now);
            Instance { name: self.program.terms.compound(&format!("f{fluent}_{value}"), &[]), now, next, initially }
        };
        let (instances, kind) = ((0..values).map(instance).collect(), [FluentKind::Multivalued, FluentKind::Boolean]);
        self.program.process.fluents.push(Fluent { instances, kind: kind[usize::from(values == 1)], origin: NOWHERE });
    }

    /// Action fluents sort among the actions.
    fn add_actions(&mut self) {
        let (actions, fluents) = (self.random.random_range(0..=3), self.random.random_range(0..=4) / 2);
        self.program.process.actions = (0..actions).map(|at| self.atom(format!("a{}", 2 * at))).collect();
        self.program.process.action_fluents = (0..fluents).map(|at| self.atom(format!("a{}", 2 * at + 1))).collect();
        self.readable.extend(self.program.process.actions.iter().chain(&self.program.process.action_fluents));
    }

    fn literal(&mut self) -> Literal {
        Literal::new(*self.readable.choose(self.random).unwrap(), self.random.random_bool(0.7))
    }

    fn body(&mut self, most: usize) -> Vec<Literal> {
        (0..self.random.random_range(1..=most)).map(|_| self.literal()).collect()
    }

    /// The alternatives of a new choice, while any may be added.
    fn choice(&mut self) -> Vec<AtomId> {
        if self.choices == 0 || self.random.random_bool(0.5) {
            return Vec::new();
        }
        self.choices -= 1;
        let label = |_| {
            let low = self.random.random_range(0..=3);
            let width =
                if self.intervals && self.random.random_bool(0.5) { self.random.random_range(1..=4) } else { 0 };
            [low, low + width].map(|tenths| Rational::new(tenths.into(), 10.into()))
        };
        let labels: Vec<_> = (0..1 + usize::from(self.choices.is_multiple_of(2))).map(label).collect();
        add_choice(&mut self.program, &labels, false)
    }

    fn add_rules(&mut self, head: AtomId) {
        for _ in 0..self.random.random_range(1..=2) {
            let (mut body, alternatives) = (self.body(2), self.choice());
            body.extend(alternatives.first().map(|&atom| Literal::from(atom)));
            self.readable.extend(alternatives.into_iter().skip(usize::from(self.random.random_bool(0.7))));
            self.program.rules.push(Rule::new([head], body, None));
        }
    }

    fn add_sum(&mut self, head: AtomId, body: Vec<Literal>) {
        let weights: Vec<i64> = body.iter().map(|_| self.random.random_range(1..=2)).collect();
        let bound = self.random.random_range(1..=weights.iter().sum());
        let weight_body = Some(Box::new(WeightBody { bound, weights }));
        self.program.rules.push(Rule { weight_body, ..Rule::new([head], body, None) });
    }

    fn add_hidden(&mut self, guesses: bool, wide: bool) -> Vec<AtomId> {
        let hidden: Vec<AtomId> = (0..self.random.random_range(2..=5)).map(|at| self.atom(format!("h{at}"))).collect();
        let roots = self.readable.clone();
        for (position, &head) in hidden.iter().enumerate() {
            let all: Vec<Literal> =
                roots.iter().map(|&atom| Literal::new(atom, self.random.random_bool(0.9))).collect();
            let (other, body) = (*hidden.choose(self.random).unwrap(), self.body(3));
            match self.random.random_range(0..10) {
                0..3 if wide => self.add_sum(head, all),
                3 if wide => _ = self.program.rules.push(Rule::new([head], all[..12].to_vec(), None)),
                4 if wide => {
                    all.chunks(2).for_each(|pair| _ = self.program.rules.push(Rule::new([head], pair.to_vec(), None)))
                }
                0 => self.add_sum(head, body),
                5 if guesses => _ = self.program.rules.push(Rule { is_choice: true, ..Rule::new([head], body, None) }),
                6 if guesses && other != head => {
                    let is_choice = position % 2 == 0;
                    self.program.rules.push(Rule { is_choice, ..Rule::new([head, other], body, None) });
                }
                7 | 8 if position > 0 => {
                    let is_positive = !guesses || self.random.random_bool(0.3);
                    self.add_rules(head);
                    for [head, read] in [[head, hidden[position - 1]], [hidden[position - 1], head]] {
                        let guard = Literal::from(*roots.choose(self.random).unwrap());
                        self.program.rules.push(Rule::new([head], [Literal::new(read, is_positive), guard], None));
                    }
                }
                _ => self.add_rules(head),
            }
            self.readable.extend([head; 2]);
        }
        vec![hidden[hidden.len() - 1], self.literal().atom()]
    }

    /// A multi-valued fluent takes the first value whose condition holds, but for a rare fault.
    fn add_next(&mut self, fluent: &Fluent, guesses: bool) {
        let next: Vec<AtomId> = fluent.instances.iter().map(|instance| instance.next).collect();
        for (value, &head) in next.iter().enumerate() {
            if next.len() == 1 {
                self.add_rules(head);
                continue;
            }
            let mut body: Vec<Literal> = next[..value].iter().map(|&earlier| Literal::new(earlier, false)).collect();
            if self.random.random_bool(0.03) {
                body.pop();
            }
            if value + 1 < next.len() {
                let condition = self.program.auxiliary_atom();
                self.add_rules(condition);
                body.push(condition.into());
            }
            let is_choice = guesses && value == 0 && self.random.random_bool(0.3);
            self.program.rules.push(Rule { is_choice, ..Rule::new([head], body, None) });
        }
        self.readable.extend(next);
    }
}
