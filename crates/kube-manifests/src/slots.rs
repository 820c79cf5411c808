//! The limit on Helm and Kustomize processes that are busy at once. More than one for each core
//! would only take more memory and open files.

use std::pin::pin;
use std::sync::LazyLock;
use std::time::Duration;

use plugin_support::open_files;
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::time::timeout;

const FEWEST: usize = 2;
const MOST: usize = 8;
/// After this long, a process that uses the network is taken to be waiting for it. One release may
/// be waiting for another, so it must not keep that one from starting.
const BUSY_TIME: Duration = Duration::from_millis(400);
/// A waiting Helm holds about four files, and all of them together may have a quarter.
const FILES_PER_PLACE: usize = 16;

static PLACES: LazyLock<Semaphore> = LazyLock::new(|| open_files::one_permit_per(FILES_PER_PLACE));
static SLOTS: LazyLock<Semaphore> = LazyLock::new(|| {
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    Semaphore::new(cores.clamp(FEWEST, MOST))
});

/// Waits for a slot, for a process that computes until it ends. Open its files only afterwards.
pub(crate) async fn take() -> Option<SemaphorePermit<'static>> {
    SLOTS.acquire().await.ok()
}

/// As [`at_first`], for a process that may wait for minutes. Only a low limit on open files makes
/// one wait for another.
pub(crate) async fn for_long<T>(process: impl Future<Output = T>) -> T {
    let _place = PLACES.acquire().await;
    at_first(process).await
}

/// Runs a process that computes at first, and may then wait for a long time.
pub(crate) async fn at_first<T>(process: impl Future<Output = T>) -> T {
    let mut process = pin!(process);
    let slot = take().await;
    let early = timeout(BUSY_TIME, &mut process).await;
    drop(slot);
    match early {
        Ok(outcome) => outcome,
        Err(_still_running) => process.await,
    }
}
