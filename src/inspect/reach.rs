//! Symbolic reachability: the states that some actions and some outcomes lead to, or lead from.

use crate::base::budget::Budget;
use crate::base::error::{Error, Result};
use crate::base::formula::Formula;
use crate::ground::program::AtomId;
use crate::model::{Direction, StateSet, Step, SymbolicModel};

/// The states at so many steps, or at any number, from those of a formula or else from the start.
///
/// A run begins with each monitor in its initial state, and the result does not show the monitors. Each set of states from
/// which a step is taken is checked for inconsistent steps.
pub fn reach(
    step: &Step,
    from: Option<&Formula<AtomId>>,
    direction: Direction,
    steps: Option<u64>,
    budget: &Budget,
) -> Result<StateSet> {
    let (mut symbolic, is_backward) =
        (SymbolicModel::new(step, usize::MAX, budget)?, matches!(direction, Direction::Backward));
    let states = match from {
        Some(from) => {
            let states = symbolic.of_formula(from)?;
            if is_backward { states } else { symbolic.and(states, symbolic.fresh) }
        }
        None => {
            let no_start = || Error::new("this process has no start").help("give the states with --from");
            symbolic.of_table(&step.start(budget)?.ok_or_else(no_start)?.states)
        }
    };
    let mut deadlock = None;
    let check = &mut |symbolic: &mut SymbolicModel, layer| {
        deadlock = deadlock.take().or_else(|| symbolic.stuck_among(layer));
        symbolic.check_steps(layer)
    };
    let reached = match steps {
        Some(steps) => symbolic.power(states, direction, steps, check)?,
        None => symbolic.closure(states, direction, check)?,
    };
    if let Some(state) = deadlock.map(|state| step.states.show(&state)) {
        budget.warn(Error::warning(format!("no action is available in the state {state}, so it leads nowhere")));
    }
    let reached = if is_backward { symbolic.and(reached, symbolic.fresh) } else { symbolic.forgetting(reached) };
    symbolic.set(reached)
}
