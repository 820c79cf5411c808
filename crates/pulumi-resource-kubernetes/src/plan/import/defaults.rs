//! The values that the API server gives to fields of built-in kinds when nobody does.
//!
//! A path here is a list of keys with a dot before each, and no list positions.

use std::sync::LazyLock;

use serde_json::{Value as Json, json};

/// The defaults of some fields that stand side by side.
struct Defaults {
    kinds: Kinds,
    /// How the path of the map that holds the fields ends.
    parents: &'static [&'static str],
    fields: Vec<(&'static str, Json)>,
}

enum Kinds {
    Any,
    Only(&'static [&'static str]),
}

const WITH_PODS: Kinds = Kinds::Only(&[
    "Pod",
    "PodTemplate",
    "Deployment",
    "StatefulSet",
    "DaemonSet",
    "ReplicaSet",
    "ReplicationController",
    "Job",
    "CronJob",
]);
const CONTAINERS: &[&str] = &[".containers", ".initContainers", ".ephemeralContainers"];
const PROBES: &[&str] = &[".livenessProbe", ".readinessProbe", ".startupProbe"];
const ANYWHERE: &[&str] = &[""];

/// The keys under these are the user's own, whatever they look like.
const FREE_FORM_MAPS: [&str; 7] = [
    ".labels.",
    ".annotations.",
    ".matchLabels.",
    ".selector.",
    ".data.",
    ".parameters.",
    ".openAPIV3Schema.",
];

static DEFAULTS: LazyLock<Vec<Defaults>> = LazyLock::new(|| {
    vec![
        Defaults {
            kinds: Kinds::Any,
            parents: &[".metadata"],
            fields: vec![("creationTimestamp", json!(null))],
        },
        Defaults {
            kinds: WITH_PODS,
            parents: &[".spec"],
            fields: vec![
                ("dnsPolicy", json!("ClusterFirst")),
                ("restartPolicy", json!("Always")),
                ("schedulerName", json!("default-scheduler")),
                ("securityContext", json!({})),
                ("terminationGracePeriodSeconds", json!(30)),
                ("enableServiceLinks", json!(true)),
            ],
        },
        Defaults {
            kinds: WITH_PODS,
            parents: CONTAINERS,
            fields: vec![
                ("resources", json!({})),
                ("terminationMessagePath", json!("/dev/termination-log")),
                ("terminationMessagePolicy", json!("File")),
            ],
        },
        Defaults {
            kinds: WITH_PODS,
            parents: PROBES,
            fields: vec![
                ("failureThreshold", json!(3)),
                ("periodSeconds", json!(10)),
                ("successThreshold", json!(1)),
                ("timeoutSeconds", json!(1)),
            ],
        },
        Defaults {
            kinds: WITH_PODS,
            parents: &[".httpGet"],
            fields: vec![("scheme", json!("HTTP"))],
        },
        Defaults {
            kinds: WITH_PODS,
            parents: &[".grpc"],
            fields: vec![("service", json!(""))],
        },
        Defaults {
            kinds: WITH_PODS,
            parents: &[".fieldRef"],
            fields: vec![("apiVersion", json!("v1"))],
        },
        Defaults {
            kinds: WITH_PODS,
            parents: &[".resourceFieldRef"],
            fields: vec![("divisor", json!("0"))],
        },
        Defaults {
            kinds: WITH_PODS,
            parents: ANYWHERE,
            fields: vec![("defaultMode", json!(420))],
        },
        Defaults {
            kinds: WITH_PODS,
            parents: &[".serviceAccountToken"],
            fields: vec![("expirationSeconds", json!(3600))],
        },
        Defaults {
            kinds: Kinds::Any,
            parents: &[".hostPath"],
            fields: vec![("type", json!(""))],
        },
        Defaults {
            kinds: Kinds::Any,
            parents: &[".ports"],
            fields: vec![("protocol", json!("TCP"))],
        },
        Defaults {
            kinds: Kinds::Any,
            parents: &[".spec"],
            fields: vec![("volumeMode", json!("Filesystem"))],
        },
        Defaults {
            kinds: Kinds::Only(&["Pod"]),
            parents: &[".spec"],
            fields: vec![
                ("priority", json!(0)),
                ("preemptionPolicy", json!("PreemptLowerPriority")),
            ],
        },
        Defaults {
            kinds: Kinds::Only(&[
                "Deployment",
                "StatefulSet",
                "ReplicaSet",
                "ReplicationController",
            ]),
            parents: &[".spec"],
            fields: vec![("replicas", json!(1))],
        },
        Defaults {
            kinds: Kinds::Only(&["Deployment", "StatefulSet", "DaemonSet"]),
            parents: &[".spec"],
            fields: vec![("revisionHistoryLimit", json!(10))],
        },
        Defaults {
            kinds: Kinds::Only(&["Deployment", "StatefulSet", "DaemonSet"]),
            parents: &[".strategy", ".updateStrategy"],
            fields: vec![("type", json!("RollingUpdate"))],
        },
        Defaults {
            kinds: Kinds::Only(&["Deployment"]),
            parents: &[".spec"],
            fields: vec![("progressDeadlineSeconds", json!(600))],
        },
        Defaults {
            kinds: Kinds::Only(&["Deployment"]),
            parents: &[".rollingUpdate"],
            fields: vec![("maxSurge", json!("25%")), ("maxUnavailable", json!("25%"))],
        },
        Defaults {
            kinds: Kinds::Only(&["DaemonSet"]),
            parents: &[".rollingUpdate"],
            fields: vec![("maxSurge", json!(0))],
        },
        Defaults {
            kinds: Kinds::Only(&["DaemonSet", "StatefulSet"]),
            parents: &[".rollingUpdate"],
            fields: vec![("maxUnavailable", json!(1))],
        },
        Defaults {
            kinds: Kinds::Only(&["StatefulSet"]),
            parents: &[".rollingUpdate"],
            fields: vec![("partition", json!(0))],
        },
        Defaults {
            kinds: Kinds::Only(&["StatefulSet"]),
            parents: &[".spec"],
            fields: vec![("podManagementPolicy", json!("OrderedReady"))],
        },
        Defaults {
            kinds: Kinds::Only(&["StatefulSet"]),
            parents: &[".persistentVolumeClaimRetentionPolicy"],
            fields: vec![
                ("whenDeleted", json!("Retain")),
                ("whenScaled", json!("Retain")),
            ],
        },
        Defaults {
            kinds: Kinds::Only(&["StatefulSet"]),
            parents: &[".volumeClaimTemplates"],
            fields: vec![
                ("apiVersion", json!("v1")),
                ("kind", json!("PersistentVolumeClaim")),
                ("status", json!({"phase": "Pending"})),
            ],
        },
        Defaults {
            kinds: Kinds::Only(&["Job"]),
            parents: &[".spec"],
            fields: vec![
                ("backoffLimit", json!(6)),
                ("completionMode", json!("NonIndexed")),
                ("manualSelector", json!(false)),
                ("podReplacementPolicy", json!("TerminatingOrFailed")),
            ],
        },
        Defaults {
            kinds: Kinds::Only(&["Job", "CronJob"]),
            parents: &[".spec"],
            fields: vec![("suspend", json!(false))],
        },
        Defaults {
            kinds: Kinds::Only(&["CronJob"]),
            parents: &[".spec"],
            fields: vec![
                ("concurrencyPolicy", json!("Allow")),
                ("failedJobsHistoryLimit", json!(1)),
                ("successfulJobsHistoryLimit", json!(3)),
            ],
        },
        Defaults {
            kinds: Kinds::Only(&["Service"]),
            parents: &[".spec"],
            fields: vec![
                ("type", json!("ClusterIP")),
                ("sessionAffinity", json!("None")),
                ("internalTrafficPolicy", json!("Cluster")),
                ("externalTrafficPolicy", json!("Cluster")),
                ("allocateLoadBalancerNodePorts", json!(true)),
                ("ipFamilyPolicy", json!("SingleStack")),
                ("ipFamilies", json!(["IPv4"])),
            ],
        },
        Defaults {
            kinds: Kinds::Only(&["Service"]),
            parents: &[".clientIP"],
            fields: vec![("timeoutSeconds", json!(10800))],
        },
        Defaults {
            kinds: Kinds::Only(&["Secret"]),
            parents: ANYWHERE,
            fields: vec![("type", json!("Opaque"))],
        },
        Defaults {
            kinds: Kinds::Only(&["Namespace"]),
            parents: &[".spec"],
            fields: vec![("finalizers", json!(["kubernetes"]))],
        },
        Defaults {
            kinds: Kinds::Only(&["PersistentVolumeClaim"]),
            parents: &[".metadata"],
            fields: vec![("finalizers", json!(["kubernetes.io/pvc-protection"]))],
        },
        Defaults {
            kinds: Kinds::Only(&["PersistentVolume"]),
            parents: &[".metadata"],
            fields: vec![("finalizers", json!(["kubernetes.io/pv-protection"]))],
        },
        Defaults {
            kinds: Kinds::Only(&["PersistentVolume"]),
            parents: &[".spec"],
            fields: vec![("persistentVolumeReclaimPolicy", json!("Retain"))],
        },
        Defaults {
            kinds: Kinds::Only(&["StorageClass"]),
            parents: ANYWHERE,
            fields: vec![
                ("reclaimPolicy", json!("Delete")),
                ("volumeBindingMode", json!("Immediate")),
            ],
        },
        Defaults {
            kinds: Kinds::Only(&["PriorityClass"]),
            parents: ANYWHERE,
            fields: vec![("preemptionPolicy", json!("PreemptLowerPriority"))],
        },
        Defaults {
            kinds: Kinds::Only(&["HorizontalPodAutoscaler"]),
            parents: &[".spec"],
            fields: vec![("minReplicas", json!(1))],
        },
        Defaults {
            kinds: Kinds::Only(&["CustomResourceDefinition"]),
            parents: &[".spec"],
            fields: vec![("conversion", json!({"strategy": "None"}))],
        },
        Defaults {
            kinds: Kinds::Any,
            parents: &[".service"],
            fields: vec![("port", json!(443))],
        },
        Defaults {
            kinds: Kinds::Any,
            parents: &[".webhooks"],
            fields: vec![
                ("failurePolicy", json!("Fail")),
                ("matchPolicy", json!("Equivalent")),
                ("namespaceSelector", json!({})),
                ("objectSelector", json!({})),
                ("reinvocationPolicy", json!("Never")),
                ("timeoutSeconds", json!(10)),
            ],
        },
        Defaults {
            kinds: Kinds::Any,
            parents: &[".webhooks.rules"],
            fields: vec![("scope", json!("*"))],
        },
    ]
});

/// Whether leaving out the field at `path`, which is in `parent`, would give it the same value.
pub(super) fn is_default(kind: &str, path: &str, value: &Json, parent: &Json) -> bool {
    if FREE_FORM_MAPS.iter().any(|map| path.contains(map)) {
        return kind == "Job" && is_job_label(path);
    }
    let (parent_path, field) = path.rsplit_once('.').unwrap_or_default();
    if field == "imagePullPolicy" && ends_with_any(parent_path, CONTAINERS) {
        return *value == pull_policy(parent["image"].as_str().unwrap_or_default());
    }
    let is_in_table = DEFAULTS
        .iter()
        .filter(|defaults| defaults.kinds.include(kind))
        .filter(|defaults| ends_with_any(parent_path, defaults.parents))
        .flat_map(|defaults| &defaults.fields)
        .any(|(name, default)| *name == field && default == value);
    is_in_table || follows_from_neighbours(kind, path, value, parent)
}

impl Kinds {
    fn include(&self, kind: &str) -> bool {
        match self {
            Self::Any => true,
            Self::Only(kinds) => kinds.contains(&kind),
        }
    }
}

fn ends_with_any(path: &str, ends: &[&str]) -> bool {
    ends.iter().any(|end| path.ends_with(end))
}

/// The labels that tie a Job to its pods are made from its name and UID.
fn is_job_label(path: &str) -> bool {
    ends_with_any(
        path,
        &[
            "controller-uid",
            ".job-name",
            "batch.kubernetes.io/job-name",
        ],
    )
}

fn follows_from_neighbours(kind: &str, path: &str, value: &Json, parent: &Json) -> bool {
    match (kind, path) {
        ("Service", ".spec.ports.targetPort") => *value == parent["port"],
        ("Service", ".spec.clusterIPs") => value
            .as_array()
            .is_some_and(|addresses| addresses.len() == 1),
        ("Job", ".spec.completions" | ".spec.parallelism") => {
            parent["completions"] == 1 && parent["parallelism"] == 1
        }
        ("NetworkPolicy", ".spec.policyTypes") => {
            *value == json!(["Ingress"]) && parent["egress"].is_null()
        }
        ("CustomResourceDefinition", ".spec.names.listKind") => {
            value.as_str().and_then(|name| name.strip_suffix("List")) == parent["kind"].as_str()
        }
        _ if path.ends_with(".spec.serviceAccount") => *value == parent["serviceAccountName"],
        _ => false,
    }
}

fn pull_policy(image: &str) -> &'static str {
    let (name, digest) = image.split_once('@').unwrap_or((image, ""));
    match name
        .rsplit('/')
        .next()
        .and_then(|last| last.split_once(':'))
    {
        Some((_, "latest")) => "Always",
        None if digest.is_empty() => "Always",
        _ => "IfNotPresent",
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_row_of_the_table_is_read() {
        for defaults in DEFAULTS.iter() {
            let kind = match defaults.kinds {
                Kinds::Any => "Pod",
                Kinds::Only(kinds) => kinds[0],
            };
            for parent in defaults.parents {
                for (field, default) in &defaults.fields {
                    let path = format!("{parent}.{field}");
                    assert!(is_default(kind, &path, default, &Json::Null), "{path}");
                    assert!(
                        !is_default(kind, &path, &json!("other"), &Json::Null),
                        "{path}"
                    );
                }
            }
        }
    }

    #[test]
    fn an_image_that_can_move_is_always_pulled() {
        let images = [
            "web",
            "web:latest",
            "registry:5000/web",
            "web:1",
            "web@sha256:ab",
        ];
        assert_eq!(
            images.map(pull_policy),
            ["Always", "Always", "Always", "IfNotPresent", "IfNotPresent"]
        );
    }
}
