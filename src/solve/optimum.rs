//! What solving gives: a policy, bounds on its value, and the further questions that it can answer.

use std::io::{self, Write};
use std::path::Path;
use std::sync::Arc;

use super::Objective;
use super::chain::probability;
use super::goal::{self, GoalOptimum};
use super::norms::{self, NormReport};
use super::rewards::RewardOptimum;
use crate::base::budget::Budget;
use crate::base::enclosure::Estimate;
use crate::base::error::{Error, Result};
use crate::base::output::write_file;
use crate::plan::backup::Nature;
use crate::plan::objective::Accumulation;
use crate::plan::state_space::StateSpace;
use crate::policy::table::{Decision, has_extension};
use crate::pomdp::evaluation::PolicyValue;
use crate::pomdp::load::LoadedPomdp;
use crate::pomdp::{self, PomdpSolution};
use crate::temporal;

/// An optimal policy, by the kind of its memory.
pub enum Optimum {
    /// It has none, but may count the steps left.
    Table(Box<RewardOptimum>),
    /// An automaton reads the run.
    Automaton(GoalOptimum),
    /// A finite-state controller reads the observations.
    Controller(ControllerOptimum),
}

pub struct ControllerOptimum {
    pub model: Arc<LoadedPomdp>,
    pub accumulation: Accumulation,
    pub solution: PomdpSolution,
    /// How the controller fares with the norms, if that was measured.
    pub value: Option<PolicyValue>,
}

impl Optimum {
    /// The value at the start, if there is a start.
    pub fn at_start(&self) -> Option<Estimate> {
        match self {
            Optimum::Table(optimum) => optimum.at_start(),
            Optimum::Automaton(optimum) => optimum.solution.start.map(probability),
            Optimum::Controller(optimum) => {
                let bounds = optimum.solution.value;
                let is_exact = bounds.width() <= 2.0 * pomdp::EXACT;
                Some(Estimate { value: if is_exact { bounds.midpoint() } else { bounds.lower() }, bounds })
            }
        }
    }

    /// A bound on the error of every value.
    pub fn error(&self) -> f64 {
        match self {
            Optimum::Table(optimum) => optimum.values.error,
            Optimum::Automaton(optimum) => optimum.error(),
            Optimum::Controller(optimum) => optimum.solution.value.width(),
        }
    }

    /// Why the error is larger than was asked, if it is.
    pub fn stopped(&self) -> Option<&Error> {
        match self {
            Optimum::Table(optimum) => optimum.values.stopped.as_ref(),
            Optimum::Automaton(optimum) => optimum.solution.stopped.as_ref(),
            Optimum::Controller(optimum) => optimum.solution.stopped.as_ref(),
        }
    }

    /// The states that were solved, if the agent sees them.
    pub fn space(&self) -> Option<&StateSpace> {
        match self {
            Optimum::Table(optimum) => Some(&optimum.chain.space),
            Optimum::Automaton(optimum) => Some(&optimum.space),
            Optimum::Controller(_) => None,
        }
    }

    /// The action and value of each state, in the order of their names. A controller has none.
    pub fn decisions(&self) -> Vec<Decision> {
        match self {
            Optimum::Table(optimum) => optimum.decisions(),
            Optimum::Automaton(optimum) => goal::decisions(optimum.named_entries(), optimum.goal.state_count()),
            Optimum::Controller(_) => Vec::new(),
        }
    }

    /// The policy's value at the start under a nature. It is an error if a limit leaves it less accurate than `error`.
    pub fn value_under(&self, nature: Nature, error: f64, budget: &Budget) -> Result<Option<f64>> {
        let start = match self {
            _ if self.space().is_none_or(|space| space.kind().is_precise()) => self.at_start(),
            Optimum::Table(optimum) if nature != optimum.criterion.nature() => {
                let objective = Objective::Reward(optimum.accumulation);
                optimum.chain.values(&objective, nature, optimum.epsilon, budget)?.within(error)?.start
            }
            Optimum::Automaton(optimum) => {
                optimum
                    .chain(budget)?
                    .values(&optimum.objective(), nature, optimum.epsilon, budget)?
                    .within(error)?
                    .start
            }
            _ => self.at_start(),
        };
        Ok(start.map(|start| start.value))
    }

    /// Fills in how the policy fares with each norm, to within `error`. What a limit leaves out stays empty.
    pub fn measure_norms(&self, reports: &mut [NormReport], error: f64, budget: &Budget) -> Result<()> {
        match self {
            _ if reports.is_empty() => {}
            Optimum::Table(optimum) => {
                norms::measure(&optimum.chain, optimum.evaluator(budget), error, reports)?;
                for (norm, report) in reports.iter_mut().enumerate() {
                    report.cost = optimum.cost_of_obeying(norm, budget)?;
                }
            }
            Optimum::Automaton(optimum) => {
                let chain = optimum.chain(budget)?;
                norms::measure(
                    &chain,
                    chain.induced.evaluator(optimum.violations, optimum.epsilon, budget),
                    error,
                    reports,
                )?;
            }
            Optimum::Controller(ControllerOptimum { model, value, .. }) => {
                value.iter().for_each(|value| norms::copy(&model.pomdp, value, error, reports))
            }
        }
        Ok(())
    }

    /// Writes the policy in the format of the path's extension.
    pub fn write(&self, path: &Path) -> Result<()> {
        match self {
            Optimum::Table(optimum) if has_extension(path, "csv") => {
                write_file(path, |out| optimum.table().write_csv(out))
            }
            Optimum::Controller(it) => pomdp::files::write(path, &it.model.pomdp, &it.solution, it.accumulation),
            _ => write_file(path, |out| self.write_json(out)),
        }
    }

    /// Writes the policy in the one format that holds any.
    pub fn write_json(&self, out: &mut dyn Write) -> io::Result<()> {
        match self {
            Optimum::Table(optimum) => optimum.table().write_json(out),
            Optimum::Automaton(optimum) => temporal::file::write(out, &optimum.controller(), &optimum.named_entries()),
            Optimum::Controller(it) => {
                pomdp::files::write_json(out, &it.model.pomdp, &it.solution.controller, it.accumulation)
            }
        }
    }
}
