//! Plumbing that more than one crate needs. It knows neither Pulumi nor Kubernetes.
#![warn(missing_docs)]

#[cfg(feature = "process")]
pub mod process;
pub mod secret;
pub mod spelling;
pub mod url;
