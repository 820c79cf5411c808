//! Deleting an object, and only the one that the caller knows.

use kube_types::Object;
use serde_json::{Value, json};

use super::{ATTEMPTS, WriteError, Writer};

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

#[derive(Debug)]
pub enum Deleted {
    /// The server took the request, and answered this: the object, or a `Status` if it is already gone.
    Accepted(Value),
    /// There was no such object.
    Absent,
    /// The name now belongs to an object with another UID, which was left alone.
    Replaced,
    /// It is the same object but no longer the caller's, and was left alone.
    Disowned,
}

impl Writer {
    /// Deletes the object of which `known` is the last copy seen.
    ///
    /// The request holds only for one version of the object. If that is not `known`'s, `is_ours` judges the current one.
    pub async fn delete(
        &self,
        known: &Value,
        propagation: Propagation,
        is_ours: impl Fn(&Value) -> bool,
    ) -> Result<Deleted, WriteError> {
        let mut options = json!({"kind": "DeleteOptions", "apiVersion": "v1", "propagationPolicy": format!("{propagation:?}")});
        let mut require = |object: &Value| {
            for key in ["uid", "resourceVersion"]
                .into_iter()
                .filter(|key| !object.meta(key).is_empty())
            {
                options.put(&["preconditions", key], object.meta(key));
            }
            self.cluster
                .delete(&self.resource, Some(&self.namespace), &self.name, &options)
                .deadline(self.deadline)
        };
        let mut request = require(known);
        for _ in 0..ATTEMPTS {
            match request.send().await {
                Ok(reply) => return Ok(Deleted::Accepted(reply.object)),
                Err(error) if error.is_not_found() => return Ok(Deleted::Absent),
                Err(error) if error.is_conflict() => {}
                Err(error) => return Err(error.into()),
            }
            request = match self.get().await? {
                None => return Ok(Deleted::Absent),
                Some(live) if !known.uid().is_empty() && live.uid() != known.uid() => {
                    return Ok(Deleted::Replaced);
                }
                Some(live) if !is_ours(&live) => return Ok(Deleted::Disowned),
                Some(live) if !live.meta("deletionTimestamp").is_empty() => {
                    return Ok(Deleted::Accepted(live));
                }
                Some(live) => require(&live),
            };
        }
        Err(WriteError::Contended)
    }
}
