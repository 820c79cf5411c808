//! Deleting an object, and only the one that the caller knows.

use kube_types::Object;
use serde_json::{Value, json};

use super::error::WriteError;
use super::target::Target;
use crate::json::{is_terminating, items};

/// How many attempts are tied to a version as well as to the UID. An object that outruns them
/// changes faster than we can ask, as under a controller that keeps writing its status.
const ATTEMPTS_BY_VERSION: usize = 2;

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
    /// The server took the request. This is the object if it is still there, and otherwise null.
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
    let mut uid = known.uid().to_owned();
    let mut version = known.meta("resourceVersion").to_owned();
    let mut attempts = 0;
    loop {
        attempts += 1;
        let options = options(propagation, &uid, &version);
        let refusal = match target.send_delete(&options).await {
            Ok(reply) => {
                let remains = remains(target, known, reply.object).await?;
                return Ok(Deleted::Accepted(remains));
            }
            Err(error) if error.is_not_found() => return Ok(Deleted::Absent),
            Err(error) if error.is_conflict() => error,
            Err(error) => return Err(error.into()),
        };
        let Some(live) = target.get().await? else {
            return Ok(Deleted::Absent);
        };
        if !uid.is_empty() && live.uid() != uid {
            return Ok(Deleted::Replaced);
        }
        if !is_ours(&live) {
            return Ok(Deleted::Disowned);
        }
        if is_terminating(&live) {
            return Ok(Deleted::Accepted(live));
        }
        let live_version = live.meta("resourceVersion");
        if version.is_empty() || version == live_version {
            // The preconditions held, so the conflict is somebody's answer, such as a webhook's.
            return Err(refusal.into());
        }
        uid = live.uid().to_owned();
        version.clear();
        if attempts < ATTEMPTS_BY_VERSION {
            version.push_str(live_version);
        }
    }
}

/// The body of a DELETE that holds only for this UID and this version, where they are not empty.
fn options(propagation: Propagation, uid: &str, version: &str) -> Value {
    let mut options = json!({
        "kind": "DeleteOptions",
        "apiVersion": "v1",
        "propagationPolicy": propagation.policy(),
    });
    for (key, value) in [("uid", uid), ("resourceVersion", version)] {
        if !value.is_empty() {
            options.put(&["preconditions", key], value);
        }
    }
    options
}

/// The object after a DELETE that was answered with `reply`, or null if it is gone.
async fn remains(target: Target<'_>, known: &Value, reply: Value) -> Result<Value, WriteError> {
    // A Status has no UID. Nor does it say whether something still holds the object.
    if !reply.uid().is_empty() {
        if went_at_once(&reply) {
            return Ok(Value::Null);
        }
        if is_terminating(&reply) {
            return Ok(reply);
        }
    }
    let is_same = |live: &Value| {
        live.uid() == known.uid() || (known.uid().is_empty() && is_terminating(live))
    };
    match target.get().await {
        Ok(live) => Ok(live.filter(is_same).unwrap_or_default()),
        // A user may be allowed to delete what they may not read.
        Err(error) if error.is_forbidden() && !is_held(known) => Ok(Value::Null),
        Err(error) => Err(error.into()),
    }
}

/// Whether the copy that a DELETE returned is the object's last.
fn went_at_once(reply: &Value) -> bool {
    // It is the object as it was before, or a Pod that was marked and removed in one step.
    let has_no_grace =
        !is_terminating(reply) || reply["metadata"]["deletionGracePeriodSeconds"] == 0;
    has_no_grace && !is_held(reply)
}

fn is_held(object: &Value) -> bool {
    !items(&object["metadata"]["finalizers"]).is_empty() || object.is("", "Namespace")
}
