//! The annotations that repeat a secret of their object. Tools such as kapp and Rancher keep the
//! whole object in one, some of them packed.

use kube_types::object::LAST_APPLIED;
use plugin_support::secret::DISTINCTIVE;
use pulumi_provider::{Map, Value};
use serde_json::Value as Json;

use super::marks::{self, Places};

/// How base64 spells the start of a gzip stream and of a zip archive.
const PACKED: [&str; 2] = ["H4sI", "UEsDB"];

/// Whether an annotation may hold this secret.
pub(crate) fn repeats(annotation: &str, secret: &Json) -> bool {
    let is_packed = PACKED.iter().any(|start| annotation.starts_with(start));
    let text = secret.as_str().filter(|it| it.len() >= DISTINCTIVE);
    let is_quoted = secret.is_string() && annotation.contains(&secret.to_string());
    is_packed || is_quoted || text.is_some_and(|it| annotation.contains(it))
}

/// The plain ones among an object's. Its secrets are what is marked, and what is at `more` places.
///
/// The copy that `kubectl apply` leaves is redacted instead.
pub(crate) fn find(object: &Map, more: &Places) -> Places {
    let prefix = ["metadata", "annotations"].map(String::from);
    let Some(Value::Object(annotations)) = marks::plain_at(object, &prefix) else {
        return Places::new();
    };
    let mut places = &marks::secret_places(object) | more;
    places.retain(marks::is_content);
    let mut secrets = Vec::new();
    for value in places.iter().filter_map(|it| marks::plain_at(object, it)) {
        match value.to_json() {
            Json::Object(members) => secrets.extend(members.into_iter().map(|(_, it)| it)),
            other => secrets.push(other),
        }
    }
    secrets.retain(|it| *it != "");
    let is_copy = |text: &str| {
        let parsed: Json = serde_json::from_str(text).unwrap_or_default();
        let has_secret_part = places.iter().any(|place| !parsed[&place[0]].is_null());
        has_secret_part
            || !parsed["stringData"].is_null()
            || secrets.iter().any(|it| repeats(text, it))
    };
    let mut copies = Places::new();
    for (key, value) in annotations {
        if let Value::String(text) = value
            && key != LAST_APPLIED
            && !secrets.is_empty()
            && is_copy(text)
        {
            copies.insert([&prefix[..], std::slice::from_ref(key)].concat());
        }
    }
    copies
}

#[cfg(test)]
mod tests {
    use pulumi_provider::properties;

    use super::*;

    #[test]
    fn a_copy_is_packed_or_has_the_secret_or_the_part_that_holds_it() {
        for (text, expected) in [
            ("H4sIAAAA", true),
            ("was aHVudGVyMg==", true),
            (r#"{"data": {"pin": "b2xk"}}"#, true),
            (r#"{"stringData": {"pin": "hunter2"}}"#, true),
            (r#"{"owner": "", "ports": [80]}"#, false),
            ("1", false),
        ] {
            let data = Value::from_iter([("pin", "aHVudGVyMg==".into()), ("no", Value::from(""))]);
            let mut object = properties! { "metadata": { "annotations": { "note": text } } };
            assert!(find(&object, &Places::new()).is_empty());
            object.insert("data".into(), Value::secret(data));
            assert_eq!(
                !find(&object, &Places::new()).is_empty(),
                expected,
                "{text}"
            );
        }
    }
}
