//! A release's objects by their ids, and the fields in which two copies differ.

use std::collections::BTreeMap;

use kube_manifests::{Id, Manifest, Object};
use pulumi_provider::{PropertyPath, Segment};
use serde_json::Value as Json;

use crate::model::masking::MASK;
use crate::model::secrecy::Secrecy;
use crate::model::secret_keys::is_field_name;

/// How many fields of one object a message names.
pub(super) const MOST_FIELDS: usize = 20;

/// A field that differs between two objects. A value that is absent is null.
pub(super) struct Difference<'a> {
    pub path: PropertyPath,
    pub old: &'a Json,
    pub new: &'a Json,
}

/// A template may turn a secret, or the keys of a secret map, into keys of an object, and disguise
/// them. So with any secret, only the names of fields are shown.
pub(super) fn mask_keys(path: &PropertyPath, secrecy: &Secrecy) -> PropertyPath {
    let may_be_disguised = |key: &str| !secrecy.is_empty() && !is_field_name(key);
    mask_keys_where(path, |key| secrecy.covers_key(key) || may_be_disguised(key))
}

pub(super) fn mask_keys_where(
    path: &PropertyPath,
    is_secret: impl Fn(&str) -> bool,
) -> PropertyPath {
    let mut masked = PropertyPath::root();
    for segment in path.segments() {
        masked.push(match segment {
            Segment::Key(key) if is_secret(key) => Segment::Key(MASK.into()),
            other => other.clone(),
        });
    }
    masked
}

/// A manifest's objects, with `namespace` in the id of each that names none.
pub(super) fn by_id(mut manifest: Manifest, namespace: &str) -> BTreeMap<Id, Object> {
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

pub(super) fn differences<'a>(old: &'a Json, new: &'a Json) -> Vec<Difference<'a>> {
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
