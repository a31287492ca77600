//! What `solve` returns.

use serde::Serialize;

use super::{ControllerDetails, Criterion, GoalDetails};
use crate::api::Outcome;
use crate::base::error::Error;
pub use crate::policy::table::{Atoms, Decision};

/// An optimal policy and its value.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Solution {
    /// The value at the start, if there is a start.
    pub value: Option<f64>,
    /// The value at the start is at least this, rounding included.
    pub lower: Option<f64>,
    /// The value at the start is at most this.
    pub upper: Option<f64>,
    /// The policy's value at the start under the kindest nature.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub best_case: Option<f64>,
    /// A bound on the error of every value here.
    pub error: f64,
    /// The number of states solved.
    pub states: usize,
    /// What is left to nature: `precise`, `set-valued`, `interval` or `set-valued and interval`.
    pub process: String,
    /// The largest lower and upper mass that a step lost to `--inconsistent normalize`, if any did.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub inconsistent: Option<[f64; 2]>,
    /// Whose side nature was on.
    pub criterion: Criterion,
    /// The discount. A temporal goal has none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub discount: Option<f64>,
    /// The number of steps, if it is finite.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub horizon: Option<usize>,
    /// How the policy fares with each norm.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub norms: Vec<NormReport>,
    /// The temporal goal, if one was solved for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub goal: Option<GoalDetails>,
    /// The policy of a partially observable process.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub controller: Option<ControllerDetails>,
    /// The answer to `explain`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub explanation: Option<Explanation>,
    /// The action and value of each state; with a horizon, those of the first step.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub policy: Vec<Decision>,
    /// Whether the text shows every row of a long policy.
    #[serde(skip)]
    pub full: bool,
    /// The limit that stopped the run before `error` was as small as asked.
    #[serde(skip)]
    pub stopped: Option<Error>,
}

impl Outcome for Solution {
    fn shortfall(&self) -> Option<&Error> {
        self.stopped.as_ref()
    }
}

/// One norm under a policy.
#[derive(Clone, Debug, Default, Serialize)]
pub struct NormReport {
    /// The norm's name.
    pub name: String,
    /// Whether it comes before all reward, as a norm without a sanction does.
    pub hard: bool,
    /// What a violation of a soft norm costs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sanction: Option<f64>,
    /// The rank of a hard norm. Higher ones come first.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub priority: Option<i64>,
    /// The expected discounted number of violations from the start, when nature seeks them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub violations: Option<f64>,
    /// Whether no run of the policy from the start can break it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kept: Option<bool>,
    /// How much higher the optimal value at the start would be without this norm's force.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost: Option<f64>,
    /// A shortest run of the policy that breaks a hard norm. Its last step does.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub run: Vec<Move>,
}

/// A state, and the action taken in it.
#[derive(Clone, Debug, Serialize)]
pub struct Move {
    /// The true fluents.
    pub state: Atoms,
    /// The memory of the norms' monitors.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub memory: Atoms,
    /// The true action atoms.
    pub action: Atoms,
}

/// Why the policy acts as it does in one state.
#[derive(Clone, Debug, Serialize)]
pub struct Explanation {
    /// The state, and the policy's action.
    #[serde(flatten)]
    pub choice: Move,
    /// The available actions, best first.
    pub actions: Vec<ActionValue>,
    /// The values that nature gives to the interval labels, against the policy's action.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub intervals: Vec<IntervalValue>,
    /// What then follows, once nature has also picked the stable models. The likeliest comes first.
    pub outcomes: Vec<Consequence>,
    /// The probability of the outcomes that are too many to list.
    pub unlisted: f64,
}

/// The value of taking an action once, and following the policy afterwards.
#[derive(Clone, Debug, Serialize)]
pub struct ActionValue {
    /// The true action atoms.
    pub action: Atoms,
    /// Its value under the worst nature.
    pub lower: f64,
    /// Its value under the kindest nature.
    pub upper: f64,
    /// Whether the hard norms allow it.
    pub allowed: bool,
}

/// The probability that nature gives to the head of an interval label.
#[derive(Clone, Debug, Serialize)]
pub struct IntervalValue {
    /// The head.
    pub atom: String,
    /// Its probability.
    pub probability: f64,
}

/// One way in which a step ends.
#[derive(Clone, Debug, Serialize)]
pub struct Consequence {
    /// Its probability under nature's choices.
    pub probability: f64,
    /// The step's expected reward when it ends in this way.
    pub reward: f64,
    /// The true fluents of the next state.
    pub state: Atoms,
    /// The memory of the norms' monitors in the next state.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub memory: Atoms,
    /// The value of the next state.
    pub value: f64,
}
