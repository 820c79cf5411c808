//! What a live object says about the fields of a declared one.

use serde_json::{Map, Value};

use crate::immutable::Fixed;
use crate::normalise::{quantity_text, scalar};
use crate::object::{LAST_APPLIED, Object};
use crate::pairing::{Ownership, Place};
use crate::path::{Path, Step};
use crate::quantity::Quantity;
use crate::table::Shape;

/// The declared object with the live object's drift written into it.
///
/// It equals `declared` when the live object means the same. Fields and merged list items that were never declared
/// are left out, and a declared one that is gone from the live object is gone from the result.
pub fn project(declared: &Value, live: &Value, owners: &Ownership) -> Value {
    let mut seen = project_value(declared, live, Place::root(declared, owners));
    forgive_appended(
        declared,
        &mut seen,
        &mut Path::default(),
        &Fixed::of(declared, declared, false),
    );
    // The server ignores, consumes or overrides these, so the live object says nothing about them.
    let mut unread: Vec<&[&str]> = vec![&["status"], &["metadata", "annotations", LAST_APPLIED]];
    if declared.is_secret() {
        unread.push(&["stringData"]);
    }
    if live.namespace().is_empty() {
        unread.push(&["metadata", "namespace"]);
    }
    if declared.is("rbac.authorization.k8s.io", "ClusterRole")
        && declared.get("aggregationRule").is_some()
    {
        unread.push(&["rules"]);
    }
    for path in unread {
        if let Some(value) = path.iter().try_fold(declared, |value, key| value.get(key)) {
            seen.put(path, value.clone());
        }
    }
    seen
}

/// Drops the items that others appended to lists that cannot change in place, as a queue does to a Job's tolerations.
/// Undoing that drift would replace an object that the official provider keeps.
fn forgive_appended(declared: &Value, seen: &mut Value, path: &mut Path, fixed: &Fixed) {
    match (declared, seen) {
        (Value::Object(_), Value::Object(seen)) => {
            for (key, seen) in seen
                .iter_mut()
                .filter(|(key, seen)| declared[*key] != **seen)
            {
                path.within(Step::Key(key.clone()), |path| {
                    forgive_appended(&declared[key], seen, path, fixed)
                });
            }
        }
        (Value::Array(declared), Value::Array(seen)) => {
            if fixed.forbids(path, None) {
                seen.truncate(declared.len());
            }
            for (index, (declared, seen)) in declared.iter().zip(seen).enumerate() {
                path.within(Step::Index(index), |path| {
                    forgive_appended(declared, seen, path, fixed)
                });
            }
        }
        _ => {}
    }
}

fn project_value(declared: &Value, live: &Value, place: Place<'_>) -> Value {
    match (declared, live) {
        (Value::Object(declared), Value::Object(live)) => {
            Value::Object(project_map(declared, live, place))
        }
        (Value::Array(declared), Value::Array(live)) => {
            Value::Array(project_list(declared, live, place))
        }
        _ if means_the_same(declared, live, place) => declared.clone(),
        _ => live.clone(),
    }
}

fn project_map(
    declared: &Map<String, Value>,
    live: &Map<String, Value>,
    place: Place<'_>,
) -> Map<String, Value> {
    let fields = declared.iter().filter_map(|(key, declared)| {
        let place = place.field(key);
        let seen = match live.get(key) {
            // Declaring nothing leaves the field to the server's default, or to whoever wants it.
            _ if declared.is_null() || place.slot.omits(declared) => declared.clone(),
            Some(live) => project_value(declared, live, place),
            None if place.slot.same_as_absent(declared) => declared.clone(),
            None => return None,
        };
        Some((key.clone(), seen))
    });
    fields.collect()
}

fn project_list(declared: &[Value], live: &[Value], place: Place<'_>) -> Vec<Value> {
    let mut by_live_position: Vec<Option<&Value>> = vec![None; live.len()];
    for (item, position) in declared.iter().zip(place.pair(declared, live)) {
        if let Some(position) = position {
            by_live_position[position] = Some(item);
        }
    }
    // A list without keys has one owner. Extra items are drift if somebody else took it, and admission's if not.
    let extras_are_drift = place.is_theirs() && place.list_keys().is_none();
    let items = live
        .iter()
        .zip(by_live_position)
        .filter_map(|(live, declared)| match declared {
            Some(declared) => Some(project_value(declared, live, place.item(live))),
            None => extras_are_drift.then(|| live.clone()),
        });
    items.collect()
}

fn means_the_same(declared: &Value, live: &Value, place: Place<'_>) -> bool {
    match place.slot.shape() {
        _ if declared == live => true,
        _ if live.is_null() => place.slot.same_as_absent(declared),
        Shape::Quantity => same_quantity(declared, live).unwrap_or(false),
        shape @ (Shape::Bytes | Shape::Time | Shape::MicroTime) => {
            scalar(declared, shape).as_ref() == Some(live)
        }
        _ => declared.is_number() && declared.as_f64() == live.as_f64(),
    }
}

fn same_quantity(declared: &Value, live: &Value) -> Option<bool> {
    Some(
        Quantity::parse(&quantity_text(declared)?)?
            .is_stored_as(&Quantity::parse(&quantity_text(live)?)?),
    )
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::fields::FieldSet;

    fn pod(spec: Value) -> Value {
        json!({"apiVersion": "v1", "kind": "Pod", "spec": spec})
    }

    fn others_own(fields: Value) -> Ownership {
        let object = json!({"metadata": {"managedFields": [{"fieldsV1": fields}]}});
        Ownership {
            ours: FieldSet::default(),
            others: FieldSet::owned(&object, |_| true),
        }
    }

    #[test]
    fn the_same_meaning_is_no_drift() {
        for (declared, live) in [
            (
                json!({"overhead": {"memory": "1Gi", "cpu": "100u"}}),
                json!({"overhead": {"memory": "1073741824", "cpu": "1m"}}),
            ),
            (
                json!({"containers": [{"name": "a"}]}),
                json!({"containers": [{"name": "sidecar"}, {"name": "a", "tty": true}]}),
            ),
            (
                json!({"tolerations": [{"key": "a"}]}),
                json!({"tolerations": [{"key": "a"}, {"key": "by-admission"}]}),
            ),
            (
                json!({"hostNetwork": false, "dnsPolicy": "", "os": null}),
                json!({"dnsPolicy": "ClusterFirst"}),
            ),
            (json!({"containers": []}), json!({"containers": null})),
        ] {
            assert_eq!(
                project(&pod(declared.clone()), &pod(live), &Ownership::default()),
                pod(declared)
            );
        }
    }

    #[test]
    fn drift_is_written_in() {
        for (declared, live, expected) in [
            (
                json!({"overhead": {"memory": "1Gi"}}),
                json!({"overhead": {"memory": "1G"}}),
                json!({"overhead": {"memory": "1G"}}),
            ),
            (
                json!({"affinity": {}, "enableServiceLinks": false}),
                json!({}),
                json!({}),
            ),
            (
                json!({"containers": [{"name": "a", "image": "1"}, {"name": "b"}]}),
                json!({"containers": [{"name": "x"}, {"name": "a", "image": "2"}]}),
                json!({"containers": [{"name": "a", "image": "2"}]}),
            ),
            (
                json!({"initContainers": [{"name": "a"}, {"name": "b"}]}),
                json!({"initContainers": [{"name": "b"}, {"name": "a"}]}),
                json!({"initContainers": [{"name": "b"}, {"name": "a"}]}),
            ),
        ] {
            assert_eq!(
                project(&pod(declared), &pod(live), &Ownership::default()),
                pod(expected)
            );
        }
    }

    #[test]
    fn an_item_that_somebody_appended_to_an_atomic_list_is_drift() {
        let live = pod(json!({"tolerations": [{"key": "a"}, {"key": "b"}]}));
        let owners = others_own(json!({"f:spec": {"f:tolerations": {}}}));
        assert_eq!(
            project(&pod(json!({"tolerations": [{"key": "a"}]})), &live, &owners),
            live
        );
    }

    #[test]
    fn an_appended_item_is_no_drift_where_undoing_it_would_replace() {
        let set = |sizes: &[&str]| {
            let claims: Value = sizes
                .iter()
                .map(|size| json!({"spec": {"resources": {"requests": {"storage": size}}}}))
                .collect();
            json!({"apiVersion": "apps/v1", "kind": "StatefulSet", "spec": {"volumeClaimTemplates": claims}})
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

    #[test]
    fn a_custom_kind_s_lists_pair_by_the_keys_in_its_managed_fields() {
        let router =
            |routes| json!({"apiVersion": "example.test/v1", "kind": "Router", "routes": routes});
        let owners = others_own(json!({"f:routes": {r#"k:{"name":"x"}"#: {}}}));
        let declared = router(json!([{"name": "a"}]));
        assert_eq!(
            project(
                &declared,
                &router(json!([{"name": "x"}, {"name": "a"}])),
                &owners
            ),
            declared
        );
    }

    #[test]
    fn an_empty_value_in_a_custom_kind_counts_outside_metadata() {
        let declared = json!({"apiVersion": "example.test/v1", "kind": "Rule", "metadata": {"labels": {}}, "selector": {}});
        let live = json!({"apiVersion": "example.test/v1", "kind": "Rule", "metadata": {}});
        let seen = project(&declared, &live, &Ownership::default());
        assert_eq!(
            (seen.get("selector"), &seen["metadata"]),
            (None, &json!({"labels": {}}))
        );
    }
}
