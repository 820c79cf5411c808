//! What the run has learnt of the secrets of older components, whose SDKs take the marks off.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use pulumi_provider::{Map, Urn, Value};
use serde_json::Value as Json;
use tokio::time::Instant;

use crate::model::known_secrets::KnownSecrets;
use crate::model::marks::Places;

#[derive(Default)]
pub(super) struct OlderSecrets {
    charts: Mutex<Vec<Arc<RenderedChart>>>,
    /// When the SDK last asked for objects. Any secret in them was in the state by then.
    last_call: Mutex<Option<Instant>>,
    /// What Check has marked without being sure.
    guessed: Mutex<HashMap<Urn, Places>>,
    has_warned: AtomicBool,
}

pub(super) struct RenderedChart {
    /// All that it takes to render it again.
    pub options: String,
    pub values: Json,
    /// What it makes of the values that read as passwords.
    pub by_name: Vec<Map>,
    /// What it makes of the stack's secrets: the sure ones, and the likely ones.
    pub findings: [tokio::sync::Mutex<Finding>; 2],
}

#[derive(Default)]
pub(super) struct Finding {
    /// The secrets that it was last compared with.
    pub known: Weak<KnownSecrets>,
    /// The chart's values, with those marked.
    pub values: Value,
    /// The objects that depend on them, with their marks.
    pub objects: Arc<Vec<Map>>,
}

impl OlderSecrets {
    pub fn note_call(&self) {
        *self.last_call.lock() = Some(Instant::now());
    }

    pub fn last_call(&self) -> Option<Instant> {
        *self.last_call.lock()
    }

    pub fn note_chart(&self, options: &str, values: Json, by_name: Vec<Map>) {
        if values.as_object().is_some_and(|it| !it.is_empty()) {
            self.charts.lock().push(Arc::new(RenderedChart {
                options: options.to_owned(),
                values,
                by_name,
                findings: Default::default(),
            }));
        }
    }

    /// Those that have values.
    pub fn charts(&self) -> Vec<Arc<RenderedChart>> {
        self.charts.lock().clone()
    }

    pub fn note_guesses(&self, urn: &Urn, places: Places) {
        self.guessed.lock().insert(urn.clone(), places);
    }

    /// A guess is no reason to update an unchanged resource. Its next write or refresh encrypts it.
    pub fn guessed(&self, urn: &Urn) -> Places {
        self.guessed.lock().get(urn).cloned().unwrap_or_default()
    }

    /// True only the first time.
    pub fn should_warn(&self) -> bool {
        !self.has_warned.swap(true, Ordering::Relaxed)
    }
}
