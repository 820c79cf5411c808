//! The members of a manifest's custom resource whose value is null.
//!
//! A [`Document`](super::document::Document) has none, so they are no difference from the inputs of
//! the official provider, which drops them. The stored inputs keep them for the next write.

use kube_types::Object;
use kube_types::path::{Path, Step};
use pulumi_provider::{Map, Value};
use serde_json::Value as Json;

use super::members;
use super::scope::{declares_custom, is_custom};

/// In these a null means nothing.
const NOT_FREE_FORM: [&str; 2] = ["metadata", "status"];

/// Where a custom resource has nulls. A built-in kind has none that matter.
pub(crate) fn among(object: &Json) -> Vec<Path> {
    let mut found = Vec::new();
    if is_custom(object.api_version(), object.kind()) {
        collect(object, &mut Path::default(), &mut found);
    }
    let is_skipped = |path: &Path, key| path.starts_with(&Path::of(&[key]));
    found.retain(|path| !NOT_FREE_FORM.iter().any(|key| is_skipped(path, key)));
    found
}

/// As [`among`], for a resource's inputs.
pub(crate) fn among_inputs(inputs: &Map) -> Vec<Path> {
    if !declares_custom(inputs) {
        return Vec::new();
    }
    let members = inputs.iter().map(|(key, it)| (key.clone(), it.to_json()));
    among(&members.collect())
}

fn collect(value: &Json, path: &mut Path, found: &mut Vec<Path>) {
    match value {
        Json::Null if matches!(path.0.last(), Some(Step::Key(_))) => found.push(path.clone()),
        Json::Array(items) => {
            for (index, item) in items.iter().enumerate() {
                path.within(Step::Index(index), |path| collect(item, path, found));
            }
        }
        Json::Object(members) => {
            for (key, member) in members {
                path.within(Step::Key(key.clone()), |path| collect(member, path, found));
            }
        }
        _ => {}
    }
}

/// Puts the nulls back into inputs, where their maps exist and have no other value.
pub(crate) fn restore(inputs: &mut Map, nulls: &[Path]) {
    for path in nulls {
        members::restore(inputs, path, Value::Null);
    }
}

/// Puts one null back into an object.
pub(crate) fn put(object: &mut Json, path: &Path) {
    let Some((Step::Key(key), parents)) = path.0.split_last() else {
        return;
    };
    let parent = parents.iter().try_fold(object, |value, step| match step {
        Step::Key(key) => value.get_mut(key),
        Step::Index(index) => value.get_mut(index),
    });
    if let Some(Json::Object(members)) = parent {
        members.entry(key).or_insert(Json::Null);
    }
}
