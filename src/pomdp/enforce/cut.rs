//! The first way: solve without the norms, and cut the last step off each forbidden run.
//!
//! The paper's agent stops at the cut. A process offers no such action, so ours takes the best action that violates
//! nothing, and goes on from the norm-blind node that is then best. Nodes are copied to tell runs apart.

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use super::Task;
use crate::base::error::Result;
use crate::base::id::{Id, IdVec};
use crate::pomdp::chain::Chain;
use crate::pomdp::controller::{Controller, Node, NodeId};
use crate::pomdp::model::{ActionId, Belief, Outcome, greatest, normalize};
use crate::pomdp::values::Values;
use crate::pomdp::{Solver, solve};

pub fn controller(task: &Task) -> Result<Controller> {
    let Task { pomdp, blind, objective, budget, .. } = task;
    let solved = solve(blind, *objective, task.epsilon, Solver::PointBased, budget)?;
    let original = solved.stopped.map_or(Ok(solved.controller), Err)?.completed(pomdp.observations.len());
    let chain =
        Chain::new(blind, &original, itertools::iproduct!(original.nodes.ids(), task.plain.iter().copied()), budget)?;
    let reward = |outcome: &Outcome| outcome.reward;
    let values = Values::new(&chain, &reward, *objective, task.epsilon, budget)?;
    let best_node = |belief: &Belief| {
        let plain = task.forget(belief);
        greatest(original.nodes.ids().map(|node| values.at(node, &plain)))
    };
    let worth = |belief: &Belief, action: ActionId| {
        let later: f64 = pomdp.continuations(belief, action).iter().map(|(_, after)| best_node(after).1).sum();
        pomdp.believed(belief, action, |outcome| outcome.reward) + objective.discount * later
    };

    // A copy is an original node with the states that it can be in. It keeps the first belief that reached it.
    let key = |node: NodeId, belief: &Belief| (node, belief.iter().map(|&(state, _)| state).collect::<Vec<_>>());
    let start = pomdp.running(&pomdp.start);
    let mut copies: IndexMap<_, Belief, FxBuildHasher> =
        [(key(Controller::START, &start), start)].into_iter().collect();
    let mut nodes = IdVec::<NodeId, Node>::default();
    while let Some((&(node, _), belief)) = copies.get_index(nodes.len()) {
        budget.check()?;
        let (node, mut belief) = (&original.nodes[node], belief.clone());
        normalize(&mut belief);
        let innocent =
            |&action: &ActionId| pomdp.believed(&belief, action, |step| pomdp.violated(step).count() as f64) == 0.0;
        let options: Vec<ActionId> = pomdp.available(&belief).filter(innocent).collect();
        let cut = !options.is_empty() && !options.contains(&node.action);
        let action =
            if cut { options[greatest(options.iter().map(|&action| worth(&belief, action))).0] } else { node.action };
        let edge = |(seen, after): (_, Belief)| {
            let next = node.after(seen).filter(|_| !cut).unwrap_or_else(|| NodeId::new(best_node(&after).0));
            let copy = copies.entry(key(next, &after));
            let next = NodeId::new(copy.index());
            copy.or_insert(after);
            (seen, next)
        };
        nodes.push(Node { action, next: pomdp.continuations(&belief, action).into_iter().map(edge).collect() });
    }
    Ok(Controller { nodes })
}
