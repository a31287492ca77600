//! Hard norms, and actions that are not available everywhere: both remove moves from regions.
//!
//! An agent that saw the state would keep the actions with the fewest expected discounted violations.
//! An action's *regret* in a state is how many more it brings. A policy's violations are those of the seeing agent
//! plus its regrets, so where some policy has no regret, those policies are exactly the best ones. That covers
//! every case in which violation can surely be avoided, and depends only on which states are possible.
//! Elsewhere it depends on how likely they are, and the regions are [unfolded](super::unfold) into beliefs.

use itertools::Itertools;

use super::model::{Outcome, Pomdp};
use super::space::{Move, RegionId, Space};
use super::unfold::unfold;
use crate::base::budget::Budget;
use crate::base::error::{Error, Result};
use crate::base::graph::Csr;
use crate::base::id::{Id, IdVec};

/// Numbers of violations tie when they differ by less than this part.
pub const TIE: f64 = 1e-9;
/// Stands in for a discount of 1 where all that matters is which numbers of violations are 0.
const ANY_DISCOUNT: f64 = 0.5;
const UNDISCOUNTED: &str = "with a discount of 1, their number needs a horizon";

/// A number for each region and place.
type Table = IdVec<RegionId, Vec<f64>>;
/// A number for each region, move and place.
pub type Costs = IdVec<RegionId, Vec<Vec<f64>>>;
/// For each region, the positions of some of its moves.
pub type Choices = IdVec<RegionId, Vec<usize>>;

/// Removes the moves after which the agent may be left without an action that it knows to be available.
pub fn remove_dead_ends(space: &mut Space, pomdp: &Pomdp) -> Result<()> {
    let Some(witness) = space.regions.iter().find(|region| region.moves.is_empty()) else { return Ok(()) };
    let alive = lasting(space, |_, _| true);
    if alive[Space::START].is_empty() {
        let states = witness.states.iter().take(5).map(|&state| pomdp.show(state)).join(", ");
        let states = if witness.states.len() > 5 { states + ", ..." } else { states };
        return Err(Error::new("whatever the agent does, it may be left with no action that it knows to be available")
            .note(format!("it cannot tell these states apart, and no action is available in them all: {states}")));
    }
    keep(space, &alive);
    Ok(())
}

/// Keeps the moves that the hard norms allow, if the states of each region agree on them. Smaller regions would then
/// keep the same moves. Otherwise it says no, and the space is of no further use.
pub fn restrict_blocks(space: &mut Space, pomdp: &Pomdp, budget: &Budget) -> Result<bool> {
    for priority in priorities(pomdp) {
        let regrets = regrets(space, pomdp, priority, budget)?;
        if !regrets.iter().flatten().all(|regrets| regrets.iter().map(|&regret| regret > 0.0).all_equal()) {
            return Ok(false);
        }
        keep(space, &without_regret(space, &regrets));
    }
    Ok(true)
}

/// Keeps the moves that the hard norms allow, where each region holds just the states that are possible.
pub fn restrict_supports(space: &mut Space, pomdp: &Pomdp, budget: &Budget) -> Result<()> {
    for priority in priorities(pomdp) {
        let regrets = regrets(space, pomdp, priority, budget)?;
        let choices = without_regret(space, &regrets);
        if !choices[Space::START].is_empty() {
            keep(space, &choices);
        } else if space.objective.is_episodic() {
            return Err(unavoidable(pomdp, priority, UNDISCOUNTED));
        } else if !unfold(space, &regrets, &choices, budget)? {
            return Err(unavoidable(pomdp, priority, "the fewest depend on more beliefs than can be listed"));
        }
    }
    Ok(())
}

/// Those of the hard norms, highest first.
fn priorities(pomdp: &Pomdp) -> impl Iterator<Item = i64> {
    pomdp.norms.iter().filter(|norm| norm.sanction.is_none()).map(|norm| norm.priority).sorted().rev().dedup()
}

fn unavoidable(pomdp: &Pomdp, priority: i64, cause: &str) -> Error {
    let norms = pomdp.norms.iter().filter(|norm| norm.sanction.is_none() && norm.priority == priority);
    let names = norms.map(|norm| &norm.name).take(5).join(", ");
    Error::limit(format!("no policy surely avoids violations of {names}, and {cause}"))
        .help("a large `sanction` weighs them against the reward instead, or a short --horizon bounds the beliefs")
}

fn keep(space: &mut Space, choices: &Choices) {
    space.rebuild(Space::START, |space, id| {
        (id, choices[id].iter().map(|&choice| (choice, space.regions[id].moves[choice].targets.clone())).collect())
    });
}

fn without_regret(space: &Space, regrets: &Costs) -> Choices {
    lasting(space, |id, choice| regrets[id][choice].iter().all(|&regret| regret == 0.0))
}

/// The moves that are `good`, and after which there is always another such move.
fn lasting(space: &Space, good: impl Fn(RegionId, usize) -> bool) -> Choices {
    let good_moves = |id| (0..space.regions[id].moves.len()).filter(|&choice| good(id, choice)).collect();
    let mut choices: Choices = space.regions.ids().map(good_moves).collect();
    let edges = space.regions.entries().flat_map(|(id, region)| {
        choices[id]
            .iter()
            .flat_map(move |&choice| region.moves[choice].targets.iter().map(move |to| (to.0, (id, choice))))
    });
    let sources = Csr::group(choices.len(), edges);
    let mut dead = choices.ids().filter(|&id| choices[id].is_empty()).collect_vec();
    while let Some(target) = dead.pop() {
        for &(id, choice) in &sources[target.index()] {
            if let Ok(position) = choices[id].binary_search(&choice) {
                choices[id].remove(position);
                dead.extend(choices[id].is_empty().then_some(id));
            }
        }
    }
    choices
}

/// The regrets about the hard norms of one priority.
fn regrets(space: &Space, pomdp: &Pomdp, priority: i64, budget: &Budget) -> Result<Costs> {
    let count = |outcome: &Outcome| {
        pomdp.violated(outcome).filter(|norm| norm.sanction.is_none() && norm.priority == priority).count() as f64
    };
    let costs = space.regions.iter().map(|region| {
        let violations =
            |taken: &Move| region.states.iter().map(|&at| pomdp.expected(at, taken.action, count)).collect();
        region.moves.iter().map(violations).collect()
    });
    let costs = costs.collect();
    let values = seeing(space, &costs, budget)?;
    if space.objective.is_episodic() && space.start.iter().any(|&(place, _)| values[Space::START][place as usize] > 0.0)
    {
        return Err(unavoidable(pomdp, priority, UNDISCOUNTED));
    }
    let regret = |(&total, &least): (&f64, &f64)| if total <= least * (1.0 + TIE) { 0.0 } else { total - least };
    let region = |id| {
        let moves = totals(space, id, &costs, &values);
        let least = least(&moves);
        moves.iter().map(|totals| totals.iter().zip(&least).map(regret).collect()).collect()
    };
    Ok(space.regions.ids().map(region).collect())
}

/// The least total of the moves at each place.
fn least(moves: &[Vec<f64>]) -> Vec<f64> {
    (0..moves[0].len()).map(|place| moves.iter().map(|totals| totals[place]).fold(f64::INFINITY, f64::min)).collect()
}

/// The costs of an agent that sees the state, by value iteration upwards from 0.
/// It goes on while any value leaves 0, so the zeros that remain are those of the fixpoint on the graph.
fn seeing(space: &Space, costs: &Costs, budget: &Budget) -> Result<Table> {
    let mut values: Table = space.regions.iter().map(|region| vec![0.0; region.states.len()]).collect();
    let tolerance = 0.01 * TIE / space.steps;
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for id in space.regions.ids().rev() {
            budget.check()?;
            let next = least(&totals(space, id, costs, &values));
            changed |= next.iter().zip(&values[id]).any(|(new, old)| new - old > tolerance * new);
            values[id] = next;
        }
    }
    Ok(values)
}

/// The cost of each move at each place, with the values that follow it. A positive cost never rounds to 0.
fn totals(space: &Space, id: RegionId, costs: &Costs, values: &Table) -> Vec<Vec<f64>> {
    let discount = if space.objective.is_episodic() { ANY_DISCOUNT } else { space.objective.discount };
    let total = |(taken, costs): (&Move, &Vec<f64>)| {
        let after = |branch: usize, place: usize| values[taken.targets[branch]][place];
        let possible = taken.step.expectation(|branch, place| f64::from(after(branch, place) > 0.0));
        let later = taken.step.expectation(after).zip(possible);
        let later =
            later.map(|(later, possible)| if possible > 0.0 { (discount * later).max(f64::MIN_POSITIVE) } else { 0.0 });
        costs.iter().zip(later).map(|(now, later)| now + later).collect()
    };
    space.regions[id].moves.iter().zip(&costs[id]).map(total).collect()
}
