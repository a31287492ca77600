//! The two settings that change how a program is answered.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// How to get the stable models of the total choices.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Engine {
    /// Compile, and list the total choices where they are few and the program does not compile
    #[default]
    Auto,
    /// Sum over the choices at a cost that follows the program's structure
    Compile,
    /// List the total choices and ask clingo about each
    Enumerate,
}

/// What to do when a total choice has no stable model.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum OnInconsistent {
    /// Stop, and show one such total choice
    #[default]
    Error,
    /// Condition on there being a stable model, and report the mass that is lost
    Normalize,
}
