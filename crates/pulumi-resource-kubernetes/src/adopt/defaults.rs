//! The values that the API server gives to fields of built-in kinds when nobody does.

use std::sync::LazyLock;

use serde_json::Value as Json;

/// The kinds, the end of a path of keys, and the default as JSON. `*` is any kind, and `POD` any that has a pod's spec.
const TABLE: &str = r#"
    * .metadata.creationTimestamp null
    POD .spec.dnsPolicy "ClusterFirst"
    POD .spec.restartPolicy "Always"
    POD .spec.schedulerName "default-scheduler"
    POD .spec.securityContext {}
    POD .spec.terminationGracePeriodSeconds 30
    POD .spec.enableServiceLinks true
    POD ontainers.resources {}
    POD ontainers.terminationMessagePath "/dev/termination-log"
    POD ontainers.terminationMessagePolicy "File"
    POD Probe.failureThreshold 3
    POD Probe.periodSeconds 10
    POD Probe.successThreshold 1
    POD Probe.timeoutSeconds 1
    POD .httpGet.scheme "HTTP"
    POD .grpc.service ""
    POD .fieldRef.apiVersion "v1"
    POD .resourceFieldRef.divisor "0"
    POD .defaultMode 420
    POD .serviceAccountToken.expirationSeconds 3600
    * .hostPath.type ""
    * .ports.protocol "TCP"
    * .spec.volumeMode "Filesystem"
    Pod .spec.priority 0
    Pod .spec.preemptionPolicy "PreemptLowerPriority"
    Deployment,StatefulSet,ReplicaSet,ReplicationController .spec.replicas 1
    Deployment,StatefulSet,DaemonSet .spec.revisionHistoryLimit 10
    Deployment,StatefulSet,DaemonSet trategy.type "RollingUpdate"
    Deployment .spec.progressDeadlineSeconds 600
    Deployment .rollingUpdate.maxSurge "25%"
    Deployment .rollingUpdate.maxUnavailable "25%"
    DaemonSet .rollingUpdate.maxSurge 0
    DaemonSet,StatefulSet .rollingUpdate.maxUnavailable 1
    StatefulSet .rollingUpdate.partition 0
    StatefulSet .spec.podManagementPolicy "OrderedReady"
    StatefulSet .persistentVolumeClaimRetentionPolicy.whenDeleted "Retain"
    StatefulSet .persistentVolumeClaimRetentionPolicy.whenScaled "Retain"
    StatefulSet .volumeClaimTemplates.apiVersion "v1"
    StatefulSet .volumeClaimTemplates.kind "PersistentVolumeClaim"
    StatefulSet .volumeClaimTemplates.status {"phase":"Pending"}
    Job .spec.backoffLimit 6
    Job .spec.completionMode "NonIndexed"
    Job .spec.manualSelector false
    Job .spec.podReplacementPolicy "TerminatingOrFailed"
    Job,CronJob .spec.suspend false
    CronJob .spec.concurrencyPolicy "Allow"
    CronJob .spec.failedJobsHistoryLimit 1
    CronJob .spec.successfulJobsHistoryLimit 3
    Service .spec.type "ClusterIP"
    Service .spec.sessionAffinity "None"
    Service .spec.internalTrafficPolicy "Cluster"
    Service .spec.externalTrafficPolicy "Cluster"
    Service .spec.allocateLoadBalancerNodePorts true
    Service .spec.ipFamilyPolicy "SingleStack"
    Service .spec.ipFamilies ["IPv4"]
    Service .clientIP.timeoutSeconds 10800
    Secret .type "Opaque"
    Namespace .spec.finalizers ["kubernetes"]
    PersistentVolumeClaim .metadata.finalizers ["kubernetes.io/pvc-protection"]
    PersistentVolume .metadata.finalizers ["kubernetes.io/pv-protection"]
    PersistentVolume .spec.persistentVolumeReclaimPolicy "Retain"
    StorageClass .reclaimPolicy "Delete"
    StorageClass .volumeBindingMode "Immediate"
    PriorityClass .preemptionPolicy "PreemptLowerPriority"
    HorizontalPodAutoscaler .spec.minReplicas 1
    CustomResourceDefinition .spec.conversion {"strategy":"None"}
    * .service.port 443
    * .webhooks.failurePolicy "Fail"
    * .webhooks.matchPolicy "Equivalent"
    * .webhooks.namespaceSelector {}
    * .webhooks.objectSelector {}
    * .webhooks.reinvocationPolicy "Never"
    * .webhooks.rules.scope "*"
    * .webhooks.timeoutSeconds 10
"#;

const WITH_PODS: &str =
    "Pod,PodTemplate,Deployment,StatefulSet,DaemonSet,ReplicaSet,ReplicationController,Job,CronJob";

static DEFAULTS: LazyLock<Vec<(&str, &str, Json)>> = LazyLock::new(|| {
    let row = |line: &'static str| {
        let (kinds, rest) = line.trim().split_once(' ')?;
        let (end, value) = rest.split_once(' ')?;
        Some((
            if kinds == "POD" { WITH_PODS } else { kinds },
            end,
            serde_json::from_str(value).ok()?,
        ))
    };
    TABLE.lines().filter_map(row).collect()
});

/// Whether leaving out the field at `path`, which is in `parent`, would give it the same value.
pub(super) fn is_default(kind: &str, path: &str, value: &Json, parent: &Json) -> bool {
    // Keys under these are the user's own, whatever they look like.
    let free_form = [
        ".labels.",
        ".annotations.",
        ".matchLabels.",
        ".selector.",
        ".data.",
        ".parameters.",
        ".openAPIV3Schema.",
    ];
    if free_form.iter().any(|map| path.contains(map)) {
        return kind == "Job" && is_job_label(path);
    }
    let applies = |kinds: &str| kinds == "*" || kinds.split(',').any(|name| name == kind);
    DEFAULTS
        .iter()
        .any(|(kinds, end, default)| path.ends_with(end) && value == default && applies(kinds))
        || follows_from_neighbours(kind, path, value, parent)
}

/// The labels that tie a Job to its pods are made from its name and UID.
fn is_job_label(path: &str) -> bool {
    path.ends_with("controller-uid")
        || path.ends_with(".job-name")
        || path.ends_with("batch.kubernetes.io/job-name")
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
            *value == serde_json::json!(["Ingress"]) && parent["egress"].is_null()
        }
        ("CustomResourceDefinition", ".spec.names.listKind") => {
            value.as_str().and_then(|name| name.strip_suffix("List")) == parent["kind"].as_str()
        }
        _ if path.ends_with(".spec.serviceAccount") => *value == parent["serviceAccountName"],
        _ if path.ends_with("ontainers.imagePullPolicy") => {
            *value == pull_policy(parent["image"].as_str().unwrap_or_default())
        }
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
        assert_eq!(DEFAULTS.len(), TABLE.trim().lines().count());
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
