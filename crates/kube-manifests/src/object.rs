//! One object of a manifest: its content, its identity and where it was written.

use std::fmt;

use kube_types::Object as _;
use kube_types::object::{group_of, qualified_name};
use serde_json::Value;

/// An object and where it came from. [`kube_types::Object`] has most of its accessors.
#[derive(Clone, Debug, PartialEq)]
pub struct Object {
    /// The content, always a map.
    pub value: Value,
    /// Where it was written.
    pub origin: Origin,
}

/// A place to name in a message.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Origin {
    /// A file, a URL without its credentials, a template or an input.
    pub source: String,
    /// The line, if the source is text.
    pub line: Option<usize>,
}

/// What makes two objects the same object, whatever their API version.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Id {
    /// Empty for the core group.
    pub group: String,
    /// Such as `Deployment`.
    pub kind: String,
    /// Empty if the object has none.
    pub namespace: String,
    /// Empty if the object has only a `generateName`.
    pub name: String,
}

impl Object {
    /// The string at a JSON pointer, or `""`.
    pub fn text(&self, pointer: &str) -> &str {
        self.value
            .pointer(pointer)
            .and_then(Value::as_str)
            .unwrap_or_default()
    }

    /// The API group, which is empty for the core group.
    pub fn group(&self) -> &str {
        group_of(self.api_version())
    }

    /// Whether it has both a kind and an API version.
    pub fn is_typed(&self) -> bool {
        !self.kind().is_empty() && !self.api_version().is_empty()
    }

    /// The group and kind that it defines, if it is a CustomResourceDefinition.
    pub fn defines(&self) -> Option<(&str, &str)> {
        if !self.is_crd() {
            return None;
        }
        Some((self.text("/spec/group"), self.text("/spec/names/kind")))
    }

    /// Its identity.
    pub fn id(&self) -> Id {
        Id::new(self.group(), self.kind(), self.namespace(), self.name())
    }

    /// Sets `metadata.namespace`.
    pub fn set_namespace(&mut self, namespace: &str) {
        as_map(&mut self.value["metadata"])["namespace"] = namespace.into();
    }

    /// Sets an annotation.
    pub fn annotate(&mut self, key: &str, value: &str) {
        let metadata = as_map(&mut self.value["metadata"]);
        as_map(&mut metadata["annotations"])[key] = value.into();
    }
}

impl kube_types::Object for Object {
    fn api_version(&self) -> &str {
        self.value.api_version()
    }

    fn kind(&self) -> &str {
        self.value.kind()
    }

    fn meta(&self, key: &str) -> &str {
        self.value.meta(key)
    }

    fn annotation(&self, key: &str) -> Option<&str> {
        self.value.annotation(key)
    }

    fn put(&mut self, path: &[&str], value: impl Into<Value>) {
        self.value.put(path, value);
    }

    fn take_at(&mut self, path: &[&str]) -> Option<Value> {
        self.value.take_at(path)
    }
}

/// The value, which is first emptied if it is not a map.
fn as_map(value: &mut Value) -> &mut Value {
    if !value.is_object() {
        *value = Value::Object(serde_json::Map::new());
    }
    value
}

impl Id {
    /// An identity from its parts.
    pub fn new(group: &str, kind: &str, namespace: &str, name: &str) -> Self {
        Self {
            group: group.into(),
            kind: kind.into(),
            namespace: namespace.into(),
            name: name.into(),
        }
    }

    /// `namespace/name`, or the name alone.
    pub fn qualified_name(&self) -> String {
        qualified_name(&self.namespace, &self.name)
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.kind, self.qualified_name())
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.source)?;
        if let Some(line) = self.line {
            write!(f, ":{line}")?;
        }
        Ok(())
    }
}
