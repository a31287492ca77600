//! Errors and warnings as data, and their one wording on a terminal.

use std::fmt;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use schemars::JsonSchema;
use serde::Serialize;

use super::source::{Sources, Span};

/// The result of anything that the user's input can make fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Whose fault an [`Error`] is. The discriminant is the exit status.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// Something doubtful that did not stop the run.
    Warning = 0,
    /// The program or its question is at fault.
    Program = 1,
    /// An option has a value that makes no sense.
    Usage = 2,
    /// The run stopped at a limit, or was interrupted.
    Limit = 3,
}

/// A message with its places in the user's text, its cause, and the way out.
#[derive(Clone, Debug)]
pub struct Error(Box<Diagnostic>);

#[derive(Clone, Debug)]
struct Diagnostic {
    kind: ErrorKind,
    message: String,
    labels: Vec<(Span, String)>,
    footers: Vec<(Level<'static>, String)>,
    sources: Option<Sources>,
    witness: Option<Witness>,
}

/// Why a program is inconsistent: some outcomes of its choices under which it has no stable model.
#[derive(Clone, Debug, Default, PartialEq, Serialize, JsonSchema)]
pub struct Witness {
    /// The heads of probabilistic clauses that are drawn, in sorted order.
    pub drawn: Vec<String>,
    /// The heads that are not drawn. The choices that neither list mentions may have any outcome.
    pub not_drawn: Vec<String>,
    /// The ground rules that are then in conflict. It is empty if a limit stopped the search for them.
    pub rules: Vec<String>,
    /// The least and the greatest mass of all total choices without a stable model, unless it was only estimated.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mass: Option<[f64; 2]>,
    /// For one step of a decision process: the fluents that hold in its state.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub state: Option<Vec<String>>,
    /// For one step of a decision process: the atoms of its action.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub action: Option<Vec<String>>,
}

impl Error {
    /// An error that points at no place, for callers that report their own faults in the same form.
    pub fn of(kind: ErrorKind, message: String) -> Error {
        let (labels, footers) = Default::default();
        Error(Box::new(Diagnostic { kind, message, labels, footers, sources: None, witness: None }))
    }

    pub(crate) fn new(message: impl Into<String>) -> Error {
        Error::of(ErrorKind::Program, message.into())
    }

    pub(crate) fn usage(message: impl Into<String>) -> Error {
        Error::of(ErrorKind::Usage, message.into())
    }

    pub(crate) fn limit(message: impl Into<String>) -> Error {
        Error::of(ErrorKind::Limit, message.into())
    }

    pub(crate) fn warning(message: impl Into<String>) -> Error {
        Error::of(ErrorKind::Warning, message.into())
    }

    /// Marks a place. The first one is the error's own.
    pub(crate) fn at(self, span: Span) -> Error {
        self.label(span, "")
    }

    pub(crate) fn label(mut self, span: Span, text: impl Into<String>) -> Error {
        self.0.labels.push((span, text.into()));
        self
    }

    /// Says first in what circumstances the message holds.
    pub(crate) fn prefixed(mut self, circumstances: &str) -> Error {
        self.0.message = format!("{circumstances}, {}", self.0.message);
        self
    }

    pub(crate) fn note(mut self, text: impl Into<String>) -> Error {
        self.0.footers.push((Level::NOTE, text.into()));
        self
    }

    pub(crate) fn help(mut self, text: impl Into<String>) -> Error {
        self.0.footers.push((Level::HELP, text.into()));
        self
    }

    /// Attaches the texts that the spans point into, unless some are attached already.
    pub(crate) fn within(mut self, sources: &Sources) -> Error {
        self.0.sources.get_or_insert_with(|| sources.clone());
        self
    }

    pub(crate) fn with_witness(mut self, witness: Witness) -> Error {
        self.0.witness = Some(witness);
        self
    }

    /// Names the step that the witness belongs to, if there is a witness.
    pub(crate) fn in_step(mut self, state: Vec<String>, action: Vec<String>) -> Error {
        if let Some(witness) = &mut self.0.witness {
            (witness.state, witness.action) = (Some(state), Some(action));
        }
        self
    }

    /// The cause of the inconsistency, if this error reports one.
    ///
    /// ```
    /// use credal::{Program, QueryOptions, Syntax};
    ///
    /// let program = Program::from_text("0.25::a. b :- a, not b. query(b).", Syntax::Prolog);
    /// let error = program.query(&QueryOptions::default()).unwrap_err();
    /// assert_eq!(error.witness().unwrap().drawn, ["a"]);
    /// ```
    pub fn witness(&self) -> Option<&Witness> {
        self.0.witness.as_ref()
    }

    /// Whose fault this is.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The first line of the message.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// The file and line that the message points at.
    pub fn place(&self) -> Option<(&str, usize)> {
        let (sources, &(span, _)) = (self.0.sources.as_ref()?, self.0.labels.first()?);
        let span = sources.origin(span);
        Some((&sources[span.source].name, sources.line(span)))
    }

    /// The whole message, with the source lines quoted.
    pub fn render(&self, colour: bool) -> String {
        let Diagnostic { kind, message, labels, footers, sources, .. } = &*self.0;
        let level = if *kind == ErrorKind::Warning { Level::WARNING } else { Level::ERROR };
        let mut group = Group::with_title(level.primary_title(message));
        if let Some(sources) = sources {
            let labels: Vec<_> = labels.iter().map(|(span, text)| (sources.origin(*span), text)).collect();
            let files: indexmap::IndexSet<_> = labels.iter().map(|(span, _)| span.source).collect();
            for file in files {
                let marks = labels.iter().enumerate().filter(|(_, (span, _))| span.source == file);
                let marks = marks.map(|(position, (span, text))| {
                    let kind = if position == 0 { AnnotationKind::Primary } else { AnnotationKind::Context };
                    kind.span(span.bytes()).label((!text.is_empty()).then_some(text.as_str()))
                });
                group =
                    group.element(Snippet::source(&*sources[file].text).path(&sources[file].name).annotations(marks));
            }
        }
        let group = group.elements(footers.iter().map(|(level, text)| level.clone().message(text)));
        if colour { Renderer::styled() } else { Renderer::plain() }.render(&[group])
    }
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.render(false))
    }
}

impl std::error::Error for Error {}

/// Keeps a limit that cut a result short as its shortfall, since what came before it still stands.
pub fn up_to_limit(result: Result<()>, stopped: &mut Option<Error>) -> Result<()> {
    match result {
        Err(limit) if limit.kind() == ErrorKind::Limit => {
            stopped.get_or_insert(limit);
            Ok(())
        }
        result => result,
    }
}

/// The candidate that `name` is most likely a misspelling of.
pub fn nearest<S: AsRef<str>>(name: &str, candidates: impl IntoIterator<Item = S>) -> Option<S> {
    let allowed = name.chars().count().div_ceil(3);
    let scored = candidates.into_iter().map(|other| (strsim::damerau_levenshtein(name, other.as_ref()), other));
    let near = scored.filter(|&(distance, _)| distance <= allowed);
    near.min_by(|a, b| (a.0, a.1.as_ref()).cmp(&(b.0, b.1.as_ref()))).map(|(_, other)| other)
}
