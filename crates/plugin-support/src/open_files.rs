//! Sharing out the files that this process may have open.

use tokio::sync::Semaphore;

use crate::platform::open_file_limit;

/// A semaphore with one permit for every `files` that may be open, and at least one.
pub fn one_permit_per(files: usize) -> Semaphore {
    let permits = open_file_limit().unwrap_or(usize::MAX) / files;
    Semaphore::new(permits.clamp(1, Semaphore::MAX_PERMITS))
}
