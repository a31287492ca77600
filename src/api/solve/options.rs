//! The options of `solve`.

use std::path::PathBuf;

use clap::Args;
use serde::{Deserialize, Serialize};

use super::{Enforce, Solver};
use crate::base::error::{Error, Result};
use crate::base::output::check_outputs;
use crate::base::source::Sources;
use crate::plan::objective::Accumulation;
pub use crate::plan::{Criterion, Method};

/// The discount of a program that is given none.
const DISCOUNT: f64 = 0.9;

/// What to solve for, and what to give back.
#[derive(Clone, Debug, Args, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[command(after_help = "Example:\n  credal solve programs/marketing.pl --discount 0.95 --best-case")]
pub struct SolveOptions {
    /// What a reward is worth one step later (default: 0.9, or a .pomdp file's own); 1 needs a horizon or terminal states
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
}

/// The discount that was asked for, or else the usual one.
pub(in crate::api) fn checked_discount(discount: Option<f64>) -> Result<f64> {
    let discount = discount.unwrap_or(DISCOUNT);
    if !(0.0..=1.0).contains(&discount) {
        return Err(Error::usage(format!("--discount takes a number from 0 to 1, and got {discount}")));
    }
    Ok(discount)
}

pub(in crate::api) fn checked_epsilon(epsilon: f64) -> Result<f64> {
    if !(epsilon > 0.0 && epsilon.is_finite()) {
        return Err(Error::usage(format!("--epsilon takes a number above 0, and got {epsilon}")));
    }
    Ok(epsilon)
}

pub(in crate::api) fn checked_terms(
    discount: Option<f64>,
    horizon: Option<usize>,
    epsilon: f64,
) -> Result<Accumulation> {
    if horizon == Some(0) {
        return Err(Error::usage("--horizon takes at least 1 step"));
    }
    let discount = checked_discount(discount)?;
    checked_epsilon(epsilon).map(|_| Accumulation::new(discount, horizon))
}

/// Refuses each option that is set and is not among the fields that `apply`, so that none is ignored.
/// `subject` ends the sentence "--flag does not apply to ...".
pub(in crate::api) fn refuse_others<O: Serialize + Default>(options: &O, apply: &[&str], subject: &str) -> Result<()> {
    let [given, defaults] = [options, &O::default()].map(|options| serde_json::to_value(options).unwrap_or_default());
    let mut fields = given.as_object().into_iter().flatten();
    match fields.find(|&(field, value)| defaults[field] != *value && !apply.contains(&field.as_str())) {
        Some((field, _)) => Err(Error::usage(format!("--{} does not apply to {subject}", field.replace('_', "-")))),
        None => Ok(()),
    }
}
