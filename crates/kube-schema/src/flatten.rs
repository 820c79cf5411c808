//! Gives every nested object a definition of its own, since a package schema has no inline types.

use std::collections::HashSet;

use serde_json::{Value, json};

use crate::names::capitalised;
use crate::openapi::{
    EMBEDDED, GVK, INT_OR_STRING, Node, OBJECT_META, Object, PRESERVE, object, reference, split,
};

/// The members of a node that schemas and offline checks use, besides those that give its shape.
const KEPT: [&str; 3] = ["description", "enum", "default"];

/// How many lists and maps may nest directly in one another and be typed. It keeps the flat document shallow.
const MAX_COLLECTIONS: u8 = 32;

/// How a type is used. The generators derive further names from its own accordingly.
#[derive(Clone, Copy, Default)]
struct Use {
    in_list: bool,
    in_map: bool,
    /// How many lists and maps are directly around it.
    depth: u8,
}

#[derive(Default)]
struct Flattener {
    definitions: Object,
    /// Every definition's name and the names derived from it, in lower case.
    taken: HashSet<String>,
}

/// The same definitions with no inline object, and with only the members that matter here.
pub(crate) fn flatten(definitions: Object) -> Object {
    let mut flattener = Flattener::default();
    for name in definitions.keys() {
        flattener.taken.extend(derived_names(
            name,
            Use {
                in_list: true,
                in_map: true,
                depth: 0,
            },
        ));
    }
    for (name, node) in definitions {
        flattener.define(name, node);
    }
    flattener.definitions
}

impl Flattener {
    fn define(&mut self, name: String, mut node: Value) {
        if node.flag(EMBEDDED) {
            embed(&mut node);
        }
        let has_value = |key: &&str| {
            node["properties"]
                .get(key)
                .is_some_and(|property| !property.flag("nullable"))
        };
        let mut required: Vec<String> = node
            .required()
            .filter(has_value)
            .map(str::to_owned)
            .collect();
        required.sort();
        required.dedup();
        let mut flat = carry(&node, &["type", "description", GVK, PRESERVE]);
        if let Some(Value::Object(properties)) = take(&mut node, "properties") {
            let members = properties.into_iter().map(|(key, property)| {
                let flat = self.node(
                    &format!("{name}{}", capitalised(&key)),
                    property,
                    Use::default(),
                );
                (key, flat)
            });
            flat["properties"] = Value::Object(members.collect());
            flat["type"] = "object".into();
        }
        if !required.is_empty() {
            flat["required"] = required.into();
        }
        self.definitions.insert(name, flat);
    }

    /// The node with any object in it defined under `name`, or a name like it.
    fn node(&mut self, name: &str, mut node: Value, used: Use) -> Value {
        let is_typed = node.properties().next().is_some() || node.flag(EMBEDDED);
        let inside = Use {
            depth: used.depth + 1,
            ..used
        };
        let shape = match node.type_name() {
            _ if used.depth > MAX_COLLECTIONS => json!({PRESERVE: true}),
            _ if node["$ref"].is_string() => carry(&node, &["$ref"]),
            _ if node.flag(INT_OR_STRING) => object([(INT_OR_STRING, true.into())]),
            "string" | "integer" | "number" | "boolean" => return keep(node, |key| key == "type"),
            "array" => {
                let keeps = node.flag(PRESERVE);
                let mut items = take(&mut node, "items")
                    .filter(Value::is_object)
                    .unwrap_or_else(|| json!({}));
                if keeps {
                    items[PRESERVE] = true.into();
                }
                object([
                    ("type", "array".into()),
                    (
                        "items",
                        self.node(
                            name,
                            items,
                            Use {
                                in_list: true,
                                ..inside
                            },
                        ),
                    ),
                ])
            }
            "object" if node.flag(PRESERVE) || node.flag("additionalProperties") => {
                json!({"type": "object", PRESERVE: true})
            }
            "object" | "" if is_typed && !node.flag(PRESERVE) => {
                let name = self.claim(name, used);
                let flat = carry(&node, &KEPT);
                self.define(name.clone(), std::mem::replace(&mut node, flat));
                reference(&name)
            }
            "object" => match take(&mut node, "additionalProperties").filter(Value::is_object) {
                Some(values) => {
                    let values = self.node(
                        name,
                        values,
                        Use {
                            in_map: true,
                            ..inside
                        },
                    );
                    object([("type", "object".into()), ("additionalProperties", values)])
                }
                None => json!({"type": "object"}),
            },
            _ => json!({PRESERVE: true}),
        };
        let mut flat = keep(node, |_| false);
        if let (Value::Object(flat), Value::Object(shape)) = (&mut flat, shape) {
            flat.extend(shape);
        }
        flat
    }

    /// Takes `wanted` or, if it or a name derived from it is taken, the first free one with a number after it.
    fn claim(&mut self, wanted: &str, used: Use) -> String {
        let mut name = wanted.to_owned();
        for number in 2.. {
            let derived = derived_names(&name, used);
            if derived.iter().all(|name| !self.taken.contains(name)) {
                self.taken.extend(derived);
                break;
            }
            name = format!("{wanted}{number}");
        }
        name
    }
}

/// A type's name, and those that the generators derive from it without looking for a clash.
fn derived_names(definition: &str, used: Use) -> Vec<String> {
    let name = match split(definition) {
        // Underscores are lost in some languages.
        Some((prefix, version, name)) => {
            format!("{prefix}.{version}.{}", name.replace('_', "")).to_lowercase()
        }
        None => definition.to_lowercase(),
    };
    let suffixes = [
        Some(""),
        Some("args"),
        Some("ptr"),
        used.in_list.then_some("array"),
        used.in_map.then_some("map"),
    ];
    suffixes
        .into_iter()
        .flatten()
        .flat_map(|suffix| [[&name, suffix].concat(), [&name, "patch", suffix].concat()])
        .collect()
}

/// Adds what the API server demands of an embedded resource.
fn embed(node: &mut Value) {
    let mut required: Vec<Value> = node.required().map(Value::from).collect();
    required.extend(["apiVersion", "kind"].map(Value::from));
    node["required"] = required.into();
    identify(node, OBJECT_META);
}

/// Gives an object the three fields of every resource, in place of whatever it says of them.
pub(crate) fn identify(node: &mut Value, metadata: &str) {
    if !node["properties"].is_object() {
        node["properties"] = json!({});
    }
    node["properties"]["apiVersion"] = json!({"type": "string"});
    node["properties"]["kind"] = json!({"type": "string"});
    node["properties"]["metadata"] = reference(metadata);
}

fn take(node: &mut Value, key: &str) -> Option<Value> {
    node.as_object_mut()?.remove(key)
}

/// The node with only the [`KEPT`] members, and those that are also wanted.
fn keep(node: Value, also: fn(&str) -> bool) -> Value {
    let mut members = if let Value::Object(members) = node {
        members
    } else {
        Object::new()
    };
    members.retain(|key, _| KEPT.contains(&key.as_str()) || also(key));
    members.into()
}

/// A new node with copies of these members.
fn carry(node: &Value, keys: &[&str]) -> Value {
    keys.iter()
        .filter_map(|&key| Some((key, node.get(key)?.clone())))
        .collect()
}
