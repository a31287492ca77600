//! Optimal policies and their values, with guaranteed bounds.

pub mod backup;
pub mod chain;
pub mod choice;
pub mod compliance;
pub mod ends;
mod episodic;
pub mod explored;
pub mod factored;
pub mod hard;
mod idle;
mod iterate;
pub mod objective;
mod pace;
pub mod planner;
pub mod problem;
pub mod sparse;

use clap::ValueEnum;
use serde::{Deserialize, Serialize};

use self::backup::Nature;

/// Whose side nature is on, where the program leaves it a choice.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Criterion {
    /// The best policy against the worst nature
    #[default]
    Maximin,
    /// The best policy with the kindest nature
    Maximax,
}

impl std::fmt::Display for Criterion {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str(if *self == Criterion::Maximin { "maximin" } else { "maximax" })
    }
}

impl Criterion {
    pub(crate) fn nature(self) -> Nature {
        if self == Criterion::Maximin { Nature::Worst } else { Nature::Best }
    }
}

/// How backups are computed. The results are the same.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Method {
    /// Whichever is estimated to cost less
    #[default]
    Auto,
    /// List the outcomes of each state and action
    Sparse,
    /// Contract the values with one part of the step at a time
    Factored,
}
