//! The secrets that this run has seen, or finds in the saved state, to be marked in the state of
//! other resources.
//!
//! The outputs of a Patch or a `.get()` hold a whole object, which other resources have written.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use kube_types::object::LAST_APPLIED;
use parking_lot::RwLock;
use plugin_support::FormSet;
use plugin_support::secret::{self, DISTINCTIVE};
use pulumi_provider::{Context, Error, Map, Result, Value};
use tokio::time::Instant;

use super::release_marks::{Origin, ReleaseMarks};
use crate::backend::{SavedState, StackSecrets, Summary, is_adoption, written_secrets};
use crate::model::known_secrets::Evidence;
use crate::model::managers::{self, Role};
use crate::model::marks::{self, Place, Places, is_content};
use crate::model::secret_items::SecretItems;
use crate::model::secret_keys::{SecretKeys, managed_fields};
use crate::model::state::{FIELD_MANAGER, INPUTS, stored_kind};
use crate::model::token::ResourceType;
use crate::model::{annotation_copies, compact};
use crate::plan::saved_marks::Identity;
use crate::settings::Settings;

/// A longer secret is known only by its place, which bounds the memory of a large stack.
const LONGEST_TEXT: usize = 8192;

pub(super) struct SeenSecrets {
    pub releases: ReleaseMarks,
    pub of_stack: StackSecrets,
    settings: Arc<Settings>,
    /// Where the resources that write an object have secrets in it.
    places: RwLock<HashMap<Identity, Places>>,
    /// The objects in which a value becomes secret in this run.
    newly_secret: RwLock<HashSet<Identity>>,
    /// The objects whose owner this run has checked.
    owned: RwLock<HashSet<Identity>>,
    /// The field managers of the resources that it has met.
    managers: RwLock<HashSet<String>>,
    /// Read for the first object that has other writers too.
    saved: Arc<SavedState>,
    /// The secrets that are long enough to be recognised in any object.
    texts: RwLock<FormSet>,
    items: RwLock<SecretItems>,
}

impl SeenSecrets {
    pub fn new(releases: ReleaseMarks, saved: Arc<SavedState>, settings: Arc<Settings>) -> Self {
        Self {
            of_stack: StackSecrets::new(saved.clone()),
            settings,
            releases,
            places: RwLock::default(),
            newly_secret: RwLock::default(),
            owned: RwLock::default(),
            managers: RwLock::default(),
            saved,
            texts: RwLock::default(),
            items: RwLock::default(),
        }
    }

    /// Notes the object that these checked inputs are all of.
    pub fn learn_owner(&self, inputs: &Map) {
        self.owned.write().insert(identity(inputs));
    }

    /// Notes that a value of this object becomes secret in this run.
    pub fn learn_newly_secret(&self, outputs: &Map) {
        self.newly_secret.write().insert(identity(outputs));
    }

    pub fn is_newly_secret(&self, outputs: &Map) -> bool {
        self.newly_secret.read().contains(&identity(outputs))
            || Origin::of(outputs).is_some_and(|it| self.releases.is_newly_secret(&it))
    }

    /// Notes where checked inputs have secrets.
    pub fn learn_places(&self, inputs: &Map) {
        let places = marks::secret_places(inputs);
        if !places.is_empty() {
            let mut all = self.places.write();
            all.entry(identity(inputs)).or_default().extend(places);
        }
    }

    /// Notes the secrets in the lists of an object that is not checked yet.
    pub fn learn_items(&self, inputs: &Map) {
        self.items.write().learn(inputs);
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

    /// Whether a text holds one of the secrets that [`Self::learn_texts`] has noted.
    pub fn is_in_text(&self, text: &str) -> bool {
        self.texts.read().occurs_in(text)
    }

    /// Where an object's outputs show in plain text what another resource keeps secret in it.
    pub async fn exposed_in(&self, cx: &Context, outputs: &Map, declared: &Map) -> Places {
        if is_crd(declared) {
            return Places::new();
        }
        self.learn_manager(outputs);
        let mut places = self.places_in(outputs);
        // Every preview asks this, so another tool's manager alone is no reason to read the state.
        let others = self.other_writers(outputs, Reader::of(cx, declared));
        if others.iter().any(|name| name.starts_with(managers::SHARED))
            && let Some(saved) = self.saved(cx, None).await
        {
            places.extend(saved.marks.of_others(&identity(outputs), cx.urn()));
        }
        if !declares_whole(cx, declared)
            && let Some(origin) = Origin::of(outputs)
            && let Some(of_release) = self.releases.places_in(cx, &origin, outputs).await
        {
            places.extend(of_release.into_iter().filter(is_content));
        }
        places.retain(|place| must_be_covered(outputs, declared, place));
        places
    }

    /// Whether the plain text at a place holds a secret that the run has seen.
    pub fn is_shown_at(&self, outputs: &Map, declared: &Map, place: &Place) -> bool {
        let shown = self.places_of_texts(outputs, declared);
        shown.iter().any(|it| it.starts_with(place))
    }

    fn learn_manager(&self, outputs: &Map) {
        if let Some(manager) = outputs.get(FIELD_MANAGER).and_then(Value::as_str) {
            self.managers.write().insert(manager.to_owned());
        }
    }

    fn places_in(&self, outputs: &Map) -> Places {
        let all = self.places.read();
        all.get(&identity(outputs)).cloned().unwrap_or_default()
    }

    /// Where the resources that this run has not met have secrets in an object.
    async fn saved_places_in(&self, cx: &Context, outputs: &Map, reader: Reader) -> Places {
        let object = identity(outputs);
        // The engine does not show a `.get()` its earlier outputs. A Secret's data needs no help.
        let may_have_own = reader == Reader::ById && object[0] != "Secret";
        if !may_have_own && self.other_writers(outputs, reader).is_empty() {
            return Places::new();
        }
        let Some(saved) = self.saved(cx, None).await else {
            return Places::new();
        };
        let mut places = saved.marks.of_others(&object, cx.urn());
        if may_have_own {
            places.extend(saved.marks.own(&object, cx.urn()));
        }
        // A first look: the engine has not shown which values the program keeps secret. The
        // converter has found its own.
        if may_have_own && !saved.external.contains(cx.urn()) && !is_adoption() {
            let known = Box::pin(self.of_stack.known(cx.urn(), None)).await;
            places.extend(known.places_in(outputs, Evidence::Sure));
        }
        places
    }

    /// Where a Release of the stack has secrets in an object. If its chart does not tell, that is
    /// each field that differs from the `earlier` outputs.
    async fn places_of_release(&self, cx: &Context, outputs: &Map, earlier: &Map) -> Places {
        let Some(origin) = Origin::of(outputs) else {
            return Places::new();
        };
        let mut found = None;
        if self.releases.knows(&origin) || self.learn_saved_releases(cx, &origin).await {
            found = self.releases.places_in(cx, &origin, outputs).await;
        }
        let mut places = found.unwrap_or_else(|| {
            let mut all = marks::places_where(outputs, &|_| true);
            all.retain(|it| marks::plain_at(outputs, it) != marks::plain_at(earlier, it));
            all.retain(|place| place[0] != "status");
            all
        });
        places.retain(is_content);
        places
    }

    /// False if another provider is installing one that the state does not have yet.
    async fn learn_saved_releases(&self, cx: &Context, origin: &Origin) -> bool {
        let mut written = written_secrets::releases_of_others(cx, &self.settings);
        written.retain(|id| origin.may_be(id));
        let since = (!written.is_empty()).then(Instant::now);
        if let Some(saved) = self.saved(cx, since).await {
            for release in &saved.marks.releases {
                self.releases.learn_saved(release);
            }
        }
        written.iter().all(|id| self.releases.has(id))
    }

    async fn saved(&self, cx: &Context, since: Option<Instant>) -> Option<Arc<Summary>> {
        let saved = Box::pin(self.saved.since(cx.urn(), since)).await;
        if let Err(reason) = &saved {
            cx.debug(format!("The saved state's secrets are not known: {reason}"));
        }
        saved.ok()
    }

    /// The field managers of an object that may be those of resources which this run has not met.
    /// A program may give one any name.
    fn other_writers<'a>(&self, outputs: &'a Map, reader: Reader) -> Vec<&'a str> {
        let is_owner = reader == Reader::Writer(Role::Owner);
        let is_owner_met = is_owner || self.owned.read().contains(&identity(outputs));
        let mut others = Vec::new();
        for entry in managed_fields(outputs) {
            let text = |key| entry.get(key).and_then(Value::as_str).unwrap_or_default();
            let is_apply = text("operation") == "Apply" && text("subresource").is_empty();
            let is_other = match text("manager") {
                managers::SHARED => !is_owner_met,
                name => is_apply && !self.managers.read().contains(name),
            };
            if is_other {
                others.push(text("manager"));
            }
        }
        others
    }

    /// Whether a key in `managedFields` holds a secret text, such as a variable's name.
    fn is_in_keys(&self, fields: &Value) -> bool {
        let mut members = fields.as_object().into_iter().flatten();
        members.any(|(key, member)| {
            let is_item = key.starts_with("k:") || key.starts_with("v:");
            (is_item && self.is_in_text(key))
                || self.items.read().is_in_key(key)
                || self.releases.items.read().is_in_key(key)
                || self.is_in_keys(member)
        })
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

/// How a resource comes by an object.
#[derive(Clone, Copy, PartialEq)]
enum Reader {
    /// It declares the object, or a Patch of it.
    Writer(Role),
    /// An import or a `.get()`.
    ById,
}

impl Reader {
    fn of(cx: &Context, inputs: &Map) -> Self {
        match ResourceType::of(cx.urn(), stored_kind(inputs)) {
            _ if inputs.is_empty() => Self::ById,
            ResourceType::Patch => Self::Writer(Role::Patch),
            _ => Self::Writer(Role::Owner),
        }
    }
}

/// Marks, in the answer to one call, the secrets that are not the resource's own.
pub(super) struct Concealer<'a> {
    cx: &'a Context,
    seen: &'a SeenSecrets,
    reader: Reader,
    /// `None` for a CRD, which may be megabytes.
    declared: Option<Map>,
    /// The stored outputs. `None` if the resource declares the whole object.
    earlier: Option<Map>,
    /// What earlier runs have marked.
    kept: Places,
    /// Whether an earlier run may have left `managedFields` out. A refresh cannot tell anew.
    withheld_managers: bool,
}

impl<'a> Concealer<'a> {
    pub fn new(cx: &'a Context, seen: &'a SeenSecrets, inputs: &Map, old_outputs: &Map) -> Self {
        let mut kept = marks::secret_places(old_outputs);
        kept.retain(|place| place[0] != INPUTS);
        // The marks of the resource's own secrets come and go with its inputs.
        if let Some(old_inputs) = old_outputs.get(INPUTS).and_then(Value::as_object) {
            kept = &kept - &marks::secret_places(old_inputs);
        }
        let has_secrets = !SecretKeys::of(&[old_outputs], stored_kind(old_outputs)).is_empty();
        Self {
            cx,
            seen,
            reader: Reader::of(cx, inputs),
            withheld_managers: has_secrets && managed_fields(old_outputs).is_empty(),
            declared: (!is_crd(inputs)).then(|| inputs.clone()),
            earlier: (!declares_whole(cx, inputs)).then(|| old_outputs.clone()),
            kept,
        }
    }

    /// Tells the run's other providers where a write puts secrets into this object.
    pub fn announce(&self, object: &Map) {
        let Some(declared) = &self.declared else {
            return;
        };
        let object = identity(object);
        let mut places = marks::secret_places(declared);
        // A Secret's data is marked whatever it is.
        places.retain(|place| object[0] != "Secret" || place[0] == "metadata");
        if !places.is_empty() && !object[2].is_empty() {
            written_secrets::note_places(self.cx, &self.seen.settings, &object, &places);
        }
    }

    /// A refresh and an import also copy live values into `inputs`.
    pub async fn conceal(&self, outputs: &mut Map, inputs: Option<&mut Map>) {
        let Some(declared) = &self.declared else {
            return;
        };
        self.seen.learn_manager(outputs);
        let mut places = self
            .seen
            .saved_places_in(self.cx, outputs, self.reader)
            .await;
        places.extend(self.seen.places_in(outputs));
        let settings = &self.seen.settings;
        places.extend(written_secrets::places(
            self.cx,
            settings,
            &identity(outputs),
        ));
        if let Some(earlier) = &self.earlier {
            places.extend(Box::pin(self.seen.places_of_release(self.cx, outputs, earlier)).await);
        }
        places.extend(self.kept.iter().cloned());
        places.extend(self.seen.places_of_texts(outputs, declared));
        let copies = annotation_copies::find(outputs, &places);
        places.extend(copies);
        let cover = |object: &mut Map| {
            if places.is_empty() {
                return;
            }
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
        self.withhold_managers(outputs);
    }

    /// Leaves out `managedFields` if they spell out a secret. To mark them would make all of
    /// `metadata` secret in the SDKs, names included.
    pub fn withhold_managers(&self, outputs: &mut Map) {
        let keys = SecretKeys::of(&[outputs], stored_kind(outputs));
        if keys.is_empty() {
            return;
        }
        let mut entries = managed_fields(outputs).iter();
        if self.withheld_managers
            || keys.show_in_managed_fields(outputs)
            || entries.any(|entry| self.seen.is_in_keys(entry))
        {
            compact::drop_managed_fields(outputs);
        }
    }

    /// The outputs of a write, which may also be in its error.
    pub async fn outputs(&self, outcome: Result<Map>) -> Result<Map> {
        let mut outputs = match outcome {
            Ok(outputs) => outputs,
            Err(error) => return Err(self.error(error).await),
        };
        self.conceal(&mut outputs, None).await;
        Ok(outputs)
    }

    pub async fn error(&self, error: Error) -> Error {
        let Some(mut partial) = error.as_partial().cloned() else {
            return error;
        };
        self.conceal(&mut partial.outputs, Some(&mut partial.inputs))
            .await;
        Error::partial(partial)
    }
}

/// Whether inputs are all of an object. Those of a `.get()` have at most its identity.
fn declares_whole(cx: &Context, inputs: &Map) -> bool {
    let is_identity = |key: &String| matches!(key.as_str(), "apiVersion" | "kind" | "metadata");
    Reader::of(cx, inputs) == Reader::Writer(Role::Owner) && !inputs.keys().all(is_identity)
}

/// To mark what the resource itself declares in plain text would hide nothing. The copy that
/// `kubectl apply` leaves is redacted instead.
fn must_be_covered(object: &Map, declared: &Map, place: &Place) -> bool {
    place.last().is_none_or(|key| key != LAST_APPLIED)
        && marks::is_exposed(object, place)
        && marks::plain_at(object, place) != marks::plain_at(declared, place)
}

fn is_crd(object: &Map) -> bool {
    stored_kind(object) == "CustomResourceDefinition"
}

fn identity(object: &Map) -> Identity {
    let meta = |key| object.get("metadata").and_then(|it| it.get(key));
    let parts = [object.get("kind"), meta("namespace"), meta("name")];
    parts.map(|part| part.and_then(Value::as_str).unwrap_or_default().to_owned())
}
