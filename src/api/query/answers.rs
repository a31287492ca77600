//! The result of `query`, and its text.

use std::fmt;

use serde::Serialize;

use super::pose::Posed;
use crate::api::Outcome;
use crate::base::error::Error;
use crate::base::output::{number, table};
use crate::ground::program::Query;
use crate::ground::question::Bounds;
use crate::sample::Estimate;

/// The bounds on a program's queries.
#[derive(Clone, Debug, Serialize)]
pub struct Answers {
    /// In the order in which they were asked.
    pub queries: Vec<QueryAnswer>,
    /// The least and the greatest mass of the total choices that have no stable model.
    pub inconsistent: [f64; 2],
    /// The same as fractions, when they were asked for and the program is inconsistent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub inconsistent_exact: Option<[String; 2]>,
    /// Present when the numbers are estimates.
    #[serde(flatten)]
    pub sampling: Option<Sampling>,
    /// The limit that stopped the search over interval values, if one did.
    #[serde(skip)]
    pub stopped: Option<Error>,
    #[serde(skip)]
    step: Option<String>,
    /// Whether the bounds are conditioned on there being a stable model, even if the mass lost rounds to 0.
    #[serde(skip)]
    normalized: bool,
}

/// The bounds on one query.
#[derive(Clone, Debug, Default, Serialize)]
pub struct QueryAnswer {
    /// The query, or the instance of it that was answered.
    pub query: String,
    /// Its own condition, as typed. The program's evidence applies as well.
    pub given: Option<String>,
    /// The lower probability.
    pub lower: f64,
    /// The upper probability.
    pub upper: f64,
    /// The lower probability as a fraction, such as `3/10`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lower_exact: Option<String>,
    /// The upper probability as a fraction.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub upper_exact: Option<String>,
    /// A confidence interval for the lower probability, when it is an estimate.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lower_interval: Option<[f64; 2]>,
    /// A confidence interval for the upper probability.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub upper_interval: Option<[f64; 2]>,
    /// Present when the search over interval values stopped at a limit. The lower probability then lies
    /// between `lower` and the first of these, and the upper one between the second and `upper`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub inner: Option<[f64; 2]>,
}

/// How estimates were made.
#[derive(Clone, Debug, Serialize)]
pub struct Sampling {
    /// The number of total choices drawn.
    pub samples: u64,
    /// The seed that they were drawn with.
    pub seed: u64,
    /// The least probability with which each interval holds the bound that it estimates.
    pub confidence: f64,
    /// Whether the shape of the rules proves the program consistent, which samples alone cannot.
    pub surely_consistent: bool,
}

impl Answers {
    /// The queries, with no numbers yet.
    pub(super) fn new(posed: &Posed) -> Answers {
        let blank = |query: &Query| QueryAnswer {
            query: query.text.clone(),
            given: query.given.as_ref().map(|(text, _)| text.clone()),
            ..QueryAnswer::default()
        };
        Answers {
            queries: posed.program.queries.iter().map(blank).collect(),
            inconsistent: [0.0; 2],
            inconsistent_exact: None,
            sampling: None,
            stopped: None,
            step: posed.step.as_ref().map(|step| step.text.clone()),
            normalized: false,
        }
    }

    pub(super) fn set_inconsistent(&mut self, mass: &Bounds) {
        self.normalized = true;
        self.inconsistent = [mass.lower.value, mass.upper.value];
        self.inconsistent_exact = fractions(mass);
        if mass.inner.is_some() {
            let message =
                "the search over interval values stopped, so the mass without a stable model is only enclosed";
            self.stopped = Some(Error::limit(message));
        }
    }
}

fn fractions(bounds: &Bounds) -> Option<[String; 2]> {
    Some([bounds.lower.exact.as_ref()?.to_string(), bounds.upper.exact.as_ref()?.to_string()])
}

impl QueryAnswer {
    pub(super) fn set(&mut self, bounds: &Bounds) {
        (self.lower, self.upper, self.inner) = (bounds.lower.value, bounds.upper.value, bounds.inner);
        if let (Some([lower, upper]), None) = (fractions(bounds), bounds.inner) {
            (self.lower_exact, self.upper_exact) = (Some(lower), Some(upper));
        }
    }

    pub(super) fn set_estimates(&mut self, [lower, upper]: [Estimate; 2]) {
        (self.lower, self.lower_interval) = (lower.value, Some(lower.interval));
        (self.upper, self.upper_interval) = (upper.value, Some(upper.interval));
    }

    fn row(&self) -> Vec<String> {
        let name = self.given.as_ref().map_or_else(|| self.query.clone(), |given| format!("{} | {given}", self.query));
        let range = |low, high| format!("{} to {}", number(low), number(high));
        let [lower, upper] = match self.inner {
            Some([least, greatest]) => [range(self.lower, least), range(greatest, self.upper)],
            None => [
                cell(self.lower, &self.lower_exact, self.lower_interval),
                cell(self.upper, &self.upper_exact, self.upper_interval),
            ],
        };
        vec![name, lower, upper]
    }
}

fn cell(value: f64, exact: &Option<String>, interval: Option<[f64; 2]>) -> String {
    match (exact, interval) {
        (Some(exact), _) if exact.contains('/') => format!("{exact} ({})", number(value)),
        (_, Some([low, high])) => {
            // Two digits of the width are shown, and the ends are rounded outwards.
            let digits = (1.0 - (high - low).log10().floor()).clamp(2.0, 12.0) as usize;
            let scale = 10f64.powi(digits as i32);
            let (low, high) = ((low * scale).floor() / scale, (high * scale).ceil() / scale);
            format!("{value:.digits$} ({low:.digits$} to {high:.digits$})")
        }
        _ => number(value),
    }
}

impl fmt::Display for Answers {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        if self.queries.is_empty() {
            return Ok(());
        }
        if let Some(step) = &self.step {
            writeln!(out, "One step {step}\n")?;
        }
        let heading = ["query", "lower", "upper"].map(String::from).to_vec();
        table(out, &[heading].into_iter().chain(self.queries.iter().map(QueryAnswer::row)).collect::<Vec<_>>())?;
        let is_lossy = self.normalized || self.inconsistent[1] > 0.0;
        if let Some(Sampling { samples, confidence, surely_consistent, .. }) = self.sampling {
            writeln!(
                out,
                "\nEstimates from {samples} samples, with {}% confidence intervals.",
                number(100.0 * confidence)
            )?;
            if !surely_consistent && !is_lossy {
                writeln!(out, "Every sample had a stable model, which does not prove the program consistent.")?;
            }
        }
        if is_lossy {
            let [lower, upper] = self.inconsistent_exact.clone().unwrap_or(self.inconsistent.map(number));
            let about = if self.sampling.is_some() { "about " } else { "" };
            let mass = if lower == upper { lower } else { format!("{lower} to {upper}") };
            writeln!(
                out,
                "\nConditioned on there being a stable model. With probability {about}{mass} there is none."
            )?;
        }
        Ok(())
    }
}

impl Outcome for Answers {
    fn shortfall(&self) -> Option<&Error> {
        self.stopped.as_ref()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::term::Rational;
    use crate::ground::question::Probability;

    #[test]
    fn bounds_that_only_enclose_the_answer_are_never_shown_as_exact() {
        let end = |value| Probability { value, exact: Rational::from_float(value) };
        let mut answer = QueryAnswer { query: "q".to_owned(), ..QueryAnswer::default() };
        answer.set(&Bounds { lower: end(0.125), upper: end(0.75), inner: Some([0.25, 0.5]) });
        assert_eq!(answer.row(), ["q", "0.125 to 0.25", "0.5 to 0.75"]);
        assert_eq!((answer.lower_exact, answer.upper_exact), (None, None));
    }
}
