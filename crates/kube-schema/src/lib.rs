//! Pulumi package schemas from Kubernetes OpenAPI documents and CRDs.
//!
//! Everything passes through one form, the definitions of an OpenAPI v2 document in which every object has a name:
//!
//! ```text
//! the published SDK's facts ----------------\
//! an OpenAPI document --> flatten -----------+--> package --> base schema
//! CRDs -----------------> flatten --> parameter --> package --> extension schema
//! ```
//!
//! The crate does no I/O, and knows nothing of the plugin protocol.

mod base;
mod extension;
mod flatten;
mod names;
mod openapi;
mod package;
pub mod terraform;
pub mod validate;

pub use base::{base_schema, schema_from_openapi};
pub use extension::{Crd, Extension, ExtensionKind, Renames};
pub use names::UNDERSCORED_KEYS;

/// The release of the published SDKs that the base schema describes.
pub const SDK_VERSION: &str = "4.34.2";

/// Why a schema cannot be made. The message names the cause and, where there is one, the remedy.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Error(String);

/// The result of making a schema.
pub type Result<T> = std::result::Result<T, Error>;

/// Checks that a package's version is strict semver, as the CLI demands.
fn check_version(version: &str) -> Result<()> {
    let refusal = || {
        Error(format!(
            "the version {version:?} must have three numbers and no `v`, as in 1.0.0"
        ))
    };
    semver::Version::parse(version)
        .map(drop)
        .map_err(|_| refusal())
}
