//! A resource's outputs: the live object, and three keys of the provider's own. The official provider reads the same.

use kube_types::Object;
use kube_types::object::LAST_APPLIED;
use pulumi_provider::{Map, Value};
use serde_json::Value as Json;

use super::document::{Document, Secrets, Spelling};

pub(crate) const INPUTS: &str = "__inputs";
const FIELD_MANAGER: &str = "__fieldManager";
const INITIAL_API_VERSION: &str = "__initialApiVersion";

#[derive(Clone, Default)]
pub(crate) struct State {
    /// The object as last seen.
    pub live: Json,
    /// The inputs last sent, or what a refresh made of them. Null if the state has none.
    pub inputs: Document,
    pub field_manager: Option<String>,
    /// The `apiVersion` that the object was created or imported with.
    pub initial_api_version: Option<String>,
}

impl From<Map> for State {
    fn from(mut outputs: Map) -> Self {
        let mut text = |key| {
            outputs
                .remove(key)
                .and_then(|value| Some(value.as_str()?.to_owned()))
        };
        let (field_manager, initial_api_version) = (text(FIELD_MANAGER), text(INITIAL_API_VERSION));
        let (inputs, live) = match outputs.remove(INPUTS) {
            // The earliest releases kept the two side by side.
            None if outputs.contains_key("inputs") && outputs.contains_key("live") => (
                outputs.remove("inputs"),
                outputs.remove("live").unwrap_or_default(),
            ),
            inputs => (inputs, Value::Object(outputs)),
        };
        let inputs = Document::from(inputs.unwrap_or_default());
        let declared_version =
            Some(inputs.json.api_version().to_owned()).filter(|version| !version.is_empty());
        Self {
            live: Document::from(live).json,
            inputs,
            field_manager,
            initial_api_version: initial_api_version.or(declared_version),
        }
    }
}

impl State {
    /// The state of a resource that has just been created or imported.
    pub fn new(live: Json, inputs: Document, field_manager: String) -> Self {
        Self {
            live,
            inputs,
            field_manager: Some(field_manager),
            initial_api_version: None,
        }
    }

    pub fn into_outputs(self) -> Map {
        let Self {
            mut live,
            inputs:
                Document {
                    json: mut inputs,
                    secrets,
                },
            field_manager,
            initial_api_version,
        } = self;
        let initial_api_version =
            initial_api_version.unwrap_or_else(|| live.api_version().to_owned());
        if live.is_secret() || secrets != Secrets::None {
            redact_last_applied(&mut live);
            redact_last_applied(&mut inputs);
        }
        let mut outputs = secrets.mark(live, Spelling::Underscores);
        outputs.insert(
            INPUTS.to_owned(),
            secrets.mark(inputs, Spelling::Underscores).into(),
        );
        outputs.insert(INITIAL_API_VERSION.to_owned(), initial_api_version.into());
        outputs.extend(field_manager.map(|manager| (FIELD_MANAGER.to_owned(), manager.into())));
        outputs
    }
}

/// `kubectl apply` copies the whole object, secrets and all, into an annotation. Marking that one value secret would
/// make all of `metadata` secret in the SDKs, names included.
fn redact_last_applied(object: &mut Json) {
    if object.annotation(LAST_APPLIED).is_some() {
        object.put(&["metadata", "annotations", LAST_APPLIED], "[redacted]");
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn outputs(json: Json) -> Map {
        Secrets::None.mark(json, Spelling::Dashes)
    }

    #[test]
    fn the_earliest_format_is_read_but_a_kind_with_the_same_keys_is_not_mistaken_for_it() {
        let legacy = State::from(outputs(
            json!({"inputs": {"apiVersion": "v1"}, "live": {"kind": "Pod"}}),
        ));
        assert_eq!(
            (legacy.live, legacy.initial_api_version),
            (json!({"kind": "Pod"}), Some("v1".into()))
        );
        let custom = State::from(outputs(json!({"inputs": [], "live": true, "__inputs": {}})));
        assert_eq!(custom.live, json!({"inputs": [], "live": true}));
    }
}
