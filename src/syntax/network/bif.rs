//! The Bayesian Interchange Format. Commas and `|` count as white space, and the blocks may come in any order.
//!
//! ```text
//! variable Rain { type discrete [ 2 ] { yes, no }; }
//! probability ( Rain | Cloudy ) { (yes) 0.8, 0.2; default 0.1, 0.9; }
//! ```

use indexmap::IndexSet;
use itertools::Itertools;

use super::{BayesianNetwork, Variable, probability};
use crate::base::budget::Budget;
use crate::base::error::{Error, Result};
use crate::base::source::{SourceId, Sources, Span};

const PUNCTUATION: [char; 5] = ['{', '}', '(', ')', ';'];

/// A `probability` block, before its names are looked up.
struct TableBlock {
    keyword: Span,
    /// The child, and then its parents.
    scope: Vec<Span>,
    lines: Vec<TableLine>,
}

struct TableLine {
    start: Span,
    covers: Coverage,
    numbers: Vec<Span>,
}

enum Coverage {
    /// `table`: all rows, with the child varying slowest.
    All,
    /// `default`: the rows that no other line gives.
    Rest,
    /// The row for these states of the parents.
    Row(Vec<Span>),
}

pub fn read(network: &mut BayesianNetwork, sources: &Sources, budget: &Budget) -> Result<()> {
    let (mut reader, mut tables) = (Reader { sources, source: network.source, position: 0 }, Vec::new());
    loop {
        budget.check()?;
        let keyword = reader.token()?;
        match sources.text(keyword) {
            "" => break,
            "network" => {
                reader.names_until("{")?;
                reader.statements(|reader, start| Err(reader.unexpected(start, "`property` or `}`")))?;
            }
            "variable" => reader.variable(network)?,
            "probability" => tables.push(reader.table(keyword)?),
            _ => return Err(reader.unexpected(keyword, "`network`, `variable` or `probability`")),
        }
    }
    tables.into_iter().try_for_each(|table| add_table(network, table, sources, budget))
}

fn add_table(network: &mut BayesianNetwork, block: TableBlock, sources: &Sources, budget: &Budget) -> Result<()> {
    let scope = block.scope.iter().map(|&name| network.variable(sources.text(name), name));
    let scope: Vec<usize> = scope.collect::<Result<_>>()?;
    let (&child, parents) =
        scope.split_first().ok_or_else(|| Error::new("this table has no variable").at(block.keyword))?;
    let count = network.set_parents(child, parents.to_vec(), block.scope[0], budget)?;
    let (name, states) = (network.name(child), network.variables[child].states.len());
    let (mut rows, mut default) = (vec![None; count], None);
    for TableLine { start, covers, numbers } in block.lines {
        let needed = if matches!(covers, Coverage::All) { count * states } else { states };
        if numbers.len() != needed {
            return Err(Error::new(format!("this line needs {needed} numbers, and has {}", numbers.len())).at(start));
        }
        let fill = |row: &mut Option<Vec<Span>>, numbers| match row.replace(numbers) {
            Some(_) => Err(Error::new(format!("a row of the table of `{name}` is given twice")).at(start)),
            None => Ok(()),
        };
        match covers {
            Coverage::All => {
                for (position, row) in rows.iter_mut().enumerate() {
                    fill(row, numbers[position..].iter().copied().step_by(count).collect())?;
                }
            }
            Coverage::Rest => fill(&mut default, numbers)?,
            Coverage::Row(given) if given.len() != parents.len() => {
                let message =
                    format!("this row needs {} states, one for each parent, and has {}", parents.len(), given.len());
                return Err(Error::new(message).at(start));
            }
            Coverage::Row(given) => {
                let mut row = 0;
                for (&parent, state) in parents.iter().zip(given) {
                    row = row * network.variables[parent].states.len()
                        + network.state(parent, sources.text(state), state)?;
                }
                fill(&mut rows[row], numbers)?;
            }
        }
    }
    let complete = |(position, row): (usize, Option<Vec<Span>>)| {
        row.or_else(|| default.clone()).ok_or_else(|| {
            let states = network.parent_states(child, position).into_iter();
            let states = states.map(|(parent, state)| &network.variables[parent].states[state]).join(", ");
            let which = if parents.is_empty() { "numbers".to_owned() } else { format!("row for ({states})") };
            Error::new(format!("the table of `{name}` has no {which}")).at(block.scope[0])
        })
    };
    network.variables[child].rows = rows.into_iter().enumerate().map(complete).collect::<Result<_>>()?;
    Ok(())
}

struct Reader<'a> {
    sources: &'a Sources,
    source: SourceId,
    position: usize,
}

impl<'a> Reader<'a> {
    fn variable(&mut self, network: &mut BayesianNetwork) -> Result<()> {
        let before = self.take(0);
        let [origin] = self.names_until("{")?[..] else {
            return Err(Error::new("a variable has one name")
                .at(before)
                .help("put a name with spaces in double quotes"));
        };
        let (name, mut states) = (self.sources.text(origin), None);
        self.statements(|reader, start| match reader.sources.text(start) {
            "type" if states.is_none() => reader.states(start).map(|read| states = Some(read)),
            _ => Err(reader.unexpected(start, "one `type`, `property` or `}`")),
        })?;
        let states = states.ok_or_else(|| Error::new(format!("`{name}` has no `type`")).at(origin))?;
        let variable = Variable { states, parents: Vec::new(), rows: Vec::new(), origin };
        match network.variables.insert(name.to_owned(), variable) {
            Some(first) => {
                Err(Error::new(format!("`{name}` is declared twice")).at(origin).label(first.origin, "first here"))
            }
            None => Ok(()),
        }
    }

    /// Reads `discrete [ 2 ] { yes, no };`.
    fn states(&mut self, start: Span) -> Result<IndexSet<String>> {
        let kind = self.names_until("{")?.into_iter().map(|word| self.sources.text(word)).join("");
        let count = kind.strip_prefix("discrete[").and_then(|rest| rest.strip_suffix(']')?.parse::<usize>().ok());
        let count = count.filter(|&count| count > 0);
        let count = count.ok_or_else(|| Error::new("expected `type discrete [ N ]`, with N at least 1").at(start))?;
        let mut states = IndexSet::new();
        for state in self.names_until("}")? {
            if !states.insert(self.sources.text(state).to_owned()) {
                return Err(Error::new(format!("the state `{}` is listed twice", self.sources.text(state))).at(state));
            }
        }
        if states.len() != count {
            let error = Error::new(format!("this type declares {count} states, and lists {}", states.len())).at(start);
            return Err(error.help("put a name with spaces in double quotes"));
        }
        self.expect(";").map(|()| states)
    }

    fn table(&mut self, keyword: Span) -> Result<TableBlock> {
        self.expect("(")?;
        let (scope, mut lines) = (self.names_until(")")?, Vec::new());
        self.expect("{")?;
        self.statements(|reader, start| {
            let covers = match reader.sources.text(start) {
                "table" => Coverage::All,
                "default" => Coverage::Rest,
                "(" => Coverage::Row(reader.names_until(")")?),
                _ => return Err(reader.unexpected(start, "`(`, `table`, `default`, `property` or `}`")),
            };
            let numbers = reader.names_until(";")?.into_iter().map(|word| probability(reader.sources, word));
            lines.push(TableLine { start, covers, numbers: numbers.collect::<Result<_>>()? });
            Ok(())
        })?;
        Ok(TableBlock { keyword, scope, lines })
    }

    /// Reads the statements of a block and its `}`. It skips properties, and hands each other first token to `read`.
    fn statements(&mut self, mut read: impl FnMut(&mut Self, Span) -> Result<()>) -> Result<()> {
        loop {
            let start = self.token()?;
            match self.sources.text(start) {
                "}" => return Ok(()),
                "property" => {
                    let mut is_quoted = false;
                    let length = self.rest().find(|next| {
                        is_quoted ^= next == '"';
                        next == ';' && !is_quoted
                    });
                    self.take(length.ok_or_else(|| Error::new("this property has no `;`").at(start))? + 1);
                }
                _ => read(self, start)?,
            }
        }
    }

    /// Reads words, without their quotes, and then the mark that ends them.
    fn names_until(&mut self, mark: &str) -> Result<Vec<Span>> {
        let mut names = Vec::new();
        loop {
            let token = self.token()?;
            match self.sources.text(token) {
                text if text == mark => return Ok(names),
                text if text.is_empty() || text.starts_with(PUNCTUATION) => {
                    return Err(self.unexpected(token, &format!("`{mark}`")));
                }
                text if text.starts_with('"') => {
                    names.push(Span { start: token.start + 1, end: token.end - 1, ..token })
                }
                _ => names.push(token),
            }
        }
    }

    fn expect(&mut self, mark: &str) -> Result<()> {
        let token = self.token()?;
        if self.sources.text(token) == mark { Ok(()) } else { Err(self.unexpected(token, &format!("`{mark}`"))) }
    }

    fn unexpected(&self, token: Span, expected: &str) -> Error {
        match self.sources.text(token) {
            "" => Error::new(format!("expected {expected}, but the file ends")).at(token),
            text => Error::new(format!("expected {expected}, found `{text}`")).at(token),
        }
    }

    /// A mark, a text in double quotes, or a word. It is empty at the end of the file.
    fn token(&mut self) -> Result<Span> {
        let is_blank = |next: char| next.is_whitespace() || next == ',' || next == '|';
        loop {
            self.take(self.rest().len() - self.rest().trim_start_matches(is_blank).len());
            let rest = self.rest();
            if rest.starts_with("//") {
                self.take(rest.find(['\n', '\r']).unwrap_or(rest.len()));
            } else if rest.starts_with("/*") {
                self.enclosed("*/", "comment")?;
            } else if rest.starts_with('"') {
                return self.enclosed("\"", "quote");
            } else if rest.starts_with(PUNCTUATION) {
                return Ok(self.take(1));
            } else {
                let starts_comment = |at: usize| rest[at..].starts_with("//") || rest[at..].starts_with("/*");
                let ends_word =
                    |&(at, next): &(usize, char)| is_blank(next) || PUNCTUATION.contains(&next) || starts_comment(at);
                return Ok(self.take(rest.char_indices().find(ends_word).map_or(rest.len(), |(at, _)| at)));
            }
        }
    }

    /// Takes an opening mark as long as `closer`, and all up to and with `closer`.
    fn enclosed(&mut self, closer: &str, what: &str) -> Result<Span> {
        match self.rest()[closer.len()..].find(closer) {
            Some(length) => Ok(self.take(length + 2 * closer.len())),
            None => Err(Error::new(format!("this {what} is never closed")).at(self.take(closer.len()))),
        }
    }

    fn rest(&self) -> &'a str {
        &self.sources[self.source].text[self.position..]
    }

    fn take(&mut self, length: usize) -> Span {
        self.position += length;
        Span::new(self.source, self.position - length..self.position)
    }
}
