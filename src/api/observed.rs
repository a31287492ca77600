//! From a program or a `.pomdp` file to its partially observable process, for the commands that take one.

use std::sync::Arc;

use super::objective::checked_discount;
use super::{Program, process};
use crate::base::budget::Budget;
use crate::base::error::{Error, Result, nearest};
use crate::base::id::Id;
use crate::base::source::{Sources, Span};
use crate::ground::request::Request;
use crate::model::{StateId, Step};
use crate::pomdp::cassandra;
use crate::pomdp::load::LoadedPomdp;
use crate::syntax::formula;

impl Program {
    /// The step of the program, unless that is a `.pomdp` file alone, which needs no grounding.
    pub(super) fn step_unless_pomdp(&self, sources: &mut Sources, budget: &Budget) -> Result<Option<Arc<Step>>> {
        let is_as_written = self.constants.is_empty() && self.settings.widening()?.is_none();
        let alone = self.sources.len() == 1 && is_as_written && cassandra::find(&self.sources)?.is_some();
        if alone {
            return Ok(None);
        }
        let grounding = self.ground_process(sources, Request::default(), budget)?;
        self.planning_step(grounding.program, &[], budget).map(Some)
    }

    /// The process from its start, or from `state`. `step` is what [`Program::step_unless_pomdp`] gave.
    pub(super) fn observed(
        &self,
        step: Option<Arc<Step>>,
        state: Option<&str>,
        sources: &mut Sources,
        budget: &Budget,
    ) -> Result<LoadedPomdp> {
        let file = cassandra::find(&self.sources)?.map(|id| cassandra::read(&self.sources, id, budget)).transpose()?;
        let Some(step) = step else {
            let file = file.expect("a program without a step is a .pomdp file");
            let start = state.map(|text| {
                let span = formula::option(sources, "--state", text);
                let names: Vec<_> = file.names().states.iter().map(|state| state.atoms[0].clone()).collect();
                position(&names, sources, span, "state").map(StateId::new)
            });
            return LoadedPomdp::of_file(&file, start.transpose()?, budget);
        };
        if sees_state(&step) {
            return Err(Error::new(
                "this needs a partially observable process, and the program declares no `observation`",
            )
            .help("`observation(o).` lets the agent see, after each step, whether `o` held, and nothing else"));
        }
        LoadedPomdp::of_step(&step, process::start(&step, sources, state, budget)?, file.as_ref(), budget)
    }

    /// The process as the text of a `.pomdp` file.
    pub(super) fn export_pomdp(
        &self,
        sources: &mut Sources,
        budget: &Budget,
        state: Option<&str>,
        discount: Option<f64>,
    ) -> Result<String> {
        let step = self.step_unless_pomdp(sources, budget)?;
        let observed = self.observed(step, state, sources, budget)?.informed()?;
        cassandra::write(&observed.pomdp, checked_discount(discount.or(observed.discount))?)
    }
}

/// Whether the agent sees the state.
pub(super) fn sees_state(step: &Step) -> bool {
    step.program.process.observations.is_empty()
}

/// Which of some atoms an option names. The names of a `.pomdp` file need no quotes, `state(...)` or `observed(...)`.
pub(super) fn position(names: &[Arc<str>], sources: &Sources, span: Span, kind: &str) -> Result<usize> {
    let loose =
        |text: &str| text.chars().filter(|&letter| !letter.is_whitespace() && letter != '\'').collect::<String>();
    let text = sources.text(span).trim();
    let spellings = [loose(text), format!("state({})", loose(text)), format!("observed({})", loose(text))];
    let found = || spellings.iter().find_map(|spelling| names.iter().position(|name| loose(name) == *spelling));
    names.iter().position(|name| **name == *text).or_else(found).ok_or_else(|| {
        let error = Error::new(format!("`{text}` is not a declared {kind}")).at(span);
        match spellings.iter().find_map(|spelling| nearest(spelling, names)) {
            Some(near) => error.help(format!("did you mean `{near}`?")),
            None => error,
        }
    })
}
