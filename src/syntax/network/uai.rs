//! The UAI format: numbers between white space. The variables are named `v0`, `v1`, ..., and their states `0`, `1`, ...
//!
//! ```text
//! BAYES  2  2 3           two variables, with 2 and 3 states
//! 2  1 0  2 0 1           two tables, over v0, and over v0 and v1. The child comes last
//! 2  0.4 0.6              each table's entries, with the last variable varying fastest
//! 6  0.2 0.5 0.3  0.9 0.1 0.0
//! ```

use super::{BYTES_PER_ENTRY, BayesianNetwork, Variable, probability};
use crate::base::budget::Budget;
use crate::base::error::{Error, Result};
use crate::base::source::{SourceId, Sources, Span};

pub fn read(network: &mut BayesianNetwork, sources: &Sources, budget: &Budget) -> Result<()> {
    let mut words = Words { sources, source: network.source, position: 0 };
    let kind = words.next("`BAYES`")?;
    match sources.text(kind).to_ascii_uppercase().as_str() {
        "BAYES" => {}
        "MARKOV" => {
            let error = Error::new("this is a `MARKOV` network, and only `BAYES` networks can be read").at(kind);
            return Err(
                error.note("its tables are not conditional distributions, so they are no probabilistic clauses")
            );
        }
        other => return Err(Error::new(format!("expected `BAYES`, found `{other}`")).at(kind)),
    }
    for variable in 0..words.count("the number of variables")?.0 {
        let (states, origin) = words.count("a number of states")?;
        if states == 0 {
            return Err(Error::new(format!("`v{variable}` has no state")).at(origin));
        }
        budget.reserve(BYTES_PER_ENTRY * states as f64, || format!("the states of `v{variable}`"))?;
        let states = (0..states).map(|state| state.to_string()).collect();
        network
            .variables
            .insert(format!("v{variable}"), Variable { states, parents: Vec::new(), rows: Vec::new(), origin });
    }
    let mut scopes = Vec::new();
    for _ in 0..words.count("the number of tables")?.0 {
        let (size, at) = words.count("the number of a table's variables")?;
        let variable =
            |_| words.count("a variable").and_then(|(number, at)| network.variable(&format!("v{number}"), at));
        let mut parents: Vec<usize> = (0..size).map(variable).collect::<Result<_>>()?;
        let child = parents.pop().ok_or_else(|| Error::new("this table has no variable").at(at))?;
        scopes.push((child, parents, at));
    }
    for (child, parents, at) in scopes {
        budget.check()?;
        let (rows, states) = (network.set_parents(child, parents, at, budget)?, network.variables[child].states.len());
        let (entries, at) = words.count("the number of a table's entries")?;
        if entries != rows * states {
            return Err(
                Error::new(format!("the table of `v{child}` needs {} entries, not {entries}", rows * states)).at(at)
            );
        }
        for _ in 0..rows {
            let row = (0..states).map(|_| probability(sources, words.next("a probability")?));
            network.variables[child].rows.push(row.collect::<Result<_>>()?);
        }
    }
    match words.next("") {
        Ok(extra) => Err(Error::new("the file goes on after its last table").at(extra)),
        Err(_) => Ok(()),
    }
}

struct Words<'a> {
    sources: &'a Sources,
    source: SourceId,
    position: usize,
}

impl Words<'_> {
    /// The next word. Some writers add comments, from `#` to the end of the line.
    fn next(&mut self, expected: &str) -> Result<Span> {
        let text = &self.sources[self.source].text;
        let mut rest = text[self.position..].trim_start();
        while rest.starts_with('#') {
            rest = rest.trim_start_matches(|next| next != '\n' && next != '\r').trim_start();
        }
        if rest.is_empty() {
            let end = Span::new(self.source, self.position..self.position);
            return Err(Error::new(format!("expected {expected}, but the file ends")).at(end));
        }
        let start = text.len() - rest.len();
        self.position = start + rest.find(|next: char| next.is_whitespace() || next == '#').unwrap_or(rest.len());
        Ok(Span::new(self.source, start..self.position))
    }

    fn count(&mut self, expected: &str) -> Result<(usize, Span)> {
        let word = self.next(expected)?;
        let text = self.sources.text(word);
        Ok((text.parse().map_err(|_| Error::new(format!("expected {expected}, found `{text}`")).at(word))?, word))
    }
}
