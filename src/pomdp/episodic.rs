//! Total rewards: a discount of 1, and runs that go on until a terminal state.
//!
//! If every step that can be repeated for ever has a cost, a policy that may not end the run is worth -∞. The upper
//! bound of the search is then sound as it is. Its lower bound needs a floor: a plan may pretend to give up, at the
//! cost of so many steps. So only the exact value of its controller counts, and if that falls short, the floor sinks.

use itertools::{Itertools, iproduct};

use super::chain::Chain;
use super::model::{ActionId, Objective, Pomdp, StateId};
use super::space::Space;
use super::{Solved, search};
use crate::base::budget::Budget;
use crate::base::error::{Error, Result};
use crate::base::graph::Csr;
use crate::base::id::{Id, IdVec};
use crate::base::output::number;
use crate::model::braces;
use crate::plan::graph::end_components;
use crate::plan::problem::overtime;

/// The floor lies this many times as deep in each attempt.
const DEPTHS: [f64; 4] = [1.0, 8.0, 64.0, 512.0];
const HELP: &str = "give --horizon, or a --discount below 1";

type Pair = (StateId, ActionId);

pub fn solve(pomdp: &Pomdp, objective: Objective, epsilon: f64, budget: &Budget) -> Result<Solved> {
    let reachable = pomdp.reachable();
    let steps = iproduct!(pomdp.states.ids().filter(|state| reachable[state.index()]), pomdp.actions.ids());
    let steps = steps.filter(|&(state, action)| !pomdp.row(state, action).is_empty()).collect_vec();
    let (least, most) = pomdp.reward_range();
    let largest = most.max(-least).max(f64::MIN_POSITIVE);
    let (ceiling, sweeps) = ceiling(pomdp, &steps, least_cost(pomdp, &steps, budget)?.min(largest) / 2.0, budget)?;
    let length = (20 + sweeps + 4 * distance_to_end(pomdp, &steps)?) as f64;

    let mut space = Space::new(pomdp, objective, budget)?;
    let mut best: Option<Solved> = None;
    for depth in DEPTHS {
        (space.steps, space.range) = (depth * length, (-depth * length * largest, ceiling));
        let solved = search::solve(&space, epsilon / 2.0, budget)?;
        // A search that was stopped has used up the budget, and its controller is still worth valuing.
        let budget = &if solved.stopped.is_some() { overtime() } else { budget.clone() };
        let chain = Chain::from_start(pomdp, &solved.controller, objective, budget)?;
        let lower = chain.total(&|outcome| outcome.reward, objective, epsilon, budget)? - space.rounding();
        let stopped = solved.stopped.clone();
        if lower > best.as_ref().map_or(f64::NEG_INFINITY, |best| best.lower) {
            best = Some(Solved { lower, ..solved });
        }
        match (best, stopped) {
            (None, Some(limit)) => return Err(limit.note("no policy so far surely ends the run")),
            (Some(best), stopped) if stopped.is_some() || best.upper - best.lower <= epsilon => {
                return Ok(Solved { stopped, ..best });
            }
            (so_far, _) => best = so_far,
        }
    }
    let endless = || Error::limit("no policy was found that surely ends the run").help(HELP);
    let too_long = Error::limit("the runs are too long for the bounds to meet").help(HELP);
    best.map(|best| Solved { stopped: Some(too_long), ..best }).ok_or_else(endless)
}

/// The least cost of the steps that an agent which saw the state could repeat for ever. It must be positive.
fn least_cost(pomdp: &Pomdp, steps: &[Pair], budget: &Budget) -> Result<f64> {
    // The nodes are the states, and then the steps.
    let (states, mut moves) = (pomdp.states.len(), Csr::default());
    let choices = Csr::group(states, steps.iter().map(|(state, _)| state.0).zip(states as u32..));
    choices.iter().for_each(|choices| moves.push(choices.iter().copied()));
    steps.iter().for_each(|&(state, action)| moves.push(pomdp.row(state, action).iter().map(|step| step.next.0)));
    let components = end_components(&moves, |node| node < states, budget)?;
    let mut repeatable = steps.iter().zip(&components[states..]).filter(|(_, component)| component.is_some());
    repeatable.try_fold(f64::INFINITY, |least, (&(state, action), _)| {
        let reward = pomdp.expected(state, action, |outcome| outcome.reward) + 0.0;
        if reward < 0.0 {
            return Ok(least.min(-reward));
        }
        let (action, state, reward) = (braces(&pomdp.actions[action]), pomdp.show(state), number(reward));
        Err(Error::new("with observations and a discount of 1, each step that can be repeated for ever needs a cost")
            .note(format!("the action {action} in the state {state} can, and earns {reward}"))
            .note("no algorithm can bound the value of every such process")
            .help(format!("give it a cost, or {HELP}")))
    })
}

/// The most steps that some state needs at the least to reach a terminal one. Every state of the start must reach one.
fn distance_to_end(pomdp: &Pomdp, steps: &[Pair]) -> Result<usize> {
    let edges =
        steps.iter().flat_map(|&(state, action)| pomdp.row(state, action).iter().map(move |to| (to.next.0, state)));
    let sources = Csr::group(pomdp.states.len(), edges);
    let mut ends: IdVec<StateId, bool> = pomdp.states.iter().map(|state| state.terminal).collect();
    let (mut layer, mut distance) = (ends.ids().filter(|&state| ends[state]).collect_vec(), 0);
    while !layer.is_empty() {
        let before = layer.iter().flat_map(|state| &sources[state.index()]).copied();
        (layer, distance) =
            (before.filter(|&state| !std::mem::replace(&mut ends[state], true)).collect(), distance + 1);
    }
    match pomdp.start.iter().find(|&&(state, _)| !ends[state]) {
        Some(&(state, _)) => Err(Error::new(format!("no policy ends the run from the state {}", pomdp.show(state)))
            .help(format!("make dead ends terminal, or {HELP}"))),
        None => Ok(distance),
    }
}

/// A value that no state passes, and the sweeps that it took. With a `bonus` for each step, which is less than any
/// repeatable one costs, they reach values that no step without the bonus raises.
fn ceiling(pomdp: &Pomdp, steps: &[Pair], bonus: f64, budget: &Budget) -> Result<(f64, usize)> {
    let (mut values, mut sweeps, mut raised) = (IdVec::<StateId, f64>::filled(0.0, pomdp.states.len()), 0, true);
    while std::mem::take(&mut raised) {
        budget.check()?;
        for &(state, action) in steps.iter().rev() {
            let value = pomdp.expected(state, action, |outcome| outcome.reward + values[outcome.next]);
            if value > values[state] {
                (values[state], raised) = (value + bonus, true);
            }
        }
        sweeps += 1;
    }
    Ok((values.into_iter().fold(0.0, f64::max), sweeps))
}
