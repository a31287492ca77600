//! `simulate` for a policy whose memory is an automaton.

use super::runs::Runs;
use super::{SimulateOptions, Simulation, Temper};
use crate::api::Program;
use crate::api::evaluate::source::PolicySource;
use crate::api::evaluate::temporal::Remembering;
use crate::api::process::start;
use crate::api::solve::options::{checked_terms, refuse_others};
use crate::base::budget::Budget;
use crate::base::error::{Error, Result};
use crate::base::source::Sources;
use crate::model::Sample;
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
        let terms = checked_terms(options.discount, options.horizon, options.epsilon)?.check(step)?;
        let start = &start(step, sources, options.state.as_deref(), budget)?;
        if options.nature != Temper::Random && !(step.kind().is_precise() && start.row().shape.kind().is_precise()) {
            return Err(Error::usage("a simulation measures reward, and this policy was made for a temporal goal")
                .help(
                    "--nature random runs it; `evaluate` gives its probability under the worst and the kindest nature",
                ));
        }
        let (watch, (controller, states)) =
            (Watch::new(&memory, letters, atoms), stored.controller(step, &file, budget)?);
        let agent = |state: &[u32], _, last: Option<&Sample>, stage: &mut u32| {
            let known = states.find(state);
            if let Some(sample) = last {
                *stage = controller.remember(&watch.offers(Stage(*stage), |atom| sample.holds(step, atom)), known)?.0;
            }
            let action = known.and_then(|known| controller.actions.get(&(known, Stage(*stage))));
            action.copied().ok_or_else(|| no_action(step, state, Stage(*stage)))
        };
        Runs { step, start, agent: &agent, guide: None, terms, budget }.simulate(options)
    }
}
