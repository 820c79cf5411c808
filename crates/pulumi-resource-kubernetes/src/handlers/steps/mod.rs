//! The steps that the handlers of objects and of Patches share.

mod check;
mod diff;
mod read;
mod write;

pub(super) use check::{check, naming, skip_check};
pub(super) use diff::Diff;
pub(super) use read::{keep_state, read};
pub(super) use write::{create, delete, update};
