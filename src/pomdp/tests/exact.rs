//! Every bound against exact rationals, on processes that are chosen to be ill-conditioned.

use std::fmt::Write;
use std::sync::Arc;
use std::time::Duration;

use itertools::{Itertools, iproduct};
use num_rational::BigRational;
use num_traits::{One, Zero};
use rand::RngExt;
use rand::seq::IndexedRandom;

use crate::base::budget::Budget;
use crate::base::enclosure::Enclosure;
use crate::base::id::Id;
use crate::base::source::{Source, SourceId, Sources};
use crate::model::ActionId;
use crate::plan::objective::Accumulation;
use crate::policy::Memory;
use crate::pomdp::cassandra::read;
use crate::pomdp::controller::{Controller, MachineState};
use crate::pomdp::model::ObservationId;
use crate::pomdp::vector_policy::ActionVectors;
use crate::pomdp::{Pomdp, Solver, optimum};
use crate::testing::{Random, cases};
use crate::{Enforce, ErrorKind, Program, SolveOptions, Syntax};

/// There are two states, two actions and two observations.
const BOTH: std::ops::Range<usize> = 0..2;
const COINS: [[&str; 2]; 5] =
    [["0.5", "0.5"], ["0.1", "0.9"], ["0.7", "0.3"], ["0.000000000001", "0.999999999999"], ["0.9999999", "0.0000001"]];
const AMOUNTS: [&str; 8] = ["0", "0.1", "-1", "0.3", "0.000000007", "1000000000000.1", "-1000000000000", "-33333.3"];
const COSTS: [&str; 4] = ["-0.1", "-1", "-0.007", "-33333.3"];

type Coin = [&'static str; 2];
type Vector = [BigRational; 2];

struct Process {
    start: Coin,
    /// By action and state.
    transitions: [[Coin; 2]; 2],
    /// By action and next state.
    observations: [[Coin; 2]; 2],
    /// By action, state and next state.
    rewards: [[[&'static str; 2]; 2]; 2],
}

fn rational(decimal: &str) -> BigRational {
    let (whole, fraction) = decimal.split_once('.').unwrap_or((decimal, ""));
    format!("{whole}{fraction}/1{}", "0".repeat(fraction.len())).parse().unwrap()
}

#[track_caller]
fn assert_encloses(bounds: Enclosure, truth: &BigRational, seed: u64) {
    let [lower, upper] = [bounds.lower(), bounds.upper()].map(|end| BigRational::from_float(end).unwrap());
    assert!(lower <= *truth && *truth <= upper, "seed {seed}: {bounds:?} misses {truth}");
}

impl Process {
    /// If it `reveals` the next state, its optimum has a closed form.
    fn random(random: &mut Random, amounts: &[&'static str], reveals: bool) -> Process {
        let mut coin = || *COINS.choose(random).unwrap();
        let (start, transitions) = (coin(), [(); 2].map(|()| [coin(), coin()]));
        let observations = [(); 2].map(|()| if reveals { [["1", "0"], ["0", "1"]] } else { [coin(), coin()] });
        let rewards = [(); 2].map(|()| [(); 2].map(|()| [(); 2].map(|()| *amounts.choose(random).unwrap())));
        Process { start, transitions, observations, rewards }
    }

    fn pomdp(&self) -> Pomdp {
        let mut text = format!("states: 2 actions: 2 observations: 2 start: {}\n", self.start.join(" "));
        for (action, state) in iproduct!(BOTH, BOTH) {
            writeln!(text, "T: {action} : {state} {}", self.transitions[action][state].join(" ")).unwrap();
            writeln!(text, "O: {action} : {state} {}", self.observations[action][state].join(" ")).unwrap();
            for next in BOTH {
                writeln!(text, "R: {action} : {state} : {next} : * {}", self.rewards[action][state][next]).unwrap();
            }
        }
        let (sources, budget): (Sources, _) = (vec![Source::from_text("test", &text)].into(), Budget::unlimited());
        read(&sources, SourceId(0), &budget).unwrap().pomdp(None, &budget).unwrap()
    }

    /// The process as a program, in which each reward is the sum of two utilities that cancel.
    fn program(&self, more: &str) -> Program {
        let mut text = format!(
            "state_fluent(x). {}::initially(x). action(a0). action(a1). observation(o). {more}
             at(0,T) :- between(0,1,T), not x(T). at(1,T) :- between(0,1,T), x(T).
             up. down. utility(up, 1000.1). utility(down, -1000.1).\n",
            self.start[1]
        );
        for (action, state) in iproduct!(BOTH, BOTH) {
            writeln!(text, "{}::x(1) :- a{action}, at({state},0).", self.transitions[action][state][1]).unwrap();
            writeln!(text, "{}::o :- a{action}, at({state},1).", self.observations[action][state][1]).unwrap();
            for (next, amount) in self.rewards[action][state].iter().enumerate() {
                let atom = format!("r({action},{state},{next})");
                writeln!(text, "{atom} :- a{action}, at({state},0), at({next},1). utility({atom}, {amount}).").unwrap();
            }
        }
        Program::from_text(&text, Syntax::Prolog)
    }

    fn mass(&self, action: usize, state: usize, next: usize, seen: usize) -> BigRational {
        rational(self.transitions[action][state][next]) * rational(self.observations[action][next][seen])
    }

    fn reward(&self, action: usize, state: usize) -> BigRational {
        BOTH.map(|next| rational(self.transitions[action][state][next]) * rational(self.rewards[action][state][next]))
            .sum()
    }

    /// The optimum over some steps, from the definition.
    fn finite_optimum(&self, weights: &Vector, discount: &BigRational, steps: usize) -> BigRational {
        let value = |action: usize| -> BigRational {
            let after = |seen| [0, 1].map(|next| BOTH.map(|at| &weights[at] * self.mass(action, at, next, seen)).sum());
            let later: BigRational = BOTH.map(|seen| self.finite_optimum(&after(seen), discount, steps - 1)).sum();
            BOTH.map(|state| &weights[state] * self.reward(action, state)).sum::<BigRational>() + discount * later
        };
        if steps == 0 { BigRational::zero() } else { value(0).max(value(1)) }
    }

    /// The value of nodes that are each an action and the next node for each observation, by Gaussian elimination.
    fn controller_value(&self, nodes: &[[usize; 3]], discount: &BigRational) -> BigRational {
        let size = 2 * nodes.len();
        let mut rows = vec![vec![BigRational::zero(); size + 1]; size];
        for (pair, row) in rows.iter_mut().enumerate() {
            let ([action, edges @ ..], state) = (nodes[pair / 2], pair % 2);
            (row[pair], row[size]) = (BigRational::one(), self.reward(action, state));
            for (next, seen) in iproduct!(BOTH, BOTH) {
                row[2 * edges[seen] + next] -= discount * self.mass(action, state, next, seen);
            }
        }
        for (pivot, other) in iproduct!(0..size, 0..size).filter(|(pivot, other)| pivot != other) {
            if !rows[other][pivot].is_zero() {
                let factor = &rows[other][pivot] / &rows[pivot][pivot];
                rows[other] = rows[other].iter().zip(&rows[pivot]).map(|(own, it)| own - &factor * it).collect();
            }
        }
        BOTH.map(|state| rational(self.start[state]) * &rows[state][size] / &rows[state][state]).sum()
    }

    /// Where observations reveal the state, an optimal policy has a first action and then one for each state.
    fn revealed_optimum(&self, discount: &BigRational) -> BigRational {
        let value = |(first, a, b)| self.controller_value(&[[first, 1, 2], [a, 1, 2], [b, 1, 2]], discount);
        iproduct!(BOTH, BOTH, BOTH).map(value).max().unwrap()
    }
}

fn accumulation(discount: &str, horizon: Option<usize>) -> Accumulation {
    Accumulation::new(discount.parse().unwrap(), horizon)
}

fn plain(controller: &Controller) -> Vec<[usize; 3]> {
    let nodes = controller.completed(2).nodes;
    nodes.iter().map(|node| [node.action.index(), node.next[0].1.index(), node.next[1].1.index()]).collect()
}

#[test]
fn a_finite_horizon_is_enclosed() {
    let (mut met, mut short) = (0, 0);
    for (seed, mut random) in cases(40) {
        let amounts = if seed % 2 == 0 { &AMOUNTS[..] } else { &AMOUNTS[..5] };
        let (process, discount) =
            (Process::random(&mut random, amounts, false), ["1", "0.9", "0.1"][seed as usize % 3]);
        let truth = process.finite_optimum(&process.start.map(rational), &rational(discount), 3);
        let (pomdp, budget) = (process.pomdp(), Budget::unlimited());
        let solution = optimum(&pomdp, accumulation(discount, Some(3)), 1e-9, Solver::PointBased, &budget).unwrap();
        assert_encloses(solution.value, &truth, seed);

        let options = SolveOptions { discount: discount.parse().ok(), horizon: Some(3), ..SolveOptions::default() };
        let solution = process.program("").solve(&options).unwrap();
        let bounds = Enclosure::new(solution.lower.unwrap(), solution.upper.unwrap());
        assert_encloses(bounds, &truth, seed);
        assert_eq!(solution.stopped.is_some(), bounds.width() > options.epsilon, "seed {seed}");
        *if solution.stopped.is_none() { &mut met } else { &mut short } += 1;
    }
    assert!(met >= 20 && short > 5, "{met} {short}");
}

/// Near a discount of 1 the clock stops both solvers, and the bounds must hold wherever it does.
#[test]
fn both_solvers_enclose_the_optimum_wherever_they_stop() {
    let (mut ended, mut stopped) = (0, 0);
    for (seed, mut random) in cases(60) {
        let process = Process::random(&mut random, &AMOUNTS, true);
        let discount = ["0.1", "0.7", "0.9", "0.999", "0.99999999"][seed as usize % 5];
        let (pomdp, truth) = (process.pomdp(), process.revealed_optimum(&rational(discount)));
        for solver in [Solver::PointBased, Solver::PolicyIteration] {
            let timeout = (discount.len() > 3).then(|| Duration::from_millis(1 << (seed % 6)));
            let budget = Budget::new(timeout, u64::MAX, Arc::new(()));
            let solution = match optimum(&pomdp, accumulation(discount, None), 1e-14, solver, &budget) {
                Err(limit) if limit.kind() == ErrorKind::Limit && timeout.is_some() => continue,
                solution => solution.unwrap(),
            };
            assert_encloses(solution.value, &truth, seed);
            if solution.controller.nodes.len() <= 6 {
                assert_encloses(
                    solution.value,
                    &process.controller_value(&plain(&solution.controller), &rational(discount)),
                    seed,
                );
            }
            *if solution.stopped.is_none() { &mut ended } else { &mut stopped } += 1;
        }
    }
    assert!(ended >= 72 && stopped > 0, "{ended} {stopped}");
}

/// Each step ends the run with probability 0.3, which is the same as a discount of 0.7.
#[test]
fn a_total_reward_is_enclosed() {
    for (seed, mut random) in cases(16) {
        let process = Process::random(&mut random, if seed % 2 == 0 { &AMOUNTS } else { &COSTS }, true);
        let program = process.program("state_fluent(over). 0.3::over(1). terminal_state :- over(0).");
        let solution =
            program.solve(&SolveOptions { discount: Some(1.0), epsilon: 1e-12, ..Default::default() }).unwrap();
        let bounds = Enclosure::new(solution.lower.unwrap(), solution.upper.unwrap());
        assert_encloses(bounds, &process.revealed_optimum(&rational("0.7")), seed);
    }
}

#[test]
fn the_value_of_a_controller_is_enclosed() {
    for (seed, mut random) in cases(60) {
        let process = Process::random(&mut random, &AMOUNTS, false);
        let discount = ["0.1", "0.9", "0.9999", "0.99999999"][seed as usize % 4];
        // The first node is on no cycle, and the second on none with the others.
        let node = |position: u32| MachineState {
            action: ActionId(random.random_range(0..2)),
            next: (0..2)
                .map(|seen| (ObservationId(seen), Memory(random.random_range(position.clamp(1, 2)..4))))
                .collect(),
        };
        let controller = Controller { nodes: (0..4).map(node).collect() };
        let value = controller.evaluate(&process.pomdp(), accumulation(discount, None), 1e-14, &Budget::unlimited());
        assert_encloses(
            value.unwrap().reward,
            &process.controller_value(&plain(&controller), &rational(discount)),
            seed,
        );
    }
}

#[test]
fn the_value_of_alpha_vectors_is_enclosed() {
    for (seed, mut random) in cases(20) {
        let process = Process::random(&mut random, &AMOUNTS, true);
        // Each action is best in its own state, and the first at the start unless the second state is the likelier.
        let vectors = ActionVectors(vec![(ActionId(0), vec![1.0, 0.0]), (ActionId(1), vec![0.0, 1.0])]);
        let first = usize::from(rational(process.start[1]) > rational(process.start[0]));
        let truth = process.controller_value(&[[first, 1, 2], [0, 1, 2], [1, 1, 2]], &rational("0.7"));
        for evaluate in [ActionVectors::evaluate, ActionVectors::evaluate_forwards] {
            let value = evaluate(&vectors, &process.pomdp(), accumulation("0.7", None), 1e-14, &Budget::unlimited());
            assert_encloses(value.unwrap().reward, &truth, seed);
        }
    }
}

#[test]
fn each_way_to_enforce_a_norm_encloses_the_value_of_its_controller() {
    for (seed, mut random) in cases(9) {
        let process = Process::random(&mut random, &AMOUNTS, true);
        let enforce = [Enforce::Cut, Enforce::Beliefs, Enforce::Vectors][seed as usize % 3];
        let options = SolveOptions { discount: Some(0.7), enforce, ..SolveOptions::default() };
        let solution = process.program("violation(n) :- a1, x(0).").solve(&options).unwrap();
        let nodes = solution.controller.unwrap().nodes.into_iter().map(|node| {
            let next = |seen: usize| node.next.iter().find(|edge| edge.seen.len() == seen).map_or(0, |edge| edge.node);
            [usize::from(&*node.action[0] == "a1"), next(0), next(1)]
        });
        let truth = process.controller_value(&nodes.collect_vec(), &rational("0.7"));
        assert_encloses(Enclosure::new(solution.lower.unwrap(), solution.upper.unwrap()), &truth, seed);
    }
}
