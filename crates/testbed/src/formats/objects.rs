//! Copying objects out of one cluster and into another, with their field managers.

use serde_json::{Value, json};

use crate::control_plane::{Api, ControlPlane, eventually};

/// The field managers of Kubernetes itself. Any cluster makes their objects anew.
const KUBERNETES: [&str; 2] = ["kube-apiserver", "kube-controller-manager"];

/// What the API server assigns, and a create cannot set.
const ASSIGNED: [&str; 5] = [
    "creationTimestamp",
    "generation",
    "managedFields",
    "resourceVersion",
    "uid",
];

/// Every object that has a field manager other than Kubernetes and no owner, in an order in which
/// they can be created. An object with nothing but a name has no field manager.
pub fn written_objects(cluster: &ControlPlane) -> Vec<Value> {
    let kinds = cluster.kubectl(&["api-resources", "--verbs=list,create", "--output=name"]);
    let kinds = Vec::from_iter(kinds.lines()).join(",");
    let list = cluster.kubectl(&[
        "get",
        &kinds,
        "--all-namespaces",
        "--show-managed-fields",
        "--output=json",
    ]);
    let mut list: Value = serde_json::from_str(&list).expect("kubectl prints JSON");
    let mut objects: Vec<Value> =
        serde_json::from_value(list["items"].take()).expect("a list has items");
    objects.retain(|object| object["metadata"]["ownerReferences"].is_null());
    objects.retain(|object| {
        managed_fields(object)
            .iter()
            .any(|entry| !is_by_kubernetes(entry))
    });
    objects.sort_by_key(|object| match text(object, "/kind") {
        "Namespace" => 0,
        "CustomResourceDefinition" => 1,
        _ => 2,
    });
    objects
}

/// The object that now has this one's kind, namespace and name.
pub fn find_again(cluster: &ControlPlane, object: &Value) -> Option<Value> {
    api_for(cluster, object).get(
        text(object, "/apiVersion"),
        text(object, "/kind"),
        text(object, "/metadata/name"),
    )
}

/// Creates recorded objects, and returns the old and the new UID of each.
pub(super) fn restore(cluster: &ControlPlane, objects: &[Value]) -> Vec<(String, String)> {
    let newest = objects.iter().map(resource_version).max();
    advance_past(cluster, newest.unwrap_or_default());
    let uid = |object: &Value| text(object, "/metadata/uid").to_owned();
    objects
        .iter()
        .map(|recorded| (uid(recorded), uid(&restore_one(cluster, recorded))))
        .collect()
}

fn restore_one(cluster: &ControlPlane, recorded: &Value) -> Value {
    let mut object = recorded.clone();
    let metadata = object["metadata"].as_object_mut().expect("metadata");
    metadata.retain(|key, _| !ASSIGNED.contains(&key.as_str()));
    cluster.create(object);

    // A create gives every field to its sender. Only a later write can name the managers.
    let restored = api_for(cluster, recorded).patch(
        text(recorded, "/apiVersion"),
        text(recorded, "/kind"),
        text(recorded, "/metadata/name"),
        json!({"metadata": {"managedFields": managed_fields(recorded)}}),
    );
    assert_eq!(managed_fields(&restored), managed_fields(recorded));

    // A create drops the status too. The controllers bring it back once the pods run.
    let ready_replicas = |object: &Value| object["status"]["readyReplicas"].clone();
    eventually("a restored workload's pods", || {
        find_again(cluster, recorded)
            .filter(|live| ready_replicas(live) == ready_replicas(recorded))
    })
}

/// Writes until the cluster has passed this resource version. Otherwise a restored object could by
/// chance get a version that the state holds for other contents.
fn advance_past(cluster: &ControlPlane, version: u64) {
    let scratch = cluster.namespace("scratch");
    for count in 0.. {
        let patch = json!({"metadata": {"labels": {"count": format!("{count}")}}});
        let written = cluster.patch("v1", "Namespace", &scratch.name, patch);
        if resource_version(&written) > version {
            return;
        }
    }
}

fn api_for(cluster: &ControlPlane, object: &Value) -> Api {
    cluster.in_namespace(text(object, "/metadata/namespace"))
}

fn managed_fields(object: &Value) -> &[Value] {
    let entries = object["metadata"]["managedFields"].as_array();
    entries.map_or(&[], Vec::as_slice)
}

fn is_by_kubernetes(entry: &Value) -> bool {
    KUBERNETES.contains(&text(entry, "/manager"))
}

fn resource_version(object: &Value) -> u64 {
    text(object, "/metadata/resourceVersion")
        .parse()
        .expect("etcd's resource versions are numbers")
}

fn text<'a>(object: &'a Value, pointer: &str) -> &'a str {
    let value = object.pointer(pointer);
    value.and_then(Value::as_str).unwrap_or_default()
}
