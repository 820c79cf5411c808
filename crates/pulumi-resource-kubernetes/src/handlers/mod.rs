//! One handler for each sort of call. Each gathers facts, asks `plan`, and has a backend act.

pub(crate) mod components;
mod encrypting;
pub(crate) mod exactness;
mod faults;
mod hook_step;
pub(crate) mod invokes;
pub(crate) mod list;
mod notes;
pub(crate) mod object;
mod older_gaps;
mod older_marks;
mod older_secrets;
pub(crate) mod patch;
pub(crate) mod provider_config;
pub(crate) mod release;
mod release_marks;
mod seen_secrets;
mod session;
mod steps;
mod strict;
mod trace;
mod unknown_fields;

pub(crate) use session::Session;
