//! The mark that a resource leaves on an object that it takes over with `upsertExistingObjects`.
//!
//! After a rename or a create-first replacement, the engine deletes the old resource, whose object is now the new
//! one's. The UID is unchanged, and field managers prove nothing since Patches have them too. So the new resource writes
//! a fresh claim, and a resource deletes its object only while the claim is the one in its own state.

use kube_engine::write::Writer;
use kube_types::Object;
use serde_json::{Value as Json, json};

pub(crate) const ANNOTATION: &str = "pulumi.com/claim";

/// A manager of its own keeps the claim out of the resource's applies.
const MANAGER: &str = "pulumi-claim";

/// Claims the object, and returns it.
pub(super) async fn record(writer: &Writer) -> kube_engine::Result<Json> {
    let patch =
        json!({"metadata": {"annotations": {ANNOTATION: format!("{:016x}", fastrand::u64(..))}}});
    Ok(writer.patch(&patch, MANAGER).await?.object)
}

/// Whether another resource has claimed the object since `known` was stored.
pub(super) fn is_lost(known: &Json, live: &Json) -> bool {
    known.uid() == live.uid()
        && live
            .annotation(ANNOTATION)
            .is_some_and(|claim| known.annotation(ANNOTATION) != Some(claim))
}

/// Keeps another resource's claim out of our state. The old version stays too, so that a delete has to look first.
pub(super) fn keep_ours(known: &Json, live: &mut Json) {
    if is_lost(known, live) {
        let path = ["metadata", "annotations", ANNOTATION];
        live.take_at(&path);
        known
            .annotation(ANNOTATION)
            .into_iter()
            .for_each(|ours| live.put(&path, ours));
        live.put(
            &["metadata", "resourceVersion"],
            known.meta("resourceVersion"),
        );
    }
}
