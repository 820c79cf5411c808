//! Drift: where a live object differs from what was declared.
//!
//! The answer is a *projection*: the declared object, with the live value in each field that has
//! drifted. Comparing it with the declared object gives the drift.

use serde_json::{Map, Value};

use crate::object::{LAST_APPLIED, Object};
use crate::pairing::{Ownership, Place};
use crate::scalar;
use crate::table::{Shape, Slot};

/// The declared object with the live object's drift written into it.
///
/// It equals `declared` when the live object means the same. Fields and merged list items that were
/// never declared are left out, and a declared one that is gone from the live object is gone from
/// the result.
pub fn project(declared: &Value, live: &Value, owners: &Ownership) -> Value {
    let mut projected = project_value(declared, live, Place::root(declared, owners));
    for path in fields_that_cannot_drift(declared, live) {
        if let Some(value) = path.iter().try_fold(declared, |value, key| value.get(key)) {
            projected.put(path, value.clone());
        }
    }
    projected
}

/// The fields that the server ignores, consumes or overrides. The live object says nothing of them.
fn fields_that_cannot_drift(declared: &Value, live: &Value) -> Vec<&'static [&'static str]> {
    let mut paths: Vec<&[&str]> = vec![&["status"], &["metadata", "annotations", LAST_APPLIED]];
    if declared.is_secret() {
        // The server moves it into `data`.
        paths.push(&["stringData"]);
    }
    if live.namespace().is_empty() {
        // The server drops it from an object of a cluster-scoped kind.
        paths.push(&["metadata", "namespace"]);
    }
    if declared.is("rbac.authorization.k8s.io", "ClusterRole")
        && declared.get("aggregationRule").is_some()
    {
        // A controller writes the rules of an aggregated role.
        paths.push(&["rules"]);
    }
    paths
}

pub(crate) fn project_value(declared: &Value, live: &Value, place: Place<'_>) -> Value {
    match (declared, live) {
        (Value::Object(declared), Value::Object(live)) => {
            Value::Object(project_map(declared, live, place))
        }
        (Value::Array(declared), Value::Array(live)) => {
            Value::Array(project_list(declared, live, place))
        }
        _ if means_the_same(declared, live, place.slot) => declared.clone(),
        _ => live.clone(),
    }
}

fn project_map(
    declared: &Map<String, Value>,
    live: &Map<String, Value>,
    place: Place<'_>,
) -> Map<String, Value> {
    let fields = declared.iter().filter_map(|(key, declared)| {
        let projected = project_field(declared, live.get(key), place.field(key))?;
        Some((key.clone(), projected))
    });
    fields.collect()
}

/// `None` if the field has drifted by being removed.
fn project_field(declared: &Value, live: Option<&Value>, place: Place<'_>) -> Option<Value> {
    // Declaring nothing leaves the field to the server's default, or to whoever wants it.
    if declared.is_null() || place.slot.omits(declared) {
        return Some(declared.clone());
    }
    match live {
        Some(live) => Some(project_value(declared, live, place)),
        None if place.slot.same_as_absent(declared) => Some(declared.clone()),
        None => None,
    }
}

/// The items come in the live list's order, so that a change of order is drift.
fn project_list(declared: &[Value], live: &[Value], place: Place<'_>) -> Vec<Value> {
    let mut declared_by_live_position: Vec<Option<&Value>> = vec![None; live.len()];
    for (item, position) in declared.iter().zip(pair(declared, live, place)) {
        if let Some(position) = position {
            declared_by_live_position[position] = Some(item);
        }
    }

    // A list without keys has a single owner. If that is now somebody else, they added the extra
    // items, which is drift. If it is still we, an admission controller added them, which is not.
    let extra_items_are_drift = place.is_theirs() && place.list_keys().is_none();

    let mut projected = Vec::new();
    for (live, declared) in live.iter().zip(declared_by_live_position) {
        match declared {
            Some(declared) => projected.push(project_value(declared, live, place.item(live))),
            None if extra_items_are_drift => projected.push(live.clone()),
            None => {}
        }
    }
    projected
}

/// In a list of ours that has no keys, admission may have put items in front or in between.
fn pair(declared: &[Value], live: &[Value], place: Place<'_>) -> Vec<Option<usize>> {
    let may_have_insertions =
        live.len() > declared.len() && place.ours.is_some() && place.list_keys().is_none();
    if may_have_insertions && let Some(positions) = align(declared, live, place.slot.item()) {
        return positions.into_iter().map(Some).collect();
    }
    place.pair(declared, live)
}

/// Where each declared item is in a live list that holds them all, in the same order.
pub(crate) fn align(declared: &[Value], live: &[Value], item_slot: Slot) -> Option<Vec<usize>> {
    let mut rest = 0..live.len();
    let find = |item| rest.find(|position| holds(item, &live[*position], item_slot));
    declared.iter().map(find).collect()
}

/// Whether the live value is the declared one, but for added fields and items.
pub fn holds(declared: &Value, live: &Value, slot: Slot) -> bool {
    match (declared, live) {
        (Value::Object(members), Value::Object(live)) => members.iter().all(|(key, member)| {
            let slot = slot.child(key);
            match live.get(key) {
                _ if member.is_null() || slot.omits(member) => true,
                Some(live) => holds(member, live, slot),
                None => slot.same_as_absent(member),
            }
        }),
        (Value::Array(declared), Value::Array(live)) => {
            align(declared, live, slot.item()).is_some()
        }
        _ => means_the_same(declared, live, slot),
    }
}

/// Whether the server would store `declared` as `live`. They are not both maps, nor both lists.
fn means_the_same(declared: &Value, live: &Value, slot: Slot) -> bool {
    if declared == live {
        return true;
    }
    if live.is_null() {
        return slot.same_as_absent(declared);
    }
    match slot.shape() {
        Shape::Quantity => scalar::quantity_is_stored_as(declared, live),
        shape @ (Shape::Bytes | Shape::Time | Shape::MicroTime) => {
            scalar::normal_form(declared, shape).as_ref() == Some(live)
        }
        // 1 and 1.0 are the same number.
        _ => declared.is_number() && declared.as_f64() == live.as_f64(),
    }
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
        let declared = json!({
            "apiVersion": "example.test/v1",
            "kind": "Rule",
            "metadata": {"labels": {}},
            "selector": {},
        });
        let live = json!({"apiVersion": "example.test/v1", "kind": "Rule", "metadata": {}});
        let seen = project(&declared, &live, &Ownership::default());
        assert_eq!(
            (seen.get("selector"), &seen["metadata"]),
            (None, &json!({"labels": {}}))
        );
    }
}
