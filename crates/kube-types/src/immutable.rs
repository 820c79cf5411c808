//! The fields whose change replaces an object.
//!
//! This is the official provider's list, less two that Kubernetes updates in place (a Job's `parallelism`, and the
//! `spec` of a beta PodDisruptionBudget). Never add to it: a new entry would delete objects that the official provider
//! keeps. The API server's refusal covers the immutable fields that it misses.

use serde_json::Value;

use crate::Object;
use crate::object::group_of;
use crate::path::{Path, Step};

const VOLUME_SOURCES: &str = "awsElasticBlockStore azureDisk azureFile cephfs cinder csi fc flexVolume flocker \
    gcePersistentDisk glusterfs hostPath iscsi local nfs photonPersistentDisk portworxVolume quobyte rbd scaleIO \
    storageos vsphereVolume";

const POD: &str = "affinity automountServiceAccountToken dnsConfig dnsPolicy enableServiceLinks hostAliases hostIPC \
    hostNetwork hostPID hostname imagePullSecrets nodeName nodeSelector overhead preemptionPolicy priority \
    priorityClassName readinessGates restartPolicy runtimeClassName schedulerName securityContext serviceAccount \
    serviceAccountName shareProcessNamespace subdomain terminationGracePeriodSeconds volumes";

const CONTAINER: &str = "args command env image imagePullPolicy lifecycle livenessProbe ports readinessProbe resources \
    securityContext stdin stdinOnce terminationMessagePath terminationMessagePolicy tty volumeDevices volumeMounts \
    workingDir";

/// A parent, in which `*` is any list index, and the names of fields in it.
type Rule = (&'static [&'static str], &'static str);

const IDENTITY: Rule = (&["metadata"], "name namespace");

/// The fields of one object that cannot change in place.
#[derive(Debug)]
pub struct Fixed(Vec<Rule>);

impl Fixed {
    /// Name and namespace alone, as for a patch to an object.
    pub fn identity() -> Self {
        Self(vec![IDENTITY])
    }

    /// The rules for a change from `old` to `object`. `data_is_mutable` says that the data of a ConfigMap or Secret
    /// may change in place, unless it is `immutable`.
    pub fn of(old: &Value, object: &Value, data_is_mutable: bool) -> Self {
        // A Job's `completions` cannot change, and has a default only while `parallelism` is absent too.
        let lacks = |object: &Value, field: &str| object["spec"][field].is_null();
        let moves_completions = lacks(object, "completions")
            && lacks(old, "parallelism") != lacks(object, "parallelism");
        let data_is_fixed = !data_is_mutable || object["immutable"] == true;
        let api_version = object.api_version();
        let rules: &[Rule] = match (group_of(api_version), object.kind()) {
            ("", "ConfigMap") if data_is_fixed => &[(&[], "data binaryData")],
            ("", "Secret") if data_is_fixed => &[(&[], "type data stringData")],
            ("", "Secret") => &[(&[], "type")],
            ("", "Service") => &[(&["spec"], "clusterIP")],
            ("", "ResourceQuota") => &[(&["spec"], "scopes")],
            ("", "PersistentVolumeClaim") => &[(
                &["spec"],
                "accessModes selector storageClassName volumeName",
            )],
            ("", "PersistentVolume") => &[(&["spec"], VOLUME_SOURCES)],
            ("", "Pod") => &[
                (&["spec"], POD),
                (&["spec", "containers", "*"], CONTAINER),
                (&["spec", "initContainers", "*"], CONTAINER),
            ],
            ("apps", "Deployment" | "DaemonSet") if api_version != "apps/v1beta1" => {
                &[(&["spec"], "selector")]
            }
            ("apps", "StatefulSet") => &[(
                &["spec"],
                "podManagementPolicy revisionHistoryLimit selector serviceName volumeClaimTemplates",
            )],
            ("batch", "Job") if moves_completions => {
                &[(&["spec"], "completions parallelism selector template")]
            }
            ("batch", "Job") => &[(&["spec"], "completions selector template")],
            ("rbac.authorization.k8s.io", "RoleBinding" | "ClusterRoleBinding") => {
                &[(&[], "roleRef")]
            }
            (_, "StorageClass") if api_version == "storage.k8s.io/v1" => {
                &[(&[], "parameters provisioner")]
            }
            _ => &[],
        };
        Self([&[IDENTITY], rules].concat())
    }

    /// Whether a change at `path` replaces the object: it is at or below a fixed field, or its new value holds one.
    /// Removing what is around a fixed field does not, except for a Pod's whole list of containers.
    pub fn forbids(&self, path: &Path, new: Option<&Value>) -> bool {
        self.0.iter().any(|(parent, names)| {
            names.split_whitespace().any(|name| {
                let field = [*parent, &[name]].concat();
                let agree = path.0.iter().zip(&field).all(|(step, part)| match step {
                    Step::Key(key) => key == part,
                    Step::Index(_) => *part == "*",
                });
                let rest = field.get(path.0.len()..).unwrap_or_default();
                agree && new.map_or(matches!(rest, [] | ["*", ..]), |new| holds(new, rest))
            })
        })
    }
}

fn holds(value: &Value, field: &[&str]) -> bool {
    match field {
        [] => true,
        ["*", rest @ ..] => value
            .as_array()
            .is_some_and(|items| items.iter().any(|item| holds(item, rest))),
        [key, rest @ ..] => value.get(key).is_some_and(|value| holds(value, rest)),
    }
}

/// Defaults that the server filled in for one choice and refuses under another, as paths of keys. An update that
/// makes the other choice has to clear them, though nobody declared them.
pub fn displaced_defaults(new: &Value, live: &Value) -> Option<[&'static str; 3]> {
    let (strategy, choice) = match (group_of(new.api_version()), new.kind()) {
        ("apps" | "extensions", "Deployment") => ("strategy", "Recreate"),
        ("apps" | "extensions", "StatefulSet" | "DaemonSet") => ("updateStrategy", "OnDelete"),
        _ => return None,
    };
    let has_rolling_update = |object: &Value| object["spec"][strategy]["rollingUpdate"].is_object();
    let displaced =
        new["spec"][strategy]["type"] == choice && live["spec"][strategy]["type"] != choice;
    (displaced && has_rolling_update(live) && !has_rolling_update(new)).then_some([
        "spec",
        strategy,
        "rollingUpdate",
    ])
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_change_replaces_at_below_or_around_a_fixed_field() {
        let job = Fixed::of(
            &Value::Null,
            &json!({"apiVersion": "batch/v1", "kind": "Job"}),
            false,
        );
        assert!(job.forbids(&Path::of(&["spec", "template", "spec"]), None));
        assert!(job.forbids(&Path::of(&["spec"]), Some(&json!({"completions": 1}))));
        assert!(job.forbids(&Path::of(&["metadata", "name"]), None));
        assert!(!job.forbids(&Path::of(&["spec"]), None));
        assert!(!job.forbids(&Path::of(&["spec", "parallelism"]), Some(&json!(2))));

        let pod = Fixed::of(
            &Value::Null,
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
                Fixed::of(&object, &object, mutable).forbids(&Path::of(&["data", "a"]), None),
                fixed
            );
        }
    }
}
