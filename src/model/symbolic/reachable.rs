//! The reachable states, the terminal ones and the available actions, for a solver that builds no rows.

use num_traits::ToPrimitive;

use super::{Direction, StateSet, SymbolicModel};
use crate::base::budget::Budget;
use crate::base::diagram::Bdd;
use crate::base::error::{Error, Result};
use crate::model::explore::Scope;
use crate::model::step::Step;

/// The most nodes that counting the states in scope may make.
const COUNTING_NODES: usize = 1 << 19;

/// Sets of states, each with one flag for every dense index.
pub struct ReachableStates {
    /// The states in scope.
    pub solved: Vec<bool>,
    /// Nothing if no state is terminal.
    pub terminal: Option<Vec<bool>>,
    /// Whether some step from a solved state loses mass under `--inconsistent normalize`.
    /// If not, the nodes' masses are right as they stand wherever an action is available.
    pub normalizes: bool,
    is_unrestricted: bool,
    /// Over the variables of the state and of the action.
    available: StateSet,
}

impl ReachableStates {
    /// Finds the states in scope on diagrams, and fails where [`crate::model::NamedRows::new`] would, with the same kind of error.
    pub fn new(step: &Step, scope: &Scope, budget: &Budget) -> Result<ReachableStates> {
        budget.reserve(2.0 * step.states.size(), || format!("a flag for each of {:.3e} states", step.states.size()))?;
        let (mut symbolic, solved) = scope.checked(step, budget)?;
        let live = symbolic.without(solved, symbolic.terminal);
        let terminal = (symbolic.terminal != Bdd::FALSE).then(|| symbolic.set(symbolic.terminal)).transpose()?;
        Ok(ReachableStates {
            terminal: terminal.map(|terminal| terminal.flags(&[])),
            normalizes: symbolic.loses_mass(solved)?,
            is_unrestricted: symbolic.is_unrestricted(live),
            solved: symbolic.set(solved)?.flags(&[]),
            available: symbolic.available_pairs()?,
        })
    }

    /// Whether every action is available in every solved state that is not terminal.
    pub fn is_unrestricted(&self) -> bool {
        self.is_unrestricted
    }

    /// Whether a joint action is available in any state.
    pub fn is_ever_available(&self, action: &[u32]) -> bool {
        self.available.allows(action)
    }

    /// The states in which a joint action is available.
    pub fn available(&self, action: &[u32]) -> Vec<bool> {
        self.available.flags(action)
    }
}

impl Scope {
    /// [`ReachableStates::normalizes`] and the same errors, however many the states are.
    pub fn normalizes(&self, step: &Step, budget: &Budget) -> Result<bool> {
        let (mut symbolic, solved) = self.checked(step, budget)?;
        symbolic.loses_mass(solved)
    }

    /// The step on diagrams, and the states in scope, unless one of them is at fault.
    fn checked<'a>(&self, step: &'a Step, budget: &'a Budget) -> Result<(SymbolicModel<'a>, Bdd)> {
        if !step.is_tabulated() {
            return Err(Error::limit("the rules tie too many fluents together to analyse all states at once"));
        }
        let mut symbolic = SymbolicModel::new(step, usize::MAX, budget)?;
        let seeds = seeds(&mut symbolic, self);
        let solved = symbolic.closure(seeds, Direction::Forward, &mut |symbolic, layer| {
            symbolic.check_steps(layer)?;
            symbolic.stuck_among(layer).map_or(Ok(()), |state| Err(step.stuck(&state, None, budget)))
        })?;
        Ok((symbolic, solved))
    }

    /// The number of states in scope, if small diagrams can tell it.
    pub fn count(&self, step: &Step, budget: &Budget) -> Option<f64> {
        let mut symbolic = step.is_tabulated().then(|| SymbolicModel::new(step, COUNTING_NODES, budget))?.ok()?;
        let seeds = seeds(&mut symbolic, self);
        let solved = symbolic.closure(seeds, Direction::Forward, &mut |_, _| Ok(())).ok()?;
        symbolic.set(solved).ok()?.count().to_f64()
    }
}

fn seeds(symbolic: &mut SymbolicModel, scope: &Scope) -> Bdd {
    let start = scope.start.as_ref().map_or(Bdd::FALSE, |start| symbolic.of_table(&start.states));
    if scope.all { symbolic.or(start, symbolic.fresh) } else { start }
}
