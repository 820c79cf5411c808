//! Rust types as Pulumi properties: their shapes, and checking, reading and masking values by them.

pub(crate) mod check;
pub(crate) mod config;
mod planned;
mod property;
pub(crate) mod secrecy;
pub mod shape;

pub use planned::Planned;
pub use property::{AssetOrArchive, Properties, Property, Secret};
