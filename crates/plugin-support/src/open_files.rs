//! Sharing out the files that this process may have open.

use tokio::sync::Semaphore;

/// A semaphore with one permit for every `files` that may be open, and at least one.
pub fn one_permit_per(files: usize) -> Semaphore {
    let permits = limit().unwrap_or(usize::MAX) / files;
    Semaphore::new(permits.clamp(1, Semaphore::MAX_PERMITS))
}

#[cfg(unix)]
fn limit() -> Option<usize> {
    use rustix::process::{Resource, getrlimit};
    getrlimit(Resource::Nofile).current?.try_into().ok()
}

#[cfg(not(unix))]
fn limit() -> Option<usize> {
    None
}
