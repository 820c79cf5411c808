//! Whether a kind is namespaced, as far as that can be told without a cluster.

use kube_types::object::group_of;
use kube_types::{Object, kinds};
use pulumi_provider::{Map, Value};
use serde_json::Value as Json;

/// The cluster-scoped kinds that the official provider knows without a cluster.
///
/// It gives any other kind a namespace unless a cluster says otherwise. So must we, since that
/// namespace is in stored inputs and in the names of rendered files.
const KNOWN_CLUSTER_SCOPED: [&str; 20] = [
    "APIService",
    "CertificateSigningRequest",
    "ClusterRole",
    "ClusterRoleBinding",
    "CSIDriver",
    "CSINode",
    "CustomResourceDefinition",
    "FlowSchema",
    "IngressClass",
    "MutatingWebhookConfiguration",
    "Namespace",
    "Node",
    "PersistentVolume",
    "PodSecurityPolicy",
    "PriorityClass",
    "PriorityLevelConfiguration",
    "RuntimeClass",
    "StorageClass",
    "ValidatingWebhookConfiguration",
    "VolumeAttachment",
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Scope {
    Namespaced,
    Cluster,
    /// Neither a table nor a cluster knows the kind.
    Unknown,
}

impl Scope {
    pub fn from_namespaced(is_namespaced: bool) -> Self {
        if is_namespaced {
            Self::Namespaced
        } else {
            Self::Cluster
        }
    }

    /// The scope of a built-in kind, if the official provider knows it without a cluster too.
    pub fn of_built_in(api_version: &str, kind: &str) -> Self {
        match kinds::is_namespaced(api_version, kind) {
            Some(true) => Self::Namespaced,
            Some(false) if KNOWN_CLUSTER_SCOPED.contains(&kind) => Self::Cluster,
            _ => Self::Unknown,
        }
    }

    /// The scope of a resource that the stack holds.
    ///
    /// An object that a server has stored shows its scope, whatever discovery says now.
    pub fn of_stored(declared: &Json, live: &Json) -> Self {
        match kinds::is_namespaced(declared.api_version(), declared.kind()) {
            Some(is_namespaced) => Self::from_namespaced(is_namespaced),
            None if live.uid().is_empty() => Self::Unknown,
            None => Self::from_namespaced(!live.namespace().is_empty()),
        }
    }
}

/// A kind, in any version of its group.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct GroupKind {
    group: String,
    kind: String,
}

impl GroupKind {
    pub fn new(api_version: &str, kind: &str) -> Self {
        Self {
            group: group_of(api_version).to_owned(),
            kind: kind.to_owned(),
        }
    }

    /// The kind that a CRD defines.
    pub fn defined_by(crd: &Json) -> Option<Self> {
        Some(Self {
            group: crd["spec"]["group"].as_str()?.to_owned(),
            kind: crd["spec"]["names"]["kind"].as_str()?.to_owned(),
        })
    }
}

/// An object's namespace, or `default` if it names none.
pub(crate) fn namespace_or<'a>(object: &'a Json, default: &'a str) -> &'a str {
    match object.namespace() {
        "" => default,
        namespace => namespace,
    }
}

/// Whether a kind is not built into Kubernetes.
pub(crate) fn is_custom(api_version: &str, kind: &str) -> bool {
    Scope::of_built_in(api_version, kind) == Scope::Unknown
}

/// As [`is_custom`], for the kind in a resource's inputs.
pub(crate) fn declares_custom(inputs: &Map) -> bool {
    let text = |key| inputs.get(key).and_then(Value::as_str).unwrap_or_default();
    is_custom(text("apiVersion"), text("kind"))
}
