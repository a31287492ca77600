//! Expected discounted counts of violations, for an agent that sees the state but has only the actions of its region.
//!
//! They are compared by their ratio, so they need a small relative error, also where they are 1e-300. `plan` bounds the
//! absolute error. So these sweeps go upwards from 0 and add only positive terms, and a positive count never rounds to
//! 0.

use super::TIE;
use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::base::id::{Id, IdVec};
use crate::model::{Extreme, Outcome};
use crate::plan::chain::{self, Equation};
use crate::pomdp::belief::mass;
use crate::pomdp::model::Pomdp;
use crate::pomdp::space::{BeliefSpace, RegionAction, RegionId};

/// Stands in for a discount of 1, where all that matters is which counts are 0.
const ANY_DISCOUNT: f64 = 0.5;
/// After this many sweeps, and each time that their number has doubled, the greedy policy is evaluated by elimination.
const FIRST_ELIMINATION: usize = 512;

/// A number for each region and state.
pub type StateValues = IdVec<RegionId, Vec<f64>>;
/// A number for each region, choice and state.
pub type ActionValues = IdVec<RegionId, Vec<Vec<f64>>>;

/// The least or the greatest expected sum of some costs.
pub struct Counts {
    pub of_states: StateValues,
    /// The sum if an action is taken first.
    pub of_actions: ActionValues,
}

/// The expected number of violations of some norms in one step.
pub fn violations(space: &BeliefSpace, pomdp: &Pomdp, norms: &[usize]) -> ActionValues {
    let count = |outcome: Outcome| pomdp.violations(outcome.label).filter(|norm| norms.contains(norm)).count() as f64;
    let regions = space.regions.iter().map(|region| {
        let of_action =
            |taken: &RegionAction| region.states.iter().map(|&at| pomdp.expected(at, taken.action, count)).collect();
        region.actions.iter().map(of_action).collect()
    });
    regions.collect()
}

impl Counts {
    /// The sweeps go on while any count leaves 0, so the zeros that remain are those of the fixpoint on the graph.
    pub fn new(space: &BeliefSpace, costs: &ActionValues, extreme: Extreme, budget: &Budget) -> Result<Counts> {
        let values = space.regions.iter().map(|region| vec![0.0; region.states.len()]).collect();
        let discount = if space.accumulation.is_total() { ANY_DISCOUNT } else { space.discount() };
        let mut iteration = CountIteration { space, costs, extreme, discount, values };
        // The error that is left is `steps` times the last change, and must be well below the finest tie.
        let tolerance = (0.01 * TIE / space.steps.powi(2)).max(space.error.relative);
        let mut due = FIRST_ELIMINATION;
        for sweeps in 1.. {
            let change = iteration.sweep(budget)?;
            if change <= tolerance {
                break;
            }
            // A count that leaves 0 changes by all of itself.
            if sweeps >= due && change < 1.0 {
                iteration.evaluate_greedy_policy(sweeps, budget)?;
                due *= 2;
            }
        }
        let of_actions: ActionValues = space.regions.ids().map(|id| iteration.action_values(id)).collect();
        Ok(Counts { of_states: of_actions.iter().map(|actions| extremes(actions, extreme)).collect(), of_actions })
    }

    /// For each action in each state, `amount(its count, the count of the state)`.
    pub fn compare(&self, amount: impl Fn(f64, f64) -> f64) -> ActionValues {
        let region = |(actions, states): (&Vec<Vec<f64>>, &Vec<f64>)| {
            actions.iter().map(|own| own.iter().zip(states).map(|(&own, &best)| amount(own, best)).collect()).collect()
        };
        self.of_actions.iter().zip(self.of_states.iter()).map(region).collect()
    }
}

/// The extreme value of the actions in each state.
fn extremes(actions: &[Vec<f64>], extreme: Extreme) -> Vec<f64> {
    (0..actions[0].len()).map(|state| extreme.of(actions.iter().map(|values| values[state]))).collect()
}

struct CountIteration<'a> {
    space: &'a BeliefSpace,
    costs: &'a ActionValues,
    extreme: Extreme,
    discount: f64,
    values: StateValues,
}

impl CountIteration<'_> {
    /// A Gauss-Seidel sweep, which gives the greatest relative change.
    fn sweep(&mut self, budget: &Budget) -> Result<f64> {
        let mut change = 0.0;
        for id in self.space.regions.ids().rev() {
            budget.check()?;
            let next = extremes(&self.action_values(id), self.extreme);
            let changed = next.iter().zip(&self.values[id]).filter(|(new, old)| new != old);
            change = changed.map(|(new, old)| (new - old).abs() / new).fold(change, f64::max);
            self.values[id] = next;
        }
        Ok(change)
    }

    fn action_values(&self, id: RegionId) -> Vec<Vec<f64>> {
        let of_action = |(taken, costs): (&RegionAction, &Vec<f64>)| {
            let after = |branch: usize, state: usize| self.values[taken.targets[branch]][state];
            let positive = taken.projection.expectation(|branch, state| f64::from(after(branch, state) > 0.0));
            let total = |(now, later, positive): (&f64, f64, f64)| {
                now + if positive > 0.0 { (self.discount * later).max(f64::MIN_POSITIVE) } else { 0.0 }
            };
            itertools::izip!(costs, taken.projection.expectation(after), positive).map(total).collect()
        };
        self.space.regions[id].actions.iter().zip(&self.costs[id]).map(of_action).collect()
    }

    /// One step of policy iteration, unless it takes more work than so many sweeps. Sweeps alone would need millions
    /// of rounds at a discount of 0.999999.
    fn evaluate_greedy_policy(&mut self, sweeps: usize, budget: &Budget) -> Result<()> {
        let (space, mut count) = (self.space, 0);
        let firsts: Vec<usize> = self.values.iter().map(|values| (count, count += values.len()).0).collect();
        let (mut equations, mut size) = (Vec::with_capacity(count), 0usize);
        for (id, region) in space.regions.entries() {
            let actions = self.action_values(id);
            for state in 0..region.states.len() {
                let choice = self.extreme.position(actions.iter().map(|values| values[state])).0;
                let RegionAction { projection, targets, .. } = &region.actions[choice];
                let mut rest = Vec::new();
                for (branch, arrivals) in projection.successors_of(state) {
                    let first = firsts[targets[branch].index()] as u32;
                    rest.extend(arrivals.into_iter().map(|(next, chance)| (first + next, self.discount * chance)));
                }
                let exit = (1.0 - mass(&rest)).max(space.accumulation.complement());
                size += 1 + rest.len();
                equations.push(Equation { gains: [self.costs[id][choice][state]], exit, rest });
            }
        }
        let solved = chain::solve(equations, &mut size.saturating_mul(sweeps), budget)?;
        for (value, [count]) in self.values.iter_mut().flatten().zip(solved.into_iter().flatten()) {
            *value = if *value > 0.0 { count.max(f64::MIN_POSITIVE) } else { 0.0 };
        }
        Ok(())
    }
}
