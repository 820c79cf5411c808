//! Write a native Pulumi resource provider in Rust.
//!
//! Describe each resource as a struct. The schema, validation, diffs, secrecy and previews all come
//! from it.
//!
//! ```no_run
//! use pulumi_provider::prelude::*;
//!
//! /// A folder on disk.
//! #[derive(Properties)]
//! struct Folder {
//!     /// Where it is.
//!     path: String,
//! }
//!
//! impl Resource for Folder {
//!     type Outputs = ();
//!
//!     async fn create(&self, _: &Context) -> Result<(String, ())> {
//!         std::fs::create_dir(&self.path)?;
//!         Ok((self.path.clone(), ()))
//!     }
//!
//!     async fn delete(_: &Context, old: State<Self>) -> Result<()> {
//!         Ok(std::fs::remove_dir(old.inputs.path)?)
//!     }
//! }
//!
//! fn main() -> std::process::ExitCode {
//!     Package::new("disk", "0.1.0").resource::<Folder>().serve()
//! }
//! ```
//!
//! A [`Package`] holds [`Resource`]s, [`Function`]s and [`ComponentResource`]s, and [`testing`]
//! runs them with no CLI. Where the types are not known until run time, implement [`Provider`] over
//! property [`Value`]s instead, and hand it to [`serve`].
//!
//! This crate knows nothing of any particular cloud, and its protobuf types stay private.
#![warn(missing_docs)]

mod check_failure;
mod cli;
#[cfg(feature = "client")]
pub mod client;
mod component;
mod context;
mod convert;
mod engine_flags;
mod import_command;
mod install;
mod installation;
mod json;
mod log;
mod log_queue;
mod messages;
mod mock_monitor;
mod notation;
mod path;
mod platform;
mod progress;
mod provider;
mod pulumi_cli;
mod redact;
mod server;
mod stack_config;
mod terminal;
pub mod testing;
mod trace;
mod typed;
mod types;
mod urn;
mod value;
mod version;
mod views;
mod wire;

pub use check_failure::CheckFailure;
/// The parser of the command line, for [`Provider::commands`].
pub use clap;
pub use cli::serve;
pub use component::{Component, Monitor, Registered};
pub use context::Context;
pub use import_command::ImportCommand;
pub use install::{installed_folders, installed_version, project_root};
pub use installation::{Bundle, Installation, Project, StackSummary};
pub use log::{Log, Severity};
pub use messages::*;
pub use path::{PropertyPath, Segment};
pub use progress::Progress;
pub use provider::{Capabilities, Provider};
pub use pulumi_cli::{
    PulumiCommand, SavedResource, is_saved_reference, is_saved_secret, pulumi_home,
};
pub use stack_config::config_secrets;
pub use terminal::print;
pub use typed::{
    ComponentResource, Connect, Diff, Function, Method, Mixed, Package, Resource, State,
};
pub use types::{AssetOrArchive, Planned, Properties, Property, Secret, shape};
pub use urn::Urn;
pub use value::{
    Archive, ArchiveSource, Asset, AssetSource, Error, ErrorKind, MAX_DEPTH, Map, Output, Partial,
    ResourceRef, Result, UNKNOWN, Value,
};
pub use version::{Fit, Version};
pub use views::{View, ViewChange, Views};

/// Doc comments become descriptions, and field names are written in camel case. `Option<T>` is
/// optional, and [`Secret<T>`] is always encrypted. For a struct `File` it also defines `FilePlan`,
/// whose fields are [`Planned`].
///
/// | `#[pulumi(...)]` | On | Meaning |
/// |---|---|---|
/// | `name = "x"` | struct, field | The name in Pulumi |
/// | `module = "x"` | struct | The middle of its token, in place of `index` |
/// | `deprecated = "x"` | struct, field | What to use instead |
/// | `default = 80` | field | A string, number or boolean to use when the program gives none |
/// | `replace_on_change` | field | A change replaces the resource |
/// | `alias = "Old"` | struct | An earlier name of a resource or component, as `Name` or `module:Name` |
/// | `env = "X"` | field | The environment variable that stands in for a setting |
/// | `equal_if = f` | field | Two values for which `f(&old, &new)` holds are no change |
/// | `auto_name` | field | A resource's name is made up if the program gives none. It takes `(separator = "_", max_length = 63)` |
/// | `flatten` | field | The properties of the field's struct appear as this one's |
///
/// ```
/// use pulumi_provider::prelude::*;
///
/// #[derive(Properties)]
/// struct Listener {
///     #[pulumi(default = 80)]
///     port: u16,
///     tls_key: Option<Secret<String>>,
/// }
///
/// let listener = Listener { port: 443, tls_key: Some(Secret::new("k".into())) };
/// assert_eq!(listener.to_map(), properties! { "port": 443, "tlsKey": Value::secret("k") });
/// ```
///
/// A field of a type that Pulumi cannot represent does not compile:
///
/// ```compile_fail
/// #[derive(pulumi_provider::Properties)]
/// struct Job {
///     deadline: std::time::Instant,
/// }
/// ```
pub use pulumi_provider_derive::Properties;

/// Each variant's value is its name in camel case, or its `#[pulumi(name = "...")]`.
///
/// ```
/// use pulumi_provider::prelude::*;
///
/// #[derive(Enum)]
/// enum Access {
///     ReadOnly,
///     #[pulumi(name = "rw")]
///     ReadWrite,
/// }
///
/// assert_eq!(vec![Access::ReadOnly, Access::ReadWrite].to_value(), ["readOnly", "rw"].into());
/// ```
pub use pulumi_provider_derive::Enum;

/// What a typed provider needs.
pub mod prelude {
    pub use crate::{
        Archive, ArchiveSource, Asset, AssetOrArchive, AssetSource, CheckFailure, Component,
        ComponentResource, Connect, Context, Diff, Enum, Error, Function, Map, Package, Planned,
        Progress, Properties, Property, Resource, Result, Secret, State, Value, properties,
    };
}
