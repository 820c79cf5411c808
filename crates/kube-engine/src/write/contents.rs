//! What the deletion of a Namespace or a CRD takes with it.

use futures_util::future::join_all;
use kube_types::Object;
use serde_json::Value;

use crate::{Cluster, Resource, Result};

/// How many objects of one kind are looked at.
const PAGE: &str = "500";

#[derive(Debug, Default)]
pub struct Contents {
    /// Each kind that has objects, with their names.
    pub kinds: Vec<(String, Vec<String>)>,
    /// The kinds and API groups that could not be listed in full.
    pub unlisted: Vec<String>,
}

impl Contents {
    /// What a Namespace holds or a CRD defines, leaving out what Kubernetes itself put there. Empty for other objects.
    pub async fn of(cluster: &Cluster, container: &Value) -> Result<Self> {
        let mut contents = Self::default();
        let (resources, namespace) = if container.is("", "Namespace") {
            let served = cluster.served().await?;
            contents.unlisted.extend(
                served
                    .broken
                    .into_iter()
                    .map(|(api_version, _)| api_version),
            );
            // Metrics are a view of pods, and events and endpoints are records of other objects.
            let is_derived = |resource: &Resource| {
                resource.group().ends_with("metrics.k8s.io")
                    || matches!(
                        (resource.group(), &*resource.kind),
                        ("" | "events.k8s.io", "Event") | ("", "Endpoints")
                    )
            };
            (
                served
                    .listable
                    .into_iter()
                    .filter(|it| it.namespaced && !is_derived(it))
                    .collect(),
                Some(container.name()),
            )
        } else {
            (Vec::from_iter(defined_by(container)), None)
        };
        let list = |resource| {
            cluster
                .list(resource, namespace)
                .metadata_only()
                .query("limit", PAGE)
                .optional()
        };
        for (resource, page) in resources
            .iter()
            .zip(join_all(resources.iter().map(list)).await)
        {
            let Ok(page) = page.map(Option::unwrap_or_default) else {
                contents.unlisted.push(resource.kind.clone());
                continue;
            };
            let items = page["items"].as_array().into_iter().flatten();
            let counts = |item: &&Value| {
                item.meta("deletionTimestamp").is_empty()
                    && (namespace.is_none() || stands_alone(resource, item))
            };
            let label = |item: &Value| {
                if namespace.is_some() {
                    item.name().to_owned()
                } else {
                    item.qualified_name()
                }
            };
            let names: Vec<_> = items.filter(counts).map(label).collect();
            if !page.meta("continue").is_empty() {
                contents.unlisted.push(resource.kind.clone());
            }
            if !names.is_empty() {
                contents.kinds.push((resource.kind.clone(), names));
            }
        }
        Ok(contents)
    }
}

fn defined_by(crd: &Value) -> Option<Resource> {
    let spec = crd.is_crd().then(|| &crd["spec"])?;
    let served = spec["versions"]
        .as_array()?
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

/// Whether an object is in its namespace for its own sake. A claim counts even when something owns it: it holds data.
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
