//! `credal evaluate`.

mod evaluation;
mod observed;
mod options;
mod rewards;
pub(super) mod source;
pub(super) mod temporal;

pub use evaluation::*;
pub use options::EvaluateOptions;

use self::source::PolicySource;
use super::Program;
use super::solve::options::checked_terms;
use crate::base::error::{Error, Result};
use crate::policy::file::Kind;

impl Program {
    /// Gives the value of a policy under the worst and the kindest nature.
    ///
    /// ```
    /// use credal::{EvaluateOptions, Program};
    ///
    /// let options = EvaluateOptions { policy: Some("programs/policies/cautious.pl".into()), ..Default::default() };
    /// let evaluation = Program::from_files(&["programs/machine.pl"], None)?.evaluate(&options)?;
    /// assert!(evaluation.lower < evaluation.upper);
    /// # Ok::<(), credal::Error>(())
    /// ```
    pub fn evaluate(&self, options: &EvaluateOptions) -> Result<Evaluation> {
        checked_terms(options.discount, options.horizon, options.epsilon)?;
        let path = options.policy.as_ref().ok_or_else(|| Error::usage("evaluate needs --policy"))?;
        self.run(|sources, budget| {
            let policy = PolicySource::read(path, sources)?;
            if options.ltl.is_some() || options.hoa.is_some() || policy.kind() == Kind::Automaton {
                return self.evaluate_goal(&policy, options, sources, budget);
            }
            if policy.reads_observations(sources) {
                let step = self.step_unless_pomdp(sources, budget)?;
                let observed = self.observed(step, options.state.as_deref(), sources, budget)?;
                return observed::evaluate(observed, &policy, options, sources, budget);
            }
            let (step, atoms) = policy.step(self, sources, budget)?;
            rewards::evaluate(&step, &policy.given(&step, &atoms, sources, budget)?, options, sources, budget)
        })
    }
}
