//! SCAFFOLD

use super::request::{Grounding, Request};
use crate::base::budget::Budget;
use crate::base::error::{Error, Result};
use crate::base::source::{SourceId, Sources};

/// Grounds the files as one clingo-style program.
pub fn ground(_: &mut Sources, _: &[SourceId], _: &Request, _: &Budget) -> Result<Grounding> {
    Err(Error::new("clingo style is not read yet"))
}
