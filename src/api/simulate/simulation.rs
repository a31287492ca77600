//! What `simulate` returns.

use std::fmt::{self, Display, Formatter};

use schemars::JsonSchema;
use serde::Serialize;

use super::Temper;
use crate::api::Outcome;
use crate::api::text::{counted, listed, rounded, section};
use crate::base::error::Error;
use crate::base::output::number;
pub use crate::policy::sample::SampleMean;
use crate::policy::simulate::Runs;
use crate::solve::Model;
pub use crate::solve::TraceStep;

/// What a policy earned over many runs.
#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
pub struct Simulation {
    /// The discounted reward of a run.
    #[serde(flatten)]
    pub reward: SampleMean,
    /// The number of runs.
    pub trials: usize,
    /// The most steps in a run.
    pub horizon: usize,
    /// The discount.
    pub discount: f64,
    /// How interval values and stable models were picked.
    pub nature: Temper,
    /// The number of runs that reached a terminal state, if the process has any.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ended: Option<usize>,
    /// The discounted number of violations of each norm in a run.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub norms: Vec<NormSample>,
    /// The steps of the first runs.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub traces: Vec<Vec<TraceStep>>,
    /// The limit that stopped the simulation after fewer runs than asked.
    #[serde(skip)]
    pub stopped: Option<Error>,
}

/// How often a norm was violated.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct NormSample {
    /// The norm's name.
    pub name: String,
    /// The discounted number of its violations in a run.
    #[serde(flatten)]
    pub violations: SampleMean,
}

impl Simulation {
    pub(super) fn new(
        model: &Model,
        runs: Runs,
        traces: Vec<Vec<TraceStep>>,
        discount: f64,
        nature: Temper,
    ) -> Simulation {
        let norms = model.norms().into_iter().zip(runs.violations);
        Simulation {
            reward: runs.reward,
            trials: runs.count,
            horizon: runs.steps,
            discount,
            nature,
            ended: model.has_terminal_states().then_some(runs.ended),
            norms: norms.map(|(norm, violations)| NormSample { name: norm.name, violations }).collect(),
            traces,
            stopped: runs.stopped,
        }
    }
}

impl Outcome for Simulation {
    fn shortfall(&self) -> Option<&Error> {
        self.stopped.as_ref()
    }
}

impl Display for Simulation {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        let nature = format!("{:?}", self.nature).to_lowercase();
        let (runs, steps) = (counted(self.trials, "run"), counted(self.horizon, "step"));
        writeln!(out, "Simulated: {runs} of up to {steps}, discount {}, {nature} nature", self.discount)?;
        self.ended.iter().try_for_each(|ended| writeln!(out, "Runs that reached a terminal state: {ended}"))?;
        let norms = self.norms.iter().map(|norm| (format!("violations of {}", norm.name), &norm.violations));
        let rows = [("reward".to_owned(), &self.reward)].into_iter().chain(norms).map(|(name, sample)| {
            let text = |value| rounded(value, sample.standard_error.map_or(0.0, |error| error / 100.0).max(1e-6));
            let interval = sample.interval.map(|[low, high]| format!("[{}, {}]", text(low), text(high)));
            [name, text(sample.mean), interval.unwrap_or_default(), text(sample.least), text(sample.most)]
        });
        section(out, ["discounted", "mean", "95% interval", "least", "most"], rows)?;
        for (run, trace) in self.traces.iter().enumerate() {
            write!(out, "\nRun {}:{}", run + 1, if trace.is_empty() { " no steps\n" } else { "" })?;
            let rows =
                trace.iter().enumerate().map(|(step, TraceStep { choice, reward, violations, observations })| {
                    let [memory, violations, seen] =
                        [&choice.memory, violations, observations].map(|atoms| atoms.join(", "));
                    [
                        step.to_string(),
                        listed(&choice.state),
                        memory,
                        listed(&choice.action),
                        number(*reward),
                        violations,
                        seen,
                    ]
                });
            section(out, ["step", "state", "memory", "action", "reward", "violations", "seen"], rows)?;
        }
        Ok(())
    }
}
