//! SCAFFOLD

use super::request::{Grounding, Request};
use crate::base::budget::Budget;
use crate::base::error::{Error, Result};
use crate::base::source::Sources;

/// Grounds the first `files` sources as one clingo-style program.
pub fn ground(_: &mut Sources, _: &Request, _: &Budget) -> Result<Grounding> {
    Err(Error::new("clingo style is not read yet"))
}
