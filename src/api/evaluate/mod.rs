//! `credal evaluate`.

mod evaluation;
mod options;

pub use evaluation::*;
pub use options::EvaluateOptions;

use super::Program;
use crate::base::error::Result;

impl Program {
    /// Gives the value of a policy under the worst and the kindest nature.
    pub fn evaluate(&self, _: &EvaluateOptions) -> Result<Evaluation> {
        todo!()
    }
}
