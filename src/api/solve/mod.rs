//! `credal solve`.

mod controller;
mod found;
mod options;
pub(super) mod report;
mod solution;
mod text;

use std::sync::Arc;

pub use controller::*;
pub use found::FoundPolicy;
pub use options::{Criterion, Method, SolveOptions};
pub use solution::*;

use super::model::{Built, Reads, StartOptions};
use super::objective::{AccumulationOptions, Subject};
use super::process::assignment;
use super::{Model, Program};
use crate::base::budget::Budget;
use crate::base::error::{Error, Result, up_to_limit};
use crate::base::source::Sources;
use crate::plan::backup::Nature;
use crate::plan::problem::Keep;
use crate::solve::explain::locate;
use crate::solve::{self, Objective, Optimum};
use crate::temporal::Goal;
use crate::{pomdp, temporal};

impl Program {
    /// Finds an optimal policy, and its value.
    ///
    /// ```
    /// use credal::{Program, SolveOptions, Syntax};
    ///
    /// let text = "action(bet). action(pass). [0.3,0.8]::win :- bet. utility(win, 2). utility(pass, 1).";
    /// let solution = Program::from_text(text, Syntax::Prolog).solve(&SolveOptions::default())?;
    /// assert_eq!(&*solution.policy[0].action[0], "pass");
    /// assert!((solution.value.unwrap() - 10.0).abs() < 1e-6);
    /// # Ok::<(), credal::Error>(())
    /// ```
    pub fn solve(&self, options: &SolveOptions) -> Result<Solution> {
        Model::unbuilt(self).solve(options)
    }
}

impl Model {
    /// Finds an optimal policy, and its value, as [`Program::solve`] does.
    pub fn solve(&self, options: &SolveOptions) -> Result<Solution> {
        self.solve_keeping(options, Keep::Nothing)
    }

    /// The way of a solve: build the model, state the objective, solve, and then answer what else was asked.
    fn solve_keeping(&self, options: &SolveOptions, keep: Keep) -> Result<Solution> {
        let terms = AccumulationOptions::checked(options.discount, options.horizon, options.epsilon)?;
        options.check_outputs(&self.program.sources)?;
        self.program.run(|sources, budget| {
            let (Built { model, atoms }, objective, goal) = self.pose(options, terms, sources, budget)?;
            let explain = options.check_questions(&model, &objective, sources, budget)?;
            let settings = options.settings(keep, !model.norms().is_empty());
            let optimum = Arc::new(solve::solve(&model, &objective, settings, budget)?);
            if let (Some(goal), Optimum::Automaton(optimum)) = (goal, &*optimum) {
                optimum.warn_of_idle_atoms(&goal, &atoms.instances, sources, budget);
            }
            options.policy_paths().try_for_each(|path| optimum.write(path))?;
            let mut solution = Solution::new(&model, &objective, &optimum, options);
            solution.found = FoundPolicy::new(&optimum, settings.keep, &self.program, options);
            let further = solution.add_further_answers(&optimum, options.best_case, explain, budget);
            up_to_limit(further, &mut solution.stopped)?;
            options.report.iter().try_for_each(|path| solution.report(&optimum, sources, budget)?.write(path))?;
            Ok(solution)
        })
    }

    /// The model and the objective that the options ask for, once it is clear that they all apply.
    fn pose(
        &self,
        options: &SolveOptions,
        terms: AccumulationOptions,
        sources: &mut Sources,
        budget: &Budget,
    ) -> Result<(Built, Objective, Option<Goal>)> {
        let goal = Goal::of_options(options.ltl.as_deref(), options.hoa.as_deref(), sources, budget)?;
        if goal.is_some() {
            options.refuse_others(Subject::Goal)?;
            options.policy_paths().try_for_each(temporal::file::check_format)?;
        }
        let reads = Reads { atoms: goal.iter().flat_map(|goal| goal.atoms.clone()).collect(), rules: None };
        let start = StartOptions { state: options.state.clone(), all_states: options.all_states };
        let built = self.build(&reads, start, sources, budget)?;
        let model = &*built.model;
        options.check_outputs(sources)?;
        let objective = match &goal {
            Some(goal) => {
                let violations = terms.of_violations(!model.norms().is_empty())?;
                Objective::Temporal { goal: goal.monitor(&built.atoms.instances, sources)?.into(), violations }
            }
            None => {
                options.refuse_others(Subject::of_rewards(model))?;
                Objective::Reward(terms.accumulation(model)?)
            }
        };
        if let (solve::Model::PartiallyObservable(_), Some(accumulation)) = (model, objective.rewards()) {
            options
                .policy_paths()
                .try_for_each(|path| pomdp::files::check_format(path, accumulation, options.enforce))?;
        }
        Ok((built, objective, goal))
    }
}

impl SolveOptions {
    /// Refuses `--best-case` without a start, and gives the number of the state of `--explain`.
    fn check_questions(
        &self,
        model: &solve::Model,
        objective: &Objective,
        sources: &mut Sources,
        budget: &Budget,
    ) -> Result<Option<usize>> {
        let solve::Model::Observable(model) = model else { return Ok(None) };
        if self.best_case && model.scope.start.is_none() {
            return Err(Error::new("--best-case gives a value at the start, and this process has no start")
                .help("give one with --state; `evaluate` gives the best case of every state"));
        }
        let Some((text, accumulation)) = self.explain.as_ref().zip(objective.rewards()) else { return Ok(None) };
        let state = assignment(&model.step.states, sources, "--explain", text)?;
        locate(&*model.states(self.method, accumulation, budget)?, &state).map(Some)
    }
}

impl Solution {
    fn add_further_answers(
        &mut self,
        optimum: &Optimum,
        best_case: bool,
        explain: Option<usize>,
        budget: &Budget,
    ) -> Result<()> {
        if best_case {
            self.best_case = optimum.value_under(Nature::Best, self.error, budget)?;
        }
        if let (Some(state), Optimum::Table(optimum)) = (explain, optimum) {
            self.explanation = Some(optimum.explain(state, budget)?);
        }
        optimum.measure_norms(&mut self.norms, self.error, budget)
    }
}
