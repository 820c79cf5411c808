//! One request, as the layers see it.

use std::borrow::Cow;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http::Method;
use tokio::time::Instant;

use crate::error::Error;

/// How long a cluster that was there may be away, as when its control plane restarts.
const OUTAGE_LIMIT: Duration = Duration::from_secs(60);

pub(super) type RetryObserver = Arc<dyn Fn(&Error) + Send + Sync>;

/// What to send, and how long to keep trying.
#[derive(Clone)]
pub(crate) struct Call {
    pub method: Method,
    /// The path and the query.
    pub target: String,
    pub accept: Cow<'static, str>,
    pub content_type: Option<Cow<'static, str>>,
    /// In place of our own.
    pub user_agent: Option<String>,
    pub body: Bytes,
    pub dry_run: bool,
    pub deadline: Option<Instant>,
    /// How long to keep trying an address that is plainly not there.
    pub patience: Duration,
    /// Whether to keep trying, with the same patience, an API group that is down.
    pub waits_for_api: bool,
    pub on_retry: Option<RetryObserver>,
}

impl Call {
    pub fn new(method: Method, path: String) -> Self {
        Self {
            method,
            target: path,
            accept: "application/json, */*".into(),
            content_type: None,
            user_agent: None,
            body: Bytes::new(),
            dry_run: false,
            deadline: None,
            patience: OUTAGE_LIMIT,
            waits_for_api: true,
            on_retry: None,
        }
    }

    /// Whether it does no harm if it arrives twice.
    pub fn is_repeatable(&self) -> bool {
        self.method != Method::POST || self.dry_run
    }
}
