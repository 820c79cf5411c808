//! The secrets that this run has seen, to be marked in the state of other resources.
//!
//! The outputs of a Patch or a `.get()` hold a whole object, which other resources have written.

use std::collections::{HashMap, HashSet};

use kube_types::object::LAST_APPLIED;
use parking_lot::RwLock;
use plugin_support::FormSet;
use plugin_support::secret::{self, DISTINCTIVE};
use pulumi_provider::{Error, Map, Result, Value};

use crate::model::marks::{self, Place, Places};
use crate::model::state::INPUTS;

/// A longer secret is known only by its place, which bounds the memory of a large stack.
const LONGEST_TEXT: usize = 8192;

/// An object's kind, namespace and name.
type Identity = [String; 3];

#[derive(Default)]
pub(super) struct SeenSecrets {
    /// Where the resources that write an object have secrets in it.
    places: RwLock<HashMap<Identity, Places>>,
    /// The objects in which a value becomes secret in this run.
    newly_secret: RwLock<HashSet<Identity>>,
    /// The secrets that are long enough to be recognised in any object.
    texts: RwLock<FormSet>,
}

impl SeenSecrets {
    /// Notes where checked inputs have secrets.
    pub fn learn_places(&self, inputs: &Map) {
        let places = marks::secret_places(inputs);
        if !places.is_empty() {
            let mut all = self.places.write();
            all.entry(identity(inputs)).or_default().extend(places);
        }
    }

    /// Notes that a value of this object becomes secret in this run.
    pub fn learn_newly_secret(&self, outputs: &Map) {
        self.newly_secret.write().insert(identity(outputs));
    }

    pub fn is_newly_secret(&self, outputs: &Map) -> bool {
        self.newly_secret.read().contains(&identity(outputs))
    }

    /// Notes the secret texts of a program's inputs, and those directly in a secret map. Deeper in
    /// a secret, most are words such as `IfNotPresent`.
    pub fn learn_texts(&self, inputs: &Map) {
        inputs.values().for_each(|value| self.learn_within(value));
    }

    fn learn_within(&self, value: &Value) {
        match value.exposed() {
            Value::Object(members) if value.is_secret() => {
                members.values().for_each(|member| self.learn_text(member));
            }
            _ if value.is_secret() => self.learn_text(value),
            Value::Object(members) => self.learn_texts(members),
            Value::Array(items) => items.iter().for_each(|item| self.learn_within(item)),
            _ => {}
        }
    }

    fn learn_text(&self, value: &Value) {
        if let Some(text) = value.as_str()
            && (DISTINCTIVE..=LONGEST_TEXT).contains(&text.len())
        {
            self.texts.write().extend(secret::forms(text));
        }
    }

    /// Where an object's outputs show in plain text what another resource keeps secret in it.
    pub fn exposed_in(&self, outputs: &Map, declared: &Map) -> Places {
        let mut places = self.places_in(outputs);
        places.retain(|place| must_be_covered(outputs, declared, place));
        places
    }

    fn places_in(&self, outputs: &Map) -> Places {
        let all = self.places.read();
        all.get(&identity(outputs)).cloned().unwrap_or_default()
    }

    /// Where outputs hold a secret text. One that the resource itself declares in plain text, such
    /// as a database's name, is no secret here.
    fn places_of_texts(&self, outputs: &Map, declared: &Map) -> Places {
        let texts = self.texts.read();
        if texts.is_empty() {
            return Places::new();
        }
        let identity = identity(outputs);
        let is_public = |found: &str| {
            let has_it = |value: &Value| value.as_str().is_some_and(|text| text.contains(found));
            identity.iter().any(|part| part.contains(found))
                || declared.values().any(|it| marks::any_plain(it, &has_it))
        };
        let holds_secret = |value: &Value| {
            let text = value.as_str().unwrap_or_default();
            let mut found = texts.matches(text);
            found.any(|at| at.len() >= DISTINCTIVE && !is_public(&text[at]))
        };
        let mut places = marks::places_where(outputs, &|it| marks::any_plain(it, &holds_secret));
        places.retain(is_content);
        places
    }
}

/// Marks, in the answer to one call, the secrets that are not the resource's own.
pub(super) struct Concealer<'a> {
    seen: &'a SeenSecrets,
    /// `None` for a CRD, which may be megabytes.
    declared: Option<Map>,
    /// What earlier runs have marked.
    kept: Places,
}

impl<'a> Concealer<'a> {
    pub fn new(seen: &'a SeenSecrets, inputs: &Map, old_outputs: &Map) -> Self {
        let mut kept = marks::secret_places(old_outputs);
        kept.retain(|place| place[0] != INPUTS);
        // The marks of the resource's own secrets come and go with its inputs.
        if let Some(old_inputs) = old_outputs.get(INPUTS).and_then(Value::as_object) {
            kept = &kept - &marks::secret_places(old_inputs);
        }
        let is_crd = identity(inputs)[0] == "CustomResourceDefinition";
        Self {
            seen,
            declared: (!is_crd).then(|| inputs.clone()),
            kept,
        }
    }

    /// A refresh and an import also copy live values into `inputs`.
    pub fn conceal(&self, outputs: &mut Map, inputs: Option<&mut Map>) {
        let Some(declared) = &self.declared else {
            return;
        };
        let mut places = self.seen.places_in(outputs);
        places.extend(self.kept.iter().cloned());
        places.extend(self.seen.places_of_texts(outputs, declared));
        if places.is_empty() {
            return;
        }
        places.retain(|place| place.last().is_none_or(|key| key != LAST_APPLIED));
        let cover = |object: &mut Map| {
            marks::redact_last_applied(object);
            for place in &places {
                if must_be_covered(object, declared, place) {
                    marks::cover(object, place);
                }
            }
        };
        cover(outputs);
        let last_sent = outputs.get_mut(INPUTS).and_then(Value::as_object_mut);
        last_sent.into_iter().for_each(cover);
        inputs.into_iter().for_each(cover);
    }

    /// The outputs of a write, which may also be in its error.
    pub fn outputs(&self, outcome: Result<Map>) -> Result<Map> {
        let mut outputs = outcome.map_err(|error| self.error(error))?;
        self.conceal(&mut outputs, None);
        Ok(outputs)
    }

    pub fn error(&self, error: Error) -> Error {
        let Some(mut partial) = error.as_partial().cloned() else {
            return error;
        };
        self.conceal(&mut partial.outputs, Some(&mut partial.inputs));
        Error::partial(partial)
    }
}

/// To mark what the resource itself declares in plain text would hide nothing.
fn must_be_covered(object: &Map, declared: &Map, place: &Place) -> bool {
    marks::is_exposed(object, place)
        && marks::plain_at(object, place) != marks::plain_at(declared, place)
}

/// Whether a place is not one of those that identify an object or keep its books.
fn is_content(place: &Place) -> bool {
    match place[0].as_str() {
        "metadata" => place
            .get(1)
            .is_some_and(|key| key == "labels" || key == "annotations"),
        "apiVersion" | "kind" => false,
        key => !key.starts_with("__"),
    }
}

fn identity(object: &Map) -> Identity {
    let meta = |key| object.get("metadata").and_then(|it| it.get(key));
    let parts = [object.get("kind"), meta("namespace"), meta("name")];
    parts.map(|part| part.and_then(Value::as_str).unwrap_or_default().to_owned())
}
