//! The checksum of a local chart, which makes an edit to its files a change.
//!
//! The chart's version is an input of its own, which `ignoreChanges` may name. So a chart that has
//! only another version keeps its hash, followed by the version for which that was computed:
//! `files-sha256:<hash>@1.0.0`.

use pulumi_provider::Map;

use crate::model::release::{self, CHECKSUM_PREFIX, text};

const AT: char = '@';

/// The part of a checksum that changes with the chart's files.
pub(crate) fn hash(checksum: &str) -> &str {
    checksum.split_once(AT).map_or(checksum, |(hash, _)| hash)
}

/// The checksum of a chart whose version is `version`. `old` are the stored inputs.
///
/// `hash_at` gives the hash that the chart's files would have with some version.
pub(crate) fn of_chart(old: &Map, version: &str, hash_at: impl Fn(&str) -> String) -> String {
    let checksum_at = |version: &str| format!("{CHECKSUM_PREFIX}{}", hash_at(version));
    if let Some((hash, hashed_version)) = stored(old)
        && hashed_version != version
        && checksum_at(hashed_version) == hash
    {
        return format!("{hash}{AT}{hashed_version}");
    }
    checksum_at(version)
}

/// The checksum in `inputs`, for inputs that have this `version`.
pub(crate) fn carried_over(inputs: &Map, version: &str) -> Option<String> {
    let (hash, hashed_version) = stored(inputs)?;
    if hashed_version == version {
        return Some(hash.to_owned());
    }
    Some(format!("{hash}{AT}{hashed_version}"))
}

/// The hash in `inputs`, and the version for which it was computed.
fn stored(inputs: &Map) -> Option<(&str, &str)> {
    let checksum = release::checksum(inputs)?;
    let at_own_version = (checksum, text(inputs, "version"));
    Some(checksum.split_once(AT).unwrap_or(at_own_version))
}
