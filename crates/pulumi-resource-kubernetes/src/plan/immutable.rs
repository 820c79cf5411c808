//! The fields whose change replaces an object. A change to any other field is an update.
//!
//! Earlier rules in `diff/object.rs` can spare the object, as when `ignoreChanges` covers the
//! field, or when the program only starts to declare a value that the object already has.
//!
//! This is the official provider's list, so it has a few fields that Kubernetes could update,
//! such as a ConfigMap's data. It lacks two that Kubernetes updates in place: a Job's
//! `parallelism`, and the `spec` of a beta PodDisruptionBudget.
//!
//! Add a field only if the official provider replaces for it too. Any other entry would delete
//! objects that the official provider keeps. For an immutable field that is not here, the API
//! server refuses the update, and the error names `replaceOnChanges`.

use kube_types::Object;
use kube_types::object::group_of;
use kube_types::path::{Path, Step};
use serde_json::Value as Json;

/// In the path of a field, this stands for any item of a list.
const ANY_ITEM: &str = "*";

/// The keys that lead to a field.
type Field = Vec<&'static str>;

/// The fields of one object that cannot change in place.
pub(super) struct ImmutableFields(Vec<Field>);

impl ImmutableFields {
    /// The name and the namespace, which are immutable in every kind.
    pub fn identity() -> Self {
        Self(under("metadata", &["name", "namespace"]))
    }

    /// The immutable fields for a change from `old` to `new`.
    ///
    /// `mutable_option_is_on` is `enableConfigMapMutable` or `enableSecretMutable`.
    pub fn of(old: &Json, new: &Json, mutable_option_is_on: bool) -> Self {
        // Like the official provider, this goes by the new inputs' `immutable`, and not the old.
        let data_change_replaces = !mutable_option_is_on || new["immutable"] == true;
        let api_version = new.api_version();
        let mut fields = match (group_of(api_version), new.kind()) {
            ("", "ConfigMap") if data_change_replaces => at_top(&["data", "binaryData"]),
            ("", "Secret") if data_change_replaces => at_top(&["type", "data", "stringData"]),
            ("", "Secret") => at_top(&["type"]),
            ("", "Service") => under("spec", &["clusterIP"]),
            ("", "ResourceQuota") => under("spec", &["scopes"]),
            ("", "PersistentVolumeClaim") => under(
                "spec",
                &["accessModes", "selector", "storageClassName", "volumeName"],
            ),
            ("", "PersistentVolume") => under("spec", VOLUME_SOURCES),
            ("", "Pod") => [
                under("spec", POD_FIELDS),
                under("spec.containers.*", CONTAINER_FIELDS),
                under("spec.initContainers.*", CONTAINER_FIELDS),
            ]
            .concat(),
            ("apps", "Deployment" | "DaemonSet") if api_version != "apps/v1beta1" => {
                under("spec", &["selector"])
            }
            ("apps", "StatefulSet") => under(
                "spec",
                &[
                    "podManagementPolicy",
                    "revisionHistoryLimit",
                    "selector",
                    "serviceName",
                    "volumeClaimTemplates",
                ],
            ),
            ("batch", "Job") if parallelism_moves_completions(old, new) => under(
                "spec",
                &["completions", "parallelism", "selector", "template"],
            ),
            ("batch", "Job") => under("spec", &["completions", "selector", "template"]),
            ("rbac.authorization.k8s.io", "RoleBinding" | "ClusterRoleBinding") => {
                at_top(&["roleRef"])
            }
            (_, "StorageClass") if api_version == "storage.k8s.io/v1" => {
                at_top(&["parameters", "provisioner"])
            }
            _ => Vec::new(),
        };
        fields.extend(Self::identity().0);
        Self(fields)
    }

    /// Whether an edit at `path` cannot be made in place. `new_value` is `None` for a removal.
    pub fn forbids(&self, path: &Path, new_value: Option<&Json>) -> bool {
        self.0.iter().any(|field| touches(path, new_value, field))
    }
}

fn touches(path: &Path, new_value: Option<&Json>, field: &[&str]) -> bool {
    let is_same_step = |(step, key): (&Step, &&str)| match step {
        Step::Key(edited) => edited == key,
        Step::Index(_) => *key == ANY_ITEM,
    };
    if !path.0.iter().zip(field).all(is_same_step) {
        return false;
    }
    // The edit is at the field, or inside it.
    if path.0.len() >= field.len() {
        return true;
    }
    // The edit is to a parent of the field, such as `spec` as a whole.
    let rest_of_field = &field[path.0.len()..];
    match new_value {
        Some(parent) => holds(parent, rest_of_field),
        // Removing a parent counts only if it is a Pod's whole list of containers.
        None => rest_of_field[0] == ANY_ITEM,
    }
}

fn holds(value: &Json, field: &[&str]) -> bool {
    match field {
        [] => true,
        [ANY_ITEM, rest @ ..] => value
            .as_array()
            .is_some_and(|items| items.iter().any(|item| holds(item, rest))),
        [key, rest @ ..] => value.get(key).is_some_and(|member| holds(member, rest)),
    }
}

/// A Job's `completions` defaults to 1 only while `parallelism` is absent too. So adding or
/// removing `parallelism` changes a `completions` that the program does not declare.
fn parallelism_moves_completions(old: &Json, new: &Json) -> bool {
    let has = |job: &Json, field: &str| !job["spec"][field].is_null();
    !has(new, "completions") && has(old, "parallelism") != has(new, "parallelism")
}

fn at_top(names: &[&'static str]) -> Vec<Field> {
    names.iter().map(|&name| vec![name]).collect()
}

fn under(parent: &'static str, names: &[&'static str]) -> Vec<Field> {
    let field = |&name| parent.split('.').chain([name]).collect();
    names.iter().map(field).collect()
}

const VOLUME_SOURCES: &[&str] = &[
    "awsElasticBlockStore",
    "azureDisk",
    "azureFile",
    "cephfs",
    "cinder",
    "csi",
    "fc",
    "flexVolume",
    "flocker",
    "gcePersistentDisk",
    "glusterfs",
    "hostPath",
    "iscsi",
    "local",
    "nfs",
    "photonPersistentDisk",
    "portworxVolume",
    "quobyte",
    "rbd",
    "scaleIO",
    "storageos",
    "vsphereVolume",
];

const POD_FIELDS: &[&str] = &[
    "affinity",
    "automountServiceAccountToken",
    "dnsConfig",
    "dnsPolicy",
    "enableServiceLinks",
    "hostAliases",
    "hostIPC",
    "hostNetwork",
    "hostPID",
    "hostname",
    "imagePullSecrets",
    "nodeName",
    "nodeSelector",
    "overhead",
    "preemptionPolicy",
    "priority",
    "priorityClassName",
    "readinessGates",
    "restartPolicy",
    "runtimeClassName",
    "schedulerName",
    "securityContext",
    "serviceAccount",
    "serviceAccountName",
    "shareProcessNamespace",
    "subdomain",
    "terminationGracePeriodSeconds",
    "volumes",
];

const CONTAINER_FIELDS: &[&str] = &[
    "args",
    "command",
    "env",
    "image",
    "imagePullPolicy",
    "lifecycle",
    "livenessProbe",
    "ports",
    "readinessProbe",
    "resources",
    "securityContext",
    "stdin",
    "stdinOnce",
    "terminationMessagePath",
    "terminationMessagePolicy",
    "tty",
    "volumeDevices",
    "volumeMounts",
    "workingDir",
];

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_change_replaces_at_below_or_around_a_fixed_field() {
        let job = ImmutableFields::of(
            &Json::Null,
            &json!({"apiVersion": "batch/v1", "kind": "Job"}),
            false,
        );
        assert!(job.forbids(&Path::of(&["spec", "template", "spec"]), None));
        assert!(job.forbids(&Path::of(&["spec"]), Some(&json!({"completions": 1}))));
        assert!(job.forbids(&Path::of(&["metadata", "name"]), None));
        assert!(!job.forbids(&Path::of(&["spec"]), None));
        assert!(!job.forbids(&Path::of(&["spec", "parallelism"]), Some(&json!(2))));

        let pod = ImmutableFields::of(
            &Json::Null,
            &json!({"apiVersion": "v1", "kind": "Pod"}),
            false,
        );
        let containers = Path::of(&["spec", "initContainers"]);
        assert!(pod.forbids(&containers, Some(&json!([{"name": "a"}, {"image": "b"}]))));
        assert!(pod.forbids(&containers, None));
        assert!(!pod.forbids(&containers, Some(&json!([{"name": "a"}]))));
    }

    #[test]
    fn data_is_fixed_unless_mutable_and_only_in_the_core_group() {
        for (api_version, mutable, immutable, fixed) in [
            ("v1", false, false, true),
            ("v1", true, false, false),
            ("v1", true, true, true),
            ("example.test/v1", false, true, false),
        ] {
            let object =
                json!({"apiVersion": api_version, "kind": "ConfigMap", "immutable": immutable});
            assert_eq!(
                ImmutableFields::of(&object, &object, mutable)
                    .forbids(&Path::of(&["data", "a"]), None),
                fixed
            );
        }
    }
}
