//! Check and Diff of a Helm Release, the drift of its objects, and its chart's CRDs.

pub(crate) mod check;
pub(crate) mod checksum;
pub(crate) mod crds;
pub(crate) mod diff;
pub(crate) mod drift;
pub(crate) mod identity;
pub(crate) mod import;
pub(crate) mod quirks;
pub(crate) mod residue;
pub(crate) mod values;
pub(crate) mod version;
