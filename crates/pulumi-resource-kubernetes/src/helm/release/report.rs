//! Messages about a release's objects: what an update will change, and what a refresh finds
//! changed.

use std::collections::BTreeMap;

use futures_util::future::join_all;
use kube_engine::Cluster;
use kube_manifests::{Id, Manifest, Object};
use kube_types::Object as _;
use kube_types::normalise::normalise;
use kube_types::pairing::Ownership;
use pulumi_provider::{Context, PropertyPath, Result, Segment};
use serde_json::Value as Json;

use crate::model::masking::{MASK, shorten};
use crate::model::secrecy::Secrecy;
use crate::plan::drift;

const MOST_FIELDS: usize = 20;
const LONGEST_VALUE: usize = 60;

/// A field that differs between two objects. A value that is absent is null.
struct Difference<'a> {
    path: PropertyPath,
    old: &'a Json,
    new: &'a Json,
}

pub(super) fn show_changes(
    cx: &Context,
    before: Manifest,
    after: Manifest,
    namespace: &str,
    secrecy: &Secrecy,
) {
    let before = by_id(before, namespace);
    let after = by_id(after, namespace);
    let mut lines = Vec::new();
    for (id, new) in &after {
        match before.get(id) {
            None => lines.push(format!("+ {}", new.id())),
            Some(old) => lines.extend(describe_update(cx, old, new, secrecy)),
        }
    }
    for (id, old) in &before {
        if after.contains_key(id) {
            continue;
        }
        // In an upgrade, unlike in an uninstall, Helm takes only this exact spelling.
        match old.annotation("helm.sh/resource-policy") {
            Some("keep") => lines.push(format!("- {} (stays in the cluster)", old.id())),
            _ => lines.push(format!("- {}", old.id())),
        }
    }
    if lines.is_empty() {
        cx.info("None of the release's objects changes.");
    } else {
        cx.info(format!(
            "The release's objects change:\n{}",
            lines.join("\n")
        ));
    }
}

fn describe_update(cx: &Context, old: &Object, new: &Object, secrecy: &Secrecy) -> Vec<String> {
    let differences = differences(&old.value, &new.value);
    if differences.is_empty() {
        return Vec::new();
    }
    let mut lines = vec![format!("~ {}", new.id())];
    for Difference {
        path,
        old: before,
        new: after,
    } in differences.iter().take(MOST_FIELDS)
    {
        let is_metadata = matches!(&path.segments()[0], Segment::Key(key) if key == "metadata");
        let is_secret_data = new.kind() == "Secret" && !is_metadata;
        let is_secret = is_secret_data || secrecy.is_in(before) || secrecy.is_in(after);
        let show = |value: &Json| match value {
            Json::Null => "(none)".to_owned(),
            _ if is_secret => MASK.to_owned(),
            _ => shorten(cx.redact(&value.to_string()), LONGEST_VALUE),
        };
        let path = mask_keys(path, secrecy);
        lines.push(format!("    {path}: {} => {}", show(before), show(after)));
    }
    if differences.len() > MOST_FIELDS {
        lines.push(format!("    and {} more", differences.len() - MOST_FIELDS));
    }
    lines
}

/// A template may turn a secret, or the keys of a secret map, into keys of an object.
fn mask_keys(path: &PropertyPath, secrecy: &Secrecy) -> PropertyPath {
    let mut masked = PropertyPath::root();
    for segment in path.segments() {
        masked.push(match segment {
            Segment::Key(key) if secrecy.covers_key(key) => Segment::Key(MASK.into()),
            other => other.clone(),
        });
    }
    masked
}

/// Names the fields that have drifted. It shows no value, since a live one may be anybody's secret.
pub(crate) async fn warn_of_drift(
    cx: &Context,
    cluster: &Cluster,
    manifest: Manifest,
    namespace: &str,
    secrecy: &Secrecy,
) {
    let objects = by_id(manifest, namespace);
    let looks = objects
        .iter()
        .map(|(id, object)| describe_drift(cluster, object, &id.namespace, secrecy));
    let mut lines = Vec::new();
    for (object, drift) in objects.values().zip(join_all(looks).await) {
        match drift {
            Ok(None) => {}
            Ok(Some(drift)) => lines.push(format!("  {} {drift}", object.id())),
            Err(error) => lines.push(format!("  {} cannot be read: {error}", object.id())),
        }
    }
    if !lines.is_empty() {
        cx.warning(format!(
            "These objects differ from the release until its next upgrade:\n{}",
            lines.join("\n")
        ));
    }
}

async fn describe_drift(
    cluster: &Cluster,
    object: &Object,
    namespace: &str,
    secrecy: &Secrecy,
) -> Result<Option<String>> {
    let live = match cluster
        .resource(object.api_version(), object.kind())
        .await?
    {
        Some(resource) => {
            cluster
                .get(&resource, Some(namespace), object.name())
                .optional()
                .await?
        }
        None => None,
    };
    let Some(live) = live else {
        return Ok(Some("is missing".into()));
    };
    let mut declared = object.value.clone();
    normalise(&mut declared);
    let seen = drift::forgiving_projection(&declared, &live, &Ownership::default());
    let paths: Vec<_> = differences(&declared, &seen)
        .iter()
        .take(MOST_FIELDS)
        .map(|difference| mask_keys(&difference.path, secrecy).to_string())
        .collect();
    if paths.is_empty() {
        return Ok(None);
    }
    Ok(Some(format!("has changed: {}", paths.join(", "))))
}

/// A manifest's objects, with `namespace` in the id of each that names none.
fn by_id(mut manifest: Manifest, namespace: &str) -> BTreeMap<Id, Object> {
    manifest.objects.retain(Object::is_typed);
    // A report never fails, so a malformed list stays one object.
    let mut flat = manifest.clone();
    if flat.flatten().is_ok() {
        manifest = flat;
    }
    let mut objects = BTreeMap::new();
    for object in manifest.objects {
        let mut id = object.id();
        if id.namespace.is_empty() {
            id.namespace = namespace.into();
        }
        objects.insert(id, object);
    }
    objects
}

fn differences<'a>(old: &'a Json, new: &'a Json) -> Vec<Difference<'a>> {
    let mut found = Vec::new();
    compare(old, new, PropertyPath::root(), &mut found);
    found
}

fn compare<'a>(old: &'a Json, new: &'a Json, path: PropertyPath, found: &mut Vec<Difference<'a>>) {
    match (old, new) {
        _ if old == new => {}
        (Json::Object(before), Json::Object(after)) => {
            let added_keys = after.keys().filter(|key| !before.contains_key(*key));
            for key in before.keys().chain(added_keys) {
                compare(&old[key], &new[key], path.key(key), found);
            }
        }
        (Json::Array(before), Json::Array(after)) => {
            for index in 0..before.len().max(after.len()) {
                compare(&old[index], &new[index], path.index(index), found);
            }
        }
        _ => found.push(Difference { path, old, new }),
    }
}
