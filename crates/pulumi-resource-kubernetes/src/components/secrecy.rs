//! Finds secret inputs again in what Helm or a parser made of them.

use std::collections::BTreeSet;

use kube_types::normalise::decode_base64;
use pulumi_provider::{Map, UNKNOWN, Value};
use serde_json::Value as Json;

/// From this length a secret is looked for inside words. A shorter one would turn up there by chance.
const DISTINCTIVE: usize = 8;
/// A secret below this length counts only where it is the whole value.
const WORD: usize = 3;

/// The texts that must not be stored or shown in the clear.
#[derive(Default)]
pub(crate) struct Secrecy(BTreeSet<String>);

impl Secrecy {
    pub fn of<'a>(values: impl IntoIterator<Item = &'a Value>) -> Self {
        let mut secrecy = Self::default();
        values
            .into_iter()
            .for_each(|value| secrecy.learn(value, false));
        secrecy
    }

    fn learn(&mut self, value: &Value, is_secret: bool) {
        let is_secret = is_secret || value.is_secret();
        match value.exposed() {
            Value::Array(items) => items.iter().for_each(|item| self.learn(item, is_secret)),
            Value::Object(map) => map
                .values()
                .for_each(|member| self.learn(member, is_secret)),
            Value::Number(_) if is_secret => drop(self.0.insert(value.to_json().to_string())),
            Value::String(text) if is_secret && !text.trim().is_empty() => {
                // Templates quote text as JSON or YAML, indent it line by line, and decode it.
                let quoted = Json::from(text.trim()).to_string();
                let escaped = &quoted[1..quoted.len() - 1];
                let by_go = escaped
                    .replace('<', "\\u003c")
                    .replace('>', "\\u003e")
                    .replace('&', "\\u0026");
                self.0.extend([
                    text.trim().to_owned(),
                    escaped.to_owned(),
                    by_go,
                    text.trim().replace('\'', "''"),
                ]);
                self.0.extend(
                    text.lines()
                        .map(str::trim)
                        .filter(|line| line.len() >= WORD)
                        .map(str::to_owned),
                );
                self.0.extend(
                    decode(text.trim_end_matches('='))
                        .filter(|decoded| decoded.len() >= DISTINCTIVE),
                );
            }
            _ => {}
        }
    }

    /// Whether a value holds a secret at any depth, as it is or in base64.
    pub fn is_in(&self, json: &Json) -> bool {
        match json {
            _ if self.0.is_empty() => false,
            Json::Null | Json::Bool(_) => false,
            Json::Number(number) => self.0.contains(&number.to_string()),
            Json::String(text) => {
                let runs = text.split(|c: char| !c.is_ascii_alphanumeric() && c != '+' && c != '/');
                let mut decoded =
                    runs.flat_map(|run| run.split('/').filter(move |it| *it != run).chain([run]));
                self.is_in_text(text)
                    || decoded.any(|run| decode(run).is_some_and(|text| self.is_in_text(&text)))
            }
            Json::Array(items) => items.iter().any(|item| self.is_in(item)),
            Json::Object(map) => map
                .iter()
                .any(|(key, member)| self.is_in_name(key) || self.is_in(member)),
        }
    }

    /// Whether a key or a name gives a secret away.
    pub fn is_in_name(&self, name: &str) -> bool {
        self.0
            .iter()
            .any(|secret| secret.len() >= DISTINCTIVE && name.contains(secret))
    }

    fn is_in_text(&self, text: &str) -> bool {
        let is_word = |(at, found): (usize, &str)| {
            !text[..at].ends_with(char::is_alphanumeric)
                && !text[at + found.len()..].starts_with(char::is_alphanumeric)
        };
        self.0.iter().any(|secret| match secret.len() {
            ..WORD => text.trim() == secret,
            WORD..DISTINCTIVE => text.match_indices(secret).any(is_word),
            _ => text.contains(secret),
        })
    }

    /// An object as a child's inputs, without its null members. With `wholly`, all but its identity is secret.
    pub fn mark(&self, object: Json, wholly: bool) -> Map {
        let is_secret = object["apiVersion"] == "v1" && object["kind"] == "Secret";
        let of_metadata = |(key, json): (String, Json)| match key.as_str() {
            "name" | "namespace" => (key, json.into()),
            _ => (key, self.value(json).secret_if(wholly)),
        };
        let of_object = |(key, json): (String, Json)| match key.as_str() {
            "apiVersion" | "kind" => (key, json.into()),
            "metadata" => (key, members(json).map(of_metadata).collect()),
            "data" | "stringData" if is_secret => (key, Value::secret(Self::default().value(json))),
            _ => (key, self.value(json).secret_if(wholly)),
        };
        members(object).map(of_object).collect()
    }

    fn value(&self, json: Json) -> Value {
        match json {
            Json::String(text) if text == UNKNOWN => Value::Unknown,
            Json::Array(items) => {
                Value::Array(items.into_iter().map(|item| self.value(item)).collect())
            }
            Json::Object(ref map) => {
                let has_secret_key = map.keys().any(|key| self.is_in_name(key));
                Value::from_iter(members(json).map(|(key, member)| (key, self.value(member))))
                    .secret_if(has_secret_key)
            }
            scalar => {
                let is_secret = self.is_in(&scalar);
                Value::from(scalar).secret_if(is_secret)
            }
        }
    }
}

fn members(json: Json) -> impl Iterator<Item = (String, Json)> {
    let map = if let Json::Object(map) = json {
        map
    } else {
        serde_json::Map::new()
    };
    map.into_iter().filter(|(_, member)| !member.is_null())
}

/// The text behind base64 that has lost its padding.
fn decode(run: &str) -> Option<String> {
    String::from_utf8(decode_base64(&format!(
        "{run}{}",
        "=".repeat(run.len().wrapping_neg() % 4)
    ))?)
    .ok()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_secret_is_found_in_each_form_that_a_template_gives_it() {
        let secrets = json!([
            "hunter2-long",
            "pin",
            4711,
            "7",
            "first line\nsecond line\n",
            "a\"b<c>defg",
            "#it's-mine"
        ]);
        let secrecy = Secrecy::of([
            &Value::secret(secrets),
            &Value::secret("admin\npw12345"),
            &"in the clear".into(),
        ]);
        for (json, expected) in [
            (json!("db://me:xhunter2-longx@host"), true),
            (json!("aHVudGVyMi1sb25n"), true),
            (json!("auth=bWU6aHVudGVyMi1sb25nIQ== # me"), true),
            (json!("https://example.test/aHVudGVyMi1sb25n"), true),
            (json!("key: |\n    first line\n    second line"), true),
            (json!("users:\n  admin\n  pw12345"), true),
            (json!(r#"{"k":"a\"b\u003cc\u003edefg"}"#), true),
            (json!({"hunter2-long": true}), true),
            (json!("password: '#it''s-mine'"), true),
            (json!([4711]), true),
            (json!("the pin"), true),
            (json!("7"), true),
            (json!("spinning"), false),
            (json!("redis:7"), false),
            (json!({"pin": "in the clear"}), false),
        ] {
            assert_eq!(secrecy.is_in(&json), expected, "{json}");
        }
    }

    #[test]
    fn identity_stays_plain_and_null_members_go() {
        let object = json!({
            "apiVersion": "v1", "kind": "Pod", "metadata": {"name": "web", "labels": {"app": "web"}, "uid": null},
            "spec": {"args": [null, UNKNOWN], "empty": {}},
        });
        let marked =
            |secrecy: Secrecy, wholly| format!("{:?}", secrecy.mark(object.clone(), wholly));
        assert_eq!(
            marked(Secrecy::of([&Value::secret("web")]), false),
            r#"{"apiVersion": "v1", "kind": "Pod", "metadata": {"labels": {"app": [secret]}, "name": "web"}, "spec": {"args": [null, [unknown]], "empty": {}}}"#
        );
        assert_eq!(
            marked(Secrecy::default(), true),
            r#"{"apiVersion": "v1", "kind": "Pod", "metadata": {"labels": [secret], "name": "web"}, "spec": [secret]}"#
        );
    }
}
