//! What can be asked of a cluster about one object. None of it changes anything.

use std::time::Duration;

use kube_engine::Cluster;
use kube_types::Object;
use kube_types::kinds::{self, Obsolete, Release};
use pulumi_provider::{Context, Result};
use serde_json::Value as Json;

use super::versions::locate_existing;
use super::writing::interruptible;
use crate::backend::connection::Connection;

const READ_LIMIT: Duration = Duration::from_secs(120);

/// The live object with the identity of `wanted`. `None` if it, or its kind, does not exist.
///
/// It has another API version if the cluster no longer serves that of `wanted`.
pub(crate) async fn read(
    cx: &Context,
    cluster: &Cluster,
    wanted: &Json,
    timeout: Option<Duration>,
) -> Result<Option<Json>> {
    let Some(writer) = locate_existing(cluster, wanted, timeout.unwrap_or(READ_LIMIT)).await?
    else {
        return Ok(None);
    };
    let live = interruptible(cx, wanted.name(), writer.get()).await?;
    Ok(live?)
}

/// Whether the cluster's release of Kubernetes has deprecated or removed the object's API version.
///
/// A version that is current in every release costs no request.
pub(crate) async fn obsolete(connection: &Connection, object: &Json) -> Option<Obsolete> {
    let kind = kinds::find(object.api_version(), object.kind())?;
    if !kind.may_be_obsolete() {
        return None;
    }
    let version = connection.if_reachable().await?.version().await.ok()?;
    kind.obsolete_at(Release(version.major, version.minor))
}

/// Tries a create with strict validation, and gives what the server says of unknown fields.
pub(crate) async fn try_strictly(
    cluster: &Cluster,
    resource: &kube_engine::Resource,
    object: &Json,
) -> Option<String> {
    let trial = cluster
        .post(resource, Some(object.namespace()), object)
        .query("dryRun", "All")
        .query("fieldValidation", "Strict");
    let refusal = trial.send().await.err()?;
    // Only this part of the server's answer is sure to hold names and no values.
    refusal.strict_decoding_error().map(str::to_owned)
}

/// What to say of a kind that the cluster does not serve.
pub(crate) fn not_served(api_version: &str, kind: &str) -> String {
    format!(
        "the cluster does not serve {kind} in {api_version}. Check the spelling, and that its \
         CustomResourceDefinition is installed"
    )
}
