//! From a program or a `.pomdp` file to its partially observable process, for the commands that take one.

use std::sync::Arc;

use super::solve::options::{checked_discount, checked_terms};
use super::{Move, NormReport, Program, process};
use crate::base::budget::Budget;
use crate::base::error::{Error, Result, nearest};
use crate::base::id::Id;
use crate::base::source::{Sources, Span};
use crate::model::{ActionId, StateId, Step};
use crate::plan::objective::Accumulation;
use crate::pomdp::evaluation::PolicyValue;
use crate::pomdp::load::LoadedPomdp;
use crate::pomdp::{Pomdp, cassandra};
use crate::syntax::formula;

impl Program {
    /// The step of the program, unless that is a `.pomdp` file alone, which needs no grounding.
    pub(super) fn step_unless_pomdp(&self, sources: &mut Sources, budget: &Budget) -> Result<Option<Arc<Step>>> {
        let alone = self.sources.len() == 1 && self.constants.is_empty() && cassandra::find(&self.sources)?.is_some();
        (!alone).then(|| self.step(sources, budget)).transpose()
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

/// The accumulation that the options ask for. A `.pomdp` file's discount serves where they give none.
pub(super) fn accumulation(
    loaded: &LoadedPomdp,
    discount: Option<f64>,
    horizon: Option<usize>,
    epsilon: f64,
) -> Result<Accumulation> {
    loaded.pomdp.accumulation(checked_terms(discount.or(loaded.discount), horizon, epsilon)?.discount(), horizon)
}

pub(super) fn name_move(pomdp: &Pomdp, (state, action): (StateId, ActionId)) -> Move {
    let state = &pomdp.names.states[state];
    Move { state: state.atoms.clone(), memory: state.memory.clone(), action: pomdp.names.actions[action].clone() }
}

/// Each norm, with how a policy fares with it if that was measured. `error` is that of the whole result.
pub(super) fn norm_reports(pomdp: &Pomdp, value: Option<&PolicyValue>, error: f64) -> Vec<NormReport> {
    let reports = pomdp.names.norms.iter().enumerate().map(|(position, norm)| {
        let mut report = NormReport::new(norm.name.clone(), norm.sanction, norm.priority);
        if let Some(measured) = value.map(|value| &value.norms[position]) {
            (report.violations, report.kept) = (Some(measured.violations.midpoint()), measured.kept);
            report.set_risk(measured.risk, error);
            if report.hard {
                report.run = measured.run.iter().map(|&step| name_move(pomdp, step)).collect();
            }
        }
        report
    });
    reports.collect()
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
