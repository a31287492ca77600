//! Hard norms, and actions that are not available everywhere: both remove moves from regions.
//!
//! An agent that saw the state would keep the actions with the fewest expected discounted violations.
//! An action's *regret* in a state is how many more it brings. A policy's violations are those of the seeing agent
//! plus its regrets, so where some policy has no regret, those policies are exactly the best ones; that covers
//! every case in which violation can surely be avoided. A region keeps the moves that minimise the discounted
//! regret, taken in each step at the worst of its states.

use itertools::Itertools;

use super::model::{Outcome, Pomdp, StateId};
use super::space::{Move, RegionId, Space};
use crate::base::budget::Budget;
use crate::base::error::{Error, Result};
use crate::base::id::IdVec;

/// Numbers of violations tie when they differ by less than this part.
const TIE: f64 = 1e-9;

/// A number for each region and place.
type Table = IdVec<RegionId, Vec<f64>>;
/// A number for each region, move and place.
type Costs = IdVec<RegionId, Vec<Vec<f64>>>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Restriction {
    /// All states of a region agree on which moves have no regret, so smaller regions would keep the same moves.
    Uniform,
    Uneven,
}

/// Removes the moves after which the agent may be left without an action that it knows to be available.
pub fn remove_dead_ends(space: &mut Space, pomdp: &Pomdp) -> Result<()> {
    let Some(witness) = space.regions.iter().find(|region| region.moves.is_empty()) else { return Ok(()) };
    let states = witness.states.iter().take(5).map(|&state| pomdp.show(state)).join(", ");
    let states = if witness.states.len() > 5 { states + ", ..." } else { states };
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for id in space.regions.ids().rev() {
            let alive = |taken: &Move| taken.targets.iter().all(|&target| !space.regions[target].moves.is_empty());
            let mut alive = space.regions[id].moves.iter().map(alive).collect_vec().into_iter();
            changed |= alive.clone().any(|alive| !alive);
            space.regions[id].moves.retain(|_| alive.next() == Some(true));
        }
    }
    if space.regions[Space::START].moves.is_empty() {
        return Err(Error::new("whatever the agent does, it may be left with no action that it knows to be available")
            .note(format!("it cannot tell these states apart, and no action is available in them all: {states}")));
    }
    Ok(())
}

/// Keeps the moves that the hard norms allow, one priority after another.
pub fn restrict(space: &mut Space, pomdp: &Pomdp, budget: &Budget) -> Result<Restriction> {
    let hard = pomdp.norms.iter().filter(|norm| norm.sanction.is_none());
    let mut restriction = Restriction::Uniform;
    for priority in hard.map(|norm| norm.priority).sorted().rev().dedup() {
        let count = |outcome: &Outcome| {
            pomdp.violated(outcome).filter(|norm| norm.sanction.is_none() && norm.priority == priority).count() as f64
        };
        let violations = |taken: &Move, states: &[StateId]| {
            states.iter().map(|&state| pomdp.expected(state, taken.action, count)).collect()
        };
        let regions = space.regions.iter();
        let costs = regions.map(|at| at.moves.iter().map(|taken| violations(taken, &at.states)).collect()).collect();
        let regrets = regrets(space, &costs, budget)?;
        if !regrets.iter().flatten().all(|regrets| regrets.iter().map(|&regret| regret > 0.0).all_equal()) {
            restriction = Restriction::Uneven;
        }
        let worst = |totals: &[f64]| totals.iter().copied().fold(0.0, f64::max);
        let least = |moves: &[Vec<f64>]| moves.iter().map(|totals| worst(totals)).fold(f64::INFINITY, f64::min);
        let values = fixpoint(space, &regrets, |moves| vec![least(moves); moves[0].len()], budget)?;
        for id in space.regions.ids() {
            let moves = totals(space, id, &regrets, &values);
            let (limit, mut moves) = (least(&moves) * (1.0 + TIE), moves.iter());
            space.regions[id].moves.retain(|_| moves.next().is_some_and(|totals| worst(totals) <= limit));
        }
    }
    Ok(restriction)
}

fn regrets(space: &Space, costs: &Costs, budget: &Budget) -> Result<Costs> {
    let least = |moves: &[Vec<f64>]| -> Vec<f64> {
        (0..moves[0].len())
            .map(|place| moves.iter().map(|totals| totals[place]).fold(f64::INFINITY, f64::min))
            .collect()
    };
    let values = fixpoint(space, costs, least, budget)?;
    let regret = |(&total, &least): (&f64, &f64)| if total <= least * (1.0 + TIE) { 0.0 } else { total - least };
    let region = |id| {
        let moves = totals(space, id, costs, &values);
        let least = least(&moves);
        moves.iter().map(|totals| totals.iter().zip(&least).map(regret).collect()).collect()
    };
    Ok(space.regions.ids().map(region).collect())
}

/// Value iteration upwards from 0, with `choose` giving a region's values from the totals of its moves.
/// It goes on while any value leaves 0, so the zeros that remain are those of the fixpoint on the graph.
fn fixpoint(space: &Space, costs: &Costs, choose: impl Fn(&[Vec<f64>]) -> Vec<f64>, budget: &Budget) -> Result<Table> {
    let mut values: Table = space.regions.iter().map(|region| vec![0.0; region.states.len()]).collect();
    let tolerance = 0.01 * TIE / space.objective.steps();
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for id in space.regions.ids().rev() {
            budget.check()?;
            let next = choose(&totals(space, id, costs, &values));
            changed |= next.iter().zip(&values[id]).any(|(new, old)| new - old > tolerance * new);
            values[id] = next;
        }
    }
    Ok(values)
}

/// The cost of each move at each place, with the values that follow it. A positive cost never rounds to 0.
fn totals(space: &Space, id: RegionId, costs: &Costs, values: &Table) -> Vec<Vec<f64>> {
    let total = |(taken, costs): (&Move, &Vec<f64>)| {
        let after = |branch: usize, place: usize| values[taken.targets[branch]][place];
        let possible = taken.step.expectation(|branch, place| f64::from(after(branch, place) > 0.0));
        let later = taken.step.expectation(after).zip(possible).map(|(later, possible)| {
            if possible > 0.0 { (space.objective.discount * later).max(f64::MIN_POSITIVE) } else { 0.0 }
        });
        costs.iter().zip(later).map(|(now, later)| now + later).collect()
    };
    space.regions[id].moves.iter().zip(&costs[id]).map(total).collect()
}
