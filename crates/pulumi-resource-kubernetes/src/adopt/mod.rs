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

/// What it means that a program adds a value.
pub(crate) enum Novelty {
    /// The object does not have it.
    New,
    /// The object has it, so nothing is replaced. It is written, or it would go when its present owner lets it go.
    Claim,
    /// An imported object has it. Import leaves defaults out of the inputs, and until Pulumi first writes to the
    /// object, declaring them is no change.
    None,
}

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

    /// Judges each path that a program adds.
    pub fn novelty<'a>(
        &self,
        urn: &Urn,
        stored: Map,
        new: &'a Json,
        live: &Json,
        owners: &Ownership,
    ) -> impl Fn(&Path) -> Novelty + use<'a> {
        let is_as_found =
            (owners.ours.is_empty() && !owners.others.is_empty()) || self.seen().contains_key(urn);
        // Ownership says nothing if another stack once wrote the object. But the engine stores the program's inputs at
        // an import, while our own state keeps those that Read gave.
        let (stored, seen) = (
            Document::from(stored).json,
            drift::project(new, live, owners),
        );
        move |path| match path.find(new).filter(|value| !contains_unknown(value)) {
            value if value.is_none() || path.find(&seen) != value => Novelty::New,
            value if is_as_found || path.find(&stored) == value => Novelty::None,
            _ => Novelty::Claim,
        }
    }

    fn seen(&self) -> MutexGuard<'_, HashMap<Urn, Option<String>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
