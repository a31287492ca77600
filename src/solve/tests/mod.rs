//! The solver against brute force, on random processes.

mod exact;
mod hard;
mod oracle;
mod randomised;

use std::sync::Arc;

use itertools::Itertools;
use rand::RngExt;

use self::oracle::{Process, best, compliance};
use crate::base::budget::Budget;
use crate::base::source::{Source, SourceId, Sources};
use crate::ground::request::Request;
use crate::model::{Scope, Step};
use crate::plan::objective::Accumulation;
use crate::plan::state_space::StateSpace;
use crate::testing::{Random, cases};
use crate::*;

const REWARDS: &[f64] = &[0.0, 0.0, 1.0, -2.0, 3.5];
const WAYS: [(Method, Engine); 3] =
    [(Method::Sparse, Engine::Compile), (Method::Factored, Engine::Compile), (Method::Sparse, Engine::Enumerate)];

struct Case {
    process: Process,
    program: Program,
    options: SolveOptions,
    /// 1 under maximin, and -1 under maximax.
    sign: f64,
    /// What to print on a failure.
    note: String,
}

impl Case {
    fn new(seed: u64, process: Process, discount: f64, random: &mut Random) -> Case {
        let (text, (method, engine)) = (process.text().unwrap(), WAYS[seed as usize % WAYS.len()]);
        let mut program = Program::from_text(&text, Syntax::Prolog);
        (program.settings.engine, program.settings.threads) = (engine, Some(1));
        let (criterion, sign) =
            if random.random_bool(0.7) { (Criterion::Maximin, 1.0) } else { (Criterion::Maximax, -1.0) };
        // The factored backup does not take on every step.
        let trial = SolveOptions { method, horizon: Some(1), ..Default::default() };
        let declines =
            method == Method::Factored && program.solve(&trial).is_err_and(|error| error.kind() == ErrorKind::Limit);
        let method = if declines { Method::Auto } else { method };
        let (discount, state) = (Some(discount), Some("at(0)".to_owned()));
        let options = SolveOptions { discount, criterion, method, state, all_states: true, ..Default::default() };
        Case { process, program, options, sign, note: format!("seed {seed}, {criterion:?}, {method:?}\n{text}") }
    }

    fn discounted(seed: u64, random: &mut Random) -> Case {
        let (norms, ends) = (random.random_range(0..3), random.random_bool(0.3));
        Case::new(seed, Process::random(random, norms, ends, REWARDS), 0.8, random)
    }

    fn solve(&self) -> Solution {
        self.program.solve(&self.options).unwrap_or_else(|error| panic!("{error}\n{}", self.note))
    }

    #[track_caller]
    fn assert_close(&self, got: f64, want: f64) {
        assert!((got - want).abs() <= 1e-6, "got {got}, expected {want}: {}", self.note);
    }

    #[track_caller]
    fn assert_values(&self, solution: &Solution, want: &[f64]) {
        solution.policy.iter().zip_eq(want).for_each(|(row, &want)| self.assert_close(row.value, want));
        let (lower, upper) = (solution.lower.unwrap(), solution.upper.unwrap());
        assert!(lower - 1e-9 <= want[0] && want[0] <= upper + 1e-9 && upper - lower <= 1e-6, "{}", self.note);
        assert!(solution.stopped.is_none(), "{}", self.note);
    }
}

/// Every state of a Prolog-style process.
fn state_space(text: &str, method: Method) -> Arc<StateSpace> {
    let (mut sources, budget): (Sources, _) = (vec![Source::from_text("test", text)].into(), Budget::unlimited());
    let request = Request { step: true, ..Request::default() };
    let program = crate::ground::prolog::ground(&mut sources, &[SourceId(0)], &request, &budget).expect(text).program;
    let step = Arc::new(Step::new(program, &[], Engine::Auto, OnInconsistent::Error, &budget).expect(text));
    let scope = Scope { start: step.start(&budget).expect(text), all: true };
    Arc::new(StateSpace::new(&step, &scope, method, Accumulation::new(0.9, None), &budget).expect(text))
}

fn actions(solution: &Solution) -> Vec<usize> {
    solution.policy.iter().map(|row| row.action.first().map_or(0, |action| action[1..].parse().unwrap())).collect()
}

#[test]
fn the_discounted_optimum_is_the_best_of_all_policies() {
    let (mut broken, mut costly, mut factored, mut exact_risks) = (0, 0, 0, 0);
    // Under seed 280, the span vanishes while the search over intervals is still rough.
    for (seed, mut random) in cases(60).chain(cases(281).nth(280)) {
        let mut case = Case::discounted(seed, &mut random);
        case.options.best_case = true;
        factored += usize::from(case.options.method == Method::Factored);
        let (process, solution) = (&case.process, case.solve());
        let ((values, optimal), policy) = (process.optimum(case.sign, 0.8, None), actions(&solution));
        case.assert_values(&solution, &values);
        assert_eq!(policy, optimal[0], "the first of the optimal policies: {}", case.note);
        case.assert_close(
            solution.best_case.unwrap(),
            process.value(&policy, -1.0, 0.8, &|e| process.reward(e, None))[0],
        );
        for (norm, report) in solution.norms.iter().enumerate() {
            let violations = -process.value(&policy, 1.0, 0.8, &|ending| compliance(ending, &[norm]))[0];
            case.assert_close(report.violations.unwrap(), violations);
            case.assert_close(report.cost.unwrap(), process.optimum(case.sign, 0.8, Some(norm)).0[0] - values[0]);
            let [least, most] = report.risk_bounds.unwrap();
            let risk = process.risk(&policy, norm)[0];
            assert!(least - 1e-7 <= risk && risk <= most + 1e-7, "{risk} {report:?}: {}", case.note);
            exact_risks += usize::from(risk > 0.0 && risk < 0.999 && most - least <= 1e-6);
            assert_eq!(report.kept, Some(violations == 0.0), "{}", case.note);
            assert_eq!(report.run.is_empty(), violations == 0.0 || !report.hard, "{}", case.note);
            (broken, costly) = (broken + report.run.len(), costly + usize::from(report.cost > Some(0.1)));
        }
    }
    assert!(broken > 5 && costly > 10 && factored > 5 && exact_risks > 0, "{broken} {costly} {factored} {exact_risks}");
}

#[test]
fn a_finite_horizon_is_backward_induction() {
    for (seed, mut random) in cases(60) {
        let mut case = Case::discounted(seed, &mut random);
        let (horizon, discount) = [(1, 1.0), (3, 1.0), (6, 0.8), (7, 1.0), (150, 0.5)][random.random_range(0..5)];
        (case.options.horizon, case.options.discount) = (Some(horizon), Some(discount));
        let (solution, (values, masks)) = (case.solve(), case.process.induction(case.sign, discount, horizon));
        case.assert_values(&solution, &values);
        let first = masks.iter().map(|mask| mask.first().copied().unwrap_or(0)).collect_vec();
        assert_eq!(actions(&solution), first, "{}", case.note);
    }
}

#[test]
fn sweeps_of_a_policy_agree_with_plain_sweeps() {
    // Large enough for several blocks. A long finite horizon is solved by plain sweeps alone.
    let text =
        "state_fluent(x(I), multivalued) :- between(0, 69, I). state_fluent(y(I), multivalued) :- between(0, 59, I).
        action(east). action(north). [0.1,0.3]::slips. back ; stuck :- slips.
        d(1, 0) :- east, not slips. d(0, 1) :- north, not slips. d(-1, -1) :- back. d(0, 0) :- stuck.
        x(U, 1) :- x(X, 0), d(D, _), U is max(0, min(69, X + D)). y(V, 1) :- y(Y, 0), d(_, D), V is (Y + D) mod 60.
        utility(x(X, 0), R) :- between(0, 69, X), R is X * X mod 7. utility(y(3, 0), 9).";
    let program = Program::from_text(text, Syntax::Prolog);
    let options = SolveOptions { discount: Some(0.85), epsilon: 1e-4, method: Method::Sparse, ..Default::default() };
    let [quick, plain] =
        [None, Some(1000)].map(|horizon| program.solve(&SolveOptions { horizon, ..options.clone() }).unwrap());
    assert!(quick.policy.iter().zip_eq(&plain.policy).all(|(quick, plain)| (quick.value - plain.value).abs() < 1e-4));
}

#[test]
fn a_total_reward_is_that_of_the_best_policy_that_ends() {
    let (mut solved, mut refused) = (0, 0);
    for (seed, mut random) in cases(150) {
        let rewards: &[f64] =
            [&[-1.0, -0.25, -4.0][..], &[0.0, 0.0, 0.0, 0.0, 1.0], &[0.0, -1.0, -3.0, 2.0]][random.random_range(0..3)];
        let case = Case::new(seed, Process::random(&mut random, 0, true, rewards), 1.0, &mut random);
        let (process, reward) = (&case.process, |ending: &oracle::Ending| ending.reward);
        let mut proper = process.policies().into_iter().filter(|policy| process.is_proper(policy)).collect_vec();
        match case.program.solve(&case.options) {
            Ok(solution) => {
                let values = best(&mut proper, |policy| process.value(policy, case.sign, 1.0, &reward));
                case.assert_values(&solution, &values);
                assert!(proper.contains(&actions(&solution)), "{}", case.note);
                // No policy that never ends does far better. Where every step costs, none can.
                let patient = process.optimum(case.sign, 0.99, None).0;
                assert!(
                    rewards[0] < 0.0
                        || patient.iter().zip(&values).all(|(any, best)| *any < best + 1.0 + 0.5 * best.abs()),
                    "{}",
                    case.note
                );
                solved += 1;
            }
            Err(error) => {
                assert!(error.message().contains("end the run"), "{error}\n{}", case.note);
                assert_eq!(error.message().starts_with("no policy"), proper.is_empty(), "{error}\n{}", case.note);
                assert!(proper.is_empty() || rewards[0] == 0.0 || case.sign < 0.0, "{error}\n{}", case.note);
                refused += 1;
            }
        }
    }
    assert!(solved > 40 && refused > 15, "{solved} {refused}");
}

#[test]
fn a_solved_policy_evaluates_and_simulates_to_its_value() {
    let folder = tempfile::tempdir().unwrap();
    for (seed, mut random) in cases(24) {
        let mut case = Case::discounted(seed, &mut random);
        let policy = Some(folder.path().join(["policy.json", "policy.csv"][random.random_range(0..2)]));
        let (discount, state, horizon) = (Some(0.5), case.options.state.clone(), random.random_bool(0.5).then_some(4));
        let (policy_out, criterion, method) = (policy.clone(), Criterion::Maximin, case.options.method);
        case.options = SolveOptions { policy_out, criterion, discount, horizon, best_case: true, ..case.options };
        let solution = case.solve();
        let options = EvaluateOptions { policy, discount, state, method, all_states: true, ..Default::default() };
        let evaluation = case.program.evaluate(&options).unwrap();
        evaluation
            .policy
            .iter()
            .zip_eq(&solution.policy)
            .for_each(|(got, want)| case.assert_close(got.lower, want.value));
        case.assert_close(evaluation.upper.unwrap(), solution.best_case.unwrap());
        let (lower, upper) = (evaluation.lower.unwrap(), evaluation.upper.unwrap());
        for (nature, least, most) in
            [(Temper::Worst, lower, lower), (Temper::Random, lower, upper), (Temper::Best, upper, upper)]
        {
            let EvaluateOptions { policy, state, .. } = options.clone();
            let options = SimulateOptions {
                policy,
                discount,
                state,
                nature,
                seed,
                trials: 250,
                epsilon: 1e-2,
                ..Default::default()
            };
            let reward = case.program.simulate(&options).unwrap().reward;
            let margin = 5.0 * reward.standard_error.unwrap() + 0.05;
            assert!(
                least - margin <= reward.mean && reward.mean <= most + margin,
                "{nature:?}: {reward:?}, {}",
                case.note
            );
        }
    }
}
