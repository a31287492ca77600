//! Lower and upper probabilities after a fixed sequence of actions, by the method that suits the process.
//!
//! Short rows are listed layer by layer. Long ones are never listed: a precise distribution is pushed forwards through the
//! step's tables, and otherwise each event is taken backwards by the factored backup.

use std::sync::Arc;

use itertools::Itertools;

use crate::base::budget::Budget;
use crate::base::double::DoubleDouble;
use crate::base::error::Result;
use crate::base::formula::Formula;
use crate::base::graph::Csr;
use crate::base::id::Id;
use crate::ground::program::AtomId;
use crate::model::{
    Action, Layers, ReachableStates, SMALLEST_MASS, Scope, State, StateId, Step, Transition, dense_distribution,
    relative_error,
};
use crate::plan::backup::{Backup, BellmanOperator, Mdp, Nature, RewardModel};
use crate::plan::factored::{Factored, FactoredCost};
use crate::plan::mask::ActionMask;
use crate::policy::names::Namer;

/// A step with more outcomes than this, and than there are states, is contracted if the states fit in an array.
const MOST_LISTED: f64 = (1 << 12) as f64;
const MOST_DENSE_STATES: f64 = (1 << 26) as f64;

pub struct Forecast {
    /// The lower and upper probability of each query, or without queries, of each of the `states`.
    pub bounds: Vec<[f64; 2]>,
    /// Without queries, the states that are possible at the end, in the order of their names. Each stands for all that
    /// differ from it only in their monitors.
    pub states: Vec<State>,
    /// The largest lower and upper mass that `--inconsistent normalize` conditioned away in one step.
    pub inconsistent: Option<[f64; 2]>,
    /// A bound on what rounding has done to any of the probabilities.
    pub error: f64,
}

pub struct Predictor<'a> {
    pub step: &'a Arc<Step>,
    pub start: &'a Transition,
    pub actions: &'a [Action],
    /// Formulas that the last state settles.
    pub queries: &'a [Formula<AtomId>],
    pub budget: &'a Budget,
}

impl Predictor<'_> {
    pub fn run(&self) -> Result<Forecast> {
        let states = self.step.states.size();
        if self.step.is_tabulated() && states <= MOST_DENSE_STATES {
            if let Some(forecast) = self.listed(MOST_LISTED.max(states))? {
                return Ok(forecast);
            } else if let Some(forecast) = self.contracted()? {
                self.budget.statistic("method", "factored");
                return Ok(forecast);
            }
        }
        Ok(self.listed(f64::INFINITY)?.expect("no step has more than infinitely many outcomes"))
    }

    /// The forecast from rows, unless they are long and one step has more than so many outcomes.
    fn listed(&self, most_outcomes: f64) -> Result<Option<Forecast>> {
        let Predictor { step, start, actions, budget, .. } = *self;
        let Some(layers) = Layers::new(step, start, actions, most_outcomes, budget)? else { return Ok(None) };
        budget.statistic("method", "sparse");
        let inconsistent = Some(layers.inconsistent).filter(|mass| mass[1] > 0.0);
        let states = |position| layers.states.get(StateId::new(position));
        let bounds = |events: &Csr<StateId>| {
            let ends = layers.bounds(events, budget)?.into_iter().zip(events.iter());
            Ok(ends
                .map(|(ends, event)| outwards(ends, !event.is_empty(), event.len() == layers.states.len()))
                .collect())
        };
        let forecast = self.of_states(layers.states.len(), states, bounds)?;
        Ok(Some(Forecast { inconsistent, error: layers.error, ..forecast }))
    }

    /// The forecast with no rows, if every action is available and consistent wherever the process can go.
    fn contracted(&self) -> Result<Option<Forecast>> {
        let Predictor { step, start, actions, budget, .. } = *self;
        let (scope, shape) = (Scope { start: Some(start.clone()), all: false }, start.row().shape);
        let reachable =
            ReachableStates::new(step, &scope, budget).ok().filter(|it| it.is_unrestricted() && !it.normalizes);
        let Some(reachable) = reachable.filter(|_| shape.inconsistent[1] == 0.0) else { return Ok(None) };
        if step.kind().is_precise() && shape.precise().is_some() {
            let (masses, error) = dense_distribution(step, start, actions, reachable.terminal.as_deref(), budget)?;
            let possible = masses.iter().positions(|&mass| mass > 0.0).collect_vec();
            let ends = |event: &[StateId]| {
                let sum: DoubleDouble = event.iter().map(|state| masses[possible[state.index()]].into()).sum();
                outwards([sum.to_f64(); 2], !event.is_empty(), event.len() == possible.len())
            };
            let bounds = |events: &Csr<_>| Ok(events.iter().map(ends).collect());
            let forecast = self.of_states(possible.len(), |position| step.states.at(possible[position]), bounds)?;
            return Ok(Some(Forecast { error: error + relative_error(1), ..forecast }));
        }
        let Some(mut model) = FactoredCost::new(step).map_or(Ok(None), |it| it.prepare(&scope, budget))? else {
            return Ok(None);
        };
        model.keep_actions(&actions.iter().map(|action| step.actions.id(action).0).unique().collect_vec());
        let mut induction = Induction::new(self, &model)?;
        let bounds = |events: &Csr<StateId>| {
            let bound = |(number, event)| {
                budget.progress(|| format!("bounding event {} of {}", number + 1, events.len()));
                induction.bounds(event)
            };
            events.iter().enumerate().map(bound).collect()
        };
        let forecast = self.of_states(model.states(), |number| model.state(number), bounds)?;
        // The factored form numbers every state that some actions reach, and not only these.
        Ok(Some(Forecast { error: induction.error, ..forecast.without_impossible_states() }))
    }

    /// For each query, the positions of the states in which it holds.
    fn events(&self, states: impl Iterator<Item = State>) -> Csr<StateId> {
        let formula = |query: u32| &self.queries[query as usize];
        let queries = 0..self.queries.len() as u32;
        let mentions =
            queries.clone().flat_map(|query| formula(query).atoms().into_iter().map(move |it| (it.0, query)));
        let readers = Csr::group(self.step.program.names.len(), mentions);
        // Any other query holds only where one of its atoms does.
        let true_by_default = queries.filter(|&query| formula(query).holds(&|_| false)).collect_vec();
        let mut memberships = Vec::new();
        for (state, position) in states.zip(0..) {
            let settled = self.step.settled(&state);
            let candidates = settled.iter().flat_map(|atom| &readers[atom.index()]).chain(&true_by_default);
            let holds = |&&query: &&u32| formula(query).holds(&|atom| settled.binary_search(atom).is_ok());
            memberships.extend(candidates.sorted().dedup().filter(holds).map(|&query| (query, StateId(position))));
        }
        Csr::group(self.queries.len(), memberships)
    }

    /// The forecast, given the state at each of `count` positions and a way to bound sets of them.
    fn of_states(
        &self,
        count: usize,
        state: impl Fn(usize) -> State,
        bounds: impl FnOnce(&Csr<StateId>) -> Result<Vec<[f64; 2]>>,
    ) -> Result<Forecast> {
        if !self.queries.is_empty() {
            return Ok(Forecast {
                bounds: bounds(&self.events((0..count).map(state)))?,
                states: Vec::new(),
                inconsistent: None,
                error: 0.0,
            });
        }
        let namer = Namer::new(self.step);
        let named = (0..count).map(|at| (namer.ranks(&state(at)), StateId::new(at))).sorted_unstable().collect_vec();
        let mut events = Csr::default();
        named.chunk_by(|a, b| a.0 == b.0).for_each(|run| events.push(run.iter().map(|&(_, id)| id)));
        let states = events.iter().map(|event| state(event[0].index())).collect();
        Ok(Forecast { bounds: bounds(&events)?, states, inconsistent: None, error: 0.0 })
    }
}

/// Keeps rounding from giving an event the probability 0 unless it is impossible, or 1 unless it is certain.
fn outwards([lower, upper]: [f64; 2], is_possible: bool, is_certain: bool) -> [f64; 2] {
    match (is_possible, is_certain) {
        (false, _) => [0.0; 2],
        (_, true) => [1.0; 2],
        _ => {
            let lower = if lower < SMALLEST_MASS { 0.0 } else { lower.min(1.0 - f64::EPSILON) };
            [lower, upper.clamp(SMALLEST_MASS, 1.0)]
        }
    }
}

/// Backward induction with the factored backup, for one event at a time.
struct Induction<'a> {
    predictor: &'a Predictor<'a>,
    model: &'a Factored,
    /// One for each [`Nature`].
    backups: Vec<Box<dyn Backup + 'a>>,
    /// The solved state of each state of the start.
    starts: Vec<usize>,
    may_underflow: bool,
    /// The greatest error of any probability so far.
    error: f64,
}

impl<'a> Induction<'a> {
    fn new(predictor: &'a Predictor<'a>, model: &'a Factored) -> Result<Induction<'a>> {
        let Predictor { step, start, actions, budget, .. } = *predictor;
        let backup = |nature| model.backup(&BellmanOperator::new(RewardModel::constant(0.0), nature, 1.0), budget);
        let least = start.row().shape.least_mass() * step.least_mass().powf(actions.len() as f64);
        Ok(Induction {
            predictor,
            model,
            backups: [Nature::Worst, Nature::Best, Nature::Possible].into_iter().map(backup).try_collect()?,
            starts: start.states.ids().filter_map(|state| model.find(&start.states.get(state))).collect(),
            may_underflow: least < SMALLEST_MASS,
            error: 0.0,
        })
    }

    fn bounds(&mut self, event: &[StateId]) -> Result<[f64; 2]> {
        let states = self.model.states();
        let indicator = |inside: f64, outside: f64| {
            let mut values = vec![outside; states];
            event.iter().for_each(|state| values[state.index()] = inside);
            values
        };
        let lower = self.probability(indicator(1.0, 0.0), Nature::Worst)?;
        let upper = self.probability(indicator(1.0, 0.0), Nature::Best)?;
        let is_possible = upper > 0.0 || (self.may_underflow && self.can_end_below_zero(indicator(-1.0, 0.0))?);
        let is_certain = lower >= 1.0 - self.error && !self.can_end_below_zero(indicator(0.0, -1.0))?;
        Ok(outwards([lower, upper], is_possible, is_certain))
    }

    fn probability(&mut self, indicator: Vec<f64>, nature: Nature) -> Result<f64> {
        let (start, (values, error)) = (self.predictor.start, self.back_up(indicator, nature)?);
        self.error = self.error.max(error + start.rounding().mass + relative_error(start.row().next.len() + 1));
        Ok(start.row().expect(nature.extreme(), |outcome| values[self.starts[outcome.next.index()]]))
    }

    /// Whether the run can end in a state of a negative value, with however small a probability.
    fn can_end_below_zero(&mut self, values: Vec<f64>) -> Result<bool> {
        let (values, _) = self.back_up(values, Nature::Possible)?;
        Ok(self.starts.iter().any(|&state| values[state] < 0.0))
    }

    /// The values before the first action, from those after the last, and their error.
    fn back_up(&mut self, mut values: Vec<f64>, nature: Nature) -> Result<(Vec<f64>, f64)> {
        let Predictor { step, actions, .. } = *self.predictor;
        let (mut before, mut error) = (vec![0.0; values.len()], 0.0);
        for action in actions.iter().rev() {
            let policy = vec![step.actions.id(action).0; values.len()];
            error += self.backups[nature as usize].sweep(&values, ActionMask::Fixed(&policy), 0.0, &mut before)?;
            let live = (0..values.len()).filter(|&state| !self.model.is_terminal(state));
            live.for_each(|state| values[state] = before[state]);
        }
        Ok((values, error))
    }
}

impl Forecast {
    fn without_impossible_states(mut self) -> Forecast {
        if !self.states.is_empty() {
            (self.states, self.bounds) =
                self.states.into_iter().zip(self.bounds).filter(|(_, [_, upper])| *upper > 0.0).unzip();
        }
        self
    }
}
