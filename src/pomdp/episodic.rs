//! Total rewards: a discount of 1, and runs that go on until a terminal state.
//!
//! If every step that can be repeated for ever has a cost, a policy that may not end the run is worth -∞. The upper
//! bound of the search is then sound as it is. Its lower bound needs a floor: an alpha vector may pretend to give up,
//! at the cost of so many steps. So only the value of its controller counts, and if that falls short, the floor is
//! lowered.

use itertools::Itertools;

use super::model::Pomdp;
use super::rounding::BackupError;
use super::space::BeliefSpace;
use super::values::Valuation;
use super::{PomdpSolution, search, too_large};
use crate::base::budget::Budget;
use crate::base::enclosure::Enclosure;
use crate::base::error::{Error, Result};
use crate::base::graph::Csr;
use crate::base::id::{Id, IdVec};
use crate::base::output::number;
use crate::model::{ActionId, StateId, braces};
use crate::plan::backup::RewardModel;
use crate::plan::graph::end_components;
use crate::plan::objective::Accumulation;

/// The floor lies this many times as deep in each attempt.
const DEPTHS: [f64; 4] = [1.0, 8.0, 64.0, 512.0];
const HELP: &str = "give `solve` a --horizon, or a --discount below 1";

pub fn solve(pomdp: &Pomdp, epsilon: f64, budget: &Budget) -> Result<PomdpSolution> {
    let reachable = pomdp.reachable();
    let steps = pomdp.state_actions().filter(|&(state, _)| reachable[state]).collect_vec();
    let mdp = UnderlyingMdp { pomdp, steps, error: BackupError::new(pomdp, pomdp.longest_row()), budget };
    let largest = pomdp.largest_reward().max(f64::MIN_POSITIVE);
    let (ceiling, sweeps) = mdp.ceiling(mdp.least_cost()?.min(largest) / 2.0)?;
    let length = (20 + sweeps + 4 * mdp.distance_to_end()?) as f64;

    let (accumulation, rewards) = (Accumulation::Total, &RewardModel::REWARD);
    let mut space = BeliefSpace::new(pomdp, accumulation, budget)?;
    let mut best: Option<PomdpSolution> = None;
    for depth in DEPTHS {
        (space.steps, space.range) = (depth * length, [-depth * length * largest, ceiling]);
        if !space.span().is_finite() {
            return Err(too_large());
        }
        let solution = search::solve(&space, epsilon / 2.0, budget)?;
        // A search that was stopped has used up the budget, and its controller is still worth valuing.
        let budget = &if solution.stopped.is_some() { Budget::unlimited() } else { budget.clone() };
        let valuation = Valuation { rewards, forbidden: &[], accumulation, epsilon: epsilon / 1000.0 };
        let (own, stopped) = (solution.controller.value(pomdp, valuation, budget)?, solution.stopped.clone());
        if let Some(own) = own.filter(|own| best.as_ref().is_none_or(|best| own.lower() > best.value.lower())) {
            best = Some(PomdpSolution { value: Enclosure::new(own.lower(), solution.value.upper()), ..solution });
        }
        // A lower floor does not help where rounding explains the gap.
        let goal = epsilon.max(space.run_error(4.0 * space.span()));
        match (best, stopped) {
            (None, Some(limit)) => return Err(limit.note("no policy so far surely ends the run")),
            (Some(best), stopped) if stopped.is_some() || best.value.width() <= goal => {
                return Ok(PomdpSolution { stopped, ..best });
            }
            (so_far, _) => best = so_far,
        }
    }
    let endless = || Error::limit("no policy was found that surely ends the run").help(HELP);
    let too_long = Error::limit("the runs are too long for the bounds to meet").help(HELP);
    best.map(|best| PomdpSolution { stopped: Some(too_long), ..best }).ok_or_else(endless)
}

/// The process as it is to an agent that sees the state.
struct UnderlyingMdp<'a> {
    pomdp: &'a Pomdp,
    /// The states that the start leads to, each with each of its actions.
    steps: Vec<(StateId, ActionId)>,
    error: BackupError,
    budget: &'a Budget,
}

impl UnderlyingMdp<'_> {
    /// The expected reward of a step plus the value after it, and a bound on its error.
    fn backup(&self, (state, action): (StateId, ActionId), value: impl Fn(StateId) -> f64) -> (f64, f64) {
        let size = self.pomdp.expected(state, action, |outcome| outcome.reward.abs() + value(outcome.next).abs());
        (self.pomdp.expected(state, action, |outcome| outcome.reward + value(outcome.next)), self.error.of(size))
    }

    /// The least cost of the steps that can be repeated for ever. It must be positive.
    fn least_cost(&self) -> Result<f64> {
        let UnderlyingMdp { pomdp, steps, .. } = self;
        // The nodes are the states, and then the steps.
        let (states, mut moves) = (pomdp.rows.state_count(), Csr::default());
        let choices = Csr::group(states, steps.iter().map(|(state, _)| state.0).zip(states as u32..));
        choices.iter().for_each(|choices| moves.push(choices.iter().copied()));
        steps.iter().for_each(|&(state, action)| moves.push(pomdp.outcomes(state, action).map(|(_, it)| it.next.0)));
        let components = end_components(&moves, |node| node < states, self.budget)?;
        let mut repeatable = steps.iter().zip(&components[states..]).filter(|(_, component)| component.is_some());
        repeatable.try_fold(f64::INFINITY, |least, (&(state, action), _)| {
            let (reward, error) = self.backup((state, action), |_| 0.0);
            if reward + error < 0.0 {
                return Ok(least.min(-reward - error));
            }
            let (action, state, reward) =
                (braces(&pomdp.names.actions[action]), pomdp.show(state), number(reward + 0.0));
            Err(Error::new(
                "with observations and a discount of 1, each step that can be repeated for ever needs a cost",
            )
            .note(format!("the action {action} in the state {state} can, and earns {reward}"))
            .note("no algorithm can bound the value of every such process")
            .help(format!("give it a cost, or {HELP}")))
        })
    }

    /// The most steps that some state needs at the least to reach a terminal one. Every state of the start must reach
    /// one.
    fn distance_to_end(&self) -> Result<usize> {
        let pomdp = self.pomdp;
        let edges = |&(state, action): &(_, _)| pomdp.outcomes(state, action).map(move |(_, it)| (it.next.0, state));
        let predecessors = Csr::group(pomdp.rows.state_count(), self.steps.iter().flat_map(edges));
        let mut ends: IdVec<StateId, bool> =
            pomdp.rows.state_ids().map(|state| pomdp.rows.is_terminal(state)).collect();
        let (mut layer, mut distance) = (ends.ids().filter(|&state| ends[state]).collect_vec(), 0);
        while !layer.is_empty() {
            let before = layer.iter().flat_map(|state| &predecessors[state.index()]).copied();
            layer = before.filter(|&state| !std::mem::replace(&mut ends[state], true)).collect();
            distance += 1;
        }
        match pomdp.start.iter().find(|&&(state, _)| !ends[state]) {
            Some(&(state, _)) => {
                Err(Error::new(format!("no policy ends the run from the state {}", pomdp.show(state)))
                    .help(format!("make dead ends terminal, or {HELP}")))
            }
            None => Ok(distance),
        }
    }

    /// A value that no state passes, and the sweeps that it took. Values are raised until no backup raises them, which
    /// makes them upper bounds. Each raise adds a `bonus`, which is less than any repeatable step costs, so they end.
    fn ceiling(&self, bonus: f64) -> Result<(f64, usize)> {
        let mut values = IdVec::<StateId, f64>::filled(0.0, self.pomdp.rows.state_count());
        let (mut sweeps, mut raised) = (0, true);
        while std::mem::take(&mut raised) {
            self.budget.check()?;
            for &(state, action) in self.steps.iter().rev() {
                let (value, error) = self.backup((state, action), |next| values[next]);
                if value + error <= values[state] {
                    continue;
                }
                if error > bonus / 2.0 {
                    let lost = "rounding hides the cost of a repeatable step beside the other rewards";
                    return Err(Error::limit(lost).help(HELP));
                }
                (values[state], raised) = (value + bonus, true);
            }
            sweeps += 1;
        }
        Ok((values.into_iter().fold(0.0, f64::max), sweeps))
    }
}
