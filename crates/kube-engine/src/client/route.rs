//! The layer that tells the API server's plain 404 page from a gateway's.
//!
//! The API server answers `404 page not found` for a kind that it does not serve. So does a gateway
//! that has lost its route to the API server, and that must not make objects seem gone. A route can
//! come and go, so the page is believed only if a probe got through just before it and just after.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use http::Method;
use tokio::time::Instant;

use super::call::Call;
use super::reply::Reply;
use crate::error::{Error, Result};

/// A path that every API server has.
const PROBE_PATH: &str = "/api";

/// What a probe found.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Route {
    /// It reached the API server at the first attempt.
    Steady,
    /// It reached the API server after a retry.
    Unsteady,
    /// It did not reach the API server.
    Lost,
}

/// Whether only a probe can tell who sent this refusal.
pub(super) fn needs_probe(call: &Call, error: &Error) -> bool {
    let is_plain_page = error
        .status()
        .is_some_and(|status| status.is_plain_404_page);
    is_plain_page && call.target != PROBE_PATH
}

/// Finds out, with `send`, whether requests such as `call` get through to the API server.
pub(super) async fn probe<F: Future<Output = Result<Reply>>>(
    call: &Call,
    deadline: Instant,
    send: impl FnOnce(Call) -> F,
) -> Route {
    let was_retried = Arc::new(AtomicBool::new(false));
    let flag = was_retried.clone();
    let probe = Call {
        deadline: Some(deadline),
        patience: call.patience,
        on_retry: Some(Arc::new(move |_| flag.store(true, Relaxed))),
        ..Call::new(Method::GET, PROBE_PATH.to_owned())
    };
    let got_through = match send(probe).await {
        Ok(reply) => reply.object["versions"].is_array(),
        Err(error) => error.status().is_some_and(|status| status.from_api_server),
    };
    if !got_through {
        Route::Lost
    } else if was_retried.load(Relaxed) {
        Route::Unsteady
    } else {
        Route::Steady
    }
}

/// Marks a plain page as the API server's own "not found".
pub(super) fn believe(error: &mut Error) {
    if let Error::Api(status) = error {
        status.from_api_server = true;
        status.reason = "NotFound".to_owned();
        status.message = "the server could not find the requested resource".to_owned();
    }
}
