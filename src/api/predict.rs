//! `credal predict`.

use std::fmt;
use std::sync::Arc;

use clap::Args;
use itertools::Itertools;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::{Atoms, Outcome, Program, QueryAnswer, process};
use crate::base::budget::Budget;
use crate::base::error::{Error, Result};
use crate::base::formula::Formula;
use crate::base::graph::Csr;
use crate::base::id::Id;
use crate::base::output::{number, table};
use crate::base::source::{Sources, Span};
use crate::ground::program::AtomId;
use crate::ground::request::Request;
use crate::model::{
    Action, Layers, ReachableStates, Scope, State, StateId, Step, Transition, braces, dense_distribution,
};
use crate::plan::backup::{BellmanOperator, Mdp, Nature, RewardModel};
use crate::plan::factored::{Factored, FactoredCost};
use crate::plan::mask::ActionMask;
use crate::policy::names::Namer;
use crate::syntax::formula;

/// A step with more outcomes than this, and than there are states, is contracted if the states fit in an array.
const MOST_LISTED: f64 = (1 << 12) as f64;
const MOST_DENSE_STATES: f64 = (1 << 26) as f64;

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
            Predictor { step: &step, start: &start, actions: &actions, queries: &queries, budget }.run()
        })
    }

    /// The step, and each query with its text. An atom with variables gives one for each instance.
    fn step_with_queries(
        &self,
        texts: &[String],
        sources: &mut Sources,
        budget: &Budget,
    ) -> Result<(Arc<Step>, Vec<Question>)> {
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
        let instances = step.program.process.fluents.iter().flat_map(|fluent| &fluent.instances);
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

type Question = (String, Formula<AtomId>);

struct Predictor<'a> {
    step: &'a Arc<Step>,
    start: &'a Transition,
    actions: &'a [Action],
    queries: &'a [Question],
    budget: &'a Budget,
}

impl Predictor<'_> {
    fn run(&self) -> Result<Prediction> {
        let states = self.step.states.size();
        if self.step.is_tabulated() && states <= MOST_DENSE_STATES {
            if let Some(prediction) = self.listed(MOST_LISTED.max(states))? {
                return Ok(prediction);
            } else if let Some(prediction) = self.contracted()? {
                self.budget.statistic("method", "factored");
                return Ok(prediction);
            }
        }
        Ok(self.listed(f64::INFINITY)?.expect("no step has more than infinitely many outcomes"))
    }

    /// The prediction from rows, unless they are long and one step has more than so many outcomes.
    fn listed(&self, most_outcomes: f64) -> Result<Option<Prediction>> {
        let Predictor { step, start, actions, budget, .. } = *self;
        let Some(layers) = Layers::new(step, start, actions, most_outcomes, budget)? else { return Ok(None) };
        budget.statistic("method", "sparse");
        let inconsistent = Some(layers.inconsistent).filter(|mass| mass[1] > 0.0);
        let states = |position| layers.states.get(StateId::new(position));
        let prediction = self.of_states(layers.states.len(), states, |events| layers.bounds(events, budget))?;
        Ok(Some(Prediction { inconsistent, ..prediction }))
    }

    /// The prediction with no rows, if every action is available and consistent wherever the process can go.
    fn contracted(&self) -> Result<Option<Prediction>> {
        let Predictor { step, start, actions, budget, .. } = *self;
        let (scope, shape) = (Scope { start: Some(start.clone()), all: false }, start.row().shape);
        let reachable =
            ReachableStates::new(step, &scope, budget).ok().filter(|it| it.is_unrestricted() && !it.normalizes);
        let Some(reachable) = reachable.filter(|_| shape.inconsistent[1] == 0.0) else { return Ok(None) };
        if step.kind().is_precise() && shape.precise().is_some() {
            let masses = dense_distribution(step, start, actions, reachable.terminal.as_deref(), budget)?;
            let possible = masses.iter().positions(|&mass| mass > 0.0).collect_vec();
            let sum = |event: &[StateId]| event.iter().map(|state| masses[possible[state.index()]]).sum::<f64>();
            let bounds = |events: &Csr<_>| Ok(events.iter().map(|event| [sum(event).min(1.0) + 0.0; 2]).collect());
            return self.of_states(possible.len(), |position| step.states.at(possible[position]), bounds).map(Some);
        }
        let Some(mut model) = FactoredCost::new(step).map_or(Ok(None), |it| it.prepare(&scope, budget))? else {
            return Ok(None);
        };
        model.keep_actions(&actions.iter().map(|action| step.actions.id(action).0).unique().collect_vec());
        let bounds = |events: &Csr<StateId>| {
            let [lower, upper] = [Nature::Worst, Nature::Best].map(|nature| self.extremes(&model, events, nature));
            Ok(lower?.into_iter().zip(upper?).map(<[f64; 2]>::from).collect())
        };
        let mut prediction = self.of_states(model.states(), |number| model.state(number), bounds)?;
        prediction.distribution.retain(|state| state.upper > 0.0);
        Ok(Some(prediction))
    }

    /// The least or the greatest probability of ending in each event, by backward induction.
    fn extremes(&self, model: &Factored, events: &Csr<StateId>, nature: Nature) -> Result<Vec<f64>> {
        let Predictor { step, start, actions, budget, .. } = *self;
        let starts = start.states.ids().filter_map(|state| model.find(&start.states.get(state))).collect_vec();
        let live = (0..model.states()).filter(|&state| !model.is_terminal(state)).collect_vec();
        let mut backup = model.backup(&BellmanOperator::new(RewardModel::constant(0.0), nature, 1.0), budget)?;
        let extreme = |(number, event): (usize, &[StateId])| {
            budget.progress(|| format!("bounding event {} of {}", number + 1, events.len()));
            let (mut values, mut before) = (vec![0.0; model.states()], vec![0.0; model.states()]);
            event.iter().for_each(|state| values[state.index()] = 1.0);
            for action in actions.iter().rev() {
                let policy = vec![step.actions.id(action).0; values.len()];
                backup.sweep(&values, ActionMask::Fixed(&policy), 0.0, &mut before)?;
                live.iter().for_each(|&state| values[state] = before[state]);
            }
            Ok(start.row().expect(nature.extreme(), |it| values[starts[it.next.index()]]).clamp(0.0, 1.0) + 0.0)
        };
        events.iter().enumerate().map(extreme).collect()
    }

    /// For each query, the positions of the states in which it holds.
    fn events(&self, states: impl Iterator<Item = State>) -> Csr<StateId> {
        let formula = |query: u32| &self.queries[query as usize].1;
        let queries = 0..self.queries.len() as u32;
        let mentions =
            queries.clone().flat_map(|query| formula(query).atoms().into_iter().map(move |it| (it.0, query)));
        let readers = Csr::group(self.step.program.names.len(), mentions);
        // Any other query holds only where one of its atoms does.
        let standing = queries.filter(|&query| formula(query).holds(&|_| false)).collect_vec();
        let mut memberships = Vec::new();
        for (state, position) in states.zip(0..) {
            let settled = self.step.settled(&state);
            let candidates = settled.iter().flat_map(|atom| &readers[atom.index()]).chain(&standing);
            let holds = |&&query: &&u32| formula(query).holds(&|atom| settled.binary_search(atom).is_ok());
            memberships.extend(candidates.sorted().dedup().filter(holds).map(|&query| (query, StateId(position))));
        }
        Csr::group(self.queries.len(), memberships)
    }

    /// The prediction, given the state at each of `count` positions and a way to bound sets of them.
    fn of_states(
        &self,
        count: usize,
        state: impl Fn(usize) -> State,
        bounds: impl FnOnce(&Csr<StateId>) -> Result<Vec<[f64; 2]>>,
    ) -> Result<Prediction> {
        let mut prediction =
            Prediction { steps: self.actions.len(), distribution: Vec::new(), queries: Vec::new(), inconsistent: None };
        if !self.queries.is_empty() {
            let answer = |((text, _), [lower, upper]): (&Question, [f64; 2])| QueryAnswer {
                query: text.clone(),
                lower,
                upper,
                ..Default::default()
            };
            prediction.queries =
                self.queries.iter().zip(bounds(&self.events((0..count).map(state)))?).map(answer).collect();
            return Ok(prediction);
        }
        // States that differ only in the monitors' memories are one event.
        let namer = Namer::new(self.step);
        let named = (0..count).map(|at| (namer.ranks(&state(at)), StateId::new(at))).sorted_unstable().collect_vec();
        let mut events = Csr::default();
        named.chunk_by(|a, b| a.0 == b.0).for_each(|run| events.push(run.iter().map(|&(_, id)| id)));
        let predicted = |(event, [lower, upper]): (&[StateId], [f64; 2])| PredictedState {
            state: namer.state(&state(event[0].index())),
            lower,
            upper,
        };
        prediction.distribution = events.iter().zip(bounds(&events)?).map(predicted).collect();
        Ok(prediction)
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
