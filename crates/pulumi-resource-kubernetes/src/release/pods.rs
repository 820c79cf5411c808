//! `recreatePods` under Helm 4, which no longer does it.

use kube_engine::{Cluster, Resource, Selector};
use kube_manifests::{Manifest, Object};
use kube_types::Object as _;
use pulumi_provider::{Context, Result};
use serde_json::json;

/// Deletes the Pods of the release's workloads. As under Helm 3, a failure does not fail the upgrade.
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
        if let Err(error) = delete_pods(cluster, workload, namespace).await {
            cx.warning(format!(
                "The Pods of {} were not recreated: {error}",
                workload.id()
            ));
        }
    }
}

async fn delete_pods(cluster: &Cluster, workload: &Object, namespace: &str) -> Result<()> {
    let selector = Selector::of(&workload.value["spec"]["selector"]);
    if selector.is_empty() {
        return Ok(());
    }
    let namespace = Some(workload.namespace())
        .filter(|it| !it.is_empty())
        .or(Some(namespace));
    let pods = Resource::new("v1", "Pod", "pods", true);
    let listed = cluster
        .list(&pods, namespace)
        .query("labelSelector", selector.to_string())
        .send()
        .await?
        .object;
    for pod in listed["items"].as_array().into_iter().flatten() {
        let options = json!({"kind": "DeleteOptions", "apiVersion": "v1", "preconditions": {"uid": pod.uid()}});
        cluster
            .delete(&pods, namespace, pod.name(), &options)
            .optional()
            .await?;
    }
    Ok(())
}
