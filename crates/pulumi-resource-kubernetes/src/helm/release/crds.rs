//! The CRDs in a chart's `crds/`, which Helm creates on install and never upgrades.

use kube_engine::{Cluster, PatchKind, Resource};
use kube_manifests::Object;
use kube_manifests::helm::Action;
use kube_types::Object as _;
use kube_types::normalise::normalise;
use kube_types::pairing::Ownership;
use pulumi_provider::{Context, Error, Result};
use serde_json::{Value as Json, json};

use crate::model::managers;
use crate::plan::drift;

pub(super) struct Terms {
    pub action: Action,
    /// The setting `upgradeCrds`.
    pub upgrades: bool,
    pub preview: bool,
}

/// Warns of the CRDs that lag the chart, or brings them up to date.
pub(super) async fn reconcile(
    cx: &Context,
    cluster: &Cluster,
    crds: &[Object],
    terms: Terms,
) -> Result<()> {
    let resource = Resource::new(
        "apiextensions.k8s.io/v1",
        "CustomResourceDefinition",
        "customresourcedefinitions",
        false,
    );
    let mut lagging = Vec::new();
    for crd in crds
        .iter()
        .filter(|crd| crd.api_version() == resource.api_version)
    {
        let name = crd.name();
        let live = match cluster.get(&resource, None, name).optional().await {
            // A user who may only work in a namespace can still deploy the chart.
            Err(_) if !terms.upgrades => continue,
            live => live?,
        };
        let request = match live {
            // Helm is about to create it.
            None if terms.action == Action::Install => continue,
            // Its subchart may be switched off.
            None if is_of_subchart(crd) && !terms.upgrades => continue,
            None => cluster.post(&resource, None, &crd.value),
            Some(live) if lags(&live, &crd.value) => {
                let patch = upgrade_patch(&crd.value, &live);
                cluster.patch(&resource, None, name, PatchKind::Merge, &patch)
            }
            Some(_) => continue,
        };
        if terms.upgrades && !terms.preview {
            let sent = request.query("fieldManager", managers::SHARED).send().await;
            sent.map_err(|error| Error::from(error).context(format!("upgrading the CRD {name}")))?;
        }
        lagging.push(name);
    }

    if lagging.is_empty() {
        return Ok(());
    }
    let names = lagging.join(", ");
    if terms.upgrades {
        cx.info(format!(
            "These CRDs are brought up to date with the chart: {names}."
        ));
    } else {
        cx.warning(format!(
            "These CRDs in the cluster are missing or differ from the chart's crds/, which Helm \
             never upgrades: {names}. Apply them yourself, or set `kubernetes:upgradeCrds` to true."
        ));
    }
    Ok(())
}

pub(super) fn is_of_subchart(crd: &Object) -> bool {
    crd.origin.source.starts_with("charts/")
}

fn lags(live: &Json, declared: &Json) -> bool {
    let mut declared = declared.clone();
    normalise(&mut declared);
    // Versions that only the cluster has are no lag, since an upgrade keeps them.
    let mut live = live.clone();
    if let Some(versions) = live["spec"]["versions"].as_array_mut() {
        versions.retain(|version| has_version(&declared, version));
    }
    drift::forgiving_projection(&declared, &live, &Ownership::default())["spec"] != declared["spec"]
}

/// It keeps the versions that the chart has dropped, so that no stored object becomes unreadable.
fn upgrade_patch(declared: &Json, live: &Json) -> Json {
    let mut spec = declared["spec"].clone();
    if let Some(patched_versions) = spec.get_mut("versions").and_then(Json::as_array_mut) {
        for version in versions(live).filter(|version| !has_version(declared, version)) {
            let mut dropped = version.clone();
            dropped["storage"] = false.into();
            patched_versions.push(dropped);
        }
    }
    json!({"spec": spec})
}

fn versions(crd: &Json) -> impl Iterator<Item = &Json> {
    crd["spec"]["versions"].as_array().into_iter().flatten()
}

fn has_version(crd: &Json, wanted: &Json) -> bool {
    versions(crd).any(|version| version["name"] == wanted["name"])
}
