//! `solve --ltl` and `solve --hoa`. SCAFFOLD

use super::{Solution, SolveOptions};
use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::base::source::Sources;

/// The temporal goal of a solution. Its text is whole lines, printed after the criterion.
#[derive(Clone, Debug, serde::Serialize)]
pub struct GoalDetails {}

impl std::fmt::Display for GoalDetails {
    fn fmt(&self, _: &mut std::fmt::Formatter) -> std::fmt::Result {
        todo!()
    }
}

impl crate::Program {
    pub(super) fn solve_goal(&self, _: &SolveOptions, _: &mut Sources, _: &Budget) -> Result<Solution> {
        todo!()
    }
}
