//! The limit on Helm processes that are busy at once. More than one for each core would only take
//! more memory.

use std::pin::pin;
use std::sync::LazyLock;
use std::time::Duration;

use tokio::sync::Semaphore;
use tokio::time::timeout;

const FEWEST: usize = 2;
const MOST: usize = 8;
/// After this long, a Helm that uses the network is taken to be waiting for it. One release may be
/// waiting for another, so it must not keep that one from starting.
const BUSY_TIME: Duration = Duration::from_millis(400);

static SLOTS: LazyLock<Semaphore> = LazyLock::new(|| {
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    Semaphore::new(cores.clamp(FEWEST, MOST))
});

/// Runs a process that computes until it ends.
pub(super) async fn throughout<T>(process: impl Future<Output = T>) -> T {
    let _slot = SLOTS.acquire().await;
    process.await
}

/// Runs a process that computes at first, and may then wait for a long time.
pub(super) async fn at_first<T>(process: impl Future<Output = T>) -> T {
    let mut process = pin!(process);
    match throughout(async { timeout(BUSY_TIME, &mut process).await }).await {
        Ok(outcome) => outcome,
        Err(_still_running) => process.await,
    }
}
