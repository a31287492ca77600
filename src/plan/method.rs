//! The choice between sparse rows and the factored backup, and the refusal of what fits neither.
//!
//! Costs are counted in operations of one factored sweep, of which a whole solve takes a few dozen.

use std::sync::Arc;

use super::Method;
use super::backup::Mdp;
use super::factored::{Factored, FactoredCost};
use super::objective::Accumulation;
use crate::base::budget::Budget;
use crate::base::error::{Error, Result};
use crate::model::{RowSize, Scope, Step};

/// What a row costs for each outcome that it has, and for each node that it passes.
const OUTCOME_COST: f64 = 10.0;
const NODE_COST: f64 = 2.0;
/// What the factored backup costs for each context of the step, which it surveys on diagrams.
const CONTEXT_COST: f64 = 200.0;
/// With this few outcomes in all, rows are built before the factored backup has been planned.
const FEW: f64 = 4000.0;
/// With this few outcomes for a state, values can travel slowly, and sweeps of a policy in place then win.
const LOCAL: f64 = 48.0;
/// They do where a fluent has more values than this, or where the discount is higher than this.
const NARROW: usize = 16;
const HIGH_DISCOUNT: f64 = 0.95;
/// Up to this many outcomes, a total reward takes rows, since only they show the zero-reward end components.
const TOTAL_REWARD_OUTCOMES: f64 = 3e7;
/// Arrays over more states than this are made only after a look at how many of them are in scope.
const MANY_STATES: f64 = (1 << 21) as f64;

/// The factored backup if it is to be used, and nothing for sparse rows.
pub fn choose(
    step: &Arc<Step>,
    scope: &Scope,
    method: Method,
    accumulation: Accumulation,
    budget: &Budget,
) -> Result<Option<Factored>> {
    let size = Size::new(step, scope, budget)?;
    let (states, free) = (step.states.size(), budget.free_memory() as f64);
    budget.statistic("estimated outcomes of a row", format!("{:.0}", size.row.branches));
    let suits_rows = |states: f64, rival: f64| {
        let fits = bytes(states, size.actions, size.row.branches) < free;
        method == Method::Auto && fits && size.suits_rows(states, rival, accumulation)
    };
    if method == Method::Sparse || suits_rows(states, 0.0) {
        return size.admit_rows().map(|()| None);
    }
    let estimate = match FactoredCost::new(step) {
        Ok(estimate) => estimate,
        Err(obstacle) => return size.fall_back(method, obstacle),
    };
    budget.statistic("estimated operations of a factored sweep", format!("{:.0}", estimate.operations));
    let cost = estimate.operations + CONTEXT_COST * step.contexts() as f64;
    if let Err(refusal) =
        budget.reserve(estimate.bytes, || format!("the factored backup of {}", counted(states, "state")))
    {
        let takes_rows = method == Method::Auto && size.admit_rows().is_ok();
        return if takes_rows { Ok(None) } else { Err(size.advise(refusal.help("--memory raises it"))) };
    }
    let may_be_few = method == Method::Auto && !scope.all && states > MANY_STATES;
    let in_scope = || may_be_few.then(|| scope.count(step, budget)).flatten();
    if suits_rows(states, cost) || in_scope().is_some_and(|states| suits_rows(states, cost)) {
        return Ok(None);
    }
    match estimate.prepare(scope, budget)? {
        Some(factored) => Ok((!suits_rows(factored.states() as f64, cost)).then_some(factored)),
        None => size.fall_back(method, "some step has to be conditioned on having a stable model"),
    }
}

/// Refuses at once the sparse rows that cannot fit.
pub fn admit_rows(step: &Step, scope: &Scope, budget: &Budget) -> Result<()> {
    Size::new(step, scope, budget)?.admit_rows()
}

/// How large the sparse rows of a process would be.
struct Size<'a> {
    step: &'a Step,
    scope: &'a Scope,
    budget: &'a Budget,
    row: RowSize,
    actions: f64,
}

impl<'a> Size<'a> {
    fn new(step: &'a Step, scope: &'a Scope, budget: &'a Budget) -> Result<Size<'a>> {
        Ok(Size { step, scope, budget, row: RowSize::measure(step, scope), actions: step.actions.count()? as f64 })
    }

    /// Whether the rows of so many states are better than a factored backup that costs `rival`.
    fn suits_rows(&self, states: f64, rival: f64, accumulation: Accumulation) -> bool {
        let (step, rows) = (self.step, states * self.actions);
        let outcomes = rows * self.row.branches;
        let is_far = accumulation.discount() > HIGH_DISCOUNT || step.states.domains().any(|domain| domain > NARROW);
        // The cost of the factored backup leaves out its search over intervals.
        let is_local = self.actions * self.row.branches <= LOCAL && (is_far || step.kind().intervals);
        is_local
            || outcomes <= if accumulation.is_total() { TOTAL_REWARD_OUTCOMES } else { FEW }
            || OUTCOME_COST * outcomes + NODE_COST * rows * step.nodes.len() as f64 <= rival
    }

    /// Takes sparse rows, if they may be taken and can fit, since the factored backup cannot be used.
    fn fall_back<T>(&self, method: Method, obstacle: &str) -> Result<Option<T>> {
        let obstacle = format!("the factored backup cannot be used: {obstacle}");
        if method == Method::Factored {
            return Err(Error::limit(obstacle).help("--method auto takes sparse rows then"));
        }
        self.reserve_rows().map(|()| None).map_err(|refusal| self.advise(refusal.note(obstacle)))
    }

    fn admit_rows(&self) -> Result<()> {
        self.reserve_rows().map_err(|refusal| self.advise(refusal))
    }

    /// Refuses rows that cannot fit even if one action is available in each state, or all where none can be ruled out.
    fn reserve_rows(&self) -> Result<()> {
        let Size { step, scope, row: RowSize { successors, .. }, actions, .. } = *self;
        let states = if scope.all { step.states.fresh_domains().map(|it| it as f64).product() } else { successors };
        self.budget.reserve(bytes(states, if step.can_fail() { 1.0 } else { actions }, successors), || {
            let [states, actions, successors] = [(states, "state"), (actions, "action"), (successors, "outcome")]
                .map(|(many, noun)| counted(many, noun));
            let bound = if scope.all { "" } else { "at least " };
            format!("{bound}{states}, with {actions} and about {successors} for each,")
        })
    }

    fn advise(&self, refusal: Error) -> Error {
        let refusal = refusal.help(
            "each Boolean fluent doubles the states; fluents that exclude each other can be one `multivalued` fluent",
        );
        // Where one step from the start is too large already, a start does not help.
        let one_step = bytes(self.row.successors, self.actions, self.row.successors);
        let refusal = match self.scope.all && one_step < self.budget.free_memory() as f64 {
            true => refusal.help("`initially` or --state, without --all-states, covers only what the start leads to"),
            false => refusal,
        };
        refusal.help(
            "`simulate --policy FILE --nature random` lists no states; FILE can hold rules such as `do(Action) :- ...`",
        )
    }
}

/// The memory of sparse rows, given the outcomes of each.
fn bytes(states: f64, actions: f64, outcomes: f64) -> f64 {
    states * (64.0 + actions * (20.0 + 4.0 * outcomes))
}

fn counted(number: f64, noun: &str) -> String {
    match number.round() {
        1.0 => format!("1 {noun}"),
        ..1e9 => format!("{number:.0} {noun}s"),
        _ => format!("{number:.2e} {noun}s"),
    }
}
