//! Small random ground programs and questions.

use itertools::Itertools;
use num_traits::One;
use rand::RngExt;
use rand::seq::IndexedRandom;

use super::Random;
use crate::base::formula::Formula;
use crate::base::source::{SourceId, Span};
use crate::base::term::Rational;
use crate::ground::program::{Alternative, AtomId, Choice, GroundProgram, Label, Literal, Rule, WeightBody};
use crate::ground::question::Question;

/// The largest sizes of a random program, and what it may contain.
#[derive(Clone, Copy, Debug)]
pub struct Knobs {
    /// Atoms that rules derive.
    pub atoms: usize,
    pub rules: usize,
    pub choices: usize,
    pub positive_loops: bool,
    pub negative_loops: bool,
    pub disjunction: bool,
    pub constraints: bool,
    pub choice_rules: bool,
    /// They are recursive where there are positive loops.
    pub weight_rules: bool,
    pub annotated_disjunctions: bool,
    pub intervals: bool,
    /// Labels 0 and 1, and intervals from 0 or to 1.
    pub extreme_labels: bool,
}

impl Knobs {
    pub const ALL: Knobs = Knobs {
        atoms: 6,
        rules: 9,
        choices: 4,
        positive_loops: true,
        negative_loops: true,
        disjunction: true,
        constraints: true,
        choice_rules: true,
        weight_rules: true,
        annotated_disjunctions: true,
        intervals: true,
        extreme_labels: true,
    };

    /// Every total choice has exactly one stable model.
    pub const STRATIFIED: Knobs =
        Knobs { negative_loops: false, disjunction: false, constraints: false, choice_rules: false, ..Knobs::ALL };

    pub fn random(random: &mut Random) -> Knobs {
        Knobs::ALL.some(random)
    }

    /// Turns each feature off at random, so that none hides the faults of another.
    pub fn some(self, random: &mut Random) -> Knobs {
        let mut on = |is_on: bool, chance| random.random_bool(chance) && is_on;
        Knobs {
            positive_loops: on(self.positive_loops, 0.6),
            negative_loops: on(self.negative_loops, 0.6),
            disjunction: on(self.disjunction, 0.4),
            constraints: on(self.constraints, 0.4),
            choice_rules: on(self.choice_rules, 0.4),
            weight_rules: on(self.weight_rules, 0.4),
            annotated_disjunctions: on(self.annotated_disjunctions, 0.5),
            intervals: on(self.intervals, 0.4),
            extreme_labels: on(self.extreme_labels, 0.3),
            ..self
        }
    }
}

/// A program whose derived atoms are `a0`, `a1` and so on, numbered from 0.
pub fn program(knobs: Knobs, random: &mut Random) -> GroundProgram {
    let mut program = GroundProgram::default();
    let mut named = |index| {
        let name = program.terms.compound(&format!("a{index}"), &[]);
        program.atom(name)
    };
    let derived = (0..random.random_range(knobs.atoms.div_ceil(2)..=knobs.atoms)).map(&mut named).collect_vec();
    let mut drawn = Vec::new();
    for _ in 0..random.random_range(knobs.choices / 2..=knobs.choices) {
        let (labels, exhaustive) = labels(knobs, random);
        drawn.extend(add_choice(&mut program, &labels, exhaustive));
    }
    let rules = Rules { knobs, stratum: random.random_range(2..=4), derived, drawn };
    for _ in 0..random.random_range(knobs.rules / 2..=knobs.rules) {
        for rule in rules.draw(random) {
            program.rules.push(rule);
        }
    }
    program
}

/// A program with a random set of features.
pub fn any_program(random: &mut Random) -> GroundProgram {
    program(Knobs::random(random), random)
}

/// Adds a choice with these lower and upper labels, and gives the atoms of its alternatives.
pub fn add_choice(program: &mut GroundProgram, labels: &[[Rational; 2]], exhaustive: bool) -> Vec<AtomId> {
    let alternative = |[low, high]: [Rational; 2]| {
        let head = program.terms.compound(&format!("c{}", program.names.len()), &[]);
        Alternative { atom: program.atom(head), label: program.labels.push(Label { low, high }), head }
    };
    let alternatives = labels.iter().cloned().map(alternative).collect();
    let choice = program.choices.push(Choice { alternatives, exhaustive, origin: Span::new(SourceId(0), 0..0) });
    program.choices[choice].alternatives.iter().map(|alternative| alternative.atom).collect()
}

/// Labels around one distribution, so that they allow at least that one.
fn labels(knobs: Knobs, random: &mut Random) -> (Vec<[Rational; 2]>, bool) {
    let heads = if knobs.annotated_disjunctions && random.random_bool(0.4) { random.random_range(2..=3) } else { 1 };
    let exhaustive = heads > 1 && random.random_bool(0.3);
    let extreme = knobs.extreme_labels && random.random_bool(0.4);
    let least = if extreme { 0 } else { 2 };
    let mut parts =
        (0..heads + usize::from(!exhaustive)).map(|_| random.random_range(least..=2 + 3 * least)).collect_vec();
    if parts.iter().all(|&part| part == 0) {
        parts[0] = 1;
    }
    let (whole, loose) = (parts.iter().sum::<i32>(), knobs.intervals && random.random_bool(0.5));
    let label = |&part: &i32| {
        let mut slack = || if loose { random.random_range(0..=1) } else { 0 };
        let ends = [(part - slack()).max(0), part + slack()];
        ends.map(|end| Rational::new(end.into(), whole.into()).min(Rational::one()))
    };
    (parts[..heads].iter().map(label).collect(), exhaustive)
}

struct Rules {
    knobs: Knobs,
    /// The number of atoms in a stratum, where there are positive loops and no negative ones.
    stratum: usize,
    derived: Vec<AtomId>,
    drawn: Vec<AtomId>,
}

impl Rules {
    /// One rule, or the two of an even loop, which chance alone seldom closes.
    fn draw(&self, random: &mut Random) -> Vec<Rule> {
        let Knobs { constraints, negative_loops, disjunction, choice_rules, .. } = self.knobs;
        let pair: Vec<AtomId> = self.derived.sample(random, 2).copied().collect();
        match random.random_range(0..12) {
            0 if constraints => vec![self.rule(&[], 2, random)],
            1 | 2 if disjunction => {
                let heads = if random.random_bool(0.2) { 3 } else { 2 };
                vec![self.rule(&self.derived.sample(random, heads).copied().collect_vec(), 0, random)]
            }
            3 if choice_rules => {
                vec![Rule { is_choice: true, ..self.rule(&pair[..random.random_range(1..=pair.len())], 0, random) }]
            }
            4 | 5 if negative_loops && pair.len() == 2 => {
                let mut half = |head: AtomId, other| {
                    let condition = self.literal(&[head], random).filter(|_| random.random_bool(0.5));
                    Rule::new([head], condition.into_iter().chain([Literal::new(other, false)]), None)
                };
                vec![half(pair[0], pair[1]), half(pair[1], pair[0])]
            }
            _ => vec![self.rule(&pair[..1], usize::from(random.random_bool(0.95)), random)],
        }
    }

    fn rule(&self, head: &[AtomId], shortest: usize, random: &mut Random) -> Rule {
        let weighted = self.knobs.weight_rules && random.random_bool(0.25);
        let length = if weighted { random.random_range(2..=4) } else { shortest + random.random_range(0..5) / 2 };
        let mut rule = Rule::new(head.iter().copied(), (0..length).filter_map(|_| self.literal(head, random)), None);
        if weighted {
            let weights = rule.body.iter().map(|_| random.random_range(1..=3)).collect_vec();
            let bound = random.random_range(0..=weights.iter().sum::<i64>() + 1);
            rule.weight_body = Some(Box::new(WeightBody { bound, weights }));
        }
        rule
    }

    /// A body literal that closes no loop of a kind that is off.
    fn literal(&self, head: &[AtomId], random: &mut Random) -> Option<Literal> {
        let positive = random.random_bool(0.7);
        let lowest = head.iter().map(|atom| atom.0 as usize).min();
        let readable = match (lowest, self.knobs.positive_loops, self.knobs.negative_loops) {
            (Some(head), true, false) => (head / self.stratum + usize::from(positive)) * self.stratum,
            (Some(head), false, negative_loops) if positive || !negative_loops => head,
            _ => usize::MAX,
        };
        let derived = &self.derived[..readable.min(self.derived.len())];
        let atoms = if derived.is_empty() || random.random_bool(0.45) { &self.drawn } else { derived };
        atoms.choose(random).map(|&atom| Literal::new(atom, positive))
    }
}

/// A few queries, most of them atoms, with evidence half of the time.
pub fn question(program: &GroundProgram, random: &mut Random) -> Question {
    let atoms = program.names.ids().collect_vec();
    let heads = program.rules.iter().flat_map(|rule| rule.head.iter().copied());
    let atoms = heads.chain(atoms).collect_vec();
    let queries = (0..random.random_range(1..=3)).map(|_| formula(&atoms, 2, random)).collect();
    Question { queries, evidence: if random.random() { formula(&atoms, 2, random) } else { Formula::TRUE } }
}

fn formula(atoms: &[AtomId], depth: u32, random: &mut Random) -> Formula<AtomId> {
    let kind = if depth == 0 { u32::MAX } else { random.random_range(0..12) };
    let mut part = || formula(atoms, depth - 1, random);
    match kind {
        0 | 1 => !part(),
        2 => Formula::And(vec![part(), part()]),
        3 => Formula::Or(vec![part(), part()]),
        4 => Formula::Iff(Box::new([part(), part()])),
        _ => Formula::Atom(*atoms.choose(random).expect("a program has atoms")),
    }
}

#[cfg(test)]
mod tests {
    use num_traits::Zero;

    use super::*;
    use crate::base::graph::{Csr, reachable};
    use crate::testing::{cases, oracle};

    /// The rules that lie on a loop of positive literals.
    fn recursive(program: &GroundProgram) -> Vec<&Rule> {
        let below = |rule: &Rule| rule.body.iter().filter(|l| l.is_positive()).map(|l| l.atom().0).collect_vec();
        let edges = program.rules.iter().flat_map(|rule| rule.head.iter().map(|a| a.0).cartesian_product(below(rule)));
        let graph = Csr::group(program.names.len(), edges);
        let loops = |rule: &&Rule| rule.head.iter().any(|atom| reachable(&graph, below(rule))[atom.0 as usize]);
        program.rules.iter().filter(loops).collect()
    }

    fn model_counts(program: &GroundProgram) -> Vec<usize> {
        oracle::total_choices(program).iter().map(|(drawn, _)| oracle::stable_models(program, drawn).len()).collect()
    }

    #[test]
    fn every_feature_is_common() {
        type Feature = (&'static str, Knobs, fn(&GroundProgram) -> bool);
        let loops = Knobs { negative_loops: true, ..Knobs::STRATIFIED };
        let features: [Feature; 11] = [
            ("even loops", loops, |p| model_counts(p).iter().any(|&count| count > 1)),
            ("odd loops", loops, |p| model_counts(p).contains(&0)),
            ("recursive disjunction", Knobs::ALL, |p| recursive(p).iter().any(|r| r.head.len() > 1 && !r.is_choice)),
            ("recursive weight rules", Knobs::ALL, |p| recursive(p).iter().any(|rule| rule.weight_body.is_some())),
            ("constraints", Knobs::ALL, |p| p.rules.iter().any(|rule| rule.head.is_empty())),
            ("choice rules", Knobs::ALL, |p| p.rules.iter().any(|rule| rule.is_choice)),
            ("exactly_one", Knobs::ALL, |p| p.choices.iter().any(|choice| choice.exhaustive)),
            ("intervals from 0", Knobs::ALL, |p| p.labels.iter().any(|l| l.low.is_zero() && !l.high.is_zero())),
            ("intervals to 1", Knobs::ALL, |p| p.labels.iter().any(|l| l.high.is_one() && !l.low.is_one())),
            ("label 0", Knobs::ALL, |p| p.labels.iter().any(|label| label.high.is_zero())),
            ("label 1", Knobs::ALL, |p| p.labels.iter().any(|label| label.low.is_one())),
        ];
        for (name, knobs, has) in features {
            let found = cases(100).map(|(_, mut random)| has(&program(knobs, &mut random))).collect_vec();
            assert!(found.iter().filter(|&&found| found).count() * 20 >= found.len(), "{name}");
        }
    }

    #[test]
    fn knobs_that_are_off_keep_their_features_out() {
        for (seed, mut random) in cases(100) {
            let counts = model_counts(&program(Knobs::STRATIFIED, &mut random));
            assert!(counts.iter().all(|&count| count == 1), "seed {seed}");
            let tight = program(Knobs { positive_loops: false, intervals: false, ..Knobs::ALL }, &mut random);
            assert!(
                recursive(&tight).is_empty() && !tight.choices.ids().any(|id| tight.is_interval(id)),
                "seed {seed}"
            );
        }
    }
}
