//! Why a text could not be read, and where.

use std::fmt;

use granit_parser::{ErrorKind, Marker, ScanError};

use crate::limits::MAX_DEPTH;

/// A fault in a text. It quotes nothing from it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    /// Counted from 1.
    pub line: usize,
    /// Counted from 1.
    pub column: usize,
    /// What is wrong, without the position.
    pub reason: String,
}

impl Error {
    pub(crate) fn new(line: usize, column: usize, reason: impl Into<String>) -> Self {
        Self {
            line,
            column,
            reason: reason.into(),
        }
    }

    /// An error at `mark` in a part of the text that has `lines_before` lines ahead of it.
    pub(crate) fn at(mark: &Marker, lines_before: usize, reason: impl Into<String>) -> Self {
        Self::new(lines_before + mark.line(), mark.col() + 1, reason)
    }

    /// Adds the likely cause, if the line or the one before it has a fault that is hard to see or
    /// that pasting leaves.
    pub(crate) fn with_hint(mut self, text: &str) -> Self {
        if let Some(hint) = hint(text, self.line) {
            self.reason += &format!(" ({hint})");
        }
        self
    }

    pub(crate) fn syntax(error: &ScanError, lines_before: usize) -> Self {
        let reason = match error.kind() {
            ErrorKind::UnexpectedCharacter { .. } => {
                "unexpected character; quote the value".to_owned()
            }
            ErrorKind::UnknownAnchor => "the alias names no anchor of this document".to_owned(),
            ErrorKind::RecursionLimitExceeded => too_deep(),
            kind => kind.to_string(),
        };
        Self::at(error.marker(), lines_before, reason)
    }
}

fn hint(text: &str, line: usize) -> Option<&'static str> {
    let nearby: Vec<&str> = text
        .lines()
        .take(line)
        .skip(line.saturating_sub(2))
        .collect();
    let is_indented_by_tab = |line: &&str| line.trim_start_matches(' ').starts_with('\t');
    if text.contains('\r') && !text.contains('\n') {
        Some("lines end in a bare CR: save with LF or CRLF")
    } else if nearby.iter().any(|line| line.starts_with("```")) {
        Some("remove the Markdown code fence")
    } else if nearby.iter().any(|line| line.contains('\u{a0}')) {
        Some("replace the no-break space on or just above this line")
    } else if nearby.iter().any(is_indented_by_tab) {
        Some("indent with spaces, not tabs")
    } else {
        None
    }
}

pub(crate) fn too_deep() -> String {
    format!("maps and lists nest deeper than the limit of {MAX_DEPTH} levels")
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "line {}, column {}: {}",
            self.line, self.column, self.reason
        )
    }
}

impl std::error::Error for Error {}
