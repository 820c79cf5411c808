//! The three-way merge of client-side apply.
//!
//! The merge is done here and sent as a plain JSON merge patch. It follows the patch strategies of
//! the built-in types, and unlike a strategic merge patch it can tell port 53/TCP from 53/UDP.
//!
//! Throughout, `old` is what was declared last time, `new` is what is declared now, and `live` is
//! what the server holds.

use serde_json::{Map, Value};

use crate::fields::FieldSet;
use crate::pairing::{Ownership, Place, merge_keys, pair_by};
use crate::table::Shape;

/// The live object with what `new` declares, and without what only `old` declared. Everything else
/// stays.
pub fn three_way(old: &Value, new: &Value, live: &Value) -> Value {
    merge(old, new, live, Place::root(new, &Ownership::default()))
}

/// As [`three_way`], but it also merges the lists whose keys only `managedFields` tells, as those
/// of a custom kind.
pub fn three_way_by_managed_fields(old: &Value, new: &Value, live: &Value) -> Value {
    let owners = Ownership {
        others: FieldSet::owned(live, |_| true),
        ..Ownership::default()
    };
    merge(old, new, live, Place::root(new, &owners))
}

fn merge(old: &Value, new: &Value, live: &Value, place: Place<'_>) -> Value {
    match (new, live) {
        (Value::Object(new), Value::Object(live)) => {
            Value::Object(merge_map(old, new, live, place))
        }
        (Value::Array(new), Value::Array(live)) => Value::Array(merge_list(old, new, live, place)),
        _ => new.clone(),
    }
}

fn merge_map(
    old: &Value,
    new: &Map<String, Value>,
    live: &Map<String, Value>,
    place: Place<'_>,
) -> Map<String, Value> {
    let mut merged = live.clone();

    // The keys of this struct exclude each other, as a volume's sources do.
    if place.slot.retains_keys() && old.as_object() != Some(new) {
        merged.retain(|key, _| new.contains_key(key));
    }

    // What is no longer declared goes, except for what others have put inside it.
    for (key, old_value) in old.as_object().into_iter().flatten() {
        if new.contains_key(key) {
            continue;
        }
        if let Some(live_value) = merged.remove(key)
            && let Some(rest) = added_by_others(old_value, &live_value, place.field(key))
        {
            merged.insert(key.clone(), rest);
        }
    }

    for (key, new_value) in new {
        if new_value.is_null() {
            merged.remove(key);
        } else {
            let live_value = live.get(key).unwrap_or(&Value::Null);
            let value = merge(&old[key], new_value, live_value, place.field(key));
            merged.insert(key.clone(), value);
        }
    }
    merged
}

/// What is left of a field that is no longer declared: the entries that others put into a map or a
/// merged list.
fn added_by_others(old: &Value, live: &Value, place: Place<'_>) -> Option<Value> {
    let empty = match place.slot.shape() {
        Shape::Map(_) => Value::Object(Map::new()),
        Shape::Struct(_) if !place.slot.is_pointer() => Value::Object(Map::new()),
        Shape::List(_) if place.slot.merges() => Value::Array(Vec::new()),
        _ => return None,
    };
    let rest = merge(old, &empty, live, place);
    if rest == empty { None } else { Some(rest) }
}

fn merge_list(old: &Value, new: &[Value], live: &[Value], place: Place<'_>) -> Vec<Value> {
    let old = old.as_array().map(Vec::as_slice);
    if let Some(keys) = merge_keys(place.slot).or_else(|| place.list_keys()) {
        return merge_list_by_keys(old.unwrap_or_default(), new, live, &keys, place);
    }
    // A list without keys is replaced whole. But one that has neither changed nor drifted keeps
    // the defaults in its items, and the items that admission appended.
    if old == Some(new) && is_prefix_of(new, live) {
        live.to_vec()
    } else {
        new.to_vec()
    }
}

/// Declared items take the places of the live ones, in declared order. Others' items stay where
/// they are.
fn merge_list_by_keys(
    old: &[Value],
    new: &[Value],
    live: &[Value],
    keys: &[String],
    place: Place<'_>,
) -> Vec<Value> {
    let new_in_old = pair_by(keys, new, old);
    let new_in_live = pair_by(keys, new, live);
    let old_in_live = pair_by(keys, old, live);

    let mut is_ours = vec![false; live.len()];
    for &position in old_in_live.iter().chain(&new_in_live).flatten() {
        is_ours[position] = true;
    }

    let mut our_items = new.iter().enumerate().map(|(index, new_item)| {
        let old_item = new_in_old[index].map_or(&Value::Null, |position| &old[position]);
        let live_item = new_in_live[index].map_or(&Value::Null, |position| &live[position]);
        merge(old_item, new_item, live_item, place.item(live_item))
    });

    let mut merged = Vec::new();
    for (live_item, is_ours) in live.iter().zip(is_ours) {
        if !is_ours {
            merged.push(live_item.clone());
        } else if let Some(item) = our_items.next() {
            merged.push(item);
        }
    }
    merged.extend(our_items);
    merged
}

/// Whether the live list starts with the declared items, to which it may have added fields.
fn is_prefix_of(declared: &[Value], live: &[Value]) -> bool {
    declared.len() <= live.len()
        && declared
            .iter()
            .zip(live)
            .all(|(declared, live)| is_part_of(declared, live))
}

/// Whether the live value is the declared one, but for added fields.
fn is_part_of(declared: &Value, live: &Value) -> bool {
    match (declared, live) {
        (Value::Object(map), Value::Object(_)) => {
            map.iter().all(|(key, value)| is_part_of(value, &live[key]))
        }
        (Value::Array(declared), Value::Array(live)) => {
            declared.len() == live.len() && is_prefix_of(declared, live)
        }
        _ => declared == live,
    }
}

/// The JSON merge patch (RFC 7386) that turns one object into another.
pub fn patch_between(from: &Value, to: &Value) -> Value {
    let (Value::Object(from), Value::Object(to)) = (from, to) else {
        return to.clone();
    };
    let mut patch = Map::new();
    for key in from.keys() {
        if !to.contains_key(key) {
            patch.insert(key.clone(), Value::Null);
        }
    }
    for (key, after) in to {
        let change = match from.get(key) {
            Some(before) if before == after => continue,
            Some(before) => patch_between(before, after),
            None => after.clone(),
        };
        patch.insert(key.clone(), change);
    }
    Value::Object(patch)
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
                json!({
                    "containers": [
                        {"name": "x"},
                        {"name": "a"},
                        {"name": "b", "image": "1", "tty": true},
                        {"name": "gone"},
                    ],
                }),
                json!({
                    "containers": [
                        {"name": "x"},
                        {"name": "b", "image": "2", "tty": true},
                        {"name": "a"},
                    ],
                }),
            ),
            (
                ports(json!([{"containerPort": 53}, {"containerPort": 53, "protocol": "UDP"}])),
                ports(json!([{"containerPort": 53, "protocol": "UDP"}])),
                ports(json!([
                    {"containerPort": 53, "protocol": "TCP"},
                    {"containerPort": 53, "protocol": "UDP"},
                ])),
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
