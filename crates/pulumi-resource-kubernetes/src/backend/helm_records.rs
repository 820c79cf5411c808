//! Where Helm keeps the records of a release.

use kube_engine::{Cluster, Request, Resource};

use crate::settings::{HELM_DRIVER, Settings};

/// The kind that holds them. `None` if the driver keeps them outside the cluster.
pub(crate) fn holders(settings: &Settings) -> Option<Resource> {
    match settings.get(&HELM_DRIVER).unwrap_or_default().as_str() {
        "" | "secret" | "secrets" => Some(secrets()),
        "configmap" | "configmaps" => Some(config_maps()),
        _ => None,
    }
}

/// The kind that holds them under Helm's default driver.
pub(crate) fn secrets() -> Resource {
    Resource::new("v1", "Secret", "secrets", true)
}

pub(crate) fn config_maps() -> Resource {
    Resource::new("v1", "ConfigMap", "configmaps", true)
}

/// Lists those of one release. `more_labels` is empty, or starts with a comma.
pub(crate) fn list(
    cluster: &Cluster,
    holders: &Resource,
    namespace: &str,
    release: &str,
    more_labels: &str,
) -> Request {
    let selector = format!("owner=helm,name={release}{more_labels}");
    let request = cluster.list(holders, Some(namespace));
    request.query("labelSelector", selector)
}
