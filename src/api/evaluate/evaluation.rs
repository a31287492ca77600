//! What `evaluate` returns.

use std::fmt::{self, Display, Formatter};

use serde::Serialize;

use crate::api::solve::text::{
    LONG, SHOWN, aligned, counted, listed, margin, rounded, section, write_inconsistent, write_norms,
};
use crate::api::{Move, NormReport, Outcome};
use crate::base::error::Error;

/// The value of a policy under the worst and the kindest nature.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Evaluation {
    /// The value at the start under the worst nature, if there is a start.
    pub lower: Option<f64>,
    /// The value at the start under the kindest nature.
    pub upper: Option<f64>,
    /// A bound on the error of every value here.
    pub error: f64,
    /// The number of states evaluated.
    pub states: usize,
    /// The largest lower and upper mass that a step lost to `--inconsistent normalize`, if any did.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub inconsistent: Option<[f64; 2]>,
    /// The discount. A temporal goal has none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub discount: Option<f64>,
    /// The number of steps, if it is finite.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub horizon: Option<usize>,
    /// The temporal goal, if the values are its probabilities.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub goal: Option<String>,
    /// How the policy fares with each norm.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub norms: Vec<NormReport>,
    /// The values of each state; with a horizon, those of the first step.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub policy: Vec<StateValue>,
    /// Whether the text shows every row of a long table.
    #[serde(skip)]
    pub full: bool,
    /// The limit that stopped the run before `error` was as small as asked.
    #[serde(skip)]
    pub stopped: Option<Error>,
}

/// What a policy does in a state, and what that is worth.
#[derive(Clone, Debug, Serialize)]
pub struct StateValue {
    /// The state and the action.
    #[serde(flatten)]
    pub choice: Move,
    /// The state's value under the worst nature.
    pub lower: f64,
    /// The state's value under the kindest nature.
    pub upper: f64,
}

impl Outcome for Evaluation {
    fn shortfall(&self) -> Option<&Error> {
        self.stopped.as_ref()
    }
}

impl Display for Evaluation {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        write!(out, "Evaluated: {}", counted(self.states, "state"))?;
        self.discount.iter().try_for_each(|discount| write!(out, ", discount {discount}"))?;
        self.horizon.iter().try_for_each(|horizon| write!(out, ", horizon {horizon}"))?;
        let name = self.goal.as_ref().map_or("Value".to_owned(), |goal| format!("Probability of {goal}"));
        let (text, margin) = (|value| rounded(value, self.error), margin(self.error));
        match self.lower.zip(self.upper) {
            Some((lower, upper)) => {
                writeln!(out, "\n{name} at the start: [{}, {}] {margin}", text(lower), text(upper))?
            }
            None => writeln!(out, "\nThere is no start state. Each value is {margin}")?,
        }
        write_inconsistent(out, self.inconsistent)?;
        write_norms(out, &self.norms, self.error)?;
        let shown = if self.full || self.policy.len() <= LONG { &self.policy[..] } else { &self.policy[..SHOWN] };
        let lower = aligned(shown.iter().map(|row| text(row.lower)));
        let upper = aligned(shown.iter().map(|row| text(row.upper)));
        let rows = itertools::izip!(shown, lower, upper).map(|(StateValue { choice, .. }, lower, upper)| {
            [listed(&choice.state), choice.memory.join(", "), listed(&choice.action), lower, upper]
        });
        section(out, ["state", "memory", "action", "lower", "upper"], rows)?;
        match self.policy.len() - shown.len() {
            0 => Ok(()),
            hidden => writeln!(out, "... and {hidden} more; --full and --json give them all"),
        }
    }
}
