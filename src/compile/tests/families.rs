//! Random programs that reach the paths which the general generator seldom does.

use itertools::Itertools;
use num_traits::{One, Pow};
use rand::RngExt;
use rand::seq::IndexedRandom;

use crate::base::formula::Formula;
use crate::base::term::Rational;
use crate::ground::program::{AtomId, GroundProgram, Label, Literal, Rule};
use crate::ground::question::Question;
use crate::testing::{self, Knobs, Random};

pub fn knobs(random: &mut Random) -> Knobs {
    let knobs = Knobs::random(random);
    match random.random_range(0..4) {
        0 => Knobs { atoms: 14, rules: 24, choices: 6, ..knobs },
        1 => Knobs { atoms: 4, rules: 16, choices: 6, ..knobs },
        _ => knobs,
    }
}

/// A random program in which weight rules often share their terms, as those of `#count { .. } = N` do.
pub fn general(knobs: Knobs, random: &mut Random) -> GroundProgram {
    let mut program = testing::program(knobs, random);
    let heads = program.rules.iter().flat_map(|rule| rule.head.clone()).collect_vec();
    for mut rule in program.rules.clone() {
        while let (Some(weight_body), Some(&head), true) =
            (&mut rule.weight_body, heads.choose(random), random.random())
        {
            weight_body.bound = random.random_range(1..=8);
            program.rules.push(Rule { head: [head][..].into(), ..rule.clone() });
        }
    }
    // Many short rules for one head make a dense gate.
    let read = program.rules.iter().flat_map(|rule| rule.body.clone()).take(8).collect_vec();
    if let (Some(&head), true) = (heads.choose(random), random.random_bool(0.3)) {
        let below = read.iter().copied().filter(|literal| literal.atom() < head || !heads.contains(&literal.atom()));
        for pair in below.array_combinations::<2>().filter(|_| random.random_bool(0.5)) {
            program.rules.push(Rule::new([head], pair, None));
        }
    }
    program
}

/// A random program whose labels lie within a few digits of 0 or of 1, down to far below the range of floats.
pub fn ill_conditioned(random: &mut Random) -> GroundProgram {
    let mut program = testing::program(Knobs { extreme_labels: false, ..Knobs::random(random) }, random);
    for choice in program.choices.iter().filter(|choice| !choice.exhaustive) {
        let scale: Rational = Pow::pow(Rational::from_integer(10.into()), -[0, 8, 17, 40, 170].choose(random).unwrap());
        let is_near_one = choice.alternatives.len() == 1 && random.random();
        for alternative in &choice.alternatives {
            let label = &mut program.labels[alternative.label];
            let [low, high] = [&label.low, &label.high].map(|end| end * &scale);
            *label = if is_near_one {
                Label { low: Rational::one() - high, high: Rational::one() - low }
            } else {
                Label { low, high }
            };
        }
    }
    program
}

/// Multi-valued variables in layers, each a partial function of two earlier ones or a coarser view of one.
pub fn layered(random: &mut Random) -> (GroundProgram, Question) {
    let (mut program, mut variables) = (GroundProgram::default(), Vec::<Vec<AtomId>>::new());
    let named = |program: &mut GroundProgram, values| (0..values).map(|_| program.auxiliary_atom()).collect_vec();
    for _ in 0..random.random_range(2..=5) {
        let share = Rational::new(1.into(), 4.into());
        let die = testing::add_choice(&mut program, &vec![[share.clone(), share]; random.random_range(2..=4)], false);
        let parent = variables.choose(random).unwrap_or(&die).clone();
        let (joint, view) = (named(&mut program, 4), named(&mut program, 2));
        for (&face, &value) in die.iter().cartesian_product(&parent) {
            let head = joint.get(random.random_range(0..5));
            head.into_iter()
                .for_each(|&head| _ = program.rules.push(Rule::new([head], [face.into(), value.into()], None)));
        }
        for &value in joint.iter().chain(&die).skip(4 * random.random_range(0..2)).take(4) {
            program.rules.push(Rule::new([view[random.random_range(0..2)]], [value.into()], None));
        }
        variables.extend([[&joint[..2], &view[..]].concat(), joint]);
    }
    let question = Question { queries: program.names.ids().map(Formula::Atom).collect(), evidence: Formula::TRUE };
    (program, question)
}

/// A hidden Markov chain with an interval on every probability, and a query on its start.
pub fn interval_chain(random: &mut Random) -> (GroundProgram, Question) {
    let mut program = GroundProgram::default();
    let mut caused = |program: &mut GroundProgram, causes: &[Literal]| {
        let effect = program.auxiliary_atom();
        for &cause in causes {
            let low = random.random_range(0..9);
            let label = [low, low + random.random_range(0..=2)].map(|end| Rational::new(end.into(), 10.into()));
            let drawn = testing::add_choice(program, &[label], false)[0];
            program.rules.push(Rule::new([effect], [cause, drawn.into()], None));
        }
        Literal::from(effect)
    };
    let always = !Literal::from(program.auxiliary_atom());
    let first = caused(&mut program, &[always]);
    let second = caused(&mut program, &[first, !first]);
    let third = caused(&mut program, &[second, !second]);
    let signs = [second, third].map(|state| Formula::Atom(caused(&mut program, &[state, !state]).atom()));
    let question = Question { queries: vec![Formula::Atom(first.atom())], evidence: Formula::And(signs.into()) };
    (program, question)
}

/// Two dice with an interval on every face, which have more vertices than a small tuning lists.
pub fn interval_dice(random: &mut Random) -> (GroundProgram, Question) {
    let mut program = GroundProgram::default();
    let dice = [5, 3].map(|faces| {
        let mut end = |from: i32| Rational::new(random.random_range(from..=from + 2).into(), (3 * faces).into());
        let labels = (0..faces).map(|_| [end(0), end(3)]).collect_vec();
        testing::add_choice(&mut program, &labels, random.random())
    });
    let [asked, seen] = [(); 2].map(|()| program.auxiliary_atom());
    for (&first, &second, head) in itertools::iproduct!(&dice[0], &dice[1], [asked, seen]) {
        if random.random() {
            program.rules.push(Rule::new([head], [first.into(), second.into()], None));
        }
    }
    let question = Question { queries: vec![Formula::Atom(asked)], evidence: Formula::Atom(seen) };
    (program, question)
}
