//! Drift: what a refresh writes into a resource's inputs, so that the next Diff sees it.

use kube_types::Object;
use kube_types::admission::{self, LastWrite};
use kube_types::fields::{self, Entry, FieldSet};
use kube_types::hidden_edits::HiddenEdits;
use kube_types::normalise::normalise;
use kube_types::pairing::Ownership;
use kube_types::path::{Path, Step};
use serde_json::Value as Json;

use super::immutable::ImmutableFields;
use crate::model::managers::Role;
use crate::model::state::State;
use crate::model::writers::Writer;
use crate::settings::AUTONAMED;

/// A resource's inputs after a refresh. `manager` is its field manager, and `old` its state.
pub(crate) fn refreshed_inputs(
    mut declared: Json,
    live: &Json,
    old: &State,
    role: Role,
    manager: &str,
) -> Json {
    normalise(&mut declared);
    let mut sent = old.inputs.json.clone();
    normalise(&mut sent);
    let last = LastWrite {
        sent: &sent,
        stored: &old.live,
    };
    let is_ours = |entry: Entry<'_>| role.wrote(entry, manager);

    // What a controller adds to a list is no more drift than what admission adds under our name.
    let may_add =
        |entry: Entry<'_>| is_ours(entry) || Writer::in_object(entry, live) == Writer::Controller;
    let adders = Ownership {
        ours: FieldSet::owned(live, may_add),
        others: FieldSet::owned(live, |entry| !may_add(entry)),
    };
    let mut refreshed = forgiving_projection(&declared, live, &adders);

    let owners = role.ownership(live, manager);
    let immutable = ImmutableFields::of(&declared, &declared, true);
    let is_immutable = |path: &Path| immutable.forbids(path, None);
    let hidden = HiddenEdits {
        declared: &declared,
        last,
        live,
        is_immutable: &is_immutable,
    };
    if refreshed != declared {
        let admitted = admission::as_admitted(&declared, live, last, &owners, &is_immutable);
        admission::forgive(&mut refreshed, &declared, &admitted);
        hidden.reveal_rewrites(&mut refreshed, &adders);
    }
    hidden.reveal_insertions(&mut refreshed, &adders);
    if has_written_since(&old.live, live, is_ours) {
        hidden.reveal_unrecorded_write(&mut refreshed, &owners);
    } else if sent != declared {
        hidden.reveal_unfinished_write(&mut refreshed, &owners);
    }
    // Without this mark the object would lose its name, and be replaced.
    if AUTONAMED.on(&declared) {
        refreshed.put(&["metadata", "annotations", AUTONAMED.annotation()], "true");
    }
    refreshed
}

/// Whether the resource has written to the object since `stored` was read.
fn has_written_since(stored: &Json, live: &Json, is_ours: impl Fn(Entry<'_>) -> bool) -> bool {
    let is_known = |entry: Entry<'_>| {
        fields::entries(stored)
            .any(|old| old.manager() == entry.manager() && old.0["time"] == entry.0["time"])
    };
    // The setting `compactState` leaves `managedFields` out of the state.
    let can_tell = fields::entries(stored).next().is_some();
    can_tell && fields::entries(live).any(|entry| is_ours(entry) && !is_known(entry))
}

/// The declared object with the live object's drift written into it.
///
/// It equals `declared` when the live object means the same. Unlike the plain projection in
/// `kube_types`, it forgives the drift that [`drop_appended_items`] describes.
pub(crate) fn forgiving_projection(declared: &Json, live: &Json, owners: &Ownership) -> Json {
    let mut seen = kube_types::drift::project(declared, live, owners);
    let immutable = ImmutableFields::of(declared, declared, false);
    drop_appended_items(declared, &mut seen, &mut Path::default(), &immutable);
    seen
}

/// Drops the items that others appended to lists that cannot change in place.
///
/// A queue does that to a Job's tolerations. Undoing such drift would replace an object that the
/// official provider keeps.
fn drop_appended_items(
    declared: &Json,
    seen: &mut Json,
    path: &mut Path,
    immutable: &ImmutableFields,
) {
    match (declared, seen) {
        (Json::Object(_), Json::Object(seen_members)) => {
            for (key, seen) in seen_members {
                if declared[key] != *seen {
                    path.within(Step::Key(key.clone()), |path| {
                        drop_appended_items(&declared[key], seen, path, immutable);
                    });
                }
            }
        }
        (Json::Array(declared_items), Json::Array(seen_items)) => {
            if immutable.forbids(path, None) {
                seen_items.truncate(declared_items.len());
            }
            for (index, (declared, seen)) in declared_items.iter().zip(seen_items).enumerate() {
                path.within(Step::Index(index), |path| {
                    drop_appended_items(declared, seen, path, immutable);
                });
            }
        }
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::forgiving_projection as project;
    use super::*;

    fn others_own(fields: Value) -> Ownership {
        let object = json!({"metadata": {"managedFields": [{"fieldsV1": fields}]}});
        Ownership {
            ours: FieldSet::default(),
            others: FieldSet::owned(&object, |_| true),
        }
    }

    #[test]
    fn an_appended_item_is_no_drift_where_undoing_it_would_replace() {
        let set = |sizes: &[&str]| {
            let claims: Value = sizes
                .iter()
                .map(|size| json!({"spec": {"resources": {"requests": {"storage": size}}}}))
                .collect();
            json!({
                "apiVersion": "apps/v1",
                "kind": "StatefulSet",
                "spec": {"volumeClaimTemplates": claims},
            })
        };
        let owners = others_own(json!({"f:spec": {"f:volumeClaimTemplates": {}}}));
        assert_eq!(
            project(&set(&["1Gi"]), &set(&["1Gi", "5Gi"]), &owners),
            set(&["1Gi"])
        );
        assert_eq!(
            project(&set(&["1Gi"]), &set(&["2Gi", "5Gi"]), &owners),
            set(&["2Gi"])
        );
    }
}
