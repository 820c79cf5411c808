//! Check and Diff of a Helm Release.

pub(crate) mod check;
pub(crate) mod diff;
pub(crate) mod identity;
pub(crate) mod quirks;
pub(crate) mod residue;
pub(crate) mod version;
