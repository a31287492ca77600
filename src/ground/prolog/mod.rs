//! SCAFFOLD

use super::request::{Grounding, Request};
use crate::base::budget::Budget;
use crate::base::error::{Error, Result};
use crate::base::source::{SourceId, Sources};

/// Grounds the program in `files`. The files that it consults are added to `sources`.
pub fn ground(_: &mut Sources, _files: &[SourceId], _: &Request, _: &Budget) -> Result<Grounding> {
    Err(Error::new("Prolog style is not available"))
}
