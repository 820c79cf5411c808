//! Which built-in kind gets which rule.
//!
//! To add a rule, write a [`RuleFn`] and give its kind a line in one of the two tables.

use kube_types::Object;
use kube_types::object::group_of;
use serde_json::Value;

use super::{ingress, service, simple, tasks, workloads};
use crate::ready::context::Context;
use crate::ready::verdict::Verdict;

/// A built-in rule. It does no I/O, and is called again whenever something that it read changes.
pub(super) type RuleFn = fn(&mut Context) -> Verdict;

const ACCOUNT_TOKEN: &str = "kubernetes.io/service-account-token";

/// Kinds that are judged only after a write.
pub(super) fn awaited(object: &Value) -> Option<RuleFn> {
    let rule: RuleFn = match (group_of(object.api_version()), object.kind()) {
        ("", "PersistentVolume") => simple::persistent_volume,
        ("", "PersistentVolumeClaim") => simple::persistent_volume_claim,
        ("", "ReplicationController") => workloads::replica_set,
        ("", "ResourceQuota") => simple::resource_quota,
        ("", "Secret") if object["type"] == ACCOUNT_TOKEN => simple::service_account_token,
        ("apiextensions.k8s.io", "CustomResourceDefinition") => simple::crd,
        _ => return None,
    };
    Some(rule)
}

/// Kinds whose readiness can be lost again. They are judged after a write, and in a health check.
pub(super) fn awaited_and_health_checked(object: &Value) -> Option<RuleFn> {
    let rule: RuleFn = match (group_of(object.api_version()), object.kind()) {
        ("", "Pod") => tasks::pod,
        ("", "Service") => service::service,
        ("apps" | "extensions", "DaemonSet") => workloads::daemon_set,
        ("apps" | "extensions", "Deployment") => workloads::deployment,
        ("apps", "StatefulSet") => workloads::stateful_set,
        ("batch", "Job") => tasks::job,
        ("networking.k8s.io" | "extensions", "Ingress") => ingress::ingress,
        _ => return None,
    };
    Some(rule)
}
