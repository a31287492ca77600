//! `solve` for the reward of a fully observed process.

use std::sync::Arc;

use super::norms::{self, up_to_limit};
use super::options::{checked_terms, refuse_others};
use super::{Solution, SolveOptions};
use crate::api::process::{assignment, scope};
use crate::base::budget::Budget;
use crate::base::error::{Error, Result};
use crate::base::source::Sources;
use crate::model::Step;
use crate::plan::backup::Nature;
use crate::plan::problem::Keep;
use crate::plan::state_space::StateSpace;
use crate::policy::names::Namer;
use crate::policy::table;
use crate::solve::norms::Audit;
use crate::solve::rewards::RewardOptimum;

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
    let terms = terms.require_finite(step.program.process.terminal.is_some())?;
    let space = Arc::new(StateSpace::new(step, &scope, options.method, terms, budget)?);
    let explain = explain.map(|state| crate::solve::explain::locate(&space, &state)).transpose()?;
    let solved =
        RewardOptimum::new(space, terms, options.epsilon, options.criterion.nature(), needs(options, step), budget)?;
    if let Some(path) = &options.policy_out {
        table::write(path, &solved.space, solved.chain.choices(), &solved.values, terms, options.criterion)?;
    }
    let mut solution = solved.solution(options);
    let further = solved.add_further_answers(&mut solution, options.best_case, explain, budget);
    up_to_limit(further, &mut solution.stopped)?;
    if let Some(path) = &options.report {
        solved.write_report(path, &solution, sources, budget)?;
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

impl RewardOptimum {
    fn solution(&self, options: &SolveOptions) -> Solution {
        let (space, start) = (&self.space, self.at_start());
        let mut solution = Solution {
            value: start.map(|start| start.value),
            lower: start.map(|start| start.bounds.lower()).filter(|bound| bound.is_finite()),
            upper: start.map(|start| start.bounds.upper()).filter(|bound| bound.is_finite()),
            error: self.tolerance(),
            states: space.len(),
            process: space.kind().to_string(),
            inconsistent: space.inconsistent(),
            criterion: options.criterion,
            discount: Some(self.accumulation.discount()),
            horizon: self.accumulation.horizon(),
            norms: norms::declared(&space.step),
            full: options.full,
            stopped: self.values.stopped.clone(),
            ..Solution::default()
        };
        if let Some(actions) = self.chain.choices().last().filter(|_| !options.summary) {
            let namer = Namer::new(&space.step);
            let decision = |state| namer.decision(&space.state(state), actions[state], self.values.values[state]);
            solution.policy = namer.order(space).into_iter().map(decision).collect();
        }
        solution
    }

    fn add_further_answers(
        &self,
        solution: &mut Solution,
        best_case: bool,
        explain: Option<usize>,
        budget: &Budget,
    ) -> Result<()> {
        let evaluator = self.evaluator(budget);
        if best_case {
            solution.best_case =
                evaluator.at_start(&self.values_under(Nature::Best, budget)?, Nature::Best).map(|it| it.value);
        }
        solution.explanation = explain.map(|state| self.explain(state, budget)).transpose()?;
        let namer = Namer::new(&self.space.step);
        let name = &|state, action: crate::model::ActionId| namer.name_move(&self.space.state(state), action.0);
        Audit { evaluator, error: solution.error, sweeps: self.values.errors.len(), name }
            .measure(&mut solution.norms)?;
        for (norm, report) in solution.norms.iter_mut().enumerate() {
            report.cost = self.cost_of_obeying(norm, budget)?;
        }
        Ok(())
    }
}
