//! Deleting an object, and only the one that the caller knows.

use kube_types::Object;
use serde_json::{Value, json};

use super::error::{ATTEMPTS, WriteError};
use super::target::Target;
use crate::json::is_terminating;

/// What happens to the objects that the deleted one owns.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Propagation {
    /// They go first.
    Foreground,
    /// They go afterwards.
    Background,
    /// They stay.
    Orphan,
}

impl Propagation {
    fn policy(self) -> &'static str {
        match self {
            Self::Foreground => "Foreground",
            Self::Background => "Background",
            Self::Orphan => "Orphan",
        }
    }
}

/// What came of a delete.
#[derive(Debug)]
pub enum Deleted {
    /// The server took the request, and answered this: the object, or a `Status` if it is already
    /// gone.
    Accepted(Value),
    /// There was no such object.
    Absent,
    /// The name now belongs to an object with another UID, which was left alone.
    Replaced,
    /// It is the same object but no longer the caller's, and was left alone.
    Disowned,
}

pub(super) async fn delete(
    target: Target<'_>,
    known: &Value,
    propagation: Propagation,
    is_ours: impl Fn(&Value) -> bool,
) -> Result<Deleted, WriteError> {
    let mut options = json!({
        "kind": "DeleteOptions",
        "apiVersion": "v1",
        "propagationPolicy": propagation.policy(),
    });
    set_preconditions(&mut options, known);
    for _ in 0..ATTEMPTS {
        match target.send_delete(&options).await {
            Ok(reply) => return Ok(Deleted::Accepted(reply.object)),
            Err(error) if error.is_not_found() => return Ok(Deleted::Absent),
            // A precondition did not hold.
            Err(error) if error.is_conflict() => {}
            Err(error) => return Err(error.into()),
        }
        let Some(live) = target.get().await? else {
            return Ok(Deleted::Absent);
        };
        if !known.uid().is_empty() && live.uid() != known.uid() {
            return Ok(Deleted::Replaced);
        }
        if !is_ours(&live) {
            return Ok(Deleted::Disowned);
        }
        if is_terminating(&live) {
            return Ok(Deleted::Accepted(live));
        }
        set_preconditions(&mut options, &live);
    }
    Err(WriteError::Contended)
}

/// Ties a delete to this very object, at this version.
fn set_preconditions(options: &mut Value, object: &Value) {
    for key in ["uid", "resourceVersion"] {
        let value = object.meta(key);
        if !value.is_empty() {
            options.put(&["preconditions", key], value);
        }
    }
}
