//! Which other resource of the stack has an object that a create finds in its way.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use kube_manifests::Id;
use kube_types::Object;
use parking_lot::Mutex;
use pulumi_provider::{Context, Error, Result, Urn};
use serde_json::Value as Json;
use tokio::sync::OnceCell;
use tokio::time::{Instant, timeout};

use super::declared::{id_of, is_same};
use super::lull::Lull;
use super::saved_state::SavedState;
use crate::plan::{claim, moves};

/// A program declares its next resource well within this time.
const LAST_CALL_AGO: Duration = Duration::from_secs(2);
/// An upgrade may in turn be waiting for the create.
const PATIENCE: Duration = Duration::from_secs(30);

pub(crate) struct Keepers {
    saved: Arc<SavedState>,
    /// A state from before then may lack the resource that has just made the object.
    first_asked: OnceLock<Instant>,
    run: Mutex<Run>,
    /// Counts the calls by which the run may learn what a Release keeps.
    pub revealing: Lull,
    has_waited: OnceCell<()>,
}

/// What the resources of this run have asked for. A Release and a create may come in either order.
#[derive(Default)]
struct Run {
    /// The objects that creates take over.
    taken: HashMap<Id, Urn>,
    /// The objects that each Release of the program has when the run is over.
    releases: HashMap<Urn, Vec<Id>>,
}

impl Run {
    fn keeper_of(&self, id: &Id) -> Option<&Urn> {
        self.taken.get(id).or_else(|| self.release_with(id))
    }

    fn release_with(&self, id: &Id) -> Option<&Urn> {
        let mut releases = self.releases.iter();
        let release = releases.find(|(_, objects)| objects.iter().any(|it| is_same(id, it)));
        release.map(|(urn, _)| urn)
    }
}

impl Keepers {
    pub fn new(saved: Arc<SavedState>) -> Self {
        Self {
            saved,
            first_asked: OnceLock::new(),
            run: Mutex::default(),
            revealing: Lull::default(),
            has_waited: OnceCell::new(),
        }
    }

    /// The resource that has `live`, unless that is the call's own.
    pub async fn other(&self, cx: &Context, live: &Json) -> Option<Urn> {
        let since = *self.first_asked.get_or_init(Instant::now);
        let saved = self.saved.since(cx.urn(), since).await.ok();
        if saved.is_none() {
            cx.debug("The saved state could not be read, so the object's resource is not known.");
        }
        let owner = saved.as_ref().and_then(|it| it.owners.get(live.uid()));
        let run = self.run.lock();
        let keeper = owner.or(run.keeper_of(&id_of(live)))?;
        (keeper != cx.urn()).then(|| keeper.clone())
    }

    /// If `live` is of a Release in the saved state, lets the program come to that Release. With no
    /// preview, nothing else would stop a create that comes first.
    pub async fn wait_for_release(&self, cx: &Context, live: &Json) {
        let Some(release) = claim::release_of(live).filter(|_| !self.is_in_release(live)) else {
            return;
        };
        let Ok(saved) = self.saved.any(cx.urn()).await else {
            return;
        };
        if saved.census.has_release(&release) {
            let pause = || async {
                let _ = timeout(PATIENCE, self.revealing.pause_of(LAST_CALL_AGO)).await;
            };
            self.has_waited.get_or_init(pause).await;
        }
    }

    /// Makes the call's resource the keeper of `live`. False if another one is.
    pub async fn reserve(&self, cx: &Context, live: &Json) -> bool {
        if self.other(cx, live).await.is_some() {
            return false;
        }
        let (id, mut run) = (id_of(live), self.run.lock());
        if let Some(keeper) = run.keeper_of(&id) {
            return keeper == cx.urn();
        }
        run.taken.insert(id, cx.urn().clone());
        true
    }

    /// Whether a Release that this run has come to keeps `live`.
    pub fn is_in_release(&self, live: &Json) -> bool {
        self.run.lock().release_with(&id_of(live)).is_some()
    }

    /// Makes a Release the keeper of these objects. Fails if a create of this run takes one over.
    pub fn reserve_for_release(&self, release: &Urn, objects: Vec<Id>) -> Result<()> {
        let mut run = self.run.lock();
        let mut taken = run.taken.iter();
        let clash = taken.find(|(id, _)| objects.iter().any(|it| is_same(id, it)));
        let message = clash.map(|(id, taker)| moves::for_release_that_stays(id, taker));
        run.releases.insert(release.clone(), objects);
        message.map_or(Ok(()), |message| Err(Error::new(message)))
    }
}
