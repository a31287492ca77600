//! The expected return of an MDP: the question, and its answer.

use super::backup::{Backup, BellmanOperator, Mdp, Nature, RewardModel};
use super::mask::{ActionMask, NO_ACTION, StagedMask};
use super::objective::Accumulation;
use crate::base::budget::Budget;
use crate::base::error::{Error, Result};
use crate::model::{ActionId, State, Step};

/// An MDP, and how its rewards add up.
#[derive(Clone, Copy)]
pub struct Problem<'a> {
    pub mdp: &'a dyn Mdp,
    pub accumulation: Accumulation,
    /// The most that two bounds on a value may differ, and that a policy may lose.
    pub epsilon: f64,
    pub budget: &'a Budget,
}

/// How much to keep beside the values of the first step.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Keep {
    Nothing,
    /// The actions of the first step.
    FirstActions,
    /// The actions of every stage.
    Policy,
    /// Those, and the values of every stage of a finite horizon.
    Stages,
}

/// The value of each state with a bound on its error, and a greedy policy.
#[derive(Clone, Default)]
pub struct ValueFunction {
    pub values: Vec<f64>,
    /// A bound on the error of each value.
    pub error: f64,
    /// The action of each state at each [stage](super::mask::stage) that was kept. The last is that of the first step.
    pub policy: Vec<Vec<u32>>,
    /// The values with 1, 2, ... steps left, up to those before `values`.
    pub earlier: Vec<Vec<f64>>,
    /// The error after each sweep. A total reward has none until the end, and lists the residuals.
    pub errors: Vec<f64>,
    /// Why the error is larger than was asked, if it is.
    pub stopped: Option<Error>,
}

impl ValueFunction {
    /// The values with this many steps left.
    pub fn values_at(&self, steps_left: usize) -> &[f64] {
        self.earlier.get(steps_left.max(1) - 1).unwrap_or(&self.values)
    }

    /// These values, unless they were stopped before their error fell to `error`.
    pub fn within(self, error: f64) -> Result<ValueFunction> {
        match self.stopped {
            Some(limit) if self.error > error => Err(limit),
            _ => Ok(self),
        }
    }
}

/// Why there are no values.
#[derive(Debug)]
pub enum Failure {
    Error(Error),
    /// Nothing is discounted, and from this state no policy within the mask is sure to end the run.
    NoProperPolicy {
        state: usize,
    },
    /// Nothing is discounted, and a policy that is as good as any can go on for ever, taking this action here.
    ImproperOptimum {
        state: usize,
        action: u32,
    },
}

impl From<Error> for Failure {
    fn from(error: Error) -> Failure {
        Failure::Error(error)
    }
}

impl Failure {
    /// The refusal, in the program's own words.
    pub fn explained(self, step: &Step, state_at: impl Fn(usize) -> State) -> Error {
        let show = |state| step.states.show(&state_at(state));
        match self {
            Failure::Error(error) => error,
            Failure::NoProperPolicy { state } => {
                improper(format!("no policy is sure to end the run from the state {}", show(state)))
                    .help("if that state is a dead end, make it a `terminal_state`")
            }
            Failure::ImproperOptimum { state, action } => {
                let (state, action) = (show(state), step.actions.space.show(&step.actions.get(ActionId(action))));
                improper(format!("a policy worth having may never end the run: it takes {action} in the state {state}"))
                    .help("give every step a cost, so that going on for ever is worse than any way to end")
            }
        }
    }
}

/// The refusal of a total reward whose runs may not end.
pub fn improper(message: String) -> Error {
    Error::new(message)
        .note("with discount 1, a run must reach a terminal state with probability 1, whatever nature does")
        .help("--horizon, or a --discount below 1, gives every run a value")
}

impl<'a> Problem<'a> {
    /// The greatest expected return within these masks. With fixed ones, that evaluates a policy.
    pub fn optimise(
        &self,
        rewards: RewardModel,
        nature: Nature,
        masks: StagedMask,
        keep: Keep,
    ) -> Result<ValueFunction, Failure> {
        let operator = BellmanOperator::new(rewards, nature, self.accumulation.discount());
        match self.accumulation {
            Accumulation::Total => self.total(&operator, masks.at(1), keep),
            _ => Ok(self.discounted(&operator, masks, keep)?),
        }
    }

    pub fn backup(&self, rewards: RewardModel, nature: Nature, discount: f64) -> Result<Box<dyn Backup + 'a>> {
        self.mdp.backup(&BellmanOperator::new(rewards, nature, discount), self.budget)
    }

    pub fn zeros(&self) -> Vec<f64> {
        vec![0.0; self.mdp.states()]
    }

    /// The error that a value may have. Twice this, and a quarter of epsilon for ties, is what a policy may lose.
    pub(super) fn tolerance(&self) -> f64 {
        0.375 * self.epsilon
    }
}

/// The shortfall of a run that more sweeps would not help.
pub fn too_fine(error: f64) -> Error {
    Error::limit(format!("rounding keeps the error from falling below {error:.1e}"))
        .help(format!("--epsilon {:.0e} can be met; smaller rewards or a smaller discount also help", 5.0 * error))
}

/// In each state, the first action whose value against `values` is within `tie` of `best`.
pub(super) fn greedy(
    backup: &mut dyn Backup,
    values: &[f64],
    mask: ActionMask,
    best: &[f64],
    tie: f64,
) -> Result<Vec<u32>> {
    let (mut actions, mut merits) = (vec![NO_ACTION; values.len()], vec![f64::NEG_INFINITY; values.len()]);
    backup.action_values(values, mask, tie / 4.0, &mut |state, action, value| {
        let merit = value.min(best[state] - tie);
        if merit > merits[state] || (merit == merits[state] && action < actions[state]) {
            (actions[state], merits[state]) = (action, merit);
        }
    })?;
    Ok(actions)
}
