//! Learning a policy from samples, and where the process is small enough, evaluating it exactly after each epoch.
//! The learner never sees the exact values.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use schemars::JsonSchema;
use serde::Serialize;

use super::chain::PolicyChain;
use super::goal::{rows_of, with_process};
use super::norms::{self, NormReport, declared};
use super::rewards::allowed_actions;
use crate::base::budget::Budget;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::id::Id;
use crate::ground::program::AtomId;
use crate::learn::{Environment, Learner, Length, Payoffs, Reduction, RowsEnvironment, Schedule, StepEnvironment};
use crate::model::{ActionId, Row, RowSize, Scope, StateId, Step, Transition};
use crate::plan::Criterion;
use crate::plan::backup::RewardModel;
use crate::plan::mask::{ActionMask, NO_ACTION, StagedMask};
use crate::plan::objective::Accumulation;
use crate::plan::problem::{Keep, Problem, overtime};
use crate::plan::state_space::StateSpace;
use crate::policy::{Distribution, Memory, Policy, surely};
use crate::temporal::automata::{Automaton, AutomatonState};
use crate::temporal::{self, Controller, Coverage, Entry, Monitor, Process, ensured};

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
    /// The states that the start leads to, if they are listed.
    pub space: Option<&'a Arc<StateSpace>>,
    /// The goal as rewards. Without one, the process's own reward is learned.
    pub reduction: Option<&'a Reduction>,
    /// The goal's parity automaton, if the states are listed.
    pub goal: Option<&'a Monitor>,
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
    pub optimum: Option<f64>,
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
        let Some(space) = self.space else {
            let environment = StepEnvironment::new(self.step, monitor.atoms(), self.start.states.clone(), budget);
            return self.run(environment, self.start.row(), &monitor, None, budget);
        };
        let allowed = allowed_actions(space, Accumulation::new(self.discount, None), budget)?.pop();
        let mask = allowed.as_ref().map_or(ActionMask::Available, ActionMask::Allowed);
        let (environment, exact) =
            (RowsEnvironment::new(self.step, rows_of(space), mask, budget), Exact { task: self, space, mask });
        self.run(environment, rows_of(space).start().expect("the scope has a start"), &monitor, Some(exact), budget)
    }

    fn run(
        &self,
        environment: impl Environment,
        start: Row,
        monitor: &Arc<Monitor>,
        exact: Option<Exact>,
        budget: &Budget,
    ) -> Result<Learned> {
        let steps = Length::Steps(if exact.is_some() { LISTED_STEPS } else { SAMPLED_STEPS });
        let payoffs = self.reduction.map_or(Payoffs::of_rewards(self.discount), Reduction::payoffs);
        let (nature, optimum) = (self.criterion.nature().extreme(), exact.map(|it| it.optimum(budget)).transpose()?);
        let mut learner = Learner::new(environment, start.next.to_vec(), monitor, payoffs, nature, self.schedule);
        let (mut curve, mut latest) = (Vec::new(), None);
        let after_epoch = |learner: &Learner<_>| {
            let ((mut entries, guesses), states) = (learner.greedy(), learner.states().clone());
            let controller = Controller::new(self.step.clone(), states, monitor.clone(), &entries, guesses);
            let evaluated = exact.map(|exact| exact.evaluate(&controller, &mut entries, budget)).transpose()?;
            let (value, chain) = evaluated.unzip();
            let estimate = start.expect(nature, |outcome| learner.estimate(outcome.next));
            curve.push(CurvePoint { episodes: learner.episodes, steps: learner.steps, estimate, value });
            latest = Some((controller, entries, chain, learner.size()));
            Ok(())
        };
        let stopped = learner.run(self.episodes.map_or(steps, Length::Episodes), after_epoch, budget).err();
        let (controller, entries, chain, q_values) = match (latest, &stopped) {
            (Some(latest), stopped) if stopped.as_ref().is_none_or(|error| error.kind() == ErrorKind::Limit) => latest,
            _ => return Err(stopped.expect("a whole run has an epoch")),
        };
        let mut norms = declared(self.step);
        if let Some(chain) = chain {
            // A policy is never handed out in silence about a hard norm, and the process is small.
            let budget = &overtime();
            let evaluator = chain.induced.evaluator(Accumulation::new(self.discount, None), EPSILON, budget);
            norms::measure(&chain, evaluator, EPSILON, 0, &mut norms)?;
        }
        Ok(Learned { controller, entries, optimum, curve, q_values, norms, stopped })
    }
}

/// Exact values for a task whose states are listed.
#[derive(Clone, Copy)]
struct Exact<'a> {
    task: &'a Task<'a>,
    space: &'a Arc<StateSpace>,
    mask: ActionMask<'a>,
}

impl Exact<'_> {
    fn optimum(&self, budget: &Budget) -> Result<f64> {
        if let Some(goal) = self.task.goal {
            let solve = |process: Process| self.solve(process, self.mask, goal, Coverage::default(), budget);
            return with_process(self.space, solve).map(|(value, _)| value);
        }
        let (accumulation, nature) = (Accumulation::new(self.task.discount, None), self.task.criterion.nature());
        let problem = Problem { mdp: self.space.mdp(), accumulation, epsilon: EPSILON, budget };
        let found = problem.optimise(RewardModel::REWARD, nature, StagedMask::Stationary(self.mask), Keep::Nothing);
        let found = found.map_err(|failure| failure.explained(self.task.step, |state| self.space.state(state)))?;
        Ok(self.space.start.as_ref().expect("learning has a start").value(&found.within(EPSILON)?, nature).value)
    }

    /// The value of a policy at the start, and its chain. The entries become those of the chain, with exact values.
    fn evaluate(
        &self,
        learned: &Controller,
        entries: &mut Vec<Entry<f64>>,
        budget: &Budget,
    ) -> Result<(f64, PolicyChain)> {
        let policy = Completed { learned, exact: *self };
        if let Some(goal) = self.task.goal {
            let followed = PolicyChain::new(self.space.clone(), &policy, None, false, budget)?;
            let whole = Coverage { after_verdict: true, ..Coverage::default() };
            let (value, found) =
                followed.with_process(|it| self.solve(it, ActionMask::Available, goal, whole, budget))?;
            // One state of the chain can meet several of the goal's automaton, and shows its value with the first.
            let mut is_listed = vec![false; found.iter().map(|entry| entry.state.index() + 1).max().unwrap_or(0)];
            let first = found.iter().filter(|entry| !std::mem::replace(&mut is_listed[entry.state.index()], true));
            let in_model = |entry: &Entry| {
                let (state, memory) = followed.induced.origin(entry.state.index());
                Entry { state, memory: AutomatonState(memory.0), action: entry.action, value: ensured(entry.value) }
            };
            *entries = first.map(in_model).collect();
            return Ok((value, followed));
        }
        let action = |state: StateId| policy.action(state, &self.space.state(state.index()), policy.initial_memory());
        let actions: Vec<Option<ActionId>> = rows_of(self.space).state_ids().map(action).collect();
        let numbers = actions.iter().map(|action| action.map_or(NO_ACTION, |action| action.0)).collect();
        let (chain, nature) =
            (PolicyChain::of_actions(self.space.clone(), vec![numbers]), self.task.criterion.nature());
        let evaluator = chain.induced.evaluator(Accumulation::new(self.task.discount, None), EPSILON, budget);
        let found = evaluator.values(RewardModel::REWARD, nature, Keep::Nothing)?.within(EPSILON)?;
        let entry = |((state, action), &value)| Entry { state, memory: Automaton::START, action, value };
        *entries = rows_of(self.space).state_ids().zip(actions).zip(&found.values).map(entry).collect();
        Ok((evaluator.at_start(&found, nature).expect("learning has a start").value, chain))
    }

    fn solve(
        &self,
        process: Process,
        mask: ActionMask,
        goal: &Monitor,
        coverage: Coverage,
        budget: &Budget,
    ) -> Result<(f64, Vec<Entry>)> {
        let allowed = if let ActionMask::Allowed(sets) = mask { Some(sets) } else { None };
        let solution = temporal::solve(process, allowed, goal, self.task.criterion, coverage, EPSILON, budget)?;
        let value = ensured(solution.start.expect("learning has a start"));
        solution.stopped.map_or(Ok((value, solution.entries)), Err)
    }
}

/// A learned policy that takes the first allowed action wherever it has learned none.
struct Completed<'a> {
    learned: &'a Controller,
    exact: Exact<'a>,
}

impl Completed<'_> {
    /// Nothing in a terminal state.
    fn action(&self, id: StateId, state: &[u32], memory: Memory) -> Option<ActionId> {
        let mut available = rows_of(self.exact.space).of(id).map(|row| row.action);
        self.learned
            .action(state, memory)
            .or_else(|| available.find(|action| self.exact.mask.allows(id.index(), action.0)))
    }
}

impl Policy for Completed<'_> {
    fn initial_memory(&self) -> Memory {
        self.learned.initial_memory()
    }

    fn decide(&self, state: &[u32], &memory: &Memory, _: usize) -> Result<Distribution> {
        let id = self.exact.space.find(state).map(StateId::new).expect("a run stays among the listed states");
        Ok(surely(self.action(id, state, memory).expect("a state that is not terminal has an allowed action")))
    }

    fn update(&self, memory: &Memory, action: ActionId, label: &[AtomId], next: &[u32]) -> Result<Memory> {
        self.learned.update(memory, action, label, next)
    }
}
