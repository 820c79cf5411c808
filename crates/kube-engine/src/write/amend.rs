//! A change that was worked out from one copy of an object, and is wrong if that copy is stale.

use kube_types::{Object, json_patch};
use serde_json::Value;

use super::target::Target;
use crate::client::Reply;
use crate::error::{Error, Result};

/// The status code for a body that is too large, or that has too many operations.
const TOO_LARGE: u16 = 413;

/// Sends a merge patch that was made for `live`. `None` means that the caller must read the object
/// and start over.
///
/// If the object has a newer version, the patch still holds as long as the UID and the values that
/// it touches are the same. So a controller that keeps writing the status does not hold it up.
pub(super) async fn amend(
    target: Target<'_>,
    live: &Value,
    patch: &Value,
    manager: &str,
) -> Result<Option<Reply>> {
    let mut tied = patch.clone();
    let version = live.meta("resourceVersion");
    tied.put(&["metadata", "resourceVersion"], version);
    match target.send_merge_patch(&tied, manager).await {
        Err(error) if error.is_stale_version() => {}
        outcome => return outcome.map(Some),
    }
    let guarded = json_patch::guarded(live, patch);
    match target.send_json_patch(&guarded, manager).await {
        Err(error) if error.is_stale_version() || did_not_apply(&error) => Ok(None),
        outcome => outcome.map(Some),
    }
}

/// Whether a JSON patch was refused as a patch, and not for the object that it would make.
pub(super) fn did_not_apply(error: &Error) -> bool {
    let Some(status) = error.status() else {
        return false;
    };
    let failed_a_test =
        error.is_invalid() && status.causes.is_empty() && !status.blames_the_request();
    failed_a_test || status.code == TOO_LARGE
}
