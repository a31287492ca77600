//! The result of `query`, and its text.

use std::fmt;

use itertools::Itertools;
use schemars::JsonSchema;
use serde::Serialize;

use super::pose::Posed;
use crate::api::Outcome;
use crate::base::enclosure::Enclosure;
use crate::base::error::Error;
use crate::base::output::{number, table};
use crate::ground::program::Query;
use crate::ground::question::{Answer, Bounds};
use crate::infer::{Estimated, Inferred};
use crate::sample::{CONFIDENCE, Estimate};

/// The bounds on a program's queries.
#[derive(Clone, Debug, Serialize, JsonSchema)]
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
    /// The limit that stopped the run before every bound was known, if one did.
    #[serde(skip)]
    pub stopped: Option<Error>,
    #[serde(skip)]
    step: Option<String>,
    /// Whether the bounds are conditioned on there being a stable model, even if the mass lost rounds to 0.
    #[serde(skip)]
    normalized: bool,
}

/// The bounds on one query.
#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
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
    /// Present when a limit stopped the work on this query. The lower probability then surely lies
    /// between `lower` and the first of these, and the upper one between the second and `upper`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub inner: Option<[f64; 2]>,
}

/// How estimates were made.
#[derive(Clone, Debug, Serialize, JsonSchema)]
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
    pub(super) fn inferred(posed: &Posed, Inferred { answers, inconsistent, stopped }: Inferred) -> Answers {
        let mut result = Answers { stopped, ..Answers::new(posed) };
        result.queries.iter_mut().zip(answers).for_each(|(query, answer)| query.set(answer));
        if let Some(mass) = inconsistent {
            result.normalized = true;
            result.inconsistent = [mass.lower.value, mass.upper.value];
            result.inconsistent_exact = fractions(&mass);
        }
        result
    }

    pub(super) fn estimated(posed: &Posed, estimated: Estimated, samples: u64, seed: u64) -> Answers {
        let Estimated { bounds, inconsistent, is_surely_consistent: surely_consistent } = estimated;
        let sampling = Some(Sampling { samples, seed, confidence: CONFIDENCE, surely_consistent });
        let mut result = Answers { inconsistent, sampling, ..Answers::new(posed) };
        result.queries.iter_mut().zip(bounds).for_each(|(query, bounds)| query.set_estimates(bounds));
        result
    }

    /// The queries, with no numbers yet.
    fn new(posed: &Posed) -> Answers {
        let blank = |query: &Query| QueryAnswer {
            query: query.text.clone(),
            given: query.given.as_ref().map(|(text, _)| text.clone()),
            ..QueryAnswer::default()
        };
        Answers {
            queries: posed.problem.program.queries.iter().map(blank).collect(),
            inconsistent: [0.0; 2],
            inconsistent_exact: None,
            sampling: None,
            stopped: None,
            step: posed.step.as_ref().map(|step| step.text.clone()),
            normalized: false,
        }
    }
}

fn fractions(bounds: &Bounds) -> Option<[String; 2]> {
    Some([bounds.lower.exact.as_ref()?.to_string(), bounds.upper.exact.as_ref()?.to_string()])
}

impl QueryAnswer {
    fn set(&mut self, answer: Answer) {
        match answer {
            Answer::Final(bounds) => {
                (self.lower, self.upper) = (bounds.lower.value, bounds.upper.value);
                [self.lower_exact, self.upper_exact] = fractions(&bounds).map_or([None, None], |both| both.map(Some));
            }
            Answer::Partial([lower, upper]) => {
                (self.lower, self.upper) = (lower.lower(), upper.upper());
                self.inner = Some([lower.upper(), upper.lower()]);
            }
        }
    }

    fn set_estimates(&mut self, [lower, upper]: [Estimate; 2]) {
        (self.lower, self.lower_interval) = (lower.value, Some(lower.interval));
        (self.upper, self.upper_interval) = (upper.value, Some(upper.interval));
    }

    fn row(&self) -> Vec<String> {
        let name = self.given.as_ref().map_or_else(|| self.query.clone(), |given| format!("{} | {given}", self.query));
        let range = |low, high| Enclosure::new(low, high).ends().iter().dedup().join(" to ");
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

    #[test]
    fn the_ranges_of_a_stopped_run_are_rounded_outwards_and_keep_small_numbers() {
        let row = |ranges: [[f64; 2]; 2]| {
            let mut answer = QueryAnswer { query: "q".to_owned(), ..QueryAnswer::default() };
            answer.set(Answer::Partial(ranges.map(|[low, high]| Enclosure::new(low, high))));
            answer.row()
        };
        assert_eq!(row([[0.1299, 0.2501], [0.5, 0.75]]), ["q", "0.12 to 0.26", "0.5 to 0.75"]);
        assert_eq!(row([[0.0, 0.0], [4.809e-8, 4.9101e-8]]), ["q", "0", "4.8e-8 to 4.92e-8"]);
    }
}
