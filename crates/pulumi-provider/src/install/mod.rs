//! `install` and `uninstall`: putting this binary where the Pulumi CLI looks, so that it downloads
//! nothing.

mod commands;
mod files;
mod home;
mod project;

pub use commands::installed_version;
pub(crate) use commands::{Options, diagnose, install, uninstall};
