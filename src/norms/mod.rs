//! SCAFFOLD

use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::ground::program::GroundProgram;

/// Adds the rules and the memory fluent of each norm that `forbidden` or `obliged` declares.
pub fn add_monitors(_: &mut GroundProgram, _: &Budget) -> Result<()> {
    Ok(())
}
