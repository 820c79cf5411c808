//! The three-way merge of client-side apply.
//!
//! The merge is done here and sent as a plain JSON merge patch. It follows the patch strategies of the built-in types,
//! and unlike a strategic merge patch it can tell port 53/TCP from 53/UDP.

use serde_json::{Map, Value};

use crate::pairing::{merge_keys, pair_by};
use crate::table::{Shape, Slot};

/// The live object with what `new` declares, and without what only `old` declared. Everything else stays.
pub fn three_way(old: &Value, new: &Value, live: &Value) -> Value {
    merge(old, new, live, Slot::of(new))
}

fn merge(old: &Value, new: &Value, live: &Value, slot: Slot) -> Value {
    match (new, live) {
        (Value::Object(new), Value::Object(live)) => Value::Object(merge_map(old, new, live, slot)),
        (Value::Array(new), Value::Array(live)) => match merge_keys(slot) {
            Some(keys) => Value::Array(merge_list(
                old.as_array().map_or(&[], Vec::as_slice),
                new,
                live,
                &keys,
                slot,
            )),
            // An unchanged list keeps the defaults in its items, and the items that admission appended.
            None if old.as_array() == Some(new) && is_prefix(new, live) => {
                Value::Array(live.clone())
            }
            None => Value::Array(new.clone()),
        },
        _ => new.clone(),
    }
}

fn merge_map(
    old: &Value,
    new: &Map<String, Value>,
    live: &Map<String, Value>,
    slot: Slot,
) -> Map<String, Value> {
    let mut merged = live.clone();
    if slot.retains_keys() && old.as_object() != Some(new) {
        merged.retain(|key, _| new.contains_key(key));
    }
    for (key, old) in old
        .as_object()
        .into_iter()
        .flatten()
        .filter(|(key, _)| !new.contains_key(*key))
    {
        if let Some(rest) = merged
            .remove(key)
            .and_then(|live| withdraw(old, &live, slot.child(key)))
        {
            merged.insert(key.clone(), rest);
        }
    }
    for (key, new) in new {
        match new {
            Value::Null => merged.remove(key),
            _ => merged.insert(
                key.clone(),
                merge(
                    &old[key],
                    new,
                    live.get(key).unwrap_or(&Value::Null),
                    slot.child(key),
                ),
            ),
        };
    }
    merged
}

/// What is left of a field that is no longer declared: the entries that others put into a map or a merged list.
fn withdraw(old: &Value, live: &Value, slot: Slot) -> Option<Value> {
    let nothing = match slot.shape() {
        Shape::Map(_) => Value::Object(Map::new()),
        Shape::Struct(_) if !slot.is_pointer() => Value::Object(Map::new()),
        Shape::List(_) if slot.merges() => Value::Array(Vec::new()),
        _ => return None,
    };
    Some(merge(old, &nothing, live, slot)).filter(|rest| *rest != nothing)
}

/// Declared items take the places of the live ones, in declared order. Others' items stay where they are.
fn merge_list(
    old: &[Value],
    new: &[Value],
    live: &[Value],
    keys: &[String],
    slot: Slot,
) -> Vec<Value> {
    let (in_old, in_live) = (pair_by(keys, new, old), pair_by(keys, new, live));
    let mut declared = new.iter().enumerate().map(|(index, item)| {
        let old = in_old[index].map_or(&Value::Null, |at| &old[at]);
        merge(
            old,
            item,
            in_live[index].map_or(&Value::Null, |at| &live[at]),
            slot.item(),
        )
    });
    let mut ours = vec![false; live.len()];
    pair_by(keys, old, live)
        .iter()
        .chain(&in_live)
        .flatten()
        .for_each(|at| ours[*at] = true);
    let places = live.iter().zip(ours).filter_map(|(item, ours)| {
        if ours {
            declared.next()
        } else {
            Some(item.clone())
        }
    });
    let mut merged: Vec<Value> = places.collect();
    merged.extend(declared);
    merged
}

fn is_prefix(declared: &[Value], live: &[Value]) -> bool {
    declared.len() <= live.len()
        && declared
            .iter()
            .zip(live)
            .all(|(declared, live)| is_part_of(declared, live))
}

fn is_part_of(declared: &Value, live: &Value) -> bool {
    match (declared, live) {
        (Value::Object(map), Value::Object(_)) => {
            map.iter().all(|(key, value)| is_part_of(value, &live[key]))
        }
        (Value::Array(declared), Value::Array(live)) => {
            declared.len() == live.len() && is_prefix(declared, live)
        }
        _ => declared == live,
    }
}

/// The JSON merge patch (RFC 7386) that turns one object into another.
pub fn patch_between(from: &Value, to: &Value) -> Value {
    let (Value::Object(from), Value::Object(to)) = (from, to) else {
        return to.clone();
    };
    let removed = from
        .keys()
        .filter(|key| !to.contains_key(*key))
        .map(|key| (key, Value::Null));
    let changed = to
        .iter()
        .filter(|(key, value)| from.get(*key) != Some(value));
    removed
        .chain(changed.map(|(key, value)| {
            (
                key,
                patch_between(from.get(key).unwrap_or(&Value::Null), value),
            )
        }))
        .collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_what_was_declared_changes() {
        let pod = |spec| json!({"apiVersion": "v1", "kind": "Pod", "spec": spec});
        let ports = |ports| json!({"containers": [{"name": "a", "ports": ports}]});
        for (old, new, live, expected) in [
            (
                json!({"hostname": "a"}),
                json!({}),
                json!({"hostname": "a", "subdomain": "x"}),
                json!({"subdomain": "x"}),
            ),
            (
                json!({"nodeSelector": {"a": "1"}}),
                json!({}),
                json!({"nodeSelector": {"a": "1", "x": "1"}}),
                json!({"nodeSelector": {"x": "1"}}),
            ),
            (
                json!({"dnsConfig": {"searches": ["a"]}}),
                json!({}),
                json!({"dnsConfig": {"searches": ["a"], "options": []}}),
                json!({}),
            ),
            (
                json!({"containers": [{"name": "a"}, {"name": "b"}, {"name": "gone"}]}),
                json!({"containers": [{"name": "b", "image": "2"}, {"name": "a"}]}),
                json!({"containers": [{"name": "x"}, {"name": "a"}, {"name": "b", "image": "1", "tty": true}, {"name": "gone"}]}),
                json!({"containers": [{"name": "x"}, {"name": "b", "image": "2", "tty": true}, {"name": "a"}]}),
            ),
            (
                ports(json!([{"containerPort": 53}, {"containerPort": 53, "protocol": "UDP"}])),
                ports(json!([{"containerPort": 53, "protocol": "UDP"}])),
                ports(
                    json!([{"containerPort": 53, "protocol": "TCP"}, {"containerPort": 53, "protocol": "UDP"}]),
                ),
                ports(json!([{"containerPort": 53, "protocol": "UDP"}])),
            ),
            (
                json!({"volumes": [{"name": "v"}]}),
                json!({"volumes": [{"name": "v", "hostPath": {"path": "/"}}]}),
                json!({"volumes": [{"name": "v", "emptyDir": {}}]}),
                json!({"volumes": [{"name": "v", "hostPath": {"path": "/"}}]}),
            ),
            (
                json!({"tolerations": [{"key": "a"}]}),
                json!({"tolerations": [{"key": "a"}]}),
                json!({"tolerations": [{"key": "a"}, {"key": "by-admission"}]}),
                json!({"tolerations": [{"key": "a"}, {"key": "by-admission"}]}),
            ),
        ] {
            assert_eq!(three_way(&pod(old), &pod(new), &pod(live)), pod(expected));
        }
    }

    #[test]
    fn a_patch_holds_only_the_differences() {
        let patch = patch_between(
            &json!({"a": {"b": 1, "c": 2}, "d": [1], "e": 1}),
            &json!({"a": {"b": 1}, "d": [2], "e": 1}),
        );
        assert_eq!(patch, json!({"a": {"c": null}, "d": [2]}));
    }
}
