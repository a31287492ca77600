//! `simulate` for a policy whose memory is an automaton.

use super::{SimulateOptions, Simulation, Temper};
use crate::api::Program;
use crate::api::evaluate::source::PolicySource;
use crate::api::evaluate::temporal::Remembering;
use crate::api::process::start;
use crate::api::solve::options::{checked_terms, refuse_others};
use crate::base::budget::Budget;
use crate::base::error::{Error, Result};
use crate::base::source::Sources;
use crate::model::{ActionId, StateTable, Step};
use crate::policy::{Distribution, Memory, Policy, surely};
use crate::temporal::automata::{Letters, Stage};
use crate::temporal::controller::no_action;
use crate::temporal::watch::Watch;

const APPLY: &[&str] = &["policy", "trials", "horizon", "discount", "epsilon", "nature", "seed", "state", "traces"];

impl Program {
    pub(super) fn simulate_goal(
        &self,
        policy: &PolicySource,
        options: &SimulateOptions,
        sources: &mut Sources,
        budget: &Budget,
    ) -> Result<Simulation> {
        refuse_others(options, APPLY, "the policy of a temporal goal")?;
        let letters = &mut Letters::new(budget);
        let Remembering { stored, file, memory, given } =
            Remembering::read(policy, sources, letters)?.expect("the policy has an automaton");
        let (step, atoms) = &self.watching(&given.atoms, sources, budget)?;
        let terms = checked_terms(options.discount, options.horizon, options.epsilon)?
            .require_finite(step.program.process.terminal.is_some())?;
        let start = &start(step, sources, options.state.as_deref(), budget)?;
        if options.nature != Temper::Random && !(step.kind().is_precise() && start.row().shape.kind().is_precise()) {
            return Err(Error::usage("a simulation measures reward, and this policy was made for a temporal goal")
                .help(
                    "--nature random runs it; `evaluate` gives its probability under the worst and the kindest nature",
                ));
        }
        let (watch, (controller, states)) =
            (Watch::new(&memory, letters, atoms), stored.controller(step, &file, budget)?);
        super::rewards::runs(step, start, &Agent { step, watch, controller, states }, None, terms, options, budget)
    }
}

struct Agent<'a> {
    step: &'a Step,
    watch: Watch<'a>,
    controller: crate::temporal::controller::Controller,
    states: StateTable,
}

impl Policy for Agent<'_> {
    fn initial_memory(&self) -> Memory {
        Memory(0)
    }

    fn decide(&self, state: &[u32], memory: &Memory, _: usize) -> Result<Distribution> {
        let action = self.states.find(state).and_then(|known| self.controller.actions.get(&(known, Stage(memory.0))));
        action.copied().map(surely).ok_or_else(|| no_action(self.step, state, Stage(memory.0)))
    }

    fn update(
        &self,
        memory: &Memory,
        _: ActionId,
        label: &[crate::ground::program::AtomId],
        next: &[u32],
    ) -> Result<Memory> {
        let offers = self.watch.offers(Stage(memory.0), |atom| label.contains(&atom));
        Ok(Memory(self.controller.remember(&offers, self.states.find(next))?.0))
    }
}
