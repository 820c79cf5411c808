//! One object in a live cluster. Each verb has a file.

mod contents;
mod create;
mod delete;
mod questions;
mod refusal;
mod update;
mod versions;
mod writing;

pub(crate) use contents::Container;
pub(super) use create::create;
pub(super) use delete::delete;
pub(crate) use questions::{not_served, obsolete, read, try_strictly};
pub(super) use update::update;
pub(crate) use versions::reads_as;
pub(crate) use writing::{locate, patch_current, post, showing_retries, warn_if_recreated};
