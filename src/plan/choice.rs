//! The choice between sparse rows and the factored backup, and the refusal of what fits neither.

use super::Method;
use super::backup::Dynamics;
use super::explored::Terms;
use super::factored::{Estimate, Factored};
use super::row_size::RowSize;
use crate::base::budget::Budget;
use crate::base::error::{Error, Result};
use crate::model::{Scope, Step};

/// The factored operations that one outcome of a row costs as much as.
const OUTCOME_COST: f64 = 10.0;
/// With this few outcomes in all, rows are built before the factored backup has been planned.
const FEW: f64 = 4000.0;
/// With this few outcomes for a state, values travel slowly, and sweeps of a policy in place win.
const LOCAL: f64 = 48.0;
/// Up to this many outcomes, a total reward takes rows, since only they show where the agent can idle.
const EPISODIC: f64 = 3e7;

/// The factored backup if it is to be used, and nothing for sparse rows.
pub fn choose<'a>(
    step: &'a Step,
    scope: &Scope,
    method: Method,
    terms: Terms,
    budget: &Budget,
) -> Result<Option<Factored<'a>>> {
    let size = Size::new(step, scope)?;
    let (states, free) = (step.states.size(), budget.free_memory() as f64);
    budget.statistic("estimated outcomes of a row", format!("{:.0}", size.row.branches));
    let suits_rows = |states: f64, operations: f64| {
        let outcomes = states * size.actions * size.row.branches;
        let local = size.actions * size.row.branches <= LOCAL || (terms.is_episodic() && outcomes <= EPISODIC);
        method == Method::Auto
            && size.bytes(states, size.row.branches) < free
            && (local || outcomes <= FEW.max(operations / OUTCOME_COST))
    };
    if method == Method::Sparse || suits_rows(states, 0.0) {
        return size.admit_rows(scope, None, budget).map(|()| None);
    }
    let obstacle =
        match if step.is_tabulated() { Estimate::new(step) } else { Err("the step's tables would be too large") } {
            Err(reason) => reason.to_owned(),
            Ok(estimate) if estimate.bytes > free.max(1e6) => format!("it would need {:.0} MB", estimate.bytes / 1e6),
            Ok(estimate) => {
                let operations = estimate.operations;
                budget.statistic("estimated operations of a factored sweep", format!("{operations:.0}"));
                if suits_rows(states, operations) {
                    return Ok(None);
                }
                match estimate.prepare(scope, budget)? {
                    Some(factored) => {
                        return Ok((!suits_rows(factored.states() as f64, operations)).then_some(factored));
                    }
                    None => "some step has to be conditioned on having a stable model".to_owned(),
                }
            }
        };
    let obstacle = format!("the factored backup cannot be used: {obstacle}");
    if method == Method::Factored {
        return Err(Error::limit(obstacle).help("--method auto takes sparse rows then"));
    }
    size.admit_rows(scope, Some(obstacle), budget).map(|()| None)
}

/// Refuses at once the sparse rows that cannot fit.
pub fn admit_rows(step: &Step, scope: &Scope, budget: &Budget) -> Result<()> {
    Size::new(step, scope)?.admit_rows(scope, None, budget)
}

struct Size<'a> {
    step: &'a Step,
    row: RowSize,
    actions: f64,
}

impl<'a> Size<'a> {
    fn new(step: &'a Step, scope: &Scope) -> Result<Size<'a>> {
        Ok(Size { step, row: RowSize::measure(step, scope), actions: step.actions.count()? as f64 })
    }

    fn bytes(&self, states: f64, outcomes: f64) -> f64 {
        states * (64.0 + self.actions * (20.0 + 4.0 * outcomes))
    }

    /// Refuses rows that cannot fit even if one action is available in each state, or all where none can be ruled out.
    fn admit_rows(&self, scope: &Scope, obstacle: Option<String>, budget: &Budget) -> Result<()> {
        let Size { step, row: RowSize { successors, .. }, .. } = *self;
        let limited = !step.is_tabulated() || step.nodes.iter().chain(&step.followers).any(|node| node.can_fail());
        let fluents = step.states.domains().enumerate().filter(|&(axis, _)| !step.states.is_memory(axis));
        let states = if scope.all { fluents.map(|(_, domain)| domain as f64).product() } else { successors };
        let least = Size { step, row: self.row, actions: if limited { 1.0 } else { self.actions } };
        let what = || {
            let (bound, actions) = (if scope.all { "" } else { "at least " }, count(self.actions));
            format!(
                "{bound}{} states, with {actions} actions and about {} outcomes for each,",
                count(states),
                count(successors)
            )
        };
        budget.reserve(least.bytes(states, successors), what).map_err(|refusal| {
            let refusal = obstacle.into_iter().fold(refusal, Error::note);
            let refusal = refusal.help("each Boolean fluent doubles the states; fluents that exclude each other can be one `multivalued` fluent");
            let start = if scope.all { "`initially` or --state, without --all-states, solves only what the start leads to; " } else { "" };
            refusal.help(format!("{start}`learn` and `simulate --nature random` list no states"))
        })
    }
}

fn count(number: f64) -> String {
    if number < 1e9 { format!("{number:.0}") } else { format!("{number:.2e}") }
}
