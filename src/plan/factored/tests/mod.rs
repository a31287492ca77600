//! The factored backup against sparse rows from the `enumerate` engine, on random processes.

mod exact;

use std::collections::BTreeMap;

use itertools::Itertools;
use rand::RngExt;
use rand::seq::IndexedRandom;

use super::anderson::Anderson;
use super::tree::ContractionTree;
use super::*;
use crate::base::engine::{Engine, OnInconsistent};
use crate::base::id::Id;
use crate::base::source::{Source, SourceId, Sources};
use crate::ground::program::GroundProgram;
use crate::ground::request::Request;
use crate::model::{Detail, NamedRows, StateId};
use crate::plan::mask::{ActionMask, ActionSets};
use crate::plan::sparse::violations;
use crate::testing::{Random, cases};

fn ground(text: &str) -> GroundProgram {
    let (mut sources, budget): (Sources, _) = (vec![Source::from_text("test", text)].into(), Budget::unlimited());
    let request = Request { step: true, ..Request::default() };
    crate::ground::prolog::ground(&mut sources, &[SourceId(0)], &request, &budget).expect(text).program
}

fn step(text: &str, engine: Engine) -> Arc<Step> {
    Step::new(ground(text), &[], engine, OnInconsistent::Error, &Budget::unlimited()).expect(text).into()
}

fn scope(step: &Step) -> Scope {
    Scope { start: step.start(&Budget::unlimited()).unwrap(), all: step.program.process.initially.is_none() }
}

/// Writes a random process. Rules read only `atoms`, which grows as they are written, so loops are deliberate.
struct Generator<'a> {
    random: &'a mut Random,
    clauses: Vec<String>,
    atoms: Vec<String>,
    /// The chance that a label is an interval, and that a head is guessed.
    vagueness: [f64; 2],
}

impl Generator<'_> {
    fn body(&mut self) -> String {
        let count = self.random.random_range(1..=2);
        let mut literal = |_| {
            let negation = if self.random.random_bool(0.4) { "not " } else { "" };
            format!("{negation}{}", self.atoms.choose(self.random).unwrap())
        };
        (0..count).map(&mut literal).join(", ")
    }

    fn label(&mut self) -> String {
        let low = self.random.random_range(0..6);
        match self.random.random_bool(self.vagueness[0]) {
            true => format!("[0.{low},0.{}]::", low + 3),
            false => format!("0.{}::", low + 2),
        }
    }

    fn define(&mut self, head: &str) {
        for _ in 0..self.random.random_range(1..=2) {
            let (body, rival) = (self.body(), format!("rival{}", self.clauses.len()));
            let label = if self.random.random_bool(0.6) { self.label() } else { String::new() };
            self.clauses.push(match self.random.random_bool(self.vagueness[1]) {
                true => format!("{label}{head} :- {body}, not {rival}. {rival} :- not {head}."),
                false => format!("{label}{head} :- {body}."),
            });
        }
    }

    /// Adds a clause, made from a random body, with some chance.
    fn maybe(&mut self, chance: f64, clause: impl Fn(String) -> String) -> bool {
        let (body, is_added) = (self.body(), self.random.random_bool(chance));
        self.clauses.extend(is_added.then(|| clause(body)));
        is_added
    }

    fn process(random: &mut Random) -> String {
        let (fluents, has_dial) = (random.random_range(1..=4), random.random_bool(0.3));
        let vagueness = [*[0.0, 0.5].choose(random).unwrap(), *[0.0, 0.0, 0.3].choose(random).unwrap()];
        let clauses = (0..fluents).map(|i| format!("state_fluent(f{i}).")).collect();
        let mut generator =
            Generator { random, clauses, atoms: (0..fluents).map(|i| format!("f{i}(0)")).collect(), vagueness };
        if has_dial {
            generator.clauses.push("state_fluent(dial(N), multivalued) :- between(0,2,N).".into());
            generator.atoms.extend(["dial(0,0)".into(), "dial(2,0)".into()]);
        }
        generator.maybe(0.2, |body| format!("terminal_state :- {body}."));
        generator.maybe(0.3, |_| format!("0.5::initially(f0). {}", if has_dial { "initially(dial(1))." } else { "" }));
        generator.actions(fluents);
        if vagueness[0] > 0.0 && generator.random.random_bool(0.5) {
            let heads = (0..7).map(|i| format!("[0.0{i},0.{}]::wide{i}", 2 + i % 3)).join("; ");
            generator.maybe(1.0, |body| format!("{heads} :- {body}."));
            generator.atoms.extend((0..4).map(|i| format!("wide{i}")));
        }
        for hidden in (0..generator.random.random_range(0..3)).map(|i| format!("h{i}")) {
            generator.define(&hidden);
            generator.atoms.push(hidden);
        }
        for next in (0..fluents).map(|i| format!("f{i}(1)")) {
            generator.define(&next);
            generator.atoms.extend(generator.random.random_bool(0.3).then_some(next));
        }
        if has_dial {
            generator.define("turn");
            generator
                .clauses
                .push("dial(M,1) :- dial(N,0), turn, M is (N+1) mod 3. dial(N,1) :- dial(N,0), not turn.".into());
        }
        generator.utilities(fluents);
        generator.clauses.join("\n")
    }

    fn actions(&mut self, fluents: usize) {
        self.clauses.push("action(wait).".into());
        if self.random.random_bool(0.5) {
            // Each departs from waiting in one fluent, so they can be parted in halves.
            self.clauses.extend((0..fluents).map(|i| format!("action(set{i}). f{i}(1) :- set{i}.")));
            return;
        }
        for (kind, name) in [("action", "go"), ("action_fluent", "push"), ("action_fluent", "pull")] {
            if self.maybe(0.5, |_| format!("{kind}({name}).")) {
                self.maybe(0.3, |body| format!(":- {name}, {body}."));
                self.atoms.push(name.into());
            }
        }
    }

    fn utilities(&mut self, fluents: usize) {
        self.atoms.extend((0..fluents).map(|i| format!("f{i}(1)")));
        self.atoms.push("wait".into());
        self.define("prize");
        self.clauses.push("utility(prize, 2.5).".into());
        for _ in 0..3 {
            let (atom, amount) = (self.atoms.choose(self.random).unwrap().clone(), self.random.random_range(-4..5));
            if !self.maybe(0.5, |body| format!("utility({atom}, {amount}) :- {body}.")) {
                self.clauses.push(format!("utility({atom}, {amount})."));
            }
        }
        self.maybe(1.0, |body| format!("violation(rule) :- {body}."));
    }
}

/// Thresholds so low that small processes reach every path.
fn tuning(random: &mut Random) -> Tuning {
    let mut pick = |options: &[usize]| *options.choose(random).unwrap();
    let (block, lanes) = (pick(&[1, 4, 16, 4096]), pick(&[1, 2, 4, 32]));
    Tuning { block, lanes, grain: 0.0, table: pick(&[0, 4096]), absorbed: pick(&[0, 16, 1 << 20]) as f64 }
}

/// What a backup gives, by state and action, with the sweep's result under no action.
type Results = BTreeMap<(State, Option<u32>), f64>;

/// Backs up values that depend on the state alone, and gives the results and their error.
fn back_up(symbolic: &dyn Mdp, states: &[State], trial: &Trial) -> (Results, f64) {
    let budget = Budget::unlimited();
    let mut backup = symbolic.backup(&trial.operator, &budget).unwrap();
    let values = states.iter().map(|state| trial.values[state]).collect_vec();
    let mut allowed = ActionSets::empty(states.len(), symbolic.actions());
    for (number, action) in (0..states.len()).cartesian_product(0..symbolic.actions() as u32) {
        allowed.set(number, action, (states[number].iter().sum::<u32>() + action) % 3 != 0);
    }
    let mask = if trial.is_restricted { ActionMask::Allowed(&allowed) } else { ActionMask::Available };
    let (mut results, mut swept) = (Results::new(), vec![0.0; states.len()]);
    let mut record = |state: usize, action, value: f64| {
        let value = if trial.operator.nature == Nature::Possible { -f64::from(value < 0.0) } else { value };
        assert!(results.insert((states[state].clone(), action), value).is_none(), "an action was visited twice");
    };
    let error =
        backup.action_values(&values, mask, trial.slack, &mut |state, action, q| record(state, Some(action), q));
    let error = error.unwrap().max(backup.sweep(&values, mask, trial.slack, &mut swept).unwrap());
    swept.into_iter().enumerate().for_each(|(state, value)| record(state, None, value));
    (results, error)
}

#[derive(Debug)]
struct Trial {
    operator: BellmanOperator,
    values: BTreeMap<State, f64>,
    is_restricted: bool,
    slack: f64,
}

impl Trial {
    fn new(random: &mut Random, nature: Nature, states: &[State]) -> Trial {
        let (reward, discount) = match nature {
            Nature::Possible => (RewardModel::violations(&[0], -1.0), 1.0),
            _ => (RewardModel { reward: random.random_bool(0.8), violations: vec![(0, -1.5)], constant: 0.25 }, 0.9),
        };
        let mut value = || match nature {
            Nature::Possible => -f64::from(random.random_bool(0.2)),
            _ => random.random_range(-10.0..10.0),
        };
        let values = states.iter().map(|state| (state.clone(), value())).collect();
        let slack = if nature != Nature::Possible && random.random_bool(0.2) { 1.0 } else { 0.0 };
        let until = random.random_bool(0.3).then_some(0);
        Trial {
            operator: BellmanOperator { until, ..BellmanOperator::new(reward, nature, discount) },
            values,
            is_restricted: random.random_bool(0.3),
            slack,
        }
    }
}

/// Compares the two paths on one process, under every nature.
fn compare(text: &str, engine: Engine, tuning: Tuning, random: &mut Random) {
    let (compiled, listed, budget) = (step(text, Engine::Auto), step(text, engine), Budget::unlimited());
    let factored =
        FactoredCost::tuned(&compiled, tuning).expect(text).prepare(&scope(&compiled), &budget).expect(text).unwrap();
    let detail = Detail { labelled: &violations(&listed), exact_rewards: false };
    let sparse = NamedRows::new(&listed, &scope(&listed), detail, &budget).expect(text);
    let states = (0..factored.states()).map(|number| factored.state(number)).collect_vec();
    let their_states = (0..sparse.states()).map(|number| sparse.states.get(StateId::new(number))).collect_vec();
    assert_eq!(states, their_states.iter().cloned().sorted().collect_vec(), "{text}");
    for nature in [Nature::Worst, Nature::Best, Nature::Possible] {
        let trial = Trial::new(random, nature, &states);
        let ((ours, error), (theirs, rounding)) =
            (back_up(&factored, &states, &trial), back_up(&*sparse, &their_states, &trial));
        assert!(ours.keys().eq(theirs.keys()), "{text}\n{tuning:?}\n{trial:?}");
        assert!(error < trial.slack + 1e-9, "the error is {error} for\n{text}");
        for ((key, ours), theirs) in ours.iter().zip(theirs.values()) {
            let is_close = ours == theirs || (ours - theirs).abs() <= error + rounding;
            assert!(is_close, "{key:?}: {ours} is not {theirs}\n{text}\n{tuning:?}\n{trial:?}");
        }
    }
}

#[test]
fn random_processes_agree_with_enumerated_rows() {
    let mut kinds = BTreeMap::new();
    for (seed, mut random) in cases(120) {
        let text = Generator::process(&mut random);
        let engine = if seed % 4 == 0 { Engine::Enumerate } else { Engine::Auto };
        compare(&text, engine, tuning(&mut random), &mut random);
        *kinds.entry(step(&text, Engine::Auto).kind().to_string()).or_insert(0) += 1;
    }
    assert!(kinds.len() == 4 && kinds.values().all(|&count| count >= 8), "{kinds:?}");
}

/// Machines on a ring, each of which is likelier to run if its neighbour does. `control` declares the repairs.
fn ring(size: usize, label: &str, control: &str) -> String {
    format!(
        "machine(I) :- between(1,{size},I). state_fluent(up(I)) :- machine(I). action(wait).
         {control}(fix(I)) :- machine(I). utility(fix(I), -0.5) :- machine(I). utility(up(I,0), I) :- machine(I).
         up(I,1) :- fix(I). 0.3::up(I,1) :- up(I,0).
         {label}::up(I,1) :- machine(I), J is I mod {size} + 1, up(J,0). violation(rule) :- not up(1,1)."
    )
}

#[test]
fn long_runs_agree_with_rows() {
    let (_, mut random) = cases(1).next().unwrap();
    for (size, label, control) in [(7, "0.6", "action"), (5, "[0.4,0.7]", "action"), (4, "0.6", "action_fluent")] {
        for tuning in [Tuning::HARDWARE, Tuning { block: 64, lanes: 8, ..Tuning::HARDWARE }] {
            compare(&ring(size, label, control), Engine::Auto, tuning, &mut random);
        }
    }
}

#[test]
fn policy_iteration_alone_reaches_the_values_that_sweeps_do() {
    let budget = Budget::unlimited();
    for (_, mut random) in cases(40) {
        let text = Generator::process(&mut random);
        let (step, nature) = (step(&text, Engine::Auto), *[Nature::Worst, Nature::Best].choose(&mut random).unwrap());
        let sparse = NamedRows::new(&step, &scope(&step), Detail::default(), &budget).unwrap();
        let mut backup = sparse.backup(&BellmanOperator::new(RewardModel::REWARD, nature, 0.999), &budget).unwrap();
        let (mut values, mut swept) = (vec![0.0; sparse.states()], vec![0.0; sparse.states()]);
        (0..10).for_each(|_| {
            assert!(backup.evaluate_greedy_policy(&mut values, ActionMask::Available, None, 1e6).unwrap(), "{text}")
        });
        backup.sweep(&values, ActionMask::Available, 0.0, &mut swept).unwrap();
        let (least, most) = crate::plan::iteration::changes(&values, &swept);
        assert!(most - least < 1e-8, "{least} {most}\n{text}");
    }
}

#[test]
fn threads_change_no_bit() {
    for (_, mut random) in cases(12) {
        let step = step(&Generator::process(&mut random), Engine::Auto);
        let estimate = FactoredCost::tuned(&step, tuning(&mut random)).unwrap();
        let factored = estimate.prepare(&scope(&step), &Budget::unlimited()).unwrap().unwrap();
        let states = (0..factored.states()).map(|number| factored.state(number)).collect_vec();
        let trial = Trial::new(&mut random, Nature::Worst, &states);
        let pool = |threads| rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        let [one, three] = [1, 3].map(|threads| pool(threads).install(|| back_up(&factored, &states, &trial)));
        assert_eq!(one, three);
    }
}

fn contractions(tree: &ContractionTree) -> usize {
    tree.shared + tree.parts.iter().map(contractions).sum::<usize>()
}

#[test]
fn actions_share_contractions() {
    let count = |size, control| {
        let step = step(&ring(size, "0.6", control), Engine::Auto);
        let factoring = FactoredCost::new(&step).unwrap().factoring;
        let actions = (0..factoring.actions.len() as u32).collect();
        contractions(&ContractionTree::new(&factoring.backup(Vec::new(), Nature::Worst, None, actions).0))
    };
    // One action at a time would take 17 · 16 and 2^8 · 8.
    assert!(count(16, "action") <= 16 * 5 + 1);
    assert!(count(8, "action_fluent") <= 2 << 8);
}

#[test]
fn extrapolation_solves_a_slow_chain_in_few_sweeps() {
    let sweep = |v: &[f64]| vec![1.0 + 0.999 * (0.9 * v[0] + 0.1 * v[1]), 0.999 * (0.9 * v[1] + 0.05 * v[0])];
    let (mut anderson, mut values, mut change) = (Anderson::new(false, 0.999), vec![0.0; 2], f64::INFINITY);
    for _ in 0..6 {
        let next = sweep(&values);
        change = change.min((next[0] - values[0]).abs().max((next[1] - values[1]).abs()));
        anderson.observe(&values, &next);
        values = next;
        anderson.extrapolate(&mut values, change);
    }
    assert!(change < 1e-6, "{change}");
}

#[test]
fn extrapolation_retreats_to_its_record() {
    let mut anderson = Anderson::new(false, 0.9);
    let mut last = [0.0];
    for sweep in 1..=5 {
        let spread = f64::from(sweep);
        last = [10.0 * spread];
        anderson.observe(&[last[0] - spread], &last);
        anderson.extrapolate(&mut last, spread);
    }
    assert_eq!(last, [10.0]);
}
