//! Plumbing that more than one crate needs. It knows neither Pulumi nor Kubernetes.
#![warn(missing_docs)]

pub mod secret;
pub mod spelling;
pub mod url;
