//! What a solver that builds no rows needs to know of every state.

use num_traits::ToPrimitive;

use super::explore::Scope;
use super::step::Step;
use super::symbolic::{Direction, Dynamics, StateSet};
use crate::base::budget::Budget;
use crate::base::diagram::Bdd;
use crate::base::error::{Error, Result};

/// The most nodes that counting the states in scope may make.
const COUNTING_NODES: usize = 1 << 19;

/// Sets of states, each with one flag for every dense index.
pub struct Survey {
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

impl Survey {
    /// Finds the states in scope on diagrams, and fails where [`super::NamedRows::new`] would, with the same kind of error.
    pub fn new(step: &Step, scope: &Scope, budget: &Budget) -> Result<Survey> {
        budget.reserve(2.0 * step.states.size(), || format!("a flag for each of {:.3e} states", step.states.size()))?;
        let (mut dynamics, solved) = scope.checked(step, budget)?;
        let live = dynamics.without(solved, dynamics.terminal);
        let terminal = (dynamics.terminal != Bdd::FALSE).then(|| dynamics.set(dynamics.terminal)).transpose()?;
        Ok(Survey {
            terminal: terminal.map(|terminal| terminal.flags(&[])),
            normalizes: dynamics.loses_mass(solved)?,
            is_unrestricted: dynamics.is_unrestricted(live),
            solved: dynamics.set(solved)?.flags(&[]),
            available: dynamics.available_pairs()?,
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
    /// [`Survey::normalizes`] and the same errors, however many the states are.
    pub fn normalizes(&self, step: &Step, budget: &Budget) -> Result<bool> {
        let (mut dynamics, solved) = self.checked(step, budget)?;
        dynamics.loses_mass(solved)
    }

    /// The step on diagrams, and the states in scope, unless one of them is at fault.
    fn checked<'a>(&self, step: &'a Step, budget: &'a Budget) -> Result<(Dynamics<'a>, Bdd)> {
        if !step.is_tabulated() {
            return Err(Error::limit("the rules tie too many fluents together to survey all states at once"));
        }
        let mut dynamics = Dynamics::new(step, usize::MAX, budget)?;
        let seeds = seeds(&mut dynamics, self);
        let solved = dynamics.closure(seeds, Direction::Forward, &mut |dynamics, layer| {
            dynamics.check_steps(layer)?;
            dynamics.stuck_among(layer).map_or(Ok(()), |state| Err(step.stuck(&state, None, budget)))
        })?;
        Ok((dynamics, solved))
    }

    /// The number of states in scope, if small diagrams can tell it.
    pub fn count(&self, step: &Step, budget: &Budget) -> Option<f64> {
        let mut dynamics = step.is_tabulated().then(|| Dynamics::new(step, COUNTING_NODES, budget))?.ok()?;
        let seeds = seeds(&mut dynamics, self);
        let solved = dynamics.closure(seeds, Direction::Forward, &mut |_, _| Ok(())).ok()?;
        dynamics.set(solved).ok()?.count().to_f64()
    }
}

fn seeds(dynamics: &mut Dynamics, scope: &Scope) -> Bdd {
    let start = scope.start.as_ref().map_or(Bdd::FALSE, |start| dynamics.of_table(&start.states));
    if scope.all { dynamics.or(start, dynamics.fresh) } else { start }
}
