//! `credal query`: the lower and upper probability of each query.

mod answers;
mod ask;
mod network;
mod pose;

use clap::Args;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use self::answers::{Answers, QueryAnswer, Sampling};
pub use self::ask::{AskOptions, CompileOptions, CompiledQueries, NewLabel, Parameter};
use self::pose::Posed;
use super::Program;
use crate::base::budget::Budget;
use crate::base::engine::OnInconsistent;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::tuning::Tuning;
use crate::infer::{self, Changes, Inference, Inferred, Method, Problem};

/// What to ask, and how to answer.
#[derive(Clone, Debug, Args, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[command(after_help = "Example:\n  credal query programs/viral_marketing.pl --query 'buys(X)' --given 'buys(cleo)'")]
pub struct QueryOptions {
    /// Ask this formula in place of the program's queries; may be repeated
    #[arg(short, long, value_name = "FORMULA", allow_hyphen_values = true)]
    pub query: Vec<String>,
    /// Condition on this formula, as well as on the program's evidence
    #[arg(long, visible_alias = "evidence", value_name = "FORMULA", allow_hyphen_values = true)]
    pub given: Option<String>,
    /// Give the bounds as fractions too
    #[arg(long)]
    pub exact: bool,
    /// Estimate the bounds from this many random total choices, with confidence intervals
    #[arg(long, value_name = "N")]
    pub samples: Option<u64>,
    /// The seed of --samples
    #[arg(long, default_value_t = 0)]
    pub seed: u64,
    /// Ask about one step from the state that has just these fluents
    #[arg(long, value_name = "ATOMS")]
    pub state: Option<String>,
    /// Ask about one step under this action
    #[arg(long, value_name = "ATOMS")]
    pub action: Option<String>,
}

impl Default for QueryOptions {
    fn default() -> Self {
        super::defaults()
    }
}

impl Program {
    /// The lower and upper probability of each query.
    ///
    /// ```
    /// use credal::{Program, QueryOptions, Syntax};
    ///
    /// let program = Program::from_text("0.25::rain. wet :- rain. wet ; dry. query(wet).", Syntax::Prolog);
    /// let answers = program.query(&QueryOptions::default())?;
    /// assert_eq!((answers.queries[0].lower, answers.queries[0].upper), (0.25, 1.0));
    /// # Ok::<(), credal::Error>(())
    /// ```
    pub fn query(&self, options: &QueryOptions) -> Result<Answers> {
        match options.samples {
            Some(0) => return Err(Error::usage("--samples takes a positive number")),
            Some(_) if options.exact => return Err(Error::usage("--samples gives estimates, which cannot be --exact")),
            None if options.seed != 0 => {
                self.watcher.warning(&Error::warning("--seed has no effect without --samples"))
            }
            _ => {}
        }
        self.run(|sources, budget| {
            let posed = self.pose(options, None, sources, budget)?;
            let answers = match options.samples {
                Some(count) => infer::estimate(&posed.problem, self.settings.inconsistent, count, options.seed, budget)
                    .map(|estimated| Answers::estimated(&posed, estimated, count, options.seed)),
                None => self.infer(&posed, options.exact, budget),
            };
            answers.map_err(|error| posed.situate(error))
        })
    }

    fn infer(&self, posed: &Posed, exact: bool, budget: &Budget) -> Result<Answers> {
        let inference = Inference::new(posed.problem.clone(), self.method(), budget);
        let inferred = inference.answer(&Changes::default(), self.method(), exact, budget);
        // The advice on a limit may need the circuit's memory.
        drop(inference);
        let advise = |error| self.suggest_sampling(error, &posed.problem, exact, budget);
        let inferred = inferred.map_err(advise)?;
        Ok(Answers::inferred(posed, Inferred { stopped: inferred.stopped.map(advise), ..inferred }))
    }

    pub(super) fn refuses_inconsistency(&self) -> bool {
        self.settings.inconsistent == OnInconsistent::Error
    }

    fn method(&self) -> Method {
        Method { engine: self.settings.engine, on_inconsistent: self.settings.inconsistent, tuning: Tuning::DEFAULT }
    }

    /// Adds `--samples` to the help of a limit, if it works on this problem.
    fn suggest_sampling(&self, error: Error, problem: &Problem, exact: bool, budget: &Budget) -> Error {
        let is_limit = error.kind() == ErrorKind::Limit && !self.watcher.interrupted();
        if !is_limit || !infer::can_estimate(problem, self.settings.inconsistent, budget) {
            return error;
        }
        let replacing = if exact { " in place of --exact" } else { "" };
        error.help(format!("`--samples 100000`{replacing} estimates the bounds instead, with confidence intervals"))
    }
}
