//! Editing `managedFields`, which changes who owns fields and leaves their values alone.

use kube_types::fields::{self, Entry, FieldSet};
use kube_types::{Object, strategy};
use serde_json::{Value, json};

use super::target::Target;
use super::terms::Apply;
use crate::error::Result;

/// The owner that the server invents for all the fields of an untracked object, at its first apply.
const UNTRACKED: &str = "before-first-apply";

/// The `managedFields` in which the applying manager holds all that it should, or `None` if it
/// already does.
///
/// An apply removes an undeclared field only if the manager owns it. So the manager takes over:
/// - its predecessors' fields;
/// - the fields that it declared last time, if the object was untracked then;
/// - server defaults that cannot stay beside what `object` declares.
pub(super) fn inherit(live: &Value, object: &Value, terms: &Apply<'_>) -> Option<Vec<Value>> {
    let displaced = displaced_defaults(object, live);
    let mut gained = displaced.clone();
    let mut our_entry = None;
    let mut entries = Vec::new();
    for entry in fields::entries(live) {
        if entry.is_subresource() {
            entries.push(entry.0.clone());
        } else if is_applied_by(entry, terms.manager) {
            our_entry = Some(entry);
        } else if (terms.predecessors)(entry) {
            gained.add(entry.fields());
        } else {
            let mut kept = entry.fields();
            if entry.manager() == UNTRACKED {
                let once_declared = kept.present_in(terms.previous);
                kept.remove(&once_declared);
                gained.add(once_declared);
            }
            if (terms.overruled)(entry) {
                kept.remove(&displaced);
            }
            if !kept.is_empty() {
                entries.push(with_fields(entry.0.clone(), &kept));
            }
        }
    }
    if gained.is_empty() {
        return None;
    }
    let ours = match our_entry {
        Some(entry) => {
            gained.add(entry.fields());
            entry.0.clone()
        }
        None => json!({
            "manager": terms.manager,
            "operation": "Apply",
            "apiVersion": object.api_version(),
            "fieldsType": "FieldsV1",
        }),
    };
    entries.push(with_fields(ours, &gained));
    Some(entries)
}

fn displaced_defaults(object: &Value, live: &Value) -> FieldSet {
    let Some(path) = strategy::displaced_default(object, live) else {
        return FieldSet::default();
    };
    let value = path.iter().fold(live, |parent, key| &parent[*key]);
    FieldSet::subtree(&path, value)
}

pub(super) fn is_applied_by(entry: Entry<'_>, manager: &str) -> bool {
    entry.manager() == manager && entry.is_apply() && !entry.is_subresource()
}

fn with_fields(mut entry: Value, fields: &FieldSet) -> Value {
    entry.put(&["fieldsV1"], fields.to_json());
    entry
}

/// Replaces `managedFields`, if the object is still at the version of `live`.
pub(super) async fn set_managed_fields(
    target: Target<'_>,
    live: &Value,
    mut entries: Vec<Value>,
    manager: &str,
) -> Result<Value> {
    if entries.is_empty() {
        // The server reads an empty list as "unchanged", and this as "none".
        entries.push(json!({}));
    }
    let version = live.meta("resourceVersion");
    let patch = json!({"metadata": {"resourceVersion": version, "managedFields": entries}});
    Ok(target.send_merge_patch(&patch, manager).await?.object)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn entry(manager: &str, operation: &str, keys: &[&str]) -> Value {
        let data: Value = keys
            .iter()
            .map(|key| (format!("f:{key}"), json!({})))
            .collect();
        json!({
            "manager": manager,
            "operation": operation,
            "apiVersion": "v1",
            "fieldsType": "FieldsV1",
            "fieldsV1": {"f:data": data},
        })
    }

    fn inherited(entries: &[Value]) -> Option<Vec<Value>> {
        let terms = Apply {
            manager: "us",
            previous: &json!({"data": {"declared": "1"}}),
            force: false,
            predecessors: &|entry| entry.manager() == "us-before",
            overruled: &|entry| entry.manager() == "kubectl-edit",
        };
        inherit(
            &json!({"metadata": {"managedFields": entries}}),
            &json!({"apiVersion": "v1"}),
            &terms,
        )
    }

    #[test]
    fn a_predecessor_s_fields_join_ours_and_nobody_else_s_do() {
        let edit = entry("kubectl-edit", "Update", &["c"]);
        let before = [
            entry("us", "Apply", &["a"]),
            entry("us-before", "Update", &["b"]),
            edit.clone(),
        ];
        let after = inherited(&before).unwrap();
        assert_eq!(after, [edit, entry("us", "Apply", &["a", "b"])]);
        assert_eq!(inherited(&after), None);
    }

    #[test]
    fn of_an_untracked_object_s_fields_only_the_declared_ones_are_inherited() {
        let after = inherited(&[entry(UNTRACKED, "Update", &["declared", "other"])]).unwrap();
        assert_eq!(
            after,
            [
                entry(UNTRACKED, "Update", &["other"]),
                entry("us", "Apply", &["declared"])
            ]
        );
    }
}
