//! `credal solve`.

mod observed;
pub(super) mod options;
mod solution;
mod temporal;
pub(super) mod text;

pub use observed::*;
pub use options::{Criterion, Method, SolveOptions};
pub use solution::*;
pub use temporal::*;

use super::Program;
use crate::base::error::Result;

impl Program {
    /// Finds an optimal policy, and its value.
    pub fn solve(&self, options: &SolveOptions) -> Result<Solution> {
        options::checked_discount(options.discount)?;
        options::checked_epsilon(options.epsilon)?;
        self.run(|sources, budget| {
            if options.ltl.is_some() || options.hoa.is_some() {
                return self.solve_goal(options, sources, budget);
            }
            todo!()
        })
    }
}
