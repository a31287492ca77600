//! Reading a policy from CSV, as `solve` writes it or a spreadsheet saves it.

use csv::StringRecord;

use super::given::{Given, TableBuilder, checked_stage};
use super::monitors::{Numbering, StateReader, check_fingerprints};
use crate::base::budget::Budget;
use crate::base::error::{Error, Result};
use crate::base::id::Id;
use crate::base::source::{Source, SourceId, Sources, Span};
use crate::model::Step;
use crate::syntax::formula;

/// The most lines, such as a title, that may stand above the header.
const MOST_TITLE_LINES: usize = 100;

/// The line that names the columns. Others, such as `value`, are passed over.
struct Header {
    /// The byte at which the line starts.
    start: usize,
    delimiter: u8,
    columns: usize,
    steps_left: Option<usize>,
    state: usize,
    memory: Option<usize>,
    action: usize,
    monitors: Option<usize>,
    numbering: Numbering,
}

pub fn read<'a>(step: &'a Step, source: SourceId, sources: &Sources, budget: &Budget) -> Result<Given<'a>> {
    let Source { name, text, .. } = &sources[source];
    let line_at = |byte: usize| {
        let rest = text[byte..].trim_start();
        let start = text.len() - rest.len();
        Span::new(source, start..start + rest.find(['\r', '\n']).unwrap_or(rest.len()))
    };
    let header = Header::find(text).map_err(|error| error.at(line_at(0)))?;
    let line = |position: Option<&csv::Position>| line_at(header.start + position.map_or(0, |at| at.byte() as usize));
    step.actions.count()?;
    let (mut table, mut horizon) = (TableBuilder::new(step, StateReader::new(step, header.numbering)), None);
    let mut checked = String::new();
    for record in reader(&text[header.start..], header.delimiter).records() {
        budget.check()?;
        let record = record.map_err(|cause| {
            Error::new(format!("cannot read the policy in {name}: {cause}")).at(line(cause.position()))
        })?;
        if record.iter().all(str::is_empty) {
            continue;
        }
        let placed = |error: Error| error.at(line(record.position()));
        header.check_length(&record).map_err(placed)?;
        let monitors = cell(&record, header.monitors);
        if monitors != checked {
            atoms(monitors).and_then(|recorded| check_fingerprints(step, &recorded, name)).map_err(placed)?;
            monitors.clone_into(&mut checked);
        }
        horizon = horizon.max(header.add(&record, text.len(), &mut table).map_err(placed)?);
    }
    Ok(table.finish(name, None, horizon, budget))
}

fn reader(text: &str, delimiter: u8) -> csv::Reader<&[u8]> {
    csv::ReaderBuilder::new().delimiter(delimiter).trim(csv::Trim::All).flexible(true).from_reader(text.as_bytes())
}

impl Header {
    /// The first line that names `state` and `action` under one of the delimiters.
    fn find(text: &str) -> Result<Header> {
        let mut start = 0;
        for line in text.split_inclusive(['\r', '\n']).take(2 * MOST_TITLE_LINES) {
            if let Some(header) = b",;\t".iter().find_map(|&delimiter| Header::parse(line, start, delimiter)) {
                return Ok(header);
            }
            start += line.len();
        }
        Err(Error::new("a policy in CSV starts with a line that names the columns `state` and `action`")
            .note("cells are separated by commas, semicolons or tabs"))
    }

    fn parse(line: &str, start: usize, delimiter: u8) -> Option<Header> {
        let names = reader(line, delimiter).headers().ok()?.clone();
        let find = |name: &str| {
            let letters = |cell: &str| cell.replace(|letter: char| letter.is_whitespace() || "-_".contains(letter), "");
            names.iter().position(|cell| letters(cell).eq_ignore_ascii_case(&letters(name)))
        };
        let monitors = find("monitors");
        // Release 0.1.0 always wrote the values, so a person wrote a file that has neither column.
        let numbering = match (monitors, find("value")) {
            (Some(_), _) => Numbering::Canonical,
            (None, Some(_)) => Numbering::Textual,
            (None, None) => Numbering::Unknown,
        };
        Some(Header {
            start,
            delimiter,
            columns: names.len(),
            steps_left: find("steps_left"),
            state: find("state")?,
            memory: find("memory"),
            action: find("action")?,
            monitors,
            numbering,
        })
    }

    /// A row may lack the last columns if they need not be read, and may end in more cells that are empty.
    fn check_length(&self, record: &StringRecord) -> Result<()> {
        let needed = [Some(self.state), Some(self.action), self.steps_left, self.memory];
        let is_short = needed.into_iter().flatten().any(|column| column >= record.len());
        let is_long = record.iter().skip(self.columns).any(|cell| !cell.is_empty());
        if !is_short && !is_long {
            return Ok(());
        }
        let error = Error::new(format!("this row has {} cells, and the first has {}", record.len(), self.columns));
        Err(if is_long && self.delimiter == b',' {
            error.help("put a cell that holds a comma in double quotes")
        } else {
            error
        })
    }

    /// Adds one row, and gives its `steps_left`.
    fn add(&self, record: &StringRecord, most_stages: usize, table: &mut TableBuilder) -> Result<Option<usize>> {
        let stage = |column: usize| checked_stage(whole_number(&record[column])?, most_stages);
        let steps_left = self.steps_left.map(stage).transpose()?;
        let mut state = atoms(&record[self.state])?;
        state.extend(atoms(cell(record, self.memory))?);
        table.add(steps_left.unwrap_or(1), &state, &atoms(&record[self.action])?)?;
        Ok(steps_left)
    }
}

fn cell(record: &StringRecord, column: Option<usize>) -> &str {
    column.and_then(|column| record.get(column)).unwrap_or("")
}

/// A spreadsheet may write 3 as `3.0` or `3,00`. Three zeros could as well be thousands, and are refused.
fn whole_number(cell: &str) -> Result<usize> {
    let digits = [".0", ",0", ".00", ",00"].iter().find_map(|zeros| cell.strip_suffix(zeros)).unwrap_or(cell);
    digits.parse().map_err(|_| Error::new(format!("`steps_left` takes a whole number, and got `{cell}`")))
}

/// The atoms of a cell, with or without its braces.
fn atoms(list: &str) -> Result<Vec<&str>> {
    let own: Sources = vec![Source { text: list.into(), ..Source::from_text("", "") }].into();
    let spans = formula::atoms(&own, Span::new(SourceId::new(0), 0..list.len()));
    Ok(spans.map_err(|error| Error::new(error.message()))?.iter().map(|span| &list[span.bytes()]).collect())
}
