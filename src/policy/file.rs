//! The envelope of a policy file: one JSON object with `format`, `version` and `kind`, and the fields of that kind.
//!
//! A file must open in every later release. So a field keeps its name and meaning for good, readers pass over
//! fields that they do not know, and `version` rises only when an older reader would misread a file.
//! Files name states and actions by their atoms. The only numbers of ours are those of [`monitors`](super::monitors).

use std::io::{self, Write};

use serde::{Deserialize, Serialize};

use super::monitors::{Numbering, StateReader, check_fingerprints, fingerprints};
use crate::base::error::{Error, Result};
use crate::base::source::{Source, SourceId, Sources, Span};
use crate::model::Step;

const FORMAT: &str = "credal-policy";
/// Version 2 differs from 1 only in how it numbers the states of monitors.
const VERSION: u64 = 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    /// An action for each state, and for each step of a finite horizon.
    Table,
    /// A policy whose memory is an automaton that reads the run.
    Automaton,
    /// A finite-state controller that reads observations.
    Controller,
}

/// Writes the text of a policy file. `body` serializes as a struct.
pub fn write(out: &mut dyn Write, kind: Kind, body: &impl Serialize) -> io::Result<()> {
    write_envelope(out, 1, kind, Vec::new(), body)
}

/// The same for a policy that names the states of a step, and so the memory of its monitors.
pub fn write_over_states(out: &mut dyn Write, kind: Kind, step: &Step, body: &impl Serialize) -> io::Result<()> {
    let could_be_misread = step.program.process.monitors.iter().any(|monitor| monitor.depends_on_order);
    write_envelope(out, if could_be_misread { 2 } else { 1 }, kind, fingerprints(step), body)
}

fn write_envelope(
    out: &mut dyn Write,
    version: u64,
    kind: Kind,
    monitors: Vec<String>,
    body: &impl Serialize,
) -> io::Result<()> {
    #[derive(Serialize)]
    struct Envelope<B> {
        format: &'static str,
        version: u64,
        kind: Kind,
        #[serde(skip_serializing_if = "Vec::is_empty")]
        monitors: Vec<String>,
        #[serde(flatten)]
        body: B,
    }
    let envelope = Envelope { format: FORMAT, version, kind, monitors, body };
    envelope.serialize(&mut serde_json::Serializer::with_formatter(&mut *out, RowPerLine::default()))?;
    out.write_all(b"\n")
}

/// Compact JSON with each object starting a line, so that a policy can be searched and compared by lines.
#[derive(Default)]
struct RowPerLine {
    begun: bool,
}

impl serde_json::ser::Formatter for RowPerLine {
    fn begin_object<W: ?Sized + Write>(&mut self, out: &mut W) -> io::Result<()> {
        out.write_all(if std::mem::replace(&mut self.begun, true) { b"\n{" } else { b"{" })
    }
}

/// A JSON policy file whose envelope has been checked.
#[derive(Clone)]
pub struct PolicyFile {
    pub kind: Kind,
    pub source: SourceId,
    pub name: String,
    monitors: Vec<String>,
    numbering: Numbering,
}

impl PolicyFile {
    pub fn open(source: SourceId, sources: &Sources) -> Result<PolicyFile> {
        #[derive(Deserialize)]
        struct Envelope {
            format: Option<String>,
            version: Option<u64>,
            kind: Option<String>,
            monitors: Option<Vec<String>>,
        }
        let name = &sources[source].name;
        let envelope: Envelope = parse(source, sources)?;
        let (Some(FORMAT), Some(version)) = (envelope.format.as_deref(), envelope.version) else {
            let message = format!("{name} is not a policy file: it lacks \"format\": \"{FORMAT}\" or \"version\"");
            return Err(Error::new(message).help("solve --policy-out FILE writes one"));
        };
        if version > VERSION {
            let message = format!("{name} has version {version} of the policy format");
            return Err(Error::new(message).help(format!("this release reads up to version {VERSION}; update credal")));
        }
        let kind = serde_json::from_value(envelope.kind.unwrap_or_default().into());
        let kind = kind.map_err(|cause| Error::new(format!("{name} has no known \"kind\" of policy: {cause}")))?;
        let is_canonical = version >= 2 || envelope.monitors.is_some();
        let numbering = if is_canonical { Numbering::Canonical } else { Numbering::Textual };
        Ok(PolicyFile { kind, source, name: name.clone(), monitors: envelope.monitors.unwrap_or_default(), numbering })
    }

    /// The reader of the file's states, unless it was written for other monitors than the step has.
    pub fn states<'a>(&self, step: &'a Step) -> Result<StateReader<'a>> {
        check_fingerprints(step, &self.monitors, &self.name)?;
        Ok(StateReader::new(step, self.numbering))
    }

    /// Reads the fields of the file's kind.
    pub fn body<'a, B: Deserialize<'a>>(&self, sources: &'a Sources) -> Result<B> {
        parse(self.source, sources)
    }
}

fn parse<'a, B: Deserialize<'a>>(source: SourceId, sources: &'a Sources) -> Result<B> {
    let Source { name, text, .. } = &sources[source];
    serde_json::from_str(text).map_err(|cause| {
        let line: usize = text.split_inclusive('\n').take(cause.line().saturating_sub(1)).map(str::len).sum();
        let place = text.floor_char_boundary(line + cause.column().saturating_sub(1));
        Error::new(format!("cannot read the policy in {name}: {cause}")).at(Span::new(source, place..place))
    })
}
