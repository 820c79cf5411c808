//! The life of one Kubernetes object as a Pulumi resource. Each call of the engine has a file.

mod api_versions;
mod changes;
mod check;
pub(crate) mod claim;
mod create;
mod delete;
mod diff;
pub(crate) mod document;
mod ignore;
pub(crate) mod managers;
pub(crate) mod naming;
mod read;
mod refusal;
pub(crate) mod state;
mod strict;
pub(crate) mod token;
mod update;
mod writing;

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use kube_engine::Cluster;
use kube_manifests::Programs;
use kube_types::object::group_of;
use kube_types::{is_unknown, kinds};
use pulumi_provider::{Context, Error, Result, Urn};
use serde_json::Value as Json;

use crate::adopt::Imports;
use crate::config::Session;
use crate::wait::{self, Waiter};

/// The cluster-scoped kinds that the official provider knows without a cluster. It gives any other a namespace unless a
/// cluster says otherwise, and so must we: that namespace is in stored inputs and in the names of rendered files.
const CLUSTER_SCOPED: &str = "APIService CertificateSigningRequest ClusterRole ClusterRoleBinding CSIDriver CSINode \
    CustomResourceDefinition FlowSchema IngressClass MutatingWebhookConfiguration Namespace Node PersistentVolume \
    PodSecurityPolicy PriorityClass PriorityLevelConfiguration RuntimeClass StorageClass \
    ValidatingWebhookConfiguration VolumeAttachment";

/// A configured provider, and what it has learnt from the calls of this run.
pub(crate) struct Resources {
    pub session: Session,
    pub programs: Programs,
    waits: wait::Options,
    /// Whether each custom kind is namespaced, by group and kind, from CRDs that may not be in the cluster yet.
    custom_scopes: Mutex<HashMap<(String, String), bool>>,
    planned: Mutex<HashMap<Urn, Planned>>,
    imports: Imports,
}

/// What is known about a resource that the program declares. A refresh compares resources without checking them.
#[derive(Clone, Default)]
struct Planned {
    /// The name that the stack's naming policy proposes.
    proposed_name: Option<String>,
    /// Whether the stack already holds it, so that a create is a replacement.
    has_state: bool,
}

impl Resources {
    pub fn new(session: Session) -> Result<Self> {
        let waits =
            wait::Options::read(|name| session.options.own.text(name)).map_err(Error::new)?;
        Ok(Self {
            programs: crate::helm::programs(&session.options.own),
            session,
            waits,
            custom_scopes: Mutex::default(),
            planned: Mutex::default(),
            imports: Imports::default(),
        })
    }

    /// The waits of one call.
    pub fn waiter<'a>(&'a self, cx: &'a Context, cluster: &'a Cluster) -> Waiter<'a> {
        Waiter {
            cx,
            cluster,
            options: &self.waits,
        }
    }

    /// Whether a kind is namespaced: by the built-in table, the CRDs of this run, or the cluster. `None` if none knows.
    pub async fn is_namespaced(&self, api_version: &str, kind: &str) -> Option<bool> {
        let key = (group_of(api_version).to_owned(), kind.to_owned());
        let is_assumed = |namespaced: &bool| {
            *namespaced || CLUSTER_SCOPED.split_whitespace().any(|name| name == kind)
        };
        let built_in = kinds::is_namespaced(api_version, kind).filter(is_assumed);
        let known = built_in.or_else(|| lock(&self.custom_scopes).get(&key).copied());
        if known.is_some() {
            return known;
        }
        let cluster = self.session.target().await.cluster()?;
        Some(cluster.resource(api_version, kind).await.ok()??.namespaced)
    }

    /// Notes the scope of the kind that a CRD defines.
    pub fn remember_crd(&self, crd: &Json) {
        let spec = &crd["spec"];
        if let (Some(group), Some(kind)) = (spec["group"].as_str(), spec["names"]["kind"].as_str())
            && !is_unknown(&spec["scope"])
        {
            lock(&self.custom_scopes).insert(
                (group.to_owned(), kind.to_owned()),
                spec["scope"] != "Cluster",
            );
        }
    }

    fn planned(&self, urn: &Urn) -> Option<Planned> {
        lock(&self.planned).get(urn).cloned()
    }
}

pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
