//! Why a text could not be read, and where.

use std::fmt;

use libyaml_safer::Mark;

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
    pub(crate) fn at(mark: Mark, lines_before: usize, reason: impl Into<String>) -> Self {
        let line = lines_before + mark.line as usize + 1;
        Self::new(line, mark.column as usize + 1, reason)
    }

    /// An error at the character that follows `before`.
    pub(crate) fn after(before: &str, lines_before: usize, reason: impl Into<String>) -> Self {
        let line = lines_before + before.matches('\n').count() + 1;
        let column = before.chars().rev().take_while(|&c| c != '\n').count() + 1;
        Self::new(line, column, reason)
    }

    /// Adds the likely cause, if the line or the one before it has a fault that is hard to see or
    /// that pasting leaves.
    pub(crate) fn with_hint(mut self, text: &str) -> Self {
        if let Some(hint) = hint(text, self.line) {
            self.reason += &format!(" ({hint})");
        }
        self
    }

    /// The parser's complaint about `part`.
    pub(crate) fn syntax(error: &libyaml_safer::Error, part: &str, lines_before: usize) -> Self {
        let Some(mark) = error.problem_mark() else {
            let before = part.split(is_forbidden).next().unwrap_or_default();
            return Self::after(before, lines_before, error.problem());
        };
        let mut reason = error.problem().to_owned();
        let rest = part.get(mark.index as usize..).unwrap_or_default();
        if let (Some(context), Some(start)) = (error.context(), error.context_mark()) {
            reason += &format!(" {context}");
            // What was never closed shows only at the end.
            if rest.trim().is_empty() {
                return Self::at(start, lines_before, reason);
            }
            if start.line != mark.line {
                reason += &format!(
                    " that starts on line {}",
                    lines_before + start.line as usize + 1
                );
            }
        }
        if rest.starts_with(['@', '`', '%']) {
            reason += "; quote the value";
        }
        Self::at(mark, lines_before, reason)
    }
}

/// Whether YAML allows a character only as an escape.
fn is_forbidden(c: char) -> bool {
    let is_space = matches!(c, '\t' | '\n' | '\r' | '\u{85}');
    (c.is_control() && !is_space) || matches!(c, '\u{fffe}' | '\u{ffff}')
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
