//! Learning a policy from samples, and where the process is small enough, evaluating it exactly after each epoch.

mod exact;

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use schemars::JsonSchema;
use serde::Serialize;

use self::exact::{Evaluated, Exact};
use super::Objective;
use super::goal::rows_of;
use super::norms::{self, NormReport, declared};
use crate::base::budget::Budget;
use crate::base::enclosure::Estimate;
use crate::base::error::{Error, ErrorKind, Result};
use crate::ground::program::AtomId;
use crate::learn::{Environment, Learner, Length, Payoffs, Reduction, RowsEnvironment, Schedule, StepEnvironment};
use crate::model::{Row, RowSize, Scope, Step, Transition};
use crate::plan::Criterion;
use crate::plan::state_space::StateSpace;
use crate::temporal::{Controller, Entry, Monitor};

/// The accuracy of the exact values.
pub const EPSILON: f64 = 1e-6;
/// A process is solved if its rows are estimated to have no more outcomes than this.
pub const MOST_OUTCOMES: f64 = 5e6;
/// The most steps that are taken by default, when they are drawn from rows and when from the step's network.
const LISTED_STEPS: u64 = 100_000_000;
const SAMPLED_STEPS: u64 = 4_000_000;

/// The greedy policy after some episodes.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct CurvePoint {
    /// The episodes so far.
    pub episodes: u64,
    /// The steps so far.
    pub steps: u64,
    /// The learner's own estimate at the start.
    pub estimate: f64,
    /// The policy's exact value at the start, if the process is small enough to solve.
    pub value: Option<f64>,
}

/// What is to be learned, and how.
pub struct Task<'a> {
    pub step: &'a Arc<Step>,
    pub start: &'a Transition,
    /// The states that the start leads to if they are listed, and what a policy is then judged by.
    pub listed: Option<(Arc<StateSpace>, Objective)>,
    /// The goal as rewards. Without one, the process's own reward is learned.
    pub reduction: Option<&'a Reduction>,
    pub discount: f64,
    pub criterion: Criterion,
    /// Without a number, there are enough for the states that are met, up to a limit.
    pub episodes: Option<u64>,
    pub schedule: Schedule,
}

/// The result of the last whole epoch.
pub struct Learned {
    pub controller: Controller,
    /// With exact values if the states are listed, and otherwise with the learner's estimates.
    pub entries: Vec<Entry<f64>>,
    /// Its exact value at the start and the best one, if the states are listed.
    pub value: Option<Estimate>,
    pub optimum: Option<Estimate>,
    /// It has a point for each epoch, and at least one.
    pub curve: Vec<CurvePoint>,
    pub q_values: usize,
    pub norms: Vec<NormReport>,
    pub stopped: Option<Error>,
}

/// The states that the start leads to, unless they are too many. That does not depend on the machine.
pub fn small_space(
    step: &Arc<Step>,
    start: &Transition,
    labelled: &[AtomId],
    budget: &Budget,
) -> Result<Option<StateSpace>> {
    let scope = Scope { start: Some(start.clone()), all: false };
    let outcomes = step.actions.count()? as f64 * RowSize::measure(step, &scope).branches;
    let (most, met) = ((MOST_OUTCOMES / outcomes) as usize, AtomicUsize::new(0));
    let every_action = |_: &[u32]| match met.fetch_add(1, Relaxed) {
        count if count < most => Ok(step.actions.ids()?.collect()),
        _ => Err(Error::limit("too many states")),
    };
    let space = StateSpace::sparse(step, &scope, labelled, Some(&every_action), budget);
    if met.into_inner() > most { Ok(None) } else { space.map(Some) }
}

impl Task<'_> {
    /// Listed states are learned within the actions that the hard norms allow. Others must have no hard norm.
    pub fn learn(&self, budget: &Budget) -> Result<Learned> {
        let monitor = self.reduction.map_or_else(|| Arc::new(Monitor::trivial(budget)), |it| it.monitor.clone());
        let Some((space, objective)) = &self.listed else {
            let environment = StepEnvironment::new(self.step, monitor.atoms(), self.start.states.clone(), budget);
            return self.run(environment, self.start.row(), &monitor, None, budget);
        };
        let (rows, exact) = (rows_of(space), Exact::new(space, objective, self.criterion, budget)?);
        let environment = RowsEnvironment::new(self.step, rows, exact.mask(), budget);
        self.run(environment, rows.start().expect("the scope has a start"), &monitor, Some(&exact), budget)
    }

    fn run(
        &self,
        environment: impl Environment,
        start: Row,
        monitor: &Arc<Monitor>,
        exact: Option<&Exact>,
        budget: &Budget,
    ) -> Result<Learned> {
        let steps = Length::Steps(if exact.is_some() { LISTED_STEPS } else { SAMPLED_STEPS });
        let payoffs = self.reduction.map_or(Payoffs::of_rewards(self.discount), Reduction::payoffs);
        let (nature, optimum) = (self.criterion.nature().extreme(), exact.map(|exact| exact.optimum));
        let mut learner = Learner::new(environment, start.next.to_vec(), monitor, payoffs, nature, self.schedule);
        let (mut curve, mut latest) = (Vec::new(), None);
        let after_epoch = |learner: &Learner<_>| {
            let ((estimated, guesses), states) = (learner.greedy(), learner.states().clone());
            let controller = Controller::new(self.step.clone(), states, monitor.clone(), &estimated, guesses);
            let (value, chain, entries) = match exact.map(|exact| exact.evaluate(&controller, budget)).transpose()? {
                Some(Evaluated { value, chain, entries }) => (Some(value), Some(chain), entries),
                None => (None, None, estimated),
            };
            let estimate = start.expect(nature, |outcome| learner.estimate(outcome.next));
            let (episodes, steps) = (learner.episodes, learner.steps);
            curve.push(CurvePoint { episodes, steps, estimate, value: value.map(|it| it.value) });
            latest = Some((controller, entries, value, chain, learner.size()));
            Ok(())
        };
        let stopped = learner.run(self.episodes.map_or(steps, Length::Episodes), after_epoch, budget).err();
        let (controller, entries, value, chain, q_values) = match (latest, &stopped) {
            (Some(latest), stopped) if stopped.as_ref().is_none_or(|error| error.kind() == ErrorKind::Limit) => latest,
            _ => return Err(stopped.expect("a whole run has an epoch")),
        };
        let mut norms = declared(self.step);
        if let Some((chain, exact)) = chain.zip(exact) {
            // A broken hard norm must show even after a limit, and the process is small enough for that.
            let budget = &Budget::unlimited();
            let evaluator = chain.induced.evaluator(exact.objective.violations(), EPSILON, budget);
            norms::measure(&chain, evaluator, EPSILON, &mut norms)?;
        }
        Ok(Learned { controller, entries, value, optimum, curve, q_values, norms, stopped })
    }
}
