//! The factored backup, which never lists a transition.
//!
//! The value vector is a tensor with an axis for each next fluent. Contracting it with one node of the step at a time
//! swaps those axes for the fluents of the current state, at a cost that grows with the number of states and not
//! with its square. This is variable elimination on the step's dynamic Bayesian network, as in SPUDD (Hoey, St-Aubin, Hu
//! and Boutilier, 1999), on dense tensors in place of decision diagrams.
//!
//! With two fluents that change independently, `Q(x, y) = Σ P(x'|x) P(y'|y) V(x', y')` is computed as
//!
//! ```text
//! T(x', y) = Σ_y' P(y'|y) V(x', y')        and then        Q(x, y) = Σ_x' P(x'|x) T(x', y)
//! ```
//!
//! For `n` Boolean fluents that is `2n · 2^n` products, and rows would take `4^n`. The modules follow each other so:
//!
//! ```text
//! Step ─ conditional ─ factoring ─ network ─ order, tree ─ schedule ─ walk, kernel ─ sweep
//! ```

mod anderson;
mod axes;
mod conditional;
mod error;
mod factoring;
mod kernel;
mod network;
mod order;
mod rewards;
mod schedule;
mod sweep;
#[cfg(test)]
mod tests;
mod tree;
mod walk;

use std::sync::Arc;

use self::factoring::Factoring;
use self::schedule::Tuning;
use self::sweep::FactoredBackup;
use self::tree::ContractionTree;
use super::backup::{Backup, BellmanOperator, Mdp, Nature, RewardModel};
use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::model::{Commitment, ReachableStates, Scope, State, Step};

/// Offsets within a tensor have 32 bits.
const MOST_ENTRIES: f64 = u32::MAX as f64;
const MOST_ACTIONS: f64 = (1 << 20) as f64;
/// The number of a dense state that is not solved.
const UNSOLVED: u32 = u32::MAX;

/// A step to which the factored backup applies, and what that would cost.
pub struct FactoredCost {
    factoring: Factoring,
    /// The multiply-adds of one sweep, if no search over intervals is needed. They run as vector instructions.
    pub operations: f64,
    pub bytes: f64,
}

impl FactoredCost {
    /// Takes little time and memory, however many states there are. The error says why it does not apply.
    pub fn new(step: &Arc<Step>) -> Result<FactoredCost, &'static str> {
        FactoredCost::tuned(step, Tuning::HARDWARE)
    }

    fn tuned(step: &Arc<Step>, tuning: Tuning) -> Result<FactoredCost, &'static str> {
        let states = step.states.size();
        if !step.is_tabulated() {
            return Err("the step's tables would be too large");
        } else if !step.followers.is_empty() {
            return Err("too much of the step depends on one choice of stable model");
        } else if states >= MOST_ENTRIES {
            return Err("the fluents have more than 2^32 combinations of values");
        }
        let widest = conditional::widest_interval(step);
        let mut others = step.intervals.iter().filter(|it| Some(it.variable) != widest).flat_map(|it| &it.sets);
        if others.any(|set| set.vertices().is_err()) {
            return Err("two interval choices have too many vertices to list");
        }
        let ids = step.actions.ids().ok().filter(|ids| ids.len() as f64 <= MOST_ACTIONS);
        let actions: Vec<_> =
            ids.ok_or("there are more than 2^20 joint actions")?.map(|id| step.actions.get(id)).collect();
        let count = actions.len();
        let factoring = Factoring::new(step.clone(), actions, tuning, None);
        let reward_terms = factoring.reward_terms(&RewardModel::REWARD);
        let (network, outside) = factoring.backup(reward_terms, Nature::Worst, None, (0..count as u32).collect());
        let tree = ContractionTree::new(&network);
        if tree.largest >= MOST_ENTRIES {
            return Err("the next fluents are so entangled that a table would have more than 2^32 entries");
        }
        let mixed = outside.iter().map(|term| step.variables[term.variable].depends).filter(|on| on.state && on.action);
        let tables = count.min(2 * mixed.count()) + 2 * anderson::DEPTH + 12;
        Ok(FactoredCost { factoring, operations: tree.work, bytes: 8.0 * tables as f64 * states + tree.bytes() })
    }

    /// Finds the states in scope. There is no result if some step has to be conditioned on consistency.
    pub fn prepare(self, scope: &Scope, budget: &Budget) -> Result<Option<Factored>> {
        let FactoredCost { factoring, .. } = self;
        let reachable = ReachableStates::new(&factoring.step, scope, budget)?;
        if reachable.normalizes {
            return Ok(None);
        }
        let solved: Vec<u32> = (0..).zip(&reachable.solved).filter_map(|(index, &is)| is.then_some(index)).collect();
        let mut numbers = vec![UNSOLVED; reachable.solved.len()];
        solved.iter().zip(0..).for_each(|(&index, number)| numbers[index as usize] = number);
        let (usable, terminal) = ((0..factoring.actions.len() as u32).collect(), reachable.terminal.clone());
        let mut model = Factored { factoring, solved, numbers, terminal, usable, available: Vec::new() };
        if !reachable.is_unrestricted() {
            model.restrict(&reachable, budget)?;
        }
        Ok(Some(model))
    }
}

/// A process whose solved states are numbered in the order of their dense indices.
pub struct Factored {
    factoring: Factoring,
    /// The dense index of each solved state.
    solved: Vec<u32>,
    /// The number of each dense state among the solved ones.
    numbers: Vec<u32>,
    terminal: Option<Vec<bool>>,
    /// The joint actions that are available somewhere.
    usable: Vec<u32>,
    /// For each joint action, the dense states in which it is available, or nothing if that is every solved one.
    available: Vec<Option<Vec<bool>>>,
}

impl Factored {
    pub fn state(&self, number: usize) -> State {
        self.factoring.step.states.at(self.solved[number] as usize)
    }

    /// The number of a state, if it is solved.
    pub fn find(&self, state: &[u32]) -> Option<usize> {
        let number = self.numbers[self.factoring.step.states.index(state)];
        (number != UNSOLVED).then_some(number as usize)
    }

    /// The backup of an objective when nature is held to one commitment in every state.
    pub fn committed_backup<'a>(
        &'a self,
        committed: &Commitment,
        operator: &BellmanOperator,
        budget: &'a Budget,
    ) -> Result<impl Backup + use<'a>> {
        let Factoring { step, actions, tuning, .. } = &self.factoring;
        FactoredBackup::new(
            self,
            &Factoring::new(step.clone(), actions.clone(), *tuning, Some(committed)),
            operator,
            budget,
        )
    }

    /// Leaves all but some joint actions out of later backups. A mask may then allow only these.
    pub fn keep_actions(&mut self, kept: &[u32]) {
        self.usable.retain(|action| kept.contains(action));
    }

    fn restrict(&mut self, reachable: &ReachableStates, budget: &Budget) -> Result<()> {
        let live: Vec<usize> =
            self.solved.iter().map(|&index| index as usize).filter(|&at| !self.ends_at(at)).collect();
        self.available = vec![None; self.usable.len()];
        let mut usable = Vec::new();
        let matters = |action: &[u32]| live.is_empty() || reachable.is_ever_available(action);
        for (id, action) in self.factoring.actions.iter().enumerate().filter(|(_, action)| matters(action)) {
            budget.check()?;
            let available = reachable.available(action);
            let count = live.iter().filter(|&&index| available[index]).count();
            if count > 0 || live.is_empty() {
                usable.push(id as u32);
                self.available[id] = (count < live.len()).then_some(available);
            }
        }
        self.usable = usable;
        Ok(())
    }

    fn availability(&self, action: u32) -> Option<&[bool]> {
        self.available.get(action as usize)?.as_deref()
    }

    /// Whether the state with this dense index is terminal.
    fn ends_at(&self, index: usize) -> bool {
        self.terminal.as_ref().is_some_and(|terminal| terminal[index])
    }
}

impl Mdp for Factored {
    fn states(&self) -> usize {
        self.solved.len()
    }

    fn actions(&self) -> usize {
        self.factoring.actions.len()
    }

    fn is_terminal(&self, state: usize) -> bool {
        self.ends_at(self.solved[state] as usize)
    }

    fn backup<'a>(&'a self, operator: &BellmanOperator, budget: &'a Budget) -> Result<Box<dyn Backup + 'a>> {
        Ok(Box::new(FactoredBackup::new(self, &self.factoring, operator, budget)?))
    }
}
