//! `evaluate` for a policy that reads observations.

use super::source::PolicySource;
use super::{EvaluateOptions, Evaluation};
use crate::api::observed::{accumulation, norm_reports};
use crate::api::solve::options::refuse_others;
use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::base::source::Sources;
use crate::plan::objective::Accumulation;
use crate::policy::file::Kind;
use crate::pomdp::evaluation::ObservationPolicy;
use crate::pomdp::load::LoadedPomdp;
use crate::pomdp::{files, shortfall};

const APPLY: &[&str] = &["policy", "discount", "epsilon", "horizon", "state", "summary"];

impl PolicySource {
    /// Whether this is a controller, as JSON or a `.pg` file, or the vectors of an `.alpha` file.
    pub fn reads_observations(&self, sources: &Sources) -> bool {
        self.kind() == Kind::Controller
            || matches!(self, PolicySource::Rules(source) if files::is_pomdp_solve_policy(sources, *source))
    }

    /// A policy that [reads observations](Self::reads_observations), and the accumulation to follow it under:
    /// the one that is asked, or else its own.
    pub fn observing(
        &self,
        loaded: &LoadedPomdp,
        (discount, horizon, epsilon): (Option<f64>, Option<usize>, f64),
        sources: &Sources,
        budget: &Budget,
    ) -> Result<(ObservationPolicy, Accumulation)> {
        let resolve = &|discount, horizon| accumulation(loaded, discount, horizon, epsilon);
        match self {
            PolicySource::Json(file) => files::read_json(file, &loaded.pomdp, (discount, horizon), resolve, sources),
            PolicySource::Csv(source) | PolicySource::Rules(source) => {
                let accumulation = resolve(discount, horizon)?;
                Ok((
                    files::read_pomdp_solve_policy(sources, *source, &loaded.pomdp, accumulation, budget)?,
                    accumulation,
                ))
            }
        }
    }
}

pub(super) fn evaluate(
    loaded: LoadedPomdp,
    policy: &PolicySource,
    options: &EvaluateOptions,
    sources: &Sources,
    budget: &Budget,
) -> Result<Evaluation> {
    refuse_others(options, APPLY, "a partially observable process")?;
    let loaded = loaded.informed()?;
    let (policy, accumulation) =
        policy.observing(&loaded, (options.discount, options.horizon, options.epsilon), sources, budget)?;
    let value = policy.evaluate(&loaded.pomdp, accumulation, options.epsilon / 100.0, budget)?;
    let error = value.error().max(options.epsilon);
    Ok(Evaluation {
        lower: Some(value.reward.midpoint()),
        upper: Some(value.reward.midpoint()),
        error,
        states: loaded.state_count(),
        inconsistent: loaded.inconsistent,
        discount: Some(accumulation.discount()),
        horizon: accumulation.horizon(),
        norms: norm_reports(&loaded.pomdp, Some(&value), error),
        stopped: shortfall(error, options.epsilon, value.stopped),
        ..Evaluation::default()
    })
}
