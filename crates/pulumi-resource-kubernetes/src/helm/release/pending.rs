//! A pending revision, which blocks Helm until somebody ends it.

use kube_engine::Resource;
use kube_manifests::helm::Revision;
use kube_manifests::helm::record::{self, Pending};
use pulumi_provider::{Context, Error, Result};

use crate::backend::Live;
use crate::settings::HELM_DRIVER;

/// Marks the revision failed if a killed run of ours left it and its time is up. Fails otherwise.
pub(super) async fn clear(cx: &Context, live: Live<'_>, revision: &Revision) -> Result<()> {
    let Revision {
        name,
        namespace,
        number,
        status,
        ..
    } = revision;
    let title = format!("revision {number} of the Helm release {namespace}/{name}");
    let storage = match live.settings.get(&HELM_DRIVER).as_deref() {
        Some("configmap" | "configmaps") => Resource::new("v1", "ConfigMap", "configmaps", true),
        _ => Resource::new("v1", "Secret", "secrets", true),
    };
    let record_name = record::name(revision);
    let request = live.cluster.get(&storage, Some(namespace), &record_name);
    let mut stored = request.optional().await?.unwrap_or_default();

    let remedy = match record::pending(&stored) {
        Pending::Abandoned => {
            record::mark_failed(&mut stored)?;
            // The record's resourceVersion makes this fail if Helm has written to it since.
            let request = live
                .cluster
                .put(&storage, Some(namespace), &record_name, &stored);
            request.send().await?;
            cx.warning(format!(
                "An interrupted run left {title} {status}. Its time is up, so it is marked failed."
            ));
            return Ok(());
        }
        Pending::Running(time_left) => format!(
            "Another Pulumi run started it. If that run was killed, try again in {} seconds, when \
             its time is up",
            time_left.as_secs() + 1
        ),
        Pending::Foreign if *number == 1 => format!(
            "If nothing is installing it, remove it with `helm uninstall {name} --namespace \
             {namespace}`"
        ),
        Pending::Foreign => format!(
            "If nothing is working on it, run `helm rollback {name} --namespace {namespace}`"
        ),
    };
    Err(Error::new(format!(
        "another operation is in progress: {title} is {status}. {remedy}"
    )))
}
