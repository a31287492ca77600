//! clingo's warnings and errors, as data. Their kinds come from its codes, and their places from the prefix of each line.

use std::ffi::c_int;
use std::ops::Range;

use super::sys;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum MessageKind {
    Error,
    /// The error that our patches raise for an integer beyond 32 bits.
    Overflow,
    /// The warning that an instance is left out.
    UndefinedOperation,
    OtherWarning,
}

pub struct Message {
    pub kind: MessageKind,
    /// The message itself, then its notes.
    pub remarks: Vec<Remark>,
}

pub struct Remark {
    /// What it points at, in a program of one line.
    pub bytes: Option<Range<usize>>,
    pub text: String,
}

impl Message {
    pub(super) fn logged(code: c_int, text: &str) -> Message {
        let kind = match code {
            sys::WARNING_RUNTIME_ERROR => MessageKind::Error,
            sys::WARNING_OPERATION_UNDEFINED => MessageKind::UndefinedOperation,
            _ => MessageKind::OtherWarning,
        };
        Message { kind, remarks: remarks(text) }
    }

    pub(super) fn thrown(text: &str) -> Message {
        let kind = if text.ends_with("integer overflow") { MessageKind::Overflow } else { MessageKind::Error };
        Message { kind, remarks: remarks(text) }
    }

    pub fn headline(&self) -> &str {
        self.remarks.first().map_or("", |remark| &remark.text)
    }
}

/// A remark is a line `<block>:1:5-9: level: text`. The indented lines after it quote the rewritten program.
fn remarks(message: &str) -> Vec<Remark> {
    let remark = |line: &str| {
        let mut parts = line.splitn(3, ": ");
        let (place, text) = (parts.next().unwrap_or_default(), parts.nth(1).unwrap_or(line));
        Remark { bytes: bytes(place), text: text.trim_end_matches(':').to_owned() }
    };
    message.lines().filter(|line| !line.is_empty() && !line.starts_with(' ')).map(remark).collect()
}

fn bytes(place: &str) -> Option<Range<usize>> {
    let columns = place.strip_prefix("<block>:1:")?;
    let (start, end) = columns.split_once('-').unwrap_or((columns, columns));
    let offset = |column: &str| column.parse::<usize>().ok()?.checked_sub(1);
    Some(offset(start)?..offset(end)?)
}
