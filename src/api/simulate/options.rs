//! The options of `simulate`.

use std::path::PathBuf;

use clap::{Args, ValueEnum};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::plan::backup::Nature;

/// How a simulation picks interval values and stable models.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Temper {
    /// So that the policy earns the least
    #[default]
    Worst,
    /// At random
    Random,
    /// So that the policy earns the most
    Best,
}

impl Temper {
    /// Nothing if it picks at random.
    pub(super) fn nature(self) -> Option<Nature> {
        match self {
            Temper::Worst => Some(Nature::Worst),
            Temper::Random => None,
            Temper::Best => Some(Nature::Best),
        }
    }
}

/// The policy to run, and how often.
#[derive(Clone, Debug, Args, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[command(after_help = "Example:\n  credal simulate programs/marketing.pl --trials 10000 --nature random --traces 1")]
pub struct SimulateOptions {
    /// The policy, in any form that `evaluate` reads (default: the one that `solve` finds)
    #[arg(long, value_name = "FILE")]
    pub policy: Option<PathBuf>,
    /// The number of runs
    #[arg(short, long, default_value_t = 1000, value_name = "N")]
    pub trials: usize,
    /// The steps of each run (default: the policy file's own horizon, or until the rest is worth under epsilon)
    #[arg(short = 'z', long, value_name = "STEPS")]
    pub horizon: Option<usize>,
    /// What a reward is worth one step later (default: the policy file's own, or 0.9)
    #[arg(short = 'g', long, alias = "gamma", allow_negative_numbers = true)]
    pub discount: Option<f64>,
    /// The accuracy of the values that guide the policy and nature
    #[arg(short, long, default_value = "1e-6", allow_negative_numbers = true)]
    pub epsilon: f64,
    /// How interval values and stable models are picked
    #[arg(long, value_enum, default_value_t)]
    pub nature: Temper,
    /// The same seed gives the same runs
    #[arg(long, default_value_t = 0)]
    pub seed: u64,
    /// Start in this state, given as its true fluents
    #[arg(long, value_name = "ATOMS")]
    pub state: Option<String>,
    /// Show the steps of this many runs
    #[arg(long, default_value_t = 0, value_name = "N")]
    pub traces: usize,
}

impl Default for SimulateOptions {
    fn default() -> Self {
        crate::api::defaults()
    }
}
