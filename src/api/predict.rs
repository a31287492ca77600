//! `credal predict`.

use std::fmt;

use clap::Args;
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::{Outcome, Program, QueryAnswer, process};
use crate::base::budget::Budget;
use crate::base::error::{Error, Result};
use crate::base::formula::Formula;
use crate::base::graph::Lists;
use crate::base::output::{number, table};
use crate::base::source::{Sources, Span};
use crate::ground::program::AtomId;
use crate::ground::request::Request;
use crate::model::{
    Action, Layers, Scope, State, StateId, StateTable, Step, Survey, Transition, braces, dense_distribution,
};
use crate::plan::backup::{Dynamics, Gain, Menu, Nature, Objective};
use crate::plan::factored::Estimate;
use crate::syntax::formula;

/// A step with more outcomes than this, and than there are states, is contracted if the states fit in an array.
const MOST_LISTED: f64 = (1 << 12) as f64;
const MOST_DENSE_STATES: f64 = (1 << 26) as f64;
/// What a search over interval values may leave open in one step.
const SLACK: f64 = 1e-12;

/// What to predict.
#[derive(Clone, Debug, Args, Serialize, Deserialize)]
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
#[derive(Clone, Debug, Serialize)]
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
}

/// The bounds on ending in one state.
#[derive(Clone, Debug, Serialize)]
pub struct PredictedState {
    /// Its true fluents.
    pub state: Vec<String>,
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
            let action = |atoms: Vec<Span>| process::assignment_of(&step.actions.space, sources, &atoms, whole);
            let actions: Vec<Action> = formula::steps(sources, whole)?.into_iter().map(action).try_collect()?;
            let start = process::start(&step, sources, options.state.as_deref(), budget)?;
            Predictor { step: &step, start: &start, actions: &actions, queries: &queries, budget }.run()
        })
    }

    /// The step, and each query with its text. An atom with variables gives one for each instance.
    fn step_with_queries(
        &self,
        texts: &[String],
        sources: &mut Sources,
        budget: &Budget,
    ) -> Result<(Step, Vec<Question>)> {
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
        let named = |(text, formula, span): (Option<String>, Formula<AtomId>, Span)| {
            process::check_about_states(&step, &formula, span)?;
            Ok((text.unwrap_or_else(|| step.timeless_name(*formula.atoms()[0])), formula))
        };
        let queries = queries.into_iter().map(named).collect::<Result<_>>()?;
        Ok((step, queries))
    }
}

type Question = (String, Formula<AtomId>);

struct Predictor<'a> {
    step: &'a Step,
    start: &'a Transition,
    actions: &'a [Action],
    queries: &'a [Question],
    budget: &'a Budget,
}

impl Predictor<'_> {
    fn run(&self) -> Result<Prediction> {
        let Predictor { step, start, actions, budget, .. } = *self;
        let could_contract = step.is_tabulated() && step.states.size() <= MOST_DENSE_STATES;
        for most_outcomes in
            could_contract.then_some(MOST_LISTED.max(step.states.size())).into_iter().chain([f64::INFINITY])
        {
            if let Some(layers) = Layers::new(step, start, actions, most_outcomes, budget)? {
                budget.statistic("method", "sparse");
                let inconsistent = Some(layers.inconsistent).filter(|mass| mass[1] > 0.0);
                let prediction = self.of_states(&layers.states, |events| layers.bounds(events, budget))?;
                return Ok(Prediction { inconsistent, ..prediction });
            }
            if let Some(prediction) = self.contracted()? {
                budget.statistic("method", "factored");
                return Ok(prediction);
            }
        }
        unreachable!("no step has more than infinitely many outcomes")
    }

    /// The prediction with no rows, if every action is available and consistent wherever the process can go.
    fn contracted(&self) -> Result<Option<Prediction>> {
        let Predictor { step, start, actions, budget, .. } = *self;
        let (scope, shape) = (Scope { start: Some(start.clone()), all: false }, start.row().shape);
        let survey = Survey::new(step, &scope, budget).ok().filter(|it| it.is_unrestricted() && !it.normalizes);
        let Some(survey) = survey.filter(|_| shape.inconsistent[1] == 0.0) else { return Ok(None) };
        if step.kind().is_precise() && shape.precise().is_some() {
            let mut masses = dense_distribution(step, start, actions, survey.terminal.as_deref(), budget)?;
            let mut states = StateTable::new(&step.states);
            masses.iter().positions(|&mass| mass > 0.0).for_each(|index| _ = states.insert(&step.states.at(index)));
            masses.retain(|&mass| mass > 0.0);
            let sum =
                |event: &[StateId]| [event.iter().map(|state| masses[state.0 as usize]).sum::<f64>().min(1.0) + 0.0; 2];
            return self.of_states(&states, |events| Ok(events.iter().map(sum).collect())).map(Some);
        }
        if self.queries.is_empty() {
            return Ok(None);
        }
        let Some(model) = Estimate::new(step).map_or(Ok(None), |it| it.prepare(&scope, budget))? else {
            return Ok(None);
        };
        let events = self.events((0..model.states()).map(|number| model.state(number)));
        let starts = start.states.ids().filter_map(|state| model.find(&start.states.get(state))).collect_vec();
        let bound = |event, nature: Nature| {
            let values = self.back_up(&model, event, nature)?;
            Ok(start.row().expect(nature.extreme(), |outcome| values[starts[outcome.next.0 as usize]]).clamp(0.0, 1.0))
        };
        let bounds = events.iter().map(|event| Ok([bound(event, Nature::Worst)?, bound(event, Nature::Best)?]));
        Ok(Some(self.of_queries(bounds.collect::<Result<_>>()?)))
    }

    /// The probability of ending in an event, from each state.
    fn back_up(&self, model: &dyn Dynamics, event: &[StateId], nature: Nature) -> Result<Vec<f64>> {
        let mut values = vec![0.0; model.states()];
        event.iter().for_each(|state| values[state.0 as usize] = 1.0);
        let mut backup = model.backup(&Objective { gain: Gain::constant(0.0), nature, discount: 1.0 }, self.budget)?;
        for action in self.actions.iter().rev() {
            let (policy, mut before) = (vec![self.step.actions.id(action).0; values.len()], vec![0.0; values.len()]);
            if backup.sweep(&values, Menu::Fixed(&policy), SLACK, &mut before)? > 100.0 * SLACK {
                return Err(Error::limit("the search over interval values did not close in on the bounds"));
            }
            (0..values.len())
                .filter(|&state| !model.is_terminal(state))
                .for_each(|state| values[state] = before[state]);
        }
        Ok(values)
    }

    /// For each query, the positions of the states in which it holds.
    fn events(&self, states: impl Iterator<Item = State>) -> Lists<StateId> {
        let memberships = states.zip(0..).flat_map(|(state, position)| {
            let settled = self.step.settled(&state);
            let holds = move |(_, formula): &Question| formula.holds(&|atom| settled.binary_search(atom).is_ok());
            self.queries.iter().positions(holds).map(move |query| (query as u32, StateId(position)))
        });
        Lists::group(self.queries.len(), memberships)
    }

    /// The prediction, given the possible states and a way to bound sets of them.
    fn of_states(
        &self,
        states: &StateTable,
        bounds: impl FnOnce(&Lists<StateId>) -> Result<Vec<[f64; 2]>>,
    ) -> Result<Prediction> {
        if !self.queries.is_empty() {
            return Ok(self.of_queries(bounds(&self.events(states.ids().map(|id| states.get(id))))?));
        }
        // States that differ only in the monitors' memories are one event.
        let named =
            states.ids().map(|id| (self.step.states.names(&states.get(id)), id)).sorted_unstable().collect_vec();
        let (alike, mut events) = (named.chunk_by(|a, b| a.0 == b.0), Lists::default());
        alike.clone().for_each(|run| events.push(run.iter().map(|&(_, id)| id)));
        let predicted = alike.zip(bounds(&events)?).map(|(run, [lower, upper])| PredictedState {
            state: run[0].0.iter().map(|&name| name.to_owned()).collect(),
            lower,
            upper,
        });
        Ok(Prediction { distribution: predicted.collect(), ..self.of_queries(Vec::new()) })
    }

    fn of_queries(&self, bounds: Vec<[f64; 2]>) -> Prediction {
        let answer = |((text, _), [lower, upper]): (&Question, [f64; 2])| QueryAnswer {
            query: text.clone(),
            lower,
            upper,
            ..Default::default()
        };
        let queries = self.queries.iter().zip(bounds).map(answer).collect();
        Prediction { steps: self.actions.len(), distribution: Vec::new(), queries, inconsistent: None }
    }
}

impl fmt::Display for Prediction {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let states = self.distribution.iter().map(|it| (braces(&it.state), it.lower, it.upper));
        let lines = states.chain(self.queries.iter().map(|it| (it.query.clone(), it.lower, it.upper)));
        let subject = if self.queries.is_empty() { "state" } else { "query" };
        let header = [subject, "lower", "upper"].map(String::from).to_vec();
        let lines = lines.map(|(name, lower, upper)| vec![name, number(lower), number(upper)]);
        writeln!(out, "after {} step{}:", self.steps, if self.steps == 1 { "" } else { "s" })?;
        table(out, &[header].into_iter().chain(lines).collect_vec())?;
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
