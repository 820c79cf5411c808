//! Pulumi's properties as Kubernetes JSON, with a record of which parts are secret.

use std::collections::BTreeMap;

use kube_schema::UNDERSCORED_KEYS;
use kube_types::path::{Path, Step};
use kube_types::{Object, UNKNOWN};
use pulumi_provider::{Context, Map, Value};
use serde_json::Value as Json;

/// An object as the API server spells it. Unknown values are [`UNKNOWN`], and a key whose value is null is absent.
#[derive(Clone, Default)]
pub(crate) struct Document {
    pub json: Json,
    pub secrets: Secrets,
}

/// Which parts of an object are secret. A list is secret as a whole if anything in it is, as its items may move.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) enum Secrets {
    #[default]
    None,
    Whole,
    Under(BTreeMap<String, Secrets>),
}

/// How the [`UNDERSCORED_KEYS`] are written: dashes in stored inputs, and underscores in outputs.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Spelling {
    Dashes,
    Underscores,
}

impl From<Map> for Document {
    fn from(properties: Map) -> Self {
        Value::Object(properties).into()
    }
}

impl From<Value> for Document {
    fn from(value: Value) -> Self {
        let mut secrets = Secrets::None;
        Self {
            json: plain(value, &mut secrets),
            secrets,
        }
    }
}

impl Document {
    pub fn into_inputs(self) -> Map {
        self.secrets.mark(self.json, Spelling::Dashes)
    }

    /// Teaches the redactor the text behind a Secret's base64.
    pub fn hide_decoded(&self, cx: &Context) {
        let data = self.json["data"]
            .as_object()
            .filter(|_| self.json.is_secret());
        for bytes in data
            .into_iter()
            .flatten()
            .filter_map(|(_, text)| kube_types::normalise::decode_base64(text.as_str()?))
        {
            cx.hide(&String::from_utf8_lossy(&bytes));
        }
    }

    /// Whether the value at a path is secret, or has a secret in it.
    pub fn is_secret_at(&self, path: &Path) -> bool {
        let (mut secrets, mut value) = (&self.secrets, &self.json);
        for step in &path.0 {
            let Step::Key(key) = step else { break };
            if is_secret_data(value.kind(), key) {
                return true;
            }
            (secrets, value) = (secrets.under(key), &value[key]);
        }
        *secrets != Secrets::None
    }
}

/// Keeps messages able to quote the plain texts that share a list with a secret, such as a container's name and image.
/// Only Check can tell them apart, since it returns such a list as one secret.
pub(super) fn reveal_neighbours_of_secrets(cx: &Context, value: &Value, in_secret_list: bool) {
    match value {
        Value::String(text) if in_secret_list => cx.reveal(text),
        Value::Object(map) => map
            .values()
            .for_each(|it| reveal_neighbours_of_secrets(cx, it, in_secret_list)),
        Value::Array(items) if in_secret_list || value.contains_secret() => {
            items
                .iter()
                .for_each(|item| reveal_neighbours_of_secrets(cx, item, true));
        }
        _ => {}
    }
}

impl Secrets {
    fn under(&self, key: &str) -> &Self {
        match self {
            Self::Under(parts) => parts.get(key).unwrap_or(&Self::None),
            whole_or_none => whole_or_none,
        }
    }

    /// An object as properties. These parts are secret, and so is the data of any Secret in it.
    pub fn mark(&self, object: Json, spelling: Spelling) -> Map {
        let kind = object.kind().to_owned();
        let Json::Object(map) = object else {
            return Map::new();
        };
        let entry = |(key, json): (String, Json)| {
            let secrets = if is_secret_data(&kind, &key) {
                &Self::Whole
            } else {
                self.under(&key)
            };
            let value = match (secrets, json) {
                // The official provider does not respell what is inside a secret, so neither must we.
                (Self::Whole, json) => Value::secret(properties(json, Spelling::Dashes)),
                (_, object @ Json::Object(_)) => Value::Object(secrets.mark(object, spelling)),
                (_, json) => properties(json, spelling).secret_if(*secrets != Self::None),
            };
            (spelling.apply(key), value)
        };
        map.into_iter().map(entry).collect()
    }
}

impl Spelling {
    fn apply(self, key: String) -> String {
        if self == Self::Underscores && UNDERSCORED_KEYS.contains(&&*key) {
            key.replace('-', "_")
        } else {
            key
        }
    }
}

fn is_secret_data(kind: &str, key: &str) -> bool {
    kind == "Secret" && matches!(key, "data" | "stringData")
}

pub(super) fn with_dashes(key: String) -> String {
    let dashed = key
        .starts_with("x_kubernetes_")
        .then(|| key.replace('_', "-"));
    dashed
        .filter(|dashed| UNDERSCORED_KEYS.contains(&&**dashed) && !key.contains('-'))
        .unwrap_or(key)
}

/// Notes the secret parts in `secrets`, which starts with none. It is one walk, since a CRD may be megabytes.
fn plain(value: Value, secrets: &mut Secrets) -> Json {
    let mut whole_if_any = |value| {
        let mut inside = Secrets::None;
        let json = plain(value, &mut inside);
        if inside != Secrets::None {
            *secrets = Secrets::Whole;
        }
        json
    };
    match value {
        Value::String(text) => Json::String(text),
        Value::Array(items) => items.into_iter().map(whole_if_any).collect(),
        Value::Output(output) => whole_if_any(output.value),
        Value::Object(map) => {
            let (mut members, mut parts) = (serde_json::Map::new(), BTreeMap::new());
            for (key, value) in map {
                let (key, is_given, mut part) = (with_dashes(key), !value.is_null(), Secrets::None);
                let json = plain(value, &mut part);
                if part != Secrets::None {
                    parts.insert(key.clone(), part);
                }
                if is_given {
                    members.insert(key, json);
                }
            }
            if !parts.is_empty() {
                *secrets = Secrets::Under(parts);
            }
            Json::Object(members)
        }
        Value::Secret(inner) => {
            *secrets = Secrets::Whole;
            plain(*inner, &mut Secrets::None)
        }
        Value::Unknown => UNKNOWN.into(),
        other => other.to_json(),
    }
}

fn properties(json: Json, spelling: Spelling) -> Value {
    match json {
        Json::Null => Value::Null,
        Json::Bool(flag) => Value::Bool(flag),
        Json::Number(number) => number.as_f64().map_or(Value::Null, Value::Number),
        Json::String(text) if text == UNKNOWN => Value::Unknown,
        Json::String(text) => Value::String(text),
        Json::Array(items) => Value::Array(
            items
                .into_iter()
                .map(|item| properties(item, spelling))
                .collect(),
        ),
        Json::Object(map) => map
            .into_iter()
            .map(|(key, json)| (spelling.apply(key), properties(json, spelling)))
            .collect(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn object<const N: usize>(members: [(&str, Value); N]) -> Value {
        Value::from_iter(members)
    }

    #[test]
    fn a_secret_covers_its_own_key_or_the_whole_list_that_holds_it() {
        let list = |item| Value::Array(vec![item]);
        let inputs = object([
            (
                "data",
                object([("a", Value::secret("1")), ("b", "2".into())]),
            ),
            ("env", list(object([("value", Value::secret("3"))]))),
        ]);
        let marked = Document::from(inputs.clone()).into_inputs();
        assert_eq!(&marked["data"], inputs.get("data").unwrap());
        assert_eq!(
            marked["env"],
            Value::secret(list(object([("value", "3".into())])))
        );
    }

    #[test]
    fn a_secret_s_data_is_always_secret_and_its_other_secrets_stay_so() {
        let metadata = object([("note", Value::secret("1"))]);
        let secret = object([
            ("kind", "Secret".into()),
            ("data", object([])),
            ("metadata", metadata.clone()),
        ]);
        let marked = Document::from(object([("template", secret)])).into_inputs();
        assert!(marked["template"].get("data").unwrap().is_secret());
        assert_eq!(marked["template"].get("metadata"), Some(&metadata));
    }

    #[test]
    fn schema_keys_have_dashes_towards_the_cluster_and_underscores_in_outputs() {
        let given = object([
            ("x_kubernetes_list_type", "set".into()),
            ("x_kubernetes_other", Value::Unknown),
        ]);
        let document = Document::from(given.clone());
        assert_eq!(
            document.json,
            json!({"x-kubernetes-list-type": "set", "x_kubernetes_other": UNKNOWN})
        );
        assert_eq!(
            Value::Object(document.secrets.mark(document.json, Spelling::Underscores)),
            given
        );
    }
}
