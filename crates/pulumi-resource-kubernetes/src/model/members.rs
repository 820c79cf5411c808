//! Editing one member of a resource's properties, by its path. Secret marks stay in place.

use kube_types::path::{Path, Step};
use pulumi_provider::{Map, Value};

/// The map in which a path ends, and its last key.
pub(crate) fn holder<'a, 'p>(
    properties: &'a mut Map,
    path: &'p Path,
) -> Option<(&'a mut Map, &'p str)> {
    match &path.0[..] {
        [Step::Key(key)] => Some((properties, key)),
        [Step::Key(first), between @ .., Step::Key(key)] => {
            let parent = between
                .iter()
                .try_fold(properties.get_mut(first)?, descend)?;
            Some((parent.as_object_mut()?, key))
        }
        _ => None,
    }
}

/// Adds a member, if its map exists and does not have it.
pub(crate) fn restore(properties: &mut Map, path: &Path, value: Value) {
    if let Some((members, key)) = holder(properties, path) {
        members.entry(key.to_owned()).or_insert(value);
    }
}

fn descend<'a>(value: &'a mut Value, step: &Step) -> Option<&'a mut Value> {
    match (value.exposed_mut(), step) {
        (Value::Object(members), Step::Key(key)) => members.get_mut(key),
        (Value::Array(items), Step::Index(index)) => items.get_mut(*index),
        _ => None,
    }
}
