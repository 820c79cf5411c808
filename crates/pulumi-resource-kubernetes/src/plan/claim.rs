//! The mark that a resource leaves on an object that it takes over with `upsertExistingObjects`.
//!
//! After a rename or a create-first replacement, the engine deletes the old resource, whose object
//! is now the new one's. The UID is unchanged, and field managers prove nothing, since Patches have
//! them too. So the new resource writes a fresh claim. A resource deletes its object only while the
//! claim on it is the one in its own state.

use kube_types::Object;
use serde_json::{Value as Json, json};

use crate::settings::CLAIM;

/// A manager of its own keeps the claim out of the resource's applies.
pub(crate) const MANAGER: &str = "pulumi-claim";

/// The merge patch that claims an object. `nonce` must be new each time.
pub(crate) fn patch(nonce: u64) -> Json {
    json!({"metadata": {"annotations": {CLAIM.annotation(): format!("{nonce:016x}")}}})
}

/// Whether another resource has claimed the object since the state stored it.
pub(crate) fn is_lost(stored: &Json, live: &Json) -> bool {
    let live_claim = CLAIM.on(live);
    stored.uid() == live.uid() && live_claim.is_some() && live_claim != CLAIM.on(stored)
}

/// Keeps another resource's claim out of the object that is about to be stored.
pub(crate) fn keep_ours(stored: &Json, live: &mut Json) {
    if !is_lost(stored, live) {
        return;
    }
    let path = ["metadata", "annotations", CLAIM.annotation()];
    live.take_at(&path);
    if let Some(ours) = CLAIM.on(stored) {
        live.put(&path, ours);
    }
    // With the old version in the state, a delete has to look at the object first.
    live.put(
        &["metadata", "resourceVersion"],
        stored.meta("resourceVersion"),
    );
}
