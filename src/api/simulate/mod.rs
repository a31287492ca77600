//! `credal simulate`.

mod options;
mod simulation;

pub use options::{SimulateOptions, Temper};
pub use simulation::*;

use super::Program;
use crate::base::error::Result;

impl Program {
    /// Runs a policy many times.
    pub fn simulate(&self, _: &SimulateOptions) -> Result<Simulation> {
        todo!()
    }
}
