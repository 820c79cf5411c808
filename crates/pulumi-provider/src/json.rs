//! Property values to and from JSON.

use serde_json::Value as Json;

use crate::value::{JsonForm, Secrets};
use crate::{Result, UNKNOWN, Value, notation};

impl JsonForm for Value {
    fn write_json(&self, secrets: Secrets) -> Json {
        match self {
            Value::Null => Json::Null,
            Value::Bool(flag) => Json::Bool(*flag),
            Value::Number(number) => match self.as_i64() {
                Some(whole) => Json::from(whole),
                None => Json::from(*number),
            },
            Value::String(text) => Json::from(text.as_str()),
            Value::Array(items) => items.iter().map(|item| item.write_json(secrets)).collect(),
            Value::Object(map) => map
                .iter()
                .map(|(key, value)| (key.as_str(), value.write_json(secrets)))
                .collect(),
            Value::Unknown => Json::from(UNKNOWN),
            Value::Secret(_) | Value::Output(_) if secrets == Secrets::Exposed => {
                self.exposed().write_json(secrets)
            }
            signed => notation::members(signed)
                .into_iter()
                .map(|(key, value)| (key, value.write_json(secrets)))
                .collect(),
        }
    }

    fn read_wire_json(json: Json) -> Result<Value> {
        match json {
            Json::String(text) => Ok(notation::from_string(text)),
            Json::Array(items) => {
                let items = items.into_iter().map(Value::read_wire_json);
                Ok(Value::Array(items.collect::<Result<_>>()?))
            }
            Json::Object(map) => {
                let members = map
                    .into_iter()
                    .map(|(key, value)| Ok((key, Value::read_wire_json(value)?)));
                notation::from_object(members.collect::<Result<_>>()?)
            }
            scalar => Ok(scalar.into()),
        }
    }
}

/// Takes JSON literally: no string becomes an unknown, and no object a secret.
impl From<Json> for Value {
    fn from(json: Json) -> Value {
        match json {
            Json::Null => Value::Null,
            Json::Bool(flag) => Value::Bool(flag),
            Json::Number(number) => number.as_f64().map_or(Value::Null, Value::Number),
            Json::String(text) => Value::String(text),
            Json::Array(items) => Value::Array(items.into_iter().map(Value::from).collect()),
            Json::Object(map) => map
                .into_iter()
                .map(|(key, value)| (key, Value::from(value)))
                .collect(),
        }
    }
}

/// Takes JSON literally: no string becomes an unknown, and no object a secret.
impl From<&Json> for Value {
    fn from(json: &Json) -> Value {
        match json {
            Json::Array(items) => Value::Array(items.iter().map(Value::from).collect()),
            Json::Object(map) => map
                .iter()
                .map(|(key, value)| (key, Value::from(value)))
                .collect(),
            scalar => scalar.clone().into(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn whole_numbers_lose_their_point() {
        let numbers = Value::Array(
            [3.0, -0.0, 0.5, 9007199254740992.0, 1e300]
                .map(Value::from)
                .to_vec(),
        );
        assert_eq!(
            numbers.to_json().to_string(),
            "[3,0,0.5,9007199254740992,1e+300]"
        );
    }

    #[test]
    fn only_the_wire_form_keeps_secrecy() {
        let value = Value::from_iter([("a", Value::secret(1)), ("b", Value::Unknown)]);
        assert_eq!(value.to_json(), json!({"a": 1, "b": UNKNOWN}));
        assert_eq!(Value::from_wire_json(value.to_wire_json()).unwrap(), value);
        assert!(!Value::from(value.to_wire_json()).contains_secret());
    }
}
