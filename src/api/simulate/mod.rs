//! `credal simulate`.

mod environment;
mod observed;
mod options;
mod rewards;
mod simulation;
mod temporal;

pub use environment::Environment;
pub use options::{SimulateOptions, Temper};
pub use simulation::*;

use super::Program;
use super::evaluate::source::PolicySource;
use super::observed::sees_state;
use super::solve::options::checked_terms;
use crate::base::error::{Error, Result};
use crate::policy::file::Kind;

impl Program {
    /// Runs a policy many times.
    ///
    /// ```
    /// use credal::{Program, SimulateOptions, Syntax};
    ///
    /// let program = Program::from_text("action(bet). [0.3,0.8]::win. utility(win, 1).", Syntax::Prolog);
    /// let simulation = program.simulate(&SimulateOptions::default())?;
    /// assert!((simulation.reward.mean - 3.0).abs() < 0.2);
    /// # Ok::<(), credal::Error>(())
    /// ```
    pub fn simulate(&self, options: &SimulateOptions) -> Result<Simulation> {
        checked_terms(options.discount, options.horizon, options.epsilon)?;
        if options.trials == 0 || options.traces > options.trials {
            return Err(Error::usage("--trials takes at least 1 run, and no fewer than --traces shows"));
        }
        self.run(|sources, budget| {
            let policy = options.policy.as_ref().map(|path| PolicySource::read(path, sources)).transpose()?;
            if let Some(policy) = policy.as_ref().filter(|policy| policy.kind() == Kind::Automaton) {
                return self.simulate_goal(policy, options, sources, budget);
            }
            let (step, atoms) = match &policy {
                Some(policy) if !policy.reads_observations(sources) => policy.step(self, sources, budget)?,
                _ => match self.step_unless_pomdp(sources, budget)? {
                    Some(step) if policy.is_none() && sees_state(&step) => (step, Vec::new()),
                    step => {
                        let observed = self.observed(step, options.state.as_deref(), sources, budget)?;
                        return observed::simulate(observed, policy.as_ref(), options, sources, budget);
                    }
                },
            };
            let given = policy.map(|policy| policy.given(&step, &atoms, sources, budget)).transpose()?;
            rewards::simulate(&step, given.as_ref(), options, sources, budget)
        })
    }
}
