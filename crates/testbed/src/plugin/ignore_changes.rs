//! The engine's part of the `ignoreChanges` option.

use pulumi_provider::Segment;
use serde_json::Value as Json;

/// Copies the old value at a path over the new one.
pub(super) fn keep_old(path: &[Segment], old: &Json, new: &mut Json) {
    match (path, new) {
        ([], new) => *new = old.clone(),
        ([Segment::Key(key)], Json::Object(members)) => {
            if let Some(value) = old.get(key) {
                members.insert(key.clone(), value.clone());
            } else {
                members.remove(key);
            }
        }
        ([segment, rest @ ..], Json::Object(members)) => {
            for (key, member) in members {
                let names_another = matches!(segment, Segment::Key(name) if name != key);
                if !names_another {
                    keep_old(rest, &old[key], member);
                }
            }
        }
        ([segment, rest @ ..], Json::Array(items)) => {
            for (position, item) in items.iter_mut().enumerate() {
                let names_another = matches!(segment, Segment::Index(index) if *index != position);
                if !names_another {
                    keep_old(rest, &old[position], item);
                }
            }
        }
        _ => {}
    }
}
