//! SCAFFOLD

pub mod forward;

use crate::base::{budget::Budget, error::{Error, Result}};
use crate::ground::{fragment::{Fragment, Tabulation}, program::GroundProgram, question::{Answer, Inconsistency, Question}};

pub fn answer(_: &GroundProgram, _: &Question, _exact: bool, _: &Budget) -> Result<Answer> { Err(Error::limit("SCAFFOLD")) }
pub fn inconsistency(_: &GroundProgram, _exact: bool, _: &Budget) -> Result<Option<Inconsistency>> { Err(Error::limit("SCAFFOLD")) }
pub fn tabulate(_: Fragment, _: &Budget) -> Result<Tabulation> { Err(Error::limit("SCAFFOLD")) }
