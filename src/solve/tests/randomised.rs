//! A policy that randomises and remembers, in the one induced chain and the one simulator.

use std::sync::Arc;

use smallvec::smallvec;

use super::state_space;
use crate::base::budget::Budget;
use crate::ground::program::AtomId;
use crate::model::{ActionId, Transition};
use crate::plan::backup::{Nature, RewardModel};
use crate::plan::objective::Accumulation;
use crate::plan::problem::Keep;
use crate::policy::chain::{Explicit, InducedChain};
use crate::policy::draw::StepSimulator;
use crate::policy::simulate::{Trials, simulate};
use crate::policy::{Distribution, Memory, Policy, surely};
use crate::*;

const BET: ActionId = ActionId(0);
const PASS: ActionId = ActionId(1);
const HALVED: Accumulation = Accumulation::Discounted { discount: 0.5 };

/// It bets with a chance of 1/4. If it is `cautious`, it always passes in the step after a bet.
struct Gambler {
    cautious: bool,
}

impl Policy for Gambler {
    fn initial_memory(&self) -> Memory {
        Memory(0)
    }

    fn decide(&self, _: &[u32], memory: &Memory, _: usize) -> Result<Distribution> {
        Ok(if memory.0 == 1 { surely(PASS) } else { smallvec![(BET, 0.25), (PASS, 0.75)] })
    }

    fn update(&self, _: &Memory, action: ActionId, _: &[AtomId], _: &[u32]) -> Result<Memory> {
        Ok(Memory(u32::from(self.cautious && action == BET)))
    }
}

fn casino(label: &str) -> String {
    format!(
        "state_fluent(broke). action(bet). action(pass). {label}::win :- bet. utility(win, 8). utility(pass, 1).
         violation(loss) :- bet, not win. sanction(loss, 0). 0.5::broke(1). terminal_state :- broke(0)."
    )
}

fn value(chain: &InducedChain, nature: Nature) -> f64 {
    let budget = Budget::unlimited();
    let evaluator = chain.evaluator(HALVED, 1e-9, &budget);
    evaluator.at_start(&evaluator.values(RewardModel::REWARD, nature, Keep::Nothing).unwrap(), nature).unwrap().value
}

#[test]
fn a_mixture_earns_the_mean_of_its_actions() {
    let budget = Budget::unlimited();
    for method in [Method::Sparse, Method::Factored] {
        let space = state_space(&casino("[0.25,0.5]"), method);
        let chain = InducedChain::memoryless(space, &Gambler { cautious: false }, None, &budget).unwrap();
        // A step earns 1/4 · 8p + 3/4, and the next one counts for 1/4.
        assert!((value(&chain, Nature::Worst) - 1.25 / 0.75).abs() < 1e-9);
        assert!((value(&chain, Nature::Best) - 1.75 / 0.75).abs() < 1e-9);
        // A step breaks the norm with a chance of up to 3/16, and is followed by another with a chance of 1/2.
        let evaluator = chain.evaluator(HALVED, 1e-9, &budget);
        assert!(evaluator.risk(0, u64::MAX).unwrap().error_of(6.0 / 19.0) < 1e-9);
        let run = evaluator.counterexample(0, &evaluator.violable(0).unwrap().unwrap()).unwrap();
        assert_eq!(run.iter().map(|&(_, action)| action).collect::<Vec<_>>(), [BET]);
    }
}

#[test]
fn the_product_and_the_simulator_agree_with_the_exact_value() {
    let (budget, policy) = (Budget::unlimited(), Gambler { cautious: true });
    let space: Arc<_> = state_space(&casino("0.5"), Method::Sparse);
    let rows = space.rows().unwrap();
    let model = Explicit { rows, state: &|state| rows.states.get(state), unavailable: &|_, _| unreachable!() };
    // V = 7/4 + 1/4 (3/4 V + 1/4 W), where W = 1 + V/4 is the value after a bet.
    let exact = 116.0 / 51.0;
    assert!(
        (value(&InducedChain::product(model, &policy, [], None, &budget).unwrap(), Nature::Worst) - exact).abs() < 1e-9
    );
    let start = Transition::certain(&space.step, &[0]);
    let trials = Trials { count: 4000, traced: 0, seed: 1, accumulation: HALVED, epsilon: 1e-3 };
    let reward = simulate(&StepSimulator::new(&space.step, &start, None), &policy, trials, &budget).unwrap().reward;
    assert!((reward.mean - exact).abs() < 4.0 * reward.standard_error.unwrap(), "{reward:?}");
}
