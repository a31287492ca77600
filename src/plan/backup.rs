//! The Bellman backup: all that planning asks of a model. Sparse rows and the factored step both provide it.
//!
//! ```text
//! Q(s, a) = nature's choice of E[reward + discount · V(s')]        (TV)(s) = max of Q(s, a) over the mask of s
//! ```
//!
//! States are numbered `0..states()`, and joint actions `0..actions()` in the order in which ties are broken.
//! A terminal state has no action, and a sweep gives it the value 0. What goes in is read as it stands.

use super::mask::ActionMask;
use super::zero_reward::{ZeroRewardActions, ZeroRewardComponents};
use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::model::{Extreme, Step};

/// The work of starting a pass over the states, however few they are. Each backup counts its work in the budget.
pub const PASS_OVERHEAD: usize = 1024;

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
        let mut extents = if self.reward { step.reward_extents } else { [0.0; 2] };
        for amount in self.violations.iter().map(|&(_, amount)| amount).chain([self.constant]) {
            extents[usize::from(amount < 0.0)] += amount.abs();
        }
        extents
    }

    /// An amount for each violation of these norms.
    pub fn violations(norms: &[usize], amount: f64) -> RewardModel {
        RewardModel { violations: norms.iter().map(|&norm| (norm, amount)).collect(), ..RewardModel::constant(0.0) }
    }
}

/// How interval values and stable models are picked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Nature {
    /// Against the agent.
    Worst,
    /// For the agent.
    Best,
    /// Against the agent, and the coins too. Only signs count: rewards and values are 0 or at most -1, the discount
    /// is 1, and Q(s, a) is negative exactly when `reward + V(s')` is for some outcome that can have positive
    /// probability, however small. Otherwise it is 0.
    Possible,
}

impl Nature {
    pub fn extreme(self) -> Extreme {
        if self == Nature::Best { Extreme::Max } else { Extreme::Min }
    }
}

/// What a backup computes.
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

/// A Markov decision process over numbered states, in which nature may have a say.
pub trait Mdp: Sync {
    fn states(&self) -> usize;

    fn actions(&self) -> usize;

    fn is_terminal(&self, state: usize) -> bool;

    /// Prepares the backup of one operator, to be applied many times.
    fn backup<'a>(&'a self, operator: &BellmanOperator, budget: &'a Budget) -> Result<Box<dyn Backup + 'a>>;

    /// Some of the zero-reward actions within a mask. An MDP that lists any gives -∞ to a state whose mask is empty.
    fn zero_reward_actions(&self, _rewards: &RewardModel, _mask: ActionMask) -> ZeroRewardActions {
        ZeroRewardActions::default()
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
    /// No guarantee rests on it. `change` is the span of that sweep's changes, and `goal` the span that suffices.
    fn accelerate(&mut self, _values: &mut [f64], _mask: ActionMask, _change: f64, _goal: f64) -> Result<()> {
        Ok(())
    }

    /// Whether [`Backup::accelerate`] runs Gauss-Seidel sweeps of a policy. Those are costly, and without a discount
    /// they keep values below the fixpoint. Otherwise it only extrapolates, which costs little and needs a discount.
    fn has_gauss_seidel(&self) -> bool {
        false
    }

    /// A round of policy iteration: replaces `values` by those of their greedy policy, unless that takes more work than
    /// so many `sweeps`. No guarantee rests on it. Values that no backup lowers stay such. Each of the `components`
    /// counts as one state.
    fn evaluate_greedy_policy(
        &mut self,
        _values: &mut [f64],
        _mask: ActionMask,
        _components: Option<&ZeroRewardComponents>,
        _sweeps: f64,
    ) -> Result<bool> {
        Ok(false)
    }

    /// The attractor of the states of rank 0, as a fixpoint over signs. They have the value `mark`, 1 or -1, and the
    /// others 0. In round `k`, each unranked state whose backup has the sign of `mark` gets rank `k` and that value.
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
