//! `credal simulate`.

mod environment;
mod options;
mod simulation;

pub use environment::Environment;
pub use options::{SimulateOptions, Temper};
pub use simulation::*;

use super::model::StartOptions;
use super::objective::AccumulationOptions;
use super::policy::{PolicyOrigin, PolicySource};
use super::{Model, Program, Solution};
use crate::base::error::{Error, Result};
use crate::policy::simulate::Trials;
use crate::solve;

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
        Model::unbuilt(self).simulate(options)
    }

    /// The same for the policy of a solution, in place of a file. It may come from another program with the same
    /// fluents and actions.
    pub fn simulate_solution(&self, solution: &Solution, options: &SimulateOptions) -> Result<Simulation> {
        Model::unbuilt(self).simulate_solution(solution, options)
    }
}

impl Model {
    /// As [`Program::simulate`].
    pub fn simulate(&self, options: &SimulateOptions) -> Result<Simulation> {
        self.simulate_policy(options.policy.as_deref().map(PolicyOrigin::File), options)
    }

    /// As [`Program::simulate_solution`].
    pub fn simulate_solution(&self, solution: &Solution, options: &SimulateOptions) -> Result<Simulation> {
        self.simulate_policy(Some(PolicyOrigin::of_solution(solution, &options.policy)?), options)
    }

    fn simulate_policy(&self, origin: Option<PolicyOrigin>, options: &SimulateOptions) -> Result<Simulation> {
        let asked = AccumulationOptions::checked(options.discount, options.horizon, options.epsilon)?;
        if options.trials == 0 || options.traces > options.trials {
            return Err(Error::usage("--trials takes at least 1 run, and no fewer than --traces shows"));
        }
        self.program.run(|sources, budget| {
            let source = origin.map(|origin| PolicySource::read(origin, sources, budget)).transpose()?;
            let reads = source.as_ref().map(PolicySource::reads).unwrap_or_default();
            let built =
                self.build(&reads, StartOptions { state: options.state.clone(), all_states: false }, sources, budget)?;
            let (policy, terms) =
                source.map(|source| source.resolve(&built, asked, sources, budget)).transpose()?.unzip();
            let SimulateOptions { trials: count, traces: traced, seed, epsilon, .. } = *options;
            let trials = Trials {
                count,
                traced,
                seed,
                accumulation: terms.unwrap_or(asked).accumulation(&built.model)?,
                epsilon,
            };
            let policy = policy.as_ref().map(|policy| policy.reading());
            let (runs, traces) = solve::simulate(&built.model, policy, options.nature.nature(), trials, budget)?;
            Ok(Simulation::new(&built.model, runs, traces, trials.accumulation.discount(), options.nature))
        })
    }
}
