//! Reads that a layer makes in order to understand a failure.

use futures_util::future::BoxFuture;
use http::Method;
use serde_json::Value;
use tokio::time::Instant;

use super::call::Call;
use crate::error::Result;

/// What sends a probe. It is a request within a request, so its future needs a box.
pub(super) trait Prober: Sync {
    fn send_probe(&self, probe: Call) -> BoxFuture<'_, Result<Value>>;
}

/// Reads on the terms of the request that failed.
#[derive(Clone, Copy)]
pub(super) struct Probes<'a> {
    pub prober: &'a dyn Prober,
    pub call: &'a Call,
    pub deadline: Instant,
}

impl Probes<'_> {
    pub async fn get(&self, target: String) -> Result<Value> {
        let probe = Call {
            deadline: Some(self.deadline),
            patience: self.call.patience,
            waits_for_api: self.call.waits_for_api,
            ..Call::new(Method::GET, target)
        };
        self.prober.send_probe(probe).await
    }

    /// Whether the API server itself answers, on a path that every one has.
    pub async fn reach_api_server(&self) -> bool {
        let answer = self.get("/api".to_owned()).await;
        answer.is_ok_and(|answer| answer["versions"].is_array())
    }
}
