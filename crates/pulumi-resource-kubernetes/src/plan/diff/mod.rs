//! Diff of an object or a Patch: whether it is unchanged, updated or replaced.
//!
//! - `object.rs` decides. Start there.
//! - `sides.rs` brings the old and the new inputs to one form.
//! - `edits.rs` finds where they differ.

mod edits;
mod object;
mod sides;

pub(crate) use edits::between;
pub(crate) use object::{Facts, FromCheck, Verdict, diff, replaces_when_unready};
