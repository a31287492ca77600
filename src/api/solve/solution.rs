//! What `solve` returns.

use schemars::JsonSchema;
use serde::Serialize;

use super::{ControllerDetails, Criterion, FoundPolicy, SolveOptions};
use crate::api::{Outcome, Precision};
use crate::base::error::Error;
pub use crate::policy::names::Move;
pub use crate::policy::table::{Atoms, Decision};
pub use crate::solve::explain::{ActionValue, Consequence, Explanation, IntervalValue};
pub use crate::solve::norms::NormReport;
use crate::solve::{self, Objective, Optimum};

/// An optimal policy and its value.
#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
pub struct Solution {
    /// The value at the start, if there is a start.
    pub value: Option<f64>,
    /// The value at the start is at least this, rounding included.
    pub lower: Option<f64>,
    /// The value at the start is at most this.
    pub upper: Option<f64>,
    /// The policy's value at the start under the kindest nature.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub best_case: Option<f64>,
    /// A bound on the error of every value here.
    pub error: f64,
    /// The number of states solved.
    pub states: usize,
    /// What is left to nature: `precise`, `set-valued`, `interval` or `set-valued and interval`.
    pub process: String,
    /// The largest lower and upper mass that a step lost to `--inconsistent normalize`, if any did.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub inconsistent: Option<[f64; 2]>,
    /// Whose side nature was on.
    pub criterion: Criterion,
    /// The discount. A temporal goal has none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub discount: Option<f64>,
    /// The number of steps, if it is finite.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub horizon: Option<usize>,
    /// How the policy fares with each norm.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub norms: Vec<NormReport>,
    /// The temporal goal, if one was solved for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub goal: Option<GoalDetails>,
    /// The policy of a partially observable process.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub controller: Option<ControllerDetails>,
    /// The answer to `explain`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub explanation: Option<Explanation>,
    /// The action and value of each state; with a horizon, those of the first step.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub policy: Vec<Decision>,
    /// Whether the text shows every row of a long policy.
    #[serde(skip)]
    pub full: bool,
    /// The limit that stopped the run before `error` was as small as asked.
    #[serde(skip)]
    pub stopped: Option<Error>,
    /// How the text shows a value.
    #[serde(skip)]
    pub precision: Precision,
    /// The whole policy, for `evaluate_solution` and `simulate_solution`.
    #[serde(skip)]
    pub found: FoundPolicy,
}

impl Outcome for Solution {
    fn shortfall(&self) -> Option<&Error> {
        self.stopped.as_ref()
    }
}

/// The temporal goal of a policy.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct GoalDetails {
    /// The formula, or the name of the automaton's file.
    pub name: String,
    /// The states of the automaton that is the policy's memory. A row of the policy names one as `stage(N)`.
    pub stages: usize,
}

impl Solution {
    /// All but the answers that take further work.
    pub(super) fn new(
        model: &solve::Model,
        objective: &Objective,
        optimum: &Optimum,
        options: &SolveOptions,
    ) -> Solution {
        let (start, rewards, space) = (optimum.at_start(), objective.rewards(), optimum.space());
        let mut solution = Solution {
            value: start.map(|start| start.value),
            lower: start.map(|start| start.bounds.lower()).filter(|bound| bound.is_finite()),
            upper: start.map(|start| start.bounds.upper()).filter(|bound| bound.is_finite()),
            error: optimum.error().max(options.epsilon),
            states: space.map_or(0, |space| space.len()),
            process: space.map_or("partially observable".to_owned(), |space| space.kind().to_string()),
            inconsistent: space.and_then(|space| space.inconsistent()),
            criterion: options.criterion,
            discount: rewards.map(|rewards| rewards.discount()),
            horizon: rewards.and_then(|rewards| rewards.horizon()),
            norms: model.norms(),
            policy: if options.summary { Vec::new() } else { optimum.decisions() },
            full: options.full,
            stopped: optimum.stopped().cloned(),
            precision: Precision::new(optimum.error(), options.epsilon, objective),
            ..Solution::default()
        };
        match optimum {
            Optimum::Table(_) => {}
            Optimum::Automaton(optimum) => {
                solution.goal =
                    Some(GoalDetails { name: optimum.goal.name.clone(), stages: optimum.goal.state_count() })
            }
            Optimum::Controller(optimum) => {
                (solution.states, solution.inconsistent) = (optimum.model.state_count(), optimum.model.inconsistent);
                solution.controller = Some(ControllerDetails::new(optimum, solution.value.unwrap_or(0.0), options));
            }
        }
        solution
    }
}
