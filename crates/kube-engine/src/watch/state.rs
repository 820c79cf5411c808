//! What one watch has seen.

use std::collections::BTreeMap;
use std::sync::Arc;

use kube_types::Object;
use serde_json::Value;

use super::read::Listing;
use crate::error::Error;

/// Whether a watch has objects to show.
#[derive(Debug, Default)]
pub(super) enum Access {
    /// The first list has not come yet.
    #[default]
    Pending,
    Open,
    /// There are too many objects to hold them all.
    TooMany,
    Denied(Error),
}

#[derive(Debug, Default)]
pub(super) struct State {
    pub access: Access,
    /// By name.
    pub objects: BTreeMap<String, Arc<Value>>,
    /// The resource version that `objects` is as new as. Empty when they were read by name.
    pub version: String,
    /// The last copy of the object that was deleted last.
    pub last_deleted: Option<Arc<Value>>,
    /// Why `objects` may be out of date, while the cluster does not answer.
    pub outage: Option<Error>,
    /// Whether `objects` is read again at intervals, for want of a watch.
    pub is_polled: bool,
}

impl State {
    /// The state of a watch by name that starts from a copy at hand, and so needs no list.
    pub fn starting_at(object: Arc<Value>) -> Self {
        let version = object.meta("resourceVersion").to_owned();
        Self {
            access: Access::Open,
            version,
            objects: [(object.name().to_owned(), object)].into(),
            ..Self::default()
        }
    }

    /// Whether `objects` is as good as a new list would be.
    pub fn is_current(&self) -> bool {
        matches!(self.access, Access::Open) && self.outage.is_none() && !self.is_polled
    }

    pub fn replace(&mut self, listing: Listing) {
        self.objects.clear();
        for object in listing.objects {
            self.insert(object);
        }
        self.access = Access::Open;
        self.version = listing.version;
        self.outage = None;
    }

    /// Takes in one event of a watch. A bookmark only moves the version on.
    pub fn apply(&mut self, event_type: &str, object: Value) {
        self.version = object.meta("resourceVersion").to_owned();
        match event_type {
            "ADDED" | "MODIFIED" => self.insert(object),
            "DELETED" => {
                self.objects.remove(object.name());
                self.last_deleted = Some(Arc::new(object));
            }
            _ => {}
        }
    }

    fn insert(&mut self, object: Value) {
        self.objects
            .insert(object.name().to_owned(), Arc::new(object));
    }
}
