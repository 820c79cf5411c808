//! Compares old and new inputs, property by property.

use std::collections::BTreeSet;

use crate::types::shape::{Field, Shape};
use crate::{DiffKind, Map, PropertyDiff, PropertyPath, Value};

pub(super) type Changes = Vec<(PropertyPath, PropertyDiff)>;

/// The changes to declared properties. Secrecy is no change, and null is the same as absent.
pub(super) fn diff(fields: &[Field], old: &Map, new: &Map) -> Changes {
    let change = |field: &Field| {
        let side = |map| Map::get(map, field.name).unwrap_or(&Value::Null);
        compare(
            &field.shape,
            side(old),
            side(new),
            PropertyPath::root().key(field.name),
            field.replace_on_change,
        )
    };
    fields.iter().flat_map(change).collect()
}

fn compare(shape: &Shape, old: &Value, new: &Value, path: PropertyPath, replace: bool) -> Changes {
    let inner = compare_parts(shape.bare(), old, new, &path, replace);
    let is_same = match (old.exposed(), new.exposed()) {
        (Value::Array(_), Value::Array(_)) | (Value::Object(_), Value::Object(_)) => {
            // The keys of a secret are secret too, so its changes are reported as one.
            if !old.is_secret() && !new.is_secret() {
                return inner;
            }
            inner.is_empty()
        }
        (Value::Asset(old), Value::Asset(new)) if !old.hash.is_empty() => old.hash == new.hash,
        (Value::Archive(old), Value::Archive(new)) if !old.hash.is_empty() => old.hash == new.hash,
        (Value::Resource(old), Value::Resource(new)) => (&old.urn, &old.id) == (&new.urn, &new.id),
        (_, Value::Unknown) => false,
        (old, new) => old == new,
    };
    if is_same {
        return Vec::new();
    }
    let kind = match (old.is_null(), new.is_null()) {
        (true, _) => DiffKind::Add,
        (_, true) => DiffKind::Delete,
        _ => DiffKind::Update,
    };
    let replace = replace || inner.iter().any(|(_, change)| change.replace);
    vec![(
        path,
        PropertyDiff {
            kind,
            replace,
            input_diff: true,
        },
    )]
}

fn compare_parts(
    shape: &Shape,
    old: &Value,
    new: &Value,
    path: &PropertyPath,
    replace: bool,
) -> Changes {
    let (fields, item) = match shape {
        Shape::Object(_, fields) => (Some(fields()), &Shape::Any),
        Shape::Array(item) | Shape::Map(item) => (None, &**item),
        _ => (None, &Shape::Any),
    };
    // Every part of an unknown is unknown.
    let absent = |side: &Value| {
        if side.is_unknown() {
            &Value::Unknown
        } else {
            &Value::Null
        }
    };
    let mut changes = Vec::new();
    let keys: BTreeSet<_> = [old, new]
        .into_iter()
        .filter_map(Value::as_object)
        .flat_map(Map::keys)
        .collect();
    for key in keys {
        let (shape, replace) = match fields
            .as_ref()
            .map(|fields| fields.iter().find(|field| field.name == key))
        {
            Some(Some(field)) => (&field.shape, replace || field.replace_on_change),
            Some(None) => continue,
            None => (item, replace),
        };
        let [old, new] = [old, new].map(|side| side.get(key).unwrap_or(absent(side)));
        changes.extend(compare(shape, old, new, path.key(key), replace));
    }
    let lengths = [old, new].map(|side| side.as_array().map_or(0, <[Value]>::len));
    for at in 0..lengths[0].max(lengths[1]) {
        let [old, new] = [old, new].map(|side| {
            side.as_array()
                .and_then(|items| items.get(at))
                .unwrap_or(absent(side))
        });
        let mut found = compare(item, old, new, path.index(at), replace);
        if found.is_empty() && at >= lengths[0].min(lengths[1]) {
            // A null item came or went, which changes the list's length.
            let kind = if at >= lengths[0] {
                DiffKind::Add
            } else {
                DiffKind::Delete
            };
            found.push((
                path.index(at),
                PropertyDiff {
                    kind,
                    replace,
                    input_diff: true,
                },
            ));
        }
        changes.extend(found);
    }
    changes
}
