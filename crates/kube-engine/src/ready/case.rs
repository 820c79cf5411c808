//! What a rule is given: the object, what was asked of it, and a way to see its neighbours.

use std::sync::Arc;
use std::time::Duration;

use kube_types::Object;
use serde_json::Value;

use super::Rule;
use crate::Resource;
use crate::watch::{Filter, Found, Query};

/// What to wait for.
#[derive(Clone, Debug)]
pub struct Goal {
    /// The rule that decides.
    pub rule: Rule,
    /// Whether the user declared the object paused or suspended, as opposed to someone else making it so.
    pub declared_idle: bool,
    /// How long the user is prepared to wait.
    pub limit: Duration,
}

impl Goal {
    /// The goal for an object that the user declared as `declared`.
    pub fn new(rule: Rule, declared: &Value, limit: Duration) -> Self {
        let spec = &declared["spec"];
        Self {
            rule,
            declared_idle: spec["paused"] == true || spec["suspend"] == true,
            limit,
        }
    }
}

/// The objects around the one being judged. A rule asks for what it needs when it needs it, so nothing else is read.
pub(super) trait World {
    fn find(&mut self, query: Query) -> Found;
}

/// When a rule is being asked.
#[derive(Clone, Copy)]
pub(super) enum Occasion<'a> {
    /// Some time after a write, which returned `written`.
    Wait {
        written: &'a Value,
        elapsed: Duration,
    },
    /// Once, of an object that nobody is waiting for.
    Checkup,
}

pub(super) struct Case<'a> {
    pub object: &'a Value,
    pub goal: &'a Goal,
    pub occasion: Occasion<'a>,
    /// Whether to look for events. A wait that ends quickly never does.
    pub thorough: bool,
    pub world: &'a mut dyn World,
}

/// The built-in kinds that rules look at.
#[derive(Clone, Copy, Debug)]
pub(super) enum Kind {
    Claim,
    Crd,
    DaemonSet,
    Deployment,
    EndpointSlice,
    Event,
    Pod,
    ReplicaSet,
    Secret,
    Service,
    StatefulSet,
    StorageClass,
}

impl Kind {
    pub fn resource(self) -> Resource {
        let (api_version, kind, plural) = match self {
            Self::Claim => ("v1", "PersistentVolumeClaim", "persistentvolumeclaims"),
            Self::Crd => (
                "apiextensions.k8s.io/v1",
                "CustomResourceDefinition",
                "customresourcedefinitions",
            ),
            Self::DaemonSet => ("apps/v1", "DaemonSet", "daemonsets"),
            Self::Deployment => ("apps/v1", "Deployment", "deployments"),
            Self::EndpointSlice => ("discovery.k8s.io/v1", "EndpointSlice", "endpointslices"),
            Self::Event => ("v1", "Event", "events"),
            Self::Pod => ("v1", "Pod", "pods"),
            Self::ReplicaSet => ("apps/v1", "ReplicaSet", "replicasets"),
            Self::Secret => ("v1", "Secret", "secrets"),
            Self::Service => ("v1", "Service", "services"),
            Self::StatefulSet => ("apps/v1", "StatefulSet", "statefulsets"),
            Self::StorageClass => ("storage.k8s.io/v1", "StorageClass", "storageclasses"),
        };
        Resource::new(
            api_version,
            kind,
            plural,
            !matches!(self, Self::Crd | Self::StorageClass),
        )
    }
}

impl Case<'_> {
    /// Objects in the judged object's namespace.
    pub fn find(&mut self, kind: Kind, filter: Filter) -> Found {
        self.world
            .find(Query::new(kind.resource(), self.object.namespace(), filter))
    }

    pub fn named(&mut self, kind: Kind, name: &str) -> Found {
        self.find(kind, Filter::Name(name.to_owned()))
    }

    pub fn is_checkup(&self) -> bool {
        matches!(self.occasion, Occasion::Checkup)
    }

    /// Whether the controller has yet to look at the newest spec. A checkup goes by the last status that it wrote.
    pub fn is_unobserved(&self) -> bool {
        let observed = self.object["status"]["observedGeneration"]
            .as_i64()
            .unwrap_or(0);
        observed == 0
            || (!self.is_checkup()
                && Some(observed) < self.object["metadata"]["generation"].as_i64())
    }

    /// Whether the status has changed since the write, and so cannot be left over from an earlier spec.
    pub fn has_news(&self) -> bool {
        match self.occasion {
            Occasion::Wait { written, .. } => written["status"] != self.object["status"],
            Occasion::Checkup => true,
        }
    }

    /// Whether a condition, or the status as a whole, is known to be about the newest spec.
    pub fn is_current(&self, reporter: &Value) -> bool {
        let says_generation = [reporter, &self.object["status"]]
            .iter()
            .any(|it| it["observedGeneration"].is_i64());
        if says_generation {
            !super::verdict::is_stale(self.object, reporter)
        } else {
            self.has_news()
        }
    }

    /// A counter in `status`. One that is missing is zero.
    pub fn count(&self, field: &str) -> i64 {
        self.object["status"][field].as_i64().unwrap_or(0)
    }

    /// `spec.replicas`.
    pub fn replicas(&self) -> i64 {
        self.object["spec"]["replicas"].as_i64().unwrap_or(1)
    }
}

/// The objects that `owner` controls and that are not being deleted.
pub(super) fn owned_by(owner: &Value, mut objects: Vec<Arc<Value>>) -> Vec<Arc<Value>> {
    let owns = |object: &Value| {
        super::items(&object["metadata"]["ownerReferences"])
            .iter()
            .any(|reference| reference["uid"] == owner.uid())
    };
    objects.retain(|object| owns(object) && !is_terminating(object));
    objects
}

pub(super) fn is_terminating(object: &Value) -> bool {
    !object.meta("deletionTimestamp").is_empty()
}
