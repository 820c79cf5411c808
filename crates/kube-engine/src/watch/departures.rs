//! A quick way to learn that deleted objects are gone.
//!
//! Most go within moments of their DELETE, and a watch for each would cost each a round trip. So
//! the deletions of one kind in one namespace share a short watch of its metadata, which needs no
//! list. It can only prove that an object has gone. Whoever learns nothing from it watches alone.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use kube_types::Object;
use parking_lot::Mutex;
use serde_json::Value;
use tokio::sync::watch::{Receiver, Sender, channel};
use tokio::time::{Instant, timeout_at};

use crate::client::Client;
use crate::error::Result;
use crate::request::Request;
use crate::resource::Resource;

/// How long one shared watch lasts.
const LIFETIME: Duration = Duration::from_secs(5);
/// How long a deletion relies on it. After that the user is told what holds the object.
const PATIENCE: Duration = Duration::from_secs(1);

/// The UIDs of the objects that have gone.
type Gone = HashSet<String>;

/// The shared watches of one cluster, by kind and namespace.
#[derive(Default)]
pub(super) struct Departures(Mutex<HashMap<(Resource, String), Feed>>);

struct Feed {
    /// The resource version after which it sees every deletion.
    since: u128,
    ends: Instant,
    gone: Receiver<Gone>,
}

/// One deletion's interest in a shared watch.
pub(crate) struct Departure {
    uid: String,
    deadline: Instant,
    gone: Receiver<Gone>,
}

impl Departures {
    /// `marked` is the object as its DELETE left it. `None` if no shared watch can tell of it.
    pub fn expect(
        &self,
        client: &Arc<Client>,
        resource: &Resource,
        marked: &Value,
    ) -> Option<Departure> {
        // The metadata of a Secret's neighbours can hold their content, in kubectl's annotation.
        if !resource.namespaced || marked.is_secret() || marked.uid().is_empty() {
            return None;
        }
        let version: u128 = marked.meta("resourceVersion").parse().ok()?;
        let namespace = marked.namespace();
        let now = Instant::now();
        let mut feeds = self.0.lock();
        feeds.retain(|_, feed| now < feed.ends);
        let feed = feeds
            .entry((resource.clone(), namespace.to_owned()))
            .or_insert_with(|| {
                Feed::start(Request::watch(client, resource, Some(namespace)), version)
            });
        if version < feed.since {
            return None;
        }
        Some(Departure {
            uid: marked.uid().to_owned(),
            deadline: now + PATIENCE,
            gone: feed.gone.clone(),
        })
    }
}

impl Feed {
    fn start(watch: Request, since: u128) -> Self {
        let ends = Instant::now() + LIFETIME;
        let (sender, gone) = channel(Gone::new());
        let request = watch
            .metadata_only()
            .query("resourceVersion", since.to_string());
        tokio::spawn(timeout_at(ends, collect(request, sender)));
        Self { since, ends, gone }
    }
}

async fn collect(request: Request, gone: Sender<Gone>) -> Result<()> {
    let mut events = request.stream().await?;
    while let Some(event) = events.next_json().await? {
        if event["type"] == "DELETED" {
            gone.send_if_modified(|gone| gone.insert(event["object"].uid().to_owned()));
        }
    }
    Ok(())
}

impl Departure {
    /// Whether the object is soon seen to go. It is safe to cancel.
    pub async fn is_seen(&mut self) -> bool {
        let uid = &self.uid;
        let seen = self.gone.wait_for(|gone| gone.contains(uid));
        matches!(timeout_at(self.deadline, seen).await, Ok(Ok(_)))
    }
}
