//! `recreatePods` under Helm 4, which no longer does it.

use kube_engine::{Cluster, Resource};
use kube_manifests::{Manifest, Object};
use kube_types::Object as _;
use pulumi_provider::{Context, Result};
use serde_json::{Value as Json, json};

/// Deletes the Pods of the release's workloads. As under Helm 3, a failure does not fail the upgrade.
pub(super) async fn recreate(cx: &Context, cluster: &Cluster, manifest: &Manifest, namespace: &str) {
    for workload in manifest.objects.iter().filter(|object| object.group() == "apps") {
        if let Err(error) = delete_pods(cluster, workload, namespace).await {
            cx.warning(format!("The Pods of {} were not recreated: {error}", workload.id()));
        }
    }
}

async fn delete_pods(cluster: &Cluster, workload: &Object, namespace: &str) -> Result<()> {
    let selector = selector(&workload.value["spec"]["selector"]);
    if selector.is_empty() {
        return Ok(());
    }
    let namespace = Some(workload.namespace()).filter(|it| !it.is_empty()).or(Some(namespace));
    let pods = Resource::new("v1", "Pod", "pods", true);
    let listed = cluster.list(&pods, namespace).query("labelSelector", selector).send().await?.object;
    for pod in listed["items"].as_array().into_iter().flatten() {
        let options = json!({"kind": "DeleteOptions", "apiVersion": "v1", "preconditions": {"uid": pod.uid()}});
        cluster.delete(&pods, namespace, pod.name(), &options).optional().await?;
    }
    Ok(())
}

/// A label selector in the notation of a query.
fn selector(selector: &Json) -> String {
    let text = |json: &Json| json.as_str().unwrap_or_default().to_owned();
    let labels =
        selector["matchLabels"].as_object().into_iter().flatten().map(|(key, it)| format!("{key}={}", text(it)));
    let expressions = selector["matchExpressions"].as_array().into_iter().flatten().map(|it| {
        let (key, values) = (text(&it["key"]), Vec::from_iter(it["values"].as_array().into_iter().flatten().map(text)));
        match text(&it["operator"]).as_str() {
            "Exists" => key,
            "DoesNotExist" => format!("!{key}"),
            operator => format!("{key} {} ({})", operator.to_lowercase(), values.join(",")),
        }
    });
    labels.chain(expressions).collect::<Vec<_>>().join(",")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn expressions_narrow_the_selector() {
        let expressions =
            json!([{"key": "b", "operator": "NotIn", "values": ["1", "2"]}, {"key": "c", "operator": "DoesNotExist"}]);
        assert_eq!(
            selector(&json!({"matchLabels": {"a": "1"}, "matchExpressions": expressions})),
            "a=1,b notin (1,2),!c"
        );
    }
}
