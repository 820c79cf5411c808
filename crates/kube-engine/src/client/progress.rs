//! Letting a caller show why its requests are being retried.

use std::sync::Arc;

use super::call::RetryObserver;
use crate::error::Error;

tokio::task_local! {
    static OBSERVER: RetryObserver;
}

/// Runs `work`, and tells `observer` of each failed request in it that is about to be retried.
/// Shared watches are not part of it. The error can quote the object that was sent.
pub fn reporting_retries<F: Future>(
    observer: impl Fn(&Error) + Send + Sync + 'static,
    work: F,
) -> impl Future<Output = F::Output> {
    OBSERVER.scope(Arc::new(observer), work)
}

pub(super) fn report_retry(error: &Error) {
    // Nobody need be listening.
    let _ = OBSERVER.try_with(|observer| observer(error));
}
