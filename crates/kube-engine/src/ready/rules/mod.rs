//! The rules, and which one an object gets.

mod generic;
mod network;
mod simple;
mod tasks;
mod workloads;

use std::sync::Arc;

use kube_types::Object;
use kube_types::object::group_of;
use serde_json::Value;

use super::case::Case;
use super::{CustomRule, State, Verdict, events};

/// A way to decide whether an object is ready.
#[derive(Clone, Debug)]
pub struct Rule(Judge);

type Function = fn(&mut Case) -> Verdict;

#[derive(Clone, Debug)]
enum Judge {
    BuiltIn(Function),
    Custom(Arc<CustomRule>),
    /// It holds the name that the kind's CRD would have.
    Generic(String),
}

impl Rule {
    /// The rule of a built-in kind, if it has anything to wait for.
    pub fn built_in(object: &Value) -> Option<Self> {
        let function: Function = match (group_of(object.api_version()), object.kind()) {
            ("", "PersistentVolume") => simple::volume,
            ("", "PersistentVolumeClaim") => simple::claim,
            ("", "ReplicationController") => workloads::replica_set,
            ("", "ResourceQuota") => simple::quota,
            ("", "Secret") if object["type"] == "kubernetes.io/service-account-token" => {
                simple::token
            }
            ("apiextensions.k8s.io", "CustomResourceDefinition") => simple::definition,
            _ => return Self::health(object),
        };
        Some(Self(Judge::BuiltIn(function)))
    }

    /// The rule of a built-in kind whose readiness can be lost again.
    pub fn health(object: &Value) -> Option<Self> {
        let function: Function = match (group_of(object.api_version()), object.kind()) {
            ("apps" | "extensions", "Deployment") => workloads::deployment,
            ("apps" | "extensions", "DaemonSet") => workloads::daemon_set,
            ("apps", "StatefulSet") => workloads::stateful_set,
            ("batch", "Job") => tasks::job,
            ("", "Pod") => tasks::pod,
            ("", "Service") => network::service,
            ("networking.k8s.io" | "extensions", "Ingress") => network::ingress,
            _ => return None,
        };
        Some(Self(Judge::BuiltIn(function)))
    }

    /// The rule for a ServiceAccount before Kubernetes 1.24, when each was given a token.
    pub fn legacy_service_account() -> Self {
        Self(Judge::BuiltIn(simple::service_account))
    }

    /// The conventions that most controllers follow, for a kind that has no rule of its own.
    pub fn generic(resource: &crate::Resource) -> Self {
        match (resource.group(), resource.kind.as_str()) {
            ("apps" | "extensions", "ReplicaSet") => Self(Judge::BuiltIn(workloads::replica_set)),
            (group, _) => Self(Judge::Generic(format!("{}.{group}", resource.plural))),
        }
    }

    /// A rule made of expressions.
    pub fn custom(rule: Arc<CustomRule>) -> Self {
        Self(Judge::Custom(rule))
    }
}

/// Applies the goal's rule, and adds the object's own warning events if it is not ready.
pub(super) fn judge(case: &mut Case) -> Verdict {
    let (goal, object) = (case.goal, case.object);
    let verdict = match &goal.rule.0 {
        Judge::BuiltIn(function) => function(case),
        Judge::Custom(rule) => rule.judge(case),
        Judge::Generic(definition) => generic::judge(case, definition),
    };
    if verdict.state == State::Ready {
        return verdict;
    }
    let mut events = events::warnings(case, object);
    let is_told = |told: &str, event: &str| {
        event
            .split_once(": ")
            .is_some_and(|(_, news)| told.contains(news))
    };
    events.retain(|event| {
        !verdict
            .problems
            .iter()
            .any(|problem| is_told(&problem.text, &event.text))
    });
    verdict.with(events)
}
