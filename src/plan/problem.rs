//! What is planned for, and what planning gives.

use super::backup::{ActionMask, ActionSets, Backup, BellmanOperator, Mdp, NO_ACTION, Nature, RewardModel};
use crate::base::budget::Budget;
use crate::base::error::{Error, Result};

/// A process, and how its steps are summed.
#[derive(Clone, Copy)]
pub struct Problem<'a> {
    pub dynamics: &'a dyn Mdp,
    pub discount: f64,
    pub horizon: Option<usize>,
    /// The most that two bounds on a value may differ, and that a policy may lose.
    pub epsilon: f64,
    pub budget: &'a Budget,
}

/// The item for a number of steps left, in a list that starts at one step and whose last item serves for any more.
/// So a list of one item does not depend on time.
pub fn stage<T>(stages: &[T], steps_left: usize) -> &T {
    &stages[steps_left.clamp(1, stages.len()) - 1]
}

/// A [`ActionMask`] for each [`stage`].
#[derive(Clone, Copy)]
pub enum StagedMask<'a> {
    Available,
    Allowed(&'a [ActionSets]),
    Fixed(&'a [Vec<u32>]),
}

impl<'a> StagedMask<'a> {
    /// The sets of each stage, or every available action if there are none.
    pub fn within(allowed: &'a [ActionSets]) -> StagedMask<'a> {
        if allowed.is_empty() { StagedMask::Available } else { StagedMask::Allowed(allowed) }
    }

    pub fn at(self, steps_left: usize) -> ActionMask<'a> {
        match self {
            StagedMask::Available => ActionMask::Available,
            StagedMask::Allowed(stages) => ActionMask::Allowed(stage(stages, steps_left)),
            StagedMask::Fixed(stages) => ActionMask::Fixed(stage::<Vec<u32>>(stages, steps_left)),
        }
    }

    /// The number of steps left from which on the mask stays the same.
    pub fn stages(self) -> usize {
        match self {
            StagedMask::Available => 1,
            StagedMask::Allowed(stages) => stages.len(),
            StagedMask::Fixed(stages) => stages.len(),
        }
    }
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

#[derive(Clone, Default)]
pub struct Plan {
    /// The value of each state.
    pub values: Vec<f64>,
    /// A bound on the error of each.
    pub error: f64,
    /// The action of each state at each [`stage`] that was kept. The last is that of the first step.
    pub policy: Vec<Vec<u32>>,
    /// The values with 1, 2, ... steps left, up to those before `values`.
    pub earlier: Vec<Vec<f64>>,
    /// The error after each plain sweep. A total reward has none until the end, and lists the largest changes.
    pub errors: Vec<f64>,
    /// Why the error is larger than was asked, if it is.
    pub stopped: Option<Error>,
}

impl Plan {
    /// The values with this many steps left.
    pub fn values_at(&self, steps_left: usize) -> &[f64] {
        self.earlier.get(steps_left.max(1) - 1).unwrap_or(&self.values)
    }
}

/// Why planning gave no values.
#[derive(Debug)]
pub enum Failure {
    Error(Error),
    /// Nothing is discounted, and from this state no policy on the mask is sure to end the run.
    Endless {
        state: usize,
    },
    /// Nothing is discounted, and a policy that is as good as any can go on for ever, taking this action here.
    Loop {
        state: usize,
        action: u32,
    },
}

impl From<Error> for Failure {
    fn from(error: Error) -> Failure {
        Failure::Error(error)
    }
}

impl<'a> Problem<'a> {
    /// The most that an agent can gain with these masks. With fixed ones, that evaluates a policy.
    pub fn optimise(&self, gain: RewardModel, nature: Nature, masks: StagedMask, keep: Keep) -> Result<Plan, Failure> {
        let operator = BellmanOperator::new(gain, nature, self.discount);
        if self.is_episodic() {
            self.total(&operator, masks.at(1), keep)
        } else {
            Ok(self.iterate(&operator, masks, keep)?)
        }
    }

    /// Whether only terminal states keep the sum finite.
    pub fn is_episodic(&self) -> bool {
        self.discount == 1.0 && self.horizon.is_none()
    }

    pub fn backup(&self, gain: RewardModel, nature: Nature, discount: f64) -> Result<Box<dyn Backup + 'a>> {
        self.dynamics.backup(&BellmanOperator::new(gain, nature, discount), self.budget)
    }

    pub(super) fn zeros(&self) -> Vec<f64> {
        vec![0.0; self.dynamics.states()]
    }

    /// The error that a value may have. Twice this, and a quarter of epsilon for ties, is what a policy may lose.
    pub(super) fn tolerance(&self) -> f64 {
        0.375 * self.epsilon
    }

    /// The shortfall of a run that more sweeps would not help.
    pub(super) fn too_fine(&self, error: f64) -> Error {
        Error::limit(format!("rounding keeps the error from falling below {error:.1e}"))
            .help(format!("--epsilon {:.0e} can be met; smaller rewards or a smaller discount also help", 5.0 * error))
    }
}

/// The budget of the one pass that turns the values reached at a limit into a policy.
pub fn overtime() -> Budget {
    Budget::new(None, u64::MAX, std::sync::Arc::new(()))
}

/// The least and the greatest of `after - before`.
pub(super) fn changes(before: &[f64], after: &[f64]) -> (f64, f64) {
    let widen = |(least, most): (f64, f64), change: f64| {
        (if change < least { change } else { least }, if change > most { change } else { most })
    };
    before.iter().zip(after).map(|(before, after)| after - before).fold((f64::INFINITY, f64::NEG_INFINITY), widen)
}

pub(super) fn magnitude(values: &[f64]) -> f64 {
    values.iter().fold(0.0, |most, value| if value.abs() > most { value.abs() } else { most })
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

/// Values that overflow have no bounds.
pub(super) fn require_finite(error: f64) -> Result<()> {
    if error.is_finite() {
        return Ok(());
    }
    Err(Error::new("the values pass the largest floating-point number").help("scale the utilities down"))
}
