//! `simulate` for a policy whose memory is an automaton.

use super::{SimulateOptions, Simulation, Temper};
use crate::api::Program;
use crate::api::evaluate::source::PolicySource;
use crate::api::evaluate::temporal::controller_file;
use crate::api::process::start;
use crate::api::solve::options::{checked_terms, refuse_others};
use crate::base::budget::Budget;
use crate::base::error::{Error, Result};
use crate::base::source::Sources;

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
        let file = controller_file(policy, sources, budget)?.expect("the policy has an automaton");
        let (step, atoms) = &self.watching(&file.goal.atoms, sources, budget)?;
        let terms = checked_terms(options.discount, options.horizon, options.epsilon)?
            .require_finite(step.program.process.terminal.is_some())?;
        let start = &start(step, sources, options.state.as_deref(), budget)?;
        if options.nature != Temper::Random && !(step.kind().is_precise() && start.row().shape.kind().is_precise()) {
            return Err(Error::usage("a simulation measures reward, and this policy was made for a temporal goal")
                .help(
                    "--nature random runs it; `evaluate` gives its probability under the worst and the kindest nature",
                ));
        }
        super::rewards::runs(step, start, &file.controller(step, atoms, sources, budget)?, None, terms, options, budget)
    }
}
