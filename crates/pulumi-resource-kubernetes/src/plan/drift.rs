//! Drift: what a refresh writes into a resource's inputs, so that the next Diff sees it.

use kube_types::Object;
use kube_types::normalise::normalise;
use kube_types::pairing::Ownership;
use kube_types::path::{Path, Step};
use serde_json::Value as Json;

use super::immutable::ImmutableFields;
use crate::model::managers::Role;
use crate::settings::AUTONAMED;

/// A resource's inputs after a refresh. `manager` is its field manager.
pub(crate) fn refreshed_inputs(mut declared: Json, live: &Json, role: Role, manager: &str) -> Json {
    normalise(&mut declared);
    let mut refreshed = forgiving_projection(&declared, live, &role.ownership(live, manager));
    // Without this mark the object would lose its name, and be replaced.
    if AUTONAMED.on(&declared) {
        refreshed.put(&["metadata", "annotations", AUTONAMED.annotation()], "true");
    }
    refreshed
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
    use kube_types::fields::FieldSet;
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
