//! What a solver that builds no rows needs to know of every state.

use super::rows::Scope;
use super::step::Step;
use crate::base::budget::Budget;
use crate::base::error::Result;

/// Sets of states, each with one flag for every dense index.
pub struct Survey {
    /// The states in scope.
    pub solved: Vec<bool>,
    /// Nothing if no state is terminal.
    pub terminal: Option<Vec<bool>>,
    /// Whether some step from a solved state loses mass under `--inconsistent normalize`.
    /// If not, the nodes' masses are right as they stand wherever an action is available.
    pub normalizes: bool,
}

impl Survey {
    /// Finds the states in scope on diagrams, and fails where [`super::Rows::new`] would, with the same kind of error.
    pub fn new(step: &Step, scope: &Scope, budget: &Budget) -> Result<Survey> {
        todo!()
    }

    /// Whether every action is available in every solved state that is not terminal.
    pub fn is_unrestricted(&self) -> bool {
        todo!()
    }

    /// The states in which a joint action is available.
    pub fn available(&self, action: &[u32]) -> Vec<bool> {
        todo!()
    }
}
