//! Bayesian networks, from `.bif` and `.uai` files.

mod bif;
mod uai;

use indexmap::{IndexMap, IndexSet};
use itertools::Itertools;

use crate::base::budget::Budget;
use crate::base::error::{Error, Result, nearest};
use crate::base::graph::{Components, Csr};
use crate::base::source::{SourceId, Sources, Span};

/// The memory that one entry of a table takes, once it is a ground rule.
const BYTES_PER_ENTRY: f64 = 500.0;

/// An acyclic network in which every variable has a whole table. Its numbers are not yet checked to be distributions.
pub struct BayesianNetwork {
    pub source: SourceId,
    /// By name, in the order of the file.
    pub variables: IndexMap<String, Variable>,
}

pub struct Variable {
    pub states: IndexSet<String>,
    /// Positions in [`BayesianNetwork::variables`].
    pub parents: Vec<usize>,
    /// One for each joint state of the parents, with the last parent varying fastest. Each has a number for each state.
    pub rows: Vec<Vec<Span>>,
    origin: Span,
}

impl BayesianNetwork {
    /// Reads the network among some files, if there is one. Its extension gives its format.
    pub fn find(sources: &Sources, budget: &Budget) -> Result<Option<BayesianNetwork>> {
        let found = sources.entries().filter_map(|(id, source)| {
            let extension = source.path.as_ref()?.extension()?.to_ascii_lowercase();
            (extension == "bif" || extension == "uai").then_some((id, extension == "bif"))
        });
        let Some((source, is_bif)) = found.at_most_one().map_err(|_| Error::usage("give one network file at most"))?
        else {
            return Ok(None);
        };
        let mut network = BayesianNetwork { source, variables: IndexMap::new() };
        if is_bif { bif::read(&mut network, sources, budget) } else { uai::read(&mut network, sources, budget) }?;
        network.check(sources).map(|()| Some(network))
    }

    /// The position of the variable with this name, which stands at `at`.
    pub fn variable(&self, name: &str, at: Span) -> Result<usize> {
        let unknown = || unknown(format!("the network has no variable `{name}`"), name, self.variables.keys()).at(at);
        self.variables.get_index_of(name).ok_or_else(unknown)
    }

    /// The position of the state with this name, which stands at `at`.
    pub fn state(&self, variable: usize, name: &str, at: Span) -> Result<usize> {
        let states = &self.variables[variable].states;
        states.get_index_of(name).ok_or_else(|| {
            let error = unknown(format!("`{}` has no state `{name}`", self.name(variable)), name, states).at(at);
            let more = if states.len() > 12 { ", ..." } else { "" };
            error.note(format!("its states are {}{more}", states.iter().take(12).join(", ")))
        })
    }

    pub fn name(&self, variable: usize) -> &str {
        self.variables.get_index(variable).expect("it is a position").0
    }

    /// The state of each parent in one row of a variable's table.
    pub fn parent_states(&self, variable: usize, mut row: usize) -> Vec<(usize, usize)> {
        let mut states = Vec::new();
        for &parent in self.variables[variable].parents.iter().rev() {
            let count = self.variables[parent].states.len();
            states.push((parent, row % count));
            row /= count;
        }
        states.reverse();
        states
    }

    /// Gives a variable its parents, and returns the number of rows that its table needs.
    fn set_parents(&mut self, child: usize, parents: Vec<usize>, at: Span, budget: &Budget) -> Result<usize> {
        let name = self.name(child);
        if !self.variables[child].rows.is_empty() {
            return Err(Error::new(format!("`{name}` has a second table")).at(at));
        }
        if let Some(&twice) = parents.iter().chain([&child]).duplicates().next() {
            return Err(Error::new(format!("the table of `{name}` names `{}` twice", self.name(twice))).at(at));
        }
        let states = |variable: usize| self.variables[variable].states.len() as f64;
        let rows: f64 = parents.iter().map(|&parent| states(parent)).product();
        budget
            .reserve(BYTES_PER_ENTRY * rows * states(child), || format!("the table of `{name}`"))
            .map_err(|error| error.at(at))?;
        self.variables[child].parents = parents;
        Ok(rows as usize)
    }

    fn check(&self, sources: &Sources) -> Result<()> {
        if self.variables.is_empty() {
            return Err(Error::new(format!("{} has no variable", sources[self.source].name)));
        }
        if let Some((name, variable)) = self.variables.iter().find(|(_, variable)| variable.rows.is_empty()) {
            return Err(Error::new(format!("`{name}` has no table")).at(variable.origin));
        }
        let mut parents = Csr::default();
        self.variables.values().for_each(|variable| parents.push(variable.parents.iter().map(|&parent| parent as u32)));
        let components = Components::new(&parents).members;
        let Some(cycle) = components.iter().find(|members| members.len() > 1) else { return Ok(()) };
        let names = cycle.iter().sorted().take(8).map(|&variable| self.name(variable as usize)).join("`, `");
        Err(Error::new(format!("the network has a cycle through `{names}`"))
            .at(self.variables[cycle[0] as usize].origin))
    }
}

fn unknown<'a>(message: String, name: &str, known: impl IntoIterator<Item = &'a String> + Clone) -> Error {
    let other_case = known.clone().into_iter().find(|other| other.eq_ignore_ascii_case(name));
    let near = other_case.or_else(|| nearest(name, known)).map(|near| format!("did you mean `{near}`?"));
    near.into_iter().fold(Error::new(message), Error::help)
}

/// Checks that a word is a decimal without a sign, such as `0.25`, `.5` or `1E-3`.
fn probability(sources: &Sources, word: Span) -> Result<Span> {
    let text = sources.text(word);
    let is_decimal =
        text.starts_with(|first: char| first.is_ascii_digit() || first == '.') && text.parse::<f64>().is_ok();
    is_decimal.then_some(word).ok_or_else(|| Error::new(format!("expected a probability, found `{text}`")).at(word))
}
