//! Taking over objects that already run: finding them, importing them, and living with the tools that made them.

mod declared;
mod defaults;
mod list;
mod takeover;
mod tools;

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use kube_types::drift;
use kube_types::object::contains_unknown;
use kube_types::pairing::Ownership;
use kube_types::path::Path;
use pulumi_provider::{Context, Map, Urn};
use serde_json::Value as Json;

pub(crate) use list::list;
pub(crate) use takeover::Takeover;

use crate::resource::document::Document;

/// The resources that this run has read by their id alone, each with a warning that is still to be given.
///
/// An import and a `.get()` ask the same thing. Only an import goes on to Check, so that is where it is warned.
#[derive(Default)]
pub(crate) struct Imports(Mutex<HashMap<Urn, Option<String>>>);

impl Imports {
    /// The inputs of an object that is read for the first time.
    pub fn inputs(&self, urn: &Urn, live: &Json) -> Json {
        self.seen().insert(urn.clone(), tools::warning(live));
        declared::inputs(live)
    }

    pub fn warn_of_other_tools(&self, cx: &Context, urn: &Urn) {
        if let Some(warning) = self.seen().get_mut(urn).and_then(Option::take) {
            cx.warning(warning);
        }
    }

    /// Picks the paths at which a program only spells out what an imported object already has. Import leaves defaults
    /// out of the inputs, and until Pulumi first writes to the object, declaring them is no change.
    ///
    /// The test also takes whether the path would force a replacement. No object is replaced for a value that it has.
    pub fn already_so<'a>(
        &self,
        urn: &Urn,
        stored: Map,
        new: &'a Json,
        live: &Json,
        owners: &Ownership,
    ) -> impl Fn(&Path, bool) -> bool + use<'a> {
        let is_as_found = (owners.ours.is_empty() && !owners.others.is_empty()) || self.seen().contains_key(urn);
        // Ownership says nothing if another stack once wrote the object. But the engine stores the program's inputs at
        // an import, while our own state keeps those that Read gave.
        let (stored, seen) = (Document::from(stored).json, drift::project(new, live, owners));
        move |path, replaces| {
            let value = path.find(new).filter(|value| !contains_unknown(value));
            let is_excused = is_as_found || replaces || path.find(&stored) == value;
            value.is_some() && path.find(&seen) == value && is_excused
        }
    }

    fn seen(&self) -> MutexGuard<'_, HashMap<Urn, Option<String>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
