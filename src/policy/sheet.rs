//! Reading a policy from CSV, as `solve` writes it or a spreadsheet saves it.

use csv::StringRecord;

use super::given::{Given, Lookup, checked_stage};
use crate::base::budget::Budget;
use crate::base::error::{Error, Result};
use crate::base::id::Id;
use crate::base::source::{Source, SourceId, Sources, Span};
use crate::model::Step;
use crate::syntax::formula;

/// Where the columns stand. Others, such as `value`, are passed over.
struct Columns {
    count: usize,
    steps_left: Option<usize>,
    state: usize,
    memory: Option<usize>,
    action: usize,
}

pub fn read<'a>(step: &'a Step, source: SourceId, sources: &Sources, budget: &Budget) -> Result<Given<'a>> {
    let Source { name, text, .. } = &sources[source];
    let line = |position: Option<&csv::Position>| {
        let from = position.map_or(0, |position| position.byte() as usize);
        let rest = text[from..].trim_start();
        let start = text.len() - rest.len();
        Span::new(source, start..start + rest.find(['\r', '\n']).unwrap_or(rest.len()))
    };
    let malformed =
        |cause: csv::Error| Error::new(format!("cannot read the policy in {name}: {cause}")).at(line(cause.position()));
    let mut reader = csv::ReaderBuilder::new().trim(csv::Trim::All).flexible(true).from_reader(text.as_bytes());
    let columns = Columns::find(reader.headers().map_err(malformed)?).map_err(|error| error.at(line(None)))?;
    step.actions.count()?;
    let (mut lookup, mut horizon) = (Lookup::new(step), None);
    for record in reader.records() {
        budget.check()?;
        let record = record.map_err(malformed)?;
        if record.iter().any(|cell| !cell.is_empty()) {
            let steps_left = columns.add(&record, step, text.len(), &mut lookup);
            horizon = horizon.max(steps_left.map_err(|error| error.at(line(record.position())))?);
        }
    }
    Ok(Given::of_table(step, lookup, None, horizon))
}

impl Columns {
    fn find(header: &StringRecord) -> Result<Columns> {
        let find = |name: &str| header.iter().position(|cell| cell.replace([' ', '-'], "_").eq_ignore_ascii_case(name));
        let (Some(state), Some(action)) = (find("state"), find("action")) else {
            return Err(Error::new("a policy in CSV starts with a line that names the columns `state` and `action`")
                .note("cells are separated by commas"));
        };
        Ok(Columns { count: header.len(), steps_left: find("steps_left"), state, memory: find("memory"), action })
    }

    /// Adds one row, and gives its `steps_left`.
    fn add(
        &self,
        record: &StringRecord,
        step: &Step,
        most_stages: usize,
        lookup: &mut Lookup,
    ) -> Result<Option<usize>> {
        if record.len() != self.count {
            return Err(Error::new(format!("this row has {} cells, and the first has {}", record.len(), self.count))
                .help("put a cell that holds a comma in double quotes"));
        }
        let stage = |cell: &str| match cell.parse() {
            Ok(steps_left) => checked_stage(steps_left, most_stages),
            Err(_) => Err(Error::new(format!("`steps_left` takes a whole number, and got `{cell}`"))),
        };
        let steps_left = self.steps_left.map(|column| stage(&record[column])).transpose()?;
        let mut state = atoms(&record[self.state])?;
        state.extend(atoms(self.memory.map_or("", |column| &record[column]))?);
        lookup.add(step, steps_left.unwrap_or(1), &state, &atoms(&record[self.action])?)?;
        Ok(steps_left)
    }
}

/// The atoms of a cell, with or without its braces.
fn atoms(list: &str) -> Result<Vec<&str>> {
    let own: Sources = vec![Source { name: String::new(), path: None, text: list.into() }].into();
    let spans = formula::atoms(&own, Span::new(SourceId::new(0), 0..list.len()));
    Ok(spans.map_err(|error| Error::new(error.message()))?.iter().map(|span| &list[span.bytes()]).collect())
}
