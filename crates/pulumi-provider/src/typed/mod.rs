//! The typed layer: the schema, Check, Diff, secrecy and previews, all from plain Rust types.

mod check;
mod config;
mod diff;
mod lifecycle;
mod package;
mod planned;
mod property;
mod schema;
mod secrecy;
pub mod shape;
mod traits;

pub(crate) use config::Config;
pub use package::Package;
pub use planned::Planned;
pub use property::{AssetOrArchive, Properties, Property, Secret};
pub(crate) use secrecy::Taint;
pub use traits::{ComponentResource, Function, Resource, State};
