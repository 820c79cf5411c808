//! The secrets of a whole stack, to be recognised in values that come without marks.

use kube_manifests::Manifest;
use kube_types::Object;
use plugin_support::FormSet;
use plugin_support::secret::{self, DISTINCTIVE, SHORTEST_WORD};
use pulumi_provider::{Map, Value};
use serde_json::Value as Json;

use super::marks::{self, Places};
use super::secrecy::{Marking, Secrecy};

/// How good a sign of a secret is asked for.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Evidence {
    /// The text holds a whole secret that is too long to be there by chance.
    Sure,
    /// It may also hold a short one, or one part of a structured one.
    Likely,
}

#[derive(Default)]
pub(crate) struct KnownSecrets {
    sure: FormSet,
    likely: FormSet,
    /// The objects of the secrets that are manifests, with all but their identities marked.
    pub objects: Vec<Map>,
    /// Why some are not known. Any text is then likely to be one.
    pub gap: Option<String>,
}

impl KnownSecrets {
    /// Learns a value of the stack's configuration, which may be JSON or YAML.
    pub fn learn_setting(&mut self, text: &str) {
        self.learn_whole(text);
        if let Ok(parsed @ (Json::Object(_) | Json::Array(_))) = kube_yaml::document(text)
            && parsed.kind().is_empty()
        {
            self.learn_parts(&parsed, SHORTEST_WORD);
        }
    }

    /// Learns a resource's output. In a structured one, most short texts are common words.
    pub fn learn_output(&mut self, output: &Json) {
        match output {
            Json::String(text) => self.learn_whole(text),
            other => self.learn_parts(other, DISTINCTIVE),
        }
    }

    fn learn_whole(&mut self, text: &str) {
        self.likely.extend(secret::forms(text));
        if text.trim().len() >= DISTINCTIVE {
            self.sure.extend(secret::forms(text));
        }
        let mut manifest = Manifest::parse(text, "").unwrap_or_default();
        manifest.objects.retain(|it| it.is_typed());
        // The SDK refuses a malformed list, so then no child needs a mark.
        let _ = manifest.flatten();
        for object in manifest.objects {
            let marked = Secrecy::default().mark(object.value, Marking::Everything);
            self.objects.push(marked);
        }
    }

    fn learn_parts(&mut self, json: &Json, shortest: usize) {
        match json {
            Json::Array(items) => items.iter().for_each(|it| self.learn_parts(it, shortest)),
            Json::Object(map) => map.values().for_each(|it| self.learn_parts(it, shortest)),
            scalar => {
                if let Some(text) = text_of(scalar).filter(|it| it.len() >= shortest) {
                    self.likely.extend(secret::forms(&text));
                }
            }
        }
    }

    /// The value, with each part marked that holds a secret.
    pub fn mark(&self, json: &Json, evidence: Evidence) -> Value {
        match json {
            Json::Array(items) => {
                Value::Array(items.iter().map(|it| self.mark(it, evidence)).collect())
            }
            Json::Object(members) => {
                let has_secret_key = members.keys().any(|key| self.sure.occurs_in(key));
                let members = members.iter();
                let marked = members.map(|(key, it)| (key.clone(), self.mark(it, evidence)));
                Value::from_iter(marked).secret_if(has_secret_key)
            }
            scalar => Value::from(scalar.clone()).secret_if(self.is_in(scalar, evidence)),
        }
    }

    /// Where an object's content holds a secret.
    pub fn places_in(&self, object: &Map, evidence: Evidence) -> Places {
        let mut marked = Map::new();
        for (key, value) in object {
            marked.insert(key.clone(), self.mark(&value.to_json(), evidence));
        }
        let mut places = marks::secret_places(&marked);
        places.retain(marks::is_content);
        places
    }

    fn is_in(&self, scalar: &Json, evidence: Evidence) -> bool {
        let Some(text) = text_of(scalar).filter(|it| !it.is_empty()) else {
            return false;
        };
        match evidence {
            Evidence::Sure => self.sure.occurs_in(&text),
            Evidence::Likely => self.gap.is_some() || self.likely.occurs_in(&text),
        }
    }
}

fn text_of(scalar: &Json) -> Option<String> {
    match scalar {
        Json::String(text) => Some(text.clone()),
        Json::Number(number) => Some(number.to_string()),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_long_secret_is_sure_and_a_short_one_or_a_part_is_likely() {
        let mut known = KnownSecrets::default();
        for text in [
            "carpe-diem",
            "pin",
            "4711",
            r#"{"db": {"pw": "nested", "on": 1}}"#,
        ] {
            known.learn_setting(text);
        }
        known.learn_output(&json!("generated-1"));
        known.learn_output(&json!({"data": "aW4tYS1zZWNyZXQ=", "type": "Opaque"}));
        for (value, is_sure, is_likely) in [
            (json!("say carpe-diem!"), true, true),
            (json!(["Y2FycGUtZGllbQ=="]), true, true),
            (json!({"generated-1": true}), true, true),
            (json!("pin=pin"), false, true),
            (json!(4711), false, true),
            (json!("nested"), false, true),
            (json!("in-a-secret"), false, true),
            (json!(["spinning", 1, "Opaque", "", null]), false, false),
        ] {
            let marks = [Evidence::Sure, Evidence::Likely].map(|it| known.mark(&value, it));
            let found = marks.each_ref().map(Value::contains_secret);
            assert_eq!(found, [is_sure, is_likely], "{value}");
            assert_eq!(marks[1].to_json(), value);
        }

        known.gap = Some("no passphrase".into());
        assert!(known.mark(&json!("any"), Evidence::Likely).is_secret());
        assert!(!known.mark(&json!("any"), Evidence::Sure).is_secret());
    }
}
