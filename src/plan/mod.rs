//! Optimal policies and their values, with guaranteed bounds.

mod acceleration;
pub mod backup;
pub mod chain;
mod discounted;
pub mod factored;
pub mod graph;
pub mod hard;
pub mod iteration;
pub mod mask;
pub mod method;
pub mod objective;
pub mod problem;
pub mod randomised;
pub mod sparse;
pub mod state_space;
mod total;
mod zero_reward;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use self::backup::Nature;

/// Whose side nature is on, where the program leaves it a choice.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, JsonSchema, Serialize, Deserialize)]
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
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, JsonSchema, Serialize, Deserialize)]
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
