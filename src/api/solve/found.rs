//! The policy that a solution keeps for later calls.

use std::fmt;
use std::sync::Arc;

use super::SolveOptions;
use crate::api::{Model, Program};
use crate::base::error::{Error, Result};
use crate::plan::problem::Keep;
use crate::solve::Optimum;

/// The whole policy of a [`Solution`](super::Solution), for [`Program::evaluate_solution`] and [`Program::simulate_solution`].
#[derive(Clone, Default)]
pub struct FoundPolicy(Found);

#[derive(Clone, Default)]
enum Found {
    #[default]
    Nothing,
    Kept(Arc<Optimum>),
    /// A summary, or the first step of a horizon, saves the work on the rest of the policy. Solving is repeatable, so
    /// that work is done if the policy is asked for.
    Postponed(Box<(Program, SolveOptions)>),
}

impl FoundPolicy {
    pub(super) fn new(optimum: &Arc<Optimum>, keep: Keep, program: &Program, options: &SolveOptions) -> FoundPolicy {
        let is_whole = match &**optimum {
            Optimum::Table(table) if table.accumulation.horizon().is_some() => keep >= Keep::Policy,
            Optimum::Controller(_) => true,
            _ => keep != Keep::Nothing,
        };
        FoundPolicy(match is_whole {
            true => Found::Kept(optimum.clone()),
            false if optimum.stopped().is_some() && optimum.error() > options.epsilon => Found::Nothing,
            false => Found::Postponed(Box::new((program.clone(), options.clone()))),
        })
    }

    /// The policy as the text of its file.
    pub(in crate::api) fn json(&self) -> Result<String> {
        match &self.0 {
            Found::Kept(optimum) => {
                let mut text = Vec::new();
                optimum.write_json(&mut text).expect("writing to memory cannot fail");
                Ok(String::from_utf8(text).expect("JSON is UTF-8"))
            }
            Found::Postponed(question) => {
                let (program, options) = &**question;
                let options = SolveOptions { summary: true, ..options.clone() };
                Model::unbuilt(program).solve_keeping(&options, Keep::Policy)?.found.json()
            }
            Found::Nothing => Err(Error::usage("this solution stopped early, and kept only part of its policy")
                .help("`policy_out` makes `solve` keep all of it")),
        }
    }
}

impl fmt::Debug for FoundPolicy {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("FoundPolicy")
    }
}
