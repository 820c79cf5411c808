//! Which package is being generated, and which definitions belong to it.

use super::index::{Entry, Index};
use crate::error::{Error, Result};

/// The package that holds the built-in kinds.
pub(crate) const BASE: &str = "kubernetes";

/// What is being generated.
pub(crate) struct Package<'a> {
    pub name: &'a str,
    /// For an extension, the version of the base package, whose `meta` types it refers to.
    pub base_version: Option<&'a str>,
    /// The definitions of kinds that are known to have no namespace, besides the built-in ones.
    pub cluster_scoped: &'a [String],
    pub index: Index<'a>,
}

impl Package<'_> {
    pub fn is_extension(&self) -> bool {
        self.base_version.is_some()
    }

    /// The definitions that this package has types for. An extension leaves `meta` to the base.
    pub fn entries(&self) -> impl Iterator<Item = &Entry<'_>> {
        self.index
            .entries()
            .filter(|entry| !(self.is_extension() && entry.is_meta()))
    }
}

/// Checks that a package's version is strict semver, as the CLI demands.
pub(crate) fn check_version(version: &str) -> Result<()> {
    if semver::Version::parse(version).is_err() {
        return Err(Error(format!(
            "the version {version:?} must have three numbers and no `v`, as in 1.0.0"
        )));
    }
    Ok(())
}
