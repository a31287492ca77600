//! `evaluate` for a policy that reads observations.

use super::source::PolicySource;
use super::{EvaluateOptions, Evaluation};
use crate::api::observed::Observed;
use crate::api::solve::options::refuse_others;
use crate::base::budget::Budget;
use crate::base::error::{Error, Result};
use crate::base::source::Sources;
use crate::policy::file::Kind;
use crate::policy::table::has_extension;
use crate::pomdp::cassandra::policy::{read_graph, read_vectors};
use crate::pomdp::files::{self, Body};
use crate::pomdp::follow::Policy;
use crate::pomdp::model::Objective;

const APPLY: &[&str] = &["policy", "discount", "epsilon", "horizon", "state", "summary"];

impl PolicySource {
    /// Whether this is a controller, as JSON or a `.pg` file, or the vectors of an `.alpha` file.
    pub fn reads_observations(&self, sources: &Sources) -> bool {
        self.kind() == Kind::Controller || self.ends_in("pg", sources) || self.ends_in("alpha", sources)
    }

    fn ends_in(&self, extension: &str, sources: &Sources) -> bool {
        matches!(self, PolicySource::Rules(id) if sources[*id].path.as_ref().is_some_and(|path| has_extension(path, extension)))
    }

    /// A policy that [reads observations](Self::reads_observations), and the terms to follow it under:
    /// those that are asked, or else its own.
    pub fn observing(
        &self,
        observed: &Observed,
        (discount, horizon, epsilon): (Option<f64>, Option<usize>, f64),
        sources: &Sources,
        budget: &Budget,
    ) -> Result<(Policy, Objective)> {
        let pomdp = &observed.pomdp;
        let source = match self {
            PolicySource::Json(file) => {
                let body: Body = file.body(sources)?;
                if let Some((asked, own)) = horizon.zip(body.horizon).filter(|(asked, own)| asked > own) {
                    return Err(Error::usage(format!(
                        "this policy was made for {own} steps, and --horizon asks for {asked}"
                    )));
                }
                let objective = observed.objective(discount.or(body.discount), horizon.or(body.horizon), epsilon)?;
                return Ok((Policy::Controller(files::numbered(pomdp, &body.nodes)?), objective));
            }
            PolicySource::Csv(source) | PolicySource::Rules(source) => *source,
        };
        let objective = observed.objective(discount, horizon, epsilon)?;
        if self.ends_in("alpha", sources) {
            if objective.is_episodic() {
                return Err(Error::usage("with a discount of 1, vectors need a --horizon: they may never end the run"));
            }
            return Ok((Policy::Vectors(read_vectors(sources, source, pomdp)?), objective));
        }
        let graph = read_graph(sources, source, pomdp)?;
        Ok((Policy::Controller(graph.started_at(graph.best_start(pomdp, objective, budget)?)), objective))
    }
}

pub(super) fn evaluate(
    observed: Observed,
    policy: &PolicySource,
    options: &EvaluateOptions,
    sources: &Sources,
    budget: &Budget,
) -> Result<Evaluation> {
    refuse_others(options, APPLY, "a partially observable process")?;
    let observed = observed.informed()?;
    let (policy, objective) =
        policy.observing(&observed, (options.discount, options.horizon, options.epsilon), sources, budget)?;
    let measured = policy.measure(&observed.pomdp, objective, options.epsilon / 100.0, budget)?;
    let too_many = || {
        Error::limit("the vectors lead to more beliefs than can be followed")
            .help("`simulate` estimates their value, and the same policy as a .pg or .json file has an exact one")
    };
    Ok(Evaluation {
        lower: Some(measured.reward),
        upper: Some(measured.reward),
        error: measured.error.max(options.epsilon),
        states: observed.states(),
        inconsistent: observed.inconsistent,
        discount: Some(objective.discount),
        horizon: objective.horizon,
        norms: observed.norms(&measured.norms),
        stopped: (measured.error > options.epsilon).then(too_many),
        ..Evaluation::default()
    })
}
