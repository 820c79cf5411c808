//! Tokens, and values as JSON in the engine's notation.

use pulumi_provider::{Map, UNKNOWN, Value};
use serde_json::Value as Json;

/// The type token of an object's kind, such as `kubernetes:core/v1:ConfigMap`.
#[track_caller]
pub fn token(object: &Json) -> String {
    let field = |name| {
        object[name]
            .as_str()
            .expect("an object with an apiVersion and a kind")
    };
    let api_version = field("apiVersion");
    let kind = field("kind");
    if api_version.contains('/') {
        format!("kubernetes:{api_version}:{kind}")
    } else {
        format!("kubernetes:core/{api_version}:{kind}")
    }
}

/// Marks a value as secret.
pub fn secret(value: impl Into<Json>) -> Json {
    Value::secret(from_json(value.into())).to_wire_json()
}

/// A value that a preview does not know.
pub fn unknown() -> Json {
    UNKNOWN.into()
}

/// The value with every secret's mark removed.
pub fn exposed(value: &Json) -> Json {
    from_json(value.clone()).to_json()
}

/// Properties from a JSON object in the engine's notation.
#[track_caller]
pub fn to_map(object: &Json) -> Map {
    match from_json(object.clone()) {
        Value::Object(map) => map,
        Value::Null => Map::new(),
        other => panic!("properties are an object, not {}", other.describe()),
    }
}

/// Properties as a JSON object in the engine's notation.
pub fn to_json(map: Map) -> Json {
    Value::Object(map).to_wire_json()
}

fn from_json(json: Json) -> Value {
    Value::from_wire_json(json).expect("a value in the engine's notation")
}
