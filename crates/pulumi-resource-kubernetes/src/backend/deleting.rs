//! Whether this run is still deleting things, and what it has yet to delete.
//!
//! Nothing on an object says which stack it belongs to, and a delete is not shown the state. So the
//! delete of a Namespace or a CRD first lets the run's other deletes end. The engine may hold some
//! back until that delete is done, and only the saved state tells of those.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::{Mutex, MutexGuard};
use pulumi_provider::{Result, Urn};
use tokio::sync::OnceCell;

use super::lull::{Lull, Running};
use super::saved_state::SavedState;
use crate::plan::holdings::Holdings;
use crate::plan::makers::Makers;

#[derive(Default)]
pub(crate) struct Deleting {
    saved: Arc<SavedState>,
    deletes: Lull,
    holdings: OnceCell<Holdings>,
    makers: Mutex<Makers>,
}

impl Deleting {
    pub fn new(saved: Arc<SavedState>) -> Self {
        Self {
            saved,
            ..Self::default()
        }
    }

    pub fn begin(&self) -> Running<'_> {
        self.deletes.begin()
    }

    /// What the run has seen of the stack's pods and charts, most of which are gone by the time
    /// that their Namespace is deleted.
    pub fn makers(&self) -> MutexGuard<'_, Makers> {
        self.makers.lock()
    }

    /// What the stack that `urn` is in has. An earlier read would lack this run's changes.
    pub async fn holdings(&self, urn: &Urn) -> Result<&Holdings> {
        let read = || async {
            let resources = self.saved.whole(urn).await?;
            Ok(Holdings::of(&resources, &mut self.makers()))
        };
        self.holdings.get_or_try_init(read).await
    }

    /// Completes when no delete has run for as long as `quiet`.
    pub async fn pause_of(&self, quiet: Duration) {
        self.deletes.pause_of(quiet).await;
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
