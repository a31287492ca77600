//! `credal evaluate`.

mod evaluation;
mod options;

pub use evaluation::*;
pub use options::EvaluateOptions;

use super::model::StartOptions;
use super::objective::{AccumulationOptions, Subject};
use super::policy::{PolicyOrigin, PolicySource};
use super::{Model, Program, Solution};
use crate::base::error::{Error, Result};
use crate::solve::{self, EvaluationSettings, Objective};
use crate::temporal::Goal;

impl Program {
    /// Gives the value of a policy under the worst and the kindest nature.
    ///
    /// ```
    /// use credal::{EvaluateOptions, Program};
    ///
    /// let options = EvaluateOptions { policy: Some("programs/policies/cautious.pl".into()), ..Default::default() };
    /// let evaluation = Program::from_files(&["programs/machine.pl"], None)?.evaluate(&options)?;
    /// assert!(evaluation.lower < evaluation.upper);
    /// # Ok::<(), credal::Error>(())
    /// ```
    pub fn evaluate(&self, options: &EvaluateOptions) -> Result<Evaluation> {
        Model::unbuilt(self).evaluate(options)
    }

    /// The same for the policy of a solution, in place of a file. It may come from another program with the same
    /// fluents and actions.
    pub fn evaluate_solution(&self, solution: &Solution, options: &EvaluateOptions) -> Result<Evaluation> {
        Model::unbuilt(self).evaluate_solution(solution, options)
    }
}

impl Model {
    /// As [`Program::evaluate`].
    pub fn evaluate(&self, options: &EvaluateOptions) -> Result<Evaluation> {
        let path = options.policy.as_ref().ok_or_else(|| Error::usage("evaluate needs --policy"))?;
        self.evaluate_policy(PolicyOrigin::File(path), options)
    }

    /// As [`Program::evaluate_solution`].
    pub fn evaluate_solution(&self, solution: &Solution, options: &EvaluateOptions) -> Result<Evaluation> {
        self.evaluate_policy(PolicyOrigin::of_solution(solution, &options.policy)?, options)
    }

    fn evaluate_policy(&self, origin: PolicyOrigin, options: &EvaluateOptions) -> Result<Evaluation> {
        let asked = AccumulationOptions::checked(options.discount, options.horizon, options.epsilon)?;
        self.program.run(|sources, budget| {
            let source = PolicySource::read(origin, sources, budget)?;
            let other_goal = Goal::of_options(options.ltl.as_deref(), options.hoa.as_deref(), sources, budget)?;
            let goal = other_goal.as_ref().or(source.goal());
            let mut reads = source.reads();
            reads.atoms.extend(other_goal.iter().flat_map(|goal| &goal.atoms));
            let start = StartOptions { state: options.state.clone(), all_states: options.all_states };
            let built = self.build(&reads, start, sources, budget)?;
            options.refuse_others(if goal.is_some() { Subject::Goal } else { Subject::of_rewards(&built.model) })?;
            let (policy, terms) = source.resolve(&built, asked, sources, budget)?;
            let objective = match (goal, terms.horizon) {
                (None, _) => Objective::Reward(terms.accumulation(&built.model)?),
                (Some(goal), None) => Objective::Temporal {
                    violations: asked.of_violations(!built.model.norms().is_empty())?,
                    goal: goal
                        .monitor(&built.atoms.instances[built.atoms.instances.len() - goal.atoms.len()..], sources)?
                        .into(),
                },
                (Some(_), Some(steps)) => {
                    let message = format!(
                        "this policy was made for {steps} steps, and a temporal goal is about runs without end"
                    );
                    return Err(Error::new(message));
                }
            };
            let EvaluateOptions { epsilon, method, all_states, summary, .. } = *options;
            let settings = EvaluationSettings { epsilon, method, all_states, lists_states: !summary };
            let values = solve::evaluate(&built.model, policy.reading(), &objective, settings, budget)?;
            Ok(Evaluation::new(values, &objective, options))
        })
    }
}
