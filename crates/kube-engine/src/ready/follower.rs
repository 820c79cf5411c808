//! Following one object until a condition holds, for a caller that has no rule.

use std::sync::Arc;

use serde_json::Value;

use crate::cluster::Cluster;
use crate::error::Result;
use crate::resource::Resource;
use crate::watch::{Presence, Tracked};

/// A watch of one object. It sees the last copy of one that is deleted as soon as it has finished.
pub struct Follower(Tracked);

impl Follower {
    /// Starts from the copy that a write returned.
    pub fn new(cluster: &Cluster, resource: &Resource, written: Value) -> Self {
        let watches = cluster.watches();
        Self(Tracked::alone(watches, resource, Arc::new(written)))
    }

    /// The newest copy seen.
    pub fn object(&self) -> &Value {
        self.0.latest()
    }

    /// Waits until the condition holds, or the object is gone.
    pub async fn until(&mut self, condition: impl Fn(&Value) -> bool) -> Result<()> {
        loop {
            match self.0.refresh() {
                Presence::Present if !condition(self.object()) => {}
                Presence::Present | Presence::Gone => return Ok(()),
                Presence::Denied(error) => return Err(error),
            }
            self.0.subscription().changed().await;
        }
    }
}
