//! What `learn` returns.

use std::fmt::{self, Display, Formatter};

use schemars::JsonSchema;
use serde::Serialize;

use super::Scheme;
use crate::api::text::{NormTable, Precision, aligned, counted, listed, rounded, section, shown_rows};
use crate::api::{Criterion, Decision, GoalDetails, NormReport, Outcome};
use crate::base::enclosure::Estimate;
use crate::base::error::Error;
use crate::solve::learning::{CurvePoint, EPSILON};

pub(super) const UNMEASURED: &str = "Whether the policy keeps the norms is not known.";

/// A learned policy, and how good it is.
#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
pub struct Learning {
    /// The policy's exact value at the start, within 1e-6, if the process is small enough to solve.
    pub value: Option<f64>,
    /// The best value that any policy has, likewise.
    pub optimum: Option<f64>,
    /// The learner's own estimate at the start. For a goal it is a discounted reward, and no probability.
    pub estimate: f64,
    /// Whose side nature was on.
    pub criterion: Criterion,
    /// The temporal goal, if there is one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub goal: Option<GoalDetails>,
    /// How the goal became a reward.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scheme: Option<Scheme>,
    /// The scheme's parameter.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lambda: Option<f64>,
    /// The discount of the process's own reward, if that was learned.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub discount: Option<f64>,
    /// The number of episodes.
    pub episodes: u64,
    /// The number of steps in them.
    pub steps: u64,
    /// The number of Q-values.
    pub q_values: usize,
    /// How the policy fares with each norm. That is measured only if the process is small enough to solve.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub norms: Vec<NormReport>,
    /// How the policy stood after each epoch.
    pub curve: Vec<CurvePoint>,
    /// With exact values, the rows that the policy can reach from the start. Otherwise all that were met, with estimates.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub policy: Vec<Decision>,
    /// `value` and `optimum` with their bounds, which decide the digits of their text.
    #[serde(skip)]
    pub(super) exact: Option<(Estimate, Estimate)>,
    /// Whether the text shows every row of a long policy.
    #[serde(skip)]
    pub full: bool,
    /// The limit that ended learning early. The result is then that of the last whole epoch.
    #[serde(skip)]
    pub stopped: Option<Error>,
}

impl Learning {
    /// The value and the optimum, each with the digits that its bounds support.
    pub(super) fn exact_texts(&self) -> Option<[String; 2]> {
        self.exact.map(|(value, optimum)| [value, optimum].map(|it| it.bounds.estimate(it.value, EPSILON).0))
    }

    pub(super) fn norm_table(&self) -> NormTable<'_> {
        NormTable { norms: &self.norms, precision: Precision::of(EPSILON), discount: self.discount }
    }
}

impl Outcome for Learning {
    fn shortfall(&self) -> Option<&Error> {
        self.stopped.as_ref()
    }
}

impl Display for Learning {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        self.goal.iter().try_for_each(|goal| write!(out, "{goal}"))?;
        write!(out, "Learned: {} in {}", counted(self.q_values, "Q-value"), counted(self.steps as usize, "step"))?;
        self.discount.iter().try_for_each(|discount| write!(out, ", discount {discount}"))?;
        if let Some((scheme, lambda)) = self.scheme.zip(self.lambda) {
            write!(out, ", {} scheme, lambda {lambda}", format!("{scheme:?}").to_lowercase())?;
        }
        let (name, text) = (if self.goal.is_some() { "Probability" } else { "Value" }, |value| rounded(value, EPSILON));
        match self.exact_texts() {
            Some([value, optimum]) => writeln!(out, "\n{name} under the learned policy: {value}\nOptimum: {optimum}")?,
            None => writeln!(
                out,
                "\nThe process was not solved. The learner's estimate, which has no bound, is {}",
                text(self.estimate)
            )?,
        }
        self.norm_table().write(out)?;
        if self.value.is_none() && !self.norms.is_empty() {
            writeln!(out, "{UNMEASURED}")?;
        }
        let shown = shown_rows(&self.policy, self.full);
        let rows = shown.iter().zip(aligned(shown.iter().map(|row| text(row.value)))).map(|(row, value)| {
            let action = if row.terminal { "(terminal)".to_owned() } else { listed(&row.action) };
            [listed(&row.state), row.memory.join(", "), action, value]
        });
        section(out, ["state", "memory", "action", if self.value.is_some() { "value" } else { "estimate" }], rows)?;
        match self.policy.len() - shown.len() {
            0 => Ok(()),
            hidden => writeln!(out, "... and {hidden} more; --full, --json and --policy-out give them all"),
        }
    }
}
