//! The options of `learn`.

use std::path::PathBuf;

use clap::Args;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::api::{AutomatonKind, Criterion};
use crate::base::error::{Error, Result};
pub use crate::learn::Scheme;
use crate::learn::{ReductionOptions, Schedule};

/// What to learn, and how.
#[derive(Clone, Debug, Args, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[command(after_help = "Example:\n  credal learn programs/frozen_lake.pl --ltl 'F goal' --seed 1")]
pub struct LearnOptions {
    /// Learn to make this formula of linear temporal logic most likely, in place of the reward
    #[arg(long, value_name = "FORMULA")]
    pub ltl: Option<String>,
    /// Learn to make it most likely that this automaton accepts the run
    #[arg(long, value_name = "FILE")]
    pub hoa: Option<PathBuf>,
    /// What a reward, or a violation of a hard norm, is worth one step later (default: 0.9)
    #[arg(short = 'g', long, alias = "gamma", allow_negative_numbers = true)]
    pub discount: Option<f64>,
    /// Whether nature plays against the agent or for it
    #[arg(long, value_enum, default_value_t)]
    pub criterion: Criterion,
    /// Start in this state, given as its true fluents
    #[arg(long, value_name = "ATOMS")]
    pub state: Option<String>,
    /// The same seed gives the same policy
    #[arg(long, default_value_t = 0)]
    pub seed: u64,
    /// The number of episodes (default: enough for the states that are met, up to a limit)
    #[arg(long, value_name = "N")]
    pub episodes: Option<u64>,
    /// The most steps in an episode
    #[arg(long, default_value_t = 20, value_name = "STEPS")]
    pub episode_length: u32,
    /// How acceptance becomes reward (default: parity against nature, and otherwise discounted)
    #[arg(long, value_enum)]
    pub scheme: Option<Scheme>,
    /// The scheme's small parameter (default: 0.02, and more for many priorities)
    #[arg(long, allow_negative_numbers = true)]
    pub lambda: Option<f64>,
    /// The automaton of the Büchi schemes: limit-deterministic (the default) or slim
    #[arg(long, value_enum, value_name = "KIND", hide_possible_values = true)]
    pub automaton: Option<AutomatonKind>,
    /// The step size at which each epoch's updates begin
    #[arg(long, default_value_t = 0.5, value_name = "RATE", allow_negative_numbers = true)]
    pub learning_rate: f64,
    /// The probability of a random action
    #[arg(long, default_value_t = 0.8, value_name = "PROBABILITY", allow_negative_numbers = true)]
    pub exploration: f64,
    /// List no states, even if they are few, and so give no exact values
    #[arg(long)]
    pub sample_only: bool,
    /// Write the learning curve to this CSV file
    #[arg(long, value_name = "OUT.csv")]
    pub curve: Option<PathBuf>,
    /// Write the policy to this JSON file
    #[arg(long, value_name = "OUT")]
    pub policy_out: Option<PathBuf>,
    /// Write a page that shows the policy and the learning curve
    #[arg(long, value_name = "OUT.html")]
    pub report: Option<PathBuf>,
    /// Leave the policy out
    #[arg(long)]
    pub summary: bool,
    /// Print every row of a long policy
    #[arg(long)]
    pub full: bool,
}

impl Default for LearnOptions {
    fn default() -> Self {
        crate::api::defaults()
    }
}

impl LearnOptions {
    pub(super) fn has_goal(&self) -> bool {
        self.ltl.is_some() || self.hoa.is_some()
    }

    pub(super) fn reduction(&self) -> ReductionOptions {
        ReductionOptions { scheme: self.scheme, automaton: self.automaton, lambda: self.lambda }
    }

    pub(super) fn schedule(&self) -> Schedule {
        let LearnOptions { episode_length, learning_rate, exploration, seed, .. } = *self;
        Schedule { episode_length, learning_rate, exploration, seed }
    }

    pub(super) fn check(&self) -> Result<()> {
        let fraction = |value: f64| value > 0.0 && value <= 1.0;
        let tunes_goal = self.scheme.is_some() || self.lambda.is_some() || self.automaton.is_some();
        let csv = self.policy_out.as_deref().is_some_and(|path| crate::policy::table::has_extension(path, "csv"));
        let faults = [
            (self.episodes == Some(0) || self.episode_length == 0, "--episodes and --episode-length take at least 1"),
            (!fraction(self.learning_rate), "--learning-rate takes a number above 0 and up to 1"),
            (!fraction(self.exploration), "--exploration takes a number above 0 and up to 1"),
            (
                self.lambda.is_some_and(|lambda| !(1e-6..1.0).contains(&lambda)),
                "--lambda takes a number from 1e-6 to below 1",
            ),
            (self.discount == Some(1.0), "learning needs a --discount below 1"),
            (
                tunes_goal && !self.has_goal(),
                "--scheme, --lambda and --automaton apply to a temporal goal, and none is given",
            ),
            (
                self.automaton == Some(AutomatonKind::Buchi),
                "a plain Büchi automaton is not good for MDPs: its guesses can need the future",
            ),
            (csv, "learn writes its policy as JSON, and --policy-out names a CSV file"),
        ];
        faults.iter().find(|(found, _)| *found).map_or(Ok(()), |&(_, message)| Err(Error::usage(message)))
    }
}
