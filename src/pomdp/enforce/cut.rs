//! The first way: solve without the norms, and cut the last step off each forbidden run.
//!
//! The paper's agent stops at the cut. A process offers no such action, so ours takes the best action that violates
//! nothing, and goes on from the norm-blind node that is then best. Nodes are copied to tell runs apart.

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use super::{NormBlind, forget};
use crate::base::error::Result;
use crate::base::id::{Id, IdVec};
use crate::model::{ActionId, Outcome};
use crate::plan::backup::RewardModel;
use crate::policy::Memory;
use crate::pomdp::belief::{Belief, argmax, normalize};
use crate::pomdp::controller::{Controller, MachineState};
use crate::pomdp::pairs::Pairs;
use crate::pomdp::values::{PairValues, Valuation};
use crate::pomdp::{Solver, optimum};

pub fn controller(task: &NormBlind) -> Result<Controller> {
    let NormBlind { pomdp, blind, accumulation, budget, .. } = task;
    let solution = optimum(blind, *accumulation, task.epsilon, Solver::PointBased, budget)?;
    let original = solution.stopped.map_or(Ok(solution.controller), Err)?.completed(pomdp.names.observations.len());
    let roots = itertools::iproduct!(original.nodes.ids(), task.plain.iter().copied());
    let pairs = Pairs::new(blind, &original, roots, budget)?;
    let (rewards, epsilon) = (&RewardModel::REWARD, task.epsilon / 1000.0);
    let valuation = Valuation { rewards, forbidden: &[], accumulation: *accumulation, epsilon };
    let values = PairValues::new(&pairs, valuation, budget)?;
    let best_node = |belief: &Belief| {
        let plain = forget(&task.plain, belief);
        argmax(original.nodes.ids().map(|node| values.at(node, &plain)))
    };
    let value = |belief: &Belief, action: ActionId| {
        let later: f64 = pomdp.successors(belief, action).values().map(|after| best_node(after).1).sum();
        pomdp.believed(belief, action, |outcome| outcome.reward) + accumulation.discount() * later
    };

    // A copy is an original node with the states that it can be in. It keeps the first belief that reached it.
    let key = |node: Memory, belief: &Belief| (node, belief.iter().map(|&(state, _)| state).collect::<Vec<_>>());
    let start = pomdp.running(&pomdp.start);
    let mut copies: IndexMap<_, Belief, FxBuildHasher> =
        [(key(Controller::START, &start), start)].into_iter().collect();
    let mut nodes = IdVec::<Memory, MachineState>::default();
    while let Some((&(node, _), belief)) = copies.get_index(nodes.len()) {
        budget.check()?;
        let (node, mut belief) = (&original.nodes[node], belief.clone());
        normalize(&mut belief);
        let violates = |(_, outcome): (f64, Outcome)| pomdp.violations(outcome.label).next().is_some();
        let innocent = |&action: &ActionId| !belief.iter().any(|&(it, _)| pomdp.outcomes(it, action).any(violates));
        let options: Vec<ActionId> = pomdp.available(&belief).filter(innocent).collect();
        let cut = !options.is_empty() && !options.contains(&node.action);
        let action =
            if cut { options[argmax(options.iter().map(|&action| value(&belief, action))).0] } else { node.action };
        let edge = |(seen, after): (_, Belief)| {
            let next = node.after(seen).filter(|_| !cut).unwrap_or_else(|| Memory::new(best_node(&after).0));
            let copy = copies.entry(key(next, &after));
            let next = Memory::new(copy.index());
            copy.or_insert(after);
            (seen, next)
        };
        nodes.push(MachineState { action, next: pomdp.successors(&belief, action).into_iter().map(edge).collect() });
    }
    Ok(Controller { nodes })
}
