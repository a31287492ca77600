//! What a limit leaves of a result.

use crate::base::error::{Error, ErrorKind, Result};
use crate::plan::problem::ValueFunction;
pub(in crate::api) use crate::solve::norms::declared;

pub(in crate::api) fn within(found: ValueFunction, error: f64) -> Result<ValueFunction> {
    found.within(error)
}

/// Keeps a limit that cut a result short as its shortfall, since what came before it still stands.
pub(in crate::api) fn up_to_limit(result: Result<()>, stopped: &mut Option<Error>) -> Result<()> {
    match result {
        Err(limit) if limit.kind() == ErrorKind::Limit => {
            stopped.get_or_insert(limit);
            Ok(())
        }
        result => result,
    }
}
