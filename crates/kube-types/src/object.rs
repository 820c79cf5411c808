//! Reading and writing the parts that every object has.

use serde_json::{Map, Value};

/// Stands in for a value, of any type, that is not known yet. Everything in this crate passes it
/// through.
pub const UNKNOWN: &str = plugin_support::UNKNOWN;

/// The annotation in which `kubectl apply` keeps a copy of what it was given.
pub const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

/// Whether the value as a whole is [`UNKNOWN`].
pub fn is_unknown(value: &Value) -> bool {
    value.as_str() == Some(UNKNOWN)
}

/// Whether [`UNKNOWN`] occurs anywhere in the value.
pub fn contains_unknown(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.iter().any(contains_unknown),
        Value::Object(map) => map.values().any(contains_unknown),
        other => is_unknown(other),
    }
}

/// The group of an `apiVersion`; empty for the core group.
pub fn group_of(api_version: &str) -> &str {
    api_version.split_once('/').map_or("", |(group, _)| group)
}

/// `namespace/name`, or the name alone if the namespace is empty.
pub fn qualified_name(namespace: &str, name: &str) -> String {
    match namespace {
        "" => name.to_owned(),
        _ => format!("{namespace}/{name}"),
    }
}

/// Accessors for a Kubernetes object. Text that is absent reads as empty.
pub trait Object {
    fn api_version(&self) -> &str;
    fn kind(&self) -> &str;
    /// A text field of `metadata`.
    fn meta(&self, key: &str) -> &str;
    fn annotation(&self, key: &str) -> Option<&str>;
    /// Sets the value at a path of keys, creating maps on the way. Does nothing if something else
    /// is in the way.
    fn put(&mut self, path: &[&str], value: impl Into<Value>);
    /// Removes and returns the value at a path of keys.
    fn take_at(&mut self, path: &[&str]) -> Option<Value>;

    fn name(&self) -> &str {
        self.meta("name")
    }
    fn namespace(&self) -> &str {
        self.meta("namespace")
    }
    fn uid(&self) -> &str {
        self.meta("uid")
    }
    /// Whether the object is of this kind, in any version of the group.
    fn is(&self, group: &str, kind: &str) -> bool {
        self.kind() == kind && group_of(self.api_version()) == group
    }
    fn is_secret(&self) -> bool {
        self.is("", "Secret")
    }
    fn is_crd(&self) -> bool {
        self.is("apiextensions.k8s.io", "CustomResourceDefinition")
    }
    /// Whether deleting it deletes the objects that it holds.
    fn is_namespace_or_crd(&self) -> bool {
        self.is("", "Namespace") || self.is_crd()
    }
    /// `namespace/name`, or the name alone.
    fn qualified_name(&self) -> String {
        qualified_name(self.namespace(), self.name())
    }
}

impl Object for Value {
    fn api_version(&self) -> &str {
        self["apiVersion"].as_str().unwrap_or_default()
    }

    fn kind(&self) -> &str {
        self["kind"].as_str().unwrap_or_default()
    }

    fn meta(&self, key: &str) -> &str {
        self["metadata"][key].as_str().unwrap_or_default()
    }

    fn annotation(&self, key: &str) -> Option<&str> {
        self["metadata"]["annotations"][key].as_str()
    }

    fn put(&mut self, path: &[&str], value: impl Into<Value>) {
        let mut place = self;
        for key in path {
            if place.is_null() {
                *place = Value::Object(Map::new());
            }
            let Value::Object(map) = place else { return };
            place = map.entry(*key).or_insert(Value::Null);
        }
        *place = value.into();
    }

    fn take_at(&mut self, path: &[&str]) -> Option<Value> {
        let (last, parents) = path.split_last()?;
        parents
            .iter()
            .try_fold(self, |value, key| value.get_mut(key))?
            .as_object_mut()?
            .remove(*last)
    }
}
