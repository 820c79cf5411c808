//! The type of a property.

use serde_json::{Value, json};

use super::{BASE, Entry, Package, Role};
use crate::openapi::{INT_OR_STRING, Node, object};

/// The built-in definitions that have a JSON form of their own.
#[derive(Clone, Copy)]
pub(super) enum Special {
    Text,
    IntOrString,
    Json,
    /// A CRD's schema, or a value of this other type.
    SchemaOr(fn() -> Value),
}

pub(super) fn special(definition: &str) -> Option<Special> {
    let in_apiextensions = definition.starts_with("io.k8s.apiextensions");
    let name = definition
        .rsplit('.')
        .next()
        .filter(|_| in_apiextensions || definition.starts_with("io.k8s.apimachinery."))?;
    match name {
        "Quantity" | "Time" | "MicroTime" => Some(Special::Text),
        "IntOrString" => Some(Special::IntOrString),
        "RawExtension" | "Fields" | "FieldsV1" | "JSON" | "CustomResourceSubresourceStatus" => {
            Some(Special::Json)
        }
        "JSONSchemaPropsOrBool" => Some(Special::SchemaOr(|| json!({"type": "boolean"}))),
        "JSONSchemaPropsOrArray" => Some(Special::SchemaOr(|| list(builtin("Json")))),
        "JSONSchemaPropsOrStringArray" => {
            Some(Special::SchemaOr(|| list(json!({"type": "string"}))))
        }
        _ => None,
    }
}

impl Package<'_> {
    pub(super) fn property_type(
        &self,
        owner: &Entry,
        wire: &str,
        node: &Value,
        patch: bool,
    ) -> Value {
        let gvk = owner.node.gvk().filter(|_| owner.role != Role::Type);
        match (owner.group.as_str(), owner.member.as_str(), wire, gvk) {
            (_, _, "apiVersion", Some(gvk)) => {
                json!({"type": "string", "const": gvk.api_version()})
            }
            (_, _, "kind", Some(gvk)) => json!({"type": "string", "const": gvk.kind}),
            ("core", "ServiceSpec", "type", _) if self.base_version.is_none() => {
                json!({"oneOf": [{"type": "string"}, {"$ref": "#/types/kubernetes:core/v1:ServiceSpecType"}]})
            }
            ("core", "Secret", "data" | "stringData", _) => {
                json!({"type": "object", "additionalProperties": {"type": "string"}, "secret": true})
            }
            _ => self.type_of(node, owner, patch),
        }
    }

    fn type_of(&self, node: &Value, owner: &Entry, patch: bool) -> Value {
        if let Some(definition) = node.target() {
            return self.reference(definition, patch);
        }
        // A map's values are replaced whole, so they are never the Patch variant.
        let element = |patch| {
            node.element()
                .map_or_else(|| builtin("Any"), |node| self.type_of(node, owner, patch))
        };
        match node.type_name() {
            _ if node.flag(INT_OR_STRING) => int_or_string(),
            name @ ("string" | "integer" | "number" | "boolean") => object([("type", name.into())]),
            "array" => list(element(patch)),
            "object" => map(element(false)),
            _ => builtin(if owner.built_in { "Json" } else { "Any" }),
        }
    }

    fn reference(&self, definition: &str, patch: bool) -> Value {
        match (special(definition), self.index.get(definition)) {
            (Some(Special::Text), _) => json!({"type": "string"}),
            (Some(Special::IntOrString), _) => int_or_string(),
            (Some(Special::Json), _) => builtin("Json"),
            (Some(Special::SchemaOr(other)), _) => {
                let schema = definition
                    .rsplit_once("Or")
                    .map_or(definition, |(schema, _)| schema);
                json!({"oneOf": [self.reference(schema, false), other()]})
            }
            (None, Some(entry)) => {
                let patch = patch && entry.has_patch;
                let location = match self.base_version.filter(|_| self.is_borrowed(entry)) {
                    Some(version) => {
                        format!(
                            "/{BASE}/v{version}/schema.json#/types/{}",
                            entry.type_token(BASE, patch).replace('/', "%2F")
                        )
                    }
                    None => format!("#/types/{}", entry.type_token(self.name, patch)),
                };
                object([("$ref", location.into())])
            }
            (None, None)
                if self
                    .index
                    .definitions
                    .get(definition)
                    .is_some_and(|node| node.type_name() == "object") =>
            {
                map(builtin("Any"))
            }
            (None, None) => builtin("Any"),
        }
    }
}

fn builtin(name: &str) -> Value {
    json!({"$ref": format!("pulumi.json#/{name}")})
}

fn int_or_string() -> Value {
    json!({"oneOf": [{"type": "integer"}, {"type": "string"}]})
}

fn list(items: Value) -> Value {
    object([("type", "array".into()), ("items", items)])
}

fn map(values: Value) -> Value {
    object([("type", "object".into()), ("additionalProperties", values)])
}
