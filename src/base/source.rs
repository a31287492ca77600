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
    /// For text that was made from other sources: where each part starts, in ascending order, and what it stands for.
    pub origins: Arc<[(u32, Span)]>,
}

impl Source {
    pub fn from_text(name: impl Into<String>, text: &str) -> Source {
        let text = text.strip_prefix('\u{feff}').unwrap_or(text).into();
        Source { name: name.into(), path: None, text, origins: Arc::default() }
    }

    /// Reads a file, or standard input for `-`.
    pub fn read(path: &Path) -> Result<Source> {
        let piped = path == Path::new("-");
        let name = if piped { "<stdin>".to_owned() } else { path.display().to_string() };
        let text = match () {
            () if piped => std::io::read_to_string(std::io::stdin()),
            // RDDL is ASCII outside its comments, which published files have in any encoding.
            () if is_rddl(path) => std::fs::read(path).map(|bytes| String::from_utf8_lossy(&bytes).into_owned()),
            () => std::fs::read_to_string(path),
        };
        let text = text.map_err(|cause| match cause.kind() {
            std::io::ErrorKind::InvalidData => Error::new(format!("{name} is not UTF-8 text")).help("save it as UTF-8"),
            _ => Error::new(format!("cannot read {name}: {cause}")),
        })?;
        if u32::try_from(text.len()).is_err() {
            return Err(Error::limit(format!("{name} is larger than the limit of 4 GB")));
        }
        Ok(Source { path: (!piped).then(|| path.to_owned()), ..Source::from_text(name, &text) })
    }

    pub fn is_rddl(&self) -> bool {
        self.path.as_deref().is_some_and(is_rddl)
    }
}

fn is_rddl(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("rddl"))
}

/// Every text that a run has read. Cloning shares the texts.
pub type Sources = IdVec<SourceId, Source>;

impl Sources {
    pub fn text(&self, span: Span) -> &str {
        &self[span.source].text[span.bytes()]
    }

    /// The place in the user's own text that a span stands for.
    pub fn origin(&self, span: Span) -> Span {
        let origins = &self[span.source].origins;
        origins[..origins.partition_point(|&(start, _)| start <= span.start)].last().map_or(span, |&(_, origin)| origin)
    }

    /// The line on which a span starts, counted from 1.
    pub fn line(&self, span: Span) -> usize {
        1 + self[span.source].text.as_bytes()[..span.start as usize].iter().filter(|&&byte| byte == b'\n').count()
    }
}
