//! The Bellman backup: all that planning asks of a model. Sparse rows and the factored step both provide it.
//!
//! ```text
//! Q(s, a) = nature's choice of E[gain + discount · V(s')]        (TV)(s) = max of Q(s, a) over the mask of s
//! ```
//!
//! States are numbered `0..states()`, and joint actions `0..actions()` in the order in which ties are broken.
//! A terminal state has no action, and a sweep gives it the value 0. What goes in is read as it stands.

use std::slice;

use super::idle::{FreeMoves, Idle};
use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::model::{Extreme, Step};

/// What a policy does in a terminal state.
pub const NO_ACTION: u32 = u32::MAX;

/// What a step earns. The agent always maximises it.
#[derive(Clone, Debug, PartialEq)]
pub struct RewardModel {
    /// Whether the step's reward counts: its utilities, less its sanctions.
    pub reward: bool,
    /// Further amounts, each added when the norm at this position of `Process::norms` is violated.
    pub violations: Vec<(usize, f64)>,
    /// An amount that every step earns.
    pub constant: f64,
}

impl RewardModel {
    pub const REWARD: RewardModel = RewardModel { reward: true, violations: Vec::new(), constant: 0.0 };

    pub fn constant(amount: f64) -> RewardModel {
        RewardModel { reward: false, violations: Vec::new(), constant: amount }
    }

    /// Bounds on the sum of a step's gains, and on the sum of its losses.
    pub fn extents(&self, step: &Step) -> [f64; 2] {
        let process = &step.program.process;
        let mut terms: Vec<&[f64]> = self.violations.iter().map(|(_, amount)| slice::from_ref(amount)).collect();
        terms.push(slice::from_ref(&self.constant));
        let fines: Vec<f64> = process.norms.iter().filter_map(|norm| Some(-norm.sanction?)).collect();
        if self.reward && step.is_tabulated() {
            terms.extend(step.rewards.iter().map(|reading| &reading.values[..]));
        } else if self.reward {
            terms.extend(process.utilities.iter().map(|utility| &utility.amount).chain(&fines).map(slice::from_ref));
        }
        let most = |sign: f64, amounts: &[f64]| amounts.iter().fold(0.0, |most: f64, amount| most.max(sign * amount));
        [1.0, -1.0].map(|sign| terms.iter().map(|amounts| most(sign, amounts)).sum())
    }

    /// The most that gains and losses can cancel within one step.
    pub fn cancelled(&self, step: &Step) -> f64 {
        let [gains, losses] = self.extents(step);
        gains.min(losses)
    }

    /// Minus the number of violations of these norms.
    pub fn compliance(norms: &[usize]) -> RewardModel {
        RewardModel { violations: norms.iter().map(|&norm| (norm, -1.0)).collect(), ..RewardModel::constant(0.0) }
    }
}

/// How interval values and stable models are picked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Nature {
    /// Against the agent.
    Worst,
    /// For the agent.
    Best,
    /// Against the agent, and the coins too. Only signs count: gains and values are 0 or at most -1, the discount
    /// is 1, and Q(s, a) is negative exactly when `gain + V(s')` is for some outcome that can have positive
    /// probability, however small. Otherwise it is 0.
    Possible,
}

impl Nature {
    pub fn extreme(self) -> Extreme {
        if self == Nature::Best { Extreme::Max } else { Extreme::Min }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct BellmanOperator {
    pub rewards: RewardModel,
    pub nature: Nature,
    pub discount: f64,
    /// A norm whose violation ends the sum: the step that violates it counts, and no later one does.
    pub until: Option<usize>,
}

impl BellmanOperator {
    pub fn new(rewards: RewardModel, nature: Nature, discount: f64) -> BellmanOperator {
        BellmanOperator { rewards, nature, discount, until: None }
    }
}

/// A set of actions for each state.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ActionSets {
    actions: usize,
    bits: Vec<u64>,
}

impl ActionSets {
    pub fn empty(states: usize, actions: usize) -> ActionSets {
        ActionSets { actions, bits: vec![0; (states * actions).div_ceil(64)] }
    }

    #[inline]
    pub fn contains(&self, state: usize, action: u32) -> bool {
        let bit = state * self.actions + action as usize;
        self.bits[bit / 64] >> (bit % 64) & 1 == 1
    }

    #[inline]
    pub fn set(&mut self, state: usize, action: u32, member: bool) {
        let bit = state * self.actions + action as usize;
        self.bits[bit / 64] = self.bits[bit / 64] & !(1 << (bit % 64)) | u64::from(member) << (bit % 64);
    }
}

/// The actions that the agent chooses from. Every state that is not terminal has one, and all are available.
#[derive(Clone, Copy)]
pub enum ActionMask<'a> {
    Available,
    Allowed(&'a ActionSets),
    /// One action for each state.
    Fixed(&'a [u32]),
}

impl ActionMask<'_> {
    /// Whether an action that is available in a state is on its mask.
    #[inline]
    pub fn allows(self, state: usize, action: u32) -> bool {
        match self {
            ActionMask::Available => true,
            ActionMask::Allowed(sets) => sets.contains(state, action),
            ActionMask::Fixed(policy) => policy[state] == action,
        }
    }
}

/// A process over numbered states.
pub trait Mdp: Sync {
    fn states(&self) -> usize;

    fn actions(&self) -> usize;

    fn is_terminal(&self, state: usize) -> bool;

    /// Prepares the backup of one objective, to be applied many times.
    fn backup<'a>(&'a self, operator: &BellmanOperator, budget: &'a Budget) -> Result<Box<dyn Backup + 'a>>;

    /// Some of the free moves on a mask. A model that lists any gives -∞ to a state whose mask is empty.
    fn free_moves(&self, _gain: &RewardModel, _menu: ActionMask) -> FreeMoves {
        FreeMoves::default()
    }
}

/// A backup that is ready to run. Its results do not depend on the number of threads.
///
/// Both kinds of sweep return a bound on the error of every number that they give: rounding (that of the model's
/// own probabilities included), and whatever a search over interval values left open. A search may leave `slack`.
pub trait Backup {
    /// One plain sweep: `backed_up = T(values)`.
    fn sweep(&mut self, values: &[f64], mask: ActionMask, slack: f64, backed_up: &mut [f64]) -> Result<f64>;

    /// Calls `visit(state, action, Q)` once for each action on each state's mask, in any fixed order.
    fn action_values(
        &mut self,
        values: &[f64],
        mask: ActionMask,
        slack: f64,
        visit: &mut dyn FnMut(usize, u32, f64),
    ) -> Result<f64>;

    /// Moves `values`, which the latest sweep gave, towards the fixpoint by any means that is cheaper than sweeps.
    /// No guarantee rests on it. `change` is the spread of that sweep's changes, and `goal` the spread that suffices.
    fn accelerate(&mut self, _values: &mut [f64], _menu: ActionMask, _change: f64, _goal: f64) -> Result<()> {
        Ok(())
    }

    /// Whether [`Backup::accelerate`] sweeps a policy many times, which is costly, and without a discount keeps values
    /// that lie below the fixpoint below it. Otherwise it only extrapolates, which costs little and needs a discount.
    fn relaxes(&self) -> bool {
        false
    }

    /// Replaces `values` by those of their greedy policy, unless that takes more work than so many `sweeps`.
    /// No guarantee rests on it. Values that no backup lowers stay such. Each `idle` component counts as one state.
    fn leap(&mut self, _values: &mut [f64], _menu: ActionMask, _idle: Option<&Idle>, _sweeps: f64) -> Result<bool> {
        Ok(false)
    }

    /// A fixpoint over signs. The states of rank 0 have the value `mark`, 1 or -1, and the others 0. In round `k`,
    /// each unranked state whose backup has the sign of `mark` gets rank `k` and that value.
    fn attractor(&mut self, ranks: &mut [u32], mark: f64, mask: ActionMask) -> Result<()> {
        let mut values = marks(ranks, mark);
        let mut backed_up = values.clone();
        for round in 1.. {
            self.sweep(&values, mask, 0.0, &mut backed_up)?;
            let mut grew = false;
            for (state, rank) in ranks.iter_mut().enumerate() {
                if *rank == UNRANKED && backed_up[state] * mark > 0.0 {
                    (*rank, values[state], grew) = (round, mark, true);
                }
            }
            if !grew {
                break;
            }
        }
        Ok(())
    }
}

/// The rank of a state that [`Backup::attractor`] has not reached.
pub const UNRANKED: u32 = u32::MAX;

/// The value `mark` in each ranked state, and 0 in the others.
pub fn marks(ranks: &[u32], mark: f64) -> Vec<f64> {
    ranks.iter().map(|&rank| if rank == UNRANKED { 0.0 } else { mark }).collect()
}
