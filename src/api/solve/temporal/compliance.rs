//! Norms beside a temporal goal.

use crate::api::solve::options::checked_discount;
use crate::base::error::{Error, Result};
use crate::model::Step;

/// The discount that weighs violations. Nothing else about a temporal goal is discounted.
pub(in crate::api) fn norm_discount(step: &Step, asked: Option<f64>) -> Result<f64> {
    match asked {
        Some(_) if step.program.process.norms.is_empty() => {
            Err(Error::usage("--discount does not apply to a temporal goal")
                .note("it only weighs the violations of norms, and there are none"))
        }
        Some(1.0) => Err(Error::usage("with a temporal goal, --discount weighs violations, and must be below 1")),
        _ => checked_discount(asked),
    }
}
