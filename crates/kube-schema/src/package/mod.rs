//! The types and resources of a package, from flattened definitions.

mod aliases;
mod index;
mod languages;
mod types;

use serde_json::{Value, json};

use crate::names::csharp_name;
use crate::openapi::{Node, Object, object};
pub(crate) use index::{Entry, Index, Role};
pub(crate) use languages::languages;

/// The package that holds the built-in kinds.
pub(crate) const BASE: &str = "kubernetes";

/// What is being generated.
pub(crate) struct Package<'a> {
    pub name: &'a str,
    /// For an extension, the version of the base package, whose `meta` types it refers to.
    pub base_version: Option<&'a str>,
    /// The definitions of kinds that are known to have no namespace, besides the built-in ones.
    pub cluster_scoped: &'a [String],
    pub index: Index<'a>,
}

impl Package<'_> {
    /// The schema's `types`, either those of Patches or the others, each made only when its turn comes.
    pub fn types(&self, patch: bool) -> impl Iterator<Item = (String, Value)> {
        let chosen = self.variants().filter(move |variant| variant.1 == patch);
        chosen.map(|(entry, patch)| {
            (
                entry.type_token(self.name, patch),
                self.object_type(entry, patch),
            )
        })
    }

    /// The schema's `resources`.
    pub fn resources(&self) -> Object {
        let kinds = self
            .variants()
            .filter(|(entry, _)| entry.role != Role::Type);
        kinds
            .map(|(entry, patch)| (entry.token(self.name, patch), self.resource(entry, patch)))
            .collect()
    }

    /// Each definition, with whether it stands for its Patch.
    fn variants(&self) -> impl Iterator<Item = (&Entry<'_>, bool)> {
        let both = self
            .entries()
            .flat_map(|entry| [(entry, false), (entry, true)]);
        both.filter(|(entry, patch)| !patch || entry.has_patch)
    }

    /// The definitions that this package has types for.
    fn entries(&self) -> impl Iterator<Item = &Entry<'_>> {
        self.index
            .entries()
            .filter(|entry| !self.is_borrowed(entry))
    }

    fn is_borrowed(&self, entry: &Entry) -> bool {
        self.base_version.is_some() && entry.is_meta()
    }

    fn object_type(&self, entry: &Entry, patch: bool) -> Value {
        let type_name = format!("{}{}", entry.member, if patch { "Patch" } else { "" });
        let properties = entry.properties.iter().map(|property| {
            let node = &entry.node["properties"][property.wire];
            let mut described = self.property_type(entry, property.wire, node, patch);
            describe(&mut described, node);
            if let Some(name) = csharp_name(&property.name, &type_name) {
                described["language"] = json!({"csharp": {"name": name}});
            }
            (property.name.clone(), described)
        });
        let names: Value = entry
            .properties
            .iter()
            .map(|property| property.name.as_str())
            .collect();
        let mut described = object([
            ("type", "object".into()),
            ("properties", Value::Object(properties.collect())),
            (
                "language",
                object([("nodejs", object([("requiredOutputs", names)]))]),
            ),
        ]);
        describe(&mut described, entry.node);
        if !patch && entry.required().next().is_some() {
            described["required"] = entry.required().collect();
        }
        described
    }

    /// A resource's outputs are its object type.
    fn resource(&self, entry: &Entry, patch: bool) -> Value {
        let mut resource = self.object_type(entry, patch);
        let mut inputs = resource["properties"]
            .as_object()
            .cloned()
            .unwrap_or_default();
        if !entry.required().any(|name| name == "status") {
            inputs.remove("status");
        }
        if !patch {
            resource["requiredInputs"] = entry.required().collect();
            resource["required"] = inputs.keys().map(String::as_str).collect();
        }
        if !patch && entry.role == Role::Resource {
            resource["listInputs"] = self.list_inputs(entry);
        }
        let aliases = self.aliases(entry, patch);
        if !aliases.is_empty() {
            resource["aliases"] = aliases
                .into_iter()
                .map(|token| json!({"type": token}))
                .collect();
        }
        resource["inputProperties"] = Value::Object(inputs);
        resource
    }

    fn list_inputs(&self, entry: &Entry) -> Value {
        let text = |description: &str| json!({"type": "string", "description": description});
        let mut filters = json!({
            "name": text("Lists only the objects of this name."),
            "labelSelector": text("Lists only the objects whose labels match, as in `app=web,tier!=cache`."),
            "fieldSelector": text("Lists only the objects whose fields match, as in `status.phase=Running`."),
        });
        let built_in = entry
            .node
            .gvk()
            .and_then(|gvk| kube_types::kinds::is_namespaced(&gvk.api_version(), gvk.kind));
        if built_in != Some(false)
            && !self
                .cluster_scoped
                .iter()
                .any(|name| name == entry.definition)
        {
            filters["namespace"] =
                text("Lists only the objects in this namespace. The default is all namespaces.");
        }
        json!({"type": "object", "properties": filters})
    }
}

/// Copies a node's description, without what a generator would take for markup or write as an illegal character.
fn describe(target: &mut Value, node: &Value) {
    if let Some(text) = node["description"].as_str() {
        let illegal = |c: char| {
            c.is_control() && c != '\n' && c != '\t'
                || matches!(c, '\u{feff}' | '\u{2028}' | '\u{2029}')
        };
        // With no early exit, this takes many bytes at a time.
        let is_ascii = text.bytes().fold(true, |so_far, byte| {
            so_far & matches!(byte, b'\n' | b' '..=b'~')
        });
        let plain = is_ascii && !text.contains("{{%");
        target["description"] = if plain {
            text.into()
        } else {
            text.replace(illegal, "").replace("{{%", "{{ %").into()
        };
    }
}
