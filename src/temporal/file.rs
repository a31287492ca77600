//! Policy files of the kind `automaton`. In them, a state of the automaton is called a `stage`.

use std::io::{self, Write};
use std::path::Path;
use std::sync::Arc;

use itertools::Itertools;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::automata::{Alphabet, Automaton, AutomatonState, hoa};
use super::controller::{Controller, Guesses};
use super::goal::{Goal, whole};
use super::solve::Entry;
use crate::base::budget::Budget;
use crate::base::error::{Error, Result};
use crate::base::source::{Source, Sources};
use crate::ground::program::AtomId;
use crate::model::{StateTable, Step};
use crate::plan::mask::NO_ACTION;
use crate::policy::file::{self, Kind, PolicyFile};
use crate::policy::names::Namer;
use crate::policy::table::{Atoms, Decision, has_extension};

#[derive(Serialize, Deserialize)]
struct Body<Policy> {
    /// The formula, or the name of the automaton's file, that the policy was made for. It is never parsed.
    goal: String,
    /// The memory, in the HOA format. It accepts the runs that meet the goal.
    automaton: String,
    policy: Policy,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    guesses: Vec<Guess>,
}

/// An [`Entry`] by the names of its state and action.
#[derive(Clone, Serialize, Deserialize)]
pub struct NamedEntry {
    #[serde(flatten)]
    pub decision: Decision,
    #[serde(rename = "stage")]
    pub automaton_state: u32,
}

/// One of the [`Guesses`].
#[derive(Serialize, Deserialize, PartialEq, Eq, PartialOrd, Ord)]
struct Guess {
    /// The true fluents, and the memory of the norms' monitors.
    state: Atoms,
    among: Vec<u32>,
    stage: u32,
}

/// The entries in the order of their names, each with the number that `shown` gives for its value.
pub fn named<V: Copy>(
    step: &Step,
    states: &StateTable,
    entries: &[Entry<V>],
    shown: impl Fn(V) -> f64,
) -> Vec<NamedEntry> {
    fn key(entry: &NamedEntry) -> impl Ord + '_ {
        (&entry.decision.state, &entry.decision.memory, entry.automaton_state)
    }
    let namer = Namer::new(step);
    let name = |&Entry { state, memory, action, value }: &Entry<V>| NamedEntry {
        decision: namer.decision(&states.get(state), action.map_or(NO_ACTION, |action| action.0), shown(value)),
        automaton_state: memory.0,
    };
    let mut named: Vec<NamedEntry> = entries.iter().map(name).collect();
    named.par_sort_by(|one, other| key(one).cmp(&key(other)));
    named
}

/// Refuses a path that asks for a format which cannot hold an automaton.
pub fn check_format(path: &Path) -> Result<()> {
    if has_extension(path, "csv") {
        return Err(Error::usage("the policy for a temporal goal includes an automaton, which CSV cannot hold")
            .help("give --policy-out a name that ends in .json"));
    }
    Ok(())
}

/// Writes a controller, whose [`named`] entries these are.
pub fn write(out: &mut dyn Write, controller: &Controller, policy: &[NamedEntry]) -> io::Result<()> {
    let (Controller { step, monitor, states, guesses, .. }, namer) = (controller, Namer::new(&controller.step));
    let guesses = guesses.iter().map(|((state, among), target)| Guess {
        state: [namer.state(&states.get(*state)), namer.memory(&states.get(*state))].concat(),
        among: among.iter().map(|choice| choice.0).collect(),
        stage: target.0,
    });
    let body =
        Body { goal: monitor.name.clone(), automaton: monitor.hoa(), policy, guesses: guesses.sorted().collect() };
    file::write_over_states(out, Kind::Automaton, step, &body)
}

/// A file that has been read, and whose names are not yet resolved.
pub struct ControllerFile {
    /// The goal that its automaton accepts. A step must watch these atoms for the controller to run on it.
    pub goal: Goal,
    memory: Automaton,
    body: Body<Vec<NamedEntry>>,
    file: PolicyFile,
}

impl ControllerFile {
    pub fn read(file: &PolicyFile, sources: &mut Sources, budget: &Budget) -> Result<ControllerFile> {
        let (body, mut alphabet): (Body<_>, _) = (file.body(sources)?, Alphabet::new(budget));
        let text = whole(Source::from_text(format!("the automaton in {}", file.name), &body.automaton), sources);
        let parsed = hoa::read(sources, text, &mut alphabet)?;
        let memory = parsed.transitions().ok_or_else(|| {
            Error::new(format!("the automaton in {} must start at state 0, and list each of its states", file.name))
        })?;
        let goal =
            Goal { name: body.goal.clone(), language: parsed.language(&mut alphabet)?, atoms: parsed.atoms, alphabet };
        Ok(ControllerFile { goal, memory, body, file: file.clone() })
    }

    /// The controller for a step. `instances` has the ground instances of each atom of the file's goal.
    pub fn controller(
        &self,
        step: &Arc<Step>,
        instances: &[Vec<AtomId>],
        sources: &Sources,
        budget: &Budget,
    ) -> Result<Controller> {
        let (name, mut reader) = (&self.file.name, self.file.states(step)?);
        let monitor = Arc::new(self.goal.monitor_with(self.memory.clone(), instances, sources));
        let mut controller =
            Controller::new::<()>(step.clone(), StateTable::new(&step.states), monitor, &[], Guesses::default());
        let Controller { states, actions, guesses, .. } = &mut controller;
        step.actions.count()?;
        for (row, NamedEntry { decision, automaton_state }) in self.body.policy.iter().enumerate() {
            if row % 4096 == 0 {
                budget.check()?;
            }
            if decision.terminal {
                continue;
            }
            let placed = |error: Error| error.note(format!("in row {} of the policy in {name}", row + 1));
            let state = reader.parse(&[&decision.state[..], &decision.memory].concat()).map_err(placed)?;
            let action = step.actions.id(&step.actions.space.parse(&decision.action).map_err(placed)?);
            let earlier = actions.insert((states.insert(&state), AutomatonState(*automaton_state)), action);
            if earlier.is_some_and(|earlier| earlier != action) {
                let state = step.states.show(&state);
                return Err(placed(Error::new(format!("the policy has two actions for the state {state}"))));
            }
        }
        for (row, Guess { state, among, stage }) in self.body.guesses.iter().enumerate() {
            let placed = |error: Error| error.note(format!("in row {} of the guesses in {name}", row + 1));
            if !among.contains(stage) {
                return Err(placed(Error::new("a guess's \"stage\" is not one of those in its \"among\"")));
            }
            let state = states.insert(&reader.parse(state).map_err(placed)?);
            guesses
                .insert((state, among.iter().copied().sorted().map(AutomatonState).collect()), AutomatonState(*stage));
        }
        reader.finish(name, budget);
        Ok(controller)
    }
}
