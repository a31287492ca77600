//! `solve --ltl` and `solve --hoa`, and the steps that `evaluate` and `learn` share with it.

mod compliance;
mod watching;

use std::fmt::{self, Display, Formatter};
use std::sync::Arc;

use serde::Serialize;

pub(in crate::api) use self::compliance::norm_discount;
pub(in crate::api) use self::watching::request;
use self::watching::warn_of_idle_atoms;
use super::norms::{self, up_to_limit};
use super::options::refuse_others;
use super::text::counted;
use super::{Criterion, Decision, Solution, SolveOptions};
use crate::api::Program;
use crate::api::process::scope;
use crate::base::budget::Budget;
use crate::base::error::{Error, Result};
use crate::base::source::Sources;
use crate::model::{Extreme, Row, Step};
use crate::plan::backup::Nature;
use crate::plan::method::admit_rows;
use crate::plan::objective::Accumulation;
use crate::plan::problem::overtime;
use crate::plan::state_space::StateSpace;
use crate::report::{self, MemoryPolicy, Page};
use crate::solve::goals::{GoalChain, measure_norms, rows, with_process};
use crate::solve::rewards::allowed_actions;
use crate::temporal::file::NamedEntry;
use crate::temporal::{self, Controller, Coverage, Entry, Goal, Guesses, ensured};

const APPLY: &[&str] = &[
    "ltl",
    "hoa",
    "discount",
    "epsilon",
    "criterion",
    "state",
    "all_states",
    "summary",
    "full",
    "best_case",
    "policy_out",
    "report",
];

/// The temporal goal of a policy.
#[derive(Clone, Debug, Serialize)]
pub struct GoalDetails {
    /// The formula, or the name of the automaton's file.
    pub name: String,
    /// The states of the automaton that is the policy's memory. A row of the policy names one as `stage(N)`.
    pub stages: usize,
}

impl Display for GoalDetails {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        writeln!(out, "Goal: {}, in {}", self.name, counted(self.stages, "stage"))
    }
}

impl Program {
    pub(super) fn solve_goal(
        &self,
        options: &SolveOptions,
        sources: &mut Sources,
        budget: &Budget,
    ) -> Result<Solution> {
        refuse_others(options, APPLY, "a temporal goal").map_err(|error| match options.horizon {
            Some(_) => error.help("`F<=k` and `G<=k` put a deadline in the formula"),
            None => error,
        })?;
        options.policy_out.as_deref().map_or(Ok(()), temporal::file::check_format)?;
        let goal = Goal::of_options(options.ltl.as_deref(), options.hoa.as_deref(), sources, budget)?;
        let (goal, criterion, epsilon) = (goal.expect("a goal was given"), options.criterion, options.epsilon);
        let (step, atoms) = self.watching(&goal.atoms, sources, budget)?;
        let monitor = Arc::new(goal.monitor(&atoms, sources)?);
        options.check_outputs(sources)?;
        let discount = norm_discount(&step, options.discount)?;
        let scope = scope(&step, sources, options.state.as_deref(), options.all_states, budget)?;
        admit_rows(&step, &scope, budget)?;
        let space = StateSpace::sparse(&step, &scope, &atoms.concat(), None, budget)?;
        warn_of_idle_atoms(&goal.atoms, &atoms, &space, sources, budget);
        let allowed = allowed_actions(&space, Accumulation::new(discount, None), budget)?.pop();

        let has_norms = !step.program.process.norms.is_empty();
        let needs_controller =
            has_norms || options.best_case || options.policy_out.is_some() || options.report.is_some();
        let coverage = Coverage { all_states: scope.all, after_verdict: needs_controller || !options.summary };
        let found = with_process(&space, |process| {
            temporal::solve(process, allowed.as_ref(), &monitor, criterion, coverage, epsilon, budget)
        })?;
        let mut solution = Solution {
            goal: Some(GoalDetails { name: goal.name, stages: monitor.state_count() }),
            value: found.start.map(ensured),
            lower: found.start.map(|start| start.lower()),
            upper: found.start.map(|start| start.upper()),
            error: found
                .entries
                .iter()
                .map(|it| it.value)
                .chain(found.start)
                .map(|it| it.width())
                .fold(epsilon, f64::max),
            states: space.len(),
            process: space.kind().to_string(),
            inconsistent: space.inconsistent(),
            criterion,
            norms: norms::declared(&step),
            full: options.full,
            stopped: found.stopped,
            ..Solution::default()
        };
        let states = &rows(&space).states;
        let controller = needs_controller.then(|| {
            Controller::new(step.clone(), states.clone(), monitor.clone(), &found.entries, Guesses::default())
        });
        if !options.summary || options.policy_out.is_some() {
            let named = temporal::file::named(&step, states, &found.entries, ensured);
            if let Some((path, controller)) = options.policy_out.as_ref().zip(controller.as_ref()) {
                temporal::file::write(path, controller, &named)?;
            }
            solution.policy = if options.summary { Vec::new() } else { decisions(named, monitor.state_count()) };
        }
        let Some(controller) = &controller else { return Ok(solution) };
        let chain = std::cell::LazyCell::new(|| GoalChain::new(&space, controller, scope.start.is_none(), budget));
        let chain = || chain.as_ref().map_err(Error::clone);
        let best_case = || {
            if found.start.is_none() {
                return Err(Error::new("--best-case gives a value at the start, and this process has no start")
                    .help("give one with --state"));
            }
            let kindest = chain()?.probabilities(&monitor, Extreme::Max, epsilon, budget)?;
            kindest.stopped.map_or(Ok(ensured(kindest.start.expect("it has a start"))), Err)
        };
        let asked = options.best_case.then(best_case).transpose();
        up_to_limit(asked.map(|value| solution.best_case = value), &mut solution.stopped)?;
        if has_norms {
            let terms = (discount, solution.error);
            let measured =
                chain().and_then(|it| measure_norms((&space, &it.chain), terms, &mut solution.norms, budget));
            up_to_limit(measured, &mut solution.stopped)?;
        }
        if let Some(path) = &options.report {
            let mut page = solution.page(sources);
            if criterion == Criterion::Maximin && !space.kind().is_precise() && found.start.is_some() {
                page.figures.push(solution.same_policy(Nature::Best, solution.best_case.map_or_else(best_case, Ok)));
            }
            let policy = memory_policy(&step, controller, &found.entries, ensured, rows(&space).start(), true);
            Page { policy: Some(policy.views(&overtime())?), ..page }.write(path)?;
        }
        Ok(solution)
    }
}

/// A controller as a page takes it.
pub(in crate::api) fn memory_policy<'a, V: Copy>(
    step: &'a Step,
    controller: &'a Controller,
    entries: &[Entry<V>],
    shown: impl Fn(V) -> f64,
    start: Option<Row<'a>>,
    is_small: bool,
) -> MemoryPolicy<'a> {
    let entry = |it: &Entry<V>| report::Entry {
        state: it.state,
        memory: it.memory.0,
        action: it.action,
        value: shown(it.value),
    };
    let (entries, memories) = (entries.iter().map(entry).collect(), controller.monitor.state_count());
    MemoryPolicy { step, states: controller.states(), entries, memories, start, is_small }
}

/// Rows as a result shows them, with the automaton's state among the memory if it has several.
pub(in crate::api) fn decisions(entries: Vec<NamedEntry>, automaton_states: usize) -> Vec<Decision> {
    let names: Vec<Arc<str>> = (0..automaton_states).map(|state| format!("stage({state})").into()).collect();
    let shown = |NamedEntry { mut decision, automaton_state }| {
        if automaton_states > 1 {
            decision.memory.push(names[automaton_state as usize].clone());
            decision.memory.sort();
        }
        decision
    };
    entries.into_iter().map(shown).collect()
}
