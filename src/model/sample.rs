//! Drawing one step at random, with no rows.

use rand::RngExt;

use super::space::State;
use super::step::{Step, VarId};
use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::base::id::IdVec;
use crate::ground::program::AtomId;

/// What one stable model of a step comes to.
#[derive(Clone)]
pub struct Sample {
    pub next: State,
    pub reward: f64,
    pub values: IdVec<VarId, u32>,
}

impl Sample {
    /// Whether one of [`Step::watched`] holds.
    pub fn holds(&self, step: &Step, atom: AtomId) -> bool {
        let reading = &step.watched[&atom];
        reading.values[self.values[reading.variable] as usize]
    }
}

impl Step {
    /// Draws a total choice, and gives what its stable models come to, for nature to pick from. It gives
    /// nothing if the action is not available. `vertex` is nature's commitment: it is given a position in
    /// [`Step::intervals`] and the number of vertices that the polytope has here, and picks one.
    pub fn sample(
        &self,
        state: &[u32],
        action: &[u32],
        vertex: impl FnMut(usize, usize) -> usize,
        random: &mut impl RngExt,
        budget: &Budget,
    ) -> Result<Vec<Sample>> {
        todo!()
    }
}
