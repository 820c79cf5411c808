//! What the deletion of a Namespace or a CRD takes with it.

use futures_util::future::join_all;
use kube_types::Object;
use serde_json::Value;

use crate::cluster::Cluster;
use crate::error::Result;
use crate::json::{is_terminating, items};
use crate::resource::Resource;

/// How many objects of one kind are looked at.
const PAGE_SIZE: &str = "500";

/// The objects that would go.
#[derive(Debug, Default)]
pub struct Contents {
    /// Each kind that has objects, with their names.
    pub kinds: Vec<(String, Vec<String>)>,
    /// The kinds and API groups that could not be listed in full.
    pub unlisted: Vec<String>,
}

impl Contents {
    /// What a Namespace holds or a CRD defines, leaving out what Kubernetes itself put there. Empty
    /// for other objects.
    pub async fn of(cluster: &Cluster, container: &Value) -> Result<Self> {
        let mut contents = Self::default();
        if container.is("", "Namespace") {
            let served = cluster.served().await?;
            for (api_version, _) in served.broken {
                contents.unlisted.push(api_version);
            }
            let mut resources = served.listable;
            resources.retain(|resource| resource.namespaced && !is_derived(resource));
            contents
                .add(cluster, &resources, Some(container.name()))
                .await;
        } else if let Some(resource) = defined_by(container) {
            contents.add(cluster, &[resource], None).await;
        }
        Ok(contents)
    }

    /// Adds the objects of these kinds in one namespace, or in all.
    async fn add(&mut self, cluster: &Cluster, resources: &[Resource], namespace: Option<&str>) {
        let list = |resource| {
            cluster
                .list(resource, namespace)
                .metadata_only()
                .query("limit", PAGE_SIZE)
                .optional()
        };
        let pages = join_all(resources.iter().map(list)).await;
        for (resource, page) in resources.iter().zip(pages) {
            match page {
                Ok(Some(page)) => self.add_page(resource, &page, namespace),
                Ok(None) => {}
                Err(_) => self.unlisted.push(resource.kind.clone()),
            }
        }
    }

    fn add_page(&mut self, resource: &Resource, page: &Value, namespace: Option<&str>) {
        let mut names = Vec::new();
        for item in items(&page["items"]) {
            if is_terminating(item) {
                continue;
            }
            if namespace.is_none() {
                names.push(item.qualified_name());
            } else if stands_alone(resource, item) {
                names.push(item.name().to_owned());
            }
        }
        if !page.meta("continue").is_empty() {
            self.unlisted.push(resource.kind.clone());
        }
        if !names.is_empty() {
            self.kinds.push((resource.kind.clone(), names));
        }
    }
}

/// Metrics are a view of pods, and events and endpoints are records of other objects.
fn is_derived(resource: &Resource) -> bool {
    match (resource.group(), resource.kind.as_str()) {
        ("" | "events.k8s.io", "Event") | ("", "Endpoints") => true,
        (group, _) => group.ends_with("metrics.k8s.io"),
    }
}

fn defined_by(crd: &Value) -> Option<Resource> {
    if !crd.is_crd() {
        return None;
    }
    let spec = &crd["spec"];
    let served = items(&spec["versions"])
        .iter()
        .find(|version| version["served"] == true)?;
    let api_version = format!("{}/{}", spec["group"].as_str()?, served["name"].as_str()?);
    let names = &spec["names"];
    Some(Resource::new(
        &api_version,
        names["kind"].as_str()?,
        names["plural"].as_str()?,
        spec["scope"] == "Namespaced",
    ))
}

/// Whether an object is in its namespace for its own sake. A claim counts even when something owns
/// it: it holds data.
fn stands_alone(resource: &Resource, item: &Value) -> bool {
    match (resource.group(), &*resource.kind, item.name()) {
        ("", "PersistentVolumeClaim", _) => true,
        ("", "ServiceAccount", "default") | ("", "ConfigMap", "kube-root-ca.crt") => false,
        // Before Kubernetes 1.24 that account is given a token.
        ("", "Secret", name) if name.starts_with("default-token-") => {
            item.annotation("kubernetes.io/service-account.name") != Some("default")
        }
        _ => item["metadata"]["ownerReferences"].is_null(),
    }
}
