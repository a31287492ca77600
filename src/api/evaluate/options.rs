//! The options of `evaluate`.

use std::path::PathBuf;

use clap::Args;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::api::Method;
use crate::api::objective::Subject;
use crate::base::error::Result;

/// The policy to evaluate, and what to measure.
#[derive(Clone, Debug, Args, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[command(after_help = "Example:\n  credal evaluate programs/machine.pl --policy programs/policies/cautious.pl")]
pub struct EvaluateOptions {
    /// The policy: a .json or .csv file from `solve --policy-out`, or rules that derive `do(Action)`
    #[arg(long, value_name = "FILE", required = true)]
    pub policy: Option<PathBuf>,
    /// What a reward is worth one step later (default: the policy file's own, or 0.9)
    #[arg(short = 'g', long, alias = "gamma", allow_negative_numbers = true)]
    pub discount: Option<f64>,
    /// The largest error in any value
    #[arg(short, long, default_value = "1e-6", allow_negative_numbers = true)]
    pub epsilon: f64,
    /// Stop after this many steps (default: the policy file's own horizon, or never)
    #[arg(short = 'z', long, value_name = "STEPS")]
    pub horizon: Option<usize>,
    /// Start in this state, given as its true fluents
    #[arg(long, value_name = "ATOMS")]
    pub state: Option<String>,
    /// Evaluate every state, and not only those that the start leads to
    #[arg(long)]
    pub all_states: bool,
    /// Give the probability of this formula of linear temporal logic, in place of the reward
    #[arg(long, value_name = "FORMULA")]
    pub ltl: Option<String>,
    /// Give the probability that this automaton accepts the run, in place of the reward
    #[arg(long, value_name = "FILE")]
    pub hoa: Option<PathBuf>,
    /// How to compute backups
    #[arg(long, value_enum, default_value_t)]
    pub method: Method,
    /// Leave out the values of single states
    #[arg(long)]
    pub summary: bool,
    /// Print every row of a long table
    #[arg(long, conflicts_with = "summary")]
    pub full: bool,
}

impl Default for EvaluateOptions {
    fn default() -> Self {
        crate::api::defaults()
    }
}

impl EvaluateOptions {
    pub(super) fn refuse_others(&self, subject: Subject) -> Result<()> {
        use Subject::{Goal, Observations, Rewards};
        subject.refuse_others(&[
            ("horizon", self.horizon.is_some(), &[Rewards, Observations]),
            ("all-states", self.all_states, &[Rewards, Goal]),
            ("method", self.method != Method::default(), &[Rewards]),
            ("full", self.full, &[Rewards, Goal]),
        ])
    }
}
