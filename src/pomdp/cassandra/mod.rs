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
use self::tables::{Rewards, SparseRow};
pub use self::write::write;
use super::belief::argmax;
use super::builder::{BYTES_PER_OUTCOME, PomdpBuilder, plain_label};
use super::model::{Names, ObservationId, Pomdp, StateName};
use crate::base::budget::Budget;
use crate::base::double::DoubleDouble;
use crate::base::error::{Error, Result};
use crate::base::id::Id;
use crate::base::source::{SourceId, Sources};
use crate::base::term::quoted;
use crate::model::{ActionId, Outcome, Rounding, SMALLEST_MASS, StateId, relative_error};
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
pub struct PomdpFile {
    pub discount: Option<f64>,
    /// Whether its amounts are costs.
    pub costs: bool,
    states: Declaration,
    actions: Declaration,
    observations: Declaration,
    start: SparseRow,
    /// For each action and state, with the state varying fastest.
    transitions: Vec<SparseRow>,
    /// For each action and end state.
    observation_function: Vec<SparseRow>,
    rewards: Rewards,
}

/// The states, the actions or the observations of a file.
struct Declaration {
    kind: &'static str,
    count: usize,
    /// Empty if the file only counts them.
    given: IndexSet<String, FxBuildHasher>,
}

impl Declaration {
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

/// One way in which a step of a file ends.
#[derive(Clone, Copy)]
struct FileOutcome {
    next: u32,
    observation: u32,
    probability: f64,
    reward: f64,
}

impl PomdpFile {
    fn outcomes(&self, action: usize, state: usize) -> impl Iterator<Item = FileOutcome> {
        let first = action * self.states.count;
        self.transitions[first + state].iter().flat_map(move |&(next, moved)| {
            self.observation_function[first + next as usize].iter().map(move |&(observation, seen)| {
                let amount = self.rewards.get([action as u32, state as u32, next, observation]);
                let reward = if self.costs { 0.0 - amount } else { amount };
                FileOutcome { next, observation, probability: (moved * seen).max(f64::MIN_POSITIVE), reward }
            })
        })
    }

    /// Everything in the file's order, and named as a program would name it.
    pub fn names(&self) -> Names {
        let atom = |text: String| vec![text.into()];
        let state =
            |index| StateName { atoms: atom(format!("state({})", self.states.term(index))), memory: Vec::new() };
        let observation = |index| atom(format!("observed({})", self.observations.term(index)));
        Names {
            states: (0..self.states.count).map(state).collect(),
            actions: (0..self.actions.count).map(|index| atom(self.actions.term(index))).collect(),
            observations: (0..self.observations.count).map(observation).collect(),
            norms: Vec::new(),
        }
    }

    /// The process from the file's own start, or from a state.
    pub fn pomdp(&self, start: Option<StateId>, budget: &Budget) -> Result<Pomdp> {
        let states = self.states.count;
        let outcomes = |(position, row): (usize, &SparseRow)| -> f64 {
            let seen = &self.observation_function[position - position % states..];
            row.iter().map(|&(next, _)| seen[next as usize].len() as f64).sum()
        };
        let outcomes: f64 = self.transitions.iter().enumerate().map(outcomes).sum();
        budget.reserve(BYTES_PER_OUTCOME * outcomes, || format!("the {outcomes} outcomes of this process"))?;
        let (mut builder, mut row, mut underflow) = (PomdpBuilder::new(self.names()), Vec::new(), false);
        for state in 0..states {
            for action in 0..self.actions.count {
                budget.check()?;
                row.clear();
                self.outcomes(action, state).for_each(|FileOutcome { next, observation, probability, reward }| {
                    let label = plain_label(ObservationId(observation));
                    row.push((probability, Outcome { next: StateId(next), reward, label }));
                    underflow |= probability < SMALLEST_MASS;
                });
                builder.push_row(ActionId::new(action), &row)?;
            }
            builder.end_state();
        }
        let own = || self.start.iter().map(|&(state, weight)| (StateId(state), weight)).collect();
        let rounding = Rounding { underflow, ..self.rounding(row_error) };
        Ok(builder.finish(start.map_or_else(own, |state| vec![(state, 1.0)]), rounding))
    }

    /// The error of the numbers that [`translate`] writes. The largest label of a row takes up that of all the others.
    pub fn rounding_as_clauses(&self) -> Rounding {
        self.rounding(|row| 2.0 * row_error(row) / argmax(row.iter().map(|&(_, probability)| probability)).1)
    }

    /// A mass is the product of one from T and one from O, or one of the start.
    fn rounding(&self, error: impl Fn(&SparseRow) -> f64) -> Rounding {
        let worst = |rows: &[SparseRow]| rows.iter().filter(|row| row.len() > 1).map(&error).fold(0.0, f64::max);
        let step = worst(&self.transitions) + worst(&self.observation_function) + relative_error(1);
        let mass = step.max(worst(std::slice::from_ref(&self.start)));
        Rounding { mass, relative_reward: relative_error(1), ..Rounding::default() }
    }
}

/// The relative error of a row's probabilities, against the file's decimals scaled to sum to exactly 1. Each was
/// rounded when it was read and up to twice when it was scaled, and an error of the scale shows in their exact sum.
fn row_error(row: &SparseRow) -> f64 {
    let sum: DoubleDouble = row.iter().map(|&(_, probability)| DoubleDouble::from(probability)).sum();
    (sum.to_mass() - 1.0).abs() + relative_error(7)
}
