//! The user's text, and places in it.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::error::{Error, Result};
use super::id::{IdVec, id};

id!(pub SourceId);

/// A range of bytes in one source.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Span {
    pub source: SourceId,
    pub start: u32,
    pub end: u32,
}

impl Span {
    pub fn new(source: SourceId, bytes: Range<usize>) -> Span {
        Span { source, start: bytes.start as u32, end: bytes.end as u32 }
    }

    pub fn bytes(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

/// A file, or the text of an option such as `--query`.
#[derive(Clone, Debug)]
pub struct Source {
    pub name: String,
    /// Where the file lies, for the files that it includes.
    pub path: Option<PathBuf>,
    pub text: Arc<str>,
}

impl Source {
    pub fn from_text(name: impl Into<String>, text: &str) -> Source {
        Source { name: name.into(), path: None, text: text.strip_prefix('\u{feff}').unwrap_or(text).into() }
    }

    /// Reads a file, or standard input for `-`.
    pub fn read(path: &Path) -> Result<Source> {
        let piped = path == Path::new("-");
        let name = if piped { "<stdin>".to_owned() } else { path.display().to_string() };
        let text = if piped { std::io::read_to_string(std::io::stdin()) } else { std::fs::read_to_string(path) };
        let text = text.map_err(|cause| match cause.kind() {
            std::io::ErrorKind::InvalidData => Error::new(format!("{name} is not UTF-8 text")).help("save it as UTF-8"),
            _ => Error::new(format!("cannot read {name}: {cause}")),
        })?;
        if u32::try_from(text.len()).is_err() {
            return Err(Error::limit(format!("{name} is larger than the limit of 4 GB")));
        }
        Ok(Source { path: (!piped).then(|| path.to_owned()), ..Source::from_text(name, &text) })
    }
}

/// Every text that a run has read. Cloning shares the texts.
pub type Sources = IdVec<SourceId, Source>;

impl Sources {
    pub fn text(&self, span: Span) -> &str {
        &self[span.source].text[span.bytes()]
    }

    /// The line on which a span starts, counted from 1.
    pub fn line(&self, span: Span) -> usize {
        1 + self[span.source].text.as_bytes()[..span.start as usize].iter().filter(|&&byte| byte == b'\n').count()
    }
}
