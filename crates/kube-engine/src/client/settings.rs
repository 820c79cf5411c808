//! What a caller may choose about all the requests to one cluster.

use std::time::Duration;

/// How requests are paced.
#[derive(Clone, Debug)]
pub struct Settings {
    /// The `User-Agent` header.
    pub user_agent: String,
    /// Requests per second. With neither this nor `burst` there is no rate limit.
    pub qps: Option<f64>,
    /// How many requests may be sent at once before `qps` applies.
    pub burst: Option<u32>,
    /// The limit on each attempt at a request. A stream must only begin within it.
    pub timeout: Option<Duration>,
    /// How long first contact keeps trying an address that is plainly not there.
    pub patience: Duration,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            user_agent: concat!("kube-engine/", env!("CARGO_PKG_VERSION")).to_owned(),
            qps: None,
            burst: None,
            timeout: None,
            patience: Duration::from_secs(2),
        }
    }
}
