//! Waiting for something to happen, by asking again and again.

use std::time::{Duration, Instant};

/// How long anything is given to happen. It is generous because the machine may be loaded.
const PATIENCE: Duration = Duration::from_secs(240);

const FIRST_PAUSE: Duration = Duration::from_millis(20);
const LONGEST_PAUSE: Duration = Duration::from_millis(400);

/// Polls until `probe` gives a value. Panics, naming `what` was awaited, after some minutes.
#[track_caller]
pub fn eventually<T>(what: &str, probe: impl FnMut() -> Option<T>) -> T {
    match poll(probe) {
        Some(value) => value,
        None => panic!("gave up after {PATIENCE:?} waiting for {what}"),
    }
}

/// As [`eventually`], but gives `None` in place of a panic.
pub(crate) fn poll<T>(mut probe: impl FnMut() -> Option<T>) -> Option<T> {
    let start = Instant::now();
    let mut pause = FIRST_PAUSE;
    while start.elapsed() < PATIENCE {
        if let Some(value) = probe() {
            return Some(value);
        }
        std::thread::sleep(pause);
        pause = (pause * 3 / 2).min(LONGEST_PAUSE);
    }
    None
}
