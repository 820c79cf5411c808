//! Server-side apply, which forces a field only against the managers that the caller lets it
//! overrule.

use kube_types::Object;
use kube_types::fields::{self, Entry};
use serde_json::Value;

use super::error::{ATTEMPTS, WriteError};
use super::target::Target;
use super::terms::Apply;
use super::{conflict, merge, ownership};
use crate::client::Reply;

pub(super) async fn apply(
    target: Target<'_>,
    object: &Value,
    live: Option<Value>,
    terms: &Apply<'_>,
) -> Result<Reply, WriteError> {
    let Some(mut live) = live else {
        return Ok(target
            .send_apply(object, terms.manager, terms.force)
            .await?);
    };
    for _ in 0..ATTEMPTS {
        match inherit_and_apply(target, object, live, terms).await {
            Err(WriteError::Request(error)) if error.is_stale_version() => {
                live = target.get_existing().await?;
            }
            outcome => return outcome,
        }
    }
    Err(WriteError::Contended)
}

/// Takes over the fields of the manager's predecessors, if it has any, and then applies.
async fn inherit_and_apply(
    target: Target<'_>,
    object: &Value,
    mut live: Value,
    terms: &Apply<'_>,
) -> Result<Reply, WriteError> {
    if let Some(entries) = ownership::inherit(&live, object, terms) {
        if target.dry_run {
            return preview_inheriting(target, object, live, terms).await;
        }
        live = ownership::set_managed_fields(target, &live, entries, terms.manager).await?;
    }
    apply_overruling(target, object, &live, terms).await
}

/// A dry run cannot inherit, so its apply finds the conflicts but keeps fields that the real one
/// removes. A three-way merge removes them, which makes it the better judge of the result.
async fn preview_inheriting(
    target: Target<'_>,
    object: &Value,
    live: Value,
    terms: &Apply<'_>,
) -> Result<Reply, WriteError> {
    let applied = apply_overruling(target, object, &live, terms).await;
    match &applied {
        Ok(_) => {}
        // The fields that it kept may be what made the object invalid.
        Err(WriteError::Request(error)) if error.is_invalid() => {}
        Err(_) => return applied,
    }
    let merged = merge::merge(target, terms.previous, object, live, terms.manager).await;
    merged.or(applied)
}

/// Applies, and again with force if every conflict is with a manager that yields to us.
async fn apply_overruling(
    target: Target<'_>,
    object: &Value,
    live: &Value,
    terms: &Apply<'_>,
) -> Result<Reply, WriteError> {
    // With a UID, an apply cannot bring back an object that was deleted meanwhile.
    let mut body = object.clone();
    body.put(&["metadata", "uid"], live.uid());
    let is_untracked = fields::entries(live).next().is_none();
    let force = terms.force || is_untracked;
    let refusal = match target.send_apply(&body, terms.manager, force).await {
        Err(error) if error.is_field_conflict() => error,
        outcome => return Ok(outcome?),
    };

    let yields = |entry: Entry<'_>| (terms.overruled)(entry) || (terms.predecessors)(entry);
    let conflicts = conflict::unresolved(&refusal, object, live, &yields);
    if !conflicts.is_empty() {
        return Err(WriteError::Conflicts(conflicts));
    }
    // Force is not selective, so it is tied to the version whose owners were just examined.
    if !target.dry_run {
        body.put(
            &["metadata", "resourceVersion"],
            live.meta("resourceVersion"),
        );
    }
    Ok(target.send_apply(&body, terms.manager, true).await?)
}
