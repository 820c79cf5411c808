//! What create, update, delete and read share: finding the object, interruption, and the server's warnings.

use std::time::Duration;

use kube_engine::write::Writer;
use kube_engine::{Cluster, Reply};
use kube_types::Object;
use pulumi_provider::{Context, Error, Map, Partial, Result};
use serde_json::Value as Json;
use tokio::time::{Instant, sleep};

use super::state::State;
use crate::config::Options;

/// A wait's time limit may be zero, but the request before it still needs time.
const SHORTEST_LIMIT: Duration = Duration::from_secs(10);

/// How long a request that is under way at an interrupt may still take, so that its outcome reaches the state.
const GRACE: Duration = Duration::from_secs(5);

/// The place of `object` in the cluster, or `None` if the cluster does not serve its kind.
pub(super) async fn locate(
    cluster: &Cluster,
    object: &Json,
    limit: Duration,
) -> Result<Option<Writer>> {
    Ok(cluster
        .resource(object.api_version(), object.kind())
        .await?
        .map(|resource| Writer {
            cluster: cluster.clone(),
            resource,
            namespace: object.namespace().to_owned(),
            name: object.name().to_owned(),
            deadline: Instant::now() + limit.max(SHORTEST_LIMIT),
            dry_run: false,
        }))
}

/// Runs `work` unless the user has interrupted the deployment.
pub(super) async fn interruptible<T>(
    cx: &Context,
    name: &str,
    work: impl Future<Output = T>,
) -> Result<T> {
    if cx.is_cancelled() {
        return Err(cancelled(name));
    }
    tokio::select! {
        outcome = work => Ok(outcome),
        () = async { cx.cancelled().await; sleep(GRACE).await } => Err(cancelled(name)),
    }
}

pub(super) fn cancelled(name: &str) -> Error {
    Error::new(format!("Resource operation was cancelled for {name:?}"))
}

/// Shows the server's warnings, and returns the object that it stored.
pub(super) fn accept(cx: &Context, options: &Options, reply: Reply) -> Json {
    let is_hidden =
        |warning: &str| options.suppress_deprecation_warnings && warning.contains("deprecated");
    for warning in reply.warnings.iter().filter(|warning| !is_hidden(warning)) {
        cx.warning(format!("The API server warns: {warning}"));
    }
    reply.object
}

/// Says so when a refresh or an update puts another object in the place of the one in the state.
pub(super) fn warn_if_recreated(cx: &Context, known: &Json, live: &Json) {
    if !known.uid().is_empty() && live.uid() != known.uid() {
        cx.warning(format!(
            "{} {:?} was deleted and created again outside this stack, which now manages the new object.",
            live.kind(),
            live.qualified_name(),
        ));
    }
}

/// The outputs after a wait, or its `failure` with the state that is to be kept.
pub(super) fn conclude(state: State, failure: Option<String>) -> Result<Map> {
    match failure {
        None => Ok(state.into_outputs()),
        Some(reason) => Err(unfinished(state, vec![reason])),
    }
}

/// The failure of an operation whose object exists. The engine keeps `state`, and updates the resource on the next run.
pub(super) fn unfinished(state: State, reasons: Vec<String>) -> Error {
    Error::partial(Partial {
        id: state.live.qualified_name(),
        outputs: state.into_outputs(),
        reasons,
        ..Partial::default()
    })
}
