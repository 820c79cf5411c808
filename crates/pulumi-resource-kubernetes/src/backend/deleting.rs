//! Whether this run is still deleting things.
//!
//! Nothing on an object says which stack it belongs to, and a delete is not shown the state. But
//! what is still there once the run's other deletes have ended is not about to be deleted by it.

use std::time::Duration;

use tokio::sync::watch::Sender;
use tokio::time::timeout;

/// How many deletes are running.
#[derive(Default)]
pub(crate) struct Deleting(Sender<usize>);

/// Counts as a running delete until it is dropped.
pub(crate) struct Running<'a>(&'a Deleting);

impl Deleting {
    pub fn begin(&self) -> Running<'_> {
        self.0.send_modify(|count| *count += 1);
        Running(self)
    }

    /// Completes when no delete has run for as long as `quiet`.
    pub async fn pause_of(&self, quiet: Duration) {
        let mut count = self.0.subscribe();
        loop {
            let is_idle = *count.borrow_and_update() == 0;
            if timeout(quiet, count.changed()).await.is_err() && is_idle {
                return;
            }
        }
    }
}

impl Drop for Running<'_> {
    fn drop(&mut self) {
        self.0.0.send_modify(|count| *count -= 1);
    }
}

#[cfg(test)]
mod tests {
    use tokio::time::{Instant, sleep};

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_pause_begins_when_the_last_delete_ends() {
        let deleting = Deleting::default();
        let began = Instant::now();
        let deletes = async {
            for _ in 0..2 {
                sleep(Duration::from_secs(1)).await;
                let _running = deleting.begin();
                sleep(Duration::from_secs(10)).await;
            }
        };
        let pause = async {
            deleting.pause_of(Duration::from_secs(3)).await;
            began.elapsed().as_secs()
        };
        assert_eq!(tokio::join!(deletes, pause).1, 25);
    }
}
