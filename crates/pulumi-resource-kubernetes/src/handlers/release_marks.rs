//! Where the stack's Releases have secrets in their objects, for a Patch or a `.get()` of one.
//!
//! The state has none of those objects. So a Release's chart is rendered again, once in a run, when
//! another resource comes upon one of them.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use kube_manifests::helm::Hook;
use kube_types::Object;
use parking_lot::{Mutex, RwLock};
use pulumi_provider::{Context, Map, Value};
use serde_json::Value as Json;
use tokio::sync::OnceCell;

use crate::backend::Connection;
use crate::helm::Setup;
use crate::helm::release::{Surroundings, marked_objects};
use crate::model::marks::{self, Places};
use crate::model::release::text;
use crate::model::secrecy::{Marking, Secrecy};
use crate::model::secret_items::SecretItems;
use crate::model::state::{INPUTS, stored_kind};
use crate::model::values::keep_secrecy;
use crate::plan::claim::release_of;

/// The kinds that hold a copy of a workload's template, and none of Helm's annotations.
const OFFSPRING: [&str; 3] = ["ControllerRevision", "Job", "Pod"];

pub(super) struct ReleaseMarks {
    connection: Arc<Connection>,
    setup: Arc<Setup>,
    /// By their ids.
    releases: Mutex<HashMap<String, Arc<Release>>>,
    /// The ids of those in which a value becomes secret in this run.
    newly_secret: Mutex<HashSet<String>>,
    /// Those of the charts that have been rendered.
    pub items: RwLock<SecretItems>,
}

struct Release {
    outputs: Map,
    /// Whether the run has met it. Otherwise it is from the saved state.
    is_met: bool,
    /// `None` if its chart cannot be rendered.
    objects: OnceCell<Option<Vec<Map>>>,
}

/// Which releases an object may come from.
pub(super) enum Origin {
    Release(String),
    /// Any whose id starts so, with the object's namespace.
    Namespace(String),
}

impl Origin {
    pub fn of(outputs: &Map) -> Option<Self> {
        let mut object = Json::Null;
        for key in ["annotations", "namespace"] {
            let value = outputs.get("metadata")?.get(key);
            object.put(&["metadata", key], value.map(Value::to_json));
        }
        if let Some(id) = release_of(&object) {
            return Some(Self::Release(id));
        }
        let is_hook = object.annotation(Hook::ANNOTATION).is_some();
        let is_offspring = OFFSPRING.contains(&stored_kind(outputs));
        (is_hook || is_offspring).then(|| Self::Namespace(format!("{}/", object.namespace())))
    }

    pub fn may_be(&self, id: &str) -> bool {
        match self {
            Self::Release(own) => id == own,
            Self::Namespace(start) => id.starts_with(start),
        }
    }
}

impl ReleaseMarks {
    pub fn new(connection: Arc<Connection>, setup: Arc<Setup>) -> Self {
        Self {
            connection,
            setup,
            releases: Mutex::default(),
            newly_secret: Mutex::default(),
            items: RwLock::default(),
        }
    }

    /// Notes a Release as it is deployed. Its `inputs` may make more of its values secret.
    pub fn learn(&self, outputs: &Map, inputs: &Map) {
        let release = Release::new(outputs, inputs, true);
        self.releases.lock().insert(id_of(outputs), release);
    }

    /// Notes a Release of the saved state, unless the run has met it.
    pub fn learn_saved(&self, outputs: &Map) {
        let mut releases = self.releases.lock();
        let (id, saved) = (id_of(outputs), Release::new(outputs, &Map::new(), false));
        let known = releases.get(&id);
        if known.is_none_or(|it| !it.is_met && it.outputs != saved.outputs) {
            releases.insert(id, saved);
        }
    }

    pub fn has(&self, id: &str) -> bool {
        self.releases.lock().contains_key(id)
    }

    /// Notes that a value of the Release with these outputs becomes secret in this run.
    pub fn learn_newly_secret(&self, outputs: &Map) {
        self.newly_secret.lock().insert(id_of(outputs));
    }

    pub fn is_newly_secret(&self, origin: &Origin) -> bool {
        self.newly_secret.lock().iter().any(|id| origin.may_be(id))
    }

    /// Whether the saved state has nothing to add.
    pub fn knows(&self, origin: &Origin) -> bool {
        let is_met = |id: &str| self.releases.lock().get(id).is_some_and(|it| it.is_met);
        matches!(origin, Origin::Release(id) if is_met(id))
    }

    /// Where an object's outputs may hold a secret. `None` if that could be anywhere.
    pub async fn places_in(&self, cx: &Context, origin: &Origin, outputs: &Map) -> Option<Places> {
        let mut places = Places::new();
        for release in self.that_may_be(origin) {
            let render = || Box::pin(self.render(cx, &release.outputs));
            match release.objects.get_or_init(render).await {
                Some(objects) => places.extend(places_among(objects, outputs)),
                None if release.has_secret_values() => return None,
                None => {}
            }
        }
        Some(places)
    }

    fn that_may_be(&self, origin: &Origin) -> Vec<Arc<Release>> {
        let releases = self.releases.lock();
        let found = releases.iter().filter(|(id, _)| origin.may_be(id));
        found.map(|(_, release)| release.clone()).collect()
    }

    async fn render(&self, cx: &Context, outputs: &Map) -> Option<Vec<Map>> {
        let surroundings = Surroundings {
            // What there is to say of the chart is for the Release to say.
            cx: &Context::detached(),
            connection: &self.connection,
            setup: &self.setup,
        };
        let objects = marked_objects(surroundings, outputs).await.ok();
        if objects.is_none() {
            let id = id_of(outputs);
            cx.debug(format!("The chart of {id} cannot be rendered again."));
        }
        for object in objects.iter().flatten() {
            self.items.write().learn(object);
        }
        objects
    }
}

impl Release {
    fn new(outputs: &Map, inputs: &Map, is_met: bool) -> Arc<Self> {
        let mut outputs = outputs.clone();
        outputs.remove(INPUTS);
        if let (Some(values), Some(declared)) = (outputs.get_mut("values"), inputs.get("values")) {
            *values = keep_secrecy(std::mem::take(values), declared);
        }
        Arc::new(Self {
            outputs,
            is_met,
            objects: OnceCell::new(),
        })
    }

    fn has_secret_values(&self) -> bool {
        let values = self.outputs.get("values");
        values.is_some_and(Value::contains_secret)
    }
}

fn id_of(release: &Map) -> String {
    format!("{}/{}", text(release, "namespace"), text(release, "name"))
}

fn name_of(object: &Map) -> Option<&str> {
    object.get("metadata")?.get("name")?.as_str()
}

/// The marks of an object's namesake. A post-renderer may have renamed it, or a controller may have
/// made it. It then gets those of its kind, and is searched for what the others keep secret.
fn places_among(marked: &[Map], outputs: &Map) -> Places {
    let of_its_kind = || {
        let all = marked.iter();
        all.filter(|it| stored_kind(it) == stored_kind(outputs))
    };
    if let Some(namesake) = of_its_kind().find(|it| name_of(it) == name_of(outputs)) {
        return marks::secret_places(namesake);
    }
    // A Secret's data is marked whatever it is.
    let others = marked.iter().filter(|it| stored_kind(it) != "Secret");
    let secrecy = Secrecy::of(others.flat_map(Map::values));
    let object = Value::Object(outputs.clone()).to_json();
    let mut places = marks::secret_places(&secrecy.mark(object, Marking::WhereFound));
    places.extend(of_its_kind().flat_map(marks::secret_places));
    places
}
