//! Current copies of objects, kept fresh by watches that all interested callers share.
//!
//! Callers who ask about one kind in one namespace share one watch of all of it. Where that would hold many objects,
//! or is not allowed, each gets a watch of just what it asked for. A watch ends with its last subscriber.

mod feed;
mod query;
mod selector;
mod tracked;

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError, Weak};

use serde_json::Value;
use tokio::sync::watch::{Receiver, Ref};

use feed::{Access, Feed, State};
pub(crate) use query::{Filter, Query};
pub use selector::Selector;
pub(crate) use tracked::{Presence, Tracked};

use crate::{Cluster, Error};

/// The running watches of one cluster.
#[derive(Default)]
pub(crate) struct Watches(Mutex<HashMap<Query, Weak<Feed>>>);

/// What is known about the objects that a query selects.
#[derive(Clone, Debug)]
pub(crate) enum Found {
    /// The first answer has not come yet.
    Pending,
    /// They cannot be seen: the user may not, or the cluster has no such kind.
    Hidden,
    /// These, sorted by name.
    Objects(Vec<Arc<Value>>),
}

impl Found {
    /// The objects, or none if they are not known.
    pub fn or_none(self) -> Vec<Arc<Value>> {
        if let Self::Objects(objects) = self {
            objects
        } else {
            Vec::new()
        }
    }
}

/// One caller's interest in a query.
pub(crate) struct Subscription {
    cluster: Cluster,
    query: Query,
    feed: Arc<Feed>,
    state: Receiver<State>,
    /// A wide feed that turned out to be of no use. Holding it saves later subscribers from finding that out again.
    abandoned: Option<Arc<Feed>>,
}

impl Subscription {
    pub fn new(cluster: &Cluster, query: Query) -> Self {
        let feed = shared_feed(cluster, query.widened().unwrap_or_else(|| query.clone()));
        Self::on(cluster, query, feed)
    }

    fn on(cluster: &Cluster, query: Query, feed: Arc<Feed>) -> Self {
        Self {
            cluster: cluster.clone(),
            query,
            state: feed.subscribe(),
            feed,
            abandoned: None,
        }
    }

    /// What is known now.
    pub fn found(&mut self) -> Found {
        self.narrow_if_needed();
        let state = self.state.borrow_and_update();
        match state.access {
            Access::Pending => Found::Pending,
            Access::Crowded | Access::Denied(_) => Found::Hidden,
            Access::Open => Found::Objects(
                state
                    .objects
                    .values()
                    .filter(|it| self.query.matches(it))
                    .cloned()
                    .collect(),
            ),
        }
    }

    /// Why the copies may be out of date, while the cluster cannot be reached.
    pub fn trouble(&self) -> Option<Error> {
        self.state.borrow().trouble.clone()
    }

    /// Completes when something may have changed since the last look.
    pub async fn changed(&mut self) {
        // The feed holds the sender, and this holds the feed.
        let _ = self.state.changed().await;
    }

    fn current(&mut self) -> Ref<'_, State> {
        self.narrow_if_needed();
        self.state.borrow_and_update()
    }

    fn narrow_if_needed(&mut self) {
        let useless = match self.state.borrow_and_update().access {
            Access::Crowded => true,
            // RBAC can grant single names, but knows nothing of selectors.
            Access::Denied(_) => matches!(self.query.filter, Filter::Name(_)),
            Access::Pending | Access::Open => false,
        };
        if useless && self.abandoned.is_none() {
            let narrow = shared_feed(&self.cluster, self.query.clone());
            self.state = narrow.subscribe();
            self.abandoned = Some(std::mem::replace(&mut self.feed, narrow));
        }
    }
}

/// Reads what a query selects, once and without a watch.
pub(crate) async fn look(cluster: &Cluster, query: &Query) -> Found {
    let objects = match &query.filter {
        Filter::Name(name) => feed::get(cluster, query, name)
            .await
            .map(|found| found.into_iter().collect())
            .ok(),
        _ => feed::list(cluster, query, |request| request)
            .await
            .ok()
            .flatten()
            .map(|listing| listing.objects),
    };
    objects.map_or(Found::Hidden, |objects| {
        Found::Objects(objects.into_iter().map(Arc::new).collect())
    })
}

fn shared_feed(cluster: &Cluster, query: Query) -> Arc<Feed> {
    let mut feeds = cluster
        .0
        .watches
        .0
        .lock()
        .unwrap_or_else(PoisonError::into_inner);
    if let Some(feed) = feeds.get(&query).and_then(Weak::upgrade) {
        return feed;
    }
    feeds.retain(|_, feed| feed.strong_count() > 0);
    let feed = Arc::new(Feed::start(cluster, query.clone(), State::default()));
    feeds.insert(query, Arc::downgrade(&feed));
    feed
}
