//! YAML and JSON as kubectl reads them, and YAML as it writes it.
//!
//! That is YAML 1.1 with Go's quirks: `on` is a boolean, `0644` is octal, a repeated key is no
//! error. Text becomes [`serde_json::Value`]s. The crate does no I/O and knows nothing of kinds.
//! An [`Error`] gives a line and column and never quotes the text, which may hold credentials.
//!
//! ```
//! let documents = kube_yaml::documents("mode: 0644\n---\nenabled: on\n")?;
//! assert_eq!(documents[0].value["mode"], 420);
//! assert_eq!((documents[1].line, &documents[1].value["enabled"]), (3, &true.into()));
//! # Ok::<(), kube_yaml::Error>(())
//! ```

mod error;
mod json;
mod scalar;
mod stream;
#[cfg(test)]
mod tests;
mod tree;
mod write;

pub use error::Error;
pub use json::to_json_string;
use serde_json::Value;
pub use stream::{document, documents, settings};
pub use write::to_string;

/// The longest text that is read, in bytes.
pub const MAX_BYTES: usize = 128 << 20;

/// How deep maps and lists may nest. A CRD takes two levels for each level of its schema.
pub const MAX_DEPTH: usize = 400;

/// Roughly how much memory the copies made for anchors and aliases may take in one text, in bytes.
pub const MAX_ALIAS_BYTES: usize = 32 << 20;

/// One document of a text. Never an empty one.
#[derive(Clone, Debug, PartialEq)]
pub struct Document {
    /// The content. Whole numbers are integers however they were written.
    pub value: Value,
    /// The line where the content starts, counted from 1.
    pub line: usize,
    /// The lines of integers that a 64-bit float cannot hold exactly.
    pub inexact_numbers: Vec<usize>,
}
