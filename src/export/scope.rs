//! The states and the actions that an export covers.

use std::sync::Arc;

use super::dot::MOST_OUTCOMES;
use crate::base::budget::Budget;
use crate::base::error::{Error, Result};
use crate::base::id::Id;
use crate::model::{Detail, NamedRows, RowId, RowSize, RowsBuilder, Scope, Step, braces};
use crate::plan::Method;
use crate::plan::objective::Accumulation;
use crate::plan::state_space::StateSpace;
use crate::policy::Policy;
use crate::policy::given::Given;
use crate::solve::rewards::allowed_actions;

/// The rows of a policy's actions, or without one, of all that the hard norms allow. Where a violation cannot be
/// avoided, those depend on the accumulation.
pub fn allowed_rows(
    step: &Arc<Step>,
    scope: &Scope,
    policy: Option<&Given>,
    accumulation: Accumulation,
    budget: &Budget,
) -> Result<NamedRows> {
    let (all, process) = (rows(step, scope, policy, Detail::default(), budget)?, &step.program.process);
    if policy.is_some() || process.norms.iter().all(|norm| norm.sanction.is_some()) {
        return Ok(all);
    }
    // The solver's rows tell outcomes apart by their violations, which an export has no use for.
    let accumulation = accumulation.require_finite(process.terminal.is_some())?;
    let space = StateSpace::new(step, scope, Method::Auto, accumulation, budget)?;
    let allowed = allowed_actions(&space, accumulation, budget)?.swap_remove(0);
    let mut kept = RowsBuilder::over(&all);
    for state in all.state_ids() {
        let solved = space.find(&all.states.get(state)).expect("both cover the states in scope");
        for id in all.range(state).map(RowId::new).filter(|&id| allowed.contains(solved, all.row(id).action.0)) {
            kept.copy_row(&all, id, all.row(id).next.iter().copied())?;
        }
        kept.end_state();
    }
    if let Some(start) = all.start() {
        kept.set_start(start.shape.clone(), start.next.to_vec());
    }
    Ok(NamedRows { states: all.states, rows: kept.finish() })
}

/// The rows with their rewards, violations and observations as they are, if they are few enough to draw.
pub fn drawn_rows(step: &Step, scope: &Scope, policy: Option<&Given>, budget: &Budget) -> Result<NamedRows> {
    if policy.is_some() || NamedRows::bounded(step, scope, MOST_OUTCOMES, budget)?.is_some() {
        let labelled = step.shown_atoms();
        let rows = rows(step, scope, policy, Detail { labelled: &labelled, exact_rewards: true }, budget)?;
        if rows.outcome_count() <= MOST_OUTCOMES {
            return Ok(rows);
        }
    }
    let error = Error::limit(format!("the graph would have more than the limit of {MOST_OUTCOMES} edges"));
    Err(smaller_part(step, scope, policy.is_some(), budget).into_iter().fold(error, Error::help))
}

/// A way to see a part of a process that is too large to draw, if one would be small enough.
fn smaller_part(step: &Step, scope: &Scope, has_policy: bool, budget: &Budget) -> Option<String> {
    if let Some(start) = scope.start.as_ref().filter(|_| scope.all) {
        let from_start = Scope { all: false, ..scope.clone() };
        if NamedRows::bounded(step, &from_start, MOST_OUTCOMES, budget).is_ok_and(|rows| rows.is_some()) {
            let state = braces(&step.states.names(&start.states.get(start.row().next[0])));
            return Some(format!("--state '{state}', without --all-states, draws only what that state leads to"));
        }
    }
    let row = RowSize::measure(step, scope).branches;
    let takes_policy = !has_policy && step.program.process.observations.is_empty() && step.actions.space.size() > 1.0;
    if takes_policy && step.states.size() * row <= MOST_OUTCOMES as f64 {
        return Some("--policy draws only the actions of a policy".to_owned());
    }
    (row <= MOST_OUTCOMES as f64).then(|| "`credal transitions` with --state and --action shows one step".to_owned())
}

fn rows(step: &Step, scope: &Scope, policy: Option<&Given>, detail: Detail, budget: &Budget) -> Result<NamedRows> {
    let Some(policy) = policy else { return NamedRows::new(step, scope, detail, budget) };
    if policy.stages() > 1 {
        return Err(Error::new("this policy acts on the number of steps left, so it gives no chain over the states")
            .help("export a policy that was solved without --horizon"));
    }
    NamedRows::restricted(step, scope, detail, &|state| Ok(vec![policy.require(state, 1)?]), budget)
}
