//! Rows and factored sweeps against exact rationals, on processes that are hard on floats: wide disjunctions, tiny
//! probabilities and those near 1, and huge rewards that cancel. The reference shares no code with the step.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use num_traits::{One, Signed, ToPrimitive, Zero};
use rand::RngExt;
use rand::seq::IndexedRandom;

use super::super::FactoredCost;
use super::{Trial, back_up, ground, scope, tuning};
use crate::base::budget::Budget;
use crate::base::engine::{Engine, OnInconsistent};
use crate::base::term::{Number, Rational};
use crate::ground::credal_set::CredalSet;
use crate::ground::program::Label;
use crate::model::{ActionId, Detail, NamedRows, State, Step, TableLimits};
use crate::plan::backup::{BellmanOperator, Nature, RewardModel};
use crate::testing::{Random, cases};

const PROBABILITIES: [&str; 6] = ["0.1", "0.3", "1e-9", "1e-170", "0.999999999999", "0.99999999999999999999"];
const LARGE: [&str; 4] = ["1000000000000.1", "3e15", "70000.7", "12345678901234567.89"];
const FLUENTS: [&str; 2] = ["x", "y"];

fn exact(decimal: &str) -> Rational {
    Number::parse_decimal(decimal).unwrap().rational().unwrap()
}

/// A choice, as the atom of each outcome, and the vertices of its credal set.
struct Choice {
    atoms: Vec<String>,
    vertices: Vec<Vec<Rational>>,
}

#[derive(Default)]
struct Process {
    clauses: Vec<String>,
    choices: Vec<Choice>,
    /// Whether nature picks the atom `guess`.
    has_guess: bool,
    /// Whether each step is conditioned on not both `heads` and `tails`.
    is_conditioned: bool,
    /// Each reads only earlier heads.
    rules: Vec<(String, Vec<(String, bool)>)>,
    utilities: Vec<(String, Rational)>,
}

impl Process {
    fn new(random: &mut Random) -> Process {
        let (has_guess, is_conditioned) = (random.random_bool(0.25), random.random_bool(0.25));
        let mut it = Process { has_guess, is_conditioned, ..Process::default() };
        it.clauses.extend(is_conditioned.then(|| ":- heads, tails.".into()));
        it.clauses.push("state_fluent(x). state_fluent(y). action(go). action(wait).".into());
        for coin in ["heads", "tails"] {
            let label = PROBABILITIES.choose(random).unwrap();
            it.clauses.push(format!("{label}::{coin}."));
            it.add_choice(&[coin], vec![Label::precise(exact(label))]);
        }
        match random.random_range(0..4) {
            0 => it.add_die(*[30, 700].choose(random).unwrap()),
            1 => it.add_interval("dial", 7, "1e-12", "0.4"),
            2 => it.add_interval("dial", 1, "1e-12", "0.3"),
            _ => it.add_die(7),
        }
        if random.random_bool(0.3) {
            it.add_interval("gust", 1, "0.1", "0.999999999");
        }
        let mut atoms = vec!["x(0)".to_owned(), "y(0)".to_owned(), "go".to_owned()];
        atoms.extend(it.choices.iter().flat_map(|choice| choice.atoms.iter().take(3)).cloned());
        if it.has_guess {
            it.clauses.push("guess :- not other. other :- not guess.".into());
            atoms.extend(["guess".to_owned(), "guess".to_owned()]);
        }
        for head in ["sale", "x(1)", "y(1)", "fee"] {
            for _ in 0..2 {
                let body = (0..2).map(|_| (atoms.choose(random).unwrap().clone(), random.random_bool(0.7))).collect();
                it.add_rule(head, body);
            }
            atoms.push(head.into());
        }
        // The cost comes exactly when the income does, though not by the same rules.
        let (income, amount) = (*["sale", "x(1)", "go"].choose(random).unwrap(), LARGE.choose(random).unwrap());
        for value in [false, true] {
            it.add_rule("cost", vec![(income.into(), true), ("y(0)".into(), value)]);
        }
        for (atom, amount) in [(income, *amount), ("cost", &format!("-{amount}")), ("fee", "0.1"), ("y(1)", "-2.7")] {
            it.clauses.push(format!("utility({atom}, {amount})."));
            it.utilities.push((atom.into(), exact(amount)));
        }
        it
    }

    /// The last outcome is "none of them".
    fn add_choice(&mut self, atoms: &[impl ToString], mut labels: Vec<Label>) {
        let rest = |end: fn(&Label) -> &Rational| Rational::one() - labels.iter().map(end).sum::<Rational>();
        labels.push(Label { low: rest(|it| &it.high).max(Rational::zero()), high: rest(|it| &it.low) });
        let vertices = CredalSet::new(labels).vertices(usize::MAX).unwrap();
        self.choices.push(Choice { atoms: atoms.iter().map(ToString::to_string).collect(), vertices });
    }

    /// The rules read only whether the face is 1, another odd one, or neither.
    fn add_die(&mut self, faces: i32) {
        self.clauses.push((1..=faces).map(|face| format!("1/{faces}::face({face})")).join("; ") + ".");
        self.clauses.push("ace :- face(1). odd :- face(I), I > 1, I mod 2 =:= 1.".into());
        let share = |count: i32| Label::precise(Rational::new(count.into(), faces.into()));
        self.add_choice(&["ace", "odd"], vec![share(1), share((faces - 1) / 2)]);
    }

    fn add_interval(&mut self, name: &str, heads: usize, low: &str, high: &str) {
        let atoms = (0..heads).map(|head| format!("{name}{head}")).collect_vec();
        self.clauses.push(atoms.iter().map(|atom| format!("[{low},{high}]::{atom}")).join("; ") + ".");
        self.add_choice(&atoms, vec![Label { low: exact(low), high: exact(high) }; heads]);
    }

    fn add_rule(&mut self, head: &str, body: Vec<(String, bool)>) {
        let mut literals = body.iter().map(|(atom, holds)| format!("{}{atom}", if *holds { "" } else { "not " }));
        self.clauses.push(format!("{head} :- {}.", literals.join(", ")));
        self.rules.push((head.into(), body));
    }

    /// The reward and the value of the next state, in the one model of some facts.
    fn value(&self, facts: &[&str], trial: &Trial) -> Rational {
        let mut holds: BTreeSet<&str> = facts.iter().copied().collect();
        for (head, body) in &self.rules {
            if body.iter().all(|(atom, wanted)| holds.contains(&atom[..]) == *wanted) {
                holds.insert(head);
            }
        }
        let next: State = FLUENTS.map(|fluent| holds.contains(&format!("{fluent}(1)")[..]).into()).into();
        let earned = self.utilities.iter().filter(|(atom, _)| holds.contains(&atom[..])).map(|(_, amount)| amount);
        earned.sum::<Rational>() + exact("0.9") * Rational::from_float(trial.values[&next]).unwrap()
    }

    fn action_value(&self, facts: &[&str], trial: &Trial) -> Rational {
        let preferred = |values: &mut dyn Iterator<Item = Rational>| {
            if trial.operator.nature == Nature::Worst { values.min().unwrap() } else { values.max().unwrap() }
        };
        let draws = self.choices.iter().map(|choice| choice.atoms.iter().map(|atom| &atom[..]).chain(["none"]));
        let of_draw = |drawn: Vec<&str>| {
            let guesses = &["other", "guess"][..1 + usize::from(self.has_guess)];
            let mut values = guesses.iter().map(|&guess| self.value(&[facts, &drawn, &[guess]].concat(), trial));
            match self.is_conditioned && drawn[..2] == ["heads", "tails"] {
                true => (Rational::zero(), Rational::zero()),
                false => (preferred(&mut values), Rational::one()),
            }
        };
        let (values, consistent) = draws.multi_cartesian_product().map(of_draw).unzip();
        preferred(&mut self.expectations(values).zip(self.expectations(consistent)).map(|(value, mass)| value / mass))
    }

    /// The expectation of a value of the total choices, under each way to pick a vertex of every choice.
    fn expectations(&self, values: Vec<Rational>) -> impl Iterator<Item = Rational> {
        let sum_out = |(table, masses): (&Vec<Rational>, &Vec<Rational>)| {
            let later = table.len() / masses.len();
            let sum = |at: usize| masses.iter().zip(table[at..].iter().step_by(later)).map(|(a, b)| a * b).sum();
            (0..later).map(sum).collect()
        };
        let mut tables = vec![values];
        for choice in &self.choices {
            tables = tables.iter().cartesian_product(&choice.vertices).map(sum_out).collect();
        }
        tables.into_iter().flatten()
    }
}

#[test]
fn backups_are_within_their_bounds_of_exact_values() {
    let (budget, mut tight, mut all) = (Budget::unlimited(), 0, 0);
    for (seed, mut random) in cases(24) {
        let process = Process::new(&mut random);
        let text = process.clauses.join("\n");
        let step = |limits| {
            Step::with_limits(ground(&text), &[], (Engine::Auto, OnInconsistent::Normalize), limits, &budget).unwrap()
        };
        let (tables, rules) = (step(TableLimits::USUAL).into(), step(TableLimits::NO_TABLES));
        let states = (0..4).map(|index| rules.states.at(index)).collect_vec();
        let nature = *[Nature::Worst, Nature::Best].choose(&mut random).unwrap();
        let trial = Trial {
            operator: BellmanOperator::new(RewardModel::REWARD, nature, 0.9),
            values: states.iter().map(|state| (state.clone(), random.random_range(-100.0..100.0))).collect(),
            is_restricted: false,
            slack: 0.0,
        };
        let want = |(state, action): (&State, u32)| {
            let now = FLUENTS.iter().zip(state).filter(|(_, value)| **value == 1).map(|(it, _)| format!("{it}(0)"));
            let facts = now.chain([rules.actions.names(ActionId(action))[0].to_owned()]).collect_vec();
            ((state.clone(), action), process.action_value(&facts.iter().map(|it| &it[..]).collect_vec(), &trial))
        };
        let wanted: BTreeMap<_, _> = states.iter().cartesian_product(0..2).map(want).collect();

        let factored = FactoredCost::tuned(&tables, tuning(&mut random)).unwrap();
        let factored = factored.prepare(&scope(&tables), &budget).unwrap();
        assert_eq!(factored.is_none(), process.is_conditioned);
        let mut results = Vec::from_iter(factored.map(|it| ("factored", back_up(&it, &states, &trial))));
        for (way, step) in [("tables", &*tables), ("rules", &rules)] {
            let rows = NamedRows::new(step, &scope(step), Detail::default(), &budget).unwrap();
            let states = rows.states.ids().map(|state| rows.states.get(state)).collect_vec();
            results.push((way, back_up(&rows.rows, &states, &trial)));
        }
        for (way, (got, error)) in results {
            for ((state, action), want) in &wanted {
                let missed = (Rational::from_float(got[&(state.clone(), Some(*action))]).unwrap() - want).abs();
                let missed = missed.to_f64().unwrap();
                assert!(missed <= error, "seed {seed}, {way}, {state:?} {action}: {missed} > {error}\n{text}");
            }
            assert!(way == "factored" || error < 1e-10, "seed {seed}, {way}: the bound is {error}\n{text}");
            (tight, all) = (tight + usize::from(error < 1e-10), all + 1);
        }
    }
    // Large amounts that cancel across nature's picks are the one case in which the factored bound is wide.
    assert!(tight * 10 >= all * 9, "{tight} of {all}");
}
