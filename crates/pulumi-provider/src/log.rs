//! Messages for the user.

use crate::Urn;

/// How much a [`Log`] matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Severity {
    /// Hidden unless the user asks for debug output.
    Debug,
    /// Shown.
    Info,
    /// Shown as a warning.
    Warning,
    /// Shown as an error.
    Error,
}

/// A message for the user.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Log {
    /// How much it matters.
    pub severity: Severity,
    /// The text.
    pub message: String,
    /// The resource that it is about, or empty.
    pub urn: Urn,
    /// Whether it is a status line, which the next one replaces.
    pub ephemeral: bool,
}
