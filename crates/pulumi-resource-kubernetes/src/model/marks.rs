//! Which places of a resource's properties are secret, and marking more of them.

use std::collections::BTreeSet;

use kube_types::object::LAST_APPLIED;
use pulumi_provider::{Map, Value};

/// The keys that lead to a value. A list is one value, since its items may move.
pub(crate) type Place = Vec<String>;
pub(crate) type Places = BTreeSet<Place>;

/// What the state holds in place of the annotation into which `kubectl apply` copies an object.
pub(crate) const REDACTED: &str = "[redacted]";

/// The places whose value is no plain map, and passes a test.
pub(crate) fn places_where(properties: &Map, test: &impl Fn(&Value) -> bool) -> Places {
    let mut places = Places::new();
    for (key, value) in properties {
        match value {
            Value::Object(members) => {
                for mut place in places_where(members, test) {
                    place.insert(0, key.clone());
                    places.insert(place);
                }
            }
            other if test(other) => drop(places.insert(vec![key.clone()])),
            _ => {}
        }
    }
    places
}

pub(crate) fn secret_places(properties: &Map) -> Places {
    places_where(properties, &Value::contains_secret)
}

/// Whether a place is not one of those that identify an object or keep its books.
pub(crate) fn is_content(place: &Place) -> bool {
    match place[0].as_str() {
        "metadata" => place
            .get(1)
            .is_some_and(|key| key == "labels" || key == "annotations"),
        "apiVersion" | "kind" => false,
        key => !key.starts_with("__"),
    }
}

/// The value at a place, unless the way to it leads through a secret.
pub(crate) fn plain_at<'a>(properties: &'a Map, place: &[String]) -> Option<&'a Value> {
    match place {
        [] => None,
        [key] => properties.get(key),
        [key, rest @ ..] => match properties.get(key)? {
            Value::Object(members) => plain_at(members, rest),
            _ => None,
        },
    }
}

/// Whether anything at a place would be stored in plain text.
pub(crate) fn is_exposed(properties: &Map, place: &[String]) -> bool {
    plain_at(properties, place).is_some_and(|value| any_plain(value, &|_| true))
}

/// Whether a text, a number or a boolean that is not secret passes a test.
pub(crate) fn any_plain(value: &Value, test: &impl Fn(&Value) -> bool) -> bool {
    match value {
        Value::Object(members) => members.values().any(|member| any_plain(member, test)),
        Value::Array(items) => items.iter().any(|item| any_plain(item, test)),
        Value::String(_) | Value::Number(_) | Value::Bool(_) => test(value),
        _ => false,
    }
}

/// Marks the value at a place, if there is one.
pub(crate) fn cover(properties: &mut Map, place: &[String]) {
    if let Some(value) = value_at(properties, place) {
        *value = Value::secret(std::mem::take(value));
    }
}

/// Takes out the copy of an object that `kubectl apply` leaves in it.
pub(crate) fn redact_last_applied(object: &mut Map) {
    let place = ["metadata", "annotations", LAST_APPLIED].map(String::from);
    if let Some(copy) = value_at(object, &place) {
        *copy = REDACTED.into();
    }
}

fn value_at<'a>(properties: &'a mut Map, place: &[String]) -> Option<&'a mut Value> {
    let (first, rest) = place.split_first()?;
    let descend = |value: &'a mut Value, key: &String| value.as_object_mut()?.get_mut(key);
    rest.iter().try_fold(properties.get_mut(first)?, descend)
}
