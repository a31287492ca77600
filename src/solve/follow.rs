//! The chain of a given policy in a fully observed process.

use std::sync::Arc;

use itertools::Itertools;

use crate::base::budget::Budget;
use crate::base::error::{ErrorKind, Result};
use crate::model::{Scope, Step};
use crate::plan::Method;
use crate::plan::objective::Accumulation;
use crate::plan::state_space::StateSpace;
use crate::policy::Policy;
use crate::policy::chain::InducedChain;

/// Covers the states in scope. If the policy does not or they are too many, and `narrow` allows it, it covers those
/// that the policy reaches from the start.
pub fn follow(
    step: &Arc<Step>,
    policy: &dyn Policy,
    scope: &Scope,
    narrow: bool,
    method: Method,
    accumulation: Accumulation,
    budget: &Budget,
) -> Result<InducedChain> {
    accumulation.require_finite(step.program.process.terminal.is_some())?;
    let cover = |space| InducedChain::memoryless(Arc::new(space), policy, accumulation.horizon(), budget);
    let gap = match StateSpace::new(step, scope, method, accumulation, budget).map(cover) {
        Ok(Ok(chain)) => return Ok(chain),
        Err(fault) if fault.kind() != ErrorKind::Limit || method == Method::Factored => return Err(fault),
        Ok(Err(gap)) | Err(gap) => gap,
    };
    if !narrow || scope.start.is_none() {
        return Err(gap);
    }
    let taken = |state: &[u32]| {
        let stages = 1..=policy.stages().min(accumulation.horizon().unwrap_or(1));
        let decided: Vec<_> = stages.map(|left| policy.decide(state, &policy.initial_memory(), left)).try_collect()?;
        Ok(decided.into_iter().flatten().map(|(action, _)| action).sorted().dedup().collect())
    };
    let reached =
        StateSpace::sparse(step, &Scope { all: false, ..scope.clone() }, &[], Some(&taken), budget).and_then(cover);
    reached.map_err(|error| if error.kind() == ErrorKind::Limit { gap } else { error })
}
