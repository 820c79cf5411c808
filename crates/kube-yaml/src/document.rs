//! What reading gives.

use serde_json::Value;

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
