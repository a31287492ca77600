//! `solve` for the reward of a fully observed process.

use std::sync::Arc;

use super::norms::{self, up_to_limit, within};
use super::options::{checked_terms, refuse_others};
use super::{Solution, SolveOptions};
use crate::api::process::{assignment, scope};
use crate::base::budget::Budget;
use crate::base::error::{Error, Result};
use crate::base::source::Sources;
use crate::model::Step;
use crate::plan::backup::{Nature, RewardModel};
use crate::plan::explored::Explored;
use crate::plan::mask::ActionSets;
use crate::plan::planner::Planner;
use crate::plan::problem::{Keep, ValueFunction};
use crate::policy::names::Namer;
use crate::policy::table;

const APPLY: &[&str] = &[
    "discount",
    "epsilon",
    "horizon",
    "criterion",
    "state",
    "all_states",
    "method",
    "summary",
    "full",
    "best_case",
    "explain",
    "policy_out",
    "report",
];

/// An optimal plan, with all that was found on the way to it.
pub(super) struct Solved<'a> {
    pub planner: Planner<'a>,
    pub nature: Nature,
    pub plan: ValueFunction,
    /// What the hard norms allow.
    pub allowed: Vec<ActionSets>,
}

pub(super) fn solve(
    step: &Arc<Step>,
    options: &SolveOptions,
    sources: &mut Sources,
    budget: &Budget,
) -> Result<Solution> {
    refuse_others(options, APPLY, "a fully observed process")?;
    step.program.process.refuse_knowledge()?;
    let terms = checked_terms(options.discount, options.horizon, options.epsilon)?;
    let explain =
        options.explain.as_ref().map(|text| assignment(&step.states, sources, "--explain", text)).transpose()?;
    let scope = scope(step, sources, options.state.as_deref(), options.all_states, budget)?;
    if options.best_case && scope.start.is_none() {
        return Err(Error::new("--best-case gives a value at the start, and this process has no start")
            .help("give one with --state; `evaluate` gives the best case of every state"));
    }
    let explored = Explored::new(step, &scope, options.method, terms, budget)?;
    let explain = explain.map(|state| super::explain::locate(&explored, &state)).transpose()?;
    let (planner, nature) = (Planner::new(&explored, terms, budget), options.criterion.nature());
    let (plan, allowed) = planner.solve(nature, needs(options, step))?;
    let solved = Solved { planner, nature, plan, allowed };
    if let Some(path) = &options.policy_out {
        table::write(path, &explored, &solved.plan, terms, options.criterion)?;
    }
    let mut solution = solved.solution(options);
    let further = solved.add_further_answers(&mut solution, options.best_case, explain);
    up_to_limit(further, &mut solution.stopped)?;
    if let Some(path) = &options.report {
        solved.write_report(path, &solution, sources)?;
    }
    Ok(solution)
}

fn needs(options: &SolveOptions, step: &Step) -> Keep {
    if options.policy_out.is_some() {
        Keep::Stages
    } else if options.best_case
        || options.explain.is_some()
        || options.report.is_some()
        || !step.program.process.norms.is_empty()
    {
        Keep::Policy
    } else if options.summary {
        Keep::Nothing
    } else {
        Keep::FirstActions
    }
}

impl Solved<'_> {
    fn solution(&self, options: &SolveOptions) -> Solution {
        let (Planner { explored, problem }, plan) = (self.planner, &self.plan);
        let value = explored.at_start(&plan.values, self.nature);
        let bound = |side: f64| value.map(|value| value + side * (plan.error + 4.0 * f64::EPSILON * value.abs()));
        let mut solution = Solution {
            value,
            lower: bound(-1.0).filter(|bound| bound.is_finite()),
            upper: bound(1.0).filter(|bound| bound.is_finite()),
            error: plan.error.max(problem.epsilon),
            states: explored.len(),
            process: explored.kind().to_string(),
            inconsistent: explored.inconsistent(),
            criterion: options.criterion,
            discount: Some(problem.accumulation.discount()),
            horizon: problem.accumulation.horizon(),
            norms: norms::declared(explored.step),
            full: options.full,
            stopped: plan.stopped.clone(),
            ..Solution::default()
        };
        if let Some(actions) = plan.policy.last().filter(|_| !options.summary) {
            let namer = Namer::new(explored.step);
            let decision = |state| namer.decision(&explored.state(state), actions[state], plan.values[state]);
            solution.policy = namer.order(explored).into_iter().map(decision).collect();
        }
        solution
    }

    fn add_further_answers(&self, solution: &mut Solution, best_case: bool, explain: Option<usize>) -> Result<()> {
        if best_case {
            solution.best_case =
                self.planner.explored.at_start(&self.values_under(Nature::Best, solution.error)?, Nature::Best);
        }
        solution.explanation = explain.map(|state| self.explain(state, solution.error)).transpose()?;
        norms::measure(self.planner, &self.plan.policy, solution.error, &mut solution.norms)?;
        for (norm, report) in solution.norms.iter_mut().enumerate() {
            let free = self.planner.solve_without(norm, self.nature, &self.allowed)?;
            report.cost =
                free.map(|free| within(free, solution.error)).transpose()?.map(|free| self.gap_to(&free.values));
        }
        Ok(())
    }

    /// The policy's values under a nature.
    pub fn values_under(&self, nature: Nature, error: f64) -> Result<Vec<f64>> {
        if nature == self.nature || self.planner.explored.kind().is_precise() {
            return Ok(self.plan.values.clone());
        }
        Ok(within(self.planner.evaluate(&self.plan.policy, RewardModel::REWARD, nature, Keep::Nothing)?, error)?.values)
    }

    /// By how much other values pass the plan's: at the start, or without one, in the state where they do so most.
    fn gap_to(&self, other: &[f64]) -> f64 {
        let [own, theirs] =
            [&self.plan.values, other].map(|values| self.planner.explored.at_start(values, self.nature));
        let most = || Nature::Best.extreme().of(other.iter().zip(&self.plan.values).map(|(other, own)| other - own));
        theirs.zip(own).map_or_else(most, |(theirs, own)| theirs - own)
    }
}
