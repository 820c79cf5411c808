//! The bounds that keep a hostile text from using up the memory or the stack.

/// The longest text that is read, in bytes.
pub const MAX_BYTES: usize = 128 << 20;

/// How deep maps and lists may nest. A CRD takes two levels for each level of its schema.
pub const MAX_DEPTH: usize = 400;

/// Roughly how much memory the copies made for anchors and aliases may take in one text, in bytes.
pub const MAX_ALIAS_BYTES: usize = 32 << 20;
