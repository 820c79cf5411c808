//! What a refresh finds changed among a release's objects.

use super::objects::{MOST_FIELDS, by_id, differences, mask_keys};

use futures_util::future::join_all;
use kube_engine::Cluster;
use kube_manifests::{Manifest, Object};
use kube_types::Object as _;
use kube_types::normalise::normalise;
use kube_types::pairing::Ownership;
use pulumi_provider::{Context, Result};

use crate::model::secrecy::Secrecy;
use crate::plan::drift;

/// Names the fields that have drifted. It shows no value, since a live one may be anybody's secret.
pub(crate) async fn warn_of_drift(
    cx: &Context,
    cluster: &Cluster,
    manifest: Manifest,
    namespace: &str,
    secrecy: &Secrecy,
) {
    let objects = by_id(manifest, namespace);
    let looks = objects
        .iter()
        .map(|(id, object)| describe_drift(cluster, object, &id.namespace, secrecy));
    let mut lines = Vec::new();
    for (object, drift) in objects.values().zip(join_all(looks).await) {
        match drift {
            Ok(None) => {}
            Ok(Some(drift)) => lines.push(format!("  {} {drift}", object.id())),
            Err(error) => lines.push(format!("  {} cannot be read: {error}", object.id())),
        }
    }
    if !lines.is_empty() {
        cx.warning(format!(
            "These objects differ from the release until its next upgrade:\n{}",
            lines.join("\n")
        ));
    }
}

async fn describe_drift(
    cluster: &Cluster,
    object: &Object,
    namespace: &str,
    secrecy: &Secrecy,
) -> Result<Option<String>> {
    let live = match cluster
        .resource(object.api_version(), object.kind())
        .await?
    {
        Some(resource) => {
            cluster
                .get(&resource, Some(namespace), object.name())
                .optional()
                .await?
        }
        None => None,
    };
    let Some(live) = live else {
        return Ok(Some("is missing".into()));
    };
    let mut declared = object.value.clone();
    normalise(&mut declared);
    let seen = drift::forgiving_projection(&declared, &live, &Ownership::default());
    let paths: Vec<_> = differences(&declared, &seen)
        .iter()
        .take(MOST_FIELDS)
        .map(|difference| mask_keys(&difference.path, secrecy).to_string())
        .collect();
    if paths.is_empty() {
        return Ok(None);
    }
    Ok(Some(format!("has changed: {}", paths.join(", "))))
}
