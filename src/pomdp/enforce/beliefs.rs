//! The second way: lower the value of each belief that a forbidden run can end in, while values are iterated.
//!
//! The beliefs are the first that the start leads to; a later one is replaced by the nearest of them.
//! A belief does not tell which run led to it, so innocent runs that end in it pay as well.

use indexmap::{IndexMap, IndexSet};
use rustc_hash::FxBuildHasher;

use super::Task;
use crate::base::error::{Error, Result};
use crate::base::id::{Id, IdVec};
use crate::pomdp::controller::{Controller, Node, NodeId};
use crate::pomdp::model::{Belief, ObservationId, fingerprint, greatest, normalize};

const MOST_BELIEFS: usize = 1000;

/// One action at one belief, as the node that would take it.
struct Candidate {
    node: Node,
    reward: f64,
    /// The probability of each edge.
    chances: Vec<f64>,
    /// The observations that lead to the very belief that follows them, and not to a near one.
    exact: Vec<ObservationId>,
}

type Grid = IdVec<NodeId, Vec<Candidate>>;

pub fn controller(task: &Task) -> Result<Controller> {
    let grid = grid(task)?;
    let penalties = penalties(task, &grid)?;
    let worth = |Candidate { node, reward, chances, .. }: &Candidate, values: &IdVec<NodeId, f64>| {
        let later = |(&(_, next), chance): (&(_, NodeId), &f64)| {
            chance * (task.objective.discount * values[next] - penalties[next])
        };
        reward + node.next.iter().zip(chances).map(later).sum::<f64>()
    };
    let best =
        |candidates: &[Candidate], values: &_| greatest(candidates.iter().map(|candidate| worth(candidate, values)));
    let mut values = IdVec::filled(0.0, grid.len());
    for _ in 0..task.objective.cutoff(task.pomdp, task.epsilon / task.hard_penalty).0 {
        task.budget.check()?;
        values = grid.iter().map(|candidates| best(candidates, &values).1).collect();
    }
    let nodes = grid.iter().map(|candidates| candidates[best(candidates, &values).0].node.clone()).collect();
    Ok(Controller { nodes }.started_at(Controller::START))
}

fn grid(task: &Task) -> Result<Grid> {
    let (blind, mut beliefs, mut grid) =
        (&task.blind, IndexMap::<_, Belief, FxBuildHasher>::default(), Grid::default());
    let mut start = blind.running(&blind.start);
    normalize(&mut start);
    beliefs.insert(fingerprint(&start), start);
    while let Some(belief) = beliefs.get_index(grid.len()).map(|(_, belief)| belief.clone()) {
        task.budget.check()?;
        let candidate = |action| {
            let mut exact = Vec::new();
            let edge = |(seen, mut after): (_, Belief)| {
                let chance = normalize(&mut after);
                let key = fingerprint(&after);
                let near = (beliefs.len() >= MOST_BELIEFS && !beliefs.contains_key(&key))
                    .then(|| greatest(beliefs.values().map(|other| overlap(&after, other))));
                let near = near.filter(|&(_, overlap)| overlap > 0.0).map(|(near, _)| near);
                exact.extend(near.is_none().then_some(seen));
                ((seen, NodeId::new(near.unwrap_or_else(|| beliefs.insert_full(key, after).0))), chance)
            };
            let (next, chances) = blind.continuations(&belief, action).into_iter().map(edge).unzip();
            Candidate {
                node: Node { action, next },
                reward: blind.believed(&belief, action, |step| step.reward),
                chances,
                exact,
            }
        };
        let candidates: Vec<Candidate> = blind.available(&belief).map(candidate).collect();
        if candidates.is_empty() {
            return Err(Error::new(
                "--enforce beliefs needs an action at every belief that is available in all its states",
            ));
        }
        grid.push(candidates);
    }
    Ok(grid)
}

/// The mass that two beliefs share, or 0 unless they allow the same states.
fn overlap(belief: &Belief, other: &Belief) -> f64 {
    let alike = belief.iter().map(|(state, _)| state).eq(other.iter().map(|(state, _)| state));
    if alike { belief.iter().zip(other).map(|(a, b)| a.1.min(b.1)).sum() } else { 0.0 }
}

/// For each belief, the greatest penalty of a step that can end in it.
fn penalties(task: &Task, grid: &Grid) -> Result<IdVec<NodeId, f64>> {
    let mut penalties = IdVec::filled(0.0, grid.len());
    let start = task.pomdp.start.iter().map(|&(state, _)| (Controller::START, state));
    let (mut pairs, mut done): (IndexSet<_, FxBuildHasher>, _) = (start.collect(), 0);
    while let Some(&(belief, state)) = pairs.get_index(done) {
        task.budget.check()?;
        for Candidate { node, exact, .. } in &grid[belief] {
            for outcome in task.pomdp.onward(state, node.action) {
                let Some(next) = node.after(outcome.observation).filter(|_| exact.contains(&outcome.observation))
                else {
                    continue;
                };
                penalties[next] = task.penalty(outcome).max(penalties[next]);
                pairs.insert((next, outcome.next));
            }
        }
        done += 1;
    }
    Ok(penalties)
}
