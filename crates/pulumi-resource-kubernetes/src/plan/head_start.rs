//! Whether the state's copy of an object can stand in for the live one.
//!
//! It usually can, and an update then need not wait for its read before it sends anything.

use kube_types::Object;
use kube_types::fields;
use serde_json::Value as Json;

/// Whether the stored copy has what planning a write in `api_version` takes.
pub(crate) fn is_usable(stored: &Json, api_version: &str) -> bool {
    stored.api_version() == api_version
        && !stored.meta("resourceVersion").is_empty()
        && fields::entries(stored).next().is_some()
}

/// Whether the two copies differ at most in the status, which no plan depends on.
pub(crate) fn plans_alike(stored: &Json, live: &Json) -> bool {
    without_status(stored) == without_status(live)
}

fn without_status(object: &Json) -> Json {
    let mut rest = object.clone();
    rest.take_at(&["status"]);
    rest.take_at(&["metadata", "resourceVersion"]);
    let entries = fields::entries(object).map(|entry| {
        let mut entry = entry.0.clone();
        entry.take_at(&["time"]);
        entry
    });
    rest.put(&["metadata", "managedFields"], Json::from_iter(entries));
    rest
}

/// The live object as it was before the fields of `stored` changed hands, which made it `inherited`.
pub(crate) fn before_inheriting(stored: &Json, inherited: &Json) -> Json {
    let mut before = inherited.clone();
    let entries = stored["metadata"]["managedFields"].clone();
    before.put(&["metadata", "managedFields"], entries);
    before
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_a_change_of_status_leaves_a_plan_as_good() {
        let stored = json!({
            "metadata": {
                "uid": "1",
                "resourceVersion": "1",
                "managedFields": [{"manager": "us", "time": "noon"}],
            },
            "spec": {"replicas": 1},
            "status": {"replicas": 0},
        });
        for (pointer, is_alike) in [
            ("/status/replicas", true),
            ("/metadata/resourceVersion", true),
            ("/metadata/managedFields/0/time", true),
            ("/metadata/managedFields/0/manager", false),
            ("/metadata/uid", false),
            ("/spec/replicas", false),
        ] {
            let mut live = stored.clone();
            *live.pointer_mut(pointer).unwrap() = "other".into();
            assert_eq!(plans_alike(&stored, &live), is_alike, "{pointer}");
        }
    }
}
