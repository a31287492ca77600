//! What `evaluate` returns.

use std::fmt::{self, Display, Formatter};

use schemars::JsonSchema;
use serde::Serialize;

use super::EvaluateOptions;
use crate::api::text::{NormTable, aligned, counted, listed, section, shown_rows, write_inconsistent};
use crate::api::{NormReport, Outcome, Precision};
use crate::base::error::Error;
pub use crate::solve::StateValue;
use crate::solve::{Objective, PolicyValues};

/// The value of a policy under the worst and the kindest nature.
#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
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
    /// How the text shows a value.
    #[serde(skip)]
    pub precision: Precision,
}

impl Evaluation {
    pub(super) fn new(values: PolicyValues, objective: &Objective, options: &EvaluateOptions) -> Evaluation {
        // The start's own masses are rounded too.
        let at_start = values.start.iter().flatten().map(|start| start.bounds.error_of(start.value));
        let error = at_start.fold(values.error, f64::max);
        Evaluation {
            lower: values.start.map(|[worst, _]| worst.value),
            upper: values.start.map(|[_, best]| best.value),
            error: error.max(options.epsilon),
            states: values.state_count,
            inconsistent: values.inconsistent,
            discount: objective.rewards().map(|rewards| rewards.discount()),
            horizon: objective.rewards().and_then(|rewards| rewards.horizon()),
            goal: if let Objective::Temporal { goal, .. } = objective { Some(goal.name.clone()) } else { None },
            norms: values.norms,
            policy: values.states,
            full: options.full,
            stopped: values.stopped,
            precision: Precision::new(error, options.epsilon, objective),
        }
    }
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
        let (precision, text) = (self.precision, |value| self.precision.show(value));
        match self.lower.zip(self.upper) {
            Some((lower, upper)) => writeln!(out, "\n{name} at the start: {}", precision.show_range(lower, upper))?,
            None => writeln!(out, "\n{}", precision.without_start())?,
        }
        write_inconsistent(out, self.inconsistent)?;
        NormTable { norms: &self.norms, precision, discount: self.discount }.write(out)?;
        let shown = shown_rows(&self.policy, self.full);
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
