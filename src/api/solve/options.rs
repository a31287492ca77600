//! The options of `solve`.

use std::path::{Path, PathBuf};

use clap::Args;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Enforce, Solver};
use crate::api::objective::Subject;
use crate::base::error::Result;
use crate::base::output::check_outputs;
use crate::base::source::Sources;
use crate::plan::problem::Keep;
pub use crate::plan::{Criterion, Method};
use crate::solve::SolverSettings;

/// What to solve for, and what to give back.
#[derive(Clone, Debug, Args, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[command(after_help = "Example:\n  credal solve programs/marketing.pl --discount 0.95 --best-case")]
pub struct SolveOptions {
    /// What a reward is worth one step later (default: 0.9, or that of a .pomdp or .rddl file); 1 needs a horizon or terminal states
    #[arg(short = 'g', long, alias = "gamma", allow_negative_numbers = true)]
    pub discount: Option<f64>,
    /// The largest error in any value, and the most that the policy may lose
    #[arg(short, long, default_value = "1e-6", allow_negative_numbers = true)]
    pub epsilon: f64,
    /// Stop after this many steps
    #[arg(short = 'z', long, value_name = "STEPS")]
    pub horizon: Option<usize>,
    /// Whether nature plays against the agent or for it
    #[arg(long, value_enum, default_value_t)]
    pub criterion: Criterion,
    /// Start in this state, given as its true fluents
    #[arg(long, value_name = "ATOMS")]
    pub state: Option<String>,
    /// Solve every state, and not only those that the start leads to
    #[arg(long)]
    pub all_states: bool,
    /// Maximise the probability of this formula of linear temporal logic
    #[arg(long, value_name = "FORMULA")]
    pub ltl: Option<String>,
    /// Maximise the probability that this automaton accepts the run
    #[arg(long, value_name = "FILE")]
    pub hoa: Option<PathBuf>,
    /// How a partially observable process keeps its prohibitions
    #[arg(long, value_enum, default_value_t)]
    pub enforce: Enforce,
    /// How to solve a partially observable process
    #[arg(long, value_enum, default_value_t)]
    pub solver: Solver,
    /// How to compute backups
    #[arg(long, value_enum, default_value_t)]
    pub method: Method,
    /// Leave the policy out
    #[arg(long)]
    pub summary: bool,
    /// Print every row of a long policy
    #[arg(long, conflicts_with = "summary")]
    pub full: bool,
    /// Also give the policy's value under the kindest nature
    #[arg(long)]
    pub best_case: bool,
    /// Give each action's value in this state, and what nature does against the best one
    #[arg(long, value_name = "STATE")]
    pub explain: Option<String>,
    /// Write the policy to this file, as CSV if its name ends in .csv and otherwise as JSON
    #[arg(long, value_name = "OUT")]
    pub policy_out: Option<PathBuf>,
    /// Write the policy of a partially observable process as .alpha, .pg, .dot or JSON (repeatable)
    #[arg(long, value_name = "OUT")]
    pub controller_out: Vec<PathBuf>,
    /// Write a page that shows the process and its policy
    #[arg(long, value_name = "OUT.html")]
    pub report: Option<PathBuf>,
}

impl Default for SolveOptions {
    fn default() -> Self {
        crate::api::defaults()
    }
}

impl SolveOptions {
    /// Refuses, before the work is done, the files that cannot or must not be written.
    pub(super) fn check_outputs(&self, sources: &Sources) -> Result<()> {
        let controllers: Vec<_> = self.controller_out.iter().cloned().map(Some).collect();
        check_outputs(controllers.iter().chain([&self.policy_out, &self.report]), sources)
    }

    pub(super) fn policy_paths(&self) -> impl Iterator<Item = &Path> {
        self.policy_out.iter().chain(&self.controller_out).map(PathBuf::as_path)
    }

    pub(super) fn refuse_others(&self, subject: Subject) -> Result<()> {
        use Subject::{Goal, Observations, Rewards};
        subject.refuse_others(&[
            ("horizon", self.horizon.is_some(), &[Rewards, Observations]),
            ("all-states", self.all_states, &[Rewards, Goal]),
            ("enforce", self.enforce != Enforce::default(), &[Observations]),
            ("solver", self.solver != Solver::default(), &[Observations]),
            ("method", self.method != Method::default(), &[Rewards]),
            ("explain", self.explain.is_some(), &[Rewards]),
            ("controller-out", !self.controller_out.is_empty(), &[Observations]),
        ])
    }

    /// The settings under which the solver keeps what these options need, and at least `least`.
    pub(super) fn settings(&self, least: Keep, has_norms: bool) -> SolverSettings {
        let keep = if self.policy_out.is_some() {
            Keep::Stages
        } else if self.best_case || self.explain.is_some() || self.report.is_some() || has_norms {
            Keep::Policy
        } else if self.summary {
            Keep::Nothing
        } else {
            Keep::FirstActions
        };
        let SolveOptions { criterion, epsilon, method, solver, enforce, .. } = *self;
        SolverSettings { criterion, epsilon, keep: keep.max(least), method, solver, enforce }
    }
}
