//! Editing `managedFields`, which changes who owns fields and leaves their values alone.

use kube_types::fields::{self, Entry, FieldSet};
use kube_types::{Object, immutable};
use serde_json::{Value, json};

use super::{Apply, Writer};
use crate::Result;

/// The owner that the server invents for all the fields of an untracked object, at its first apply.
const UNTRACKED: &str = "before-first-apply";

/// The `managedFields` in which the applying manager holds all that it should, or `None` if it already does.
pub(super) fn inherit(live: &Value, object: &Value, terms: &Apply<'_>) -> Option<Vec<Value>> {
    let displaced = immutable::displaced_defaults(object, live)
        .map(|path| FieldSet::subtree(&path, &live[path[0]][path[1]][path[2]]))
        .unwrap_or_default();
    let (mut ours, mut gained) = (None, displaced.clone());
    let mut entries = Vec::new();
    for entry in fields::entries(live) {
        if entry.is_subresource() {
            entries.push(entry.0.clone());
        } else if is_applied_by(entry, terms.manager) {
            ours = Some(entry);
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
            entries.extend((!kept.is_empty()).then(|| with_fields(entry.0.clone(), &kept)));
        }
    }
    if gained.is_empty() {
        return None;
    }
    gained.add(ours.map(Entry::fields).unwrap_or_default());
    let fresh = json!({
        "manager": terms.manager, "operation": "Apply", "apiVersion": object.api_version(), "fieldsType": "FieldsV1",
    });
    entries.push(with_fields(
        ours.map_or(fresh, |entry| entry.0.clone()),
        &gained,
    ));
    Some(entries)
}

pub(super) fn is_applied_by(entry: Entry<'_>, manager: &str) -> bool {
    entry.manager() == manager && entry.is_apply() && !entry.is_subresource()
}

fn with_fields(mut entry: Value, fields: &FieldSet) -> Value {
    entry.put(&["fieldsV1"], fields.to_json());
    entry
}

impl Writer {
    /// Replaces `managedFields`, if the object is still at the version of `live`.
    pub(super) async fn set_managed_fields(
        &self,
        live: &Value,
        mut entries: Vec<Value>,
        manager: &str,
    ) -> Result<Value> {
        if entries.is_empty() {
            // The server reads an empty list as "unchanged", and this as "none".
            entries.push(json!({}));
        }
        let patch = json!({"metadata": {"resourceVersion": live.meta("resourceVersion"), "managedFields": entries}});
        Ok(self.patch(&patch, manager).await?.object)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn entry(manager: &str, operation: &str, keys: &[&str]) -> Value {
        let data: Value = keys
            .iter()
            .map(|key| (format!("f:{key}"), json!({})))
            .collect();
        json!({"manager": manager, "operation": operation, "apiVersion": "v1", "fieldsType": "FieldsV1", "fieldsV1": {"f:data": data}})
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
