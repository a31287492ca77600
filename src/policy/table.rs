//! A policy that names an action for each state.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

/// The true atoms of a state or a joint action, sorted as text. A million states share a few names.
pub type Atoms = Vec<Arc<str>>;

/// One row of a policy.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Decision {
    /// The true fluents.
    pub state: Atoms,
    /// The memory of the norms' monitors, and of a temporal goal.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub memory: Atoms,
    /// The true action atoms.
    pub action: Atoms,
    /// The state's value.
    pub value: f64,
    /// Whether the run has ended, so that there is no action.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub terminal: bool,
}
