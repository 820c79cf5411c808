//! The layer that decides whether a 404 means that something does not exist.
//!
//! A gateway that has lost its route answers 404 too, as a page or as a `Status`, and that must not
//! make objects seem gone. So a 404 is believed at once only if it names what was asked for.
//! Otherwise it takes a successful list that lacks the thing: the list of a kind's objects, of a
//! version's kinds, or of the groups. A 404 for such a list is judged in the same way.

use kube_types::Object;
use serde_json::Value;

use super::place::Place;
use super::probe::Probes;
use crate::error::{Result, Status};
use crate::json::{items, text};
use crate::percent::escape;

/// What is known of the thing that a 404 is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Existence {
    Absent,
    /// The API server lists it.
    Listed,
    /// The API server answers, but it keeps no list of such paths.
    Unlisted,
    /// Its kind is no longer served in this version, but is in another.
    InAnotherVersion,
    /// No list could be had.
    Unknown,
}

/// Whether a 404 names the very object that was asked for, or its namespace.
pub(super) fn names_what_was_asked(status: &Status, place: &Place<'_>) -> bool {
    let names =
        |plural: &str, name: &str| !name.is_empty() && status.kind == plural && status.name == name;
    names(place.plural, &place.name) || names("namespaces", place.namespace)
}

/// Looks for `place` in the list that would have it.
pub(super) async fn look_up(place: &Place<'_>, probes: Probes<'_>) -> Existence {
    if place.root.is_empty() {
        return match probes.reach_api_server().await {
            true => Existence::Unlisted,
            false => Existence::Unknown,
        };
    }
    let Some(list_path) = list_path(place) else {
        return Existence::Unknown;
    };
    match probes.get(list_path).await {
        Ok(list) => match is_listed(place, &list) {
            Some(true) => Existence::Listed,
            Some(false) => Existence::Absent,
            None => Existence::Unknown,
        },
        Err(error) if !error.is_not_found() => Existence::Unknown,
        Err(_) if place.name.is_empty() || place.group.is_empty() => Existence::Absent,
        Err(_) => match is_in_another_version(place, probes).await {
            Ok(true) => Existence::InAnotherVersion,
            Err(error) if !error.is_not_found() => Existence::Unknown,
            _ => Existence::Absent,
        },
    }
}

/// A CRD can stop serving a version after discovery. Its objects stay.
async fn is_in_another_version(place: &Place<'_>, probes: Probes<'_>) -> Result<bool> {
    let group = probes.get(format!("/apis/{}", place.group)).await?;
    for version in items(&group["versions"]) {
        let version = escape(text(&version["version"]));
        let kinds = probes.get(format!("/apis/{}/{version}", place.group));
        let kinds = match kinds.await {
            Err(error) if error.is_not_found() => continue,
            kinds => kinds?,
        };
        let mut kinds = items(&kinds["resources"]).iter();
        if kinds.any(|kind| kind["name"] == place.plural) {
            return Ok(true);
        }
    }
    Ok(false)
}

/// `None` for `/api` and `/apis`, which always exist.
fn list_path(place: &Place<'_>) -> Option<String> {
    if !place.name.is_empty() {
        let name = place.name.replace('\\', r"\\");
        let name = name.replace(',', r"\,").replace('=', r"\=");
        let selector = escape(&format!("metadata.name={name}"));
        Some(format!(
            "{}?fieldSelector={selector}",
            place.collection_path()
        ))
    } else if !place.plural.is_empty() {
        Some(place.version_path())
    } else if !place.version.is_empty() || !place.group.is_empty() {
        Some(format!("/{}", place.root))
    } else {
        None
    }
}

/// `None` if `list` is not a whole list of the right sort.
fn is_listed(place: &Place<'_>, list: &Value) -> Option<bool> {
    let members = |key| list.get(key).map(|members| items(members).iter());
    if !place.name.is_empty() {
        let is_listed = members("items")?.any(|object| object.name() == place.name);
        return (is_listed || list.meta("continue").is_empty()).then_some(is_listed);
    }
    if !place.plural.is_empty() {
        return Some(members("resources")?.any(|resource| resource["name"] == place.plural));
    }
    if place.group.is_empty() {
        return Some(members("versions")?.any(|version| version == place.version));
    }
    let Some(group) = members("groups")?.find(|group| group["name"] == place.group) else {
        return Some(false);
    };
    let mut versions = items(&group["versions"]).iter();
    Some(place.version.is_empty() || versions.any(|it| it["version"] == place.version))
}

/// Marks a 404 as the API server's own "not found".
pub(super) fn believe(status: &mut Status) {
    if !status.from_api_server {
        status.from_api_server = true;
        status.reason = "NotFound".to_owned();
        status.message = "the server could not find the requested resource".to_owned();
    }
}

/// Marks a 404 as one that says nothing about the object.
pub(super) fn doubt(status: &mut Status) {
    if status.from_api_server {
        *status = Status::of_gateway(status.code, &status.message);
    }
}
