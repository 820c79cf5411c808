//! The packages that this plugin serves: `kubernetes`, and extensions with typed custom resources.
//!
//! Nothing here runs, or takes memory, until the engine asks.

mod arguments;
mod extensions;
pub(crate) mod mappings;
pub(crate) mod messages;
mod review;
mod sources;
pub(crate) mod translation;

pub(crate) use extensions::Extensions;
pub(crate) use review::Reviewer;
