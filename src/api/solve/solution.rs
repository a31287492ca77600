//! What `solve` returns.

use serde::Serialize;

use super::{ControllerDetails, Criterion, GoalDetails};
use crate::api::Outcome;
use crate::base::error::Error;
pub use crate::policy::names::Move;
pub use crate::policy::table::{Atoms, Decision};
pub use crate::solve::explain::{ActionValue, Consequence, Explanation, IntervalValue};
pub use crate::solve::norms::NormReport;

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
