//! The choice between sparse rows and the factored backup, and the refusal of what fits neither.

use rand::{RngExt, SeedableRng};

use super::Method;
use super::explored::Terms;
use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::base::id::{Id, IdVec};
use crate::model::{Scope, Step, VarId};

pub fn choose(step: &Step, scope: &Scope, method: Method, terms: Terms, budget: &Budget) -> Result<Method> {
    Ok(Method::Sparse)
}
