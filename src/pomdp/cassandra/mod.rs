//! Cassandra's formats, as pomdp-solve reads and writes them: `.pomdp` for models, `.alpha` and `.pg` for policies.

mod clauses;
pub mod policy;
mod read;
mod tables;
mod tokens;
mod write;

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

pub use self::clauses::translate;
pub use self::read::read;
use self::tables::{Rewards, Row};
pub use self::write::write;
use super::model::{BreachId, ObservationId, Outcome, Pomdp, State, StateId};
use crate::base::budget::Budget;
use crate::base::error::{Error, Result};
use crate::base::graph::Csr;
use crate::base::source::{SourceId, Sources};
use crate::base::term::quoted;
use crate::policy::table::has_extension;

/// The `.pomdp` file among some sources.
pub fn find(sources: &Sources) -> Result<Option<SourceId>> {
    let mut files =
        sources.entries().filter(|(_, source)| source.path.as_ref().is_some_and(|path| has_extension(path, "pomdp")));
    match (files.next(), files.next()) {
        (Some((_, first)), Some((_, second))) => {
            Err(Error::usage(format!("{} and {} are each a whole process: give one", first.name, second.name)))
        }
        (first, _) => Ok(first.map(|(id, _)| id)),
    }
}

/// What a `.pomdp` file says.
pub struct File {
    pub discount: Option<f64>,
    /// Whether its amounts are costs.
    pub costs: bool,
    states: Names,
    actions: Names,
    observations: Names,
    start: Row,
    /// For each action and state, with the state varying fastest.
    transitions: Vec<Row>,
    /// For each action and end state.
    sightings: Vec<Row>,
    rewards: Rewards,
}

/// The states, the actions or the observations of a file.
struct Names {
    kind: &'static str,
    count: usize,
    /// Empty if the file only counts them.
    given: IndexSet<String, FxBuildHasher>,
}

impl Names {
    fn name(&self, index: usize) -> String {
        self.given.get_index(index).cloned().unwrap_or_else(|| index.to_string())
    }

    /// A name as a term of a program. An action is an atom, which a number cannot be.
    fn term(&self, index: usize) -> String {
        match self.given.get_index(index) {
            None if self.kind != "action" => index.to_string(),
            _ => quoted(&self.name(index)).into_owned(),
        }
    }
}

impl File {
    fn outcomes(&self, action: usize, state: usize) -> impl Iterator<Item = Outcome> + Clone {
        let first = action * self.states.count;
        self.transitions[first + state].iter().flat_map(move |&(next, moved)| {
            self.sightings[first + next as usize].iter().map(move |&(seen, sighted)| {
                let amount = self.rewards.get([action as u32, state as u32, next, seen]);
                Outcome {
                    next: StateId(next),
                    observation: ObservationId(seen),
                    probability: (moved * sighted).max(f64::MIN_POSITIVE),
                    reward: if self.costs { 0.0 - amount } else { amount },
                    breach: BreachId(0),
                }
            })
        })
    }

    /// The process, with everything in the file's order and named as a program would name it.
    pub fn pomdp(&self, budget: &Budget) -> Result<Pomdp> {
        let (states, actions) = (self.states.count, self.actions.count);
        let outcomes = |(position, row): (usize, &Row)| -> f64 {
            row.iter().map(|&(next, _)| self.sightings[position - position % states + next as usize].len() as f64).sum()
        };
        let outcomes: f64 = self.transitions.iter().enumerate().map(outcomes).sum();
        budget.reserve(3.0 * outcomes * size_of::<Outcome>() as f64, || {
            format!("the {outcomes} outcomes of this process")
        })?;
        let mut rows = Csr::default();
        for (state, action) in itertools::iproduct!(0..states, 0..actions) {
            budget.check()?;
            rows.push(self.outcomes(action, state));
        }
        let state =
            |index| State { atoms: vec![format!("state({})", self.states.term(index)).into()], ..State::default() };
        let observation = |index| vec![format!("observed({})", self.observations.term(index)).into()];
        Ok(Pomdp {
            states: (0..states).map(state).collect(),
            actions: (0..actions).map(|index| vec![self.actions.term(index).into()]).collect(),
            observations: (0..self.observations.count).map(observation).collect(),
            norms: Vec::new(),
            breaches: vec![Vec::new()].into(),
            start: self.start.iter().map(|&(state, weight)| (StateId(state), weight)).collect(),
            rows,
        })
    }
}
