//! The solvers' bounds against exact rationals, on processes that are chosen to be ill-conditioned.

use std::fmt::Write;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use itertools::Itertools;
use num_rational::BigRational;
use num_traits::{One, Zero};
use rand::RngExt;
use rand::seq::IndexedRandom;

use crate::base::budget::Budget;
use crate::plan::backup::{Backup, BellmanOperator, Mdp, Nature, RewardModel};
use crate::plan::mask::{ActionMask, StagedMask};
use crate::plan::objective::Accumulation;
use crate::plan::problem::{Keep, Problem};
use crate::plan::state_space::StateSpace;
use crate::testing::{Random, cases};
use crate::*;

/// The last state is terminal.
const STATES: usize = 4;
const LABELS: [[&str; 2]; 6] = [
    ["0.5", "0.5"],
    ["0.1", "0.1"],
    ["0.000000001", "0.000000001"],
    ["0.9999999", "0.9999999"],
    ["0.3", "0.7"],
    ["0.000001", "0.000002"],
];
const AMOUNTS: [&str; 7] = ["0", "0.1", "-1", "0.000000007", "-33333.3", "1000000000000.1", "-1000000000000"];

/// For a state and an action: a coin, and what follows when it lands each way.
struct Coin {
    label: [&'static str; 2],
    next: [usize; 2],
    /// Each side earns two amounts, which may cancel.
    amounts: [[&'static str; 2]; 2],
    violates: [bool; 2],
}

struct Process(Vec<[Coin; 2]>);

fn rational(decimal: &str) -> BigRational {
    let (whole, fraction) = decimal.split_once('.').unwrap_or((decimal, ""));
    format!("{whole}{fraction}/1{}", "0".repeat(fraction.len())).parse().unwrap()
}

fn exactly(value: f64) -> BigRational {
    BigRational::from_float(value).unwrap()
}

impl Process {
    /// If it `must_end`, one side of each coin leads on to a later state, so that every policy ends the run.
    fn random(random: &mut Random, must_end: bool) -> Process {
        let amounts = &AMOUNTS[..if random.random() { 4 } else { AMOUNTS.len() }];
        let mut coin = |state: usize| Coin {
            label: *LABELS.choose(random).unwrap(),
            next: [random.random_range(0..STATES), random.random_range(if must_end { state + 1 } else { 0 }..STATES)],
            amounts: [(); 2].map(|()| [(); 2].map(|()| *amounts.choose(random).unwrap())),
            violates: [(); 2].map(|()| random.random_bool(0.2)),
        };
        Process((0..STATES - 1).map(|state| [coin(state), coin(state)]).collect())
    }

    fn text(&self) -> String {
        let mut text = format!(
            "state_fluent(at(S), multivalued) :- between(0, {0}, S). terminal_state :- at({0}, 0). initially(at(0)).
             action(a0). action(a1). violation(n) :- a0, a1. sanction(n, 0).\n",
            STATES - 1
        );
        for (state, action, side) in itertools::iproduct!(0..STATES - 1, 0..2, 0..2) {
            let (Coin { label: [low, high], next, amounts, violates }, id) =
                (&self.0[state][action], 2 * state + action);
            let (sign, side_atom) = (["", "not"][side], format!("s({id},{side})"));
            if side == 0 {
                writeln!(text, "[{low},{high}]::c({id}).").unwrap();
            }
            writeln!(
                text,
                "{side_atom} :- at({state}, 0), a{action}, {sign} c({id}). at({}, 1) :- {side_atom}.",
                next[side]
            )
            .unwrap();
            for (part, amount) in amounts[side].iter().enumerate() {
                writeln!(text, "r({id},{side},{part}) :- {side_atom}. utility(r({id},{side},{part}), {amount}).")
                    .unwrap();
            }
            if violates[side] {
                writeln!(text, "violation(n) :- {side_atom}.").unwrap();
            }
        }
        text
    }

    /// The two sides of a coin: the mass, the next state, the reward, and whether it violates the norm.
    fn sides(&self, state: usize, action: usize, end: usize) -> [(BigRational, usize, BigRational, bool); 2] {
        let Coin { label, next, amounts, violates } = &self.0[state][action];
        let masses = [rational(label[end]), BigRational::one() - rational(label[end])];
        [0, 1].map(|side| {
            (masses[side].clone(), next[side], amounts[side].map(rational).into_iter().sum(), violates[side])
        })
    }

    /// The value of each state under a policy and one end of each label, by Gaussian elimination. With `risk`, it is
    /// the chance of a violation, which needs every run to end.
    fn chain(&self, policy: &[usize], ends: &[usize], discount: &BigRational, risk: bool) -> Vec<BigRational> {
        let mut rows = vec![vec![BigRational::zero(); STATES + 1]; STATES];
        (0..STATES).for_each(|state| rows[state][state] = BigRational::one());
        for state in 0..STATES - 1 {
            for (mass, next, reward, violates) in self.sides(state, policy[state], ends[state]) {
                rows[state][STATES] +=
                    &mass * if risk { BigRational::from_integer(u8::from(violates).into()) } else { reward };
                if !(risk && violates) {
                    rows[state][next] -= mass * discount;
                }
            }
        }
        for (pivot, other) in itertools::iproduct!(0..STATES, 0..STATES).filter(|(pivot, other)| pivot != other) {
            let factor = &rows[other][pivot] / &rows[pivot][pivot];
            rows[other] = rows[other].iter().zip(&rows[pivot]).map(|(own, theirs)| own - &factor * theirs).collect();
        }
        rows.iter().enumerate().map(|(state, row)| &row[STATES] / &row[state]).collect()
    }

    /// The maximin value of each state.
    fn optimum(&self, discount: &str, horizon: Option<usize>) -> Vec<BigRational> {
        let discount = &rational(discount);
        let Some(horizon) = horizon else {
            let worst = |policy: Vec<usize>| {
                extreme(choices().map(|ends| self.chain(&policy, &ends, discount, false)), Ord::min)
            };
            return extreme(choices().map(worst), Ord::max);
        };
        (0..horizon).fold(vec![BigRational::zero(); STATES], |after, _| {
            let value = |state, action, end| -> BigRational {
                self.sides(state, action, end)
                    .into_iter()
                    .map(|(mass, next, reward, _)| mass * (reward + discount * &after[next]))
                    .sum()
            };
            let best = |state| {
                [0, 1].map(|action| value(state, action, 0).min(value(state, action, 1))).into_iter().max().unwrap()
            };
            (0..STATES - 1).map(best).chain([BigRational::zero()]).collect()
        })
    }
}

/// Each way to pick one of two things in every state that is not terminal.
fn choices() -> impl Iterator<Item = Vec<usize>> {
    (1..STATES).map(|_| 0..2).multi_cartesian_product()
}

fn extreme(
    vectors: impl Iterator<Item = Vec<BigRational>>,
    pick: fn(BigRational, BigRational) -> BigRational,
) -> Vec<BigRational> {
    vectors.reduce(|one, other| one.into_iter().zip(other).map(|(a, b)| pick(a, b)).collect()).unwrap()
}

#[track_caller]
fn assert_encloses([lower, upper]: [f64; 2], truth: &BigRational, note: &str) {
    assert!(exactly(lower) <= *truth && *truth <= exactly(upper), "[{lower}, {upper}] misses {truth}: {note}");
}

#[test]
fn every_solver_encloses_the_exact_values() {
    let objectives =
        [("0.9", None), ("0.9999", None), ("0.99999999", None), ("1", None), ("1", Some(7)), ("0.999", Some(20))];
    let (mut met, mut short) = (0, 0);
    for (seed, mut random) in cases(72) {
        let (discount, horizon) = objectives[seed as usize % objectives.len()];
        let process = Process::random(&mut random, discount == "1" && horizon.is_none());
        // The factored backup has no policy iteration, and would take as many sweeps as a run has steps.
        let is_quick = horizon.is_some() || discount == "0.9";
        let method = if is_quick && random.random() { Method::Factored } else { Method::Sparse };
        let (text, truth) = (process.text(), process.optimum(discount, horizon));
        let note = format!("seed {seed}, discount {discount}, {horizon:?}, {method:?}\n{text}");
        let options =
            SolveOptions { discount: discount.parse().ok(), horizon, method, all_states: true, ..Default::default() };
        let solution = match Program::from_text(&text, Syntax::Prolog).solve(&options) {
            Err(error) if error.message().contains("runs are too long") => continue,
            solved => solved.unwrap_or_else(|error| panic!("{error}\n{note}")),
        };
        assert_encloses([solution.lower.unwrap(), solution.upper.unwrap()], &truth[0], &note);
        for (row, truth) in solution.policy.iter().zip_eq(&truth) {
            let distance = (exactly(row.value) - truth).max(truth - exactly(row.value));
            assert!(
                distance <= exactly(solution.error),
                "{} is not within {} of {truth}: {note}",
                row.value,
                solution.error
            );
        }
        assert!(solution.stopped.is_some() || solution.error == options.epsilon, "{note}");
        *if solution.error == options.epsilon { &mut met } else { &mut short } += 1;
        if let (Some(bounds), "1", None) = (solution.norms[0].risk_bounds, discount, horizon) {
            let policy = super::actions(&solution);
            let risks = choices().map(|ends| process.chain(&policy, &ends, &BigRational::one(), true));
            assert_encloses(bounds, &extreme(risks, Ord::max)[0], &note);
        }
    }
    assert!(met > 10 && short > 10, "{met} {short}");
}

/// An MDP whose backups stop at a limit after so many sweeps.
struct Stopping<'a>(&'a dyn Mdp, AtomicUsize);

struct StoppingBackup<'a>(Box<dyn Backup + 'a>, &'a AtomicUsize);

impl Mdp for Stopping<'_> {
    fn states(&self) -> usize {
        self.0.states()
    }

    fn actions(&self) -> usize {
        self.0.actions()
    }

    fn is_terminal(&self, state: usize) -> bool {
        self.0.is_terminal(state)
    }

    fn backup<'a>(&'a self, operator: &BellmanOperator, budget: &'a Budget) -> Result<Box<dyn Backup + 'a>> {
        Ok(Box::new(StoppingBackup(self.0.backup(operator, budget)?, &self.1)))
    }
}

impl Backup for StoppingBackup<'_> {
    fn sweep(&mut self, values: &[f64], mask: ActionMask, slack: f64, backed_up: &mut [f64]) -> Result<f64> {
        self.1.fetch_update(Relaxed, Relaxed, |left| left.checked_sub(1)).map_err(|_| Error::limit("stopped"))?;
        self.0.sweep(values, mask, slack, backed_up)
    }

    fn action_values(
        &mut self,
        values: &[f64],
        mask: ActionMask,
        slack: f64,
        visit: &mut dyn FnMut(usize, u32, f64),
    ) -> Result<f64> {
        self.0.action_values(values, mask, slack, visit)
    }
}

#[test]
fn a_stopped_iteration_encloses_the_exact_values() {
    let (budget, mut stopped) = (&Budget::unlimited(), 0);
    for (seed, mut random) in cases(60) {
        let (discount, horizon) = *[("0.9", None), ("0.999999", None), ("1", Some(30))].choose(&mut random).unwrap();
        let process = Process::random(&mut random, false);
        let (text, truth) = (process.text(), process.optimum(discount, horizon));
        let space: Arc<StateSpace> = super::state_space(&text, Method::Sparse);
        let mdp = &Stopping(space.mdp(), random.random_range(1..20).into());
        let problem =
            Problem { mdp, accumulation: Accumulation::new(discount.parse().unwrap(), horizon), epsilon: 1e-6, budget };
        let found = problem.optimise(RewardModel::REWARD, Nature::Worst, StagedMask::AVAILABLE, Keep::Policy).unwrap();
        stopped += usize::from(found.stopped.as_ref().is_some_and(|limit| limit.message() == "stopped"));
        for (state, &value) in found.values.iter().enumerate() {
            let bounds = crate::base::enclosure::Enclosure::around(value, found.error);
            assert_encloses(
                [bounds.lower(), bounds.upper()],
                &truth[space.state(state)[0] as usize],
                &format!("seed {seed}\n{text}"),
            );
        }
    }
    assert!(stopped > 30, "{stopped}");
}
