//! A policy whose memory is the state of an automaton that reads the run, and its file.

use std::path::Path;

use itertools::Itertools;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::automata::Stage;
use super::watch::Offers;
use crate::base::budget::Budget;
use crate::base::error::{Error, Result};
use crate::model::{ActionId, StateId, StateTable, Step};
use crate::policy::file::{self, Kind, PolicyFile};
use crate::policy::table::{Atoms, Decision, has_extension};

/// The targets of some [`Offers`].
pub type Targets = SmallVec<[Stage; 2]>;

#[derive(Default)]
pub struct Controller {
    pub actions: FxHashMap<(StateId, Stage), ActionId>,
    /// Where the automaton goes when a step into a state leaves it a choice. If nothing is said, to the first.
    pub guesses: FxHashMap<(StateId, Targets), Stage>,
}

impl Controller {
    /// The memory after a step that made these offers and led to `next`.
    pub fn remember(&self, offers: &Offers, next: Option<StateId>) -> Result<Stage> {
        let guess = |next| self.guesses.get(&(next, offers.iter().map(|&(target, _)| target).collect())).copied();
        match offers[..] {
            [] => Err(Error::new("the policy's automaton has no edge for a step that the run can take")),
            [(only, _)] => Ok(only),
            [(first, _), ..] => Ok(next.and_then(guess).unwrap_or(first)),
        }
    }

    /// The same controller over another numbering of the states, which may leave some out.
    pub fn renumbered(&self, number: impl Fn(StateId) -> Option<StateId>) -> Controller {
        let actions =
            self.actions.iter().filter_map(|(&(state, stage), &action)| Some(((number(state)?, stage), action)));
        let guesses =
            self.guesses.iter().filter_map(|((state, among), &to)| Some(((number(*state)?, among.clone()), to)));
        Controller { actions: actions.collect(), guesses: guesses.collect() }
    }
}

pub fn no_action(step: &Step, state: &[u32], stage: Stage) -> Error {
    let state = step.states.show(state);
    Error::new(format!("the policy has no action for the state {state} with its automaton in state {}", stage.0))
        .help("`solve --all-states` writes a policy for every state")
}

/// The fields of a policy file of the kind `automaton`.
#[derive(Serialize, Deserialize)]
pub struct Stored {
    /// The formula, or the name of the automaton's file, that the policy was made for.
    pub goal: String,
    /// The memory, in the HOA format. It accepts the runs that meet the goal.
    pub automaton: String,
    pub policy: Vec<Staged>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub guesses: Vec<Guess>,
}

/// What the policy does in a state, with the automaton in one of its own.
#[derive(Serialize, Deserialize)]
pub struct Staged {
    #[serde(flatten)]
    pub decision: Decision,
    pub stage: u32,
}

/// One of [`Controller::guesses`].
#[derive(Serialize, Deserialize, PartialEq, Eq, PartialOrd, Ord)]
pub struct Guess {
    /// The true fluents, and the memory of the norms' monitors.
    pub state: Atoms,
    pub among: Vec<u32>,
    pub stage: u32,
}

impl Stored {
    /// Refuses a path that asks for a form which cannot hold an automaton.
    pub fn admit(path: &Path) -> Result<()> {
        if has_extension(path, "csv") {
            return Err(Error::usage("the policy for a temporal goal includes an automaton, which CSV cannot hold")
                .help("give --policy-out a name that ends in .json"));
        }
        Ok(())
    }

    pub fn write(&self, path: &Path, step: &Step) -> Result<()> {
        file::write_over_states(path, Kind::Automaton, step, self)
    }

    /// The controller, and the table that numbers its states.
    pub fn controller(&self, step: &Step, file: &PolicyFile, budget: &Budget) -> Result<(Controller, StateTable)> {
        let (name, mut reader) = (&file.name, file.states(step)?);
        let (mut controller, mut states) = (Controller::default(), StateTable::new(&step.states));
        step.actions.count()?;
        for (row, Staged { decision, stage }) in
            self.policy.iter().enumerate().filter(|(_, row)| !row.decision.terminal)
        {
            if row % 4096 == 0 {
                budget.check()?;
            }
            let placed = |error: Error| error.note(format!("in row {} of the policy in {name}", row + 1));
            let state = reader.parse(&[&decision.state[..], &decision.memory].concat()).map_err(placed)?;
            let action = step.actions.id(&step.actions.space.parse(&decision.action).map_err(placed)?);
            if controller
                .actions
                .insert((states.insert(&state), Stage(*stage)), action)
                .is_some_and(|other| other != action)
            {
                return Err(placed(Error::new(format!(
                    "the policy has two actions for the state {}",
                    step.states.show(&state)
                ))));
            }
        }
        for (row, Guess { state, among, stage }) in self.guesses.iter().enumerate() {
            let placed = |error: Error| error.note(format!("in row {} of the guesses in {name}", row + 1));
            if !among.contains(stage) {
                return Err(placed(Error::new("a guess's \"stage\" is not one of those in its \"among\"")));
            }
            let state = states.insert(&reader.parse(state).map_err(placed)?);
            controller.guesses.insert((state, among.iter().copied().sorted().map(Stage).collect()), Stage(*stage));
        }
        reader.finish(name, budget);
        Ok((controller, states))
    }
}
