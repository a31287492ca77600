//! The steps of a process one by one, with every reward, violation and observation as it is.

use itertools::Itertools;

use crate::base::budget::Budget;
use crate::base::error::{Error, Result};
use crate::model::{Action, Detail, NamedRows, RowSize, Scope, State, Step, Stepper, Transition};

/// The most outcomes that one result lists.
const MOST_OUTCOMES: usize = 1 << 24;
/// About what one of them takes in the result.
const OUTCOME_BYTES: f64 = 200.0;

/// What is listed for a state.
pub enum Listed<'a> {
    Terminal,
    Unavailable(&'a Action),
    Available(&'a Action, Box<Transition>),
}

/// The states in scope, in the order of their names.
pub fn states_in(scope: &Scope, step: &Step, budget: &Budget) -> Result<Vec<State>> {
    let rows = NamedRows::bounded(step, scope, MOST_OUTCOMES, budget)?;
    let rows = rows.ok_or_else(|| too_long(RowSize::measure(step, scope).branches))?;
    let outcomes = rows.outcome_count();
    budget.reserve(outcomes as f64 * OUTCOME_BYTES, || format!("a list of {outcomes} outcomes"))?;
    let states = rows.states.ids().map(|id| rows.states.get(id));
    Ok(states.sorted_by_cached_key(|state| (step.states.names(state), step.states.memory(state))).collect())
}

/// Visits each action in each state, and a terminal state once.
pub fn list(
    step: &Step,
    states: &[State],
    actions: &[Action],
    budget: &Budget,
    mut visit: impl FnMut(&State, Listed),
) -> Result<()> {
    let labelled = step.shown_atoms();
    let (mut stepper, mut total) = (Stepper::new(step, Detail { labelled: &labelled, exact_rewards: true }), 0);
    for state in states {
        if step.is_terminal(state) {
            visit(state, Listed::Terminal);
            continue;
        }
        for action in actions {
            budget.check()?;
            let transition = stepper.transition(state, action, budget)?;
            let outcomes = transition.as_ref().map_or(1, |transition| transition.row().shape.sets.items());
            total += outcomes;
            if total > MOST_OUTCOMES {
                return Err(too_long(outcomes as f64));
            }
            visit(state, transition.map_or(Listed::Unavailable(action), |it| Listed::Available(action, it.into())));
        }
    }
    Ok(())
}

/// `one_step` is about the number of outcomes of a single step.
fn too_long(one_step: f64) -> Error {
    let error = Error::limit(format!("these steps have more than the limit of {MOST_OUTCOMES} outcomes to list"));
    if one_step <= MOST_OUTCOMES as f64 {
        error.help("pick one with --state and --action")
    } else {
        error.note("even a single step has more")
    }
}
