//! JSON patches (RFC 6902) that hold however often the rest of the object changes.
//!
//! A write that is tied to a `resourceVersion` never succeeds on an object whose status changes
//! faster than a round trip. These patches test the UID and the values that they replace instead.

use serde_json::{Map, Value, json};

use crate::object::Object;

const MANAGED_FIELDS: &str = "/metadata/managedFields";

/// Does what `merge_patch` would do to `live`, and fails if a value that it touches has changed.
pub fn guarded(live: &Value, merge_patch: &Value) -> Value {
    let mut operations = vec![test("/metadata/uid", &live.uid().into())];
    change(Some(live), merge_patch, "", &mut operations);
    operations.into()
}

/// The text of a patch. The API server's `test` compares strings as they are written, so they are
/// escaped as Go escapes them.
pub fn to_text(patch: &Value) -> String {
    let mut text = patch.to_string();
    for character in ['<', '>', '&', '\u{2028}', '\u{2029}'] {
        text = text.replace(character, &format!("\\u{:04x}", u32::from(character)));
    }
    text
}

fn change(live: Option<&Value>, patch: &Value, pointer: &str, operations: &mut Vec<Value>) {
    match (live, patch) {
        (None, Value::Null) => {}
        (Some(Value::Object(live)), Value::Object(patch)) => {
            for (key, patch) in patch {
                let pointer = format!("{pointer}/{}", key.replace('~', "~0").replace('/', "~1"));
                change(live.get(key), patch, &pointer, operations);
            }
        }
        (Some(Value::Array(live)), Value::Array(wanted))
            if pointer == MANAGED_FIELDS && *wanted != [json!({})] =>
        {
            change_entries(live, wanted, operations);
        }
        (Some(live), Value::Null) => operations.extend([test(pointer, live), remove(pointer)]),
        (live, wanted) => operations.extend([
            test(pointer, live.unwrap_or(&Value::Null)),
            add(pointer, &without_nulls(wanted)),
        ]),
    }
}

/// Leaves alone the entries of `managedFields` that stay, since a controller's changes with each of
/// its writes. The server sorts the entries, so new ones can go at the end.
fn change_entries(live: &[Value], wanted: &[Value], operations: &mut Vec<Value>) {
    for (index, entry) in live.iter().enumerate().rev() {
        if !wanted.contains(entry) {
            let pointer = format!("{MANAGED_FIELDS}/{index}");
            operations.extend([test(&pointer, entry), remove(&pointer)]);
        }
    }
    for entry in wanted.iter().filter(|entry| !live.contains(entry)) {
        operations.push(add(&format!("{MANAGED_FIELDS}/-"), entry));
    }
}

/// In a merge patch, a null in a map stands for no value.
fn without_nulls(value: &Value) -> Value {
    let Value::Object(members) = value else {
        return value.clone();
    };
    let mut kept = Map::new();
    for (key, member) in members.iter().filter(|(_, member)| !member.is_null()) {
        kept.insert(key.clone(), without_nulls(member));
    }
    kept.into()
}

/// A test for null also passes if the field is absent.
fn test(pointer: &str, value: &Value) -> Value {
    json!({"op": "test", "path": pointer, "value": value})
}

fn add(pointer: &str, value: &Value) -> Value {
    json!({"op": "add", "path": pointer, "value": value})
}

fn remove(pointer: &str) -> Value {
    json!({"op": "remove", "path": pointer})
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_changes_is_tested() {
        let live = json!({
            "metadata": {"uid": "1", "managedFields": [{"manager": "old"}, {"manager": "busy"}]},
            "spec": {"a/b": [1], "gone": 1, "stays": 1},
        });
        let patch = json!({
            "metadata": {"managedFields": [{"manager": "busy"}, {"manager": "new"}]},
            "spec": {"a/b": [2], "absent": null, "gone": null, "map": {"a": 1, "b": null}},
        });
        let expected = json!([
            test("/metadata/uid", &json!("1")),
            test("/metadata/managedFields/0", &json!({"manager": "old"})),
            remove("/metadata/managedFields/0"),
            add("/metadata/managedFields/-", &json!({"manager": "new"})),
            test("/spec/a~1b", &json!([1])),
            add("/spec/a~1b", &json!([2])),
            test("/spec/gone", &json!(1)),
            remove("/spec/gone"),
            test("/spec/map", &Value::Null),
            add("/spec/map", &json!({"a": 1})),
        ]);
        assert_eq!(guarded(&live, &patch), expected);
    }

    #[test]
    fn strings_are_written_as_go_writes_them() {
        assert_eq!(
            to_text(&json!("a && <é>")),
            r#""a \u0026\u0026 \u003cé\u003e""#
        );
    }
}
