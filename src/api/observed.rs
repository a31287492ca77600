//! From a program or a `.pomdp` file to its partially observable process, for the commands that take one.

use std::sync::Arc;

use super::solve::options::{checked_discount, checked_terms};
use super::{Move, NormReport, Program, process};
use crate::base::budget::Budget;
use crate::base::error::{Error, Result, nearest};
use crate::base::source::{Sources, Span};
use crate::model::Step;
use crate::pomdp::cassandra;
use crate::pomdp::explore::{Explored, explore};
use crate::pomdp::follow::Compliance;
use crate::pomdp::knowledge::{Known, remove_transitions};
use crate::pomdp::model::{ActionId, Objective, Pomdp, StateId};
use crate::syntax::formula;

pub(super) struct Observed {
    pub pomdp: Pomdp,
    /// The knowledge that is not yet applied to `pomdp`.
    pub knowledge: Vec<Known>,
    /// Every observation atom, including those that never hold.
    pub observables: Vec<Arc<str>>,
    /// The discount of a `.pomdp` file.
    pub discount: Option<f64>,
    /// Whether a `.pomdp` file gave costs, which are rewards with the other sign here.
    pub costs: bool,
    /// The mass that `--inconsistent normalize` conditioned away, if any.
    pub inconsistent: Option<[f64; 2]>,
}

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
    ) -> Result<Observed> {
        let file = cassandra::find(&self.sources)?.map(|id| cassandra::read(&self.sources, id, budget)).transpose()?;
        let mut pomdp = file.as_ref().map(|file| file.pomdp(budget)).transpose()?.unwrap_or_default();
        let (discount, costs) = file.map_or((None, false), |file| (file.discount, file.costs));
        let Some(step) = step else {
            if let Some(text) = state {
                let span = formula::option(sources, "--state", text);
                let names: Vec<_> = pomdp.states.iter().map(|state| state.atoms[0].clone()).collect();
                pomdp.start = vec![(StateId(position(&names, sources, span, "state")? as u32), 1.0)];
            }
            let observables = pomdp.observations.concat();
            return Ok(Observed { pomdp, knowledge: Vec::new(), observables, discount, costs, inconsistent: None });
        };
        let observables: Vec<_> =
            step.program.process.observations.iter().map(|&atom| step.program.show(atom).into()).collect();
        if observables.is_empty() {
            return Err(Error::new(
                "this needs a partially observable process, and the program declares no `observation`",
            )
            .help("`observation(o).` lets the agent see, after each step, whether `o` held, and nothing else"));
        }
        let Explored { pomdp, knowledge, inconsistent } =
            explore(&step, process::start(&step, sources, state, budget)?, &pomdp, budget)?;
        Ok(Observed {
            pomdp,
            knowledge,
            observables,
            discount,
            costs,
            inconsistent: (inconsistent[1] > 0.0).then_some(inconsistent),
        })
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

impl Observed {
    /// Removes the transitions that contradict the knowledge.
    pub fn informed(self) -> Result<Observed> {
        Ok(Observed { pomdp: remove_transitions(self.pomdp, &self.knowledge)?, knowledge: Vec::new(), ..self })
    }

    pub fn objective(&self, discount: Option<f64>, horizon: Option<usize>, epsilon: f64) -> Result<Objective> {
        let discount = checked_terms(discount.or(self.discount), horizon, epsilon)?.discount();
        if discount == 1.0 && horizon.is_none() && !self.pomdp.states.iter().any(|state| state.terminal) {
            return Err(Error::new("a discount of 1 needs a horizon or terminal states")
                .help("give --horizon, or a --discount below 1"));
        }
        Ok(Objective { discount, horizon })
    }

    /// The number of states that the start leads to.
    pub fn states(&self) -> usize {
        self.pomdp.reachable().into_iter().filter(|&reached| reached).count()
    }

    pub fn name(&self, (state, action): (StateId, ActionId)) -> Move {
        let state = &self.pomdp.states[state];
        Move { state: state.atoms.clone(), memory: state.memory.clone(), action: self.pomdp.actions[action].clone() }
    }

    /// Each norm, with how a policy fares with it if that was measured.
    pub fn norms(&self, measured: &[Compliance]) -> Vec<NormReport> {
        let reports = self.pomdp.norms.iter().enumerate().map(|(position, norm)| {
            let (hard, measured) = (norm.sanction.is_none(), measured.get(position));
            let run = measured.filter(|_| hard).map_or(&[][..], |measured| &measured.run);
            NormReport {
                name: norm.name.clone(),
                hard,
                sanction: norm.sanction,
                priority: hard.then_some(norm.priority),
                violations: measured.map(|measured| measured.violations),
                kept: measured.and_then(|measured| measured.kept),
                cost: None,
                risk: None,
                risk_bounds: None,
                run: run.iter().map(|&step| self.name(step)).collect(),
            }
        });
        reports.collect()
    }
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
