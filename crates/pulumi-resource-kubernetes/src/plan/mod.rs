//! The provider's decisions, as functions from facts to a plan.
//!
//! Nothing here waits, reads a file, asks a cluster or writes a log. A handler gathers the facts,
//! and acts on the plan.
//!
//! To learn whether an edit updates or replaces an object, read `diff/object.rs`, and look the
//! field up in `immutable.rs`.

pub(crate) mod admission;
pub(crate) mod check;
pub(crate) mod children;
pub(crate) mod claim;
pub(crate) mod contents;
pub(crate) mod destination;
pub(crate) mod diff;
pub(crate) mod drift;
pub(crate) mod effect;
pub(crate) mod former_tools;
pub(crate) mod head_start;
pub(crate) mod holdings;
mod hook_keys;
pub(crate) mod hook_room;
pub(crate) mod hooks;
pub(crate) mod ignore_changes;
mod immutable;
pub(crate) mod import;
pub(crate) mod makers;
pub(crate) mod moves;
pub(crate) mod naming;
pub(crate) mod older;
pub(crate) mod provider_config;
pub(crate) mod release;
pub(crate) mod saved_marks;
pub(crate) mod served_schema;
#[cfg(test)]
mod tests;
pub(crate) mod whereabouts;
pub(crate) mod witness;
pub(crate) mod write;
