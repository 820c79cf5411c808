//! Client-side apply.

use kube_types::{Object, immutable, merge};
use serde_json::Value;

use super::{ATTEMPTS, WriteError, Writer, is_stale};
use crate::Reply;

impl Writer {
    /// Changes `live`, which the caller has just read, from what `old` declared to what `new` does.
    pub async fn merge(
        &self,
        old: &Value,
        new: &Value,
        mut live: Value,
        manager: &str,
    ) -> Result<Reply, WriteError> {
        for _ in 0..ATTEMPTS {
            let mut merged = merge::three_way(old, new, &live);
            if let Some(path) = immutable::displaced_defaults(new, &live) {
                merged.take_at(&path);
            }
            if !self.resource.namespaced {
                merged.take_at(&["metadata", "namespace"]);
            }
            let mut patch = merge::patch_between(&live, &merged);
            // A merge patch replaces a list whole, so it holds only for the version that the list was merged with.
            if holds_list(&patch) && !self.dry_run {
                patch.put(
                    &["metadata", "resourceVersion"],
                    live.meta("resourceVersion"),
                );
            }
            match self.patch(&patch, manager).await {
                Err(error) if is_stale(&error) => live = self.get_existing().await?,
                outcome => return Ok(outcome?),
            }
        }
        Err(WriteError::Contended)
    }
}

fn holds_list(patch: &Value) -> bool {
    patch.is_array()
        || patch
            .as_object()
            .is_some_and(|map| map.values().any(holds_list))
}
