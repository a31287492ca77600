//! The second way: lower the value of each belief that a forbidden run can end in, while values are iterated.
//!
//! The beliefs are the first that the start leads to; a later one is replaced by the nearest of them.
//! A belief does not tell which run led to it, so innocent runs that end in it pay as well.

use indexmap::{IndexMap, IndexSet};
use rustc_hash::FxBuildHasher;

use super::NormBlind;
use crate::base::error::{Error, Result};
use crate::base::id::{Id, IdVec};
use crate::policy::Memory;
use crate::pomdp::belief::{Belief, argmax, fingerprint, normalize};
use crate::pomdp::controller::{Controller, MachineState};
use crate::pomdp::model::ObservationId;

const MOST_BELIEFS: usize = 1000;

/// One action at one belief, as the node that would take it.
struct GridAction {
    node: MachineState,
    reward: f64,
    /// The probability of each edge.
    chances: Vec<f64>,
    /// The observations that lead to the very belief that follows them, and not to a near one.
    exact: Vec<ObservationId>,
}

type Grid = IdVec<Memory, Vec<GridAction>>;

pub fn controller(task: &NormBlind) -> Result<Controller> {
    let grid = grid(task)?;
    let penalties = penalties(task, &grid)?;
    let value = |GridAction { node, reward, chances, .. }: &GridAction, values: &IdVec<Memory, f64>| {
        let later = |(&(_, next), chance): (&(_, Memory), &f64)| {
            chance * (task.accumulation.discount() * values[next] - penalties[next])
        };
        reward + node.next.iter().zip(chances).map(later).sum::<f64>()
    };
    let best =
        |candidates: &[GridAction], values: &_| argmax(candidates.iter().map(|candidate| value(candidate, values)));
    let mut values = IdVec::filled(0.0, grid.len());
    let sweeps = task.accumulation.truncation(task.pomdp.largest_reward(), task.epsilon / task.hard_penalty);
    for _ in 0..sweeps.expect("the discount is below 1") {
        task.budget.check()?;
        values = grid.iter().map(|candidates| best(candidates, &values).1).collect();
    }
    let nodes = grid.iter().map(|candidates| candidates[best(candidates, &values).0].node.clone()).collect();
    Ok(Controller { nodes }.started_at(Controller::START))
}

fn grid(task: &NormBlind) -> Result<Grid> {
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
                    .then(|| argmax(beliefs.values().map(|other| overlap(&after, other))));
                let near = near.filter(|&(_, overlap)| overlap > 0.0).map(|(near, _)| near);
                exact.extend(near.is_none().then_some(seen));
                ((seen, Memory::new(near.unwrap_or_else(|| beliefs.insert_full(key, after).0))), chance)
            };
            let (next, chances) = blind.successors(&belief, action).into_iter().map(edge).unzip();
            GridAction {
                node: MachineState { action, next },
                reward: blind.believed(&belief, action, |step| step.reward),
                chances,
                exact,
            }
        };
        let candidates: Vec<GridAction> = blind.available(&belief).map(candidate).collect();
        if candidates.is_empty() {
            return Err(Error::new(
                "--enforce beliefs needs an action at every belief that is available in all its states",
            )
            .help("--enforce product avoids such beliefs where it can"));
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
fn penalties(task: &NormBlind, grid: &Grid) -> Result<IdVec<Memory, f64>> {
    let mut penalties = IdVec::filled(0.0, grid.len());
    let start = task.pomdp.start.iter().map(|&(state, _)| (Controller::START, state));
    let (mut pairs, mut done): (IndexSet<_, FxBuildHasher>, _) = (start.collect(), 0);
    while let Some(&(belief, state)) = pairs.get_index(done) {
        task.budget.check()?;
        for GridAction { node, exact, .. } in &grid[belief] {
            for (_, outcome) in task.pomdp.onward(state, node.action) {
                let seen = task.pomdp.observation(outcome.label);
                let Some(next) = node.after(seen).filter(|_| exact.contains(&seen)) else {
                    continue;
                };
                penalties[next] = task.penalty(outcome.label).max(penalties[next]);
                pairs.insert((next, outcome.next));
            }
        }
        done += 1;
    }
    Ok(penalties)
}
