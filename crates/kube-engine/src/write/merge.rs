//! Client-side apply: a three-way merge, sent as a JSON merge patch.

use kube_types::merge::{patch_between, three_way};
use kube_types::{Object, strategy};
use serde_json::Value;

use super::error::{ATTEMPTS, WriteError};
use super::target::Target;
use crate::client::Reply;

pub(super) async fn merge(
    target: Target<'_>,
    old: &Value,
    new: &Value,
    mut live: Value,
    manager: &str,
) -> Result<Reply, WriteError> {
    for _ in 0..ATTEMPTS {
        let patch = patch_for(target, old, new, &live);
        match target.send_merge_patch(&patch, manager).await {
            Err(error) if error.is_stale_version() => live = target.get_existing().await?,
            outcome => return Ok(outcome?),
        }
    }
    Err(WriteError::Contended)
}

fn patch_for(target: Target<'_>, old: &Value, new: &Value, live: &Value) -> Value {
    let mut merged = three_way(old, new, live);
    if let Some(path) = strategy::displaced_default(new, live) {
        merged.take_at(&path);
    }
    if !target.resource.namespaced {
        merged.take_at(&["metadata", "namespace"]);
    }
    let mut patch = patch_between(live, &merged);
    // A merge patch replaces a list whole, so it holds only for the version that the list was
    // merged with.
    if holds_list(&patch) && !target.dry_run {
        patch.put(
            &["metadata", "resourceVersion"],
            live.meta("resourceVersion"),
        );
    }
    patch
}

fn holds_list(patch: &Value) -> bool {
    match patch {
        Value::Array(_) => true,
        Value::Object(fields) => fields.values().any(holds_list),
        _ => false,
    }
}
