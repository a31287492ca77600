//! `credal solve`.

pub(super) mod norms;
mod observed;
pub(super) mod options;
pub(super) mod report;
pub(super) mod rewards;
mod solution;
pub(super) mod temporal;
pub(super) mod text;

pub use observed::*;
pub use options::{Criterion, Method, SolveOptions};
pub use solution::*;
pub use temporal::*;

use super::Program;
use super::observed::sees_state;
use crate::base::error::Result;

impl Program {
    /// Finds an optimal policy, and its value.
    ///
    /// ```
    /// use credal::{Program, SolveOptions, Syntax};
    ///
    /// let text = "action(bet). action(pass). [0.3,0.8]::win :- bet. utility(win, 2). utility(pass, 1).";
    /// let solution = Program::from_text(text, Syntax::Prolog).solve(&SolveOptions::default())?;
    /// assert_eq!(&*solution.policy[0].action[0], "pass");
    /// assert!((solution.value.unwrap() - 10.0).abs() < 1e-6);
    /// # Ok::<(), credal::Error>(())
    /// ```
    pub fn solve(&self, options: &SolveOptions) -> Result<Solution> {
        options::checked_terms(options.discount, options.horizon, options.epsilon)?;
        options.check_outputs(&self.sources)?;
        self.run(|sources, budget| {
            if options.ltl.is_some() || options.hoa.is_some() {
                return self.solve_goal(options, sources, budget);
            }
            let step = self.step_unless_pomdp(sources, budget)?;
            options.check_outputs(sources)?;
            match step {
                Some(step) if sees_state(&step) => rewards::solve(&step, options, sources, budget),
                step => observed::solve(
                    self.observed(step, options.state.as_deref(), sources, budget)?,
                    options,
                    sources,
                    budget,
                ),
            }
        })
    }
}
