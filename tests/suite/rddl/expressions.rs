//! Expressions against their definitions.

use std::collections::BTreeMap;

use itertools::iproduct;
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

use super::{run, task, value};
use crate::support::assert_close;

#[test]
fn operators_bind_and_functions_round_as_in_pyrddlgym() {
    for (expression, expected) in [
        ("10 - 3 - 2", 5.0),
        ("12 / 2 * 3 / 9", 2.0),
        ("-2 * -3 + +1", 7.0),
        ("1 + sum_{?x : o} 1 + 1", 7.0),
        ("1 + if (true) then 1 else 1 + 5", 2.0),
        ("~true * 3 + 1", 1.0),
        ("~false + 1 >= 2", 1.0),
        ("sum_{?x : o, ?y : o} ~ ?x == ?y", 6.0),
        ("true | false & false", 1.0),
        ("false => false => false", 0.0),
        ("false <=> false => true", 0.0),
        ("~exists_{?x : o} false | true", 0.0),
        ("sum_{?x : o} sum_{?x : colour} ?x ~= @red", 6.0),
        ("round[2.5] + round[3.5] + floor[-0.5] + ceil[0.1]", 6.0),
        ("div[-7, 2] * 10 + mod[-7, 2] + fmod[1.25, 0.5]", -38.75),
        ("pow[2, -1] + log[8, 2] + hypot[3, 4] + ln[exp[.5]] + sgn[-3] + 1e1", 18.0),
        ("avg_{?c : colour} 3 * (?c == @blue)", 1.0),
        ("(argmax_{?c : colour} ?c ~= @red) == @green", 1.0),
        ("(argmin_{?x : o} 0) == o1", 1.0),
        ("Binomial(4, 0.5) == 2", 0.375),
        ("Binomial(200, 0.123)", 24.6),
        ("Discrete(colour, @blue : 0.25, @red : otherwise) == @red", 0.75),
        ("UnnormDiscrete(colour, @red : 1, @green : 3, @blue : 4) == @green", 0.375),
    ] {
        let text = task(3, &["go : action-fluent, bool = false"], &format!("reward = {expression};"), "");
        let got = value(&text, "", "");
        assert!((got - expected).abs() < 1e-6, "{expression} is {got}");
    }
}

/// The action fluents, which are all that the random expressions read.
#[derive(Clone, Copy)]
struct Inputs {
    on: [bool; 3],
    paint: usize,
    level: i32,
}

const COLOURS: [&str; 3] = ["@red", "@green", "@blue"];

/// Values with their probabilities. Every value is a small multiple of a power of 2, so floats are exact.
type Distribution = Vec<(f64, f64)>;

/// An expression as text, and its meaning under some inputs and an object for `?x`.
struct Expression {
    text: String,
    meaning: Box<dyn Fn(Inputs, usize) -> Distribution>,
}

fn certain(text: impl Into<String>, value: impl Fn(Inputs, usize) -> f64 + 'static) -> Expression {
    Expression { text: text.into(), meaning: Box::new(move |inputs, x| vec![(value(inputs, x), 1.0)]) }
}

/// Draws the second given the first, and merges equal values.
fn bind(first: Distribution, second: impl Fn(f64) -> Distribution) -> Distribution {
    let mut merged = BTreeMap::new();
    for (value, chance) in first {
        second(value).iter().for_each(|(it, more)| *merged.entry((it + 0.0).to_bits()).or_insert(0.0) += chance * more);
    }
    merged.into_iter().map(|(bits, chance)| (f64::from_bits(bits), chance)).collect()
}

fn combine(first: Distribution, second: &Distribution, function: fn(f64, f64) -> f64) -> Distribution {
    bind(first, |x| second.iter().map(|&(y, chance)| (function(x, y), chance)).collect())
}

type Operation = (&'static str, fn(f64, f64) -> f64);

struct Generator(Xoshiro256PlusPlus);

impl Generator {
    fn one_of<T: Copy>(&mut self, all: &[T]) -> T {
        all[self.0.random_range(0..all.len())]
    }

    fn operation(&mut self, operations: &[Operation], [left, right]: [Expression; 2]) -> Expression {
        let (pattern, function) = self.one_of(operations);
        let text = format!("({})", pattern.replace('A', &left.text).replace('Z', &right.text));
        let meaning = move |inputs, x| combine((left.meaning)(inputs, x), &(right.meaning)(inputs, x), function);
        Expression { text, meaning: Box::new(meaning) }
    }

    fn aggregation(&mut self, operations: &[Operation], body: Expression) -> Expression {
        let (name, function) = self.one_of(operations);
        let text = format!("[{name}_{{?x : o}} {}]", body.text);
        let meaning = move |inputs, _| {
            let each = (0..3).map(|x| (body.meaning)(inputs, x));
            each.reduce(|so_far, next| combine(so_far, &next, function)).unwrap()
        };
        Expression { text, meaning: Box::new(meaning) }
    }

    fn conditional(&mut self, depth: u32, [then, otherwise]: [Expression; 2]) -> Expression {
        let (test, text) = match self.boolean(depth) {
            _ if self.0.random_bool(0.3) => (
                certain("", |inputs, _| f64::from(inputs.paint == 1)),
                format!("switch (paint) {{ case @green : {}, default : {} }}", then.text, otherwise.text),
            ),
            test => {
                let text = format!("[if ({}) then {} else {}]", test.text, then.text, otherwise.text);
                (test, text)
            }
        };
        let meaning = move |inputs, x| {
            bind((test.meaning)(inputs, x), |holds| (if holds == 1.0 { &then } else { &otherwise }.meaning)(inputs, x))
        };
        Expression { text, meaning: Box::new(meaning) }
    }

    fn boolean(&mut self, depth: u32) -> Expression {
        let (index, below) = (self.0.random_range(0..3), depth.saturating_sub(1));
        match self.0.random_range(0..if depth == 0 { 3 } else { 12 }) {
            0 => certain("on(?x)", |inputs, x| inputs.on[x].into()),
            1 => certain(format!("~on(o{})", index + 1), move |inputs, _| (!inputs.on[index]).into()),
            2 => certain(format!("(paint == {})", COLOURS[index]), move |inputs, _| (inputs.paint == index).into()),
            3 | 4 => {
                let operands = [self.boolean(below), self.boolean(below)];
                let connectives: [Operation; 4] = [
                    ("A ^ Z", f64::min),
                    ("A | Z", f64::max),
                    ("A => Z", |a, z| (a <= z).into()),
                    ("A <=> Z", |a, z| (a == z).into()),
                ];
                self.operation(&connectives, operands)
            }
            5..=7 => {
                let operands = [self.number(below), self.number(below)];
                let comparisons: [Operation; 6] = [
                    ("A < Z", |a, z| (a < z).into()),
                    ("A <= Z", |a, z| (a <= z).into()),
                    ("A > Z", |a, z| (a > z).into()),
                    ("A >= Z", |a, z| (a >= z).into()),
                    ("A == Z", |a, z| (a == z).into()),
                    ("A ~= Z", |a, z| (a != z).into()),
                ];
                self.operation(&comparisons, operands)
            }
            8 => {
                let body = self.boolean(below);
                self.aggregation(&[("exists", f64::max), ("forall", f64::min)], body)
            }
            9 => {
                let branches = [self.boolean(below), self.boolean(below)];
                self.conditional(below, branches)
            }
            _ => {
                let Expression { text, meaning } = self.number(below);
                let draw = |value: f64| {
                    let chance = ((value.abs() + 1.0) / 4.0).min(1.0);
                    vec![(0.0, 1.0 - chance), (1.0, chance)]
                };
                let text = format!("Bernoulli(min[(abs[{text}] + 1) / 4, 1])");
                Expression { text, meaning: Box::new(move |inputs, x| bind(meaning(inputs, x), draw)) }
            }
        }
    }

    fn number(&mut self, depth: u32) -> Expression {
        let (constant, below) = (self.one_of(&[-1.0, 0.0, 0.5, 1.0, 2.0]), depth.saturating_sub(1));
        match self.0.random_range(0..if depth == 0 { 3 } else { 10 }) {
            0 => certain(format!("({constant})"), move |_, _| constant),
            1 => certain("level", |inputs, _| inputs.level.into()),
            2 | 3 => self.boolean(depth),
            4..=6 => {
                let operands = [self.number(below), self.number(below)];
                let operations: [Operation; 5] = [
                    ("A + Z", |a, z| a + z),
                    ("A - Z", |a, z| a - z),
                    ("A * Z", |a, z| a * z),
                    ("(A + Z) / -2", |a, z| (a + z) / -2.0),
                    ("max[A, Z]", f64::max),
                ];
                self.operation(&operations, operands)
            }
            7 | 8 => {
                let body = self.number(below);
                let sum: Operation = ("sum", |a, z| a + z);
                self.aggregation(&[sum, sum, ("prod", |a, z| a * z), ("min", f64::min)], body)
            }
            _ => {
                let branches = [self.number(below), self.number(below)];
                self.conditional(below, branches)
            }
        }
    }
}

/// Each joint action with its atoms. `on` is false, `paint` red and `level` 0 by default.
fn joint_actions() -> impl Iterator<Item = (Inputs, Vec<String>)> {
    iproduct!(0..8, 0..3, -1..=1).map(|(bits, paint, level)| {
        let on = [0, 1, 2].map(|bit| bits >> bit & 1 == 1);
        let mut atoms = Vec::from_iter((level != 0).then(|| format!("level({level})")));
        atoms.extend((0..3).filter(|&x| on[x]).map(|x| format!("on(o{})", x + 1)));
        atoms.extend((paint != 0).then(|| format!("paint({})", &COLOURS[paint][1..])));
        (Inputs { on, paint, level }, atoms)
    })
}

#[test]
fn random_expressions_have_the_distributions_that_they_define() {
    let pvariables = [
        "on(o) : action-fluent, bool = false",
        "paint : action-fluent, colour = @red",
        "level : action-fluent, int = 0",
        "out : state-fluent, bool = false",
    ];
    let scale: u64 = std::env::var("CREDAL_CASES").map_or(1, |scale| scale.parse().unwrap());
    for seed in 0..60 * scale {
        let mut generator = Generator(Xoshiro256PlusPlus::seed_from_u64(seed));
        let (next, reward, most) = (generator.boolean(4), generator.number(3), generator.one_of(&[1, 2, 5, 5]));
        let sections = format!(
            "cpfs {{ out' = exists_{{?x : o}} ?x == o1 ^ {}; }}; reward = sum_{{?x : o}} (?x == o1) * {};
            action-preconditions {{ level >= -1; 2 > level; }};",
            next.text, reward.text
        );
        let text = task(3, &pvariables, &sections, &format!("max-nondef-actions = {most};"));
        let shown = run(&text, "transitions --state '' --json").json();
        let available = shown["transitions"].as_array().unwrap().iter().filter(|row| row["available"] == true);
        let mut rows: BTreeMap<String, _> = available.map(|row| (row["action"].to_string(), &row["masses"])).collect();
        for (inputs, atoms) in joint_actions().filter(|(_, atoms)| atoms.len() <= most) {
            let masses = rows.remove(&serde_json::to_string(&atoms).unwrap()).expect(&text).as_array().unwrap();
            let mean = |of: &dyn Fn(&serde_json::Value) -> f64| -> f64 {
                masses.iter().map(|mass| mass["lower"].as_f64().unwrap() * of(&mass["outcomes"][0])).sum()
            };
            let got =
                [mean(&|it| it["next"].as_array().unwrap().len() as f64), mean(&|it| it["reward"].as_f64().unwrap())];
            for (got, expression) in got.into_iter().zip([&next, &reward]) {
                let want: f64 = (expression.meaning)(inputs, 0).iter().map(|(value, chance)| value * chance).sum();
                assert!((got - want).abs() < 1e-9 * (1.0 + want.abs()), "{got}, not {want}, under {atoms:?} in {text}");
            }
            assert_close(mean(&|_| 1.0), 1.0, 1e-9);
        }
        assert!(rows.is_empty(), "{:?} are available in {text}", rows.keys());
    }
}
