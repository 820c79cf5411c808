//! A pending revision, which blocks Helm until someone ends it.

use kube_engine::{Cluster, Resource};
use kube_manifests::helm::record::{self, Pending};
use kube_manifests::helm::{Revision, Settings};
use pulumi_provider::{Context, Error, Result};

/// Marks the revision failed if a killed run of ours left it and its time is up. Any other is an error.
pub(super) async fn clear(
    cx: &Context,
    cluster: &Cluster,
    settings: &Settings,
    revision: &Revision,
) -> Result<()> {
    let Revision {
        name,
        namespace,
        number,
        status,
        ..
    } = revision;
    let title = format!("revision {number} of the Helm release {namespace}/{name}");
    let driver = settings
        .environment
        .iter()
        .find(|(name, _)| *name == "HELM_DRIVER")
        .and_then(|(_, it)| it.as_deref());
    let resource = match driver {
        Some("configmap" | "configmaps") => Resource::new("v1", "ConfigMap", "configmaps", true),
        _ => Resource::new("v1", "Secret", "secrets", true),
    };
    let record_name = record::name(revision);
    let mut stored = cluster
        .get(&resource, Some(namespace), &record_name)
        .optional()
        .await?
        .unwrap_or_default();
    let remedy = match record::pending(&stored) {
        Pending::Abandoned => {
            record::mark_failed(&mut stored)?;
            // The record's resourceVersion makes this fail if Helm has written to it since.
            cluster
                .put(&resource, Some(namespace), &record_name, &stored)
                .send()
                .await?;
            cx.warning(format!(
                "An interrupted run left {title} {status}. Its time is up, so it is marked failed."
            ));
            return Ok(());
        }
        Pending::Running(left) => format!(
            "Another Pulumi run started it. If that run was killed, try again in {} seconds, when its time is up",
            left.as_secs() + 1
        ),
        Pending::Foreign if *number == 1 => {
            format!(
                "If nothing is installing it, remove it with `helm uninstall {name} --namespace {namespace}`"
            )
        }
        Pending::Foreign => format!(
            "If nothing is working on it, run `helm rollback {name} --namespace {namespace}`"
        ),
    };
    Err(Error::new(format!(
        "another operation is in progress: {title} is {status}. {remedy}"
    )))
}
