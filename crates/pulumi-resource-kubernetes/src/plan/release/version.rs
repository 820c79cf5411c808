//! Which version of its chart a Release deploys.
//!
//! A Release with no `version` keeps the one that it has, so that a repository cannot upgrade it
//! unasked: not even by withdrawing that version, or by failing to serve it once.

use pulumi_provider::{Map, Value};

use super::checksum;
use crate::model::release::{CHECKSUM, imported_chart, is_on, text};

/// A chart that was fetched.
pub(crate) struct Fetched {
    pub name: String,
    pub version: String,
    /// The checksum of its files, if it is a folder or an archive on this machine.
    pub local_checksum: Option<String>,
}

/// The version that the Release is to stay at, if that is not the version of `newest`.
///
/// `newest` is what Helm picks for `inputs`, and `old` are the stored inputs.
pub(crate) fn to_hold<'a>(old: &'a Map, inputs: &Map, newest: &Fetched) -> Option<&'a str> {
    let program_chooses = !text(inputs, "version").is_empty();
    let is_same_source = match imported_chart(old) {
        Some(name) => name == newest.name,
        None => {
            text(old, "chart") == text(inputs, "chart")
                && repository(old) == repository(inputs)
                && is_on(old, "devel") == is_on(inputs, "devel")
        }
    };
    if program_chooses || newest.local_checksum.is_some() || !is_same_source {
        return None;
    }
    let deployed = text(old, "version");
    (!deployed.is_empty() && deployed != newest.version).then_some(deployed)
}

/// The warning for a Release that stays at the version `held`.
pub(crate) fn warn_of_holding(held: &str, newest: &Fetched) -> String {
    format!(
        "The release stays at version {held} of {}, though the newest is {}. Set `version` to \
         upgrade, or to a range such as \"*\" to follow the repository.",
        newest.name, newest.version
    )
}

/// Writes the version into the inputs, and for a local chart its checksum.
pub(crate) fn pin(inputs: &mut Map, version: &str, local_checksum: Option<&str>) {
    let is_secret = inputs.get("version").is_some_and(Value::is_secret);
    inputs.insert("version".into(), Value::from(version).secret_if(is_secret));
    if let Some(checksum) = local_checksum {
        inputs.insert(CHECKSUM.into(), Value::from(checksum).secret_if(is_secret));
    }
}

/// Gives checked inputs another version than their chart had.
pub(crate) fn change(inputs: &mut Map, version: &str) {
    let checksum = checksum::carried_over(inputs, version);
    pin(inputs, version, checksum.as_deref());
}

fn repository(inputs: &Map) -> &str {
    let location = inputs
        .get("repositoryOpts")
        .and_then(|options| options.get("repo"));
    location.and_then(Value::as_str).unwrap_or_default()
}
