//! A resource as `pulumi stack export` and `pulumi preview --json` print it.

use kube_manifests::Id;
use kube_types::object::group_of;
use kube_types::{Object, UNKNOWN, kinds};
use pulumi_provider::Urn;
use serde_json::Value as Json;

use crate::model::masking::MASK;
use crate::model::token::{ResourceType, object_id, split_id};
use crate::settings::AUTONAMED;

const PROVIDERS: &str = "pulumi:providers:";

#[derive(Clone, Copy)]
pub(crate) struct Resource<'a>(pub &'a Json);

/// What a Kubernetes resource stands for in its cluster.
pub(crate) struct Target {
    pub sort: ResourceType,
    pub id: Id,
    /// Whether the program gives the name, and the preview shows it.
    pub is_fixed: bool,
    /// Whether Pulumi or the API server makes the name up, anew for each new resource.
    pub is_generated: bool,
}

impl<'a> Resource<'a> {
    pub(super) fn text(self, key: &str) -> &'a str {
        self.0[key].as_str().unwrap_or_default()
    }

    pub fn urn(self) -> &'a str {
        self.text("urn")
    }

    pub fn name(self) -> String {
        Urn::from(self.urn()).name().to_owned()
    }

    pub fn token(self) -> &'a str {
        self.text("type")
    }

    pub fn inputs(self) -> &'a Json {
        &self.0["inputs"]
    }

    pub(super) fn package(self) -> &'a str {
        self.token().split(':').next().unwrap_or_default()
    }

    pub(super) fn parent(self) -> &'a str {
        self.text("parent")
    }

    /// The URN of its provider, which the state follows with `::` and an id.
    pub(super) fn provider(self) -> &'a str {
        let (urn, _id) = self.text("provider").rsplit_once("::").unwrap_or_default();
        urn
    }

    pub fn is_component(self) -> bool {
        self.0["custom"] != true
    }

    pub fn is_provider(self) -> bool {
        self.token().starts_with(PROVIDERS)
    }

    /// Whether it only reads, as a `.get()` does.
    pub fn is_external(self) -> bool {
        self.0["external"] == true
    }

    /// `None` unless it is an object, a Patch or a Release.
    pub fn target(self) -> Option<Target> {
        let is_ours = Urn::from(self.provider()).type_token() == "pulumi:providers:kubernetes";
        if !is_ours || self.is_component() || self.is_external() {
            return None;
        }
        let urn = Urn::from(self.urn());
        let inputs = self.inputs();
        let sort = ResourceType::of(&urn, inputs.kind());
        let (mut id, is_generated) = match sort {
            ResourceType::Release => release_in(inputs),
            ResourceType::Object | ResourceType::Patch => object_in(inputs),
        };
        let real_id = [self.text("id"), self.text("importID")]
            .into_iter()
            .find(|id| !id.is_empty());
        if let Some(real_id) = real_id {
            let (namespace, name) = split_id(object_id(&urn, real_id));
            id.namespace = namespace.to_owned();
            id.name = name.to_owned();
        }
        let is_shown = !id.name.is_empty() && !is_hidden(&id.qualified_name());
        Some(Target {
            sort,
            id,
            is_fixed: is_shown && !is_generated,
            is_generated,
        })
    }

    /// The resources that must come before it in the state.
    pub(super) fn needs(self) -> Vec<&'a str> {
        let by_property = self.0["propertyDependencies"].as_object();
        let lists = [&self.0["dependencies"], &self.0["replaceWith"]]
            .into_iter()
            .chain(by_property.into_iter().flat_map(|it| it.values()));
        let listed = lists.filter_map(Json::as_array).flatten();
        let mut urns = Vec::from_iter(listed.filter_map(Json::as_str));
        urns.extend([self.parent(), self.provider(), self.text("deletedWith")]);
        urns.retain(|urn| !urn.is_empty());
        urns
    }
}

/// Whether a preview has left a secret or an unknown value out of this text.
pub(super) fn is_hidden(text: &str) -> bool {
    text.contains(MASK) || text.contains(UNKNOWN)
}

/// Also gives whether the name is generated.
fn object_in(inputs: &Json) -> (Id, bool) {
    let (api_version, kind) = (inputs.api_version(), inputs.kind());
    let mut id = Id::new(
        group_of(api_version),
        kind,
        inputs.namespace(),
        inputs.name(),
    );
    if kinds::is_namespaced(api_version, kind) == Some(false) {
        id.namespace.clear();
    }
    let is_left_to_server = id.name.is_empty() && !inputs.meta("generateName").is_empty();
    (id, AUTONAMED.on(inputs) || is_left_to_server)
}

/// Also gives whether the name is generated, which only its eight hex digits show.
fn release_in(inputs: &Json) -> (Id, bool) {
    let text = |key: &str| inputs[key].as_str().unwrap_or_default();
    let (_, suffix) = text("name").rsplit_once('-').unwrap_or_default();
    let is_generated = suffix.len() == 8 && suffix.bytes().all(|it| it.is_ascii_hexdigit());
    let id = Id::new("helm.sh", "Release", text("namespace"), text("name"));
    (id, is_generated)
}
