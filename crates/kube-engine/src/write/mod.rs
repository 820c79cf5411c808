//! Writing one object: creating it, applying to it, giving up fields and deleting it. Each verb has a file.

mod apply;
mod conflict;
mod contents;
mod create;
mod delete;
mod merge;
mod ownership;
mod relinquish;

use serde_json::Value;
use tokio::time::Instant;

pub use apply::{Apply, Chooser};
pub use conflict::Conflict;
pub use contents::Contents;
pub use delete::{Deleted, Propagation};

use crate::{Cluster, Error, PatchKind, Reply, Request, Resource};

/// How often a write that is tied to one version of an object starts over because the object changed.
const ATTEMPTS: usize = 10;

/// Why a write did not happen.
#[derive(Debug, thiserror::Error)]
pub enum WriteError {
    #[error(transparent)]
    Request(#[from] Error),
    #[error("other managers own fields that the write would change")]
    Conflicts(Vec<Conflict>),
    #[error("the object no longer exists")]
    Gone,
    #[error("something else changed the object during each of {ATTEMPTS} attempts")]
    Contended,
}

/// Where one object is, and the terms of every request about it.
#[derive(Clone)]
pub struct Writer {
    pub cluster: Cluster,
    pub resource: Resource,
    pub namespace: String,
    /// Empty for a create by `generateName`.
    pub name: String,
    pub deadline: Instant,
    /// Have the server check each write and say what it would store, but store nothing.
    pub dry_run: bool,
}

impl Writer {
    /// The object as it is now.
    pub async fn get(&self) -> crate::Result<Option<Value>> {
        self.cluster
            .get(&self.resource, Some(&self.namespace), &self.name)
            .deadline(self.deadline)
            .optional()
            .await
    }

    /// Sends a JSON merge patch.
    pub async fn patch(&self, patch: &Value, manager: &str) -> crate::Result<Reply> {
        self.patch_request(PatchKind::Merge, patch, manager)
            .send()
            .await
    }

    async fn get_existing(&self) -> Result<Value, WriteError> {
        self.get().await?.ok_or(WriteError::Gone)
    }

    fn patch_request(&self, kind: PatchKind, body: &Value, manager: &str) -> Request {
        self.as_manager(
            self.cluster.patch(
                &self.resource,
                Some(&self.namespace),
                &self.name,
                kind,
                body,
            ),
            manager,
        )
    }

    fn as_manager(&self, request: Request, manager: &str) -> Request {
        let request = request
            .deadline(self.deadline)
            .query("fieldManager", manager);
        if self.dry_run {
            request.query("dryRun", "All")
        } else {
            request
        }
    }
}

/// Whether a write was refused only because the object has changed since it was read.
fn is_stale(error: &Error) -> bool {
    error.is_conflict() && !conflict::is_field_conflict(error)
}
