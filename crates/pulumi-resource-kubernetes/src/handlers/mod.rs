//! One handler for each sort of call. Each gathers facts, asks `plan`, and has a backend act.

pub(crate) mod components;
mod hook_step;
pub(crate) mod invokes;
pub(crate) mod list;
mod notes;
pub(crate) mod object;
pub(crate) mod patch;
pub(crate) mod provider_config;
pub(crate) mod release;
mod session;
mod steps;
mod strict;
mod trace;

pub(crate) use session::Session;
