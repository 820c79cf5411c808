//! `recreatePods` under Helm 4, which no longer does it.

use kube_engine::{Cluster, Resource, Selector};
use kube_manifests::Manifest;
use kube_types::Object;
use pulumi_provider::{Context, Result};
use serde_json::{Value as Json, json};

use crate::model::scope::namespace_or;

/// Deletes the Pods of the release's workloads. As under Helm 3, a failure is only a warning.
pub(super) async fn recreate(
    cx: &Context,
    cluster: &Cluster,
    manifest: &Manifest,
    namespace: &str,
) {
    for workload in manifest
        .objects
        .iter()
        .filter(|object| object.group() == "apps")
    {
        if let Err(error) = delete_pods(cluster, &workload.value, namespace).await {
            cx.warning(format!(
                "The Pods of {} were not recreated: {error}",
                workload.id()
            ));
        }
    }
}

async fn delete_pods(cluster: &Cluster, workload: &Json, default_namespace: &str) -> Result<()> {
    let selector = Selector::of(&workload["spec"]["selector"]);
    if selector.is_empty() {
        return Ok(());
    }
    let namespace = Some(namespace_or(workload, default_namespace));
    let pods = Resource::new("v1", "Pod", "pods", true);
    let request = cluster
        .list(&pods, namespace)
        .query("labelSelector", selector.to_string());
    let listed = request.send().await?.object;
    for pod in listed["items"].as_array().into_iter().flatten() {
        let options = json!({
            "apiVersion": "v1",
            "kind": "DeleteOptions",
            "preconditions": {"uid": pod.uid()},
        });
        cluster
            .delete(&pods, namespace, pod.name(), &options)
            .optional()
            .await?;
    }
    Ok(())
}
