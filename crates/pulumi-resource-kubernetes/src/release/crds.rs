//! The CRDs in a chart's `crds/`, which Helm creates on install and never upgrades.

use kube_engine::{Cluster, PatchKind, Resource};
use kube_manifests::Object;
use kube_manifests::helm::Action;
use kube_types::Object as _;
use kube_types::drift;
use kube_types::normalise::normalise;
use kube_types::pairing::Ownership;
use pulumi_provider::{Context, Error, Result};
use serde_json::{Value as Json, json};

pub(super) struct Terms {
    pub action: Action,
    /// The `upgradeCrds` option.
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
        .filter(|it| it.api_version() == resource.api_version)
    {
        let live = match cluster.get(&resource, None, crd.name()).optional().await {
            // A user who may only work in a namespace can still deploy the chart.
            Err(_) if !terms.upgrades => continue,
            live => live?,
        };
        let request = match live {
            // Helm is about to create it, or it belongs to a subchart that may be switched off.
            None if terms.action == Action::Install || (is_of_subchart(crd) && !terms.upgrades) => {
                continue;
            }
            None => cluster.post(&resource, None, &crd.value),
            Some(live) if differs(&crd.value, &live) => cluster.patch(
                &resource,
                None,
                crd.name(),
                PatchKind::Merge,
                &upgrade(&crd.value, &live),
            ),
            Some(_) => continue,
        };
        if terms.upgrades && !terms.preview {
            let sent = request
                .query("fieldManager", "pulumi-kubernetes")
                .send()
                .await;
            sent.map_err(|error| {
                Error::from(error).context(format!("upgrading the CRD {}", crd.name()))
            })?;
        }
        lagging.push(crd.name().to_owned());
    }
    match lagging.join(", ") {
        names if names.is_empty() => {}
        names if terms.upgrades => cx.info(format!("These CRDs are brought up to date with the chart: {names}.")),
        names => cx.warning(format!(
            "These CRDs in the cluster are missing or differ from the chart's crds/, which Helm never upgrades: {names}. \
             Apply them yourself, or set `kubernetes:upgradeCrds` to true."
        )),
    }
    Ok(())
}

pub(super) fn is_of_subchart(crd: &Object) -> bool {
    crd.origin.source.starts_with("charts/")
}

fn differs(declared: &Json, live: &Json) -> bool {
    let mut declared = declared.clone();
    normalise(&mut declared);
    let mut live = live.clone();
    // Versions that only the cluster has are no lag, since an upgrade keeps them.
    if let Some(versions) = live["spec"]["versions"].as_array_mut() {
        versions.retain(|version| has_version(&declared, version));
    }
    drift::project(&declared, &live, &Ownership::default())["spec"] != declared["spec"]
}

/// A merge patch that keeps the versions which the chart has dropped, so that no stored object becomes unreadable.
fn upgrade(declared: &Json, live: &Json) -> Json {
    let mut spec = declared["spec"].clone();
    if let Some(versions) = spec.get_mut("versions").and_then(Json::as_array_mut) {
        for kept in live["spec"]["versions"]
            .as_array()
            .into_iter()
            .flatten()
            .filter(|it| !has_version(declared, it))
        {
            let mut kept = kept.clone();
            kept["storage"] = false.into();
            versions.push(kept);
        }
    }
    json!({"spec": spec})
}

fn has_version(crd: &Json, version: &Json) -> bool {
    crd["spec"]["versions"]
        .as_array()
        .is_some_and(|all| all.iter().any(|it| it["name"] == version["name"]))
}
