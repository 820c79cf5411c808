//! A list of objects, and the steps that turn what was written into what is deployed.

use std::collections::HashMap;

use kube_types::Object as _;
use kube_yaml::Document;
use serde_json::Value;

use crate::error::fail;
use crate::{Error, Object, Origin, Result};

/// Objects in the order that they were written, with what the user should hear about them.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Manifest {
    /// The objects.
    pub objects: Vec<Object>,
    /// Warnings. They name places and objects, never values.
    pub warnings: Vec<String>,
}

impl Manifest {
    /// Reads YAML or JSON. `source` names the text in messages.
    pub fn parse(text: &str, source: &str) -> Result<Self> {
        Self::of(kube_yaml::documents(text), source)
    }

    /// Reads what Helm has installed. It lacks any text that Helm's parser silently dropped.
    pub(crate) fn parse_installed(text: &str, source: &str) -> Result<Self> {
        Self::of(kube_yaml::documents_as_go_cuts_them(text), source)
    }

    fn of(documents: Result<Vec<Document>, kube_yaml::Error>, source: &str) -> Result<Self> {
        let documents = documents.map_err(|error| {
            Error::new(format!(
                "{source}:{}:{}: {}",
                error.line, error.column, error.reason
            ))
        })?;
        let mut manifest = Self::default();
        for document in documents {
            let origin = Origin {
                source: source.to_owned(),
                line: Some(document.line),
            };
            manifest.push(document.value, origin)?;
        }
        Ok(manifest)
    }

    /// Adds an object. An empty map is skipped.
    pub fn push(&mut self, value: Value, origin: Origin) -> Result<()> {
        match &value {
            Value::Object(map) if map.is_empty() => {}
            Value::Object(_) => self.objects.push(Object { value, origin }),
            _ => fail!(
                "{origin}: this is not a Kubernetes object, which is a map with apiVersion, kind \
                 and metadata"
            ),
        }
        Ok(())
    }

    /// Adds the objects and warnings of `other`.
    pub fn append(&mut self, other: Self) {
        self.objects.extend(other.objects);
        self.warnings.extend(other.warnings);
    }

    /// Replaces lists with their items, checks that each object can be identified, and writes
    /// `core/v1` as `v1`.
    pub fn flatten(&mut self) -> Result<()> {
        // A stack, with the next object on top.
        let mut pending: Vec<Object> = self.objects.drain(..).rev().collect();
        while let Some(mut object) = pending.pop() {
            if is_list(&object) {
                if let Value::Array(items) = object.value["items"].take() {
                    for value in items.into_iter().rev() {
                        let origin = object.origin.clone();
                        pending.push(Object { value, origin });
                    }
                }
                continue;
            }
            check_identity(&object)?;
            if object.api_version() == "core/v1" {
                object.value["apiVersion"] = "v1".into();
            }
            self.objects.push(object);
        }
        Ok(())
    }

    /// Keeps the last of each object that is defined more than once, and warns. Set namespaces
    /// first.
    pub fn drop_duplicates(&mut self) {
        let mut positions = HashMap::new();
        for object in std::mem::take(&mut self.objects) {
            let id = object.id();
            if let Some(&position) = positions.get(&id) {
                let earlier: &mut Object = &mut self.objects[position];
                self.warnings.push(format!(
                    "{id} is defined twice, at {} and at {}; the second is used",
                    earlier.origin, object.origin
                ));
                *earlier = object;
                continue;
            }
            // Objects with only a `generateName` are all different.
            if !id.name.is_empty() {
                positions.insert(id, self.objects.len());
            }
            self.objects.push(object);
        }
    }
}

fn is_nameless(object: &Object) -> bool {
    object.name().is_empty() && object.meta("generateName").is_empty()
}

/// A custom resource may have an `items` field of its own. It has a name, and its items are not
/// objects.
fn is_list(object: &Object) -> bool {
    let nameless = is_nameless(object);
    let is_object = |item: &Value| item["kind"].is_string() && item["apiVersion"].is_string();
    match object.value.get("items") {
        Some(Value::Array(items)) if items.is_empty() => {
            nameless || object.kind().ends_with("List")
        }
        Some(Value::Array(items)) => nameless || items.iter().all(is_object),
        Some(Value::Null) => nameless && object.kind().ends_with("List"),
        _ => false,
    }
}

fn check_identity(object: &Object) -> Result<()> {
    let origin = &object.origin;
    let metadata = &object.value["metadata"];
    if !object.is_typed() {
        fail!("{origin}: Kubernetes resources require a kind and apiVersion");
    }
    for field in ["name", "generateName", "namespace"] {
        if !matches!(metadata[field], Value::Null | Value::String(_)) {
            fail!(
                "{origin}: .metadata.{field} is not a string; quote it, since YAML reads `no` or \
                 `123` as something else"
            );
        }
    }
    if is_nameless(object) {
        fail!(
            "{origin}: Kubernetes resources require a .metadata.name, and this {} has none",
            object.kind()
        );
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn flattened(text: &str) -> Result<Vec<String>> {
        let mut manifest = Manifest::parse(text, "app.yaml")?;
        manifest.flatten()?;
        Ok(manifest
            .objects
            .iter()
            .map(|it| format!("{} {}", it.api_version(), it.id()))
            .collect())
    }

    #[test]
    fn lists_are_expanded_and_custom_resources_are_not() {
        let (a, b) = (
            "{apiVersion: core/v1, kind: Pod, metadata: {name: a}}",
            "{apiVersion: v1, kind: Pod, metadata: {name: b}}",
        );
        let named = "apiVersion: x.test/v1\nkind: Menu\nmetadata: {name: m}\nitems:";
        let cases: [(String, &[&str]); 5] = [
            (
                format!("kind: List\nitems: [{{items: [{a}]}}, {b}]"),
                &["v1 Pod a", "v1 Pod b"],
            ),
            ("apiVersion: v1\nkind: List\nitems:\n---\n{}".into(), &[]),
            (format!("{named} [soup]"), &["x.test/v1 Menu m"]),
            (format!("{named} []"), &["x.test/v1 Menu m"]),
            (format!("{named} [{b}]"), &["v1 Pod b"]),
        ];
        for (text, expected) in cases {
            assert_eq!(flattened(&text).unwrap(), expected, "{text}");
        }
    }

    #[test]
    fn errors_name_the_file_and_line() {
        let cases = [
            (
                "# one\n---\nkind: Pod",
                "app.yaml:3: Kubernetes resources require a kind and apiVersion",
            ),
            (
                "kind: List\nitems: [1]",
                "app.yaml:1: Kubernetes resources require a kind and apiVersion",
            ),
            (
                "apiVersion: v1\nkind: Pod\nmetadata: 1",
                "app.yaml:1: Kubernetes resources require a .metadata.name",
            ),
            (
                "apiVersion: v1\nkind: Pod\nmetadata: {name: a, namespace: no}",
                "app.yaml:1: .metadata.namespace is not",
            ),
            ("\n- a", "app.yaml:2: this is not a Kubernetes object"),
            ("a: 1\nb: .inf", "app.yaml:2:4: JSON has no infinity"),
        ];
        for (text, expected) in cases {
            let error = flattened(text).unwrap_err();
            assert!(error.message().starts_with(expected), "{error}");
        }
    }

    #[test]
    fn a_duplicate_draws_a_warning() {
        let text = "{apiVersion: a/v1, kind: K, metadata: {name: x}}\n---\n\
                    {apiVersion: a/v2, kind: K, metadata: {name: x}}\n---\n\
                    {apiVersion: a/v1, kind: K, metadata: {generateName: x}}\n---\n\
                    {apiVersion: a/v1, kind: K, metadata: {generateName: x}}";
        let mut manifest = Manifest::parse(text, "f").unwrap();
        manifest.drop_duplicates();
        assert_eq!(
            manifest
                .objects
                .iter()
                .map(Object::api_version)
                .collect::<Vec<_>>(),
            ["a/v2", "a/v1", "a/v1"]
        );
        assert_eq!(
            manifest.warnings,
            ["K x is defined twice, at f:1 and at f:3; the second is used"]
        );
    }
}
