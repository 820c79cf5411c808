//! Shows the plugin's own `tracing` events as the engine's debug messages.
//!
//! When the user has not asked for them, no subscriber is installed, and an event costs one
//! comparison.

mod subscriber;
mod switch;

pub(crate) use subscriber::{attach_to, crate_of, in_call, install};
pub(crate) use switch::{is_asked_of_engine, is_asked_of_plugin};
