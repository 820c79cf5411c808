//! Write a native Pulumi resource provider in Rust.
//!
//! Implement [`Provider`] over property [`Value`]s and hand it to [`serve`], which speaks the plugin protocol.
//! This crate knows nothing of any particular cloud, and its protobuf types stay private.
#![warn(missing_docs)]

mod asset;
mod cli;
#[cfg(feature = "client")]
pub mod client;
mod component;
mod context;
mod error;
mod install;
mod json;
mod messages;
mod path;
mod provider;
mod redact;
mod server;
mod urn;
mod value;
mod wire;

pub use asset::{Archive, ArchiveSource, Asset, AssetSource};
pub use cli::serve;
pub use component::{Alias, Component, ConstructRequest, ConstructResponse, Monitor, Registered, Registration};
pub use context::{Context, Log, Severity};
pub use error::{Error, ErrorKind, Partial, Result};
pub use install::{Fit, Version, installed_version};
pub use messages::*;
pub use path::{PropertyPath, Segment};
pub use provider::{Capabilities, Provider};
pub use urn::Urn;
pub use value::{MAX_DEPTH, Map, Output, ResourceRef, UNKNOWN, Value};
