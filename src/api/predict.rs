//! `credal predict`.

use std::fmt;
use std::sync::Arc;

use clap::Args;
use itertools::Itertools;
use rustc_hash::FxHashMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Atoms, Outcome, Program, QueryAnswer, process};
use crate::base::budget::Budget;
use crate::base::error::{Error, Result};
use crate::base::formula::Formula;
use crate::base::output::{number, table};
use crate::base::source::{Sources, Span};
use crate::ground::program::AtomId;
use crate::ground::request::Request;
use crate::inspect::predict::{Forecast, Predictor};
use crate::model::{Action, State, Step, braces};
use crate::policy::names::Namer;
use crate::syntax::formula;

/// What to predict.
#[derive(Clone, Debug, Args, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[command(after_help = "Example:\n  credal predict programs/lamp.pl --actions 'press;wait' --query lit")]
pub struct PredictOptions {
    /// The action of each step: steps are split by `;`, and the atoms of a joint action by `,`
    #[arg(long, required = true, value_name = "STEPS")]
    pub actions: Option<String>,
    /// Start in the state that has these atoms (default: the program's start)
    #[arg(long, value_name = "ATOMS")]
    pub state: Option<String>,
    /// Bound this formula over the last state, in place of each state (repeatable)
    #[arg(long, value_name = "FORMULA")]
    pub query: Vec<String>,
}

impl Default for PredictOptions {
    fn default() -> Self {
        super::defaults()
    }
}

/// Bounds on where a sequence of actions leads.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Prediction {
    /// The number of actions taken.
    pub steps: usize,
    /// Every state that is possible at the end, in sorted order. Empty if queries were asked.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub distribution: Vec<PredictedState>,
    /// In the order in which they were asked.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub queries: Vec<QueryAnswer>,
    /// The largest lower and upper mass that `--inconsistent normalize` conditioned away in one step.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub inconsistent: Option<[f64; 2]>,
    /// A bound on what rounding has done to any of the probabilities. A lower probability of 1 and an upper one of 0
    /// are exact.
    pub error: f64,
}

/// The bounds on ending in one state.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct PredictedState {
    /// Its true fluents.
    pub state: Atoms,
    /// The lower probability.
    pub lower: f64,
    /// The upper probability.
    pub upper: f64,
}

impl Program {
    /// Gives lower and upper probabilities after a sequence of actions.
    ///
    /// ```
    /// use credal::{PredictOptions, Program, Syntax};
    ///
    /// let program = Program::from_text("state_fluent(lit). action(press). [0.5,0.8]::lit(1) :- press.", Syntax::Prolog);
    /// let options = PredictOptions { actions: Some("press".into()), query: vec!["lit".into()], state: None };
    /// assert_eq!(program.predict(&options)?.queries[0].upper, 0.8);
    /// # Ok::<(), credal::Error>(())
    /// ```
    pub fn predict(&self, options: &PredictOptions) -> Result<Prediction> {
        let actions = options.actions.as_ref().ok_or_else(|| Error::usage("predict needs --actions"))?;
        self.run(|sources, budget| {
            let (step, queries) = self.step_with_queries(&options.query, sources, budget)?;
            step.program.process.refuse_knowledge()?;
            let whole = formula::option(sources, "--actions", actions);
            let action = |(atoms, number): (Vec<Span>, usize)| {
                let action = process::assignment_of(&step.actions.space, sources, &atoms, whole);
                action.map_err(|error| error.note(format!("this is step {number} of --actions")))
            };
            let actions: Vec<Action> =
                formula::steps(sources, whole)?.into_iter().zip(1..).map(action).try_collect()?;
            let start = process::start(&step, sources, options.state.as_deref(), budget)?;
            let (texts, queries): (Vec<_>, Vec<_>) = queries.into_iter().unzip();
            let forecast =
                Predictor { step: &step, start: &start, actions: &actions, queries: &queries, budget }.run()?;
            Ok(Prediction::new(&step, actions.len(), texts, forecast))
        })
    }

    /// The step, and each query with its text. An atom with variables gives one for each instance.
    fn step_with_queries(
        &self,
        texts: &[String],
        sources: &mut Sources,
        budget: &Budget,
    ) -> Result<(Arc<Step>, Vec<NamedFormula>)> {
        let (mut request, mut asked) = (Request::default(), Vec::new());
        for text in texts {
            let span = formula::option(sources, "--query", text);
            asked.push((span, request.ask_formula(&formula::query(sources, span)?, true)));
        }
        let grounding = self.ground_process(sources, request, budget)?;
        let mut queries = Vec::new();
        for (span, asked) in asked {
            match (&asked, grounding.formula(&asked)) {
                (Formula::Atom(_), Formula::Or(instances)) if !instances.is_empty() => {
                    queries.extend(instances.into_iter().map(|formula| (None, formula, span)));
                }
                (_, formula) => queries.push((Some(sources.text(span).trim().to_owned()), formula, span)),
            }
        }
        let watched = queries.iter().flat_map(|(_, formula, _)| formula.atoms()).copied().collect_vec();
        let step = self.step_of(grounding.program, &watched, budget)?;
        let instances = step.program.process.instances();
        let fluents: FxHashMap<_, _> = instances.map(|instance| (instance.now, instance.name)).collect();
        let name = |atom| fluents.get(&atom).map_or_else(|| step.program.show(atom), |&it| step.program.terms.show(it));
        let named = |(text, formula, span): (Option<String>, Formula<AtomId>, Span)| {
            process::check_about_states(&step, &formula, span)?;
            Ok((text.unwrap_or_else(|| name(*formula.atoms()[0])), formula))
        };
        let queries = queries.into_iter().map(named).collect::<Result<_>>()?;
        Ok((step, queries))
    }
}

type NamedFormula = (String, Formula<AtomId>);

impl Prediction {
    fn new(step: &Step, steps: usize, texts: Vec<String>, forecast: Forecast) -> Prediction {
        let (Forecast { bounds, states, inconsistent, error }, namer) = (forecast, Namer::new(step));
        let predicted =
            |(state, &[lower, upper]): (State, &[f64; 2])| PredictedState { state: namer.state(&state), lower, upper };
        let answer =
            |(query, &[lower, upper]): (String, &[f64; 2])| QueryAnswer { query, lower, upper, ..Default::default() };
        Prediction {
            steps,
            distribution: states.into_iter().zip(&bounds).map(predicted).collect(),
            queries: texts.into_iter().zip(&bounds).map(answer).collect(),
            inconsistent,
            error,
        }
    }
}

/// The last digit that is printed of a probability near 1.
const LAST_DIGIT: f64 = 1e-10;

/// Only what is certain is printed as 1.
fn lower_bound(lower: f64) -> String {
    number(if lower < 1.0 { lower.min(1.0 - LAST_DIGIT) } else { lower })
}

impl fmt::Display for Prediction {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let states = self.distribution.iter().map(|it| (braces(&it.state), it.lower, it.upper));
        let lines = states.chain(self.queries.iter().map(|it| (it.query.clone(), it.lower, it.upper)));
        let subject = if self.queries.is_empty() { "state" } else { "query" };
        let header = [subject, "lower", "upper"].map(String::from).to_vec();
        let lines = lines.map(|(name, lower, upper)| vec![name, lower_bound(lower), number(upper)]);
        writeln!(out, "after {} step{}:", self.steps, if self.steps == 1 { "" } else { "s" })?;
        table(out, &[header].into_iter().chain(lines).collect_vec())?;
        if self.error > LAST_DIGIT / 2.0 {
            writeln!(out, "rounding may have moved each by up to {:.0e}", 2.0 * self.error)?;
        }
        self.inconsistent.map_or(Ok(()), |[_, upper]| {
            writeln!(
                out,
                "each step is conditioned on having a stable model, which takes up to {} of its mass",
                number(upper)
            )
        })
    }
}

impl Outcome for Prediction {}
