//! Assets and archives: files and trees of files as property values.

use crate::Map;

/// A file's worth of data. Compare assets by hash: old inputs, and all of a diff, carry nothing else.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Asset {
    /// The SHA-256 of the contents in hex, or empty if nobody has computed it.
    pub hash: String,
    /// Where the contents are.
    pub source: AssetSource,
}

/// Where an [`Asset`]'s contents are.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum AssetSource {
    /// The engine sent only the hash, or the asset is an empty text.
    #[default]
    Omitted,
    /// The contents themselves.
    Text(String),
    /// A local file.
    Path(String),
    /// A URL.
    Uri(String),
}

/// A tree of files. Compare archives by hash: old inputs, and all of a diff, carry nothing else.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Archive {
    /// The engine's hash of the contents, or empty if it has not computed one.
    pub hash: String,
    /// Where the contents are.
    pub source: ArchiveSource,
}

/// Where an [`Archive`]'s contents are.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum ArchiveSource {
    /// The engine sent only the hash.
    #[default]
    Omitted,
    /// Assets and archives by name.
    Assets(Map),
    /// A local directory or archive file.
    Path(String),
    /// The URL of an archive file.
    Uri(String),
}
