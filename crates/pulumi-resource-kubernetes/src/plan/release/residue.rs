//! What failed revisions leave on an object, and Helm's next upgrade would not undo.
//!
//! Helm patches an object from the last revision that succeeded to the new one. So a field that
//! only a failed revision declared stays. For a custom kind Helm does not look at the live object,
//! so a value that only a failed revision changed stays too.

use kube_types::merge::{patch_between, three_way};
use kube_types::pairing::Ownership;
use kube_types::{Object, drift, kinds};
use serde_json::{Map, Value as Json};

/// One object. Each declaration is in normal form.
pub(crate) struct Facts<'a> {
    /// As the revision that Helm upgrades from declares it, if that has it.
    pub base: Option<&'a Json>,
    /// As each failed revision declares it.
    pub failed: &'a [Json],
    /// As the new revision declares it.
    pub wanted: &'a Json,
    pub live: &'a Json,
    /// Whether a hook must run before any container gets its new image.
    pub holds_images: bool,
}

/// The merge patch to send before the upgrade, if Helm's own would not do.
pub(crate) fn patch(facts: &Facts<'_>) -> Option<Json> {
    let Facts { wanted, live, .. } = *facts;
    let base = facts.base.unwrap_or(wanted);
    let is_built_in = wanted.is_crd()
        || kinds::find(wanted.api_version(), wanted.kind()).is_some_and(|kind| kind.is_typed());
    let after_helm = if is_built_in {
        three_way(base, wanted, live)
    } else {
        three_way(&Json::Null, &patch_between(base, wanted), live)
    };

    let mut repaired = after_helm.clone();
    for failed in facts.failed {
        let seen = drift::project(failed, live, &Ownership::default());
        let applied = still_there(failed, &seen).unwrap_or_default();
        repaired = three_way(&applied, wanted, &repaired);
    }
    if repaired == after_helm {
        return None;
    }
    if facts.holds_images {
        hold_images(&mut repaired, live);
    }
    Some(patch_between(live, &repaired))
}

/// The part of `declared` that the live object has. A failed revision may never have reached the
/// object, and then another value in the same place is somebody else's.
fn still_there(declared: &Json, seen: &Json) -> Option<Json> {
    if declared == seen {
        return Some(declared.clone());
    }
    match (declared, seen) {
        (Json::Object(declared), Json::Object(seen)) => {
            let members = declared.iter().filter_map(|(key, value)| {
                Some((key.clone(), still_there(value, seen.get(key)?)?))
            });
            let members: Map<_, _> = members.collect();
            (!members.is_empty()).then_some(members.into())
        }
        (Json::Array(declared), Json::Array(seen)) => {
            let items = declared.iter().enumerate().filter_map(|(index, item)| {
                let is_same = |other: &&Json| match item.get("name") {
                    Some(name) => other["name"] == *name,
                    None => *other == item,
                };
                let in_place = seen.get(index).filter(|_| declared.len() == seen.len());
                still_there(item, seen.iter().find(is_same).or(in_place)?)
            });
            let items: Vec<_> = items.collect();
            (!items.is_empty()).then_some(items.into())
        }
        _ => None,
    }
}

/// Gives each container the image that it has in the live object.
fn hold_images(repaired: &mut Json, live: &Json) {
    match repaired {
        Json::Object(members) => {
            for (key, value) in members {
                if key == "image" && !live[key].is_null() {
                    *value = live[key].clone();
                } else {
                    hold_images(value, &live[key]);
                }
            }
        }
        Json::Array(items) => {
            for item in items {
                let mut live_items = live.as_array().into_iter().flatten();
                let is_same = |other: &&Json| item.get("name") == Some(&other["name"]);
                if let Some(live_item) = live_items.find(is_same) {
                    hold_images(item, live_item);
                }
            }
        }
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// The patch for these specs of the base, the failed revision, the new one and the live object.
    fn patch_of(api_version: &str, kind: &str, specs: [Json; 4]) -> Option<Json> {
        let [base, failed, wanted, live] =
            specs.map(|spec| json!({"apiVersion": api_version, "kind": kind, "spec": spec}));
        let patch = patch(&Facts {
            base: Some(&base),
            failed: &[failed],
            wanted: &wanted,
            live: &live,
            holds_images: true,
        });
        patch.map(|mut patch| patch["spec"].take())
    }

    #[test]
    fn what_only_a_failed_revision_added_goes_and_the_image_waits_for_the_hooks() {
        let pod = |image: &str, variables: &[&str]| {
            let env: Json = variables.iter().map(|name| json!({"name": name})).collect();
            json!({"containers": [{"name": "main", "image": image, "env": env}]})
        };
        let [base, wanted] = [pod("1", &["a"]), pod("3", &["a"])];
        let specs = |failed, live| [base.clone(), failed, wanted.clone(), live];
        assert_eq!(
            patch_of(
                "v1",
                "Pod",
                specs(pod("2", &["a", "b"]), pod("2", &["a", "b", "theirs"]))
            ),
            Some(pod("2", &["a", "theirs"]))
        );
        let helm_s_job = specs(pod("2", &["a"]), pod("2", &["a"]));
        assert_eq!(patch_of("v1", "Pod", helm_s_job), None);
    }

    #[test]
    fn a_field_that_a_failed_revision_never_set_stays() {
        let class = |name| json!({"storageClassName": name});
        let specs = [json!({}), class("refused"), json!({}), class("default")];
        assert_eq!(patch_of("v1", "PersistentVolumeClaim", specs), None);
    }

    #[test]
    fn a_custom_kind_gets_back_the_value_that_helm_takes_for_unchanged() {
        let size = |size| json!({"size": size});
        let of = |specs| patch_of("example.test/v1", "Disk", specs);
        assert_eq!(of([size(1), size(2), size(1), size(2)]), Some(size(1)));
        assert_eq!(of([size(1), size(2), size(3), size(2)]), None);
    }
}
